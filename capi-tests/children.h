/* Starting children, talking to them and waiting for them. */
#ifndef CHILDREN_H
#define CHILDREN_H
#include "scenario.h"

struct child {
  uv_process_t process;
  int exits, signal;
  int64_t status;
};

/* The parent's end of a pipe to a child, and all that has been read from it. */
struct channel {
  uv_pipe_t pipe;
  int ended;
  size_t length;
  char text[8192];
};

/* Pieces of a uv_process_options_t. */
#define PROGRAM(name, ...) .file = (name), .args = (char*[]) {(char*) (name), ##__VA_ARGS__, NULL}
#define SHELL(script) PROGRAM("/bin/sh", "-c", (char*) (script))
#define SLEEPER PROGRAM("sleep", "10")
#define ENVIRONMENT(...) .env = (char*[]) {__VA_ARGS__, NULL}
#define STDIO(...) .stdio = (uv_stdio_container_t[]) {__VA_ARGS__}, \
  .stdio_count = COUNT(((uv_stdio_container_t[]) {__VA_ARGS__}))

#define IGNORED ((uv_stdio_container_t) {.flags = UV_IGNORE})
static inline uv_stdio_container_t inherit(int fd) {
  return (uv_stdio_container_t) {.flags = UV_INHERIT_FD, .data.fd = fd};
}
static inline uv_stdio_container_t inherit_stream(void* stream) {
  return (uv_stdio_container_t) {.flags = UV_INHERIT_STREAM, .data.stream = stream};
}
static inline uv_stdio_container_t new_pipe(struct channel* channel, int flags) {
  memset(channel, 0, sizeof *channel);
  OK(uv_pipe_init(L, &channel->pipe, 0));
  return (uv_stdio_container_t) {.flags = UV_CREATE_PIPE | flags, .data.stream = STREAM(channel)};
}
#define TO_CHILD(channel) new_pipe(channel, UV_READABLE_PIPE)
#define FROM_CHILD(channel) new_pipe(channel, UV_WRITABLE_PIPE)

static inline void note_exit(uv_process_t* process, int64_t status, int signal) {
  struct child* child = (struct child*) process;
  OK(uv_is_active(HANDLE(process)));
  OK(child->exits++);
  child->status = status;
  child->signal = signal;
}

/* A uid or gid makes uv_spawn fork rather than call posix_spawn, even if it is the present one. */
static int spawn_by_fork;

static inline int spawn_child(struct child* child, uv_process_options_t options) {
  memset(&child->process, 0xA5, sizeof child->process);
  child->process.data = child;
  child->exits = 0;
  if (options.exit_cb == NULL) options.exit_cb = note_exit;
  if (spawn_by_fork && !(options.flags & (UV_PROCESS_SETUID | UV_PROCESS_SETGID))) {
    options.flags |= UV_PROCESS_SETGID;
    options.gid = getgid();
  }
  int result = uv_spawn(L, &child->process, &options);
  CHECK(child->process.data == child && child->process.type == UV_PROCESS);
  EQ(uv_is_active(HANDLE(child)), result == 0);
  if (result == 0) LE(1, child->process.pid);
  OK(child->exits);
  return result;
}
#define SPAWN(child, ...) spawn_child(child, (uv_process_options_t) {__VA_ARGS__})

/* Defines a case whose body runs once for each way in which uv_spawn starts a child. */
#define BY_BOTH_ROUTES(name) \
  static void name##_body(void); \
  static void name(void) { \
    run_apart("posix_spawn", name##_body); \
    spawn_by_fork = 1; \
    run_apart("fork", name##_body); \
  } \
  static void name##_body(void)

static inline void note_release(uv_handle_t* handle) { handle->data = NULL; }
/* Closes a handle and waits, so that its memory can be used again. */
static inline void release(void* memory) {
  uv_handle_t* handle = memory;
  handle->data = handle;
  uv_close(handle, note_release);
  RUN_UNTIL(handle->data == NULL);
}

static inline void expect_end(struct child* child, int status, int signal) {
  RUN_UNTIL(child->exits > 0);
  EQ(child->status, status);
  EQ(child->signal, signal);
  EQ(uv_kill(child->process.pid, 0), UV_ESRCH);
  release(child);
}

/* Waits until the child is a zombie, and leaves it one. */
static inline void await_death(pid_t pid) {
  siginfo_t unused;
  while (waitid(P_PID, pid, &unused, WEXITED | WNOWAIT) != 0) EQ(errno, EINTR);
}

/* The error of a spawn that must fail, after which the handle closes and no child is left. */
static inline int spawn_error(uv_process_options_t options) {
  struct child child;
  int error = spawn_child(&child, options);
  if (error == 0) FAIL("%.60s was started", options.file);
  release(&child);
  OK(child.exits);
  EQ(waitpid(-1, NULL, WNOHANG), -1);
  EQ(errno, ECHILD);
  return error;
}
#define SPAWN_ERROR(...) spawn_error((uv_process_options_t) {__VA_ARGS__})

static inline void lend_rest(uv_handle_t* handle, size_t hint, uv_buf_t* buffer) {
  struct channel* channel = (struct channel*) handle;
  size_t room = sizeof channel->text - channel->length - 1;
  *buffer = uv_buf_init(channel->text + channel->length, room);
}
static inline void gather(uv_stream_t* stream, ssize_t length, const uv_buf_t* buffer) {
  struct channel* channel = (struct channel*) stream;
  if (length < 0) EQ(length, UV_EOF);
  else channel->length += length;
  channel->ended = length < 0;
}
static inline void start_gathering(struct channel* channel) {
  OK(uv_read_start(STREAM(channel), lend_rest, gather));
}
static inline const char* read_to_end(struct channel* channel) {
  start_gathering(channel);
  RUN_UNTIL(channel->ended);
  release(channel);
  return channel->text;
}

static inline void note_written(uv_write_t* request, int status) {
  OK(status);
  request->data = request;
}
static inline void tell(struct channel* channel, uv_buf_t message) {
  uv_write_t request = {.data = NULL};
  OK(uv_write(&request, STREAM(channel), &message, 1, note_written));
  RUN_UNTIL(request.data != NULL);
}

/* What a child prints before it exits with 0.  The result lasts until the next call. */
static inline const char* output_of(uv_process_options_t options) {
  static struct channel output;
  struct child child;
  uv_stdio_container_t stdio[] = {IGNORED, FROM_CHILD(&output), inherit(2)};
  options.stdio = stdio;
  options.stdio_count = COUNT(stdio);
  OK(spawn_child(&child, options));
  read_to_end(&output);
  expect_end(&child, 0, 0);
  return output.text;
}
#define OUTPUT_OF(...) output_of((uv_process_options_t) {__VA_ARGS__})
#endif
