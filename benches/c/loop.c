/* The loop itself: making one, turning it, closing handles, signals and polling. */
#include "bench.h"

#include <signal.h>

static int handle_count;
static int calls;

static void create_and_close(const struct workload* workload) {
  uv_loop_t loop;
  meter_start(1);
  do {
    OK(uv_loop_init(&loop));
    OK(uv_run(&loop, UV_RUN_DEFAULT));
    OK(uv_loop_close(&loop));
  } while (count_operations(1));
}

/* Turns, with `count` each of idle, prepare and check handles, and a descriptor to poll */

static void on_idle(uv_idle_t* handle) { calls++; }

static void on_prepare(uv_prepare_t* handle) { calls++; }

static void on_check(uv_check_t* handle) {
  if (++calls < 3 * handle_count) return;
  EQUAL(calls, 3 * handle_count);
  calls = 0;
  if (!count_operations(1)) uv_stop(main_loop);
}

static void on_never_ready(uv_poll_t* handle, int status, int events) { OK(status | events); }

static void turns(const struct workload* workload) {
  static uv_poll_t silent;
  int descriptors[2];
  OK(pipe(descriptors));
  OK(uv_poll_init(main_loop, &silent, descriptors[0]));
  OK(uv_poll_start(&silent, UV_READABLE, on_never_ready));

  handle_count = workload->count;
  uv_idle_t* idles = allocate(handle_count, sizeof *idles);
  uv_prepare_t* prepares = allocate(handle_count, sizeof *prepares);
  uv_check_t* checks = allocate(handle_count, sizeof *checks);
  for (int i = 0; i < handle_count; i++) {
    OK(uv_idle_init(main_loop, &idles[i]));
    OK(uv_idle_start(&idles[i], on_idle));
    OK(uv_prepare_init(main_loop, &prepares[i]));
    OK(uv_prepare_start(&prepares[i], on_prepare));
    OK(uv_check_init(main_loop, &checks[i]));
    OK(uv_check_start(&checks[i], on_check));
  }
  run_main_loop(1);
}

/* Short-lived handles */

static void on_closed(uv_handle_t* handle) { calls++; }

static void closes(const struct workload* workload) {
  uv_tcp_t* handles = allocate(workload->count, sizeof *handles);
  meter_start(workload->count);
  do {
    calls = 0;
    for (int i = 0; i < workload->count; i++) OK(uv_tcp_init(main_loop, &handles[i]));
    for (int i = 0; i < workload->count; i++) uv_close(HANDLE(&handles[i]), on_closed);
    OK(uv_run(main_loop, UV_RUN_DEFAULT));
    EQUAL(calls, workload->count);
  } while (count_operations(workload->count));
}

/* Signals: one operation is one signal that has reached every handle */

static void on_signal(uv_signal_t* handle, int number) {
  EQUAL(number, SIGUSR1);
  calls++;
}

static void signals(const struct workload* workload) {
  uv_signal_t* handles = allocate(workload->count, sizeof *handles);
  pid_t self = getpid();
  uint64_t began;
  for (int i = 0; i < workload->count; i++) {
    OK(uv_signal_init(main_loop, &handles[i]));
    OK(uv_signal_start(&handles[i], on_signal, SIGUSR1));
  }
  meter_start(1);
  do {
    began = begin_request();
    calls = 0;
    OK(kill(self, SIGUSR1));
    while (calls < workload->count) uv_run(main_loop, UV_RUN_ONCE);
    EQUAL(calls, workload->count);
  } while (end_request(began));
}

/* Polling: a byte goes round in each pipe */

struct polled {
  uv_poll_t handle;
  int descriptors[2];
  uint64_t began;
};

static void put_byte(struct polled* polled) {
  polled->began = begin_request();
  EQUAL(write(polled->descriptors[1], "!", 1), 1);
}

static void on_readable(uv_poll_t* handle, int status, int events) {
  struct polled* polled = (struct polled*) handle;
  char byte;
  OK(status);
  EQUAL(events, UV_READABLE);
  EQUAL(read(polled->descriptors[0], &byte, 1), 1);
  if (end_request(polled->began)) {
    put_byte(polled);
  } else {
    OK(uv_poll_stop(handle));
  }
}

static void polls(const struct workload* workload) {
  struct polled* all = allocate(workload->count, sizeof *all);
  for (struct polled* polled = all; polled < all + workload->count; polled++) {
    OK(pipe(polled->descriptors));
    OK(uv_poll_init(main_loop, &polled->handle, polled->descriptors[0]));
    OK(uv_poll_start(&polled->handle, UV_READABLE, on_readable));
    put_byte(polled);
  }
  run_main_loop(workload->count);
}

const struct workload loop_workloads[] = {
    {"loop-create", "Create, run and close an empty loop", create_and_close, .target = 5},
    {"loop-turn-1", "Loop turn with an idle, a prepare and a check handle", turns, .count = 1},
    {"loop-turn-1k", "Loop turn with 1,000 each of idle, prepare and check", turns, .count = 1000},
    {"handle-close-1k", "Make and close 1,000 handles, each", closes, .count = 1000},
    {"signal-1", "Deliver a signal to a handle", signals, .count = 1},
    {"signal-100", "Deliver a signal to 100 handles", signals, .count = 100},
    {"poll-1", "Poll a pipe", polls, .count = 1},
    {"poll-500", "Poll 500 busy pipes, each", polls, .count = 500},
    {0},
};
