/* Child processes, whose CPU time counts with the parent's. */
#include "bench.h"

#include <spawn.h>
#include <sys/wait.h>

#define BALLAST_BLOCK (64 * KIB)

struct child {
  uv_process_t process;
  uv_pipe_t output;
  uint64_t began;
  size_t received;
  int open_handles;
};

static const char greeting[] = "hello\n";
static bool capturing;

static void spawn(struct child* child);

static void on_closed(uv_handle_t* handle) {
  struct child* child = handle->data;
  if (--child->open_handles == 0 && end_request(child->began)) spawn(child);
}

static void on_child_exit(uv_process_t* process, int64_t status, int signal) {
  OK(status);
  OK(signal);
  uv_close(HANDLE(process), on_closed);
}

static void on_output(uv_stream_t* stream, ssize_t size, const uv_buf_t* buffer) {
  struct child* child = stream->data;
  if (size == UV_EOF) {
    EQUAL(child->received, strlen(greeting));
    uv_close(HANDLE(stream), on_closed);
    return;
  }
  CHECK(size >= 0 && child->received + size <= strlen(greeting));
  OK(memcmp(buffer->base, greeting + child->received, size));
  child->received += size;
}

static void spawn(struct child* child) {
  /* Without LD_PRELOAD, so that the child is the same program for both libraries. */
  char* environment[] = {"PATH=/usr/bin:/bin", NULL};
  char* quiet[] = {"/bin/true", NULL};
  char* talking[] = {"echo", "hello", NULL};
  uv_stdio_container_t stdio[] = {
      {.flags = UV_IGNORE},
      {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = STREAM(&child->output)},
  };
  uv_process_options_t options = {.exit_cb = on_child_exit, .env = environment, .stdio = stdio};
  options.args = capturing ? talking : quiet;
  options.file = options.args[0];
  options.stdio_count = capturing ? 2 : 0;

  child->began = begin_request();
  child->received = 0;
  child->open_handles = 1 + capturing;
  if (capturing) OK(uv_pipe_init(main_loop, &child->output, 0));
  OK(uv_spawn(main_loop, &child->process, &options));
  child->process.data = child;
  child->output.data = child;
  if (capturing) OK(uv_read_start(STREAM(&child->output), lend_buffer, on_output));
}

/* `size` is the heap that the parent holds. */
static void spawns(const struct workload* workload) {
  struct child* children = allocate(workload->count, sizeof *children);
  for (int held = 0; held < workload->size; held += BALLAST_BLOCK) {
    explicit_bzero(allocate(1, BALLAST_BLOCK), BALLAST_BLOCK);
  }
  for (int i = 0; i < workload->count; i++) spawn(&children[i]);
  run_main_loop(workload->count);
}

static void captures(const struct workload* workload) {
  capturing = true;
  spawns(workload);
}

/* Here the child is what is measured. It inherits LD_PRELOAD, and libc starts it. */
static void start_ups(const struct workload* workload) {
  char* arguments[] = {"/proc/self/exe", "start-up", NULL};
  uint64_t began;
  meter_start(1);
  do {
    pid_t child;
    int status;
    began = begin_request();
    OK(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ));
    EQUAL(waitpid(child, &status, 0), child);
    OK(status);
  } while (end_request(began));
}

const struct workload process_workloads[] = {
    {"spawn-small", "Spawn from a small process", spawns, .count = 1, .target = 1.2},
    {"spawn-300m", "Spawn from a process of 300 MiB", spawns, .count = 1, .size = 300 * MIB,
     .target = 8},
    {"spawn-capture-8", "Spawn from PATH and read the output, 8 at once", captures, .count = 8},
    {"start-up", "Start a program that runs an empty loop", start_ups, .count = 1},
    {0},
};
