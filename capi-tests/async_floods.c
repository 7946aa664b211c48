/* Senders that never pause. The library then spares them their fences and answers them late. */
#include "core.h"
#include "sandbox.h"
#include <linux/membarrier.h>

enum { FLOOD = 3000 };
static uv_async_t bell;
static atomic_int published, seen, is_over;
static int calls;

static void observe(uv_async_t* h) {
  calls++;
  seen = atomic_load_explicit(&published, memory_order_relaxed);
}
static void publish(void) {
  int next = atomic_load_explicit(&published, memory_order_relaxed) + 1;
  atomic_store_explicit(&published, next, memory_order_relaxed);
  OK(uv_async_send(&bell));
}
static void flood(void) {
  for (int i = 0; i < FLOOD; i++) publish();
}
static void expect_one_answer(void) {
  calls = 0;
  for (int turn = 0; turn < 2; turn++) uv_run(L, UV_RUN_NOWAIT);
  EQ(calls, 1);
  EQ(seen, published);
}
static void floods_are_answered_once(void) {
  for (int i = 0; i < 10; i++) {
    flood();
    expect_one_answer();
  }
}

static int has_barrier(void) {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}
static void do_no_work(void* arg) {}
static void flood_until_the_barrier_is_used(void) {
  long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
  if (commands < 0 || !(commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED)) SKIP("no membarrier here");
  OK(uv_async_init(L, &bell, observe));
  /* A sanitizer starts a thread of its own along with the first. */
  join(start_thread(do_no_work, NULL));
  int threads = thread_count();
  floods_are_answered_once();
  AWAIT(has_barrier() && thread_count() <= threads);
  floods_are_answered_once();
}

enum { BURSTS = 50 };
static void send_bursts(void* arg) {
  for (int burst = 0; burst < BURSTS; burst++) {
    for (int left = FLOOD + random_bits() % FLOOD; left > 0; left--) publish();
    AWAIT(seen == published);
  }
  is_over = 1;
  publish();
}
static void last_send_of_each_burst_is_seen(void) {
  flood_until_the_barrier_is_used();
  uv_thread_t sender = start_thread(send_bursts, NULL);
  RUN_UNTIL(is_over);
  join(sender);
  close_loop(L);
}

static void closed_in_a_flood(void) {
  flood_until_the_barrier_is_used();
  flood();
  calls = 0;
  uv_close(HANDLE(&bell), NULL);
  flood();
  close_loop(L);
  EQ(calls, 0);
}

static void forked_in_a_flood(void) {
  flood_until_the_barrier_is_used();
  flood();
  IN_CHILD(OK(uv_loop_fork(L)); floods_are_answered_once());
  expect_one_answer();
  close_loop(L);
}

static void barrier_is_refused_from_the_start(void) {
  refuse_system_call(SYS_membarrier, ENOSYS);
  OK(uv_async_init(L, &bell, observe));
  for (int i = 0; i < 5; i++) {
    floods_are_answered_once();
    usleep(2000);
  }
  close_loop(L);
}

static void barrier_is_refused_in_a_flood(void) {
  flood_until_the_barrier_is_used();
  flood();
  refuse_system_call(SYS_membarrier, EPERM);
  expect_one_answer();
  floods_are_answered_once();
  close_loop(L);
}

/* Each event is caused by the one before, so a lost one ends the chain. */
enum { LAPS = 20 };
static uv_timer_t timer;
static uv_async_t other;
static uv_poll_t readable;
static int ends[2], laps;
static void after_timer(uv_timer_t* h) { OK(uv_async_send(&other)); }
static void after_other(uv_async_t* h) { EQ(write(ends[1], "x", 1), 1); }
static void after_byte(uv_poll_t* h, int status, int events) {
  char byte;
  EQ(read(ends[0], &byte, 1), 1);
  if (++laps < LAPS) OK(uv_timer_start(&timer, after_timer, 2, 0));
}
static void flood_until_over(void* arg) {
  while (!is_over) {
    flood();
    /* A checker that runs one thread at a time needs the chance to switch. */
    if (slowdown > 1) usleep(100);
  }
}
static void endless_flood_starves_nothing(void) {
  OK(pipe(ends));
  OK(uv_async_init(L, &bell, observe));
  OK(uv_async_init(L, &other, after_other));
  OK(uv_poll_init(L, &readable, ends[0]));
  OK(uv_poll_start(&readable, UV_READABLE, after_byte));
  start_timer(&timer, "timer", after_timer, 2, 0);
  uv_thread_t sender = start_thread(flood_until_over, NULL);
  RUN_UNTIL(laps == LAPS && calls > 0);
  is_over = 1;
  join(sender);
  RUN_UNTIL(seen == published);
  expect_quiet_loop();
  close_loop(L);
}

static const struct test_case cases[] = {
  CASE(last_send_of_each_burst_is_seen),
  CASE(closed_in_a_flood),
  CASE(forked_in_a_flood),
  CASE(barrier_is_refused_from_the_start),
  CASE(barrier_is_refused_in_a_flood),
  CASE(endless_flood_starves_nothing),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
