/* Idle, prepare and check handles, which run once on every turn. */
#include "core.h"

static uv_idle_t idles[7];
static uv_prepare_t prepares[3];
static uv_check_t checks[3];
static uv_timer_t timer;
static int idle_calls, check_calls, closed;

static void count_close(uv_handle_t* h) { closed++; }
static void close_counted(uv_handle_t* h, void* arg) {
  if (!uv_is_closing(h)) uv_close(h, count_close);
}
static void count_idle(uv_idle_t* h) { idle_calls++; }
static void count_check(uv_check_t* h) { check_calls++; }
static void stop_idle(uv_idle_t* h) { OK(uv_idle_stop(h)); }

static void close_everything(uv_timer_t* t) {
  note("timer");
  uv_walk(L, close_counted, NULL);
}
static void idle_starvation(void) {
  START(idle, idles, NULL, count_idle);
  START(check, checks, NULL, count_check);
  start_timer(&timer, NULL, close_everything, 20, 0);
  uv_run(L, UV_RUN_NOWAIT);
  EQ(idle_calls, 1);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("timer");
  EQ(idle_calls, check_calls);
  EQ(closed, 3);
  OK(uv_loop_close(L));
}
/* The turn in which the last idle handle stops still does not sleep. */
static void idle_check(void) {
  START(idle, idles, NULL, stop_idle);
  START(check, checks, NULL, count_check);
  EQ(uv_run(L, UV_RUN_ONCE), 1);
  EQ(check_calls, 1);
  uv_walk(L, close_counted, NULL);
  OK(closed);
  OK(uv_run(L, UV_RUN_ONCE));
  EQ(closed, 2);
  OK(uv_loop_close(L));
}

/* A second start keeps the first callback, and is not even looked at. */
#define EXPECT_START_AND_STOP(kind, handle) \
  do { \
    OK(uv_##kind##_init(L, handle)); \
    (handle)->data = #kind; \
    OK(uv_##kind##_stop(handle)); \
    EQ(uv_##kind##_start(handle, NULL), UV_EINVAL); \
    OK(uv_##kind##_start(handle, note_##kind)); \
    OK(uv_##kind##_start(handle, NEVER(uv_##kind##_cb))); \
    OK(uv_##kind##_start(handle, NULL)); \
    EQ(uv_run(L, UV_RUN_NOWAIT), 1); \
    EXPECT_NOTES(#kind); \
    OK(uv_##kind##_stop(handle)); \
    OK(uv_loop_alive(L)); \
  } while (0)
static void start_and_stop_may_be_repeated(void) {
  EXPECT_START_AND_STOP(idle, idles);
  EXPECT_START_AND_STOP(prepare, prepares);
  EXPECT_START_AND_STOP(check, checks);
}

static void restart_the_first(uv_check_t* h) {
  note(h->data);
  OK(uv_check_stop(checks));
  OK(uv_check_start(checks, note_check));
}
static void latest_started_runs_first(void) {
  START(check, checks, "a", note_check);
  START(check, checks + 1, "b", note_check);
  START(check, checks + 2, "c", note_check);
  for (int turn = 0; turn < 2; turn++) {
    EQ(uv_run(L, UV_RUN_NOWAIT), 1);
    EXPECT_NOTES("c b a");
  }
  OK(uv_check_stop(checks + 1));
  OK(uv_check_start(checks + 1, restart_the_first));
  EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  EXPECT_NOTES("b c");
}

/* Hooks that start, stop and close themselves and each other. */
enum { TURNS = 21 };
static uv_idle_t mayfly;
static int turn, guest_calls, mayfly_lives, mayfly_deaths, idle_runs[COUNT(idles)];
static int idle_expected[COUNT(idles)];
static void mayfly_closed(uv_handle_t* h) { mayfly_deaths++; }
static void mayfly_closes_itself(uv_idle_t* h) { uv_close(HANDLE(h), mayfly_closed); }
static void busy_idle(uv_idle_t* h) {
  idle_runs[h - idles]++;
  if (mayfly_lives == mayfly_deaths) {
    mayfly_lives++;
    START(idle, &mayfly, NULL, mayfly_closes_itself);
  }
  if (++idle_calls % 5 == 0) OK(uv_idle_stop(h));
}
static void guest_prepare(uv_prepare_t* h) {
  EQ(turn % 2, 1);
  EQ(check_calls, turn); /* The turn that started it is over. */
  guest_calls++;
  OK(uv_prepare_stop(h));
}
static void host_prepare(uv_prepare_t* h) {
  if (++turn % 2) OK(uv_prepare_start(prepares + 1, guest_prepare));
}
static void direct_the_turn(uv_check_t* h) {
  EQ(++check_calls, turn);
  OK(memcmp(idle_runs, idle_expected, sizeof idle_runs));
  if (turn == TURNS) {
    if (uv_is_active(HANDLE(&mayfly))) mayfly_closes_itself(&mayfly);
    uv_walk(L, close_counted, NULL);
    return;
  }
  for (int i = 0; i < COUNT(idles); i++) {
    if (i <= turn % COUNT(idles)) OK(uv_idle_start(idles + i, busy_idle));
    idle_expected[i] += uv_is_active(HANDLE(idles + i));
  }
}
static void tick(uv_timer_t* t) { CHECK(t == &timer); }
static void loop_handles(void) {
  START(prepare, prepares, NULL, host_prepare);
  OK(uv_prepare_init(L, prepares + 1));
  START(check, checks, NULL, direct_the_turn);
  for (int i = 0; i < COUNT(idles); i++) OK(uv_idle_init(L, idles + i));
  start_timer(&timer, NULL, tick, 2, 2);
  uv_unref(HANDLE(&timer));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(turn, TURNS);
  EQ(guest_calls, TURNS / 2);
  EQ(closed, COUNT(idles) + 4);
  LE(2, mayfly_lives);
  EQ(mayfly_deaths, mayfly_lives);
  OK(uv_loop_close(L));
}

/* Of each three handles, the first to run closes itself and the next one. */
static uv_fs_event_t watchers[3];
static void close_two(void* h, void* first, void* next) {
  note(HANDLE(h)->data);
  if (h != first) return;
  uv_close(first, NULL);
  uv_close(next, NULL);
}
static void idle_closes_two(uv_idle_t* h) { close_two(h, idles + 2, idles + 1); }
static void prepare_closes_two(uv_prepare_t* h) { close_two(h, prepares + 2, prepares + 1); }
static void check_closes_two(uv_check_t* h) { close_two(h, checks + 2, checks + 1); }
static void watcher_closes_two(uv_fs_event_t* h, const char* name, int events, int status) {
  close_two(h, watchers, watchers + 1);
}
static void queue_foreach_delete(void) {
  char* names[] = {"a", "b", "c"};
  for (int i = 0; i < 3; i++) {
    START(idle, idles + i, names[i], idle_closes_two);
    START(prepare, prepares + i, names[i], prepare_closes_two);
    START(check, checks + i, names[i], check_closes_two);
    watchers[i].data = names[i];
    OK(uv_fs_event_init(L, watchers + i));
    OK(uv_fs_event_start(watchers + i, watcher_closes_two, ".", 0));
  }
  OK(mkdir("new", 0700));
  EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  EXPECT_NOTES("c a c a a c c a");
  close_loop(L);
}

static const struct test_case cases[] = {
  CASE(idle_starvation),
  CASE(idle_check),
  CASE(start_and_stop_may_be_repeated),
  CASE(latest_started_runs_first),
  CASE(loop_handles),
  CASE(queue_foreach_delete),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
