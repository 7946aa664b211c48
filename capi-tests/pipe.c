/* Pipe handles: connecting, opening descriptors, and hang-ups. */
#include "net.h"

static uv_pipe_t server, client;
static int fds[2];

static void open_pipe(uv_pipe_t* pipe, int fd) {
  OK(uv_pipe_init(L, pipe, 0));
  OK(uv_pipe_open(pipe, fd));
}
static void close_client(void) { close_noted(&client); }
static void stop_client(void) { OK(uv_read_stop(STREAM(&client))); }

static void expect_failure_at(const char* path, const char* events) {
  OK(uv_pipe_init(L, &client, 0));
  connect_pipe(&client, path);
  inside("connect", close_client);
  expect_events(events);
  end_case();
}
static void pipe_connect_bad_name(void) {
  expect_failure_at("missing/socket", "connect:ENOENT close");
}
static void pipe_connect_to_file(void) {
  make_file("file", "", 0600);
  expect_failure_at("file", "connect:ECONNREFUSED close");
}

/* The failure is known at once, and the loop must not go to sleep on it. */
static uv_prepare_t prepare;
static void connect_before_poll(uv_prepare_t* handle) { connect_pipe(&client, "missing"); }
static void close_prepare(void) { close_noted(&prepare); }
static void pipe_connect_on_prepare(void) {
  OK(uv_pipe_init(L, &client, 0));
  OK(uv_prepare_init(L, &prepare) || uv_prepare_start(&prepare, connect_before_poll));
  inside("connect", close_prepare);
  expect_events("connect:ENOENT close");
  end_case();
}

static void connect_can_be_tried_again(void) {
  OK(uv_pipe_init(L, &client, 0));
  connect_pipe(&client, "socket");
  expect_events("connect:ENOENT");
  int listener = unix_listener("socket");
  connect_pipe(&client, "socket");
  expect_events("connect");
  EQ(write(fd_of(&client), "again", 5), 5);
  expect_bytes(take_from(listener), "again");
  end_case();
}

static uv_pipe_t clients[10], accepted[COUNT(clients)];
static int accepted_count;
static void accept_next(uv_stream_t* listener, int status) {
  OK(status);
  LE(accepted_count, COUNT(accepted) - 1);
  accept_as(UV_NAMED_PIPE, listener, &accepted[accepted_count++]);
}
static void connect_all(void) {
  serve_pipe(&server, "socket", accept_next);
  for (int i = 0; i < COUNT(clients); i++) {
    OK(uv_pipe_init(L, &clients[i], 0));
    connect_pipe(&clients[i], "socket");
  }
}
static void pipe_connect_multiple(void) {
  connect_all();
  expect_events("connect*10");
  RUN_UNTIL(accepted_count == COUNT(clients));
  for (int i = 0; i < COUNT(clients); i++) {
    EQ(try_word(&clients[i], "mine"), 4);
    expect_bytes(fd_of(&accepted[i]), "mine");
  }
  end_case();
}
static void pipe_connect_close_multiple(void) {
  connect_all();
  for (int i = 0; i < COUNT(clients); i++) uv_close(HANDLE(&clients[i]), NULL);
  expect_events("connect:ECANCELED*10");
  RUN_UNTIL(accepted_count == COUNT(clients));
  end_case();
}

static void close_both(void) {
  close_client();
  close_noted(&server);
}
static void leave_waiting(uv_stream_t* listener, int status) { OK(status); }
static void pipe_server_close(void) {
  serve_pipe(&server, "socket", leave_waiting);
  OK(uv_pipe_init(L, &client, 0));
  connect_pipe(&client, "socket");
  inside("connect", close_both);
  expect_events("connect close close");
  EQ(access("socket", F_OK), -1);
  end_case();
}

/* Only Windows has instances: here the call changes nothing. */
static void pipe_pending_instances(void) {
  OK(uv_pipe_init(L, &server, 0));
  uv_pipe_pending_instances(&server, 8);
  OK(uv_pipe_bind(&server, "socket"));
  uv_pipe_pending_instances(&server, 16);
  OK(uv_listen(STREAM(&server), 128, note_connection));
  expect_silence();
  dial_to(unix_address("socket"));
  expect_events("connection");
  OK(uv_pipe_pending_count(&server));
  EQ(uv_pipe_pending_type(&server), UV_UNKNOWN_HANDLE);
  end_case();
}

static void close_fd(void) {
  loan.size = 1;
  OK(uv_pipe(fds, 0, 0));
  open_pipe(&client, fds[0]);
  put(fds[1], "x");
  OK(close(fds[1]));
  OK(read_noted(&client));
  inside("read", stop_client);
  OK(uv_run(L, UV_RUN_DEFAULT));
  expect_events("read:x");
  expect_no_events();
  OK(uv_is_active(HANDLE(&client)));
  OK(read_noted(&client));
  inside("read", close_client);
  expect_events("read:EOF close");
  end_case();
}

/* A child keeps the pipe open, so closing our descriptor does not take it out of epoll. */
static void closed_fd_events(void) {
  int leash[2];
  OK(uv_pipe(fds, 0, 0) || pipe(leash));
  pid_t child = fork_watched();
  if (child == 0) _exit(read(leash[0], &(char) {0}, 1) != 1);
  open_pipe(&client, fds[0]);
  OK(read_noted(&client));
  put(fds[1], "x");
  inside("read", stop_client);
  expect_events("read:x");
  close_client();
  put(fds[1], "y");
  expect_events("close");
  expect_quiet_loop();
  put(leash[1], "!");
  expect_clean_exit(child);
  end_case();
}

/* The old pipe's hang-up lives on in a duplicate, and must not reach the heir to its number. */
static void iouring_pollhup(void) {
  int next[2];
  OK(pipe(fds) || pipe(next));
  LE(0, dup(fds[0]));
  open_pipe(&client, fds[0]);
  OK(read_noted(&client));
  OK(close(fds[1]));
  inside("read", close_client);
  expect_events("read:EOF close");
  int loans = loan.total;
  open_pipe(&server, dup2(next[0], fds[0]));
  OK(read_noted(&server));
  expect_silence();
  EQ(loan.total, loans);
  OK(close(next[1]));
  expect_events("read:EOF");
  end_case();
}

/* One turn is enough to see that standard input has hung up. */
static void pipe_close_stdout_read_stdin(void) {
  OK(pipe(fds));
  OK(close(fds[1]));
  open_pipe(&client, dup2(fds[0], STDIN_FILENO));
  OK(read_noted(&client));
  inside("read", close_client);
  OK(uv_run(L, UV_RUN_NOWAIT));
  expect_events("read:EOF close");
  end_case();
}

static void* read_slowly(void* total) {
  static char bytes[4096];
  usleep(20000);
  for (ssize_t count; (count = read(fds[0], bytes, sizeof bytes)) > 0;) {
    OK(memcmp(bytes, pattern_from(*(size_t*) total), count));
    *(size_t*) total += count;
  }
  return NULL;
}
static void pipe_set_non_blocking(void) {
  pthread_t reader;
  size_t sent = 0, received = 0;
  OK(uv_pipe(fds, 0, 0));
  open_pipe(&client, fds[1]);
  OK(uv_stream_set_blocking(STREAM(&client), 1));
  pattern_from(0);
  OK(pthread_create(&reader, NULL, read_slowly, &received));
  for (; sent < 10 << 20; sent += 4096) {
    uv_buf_t buffer = pattern(sent, 4096);
    EQ(uv_try_write(STREAM(&client), &buffer, 1), 4096);
  }
  OK(write_buffer(&client, pattern(sent, PATTERN_SIZE)));
  OK(client.write_queue_size);
  expect_events("write");
  OK(uv_stream_set_blocking(STREAM(&client), 0));
  CHECK(is_nonblocking(fds[1]));
  end_case();
  OK(pthread_join(reader, NULL));
  EQ(received, sent + PATTERN_SIZE);
}

static void open_follows_the_descriptors_access_mode(void) {
  uv_pipe_t spare;
  OK(pipe(fds));
  open_pipe(&client, fds[0]);
  open_pipe(&server, fds[1]);
  EXPECT_ACCESS(&client, 1, 0);
  EXPECT_ACCESS(&server, 0, 1);
  CHECK(is_nonblocking(fds[0]) && is_nonblocking(fds[1]));
  EQ(write_word(&client, "no"), UV_EPIPE);
  EQ(read_noted(&server), UV_ENOTCONN);
  EQ(uv_pipe_open(&client, dup(fds[0])), UV_EBUSY);

  OK(read_noted(&client) || uv_pipe_init(L, &spare, 0));
  EQ(uv_pipe_open(&spare, fds[0]), UV_EEXIST);
  EQ(uv_pipe_open(&spare, 999), UV_EBADF);
  EQ(uv_stream_set_blocking(STREAM(&spare), 1), UV_EBADF);
  end_case();
}

static void writer_hears_that_the_reader_left(void) {
  OK(pipe(fds));
  open_pipe(&client, fds[1]);
  OK(write_buffer(&client, pattern(0, PATTERN_SIZE)));
  OK(write_word(&client, "more"));
  expect_silence();
  OK(close(fds[0]));
  expect_events("write:EPIPE write:EPIPE");
  OK(client.write_queue_size);
  expect_quiet_loop();
  end_case();
}

static void expect_pair(int first, int second) {
  EQ(is_nonblocking(fds[0]), first != 0);
  EQ(is_nonblocking(fds[1]), second != 0);
  CHECK(is_cloexec(fds[0]) && is_cloexec(fds[1]));
  put(fds[1], "through");
  expect_bytes(fds[0], "through");
  OK(close(fds[0]) || close(fds[1]));
}
static void each_end_of_a_pair_has_its_own_flags(void) {
  for (int choice = 0; choice < 4; choice++) {
    int first = choice & 1 ? UV_NONBLOCK_PIPE : 0, second = choice & 2 ? UV_NONBLOCK_PIPE : 0;
    int type = choice & 1 ? SOCK_STREAM : SOCK_SEQPACKET;
    OK(uv_pipe(fds, first, second));
    expect_pair(first, second);
    OK(uv_socketpair(type, 0, fds, first, second));
    EQ(option_of(fds[0], SOL_SOCKET, SO_TYPE), type);
    expect_pair(first, second);
  }
  EQ(uv_socketpair(SOCK_STREAM, IPPROTO_TCP, fds, 0, 0), UV_EPROTONOSUPPORT);
}

static uv_pipe_t ends[2];
static int bytes_read, endings;
static void count_input(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  if (buffer->base != NULL) take_back(buffer);
  if (count < 0) endings++;
  else bytes_read += count;
}
static void read_both_ends(uv_write_t* request, int status) {
  static int calls;
  if (calls++ > 0) return;
  for (int i = 0; i < 2; i++) OK(uv_read_start(STREAM(&ends[i]), lend_space, count_input));
}
/* Both hang-ups are fetched while only writing is watched for, so neither says "readable". */
static void reading_that_starts_after_a_fetched_hang_up_gets_the_data(void) {
  static uv_write_t writes[2];
  static char much[1 << 22];
  uv_buf_t buffer = uv_buf_init(much, sizeof much);
  for (int i = 0; i < 2; i++) {
    int peer = open_unix(&ends[i], SOCK_STREAM, 0);
    OK(uv_write(&writes[i], STREAM(&ends[i]), &buffer, 1, read_both_ends));
    put(peer, "last");
    OK(shutdown(peer, SHUT_RDWR));
    while (read(peer, much, sizeof much) > 0) continue;
  }
  RUN_UNTIL(endings == 2);
  EQ(bytes_read, 8);
}

static void replace_input(uv_stream_t* stream) {
  OK(pipe(fds));
  EQ(dup2(fds[0], fd_of(stream)), fd_of(stream));
  OK(close(fds[0]));
  put(fds[1], "new");
  OK(uv_read_start(stream, lend_space, count_input));
}
/* As with a FIFO that is opened afresh for its next writer. */
static void a_file_replaced_after_its_end_is_read(void) {
  OK(pipe(fds));
  open_pipe(&client, fds[0]);
  OK(close(fds[1]));
  OK(uv_read_start(STREAM(&client), lend_space, count_input));
  RUN_UNTIL(endings == 1);
  replace_input(STREAM(&client));
  RUN_UNTIL(bytes_read == 3);
}
static void standard_input_replaced_while_stopped_is_read(void) {
  OK(pipe(fds));
  OK(dup2(fds[0], 0));
  open_pipe(&client, 0);
  OK(uv_read_start(STREAM(&client), lend_space, count_input));
  uv_run(L, UV_RUN_NOWAIT);
  OK(uv_read_stop(STREAM(&client)));
  replace_input(STREAM(&client));
  RUN_UNTIL(bytes_read == 3);
}

static const struct test_case cases[] = {
  CASE(pipe_connect_bad_name),
  CASE(pipe_connect_to_file),
  CASE(pipe_connect_on_prepare),
  CASE(connect_can_be_tried_again),
  CASE(pipe_connect_multiple),
  CASE(pipe_connect_close_multiple),
  CASE(pipe_server_close),
  CASE(pipe_pending_instances),
  CASE(close_fd),
  CASE(closed_fd_events),
  CASE(iouring_pollhup),
  CASE(pipe_close_stdout_read_stdin),
  CASE(pipe_set_non_blocking),
  CASE(open_follows_the_descriptors_access_mode),
  CASE(writer_hears_that_the_reader_left),
  CASE(each_end_of_a_pair_has_its_own_flags),
  CASE(reading_that_starts_after_a_fetched_hang_up_gets_the_data),
  CASE(a_file_replaced_after_its_end_is_read),
  CASE(standard_input_replaced_while_stopped_is_read),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
