#include "bench.h"

#define RESTARTS_PER_TURN 256
/* Deadlines are spread no wider than this allows, so that a run is work rather than sleep. */
#define FIRINGS_PER_MILLISECOND 20000

struct timer {
  uv_timer_t handle;
  uint64_t deadline;
};

static struct timer* timers;
static int timer_count;
static uint64_t seed;
static const struct timer* last_fired;
static int fired;

static void make_timers(int count) {
  timers = allocate(count, sizeof *timers);
  timer_count = count;
  for (int i = 0; i < count; i++) OK(uv_timer_init(main_loop, &timers[i].handle));
}

static void start(struct timer* timer, uv_timer_cb callback, uint64_t now, uint64_t timeout) {
  timer->deadline = now + timeout;
  OK(uv_timer_start(&timer->handle, callback, timeout, 0));
}

/* Restarting: the timeouts of connections, put off by traffic that arrives in no order. */

static void on_expiry(uv_timer_t* handle);

static void put_off(struct timer* timer, uint64_t now) {
  start(timer, on_expiry, now, 1000 + random_below(&seed, 60000));
}

static void on_expiry(uv_timer_t* handle) {
  struct timer* timer = (struct timer*) handle;
  CHECK(uv_now(main_loop) >= timer->deadline);
  put_off(timer, uv_now(main_loop));
}

static void restart_some(uv_idle_t* idle) {
  uint64_t now = uv_now(main_loop);
  for (int i = 0; i < RESTARTS_PER_TURN; i++) {
    put_off(&timers[random_below(&seed, timer_count)], now);
  }
  if (!count_operations(RESTARTS_PER_TURN)) uv_stop(main_loop);
}

static void restart(const struct workload* workload) {
  static uv_idle_t idle;
  make_timers(workload->count);
  for (int i = 0; i < timer_count; i++) put_off(&timers[i], uv_now(main_loop));
  OK(uv_idle_init(main_loop, &idle));
  OK(uv_idle_start(&idle, restart_some));
  run_main_loop(RESTARTS_PER_TURN);

  uint64_t now = uv_now(main_loop);
  for (int i = 0; i < timer_count; i++) {
    CHECK(uv_is_active(HANDLE(&timers[i])));
    EQUAL(now + uv_timer_get_due_in(&timers[i].handle), timers[i].deadline);
  }
}

/* The least that any library must do: read the same handles, and store a deadline by each. */
static void bare_restart(const struct workload* workload) {
  make_timers(workload->count);
  meter_start(RESTARTS_PER_TURN);
  do {
    for (int i = 0; i < RESTARTS_PER_TURN; i++) {
      struct timer* timer = &timers[random_below(&seed, timer_count)];
      CHECK(timer->handle.loop == main_loop);
      timer->deadline = 1000 + random_below(&seed, 60000);
    }
  } while (count_operations(RESTARTS_PER_TURN));
}

/* Firing: each timer once, never early, by deadline and then in the order of starting. */

static void on_fire(uv_timer_t* handle) {
  const struct timer* timer = (struct timer*) handle;
  CHECK(uv_now(main_loop) >= timer->deadline);
  if (fired++ > 0) {
    CHECK(timer->deadline > last_fired->deadline ||
          (timer->deadline == last_fired->deadline && timer > last_fired));
  }
  last_fired = timer;
}

static void fire(const struct workload* workload) {
  uint32_t spread = 1 + workload->count / FIRINGS_PER_MILLISECOND;
  make_timers(workload->count);
  meter_start(timer_count);
  do {
    uv_update_time(main_loop);
    uint64_t now = uv_now(main_loop);
    for (int i = 0; i < timer_count; i++) {
      start(&timers[i], on_fire, now, random_below(&seed, spread));
    }
    fired = 0;
    OK(uv_run(main_loop, UV_RUN_DEFAULT));
    EQUAL(fired, timer_count);
  } while (count_operations(timer_count));
}

const struct workload timer_workloads[] = {
    {"timer-restart-12", "Restart one of 12 timers", restart, .count = 12, .target = 3,
     .flags = STEADY},
    {"timer-restart-50k", "Restart one of 50,000 timers", restart, .count = 50000, .target = 8,
     .flags = STEADY},
    {"timer-fire-100", "Start and fire 100 timers, each", fire, .count = 100, .flags = STEADY},
    {"timer-fire-300k", "Start and fire 300,000 timers, each", fire, .count = 300000, .target = 5},
    {"scale-restart-1k", "Restart a timer", restart, .count = 1000, .flags = SCALING,
     .run_bare = bare_restart},
    {"scale-restart-10k", "Restart a timer", restart, .count = 10000, .flags = SCALING,
     .run_bare = bare_restart},
    {"scale-restart-100k", "Restart a timer", restart, .count = 100000, .flags = SCALING,
     .run_bare = bare_restart},
    {"scale-restart-1m", "Restart a timer", restart, .count = 1000000, .flags = SCALING,
     .run_bare = bare_restart},
    {"scale-fire-1k", "Start and fire a timer", fire, .count = 1000, .flags = SCALING},
    {"scale-fire-10k", "Start and fire a timer", fire, .count = 10000, .flags = SCALING},
    {"scale-fire-100k", "Start and fire a timer", fire, .count = 100000, .flags = SCALING},
    {"scale-fire-1m", "Start and fire a timer", fire, .count = 1000000, .flags = SCALING},
    {0},
};
