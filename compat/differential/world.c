/* The program's own clock_gettime and epoll_wait, which take the place of libc's.
 *
 * For the loop's thread, time passes only when the scenario says so or the loop sleeps, and a
 * sleep is over at once. Ready descriptors come in an order that the seed fixes. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "scenario.h"

#define NANOSECONDS_PER_MILLISECOND 1000000

static _Thread_local bool on_loop_thread;
static uint64_t now;
/* Nanoseconds into the current millisecond. They grow with each reading, so that a library
 * that waits actively sees its wait end. */
static uint64_t creep;

static int poller = -1;
static int poller_report;
static unsigned order_of_slots;
static uint64_t wake_up_turns[2];
static uint64_t interrupted_turn;
/* The turn whose poll may find that time has passed since the loop last looked. */
static uint64_t late_turn;
static uv_async_t doorbell;
static bool must_stop;

int clock_gettime(clockid_t clock, struct timespec* time) {
  if (!on_loop_thread || (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE)) {
    return syscall(SYS_clock_gettime, clock, time);
  }
  creep += 50;
  MUST(creep < NANOSECONDS_PER_MILLISECOND);
  time->tv_sec = now / 1000;
  time->tv_nsec = now % 1000 * NANOSECONDS_PER_MILLISECOND + creep;
  return 0;
}

static void advance(uint64_t milliseconds) {
  trace("%lu ms pass", milliseconds);
  now += milliseconds;
  if (milliseconds > 0) creep = 0;
}

void pass_time(uint64_t milliseconds) {
  late_turn = current_turn() + 1;
  advance(milliseconds);
}

/* Whether wake-ups or descriptors come first in one poll is unspecified, so in a poll that has
 * wake-ups the descriptors are held back. Being level-triggered, they show in the next. */
void expect_wake_up(void) {
  uint64_t turn = current_turn() + 1;
  wake_up_turns[turn % 2] = turn;
}

void wake_loop(void) {
  expect_wake_up();
  MUST(uv_async_send(&doorbell) == 0);
}

static void on_doorbell(uv_async_t* handle) {
  (void) handle;
  trace("on doorbell");
  if (must_stop) uv_stop(loop);
  must_stop = false;
  react(NULL, ASYNC_CALLBACK);
}

/* An event's data means something only to the library; the kernel knows its descriptor. */
static int descriptor_behind(const char* report, uint64_t data) {
  for (const char* line = report; (line = strstr(line, "tfd:")) != NULL; line++) {
    uint64_t registered = strtoull(strstr(line, "data:") + strlen("data:"), NULL, 16);
    if (registered == data) return atoi(line + strlen("tfd:"));
  }
  give_up("an event has no descriptor");
}

/* 0 for a descriptor of the library's own. */
static unsigned rank_of(int descriptor) {
  for (unsigned index = 0; index < SLOTS; index++) {
    if (descriptor_of(&slots[index]) == descriptor) return 1 + (index ^ order_of_slots);
  }
  return 0;
}

static int arrange(struct epoll_event* events, int count) {
  uint64_t turn = current_turn();
  bool hold_back = wake_up_turns[turn % 2] == turn;
  if (count <= (hold_back ? 0 : 1)) return count;

  char report[8192];
  ssize_t length = pread(poller_report, report, sizeof report - 1, 0);
  MUST(length > 0);
  report[length] = '\0';

  unsigned ranks[count];
  int kept = 0;
  for (int index = 0; index < count; index++) {
    struct epoll_event event = events[index];
    unsigned rank = rank_of(descriptor_behind(report, event.data.u64));
    if (hold_back && rank != 0) continue;
    int place = kept++;
    for (; place > 0 && ranks[place - 1] > rank; place--) {
      events[place] = events[place - 1];
      ranks[place] = ranks[place - 1];
    }
    events[place] = event;
    ranks[place] = rank;
  }
  return kept;
}

static int real_poll(int epoll, struct epoll_event* events, int capacity, int timeout) {
  return syscall(SYS_epoll_pwait, epoll, events, capacity, timeout, NULL, _NSIG / 8);
}

/* A sleep ends by its timeout, by a signal, or by a wake-up as if from another thread. */
static int sleep_virtually(struct epoll_event* events, int capacity, int timeout) {
  trace("sleep for %d", timeout);
  bool out_of_steps = !spend_step();
  if (timeout > 0 && !out_of_steps && !one_in(4)) {
    advance(timeout);
    return 0;
  }
  advance(below(timeout > 0 ? timeout : 10));
  /* libuv miscounts the time left when it sees time pass twice in one poll. */
  if (interrupted_turn != current_turn() && late_turn != current_turn() && one_in(3)) {
    interrupted_turn = current_turn();
    errno = EINTR;
    return -1;
  }
  must_stop = out_of_steps || timeout < 0;
  MUST(!uv_is_closing((uv_handle_t*) &doorbell) && uv_async_send(&doorbell) == 0);
  int count = real_poll(poller, events, capacity, 0);
  MUST(count > 0);
  return count;
}

int epoll_wait(int epoll, struct epoll_event* events, int capacity, int timeout) {
  if (epoll != poller) return real_poll(epoll, events, capacity, timeout);
  settle_tcp();
  int count = arrange(events, real_poll(epoll, events, capacity, 0));
  /* A poll that does not sleep leaves no mark, since a library may make as many as it likes. */
  return count != 0 || timeout == 0 ? count : sleep_virtually(events, capacity, timeout);
}

int epoll_pwait(int epoll, struct epoll_event* events, int capacity, int timeout,
                const sigset_t* mask) {
  (void) mask;
  return epoll_wait(epoll, events, capacity, timeout);
}

void start_world(void) {
  /* Just short of a power of two, where a timer wheel's levels roll over. */
  now = 1ULL << (8 + below(32));
  now -= below(200);
  order_of_slots = below(16);
  on_loop_thread = true;

  MUST(uv_loop_init(loop) == 0);
  if (one_in(3)) MUST(uv_loop_configure(loop, UV_METRICS_IDLE_TIME) == 0);
  MUST(uv_async_init(loop, &doorbell, on_doorbell) == 0);
  uv_unref((uv_handle_t*) &doorbell);

  char path[64];
  poller = uv_backend_fd(loop);
  sprintf(path, "/proc/self/fdinfo/%d", poller);
  poller_report = open(path, O_RDONLY);
  MUST(poller_report >= 0);
}

void end_world(void) {
  uv_close((uv_handle_t*) &doorbell, NULL);
}
