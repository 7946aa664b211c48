/* Queued datagrams may leave in batches, or as one segmented send. Whatever the means, each must
 * arrive once, whole and in order, and get a result of its own. */
#include "net_namespace.h"
#include "sandbox.h"
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

static uv_udp_t udp;
static int receivers[2];
static struct sockaddr* targets[2];
static struct datagram {
  uv_udp_send_t request;
  size_t size;
  int receiver, wanted;
} queue[400];
static int queued, settled;
enum { NOBODY = -1 };

static void prepare(const char* host) {
  bind_udp(&udp, host, 0);
  for (int i = 0; i < 2; i++) {
    receivers[i] = socket_at(host, SOCK_DGRAM);
    targets[i] = name_of(receivers[i]);
    set_option(receivers[i], SOL_SOCKET, SO_RCVBUF, 212992); /* The usual ceiling. */
  }
}
static void settle(uv_udp_send_t* request, int status) {
  struct datagram* datagram = (struct datagram*) request;
  EQ(datagram - queue, settled++);
  EQ(udp.send_queue_count, queued - settled);
  EQ(status, datagram->wanted);
}
/* The body of datagram n is the pattern from position n, cut into `pieces`. */
static void enqueue(size_t size, int pieces, const struct sockaddr* to, int receiver, int wanted) {
  uv_buf_t buffers[pieces];
  for (int i = 0; i < pieces; i++) {
    size_t start = size * i / pieces;
    buffers[i] = pattern(queued + start, size * (i + 1) / pieces - start);
  }
  LE(queued, COUNT(queue) - 1);
  struct datagram* datagram = &queue[queued++];
  *datagram = (struct datagram) {.size = size, .receiver = receiver, .wanted = wanted};
  OK(uv_udp_send(&datagram->request, &udp, buffers, pieces, to, settle));
}
static void run_of(int count, size_t size, int receiver) {
  while (count-- > 0) enqueue(size, 1, targets[receiver], receiver, 0);
}
static void failing_run_of(int count, size_t size, const struct sockaddr* to, int status) {
  while (count-- > 0) enqueue(size, 1, to, NOBODY, status);
}
static void expect_arrival(int index) {
  static char bytes[1 << 17];
  int fd = receivers[queue[index].receiver];
  if (!ready(fd, POLLIN, 3000)) FAIL("datagram %d never came", index);
  EQ(recv(fd, bytes, sizeof bytes, 0), queue[index].size);
  if (memcmp(bytes, pattern_from(index), queue[index].size)) FAIL("datagram %d is wrong", index);
}
static void expect_delivery(void) {
  RUN_UNTIL(settled == queued);
  for (int i = 0; i < queued; i++)
    if (queue[i].wanted == 0 && queue[i].receiver != NOBODY) expect_arrival(i);
  CHECK(!ready(receivers[0], POLLIN, 0) && !ready(receivers[1], POLLIN, 0));
  OK(udp.send_queue_size);
  queued = settled = 0;
}

/* The kernel takes at most 64 or 128 segments, and 64 KiB in all. */
static void send_equal_runs(const char* host, size_t largest) {
  struct { int count; size_t size; } runs[] = {
    {2, 1}, {300, 1}, {65, 100}, {130, 500}, {120, 1200}, {66, 1023}, {66, 1024}, {20, 9000},
    {5, largest / 2}, {5, largest / 2 + 1}, {4, largest}};
  prepare(host);
  for (int connected = 0; connected < 2; connected++) {
    for (int i = 0; i < COUNT(runs); i++) {
      run_of(runs[i].count, runs[i].size, 0);
      expect_delivery();
    }
    if (!connected) OK(uv_udp_connect(&udp, targets[0]));
    targets[0] = NULL;
  }
  end_case();
}
static void equal_runs(void) { send_equal_runs(V4, 65507); }
static void equal_runs6(void) { send_equal_runs(V6, 65527); }

/* Only the last segment of a send may be shorter, and none may be longer or empty. */
static void mixed_sizes_and_empty_datagrams(void) {
  size_t sizes[] = {9, 100, 100, 100, 50, 100, 100, 101, 100, 100, 0, 100, 0, 0, 0, 1, 1, 0,
                    200, 100, 100, 50, 50, 25, 200, 200, 400};
  prepare(V4);
  for (int i = 0; i < COUNT(sizes); i++) run_of(1, sizes[i], 0);
  expect_delivery();
  end_case();
}

static void mixed_targets(void) {
  prepare(V4);
  for (int length = 1; length < 12; length++) run_of(length, 300, length % 2);
  expect_delivery();
  /* The same port on another host is another target. */
  OK(close(receivers[1]));
  receivers[1] = socket(AF_INET, SOCK_DGRAM, 0);
  targets[1] = ip("127.0.0.2", port_of(targets[0]));
  OK(bind(receivers[1], targets[1], size_of(targets[1])));
  for (int length = 1; length < 12; length++) run_of(length, 300, length % 2);
  expect_delivery();
  end_case();
}

/* Together they have more pieces than one system call takes. */
static void datagrams_in_many_pieces(void) {
  prepare(V4);
  for (int i = 0; i < 60; i++) enqueue(600, 1 + i * 7 % 90, targets[0], 0, 0);
  for (int i = 0; i < 3; i++) enqueue(600, 1024, targets[0], 0, 0);
  enqueue(600, 1025, targets[0], 0, UV_EMSGSIZE);
  run_of(3, 600, 0);
  expect_delivery();
  end_case();
}

static void failures_in_the_middle(void) {
  prepare(V4);
  run_of(10, 400, 0);
  failing_run_of(1, 65508, targets[0], UV_EMSGSIZE);
  run_of(10, 400, 0);
  failing_run_of(5, 400, ip(V4, 0), UV_EINVAL);
  run_of(1, 400, 0);
  failing_run_of(3, 400, ip("127.255.255.255", port_of(targets[0])), UV_EACCES);
  failing_run_of(3, 400, ip(V6, port_of(targets[0])), UV_EAFNOSUPPORT);
  run_of(30, 400, 1);
  failing_run_of(2, 70000, targets[1], UV_EMSGSIZE);
  expect_delivery();
  end_case();
}

/* An earlier refusal fails the next system call. It must cost one datagram, and not the run. */
static void a_late_refusal_costs_one_datagram(void) {
  prepare(V4);
  struct sockaddr* own = name_of(fd_of(&udp));
  OK(uv_udp_connect(&udp, targets[0]));
  OK(connect(receivers[0], targets[1], size_of(targets[1])));
  enqueue(400, 1, NULL, NOBODY, 0);
  CHECK(ready(fd_of(&udp), 0, 3000));
  OK(connect(receivers[0], own, size_of(own)));
  enqueue(400, 1, NULL, 0, UV_ECONNREFUSED);
  for (int i = 0; i < 15; i++) enqueue(400, 1, NULL, 0, 0);
  expect_delivery();
  end_case();
}

/* The kernel refuses to segment for a socket that sends no checksums. */
static void segmenting_refused_by_the_socket(void) {
  prepare(V4);
  set_option(fd_of(&udp), SOL_SOCKET, SO_NO_CHECK, 1);
  for (int round = 0; round < 2; round++) {
    run_of(30, 800, 0);
    expect_delivery();
  }
  end_case();
}
/* It also refuses segments larger than the path takes, though it would fragment a datagram. */
static void datagrams_larger_than_the_path(void) {
  prepare(V6);
  set_option(fd_of(&udp), IPPROTO_IPV6, IPV6_MTU, 1280);
  run_of(10, 3000, 0);
  run_of(10, 1000, 0);
  expect_delivery();
  end_case();
}
static void datagrams_larger_than_the_link(void) {
  struct ifreq request = {.ifr_name = "lo", .ifr_mtu = 1500};
  enter_private_network();
  prepare(V4);
  OK(ioctl(receivers[0], SIOCSIFMTU, &request));
  run_of(10, 1473, 0);
  run_of(10, 1472, 0);
  expect_delivery();
  end_case();
}

/* A local socket ignores the request to segment, and fills up where UDP would drop. */
static void local_datagrams_under_back_pressure(void) {
  int fds[2];
  OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
  OK(uv_udp_init(L, &udp) || uv_udp_open(&udp, fds[0]));
  OK(uv_send_buffer_size(HANDLE(&udp), &(int) {8192}));
  receivers[0] = receivers[1] = fds[1];
  run_of(100, 500, 0);
  expect_quiet_loop();
  LE(1, udp.send_queue_count);
  for (int i = 0; i < 100; i++) {
    while (!ready(fds[1], POLLIN, 0)) uv_run(L, UV_RUN_ONCE);
    expect_arrival(i);
  }
  RUN_UNTIL(settled == queued);
  CHECK(!ready(fds[1], POLLIN, 0));
  end_case();
}

static void random_queues(void) {
  size_t sizes[] = {0, 1, 64, 64, 700, 700, 1200};
  unsigned seed = 1;
  prepare(V4);
  struct sockaddr* bad_port = ip(V4, 0);
  for (int round = 0; round < 40; round++) {
    while (queued < 100) {
      int count = 1 + rand_r(&seed) % 12, choice = rand_r(&seed) % 9;
      size_t size = sizes[rand_r(&seed) % COUNT(sizes)];
      if (choice == 8) failing_run_of(count, size, bad_port, UV_EINVAL);
      else run_of(count, size, choice % 2);
      if (rand_r(&seed) % 8 == 0) uv_run(L, UV_RUN_NOWAIT);
    }
    expect_delivery();
  }
  end_case();
}

/* Returns what uv_udp_try_send2 says, having checked that just so many arrived. */
static int try_batch(int count, int too_big) {
  uv_buf_t bodies[count], *vectors[count];
  struct sockaddr* addresses[count];
  unsigned pieces[count];
  for (int i = 0; i < count; i++) {
    queue[i] = (struct datagram) {.size = i == too_big ? 70000 : 200, .receiver = i / 7 % 2};
    bodies[i] = pattern(i, queue[i].size);
    vectors[i] = &bodies[i];
    addresses[i] = targets[queue[i].receiver];
    pieces[i] = 1;
  }
  int result = uv_udp_try_send2(&udp, count, vectors, pieces, addresses, 0);
  queued = settled = result > 0 ? result : 0;
  expect_delivery();
  return result;
}
static void try_send2_stops_at_a_failure(void) {
  prepare(V4);
  EQ(try_batch(10, 0), UV_EMSGSIZE);
  EQ(try_batch(10, 4), 4);
  EQ(try_batch(10, NOBODY), 10);
  end_case();
}
static void try_send2_counts_a_long_batch_truly(void) {
  prepare(V4);
  EQ(try_batch(150, NOBODY), 150);
  EQ(try_batch(150, 70), 70);
  EQ(try_batch(150, 5), 5);
  end_case();
}

static void batches_go_one_by_one_where_the_calls_are_refused(void) {
  struct sockaddr* own = bind_udp(&udp, V4, UV_UDP_RECVMMSG);
  OK(receive_noted(&udp));
  const int errors[] = {ENOSYS, EPERM, EACCES};
  for (int i = 0; i < COUNT(errors); i++) {
    refuse_system_call(SYS_sendmmsg, errors[i]);
    refuse_system_call(SYS_recvmmsg, errors[i]);
    OK(uv_udp_recv_stop(&udp));
    OK(send_word(&udp, "a", own) || send_word(&udp, "b", own) || send_word(&udp, "c", own));
    expect_events("send*3");
    OK(receive_noted(&udp));
    expect_events("recv:a+chunk free recv:b+chunk free recv:c+chunk free");
  }
  end_case();
}
/* Answers as a firewall does. The socket then gives EACCES to one call, as a filter does to all. */
static void prohibit(const struct sockaddr* own, const struct sockaddr* peer) {
  struct { struct icmp6_hdr report; struct ip6_hdr packet; struct udphdr datagram; } answer = {
    {.icmp6_type = ICMP6_DST_UNREACH, .icmp6_code = ICMP6_DST_UNREACH_ADMIN},
    {.ip6_nxt = IPPROTO_UDP, .ip6_src = in6addr_loopback, .ip6_dst = in6addr_loopback},
    {.source = htons(port_of(own)), .dest = htons(port_of(peer))}};
  int raw = socket(AF_INET6, SOCK_RAW, IPPROTO_ICMPV6);
  if (raw < 0) SKIP("no raw sockets here");
  EQ(sendto(raw, &answer, sizeof answer, 0, ip(V6, 0), size_of(own)), sizeof answer);
  CHECK(ready(fd_of(&udp), POLLERR, 3000));
  OK(close(raw));
}
static void a_prohibited_peer_is_not_taken_for_a_refused_call(void) {
  enter_private_network();
  int peer = socket_at(V6, SOCK_DGRAM);
  struct sockaddr* own = bind_udp(&udp, V6, UV_UDP_RECVMMSG);
  OK(uv_udp_connect(&udp, name_of(peer)));
  prohibit(own, name_of(peer));
  OK(receive_noted(&udp));
  expect_events("recv:EACCES");

  prohibit(own, name_of(peer));
  uv_buf_t word = text("a"), *buffers[] = {&word, &word};
  EQ(uv_udp_try_send2(&udp, 2, buffers, (unsigned[]) {1, 1}, (struct sockaddr*[2]) {NULL}, 0),
     UV_EACCES);
  end_case();
}

static const struct test_case cases[] = {
  CASE(equal_runs),
  CASE(equal_runs6),
  CASE(mixed_sizes_and_empty_datagrams),
  CASE(mixed_targets),
  CASE(datagrams_in_many_pieces),
  CASE(failures_in_the_middle),
  CASE(a_late_refusal_costs_one_datagram),
  CASE(segmenting_refused_by_the_socket),
  CASE(datagrams_larger_than_the_path),
  CASE(datagrams_larger_than_the_link),
  CASE(local_datagrams_under_back_pressure),
  CASE(random_queues),
  CASE(try_send2_stops_at_a_failure),
  CASE(try_send2_counts_a_long_batch_truly),
  CASE(batches_go_one_by_one_where_the_calls_are_refused),
  CASE(a_prohibited_peer_is_not_taken_for_a_refused_call),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
