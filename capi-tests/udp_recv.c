/* Receiving datagrams, singly and with recvmmsg, and the way that buffers come back. */
#include "net.h"

static uv_udp_t udp;
static struct sockaddr* address;
static int peer;

static void prepare(unsigned flags, size_t buffer_size) {
  address = bind_udp(&udp, V4, flags);
  EQ(uv_udp_using_recvmmsg(&udp), flags != 0);
  peer = socket_at(V4, SOCK_DGRAM);
  loan.size = buffer_size;
  note_drained = 1;
}
static void post_each(const char* letters) {
  for (; *letters; letters++) post(peer, (char[]) {*letters, '\0'}, address);
}
static void stop(void) { OK(uv_udp_recv_stop(&udp)); }
static void close_udp(void) { close_noted(&udp); }

static void udp_alloc_cb_fail(void) {
  prepare(0, 64);
  post_each("k");
  OK(uv_udp_recv_start(&udp, lend_nothing, note_recv));
  inside("recv", stop);
  expect_events("recv:ENOBUFS");
  OK(receive_noted(&udp));
  expect_events("recv:k drained");
  end_case();
}

/* All in one turn. An empty datagram has a sender; the closing empty callback has none. */
static void udp_recv_in_a_row(void) {
  prepare(0, 1);
  post_each("abcd");
  post(peer, "", address);
  OK(receive_noted(&udp));
  uv_run(L, UV_RUN_ONCE);
  EQ(record.written, 6);
  expect_events("recv:a recv:b recv:c recv:d recv: drained");
  CHECK(same_address(name_of(peer), &last_sender));
  end_case();
}

static void a_long_datagram_is_marked_partial(void) {
  prepare(0, 4);
  post(peer, "toolong", address);
  post(peer, "fits", address);
  OK(receive_noted(&udp));
  expect_events("recv:tool+partial recv:fits drained");
  end_case();
}

static void start_and_stop(void) {
  OK(uv_udp_init(L, &udp));
  stop();
  EQ(uv_udp_recv_start(&udp, NULL, note_recv), UV_EINVAL);
  EQ(uv_udp_recv_start(&udp, lend_space, NULL), UV_EINVAL);
  OK(receive_noted(&udp)); /* Binds to a port of the kernel's choice. */
  EQ(receive_noted(&udp), UV_EALREADY);
  address = ip(V4, port_of(name_of(fd_of(&udp))));
  peer = socket_at(V4, SOCK_DGRAM);
  post_each("ab");
  inside("recv", stop);
  expect_events("recv:a");
  OK(uv_is_active(HANDLE(&udp)));
  expect_quiet_loop();
  expect_no_events();
  OK(receive_noted(&udp));
  expect_events("recv:b");
  end_case();
}

/* Closing in the last chunk's callback must still give the buffer back. */
static void udp_mmsg(void) {
  prepare(UV_UDP_RECVMMSG, 20 << 16);
  for (int i = 0; i < 39; i++) post_each("x");
  post_each("z");
  OK(receive_noted(&udp));
  inside("recv:z", close_udp);
  expect_events("recv:x+chunk*20 free recv:x+chunk*19 recv:z+chunk free close");
  EQ(loan.total, 2);
  end_case();
}

static void a_batch_holds_one_datagram_per_64_kib(void) {
  prepare(UV_UDP_RECVMMSG, (3 << 16) - 1);
  post_each("abc");
  post(peer, "", address);
  OK(receive_noted(&udp));
  expect_events("recv:a+chunk recv:b+chunk free recv:c+chunk recv:+chunk free drained");
  expect_silence();
  end_case();
}

static int chunks;
static struct sockaddr* senders[3];
static void check_chunk(uv_udp_t* handle, ssize_t count, const uv_buf_t* buffer,
                        const struct sockaddr* sender, unsigned flags) {
  if (sender == NULL) {
    note_recv(handle, count, buffer, sender, flags);
    return;
  }
  EQ(flags, UV_UDP_MMSG_CHUNK);
  CHECK(buffer->base == loan.space + (chunks << 16) && buffer->len == 1 << 16);
  CHECK(same_address(senders[chunks], sender));
  EQ(count, 1 + 32000 * chunks);
  OK(memcmp(buffer->base, pattern_from(chunks), count));
  chunks++;
}
static void each_chunk_has_its_own_place_and_sender(void) {
  prepare(UV_UDP_RECVMMSG, 4 << 16);
  for (int i = 0; i < COUNT(senders); i++) {
    int fd = socket_at(V4, SOCK_DGRAM), size = 1 + 32000 * i;
    senders[i] = name_of(fd);
    EQ(sendto(fd, pattern_from(i), size, 0, address, size_of(address)), size);
  }
  OK(uv_udp_recv_start(&udp, lend_space, check_chunk));
  expect_events("free drained");
  EQ(chunks, 3);
  end_case();
}

static void a_batch_buffer_under_64_kib_is_refused(void) {
  prepare(UV_UDP_RECVMMSG, (1 << 16) - 1);
  post_each("k");
  OK(receive_noted(&udp));
  expect_events("recv:EINVAL");
  expect_no_events();
  loan.size = 1 << 16;
  expect_events("recv:k+chunk free drained");
  end_case();
}

/* More handles are ready than one poll returns, and all close with events still due. */
static uv_udp_t crowd[2500];
static uv_udp_send_t crowd_sends[COUNT(crowd)];
static int received, sent, closed;
static void count_received(uv_udp_t* handle, ssize_t count, const uv_buf_t* buffer,
                           const struct sockaddr* sender, unsigned flags) {
  take_back(buffer);
  OK(uv_is_closing(HANDLE(handle)));
  received += count > 0;
}
static void count_sent(uv_udp_send_t* request, int status) { sent += status == 0; }
static void count_closed(uv_handle_t* handle) { closed++; }
static void watcher_cross_stop(void) {
  struct rlimit limit;
  uv_buf_t buffer = pattern(0, 1024);
  OK(getrlimit(RLIMIT_NOFILE, &limit));
  if (limit.rlim_max < COUNT(crowd) + 32) SKIP("the descriptor limit is too low");
  set_limit(RLIMIT_NOFILE, COUNT(crowd) + 32);
  /* One port on many loopback addresses leaves the other ports to the other cases. */
  struct sockaddr_in own = address_of(bound_socket(SOCK_DGRAM));
  loan.size = 1;
  for (int i = 0; i < COUNT(crowd); i++) {
    own.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1 + i);
    OK(uv_udp_init(L, &crowd[i]) || uv_udp_bind(&crowd[i], (void*) &own, UV_UDP_REUSEADDR));
    OK(uv_udp_recv_start(&crowd[i], lend_space, count_received));
    OK(uv_udp_send(&crowd_sends[i], &crowd[i], &buffer, 1, (void*) &own, count_sent));
  }
  RUN_UNTIL(received > 0);
  for (int i = 0; i < COUNT(crowd); i++) uv_close(HANDLE(&crowd[i]), count_closed);
  end_case();
  EQ(sent, COUNT(crowd));
  EQ(closed, COUNT(crowd));
}

static const struct test_case cases[] = {
  CASE(udp_alloc_cb_fail),
  CASE(udp_recv_in_a_row),
  CASE(a_long_datagram_is_marked_partial),
  CASE(start_and_stop),
  CASE(udp_mmsg),
  CASE(a_batch_holds_one_datagram_per_64_kib),
  CASE(each_chunk_has_its_own_place_and_sender),
  CASE(a_batch_buffer_under_64_kib_is_refused),
  CASE(watcher_cross_stop),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
