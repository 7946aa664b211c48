/* Programs to trace.  main.rs runs each case and reads what it leaves. */
#include "../../capi-tests/core.h"
#include <dirent.h>
#include <setjmp.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

static uv_timer_t timer, other_timer;
static uv_idle_t idler;
static uv_work_t jobs[2];
static uv_loop_t other_loop;
static atomic_int count;
static atomic_bool was_written_elsewhere, is_disk_stuck, closes_in_write, is_working;
static time_t seconds_ahead;
static atomic_int allocations_left = INT_MAX;
static _Thread_local bool are_threads_refused, raises_in_clock, raises_in_write;

static void raise_once(bool* is_wanted) {
  if (!*is_wanted) return;
  *is_wanted = false;
  OK(raise(SIGUSR1));
}

/* These stand in for libc's, and fail when a case says so. */
void* __libc_malloc(size_t size);
void* __libc_realloc(void* block, size_t size);
void* malloc(size_t size) { return allocations_left-- == 0 ? NULL : __libc_malloc(size); }
void* realloc(void* block, size_t size) {
  return allocations_left-- == 0 ? NULL : __libc_realloc(block, size);
}
int pthread_create(pthread_t* thread, const pthread_attr_t* options, void* run(void*), void* data) {
  __typeof__(pthread_create)* create = dlsym(RTLD_NEXT, "pthread_create");
  return are_threads_refused ? EAGAIN : create(thread, options, run, data);
}
int clock_gettime(clockid_t clock, struct timespec* time) {
  static __typeof__(clock_gettime)* _Atomic get;
  if (get == NULL) get = dlsym(RTLD_NEXT, "clock_gettime");
  raise_once(&raises_in_clock);
  int result = get(clock, time);
  time->tv_sec += seconds_ahead;
  return result;
}

/* Stands in for libc's, on a disk with room for DISK_SIZE bytes. */
ssize_t pwrite(int fd, const void* bytes, size_t length, off_t at) {
  const char* setting = getenv("DISK_SIZE");
  off_t size = setting != NULL ? atol(setting) : LONG_MAX;
  if (gettid() != getpid()) atomic_store(&was_written_elsewhere, true);
  while (gettid() != getpid() && is_disk_stuck) uv_sleep(1);
  if (atomic_exchange(&closes_in_write, false)) OK(close(fd));
  raise_once(&raises_in_write);
  if (at >= size) return errno = ENOSPC, -1;
  if ((off_t) length > size - at) length = size - at;
  return syscall(SYS_pwrite64, fd, bytes, length, at);
}

static void run_timer(uv_timer_cb callback) {
  start_timer(&timer, "", callback, 0, 0);
  uv_run(L, UV_RUN_DEFAULT);
}
static void turn(int times) {
  while (times-- > 0) uv_run(L, UV_RUN_NOWAIT);
}
static void spin(uv_idle_cb callback, int times) {
  if (idler.loop == NULL) START(idle, &idler, "", callback);
  OK(uv_idle_start(&idler, callback));
  turn(times);
}
void on_quick(uv_timer_t* t) {}
void on_idle(uv_idle_t* h) {}

static void no_loop(void) { IN_CHILD(exit(0)); }

void on_slow(uv_timer_t* t) { uv_sleep(30); }
/* On a crowded machine, a timer can be due before the loop has slept. */
void until_slept(uv_timer_t* t) {
  uv_update_time(L);
  OK(uv_timer_start(t, uv_metrics_idle_time(L) > 0 ? on_slow : until_slept, 10, 0));
}
static void on_hidden(uv_timer_t* t) { until_slept(t); }
static void one_loop(void) {
  OK(uv_loop_configure(L, UV_METRICS_IDLE_TIME));
  run_timer(on_hidden);
}

void on_work(uv_work_t* w) {
  AWAIT(count > 0);
  uv_sleep(20);
}
void after_work(uv_work_t* w, int status) {}
void on_stat(uv_fs_t* r) { uv_fs_req_cleanup(r); }
static void pool(void) {
  uv_fs_t request;
  OK(setenv("UV_THREADPOOL_SIZE", "1", 1));
  OK(uv_queue_work(L, jobs, on_work, after_work));
  OK(uv_fs_stat(L, &request, ".", on_stat));
  count++;
  uv_run(L, UV_RUN_DEFAULT);
}

static void run_own_loop(void* index) {
  uv_loop_t loop;
  uv_idle_t idle;
  OK(uv_loop_init(&loop));
  OK(uv_idle_init(&loop, &idle));
  OK(uv_idle_start(&idle, on_idle));
  for (int i = 0; i < 500; i++) uv_run(&loop, UV_RUN_NOWAIT);
  close_loop(&loop);
}
static void four_loops(void) { on_threads(4, run_own_loop); }

void on_nest(uv_timer_t* t) {
  OK(uv_loop_init(&other_loop));
  OK(uv_timer_init(&other_loop, &other_timer));
  OK(uv_timer_start(&other_timer, on_quick, 0, 0));
  uv_run(&other_loop, UV_RUN_DEFAULT);
  spin(on_idle, 1);
  OK(uv_idle_stop(&idler));
}
static void nested(void) { run_timer(on_nest); }

static jmp_buf way_out;
void on_jump(uv_idle_t* h) { longjmp(way_out, 1); }
void on_catch(uv_timer_t* t) {
  if (setjmp(way_out) == 0) spin(on_jump, 1);
  OK(uv_idle_stop(&idler));
}
static void jumps(void) {
  START(idle, &idler, "", on_jump);
  setjmp(way_out);
  if (count++ < 10000) uv_run(L, UV_RUN_DEFAULT);
  OK(uv_idle_stop(&idler));
  run_timer(on_catch);
}

void on_thread_exit(uv_timer_t* t) { pthread_exit(NULL); }
static void run_and_exit(void* unused) { run_timer(on_thread_exit); }
static void thread_exit(void) {
  join(start_thread(run_and_exit, NULL));
  run_timer(on_quick);
}

/* Nothing on the way to the first timer is a cancellation point, unless the trace adds one. */
void on_reached(uv_timer_t* t) {
  count++;
  uv_stop(L);
}
static void run_while_cancelled(void* unused) {
  start_timer(&timer, "", on_reached, 0, 0);
  OK(pthread_cancel(pthread_self()));
  uv_run(L, UV_RUN_DEFAULT);
}
static void cancelled(void) {
  join(start_thread(run_while_cancelled, NULL));
  EQ(count, 1);
}

static bool trace_shows(const char* word) {
  char path[64], start[4096] = "";
  snprintf(path, sizeof path, "../a/b/ruv-%d.json", getpid());
  int fd = open(path, O_RDONLY);
  if (fd < 0) return false;
  LE(0, read(fd, start, sizeof start - 1));
  OK(close(fd));
  return strstr(start, word) != NULL;
}
/* It slows down, so that the file stays within its limit however late the exit is. */
void on_count(uv_idle_t* h) {
  if (++count > 10000) uv_sleep(1);
}
static void run_for_ever(void* unused) {
  uv_idle_t idle;
  OK(uv_loop_init(&other_loop));
  OK(uv_idle_init(&other_loop, &idle));
  OK(uv_idle_start(&idle, on_count));
  uv_run(&other_loop, UV_RUN_DEFAULT);
}
void on_exit_call(uv_timer_t* t) {
  uv_sleep(20);
  exit(0);
}
static void busy_exit(void) {
  uv_fs_t request;
  OK(mkfifo("fifo", 0600));
  OK(uv_fs_open(L, &request, "fifo", O_RDONLY, 0, on_stat));
  AWAIT(trace_shows("fs_open"));
  start_thread(run_for_ever, NULL);
  AWAIT(count > 100);
  run_timer(on_exit_call);
}

/* Exit waits for this work, whose end has yet to be traced. */
void until_exit(uv_work_t* w) {
  is_working = true;
  AWAIT(count > 0);
}
static void exit_by_signal(int number) {
  count++;
  exit(0);
}
static void exit_after(uv_timer_cb callback) {
  signal(SIGUSR1, exit_by_signal);
  OK(uv_queue_work(L, jobs, until_exit, after_work));
  AWAIT(is_working);
  run_timer(callback);
}
/* After a pause, the trace reads the true clock. */
void on_entry(uv_timer_t* t) {
  uv_sleep(5);
  raises_in_clock = true;
}
void on_write(uv_timer_t* t) { raises_in_write = true; }
static void exit_in_entry(void) { exit_after(on_entry); }
static void exit_in_write(void) { exit_after(on_write); }

void on_kill(uv_timer_t* t) { raise(SIGKILL); }
static void killed(void) {
  run_timer(on_quick);
  run_timer(on_kill);
}

void in_child(uv_timer_t* t) {}
void on_fork(uv_timer_t* t) {
  pid_t child = fork_watched();
  if (child > 0) return expect_clean_exit(child);
  count++;
  OK(uv_loop_fork(L));
  start_timer(&other_timer, "", in_child, 1, 0);
}
static void forks(void) {
  run_timer(on_fork);
  if (count > 0) exit(0);
  IN_CHILD(exit(0));
  run_timer(on_quick);
}
static void execs(void) {
  run_timer(on_quick);
  execl("/proc/self/exe", "subject", "one_loop", NULL);
  FAIL("exec: %s", strerror(errno));
}

/* As a daemon does: every number that the trace could have had is now the program's own file. */
static void take_descriptors(int first) {
  int own = open("own", O_RDWR | O_CREAT, 0600), report = dup2(2, 100);
  for (int fd = first; fd < 80; fd++)
    if (fd != uv_backend_fd(L) && fd != own) EQ(dup2(own, fd), fd);
  turn(2000);
  uv_library_shutdown();
  EQ(dup2(report, 2), 2);
  OK(lseek(own, 0, SEEK_END));
  for (int fd = first; fd < 80; fd++) LE(0, fcntl(fd, F_GETFD));
}
static void reused_descriptors(void) {
  spin(on_idle, 0);
  int next = dup(0);
  OK(close(next));
  turn(1);
  EQ(dup(0), next);
  take_descriptors(3);
}
static void reused_standard_error(void) {
  spin(on_idle, 0);
  take_descriptors(2);
}
static void closed_after_check(void) {
  spin(on_idle, 1);
  closes_in_write = true;
  turn(2000);
}
static void no_spare_descriptor(void) {
  spin(on_idle, 1);
  exhaust_fds(0);
  turn(2000);
}

void on_errno(uv_idle_t* h) {
  EQ(errno, EDOM);
  count++;
}
static void many_turns(void) {
  START(idle, &idler, "", on_errno);
  for (int i = 0; i < 2000; i++) {
    errno = EDOM;
    turn(1);
    EQ(errno, EDOM);
  }
  EQ(count, 2000);
}
static void long_uptime(void) {
  seconds_ahead = 1000 * 86400;
  printf("%llu", (unsigned long long) uv_hrtime());
  many_turns();
  printf(" %llu", (unsigned long long) uv_hrtime());
}
static void small_limit(void) {
  set_limit(RLIMIT_FSIZE, 200000);
  many_turns();
}
static void no_room_to_complain(void) {
  signal(SIGPIPE, SIG_DFL);
  set_limit(RLIMIT_FSIZE, 0);
  many_turns();
}

static int threads(void) {
  int entries = 0;
  DIR* folder = opendir("/proc/self/task");
  while (readdir(folder) != NULL) entries++;
  OK(closedir(folder));
  return entries - 2;
}
/* Runs the loop until the trace has its writer, and gives the number of turns. */
static int get_busy(void) {
  int turns = 0;
  spin(on_idle, 0);
  for (was_written_elsewhere = false; !was_written_elsewhere; turns++) {
    LE(turns, 100000);
    turn(1);
    if (turns > 500) usleep(100);
  }
  OK(uv_idle_stop(&idler));
  return turns;
}
static void writer_comes_and_goes(void) {
  int alone = threads(), turns = get_busy();
  AWAIT(threads() == alone);
  turns += get_busy();
  uv_library_shutdown();
  AWAIT(threads() == alone);
  printf("%d", turns);
}
static void writer_takes_no_signal(void) {
  sigset_t set;
  get_busy();
  OK(pthread_sigmask(SIG_BLOCK, NULL, &set));
  CHECK(!sigismember(&set, SIGUSR1));
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  OK(pthread_sigmask(SIG_BLOCK, &set, NULL));
  OK(kill(getpid(), SIGUSR1));
  uv_sleep(20);
  EQ(sigwaitinfo(&set, NULL), SIGUSR1);
}
static void writer_is_last(void) {
  printf("%d", get_busy());
  pthread_exit(NULL);
}
static void no_writer(void) {
  are_threads_refused = true;
  spin(on_idle, 10000);
  CHECK(!was_written_elsewhere);
  printf("10000");
}
static void free_disk(void* milliseconds) {
  AWAIT(was_written_elsewhere);
  uv_sleep((intptr_t) milliseconds);
  is_disk_stuck = false;
}
static void slow_disk(void) {
  int turns = get_busy();
  is_disk_stuck = true;
  start_thread(free_disk, (void*) 100);
  spin(on_idle, 20000);
  printf("%d", turns + 20000);
}
static void slow_disk_at_exit(void) {
  is_disk_stuck = true;
  start_thread(free_disk, (void*) 2500);
  printf("%d", get_busy());
}
/* main.rs kills it once the file shows this callback. */
void on_hang(uv_timer_t* t) { pause(); }
static void busy_hang(void) {
  get_busy();
  run_timer(on_hang);
}
static void fork_and_spin(void) {
  OK(uv_loop_fork(L));
  spin(on_idle, 1000);
  exit(0);
}
static void busy_forks(void) {
  int turns = get_busy();
  for (int i = 0; i < 5; i++, turns += 2000) {
    spin(on_idle, 1000);
    IN_CHILD(fork_and_spin());
  }
  printf("%d", turns);
}
static void short_of_memory(void) {
  spin(on_idle, 0);
  allocations_left = atoi(getenv("ALLOCATIONS"));
  turn(1000);
  uv_library_shutdown();
  printf("%d", allocations_left < 0);
}

#define TWICE(text) text text
#define TIMES_16(text) TWICE(TWICE(TWICE(TWICE(text))))
void on_long(uv_idle_t* h) __asm__(TIMES_16(TIMES_16(TIMES_16("sixteen_letters_"))));
void on_long(uv_idle_t* h) {}
static void huge(void) {
  size_t resident;
  spin(on_long, 3500);
  OK(uv_resident_set_memory(&resident));
  LE(resident, 32 << 20);
  turn(1000);
}

/* plugin.c calls this from its constructor, while dlopen holds the loader's lock. */
void while_loading(void) {
  OK(uv_queue_work(L, jobs, do_nothing, after_work));
  uv_run(L, UV_RUN_DEFAULT);
}
static void loading(void) { CHECK(dlopen(getenv("PLUGIN"), RTLD_NOW) != NULL); }

static void privileged(void) {
  if (!getauxval(AT_SECURE)) SKIP("setgid has no effect here");
  run_timer(on_quick);
}

static const struct test_case cases[] = {
  CASE(no_loop), CASE(one_loop), CASE(pool), CASE(four_loops), CASE(nested), CASE(jumps),
  CASE(thread_exit), CASE(cancelled), CASE(busy_exit), CASE(killed), CASE(forks), CASE(execs),
  CASE(reused_descriptors), CASE(reused_standard_error), CASE(no_spare_descriptor),
  CASE(many_turns), CASE(small_limit), CASE(huge), CASE(loading), CASE(privileged),
  CASE(writer_comes_and_goes), CASE(writer_takes_no_signal), CASE(writer_is_last), CASE(no_writer),
  CASE(slow_disk), CASE(busy_hang), CASE(busy_forks), CASE(short_of_memory), CASE(exit_in_entry),
  CASE(exit_in_write), CASE(slow_disk_at_exit), CASE(closed_after_check), CASE(no_room_to_complain),
  CASE(long_uptime),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
