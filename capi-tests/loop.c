/* The loop: its phases, run modes, life cycle, and use from a host's own poll. */
#include "core.h"
#include <sys/epoll.h>

static uv_timer_t timer, other_timer;
static uv_idle_t idle;
static uv_prepare_t prepare;
static uv_check_t check;
static uv_async_t wake;
static uv_pipe_t pip;
static uv_work_t job;
static int calls;

static void note_job(uv_work_t* w, int status) {
  OK(status);
  note("job");
}
static void note_write(uv_write_t* w, int status) {
  OK(status);
  note("pending");
}
static void note_and_close(uv_timer_t* t) {
  note(t->data);
  uv_close(HANDLE(t), NULL);
}
static void note_and_stop(uv_timer_t* t) {
  note(t->data);
  uv_stop(t->loop);
}

static void arm_every_phase(void) {
  static uv_write_t req;
  uv_buf_t b = text("x");
  start_timer(&timer, "timer", note_timer, 0, 0);
  OK(uv_timer_init(L, &other_timer));
  uv_close(HANDLE(&other_timer), note_close);
  START(check, &check, "check", note_check);
  wake.data = "poll";
  OK(uv_async_init(L, &wake, note_async));
  OK(uv_async_send(&wake));
  START(prepare, &prepare, "prepare", note_prepare);
  START(idle, &idle, "idle", note_idle);
  open_unix(&pip, SOCK_STREAM, 0);
  OK(uv_write(&req, STREAM(&pip), &b, 1, note_write));
  EXPECT_NOTES("");
}
static void expect_one_turn(uv_run_mode mode) {
  arm_every_phase();
  EQ(uv_run(L, mode), 1);
  EXPECT_NOTES("pending idle prepare poll check close timer");
  EQ(uv_run(L, mode), 1);
  EXPECT_NOTES("idle prepare check");
  close_loop(L);
}
static void phase_order_of_a_single_turn(void) {
  expect_one_turn(UV_RUN_ONCE);
  expect_one_turn(UV_RUN_NOWAIT);
}
static void rearm_then_stop(uv_timer_t* t) {
  note(t->data);
  OK(uv_timer_start(t, note_and_stop, 0, 0));
}
static void default_run_starts_with_timers(void) {
  arm_every_phase();
  OK(uv_timer_start(&timer, rearm_then_stop, 0, 0));
  EQ(uv_run(L, UV_RUN_DEFAULT), 1);
  EXPECT_NOTES("timer pending idle prepare poll check close timer");
}

static void write_from_poll(uv_async_t* h) {
  static uv_write_t req;
  uv_buf_t b = text("x");
  OK(uv_write(&req, STREAM(&pip), &b, 1, note_write));
  note("poll");
}
static void write_from_poll_completes_before_check(void) {
  open_unix(&pip, SOCK_STREAM, 0);
  START(check, &check, "check", note_check);
  OK(uv_async_init(L, &wake, write_from_poll));
  OK(uv_async_send(&wake));
  EQ(uv_run(L, UV_RUN_ONCE), 1);
  EXPECT_NOTES("poll pending check");
}

static void idle_64_times(uv_idle_t* h) {
  CHECK(h == &idle);
  if (++calls == 64) OK(uv_idle_stop(h));
}
static void run_once(void) {
  START(idle, &idle, NULL, idle_64_times);
  for (int turn = 1; turn <= 64; turn++) {
    EQ(uv_run(L, UV_RUN_ONCE), turn < 64);
    EQ(calls, turn);
  }
  close_loop(L);
}
static void run_nowait(void) {
  start_timer(&timer, NULL, NEVER(uv_timer_cb), 600000, 600000);
  EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  close_loop(L);
}

static void loop_alive(void) {
  OK(uv_loop_alive(L));
  start_timer(&timer, "timer", note_timer, 5, 0);
  EQ(uv_loop_alive(L), 1);
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(uv_loop_alive(L));
  OK(uv_queue_work(L, &job, do_nothing, note_job));
  EQ(uv_loop_alive(L), 1);
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(uv_loop_alive(L));
  uv_close(HANDLE(&timer), note_close);
  EQ(uv_loop_alive(L), 1);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("timer job close");
  OK(uv_loop_close(L));
}
static void raising_active_handles_keeps_the_loop_alive(void) {
  OK(L->active_handles);
  start_timer(&timer, "timer", note_and_stop, 5, 0);
  EQ(L->active_handles, 1);
  uv_unref(HANDLE(&timer));
  OK(L->active_handles);
  L->active_handles++;
  EQ(uv_loop_alive(L), 1);
  EQ(uv_run(L, UV_RUN_DEFAULT), 1);
  EXPECT_NOTES("timer");
  L->active_handles--;
  OK(uv_loop_alive(L));
  close_loop(L);
}

static int prepares;
static void prepare_ten_times(uv_prepare_t* h) {
  if (++prepares == 10) OK(uv_prepare_stop(h));
}
static void stop_loop_then_self(uv_timer_t* t) {
  if (++calls == 1) uv_stop(L);
  if (calls == 12) OK(uv_timer_stop(t));
}
static void loop_stop(void) {
  START(prepare, &prepare, NULL, prepare_ten_times);
  start_timer(&timer, NULL, stop_loop_then_self, 5, 5);
  EQ(uv_run(L, UV_RUN_DEFAULT), 1);
  EQ(calls, 1);
  int before = prepares;
  EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  EQ(prepares, before + 1);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(calls, 12);
  EQ(prepares, 10);
  close_loop(L);
}
static void loop_stop_before_run(void) {
  for (uv_run_mode mode = UV_RUN_DEFAULT; mode <= UV_RUN_NOWAIT; mode++) {
    start_timer(&timer, "timer", note_timer, 0, 0);
    uv_stop(L);
    EQ(uv_run(L, mode), 1);
    EXPECT_NOTES("");
    OK(uv_run(L, mode));
    EXPECT_NOTES("timer");
    close_loop(L);
  }
}
static void stop_from_prepare(uv_prepare_t* h) { uv_stop(h->loop); }
static void stop_finishes_the_turn_without_sleeping(void) {
  START(prepare, &prepare, NULL, stop_from_prepare);
  START(check, &check, "check", note_check);
  EQ(uv_run(L, UV_RUN_DEFAULT), 1);
  EXPECT_NOTES("check");
}

static void loop_close(void) {
  uv_loop_t loop;
  memset(&loop, 0xA5, sizeof loop);
  loop.data = &calls;
  OK(uv_loop_init(&loop));
  OK(uv_timer_init(&loop, &timer));
  EQ(uv_loop_close(&loop), UV_EBUSY);
  OK(uv_timer_start(&timer, stop_loop, 5, 5));
  EQ(uv_loop_close(&loop), UV_EBUSY);
  EQ(uv_run(&loop, UV_RUN_DEFAULT), 1);
  uv_close(HANDLE(&timer), NULL);
  EQ(uv_loop_close(&loop), UV_EBUSY);
  OK(uv_run(&loop, UV_RUN_DEFAULT));
  CHECK(loop.data == &calls);
  OK(uv_loop_close(&loop));
  CHECK(loop.data == &calls);
}
/* The program ends with its request still under way. */
static void loop_instant_close(void) {
  static uv_loop_t loop;
  OK(uv_loop_init(&loop));
  OK(uv_queue_work(&loop, &job, do_nothing, NEVER(uv_after_work_cb)));
  EQ(uv_loop_close(&loop), UV_EBUSY);
}
static void default_loop_close(void) {
  for (int life = 0; life < 2; life++) {
    uv_loop_t* loop = uv_default_loop();
    CHECK(loop != NULL && loop == uv_default_loop());
    start_timer(&timer, "timer", note_and_close, 1, 0);
    OK(uv_run(loop, UV_RUN_DEFAULT));
    EXPECT_NOTES("timer");
    OK(uv_loop_close(loop));
  }
}
static void use_a_new_loop(void) {
  uv_loop_t* loop = uv_loop_new();
  CHECK(loop != NULL);
  OK(uv_queue_work(loop, &job, do_nothing, note_job));
  OK(uv_run(loop, UV_RUN_DEFAULT));
  EXPECT_NOTES("job");
  uv_loop_delete(loop);
}
static void deleted_loops_give_back_their_descriptors(void) {
  use_a_new_loop();
  exhaust_fds(12);
  for (int i = 0; i < 30; i++) use_a_new_loop();
}

static void loop_update_time(void) {
  uint64_t start = uv_now(L);
  usleep(5000);
  EQ(uv_now(L), start);
  uv_update_time(L);
  LE(start + 4, uv_now(L));
  while (uv_now(L) < start + 50) OK(uv_run(L, UV_RUN_NOWAIT));
  LE(uv_now(L), uv_hrtime() / MILLISECOND);
}

static pthread_t sleeper;
static void on_profile_signal(int n) { note("signal"); }
static void signal_the_sleeper(void* arg) {
  /* The kernel shows the mask that holds during the poll. */
  char path[64], line[256];
  unsigned long long blocked = 0;
  snprintf(path, sizeof path, "/proc/self/task/%d/status", getpid());
  /* pthread_create blocks every signal for a moment, which is not that. */
  while (!(blocked & 1ULL << (SIGPROF - 1)) || blocked & 1ULL << (SIGALRM - 1)) {
    FILE* status = fopen(path, "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "SigBlk: %llx", &blocked);
    fclose(status);
    usleep(1000);
  }
  OK(pthread_kill(sleeper, SIGPROF));
  usleep(10000);
  EXPECT_NOTES("");
  OK(uv_async_send(&wake));
}
static void blocked_signal_waits_for_the_end_of_the_poll(void) {
  sleeper = pthread_self();
  signal(SIGPROF, on_profile_signal);
  OK(uv_loop_configure(L, UV_LOOP_BLOCK_SIGNAL, SIGPROF));
  wake.data = "wake";
  OK(uv_async_init(L, &wake, note_async));
  uv_thread_t thread = start_thread(signal_the_sleeper, NULL);
  EQ(uv_run(L, UV_RUN_ONCE), 1);
  join(thread);
  EXPECT_NOTES("signal wake");
}
static void loop_configure(void) {
  OK(uv_loop_configure(L, UV_LOOP_BLOCK_SIGNAL, SIGPROF));
  EQ(uv_loop_configure(L, UV_LOOP_BLOCK_SIGNAL, SIGINT), UV_EINVAL);
  OK(uv_loop_configure(L, UV_METRICS_IDLE_TIME));
  OK(uv_loop_configure(L, UV_LOOP_USE_IO_URING_SQPOLL));
  EQ(uv_loop_configure(L, (uv_loop_option) 99), UV_ENOSYS);
  start_timer(&timer, "timer", note_and_close, 10, 0);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("timer");
  OK(uv_loop_close(L));
}

/* Until its first turn a loop may have descriptors to register, and then asks not to sleep. */
static void first_turn(void) {
  L->active_handles++;
  EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  L->active_handles--;
}
static void loop_backend_timeout(void) {
  first_turn();
  OK(uv_timer_init(L, &timer));
  OK(uv_loop_alive(L));
  OK(uv_backend_timeout(L));
  timer.data = "timer";
  OK(uv_timer_start(&timer, note_and_close, 1000, 0));
  EQ(uv_backend_timeout(L), 1000);
  OK(uv_timer_start(&timer, note_and_close, 20, 0));
  EQ(uv_backend_timeout(L), 20);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("timer");
  OK(uv_backend_timeout(L));
  OK(uv_loop_close(L));
}
static void expect_no_sleep_until_next_turn(void) {
  OK(uv_backend_timeout(L));
  EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  EQ(uv_backend_timeout(L), -1);
}
static void backend_timeout_is_zero_while_work_is_waiting(void) {
  uv_write_t req;
  uv_buf_t b = text("x");
  OK(uv_async_init(L, &wake, NULL));
  first_turn();
  EQ(uv_backend_timeout(L), -1);
  START(idle, &idle, NULL, NEVER(uv_idle_cb));
  OK(uv_backend_timeout(L));
  uv_close(HANDLE(&idle), NULL);
  expect_no_sleep_until_next_turn();
  uv_stop(L);
  expect_no_sleep_until_next_turn();
  open_unix(&pip, SOCK_STREAM, 0);
  OK(uv_write(&req, STREAM(&pip), &b, 1, note_write));
  expect_no_sleep_until_next_turn();
  EXPECT_NOTES("pending");
}

/* What a host does: it sleeps in its own poll, and gives the loop a turn when that ends. */
static void run_embedded(void) {
  for (int turns = 0; uv_loop_alive(L); turns++) {
    LE(turns, 100);
    ready(uv_backend_fd(L), POLLIN, uv_backend_timeout(L));
    LE(0, uv_run(L, UV_RUN_NOWAIT));
  }
}
static void send_late(void* arg) {
  uv_sleep(30);
  OK(uv_async_send(&wake));
}
static void close_wake(uv_async_t* h) { uv_close(HANDLE(h), note_close); }
static void embed(void) {
  OK(uv_async_init(L, &wake, close_wake));
  uv_thread_t thread = start_thread(send_late, NULL);
  run_embedded();
  join(thread);
  EXPECT_NOTES("close");
  OK(uv_loop_close(L));
}

static void note_read(uv_stream_t* s, ssize_t n, const uv_buf_t* b) {
  if (n != 0) note("read");
}
static void note_signal(uv_signal_t* h, int n) { note("signal"); }
static void note_fs(uv_fs_t* r) {
  uv_fs_req_cleanup(r);
  note("fs");
}
static void note_exit(uv_process_t* p, int64_t code, int sig) {
  note("exit");
  uv_close(HANDLE(p), NULL);
}
static void expect_host_to_wake(const char* callback) {
  for (int turns = 0; notes[0] == '\0'; turns++) {
    LE(turns, 100);
    if (uv_backend_timeout(L) != 0) CHECK(ready(uv_backend_fd(L), POLLIN, 3000));
    uv_run(L, UV_RUN_NOWAIT);
  }
  EXPECT_NOTES(callback);
}
static void every_wake_up_reaches_the_host(void) {
  uv_signal_t sig;
  uv_process_t child;
  uv_fs_t req;
  char byte, *args[] = {"true", NULL};
  uv_buf_t b = uv_buf_init(&byte, 1);
  make_file("f", "x", 0600);
  int peer = open_unix(&pip, SOCK_STREAM, 0), file = open("f", O_RDONLY);
  wake.data = "async";
  OK(uv_async_init(L, &wake, note_async));
  OK(uv_read_start(STREAM(&pip), lend_buffer, note_read));
  OK(uv_signal_init(L, &sig));
  OK(uv_signal_start(&sig, note_signal, SIGUSR1));
  first_turn();
  for (int round = 0; round < 50; round++) { /* Enough for any fast path to take over. */
    OK(uv_async_send(&wake));
    CHECK(ready(uv_backend_fd(L), POLLIN, 0));
    expect_host_to_wake("async");
    put(peer, "x");
    expect_host_to_wake("read");
    OK(raise(SIGUSR1));
    expect_host_to_wake("signal");
    OK(uv_queue_work(L, &job, do_nothing, note_job));
    CHECK(ready(uv_backend_fd(L), POLLIN, 3000));
    expect_host_to_wake("job");
    OK(uv_fs_read(L, &req, file, &b, 1, 0, note_fs));
    CHECK(ready(uv_backend_fd(L), POLLIN, 3000));
    expect_host_to_wake("fs");
  }
  OK(uv_spawn(L, &child,
              &(uv_process_options_t){.file = "true", .args = args, .exit_cb = note_exit}));
  expect_host_to_wake("exit");
  first_turn();
  CHECK(!ready(uv_backend_fd(L), POLLIN, 0));
  close_loop(L);
}

static void note_poll(uv_poll_t* h, int status, int events) {
  OK(status);
  note("poll");
}
static void host_may_delete_from_the_backend_descriptor(void) {
  uv_poll_t watcher;
  struct epoll_event unused = {0};
  int fds[2];
  OK(pipe(fds));
  put(fds[1], "x");
  CHECK(fcntl(uv_backend_fd(L), F_GETFD) & FD_CLOEXEC);
  for (int round = 0; round < 2; round++) {
    OK(uv_poll_init(L, &watcher, fds[0]));
    OK(uv_poll_start(&watcher, UV_READABLE, note_poll));
    EQ(uv_run(L, UV_RUN_ONCE), 1);
    EXPECT_NOTES("poll");
    OK(epoll_ctl(uv_backend_fd(L), EPOLL_CTL_DEL, fds[0], &unused));
    uv_close(HANDLE(&watcher), NULL);
    OK(uv_run(L, UV_RUN_DEFAULT));
  }
  OK(uv_loop_close(L));
}

/* Blocks that fault once they are freed. */
static void* guarded_malloc(size_t size) {
  size_t* block = guarded(size + 64);
  *block = size;
  return block + 8;
}
static void guarded_free(void* memory) {
  if (memory != NULL) retire((size_t*) memory - 8, ((size_t*) memory)[-8] + 64);
}
static void* guarded_calloc(size_t count, size_t size) {
  return memset(guarded_malloc(count * size), 0, count * size);
}
static void* guarded_realloc(void* old, size_t size) {
  size_t kept = old == NULL ? 0 : ((size_t*) old)[-8];
  void* memory = guarded_malloc(size);
  if (old != NULL) memcpy(memory, old, kept < size ? kept : size);
  guarded_free(old);
  return memory;
}
static void guard_the_heap(void) {
  OK(uv_replace_allocator(guarded_malloc, guarded_realloc, guarded_calloc, guarded_free));
}

static void close_own_loop(uv_handle_t* h) { OK(uv_loop_close(h->loop)); }
static void the_last_close_callback_may_close_the_loop(void) {
  uv_loop_t loop;
  guard_the_heap();
  OK(uv_loop_init(&loop));
  OK(uv_timer_init(&loop, &timer));
  uv_close(HANDLE(&timer), close_own_loop);
  OK(uv_run(&loop, UV_RUN_DEFAULT));
}

static void a_closed_loop_has_nothing_to_do(void) {
  uv_loop_t loop;
  guard_the_heap();
  OK(uv_loop_init(&loop));
  OK(uv_loop_close(&loop));
  OK(uv_loop_alive(&loop));
  OK(uv_run(&loop, UV_RUN_DEFAULT));
  OK(uv_backend_timeout(&loop));
  EQ(uv_backend_fd(&loop), -1);
}

static const struct test_case cases[] = {
  CASE(phase_order_of_a_single_turn),
  CASE(default_run_starts_with_timers),
  CASE(write_from_poll_completes_before_check),
  CASE(run_once),
  CASE(run_nowait),
  CASE(loop_alive),
  CASE(raising_active_handles_keeps_the_loop_alive),
  CASE(loop_stop),
  CASE(loop_stop_before_run),
  CASE(stop_finishes_the_turn_without_sleeping),
  CASE(loop_close),
  CASE(loop_instant_close),
  CASE(default_loop_close),
  CASE(deleted_loops_give_back_their_descriptors),
  CASE(loop_update_time),
  CASE(blocked_signal_waits_for_the_end_of_the_poll),
  CASE(loop_configure),
  CASE(loop_backend_timeout),
  CASE(backend_timeout_is_zero_while_work_is_waiting),
  CASE(embed),
  CASE(every_wake_up_reaches_the_host),
  CASE(host_may_delete_from_the_backend_descriptor),
  CASE(the_last_close_callback_may_close_the_loop),
  CASE(a_closed_loop_has_nothing_to_do),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
