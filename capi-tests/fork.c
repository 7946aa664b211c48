/* Using a loop on both sides of a fork. */
#include "children.h"
#include "watches.h"
#include <sys/syscall.h>

static int timeouts, polls, signals, jobs_run, jobs_finished, wake_ups;
static int sockets[2];
static uv_poll_t watcher;
static uv_signal_t listener;
static struct watch watch;

/* Starts `body` in a child that takes over the default loop, and must be able to close it. */
static pid_t fork_with_loop(void (*body)(void)) {
  pid_t pid = fork_watched();
  if (pid != 0) return pid;
  OK(uv_loop_fork(L));
  body();
  close_loop(L);
  exit(0);
}

/* The two sides take turns through this pair of sockets. */
enum side { PARENT, CHILD };
static int baton[2];
static void make_baton(void) { OK(socketpair(AF_UNIX, SOCK_STREAM, 0, baton)); }
static void pass_baton(enum side self) { put(baton[self], "!"); }
static void await_baton(enum side self) { expect_bytes(baton[self], "!"); }

static void count_timeout(uv_timer_t* timer) { timeouts++; }
static void expect_timer_on_a_new_loop(void) {
  uv_loop_t loop;
  uv_timer_t timer;
  timeouts = 0;
  OK(uv_loop_init(&loop));
  OK(uv_timer_init(&loop, &timer));
  OK(uv_timer_start(&timer, count_timeout, 1, 0));
  OK(uv_run(&loop, UV_RUN_DEFAULT));
  EQ(timeouts, 1);
  close_loop(&loop);
}
static void expect_inherited_timer(void) {
  timeouts = 0;
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(timeouts, 1);
  expect_timer_on_a_new_loop();
}
SCENARIO(fork_timer) {
  static uv_timer_t timer;
  expect_timer_on_a_new_loop();
  OK(uv_timer_init(L, &timer));
  OK(uv_timer_start(&timer, count_timeout, 5, 0));
  expect_clean_exit(fork_with_loop(expect_inherited_timer));
  expect_inherited_timer();
}

/* Descriptors. */

static void read_greeting(uv_poll_t* handle, int status, int events) {
  OK(status);
  EQ(events, UV_READABLE);
  expect_bytes(sockets[0], "hello");
  uv_close(HANDLE(handle), NULL);
  polls++;
}
static void make_watcher(void) {
  OK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
  OK(uv_poll_init(L, &watcher, sockets[0]));
}
static void start_watcher(void) { OK(uv_poll_start(&watcher, UV_READABLE, read_greeting)); }
static void expect_greeting(void) {
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(polls, 1);
}
static void start_and_expect_greeting(void) {
  start_watcher();
  expect_greeting();
}

SCENARIO(fork_socketpair) {
  make_watcher();
  pid_t pid = fork_with_loop(start_and_expect_greeting);
  put(sockets[1], "hello");
  expect_clean_exit(pid);
}

SCENARIO(fork_socketpair_started) {
  make_watcher();
  start_watcher();
  EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  pid_t pid = fork_with_loop(expect_greeting);
  uv_close(HANDLE(&watcher), NULL);
  OK(uv_run(L, UV_RUN_DEFAULT));
  put(sockets[1], "hello");
  expect_clean_exit(pid);
  OK(polls);
}

SCENARIO(child_that_closes_its_handles_leaves_the_parent_watching) {
  make_watcher();
  start_watcher();
  make_file("file", "", 0600);
  start_watch(&watch, "file");
  take_turns();
  expect_clean_exit(fork_with_loop(take_turns));
  put(sockets[1], "hello");
  RUN_UNTIL(polls == 1);
  append_to("file", "x");
  expect_events(&watch, "change:file");
}

/* Signals. */

static void count_signal(uv_signal_t* handle, int number) {
  EQ(number, SIGUSR1);
  signals++;
}
static void listen_for_signal(void) {
  make_baton();
  OK(uv_signal_init(L, &listener));
  OK(uv_signal_start(&listener, count_signal, SIGUSR1));
}
static void signal_the_child(void (*body)(void)) {
  listen_for_signal();
  pid_t pid = fork_with_loop(body);
  await_baton(PARENT);
  OK(kill(pid, SIGUSR1));
  run_for(10);
  pass_baton(PARENT);
  expect_clean_exit(pid);
  take_turns();
  OK(signals);
}

static void wait_without_running(void) {
  CHECK(uv_loop_alive(L));
  pass_baton(CHILD);
  await_baton(CHILD);
  OK(signals);
}
static void wait_and_take_signal(void) {
  wait_without_running();
  uv_run(L, UV_RUN_ONCE);
  EQ(signals, 1);
}
static void wait_and_exit(void) {
  wait_without_running();
  exit(0);
}
SCENARIO(fork_signal_to_child) { signal_the_child(wait_and_take_signal); }
SCENARIO(fork_signal_to_child_closed) { signal_the_child(wait_and_exit); }

static void close_listener(void) {
  uv_close(HANDLE(&listener), note_closed);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(handles_closed, 1);
  OK(signals);
}
SCENARIO(fork_close_signal_in_child) {
  listen_for_signal();
  OK(raise(SIGUSR1));
  expect_clean_exit(fork_with_loop(close_listener));
  uv_run(L, UV_RUN_ONCE);
  EQ(signals, 1);
}

static void count_own_signal_only(void) {
  raise(SIGUSR1);
  take_turns();
  EQ(signals, 1);
}
SCENARIO(signal_pending_at_the_fork_belongs_to_the_parent) {
  listen_for_signal();
  OK(raise(SIGUSR1));
  expect_clean_exit(fork_with_loop(count_own_signal_only));
  take_turns();
  EQ(signals, 1);
}

/* File events. */

static const char* watched_path;
static void expect_watching_works(uv_loop_t* loop) {
  start_watch_on(loop, &watch, watched_path);
  append_to("file", "x");
  expect_events(&watch, "change:file");
  uv_close(HANDLE(&watch), NULL);
  OK(uv_run(loop, UV_RUN_DEFAULT));
}

/* `use` must work before the fork, and in the child on a new loop and then on the old one. */
static void use_on_both_sides(void (*use)(uv_loop_t*)) {
  uv_loop_t loop;
  use(L);
  pid_t pid = fork_watched();
  if (pid == 0) {
    OK(uv_loop_init(&loop));
    use(&loop);
    OK(uv_loop_close(&loop));
    OK(uv_loop_fork(L));
    use(L);
    OK(uv_loop_close(L));
    exit(0);
  }
  expect_clean_exit(pid);
  use(L);
}
static void watch_on_both_sides(const char* path) {
  watched_path = path;
  make_file("file", "", 0600);
  use_on_both_sides(expect_watching_works);
}
SCENARIO(fork_fs_events_child) { watch_on_both_sides("file"); }
SCENARIO(fork_fs_events_child_dir) { watch_on_both_sides("."); }

static void change_and_see(void) {
  append_to("file", "x");
  expect_events(&watch, "change:file");
}
SCENARIO(fork_fs_events_file_parent_child) {
  make_file("file", "", 0600);
  start_watch(&watch, "file");
  expect_clean_exit(fork_with_loop(change_and_see));
  expect_events(&watch, "change:file");
}

/* The pool and async handles. */

static void run_job(uv_work_t* job) { jobs_run++; }
static void finish_job(uv_work_t* job, int status) {
  OK(status);
  jobs_finished++;
}
static void expect_pool_works(uv_loop_t* loop) {
  uv_work_t job;
  jobs_run = jobs_finished = 0;
  OK(uv_queue_work(loop, &job, run_job, finish_job));
  OK(uv_run(loop, UV_RUN_DEFAULT));
  EQ(jobs_run, 1);
  EQ(jobs_finished, 1);
}
SCENARIO(fork_threadpool_queue_work_simple) { use_on_both_sides(expect_pool_works); }

static uv_async_t async;
static void count_wake_up(uv_async_t* handle) { wake_ups++; }
static void send_later(void* unused) {
  usleep(5000);
  OK(uv_async_send(&async));
}
static void expect_wake_up(void) {
  uv_thread_t sender;
  OK(uv_thread_create(&sender, send_later, NULL));
  RUN_UNTIL(wake_ups == 1);
  OK(uv_thread_join(&sender));
}
static void expect_wake_up_and_leave_one_pending(void) {
  expect_wake_up();
  OK(uv_async_send(&async));
  _exit(0);
}
SCENARIO(async_handles_wake_their_own_side) {
  OK(uv_async_init(L, &async, count_wake_up));
  take_turns();
  expect_clean_exit(fork_with_loop(expect_wake_up_and_leave_one_pending));
  CHECK(!ready(uv_backend_fd(L), POLLIN, 0));
  expect_wake_up();
}

/* Children, and what a fork costs. */

static void expect_spawning_works(uv_loop_t* loop) {
  static struct child child;
  uv_process_options_t options = {SHELL("exit 7"), .exit_cb = note_exit};
  child.exits = 0;
  OK(uv_spawn(loop, &child.process, &options));
  OK(uv_run(loop, UV_RUN_DEFAULT));
  EQ(child.exits, 1);
  EQ(child.status, 7);
  uv_close(HANDLE(&child), NULL);
  OK(uv_run(loop, UV_RUN_DEFAULT));
}
SCENARIO(both_sides_can_spawn) { use_on_both_sides(expect_spawning_works); }

static int descriptors_of_parent;
static void expect_no_more_descriptors(void) {
  take_turns();
  LE(descriptors_in_use(), descriptors_of_parent);
}
SCENARIO(loop_fork_closes_what_it_replaces) {
  listen_for_signal();
  start_watch(&watch, ".");
  OK(uv_async_init(L, &async, count_wake_up));
  take_turns();
  descriptors_of_parent = descriptors_in_use();
  expect_clean_exit(fork_with_loop(expect_no_more_descriptors));
}

/* Holds up a pool thread just after it has woken the loop. */
static atomic_int wakes_are_slow, wakes_under_way;
ssize_t write(int fd, const void* bytes, size_t size) {
  int is_slow = wakes_are_slow && gettid() != getpid();
  wakes_under_way += is_slow;
  ssize_t result = syscall(SYS_write, fd, bytes, size);
  if (is_slow) usleep(50000);
  wakes_under_way -= is_slow;
  return result;
}
static void outlast_a_spin(uv_work_t* work) { usleep(20000); }
/* A daemon whose parent is done with the loop often goes on without uv_loop_fork. */
static void closing_an_inherited_loop_waits_for_its_waker(void) {
  uv_loop_t loop;
  uv_work_t work;
  OK(uv_loop_init(&loop));
  pid_t pid = fork_watched();
  if (pid == 0) {
    wakes_are_slow = 1;
    OK(uv_queue_work(&loop, &work, outlast_a_spin, NULL));
    OK(uv_run(&loop, UV_RUN_DEFAULT));
    OK(uv_loop_close(&loop));
    OK(wakes_under_way);
    _exit(0);
  }
  expect_clean_exit(pid);
  OK(uv_loop_close(&loop));
}

static uv_fs_poll_t poller;
static int differences;
static uv_sem_t gate;
static void count_difference(uv_fs_poll_t* handle, int status, const uv_stat_t* before,
                             const uv_stat_t* after) {
  EQ(status, differences++ == 0 ? UV_ENOENT : 0);
}
static void expect_differences(void) {
  RUN_UNTIL(differences == 1);
  make_file("polled", "", 0600);
  RUN_UNTIL(differences == 2);
  OK(uv_fs_poll_stop(&poller));
  OK(unlink("polled"));
}
static void fork_again(void) { expect_clean_exit(fork_with_loop(expect_differences)); }
static void only_close(void) {}
static void wait_at_gate(uv_work_t* work) { uv_sem_wait(&gate); }
static void open_gate(uv_work_t* work) { uv_sem_post(&gate); }

/* The pool's one thread has either not come to the poll, or has posted its result. */
static void fork_during_a_poll(int is_posted) {
  uv_loop_t other;
  uv_work_t work;
  OK(setenv("UV_THREADPOOL_SIZE", "1", 1));
  OK(uv_sem_init(&gate, 0) || uv_loop_init(&other) || uv_fs_poll_init(L, &poller));
  if (!is_posted) OK(uv_queue_work(&other, &work, wait_at_gate, NULL));
  OK(uv_fs_poll_start(&poller, count_difference, "polled", 1));
  if (is_posted) OK(uv_queue_work(&other, &work, open_gate, NULL));
  if (is_posted) uv_sem_wait(&gate);
  expect_clean_exit(fork_with_loop(expect_differences));
  expect_clean_exit(fork_with_loop(only_close));
  expect_clean_exit(fork_with_loop(fork_again));
  uv_sem_post(&gate);
  expect_differences();
  close_loop(&other);
  close_loop(L);
}
static void poller_goes_on_in_a_child_forked_before_its_stat(void) { fork_during_a_poll(0); }
static void poller_goes_on_in_a_child_forked_after_its_stat(void) { fork_during_a_poll(1); }

/* Programs call it in code that both sides run. */
static void loop_fork_without_a_fork_loses_no_request(void) {
  static uv_work_t job;
  for (int round = 0; round < 2000; round++) {
    OK(uv_queue_work(L, &job, do_nothing, NULL));
    OK(uv_loop_fork(L));
    OK(uv_run(L, UV_RUN_DEFAULT));
  }
}

static const struct test_case cases[] = {
  CASE(fork_timer),
  CASE(fork_socketpair),
  CASE(fork_socketpair_started),
  CASE(child_that_closes_its_handles_leaves_the_parent_watching),
  CASE(fork_signal_to_child),
  CASE(fork_signal_to_child_closed),
  CASE(fork_close_signal_in_child),
  CASE(signal_pending_at_the_fork_belongs_to_the_parent),
  CASE(fork_fs_events_child),
  CASE(fork_fs_events_child_dir),
  CASE(fork_fs_events_file_parent_child),
  CASE(fork_threadpool_queue_work_simple),
  CASE(async_handles_wake_their_own_side),
  CASE(both_sides_can_spawn),
  CASE(loop_fork_without_a_fork_loses_no_request),
  CASE(loop_fork_closes_what_it_replaces),
  CASE(closing_an_inherited_loop_waits_for_its_waker),
  CASE(poller_goes_on_in_a_child_forked_before_its_stat),
  CASE(poller_goes_on_in_a_child_forked_after_its_stat),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
