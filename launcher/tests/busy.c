/* Spends its time in known places.  Given an argument, it ends by a signal inside a callback. */
#include <signal.h>
#include <uv.h>

static uv_timer_t timer;
static uv_check_t check;
static uv_work_t jobs[2];

/* The names that C++ and Rust would give, in no dynamic symbol table. */
static void slow(uv_timer_t* handle) __asm__("_ZN6server4slowEP10uv_timer_s");
static void work(uv_work_t* request) __asm__("_ZN6server4work17h0123456789abcdefE");

static void slow(uv_timer_t* handle) {
  uv_sleep(50);
  if (handle->data != NULL) raise(SIGTERM);
}
static void work(uv_work_t* request) { uv_sleep(request == jobs ? 50 : 0); }
static void quick(uv_check_t* handle) { uv_check_stop(handle); }

int main(int argc, char** argv) {
  uv_loop_t* loop = uv_default_loop();
  uv_timer_init(loop, &timer);
  timer.data = argc > 1 ? argv[1] : NULL;
  uv_timer_start(&timer, slow, 20, 0);
  uv_check_init(loop, &check);
  uv_check_start(&check, quick);
  for (int i = 0; i < 2; i++) uv_queue_work(loop, jobs + i, work, NULL);
  uv_run(loop, UV_RUN_DEFAULT);
  return 3;
}
