/* Listening and accepting. */
#include "net.h"

static uv_tcp_t server, client, accepted[2];

static void delayed_accept(void) {
  struct sockaddr* address = serve_tcp(&server, V4, note_connection);
  int peers[] = {dial_to(address), dial_to(address)};
  for (int i = 0; i < 2; i++) {
    expect_events("connection");
    expect_silence(); /* The next is not announced while this one waits. */
    accept_as(UV_TCP, &server, &accepted[i]);
    EXPECT_NAME(uv_tcp_getpeername, &accepted[i], name_of(peers[i]));
    uv_close(HANDLE(&accepted[i]), NULL);
    OK(ending_of(peers[i]));
  }
  expect_silence();
  end_case();
}

static void superseded(uv_stream_t* stream, int status) { FAIL("the first callback was kept"); }
static void close_server(void) { close_noted(&server); }
static void multiple_listen(void) {
  struct sockaddr* address = serve_tcp(&server, V4, superseded);
  OK(uv_listen(STREAM(&server), 128, note_connection));
  int peer = dial_to(address);
  inside("connection", close_server);
  expect_events("connection close");
  OK(ending_of(peer)); /* Closing drops the connection that nobody accepted. */
  end_case();
}

/* The client takes the last descriptor, so the server has none to accept with. */
static void emfile(void) {
  struct sockaddr* address = serve_tcp(&server, V4, note_connection);
  OK(uv_tcp_init(L, &client));
  run_for(1);
  exhaust_fds(1);
  OK(connect_to(&client, address));
  expect_events("connect");
  expect_silence();
  release_fds(COUNT(hoard));
  end_case();
}

static void getsockname_tcp(void) {
  struct sockaddr* address = serve_tcp(&server, V4, note_connection);
  EXPECT_NAME(uv_tcp_getsockname, &server, address);
  EQ(NAME_STATUS(uv_tcp_getpeername, &server), UV_ENOTCONN);

  OK(uv_tcp_init(L, &client));
  EQ(NAME_STATUS(uv_tcp_getsockname, &client), UV_EBADF);
  EQ(NAME_STATUS(uv_tcp_getpeername, &client), UV_EBADF);
  OK(connect_to(&client, address));
  struct sockaddr* origin = name_of(fd_of(&client));
  LE(1, port_of(origin));
  EXPECT_NAME(uv_tcp_getsockname, &client, origin);
  const char* first = next_event();
  expect_events(strcmp(first, "connect") == 0 ? "connection" : "connect");
  CHECK(strchr(first, ':') == NULL);

  accept_as(UV_TCP, &server, accepted);
  EXPECT_NAME(uv_tcp_getpeername, &client, address);
  EXPECT_NAME(uv_tcp_getsockname, accepted, address);
  EXPECT_NAME(uv_tcp_getpeername, accepted, origin);
  end_case();
}

static void accept_checks_its_arguments(void) {
  uv_timer_t timer;
  struct sockaddr* address = serve_tcp(&server, V4, note_connection);
  OK(uv_tcp_init(L, &client) || uv_timer_init(L, &timer));
  EQ(uv_accept(STREAM(&server), STREAM(&client)), UV_EAGAIN);
  dial_to(address);
  expect_events("connection");
  EQ(uv_accept(STREAM(&server), STREAM(&timer)), UV_EINVAL);
  OK(uv_accept(STREAM(&server), STREAM(&client)));
  EXPECT_ACCESS(&client, 1, 1);
  CHECK(is_nonblocking(fd_of(&client)) && is_cloexec(fd_of(&client)));
  OK(uv_is_active(HANDLE(&client)));
  EQ(uv_accept(STREAM(&server), STREAM(&client)), UV_EAGAIN);
  end_case();
}

static void listener_survives_failed_accepts(void) {
  struct sockaddr* address = serve_tcp(&server, V4, note_connection);
  OK(uv_tcp_init_ex(L, &client, AF_INET));
  for (int i = 0; i < 3; i++) {
    int peer = dial_to(address);
    expect_events("connection");
    EQ(uv_accept(STREAM(&server), STREAM(&client)), UV_EBUSY);
    OK(ending_of(peer));
    run_for(1);
    CHECK(uv_is_active(HANDLE(&server)));
  }
  end_case();
}

/* Two listeners, each on a loop and a thread of its own, share the clients of one port. */
enum { CLIENTS = 64 };
static struct sharer {
  uv_loop_t loop;
  uv_tcp_t server;
  uv_async_t quit;
  uv_thread_t thread;
  atomic_int served;
} sharers[2];

static void free_handle(uv_handle_t* handle) { free(handle); }
static void serve_and_drop(uv_stream_t* listener, int status) {
  uv_tcp_t* connection = malloc(sizeof *connection);
  OK(status);
  accept_as(UV_TCP, listener, connection);
  ((struct sharer*) listener->loop)->served++;
  uv_close(HANDLE(connection), free_handle);
}
static void quit_loop(uv_async_t* async) { uv_walk(async->loop, close_unnoted, NULL); }
static void run_sharer(void* loop) { OK(uv_run(loop, UV_RUN_DEFAULT)); }
static void tcp_reuseport(void) {
  struct sockaddr* address = ip(V4, 0);
  for (struct sharer* s = sharers; s < sharers + 2; s++) {
    OK(uv_loop_init(&s->loop) || uv_async_init(&s->loop, &s->quit, quit_loop));
    OK(uv_tcp_init(&s->loop, &s->server));
    OK(uv_tcp_bind(&s->server, address, UV_TCP_REUSEPORT));
    OK(uv_listen(STREAM(&s->server), 128, serve_and_drop));
    address = name_of(fd_of(&s->server));
    OK(uv_thread_create(&s->thread, run_sharer, &s->loop));
  }
  for (int i = 0; i < CLIENTS; i++) dial_to(address);
  AWAIT(sharers[0].served + sharers[1].served == CLIENTS);
  for (struct sharer* s = sharers; s < sharers + 2; s++) {
    OK(uv_async_send(&s->quit) || uv_thread_join(&s->thread));
    OK(uv_loop_close(&s->loop));
    LE(1, s->served);
  }
}

static const struct test_case cases[] = {
  CASE(delayed_accept),
  CASE(multiple_listen),
  CASE(emfile),
  CASE(getsockname_tcp),
  CASE(accept_checks_its_arguments),
  CASE(listener_survives_failed_accepts),
  CASE(tcp_reuseport),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
