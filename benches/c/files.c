/* Files in the page cache. */
#include "bench.h"

#include <sys/stat.h>

/* Reads and writes fall on random blocks of a file of this size. */
#define LARGE_FILE_SIZE (4 * MIB)
/* Requests by path go round this many files. */
#define SMALL_FILE_COUNT 64

struct task {
  uv_fs_t request;
  uint64_t began;
  uv_buf_t buffer;
  uv_file file;
  int64_t offset;
};

static void (*submit)(struct task*);
static size_t block_size;
static uv_file large_file;
static char* small_files[SMALL_FILE_COUNT];
static bool block_written[LARGE_FILE_SIZE / KIB];
static uint64_t seed;

static void open_large_file(const struct workload* workload) {
  block_size = workload->size;
  make_file("large", LARGE_FILE_SIZE);
  large_file = open("large", O_RDWR);
  CHECK(large_file >= 0);
}

static void make_small_files(const struct workload* workload) {
  block_size = workload->size;
  for (int i = 0; i < SMALL_FILE_COUNT; i++) {
    small_files[i] = make_path("small-%d", i);
    make_file(small_files[i], block_size);
  }
}

static const char* any_small_file(void) {
  return small_files[random_below(&seed, SMALL_FILE_COUNT)];
}

static int64_t any_block(void) {
  return random_below(&seed, LARGE_FILE_SIZE / block_size) * block_size;
}

static struct task* make_tasks(int count) {
  struct task* tasks = allocate(count, sizeof *tasks);
  for (int i = 0; i < count; i++)
    tasks[i].buffer = uv_buf_init(allocate(1, block_size), block_size);
  return tasks;
}

static void begin(struct task* task) {
  task->began = begin_request();
  submit(task);
}

static void finish(struct task* task) {
  if (end_request(task->began)) begin(task);
}

static void keep_in_flight(const struct workload* workload, void (*how)(struct task*)) {
  struct task* tasks = make_tasks(workload->count);
  submit = how;
  for (int i = 0; i < workload->count; i++) begin(&tasks[i]);
  run_main_loop(workload->count);
}

/* Each of these checks a finished request and cleans it up. */

static struct task* expect_result(uv_fs_t* request, ssize_t result) {
  EQUAL(request->result, result);
  uv_fs_req_cleanup(request);
  return (struct task*) request;
}

static struct task* expect_status(uv_fs_t* request) {
  EQUAL(request->statbuf.st_size, block_size);
  CHECK(S_ISREG(request->statbuf.st_mode));
  return expect_result(request, 0);
}

static struct task* expect_block(uv_fs_t* request) {
  struct task* task = expect_result(request, block_size);
  expect_pattern(task->buffer.base, block_size, task->offset);
  /* No pattern holds this byte, so a read that fills nothing cannot pass. */
  task->buffer.base[block_size - 1] = (char) PATTERN_PERIOD;
  return task;
}

static struct task* expect_opened(uv_fs_t* request) {
  struct task* task = (struct task*) request;
  CHECK(request->result >= 0);
  task->file = request->result;
  uv_fs_req_cleanup(request);
  return task;
}

/* Read */

static void on_read(uv_fs_t* request) { finish(expect_block(request)); }

static void submit_read(struct task* task) {
  task->offset = any_block();
  OK(uv_fs_read(main_loop, &task->request, large_file, &task->buffer, 1, task->offset, on_read));
}

static void reads(const struct workload* workload) {
  open_large_file(workload);
  keep_in_flight(workload, submit_read);
}

/* Write, with the pattern shifted by one so that the file shows it afterwards */

static void on_write(uv_fs_t* request) { finish(expect_result(request, block_size)); }

static void submit_write(struct task* task) {
  int64_t offset = any_block();
  uv_buf_t buffer = uv_buf_init(pattern_at(offset + 1), block_size);
  block_written[offset / block_size] = true;
  OK(uv_fs_write(main_loop, &task->request, large_file, &buffer, 1, offset, on_write));
}

static void writes(const struct workload* workload) {
  open_large_file(workload);
  keep_in_flight(workload, submit_write);
  char* block = allocate(1, block_size);
  for (size_t offset = 0; offset < LARGE_FILE_SIZE; offset += block_size) {
    EQUAL(pread(large_file, block, block_size, offset), block_size);
    expect_pattern(block, block_size, offset + block_written[offset / block_size]);
  }
}

/* Stat */

static void on_stat(uv_fs_t* request) { finish(expect_status(request)); }

static void submit_stat(struct task* task) {
  OK(uv_fs_stat(main_loop, &task->request, any_small_file(), on_stat));
}

static void stats(const struct workload* workload) {
  make_small_files(workload);
  keep_in_flight(workload, submit_stat);
}

/* Load: open, fstat, read, close */

static void on_load_closed(uv_fs_t* request) { finish(expect_result(request, 0)); }

static void on_load_read(uv_fs_t* request) {
  OK(uv_fs_close(main_loop, request, expect_block(request)->file, on_load_closed));
}

static void on_load_sized(uv_fs_t* request) {
  struct task* task = expect_status(request);
  OK(uv_fs_read(main_loop, request, task->file, &task->buffer, 1, -1, on_load_read));
}

static void on_load_opened(uv_fs_t* request) {
  OK(uv_fs_fstat(main_loop, request, expect_opened(request)->file, on_load_sized));
}

static void submit_load(struct task* task) {
  OK(uv_fs_open(main_loop, &task->request, any_small_file(), UV_FS_O_RDONLY, 0, on_load_opened));
}

static void loads(const struct workload* workload) {
  make_small_files(workload);
  keep_in_flight(workload, submit_load);
}

/* Copy, and remove the copy */

static void on_copy_removed(uv_fs_t* request) { finish(expect_result(request, 0)); }

static void on_copied(uv_fs_t* request) {
  struct stat status;
  expect_result(request, 0);
  OK(stat("copy", &status));
  EQUAL(status.st_size, block_size);
  OK(uv_fs_unlink(main_loop, request, "copy", on_copy_removed));
}

static void submit_copy(struct task* task) {
  OK(uv_fs_copyfile(main_loop, &task->request, "original", "copy", UV_FS_COPYFILE_EXCL, on_copied));
}

static void copies(const struct workload* workload) {
  block_size = workload->size;
  make_file("original", block_size);
  keep_in_flight(workload, submit_copy);
}

/* Synchronous calls */

static void synchronous_stats(const struct workload* workload) {
  make_small_files(workload);
  uv_fs_t* request = &make_tasks(1)->request;
  meter_start(1);
  do {
    uv_fs_stat(main_loop, request, any_small_file(), NULL);
    expect_status(request);
  } while (count_operations(1));
}

static void synchronous_loads(const struct workload* workload) {
  make_small_files(workload);
  struct task* task = make_tasks(1);
  uv_fs_t* request = &task->request;
  meter_start(1);
  do {
    uv_fs_open(main_loop, request, any_small_file(), UV_FS_O_RDONLY, 0, NULL);
    expect_opened(request);
    uv_fs_fstat(main_loop, request, task->file, NULL);
    expect_status(request);
    uv_fs_read(main_loop, request, task->file, &task->buffer, 1, -1, NULL);
    expect_block(request);
    uv_fs_close(main_loop, request, task->file, NULL);
    expect_result(request, 0);
  } while (count_operations(1));
}

const struct workload file_workloads[] = {
    {"fs-read-1", "Read 4 KiB, one at a time", reads, .count = 1, .size = 4 * KIB, .target = 20,
     .flags = CACHED_READ},
    {"fs-read-32", "Read 4 KiB, 32 in flight", reads, .count = 32, .size = 4 * KIB, .target = 1.5},
    {"fs-read-large", "Read 1 MiB, one at a time", reads, .count = 1, .size = MIB},
    {"fs-stat-1", "Stat, one at a time", stats, .count = 1, .size = 4 * KIB, .target = 12},
    {"fs-stat-32", "Stat, 32 in flight", stats, .count = 32, .size = 4 * KIB},
    {"fs-load-1", "Open, fstat, read 4 KiB and close, one at a time", loads, .count = 1,
     .size = 4 * KIB, .target = 12},
    {"fs-load-32", "Open, fstat, read 4 KiB and close, 32 in flight", loads, .count = 32,
     .size = 4 * KIB, .target = 1.2},
    {"fs-write-1", "Write 4 KiB, one at a time", writes, .count = 1, .size = 4 * KIB, .target = 10},
    {"fs-write-32", "Write 4 KiB, 32 in flight", writes, .count = 32, .size = 4 * KIB},
    {"fs-write-large", "Write 1 MiB, one at a time", writes, .count = 1, .size = MIB},
    {"fs-copy-large", "Copy a 1 MiB file and remove the copy", copies, .count = 1, .size = MIB},
    {"fs-sync-stat", "Synchronous stat", synchronous_stats, .size = 4 * KIB},
    {"fs-sync-load", "Synchronous open, fstat, read 4 KiB and close", synchronous_loads,
     .size = 4 * KIB},
    {0},
};
