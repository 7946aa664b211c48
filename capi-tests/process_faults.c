/* Ordinary faults around children, signals and file events. */
#include "children.h"
#include "sandbox.h"
#include "watches.h"

static struct child child;
static int caught[NSIG];

static void count_signal(uv_signal_t* handle, int number) { caught[number]++; }
static void listen_for(int number, uv_signal_cb callback) {
  static uv_signal_t listeners[NSIG];
  OK(uv_signal_init(L, listeners + number));
  OK(uv_signal_start(listeners + number, callback, number));
}

static void give_up(uv_timer_t* timer) { FAIL("%s", (char*) timer->data); }
static void fail_if_stuck(const char* complaint) {
  static uv_timer_t deadline;
  OK(uv_timer_init(L, &deadline));
  deadline.data = (char*) complaint;
  uv_update_time(L);
  OK(uv_timer_start(&deadline, give_up, 3000 * slowdown, 0));
  uv_unref(HANDLE(&deadline));
}

/* Floods. */

SCENARIO(signal_flood_hides_no_child_exit) {
  listen_for(SIGUSR1, count_signal);
  OK(SPAWN(&child, SLEEPER));
  for (int i = 0; i < 10000; i++) OK(raise(SIGUSR1));
  OK(uv_process_kill(&child.process, SIGKILL));
  await_death(child.process.pid);
  fail_if_stuck("the exit was lost");
  expect_end(&child, 0, SIGKILL);
  LE(1, caught[SIGUSR1]);
}

SCENARIO(signal_flood_hides_no_other_signal_on_any_loop) {
  uv_loop_t other;
  uv_signal_t noisy, quiet;
  listen_for(SIGUSR1, count_signal);
  OK(uv_loop_init(&other));
  OK(uv_signal_init(&other, &noisy));
  OK(uv_signal_init(&other, &quiet));
  OK(uv_signal_start(&noisy, count_signal, SIGUSR1));
  OK(uv_signal_start(&quiet, count_signal, SIGUSR2));
  listen_for(SIGUSR2, count_signal);
  for (int i = 0; i < 10000; i++) OK(raise(SIGUSR1));
  OK(raise(SIGUSR2));
  for (int turn = 0; turn < 20000 && caught[SIGUSR2] < 2; turn++) {
    uv_run(&other, UV_RUN_NOWAIT);
    uv_run(L, UV_RUN_NOWAIT);
  }
  EQ(caught[SIGUSR2], 2);
  close_loop(&other);
}

/* Each callback causes another event, until a timer and a child's exit have both come through. */
static int echoes_left = 100000, timer_fired;
static int flood_goes_on(void) {
  if (--echoes_left == 0) FAIL("timer fired: %d, exit reported: %d", timer_fired, child.exits);
  return !timer_fired || !child.exits;
}
static void mark_timer(uv_timer_t* timer) { timer_fired = 1; }
static void expect_progress_during_flood(void) {
  static uv_timer_t timer;
  OK(SPAWN(&child, PROGRAM("true")));
  await_death(child.process.pid);
  uv_update_time(L);
  OK(uv_timer_init(L, &timer));
  OK(uv_timer_start(&timer, mark_timer, 5, 0));
  RUN_UNTIL(timer_fired && child.exits);
}

static void raise_again(uv_signal_t* handle, int number) {
  if (flood_goes_on()) OK(raise(number));
}
SCENARIO(endless_signals_starve_nothing) {
  listen_for(SIGUSR1, raise_again);
  for (int i = 0; i < 500; i++) OK(raise(SIGUSR1));
  expect_progress_during_flood();
}

static int busy_file;
static void write_again(uv_fs_event_t* handle, const char* name, int events, int status) {
  if (flood_goes_on()) EQ(pwrite(busy_file, "x", 1, 0), 1);
}
SCENARIO(endless_file_events_starve_nothing) {
  static uv_fs_event_t watcher;
  busy_file = open("busy", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  OK(uv_fs_event_init(L, &watcher));
  OK(uv_fs_event_start(&watcher, write_again, "busy", 0));
  put(busy_file, "x");
  expect_progress_during_flood();
}

/* Two files in turn, because the kernel merges an event with an equal one before it. */
static void overflow_the_event_queue(void) {
  int limit = atoi(text_in("/proc/sys/fs/inotify/max_queued_events"));
  if (limit > 100000) SKIP("the event queue is too long to fill");
  int files[] = {creat("noisy/a", 0600), creat("noisy/b", 0600)};
  for (int i = 0; i < limit + 100; i++) EQ(pwrite(files[i % 2], "x", 1, 0), 1);
  fail_if_stuck("the overflow was not reported");
}
static void start_watchers(uv_fs_event_t** watchers, int count, uv_fs_event_cb callback) {
  OK(mkdir("noisy", 0700));
  OK(mkdir("quiet", 0700));
  for (int i = 0; i < count; i++) {
    watchers[i] = guarded(sizeof(uv_fs_event_t));
    watchers[i]->data = NULL;
    OK(uv_fs_event_init(L, watchers[i]));
    OK(uv_fs_event_start(watchers[i], callback, i == 0 ? "noisy" : "quiet", 0));
  }
}

static uv_fs_event_t* watchers[3];
static int overflows, later_events;
static void note_overflow(uv_fs_event_t* handle, const char* name, int events, int status) {
  OK(status);
  if (name != NULL) {
    later_events += strcmp(name, "later") == 0;
    return;
  }
  CHECK(handle->data == NULL);
  handle->data = handle;
  overflows++;
}
SCENARIO(event_overflow_reaches_every_watcher_and_watching_goes_on) {
  start_watchers(watchers, COUNT(watchers), note_overflow);
  overflow_the_event_queue();
  RUN_UNTIL(overflows == COUNT(watchers));
  make_file("quiet/later", "", 0600);
  RUN_UNTIL(later_events == 2);
}

static void close_all_at_overflow(uv_fs_event_t* handle, const char* name, int events, int status) {
  if (name != NULL) return;
  OK(overflows++);
  for (int i = 0; i < COUNT(watchers); i++) uv_close(HANDLE(watchers[i]), retire_handle);
}
SCENARIO(overflow_callback_closes_every_watcher) {
  start_watchers(watchers, COUNT(watchers), close_all_at_overflow);
  overflow_the_event_queue();
  RUN_UNTIL(retired_handles == COUNT(watchers));
}

/* Children that the program, or the kernel, takes away. */

SCENARIO(stolen_child_has_a_negative_status_and_others_keep_theirs) {
  static struct child stolen;
  OK(SPAWN(&stolen, SHELL("exit 3")));
  OK(SPAWN(&child, SHELL("exit 4")));
  EQ(waitpid(stolen.process.pid, NULL, 0), stolen.process.pid);
  fail_if_stuck("the stolen child was never reported");
  expect_end(&child, 4, 0);
  RUN_UNTIL(stolen.exits == 1);
  LE(stolen.status, -1);
  OK(stolen.signal);
  EQ(uv_process_kill(&stolen.process, 0), UV_ESRCH);
  OK(uv_loop_alive(L));
}

/* A program inherits this from a parent that ignores SIGCHLD. */
BY_BOTH_ROUTES(sigchld_ignored_before_the_spawn_loses_no_status) {
  signal(SIGCHLD, SIG_IGN);
  OK(SPAWN(&child, SHELL("exit 3")));
  expect_end(&child, 3, 0);
  EQ(SPAWN_ERROR(PROGRAM("./missing")), UV_ENOENT);
}

/* The child outlasts the loop's falling asleep, and no timer hides a lost wake-up. */
static void spawn_dawdler(void) { OK(SPAWN(&child, SHELL("sleep 0.1; exit 3"))); }
static void own_handler(int signal) {}

SCENARIO(sigchld_ignored_after_the_spawn_gives_a_negative_status) {
  spawn_dawdler();
  signal(SIGCHLD, SIG_IGN);
  RUN_UNTIL(child.exits == 1);
  /* On a crowded machine the child may have ended first. */
  CHECK(child.status == UV_ESRCH || child.status == 3);
}
SCENARIO(sigchld_taken_over_after_the_spawn_loses_no_status) {
  spawn_dawdler();
  uv_run(L, UV_RUN_NOWAIT);
  signal(SIGCHLD, own_handler);
  expect_end(&child, 3, 0);
}
SCENARIO(sigchld_taken_over_in_a_loop_that_never_sleeps) {
  spawn_dawdler();
  signal(SIGCHLD, own_handler);
  while (child.exits == 0) uv_run(L, UV_RUN_NOWAIT);
  EQ(child.status, 3);
}
static void block_sigchld(void) {
  sigset_t set;
  OK(sigemptyset(&set) || sigaddset(&set, SIGCHLD) || sigprocmask(SIG_BLOCK, &set, NULL));
}
SCENARIO(sigchld_blocked_loses_no_status) {
  block_sigchld();
  spawn_dawdler();
  expect_end(&child, 3, 0);
}
SCENARIO(sigchld_blocked_bounds_the_sleep_of_an_embedding_host) {
  run_for(1);
  block_sigchld();
  spawn_dawdler();
  LE(0, uv_backend_timeout(L));
  expect_end(&child, 3, 0);
}
SCENARIO(running_child_sets_no_timeout) {
  OK(SPAWN(&child, SLEEPER));
  uv_run(L, UV_RUN_NOWAIT);
  EQ(uv_backend_timeout(L), -1);
  OK(uv_process_kill(&child.process, SIGKILL));
  expect_end(&child, 0, SIGKILL);
}

SCENARIO(sigchld_listener_of_the_program_does_not_disturb_reaping) {
  static uv_signal_t listener;
  OK(uv_signal_init(L, &listener));
  OK(uv_signal_start_oneshot(&listener, count_signal, SIGCHLD));
  OK(SPAWN(&child, SHELL("exit 3")));
  RUN_UNTIL(caught[SIGCHLD] == 1);
  expect_end(&child, 3, 0);
  OK(SPAWN(&child, SLEEPER));
  OK(uv_signal_start(&listener, count_signal, SIGCHLD));
  OK(uv_signal_stop(&listener));
  OK(uv_process_kill(&child.process, SIGKILL));
  expect_end(&child, 0, SIGKILL);
}

/* Signal 0 only probes: a real one might go to the caller's whole process group. */
BY_BOTH_ROUTES(killing_after_any_failed_spawn_gives_esrch) {
  EQ(SPAWN(&child, PROGRAM("true"), .cwd = "missing"), UV_ENOENT);
  EQ(uv_process_kill(&child.process, 0), UV_ESRCH);
  OK(uv_process_get_pid(&child.process));
  release(&child);
  EQ(SPAWN(&child, PROGRAM("true"), STDIO(inherit(-1))), UV_EINVAL);
  EQ(uv_process_kill(&child.process, 0), UV_ESRCH);
  OK(uv_process_get_pid(&child.process));
  release(&child);
}

/* Resources. */

BY_BOTH_ROUTES(spawn_short_of_descriptors_fails_cleanly_and_recovers) {
  static struct channel input, output;
  SAME_TEXT(OUTPUT_OF(PROGRAM("true")), "");
  int descriptors = descriptors_in_use(), result;
  exhaust_fds(0);
  do {
    result = SPAWN(&child, PROGRAM("echo", "room"), STDIO(TO_CHILD(&input), FROM_CHILD(&output)));
    if (result == 0) break;
    EQ(result, UV_EMFILE);
    release(&child);
    release(&output);
    release(&input);
    release_fds(1);
  } while (hoarded > 0);
  OK(result);
  release(&input);
  SAME_TEXT(read_to_end(&output), "room\n");
  expect_end(&child, 0, 0);
  release_fds(hoarded);
  EQ(descriptors_in_use(), descriptors);
}

BY_BOTH_ROUTES(spawn_at_the_process_limit_fails_cleanly_and_recovers) {
  struct rlimit normal;
  give_up_root();
  OK(getrlimit(RLIMIT_NPROC, &normal));
  set_limit(RLIMIT_NPROC, 0);
  EQ(SPAWN_ERROR(PROGRAM("/bin/true")), UV_EAGAIN);
  OK(setrlimit(RLIMIT_NPROC, &normal));
  SAME_TEXT(OUTPUT_OF(SHELL("echo room")), "room\n");
}

BY_BOTH_ROUTES(spawn_with_all_standard_descriptors_closed) {
  static struct channel input, output;
  uv_stdio_container_t stdio[] = {TO_CHILD(&input), FROM_CHILD(&output), IGNORED};
  int original = fcntl(2, F_DUPFD_CLOEXEC, 3);
  SAME_TEXT(OUTPUT_OF(PROGRAM("true")), "");
  for (int fd = 0; fd <= 2; fd++) OK(close(fd));
  int result = SPAWN(&child, SHELL("read word; echo noise >&2 && echo $word"), .stdio = stdio,
                     .stdio_count = COUNT(stdio));
  if (fcntl(2, F_GETFD) < 0) EQ(dup2(original, 2), 2);
  OK(result);
  tell(&input, text("heard\n"));
  SAME_TEXT(read_to_end(&output), "heard\n");
  expect_end(&child, 0, 0);
}

SCENARIO(loop_fork_survives_a_watched_file_that_is_gone) {
  static struct watch gone, kept;
  make_file("gone", "", 0600);
  make_file("kept", "", 0600);
  start_watch(&gone, "gone");
  start_watch(&kept, "kept");
  OK(unlink("gone"));
  pid_t pid = fork_watched();
  if (pid == 0) {
    int result = uv_loop_fork(L);
    CHECK(result == 0 || result == UV_ENOENT);
    CHECK(result != 0 || uv_is_active(HANDLE(&kept)));
    close_loop(L);
    _exit(0);
  }
  expect_clean_exit(pid);
}

static int allocations_left = INT_MAX;
static void* rationed_malloc(size_t size) { return allocations_left-- > 0 ? malloc(size) : NULL; }

/* Nothing is closed or initialized between the tries. */
BY_BOTH_ROUTES(spawn_short_of_means_can_be_repeated_as_it_was) {
  static struct channel output;
  OK(uv_replace_allocator(rationed_malloc, realloc, calloc, free));
  uv_process_options_t options = {PROGRAM("echo", "room"), STDIO(IGNORED, FROM_CHILD(&output))};
  int result, ration = 0;
  exhaust_fds(0);
  do {
    allocations_left = ration;
    result = spawn_child(&child, options);
    if (result == UV_EMFILE) release_fds(1);
    else ration++;
  } while (result == UV_EMFILE || result == UV_ENOMEM);
  allocations_left = INT_MAX;
  OK(result);
  LE(2, ration);
  SAME_TEXT(read_to_end(&output), "room\n");
  expect_end(&child, 0, 0);
  OK(uv_loop_close(L));
}

static void count_refusal(uv_fs_event_t* handle, const char* name, int events, int status) {
  EQ(status, UV_ENOSPC);
  ++*(int*) handle->data;
}
SCENARIO(recursive_watch_that_cannot_be_polled_is_told_and_does_not_spin) {
  static uv_fs_event_t handle;
  static int refusals;
  handle.data = &refusals;
  OK(uv_fs_event_init(L, &handle));
  OK(uv_fs_event_start(&handle, count_refusal, ".", UV_FS_EVENT_RECURSIVE));
  refuse_system_call(SYS_epoll_ctl, ENOSPC);
  RUN_UNTIL(refusals > 0);
  expect_quiet_loop();
}

static const struct test_case cases[] = {
  CASE(signal_flood_hides_no_child_exit),
  CASE(signal_flood_hides_no_other_signal_on_any_loop),
  CASE(endless_signals_starve_nothing),
  CASE(endless_file_events_starve_nothing),
  CASE(event_overflow_reaches_every_watcher_and_watching_goes_on),
  CASE(overflow_callback_closes_every_watcher),
  CASE(stolen_child_has_a_negative_status_and_others_keep_theirs),
  CASE(sigchld_ignored_before_the_spawn_loses_no_status),
  CASE(sigchld_ignored_after_the_spawn_gives_a_negative_status),
  CASE(sigchld_taken_over_after_the_spawn_loses_no_status),
  CASE(sigchld_taken_over_in_a_loop_that_never_sleeps),
  CASE(sigchld_blocked_loses_no_status),
  CASE(sigchld_blocked_bounds_the_sleep_of_an_embedding_host),
  CASE(running_child_sets_no_timeout),
  CASE(sigchld_listener_of_the_program_does_not_disturb_reaping),
  CASE(killing_after_any_failed_spawn_gives_esrch),
  CASE(spawn_short_of_descriptors_fails_cleanly_and_recovers),
  CASE(spawn_at_the_process_limit_fails_cleanly_and_recovers),
  CASE(spawn_with_all_standard_descriptors_closed),
  CASE(loop_fork_survives_a_watched_file_that_is_gone),
  CASE(spawn_short_of_means_can_be_repeated_as_it_was),
  CASE(recursive_watch_that_cannot_be_polled_is_told_and_does_not_spin),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
