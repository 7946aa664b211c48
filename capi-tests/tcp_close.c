/* Closing and resetting connections that still have work in hand. */
#include "net.h"

static uv_tcp_t tcp, server;
static int peer;

static void write_times(int times) {
  for (int i = 0; i < times; i++) OK(write_word(&tcp, "data"));
}
static void peer_reads_times(int times) {
  for (int i = 0; i < times; i++) expect_bytes(peer, "data");
}

static void write_and_close(void) {
  write_times(32);
  close_noted(&tcp);
}
static void tcp_close(void) {
  peer = start_connection(&tcp);
  inside("connect", write_and_close);
  expect_events("connect write*32 close");
  peer_reads_times(32);
  OK(ending_of(peer));
  end_case();
}

static void tcp_close_after_read_timeout(void) {
  struct sockaddr* address = serve_tcp(&server, V4, note_connection);
  uv_tcp_t accepted;
  OK(uv_tcp_init(L, &tcp) || uv_tcp_open(&tcp, dial_to(address)));
  expect_events("connection");
  accept_as(UV_TCP, &server, &accepted);
  OK(read_noted(&tcp) || read_noted(&accepted));
  expect_silence();
  OK(uv_read_stop(STREAM(&tcp)));
  close_noted(&tcp);
  CHECK(ready(fd_of(&accepted), POLLRDHUP, 3000));
  expect_events("read:EOF close");
  expect_silence();
  end_case();
}

/* Two streams are ready in one batch. The first to be served closes the other, and a new
 * connection takes its number: the stale event must not pass for the end of that connect. */
static uv_tcp_t pair[2];
static struct sockaddr* silent;
static void replace_sibling(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  uv_tcp_t* sibling = &pair[stream == STREAM(pair)];
  int number = fd_of(sibling);
  note_read(stream, count, buffer);
  OK(uv_read_stop(stream));
  close_noted(sibling);
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  OK(uv_tcp_init(L, &tcp) || uv_tcp_open(&tcp, dup2(fd, number)));
  OK(connect_to(&tcp, silent));
  OK(read_noted(&tcp));
}
static void tcp_close_accept(void) {
  struct sockaddr* address = serve_tcp(&server, V4, note_connection);
  silent = silent_port();
  for (int i = 0; i < 2; i++) {
    put(dial_to(address), "x");
    expect_events("connection");
    accept_as(UV_TCP, &server, &pair[i]);
    CHECK(ready(fd_of(&pair[i]), POLLIN, 3000));
  }
  for (int i = 0; i < 2; i++) OK(uv_read_start(STREAM(&pair[i]), lend_space, replace_sibling));
  expect_events("read:x close");
  expect_silence();
  close_noted(&tcp);
  expect_events("connect:ECANCELED close");
  end_case();
}

static void reset(void) {
  OK(DEFERRED(uv_tcp_close_reset(&tcp, note_close)));
  EQ(uv_is_closing(HANDLE(&tcp)), 1);
  EQ(shut_down(&tcp), UV_ENOTCONN);
}
static void reset_while_shutting_down(void) {
  OK(shut_down(&tcp));
  EQ(uv_tcp_close_reset(&tcp, note_close), UV_EINVAL);
  OK(uv_is_closing(HANDLE(&tcp)));
}
static void reset_after_socket_shutdown(void) {
  OK(shutdown(fd_of(&tcp), SHUT_RDWR));
  reset();
}

static void start_work(void) {
  OK(uv_tcp_nodelay(&tcp, 1) || read_noted(&tcp));
  write_times(4);
}
static void work_and_reset(void) {
  start_work();
  reset();
}
static void work_and_shut_down(void) {
  start_work();
  reset_while_shutting_down();
}
static void tcp_close_reset_client(void) {
  peer = start_connection(&tcp);
  inside("connect", work_and_reset);
  expect_events("connect write*4 close");
  peer_reads_times(4);
  EQ(ending_of(peer), ECONNRESET);
  end_case();
}
static void tcp_close_reset_client_after_shutdown(void) {
  peer = start_connection(&tcp);
  inside("connect", work_and_shut_down);
  expect_events("connect write*4 shutdown");
  peer_reads_times(4);
  OK(ending_of(peer));
  end_case();
}

static void accept_and_on_read(void (*action)(void)) {
  peer = dial_to(serve_tcp(&server, V4, note_connection));
  expect_events("connection");
  accept_as(UV_TCP, &server, &tcp);
  OK(read_noted(&tcp));
  put(peer, "enough");
  inside("read", action);
  expect_events("read:enough");
}
static void tcp_close_reset_accepted(void) {
  accept_and_on_read(reset);
  expect_events("close");
  EQ(ending_of(peer), ECONNRESET);
  end_case();
}
static void tcp_close_reset_accepted_after_shutdown(void) {
  accept_and_on_read(reset_while_shutting_down);
  expect_events("shutdown");
  OK(ending_of(peer));
  reset(); /* Allowed again once the shutdown has ended. */
  expect_events("close");
  end_case();
}
static void tcp_close_reset_accepted_after_socket_shutdown(void) {
  accept_and_on_read(reset_after_socket_shutdown);
  expect_events("close");
  OK(ending_of(peer));
  end_case();
}

static void reset_needs_a_socket(void) {
  OK(uv_tcp_init(L, &tcp));
  EQ(uv_tcp_close_reset(&tcp, note_close), UV_EBADF);
  OK(uv_is_closing(HANDLE(&tcp)));
  end_case();
}

static void close_cancels_what_is_queued(void) {
  peer = open_tcp(&tcp);
  int fd = fd_of(&tcp);
  write_times(1);
  write_too_much(&tcp);
  write_times(2);
  OK(shut_down(&tcp));
  close_noted(&tcp);
  CHECK(!is_open(fd));
  EQ(write_word(&tcp, "late"), UV_EBADF);
  EQ(read_noted(&tcp), UV_EINVAL);
  expect_events("write write:ECANCELED*3 shutdown:ECANCELED close");
  OK(tcp.write_queue_size);
  end_case();
}

static const struct test_case cases[] = {
  CASE(tcp_close),
  CASE(tcp_close_after_read_timeout),
  CASE(tcp_close_accept),
  CASE(tcp_close_reset_client),
  CASE(tcp_close_reset_client_after_shutdown),
  CASE(tcp_close_reset_accepted),
  CASE(tcp_close_reset_accepted_after_shutdown),
  CASE(tcp_close_reset_accepted_after_socket_shutdown),
  CASE(reset_needs_a_socket),
  CASE(close_cancels_what_is_queued),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
