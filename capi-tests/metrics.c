/* The loop's counters and its idle time. */
#include "core.h"

static uv_metrics_t metrics(void) {
  uv_metrics_t m;
  OK(uv_metrics_info(L, &m));
  return m;
}

static void stay_busy(uv_timer_t* t) {
  uv_sleep(60);
  ++*(int*) t->data;
}
static void measure_a_loop(void* arg) {
  uv_loop_t loop;
  uv_timer_t timer;
  int calls = 0;
  OK(uv_loop_init(&loop));
  OK(uv_loop_configure(&loop, UV_METRICS_IDLE_TIME));
  OK(uv_timer_init(&loop, &timer));
  timer.data = &calls;
  uint64_t before = uv_hrtime();
  uv_update_time(&loop);
  OK(uv_timer_start(&timer, stay_busy, 200, 0));
  OK(uv_run(&loop, UV_RUN_DEFAULT));
  EQ(calls, 1);
  LE(100 * MILLISECOND, uv_metrics_idle_time(&loop));
  LE(uv_metrics_idle_time(&loop), uv_hrtime() - before - 60 * MILLISECOND);
  close_loop(&loop);
}
static void metrics_idle_time(void) { measure_a_loop(NULL); }
static void metrics_idle_time_thread(void) { on_threads(5, measure_a_loop); }
static void metrics_idle_time_zero(void) {
  uv_timer_t timer;
  OK(uv_loop_configure(L, UV_METRICS_IDLE_TIME));
  start_timer(&timer, "timer", note_timer, 0, 0);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("timer");
  OK(uv_metrics_idle_time(L));
  EQ(metrics().loop_count, 1);
  close_loop(L);
}
static void idle_time_is_off_by_default(void) {
  run_for(10);
  OK(uv_metrics_idle_time(L));
}

static uv_async_t wake;
static void watch_idle_time(void* loop) {
  AWAIT(uv_metrics_idle_time(loop) > 20 * MILLISECOND);
  OK(uv_async_send(&wake));
}
static void idle_time_grows_during_the_sleep(void) {
  OK(uv_loop_configure(L, UV_METRICS_IDLE_TIME));
  OK(uv_async_init(L, &wake, NULL));
  uv_thread_t watcher = start_thread(watch_idle_time, L);
  EQ(uv_run(L, UV_RUN_ONCE), 1);
  join(watcher);
  uint64_t total = uv_metrics_idle_time(L);
  LE(20 * MILLISECOND, total);
  uv_sleep(2);
  EQ(uv_metrics_idle_time(L), total);
}

/* Open, write and close take one turn each. */
static uv_fs_t reqs[3];
static int done;
static void next_step(uv_fs_t* r) {
  static uint64_t events;
  uv_buf_t b = text("metrics");
  EQ(metrics().loop_count, ++done);
  if (done > 1) LE(events + 1, metrics().events);
  events = metrics().events;
  LE(0, r->result);
  if (done == 1) OK(uv_fs_write(L, reqs + 1, r->result, &b, 1, 0, next_step));
  if (done == 2) OK(uv_fs_close(L, reqs + 2, reqs[0].result, next_step));
  uv_fs_req_cleanup(r);
}
static void first_step(uv_prepare_t* h) {
  OK(uv_prepare_stop(h));
  OK(metrics().loop_count);
  OK(metrics().events);
  OK(uv_fs_open(L, reqs, "f", O_WRONLY | O_CREAT, 0600, next_step));
}
static void metrics_info_check(void) {
  uv_prepare_t prepare;
  START(prepare, &prepare, NULL, first_step);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(done, 3);
  EQ(reqs[1].result, strlen("metrics"));
  close_loop(L);
}

static uv_work_t jobs[6];
static uv_barrier_t meeting;
static void meet(uv_work_t* w) { uv_barrier_wait(&meeting); }
static void job_done(uv_work_t* w, int status) { done++; }
static void fs_done(uv_fs_t* r) {
  uv_fs_req_cleanup(r);
  done++;
}
static void write_done(uv_fs_t* r) {
  fs_done(r);
  for (int i = 4; i < 6; i++) OK(uv_queue_work(L, jobs + i, do_nothing, job_done));
}
static void random_done(uv_random_t* r, int status, void* p, size_t n) { done++; }
static void lookup_done(uv_getaddrinfo_t* r, int status, struct addrinfo* a) {
  uv_freeaddrinfo(a);
  done++;
}
/* Each finished request is an event, though one wake-up brings many. */
static void metrics_pool_events(void) {
  struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST};
  uv_getaddrinfo_t lookup;
  uv_random_t random;
  uv_buf_t b = text("metrics");
  char byte;
  OK(uv_loop_configure(L, UV_METRICS_IDLE_TIME));
  OK(uv_fs_write(L, reqs, creat("f", 0600), &b, 1, 0, write_done));
  OK(uv_fs_stat(L, reqs + 1, "f", fs_done));
  OK(uv_fs_stat(L, reqs + 2, "f", fs_done));
  OK(uv_random(L, &random, &byte, 1, 0, random_done));
  OK(uv_getaddrinfo(L, &lookup, lookup_done, "127.0.0.1", NULL, &numeric));
  OK(uv_barrier_init(&meeting, 5)); /* Once all four workers are here, the above are finished. */
  for (int i = 0; i < 4; i++) OK(uv_queue_work(L, jobs + i, meet, job_done));
  uv_barrier_wait(&meeting);
  uv_run(L, UV_RUN_ONCE);
  EQ(metrics().events, metrics().events_waiting);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(done, 11);
  LE(11, metrics().events);
  LE(4, metrics().events_waiting);
  close_loop(L);
}

static const struct test_case cases[] = {
  CASE(metrics_idle_time),
  CASE(metrics_idle_time_thread),
  CASE(metrics_idle_time_zero),
  CASE(idle_time_is_off_by_default),
  CASE(idle_time_grows_during_the_sleep),
  CASE(metrics_info_check),
  CASE(metrics_pool_events),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
