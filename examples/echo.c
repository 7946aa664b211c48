/* A TCP echo server with back-pressure: it stops reading from a client that does not read.
 * Usage: echo [PORT] */

#include "must.h"

enum { CHUNK = 64 * 1024, PAUSE_ABOVE = 4 * CHUNK };

/* The `data` of a client points here while its reading is stopped. */
static char paused;

static void free_handle(uv_handle_t* handle) { free(handle); }

static void hang_up(uv_stream_t* client) {
  if (!uv_is_closing((uv_handle_t*)client)) uv_close((uv_handle_t*)client, free_handle);
}

static void on_shutdown(uv_shutdown_t* request, int status) {
  (void)status;
  hang_up(request->handle);
  free(request);
}

/* A null buffer reaches on_read as UV_ENOBUFS. */
static void allocate(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  (void)handle, (void)suggested;
  *buffer = uv_buf_init(malloc(CHUNK), CHUNK);
}

static void on_read(uv_stream_t* client, ssize_t count, const uv_buf_t* buffer);

static void on_written(uv_write_t* request, int status) {
  uv_stream_t* client = request->handle;
  free(request->data);
  free(request);
  if (status < 0) {
    hang_up(client);
  } else if (client->data == &paused && uv_stream_get_write_queue_size(client) == 0) {
    client->data = NULL;
    uv_read_start(client, allocate, on_read);
  }
}

/* The write owns `bytes` until its callback. */
static void send_back(uv_stream_t* client, uv_buf_t bytes) {
  uv_write_t* request = malloc(sizeof *request);
  if (request == NULL || uv_write(request, client, &bytes, 1, on_written) < 0) {
    free(request);
    free(bytes.base);
    hang_up(client);
    return;
  }
  request->data = bytes.base;
  if (uv_stream_get_write_queue_size(client) > PAUSE_ABOVE) {
    client->data = &paused;
    uv_read_stop(client);
  }
}

/* A shutdown waits for the queued writes, where a close would cancel them. */
static void finish(uv_stream_t* client) {
  uv_shutdown_t* request = malloc(sizeof *request);
  if (request == NULL || uv_shutdown(request, client, on_shutdown) < 0) {
    free(request);
    hang_up(client);
  }
}

static void on_read(uv_stream_t* client, ssize_t count, const uv_buf_t* buffer) {
  if (count > 0) {
    send_back(client, uv_buf_init(buffer->base, count));
    return;
  }
  free(buffer->base);
  if (count == UV_EOF) {
    finish(client);
  } else if (count < 0) {
    hang_up(client);
  }
}

static void on_connection(uv_stream_t* server, int status) {
  if (status < 0) return;
  uv_tcp_t* tcp = calloc(1, sizeof *tcp);
  MUST(tcp == NULL ? UV_ENOMEM : uv_tcp_init(server->loop, tcp));
  uv_stream_t* client = (uv_stream_t*)tcp;
  if (uv_accept(server, client) < 0 || uv_read_start(client, allocate, on_read) < 0) {
    hang_up(client);
  }
}

int main(int argc, char** argv) {
  uv_tcp_t server;
  struct sockaddr_in address;
  int size = sizeof address;

  /* Otherwise a write to a client that has gone would end the process. */
  signal(SIGPIPE, SIG_IGN);

  MUST(uv_ip4_addr("127.0.0.1", argc > 1 ? atoi(argv[1]) : 0, &address));
  MUST(uv_tcp_init(uv_default_loop(), &server));
  MUST(uv_tcp_bind(&server, (struct sockaddr*)&address, 0));
  MUST(uv_listen((uv_stream_t*)&server, SOMAXCONN, on_connection));
  MUST(uv_tcp_getsockname(&server, (struct sockaddr*)&address, &size));
  printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
  fflush(stdout);
  return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
