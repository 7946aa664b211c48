/* Timers on the real clock.  timer_model.c checks their order at every scale. */
#include "core.h"

static uv_timer_t a, b, c;
static int calls, closed;

static void count_call(uv_timer_t* t) { calls++; }
static void count_close(uv_handle_t* h) {
  OK(uv_is_active(h));
  closed++;
}

static uv_timer_t singles[10];
static uint64_t start;
static void single_fires(uv_timer_t* t) {
  OK(uv_is_active(HANDLE(t)));
  EQ(t - singles, calls++);
  LE(start + 5 * (t - singles), uv_now(L));
  uv_close(HANDLE(t), count_close);
  uv_update_time(L);
}
static void repeat_five_times(uv_timer_t* t) {
  EQ(uv_is_active(HANDLE(t)), 1);
  note("tick");
  if (strlen(notes) > strlen("tick ") * 4) uv_close(HANDLE(t), count_close);
}
static void timer(void) {
  LE(1, start = uv_now(L));
  for (int i = 0; i < COUNT(singles); i++) start_timer(singles + i, NULL, single_fires, 5 * i, 0);
  start_timer(&a, NULL, repeat_five_times, 10, 10);
  start_timer(&b, NULL, NEVER(uv_timer_cb), 10, 10);
  OK(uv_timer_stop(&b));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(calls, 10);
  EQ(closed, 11);
  EXPECT_NOTES("tick tick tick tick tick");
  LE(start + 50, uv_now(L));
  close_loop(L);
}

static void timer_init(void) {
  memset(&a, 0xA5, sizeof a);
  OK(uv_timer_init(L, &a));
  OK(uv_timer_get_repeat(&a));
  OK(uv_timer_get_due_in(&a));
  OK(uv_is_active(HANDLE(&a)));
  OK(uv_timer_stop(&a));
  close_loop(L);
}
static void timer_is_closing(void) {
  OK(uv_timer_init(L, &a));
  uv_close(HANDLE(&a), NULL);
  EQ(uv_timer_start(&a, NEVER(uv_timer_cb), 0, 100), UV_EINVAL);
  close_loop(L);
}
static void timer_null_callback(void) {
  OK(uv_timer_init(L, &a));
  EQ(uv_timer_start(&a, NULL, 100, 100), UV_EINVAL);
  OK(uv_loop_alive(L));
  close_loop(L);
}
static void timer_start_twice(void) {
  start_timer(&a, "second", NEVER(uv_timer_cb), 86400000, 0);
  OK(uv_timer_start(&a, note_timer, 10, 0));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("second");
  close_loop(L);
}
static void timer_order(void) {
  start_timer(&a, "a", note_timer, 0, 0);
  start_timer(&b, "b", note_timer, 0, 0);
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(uv_timer_start(&b, note_timer, 0, 0));
  OK(uv_timer_start(&a, note_timer, 0, 0));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("a b b a");
  close_loop(L);
}

static void restart_and_stop_loop(uv_timer_t* t) {
  calls++;
  OK(uv_timer_start(t, restart_and_stop_loop, 0, 0));
  uv_stop(L);
}
static void timer_zero_timeout(void) {
  start_timer(&a, NULL, restart_and_stop_loop, 0, 0);
  EQ(uv_run(L, UV_RUN_DEFAULT), 1);
  EQ(calls, 1);
  close_loop(L);
  EQ(calls, 1);
}

static void timer_huge_timeout(void) {
  start_timer(&a, NULL, stop_loop, 1, 0);
  start_timer(&b, NULL, NEVER(uv_timer_cb), (1ULL << 48) - 1, 0);
  start_timer(&c, NULL, NEVER(uv_timer_cb), UINT64_MAX, 0);
  EQ(uv_timer_get_due_in(&a), 1);
  EQ(uv_timer_get_due_in(&b), (1ULL << 48) - 1);
  EQ(uv_timer_get_due_in(&c), UINT64_MAX - uv_now(L));
  EQ(uv_run(L, UV_RUN_DEFAULT), 1);
  EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  EQ(uv_backend_timeout(L), INT_MAX);
  close_loop(L);
}
static void note_nine_times(uv_timer_t* t) {
  note(t->data);
  if (++calls == 9) uv_walk(L, close_if_open, NULL);
}
static void timer_huge_repeat(void) {
  start_timer(&a, "a", note_nine_times, 2, 2);
  start_timer(&b, "b", note_timer, 1, UINT64_MAX);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("b a a a a a a a a a");
  OK(uv_loop_close(L));
}

static void timer_run_once(void) {
  OK(uv_timer_init(L, &a));
  for (int timeout = 0; timeout < 20; timeout++) {
    OK(uv_timer_start(&a, count_call, timeout % 4, 0));
    OK(uv_run(L, UV_RUN_ONCE));
    EQ(calls, timeout + 1);
  }
  uv_close(HANDLE(&a), NULL);
  OK(uv_run(L, UV_RUN_ONCE));
  OK(uv_loop_close(L));
}
static void expect_not_early(uv_timer_t* t) {
  LE(start + 10, uv_hrtime() / MILLISECOND);
  calls++;
}
static void timer_early_check(void) {
  start = uv_now(L);
  start_timer(&a, NULL, expect_not_early, 10, 0);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(calls, 1);
  close_loop(L);
}
static void interrupt(int n) { calls++; }
static void signals_neither_shorten_nor_restart_the_sleep(void) {
  struct itimerspec often = {{0, MILLISECOND}, {0, MILLISECOND}};
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
  timer_t source;
  signal(SIGUSR1, interrupt);
  OK(timer_create(CLOCK_MONOTONIC, &event, &source));
  OK(timer_settime(source, 0, &often, NULL));
  start = uv_now(L);
  start_timer(&a, "timer", note_timer, 50, 0);
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(timer_delete(source));
  EXPECT_NOTES("timer");
  LE(start + 50, uv_hrtime() / MILLISECOND);
  LE(1, calls);
}

static void expect_one_call_when_overdue(uv_run_mode mode) {
  start_timer(&a, NULL, count_call, 10, 10);
  uv_sleep(25);
  EQ(uv_run(L, mode), 1);
  EQ(calls, 1);
  close_loop(L);
}
static void timer_no_double_call_once(void) { expect_one_call_when_overdue(UV_RUN_ONCE); }
static void timer_no_double_call_nowait(void) { expect_one_call_when_overdue(UV_RUN_NOWAIT); }
static void timer_no_run_on_unref(void) {
  start_timer(&a, NULL, NEVER(uv_timer_cb), 0, 0);
  uv_unref(HANDLE(&a));
  OK(uv_run(L, UV_RUN_DEFAULT));
  close_loop(L);
}

static void postpone_the_other(uv_timer_t* t) {
  EQ(uv_timer_get_repeat(t), 5);
  OK(uv_timer_again(&b));
  EQ(uv_timer_get_due_in(&b), 10);
  if (++calls == 10) uv_close(HANDLE(t), count_close);
}
static void stop_repeating(uv_timer_t* t) {
  EQ(calls, 10);
  note(uv_is_active(HANDLE(t)) ? "repeating" : "last");
  if (uv_timer_get_repeat(t) == 0) uv_close(HANDLE(t), count_close);
  uv_timer_set_repeat(t, 0); /* The next call is already scheduled. */
}
static void timer_again(void) {
  OK(uv_timer_init(L, &c));
  EQ(uv_timer_again(&c), UV_EINVAL);
  start_timer(&a, NULL, postpone_the_other, 5, 0);
  OK(uv_timer_get_repeat(&a));
  uv_timer_set_repeat(&a, 5);
  start_timer(&b, NULL, stop_repeating, 10, 10);
  EQ(uv_timer_get_repeat(&b), 10);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("repeating last");
  EQ(closed, 2);
  close_loop(L);
}

static uv_prepare_t prepare;
static void prepare_once(uv_prepare_t* h) {
  note("prepare");
  OK(uv_prepare_stop(h));
  OK(uv_timer_start(&a, note_timer, 5, 0));
}
static void restart_from_check(uv_check_t* h) {
  note("check");
  OK(uv_check_stop(h));
  OK(uv_timer_get_due_in(&a));
  OK(uv_timer_stop(&a));
  OK(uv_timer_start(&a, note_timer, 600000, 0));
  START(prepare, &prepare, NULL, prepare_once);
}
/* The timer that ended the poll has not run by the check phase, so it can be put off there. */
static void timer_from_check(void) {
  uv_check_t check;
  START(check, &check, NULL, restart_from_check);
  start_timer(&a, "timer", note_timer, 20, 0);
  EQ(uv_run(L, UV_RUN_ONCE), 1);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("check prepare timer");
  close_loop(L);
}

static void close_and_retire(uv_handle_t* h, void* arg) { uv_close(h, retire_handle); }
static void first_closes_all(uv_timer_t* t) {
  calls++;
  uv_walk(L, close_and_retire, NULL);
}
static void due_timers_closed_by_an_earlier_one(void) {
  for (int i = 0; i < 8; i++) start_timer(guarded(sizeof a), NULL, first_closes_all, 0, i % 2);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(calls, 1);
  EQ(retired_handles, 8);
  run_for(3);
}

static void none_is_active(uv_timer_t* t) {
  calls++;
  for (int i = 0; i < (int) COUNT(singles); i++) OK(uv_is_active(HANDLE(&singles[i])));
}
static void all_due_timers_stop_before_the_first_callback(void) {
  for (int i = 0; i < (int) COUNT(singles); i++) OK(uv_timer_init(L, &singles[i]));
  for (int count = 1; count <= (int) COUNT(singles); count++) {
    calls = 0;
    for (int i = 0; i < count; i++) OK(uv_timer_start(&singles[i], none_is_active, 1, 0));
    OK(uv_run(L, UV_RUN_DEFAULT));
    EQ(calls, count);
  }
}

static const struct test_case cases[] = {
  CASE(timer),
  CASE(timer_init),
  CASE(timer_is_closing),
  CASE(timer_null_callback),
  CASE(timer_start_twice),
  CASE(timer_order),
  CASE(timer_zero_timeout),
  CASE(timer_huge_timeout),
  CASE(timer_huge_repeat),
  CASE(timer_run_once),
  CASE(timer_early_check),
  CASE(signals_neither_shorten_nor_restart_the_sleep),
  CASE(timer_no_double_call_once),
  CASE(timer_no_double_call_nowait),
  CASE(timer_no_run_on_unref),
  CASE(timer_again),
  CASE(timer_from_check),
  CASE(due_timers_closed_by_an_earlier_one),
  CASE(all_due_timers_stop_before_the_first_callback),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
