/* TCP handles that get their socket early or from outside, and socket options. */
#include "net.h"

static uv_tcp_t tcp, other;
static int peer;

static void create_early(int family, const char* any) {
  OK(uv_tcp_init_ex(L, &tcp, family));
  CHECK(is_nonblocking(fd_of(&tcp)) && is_cloexec(fd_of(&tcp)));
  EXPECT_NAME(uv_tcp_getsockname, &tcp, ip(any, 0));
}
static void tcp_create_early(void) {
  create_early(AF_INET, "0.0.0.0");
  int fd = fd_of(&tcp);
  OK(uv_tcp_bind(&tcp, ip(V4, 0), 0));
  EQ(fd_of(&tcp), fd);
  EXPECT_NAME(uv_tcp_getsockname, &tcp, ip(V4, port_of(name_of(fd))));
  end_case();
  CHECK(!is_open(fd));
}
static void tcp_create_early_bad_bind(void) {
  need_ipv6();
  create_early(AF_INET6, "::");
  EQ(uv_tcp_bind(&tcp, ip(V4, 0), 0), UV_EINVAL);
  end_case();
}
static void tcp_create_early_bad_domain(void) {
  EQ(uv_tcp_init_ex(L, &tcp, 47), UV_EINVAL);
  EQ(uv_tcp_init_ex(L, &tcp, AF_UNIX), UV_EINVAL);
  EQ(uv_tcp_init_ex(L, &tcp, 1024), UV_EINVAL);
  EQ(uv_tcp_init_ex(L, &tcp, 256 | AF_INET), UV_EINVAL);
  OK(uv_loop_close(L));
}

static void accept_into_busy_handle(void) {
  OK(uv_tcp_init_ex(L, &other, AF_INET));
  int own = fd_of(&other);
  EQ(uv_accept(STREAM(&tcp), STREAM(&other)), UV_EBUSY);
  EQ(fd_of(&other), own);
}
static void tcp_create_early_accept(void) {
  peer = dial_to(serve_tcp(&tcp, V4, note_connection));
  inside("connection", accept_into_busy_handle);
  expect_events("connection");
  OK(ending_of(peer));
  end_case();
}

static void ask(void) {
  OK(write_word(&tcp, "question"));
  OK(shut_down(&tcp));
  OK(read_noted(&tcp));
}
static void answer(void) {
  expect_events("write shutdown");
  expect_bytes(peer, "question");
  OK(ending_of(peer));
  put(peer, "answer");
  OK(close(peer));
  expect_events("read:answer read:EOF");
  close_noted(&tcp);
  expect_events("close");
  end_case();
}
static void tcp_open(void) {
  int listener = listener_at(V4), fd = socket(AF_INET, SOCK_STREAM, 0);
  OK(uv_tcp_init(L, &tcp) || uv_tcp_init(L, &other));
  OK(uv_tcp_open(&tcp, fd));
  CHECK(is_nonblocking(fd));
  OK(connect_to(&tcp, name_of(listener)));
  EQ(uv_tcp_open(&other, fd), UV_EEXIST);
  uv_close(HANDLE(&other), NULL);
  peer = take_from(listener);
  inside("connect", ask);
  expect_events("connect");
  answer();
}
static void tcp_open_connected(void) {
  peer = open_tcp(&tcp);
  EXPECT_ACCESS(&tcp, 1, 1);
  ask();
  answer();
}
static void tcp_open_twice(void) {
  int first = socket(AF_INET, SOCK_STREAM, 0), second = socket(AF_INET, SOCK_STREAM, 0);
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_open(&tcp, first));
  EQ(uv_tcp_open(&tcp, second), UV_EBUSY);
  EQ(fd_of(&tcp), first);
  end_case();
  CHECK(!is_open(first) && is_open(second));
}
static void tcp_open_bound(void) {
  int fd = socket_at(V4, SOCK_STREAM);
  struct sockaddr* address = name_of(fd);
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_open(&tcp, fd));
  OK(uv_listen(STREAM(&tcp), 128, note_connection));
  dial_to(address);
  expect_events("connection");
  end_case();
}

static int tcp_option(int name) { return option_of(fd_of(&tcp), IPPROTO_TCP, name); }
static int keeps_alive(void) { return option_of(fd_of(&tcp), SOL_SOCKET, SO_KEEPALIVE); }
static void expect_keepalive(int idle, int interval, int probes) {
  CHECK(keeps_alive());
  EQ(tcp_option(TCP_KEEPIDLE), idle);
  EQ(tcp_option(TCP_KEEPINTVL), interval);
  EQ(tcp_option(TCP_KEEPCNT), probes);
}
static void tcp_flags(void) {
  OK(uv_tcp_init_ex(L, &tcp, AF_INET));
  for (int on = 1; on >= 0; on--) {
    OK(uv_tcp_nodelay(&tcp, on));
    EQ(tcp_option(TCP_NODELAY), on);
    OK(uv_tcp_simultaneous_accepts(&tcp, on));
  }
  OK(uv_tcp_keepalive(&tcp, 1, 45));
  expect_keepalive(45, 1, 10);
  OK(uv_tcp_keepalive(&tcp, 0, 0));
  CHECK(!keeps_alive());
  EQ(uv_tcp_keepalive(&tcp, 1, 0), UV_EINVAL);
  OK(uv_tcp_keepalive_ex(&tcp, 1, 30, 20, 7));
  expect_keepalive(30, 20, 7);
  OK(uv_tcp_keepalive_ex(&tcp, 0, 0, 0, 0));
  CHECK(!keeps_alive());
  EQ(uv_tcp_keepalive_ex(&tcp, 1, 0, 5, 5), UV_EINVAL);
  EQ(uv_tcp_keepalive_ex(&tcp, 1, 5, 0, 5), UV_EINVAL);
  EQ(uv_tcp_keepalive_ex(&tcp, 1, 5, 5, 0), UV_EINVAL);
  end_case();
}

static void ask_for_options_without_a_socket(void) {
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_nodelay(&tcp, 1));
  OK(uv_tcp_keepalive(&tcp, 1, 60));
}
static void expect_options_applied(void) {
  CHECK(tcp_option(TCP_NODELAY));
  expect_keepalive(60, 1, 10);
  close_noted(&tcp);
  expect_events("close");
}
static void options_wait_for_the_socket(void) {
  struct sockaddr* address = serve_tcp(&other, V4, note_connection);
  ask_for_options_without_a_socket();
  OK(uv_tcp_bind(&tcp, ip(V4, 0), 0));
  expect_options_applied();

  ask_for_options_without_a_socket();
  OK(uv_tcp_open(&tcp, socket(AF_INET, SOCK_STREAM, 0)));
  expect_options_applied();

  ask_for_options_without_a_socket();
  dial_to(address);
  expect_events("connection");
  OK(uv_accept(STREAM(&other), STREAM(&tcp)));
  expect_options_applied();
  end_case();
}

static void expect_buffer_size(void* handle, int (*access)(uv_handle_t*, int*), int name) {
  int size = 0;
  OK(access(handle, &size));
  LE(1, size);
  EQ(size, option_of(fd_of(handle), SOL_SOCKET, name));
  size = 10000;
  OK(access(handle, &size));
  size = 0;
  OK(access(handle, &size));
  EQ(size, 20000); /* Linux doubles it. */
  EQ(access(handle, NULL), UV_EINVAL);
}
static void socket_buffer_size(void) {
  uv_udp_t udp;
  uv_pipe_t pipe;
  uv_timer_t timer;
  void* handles[] = {&tcp, &udp, &pipe};
  OK(uv_tcp_init(L, &tcp) || uv_timer_init(L, &timer));
  EQ(uv_recv_buffer_size(HANDLE(&tcp), &(int) {0}), UV_EBADF);
  EQ(uv_send_buffer_size(HANDLE(&timer), &(int) {0}), UV_ENOTSUP);
  OK(uv_tcp_bind(&tcp, ip(V4, 0), 0));
  bind_udp(&udp, V4, 0);
  open_unix(&pipe, SOCK_STREAM, 0);
  for (int i = 0; i < COUNT(handles); i++) {
    expect_buffer_size(handles[i], uv_recv_buffer_size, SO_RCVBUF);
    expect_buffer_size(handles[i], uv_send_buffer_size, SO_SNDBUF);
  }
  end_case();
}

static const struct test_case cases[] = {
  CASE(tcp_create_early),
  CASE(tcp_create_early_bad_bind),
  CASE(tcp_create_early_bad_domain),
  CASE(tcp_create_early_accept),
  CASE(tcp_open),
  CASE(tcp_open_connected),
  CASE(tcp_open_twice),
  CASE(tcp_open_bound),
  CASE(tcp_flags),
  CASE(options_wait_for_the_socket),
  CASE(socket_buffer_size),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
