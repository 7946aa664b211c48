/* The thread pool: user work, its size and threads, cancelling, and uv_random. */
#include "core.h"

static uv_work_t jobs[32], blockers[4];
static uv_sem_t gate;
static atomic_int started, lookups_started;
static int done;

/* Stands in for libc's, so that no name leaves this process.  "slow" waits at the gate. */
int getaddrinfo(const char* name, const char* service, const struct addrinfo* hints,
                struct addrinfo** result) {
  __typeof__(getaddrinfo)* real = dlsym(RTLD_NEXT, "getaddrinfo");
  lookups_started++;
  if (name != NULL && strcmp(name, "slow") == 0) uv_sem_wait(&gate);
  return real("127.0.0.1", NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, result);
}

static void job_done(uv_work_t* w, int status) {
  OK(status);
  done++;
}
static void wait_at_gate(uv_work_t* w) {
  started++;
  uv_sem_wait(&gate);
}
static void open_gate(int times) {
  while (times-- > 0) uv_sem_post(&gate);
}

static pthread_t home;
static void work_abroad(uv_work_t* w) {
  CHECK(w == jobs && w->data == &home && w->loop == L);
  CHECK(!pthread_equal(pthread_self(), home));
  note("work");
}
static void come_home(uv_work_t* w, int status) {
  OK(status);
  CHECK(w == jobs && w->data == &home && pthread_equal(pthread_self(), home));
  note("after");
}
static void threadpool_queue_work_simple(void) {
  home = pthread_self();
  jobs[0].data = &home;
  OK(uv_queue_work(L, jobs, work_abroad, come_home));
  EQ(jobs[0].type, UV_WORK);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("work after");
  OK(uv_queue_work(L, jobs, work_abroad, NULL));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("work");
  OK(uv_loop_close(L));
}
static void threadpool_queue_work_einval(void) {
  EQ(uv_queue_work(L, jobs, NULL, NEVER(uv_after_work_cb)), UV_EINVAL);
  OK(uv_loop_alive(L));
  close_loop(L);
}

/* Each request resubmits itself while its loop's budget lasts. */
struct owner {
  pthread_t thread;
  int submitted, answered;
};
static int answer_and_ask_again(uv_loop_t* loop) {
  struct owner* owner = loop->data;
  CHECK(pthread_equal(pthread_self(), owner->thread));
  owner->answered++;
  return owner->submitted < 32 && ++owner->submitted;
}
static void look_up_again(uv_getaddrinfo_t* r, int status, struct addrinfo* found) {
  OK(status);
  uv_freeaddrinfo(found);
  if (answer_and_ask_again(r->loop))
    OK(uv_getaddrinfo(r->loop, r, look_up_again, "localhost", NULL, NULL));
}
static void stat_again(uv_fs_t* r) {
  OK(r->result);
  uv_fs_req_cleanup(r);
  if (answer_and_ask_again(r->loop)) OK(uv_fs_stat(r->loop, r, ".", stat_again));
}
static void keep_a_loop_busy(void* arg) {
  struct owner owner = {pthread_self(), 8, 0};
  uv_loop_t loop = {.data = &owner};
  uv_getaddrinfo_t lookups[4];
  uv_fs_t stats[4];
  OK(uv_loop_init(&loop));
  for (int i = 0; i < 4; i++) {
    OK(uv_getaddrinfo(&loop, lookups + i, look_up_again, "localhost", NULL, NULL));
    OK(uv_fs_stat(&loop, stats + i, ".", stat_again));
  }
  close_loop(&loop);
  started += owner.answered;
}
static void threadpool_multiple_event_loops(void) {
  on_threads(8, keep_a_loop_busy);
  EQ(started, 8 * 32);
}

static pthread_t workers[4];
static int workers_seen;
static void inspect_worker(uv_work_t* w) {
  char name[16];
  uv_thread_t self = uv_thread_self();
  OK(uv_thread_getname(&self, name, sizeof name));
  SAME_TEXT(name, "libuv-worker");
  for (int i = 0; i < workers_seen; i++)
    if (pthread_equal(workers[i], self)) return;
  LE(8 << 20, own_stack_size());
  workers[workers_seen++] = self;
}
static void until_all_are_seen(uv_work_t* w, int status) {
  OK(status);
  if (workers_seen < COUNT(workers)) OK(uv_queue_work(L, w, inspect_worker, until_all_are_seen));
}
/* Jobs that come one at a time reach every worker in the end. */
static void thread_name_threadpool(void) {
  set_limit(RLIMIT_STACK, 1 << 20);
  until_all_are_seen(jobs, 0);
  close_loop(L);
  EQ(workers_seen, 4);
}

static void expect_pool_size(const char* setting, int size) {
  run_for(1); /* A running loop is not yet a use of the pool. */
  if (setting != NULL) setenv("UV_THREADPOOL_SIZE", setting, 1);
  OK(uv_sem_init(&gate, 0));
  OK(uv_queue_work(L, jobs, wait_at_gate, job_done));
  setenv("UV_THREADPOOL_SIZE", "16", 1); /* Too late. */
  for (int i = 1; i < 12; i++) OK(uv_queue_work(L, jobs + i, wait_at_gate, job_done));
  AWAIT(started >= size);
  run_for(60);
  EQ(started, size);
  open_gate(12);
  RUN_UNTIL(done == 12);
}
static void size_is_read_at_first_use(void) {
  IN_CHILD(expect_pool_size(NULL, 4));
  IN_CHILD(expect_pool_size("7", 7));
  IN_CHILD(expect_pool_size(" 3 ", 3));
  IN_CHILD(expect_pool_size("0", 1));
}

static void lookup_done(uv_getaddrinfo_t* r, int status, struct addrinfo* found) {
  OK(status);
  uv_freeaddrinfo(found);
  done++;
}
static void lookups_take_at_most_half_the_pool(void) {
  uv_getaddrinfo_t lookups[6];
  setenv("UV_THREADPOOL_SIZE", "4", 1);
  OK(uv_sem_init(&gate, 0));
  for (int i = 0; i < 6; i++) OK(uv_getaddrinfo(L, lookups + i, lookup_done, "slow", NULL, NULL));
  for (int i = 0; i < 20; i++) OK(uv_queue_work(L, jobs + i, do_nothing, job_done));
  RUN_UNTIL(done == 20);
  AWAIT(lookups_started >= 2);
  run_for(30);
  EQ(lookups_started, 2);
  open_gate(6);
  RUN_UNTIL(done == 26);
}

static void saturate_pool(void) {
  setenv("UV_THREADPOOL_SIZE", "4", 1);
  OK(uv_sem_init(&gate, 0));
  for (int i = 0; i < 4; i++) OK(uv_queue_work(L, blockers + i, wait_at_gate, NULL));
  AWAIT(started == 4);
}
/* The callbacks come from the loop, while the workers are still stuck. */
static void cancel_each(void* requests, size_t size, int n) {
  run_for(2);
  for (int i = 0; i < n; i++) OK(uv_cancel(REQUEST((char*) requests + i * size)));
  OK(done);
  RUN_UNTIL(done == n);
  open_gate(4);
  close_loop(L);
  EQ(done, n);
  OK(lookups_started);
}

static void job_cancelled(uv_work_t* w, int status) {
  EQ(status, UV_ECANCELED);
  done++;
}
static void cancel_jobs(int n) {
  saturate_pool();
  for (int i = 0; i < n; i++) OK(uv_queue_work(L, jobs + i, NEVER(uv_work_cb), job_cancelled));
  cancel_each(jobs, sizeof *jobs, n);
}
static void threadpool_cancel_single(void) { cancel_jobs(1); }
static void threadpool_cancel_work(void) { cancel_jobs(COUNT(jobs)); }
static void threadpool_cancel_when_busy(void) {
  OK(uv_sem_init(&gate, 0));
  OK(uv_queue_work(L, jobs, wait_at_gate, job_done));
  AWAIT(started);
  EQ(uv_cancel(REQUEST(jobs)), UV_EBUSY);
  open_gate(1);
  uv_sleep(5);
  EQ(uv_cancel(REQUEST(jobs)), UV_EBUSY); /* Finished, but not yet reported. */
  close_loop(L);
  EQ(done, 1);
}
static void count_start(uv_work_t* w) { started++; }
static void cancelled_request_can_be_queued_again(void) {
  saturate_pool();
  OK(uv_queue_work(L, jobs, NEVER(uv_work_cb), job_cancelled));
  OK(uv_cancel(REQUEST(jobs)));
  int again = uv_cancel(REQUEST(jobs));
  CHECK(again == 0 || again == UV_EBUSY);
  RUN_UNTIL(done == 1);
  OK(uv_queue_work(L, jobs, count_start, job_done));
  open_gate(4);
  close_loop(L);
  EQ(started, 5);
  EQ(done, 2);
}

static void lookup_cancelled(uv_getaddrinfo_t* r, int status, struct addrinfo* found) {
  EQ(status, UV_EAI_CANCELED);
  CHECK(found == NULL);
  uv_freeaddrinfo(found);
  done++;
}
static void threadpool_cancel_getaddrinfo(void) {
  uv_getaddrinfo_t reqs[4];
  saturate_pool();
  OK(uv_getaddrinfo(L, reqs, lookup_cancelled, "name", NULL, NULL));
  OK(uv_getaddrinfo(L, reqs + 1, lookup_cancelled, NULL, "service", NULL));
  OK(uv_getaddrinfo(L, reqs + 2, lookup_cancelled, "name", "service", NULL));
  OK(uv_getaddrinfo(L, reqs + 3, lookup_cancelled, "name", NULL, &(struct addrinfo){0}));
  cancel_each(reqs, sizeof *reqs, COUNT(reqs));
}
static void naming_cancelled(uv_getnameinfo_t* r, int status, const char* host,
                             const char* service) {
  EQ(status, UV_EAI_CANCELED);
  CHECK(host == NULL && service == NULL);
  done++;
}
static void threadpool_cancel_getnameinfo(void) {
  uv_getnameinfo_t reqs[4];
  struct sockaddr_in a;
  OK(uv_ip4_addr("127.0.0.1", 80, &a));
  saturate_pool();
  for (int i = 0; i < COUNT(reqs); i++)
    OK(uv_getnameinfo(L, reqs + i, naming_cancelled, (struct sockaddr*) &a, NI_NUMERICHOST));
  cancel_each(reqs, sizeof *reqs, COUNT(reqs));
}

static unsigned char noise[4096];
static const unsigned char zeroes[sizeof noise];
static void random_cancelled(uv_random_t* r, int status, void* buffer, size_t size) {
  EQ(status, UV_ECANCELED);
  CHECK(buffer == noise);
  EQ(size, 16);
  OK(memcmp(noise, zeroes, size));
  done++;
}
static void threadpool_cancel_random(void) {
  uv_random_t req;
  saturate_pool();
  OK(uv_random(L, &req, noise, 16, 0, random_cancelled));
  cancel_each(&req, sizeof req, 1);
}

static void fs_cancelled(uv_fs_t* r) {
  EQ(r->result, UV_ECANCELED);
  uv_fs_req_cleanup(r);
  done++;
}
#define QUEUE(call, ...) OK(uv_fs_##call(L, reqs + n++, __VA_ARGS__, fs_cancelled))
static void threadpool_cancel_fs(void) {
  uv_fs_t reqs[40];
  struct stat file, folder, now;
  char in[4] = "";
  uv_buf_t b = uv_buf_init(in, sizeof in);
  OK(mkdir("d", 0700));
  make_file("f", "body", 0600);
  int fd = open("f", O_RDWR), n = 0;
  OK(stat("f", &file) || stat(".", &folder));
  saturate_pool();
  QUEUE(chmod, "f", 0);
  QUEUE(access, "f", R_OK);
  QUEUE(chown, "f", 1, 1);
  QUEUE(close, fd);
  QUEUE(copyfile, "f", "new", 0);
  QUEUE(fchmod, fd, 0);
  QUEUE(fchown, fd, 1, 1);
  QUEUE(fdatasync, fd);
  QUEUE(fstat, fd);
  QUEUE(fsync, fd);
  QUEUE(ftruncate, fd, 0);
  QUEUE(futime, fd, 1, 1);
  QUEUE(lchown, "f", 1, 1);
  QUEUE(link, "f", "new");
  QUEUE(lstat, "f");
  QUEUE(lutime, "f", 1, 1);
  QUEUE(mkdir, "new", 0700);
  QUEUE(mkdtemp, "newXXXXXX");
  QUEUE(mkstemp, "newXXXXXX");
  QUEUE(open, "new", O_CREAT, 0600);
  QUEUE(opendir, "d");
  QUEUE(read, fd, &b, 1, 0);
  QUEUE(readlink, "f");
  QUEUE(realpath, "f");
  QUEUE(rename, "f", "new");
  QUEUE(rmdir, "d");
  QUEUE(scandir, "d", 0);
  QUEUE(sendfile, fd, fd, 2, 2);
  QUEUE(stat, "f");
  QUEUE(statfs, "f");
  QUEUE(symlink, "f", "new", 0);
  QUEUE(unlink, "f");
  QUEUE(utime, "f", 1, 1);
  QUEUE(write, fd, &b, 1, 4);
  cancel_each(reqs, sizeof *reqs, n);
  SAME_TEXT(in, "");
  OK(fstat(fd, &now));
  OK(memcmp(&now, &file, sizeof now));
  OK(stat(".", &now));
  OK(memcmp(&now, &folder, sizeof now));
}

static void wrote(uv_write_t* r, int status) { note(status ? uv_err_name(status) : "written"); }
static void cancel_takes_writes(void) {
  static char bulk[1 << 22];
  uv_buf_t small = text("x"), large = uv_buf_init(bulk, sizeof bulk);
  uv_write_t reqs[2];
  uv_pipe_t pip;
  open_unix(&pip, SOCK_STREAM, 0);
  OK(uv_write(reqs, STREAM(&pip), &small, 1, wrote));
  OK(uv_write(reqs + 1, STREAM(&pip), &large, 1, wrote));
  OK(uv_cancel(REQUEST(reqs)));
  OK(uv_cancel(REQUEST(reqs + 1)));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("written ECANCELED");
}

/* Every part of the first `size` bytes has been filled, and nothing after them. */
static void expect_noise(size_t size) {
  for (size_t at = 0; at < size; at += 16) CHECK(memcmp(noise + at, zeroes, 16));
  OK(memcmp(noise + size, zeroes, sizeof noise - size));
}
static void expect_random_refusals(uv_loop_t* loop, uv_random_t* req, uv_random_cb callback) {
  EQ(uv_random(loop, req, noise, 16, 1, callback), UV_EINVAL);
  EQ(uv_random(loop, req, noise, 16, -1, callback), UV_EINVAL);
  EQ(uv_random(loop, req, noise, 1UL << 31, 0, callback), UV_E2BIG);
  EQ(uv_random(loop, req, noise, -1, -1, callback), UV_E2BIG);
}
static void random_sync(void) {
  unsigned char first[16];
  expect_random_refusals(NULL, NULL, NULL);
  OK(uv_random(NULL, NULL, first, sizeof first, 0, NULL));
  for (size_t size = 0; size < sizeof noise; size += 1008) {
    OK(uv_random(NULL, NULL, noise, size, 0, NULL));
    expect_noise(size);
  }
  CHECK(memcmp(first, noise, sizeof first));
}
static void random_done(uv_random_t* r, int status, void* buffer, size_t size) {
  OK(status);
  CHECK(buffer == noise);
  EQ(size, (size_t) r->data);
  expect_noise(size);
  done++;
}
static void random_async(void) {
  uv_random_t req;
  expect_random_refusals(L, &req, NEVER(uv_random_cb));
  for (size_t size = 0; size < sizeof noise; size += 1008) {
    done = 0;
    req.data = (void*) size;
    OK(uv_random(L, &req, noise, size, 0, random_done));
    OK(done);
    OK(uv_run(L, UV_RUN_DEFAULT));
    EQ(done, 1);
  }
  OK(uv_loop_close(L));
}

static const struct test_case cases[] = {
  CASE(threadpool_queue_work_simple),
  CASE(threadpool_queue_work_einval),
  CASE(threadpool_multiple_event_loops),
  CASE(thread_name_threadpool),
  CASE(size_is_read_at_first_use),
  CASE(lookups_take_at_most_half_the_pool),
  CASE(threadpool_cancel_single),
  CASE(threadpool_cancel_work),
  CASE(threadpool_cancel_when_busy),
  CASE(cancelled_request_can_be_queued_again),
  CASE(threadpool_cancel_getaddrinfo),
  CASE(threadpool_cancel_getnameinfo),
  CASE(threadpool_cancel_random),
  CASE(threadpool_cancel_fs),
  CASE(cancel_takes_writes),
  CASE(random_sync),
  CASE(random_async),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
