/* Writing: queues, their order and size, and failures. */
#include "net.h"

static uv_tcp_t tcp;
static int peer;

static void connect_now(void) {
  peer = start_connection(&tcp);
  expect_events("connect");
}

static void try_and_close(void) {
  uv_buf_t pieces[] = {text("in"), text(""), text("pieces")};
  EQ(try_word(&tcp, "whole"), 5);
  EQ(uv_try_write(STREAM(&tcp), pieces, COUNT(pieces)), 8);
  OK(try_word(&tcp, ""));
  close_noted(&tcp);
}
static void tcp_try_write(void) {
  peer = start_connection(&tcp);
  inside("connect", try_and_close);
  expect_events("connect close");
  expect_bytes(peer, "wholeinpieces");
  OK(ending_of(peer));
  end_case();
}

static void tcp_try_write_error(void) {
  int result;
  connect_now();
  OK(close(peer));
  AWAIT((result = try_word(&tcp, "lost")) < 0);
  CHECK(result == UV_EPIPE || result == UV_ECONNRESET);
  OK(tcp.write_queue_size);
  end_case();
}

static void try_write_takes_what_fits_and_queues_nothing(void) {
  size_t total = 0;
  connect_now();
  OK(uv_send_buffer_size(HANDLE(&tcp), &(int) {1 << 16}));
  for (;;) {
    uv_buf_t buffer = pattern(total, PATTERN_SIZE);
    int result = uv_try_write(STREAM(&tcp), &buffer, 1);
    if (result == UV_EAGAIN) break;
    LE(1, result);
    total += result;
  }
  OK(tcp.write_queue_size);
  OK(uv_loop_alive(L));
  expect_pattern(peer, 0, total);
  end_case();
  OK(ending_of(peer));
}

static void write_without_a_socket(void) {
  OK(close(fd_of(&tcp)));
  OK(write_word(&tcp, "lost"));
}
static void close_tcp(void) { close_noted(&tcp); }
static void tcp_write_fail(void) {
  uv_tcp_t fresh;
  uv_buf_t buffer = text("x");
  OK(uv_tcp_init(L, &fresh));
  EQ(write_buffers(&fresh, &buffer, 0), UV_EINVAL);
  EQ(write_buffers(&fresh, &buffer, -7), UV_EINVAL);
  start_connection(&tcp);
  inside("connect", write_without_a_socket);
  inside("write", close_tcp);
  expect_events("connect write:EBADF close");
  end_case();
}

static void queue_is_empty(void) { OK(uv_stream_get_write_queue_size(STREAM(&tcp))); }
/* The small write leaves with the end of the large one, before either callback. */
static void tcp_write_in_a_row(void) {
  connect_now();
  write_too_much(&tcp);
  size_t queued = tcp.write_queue_size;
  OK(write_buffer(&tcp, pattern(PATTERN_SIZE, 1)));
  EQ(uv_stream_get_write_queue_size(STREAM(&tcp)), queued + 1);
  inside("write", queue_is_empty);
  expect_pattern(peer, 0, PATTERN_SIZE + 1);
  expect_events("write write");
  end_case();
}

static uv_write_t many[10000];
static int succeeded, cancelled;
static void count_in_order(uv_write_t* request, int status) {
  EQ(request - many, succeeded + cancelled);
  if (status == 0 && cancelled == 0) {
    succeeded++;
  } else {
    EQ(status, UV_ECANCELED);
    cancelled++;
  }
}
static void tcp_write_queue_order(void) {
  connect_now();
  OK(uv_send_buffer_size(HANDLE(&tcp), &(int) {1 << 14}));
  for (int i = 0; i < COUNT(many); i++) {
    uv_buf_t buffer = pattern(i * 1024, 1024);
    OK(uv_write(&many[i], STREAM(&tcp), &buffer, 1, count_in_order));
  }
  run_for(20);
  close_tcp();
  expect_events("close");
  LE(1, succeeded);
  LE(1, cancelled);
  EQ(succeeded + cancelled, COUNT(many));
  expect_pattern(peer, 0, succeeded * 1024);
  end_case();
}

static void tcp_write_to_half_open_connection(void) {
  uv_tcp_t server;
  OK(close(dial_to(serve_tcp(&server, V4, note_connection))));
  expect_events("connection");
  accept_as(UV_TCP, &server, &tcp);
  CHECK(ready(fd_of(&tcp), POLLRDHUP, 3000));
  OK(read_noted(&tcp) || write_word(&tcp, "unheard"));
  expect_events("write read:EOF");
  end_case();
}

/* Against a thread that echoes. */

static size_t written, echoed;
static pthread_t echo_thread;

static void* echo(void* unused) {
  static char bytes[1 << 16];
  for (ssize_t count; (count = read(peer, bytes, sizeof bytes)) > 0;)
    EQ(write(peer, bytes, count), count);
  OK(close(peer));
  return NULL;
}
static void compare_echo(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  take_back(buffer);
  if (count < 0) note_status("read", count);
  if (count <= 0) return;
  OK(memcmp(buffer->base, pattern_from(echoed), count));
  echoed += count;
}
static void start_echo(void) {
  connect_now();
  OK(pthread_create(&echo_thread, NULL, echo, NULL));
  OK(uv_read_start(STREAM(&tcp), lend_space, compare_echo));
}
static void end_echo(void) {
  expect_events("shutdown read:EOF");
  EQ(echoed, written);
  OK(pthread_join(echo_thread, NULL));
  end_case();
}

static void tcp_writealot(void) {
  static uv_buf_t pieces[4096];
  start_echo();
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < COUNT(pieces); j++) {
      pieces[j] = pattern(written, 10007);
      written += pieces[j].len;
    }
    OK(write_buffers(&tcp, pieces, COUNT(pieces)));
  }
  OK(shut_down(&tcp));
  inside("shutdown", queue_is_empty);
  expect_events("write*3");
  end_echo();
}

/* Each write callback starts the next write, and a timer must still get its turn. */
static void write_next(uv_write_t* request, int status) {
  OK(status);
  if (!uv_is_writable(STREAM(&tcp))) return;
  uv_buf_t buffer = pattern(written++, 1);
  OK(uv_write(request, STREAM(&tcp), &buffer, 1, write_next));
}
static void stop_writing(uv_timer_t* timer) { OK(shut_down(&tcp)); }
static void tcp_write_ready(void) {
  uv_timer_t timer;
  start_echo();
  write_next(many, 0);
  RUN_UNTIL(written > 100);
  OK(uv_timer_init(L, &timer) || uv_timer_start(&timer, stop_writing, 20, 0));
  end_echo();
}

static const struct test_case cases[] = {
  CASE(tcp_try_write),
  CASE(tcp_try_write_error),
  CASE(try_write_takes_what_fits_and_queues_nothing),
  CASE(tcp_write_fail),
  CASE(tcp_write_in_a_row),
  CASE(tcp_write_queue_order),
  CASE(tcp_write_to_half_open_connection),
  CASE(tcp_writealot),
  CASE(tcp_write_ready),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
