/* uv_run called from one of the same loop's callbacks, as an editor does to wait for an answer. */
#include "core.h"

static uv_timer_t timer, inner_timer;
static uv_async_t wake, inner_wake;
static uv_pipe_t pip, inner_pipe;
static uv_work_t job, inner_job;
static int answers, entered, returned;

static void timer_answers(uv_timer_t* t) { answers++; }
static void wake_answers(uv_async_t* h) { answers++; }
static void job_answers(uv_work_t* w, int status) { answers++; }
static void close_answers(uv_handle_t* h) { answers++; }
static void read_answers(uv_stream_t* s, ssize_t n, const uv_buf_t* b) { answers += n > 0; }

/* Needs a timer, a wake-up, the pool, a read and the close phase to work. */
static void wait_for_answers(void) {
  answers = 0;
  start_timer(&inner_timer, NULL, timer_answers, 2, 0);
  OK(uv_async_init(L, &inner_wake, wake_answers));
  OK(uv_async_send(&inner_wake));
  OK(uv_queue_work(L, &inner_job, do_nothing, job_answers));
  put(open_unix(&inner_pipe, SOCK_STREAM, 0), "x");
  OK(uv_read_start(STREAM(&inner_pipe), lend_buffer, read_answers));
  RUN_UNTIL(answers == 4);
  uv_close(HANDLE(&inner_timer), close_answers);
  uv_close(HANDLE(&inner_wake), close_answers);
  uv_close(HANDLE(&inner_pipe), close_answers);
  while (answers < 7) uv_run(L, UV_RUN_NOWAIT);
}
static void reenter(void) {
  OK(entered++);
  wait_for_answers();
  returned++;
  uv_stop(L);
}
static void expect_reentry(void) {
  uv_run(L, UV_RUN_DEFAULT);
  EQ(returned, 1);
  wait_for_answers();
  close_loop(L);
  EQ(entered, 1);
}

static void on_timer(uv_timer_t* t) { reenter(); }
static void from_timer(void) {
  start_timer(&timer, NULL, on_timer, 1, 0);
  expect_reentry();
}

static void on_idle(uv_idle_t* h) {
  OK(uv_idle_stop(h));
  reenter();
}
static void from_idle(void) {
  uv_idle_t idle;
  START(idle, &idle, NULL, on_idle);
  expect_reentry();
}

static void on_check(uv_check_t* h) {
  OK(uv_check_stop(h));
  reenter();
}
static void from_check(void) {
  uv_check_t check;
  START(check, &check, NULL, on_check);
  OK(uv_queue_work(L, &job, do_nothing, NULL));
  expect_reentry();
}

static void on_wake(uv_async_t* h) { reenter(); }
static void from_async(void) {
  OK(uv_async_init(L, &wake, on_wake));
  OK(uv_async_send(&wake));
  expect_reentry();
}

static void on_job(uv_work_t* w, int status) { reenter(); }
static void from_after_work(void) {
  OK(uv_queue_work(L, &job, do_nothing, on_job));
  expect_reentry();
}

static void on_read(uv_stream_t* s, ssize_t n, const uv_buf_t* b) {
  if (n != 0) reenter();
}
static void from_read(void) {
  put(open_unix(&pip, SOCK_STREAM, 0), "x");
  OK(uv_read_start(STREAM(&pip), lend_buffer, on_read));
  expect_reentry();
}

static void on_write(uv_write_t* w, int status) { reenter(); }
static void from_write(void) {
  uv_write_t req;
  uv_buf_t b = text("x");
  open_unix(&pip, SOCK_STREAM, 0);
  OK(uv_write(&req, STREAM(&pip), &b, 1, on_write));
  expect_reentry();
}

static void on_close(uv_handle_t* h) { reenter(); }
static void from_close(void) {
  OK(uv_timer_init(L, &timer));
  uv_close(HANDLE(&timer), on_close);
  expect_reentry();
}

static uv_timer_t levels[20];
static void descend(uv_timer_t* t) {
  int depth = ++entered;
  if (depth < COUNT(levels)) {
    start_timer(levels + depth, NULL, descend, 0, 0);
    OK(uv_run(L, UV_RUN_DEFAULT));
  }
  EQ(returned++, COUNT(levels) - depth);
}
static void twenty_levels_deep(void) {
  start_timer(levels, NULL, descend, 0, 0);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(returned, COUNT(levels));
  close_loop(L);
}

static void run_until_stopped(uv_timer_t* t) {
  start_timer(&inner_timer, NULL, stop_loop, 1, 0);
  EQ(uv_run(L, UV_RUN_DEFAULT), 1);
  note("inner");
  OK(uv_async_send(&wake));
}
static void end_outer_run(uv_async_t* h) {
  note("outer");
  uv_close(HANDLE(h), NULL);
}
static void stop_ends_only_the_inner_run(void) {
  OK(uv_async_init(L, &wake, end_outer_run));
  start_timer(&timer, NULL, run_until_stopped, 0, 0);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("inner outer");
}

/* The outer poll has fetched an event for each, and the inner run frees them all. */
static uv_pipe_t* batch[4];
static void free_the_others(uv_stream_t* s, ssize_t n, const uv_buf_t* b) {
  OK(entered++);
  OK(uv_read_stop(s));
  for (int i = 0; i < COUNT(batch); i++)
    if (STREAM(batch[i]) != s) uv_close(HANDLE(batch[i]), retire_handle);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(retired_handles, COUNT(batch) - 1);
}
static void inner_run_frees_handles_of_the_outer_batch(void) {
  for (int i = 0; i < COUNT(batch); i++) {
    batch[i] = guarded(sizeof(uv_pipe_t));
    put(open_unix(batch[i], SOCK_STREAM, 0), "x");
    OK(uv_read_start(STREAM(batch[i]), lend_buffer, free_the_others));
  }
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(entered, 1);
  close_loop(L);
}

static void run_another_loop(uv_async_t* h) {
  uv_loop_t other;
  OK(uv_loop_init(&other));
  OK(uv_queue_work(&other, &inner_job, do_nothing, job_answers));
  OK(uv_queue_work(L, &job, do_nothing, job_answers));
  close_loop(&other);
  EQ(answers, 1);
  uv_close(HANDLE(h), NULL);
}
static void another_loop_inside_a_callback(void) {
  OK(uv_async_init(L, &wake, run_another_loop));
  OK(uv_async_send(&wake));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(answers, 2);
}

static const struct test_case cases[] = {
  CASE(from_timer),
  CASE(from_idle),
  CASE(from_check),
  CASE(from_async),
  CASE(from_after_work),
  CASE(from_read),
  CASE(from_write),
  CASE(from_close),
  CASE(twenty_levels_deep),
  CASE(stop_ends_only_the_inner_run),
  CASE(inner_run_frees_handles_of_the_outer_batch),
  CASE(another_loop_inside_a_callback),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
