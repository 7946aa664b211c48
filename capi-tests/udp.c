/* UDP handles: binding, opening, connecting and options. */
#include "net.h"

static uv_udp_t udp, other;

static void udp_bind(void) {
  struct sockaddr* address = bind_udp(&udp, V4, 0);
  OK(uv_udp_init(L, &other));
  EQ(uv_udp_bind(&other, address, 0), UV_EADDRINUSE);
  EQ(uv_udp_bind(&other, address, UV_UDP_REUSEADDR), UV_EADDRINUSE);
  OK(uv_udp_bind(&other, ip(V4, 0), 0));
  EQ(uv_udp_bind(&other, ip(V4, 0), 0), UV_EINVAL);
  OK(uv_loop_alive(L));
  end_case();
}
static void udp_bind_reuseaddr(void) {
  struct sockaddr* address = bind_udp(&udp, V4, UV_UDP_REUSEADDR);
  OK(uv_udp_init(L, &other));
  OK(uv_udp_bind(&other, address, UV_UDP_REUSEADDR));
  EXPECT_NAME(uv_udp_getsockname, &other, address);
  end_case();
}
static void bind_checks_its_arguments(void) {
  uv_tcp_t tcp;
  OK(uv_udp_init(L, &udp) || uv_tcp_init(L, &tcp));
  EQ(uv_udp_bind(&udp, nonsense_address(), 0), UV_EINVAL);
  EQ(uv_udp_bind(&udp, ip(V4, 0), UV_UDP_IPV6ONLY), UV_EINVAL);
  EQ(uv_udp_bind(&udp, ip(V4, 0), UV_UDP_RECVMMSG), UV_EINVAL);
  EQ(uv_udp_connect(&udp, nonsense_address()), UV_EINVAL);
  EQ(uv_udp_bind((uv_udp_t*) &tcp, ip(V4, 0), 0), UV_EINVAL);
  EQ(uv_udp_recv_stop((uv_udp_t*) &tcp), UV_EINVAL);
  EQ(uv_tcp_bind((uv_tcp_t*) &udp, ip(V4, 0), 0), UV_EINVAL);
  end_case();
}

static void create_early(int family, const char* any) {
  OK(uv_udp_init_ex(L, &udp, family));
  CHECK(is_nonblocking(fd_of(&udp)) && is_cloexec(fd_of(&udp)));
  EXPECT_NAME(uv_udp_getsockname, &udp, ip(any, 0));
}
static void udp_create_early(void) {
  create_early(AF_INET, "0.0.0.0");
  int fd = fd_of(&udp);
  OK(uv_udp_bind(&udp, ip(V4, 0), 0));
  EXPECT_NAME(uv_udp_getsockname, &udp, ip(V4, port_of(name_of(fd))));
  end_case();
  CHECK(!is_open(fd));
}
static void udp_create_early_bad_bind(void) {
  need_ipv6();
  create_early(AF_INET6, "::");
  EQ(uv_udp_bind(&udp, ip(V4, 0), 0), UV_EINVAL);
  end_case();
}
static void udp_create_early_bad_domain(void) {
  EQ(uv_udp_init_ex(L, &udp, 47), UV_EINVAL);
  EQ(uv_udp_init_ex(L, &udp, AF_UNIX), UV_EINVAL);
  EQ(uv_udp_init_ex(L, &udp, 1024), UV_EINVAL);
  OK(uv_loop_close(L));
}

static void getsockname_udp(void) {
  struct sockaddr* address = bind_udp(&udp, V4, 0);
  EXPECT_NAME(uv_udp_getsockname, &udp, address);
  OK(uv_udp_init(L, &other) || receive_noted(&udp));
  EQ(NAME_STATUS(uv_udp_getsockname, &other), UV_EBADF);
  OK(send_word(&other, "who", address));
  expect_events("send recv:who");
  EXPECT_NAME(uv_udp_getsockname, &other, ip("0.0.0.0", port_of((void*) &last_sender)));
  OK(udp.send_queue_size || other.send_queue_size);
  end_case();
}

static void open_udp(int fd) {
  OK(uv_udp_init(L, &udp));
  OK(uv_udp_open(&udp, fd));
  CHECK(is_nonblocking(fd) && option_of(fd, SOL_SOCKET, SO_REUSEADDR));
}
static void udp_open(void) {
  int fd = socket(AF_INET, SOCK_DGRAM, 0);
  open_udp(fd);
  OK(uv_udp_bind(&udp, ip(V4, 0), 0) || receive_noted(&udp));
  OK(send_word(&udp, "myself", name_of(fd)));
  OK(uv_udp_init(L, &other));
  EQ(uv_udp_open(&other, fd), UV_EEXIST);
  expect_events("send recv:myself");
  end_case();
}
static void udp_open_twice(void) {
  int first = socket(AF_INET, SOCK_DGRAM, 0), second = socket(AF_INET, SOCK_DGRAM, 0);
  open_udp(first);
  EQ(uv_udp_open(&udp, second), UV_EBUSY);
  end_case();
  CHECK(!is_open(first) && is_open(second));
}
static void udp_open_bound(void) {
  int fd = socket_at(V4, SOCK_DGRAM);
  post(socket_at(V4, SOCK_DGRAM), "waiting", name_of(fd));
  open_udp(fd);
  OK(receive_noted(&udp));
  expect_events("recv:waiting");
  end_case();
}
static void udp_open_connect(void) {
  int fd = socket(AF_INET, SOCK_DGRAM, 0), peer = socket_at(V4, SOCK_DGRAM);
  OK(connect(fd, name_of(peer), sizeof(struct sockaddr_in)));
  open_udp(fd);
  EQ(send_word(&udp, "no", name_of(peer)), UV_EISCONN);
  OK(send_word(&udp, "yes", NULL));
  expect_events("send");
  expect_datagram(peer, "yes");
  OK(udp.send_queue_size);
  end_case();
}
static void open_ex_sets_only_what_is_asked(void) {
  unsigned choices[] = {0, UV_UDP_REUSEADDR, UV_UDP_REUSEPORT, UV_UDP_REUSEADDR | UV_UDP_REUSEPORT};
  for (int i = 0; i < COUNT(choices); i++) {
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    OK(uv_udp_init(L, &udp));
    EQ(uv_udp_open_ex(&udp, fd, UV_UDP_IPV6ONLY), UV_EINVAL);
    EQ(uv_udp_open_ex(&udp, 999, choices[i]), UV_EBADF);
    OK(uv_udp_open_ex(&udp, fd, choices[i]));
    EQ(option_of(fd, SOL_SOCKET, SO_REUSEADDR), (choices[i] & UV_UDP_REUSEADDR) != 0);
    EQ(option_of(fd, SOL_SOCKET, SO_REUSEPORT), (choices[i] & UV_UDP_REUSEPORT) != 0);
    close_noted(&udp);
    expect_events("close");
  }
  end_case();
}

static struct sockaddr* target;
static void disconnect_and_send(void) {
  OK(uv_udp_connect(&udp, NULL));
  EQ(send_word(&udp, "no", NULL), UV_EDESTADDRREQ);
  OK(send_word(&udp, "four", target));
}
static void connect_and_disconnect(const char* host, const char* any) {
  int peer = socket_at(host, SOCK_DGRAM);
  struct sockaddr* elsewhere = refusing_port(host, SOCK_DGRAM);
  target = name_of(peer);
  OK(uv_udp_init(L, &udp));
  OK(uv_udp_connect(&udp, ip(any, port_of(target))));
  OK(uv_udp_connect(&udp, NULL));

  OK(uv_udp_connect(&udp, target));
  EQ(uv_udp_connect(&udp, elsewhere), UV_EISCONN);
  EXPECT_NAME(uv_udp_getpeername, &udp, target);
  EQ(try_send_word(&udp, "no", target), UV_EISCONN);
  EQ(try_send_word(&udp, "no", elsewhere), UV_EISCONN);
  EQ(try_send_word(&udp, "one", NULL), 3);

  OK(uv_udp_connect(&udp, NULL));
  EQ(uv_udp_connect(&udp, NULL), UV_ENOTCONN);
  EQ(NAME_STATUS(uv_udp_getpeername, &udp), UV_ENOTCONN);
  EQ(try_send_word(&udp, "no", NULL), UV_EDESTADDRREQ);
  EQ(try_send_word(&udp, "two", target), 3);

  OK(uv_udp_connect(&udp, target));
  EQ(send_word(&udp, "no", target), UV_EISCONN);
  OK(send_word(&udp, "three", NULL));
  inside("send", disconnect_and_send);
  expect_events("send send");
  const char* words[] = {"one", "two", "three", "four"};
  for (int i = 0; i < COUNT(words); i++) expect_datagram(peer, words[i]);
  OK(udp.send_queue_size);
  end_case();
}
static void udp_connect(void) { connect_and_disconnect(V4, "0.0.0.0"); }
static void udp_connect6(void) { connect_and_disconnect(V6, "::"); }

static void udp_dual_stack(void) {
  int peer = socket_at(V4, SOCK_DGRAM);
  post(peer, "four", ip(V4, port_of(bind_udp(&udp, "::", 0))));
  OK(receive_noted(&udp));
  expect_events("recv:four");
  CHECK(same_address(ip("::ffff:" V4, port_of(name_of(peer))), &last_sender));
  end_case();
}
/* The same port stays free for IPv4, whose datagrams go there. */
static void udp_ipv6_only(void) {
  need_ipv6();
  int four = socket_at(V4, SOCK_DGRAM), port = port_of(name_of(four));
  OK(uv_udp_init(L, &udp));
  OK(uv_udp_bind(&udp, ip("::", port), UV_UDP_IPV6ONLY) || receive_noted(&udp));
  post(four, "four", ip(V4, port));
  post(socket_at(V6, SOCK_DGRAM), "six", ip(V6, port));
  expect_events("recv:six");
  expect_datagram(four, "four");
  end_case();
}

static void expect_range(int (*set)(uv_udp_t*, int), int low, int high, int level, int name) {
  for (int value = high; value >= low; value--) {
    OK(set(&udp, value));
    EQ(option_of(fd_of(&udp), level, name), value);
  }
  if (high == 1) return;
  EQ(set(&udp, low - 1), UV_EINVAL);
  EQ(set(&udp, -1), UV_EINVAL);
  EQ(set(&udp, high + 1), UV_EINVAL);
}
static void set_options(const char* host, int level, int ttl, int multicast_ttl, int loop) {
  bind_udp(&udp, host, 0);
  expect_range(uv_udp_set_broadcast, 0, 1, SOL_SOCKET, SO_BROADCAST);
  expect_range(uv_udp_set_ttl, 1, 255, level, ttl);
  expect_range(uv_udp_set_multicast_ttl, 0, 255, level, multicast_ttl);
  expect_range(uv_udp_set_multicast_loop, 0, 1, level, loop);
  end_case();
}
static void udp_options(void) {
  set_options(V4, IPPROTO_IP, IP_TTL, IP_MULTICAST_TTL, IP_MULTICAST_LOOP);
}
static void udp_options6(void) {
  set_options(V6, IPPROTO_IPV6, IPV6_UNICAST_HOPS, IPV6_MULTICAST_HOPS, IPV6_MULTICAST_LOOP);
}

static void expect_from_each_option(uv_udp_t* handle, int status) {
  EQ(uv_udp_set_multicast_ttl(handle, 32), status);
  EQ(uv_udp_set_broadcast(handle, 1), status);
  EQ(uv_udp_set_ttl(handle, 1), status);
  EQ(uv_udp_set_multicast_loop(handle, 1), status);
  EQ(uv_udp_set_multicast_interface(handle, "0.0.0.0"), status);
}
static void udp_no_autobind(void) {
  OK(uv_udp_init(L, &udp) || uv_udp_init_ex(L, &other, AF_INET | UV_UDP_RECVMMSG));
  expect_from_each_option(&udp, UV_EBADF);
  EQ(uv_fileno(HANDLE(&udp), &(int) {0}), UV_EBADF);
  expect_from_each_option(&other, 0);
  EXPECT_NAME(uv_udp_getsockname, &other, ip("0.0.0.0", 0));
  end_case();
}

/* Two handles, each on a loop and a thread of its own, share the senders to one port. */
enum { SENDERS = 64 };
static struct sharer {
  uv_loop_t loop;
  uv_udp_t udp;
  uv_async_t quit;
  uv_thread_t thread;
  atomic_int received;
  char space[16];
} sharers[2];

static void lend_own(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  *buffer = uv_buf_init(((struct sharer*) handle->loop)->space, 16);
}
static void count_share(uv_udp_t* handle, ssize_t count, const uv_buf_t* buffer,
                        const struct sockaddr* sender, unsigned flags) {
  OK(flags);
  EQ(count, sender == NULL ? 0 : 5);
  OK(memcmp(buffer->base, "share", count));
  ((struct sharer*) handle->loop)->received += sender != NULL;
}
static void quit_loop(uv_async_t* async) { uv_walk(async->loop, close_unnoted, NULL); }
static void run_sharer(void* loop) { OK(uv_run(loop, UV_RUN_DEFAULT)); }
static void udp_reuseport(void) {
  struct sockaddr* address = ip(V4, 0);
  for (struct sharer* s = sharers; s < sharers + 2; s++) {
    OK(uv_loop_init(&s->loop) || uv_async_init(&s->loop, &s->quit, quit_loop));
    OK(uv_udp_init(&s->loop, &s->udp));
    OK(uv_udp_bind(&s->udp, address, UV_UDP_REUSEADDR | UV_UDP_REUSEPORT));
    OK(uv_udp_recv_start(&s->udp, lend_own, count_share));
    address = name_of(fd_of(&s->udp));
    OK(uv_thread_create(&s->thread, run_sharer, &s->loop));
  }
  for (int i = 0; i < SENDERS; i++) post(socket_at(V4, SOCK_DGRAM), "share", address);
  AWAIT(sharers[0].received + sharers[1].received == SENDERS);
  for (struct sharer* s = sharers; s < sharers + 2; s++) {
    OK(uv_async_send(&s->quit) || uv_thread_join(&s->thread));
    OK(uv_loop_close(&s->loop));
    LE(1, s->received);
  }
}

static const struct test_case cases[] = {
  CASE(udp_bind),
  CASE(udp_bind_reuseaddr),
  CASE(bind_checks_its_arguments),
  CASE(udp_create_early),
  CASE(udp_create_early_bad_bind),
  CASE(udp_create_early_bad_domain),
  CASE(getsockname_udp),
  CASE(udp_open),
  CASE(udp_open_twice),
  CASE(udp_open_bound),
  CASE(udp_open_connect),
  CASE(open_ex_sets_only_what_is_asked),
  CASE(udp_connect),
  CASE(udp_connect6),
  CASE(udp_dual_stack),
  CASE(udp_ipv6_only),
  CASE(udp_options),
  CASE(udp_options6),
  CASE(udp_no_autobind),
  CASE(udp_reuseport),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
