/* Work requests, and the means to keep the pool from racing with the loop.
 *
 * The pool has one thread, so it takes requests in order: when a marker queued on another loop
 * has started, everything before it has finished. */
#include "scenario.h"

static uv_sem_t reached;
static uv_sem_t released;

uv_loop_t* side_loop(void) {
  static uv_loop_t side;
  static bool ready;
  if (!ready) {
    MUST(uv_loop_init(&side) == 0);
    MUST(uv_sem_init(&reached, 0) == 0 && uv_sem_init(&released, 0) == 0);
    ready = true;
  }
  return &side;
}

static void mark(uv_work_t* marker) {
  (void) marker;
  uv_sem_post(&reached);
}

static void mark_and_hold(uv_work_t* marker) {
  mark(marker);
  uv_sem_wait(&released);
}

static void wait_for_marker(uv_work_cb marker) {
  MUST(uv_queue_work(side_loop(), new_request(sizeof(uv_work_t)), marker, NULL) == 0);
  uv_sem_wait(&reached);
}

void settle_pool(void) {
  expect_wake_up();
  wait_for_marker(mark);
}

struct job {
  uv_work_t request;
  bool ran;
};

static void work(uv_work_t* request) {
  ((struct job*) request)->ran = true;
}

static void after_work(uv_work_t* request, int status) {
  struct job* job = (struct job*) request;
  trace("on work %d: %d, ran %d", request_id(job), status, job->ran);
  free(job);
  react(NULL, POOL_CALLBACK);
}

static uv_req_t* queue_job(void) {
  struct job* job = new_request(sizeof *job);
  job->ran = false;
  int result = uv_queue_work(loop, &job->request, work, one_in(10) ? NULL : after_work);
  trace("queue work %d: %d", request_id(job), result);
  return (uv_req_t*) job;
}

static void queue_and_cancel_some(void) {
  uv_req_t* jobs[3];
  wait_for_marker(mark_and_hold);
  for (size_t index = 0; index < COUNT(jobs); index++) jobs[index] = queue_job();
  for (size_t index = COUNT(jobs); index-- > 0;) {
    if (one_in(2)) trace("cancel %d: %d", request_id(jobs[index]), uv_cancel(jobs[index]));
  }
  uv_sem_post(&released);
  settle_pool();
}

static void act_on_pool(struct slot* none) {
  (void) none;
  if (one_in(4)) {
    queue_and_cancel_some();
    return;
  }
  uv_req_t* job = queue_job();
  settle_pool();
  if (one_in(4)) trace("cancel finished %d: %d", request_id(job), uv_cancel(job));
}

const struct kind work_kind = {.name = "work", .act = act_on_pool};
