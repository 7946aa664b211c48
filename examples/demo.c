/* What `make demo` runs: the phases of one turn, a TCP echo and a file read.
 * Usage: demo [FILE] */

#include <string.h>

#include "must.h"

static uv_loop_t loop;

static void finish(void* handle, const char* phase, uv_close_cb on_close) {
  printf("  %s\n", phase);
  uv_close(handle, on_close);
}

static void on_close(uv_handle_t* handle) { printf("  %s\n", (const char*)handle->data); }
static void on_timer(uv_timer_t* timer) { finish(timer, "timers", NULL); }
static void on_idle(uv_idle_t* idle) { finish(idle, "idle", NULL); }
static void on_prepare(uv_prepare_t* prepare) { finish(prepare, "prepare", NULL); }
static void on_wake(uv_async_t* wake) { finish(wake, "poll", NULL); }
static void on_check(uv_check_t* check) { finish(check, "check", on_close); }

/* The handles start in the reverse of the order in which they run. */
static void show_phases(void) {
  uv_check_t check = {.data = "close"};
  uv_async_t wake;
  uv_prepare_t prepare;
  uv_idle_t idle;
  uv_timer_t timer;
  puts("The phases of one turn");
  MUST(uv_check_init(&loop, &check));
  MUST(uv_check_start(&check, on_check));
  MUST(uv_async_init(&loop, &wake, on_wake));
  MUST(uv_async_send(&wake));
  MUST(uv_prepare_init(&loop, &prepare));
  MUST(uv_prepare_start(&prepare, on_prepare));
  MUST(uv_idle_init(&loop, &idle));
  MUST(uv_idle_start(&idle, on_idle));
  MUST(uv_timer_init(&loop, &timer));
  MUST(uv_timer_start(&timer, on_timer, 0, 0));
  uv_run(&loop, UV_RUN_DEFAULT);
}

/* One end of the connection, with the line that it has received so far. */
typedef struct {
  uv_tcp_t tcp;
  uv_write_t write;
  char line[64];
  size_t length;
} peer_t;

static peer_t client, server;

static void allocate(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  peer_t* peer = (peer_t*)handle;
  (void)suggested;
  *buffer = uv_buf_init(peer->line + peer->length, sizeof peer->line - 1 - peer->length);
}

static void on_written(uv_write_t* request, int status) {
  MUST(status);
  if (request == &server.write) uv_close((uv_handle_t*)&server.tcp, NULL);
}

static void send_line(peer_t* peer, char* line) {
  uv_buf_t buffer = uv_buf_init(line, strlen(line));
  MUST(uv_write(&peer->write, (uv_stream_t*)&peer->tcp, &buffer, 1, on_written));
}

static void on_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  peer_t* peer = (peer_t*)stream;
  (void)buffer;
  MUST(count);
  peer->length += count;
  if (strchr(peer->line, '\n') == NULL) return;
  printf("  the %s got: %s", peer == &server ? "server" : "client", peer->line);
  if (peer == &server) {
    send_line(peer, peer->line);
  } else {
    uv_close((uv_handle_t*)stream, NULL);
  }
}

static void on_connection(uv_stream_t* listener, int status) {
  MUST(status);
  MUST(uv_tcp_init(&loop, &server.tcp));
  MUST(uv_accept(listener, (uv_stream_t*)&server.tcp));
  MUST(uv_read_start((uv_stream_t*)&server.tcp, allocate, on_read));
  uv_close((uv_handle_t*)listener, NULL);
}

static void on_connect(uv_connect_t* request, int status) {
  MUST(status);
  MUST(uv_read_start(request->handle, allocate, on_read));
  send_line(&client, "hello\n");
}

static void show_echo(void) {
  uv_tcp_t listener;
  uv_connect_t request;
  struct sockaddr_in address;
  int size = sizeof address;
  puts("A TCP echo on loopback");
  MUST(uv_ip4_addr("127.0.0.1", 0, &address));
  MUST(uv_tcp_init(&loop, &listener));
  MUST(uv_tcp_bind(&listener, (struct sockaddr*)&address, 0));
  MUST(uv_listen((uv_stream_t*)&listener, 1, on_connection));
  MUST(uv_tcp_getsockname(&listener, (struct sockaddr*)&address, &size));
  MUST(uv_tcp_init(&loop, &client.tcp));
  MUST(uv_tcp_connect(&request, &client.tcp, (struct sockaddr*)&address, on_connect));
  uv_run(&loop, UV_RUN_DEFAULT);
}

static uv_file file;
static char contents[256];

static void on_file_read(uv_fs_t* request) {
  MUST(request->result);
  printf("  its first line: %.*s\n", (int)strcspn(contents, "\n"), contents);
  uv_fs_req_cleanup(request);
  MUST(uv_fs_close(&loop, request, file, uv_fs_req_cleanup));
}

static void on_file_open(uv_fs_t* request) {
  uv_buf_t buffer = uv_buf_init(contents, sizeof contents - 1);
  MUST(request->result);
  file = request->result;
  uv_fs_req_cleanup(request);
  MUST(uv_fs_read(&loop, request, file, &buffer, 1, 0, on_file_read));
}

static void show_file(const char* path) {
  uv_fs_t request;
  printf("An asynchronous read of %s\n", path);
  MUST(uv_fs_open(&loop, &request, path, UV_FS_O_RDONLY, 0, on_file_open));
  uv_run(&loop, UV_RUN_DEFAULT);
}

int main(int argc, char** argv) {
  printf("ruv, with the interface of libuv %s\n", uv_version_string());
  MUST(uv_loop_init(&loop));
  show_phases();
  show_echo();
  show_file(argc > 1 ? argv[1] : "LICENSE");
  MUST(uv_loop_close(&loop));
}
