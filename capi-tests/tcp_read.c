/* Reading: stopping, errors, urgent data and the end of the stream. */
#include "net.h"

static uv_tcp_t tcp;
static int peer;

static void close_tcp(void) { close_noted(&tcp); }
static void read_tcp(void) { OK(read_noted(&tcp)); }
static void connect_and_read(void) {
  peer = start_connection(&tcp);
  inside("connect", read_tcp);
  expect_events("connect");
}

static void no_buffer(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  CHECK(buffer->base == NULL && buffer->len == 0);
  note_status("read", count);
  OK(uv_read_stop(stream));
}
static void tcp_alloc_cb_fail(void) {
  put(open_tcp(&tcp), "kept");
  OK(uv_read_start(STREAM(&tcp), lend_nothing, no_buffer));
  expect_events("read:ENOBUFS");
  read_tcp();
  expect_events("read:kept");
  end_case();
}

/* Stopping must not take the pending write callback with it. */
static void tcp_read_stop(void) {
  connect_and_read();
  expect_silence();
  put(peer, "unwanted");
  OK(write_word(&tcp, "out"));
  OK(uv_read_stop(STREAM(&tcp)));
  OK(uv_read_stop(STREAM(&tcp)));
  OK(uv_run(L, UV_RUN_DEFAULT));
  expect_events("write");
  OK(loan.total);
  end_case();
}

static void note_second_reader(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  take_back(buffer);
  LE(count, 0);
  if (count < 0) note_event("second");
}
static void write_and_change_reader(void) {
  OK(write_word(&tcp, "unheard"));
  OK(uv_read_stop(STREAM(&tcp)));
  OK(uv_read_start(STREAM(&tcp), lend_space, note_second_reader));
}
static void tcp_read_stop_start(void) {
  connect_and_read();
  put(peer, "only");
  OK(close(peer));
  inside("read", write_and_change_reader);
  expect_events("read:only write second");
  end_case();
}

static void tcp_unexpected_read(void) {
  peer = start_connection(&tcp);
  expect_events("connect");
  put(peer, "unread");
  expect_quiet_loop();
  expect_no_events();
  read_tcp();
  OK(write_word(&tcp, "unread"));
  expect_events("write read:unread");
  expect_quiet_loop();
  end_case();
}

/* The last byte of each send is urgent, and so is left out of the stream. */
static void tcp_oob(void) {
  connect_and_read();
  EQ(send(peer, "first!", 6, MSG_OOB), 6);
  expect_events("read:first");
  EQ(send(peer, "second!", 7, MSG_OOB), 7);
  expect_events("read:second");
  expect_quiet_loop();
  put(peer, "plain");
  expect_events("read:plain");
  end_case();
}

static void still_looks_like_tcp(void) {
  EQ(uv_guess_handle(fd_of(&tcp)), UV_TCP);
  close_tcp();
}
static void tcp_rst(void) {
  connect_and_read();
  reset_connection(peer);
  inside("read", still_looks_like_tcp);
  expect_events("read:ECONNRESET close");
  EQ(loan.total, 1);
  end_case();
}

static void has_no_access(void) { EXPECT_ACCESS(&tcp, 0, 0); }
static void not_readable_nor_writable_on_read_error(void) {
  connect_and_read();
  OK(write_word(&tcp, "hello"));
  expect_events("write");
  reset_connection(peer);
  inside("read", has_no_access);
  expect_events("read:ECONNRESET");
  OK(uv_is_active(HANDLE(&tcp)));
  EQ(read_noted(&tcp), UV_ENOTCONN);
  EQ(write_word(&tcp, "late"), UV_EPIPE);
  expect_silence();
  end_case();
}

static void read_past_the_end(void) {
  EXPECT_ACCESS(&tcp, 1, 1);
  OK(uv_is_active(HANDLE(&tcp)));
  read_tcp();
}
static void close_at_the_end(void) {
  EXPECT_ACCESS(&tcp, 1, 1);
  close_tcp();
  has_no_access();
}
static void readable_on_eof(void) {
  connect_and_read();
  OK(close(peer));
  inside("read", read_past_the_end);
  inside("read", read_past_the_end);
  inside("read", close_at_the_end);
  expect_events("read:EOF*3 close");
  end_case();
}

static void writing_goes_on_after_the_end_of_input(void) {
  connect_and_read();
  OK(shutdown(peer, SHUT_WR));
  expect_events("read:EOF");
  write_too_much(&tcp);
  expect_quiet_loop();
  expect_pattern(peer, 0, PATTERN_SIZE);
  expect_events("write");
  end_case();
}

/* A read that fills its buffer is followed by one that finds nothing, and gives the buffer back. */
static void buffers_come_back_one_by_one(void) {
  loan.size = 4;
  connect_and_read();
  put(peer, "aaaabbbbcccc");
  expect_events("read:aaaa read:bbbb read:cccc");
  OK(loan.out);
  put(peer, "dd");
  OK(close(peer));
  expect_events("read:dd read:EOF");
  end_case();
}

static const struct test_case cases[] = {
  CASE(tcp_alloc_cb_fail),
  CASE(tcp_read_stop),
  CASE(tcp_read_stop_start),
  CASE(tcp_unexpected_read),
  CASE(tcp_oob),
  CASE(tcp_rst),
  CASE(not_readable_nor_writable_on_read_error),
  CASE(readable_on_eof),
  CASE(writing_goes_on_after_the_end_of_input),
  CASE(buffers_come_back_one_by_one),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
