/* What all handles and requests share: state, closing, walking, accessors, the visible fields. */
#include "core.h"
#include <stddef.h>

static uv_timer_t timer, other_timer;
static uv_tcp_t tcp;
static uv_pipe_t pip;
static int cookie, other_cookie;

static void expect_state(void* h, int is_active, int is_closing) {
  EQ(uv_is_active(h), is_active);
  EQ(uv_is_closing(h), is_closing);
}
static void active(void) {
  OK(uv_timer_init(L, &timer));
  expect_state(&timer, 0, 0);
  OK(uv_timer_start(&timer, NEVER(uv_timer_cb), 1000, 0));
  expect_state(&timer, 1, 0);
  OK(uv_timer_stop(&timer));
  expect_state(&timer, 0, 0);
  OK(uv_timer_start(&timer, NEVER(uv_timer_cb), 0, 0));
  expect_state(&timer, 1, 0);
  uv_close(HANDLE(&timer), note_close);
  expect_state(&timer, 0, 1);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("close");
  expect_state(&timer, 0, 1);
  OK(uv_loop_close(L));
}

static void note_name(uv_handle_t* h) { note(h->data); }
static void timer_closes_itself(uv_timer_t* t) {
  note("timer");
  uv_close(HANDLE(t), note_name);
}
static void check_closes_the_rest(uv_check_t* h) {
  note("check");
  uv_close(HANDLE(h), note_name);
  uv_close(HANDLE(&other_timer), note_name);
}
/* Close callbacks come after the check phase, the latest first. */
static void close_order(void) {
  uv_check_t check;
  START(check, &check, "second", check_closes_the_rest);
  start_timer(&timer, "first", timer_closes_itself, 0, 0);
  start_timer(&other_timer, "third", NEVER(uv_timer_cb), 100000, 0);
  EXPECT_NOTES("");
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("timer check third second first");
  OK(uv_loop_close(L));
}
static void close_the_other(uv_handle_t* h) { uv_close(HANDLE(&other_timer), note_close); }
static void close_from_a_close_callback_takes_another_turn(void) {
  OK(uv_timer_init(L, &timer));
  OK(uv_timer_init(L, &other_timer));
  uv_close(HANDLE(&timer), close_the_other);
  EQ(uv_run(L, UV_RUN_ONCE), 1);
  EXPECT_NOTES("");
  OK(uv_run(L, UV_RUN_ONCE));
  EXPECT_NOTES("close");
}

/* Each step could finish at once, yet its callback must wait until the call has returned. */
#define QUIETLY(call) \
  do { \
    size_t before_ = strlen(notes); \
    call; \
    EQ(strlen(notes), before_); \
  } while (0)
static int server, peer;
static void after_shutdown(uv_shutdown_t* r, int status) {
  OK(status);
  note("shutdown");
  OK(close(peer));
}
static void read_echo(uv_stream_t* s, ssize_t n, const uv_buf_t* b) {
  static uv_shutdown_t req;
  if (n > 0) {
    EQ(n, 4);
    note("read");
    QUIETLY(OK(uv_shutdown(&req, s, after_shutdown)));
  } else if (n < 0) {
    EQ(n, UV_EOF);
    QUIETLY(uv_close(HANDLE(s), note_close));
  }
}
static void start_reading(uv_timer_t* t) {
  note("timer");
  QUIETLY(OK(uv_read_start(STREAM(&tcp), lend_buffer, read_echo)));
}
static void after_write(uv_write_t* r, int status) {
  OK(status);
  note("write");
  LE(0, peer = accept(server, NULL, NULL));
  expect_bytes(peer, "echo");
  put(peer, "echo");
  CHECK(ready(fd_of(&tcp), POLLIN, 2000));
  QUIETLY(start_timer(&timer, NULL, start_reading, 0, 0));
}
static void after_connect(uv_connect_t* r, int status) {
  static uv_write_t req;
  uv_buf_t b = text("echo");
  OK(status);
  note("connect");
  QUIETLY(OK(uv_write(&req, r->handle, &b, 1, after_write)));
}
static void callback_stack(void) {
  uv_connect_t req;
  OK(listen(server = bound_socket(SOCK_STREAM), 1));
  struct sockaddr_in there = address_of(server);
  OK(uv_tcp_init(L, &tcp));
  QUIETLY(OK(uv_tcp_connect(&req, &tcp, (struct sockaddr*) &there, after_connect)));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("connect write timer read shutdown close");
  close_loop(L);
}

static void visit(uv_handle_t* h, void* arg) {
  CHECK(arg == &cookie);
  note(uv_handle_type_name(h->type));
}
static void walk_then_close(uv_timer_t* t) {
  uv_walk(L, visit, &cookie);
  uv_close(HANDLE(t), NULL);
  uv_walk(L, visit, &cookie);
}
static void walk_handles(void) {
  start_timer(&timer, NULL, walk_then_close, 1, 0);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("timer timer");
  uv_walk(L, visit, &cookie);
  EXPECT_NOTES("");
  OK(uv_loop_close(L));
}
static void add_a_handle(uv_handle_t* h, void* arg) {
  note("visit");
  OK(uv_timer_init(L, &other_timer));
}
static void walk_skips_handles_made_on_the_way(void) {
  OK(uv_timer_init(L, &timer));
  uv_walk(L, add_a_handle, NULL);
  EXPECT_NOTES("visit");
  uv_walk(L, visit, &cookie);
  EXPECT_NOTES("timer timer");
}

/* Of exactly the advertised size, full of rubbish, and with `data` set ahead of the init call. */
static void* fresh(uv_handle_type type) {
  uv_handle_t* h = memset(malloc(uv_handle_size(type)), 0xA5, uv_handle_size(type));
  h->data = &cookie;
  return h;
}
static void free_handle(uv_handle_t* h) {
  CHECK(h->data == &cookie);
  free(h);
}
static void expect_data_then_close(uv_handle_t* h, void* arg) {
  CHECK(h->data == &cookie && h->loop == L);
  EQ(uv_has_ref(h), 1);
  OK(uv_is_closing(h));
  note(uv_handle_type_name(h->type));
  uv_close(h, free_handle);
}
static void data_survives_every_init(void) {
  char* args[] = {"true", NULL};
  int fds[2];
  OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
  OK(uv_async_init(L, fresh(UV_ASYNC), NULL));
  OK(uv_check_init(L, fresh(UV_CHECK)));
  OK(uv_fs_event_init(L, fresh(UV_FS_EVENT)));
  OK(uv_fs_poll_init(L, fresh(UV_FS_POLL)));
  OK(uv_idle_init(L, fresh(UV_IDLE)));
  OK(uv_pipe_init(L, fresh(UV_NAMED_PIPE), 0));
  OK(uv_poll_init(L, fresh(UV_POLL), fds[0]));
  OK(uv_prepare_init(L, fresh(UV_PREPARE)));
  OK(uv_spawn(L, fresh(UV_PROCESS), &(uv_process_options_t){.file = "true", .args = args}));
  EQ(uv_spawn(L, fresh(UV_PROCESS), &(uv_process_options_t){.file = "./no", .args = args}),
     UV_ENOENT);
  OK(uv_signal_init(L, fresh(UV_SIGNAL)));
  OK(uv_tcp_init(L, fresh(UV_TCP)));
  OK(uv_tcp_init_ex(L, fresh(UV_TCP), AF_INET));
  OK(uv_timer_init(L, fresh(UV_TIMER)));
  OK(uv_tty_init(L, fresh(UV_TTY), fds[1], 0));
  OK(uv_udp_init(L, fresh(UV_UDP)));
  OK(uv_udp_init_ex(L, fresh(UV_UDP), AF_INET));
  uv_walk(L, expect_data_then_close, NULL);
  EXPECT_NOTES(
      "async check fs_event fs_poll idle pipe poll prepare process process signal tcp tcp "
      "timer tty udp udp");
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(uv_loop_close(L));
}
/* Each of these works through a handle of the library's own in libuv. */
static void walk_shows_no_internal_handle(void) {
  char* args[] = {"sleep", "5", NULL};
  uv_process_t child;
  uv_fs_poll_t watcher;
  uv_work_t job;
  OK(uv_spawn(L, &child, &(uv_process_options_t){.file = "sleep", .args = args}));
  OK(uv_fs_poll_init(L, &watcher));
  OK(uv_fs_poll_start(&watcher, NEVER(uv_fs_poll_cb), ".", 1));
  OK(uv_queue_work(L, &job, do_nothing, NULL));
  run_for(10);
  uv_walk(L, visit, &cookie);
  EXPECT_NOTES("process fs_poll timer");
  OK(uv_process_kill(&child, SIGKILL));
  close_loop(L);
}

static int is_listed(void (*print)(uv_loop_t*, FILE*), uv_loop_t* loop, const char* state,
                     void* h) {
  char listing[1024] = "", line[64];
  FILE* stream = fmemopen(listing, sizeof listing - 1, "w");
  print(loop, stream);
  OK(fclose(stream));
  snprintf(line, sizeof line, "%s %p\n", state, h);
  return strstr(listing, line) != NULL;
}
static void print_handles(void) {
  start_timer(&timer, NULL, NEVER(uv_timer_cb), 1000, 0);
  start_timer(&other_timer, NULL, NEVER(uv_timer_cb), 1000, 0);
  uv_unref(HANDLE(&other_timer));
  OK(uv_pipe_init(L, &pip, 0));
  CHECK(is_listed(uv_print_all_handles, L, "[RA-] timer   ", &timer));
  CHECK(is_listed(uv_print_all_handles, L, "[-A-] timer   ", &other_timer));
  CHECK(is_listed(uv_print_all_handles, NULL, "[R--] pipe    ", &pip));
  CHECK(is_listed(uv_print_active_handles, NULL, "[RA-] timer   ", &timer));
  CHECK(is_listed(uv_print_active_handles, L, "[-A-] timer   ", &other_timer));
  CHECK(!is_listed(uv_print_active_handles, L, "", &pip));
}

enum {
  CLOSING = 1,
  CLOSED = 2,
  ACTIVE = 4,
  REFERENCED = 8,
  READABLE = 0x4000,
  WRITABLE = 0x8000,
  BLOCKING_WRITES = 0x100000
};
static void expect_closed_flags(uv_handle_t* h) {
  EQ(h->flags, CLOSING | CLOSED);
  note("close");
}
static void flags_have_the_bit_values_of_libuv(void) {
  EQ(offsetof(uv_handle_t, flags), 88);
  OK(uv_timer_init(L, &timer));
  EQ(timer.flags, REFERENCED);
  OK(uv_timer_start(&timer, NEVER(uv_timer_cb), 1000, 0));
  EQ(timer.flags, REFERENCED | ACTIVE);
  uv_unref(HANDLE(&timer));
  EQ(timer.flags, ACTIVE);
  uv_close(HANDLE(&timer), expect_closed_flags);
  EQ(timer.flags, CLOSING);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("close");
  open_unix(&pip, SOCK_STREAM, 0);
  EQ(pip.flags, REFERENCED | READABLE | WRITABLE);
}
static void note_eof(uv_stream_t* s, ssize_t n, const uv_buf_t* b) {
  LE(n, -1);
  note("end");
  OK(uv_read_stop(s));
}
/* uvloop reads from a pipe's write end to learn that the other end has closed. */
static void readable_flag_set_from_outside(void) {
  int fds[2];
  OK(pipe(fds));
  OK(uv_pipe_init(L, &pip, 0));
  pip.flags |= READABLE;
  OK(uv_pipe_open(&pip, fds[1]));
  EQ(uv_is_readable(STREAM(&pip)), 1);
  OK(uv_read_start(STREAM(&pip), lend_buffer, note_eof));
  OK(close(fds[0]));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("end");
}
static void drain(void* fd) {
  char sink[4096];
  while (read(*(int*) fd, sink, sizeof sink) > 0) {
  }
}
static void blocking_writes_flag_set_from_outside(void) {
  static char bulk[1 << 20];
  uv_buf_t b = uv_buf_init(bulk, sizeof bulk);
  uv_write_t req;
  peer = open_unix(&pip, SOCK_STREAM, 0);
  uv_thread_t reader = start_thread(drain, &peer);
  pip.flags |= BLOCKING_WRITES;
  OK(uv_write(&req, STREAM(&pip), &b, 1, NULL));
  OK(pip.write_queue_size);
  close_loop(L);
  join(reader);
}
static void note_connection(uv_stream_t* s, int status) {
  OK(status);
  note("connection");
}
/* BIND shares a bound socket between its loops in this way. */
static void flags_copied_to_a_handle_on_another_loop(void) {
  uv_loop_t other;
  uv_tcp_t twin;
  struct sockaddr_in here;
  OK(uv_ip4_addr("127.0.0.1", 0, &here));
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_bind(&tcp, (struct sockaddr*) &here, 0));
  OK(uv_loop_init(&other));
  OK(uv_tcp_init(&other, &twin));
  OK(uv_tcp_open(&twin, dup(fd_of(&tcp))));
  twin.flags = tcp.flags;
  OK(uv_listen(STREAM(&twin), 4, note_connection));
  dial(address_of(fd_of(&tcp)));
  close_loop(L);
  EQ(uv_run(&other, UV_RUN_ONCE), 1);
  EXPECT_NOTES("connection");
  close_loop(&other);
}

static void handle_type_name(void) {
  for (uv_handle_type type = UV_ASYNC; type < UV_HANDLE_TYPE_MAX; type++)
    note(uv_handle_type_name(type));
  EXPECT_NOTES(
      "async check fs_event fs_poll handle idle pipe poll prepare process stream tcp "
      "timer tty udp signal file");
  CHECK(uv_handle_type_name(UV_UNKNOWN_HANDLE) == NULL);
  CHECK(uv_handle_type_name(UV_HANDLE_TYPE_MAX) == NULL);
  CHECK(uv_handle_type_name(UV_HANDLE_TYPE_MAX + 1) == NULL);
}
static void req_type_name(void) {
  for (uv_req_type type = UV_REQ; type < UV_REQ_TYPE_MAX; type++) note(uv_req_type_name(type));
  EXPECT_NOTES("req connect write shutdown udp_send fs work getaddrinfo getnameinfo random");
  CHECK(uv_req_type_name(UV_UNKNOWN_REQ) == NULL);
  CHECK(uv_req_type_name(UV_REQ_TYPE_MAX) == NULL);
  CHECK(uv_req_type_name(UV_REQ_TYPE_MAX + 1) == NULL);
}
#define EXPECT_HANDLE_SIZE(TYPE, name) EQ(uv_handle_size(UV_##TYPE), sizeof(uv_##name##_t));
#define EXPECT_REQUEST_SIZE(TYPE, name) EQ(uv_req_size(UV_##TYPE), sizeof(uv_##name##_t));
static void sizes_match_the_header(void) {
  UV_HANDLE_TYPE_MAP(EXPECT_HANDLE_SIZE)
  UV_REQ_TYPE_MAP(EXPECT_REQUEST_SIZE)
  EQ(uv_loop_size(), sizeof(uv_loop_t));
  EQ(uv_handle_size(UV_UNKNOWN_HANDLE), -1);
  EQ(uv_handle_size(UV_FILE), -1);
  EQ(uv_req_size(UV_UNKNOWN_REQ), -1);
  EQ(uv_req_size(UV_REQ_TYPE_MAX), -1);
}

static void getters_setters(void) {
  uv_loop_t loop;
  uv_fs_t req;
  OK(uv_loop_init(&loop));
  uv_loop_set_data(&loop, &cookie);
  CHECK(loop.data == &cookie && uv_loop_get_data(&loop) == &cookie);

  OK(uv_pipe_init(&loop, &pip, 0));
  EQ(uv_handle_get_type(HANDLE(&pip)), UV_NAMED_PIPE);
  CHECK(uv_handle_get_loop(HANDLE(&pip)) == &loop);
  pip.data = &other_cookie;
  CHECK(uv_handle_get_data(HANDLE(&pip)) == &other_cookie);
  uv_handle_set_data(HANDLE(&pip), &cookie);
  CHECK(pip.data == &cookie);
  OK(uv_stream_get_write_queue_size(STREAM(&pip)));
  pip.write_queue_size = 7;
  EQ(uv_stream_get_write_queue_size(STREAM(&pip)), 7);
  pip.write_queue_size = 0;

  uv_req_set_data(REQUEST(&req), &cookie);
  OK(uv_fs_stat(&loop, &req, ".", NULL));
  CHECK(req.data == &cookie && uv_req_get_data(REQUEST(&req)) == &cookie);
  EQ(uv_req_get_type(REQUEST(&req)), UV_FS);
  EQ(uv_fs_get_type(&req), UV_FS_STAT);
  OK(uv_fs_get_result(&req));
  CHECK(uv_fs_get_ptr(&req) == &req.statbuf && uv_fs_get_statbuf(&req) == &req.statbuf);
  CHECK(S_ISDIR(req.statbuf.st_mode));
  SAME_TEXT(uv_fs_get_path(&req), ".");
  uv_fs_req_cleanup(&req);
  close_loop(&loop);
}

static void stop_and_unref(uv_idle_t* idle, uv_signal_t* signal) {
  OK(uv_idle_stop(idle));
  OK(uv_signal_stop(signal));
  uv_ref(HANDLE(idle));
  EQ(uv_has_ref(HANDLE(idle)), 1);
  uv_unref(HANDLE(idle));
  OK(uv_has_ref(HANDLE(idle)));
}
/* Clean-up code stops whatever it might have started, at any time. */
static void stopping_a_stopped_handle_needs_no_loop(void) {
  static uv_idle_t idle;
  static uv_signal_t signal;
  stop_and_unref(&idle, &signal);

  uv_loop_t* loop = guarded(sizeof *loop);
  OK(uv_loop_init(loop));
  OK(uv_idle_init(loop, &idle));
  OK(uv_signal_init(loop, &signal));
  close_loop(loop);
  retire(loop, sizeof *loop);
  stop_and_unref(&idle, &signal);
}

static const struct test_case cases[] = {
  CASE(active),
  CASE(close_order),
  CASE(close_from_a_close_callback_takes_another_turn),
  CASE(callback_stack),
  CASE(walk_handles),
  CASE(walk_skips_handles_made_on_the_way),
  CASE(data_survives_every_init),
  CASE(walk_shows_no_internal_handle),
  CASE(print_handles),
  CASE(flags_have_the_bit_values_of_libuv),
  CASE(readable_flag_set_from_outside),
  CASE(blocking_writes_flag_set_from_outside),
  CASE(flags_copied_to_a_handle_on_another_loop),
  CASE(handle_type_name),
  CASE(req_type_name),
  CASE(sizes_match_the_header),
  CASE(getters_setters),
  CASE(stopping_a_stopped_handle_needs_no_loop),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
