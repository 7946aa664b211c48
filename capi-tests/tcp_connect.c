/* Connecting: success, refusal, silence, and writes made meanwhile. */
#include "net_namespace.h"

static uv_tcp_t tcp;

static void close_tcp(void) { close_noted(&tcp); }
static void connect_to_refusing_port(const char* host) {
  struct sockaddr* address = refusing_port(host, SOCK_STREAM);
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_bind(&tcp, ip(host, 0), 0));
  OK(connect_to(&tcp, address));
}

static void connect_by_wildcard(const char* loopback, const char* any) {
  int listener = listener_at(loopback);
  OK(uv_tcp_init(L, &tcp));
  OK(connect_to(&tcp, ip(any, port_of(name_of(listener)))));
  expect_events("connect");
  EXPECT_NAME(uv_tcp_getpeername, &tcp, name_of(listener));
  close_tcp();
  expect_events("close");
}
static void connect_unspecified(void) {
  connect_by_wildcard(V4, "0.0.0.0");
  connect_by_wildcard(V6, "::");
  end_case();
}

static void connection_fail(void) {
  connect_to_refusing_port(V4);
  inside("connect", close_tcp);
  expect_events("connect:ECONNREFUSED close");
  end_case();
}
static void connection_fail_doesnt_auto_close(void) {
  connect_to_refusing_port(V4);
  expect_events("connect:ECONNREFUSED");
  expect_quiet_loop();
  expect_no_events();
  CHECK(is_open(fd_of(&tcp)));
  close_tcp();
  expect_events("close");
  end_case();
}

/* The refusal must come by itself, and then nothing keeps the loop alive. */
static void refusal_ends_the_loop(const char* host) {
  struct sockaddr* address = refusing_port(host, SOCK_STREAM);
  OK(uv_tcp_init(L, &tcp));
  OK(connect_to(&tcp, address));
  OK(uv_run(L, UV_RUN_DEFAULT));
  expect_events("connect:ECONNREFUSED");
  end_case();
}
static void tcp_local_connect_timeout(void) { refusal_ends_the_loop(V4); }
static void tcp6_local_connect_timeout(void) { refusal_ends_the_loop(V6); }

static void give_up(uv_timer_t* timer) { close_tcp(); }
static void give_up_after(int milliseconds) {
  uv_timer_t timer;
  OK(uv_tcp_init(L, &tcp) || uv_timer_init(L, &timer));
  OK(connect_to(&tcp, silent_port()));
  OK(uv_timer_start(&timer, give_up, milliseconds, 0));
  expect_events("connect:ECANCELED close");
  end_case();
}
static void tcp_connect_timeout(void) { give_up_after(50); }
static void tcp_close_while_connecting(void) { give_up_after(1); }

static void waiting_connect_holds_everything_back(void) {
  struct sockaddr* address = silent_port();
  OK(uv_tcp_init(L, &tcp));
  OK(connect_to(&tcp, address));
  EQ(connect_to(&tcp, address), UV_EALREADY);
  EQ(try_word(&tcp, "early"), UV_EAGAIN);
  OK(write_word(&tcp, "early"));
  OK(shut_down(&tcp));
  EQ(tcp.write_queue_size, 5);
  expect_quiet_loop();
  close_tcp();
  expect_events("connect:ECANCELED write:ECANCELED shutdown:ECANCELED close");
  OK(tcp.write_queue_size);
  end_case();
}

static void connect_to_nonsense(int family) {
  OK(uv_tcp_init_ex(L, &tcp, family));
  EQ(connect_to(&tcp, nonsense_address()), UV_EINVAL);
  close_tcp();
  expect_events("close");
  end_case();
}
static void tcp_connect_error_fault(void) { connect_to_nonsense(AF_UNSPEC); }
static void tcp_connect6_error_fault(void) {
  need_ipv6();
  connect_to_nonsense(AF_INET6);
}

/* The kernel refuses a link-local address without a scope, so the library picks one. */
static void tcp_connect6_link_local(void) {
  struct sockaddr* address = enter_private_network6();
  int listener = socket(AF_INET6, SOCK_STREAM, 0);
  OK(bind(listener, address, size_of(address)) || listen(listener, 1));
  OK(uv_tcp_init(L, &tcp));
  OK(connect_to(&tcp, ip(LINK_V6, port_of(name_of(listener)))));
  expect_events("connect");
  EXPECT_NAME(uv_tcp_getpeername, &tcp, name_of(listener));
  end_case();
}

static void unreachable_network_is_reported_at_once(void) {
  enter_private_network6();
  OK(uv_tcp_init(L, &tcp));
  EQ(connect_to(&tcp, ip("2001:db8::1", 9)), UV_ENETUNREACH);
  OK(uv_run(L, UV_RUN_DEFAULT));
  end_case();
}

static void tcp_connect_error_after_write(void) {
  OK(uv_tcp_init(L, &tcp));
  EQ(write_word(&tcp, "early"), UV_EBADF);
  OK(connect_to(&tcp, refusing_port(V4, SOCK_STREAM)));
  OK(write_word(&tcp, "early"));
  inside("connect", close_tcp);
  expect_events("connect:ECONNREFUSED write:ECANCELED close");
  end_case();
}
static void tcp_write_after_connect(void) {
  connect_to_refusing_port(V4);
  OK(write_word(&tcp, "early"));
  inside("write", close_tcp);
  expect_events("connect:ECONNREFUSED write:ECANCELED close");
  OK(tcp.write_queue_size);
  end_case();
}

static void early_reads_and_writes_follow_the_connect(void) {
  int peer = start_connection(&tcp);
  OK(write_word(&tcp, "one") || write_word(&tcp, "two"));
  OK(shut_down(&tcp));
  expect_events("connect write write shutdown");
  expect_bytes(peer, "onetwo");
  OK(ending_of(peer));
  close_tcp();
  expect_events("close");

  peer = start_connection(&tcp);
  OK(read_noted(&tcp));
  put(peer, "greeting");
  expect_events("connect read:greeting");
  end_case();
}

static void early_shutdown_follows_the_connect(void) {
  int peer = start_connection(&tcp);
  OK(shut_down(&tcp));
  expect_events("connect shutdown");
  OK(ending_of(peer));
  end_case();
}

static void connect_needs_no_callback(void) {
  uv_connect_t request;
  int listener = listener_at(V4);
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_connect(&request, &tcp, name_of(listener), NULL));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(try_word(&tcp, "hello"), 5);
  expect_bytes(take_from(listener), "hello");
  end_case();
}

static const struct test_case cases[] = {
  CASE(connect_unspecified),
  CASE(connection_fail),
  CASE(connection_fail_doesnt_auto_close),
  CASE(tcp_local_connect_timeout),
  CASE(tcp6_local_connect_timeout),
  CASE(tcp_connect_timeout),
  CASE(tcp_close_while_connecting),
  CASE(waiting_connect_holds_everything_back),
  CASE(tcp_connect_error_fault),
  CASE(tcp_connect6_error_fault),
  CASE(tcp_connect6_link_local),
  CASE(unreachable_network_is_reported_at_once),
  CASE(tcp_connect_error_after_write),
  CASE(tcp_write_after_connect),
  CASE(early_reads_and_writes_follow_the_connect),
  CASE(early_shutdown_follows_the_connect),
  CASE(connect_needs_no_callback),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
