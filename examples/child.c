/* Runs `sort`, writing to its input and reading its output through pipes. */

#include "must.h"

static int64_t exit_status = -1;

static void allocate(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  static char bytes[4096];
  (void)handle, (void)suggested;
  *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_output(uv_stream_t* output, ssize_t count, const uv_buf_t* buffer) {
  if (count == UV_EOF) {
    uv_close((uv_handle_t*)output, NULL);
    return;
  }
  MUST(count);
  fwrite(buffer->base, 1, count, stdout);
}

/* Closing our end is the child's end of file. */
static void on_written(uv_write_t* request, int status) {
  MUST(status);
  uv_close((uv_handle_t*)request->handle, NULL);
}

/* The exit may be reported before the last of the output. */
static void on_child_exit(uv_process_t* child, int64_t status, int signal_number) {
  exit_status = signal_number != 0 ? 128 + signal_number : status;
  uv_close((uv_handle_t*)child, NULL);
}

int main(void) {
  uv_loop_t* loop = uv_default_loop();
  uv_pipe_t input, output;
  MUST(uv_pipe_init(loop, &input, 0));
  MUST(uv_pipe_init(loop, &output, 0));

  /* Readable and writable are as the child sees them. */
  uv_stdio_container_t stdio[] = {
      {.flags = UV_CREATE_PIPE | UV_READABLE_PIPE, .data.stream = (uv_stream_t*)&input},
      {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t*)&output},
      {.flags = UV_INHERIT_FD, .data.fd = 2},
  };
  uv_process_options_t options = {
      .file = "sort",
      .args = (char*[]){"sort", NULL},
      .stdio = stdio,
      .stdio_count = 3,
      .exit_cb = on_child_exit,
  };
  uv_process_t child;
  MUST(uv_spawn(loop, &child, &options));

  char lines[] = "pear\napple\nfig\n";
  uv_buf_t buffer = uv_buf_init(lines, sizeof lines - 1);
  uv_write_t request;
  MUST(uv_write(&request, (uv_stream_t*)&input, &buffer, 1, on_written));
  MUST(uv_read_start((uv_stream_t*)&output, allocate, on_output));

  uv_run(loop, UV_RUN_DEFAULT);
  printf("sort exited with status %d\n", (int)exit_status);
  MUST(uv_loop_close(loop));
}
