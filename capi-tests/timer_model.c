/* Seeded random timer calls, on a clock that the test moves, beside a model that only searches. */
#include "core.h"
#include <sys/syscall.h>

static uint64_t clock_now; /* In milliseconds; 0 leaves the real clock in place. */

/* The library binds to this definition, not to libc's. */
int clock_gettime(clockid_t id, struct timespec* t) {
  if (clock_now == 0) return syscall(SYS_clock_gettime, id, t);
  t->tv_sec = clock_now / 1000;
  t->tv_nsec = clock_now % 1000 * MILLISECOND;
  return 0;
}

enum state { STOPPED, WAITING, FIRING /* Was due when the present timer phase began. */ };
static struct model {
  uv_timer_t handle;
  enum state state;
  uint64_t due, repeat, order;
} models[64];
static int population, fired;
static uint64_t loop_now, starts;

static struct model* earliest(enum state state) {
  struct model* best = NULL;
  for (struct model* m = models; m < models + population; m++) {
    if (m->state != state) continue;
    if (!best || m->due < best->due || (m->due == best->due && m->order < best->order)) best = m;
  }
  return best;
}
static void schedule(struct model* m, uint64_t timeout) {
  m->state = WAITING;
  m->due = timeout > UINT64_MAX - loop_now ? UINT64_MAX : loop_now + timeout;
  m->order = starts++;
}
static uint64_t time_to(uint64_t due) { return due > loop_now ? due - loop_now : 0; }

static int one_in(int n) { return random_bits() % n == 0; }
static struct model* any_timer(void) { return models + random_bits() % population; }
/* Each number of bits up to `most` is as likely as any other. */
static uint64_t any_magnitude(int most) {
  int bits = random_bits() % (most + 1);
  return bits ? random_bits() >> (64 - bits) : 0;
}
static uint64_t any_timeout(void) {
  uint64_t boundary = 1ULL << random_bits() % 40;
  switch (random_bits() % 5) {
    case 0:
      return any_magnitude(64);
    case 1:
      return any_magnitude(32);
    case 2:
      return time_to(any_timer()->due); /* A tie, from another starting point. */
    case 3:
      return boundary - loop_now % boundary + random_bits() % 3 - 1;
    default:
      return any_magnitude(8);
  }
}
static void move_the_clock(void) {
  struct model* next = earliest(WAITING);
  int reachable = next && next->due > clock_now && next->due - clock_now < 1ULL << 34;
  if (reachable && one_in(2)) clock_now = next->due - one_in(3);
  else clock_now += any_magnitude(one_in(8) ? 32 : 8);
}

static void on_timer(uv_timer_t* t);
static void random_call(void) {
  struct model* m = any_timer();
  uint64_t timeout = any_timeout(), repeat = one_in(3) ? any_timeout() : 0;
  switch (random_bits() % 8) {
    case 0:
      OK(uv_timer_stop(&m->handle));
      m->state = STOPPED;
      break;
    case 1:
      EQ(uv_timer_again(&m->handle), m->due ? 0 : UV_EINVAL);
      if (m->due && m->repeat) schedule(m, m->repeat);
      break;
    case 2:
      uv_timer_set_repeat(&m->handle, m->repeat = repeat);
      break;
    case 3:
      move_the_clock();
      uv_update_time(L);
      loop_now = clock_now;
      break;
    default:
      OK(uv_timer_start(&m->handle, on_timer, timeout, m->repeat = repeat));
      schedule(m, timeout);
  }
  EQ(uv_now(L), loop_now);
  EQ(uv_timer_get_repeat(&m->handle), m->repeat);
  EQ(uv_timer_get_due_in(&m->handle), time_to(m->due));
  if (m->state != FIRING) EQ(uv_is_active(HANDLE(&m->handle)), m->state == WAITING);
}
static void on_timer(uv_timer_t* t) {
  struct model* m = earliest(FIRING);
  CHECK(m != NULL);
  EQ((struct model*) t - models, m - models);
  m->state = STOPPED;
  if (m->repeat) schedule(m, m->repeat);
  fired++;
  while (one_in(2)) random_call();
}

static void take_a_turn(void) {
  loop_now = clock_now;
  for (struct model* m = models; m < models + population; m++)
    if (m->state == WAITING && m->due <= loop_now) m->state = FIRING;
  int alive = uv_run(L, UV_RUN_NOWAIT);
  CHECK(earliest(FIRING) == NULL);
  EQ(alive, earliest(WAITING) != NULL);
}
static void expect_exact_timeout(void) {
  struct model* next = earliest(WAITING);
  uint64_t wait = next ? time_to(next->due) : 0;
  EQ(uv_backend_timeout(L), wait < INT_MAX ? wait : INT_MAX);
}

static void play(int seed) {
  random_state = seed;
  loop_now = clock_now = 1 + any_magnitude(40);
  memset(models, 0, sizeof models);
  for (int i = 0; i < population; i++) OK(uv_timer_init(L, &models[i].handle));
  L->active_handles++; /* The first turn registers the loop's own descriptors. */
  uv_run(L, UV_RUN_NOWAIT);
  L->active_handles--;
  for (int step = 0; step < 1000; step++) {
    if (one_in(4)) {
      move_the_clock();
      take_a_turn();
    } else {
      random_call();
    }
    expect_exact_timeout();
  }
  close_loop(L);
}
static void play_seeds(int timers) {
  population = timers;
  for (int seed = 0; seed < 40; seed++) {
    fprintf(stderr, "seed %d\n", seed);
    play(seed);
  }
  LE(1000, fired);
}
static void two_timers(void) { play_seeds(2); }
static void a_dozen_timers(void) { play_seeds(12); }
static void many_timers(void) { play_seeds(COUNT(models)); }

static const struct test_case cases[] = {
  CASE(two_timers),
  CASE(a_dozen_timers),
  CASE(many_timers),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
