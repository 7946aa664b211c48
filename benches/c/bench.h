/* What the workloads share. They use libuv's public API alone, and check every result. */
#ifndef BENCH_H
#define BENCH_H
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

/* The API fixes each callback's parameters, and most callbacks need only some of them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define KIB 1024
#define MIB (1024 * KIB)
#define HANDLE(pointer) ((uv_handle_t*) (pointer))
#define STREAM(pointer) ((uv_stream_t*) (pointer))

/* Workloads */

enum {
  STEADY = 1,      /* A path that should allocate nothing. */
  UNHURRIED = 2,   /* Sparse or slow jobs, which may spend a little more CPU. */
  CACHED_READ = 4, /* Must keep a large lead even on crowded cores. */
  SCALING = 8,     /* One of a series over `count`, reported apart from the means. */
};

/* As a `count`: as many connections as the descriptor limit allows. */
#define MOST_CONNECTIONS (-1)

struct workload {
  const char* name;
  const char* about;
  void (*run)(const struct workload*);
  int count;     /* Handles, connections or requests in flight. */
  int size;      /* Bytes in a message or file, unless the workload says otherwise. */
  double target; /* The least speed-up on idle cores; 1 if left out. */
  unsigned flags;
  void (*run_bare)(const struct workload*); /* The same work at its barest, with no library. */
};

/* Each list ends with an entry that has no name. */
extern const struct workload timer_workloads[], async_workloads[], pool_workloads[],
    file_workloads[], folder_workloads[], stream_workloads[], accept_workloads[], udp_workloads[],
    process_workloads[], loop_workloads[], system_workloads[];

extern uv_loop_t* main_loop;

/* Checks */

_Noreturn void fail(const char* file, int line, const char* what, long long got, long long wanted);

#define EQUAL(expression, expected)                                            \
  do {                                                                         \
    long long got_ = (long long) (expression);                                 \
    long long wanted_ = (long long) (expected);                                \
    if (got_ != wanted_) fail(__FILE__, __LINE__, #expression, got_, wanted_); \
  } while (0)
#define OK(expression) EQUAL(expression, 0)
#define CHECK(condition) EQUAL((condition) != 0, 1)

/* The meter, which only the main thread may use */

/* Every operation touches this, so the clock is read only at `next_check`. */
struct tally {
  uint64_t operations;
  uint64_t next_check;
  uint64_t until_sample;
  bool finished;
};
extern struct tally tally;

void meter_configure(double warm_up_seconds, double measured_seconds);
/* Begins the warm-up. Operations that finish in waves are measured over whole waves. */
void meter_start(uint64_t wave);
void meter_check(void);
uint64_t meter_sample(void);
void meter_record(uint64_t began);
void meter_print(void);
/* Any thread may call this one. */
uint64_t wall_nanoseconds(void);
/* Of all threads and reaped children. */
uint64_t cpu_nanoseconds(void);

/* Counts finished operations, and says whether to start more. */
static inline bool count_operations(uint64_t count) {
  tally.operations += count;
  if (tally.operations >= tally.next_check) meter_check();
  return !tally.finished;
}

/* The time now if this request's latency is sampled, or else 0. */
static inline uint64_t begin_request(void) {
  return --tally.until_sample == 0 ? meter_sample() : 0;
}

static inline bool end_request(uint64_t began) {
  if (began != 0) meter_record(began);
  return count_operations(1);
}

static inline void run_main_loop(uint64_t wave) {
  meter_start(wave);
  uv_run(main_loop, UV_RUN_DEFAULT);
}

/* The heap, as seen by malloc, so that nothing a library allocates is missed */

void heap_start_counting(void);
uint64_t heap_allocations(void);
int64_t heap_live_bytes(void);
void footprint_print(void);

/* Test data */

/* A prime, so that bytes in the wrong place do not match by being a power of two away. */
#define PATTERN_PERIOD 251

void pattern_fill(void);
/* A mebibyte of an endless known sequence, from `position` on. */
char* pattern_at(uint64_t position);
void expect_pattern(const char* bytes, size_t size, uint64_t position);
void* allocate(size_t count, size_t size);
/* An absolute path in the working folder, from a `printf` format. */
char* make_path(const char* format, ...) __attribute__((format(printf, 1, 2)));
void make_file(const char* path, size_t size);
struct sockaddr_in loopback_address(void);
/* Lends every read the same buffer, one for each thread. */
void lend_buffer(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer);

/* The same sequence in every run, so that both libraries get the same work. */
static inline uint32_t random_below(uint64_t* state, uint32_t limit) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t) (((*state >> 32) * limit) >> 32);
}

#endif
