/* differential                       lists the subjects
 * differential SUBJECT SEED          prints the trace of one seed
 * differential SUBJECT FIRST COUNT   prints each seed, its wait status and its trace's digest */
#include <sys/wait.h>

#include "pure.h"
#include "scenario.h"

#define WATCHDOG_SECONDS 20
#define KINDS(...) .kinds = (const struct kind* const[]){__VA_ARGS__, NULL}
#define HOOKS &idle_kind, &prepare_kind, &check_kind

static const struct subject {
  const char* name;
  void (*run)(void);
  const struct kind* const* kinds;
} subjects[] = {
  {"timers", KINDS(&timer_kind, &timer_kind, HOOKS)},
  {"nested", KINDS(&timer_kind, HOOKS, &nested_run_kind)},
  {"async", KINDS(&async_kind, &async_kind, &timer_kind, &check_kind)},
  {"poll", KINDS(&poll_kind, &poll_kind, &timer_kind, &check_kind)},
  {"pipes", KINDS(&pipe_kind, &pipe_kind, &pipe_listener_kind, &timer_kind, &check_kind)},
  {"tcp", KINDS(&tcp_kind, &tcp_kind, &tcp_listener_kind, &timer_kind, &check_kind)},
  {"udp", KINDS(&udp_kind, &udp_kind, &timer_kind, &check_kind)},
  {"pool", KINDS(&file_kind, &file_kind, &work_kind, &timer_kind, &check_kind)},
  {"everything", KINDS(&timer_kind, HOOKS, &nested_run_kind, &async_kind, &poll_kind, &pipe_kind,
                       &pipe_listener_kind, &tcp_kind, &tcp_listener_kind, &udp_kind, &file_kind,
                       &work_kind)},
  {"addresses", .run = try_addresses},
  {"idna", .run = try_idna},
  {"wtf8", .run = try_wtf8},
  {"errors", .run = try_errors},
  {"getters", .run = try_getters},
};

/* Each seed has a process of its own, so that it can be repeated alone. */
static int run_seed(const struct subject* subject, uint64_t seed) {
  clear_trace();
  pid_t child = fork();
  if (child == 0) {
    alarm(WATCHDOG_SECONDS);
    seed_choices(seed ^ digest(subject->name, strlen(subject->name)));
    if (subject->run != NULL) subject->run();
    else play_scenario(subject->kinds);
    _exit(0);
  }
  int status;
  if (child < 0 || waitpid(child, &status, 0) != child) abort();
  remove_scratch_folder();
  if (WIFSIGNALED(status)) trace("died: %s", strsignal(WTERMSIG(status)));
  return status;
}

static void print_digests(const struct subject* subject, uint64_t first, uint64_t count) {
  for (unsigned long long seed = first; seed < first + count; seed++) {
    int status = run_seed(subject, seed);
    printf("%llu %d %016llx\n", seed, status, digest(trace_text(), strlen(trace_text())));
    /* One hang is enough to report, and many would take too long. */
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) return;
  }
}

int main(int argc, char** argv) {
  create_trace();
  signal(SIGPIPE, SIG_IGN);
  setenv("UV_THREADPOOL_SIZE", "1", true);

  for (const struct subject* subject = subjects; subject < subjects + COUNT(subjects); subject++) {
    if (argc == 1) {
      puts(subject->name);
    } else if (strcmp(argv[1], subject->name) == 0 && argc == 3) {
      run_seed(subject, strtoull(argv[2], NULL, 10));
      fputs(trace_text(), stdout);
      return 0;
    } else if (strcmp(argv[1], subject->name) == 0 && argc == 4) {
      print_digests(subject, strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10));
      return 0;
    }
  }
  if (argc > 1) fprintf(stderr, "usage: %s [SUBJECT SEED [COUNT]]\n", argv[0]);
  return argc > 1 ? 2 : 0;
}
