/* The phases of one turn, with process.nextTick and setImmediate built as Node.js builds them. */

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

typedef struct task {
  void (*run)(void);
  struct task* next;
} task_t;

typedef struct {
  task_t* head;
  task_t** end;
} queue_t;

static queue_t ticks = {NULL, &ticks.head};
static queue_t immediates = {NULL, &immediates.head};
static uv_check_t immediate_check;
static uv_idle_t immediate_idle;

static void push(queue_t* queue, void (*run)(void)) {
  task_t* task = calloc(1, sizeof *task);
  if (task == NULL) abort();
  task->run = run;
  *queue->end = task;
  queue->end = &task->next;
}

/* Runs what is queued now, and `after` behind each task. What the tasks add stays queued. */
static void run_batch(queue_t* queue, void (*after)(void)) {
  task_t* task = queue->head;
  *queue = (queue_t){NULL, &queue->head};
  while (task != NULL) {
    task_t* next = task->next;
    task->run();
    free(task);
    if (after != NULL) after();
    task = next;
  }
}

/* nextTick is no phase: the host empties its queue whenever a callback returns. */
static void next_tick(void (*run)(void)) { push(&ticks, run); }

static void drain_ticks(void) {
  while (ticks.head != NULL) run_batch(&ticks, NULL);
}

static void do_nothing(uv_idle_t* idle) { (void)idle; }

/* Immediates run in the check phase. Until then an idle handle keeps the loop alive and awake. */
static void set_immediate(void (*run)(void)) {
  push(&immediates, run);
  uv_idle_start(&immediate_idle, do_nothing);
}

static void run_immediates(uv_check_t* check) {
  (void)check;
  run_batch(&immediates, drain_ticks);
  if (immediates.head == NULL) uv_idle_stop(&immediate_idle);
}

static void tick(void) { puts("  nextTick"); }
static void late_immediate(void) { puts("check: setImmediate, a turn later"); }

static void immediate(void) {
  puts("check: setImmediate");
  set_immediate(late_immediate);
  next_tick(tick);
}

static void announce(const char* phase) {
  puts(phase);
  next_tick(tick);
  drain_ticks();
}

static uv_timer_t timer;

static void on_timer(uv_timer_t* handle) { announce(handle->data); }

static void on_close(uv_handle_t* handle) {
  (void)handle;
  announce("close");
}

static void on_idle(uv_idle_t* idle) {
  announce("idle");
  uv_close((uv_handle_t*)idle, NULL);
}

static void on_prepare(uv_prepare_t* prepare) {
  announce("prepare");
  uv_close((uv_handle_t*)prepare, NULL);
}

/* Set from I/O, an immediate always comes before a timeout. */
static void on_wake(uv_async_t* wake) {
  timer.data = "timers: at the end of the turn";
  uv_timer_start(&timer, on_timer, 0, 0);
  set_immediate(immediate);
  uv_close((uv_handle_t*)wake, on_close);
  announce("poll");
}

int main(void) {
  uv_loop_t* loop = uv_default_loop();
  uv_idle_t idle;
  uv_prepare_t prepare;
  uv_async_t wake;

  uv_idle_init(loop, &immediate_idle);
  uv_check_init(loop, &immediate_check);
  uv_check_start(&immediate_check, run_immediates);
  uv_unref((uv_handle_t*)&immediate_check);

  uv_async_init(loop, &wake, on_wake);
  uv_async_send(&wake);
  uv_prepare_init(loop, &prepare);
  uv_prepare_start(&prepare, on_prepare);
  uv_idle_init(loop, &idle);
  uv_idle_start(&idle, on_idle);
  uv_timer_init(loop, &timer);
  timer.data = "timers: ahead of the first turn";
  uv_timer_start(&timer, on_timer, 0, 0);

  announce("main");
  return uv_run(loop, UV_RUN_DEFAULT);
}
