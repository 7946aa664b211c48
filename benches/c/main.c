/* Runs one workload, with its files in the working folder. Prints one line of JSON and then
 * /proc/self/maps, from which the runner learns which library did the work. */
#include "bench.h"

#include <signal.h>
#include <sys/resource.h>

#define WATCHDOG_SECONDS 60
#define SPARE_DESCRIPTORS 64
/* Where the descriptor limit is huge, setting up still has to end. */
#define CONNECTIONS_CEILING 100000

static const char usage[] =
    "usage: bench list | footprint | start-up\n"
    "       bench (run | bare | allocations) WORKLOAD WARM_UP_SECONDS SECONDS\n";

static const struct workload* const areas[] = {
    timer_workloads,   async_workloads,  pool_workloads,   file_workloads,
    folder_workloads,  stream_workloads, accept_workloads, udp_workloads,
    process_workloads, loop_workloads,   system_workloads, NULL,
};

uv_loop_t* main_loop;

static int raise_descriptor_limit(void) {
  struct rlimit limit;
  OK(getrlimit(RLIMIT_NOFILE, &limit));
  limit.rlim_cur = limit.rlim_max;
  OK(setrlimit(RLIMIT_NOFILE, &limit));
  return limit.rlim_cur;
}

static int resolve_count(int count) {
  if (count != MOST_CONNECTIONS) return count;
  int most = (raise_descriptor_limit() - SPARE_DESCRIPTORS) / 2;
  return most < CONNECTIONS_CEILING ? most : CONNECTIONS_CEILING;
}

static const char* truth(bool value) { return value ? "true" : "false"; }

static void describe(const struct workload* workload) {
  printf("{\"name\": \"%s\", \"about\": \"%s\"", workload->name, workload->about);
  printf(", \"count\": %d", resolve_count(workload->count));
  printf(", \"target\": %g", workload->target == 0 ? 1 : workload->target);
  printf(", \"steady\": %s", truth(workload->flags & STEADY));
  printf(", \"unhurried\": %s", truth(workload->flags & UNHURRIED));
  printf(", \"cached_read\": %s", truth(workload->flags & CACHED_READ));
  printf(", \"scaling\": %s", truth(workload->flags & SCALING));
  printf(", \"has_bare\": %s}\n", truth(workload->run_bare != NULL));
}

static void list_workloads(void) {
  for (const struct workload* const* area = areas; *area != NULL; area++) {
    for (const struct workload* each = *area; each->name != NULL; each++) describe(each);
  }
}

static struct workload find_workload(const char* name) {
  for (const struct workload* const* area = areas; *area != NULL; area++) {
    for (const struct workload* each = *area; each->name != NULL; each++) {
      if (strcmp(each->name, name) == 0) return *each;
    }
  }
  fprintf(stderr, "no such workload: %s\n", name);
  exit(2);
}

static void print_maps(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  CHECK(maps != NULL);
  for (int byte; (byte = getc(maps)) != EOF;) putchar(byte);
  OK(fclose(maps));
}

static _Noreturn void refuse(void) {
  fputs(usage, stderr);
  exit(2);
}

static void measure(const char* mode, const char* name, double warm_up, double seconds) {
  static struct workload workload;
  workload = find_workload(name);
  workload.count = resolve_count(workload.count);
  if (strcmp(mode, "bare") == 0) {
    workload.run = workload.run_bare;
  } else if (strcmp(mode, "allocations") == 0) {
    heap_start_counting();
  } else if (strcmp(mode, "run") != 0) {
    refuse();
  }
  if (workload.run == NULL || !(warm_up >= 0 && seconds > 0)) refuse();

  alarm(WATCHDOG_SECONDS + warm_up + seconds);
  signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  pattern_fill();
  meter_configure(warm_up, seconds);
  main_loop = uv_default_loop();
  CHECK(main_loop != NULL);
  workload.run(&workload);
  meter_print();
  print_maps();
}

int main(int argc, char** argv) {
  if (argc == 5) {
    measure(argv[1], argv[2], atof(argv[3]), atof(argv[4]));
  } else if (argc != 2) {
    refuse();
  } else if (strcmp(argv[1], "list") == 0) {
    list_workloads();
  } else if (strcmp(argv[1], "footprint") == 0) {
    alarm(WATCHDOG_SECONDS);
    footprint_print();
    print_maps();
  } else if (strcmp(argv[1], "start-up") == 0) {
    OK(uv_run(uv_default_loop(), UV_RUN_DEFAULT));
    OK(uv_loop_close(uv_default_loop()));
  } else {
    refuse();
  }
  return 0;
}
