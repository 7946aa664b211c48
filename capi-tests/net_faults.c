/* Descriptors that are closed, replaced, shared or unfit behind a handle's back, or run out.
 * The library must report an error or carry on: never abort, spin or wait for ever. */
#include "net.h"

static uv_tcp_t tcp;
static uv_udp_t udp;
static uv_pipe_t pipe_end, twin;
static uv_poll_t watcher;
static int fds[2];

/* Each takes one result and stops, as a careful program would after an error. */
static int outcome, outcomes;
static void conclude(int result) {
  outcome = result;
  outcomes++;
}
static void read_once(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  take_back(buffer);
  if (count == 0) return;
  conclude(count);
  OK(uv_read_stop(stream));
}
static void receive_once(uv_udp_t* handle, ssize_t count, const uv_buf_t* buffer,
                         const struct sockaddr* sender, unsigned flags) {
  take_back(buffer);
  if (count == 0) return;
  conclude(count);
  OK(uv_udp_recv_stop(handle));
}
static void poll_once(uv_poll_t* handle, int status, int events) {
  conclude(status < 0 ? status : events);
  OK(uv_poll_stop(handle));
}
static int start_read(void* stream) { return uv_read_start(stream, lend_space, read_once); }
/* The call's own error, or else what the callback is told. */
static int outcome_of(int call_result) {
  int before = outcomes;
  if (call_result != 0) return call_result;
  RUN_UNTIL(outcomes > before);
  return outcome;
}
static void expect_failed(const char* what) {
  const char* event = next_event();
  if (strncmp(event, what, strlen(what)) || event[strlen(what)] != ':')
    FAIL("wanted a failed %s, got %s", what, event);
}
static void end_quietly(void) {
  expect_quiet_loop();
  end_case();
}

/* Closed. */

static void read_from_a_closed_descriptor(void) {
  open_tcp(&tcp);
  OK(close(fd_of(&tcp)));
  EQ(outcome_of(start_read(&tcp)), UV_EBADF);
  end_quietly();
}
static void receive_from_a_closed_descriptor(void) {
  bind_udp(&udp, V4, 0);
  OK(close(fd_of(&udp)));
  EQ(outcome_of(uv_udp_recv_start(&udp, lend_space, receive_once)), UV_EBADF);
  end_quietly();
}
static void poll_a_closed_descriptor(void) {
  OK(pipe(fds) || uv_poll_init(L, &watcher, fds[0]) || close(fds[0]));
  EQ(outcome_of(uv_poll_start(&watcher, UV_READABLE, poll_once)), UV_EBADF);
  end_quietly();
}
static void send_on_a_closed_descriptor(void) {
  struct sockaddr* own = bind_udp(&udp, V4, 0);
  OK(close(fd_of(&udp)));
  for (int i = 0; i < 3; i++) OK(send_word(&udp, "lost", own));
  expect_events("send:EBADF*3");
  end_quietly();
}
static void closed_with_writes_queued(void) {
  open_tcp(&tcp);
  write_too_much(&tcp);
  OK(shut_down(&tcp));
  run_for(5);
  OK(close(fd_of(&tcp)));
  EQ(outcome_of(start_read(&tcp)), UV_EBADF);
  expect_quiet_loop();
  close_noted(&tcp);
  expect_failed("write");
  expect_failed("shutdown");
  expect_events("close");
  end_case();
}
static void closed_while_connecting(void) {
  OK(uv_tcp_init(L, &tcp) || connect_to(&tcp, silent_port()));
  OK(close(fd_of(&tcp)));
  expect_quiet_loop();
  close_noted(&tcp);
  expect_failed("connect");
  expect_events("close");
  end_case();
}
static void tolerate_error(uv_stream_t* server, int status) { LE(status, -1); }
static void closed_while_listening(void) {
  serve_tcp(&tcp, V4, tolerate_error);
  OK(close(fd_of(&tcp)));
  end_quietly();
}
/* Accepting then fails for good, while the socket stays ready. */
static void listener_shut_down(void) {
  serve_tcp(&tcp, V4, tolerate_error);
  run_for(2);
  OK(shutdown(fd_of(&tcp), SHUT_RDWR));
  end_quietly();
}

/* Closed while a duplicate lives: epoll goes on reporting the file, and no longer takes the
 * number that would remove it. */

static void expect_other_handles_served(void) {
  int peer = open_unix(&twin, SOCK_STREAM, 0);
  put(peer, "fine");
  EQ(outcome_of(start_read(&twin)), 4);
}
static void stream_closed_behind_a_duplicate(void) {
  int peer = open_unix(&pipe_end, SOCK_STREAM, 0);
  OK(start_read(&pipe_end));
  run_for(2);
  LE(0, dup(fd_of(&pipe_end)));
  OK(close(fd_of(&pipe_end)));
  put(peer, "x");
  EQ(outcome_of(0), UV_EBADF);
  close_noted(&pipe_end);
  expect_events("close");
  expect_quiet_loop();
  expect_other_handles_served();
  end_case();
}
static void polled_descriptor_closed_behind_a_duplicate(void) {
  uv_poll_t* handle = guarded(sizeof *handle);
  OK(pipe(fds) || uv_poll_init(L, handle, fds[0]));
  OK(uv_poll_start(handle, UV_READABLE, poll_once));
  run_for(2);
  LE(0, dup(fds[0]));
  OK(close(fds[0]));
  uv_close(HANDLE(handle), retire_handle);
  put(fds[1], "x");
  expect_quiet_loop();
  OK(outcomes);
  expect_other_handles_served();
  end_case();
}

/* Replaced or shared. */

/* Epoll has forgotten the number, so a change of interest fails. */
static void descriptor_replaced_under_a_stream(void) {
  open_unix(&pipe_end, SOCK_STREAM, 0);
  OK(start_read(&pipe_end));
  run_for(2);
  OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
  LE(0, dup2(fds[0], fd_of(&pipe_end)));
  write_too_much(&pipe_end);
  run_for(5);
  if (record.written > 0) {
    expect_failed("write");
  } else {
    expect_pattern(fds[1], 0, PATTERN_SIZE);
    expect_events("write");
  }
  end_quietly();
}
static void descriptor_replaced_under_a_stopped_stream(void) {
  open_unix(&pipe_end, SOCK_STREAM, 0);
  OK(read_noted(&pipe_end));
  for (int turns_stopped = 0; turns_stopped < 2; turns_stopped++) {
    run_for(2);
    OK(uv_read_stop(STREAM(&pipe_end)));
    if (turns_stopped) run_for(2);
    OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
    LE(0, dup2(fds[0], fd_of(&pipe_end)));
    OK(read_noted(&pipe_end));
    put(fds[1], "new");
    expect_events("read:new");
  }
  end_quietly();
}
static void descriptor_replaced_under_a_stopped_udp_handle(void) {
  bind_udp(&udp, V4, 0);
  OK(receive_noted(&udp));
  run_for(2);
  OK(uv_udp_recv_stop(&udp));
  int other = socket_at(V4, SOCK_DGRAM | SOCK_NONBLOCK);
  LE(0, dup2(other, fd_of(&udp)));
  OK(close(other) || receive_noted(&udp));
  post(socket_at(V4, SOCK_DGRAM), "new", name_of(fd_of(&udp)));
  expect_events("recv:new");
  end_quietly();
}
/* A daemon closes 0 to 2, and later puts /dev/null there. */
static void loop_keeps_off_descriptors_0_to_2(void) {
  int errors = dup(2), null = open("/dev/null", O_RDWR);
  OK(close(0) || close(1) || close(2));
  int backend = uv_backend_fd(L), are_free = !is_open(0) && !is_open(1) && !is_open(2);
  CHECK(dup2(errors, 2) == 2 && dup2(null, 0) == 0 && dup2(null, 1) == 1);
  LE(3, backend);
  CHECK(are_free);
  put(open_unix(&pipe_end, SOCK_STREAM, 0), "alive");
  OK(read_noted(&pipe_end));
  expect_events("read:alive");
  end_quietly();
}
static void two_handles_on_one_descriptor(void) {
  int peer = open_unix(&pipe_end, SOCK_STREAM, 0);
  OK(uv_pipe_init(L, &twin, 0) || uv_pipe_open(&twin, fd_of(&pipe_end)));
  OK(start_read(&pipe_end));
  int second = start_read(&twin);
  CHECK(second == 0 || second == UV_EEXIST);
  put(peer, "once");
  RUN_UNTIL(outcome == 4);
  end_quietly();
}
static void two_handles_on_duplicates(void) {
  int peer = open_unix(&pipe_end, SOCK_STREAM, 0);
  OK(uv_pipe_init(L, &twin, 0) || uv_pipe_open(&twin, dup(fd_of(&pipe_end))));
  OK(read_noted(&pipe_end) || read_noted(&twin));
  put(peer, "once");
  expect_events("read:once");
  close_noted(&pipe_end);
  expect_events("close");
  put(peer, "twice");
  expect_events("read:twice");
  end_quietly();
}
/* Someone else takes the connection between the poll and the accept. */
static uv_tcp_t rival;
static void two_listeners_on_duplicates(void) {
  struct sockaddr* address = serve_tcp(&tcp, V4, note_connection);
  OK(uv_tcp_init(L, &rival) || uv_tcp_open(&rival, dup(fd_of(&tcp))));
  OK(uv_listen(STREAM(&rival), 128, note_connection));
  for (int i = 0; i < 2; i++) {
    dial_to(address);
    expect_events("connection");
    expect_silence();
  }
  end_quietly();
}

/* Unfit for epoll. */

static int read_path(const char* path) {
  OK(uv_pipe_init(L, &pipe_end, 0));
  int result = uv_pipe_open(&pipe_end, open(path, O_RDONLY));
  result = outcome_of(result != 0 ? result : start_read(&pipe_end));
  close_noted(&pipe_end);
  expect_events("close");
  return result;
}
static void streams_on_files_devices_and_folders(void) {
  make_file("file", "hello", 0600);
  int result = read_path("file");
  CHECK(result == 5 || (result < 0 && result != UV_EOF));
  LE(read_path("/dev/null"), -1);
  result = read_path(".");
  CHECK(result < 0 && result != UV_EOF);
  end_quietly();
}
/* `program > file`, where the program expected a pipe. */
static void many_writes_to_a_regular_file(void) {
  static uv_buf_t pieces[3000];
  struct stat status;
  for (int i = 0; i < COUNT(pieces); i++) pieces[i] = pattern(i, 1);
  OK(uv_pipe_init(L, &pipe_end, 0) || uv_pipe_open(&pipe_end, creat("file", 0600)));
  OK(write_buffers(&pipe_end, pieces, COUNT(pieces))); /* More than one system call takes. */
  for (int i = 0; i < 50; i++) OK(write_buffer(&pipe_end, pattern(COUNT(pieces) + i, 1)));
  expect_events("write*51");
  OK(stat("file", &status));
  EQ(status.st_size, COUNT(pieces) + 50);
  expect_pattern(open("file", O_RDONLY), 0, status.st_size);
  end_quietly();
}
static void sockets_that_are_files(void) {
  make_file("file", "hello", 0600);
  OK(uv_udp_init(L, &udp) || uv_tcp_init(L, &tcp));
  int result = uv_udp_open_ex(&udp, open("file", O_RDWR), 0);
  LE(outcome_of(result != 0 ? result : uv_udp_recv_start(&udp, lend_space, receive_once)), -1);
  result = uv_tcp_open(&tcp, open("file", O_RDWR));
  LE(result != 0 ? result : uv_listen(STREAM(&tcp), 1, tolerate_error), -1);
  end_quietly();
}
static void negative_descriptors_are_refused(void) {
  uv_tty_t terminal;
  OK(uv_udp_init(L, &udp) || uv_tcp_init(L, &tcp) || uv_pipe_init(L, &pipe_end, 0));
  EQ(uv_tcp_open(&tcp, -1), UV_EBADF);
  EQ(uv_udp_open(&udp, -1), UV_EBADF);
  EQ(uv_pipe_open(&pipe_end, -1), UV_EBADF);
  EQ(uv_poll_init(L, &watcher, -1), UV_EBADF);
  EQ(uv_poll_init(L, &watcher, INT_MAX), UV_EBADF);
  EQ(uv_tty_init(L, &terminal, -1, 0), UV_EINVAL);
  end_case();
}

/* A program started with standard input closed: new descriptors get the number 0. */

static void free_descriptor_0(void) {
  run_for(1);
  close(STDIN_FILENO);
}
static void a_new_socket_gets_descriptor_0(void) {
  int peer = socket_at(V4, SOCK_DGRAM);
  free_descriptor_0();
  post(peer, "zero", bind_udp(&udp, V4, 0));
  OK(receive_noted(&udp));
  expect_events("recv:zero");
  end_case();
}
static void an_unaccepted_connection_gets_descriptor_0(void) {
  int peer = dial_to(serve_tcp(&tcp, V4, note_connection));
  free_descriptor_0();
  expect_events("connection");
  end_case();
  OK(ending_of(peer));
}
static void a_passed_descriptor_gets_number_0(void) {
  int passed = socket_at(V4, SOCK_STREAM);
  send_fd(open_unix(&pipe_end, SOCK_STREAM, 1), "x", passed);
  OK(read_noted(&pipe_end));
  free_descriptor_0();
  expect_events("read:x");
  EQ(uv_pipe_pending_count(&pipe_end), 1);
  accept_as(UV_TCP, &pipe_end, &tcp);
  CHECK(same_file(fd_of(&tcp), passed));
  end_case();
}

/* None left: each call fails cleanly, and works once there is room. */
static void calls_work_again_once_descriptors_are_back(void) {
  struct sockaddr* listener = name_of(listener_at(V4));
  struct sockaddr* receiver = name_of(socket_at(V4, SOCK_DGRAM));
  unix_listener("socket");
  OK(uv_tcp_init(L, &tcp) || uv_tcp_init(L, &rival) || uv_udp_init(L, &udp));
  OK(uv_pipe_init(L, &pipe_end, 0) || uv_pipe_init(L, &twin, 0));
  run_for(1);
  exhaust_fds(0);
  for (int round = 0; round < 2; round++) {
    int status = round == 0 ? UV_EMFILE : 0;
    EQ(uv_tcp_bind(&rival, ip(V4, 0), 0), status);
    EQ(uv_listen(STREAM(&rival), 1, note_connection), status);
    EQ(uv_pipe_bind(&twin, "bound"), status);
    EQ(receive_noted(&udp), status);
    EQ(send_word(&udp, "x", receiver), status);
    EQ(connect_to(&tcp, listener), status);
    if (status == 0) expect_events("send connect");
    connect_pipe(&pipe_end, "socket");
    expect_events(status == 0 ? "connect" : "connect:EMFILE");
    release_fds(COUNT(hoard));
  }
  end_case();
}

static int refusing;
static void* scarce_malloc(size_t size) { return refusing ? NULL : malloc(size); }
static void* scarce_calloc(size_t count, size_t size) {
  return refusing ? NULL : calloc(count, size);
}
static void* scarce_realloc(void* old, size_t size) { return refusing ? NULL : realloc(old, size); }
/* Each is either pending or reported as lost, and none stays open. */
static void no_memory_for_passed_descriptors(void) {
  OK(uv_replace_allocator(scarce_malloc, scarce_realloc, scarce_calloc, free));
  int peer = open_unix(&pipe_end, SOCK_STREAM, 1), passed = 0, result = 1;
  OK(pipe(fds));
  while (passed < 20 && result == 1) {
    OK(start_read(&pipe_end));
    run_for(1);
    send_fd(peer, "x", fds[1]);
    refusing = 1;
    result = outcome_of(0);
    refusing = 0;
    if (result == 1 && uv_pipe_pending_count(&pipe_end) == passed)
      result = outcome_of(start_read(&pipe_end)); /* The byte may come ahead of the error. */
    if (result == 1) passed++;
    else EQ(result, UV_ENOMEM);
    EQ(uv_pipe_pending_count(&pipe_end), passed);
  }
  OK(close(fds[1]));
  end_case();
  OK(ending_of(fds[0]));
}

/* The loop's table of descriptors cannot grow, so the stream cannot be watched. */
static void a_stream_works_again_once_memory_is_back(void) {
  OK(uv_replace_allocator(scarce_malloc, scarce_realloc, scarce_calloc, free));
  int peer = open_tcp(&tcp);
  put(peer, "x");
  refusing = 1;
  EQ(outcome_of(start_read(&tcp)), UV_ENOMEM);
  refusing = 0;
  EXPECT_ACCESS(&tcp, 1, 1);
  EQ(outcome_of(start_read(&tcp)), 1);
  OK(write_word(&tcp, "y"));
  expect_events("write");
  expect_bytes(peer, "y");
  end_case();
}
static void no_memory_to_watch_a_connect_is_told_to_the_reader_too(void) {
  OK(uv_replace_allocator(scarce_malloc, scarce_realloc, scarce_calloc, free));
  OK(uv_tcp_init(L, &tcp));
  refusing = 1;
  OK(connect_to(&tcp, name_of(listener_at(V4))));
  OK(read_noted(&tcp));
  expect_events("connect:ENOMEM read:ENOMEM");
  refusing = 0;
  end_case();
}

/* Made blocking. Whoever shares the open file can do that, as uv_spawn does for a child's 0 to 2.
 * A full buffer makes the library read again, when nothing is left. */

static void make_blocking(void* handle) { OK(ioctl(fd_of(handle), FIONBIO, &(int) {0})); }
static void read_while_blocking(void* stream, int peer) {
  make_blocking(stream);
  loan.size = 4;
  OK(read_noted(stream));
  put(peer, "fullmore");
  expect_events("read:full read:more");
  expect_silence();
}
static void streams_made_blocking_do_not_stall_the_loop(void) {
  read_while_blocking(&tcp, open_tcp(&tcp));
  read_while_blocking(&twin, open_unix(&twin, SOCK_STREAM, 1));
  OK(pipe(fds) || uv_pipe_init(L, &pipe_end, 0) || uv_pipe_open(&pipe_end, fds[0]));
  read_while_blocking(&pipe_end, fds[1]);
  end_case();
}
static void make_pipe_blocking(void) { make_blocking(&pipe_end); }
static void pipe_made_blocking_between_two_reads_does_not_stall_the_loop(void) {
  OK(pipe(fds) || uv_pipe_init(L, &pipe_end, 0) || uv_pipe_open(&pipe_end, fds[0]));
  loan.size = 4;
  OK(read_noted(&pipe_end));
  put(fds[1], "fullmorelast");
  inside("read:last", make_pipe_blocking);
  expect_events("read:full read:more read:last");
  expect_silence();
  end_case();
}
static void udp_sockets_made_blocking_do_not_stall_the_loop(void) {
  loan.size = 2 << 16;
  for (int is_batched = 0; is_batched <= 1; is_batched++) {
    struct sockaddr* own = bind_udp(&udp, V4, is_batched ? UV_UDP_RECVMMSG : 0);
    make_blocking(&udp);
    OK(receive_noted(&udp));
    post(socket_at(V4, SOCK_DGRAM), "x", own);
    expect_events(is_batched ? "recv:x+chunk free" : "recv:x");
    close_noted(&udp);
    expect_events("close");
  }
  end_case();
}
static void listener_made_blocking_does_not_stall_at_the_descriptor_limit(void) {
  int client = dial_to(serve_tcp(&tcp, V4, note_connection));
  make_blocking(&tcp);
  exhaust_fds(0);
  while (!ready(client, POLLIN, 0)) uv_run(L, UV_RUN_ONCE);
  release_fds(COUNT(hoard));
  end_case();
}

static const struct test_case cases[] = {
  CASE(read_from_a_closed_descriptor),
  CASE(receive_from_a_closed_descriptor),
  CASE(poll_a_closed_descriptor),
  CASE(send_on_a_closed_descriptor),
  CASE(closed_with_writes_queued),
  CASE(closed_while_connecting),
  CASE(closed_while_listening),
  CASE(listener_shut_down),
  CASE(stream_closed_behind_a_duplicate),
  CASE(polled_descriptor_closed_behind_a_duplicate),
  CASE(descriptor_replaced_under_a_stream),
  CASE(descriptor_replaced_under_a_stopped_stream),
  CASE(descriptor_replaced_under_a_stopped_udp_handle),
  CASE(loop_keeps_off_descriptors_0_to_2),
  CASE(two_handles_on_one_descriptor),
  CASE(two_handles_on_duplicates),
  CASE(two_listeners_on_duplicates),
  CASE(streams_on_files_devices_and_folders),
  CASE(many_writes_to_a_regular_file),
  CASE(sockets_that_are_files),
  CASE(negative_descriptors_are_refused),
  CASE(a_new_socket_gets_descriptor_0),
  CASE(an_unaccepted_connection_gets_descriptor_0),
  CASE(a_passed_descriptor_gets_number_0),
  CASE(calls_work_again_once_descriptors_are_back),
  CASE(no_memory_for_passed_descriptors),
  CASE(a_stream_works_again_once_memory_is_back),
  CASE(no_memory_to_watch_a_connect_is_told_to_the_reader_too),
  CASE(streams_made_blocking_do_not_stall_the_loop),
  CASE(pipe_made_blocking_between_two_reads_does_not_stall_the_loop),
  CASE(udp_sockets_made_blocking_do_not_stall_the_loop),
  CASE(listener_made_blocking_does_not_stall_at_the_descriptor_limit),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
