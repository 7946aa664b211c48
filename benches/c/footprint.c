/* What a loop holds, and what a process spends, while there is nothing to do. */
#include "bench.h"

#include <dirent.h>

#define FURTHER_LOOPS 100
#define BURST 1000
#define QUIET_MS 200

struct holdings {
  double descriptors;
  double heap_bytes;
  double resident_bytes;
};

static struct {
  uv_loop_t loop;
  uv_timer_t timer;
} idlers[1 + FURTHER_LOOPS];

static int count_descriptors(void) {
  int count = 0;
  DIR* folder = opendir("/proc/self/fd");
  CHECK(folder != NULL);
  while (readdir(folder) != NULL) count++;
  OK(closedir(folder));
  return count;
}

/* Unlike the heap, this includes what a library maps for itself. */
static long resident_bytes(void) {
  long kibibytes;
  FILE* file = fopen("/proc/self/smaps_rollup", "r");
  CHECK(file != NULL);
  EQUAL(fscanf(file, "%*[^\n] Rss: %ld", &kibibytes), 1);
  OK(fclose(file));
  return kibibytes * KIB;
}

static struct holdings take_stock(void) {
  struct holdings stock = {.heap_bytes = heap_live_bytes()};
  stock.descriptors = count_descriptors();
  stock.resident_bytes = resident_bytes();
  return stock;
}

static void on_timeout(uv_timer_t* timer) {}

static void sleep_on(uv_timer_t* timer, int milliseconds) {
  uv_update_time(timer->loop);
  OK(uv_timer_start(timer, on_timeout, milliseconds, 0));
  OK(uv_run(timer->loop, UV_RUN_DEFAULT));
}

/* Each loop sleeps once, so that whatever it sets up on first use is counted. */
static struct holdings cost_of_each_loop(int from, int count) {
  struct holdings before = take_stock();
  for (int i = from; i < from + count; i++) {
    OK(uv_loop_init(&idlers[i].loop));
    OK(uv_timer_init(&idlers[i].loop, &idlers[i].timer));
    sleep_on(&idlers[i].timer, 1);
  }
  struct holdings after = take_stock();
  return (struct holdings){(after.descriptors - before.descriptors) / count,
                           (after.heap_bytes - before.heap_bytes) / count,
                           (after.resident_bytes - before.resident_bytes) / count};
}

static void do_nothing(uv_work_t* request) {}

static double quiet_cpu_percent(uv_timer_t* timer) {
  uv_work_t request;
  for (int i = 0; i < BURST; i++) {
    OK(uv_queue_work(timer->loop, &request, do_nothing, NULL));
    OK(uv_run(timer->loop, UV_RUN_DEFAULT));
  }
  /* The kernel adds a running thread's time to the process's only at a tick, or once it sleeps. */
  sleep_on(timer, 1);
  uint64_t before = cpu_nanoseconds();
  sleep_on(timer, QUIET_MS);
  return 100.0 * (cpu_nanoseconds() - before) / (QUIET_MS * 1e6);
}

void footprint_print(void) {
  /* The caller's own structs are not the library's cost, so they are made resident first. */
  explicit_bzero(idlers, sizeof idlers);
  heap_start_counting();
  struct holdings first = cost_of_each_loop(0, 1);
  struct holdings further = cost_of_each_loop(1, FURTHER_LOOPS);
  double quiet = quiet_cpu_percent(&idlers[0].timer);
  printf("{\"first_descriptors\": %g", first.descriptors);
  printf(", \"first_heap_bytes\": %.0f", first.heap_bytes);
  printf(", \"descriptors\": %g", further.descriptors);
  printf(", \"heap_bytes\": %.0f", further.heap_bytes);
  printf(", \"resident_bytes\": %.0f", further.resident_bytes);
  printf(", \"quiet_cpu_percent\": %.3f}\n", quiet);
}
