/* A thousand round trips over each kind of stream, with both ends on one loop. */
#include "net.h"

enum { ROUNDS = 1000, BALL = 5 };
static union { uv_stream_t stream; uv_tcp_t tcp; uv_pipe_t pipe; } server, near, far;
static struct side { uv_stream_t* output; size_t sent, received; } sides[2];
static int vectored, writes_open;

static void written(uv_write_t* request, int status) {
  OK(status);
  writes_open--;
  free(request);
}
static void hit(struct side* side) {
  uv_buf_t pieces[BALL];
  int count = vectored ? BALL : 1;
  for (int i = 0; i < count; i++) pieces[i] = pattern(side->sent + i, BALL / count);
  side->sent += BALL;
  writes_open++;
  OK(uv_write(malloc(sizeof(uv_write_t)), side->output, pieces, count, written));
}
static void return_ball(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  struct side* side = stream->data;
  take_back(buffer);
  LE(0, count);
  OK(memcmp(buffer->base, pattern_from(side->received), count));
  side->received += count;
  if (count > 0 && side->received % BALL == 0 && side->sent < ROUNDS * BALL) hit(side);
}
static void join(int index, uv_stream_t* input, uv_stream_t* output) {
  sides[index] = (struct side) {.output = output};
  input->data = &sides[index];
  OK(uv_read_start(input, lend_space, return_ball));
}
static void play(void) {
  hit(sides);
  RUN_UNTIL(sides[0].received == ROUNDS * BALL && writes_open == 0);
  EQ(sides[0].sent, ROUNDS * BALL);
  close_noted(&near);
  close_noted(&far);
  expect_events("close close");
}
static void play_both_ways(void) {
  EXPECT_ACCESS(&near, 1, 1);
  EXPECT_ACCESS(&far, 1, 1);
  join(0, &near.stream, &near.stream);
  join(1, &far.stream, &far.stream);
  play();
}

static void accept_far(uv_stream_t* listener, int status) {
  OK(status);
  accept_as(listener->type, listener, &far);
  uv_close(HANDLE(listener), NULL);
}
static void play_once_connected(void) {
  expect_events("connect");
  RUN_UNTIL(uv_is_closing(HANDLE(&server)));
  play_both_ways();
}
static void over_tcp(const char* host) {
  OK(uv_tcp_init(L, &near.tcp));
  OK(connect_to(&near.tcp, serve_tcp(&server.tcp, host, accept_far)));
  play_once_connected();
}
static void over_named_socket(void) {
  serve_pipe(&server.pipe, "socket", accept_far);
  OK(uv_pipe_init(L, &near.pipe, 0));
  connect_pipe(&near.pipe, "socket");
  play_once_connected();
}
static void expect_pipes(const int fds[2]) {
  EQ(uv_guess_handle(fds[0]), UV_NAMED_PIPE);
  EQ(uv_guess_handle(fds[1]), UV_NAMED_PIPE);
}
/* A TCP handle takes any stream socket. */
static void over_socket_pair(void) {
  int fds[2];
  OK(uv_socketpair(SOCK_STREAM, 0, fds, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE));
  expect_pipes(fds);
  OK(uv_tcp_init(L, &near.tcp) || uv_tcp_open(&near.tcp, fds[0]));
  OK(uv_tcp_init(L, &far.tcp) || uv_tcp_open(&far.tcp, fds[1]));
  play_both_ways();
}
/* A pipe goes one way, so one side plays against itself. */
static void over_pipe(void) {
  int fds[2];
  OK(uv_pipe(fds, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE));
  expect_pipes(fds);
  OK(uv_pipe_init(L, &near.pipe, 0) || uv_pipe_open(&near.pipe, fds[0]));
  OK(uv_pipe_init(L, &far.pipe, 0) || uv_pipe_open(&far.pipe, fds[1]));
  join(0, &near.stream, &far.stream);
  play();
}

static void tcp_ping_pong(void) {
  over_tcp(V4);
  over_socket_pair();
  end_case();
}
static void tcp6_ping_pong(void) {
  need_ipv6();
  over_tcp(V6);
  end_case();
}
static void pipe_ping_pong(void) {
  over_named_socket();
  over_pipe();
  end_case();
}
static void tcp_ping_pong_vec(void) {
  vectored = 1;
  tcp_ping_pong();
}
static void tcp6_ping_pong_vec(void) {
  vectored = 1;
  tcp6_ping_pong();
}
static void pipe_ping_pong_vec(void) {
  vectored = 1;
  pipe_ping_pong();
}

static const struct test_case cases[] = {
  CASE(tcp_ping_pong),
  CASE(tcp6_ping_pong),
  CASE(pipe_ping_pong),
  CASE(tcp_ping_pong_vec),
  CASE(tcp6_ping_pong_vec),
  CASE(pipe_ping_pong_vec),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
