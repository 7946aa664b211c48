/* Binding TCP handles, and the errors that wait for a later call. */
#include "net.h"

static uv_tcp_t tcp, rival;

static void expect_bind(const struct sockaddr* address, unsigned flags, int status) {
  OK(uv_tcp_init(L, &tcp));
  EQ(uv_tcp_bind(&tcp, address, flags), status);
  close_noted(&tcp);
  expect_events("close");
  end_case();
}

static void bind_loopback(const char* host) {
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_bind(&tcp, ip(host, 0), 0));
  int fd = fd_of(&tcp), port = port_of(name_of(fd));
  LE(1, port);
  EXPECT_NAME(uv_tcp_getsockname, &tcp, ip(host, port));
  CHECK(option_of(fd, SOL_SOCKET, SO_REUSEADDR));
  CHECK(is_nonblocking(fd) && is_cloexec(fd));
  OK(uv_is_active(HANDLE(&tcp)));
  end_case();
}
static void tcp_bind_localhost_ok(void) { bind_loopback(V4); }
static void tcp_bind6_localhost_ok(void) {
  need_ipv6();
  bind_loopback(V6);
}

/* Both may bind, but only one may listen. */
static void listen_twice_on_one_port(const char* host) {
  OK(uv_tcp_init(L, &tcp) || uv_tcp_init(L, &rival));
  OK(uv_tcp_bind(&tcp, ip(host, 0), 0));
  OK(uv_tcp_bind(&rival, name_of(fd_of(&tcp)), 0));
  OK(uv_listen(STREAM(&tcp), 128, NULL));
  EQ(uv_listen(STREAM(&rival), 128, NULL), UV_EADDRINUSE);
  OK(uv_is_active(HANDLE(&rival)));
  close_noted(&tcp);
  close_noted(&rival);
  expect_events("close close");
  end_case();
}
static void tcp_bind_error_addrinuse_listen(void) { listen_twice_on_one_port(V4); }
static void tcp_bind6_error_addrinuse(void) {
  need_ipv6();
  listen_twice_on_one_port(V6);
}

static void close_tcp(void) { close_noted(&tcp); }
static void tcp_bind_error_addrinuse_connect(void) {
  int target = listener_at(V4);
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_bind(&tcp, name_of(listener_at(V4)), 0));
  OK(connect_to(&tcp, name_of(target)));
  EQ(NAME_STATUS(uv_tcp_getsockname, &tcp), UV_EADDRINUSE);
  inside("connect", close_tcp);
  expect_events("connect:EADDRINUSE close");
  CHECK(!ready(target, POLLIN, 0));
  end_case();
}

static void delayed_bind_error_reaches_every_later_call(void) {
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_bind(&tcp, name_of(listener_at(V4)), 0));
  for (int round = 0; round < 2; round++) {
    EQ(NAME_STATUS(uv_tcp_getsockname, &tcp), UV_EADDRINUSE);
    EQ(NAME_STATUS(uv_tcp_getpeername, &tcp), UV_EADDRINUSE);
    EQ(uv_listen(STREAM(&tcp), 1, note_connection), UV_EADDRINUSE);
  }
  OK(uv_run(L, UV_RUN_DEFAULT));
  end_case();
}

static void a_good_bind_clears_the_delayed_error(void) {
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_bind(&tcp, name_of(listener_at(V4)), 0));
  OK(uv_tcp_bind(&tcp, ip(V4, 0), 0));
  OK(NAME_STATUS(uv_tcp_getsockname, &tcp));
  OK(uv_listen(STREAM(&tcp), 1, note_connection));
  dial_to(name_of(fd_of(&tcp)));
  expect_events("connection");
  end_case();
}

static int kernel_verdict_on(const struct sockaddr* address) {
  int fd = socket(address->sa_family, SOCK_STREAM, 0);
  return bind(fd, address, size_of(address)) ? -errno : 0;
}
static void bind_foreign_address(const char* host) {
  if (kernel_verdict_on(ip(host, 0)) == 0) SKIP("this machine lets anyone bind any address");
  expect_bind(ip(host, 0), 0, UV_EADDRNOTAVAIL);
}
static void tcp_bind_error_addrnotavail_1(void) {
  struct sockaddr* broadcast = ip("127.255.255.255", 0);
  int verdict = kernel_verdict_on(broadcast);
  CHECK(verdict == 0 || verdict == UV_EADDRNOTAVAIL);
  expect_bind(broadcast, 0, verdict);
}
static void tcp_bind_error_addrnotavail_2(void) { bind_foreign_address("203.0.113.77"); }
static void tcp_bind6_error_addrnotavail(void) {
  need_ipv6();
  bind_foreign_address("2001:db8::77");
}

static void tcp_bind_error_fault(void) { expect_bind(nonsense_address(), 0, UV_EINVAL); }
static void tcp_bind6_error_fault(void) {
  expect_bind(nonsense_address(), UV_TCP_IPV6ONLY, UV_EINVAL);
}
static void tcp_bind_invalid_flags(void) { expect_bind(ip(V4, 0), UV_TCP_IPV6ONLY, UV_EINVAL); }
static void unix_address_is_refused(void) { expect_bind(unix_address("socket"), 0, UV_EINVAL); }

static void bind_twice(const char* host) {
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_bind(&tcp, ip(host, 0), 0));
  struct sockaddr* first = name_of(fd_of(&tcp));
  EQ(uv_tcp_bind(&tcp, ip(host, 0), 0), UV_EINVAL);
  EXPECT_NAME(uv_tcp_getsockname, &tcp, first);
  close_noted(&tcp);
  expect_events("close");
  end_case();
}
static void tcp_bind_error_inval(void) { bind_twice(V4); }
static void tcp_bind6_error_inval(void) {
  need_ipv6();
  bind_twice(V6);
}

static void tcp_listen_without_bind(void) {
  OK(uv_tcp_init(L, &tcp));
  OK(uv_listen(STREAM(&tcp), 128, note_connection));
  int port = port_of(name_of(fd_of(&tcp)));
  EXPECT_NAME(uv_tcp_getsockname, &tcp, ip("0.0.0.0", port));
  dial_to(ip(V4, port));
  expect_events("connection");
  end_case();
}

static void tcp_bind_writable_flags(void) {
  serve_tcp(&tcp, V4, NULL);
  EXPECT_ACCESS(&tcp, 0, 0);
  EQ(write_word(&tcp, "no"), UV_EPIPE);
  EQ(try_word(&tcp, "no"), UV_EPIPE);
  EQ(shut_down(&tcp), UV_ENOTCONN);
  EQ(read_noted(&tcp), UV_ENOTCONN);
  close_noted(&tcp);
  expect_events("close");
  end_case();
}

static void tcp_bind_or_listen_error_after_close(void) {
  OK(uv_tcp_init(L, &tcp));
  close_noted(&tcp);
  EQ(uv_tcp_bind(&tcp, ip(V4, 0), 0), UV_EINVAL);
  EQ(uv_listen(STREAM(&tcp), 1, NULL), UV_EINVAL);
  expect_events("close");
  end_case();
}

static void ipv6_only_follows_the_flag(void) {
  need_ipv6();
  OK(uv_tcp_init(L, &tcp) || uv_tcp_init(L, &rival));
  OK(uv_tcp_bind(&tcp, ip(V6, 0), UV_TCP_IPV6ONLY));
  EQ(option_of(fd_of(&tcp), IPPROTO_IPV6, IPV6_V6ONLY), 1);
  int fd = socket(AF_INET6, SOCK_STREAM, 0);
  set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
  OK(uv_tcp_open(&rival, fd));
  OK(uv_tcp_bind(&rival, ip("::ffff:" V4, 0), 0));
  OK(uv_listen(STREAM(&rival), 1, note_connection));
  dial_to(ip(V4, port_of(name_of(fd))));
  expect_events("connection");
  end_case();
}

static const struct test_case cases[] = {
  CASE(tcp_bind_localhost_ok),
  CASE(tcp_bind6_localhost_ok),
  CASE(tcp_bind_error_addrinuse_listen),
  CASE(tcp_bind6_error_addrinuse),
  CASE(tcp_bind_error_addrinuse_connect),
  CASE(delayed_bind_error_reaches_every_later_call),
  CASE(a_good_bind_clears_the_delayed_error),
  CASE(tcp_bind_error_addrnotavail_1),
  CASE(tcp_bind_error_addrnotavail_2),
  CASE(tcp_bind6_error_addrnotavail),
  CASE(tcp_bind_error_fault),
  CASE(tcp_bind6_error_fault),
  CASE(tcp_bind_invalid_flags),
  CASE(unix_address_is_refused),
  CASE(tcp_bind_error_inval),
  CASE(tcp_bind6_error_inval),
  CASE(tcp_listen_without_bind),
  CASE(tcp_bind_writable_flags),
  CASE(tcp_bind_or_listen_error_after_close),
  CASE(ipv6_only_follows_the_flag),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
