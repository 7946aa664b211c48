/* Sockets that count as writable and take nothing. The data must wait, and the loop must sleep. */
#include "net.h"
#include <sys/epoll.h>

static uv_pipe_t pipe_end;
static uv_udp_t udp;

/* The kernel's lack of buffers, for one descriptor, until a time. */
static int starved = -1;
static int64_t starved_until = INT64_MAX;
static int refusals;

#define STARVE(name, parameters, ...) ssize_t name parameters { \
  if (fd == starved && wall_ms() < starved_until) return refusals++, errno = ENOBUFS, -1; \
  return ((ssize_t (*) parameters) dlsym(RTLD_NEXT, #name))(fd, __VA_ARGS__); \
}
STARVE(send, (int fd, const void* bytes, size_t size, int flags), bytes, size, flags)
STARVE(sendmsg, (int fd, const struct msghdr* message, int flags), message, flags)
STARVE(sendto, (int fd, const void* bytes, size_t size, int flags, __CONST_SOCKADDR_ARG to,
                socklen_t length), bytes, size, flags, to, length)

static void write_waits_calmly_for_buffers(void) {
  int peer = open_unix(&pipe_end, SOCK_STREAM, 0);
  starved = fd_of(&pipe_end);
  OK(read_noted(&pipe_end));
  OK(write_word(&pipe_end, "one") || write_word(&pipe_end, "two") || shut_down(&pipe_end));
  run_for(5);
  expect_quiet_loop();
  put(peer, "meanwhile");
  expect_events("read:meanwhile");
  starved = -1;
  expect_events("write*2 shutdown");
  expect_bytes(peer, "onetwo");
  end_case();
}
static void blocking_write_waits_calmly_for_buffers(void) {
  int peer = open_unix(&pipe_end, SOCK_STREAM, 0);
  OK(uv_stream_set_blocking(STREAM(&pipe_end), 1));
  HANDLE(&pipe_end)->flags |= 0x100000; /* As a terminal that could not be reopened has it. */
  starved = fd_of(&pipe_end);
  starved_until = wall_ms() + 100;
  OK(write_word(&pipe_end, "one"));
  LE(starved_until, wall_ms());
  LE(refusals, 101);
  expect_bytes(peer, "one");
  expect_events("write");
  end_case();
}
static void close_ends_a_resting_write(void) {
  open_unix(&pipe_end, SOCK_STREAM, 0);
  starved = fd_of(&pipe_end);
  OK(write_word(&pipe_end, "one"));
  expect_quiet_loop();
  close_noted(&pipe_end);
  expect_events("write:ECANCELED close");
  memset(&pipe_end, 0xDD, sizeof pipe_end);
  run_for(30);
  end_case();
}
static void send_waits_calmly_for_buffers(void) {
  int peer = socket_at(V4, SOCK_DGRAM);
  bind_udp(&udp, V4, 0);
  starved = fd_of(&udp);
  OK(send_word(&udp, "one", name_of(peer)));
  run_for(5);
  expect_quiet_loop();
  EQ(uv_is_active(HANDLE(&udp)), 1);
  starved = -1;
  expect_events("send");
  expect_datagram(peer, "one");
  OK(uv_is_active(HANDLE(&udp)));
  end_case();
}
/* The kernel cannot know where an unconnected socket will send, and so calls it writable. */
static void send_waits_calmly_for_a_full_local_receiver(void) {
  struct sockaddr* address = unix_address("full");
  int peer = socket(AF_UNIX, SOCK_DGRAM, 0), waiting = 0;
  OK(bind(peer, address, size_of(address)));
  OK(uv_udp_init(L, &udp) || uv_udp_open(&udp, socket(AF_UNIX, SOCK_DGRAM, 0)));
  while (try_send_word(&udp, "early", address) > 0) waiting++;
  OK(send_word(&udp, "late", address));
  run_for(5);
  expect_quiet_loop();
  while (waiting-- > 0) expect_datagram(peer, "early");
  expect_events("send");
  expect_datagram(peer, "late");
  end_case();
}
/* A host's epoll would lose the backend descriptor if a rest were to replace the set behind it. */
static void embedding_host_hears_the_loop_after_a_rest(void) {
  int peer = socket_at(V4, SOCK_DGRAM), host = epoll_create1(EPOLL_CLOEXEC);
  struct sockaddr* own = bind_udp(&udp, V4, 0);
  OK(epoll_ctl(host, EPOLL_CTL_ADD, uv_backend_fd(L), &(struct epoll_event) {.events = EPOLLIN}));
  starved = fd_of(&udp);
  OK(send_word(&udp, "one", name_of(peer)));
  RUN_UNTIL(refusals > 70);
  starved = -1;
  expect_events("send");
  OK(receive_noted(&udp));
  uv_run(L, UV_RUN_NOWAIT);
  post(peer, "two", own);
  CHECK(ready(host, POLLIN, 3000));
  expect_events("recv:two");
  end_case();
}

static const struct test_case cases[] = {
  CASE(write_waits_calmly_for_buffers),
  CASE(blocking_write_waits_calmly_for_buffers),
  CASE(close_ends_a_resting_write),
  CASE(send_waits_calmly_for_buffers),
  CASE(send_waits_calmly_for_a_full_local_receiver),
  CASE(embedding_host_hears_the_loop_after_a_rest),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
