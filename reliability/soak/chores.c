/* Files, children and short-lived loops. As each one ends it starts the next. */
#include "soak.h"

struct file {
  uv_fs_t request;
  struct payload payload;
  char path[32];
  uv_file descriptor;
  char read[16 << 10];
};

static void on_file_step(uv_fs_t* request) {
  struct file* file = (struct file*) request;
  struct payload* payload = &file->payload;
  uv_loop_t* loop = request->loop;
  struct station* station = loop->data;
  uv_buf_t whole = uv_buf_init(payload->bytes, payload->length);
  uv_buf_t room = uv_buf_init(file->read, sizeof file->read);
  ssize_t result = request->result;
  uv_fs_type type = request->fs_type;
  LE(0, result);
  uv_fs_req_cleanup(request);
  if (type == UV_FS_OPEN) {
    file->descriptor = result;
    OK(uv_fs_write(loop, request, file->descriptor, &whole, 1, 0, on_file_step));
  } else if (type == UV_FS_WRITE || (type == UV_FS_READ && result > 0)) {
    if (type == UV_FS_READ) verify(payload, file->read, result);
    OK(uv_fs_read(loop, request, file->descriptor, &room, 1, payload->verified, on_file_step));
  } else if (type == UV_FS_READ) {
    EQ(payload->verified, payload->length);
    OK(uv_fs_close(loop, request, file->descriptor, on_file_step));
  } else if (type == UV_FS_CLOSE) {
    OK(uv_fs_unlink(loop, request, file->path, on_file_step));
  } else {
    free(file);
    station->done[FILES]++;
    if (!is_ending) start_file(station);
  }
}

void start_file(struct station* station) {
  static atomic_long serial;
  struct file* file = zeroed(sizeof *file);
  int flags = O_RDWR | O_CREAT | O_EXCL;
  file->payload = new_payload(station, 3 * sizeof file->read);
  snprintf(file->path, sizeof file->path, "%ld", serial++);
  OK(uv_fs_open(&station->loop, &file->request, file->path, flags, 0600, on_file_step));
}

struct child {
  uv_process_t process;
  uv_pipe_t input;
  uv_pipe_t output;
  uv_write_t write;
  struct payload payload;
  int open_handles;
};

static void on_child_closed(uv_handle_t* handle) {
  struct child* child = handle->data;
  struct station* station = handle->loop->data;
  if (--child->open_handles > 0) return;
  EQ(child->payload.verified, child->payload.length);
  free(child);
  station->done[CHILDREN]++;
  if (!is_ending) start_child(station);
}

static void on_child_exit(uv_process_t* process, int64_t status, int signal) {
  OK(status);
  OK(signal);
  uv_close(HANDLE(process), on_child_closed);
}

static void on_child_fed(uv_write_t* write, int status) {
  OK(status);
  uv_close(HANDLE(write->handle), on_child_closed);
}

static void on_child_output(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  struct child* child = stream->data;
  if (count == UV_EOF) uv_close(HANDLE(stream), on_child_closed);
  else verify(&child->payload, buffer->base, count);
}

void start_child(struct station* station) {
  struct child* child = zeroed(sizeof *child);
  char* arguments[] = {"cat", NULL};
  uv_stdio_container_t stdio[] = {
    {UV_CREATE_PIPE | UV_READABLE_PIPE, {STREAM(&child->input)}},
    {UV_CREATE_PIPE | UV_WRITABLE_PIPE, {STREAM(&child->output)}},
  };
  uv_process_options_t options = {
    .exit_cb = on_child_exit, .file = "cat", .args = arguments, .stdio_count = 2, .stdio = stdio};
  child->process.data = child->input.data = child->output.data = child;
  child->open_handles = 3;
  child->payload = new_payload(station, LONGEST);
  uv_buf_t whole = uv_buf_init(child->payload.bytes, child->payload.length);
  OK(uv_pipe_init(&station->loop, &child->input, 0));
  OK(uv_pipe_init(&station->loop, &child->output, 0));
  OK(uv_spawn(&station->loop, &child->process, &options));
  OK(uv_write(&child->write, STREAM(&child->input), &whole, 1, on_child_fed));
  OK(uv_read_start(STREAM(&child->output), lend_scratch, on_child_output));
}

static void close_own(uv_timer_t* timer) { uv_close(HANDLE(timer), NULL); }

static void run_short_loop(uv_work_t* work) {
  uv_loop_t loop;
  uv_timer_t timer;
  OK(uv_loop_init(&loop));
  OK(uv_timer_init(&loop, &timer));
  OK(uv_timer_start(&timer, close_own, 1, 0));
  OK(uv_run(&loop, UV_RUN_DEFAULT));
  OK(uv_loop_close(&loop));
}

static void after_short_loop(uv_work_t* work, int status) {
  struct station* station = work->loop->data;
  OK(status);
  free(work);
  station->done[SHORT_LOOPS]++;
  if (!is_ending) start_short_loop(station);
}

void start_short_loop(struct station* station) {
  OK(uv_queue_work(&station->loop, zeroed(sizeof(uv_work_t)), run_short_loop, after_short_loop));
}
