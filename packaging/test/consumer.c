/* Prints which library it has, and what shows that the library's parts came through the link. */

#include <ruv.h>
#include <stdio.h>
#include <unwind.h>
#include <uv.h>

/* From neighbour.rs, where that is linked in. */
int neighbour_catches_a_panic(void);

static void work(uv_work_t* job) { *(int*)job->data = 42; }

static _Unwind_Reason_Code count_frame(struct _Unwind_Context* context, void* frames) {
  (void)context;
  ++*(int*)frames;
  return _URC_NO_REASON;
}

static int frames;

/* ruv has an empty _Unwind_Backtrace of its own, which no program may get. */
static void after_work(uv_work_t* job, int status) {
  (void)job, (void)status;
  _Unwind_Backtrace(count_frame, &frames);
}

static void leave_the_loop(uv_timer_t* timer) { pthread_exit(timer); }

/* pthread_exit unwinds through uv_run, which needs the library's unwinding tables. */
static void* run_and_leave(void* timer) {
  uv_timer_init(uv_default_loop(), timer);
  uv_timer_start(timer, leave_the_loop, 0, 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  return NULL;
}

int main(void) {
  int answer = 0;
  uv_work_t job = {.data = &answer};
  uv_queue_work(uv_default_loop(), &job, work, after_work);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);

  uv_timer_t timer;
  pthread_t thread;
  void* left_with = NULL;
  if (pthread_create(&thread, NULL, run_and_leave, &timer) == 0) pthread_join(thread, &left_with);

#ifdef NEIGHBOUR
  if (!neighbour_catches_a_panic()) return 1;
#endif
  printf("ruv %s, libuv %s, pool %d, backtrace %d, unwinding %d\n", ruv_version(),
         uv_version_string(), answer, frames > 2, left_with == &timer);
}
