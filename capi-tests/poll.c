/* Poll handles. */
#include "net.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>

static uv_poll_t watcher, other;
static int fds[2];

/* Records "poll:" and a letter for each event: readable, writable, disconnect, prioritized. */
static void note_poll(uv_poll_t* handle, int status, int events) {
  if (status != 0) {
    OK(events);
    note_status("poll", status);
    return;
  }
  note_event("poll:%s%s%s%s", events & UV_READABLE ? "r" : "", events & UV_WRITABLE ? "w" : "",
             events & UV_DISCONNECT ? "d" : "", events & UV_PRIORITIZED ? "p" : "");
}
static void watch(int events) { OK(DEFERRED(uv_poll_start(&watcher, events, note_poll))); }
static void watch_socket_pair(int events) {
  OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
  OK(uv_poll_init(L, &watcher, fds[0]));
  watch(events);
}

/* Five connections move a pattern, while each end changes its mind at random. */
enum { CONNECTIONS = 5, TRANSFER = 1 << 16 };
static struct party {
  uv_poll_t poll;
  uv_timer_t pause;
  int fd, wanted, paused, disconnects;
  size_t to_send, sent, to_receive, received;
} parties[2 * CONNECTIONS];
static int parties_done;
static unsigned seed = 1;

static void take_turn(uv_poll_t* handle, int status, int events);
static void rewatch(struct party* party) {
  int events = party->wanted & ~party->paused;
  OK(uv_poll_start(&party->poll, events, take_turn));
  EQ(uv_is_active(HANDLE(&party->poll)), events != 0);
}
static void resume(uv_timer_t* timer) {
  struct party* party = timer->data;
  party->paused = 0;
  rewatch(party);
}
/* Each returns whether it could go on at once. */
static int read_some(struct party* party) {
  char bytes[1500];
  ssize_t count = read(party->fd, bytes, 1 + rand_r(&seed) % sizeof bytes);
  if (count == 0) party->wanted &= ~UV_READABLE;
  if (count <= 0) return 0;
  OK(memcmp(bytes, pattern_from(party->received), count));
  party->received += count;
  return 1;
}
static int write_some(struct party* party) {
  size_t size = 1 + rand_r(&seed) % 1500, left = party->to_send - party->sent;
  if (left == 0) {
    OK(shutdown(party->fd, SHUT_WR));
    party->wanted &= ~UV_WRITABLE;
    return 0;
  }
  ssize_t count = write(party->fd, pattern_from(party->sent), size < left ? size : left);
  if (count > 0) party->sent += count;
  return count > 0;
}
static void react(struct party* party, int event, int (*transfer)(struct party*)) {
  CHECK(ready(party->fd, event == UV_READABLE ? POLLIN : POLLOUT, 0));
  int choice = rand_r(&seed) % 32;
  if (choice == 0) {
    while (transfer(party)) {}
  } else if (choice == 1) {
    party->paused |= event;
    OK(uv_timer_start(&party->pause, resume, 2, 0));
  } else if (choice < 6) {
    OK(uv_poll_start(&party->poll, event ^ (UV_READABLE | UV_WRITABLE), take_turn));
  } else if (choice >= 10) {
    transfer(party);
  }
}
static void take_turn(uv_poll_t* handle, int status, int events) {
  struct party* party = handle->data;
  int before = party->wanted & ~party->paused;
  OK(status);
  CHECK(events != 0 && (events & ~before) == 0);
  if (events & UV_READABLE) react(party, UV_READABLE, read_some);
  if (events & UV_WRITABLE) react(party, UV_WRITABLE, write_some);
  if (events & UV_DISCONNECT) {
    party->disconnects++;
    party->wanted &= ~UV_DISCONNECT;
  }
  if (party->wanted != 0) {
    rewatch(party);
    return;
  }
  EQ(party->received, party->to_receive);
  EQ(party->disconnects, 1);
  OK(close(party->fd)); /* Ahead of the handle, as programs do. */
  uv_close(HANDLE(handle), NULL);
  uv_close(HANDLE(&party->pause), NULL);
  parties_done++;
}
static void enter(struct party* party, int fd, size_t to_send, size_t to_receive) {
  *party = (struct party) {.poll.data = party, .pause.data = party, .fd = fd, .to_send = to_send,
                           .to_receive = to_receive,
                           .wanted = UV_READABLE | UV_WRITABLE | UV_DISCONNECT};
  OK(uv_poll_init_socket(L, &party->poll, fd) || uv_timer_init(L, &party->pause));
  rewatch(party);
}
static void exchange(size_t reply) {
  int listener = listener_at(V4);
  OK(uv_poll_init_socket(L, &watcher, listener));
  watch(UV_READABLE);
  for (int i = 0; i < CONNECTIONS; i++) {
    enter(&parties[2 * i], dial_to(name_of(listener)), TRANSFER, reply);
    expect_events("poll:r");
    enter(&parties[2 * i + 1], take_from(listener), reply, TRANSFER);
  }
  RUN_UNTIL(parties_done == COUNT(parties));
  end_case();
}
static void poll_duplex(void) { exchange(TRANSFER); }
static void poll_unidirectional(void) { exchange(0); }

static void poll_bad_fdtype(void) {
  EQ(uv_poll_init(L, &watcher, open(".", O_RDONLY)), UV_EPERM);
  EQ(uv_poll_init(L, &watcher, creat("file", 0600)), UV_EPERM);
  EQ(uv_poll_init(L, &watcher, 999), UV_EBADF);
  OK(uv_loop_close(L));
}

static void poll_nested_epoll(void) {
  int inner = epoll_create1(0);
  OK(uv_poll_init(L, &watcher, inner));
  watch(UV_READABLE);
  CHECK(uv_run(L, UV_RUN_NOWAIT));
  expect_no_events();
  OK(epoll_ctl(inner, EPOLL_CTL_ADD, eventfd(1, 0), &(struct epoll_event) {.events = EPOLLIN}));
  expect_events("poll:r");
  end_case();
  OK(close(inner));
}

static void poll_close(void) {
  static uv_poll_t handles[64];
  int sockets[COUNT(handles)];
  for (int i = 0; i < COUNT(handles); i++) {
    sockets[i] = socket(AF_INET, SOCK_STREAM, 0);
    OK(uv_poll_init_socket(L, &handles[i], sockets[i]));
    OK(uv_poll_start(&handles[i], UV_READABLE | UV_WRITABLE, NULL));
  }
  for (int i = 0; i < COUNT(handles); i++) close_noted(&handles[i]);
  expect_events("close*64");
  for (int i = 0; i < COUNT(handles); i++) OK(close(sockets[i]));
  end_case();
}

/* A socket that is not connected counts as hung up, and so as readable. */
static void poll_multiple_handles(void) {
  uv_poll_t third;
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  OK(uv_poll_init_socket(L, &other, fd) || uv_poll_init_socket(L, &watcher, fd));
  OK(uv_poll_start(&other, UV_READABLE, note_poll));
  EQ(uv_poll_start(&watcher, UV_READABLE, note_poll), UV_EEXIST);
  EQ(uv_poll_init(L, &third, fd), UV_EEXIST);
  OK(uv_poll_stop(&other));
  watch(UV_READABLE);
  close_noted(&other); /* Must leave the second handle's watch in place. */
  uv_unref(HANDLE(&watcher));
  OK(uv_run(L, UV_RUN_DEFAULT));
  expect_events("poll:r close");
  uv_ref(HANDLE(&watcher));
  CHECK(uv_is_active(HANDLE(&watcher)));
  expect_events("poll:r");
  end_case();
}

static void poll_oob(void) {
  int listener = listener_at(V4), peer = dial_to(name_of(listener)), fd = take_from(listener);
  char urgent;
  OK(uv_poll_init_socket(L, &watcher, fd));
  watch(UV_PRIORITIZED | UV_READABLE);
  EQ(send(peer, "before!", 7, MSG_OOB), 7);
  expect_events("poll:rp");
  EQ(recv(fd, &urgent, 1, MSG_OOB), 1);
  EQ(urgent, '!');
  OK(uv_poll_stop(&watcher));
  watch(UV_PRIORITIZED | UV_READABLE | UV_WRITABLE);
  expect_events("poll:rw");
  expect_bytes(fd, "before");
  put(peer, "after");
  expect_bytes(fd, "after");
  expect_events("poll:w");
  end_case();
}

static void events_repeat_until_they_are_served(void) {
  watch_socket_pair(UV_READABLE | UV_DISCONNECT);
  CHECK(is_nonblocking(fds[0]));
  expect_silence();
  put(fds[1], "x");
  expect_events("poll:r*3");
  expect_bytes(fds[0], "x");
  expect_silence();
  OK(shutdown(fds[1], SHUT_WR));
  expect_events("poll:rd");
  watch(UV_DISCONNECT);
  expect_events("poll:d");
  watch(0);
  OK(uv_is_active(HANDLE(&watcher)));
  expect_quiet_loop();
  end_case();
}

static void hang_up_counts_as_readable(void) {
  OK(pipe(fds) || uv_poll_init(L, &watcher, fds[0]));
  watch(UV_READABLE);
  OK(close(fds[1]));
  expect_events("poll:r");
  end_case();
}

static void an_error_stops_the_handle(void) {
  OK(pipe(fds) || uv_poll_init(L, &watcher, fds[1]));
  watch(UV_WRITABLE);
  expect_events("poll:w");
  OK(close(fds[0]));
  expect_events("poll:EBADF");
  OK(uv_is_active(HANDLE(&watcher)));
  expect_quiet_loop();
  watch(UV_WRITABLE);
  expect_events("poll:EBADF");
  end_case();
}

/* As uvloop does after each stop. */
static void host_may_delete_from_the_backend(void) {
  watch_socket_pair(UV_WRITABLE);
  expect_events("poll:w");
  OK(uv_poll_stop(&watcher));
  epoll_ctl(uv_backend_fd(L), EPOLL_CTL_DEL, fds[0], NULL);
  watch(UV_WRITABLE);
  expect_events("poll:w");
  end_case();
}

/* The number is the same and so are the events, but it is another file that must be watched. */
static void restart_watches_what_the_number_means_now(void) {
  watch_socket_pair(UV_READABLE);
  for (int stop_first = 0; stop_first < 2; stop_first++) {
    expect_silence();
    if (stop_first) OK(uv_poll_stop(&watcher));
    int fresh = eventfd(1, 0);
    EQ(dup2(fresh, fds[0]), fds[0]);
    OK(close(fresh));
    watch(UV_READABLE);
    expect_events("poll:r");
    OK(eventfd_read(fds[0], &(eventfd_t) {0}));
  }
  end_case();
}

static const struct test_case cases[] = {
  CASE(poll_duplex),
  CASE(poll_unidirectional),
  CASE(poll_bad_fdtype),
  CASE(poll_nested_epoll),
  CASE(poll_close),
  CASE(poll_multiple_handles),
  CASE(poll_oob),
  CASE(events_repeat_until_they_are_served),
  CASE(hang_up_counts_as_readable),
  CASE(an_error_stops_the_handle),
  CASE(host_may_delete_from_the_backend),
  CASE(restart_watches_what_the_number_means_now),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
