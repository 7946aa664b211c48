/* Passing handles over a pipe, to another process or another thread. */
#include "net.h"

typedef union { uv_stream_t stream; uv_tcp_t tcp; uv_pipe_t pipe; uv_udp_t udp; } any_handle;
static uv_pipe_t channel;
static any_handle sent[2], got[2];

static int pass_buffer(uv_pipe_t* pipe, uv_buf_t buffer, void* handle) {
  uv_write_t* request = new_request(UV_WRITE, pipe);
  return DEFERRED(uv_write2(request, STREAM(pipe), &buffer, 1, handle, note_write));
}
static int pass(const char* word, void* handle) {
  return pass_buffer(&channel, text(word), handle);
}
static void take_passed(uv_pipe_t* pipe, uv_handle_type type, void* handle) {
  int count = uv_pipe_pending_count(pipe);
  EQ(uv_pipe_pending_type(pipe), type);
  accept_as(type, pipe, handle);
  EQ(uv_pipe_pending_count(pipe), count - 1);
  if (count == 1) EQ(uv_pipe_pending_type(pipe), UV_UNKNOWN_HANDLE);
}
static void open_channel(int fd) {
  OK(uv_pipe_init(L, &channel, 1));
  CHECK(channel.ipc);
  OK(uv_pipe_open(&channel, fd));
  EXPECT_ACCESS(&channel, 1, 1);
}
/* Runs `child_part` in a new process, whose channel is its standard input. */
static pid_t start_child(void (*child_part)(void)) {
  int fds[2];
  OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
  pid_t child = fork_watched();
  if (child == 0) {
    OK(dup2(fds[1], STDIN_FILENO) || close(fds[0]) || close(fds[1]));
    open_channel(STDIN_FILENO);
    child_part();
    end_case();
    _exit(0);
  }
  OK(close(fds[1]));
  open_channel(fds[0]);
  return child;
}
static void end_with_child(pid_t child) {
  expect_clean_exit(child);
  end_case();
}

/* A child shares its listener. Each process then accepts one connection from it. */
static int listens_first;
static void child_shares_listener(void) {
  OK(uv_tcp_init(L, &sent->tcp) || uv_tcp_bind(&sent->tcp, ip(V4, 0), 0));
  if (listens_first) OK(uv_listen(&sent->stream, 128, note_connection));
  OK(pass("listener", sent));
  if (!listens_first) OK(uv_listen(&sent->stream, 128, note_connection));
  expect_events("write connection");
  accept_as(UV_TCP, sent, got);
  close_noted(sent);
  expect_events("close");
  OK(pass("served", NULL));
  expect_events("write");
}
static void accept_once(void) {
  accept_as(UV_TCP, &got[0], &got[1]);
  uv_close(HANDLE(&got[0]), NULL);
}
static void share_listener(void) {
  pid_t child = start_child(child_shares_listener);
  OK(read_noted(&channel));
  expect_events("read:listener");
  EQ(uv_pipe_pending_count(&channel), 1);
  take_passed(&channel, UV_TCP, got);
  OK(uv_read_stop(STREAM(&channel)));
  OK(uv_listen(&got->stream, 128, note_connection));
  struct sockaddr* address = name_of(fd_of(got));
  for (int i = 0; i < 20; i++) dial_to(address);
  inside("connection", accept_once);
  expect_events("connection");
  OK(read_noted(&channel));
  expect_events("read:served read:EOF");
  OK(uv_pipe_pending_count(&channel));
  end_with_child(child);
}
static void ipc_listen_after_write(void) { share_listener(); }
static void ipc_listen_before_write(void) {
  listens_first = 1;
  share_listener();
}

static void child_hands_over_connection(void) {
  int client = dial_to(serve_tcp(&got->tcp, V4, note_connection));
  expect_events("connection");
  accept_as(UV_TCP, got, sent);
  OK(pass("connection", sent) || read_noted(sent));
  close_noted(sent);
  expect_events("write close");
  expect_bytes(client, "question");
  put(client, "answer");
}
static void ipc_tcp_connection(void) {
  pid_t child = start_child(child_hands_over_connection);
  OK(read_noted(&channel));
  expect_events("read:connection");
  take_passed(&channel, UV_TCP, got);
  OK(uv_read_stop(STREAM(&channel)));
  OK(write_word(got, "question") || read_noted(got));
  expect_events("write read:answer read:EOF");
  end_with_child(child);
}

static void child_writes_nothing(void) {
  OK(write_buffer(&channel, uv_buf_init(NULL, 0)));
  expect_events("write");
}
static void ipc_send_zero(void) {
  pid_t child = start_child(child_writes_nothing);
  OK(read_noted(&channel));
  expect_events("read:EOF");
  end_with_child(child);
}

/* Both sides queue megabytes before either reads. */
enum { HEAVY_WRITES = 256, HEAVY_PIECE = 8192, HEAVY_TOTAL = HEAVY_WRITES * 3 * HEAVY_PIECE };
static size_t heavy_received;
static void compare_heavy(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  take_back(buffer);
  LE(0, count);
  OK(memcmp(buffer->base, pattern_from(heavy_received), count));
  heavy_received += count;
  if (heavy_received == HEAVY_TOTAL) OK(uv_read_stop(stream) || shut_down(stream));
}
static void exchange_heavy_traffic(void) {
  for (size_t position = 0; position < HEAVY_TOTAL;) {
    uv_buf_t pieces[3];
    for (int i = 0; i < 3; i++, position += HEAVY_PIECE) pieces[i] = pattern(position, HEAVY_PIECE);
    OK(write_buffers(&channel, pieces, 3));
  }
  OK(uv_read_start(STREAM(&channel), lend_space, compare_heavy));
  expect_events("write*256 shutdown");
  EQ(heavy_received, HEAVY_TOTAL);
}
static void ipc_heavy_traffic_deadlock_bug(void) {
  pid_t child = start_child(exchange_heavy_traffic);
  exchange_heavy_traffic();
  end_with_child(child);
}

/* The mirror sends two handles straight back. It may be a thread, so it records no events. */
static struct {
  uv_loop_t loop;
  uv_pipe_t listener, channel;
  any_handle handles[2];
  uv_write_t writes[2];
  int taken, returned;
  char byte;
} mirror;
static void mirror_wrote(uv_write_t* request, int status) {
  OK(status);
  if (++mirror.returned == 2) uv_walk(request->handle->loop, close_unnoted, NULL);
}
static void mirror_lend(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  *buffer = uv_buf_init(&mirror.byte, 1);
}
static void mirror_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  uv_pipe_t* pipe = (uv_pipe_t*) stream;
  uv_buf_t reply = text("<");
  LE(0, count);
  EQ(uv_pipe_pending_count(pipe), count);
  if (count == 0) return;
  int index = mirror.taken++;
  take_passed(pipe, uv_pipe_pending_type(pipe), &mirror.handles[index]);
  OK(uv_write2(&mirror.writes[index], stream, &reply, 1, &mirror.handles[index].stream,
               mirror_wrote));
}
static void child_mirrors(void) {
  OK(uv_read_start(STREAM(&channel), mirror_lend, mirror_read));
  OK(uv_run(L, UV_RUN_DEFAULT));
}
static void mirror_accept(uv_stream_t* listener, int status) {
  OK(status || uv_pipe_init(listener->loop, &mirror.channel, 1));
  OK(uv_accept(listener, STREAM(&mirror.channel)));
  EXPECT_ACCESS(&mirror.channel, 1, 1);
  OK(uv_read_start(STREAM(&mirror.channel), mirror_lend, mirror_read));
}
static void thread_mirrors(void* unused) {
  OK(uv_run(&mirror.loop, UV_RUN_DEFAULT));
  OK(uv_loop_close(&mirror.loop));
}

static void send_and_get_back(uv_handle_type type) {
  for (int i = 0; i < 2; i++) {
    if (type == UV_TCP) OK(uv_tcp_init(L, &sent[i].tcp) || uv_tcp_bind(&sent[i].tcp, ip(V4, 0), 0));
    else OK(uv_pipe_init(L, &sent[i].pipe, 1) || uv_pipe_bind(&sent[i].pipe, i ? "b" : "a"));
    OK(pass(">", &sent[i]));
  }
  OK(read_noted(&channel));
  expect_events("write write read:< read:< read:EOF");
  for (int i = 0; i < 2; i++) {
    take_passed(&channel, type, &got[i]);
    CHECK(same_file(fd_of(&sent[i]), fd_of(&got[i])));
  }
}
static void through_child(uv_handle_type type) {
  pid_t child = start_child(child_mirrors);
  send_and_get_back(type);
  end_with_child(child);
}
static void through_thread(uv_handle_type type) {
  uv_thread_t thread;
  OK(uv_loop_init(&mirror.loop) || uv_pipe_init(&mirror.loop, &mirror.listener, 0));
  OK(uv_pipe_bind(&mirror.listener, "mirror"));
  OK(uv_listen(STREAM(&mirror.listener), 1, mirror_accept));
  OK(uv_thread_create(&thread, thread_mirrors, NULL));
  OK(uv_pipe_init(L, &channel, 1));
  connect_pipe(&channel, "mirror");
  expect_events("connect");
  send_and_get_back(type);
  OK(uv_thread_join(&thread));
  end_case();
}
static void ipc_send_recv_pipe(void) { through_child(UV_NAMED_PIPE); }
static void ipc_send_recv_tcp(void) { through_child(UV_TCP); }
static void ipc_send_recv_pipe_inprocess(void) { through_thread(UV_NAMED_PIPE); }
static void ipc_send_recv_tcp_inprocess(void) { through_thread(UV_TCP); }

/* Within one loop. */

static void send_many(int over, const int* fds, int count) {
  union { struct cmsghdr header; char space[CMSG_SPACE(64 * sizeof(int))]; } control = {
    .header = {CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
  struct msghdr message = {.msg_iov = &(struct iovec) {"x", 1}, .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = CMSG_SPACE(count * sizeof(int))};
  memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
  EQ(sendmsg(over, &message, 0), 1);
}
static void pipe_sendmsg(void) {
  static uv_pipe_t pipes[40];
  int fds[COUNT(pipes)], peer = open_unix(&channel, SOCK_STREAM, 1);
  for (int i = 0; i < COUNT(fds); i += 2) OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds + i));
  loan.size = 1;
  OK(read_noted(&channel));
  send_many(peer, fds, COUNT(fds));
  expect_events("read:x");
  EQ(uv_pipe_pending_count(&channel), COUNT(fds));
  for (int i = 0; i < COUNT(fds); i++) {
    take_passed(&channel, UV_NAMED_PIPE, &pipes[i]);
    CHECK(same_file(fds[i], fd_of(&pipes[i])));
  }
  end_case();
}

static void close_releases_unclaimed_descriptors(void) {
  int fds[2], peer = open_unix(&channel, SOCK_STREAM, 1);
  OK(pipe(fds) || read_noted(&channel));
  send_many(peer, (int[]) {fds[1], fds[1], fds[1]}, 3);
  OK(close(fds[1]));
  expect_events("read:x");
  CHECK(!ready(fds[0], POLLIN, 0));
  end_case();
  OK(ending_of(fds[0]));
}

static uv_pipe_t receiver;
static void open_both_ends(void) {
  OK(uv_pipe_init(L, &receiver, 1));
  OK(uv_pipe_open(&receiver, open_unix(&channel, SOCK_STREAM, 1)));
}
static void try_write2_passes_a_udp_handle(void) {
  uv_buf_t buffer = text("udp");
  open_both_ends();
  struct sockaddr* address = bind_udp(&sent->udp, V4, 0);
  EQ(uv_try_write2(STREAM(&channel), &buffer, 1, &sent->stream), 3);
  OK(read_noted(&receiver));
  expect_events("read:udp");
  take_passed(&receiver, UV_UDP, got);
  OK(receive_noted(&got->udp));
  post(socket_at(V4, SOCK_DGRAM), "moved", address);
  expect_events("recv:moved");
  end_case();
}

/* Claiming a handle must not start a pipe that was stopped, or leave it spinning. */
static void accept_leaves_a_stopped_pipe_stopped(void) {
  int peer = open_unix(&channel, SOCK_STREAM, 1);
  OK(read_noted(&channel));
  send_fd(peer, "x", socket_at(V4, SOCK_STREAM));
  expect_events("read:x");
  OK(uv_read_stop(STREAM(&channel)));
  take_passed(&channel, UV_TCP, got);
  put(peer, "later");
  expect_quiet_loop();
  OK(read_noted(&channel));
  expect_events("read:later");
  end_case();
}

static void count_bytes(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  take_back(buffer);
  LE(0, count);
  heavy_received += count;
}
static void a_long_write_passes_its_handle_once(void) {
  open_both_ends();
  serve_tcp(&sent->tcp, V4, NULL);
  OK(pass_buffer(&channel, pattern(0, PATTERN_SIZE), sent));
  OK(uv_read_start(STREAM(&receiver), lend_space, count_bytes));
  expect_events("write");
  RUN_UNTIL(heavy_received == PATTERN_SIZE);
  EQ(uv_pipe_pending_count(&receiver), 1);
  end_case();
}

static void handle_closed_while_queued_fails_only_its_write(void) {
  int peer = open_unix(&channel, SOCK_STREAM, 1);
  serve_tcp(&sent->tcp, V4, NULL);
  write_too_much(&channel);
  OK(pass("doomed", sent));
  uv_close(HANDLE(sent), NULL);
  socket_at(V4, SOCK_DGRAM); /* Takes the number, and must not be passed in its place. */
  expect_pattern(peer, 0, PATTERN_SIZE);
  expect_events("write write:EBADF");
  OK(write_word(&channel, "next"));
  expect_events("write");
  expect_bytes(peer, "next");
  end_case();
}

static void expect_handle_checks(int (*send)(uv_pipe_t*, void*)) {
  uv_timer_t timer;
  int peer = open_unix(&channel, SOCK_STREAM, 1);
  int plain_peer = open_unix(&receiver, SOCK_STREAM, 0);
  serve_tcp(&sent[0].tcp, V4, NULL);
  OK(uv_tcp_init(L, &sent[1].tcp) || uv_timer_init(L, &timer));
  EQ(send(&receiver, &sent[0]), UV_EINVAL);
  EQ(send(&channel, &sent[1]), UV_EBADF);
  EQ(send(&channel, &timer), UV_EBADF);
  CHECK(!ready(peer, POLLIN, 0) && !ready(plain_peer, POLLIN, 0));
  end_case();
}
static int send_queued(uv_pipe_t* pipe, void* handle) {
  return pass_buffer(pipe, text("x"), handle);
}
static int send_at_once(uv_pipe_t* pipe, void* handle) {
  uv_buf_t buffer = text("x");
  return uv_try_write2(STREAM(pipe), &buffer, 1, handle);
}
static void write2_checks_its_handle(void) { expect_handle_checks(send_queued); }
static void try_write2_checks_its_handle(void) { expect_handle_checks(send_at_once); }

static void an_ipc_pipe_cannot_listen(void) {
  OK(uv_pipe_init(L, &channel, 1) || uv_pipe_bind(&channel, "socket"));
  EQ(uv_listen(STREAM(&channel), 1, note_connection), UV_EINVAL);
  end_case();
}

static const struct test_case cases[] = {
  CASE(ipc_listen_after_write),
  CASE(ipc_listen_before_write),
  CASE(ipc_tcp_connection),
  CASE(ipc_send_zero),
  CASE(ipc_heavy_traffic_deadlock_bug),
  CASE(ipc_send_recv_pipe),
  CASE(ipc_send_recv_tcp),
  CASE(ipc_send_recv_pipe_inprocess),
  CASE(ipc_send_recv_tcp_inprocess),
  CASE(pipe_sendmsg),
  CASE(close_releases_unclaimed_descriptors),
  CASE(try_write2_passes_a_udp_handle),
  CASE(accept_leaves_a_stopped_pipe_stopped),
  CASE(a_long_write_passes_its_handle_once),
  CASE(handle_closed_while_queued_fails_only_its_write),
  CASE(write2_checks_its_handle),
  CASE(try_write2_checks_its_handle),
  CASE(an_ipc_pipe_cannot_listen),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
