/* The pool when its threads are blocked, and when the process exits. */
#include "scenario.h"
#include <netdb.h>

enum { WORKERS = 4 };
static uv_fs_t requests[400];
static uv_work_t jobs[16];
static int submitted, queued, requests_done, jobs_done, lookups_done;
static atomic_int jobs_started, lookups_blocked;
static uv_sem_t gate;

static uv_fs_t* next_request(void) { return requests + submitted++; }
static void request_done(uv_fs_t* request) {
  LE(0, request->result);
  uv_fs_req_cleanup(request);
  requests_done++;
}
static void job_done(uv_work_t* job, int status) { jobs_done++; }
static void queue(uv_work_cb work, char* data) {
  jobs[queued].data = data;
  OK(uv_queue_work(L, jobs + queued++, work, job_done));
}

static void wait_at_gate(uv_work_t* job) {
  jobs_started++;
  uv_sem_wait(&gate);
}
static void queue_gated_jobs(int count) {
  OK(uv_sem_init(&gate, 0));
  for (int i = 0; i < count; i++) queue(wait_at_gate, NULL);
}
static void open_gate(void) {
  for (int i = 0; i < queued; i++) uv_sem_post(&gate);
  RUN_UNTIL(jobs_done == queued);
}

/* Each read waits for one byte from the returned descriptor. */
static int queue_blocked_reads(int count) {
  static char bytes[COUNT(requests)];
  int ends[2];
  OK(pipe(ends));
  for (int i = 0; i < count; i++) {
    uv_buf_t buffer = uv_buf_init(bytes + i, 1);
    OK(uv_fs_read(L, next_request(), ends[0], &buffer, 1, -1, request_done));
  }
  return ends[1];
}
static void queue_blocked_opens(int count, int flags) {
  OK(mkfifo("fifo", 0600));
  for (int i = 0; i < count; i++)
    OK(uv_fs_open(L, next_request(), "fifo", flags, 0600, request_done));
}

/* Stands in for libc's, so that a lookup can hang with no name server involved. */
int getaddrinfo(const char* host, const char* service, const struct addrinfo* hints,
                struct addrinfo** found) {
  if (strcmp(host, "127.0.0.1") == 0) {
    __typeof__(&getaddrinfo) real = dlsym(RTLD_NEXT, "getaddrinfo");
    return real(host, service, hints, found);
  }
  lookups_blocked++;
  for (;;) pause();
}
static void lookup_done(uv_getaddrinfo_t* request, int status, struct addrinfo* found) {
  OK(status);
  uv_freeaddrinfo(found);
  lookups_done++;
}
static void look_up(const char* host) {
  static uv_getaddrinfo_t lookup;
  struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST};
  OK(uv_getaddrinfo(L, &lookup, lookup_done, host, NULL, &numeric));
}

/* Exit. */

/* Runs `body` and then exit(0) in a child, which must end by itself. */
static void expect_exit_after(void (*body)(void)) {
  pid_t pid = fork_watched();
  if (pid == 0) {
    body();
    exit(0);
  }
  expect_clean_exit(pid);
}

static void mark_slowly(uv_work_t* job) {
  usleep(30000);
  make_file(job->data, "finished", 0600);
}
static void queue_slow_jobs(void) {
  static char* names[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8"};
  for (int i = 0; i < COUNT(names); i++) queue(mark_slowly, names[i]);
}
static void exit_finishes_running_and_queued_work(void) {
  expect_exit_after(queue_slow_jobs);
  for (char name[] = "0"; name[0] <= '8'; name[0]++) SAME_TEXT(text_in(name), "finished");
}

static void queue_changes(void) {
  uv_buf_t message = text("written");
  make_file("source", "copied", 0600);
  make_file("old", "renamed", 0600);
  make_file("doomed", "", 0600);
  make_file("long", "cut here", 0600);
  make_file("private", "", 0644);
  OK(uv_fs_write(L, next_request(), creat("log", 0600), &message, 1, -1, request_done));
  OK(uv_fs_copyfile(L, next_request(), "source", "copy", 0, request_done));
  OK(uv_fs_rename(L, next_request(), "old", "new", request_done));
  OK(uv_fs_unlink(L, next_request(), "doomed", request_done));
  OK(uv_fs_ftruncate(L, next_request(), open("long", O_WRONLY), 3, request_done));
  OK(uv_fs_chmod(L, next_request(), "private", 0400, request_done));
  OK(uv_fs_mkdir(L, next_request(), "folder", 0700, request_done));
  OK(uv_fs_symlink(L, next_request(), "source", "link", 0, request_done));
  OK(uv_fs_open(L, next_request(), "created", O_WRONLY | O_CREAT, 0600, request_done));
}
static void expect_changes(void) {
  struct stat facts;
  SAME_TEXT(text_in("log"), "written");
  SAME_TEXT(text_in("copy"), "copied");
  SAME_TEXT(text_in("new"), "renamed");
  SAME_TEXT(text_in("long"), "cut");
  OK(stat("private", &facts));
  EQ(facts.st_mode, S_IFREG | 0400);
  CHECK(!is_present("doomed"));
  CHECK(is_present("folder"));
  CHECK(is_present("link"));
  CHECK(is_present("created"));
}

static void queue_changes_behind_slow_jobs(void) {
  queue_slow_jobs();
  queue_changes();
}
static void exit_finishes_requests_that_change_files(void) {
  expect_exit_after(queue_changes_behind_slow_jobs);
  expect_changes();
}

static void queue_changes_behind_blocked_reads(void) {
  queue_blocked_reads(2 * WORKERS);
  queue_changes();
}
static void exit_finishes_changes_that_wait_behind_blocked_requests(void) {
  expect_exit_after(queue_changes_behind_blocked_reads);
  expect_changes();
}
static void exit_finishes_changes_that_wait_behind_the_only_worker(void) {
  OK(setenv("UV_THREADPOOL_SIZE", "1", 1));
  expect_exit_after(queue_changes_behind_blocked_reads);
  expect_changes();
}

static void queue_job_behind_blocked_opens(void) {
  queue_blocked_opens(WORKERS, O_RDONLY);
  usleep(10000);
  queue(mark_slowly, "mark");
}
static void exit_finishes_work_that_waits_behind_blocked_requests(void) {
  expect_exit_after(queue_job_behind_blocked_opens);
  SAME_TEXT(text_in("mark"), "finished");
}

static void block_in_read(void) {
  queue_blocked_reads(1);
  run_for(30);
}
static void exit_does_not_wait_for_a_blocked_read(void) { expect_exit_after(block_in_read); }

static void block_in_open_for_writing(void) {
  queue_blocked_opens(1, O_WRONLY | O_CREAT | O_TRUNC);
  run_for(30);
}
static void exit_does_not_wait_for_a_blocked_open_for_writing(void) {
  expect_exit_after(block_in_open_for_writing);
}

static void block_in_lookup(void) {
  look_up("stuck.invalid");
  AWAIT(lookups_blocked == 1);
}
static void exit_does_not_wait_for_a_blocked_lookup(void) { expect_exit_after(block_in_lookup); }

static void exit_at_gate(uv_work_t* job) {
  uv_sem_wait(&gate);
  exit(0);
}
static void exit_from_a_worker(void) {
  OK(uv_sem_init(&gate, 0));
  queue(exit_at_gate, NULL);
  queue_changes_behind_slow_jobs();
  uv_sem_post(&gate);
  for (;;) pause();
}
static void exit_from_a_pool_thread_finishes_the_other_work(void) {
  expect_exit_after(exit_from_a_worker);
  expect_changes();
  EQ(entries_in("."), 9 + 9);
}

static void leave_the_pool_alone(void) {}
static void queue_job_on_a_new_loop(void) {
  static uv_loop_t loop;
  static uv_work_t job = {.data = "of the child"};
  OK(uv_loop_init(&loop));
  OK(uv_queue_work(&loop, &job, mark_slowly, NULL));
}
SCENARIO(exit_in_a_forked_child_leaves_the_parents_work_alone) {
  OK(setenv("UV_THREADPOOL_SIZE", "1", 1));
  queue_gated_jobs(1);
  AWAIT(jobs_started == 1);
  queue(mark_slowly, "of the parent");
  OK(uv_fs_mkdir(L, next_request(), "folder", 0700, request_done));
  expect_exit_after(leave_the_pool_alone);
  expect_exit_after(queue_job_on_a_new_loop);
  SAME_TEXT(text_in("of the child"), "finished");
  EQ(entries_in("."), 1);
  open_gate();
  RUN_UNTIL(requests_done == 1);
  EQ(entries_in("."), 3);
}

/* Relief threads. */


/* Runs the loop until `condition` holds, for at most `seconds`. */
#define WITHIN(seconds, condition) do { int64_t end_ = wall_ms() + 1000 * slowdown * (seconds); \
  while (!(condition)) { \
    if (wall_ms() > end_) FAIL("never became true: %s", #condition); \
    run_for(20); \
  } } while (0)

/* Nothing else wakes the loop here: the relief must come of its own accord. */
SCENARIO(requests_and_lookups_get_past_long_jobs) {
  queue_gated_jobs(WORKERS);
  AWAIT(jobs_started == WORKERS);
  OK(uv_fs_mkdir(L, next_request(), "folder", 0700, request_done));
  RUN_UNTIL(requests_done == 1);
  look_up("127.0.0.1");
  RUN_UNTIL(lookups_done == 1);
  open_gate();
}

SCENARIO(blocked_relief_threads_are_relieved_in_turn) {
  int feed = queue_blocked_reads(3 * WORKERS);
  uv_buf_t bytes = text(name_of_length(3 * WORKERS));
  OK(uv_fs_write(L, next_request(), feed, &bytes, 1, -1, request_done));
  WITHIN(3, requests_done == submitted);
}

SCENARIO(relief_threads_never_run_user_work) {
  queue_gated_jobs(3 * WORKERS);
  for (int i = 0; i < 10; i++) OK(uv_fs_scandir(L, next_request(), ".", 0, request_done));
  WITHIN(3, requests_done == submitted && jobs_started >= WORKERS);
  run_for(100);
  EQ(jobs_started, WORKERS);
  open_gate();
}

SCENARIO(relief_threads_are_bounded_in_number) {
  int feed = queue_blocked_reads(COUNT(requests)), threads;
  alarm(5 * WATCHDOG_S);
  do {
    threads = thread_count();
    LE(threads, COUNT(requests) * 3 / 4);
    run_for(200);
  } while (thread_count() > threads);
  put(feed, name_of_length(COUNT(requests)));
  RUN_UNTIL(requests_done == submitted);
}

SCENARIO(relief_threads_end_when_idle) {
  alarm(5 * WATCHDOG_S);
  queue_gated_jobs(WORKERS);
  AWAIT(jobs_started == WORKERS);
  int usual = thread_count(), feed = queue_blocked_reads(6);
  WITHIN(3, thread_count() >= usual + 6);
  put(feed, "123456");
  RUN_UNTIL(requests_done == submitted);
  WITHIN(20, thread_count() <= usual + 1); /* One may stay to watch the queue. */
  OK(uv_fs_mkdir(L, next_request(), "folder", 0700, request_done));
  RUN_UNTIL(requests_done == submitted);
  open_gate();
}

/* The default size, but chosen by the user. */
SCENARIO(no_relief_when_the_size_is_set) {
  OK(setenv("UV_THREADPOOL_SIZE", "4", 1));
  queue_gated_jobs(WORKERS);
  AWAIT(jobs_started == WORKERS);
  int threads = thread_count();
  OK(uv_fs_mkdir(L, next_request(), "folder", 0700, request_done));
  look_up("127.0.0.1");
  run_for(200);
  OK(requests_done + lookups_done);
  CHECK(!is_present("folder"));
  EQ(thread_count(), threads);
  open_gate();
  RUN_UNTIL(requests_done == 1 && lookups_done == 1);
}

static atomic_int rounds_of_work;
static void work_a_moment(uv_work_t* work) {
  rounds_of_work++;
  usleep(1000);
}
static void queue_again(uv_work_t* work, int status) {
  OK(uv_queue_work(L, work, work_a_moment, queue_again));
}
static void keep_the_pool_busy(void* unused) {
  static uv_work_t works[32];
  for (int i = 0; i < COUNT(works); i++) queue_again(&works[i], 0);
  uv_run(L, UV_RUN_DEFAULT);
}
static void exit_does_not_wait_for_work_that_another_thread_goes_on_queueing(void) {
  pid_t pid = fork_watched();
  if (pid == 0) {
    uv_thread_t thread;
    OK(uv_thread_create(&thread, keep_the_pool_busy, NULL));
    AWAIT(rounds_of_work > 64);
    exit(0);
  }
  expect_clean_exit(pid);
}

static const struct test_case cases[] = {
  CASE(exit_finishes_running_and_queued_work),
  CASE(exit_finishes_requests_that_change_files),
  CASE(exit_finishes_changes_that_wait_behind_blocked_requests),
  CASE(exit_finishes_changes_that_wait_behind_the_only_worker),
  CASE(exit_finishes_work_that_waits_behind_blocked_requests),
  CASE(exit_does_not_wait_for_a_blocked_read),
  CASE(exit_does_not_wait_for_a_blocked_open_for_writing),
  CASE(exit_does_not_wait_for_a_blocked_lookup),
  CASE(exit_from_a_pool_thread_finishes_the_other_work),
  CASE(exit_in_a_forked_child_leaves_the_parents_work_alone),
  CASE(requests_and_lookups_get_past_long_jobs),
  CASE(blocked_relief_threads_are_relieved_in_turn),
  CASE(relief_threads_never_run_user_work),
  CASE(relief_threads_are_bounded_in_number),
  CASE(relief_threads_end_when_idle),
  CASE(no_relief_when_the_size_is_set),
  CASE(exit_does_not_wait_for_work_that_another_thread_goes_on_queueing),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
