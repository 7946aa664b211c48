/* Times a warm-up and then a measured part, on clocks that are not the library's. */
#include "bench.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <time.h>

#define CHECK_INTERVAL_NS 250000
#define SAMPLES_WANTED 10000
#define SAMPLES_MOST (64 * SAMPLES_WANTED)
/* With fewer, the 99th percentile would merely be the largest. */
#define SAMPLES_LEAST 100

struct reading {
  uint64_t operations;
  uint64_t wall;
  uint64_t cpu;
  uint64_t allocations;
};

struct tally tally = {.next_check = UINT64_MAX, .until_sample = UINT64_MAX};

static uint64_t warm_up_time, measured_time;
static uint64_t wave_size, stride, last_check;
static bool measuring;
static struct reading first, last;
static uint64_t samples[SAMPLES_MOST];
static size_t sample_count;
static uint32_t sample_gap;

static uint64_t read_clock(clockid_t clock) {
  struct timespec time;
  OK(clock_gettime(clock, &time));
  return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

uint64_t wall_nanoseconds(void) { return read_clock(CLOCK_MONOTONIC); }

static uint64_t nanoseconds(struct timeval time) {
  return time.tv_sec * UINT64_C(1000000000) + time.tv_usec * 1000;
}

uint64_t cpu_nanoseconds(void) {
  struct rusage children;
  OK(getrusage(RUSAGE_CHILDREN, &children));
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) + nanoseconds(children.ru_utime) +
         nanoseconds(children.ru_stime);
}

static struct reading take_reading(uint64_t now) {
  return (struct reading){tally.operations, now, cpu_nanoseconds(), heap_allocations()};
}

void meter_configure(double warm_up_seconds, double measured_seconds) {
  warm_up_time = warm_up_seconds * 1e9;
  measured_time = measured_seconds * 1e9;
}

void meter_start(uint64_t wave) {
  wave_size = wave;
  stride = wave;
  tally.next_check = tally.operations + wave;
  last_check = wall_nanoseconds();
  first = take_reading(last_check);
}

static void begin_measuring(uint64_t now) {
  double expected = (double) tally.operations * measured_time / (now - first.wall);
  sample_gap = 1 + expected / SAMPLES_WANTED;
  tally.until_sample = 1;
  measuring = true;
  first = take_reading(now);
}

void meter_check(void) {
  uint64_t now = wall_nanoseconds();
  if (now - last_check < CHECK_INTERVAL_NS) {
    stride *= 2;
  } else if (now - last_check > 4 * CHECK_INTERVAL_NS && stride > wave_size) {
    stride /= 2;
  }
  last_check = now;
  tally.next_check = tally.operations + stride;

  if (!measuring && now - first.wall >= warm_up_time) {
    begin_measuring(now);
  } else if (measuring && now - first.wall >= measured_time) {
    last = take_reading(now);
    tally.finished = true;
    tally.next_check = UINT64_MAX;
  }
}

/* The gaps are random, lest they fall in step with something periodic in the library. */
uint64_t meter_sample(void) {
  static uint64_t seed;
  tally.until_sample = 1 + random_below(&seed, 2 * sample_gap - 1);
  return wall_nanoseconds();
}

void meter_record(uint64_t began) {
  if (!measuring || sample_count == SAMPLES_MOST) return;
  samples[sample_count++] = wall_nanoseconds() - began;
}

static int compare_samples(const void* left, const void* right) {
  uint64_t a = *(const uint64_t*) left;
  uint64_t b = *(const uint64_t*) right;
  return (a > b) - (a < b);
}

void meter_print(void) {
  CHECK(tally.finished);
  printf("{\"operations\": %" PRIu64, last.operations - first.operations);
  printf(", \"wall_ns\": %" PRIu64, last.wall - first.wall);
  printf(", \"cpu_ns\": %" PRIu64, last.cpu - first.cpu);
  printf(", \"allocations\": %" PRIu64, last.allocations - first.allocations);
  if (sample_count >= SAMPLES_LEAST) {
    qsort(samples, sample_count, sizeof samples[0], compare_samples);
    printf(", \"p99_ns\": %" PRIu64, samples[(sample_count * 99 + 99) / 100 - 1]);
  }
  puts("}");
}
