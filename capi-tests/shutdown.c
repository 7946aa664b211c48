/* Ending the writing side of a stream. */
#include "net.h"

static union { uv_stream_t stream; uv_tcp_t tcp; uv_pipe_t pipe; } end;
static int peer;

static void close_end(void) { close_noted(&end); }
static void shut_end(void) {
  OK(shut_down(&end));
  EXPECT_ACCESS(&end, 1, 0);
}

static void shut_and_close(void) {
  shut_end();
  close_end();
}
static void shutdown_close_tcp(void) {
  start_connection(&end.tcp);
  inside("connect", shut_and_close);
  expect_events("connect shutdown:ECANCELED close");
  end_case();
}
static void shutdown_close_pipe(void) {
  unix_listener("socket");
  OK(uv_pipe_init(L, &end.pipe, 0));
  connect_pipe(&end.pipe, "socket");
  inside("connect", shut_and_close);
  expect_events("connect shutdown:ECANCELED close");
  end_case();
}

static void read_once_only(void) {
  OK(read_noted(&end));
  EQ(read_noted(&end), UV_EALREADY);
  EQ(uv_read_start(NULL, lend_space, note_read), UV_EINVAL);
  EQ(uv_read_start(&end.stream, NULL, note_read), UV_EINVAL);
  EQ(uv_read_start(&end.stream, lend_space, NULL), UV_EINVAL);
}
static void read_write_and_shut(void) {
  read_once_only();
  OK(write_word(&end, "last"));
  shut_end();
}
/* With both directions ended, the handle is still the caller's to close. */
static void shutdown_eof(void) {
  peer = start_connection(&end.tcp);
  inside("connect", read_write_and_shut);
  expect_events("connect write shutdown");
  expect_bytes(peer, "last");
  OK(ending_of(peer));
  put(peer, "reply");
  OK(close(peer));
  expect_events("read:reply read:EOF");
  expect_silence();
  CHECK(is_open(fd_of(&end)));
  close_end();
  expect_events("close");
  end_case();
}

static void shutdown_simultaneous(void) {
  peer = start_connection(&end.tcp);
  inside("connect", read_once_only);
  expect_events("connect");
  put(peer, "bye");
  OK(shutdown(peer, SHUT_WR));
  CHECK(ready(fd_of(&end), POLLRDHUP, 3000));
  inside("read", shut_end);
  OK(uv_run(L, UV_RUN_DEFAULT));
  expect_events("read:bye shutdown read:EOF");
  OK(ending_of(peer));
  end_case();
}

static void shut_again(void) { EQ(shut_down(&end), UV_ENOTCONN); }
static void shut_twice(void) {
  shut_end();
  shut_again();
}
static void shutdown_twice(void) {
  start_connection(&end.tcp);
  inside("connect", shut_twice);
  inside("shutdown", shut_again);
  OK(uv_run(L, UV_RUN_DEFAULT));
  expect_events("connect shutdown");
  end_case();
}

static void not_writable_after_shutdown(void) {
  start_connection(&end.tcp);
  inside("connect", shut_end);
  expect_events("connect shutdown");
  EXPECT_ACCESS(&end, 1, 0);
  EQ(write_word(&end, "late"), UV_EPIPE);
  EQ(try_word(&end, "late"), UV_EPIPE);
  end_case();
}

static void tcp_shutdown_after_write(void) {
  peer = start_connection(&end.tcp);
  expect_events("connect");
  OK(read_noted(&end));
  expect_silence();
  OK(write_word(&end, "last"));
  shut_end();
  inside("shutdown", close_end);
  expect_events("write shutdown close");
  expect_bytes(peer, "last");
  OK(ending_of(peer));
  end_case();
}

static void shutdown_waits_for_queued_writes(void) {
  peer = open_tcp(&end.tcp);
  write_too_much(&end);
  shut_end();
  expect_silence();
  expect_pattern(peer, 0, PATTERN_SIZE);
  expect_events("write shutdown");
  OK(ending_of(peer));
  end_case();
}

static void shutdown_from_a_write_callback(void) {
  peer = open_unix(&end.pipe, SOCK_STREAM, 0);
  OK(write_word(&end, "last"));
  inside("write", shut_end);
  expect_events("write shutdown");
  expect_bytes(peer, "last");
  OK(ending_of(peer));
  end_case();
}

static void shutdown_reports_the_kernels_error(void) {
  int fds[2];
  OK(pipe(fds));
  OK(uv_pipe_init(L, &end.pipe, 0));
  EQ(shut_down(&end), UV_ENOTCONN);
  OK(uv_pipe_open(&end.pipe, fds[1]));
  OK(shut_down(&end));
  expect_events("shutdown:ENOTSOCK");
  end_case();
}

static void requests_need_no_callback(void) {
  uv_write_t write;
  uv_shutdown_t request;
  uv_buf_t buffer = text("last");
  peer = open_tcp(&end.tcp);
  OK(uv_write(&write, &end.stream, &buffer, 1, NULL));
  OK(uv_shutdown(&request, &end.stream, NULL));
  OK(uv_run(L, UV_RUN_DEFAULT));
  expect_bytes(peer, "last");
  OK(ending_of(peer));
  end_case();
}

static const struct test_case cases[] = {
  CASE(shutdown_close_tcp),
  CASE(shutdown_close_pipe),
  CASE(shutdown_eof),
  CASE(shutdown_simultaneous),
  CASE(shutdown_twice),
  CASE(not_writable_after_shutdown),
  CASE(tcp_shutdown_after_write),
  CASE(shutdown_waits_for_queued_writes),
  CASE(shutdown_from_a_write_callback),
  CASE(shutdown_reports_the_kernels_error),
  CASE(requests_need_no_callback),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
