/* ruv_pool_stats, and ruv_version. */
#include "core.h"
#include <ruv.h>

static uv_work_t jobs[8];
static uv_sem_t gate;
static atomic_int started, is_over;

static ruv_pool_stats_t stats(void) {
  ruv_pool_stats_t result;
  memset(&result, 0xA5, sizeof result);
  OK(ruv_pool_stats(&result));
  for (int i = 0; i < COUNT(result.reserved); i++) OK(result.reserved[i]);
  return result;
}
#define EXPECT_COUNTS(counts, works, files, lookups, randoms) do { \
  ruv_pool_counts_t c_ = (counts); EQ(c_.work, works); EQ(c_.fs, files); \
  EQ(c_.dns, lookups); EQ(c_.random, randoms); } while (0)

static void wait_at_gate(uv_work_t* w) {
  started++;
  uv_sem_wait(&gate);
}
static void block_workers(int workers) {
  OK(uv_sem_init(&gate, 0));
  for (int i = 0; i < workers; i++) OK(uv_queue_work(L, jobs + i, wait_at_gate, NULL));
  AWAIT(started == workers);
}
static void finish(int workers) {
  while (workers-- > 0) uv_sem_post(&gate);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_COUNTS(stats().queued, 0, 0, 0, 0);
  EXPECT_COUNTS(stats().running, 0, 0, 0, 0);
  OK(stats().oldest_wait);
}
static void file_done(uv_fs_t* r) { uv_fs_req_cleanup(r); }
static void lookup_done(uv_getaddrinfo_t* r, int status, struct addrinfo* a) { uv_freeaddrinfo(a); }
static void random_done(uv_random_t* r, int status, void* bytes, size_t length) {}

static void asking_does_not_start_the_pool(void) {
  EQ(ruv_pool_stats(NULL), UV_EINVAL);
  EQ(stats().size, 4);
  OK(stats().threads);
  OK(stats().longest_wait);
  OK(setenv("UV_THREADPOOL_SIZE", "3", 1));
  EQ(stats().size, 3);
  block_workers(1);
  OK(setenv("UV_THREADPOOL_SIZE", "7", 1));
  EQ(stats().size, 3);
  EQ(stats().threads, 3);
  finish(1);
}

static void counts_each_kind(void) {
  struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST};
  uv_fs_t files[2];
  uv_getaddrinfo_t lookup;
  uv_random_t randoms[4];
  char bytes[4];
  OK(setenv("UV_THREADPOOL_SIZE", "2", 1));
  block_workers(2);
  for (int i = 2; i < 5; i++) OK(uv_queue_work(L, jobs + i, do_nothing, NULL));
  OK(uv_fs_stat(L, files, ".", file_done));
  OK(uv_fs_mkdir(L, files + 1, "folder", 0700, file_done));
  OK(uv_getaddrinfo(L, &lookup, lookup_done, "127.0.0.1", NULL, &numeric));
  for (int i = 0; i < 4; i++) OK(uv_random(L, randoms + i, bytes + i, 1, 0, random_done));
  EXPECT_COUNTS(stats().running, 2, 0, 0, 0);
  EXPECT_COUNTS(stats().queued, 3, 2, 1, 4);
  OK(uv_cancel(REQUEST(jobs + 3)));
  OK(uv_cancel(REQUEST(randoms)));
  EXPECT_COUNTS(stats().running, 2, 0, 0, 0);
  EXPECT_COUNTS(stats().queued, 2, 2, 1, 3);
  finish(2);
}

static void reports_waits(void) {
  OK(setenv("UV_THREADPOOL_SIZE", "1", 1));
  uint64_t start = uv_hrtime();
  block_workers(1);
  OK(stats().oldest_wait);
  OK(uv_queue_work(L, jobs + 1, do_nothing, NULL));
  uv_sleep(30);
  OK(uv_queue_work(L, jobs + 2, do_nothing, NULL));
  ruv_pool_stats_t waiting = stats();
  LE(30 * MILLISECOND, waiting.oldest_wait);
  LE(waiting.oldest_wait, waiting.longest_wait);
  finish(1);
  uint64_t longest = stats().longest_wait;
  LE(waiting.oldest_wait, longest);
  LE(longest, uv_hrtime() - start);
}

static void a_cancelled_requests_wait_still_counts(void) {
  OK(setenv("UV_THREADPOOL_SIZE", "1", 1));
  block_workers(1);
  OK(uv_queue_work(L, jobs + 1, do_nothing, NULL));
  uv_sleep(30);
  uint64_t waited = stats().oldest_wait;
  OK(uv_cancel(REQUEST(jobs + 1)));
  LE(waited, stats().longest_wait);
  finish(1);
}

static void counts_relief_threads(void) {
  uv_fs_t request;
  OK(mkfifo("fifo", 0600));
  block_workers(4);
  OK(uv_fs_open(L, &request, "fifo", O_RDONLY, 0, file_done));
  AWAIT(stats().running.fs == 1);
  EQ(stats().threads, 4);
  LE(1, stats().relief_threads);
  OK(close(open("fifo", O_WRONLY)));
  finish(4);
  AWAIT(stats().relief_threads == 0);
}

static void a_forked_child_starts_from_nothing(void) {
  block_workers(1);
  IN_CHILD(OK(stats().threads); EXPECT_COUNTS(stats().running, 0, 0, 0, 0));
  finish(1);
}

static void watch(void* unused) {
  for (; !is_over; sched_yield()) LE(stats().threads, 4);
}
static void any_thread_may_ask(void) {
  uv_thread_t watcher = start_thread(watch, NULL);
  for (int round = 0; round < 50; round++) {
    for (int i = 0; i < COUNT(jobs); i++) OK(uv_queue_work(L, jobs + i, do_nothing, NULL));
    LE(stats().queued.work, COUNT(jobs));
    finish(0);
  }
  is_over = 1;
  join(watcher);
}

static void a_childs_counts_ignore_what_it_cancels_of_the_parents(void) {
  OK(setenv("UV_THREADPOOL_SIZE", "1", 1));
  block_workers(1);
  OK(uv_queue_work(L, jobs + 1, do_nothing, NULL));
  pid_t pid = fork_watched();
  if (pid == 0) {
    OK(uv_loop_fork(L));
    OK(uv_queue_work(L, jobs + 2, wait_at_gate, NULL));
    OK(uv_queue_work(L, jobs + 3, do_nothing, NULL));
    AWAIT(started == 2);
    OK(uv_cancel(REQUEST(jobs + 1)));
    EXPECT_COUNTS(stats().queued, 1, 0, 0, 0);
    _exit(0);
  }
  expect_clean_exit(pid);
  finish(1);
}

static void tells_its_version(void) {
  unsigned major, minor, patch;
  EQ(sscanf(ruv_version(), "%u.%u.%u", &major, &minor, &patch), 3);
  CHECK(strcmp(ruv_version(), uv_version_string()) != 0);
}

static const struct test_case cases[] = {
  CASE(asking_does_not_start_the_pool), CASE(counts_each_kind), CASE(reports_waits),
  CASE(a_cancelled_requests_wait_still_counts),
  CASE(counts_relief_threads), CASE(a_forked_child_starts_from_nothing), CASE(any_thread_may_ask),
  CASE(a_childs_counts_ignore_what_it_cancels_of_the_parents), CASE(tells_its_version),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
