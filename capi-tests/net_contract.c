/* What real programs lean on beyond the manual: flags, named fields and exact sizes. */
#include "net.h"

enum {
  CLOSING = 0x1, ACTIVE = 0x4, REFERENCED = 0x8, BOUND = 0x2000, READABLE = 0x4000,
  WRITABLE = 0x8000, BLOCKING_WRITES = 0x100000, IPV6 = 0x400000,
  KNOWN = CLOSING | ACTIVE | REFERENCED | BOUND | READABLE | WRITABLE | BLOCKING_WRITES | IPV6,
};
static uv_tcp_t tcp;
static uv_udp_t udp;
static uv_pipe_t pipe_end;
static int fds[2];

static void flags_keep_their_bit_values(void) {
  EQ(offsetof(uv_handle_t, flags), 88);
  open_tcp(&tcp);
  EQ(tcp.flags & KNOWN, REFERENCED | READABLE | WRITABLE);
  OK(read_noted(&tcp) || shut_down(&tcp));
  uv_unref(HANDLE(&tcp));
  EQ(tcp.flags & KNOWN, ACTIVE | READABLE);
  close_noted(&tcp);
  EQ(tcp.flags & KNOWN, CLOSING);
  expect_events("shutdown:ECANCELED close");
  serve_tcp(&tcp, V4, NULL);
  EQ(tcp.flags & KNOWN, REFERENCED | ACTIVE | BOUND);
  bind_udp(&udp, V6, 0);
  EQ(udp.flags & KNOWN, REFERENCED | BOUND | IPV6);
  end_case();
}

/* uvloop reads from the writing end of a pipe, to learn when the other end closes. */
static void readable_flag_may_be_set_before_open(void) {
  OK(pipe(fds) || uv_pipe_init(L, &pipe_end, 0));
  pipe_end.flags |= READABLE;
  OK(uv_pipe_open(&pipe_end, fds[1]));
  EXPECT_ACCESS(&pipe_end, 1, 1);
  OK(read_noted(&pipe_end) || write_word(&pipe_end, "out"));
  expect_events("write");
  expect_silence();
  OK(close(fds[0]));
  expect_events("read:EBADF");
  expect_quiet_loop();
  end_case();
}

static void* read_everything(void* unused) {
  static char bytes[1 << 16];
  while (read(fds[0], bytes, sizeof bytes) > 0) {}
  return NULL;
}
static void blocking_writes_flag_finishes_the_write_in_the_call(void) {
  pthread_t reader;
  OK(pipe(fds) || uv_pipe_init(L, &pipe_end, 0) || uv_pipe_open(&pipe_end, fds[1]));
  pipe_end.flags |= BLOCKING_WRITES;
  OK(pthread_create(&reader, NULL, read_everything, NULL));
  OK(write_buffer(&pipe_end, pattern(0, 1 << 18)));
  OK(pipe_end.write_queue_size);
  expect_events("write");
  end_case();
  OK(pthread_join(reader, NULL));
}

/* BIND binds once, and gives each other loop a duplicate and a copy of the flags. */
static void flags_may_be_copied_to_another_loop(void) {
  uv_loop_t first;
  uv_tcp_t bound_tcp;
  uv_udp_t bound_udp;
  OK(uv_loop_init(&first) || uv_tcp_init(&first, &bound_tcp));
  OK(uv_udp_init_ex(&first, &bound_udp, UV_UDP_RECVMMSG));
  OK(uv_tcp_bind(&bound_tcp, ip(V4, 0), 0) || uv_udp_bind(&bound_udp, ip(V4, 0), 0));
  OK(uv_tcp_init(L, &tcp) || uv_tcp_open(&tcp, dup(fd_of(&bound_tcp))));
  OK(uv_udp_init_ex(L, &udp, UV_UDP_RECVMMSG) || uv_udp_open(&udp, dup(fd_of(&bound_udp))));
  tcp.flags = bound_tcp.flags;
  udp.flags = bound_udp.flags;
  dispose_loop(&first);

  OK(uv_listen(STREAM(&tcp), 1, note_connection) || receive_noted(&udp));
  dial_to(name_of(fd_of(&tcp)));
  expect_events("connection");
  post(socket_at(V4, SOCK_DGRAM), "query", name_of(fd_of(&udp)));
  expect_events("recv:query+chunk free");
  end_case();
}

static void io_watcher_names_the_descriptor(void) {
  uv_poll_t watcher;
  uv_tty_t terminal;
  OK(uv_tcp_init(L, &tcp) || uv_udp_init(L, &udp) || uv_pipe_init(L, &pipe_end, 0));
  int* fields[] = {&tcp.io_watcher.fd, &udp.io_watcher.fd, &pipe_end.io_watcher.fd,
                   &terminal.io_watcher.fd};
  void* handles[] = {&tcp, &udp, &pipe_end, &terminal};
  for (int i = 0; i < 3; i++) EQ(*fields[i], -1);
  OK(uv_tcp_bind(&tcp, ip(V4, 0), 0) || uv_udp_bind(&udp, ip(V4, 0), 0));
  OK(uv_pipe_bind(&pipe_end, "socket") || pipe(fds));
  OK(uv_tty_init(L, &terminal, fds[0], 0) || uv_poll_init(L, &watcher, fds[1]));
  EQ(watcher.io_watcher.fd, fds[1]);
  for (int i = 0; i < COUNT(handles); i++) {
    EQ(*fields[i], fd_of(handles[i]));
    uv_close(handles[i], NULL);
    EQ(*fields[i], -1);
  }
  end_case();
}

static void* garbage_with_data(void) {
  uv_handle_t* handle = guarded(sizeof(union uv_any_handle));
  handle->data = handle;
  return handle;
}
static void data_survives_every_init(void) {
  uv_handle_t* handles[8];
  for (int i = 0; i < COUNT(handles); i++) handles[i] = garbage_with_data();
  OK(pipe(fds));
  OK(uv_tcp_init(L, (void*) handles[0]) || uv_tcp_init_ex(L, (void*) handles[1], AF_INET));
  OK(uv_udp_init(L, (void*) handles[2]) || uv_udp_init_ex(L, (void*) handles[3], AF_INET));
  OK(uv_pipe_init(L, (void*) handles[4], 0) || uv_tty_init(L, (void*) handles[5], fds[0], 0));
  OK(uv_poll_init(L, (void*) handles[6], fds[1]));
  OK(uv_poll_init_socket(L, (void*) handles[7], socket_at(V4, SOCK_DGRAM)));
  uv_handle_type types[] = {UV_TCP, UV_TCP, UV_UDP, UV_UDP, UV_NAMED_PIPE, UV_TTY,
                            UV_POLL, UV_POLL};
  for (int i = 0; i < COUNT(handles); i++) {
    CHECK(handles[i]->data == handles[i] && handles[i]->loop == L);
    EQ(handles[i]->type, types[i]);
    uv_close(handles[i], retire_handle);
  }
  end_case();
  EQ(retired_handles, COUNT(handles));
}

/* What the handle was given is either in its queue, in the kernel, or read. */
static size_t given, taken;
static void expect_every_byte_accounted_for(void) {
  int in_kernel;
  OK(ioctl(fds[0], FIONREAD, &in_kernel));
  EQ(pipe_end.write_queue_size, given - taken - in_kernel);
  EQ(uv_stream_get_write_queue_size(STREAM(&pipe_end)), pipe_end.write_queue_size);
}
static void account_in_callback(uv_write_t* request, int status) {
  OK(status);
  expect_every_byte_accounted_for();
  free(request);
}
/* uvloop writes straight to the descriptor whenever the size is 0. */
static void write_queue_size_is_exact_at_every_moment(void) {
  static char bytes[1 << 16];
  unsigned seed = 1;
  OK(pipe2(fds, O_NONBLOCK) || uv_pipe_init(L, &pipe_end, 0) || uv_pipe_open(&pipe_end, fds[1]));
  for (int step = 0; step < 1500 || taken < given; step++) {
    size_t size = 1 + rand_r(&seed) % 40000;
    int choice = rand_r(&seed) % 8;
    if (choice == 0 && step < 1500) {
      uv_buf_t pieces[] = {pattern(given, size), pattern(given + size, 9)};
      OK(uv_write(malloc(sizeof(uv_write_t)), STREAM(&pipe_end), pieces, 2, account_in_callback));
      given += size + 9;
    } else if (choice == 1 && pipe_end.write_queue_size == 0) {
      ssize_t count = write(fds[1], pattern_from(given), size);
      if (count > 0) given += count;
    } else if (choice < 5) {
      uv_run(L, UV_RUN_NOWAIT);
    } else {
      ssize_t count = read(fds[0], bytes, size / 2 + 1);
      if (count > 0) OK(memcmp(bytes, pattern_from(taken), count));
      if (count > 0) taken += count;
    }
    expect_every_byte_accounted_for();
  }
  end_case();
}

/* The helpers refuse a second loan while one is out, so one buffer serves all these handles. */
static void each_loan_ends_before_the_next_begins(void) {
  uv_udp_t batched;
  int peers[] = {open_tcp(&tcp), open_unix(&pipe_end, SOCK_STREAM, 1), socket_at(V4, SOCK_DGRAM)};
  struct sockaddr* targets[] = {bind_udp(&udp, V4, 0), bind_udp(&batched, V4, UV_UDP_RECVMMSG)};
  OK(read_noted(&tcp) || read_noted(&pipe_end) || receive_noted(&udp) || receive_noted(&batched));
  for (int i = 0; i < 2; i++) {
    put(peers[i], "x");
    OK(close(peers[i]));
    post(peers[2], "x", targets[i]);
    post(peers[2], "x", targets[i]);
  }
  RUN_UNTIL(record.written == 10); /* Two reads, two ends, four datagrams and two batches. */
  record.checked = 10;
  LE(8, loan.total);
  end_case();
}

/* Puts `fd` in place of each standard descriptor, gives it to a handle, and closes the handle. */
static void expect_standard_descriptors_kept(int fd, uv_handle_t* (*open_handle)(int)) {
  for (int number = 0; number <= 2; number++) {
    int saved = dup(number);
    EQ(dup2(fd, number), number);
    uv_close(open_handle(number), NULL);
    uv_run(L, UV_RUN_DEFAULT);
    int kept = is_open(number) && same_file(fd, number);
    dup2(saved, number);
    if (!kept) FAIL("descriptor %d was closed", number);
  }
}
static uv_handle_t* as_tcp(int fd) {
  OK(uv_tcp_init(L, &tcp) || uv_tcp_open(&tcp, fd) || read_noted(&tcp));
  return HANDLE(&tcp);
}
static uv_handle_t* as_pipe(int fd) {
  OK(uv_pipe_init(L, &pipe_end, 0) || uv_pipe_open(&pipe_end, fd) || read_noted(&pipe_end));
  return HANDLE(&pipe_end);
}
static uv_handle_t* as_terminal(int fd) {
  static uv_tty_t terminal;
  OK(uv_tty_init(L, &terminal, fd, 0) || read_noted(&terminal));
  return HANDLE(&terminal);
}
static uv_handle_t* as_udp(int fd) {
  OK(uv_udp_init(L, &udp) || uv_udp_open(&udp, fd) || receive_noted(&udp));
  return HANDLE(&udp);
}
static void closing_a_stream_keeps_descriptors_0_to_2(void) {
  OK(pipe(fds));
  expect_standard_descriptors_kept(dial_to(name_of(listener_at(V4))), as_tcp);
  expect_standard_descriptors_kept(fds[0], as_pipe);
  expect_standard_descriptors_kept(fds[0], as_terminal);
  put(fds[1], "for someone else");
  expect_quiet_loop();
  end_case();
}
static void closing_a_udp_handle_keeps_descriptors_0_to_2(void) {
  expect_standard_descriptors_kept(socket_at(V4, SOCK_DGRAM), as_udp);
  end_case();
}

static const struct test_case cases[] = {
  CASE(flags_keep_their_bit_values),
  CASE(readable_flag_may_be_set_before_open),
  CASE(blocking_writes_flag_finishes_the_write_in_the_call),
  CASE(flags_may_be_copied_to_another_loop),
  CASE(io_watcher_names_the_descriptor),
  CASE(data_survives_every_init),
  CASE(write_queue_size_is_exact_at_every_moment),
  CASE(each_loan_ends_before_the_next_begins),
  CASE(closing_a_stream_keeps_descriptors_0_to_2),
  CASE(closing_a_udp_handle_keeps_descriptors_0_to_2),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
