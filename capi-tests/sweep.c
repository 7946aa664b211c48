/* Plays a scenario for each area over and over, each time in a new process with a different fault:
 * the nth allocation, or the nth system call with each of its errors, once and then for a while.
 * Then plays it with no fault in that same process. sweep/stage.h has the checks. */
#include "check.h"

#include <grp.h>
#include <pthread.h>
#include <pwd.h>

#include "sweep/faults.h"
#include "sweep/stage.h"
#include "sweep/streams.h"
#include "sweep/files.h"
#include "sweep/others.h"

/* The pool and libc keep some memory for good. A fault must not add to that. */
static long* blocks_kept;

static void* do_nothing(void* unused) { return NULL; }
/* libc keeps a block with each stack that it caches. A stack too large for the cache empties it. */
static void see_off_relief_threads(int threads_before) {
  enum { WORKERS = 4 };
  pthread_attr_t huge;
  pthread_t thread;
  AWAIT(thread_count() <= threads_before + WORKERS);
  OK(pthread_attr_init(&huge) || pthread_attr_setstacksize(&huge, 64 << 20));
  OK(pthread_create(&thread, &huge, do_nothing, NULL) || pthread_join(thread, NULL));
}

static int survives(void (*scenario)(void), struct fault planned) {
  int status;
  alarm(2 * WATCHDOG_S);
  *fault = planned;
  pid_t pid = fork_watched();
  if (pid == 0) {
    int threads = thread_count();
    fault->is_armed = 1;
    play(scenario);
    play(scenario);
    if (scenario == relief) see_off_relief_threads(threads);
    if (planned.nth < 0) *blocks_kept = blocks[MALLOC];
    /* A worker may not have freed the queue's last block yet. */
    for (int64_t start = wall_ms(); blocks[MALLOC] > *blocks_kept; usleep(1000))
      if (wall_ms() - start > 1000 * slowdown) FAIL("a block of libc's leaked");
    _exit(0);
  }
  EQ(waitpid(pid, &status, 0), pid);
  fault->is_armed = 0;
  if (WIFEXITED(status) && WEXITSTATUS(status) == 77) _exit(77);
  if (WIFSIGNALED(status)) fprintf(stderr, "%s\n", strsignal(WTERMSIG(status)));
  return status == 0;
}

static void report_fault(void) {
  static const char* const sources[] = {"the replaced allocator", "malloc", "system call"};
  fprintf(stderr, "  after %s #%d (%s) gave \"%s\" %s\n", sources[fault->source], fault->nth,
          fault->name ? fault->name : "not reached",
          fault->error == SHORT ? "a short count" : strerror(fault->error),
          fault->is_lasting ? "for a while" : "once");
}

static void* shared(size_t size) {
  void* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

/* Says whether every run went well. */
static int sweep(void (*scenario)(void)) {
  int runs = 0;
#ifdef __SANITIZE_THREAD__
  SKIP("the sanitizer stands in for libc too");
#endif
  fault = shared(sizeof *fault);
  blocks_kept = shared(sizeof *blocks_kept);
  for (int index = 0; index < SIZE; index++) pattern[index] = rand() >> 8;
  OK(uv_replace_allocator(own_malloc, own_realloc, own_calloc, own_free));
  /* Relief threads have a scenario of their own. */
  OK(setenv("UV_THREADPOOL_SIZE", "2", 1));
  /* libc loads its account modules once, and remembers a failure to. */
  getpwuid(0);
  getgrgid(0);
  CHECK(survives(scenario, (struct fault) {.nth = -1}));

  for (enum source source = ALLOCATOR; source <= CALLS; source++) {
    /* A run that never comes to its fault finds no choices, and ends the sweep. */
    for (int nth = 0, choices = 1; choices > 0; nth++) {
      for (int way = 0; way < 2 * choices; way++) {
        struct fault planned = {source, nth, .choice = way / 2, .is_lasting = way % 2};
        /* It would only be the run before over again. */
        if (planned.is_lasting && !fault->came_again) continue;
        if (!survives(scenario, planned)) {
          report_fault();
          return 0;
        }
        choices = fault->choices;
        runs += choices > 0;
      }
    }
  }
  printf("%d faults\n", runs);
  return runs > 0;
}

/* Scenarios that are right with no fault and wrong after one, which the sweep must notice. */

static int fails(void) {
  int fds[2];
  if (FAILED(uv_pipe(fds, 0, 0))) return 1;
  own(fds[0]);
  own(fds[1]);
  return 0;
}
static void leaked_descriptor(void) {
  if (fails()) LE(0, dup(STDERR_FILENO));
}
static void leaked_block(void) {
  if (fails()) CHECK(own_malloc(1) != NULL);
}
static void leaked_libc_block(void) {
  if (fails()) CHECK(strdup("leak") != NULL);
}
static void lost_callback(void) {
  if (fails()) owe(&loop);
}
static void hidden_damage(void) {
  stage.is_damaged = fails();
  stage.errors = 0;
}
static void spinning(void) {
  while (fails()) continue;
}
static void lasting_harm(void) {
  static int is_harmed;
  TRY(is_harmed ? UV_EIO : 0);
  is_harmed = fails();
}

#define AREAS(X) X(wake_ups) X(pool) X(lookups) X(tcp) X(pipes) X(passing) X(terminal) X(udp) \
  X(udp_batches) X(files) X(copies) X(names) X(folders) X(events) X(polled_file) X(spawn) \
  X(spawn_by_fork) X(machine) X(identity) X(relief) X(tree)
#define MISTAKES(X) X(leaked_descriptor) X(leaked_block) X(leaked_libc_block) X(lost_callback) \
  X(hidden_damage) X(spinning) X(lasting_harm)

#define SWEEP(name) static void sweep_##name(void) { CHECK(sweep(name)); }
#define NOTICE(name) static void notices_##name(void) { CHECK(!sweep(name)); }
AREAS(SWEEP)
MISTAKES(NOTICE)

#define SWEEP_CASE(name) {#name, sweep_##name},
#define NOTICE_CASE(name) CASE(notices_##name),
static const struct test_case cases[] = {AREAS(SWEEP_CASE) MISTAKES(NOTICE_CASE)};

int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
