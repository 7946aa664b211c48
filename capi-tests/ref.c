/* An unreferenced handle does not keep the loop alive, but its requests do. */
#include "core.h"

static uv_timer_t timer;
static uv_tcp_t tcp;
static uv_udp_t udp;
static uv_pipe_t pip;

static void close_last_handle(void* h) {
  uv_close(h, note_close);
  EXPECT_NOTES("");
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("close");
  OK(uv_loop_close(L));
}
/* With `h` unreferenced, the loop runs the callbacks that note `expected`, and then ends. */
static void unref_and_run(void* h, const char* expected) {
  uv_unref(h);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES(expected);
  close_last_handle(h);
}
static void expect_alive_until_unref(void* h) {
  EQ(uv_loop_alive(L), 1);
  unref_and_run(h, "");
}

static void ref(void) {
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(uv_loop_close(L));
}
static void has_ref(void) {
  start_timer(&timer, NULL, NEVER(uv_timer_cb), 1000, 0);
  for (int step = 0; step < 6; step++) { /* Two of each in turn: references are not counted. */
    int referenced = step / 2 != 1;
    (referenced ? uv_ref : uv_unref)(HANDLE(&timer));
    EQ(uv_has_ref(HANDLE(&timer)), referenced);
    EQ(L->active_handles, referenced);
  }
  uv_close(HANDLE(&timer), NULL);
  uv_unref(HANDLE(&timer));
  uv_ref(HANDLE(&timer));
  OK(L->active_handles);
  close_loop(L);
}

static void idle_ref(void) {
  uv_idle_t h;
  START(idle, &h, NULL, NEVER(uv_idle_cb));
  expect_alive_until_unref(&h);
}
static void prepare_ref(void) {
  uv_prepare_t h;
  START(prepare, &h, NULL, NEVER(uv_prepare_cb));
  expect_alive_until_unref(&h);
}
static void check_ref(void) {
  uv_check_t h;
  START(check, &h, NULL, NEVER(uv_check_cb));
  expect_alive_until_unref(&h);
}
static void async_ref(void) {
  uv_async_t h;
  OK(uv_async_init(L, &h, NULL));
  expect_alive_until_unref(&h);
}
static void unref_self(uv_prepare_t* h) {
  note("prepare");
  uv_unref(HANDLE(h));
}
static void unref_in_prepare_cb(void) {
  uv_prepare_t h;
  START(prepare, &h, NULL, unref_self);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("prepare");
  close_last_handle(&h);
}

static void timer_ref(void) {
  OK(uv_timer_init(L, &timer));
  unref_and_run(&timer, "");
}
static void timer_ref2(void) {
  start_timer(&timer, NULL, NEVER(uv_timer_cb), 42, 42);
  expect_alive_until_unref(&timer);
}
static void unreferenced_timer_fires_while_others_keep_the_loop(void) {
  uv_timer_t keeper;
  start_timer(&timer, "unreferenced", note_timer, 1, 0);
  start_timer(&keeper, "keeper", note_timer, 5, 0);
  uv_unref(HANDLE(&timer));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EXPECT_NOTES("unreferenced keeper");
}

static void fs_event_ref(void) {
  uv_fs_event_t h;
  OK(uv_fs_event_init(L, &h));
  OK(uv_fs_event_start(&h, NEVER(uv_fs_event_cb), ".", 0));
  expect_alive_until_unref(&h);
}
static void fs_poll_ref(void) {
  uv_fs_poll_t h;
  OK(uv_fs_poll_init(L, &h));
  OK(uv_fs_poll_start(&h, NULL, ".", 600000));
  expect_alive_until_unref(&h);
}
static void signal_ref(void) {
  uv_signal_t h;
  OK(uv_signal_init(L, &h));
  OK(uv_signal_start(&h, NEVER(uv_signal_cb), SIGUSR1));
  expect_alive_until_unref(&h);
}
static void process_ref(void) {
  char* args[] = {"sleep", "100", NULL};
  uv_process_t h;
  OK(uv_spawn(L, &h, &(uv_process_options_t){.file = "sleep", .args = args}));
  EQ(uv_loop_alive(L), 1);
  uv_unref(HANDLE(&h));
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(uv_process_kill(&h, SIGTERM));
  close_last_handle(&h);
}

static uv_connect_t connect_request;
static void after_shutdown(uv_shutdown_t* r, int status) {
  OK(status);
  note("shutdown");
}
static void shut_down(uv_stream_t* s) {
  static uv_shutdown_t req;
  OK(uv_shutdown(&req, s, after_shutdown));
}
static void after_write(uv_write_t* r, int status) {
  OK(status);
  note("write");
  shut_down(r->handle);
}
static void then_shut_down(uv_connect_t* r, int status) {
  OK(status);
  note("connect");
  shut_down(r->handle);
}
static void then_write(uv_connect_t* r, int status) {
  static char body[32767];
  static uv_write_t req;
  uv_buf_t b = uv_buf_init(body, sizeof body);
  OK(status);
  note("connect");
  OK(uv_write(&req, r->handle, &b, 1, after_write));
}

static struct sockaddr_in any_port(void) {
  struct sockaddr_in a;
  OK(uv_ip4_addr("127.0.0.1", 0, &a));
  return a;
}
static void listen_on_tcp(void) {
  struct sockaddr_in here = any_port();
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_bind(&tcp, (struct sockaddr*) &here, 0));
  OK(uv_listen(STREAM(&tcp), 128, NEVER(uv_connection_cb)));
}
static void connect_tcp(uv_connect_cb callback) {
  int server = bound_socket(SOCK_STREAM);
  struct sockaddr_in there = address_of(server);
  OK(listen(server, 1));
  OK(uv_tcp_init(L, &tcp));
  OK(uv_tcp_connect(&connect_request, &tcp, (struct sockaddr*) &there, callback));
}
static void tcp_ref(void) {
  OK(uv_tcp_init(L, &tcp));
  unref_and_run(&tcp, "");
}
static void tcp_ref2(void) {
  listen_on_tcp();
  expect_alive_until_unref(&tcp);
}
static void tcp_ref2b(void) {
  listen_on_tcp();
  uv_unref(HANDLE(&tcp));
  close_last_handle(&tcp);
}
static void tcp_ref3(void) {
  connect_tcp(then_shut_down);
  unref_and_run(&tcp, "connect shutdown");
}
static void tcp_ref4(void) {
  connect_tcp(then_write);
  unref_and_run(&tcp, "connect write shutdown");
}

static void connect_pipe(uv_connect_cb callback) {
  struct sockaddr there = {AF_UNIX, "socket"};
  int server = socket(AF_UNIX, SOCK_STREAM, 0);
  OK(bind(server, &there, sizeof there));
  OK(listen(server, 1));
  OK(uv_pipe_init(L, &pip, 0));
  uv_pipe_connect(&connect_request, &pip, "socket", callback);
}
static void pipe_ref(void) {
  OK(uv_pipe_init(L, &pip, 0));
  unref_and_run(&pip, "");
}
static void pipe_ref2(void) {
  OK(uv_pipe_init(L, &pip, 0));
  EQ(uv_listen(STREAM(&pip), 128, NEVER(uv_connection_cb)), UV_EINVAL);
  OK(uv_pipe_bind(&pip, "socket"));
  OK(uv_listen(STREAM(&pip), 128, NEVER(uv_connection_cb)));
  expect_alive_until_unref(&pip);
}
static void pipe_ref3(void) {
  connect_pipe(then_shut_down);
  unref_and_run(&pip, "connect shutdown");
}
static void pipe_ref4(void) {
  connect_pipe(then_write);
  unref_and_run(&pip, "connect write shutdown");
}

static void udp_ref(void) {
  OK(uv_udp_init(L, &udp));
  unref_and_run(&udp, "");
}
static void udp_ref2(void) {
  struct sockaddr_in here = any_port();
  OK(uv_udp_init(L, &udp));
  OK(uv_udp_bind(&udp, (struct sockaddr*) &here, 0));
  OK(uv_udp_recv_start(&udp, NEVER(uv_alloc_cb), NEVER(uv_udp_recv_cb)));
  expect_alive_until_unref(&udp);
}
static void after_send(uv_udp_send_t* r, int status) {
  OK(status);
  note("send");
}
static void udp_ref3(void) {
  int peer = bound_socket(SOCK_DGRAM);
  struct sockaddr_in there = address_of(peer);
  uv_buf_t b = text("ping");
  uv_udp_send_t req;
  OK(uv_udp_init(L, &udp));
  OK(uv_udp_send(&req, &udp, &b, 1, (struct sockaddr*) &there, after_send));
  unref_and_run(&udp, "send");
  expect_bytes(peer, "ping");
}

static const struct test_case cases[] = {
  CASE(ref),
  CASE(has_ref),
  CASE(idle_ref),
  CASE(prepare_ref),
  CASE(check_ref),
  CASE(async_ref),
  CASE(unref_in_prepare_cb),
  CASE(timer_ref),
  CASE(timer_ref2),
  CASE(unreferenced_timer_fires_while_others_keep_the_loop),
  CASE(fs_event_ref),
  CASE(fs_poll_ref),
  CASE(signal_ref),
  CASE(process_ref),
  CASE(tcp_ref),
  CASE(tcp_ref2),
  CASE(tcp_ref2b),
  CASE(tcp_ref3),
  CASE(tcp_ref4),
  CASE(pipe_ref),
  CASE(pipe_ref2),
  CASE(pipe_ref3),
  CASE(pipe_ref4),
  CASE(udp_ref),
  CASE(udp_ref2),
  CASE(udp_ref3),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
