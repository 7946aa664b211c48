/* Short TCP connections: connect, accept, greet, close. The client closes with a reset, so that
 * ports in TIME_WAIT neither run out nor slow the next run. */
#include "bench.h"

struct client {
  uv_tcp_t tcp;
  uv_connect_t connect;
  uint64_t began;
};

static struct sockaddr_in address;
static uv_tcp_t listener;
static int clients_running;

static void free_handle(uv_handle_t* handle) { free(handle); }

static void on_server_read(uv_stream_t* stream, ssize_t size, const uv_buf_t* buffer) {
  if (size == 0) return;
  CHECK(size == UV_ECONNRESET || size == UV_EOF);
  uv_close(HANDLE(stream), free_handle);
}

static void on_connection(uv_stream_t* server, int status) {
  uv_tcp_t* peer = allocate(1, sizeof *peer);
  uv_buf_t greeting = uv_buf_init("!", 1);
  OK(status);
  OK(uv_tcp_init(main_loop, peer));
  OK(uv_accept(server, STREAM(peer)));
  OK(uv_read_start(STREAM(peer), lend_buffer, on_server_read));
  EQUAL(uv_try_write(STREAM(peer), &greeting, 1), 1);
}

static void dial(struct client* client);

static void on_client_closed(uv_handle_t* handle) {
  struct client* client = (struct client*) handle;
  if (end_request(client->began)) {
    dial(client);
  } else if (--clients_running == 0) {
    uv_close(HANDLE(&listener), NULL);
  }
}

static void on_client_read(uv_stream_t* stream, ssize_t size, const uv_buf_t* buffer) {
  if (size == 0) return;
  EQUAL(size, 1);
  EQUAL(buffer->base[0], '!');
  OK(uv_tcp_close_reset((uv_tcp_t*) stream, on_client_closed));
}

static void on_connected(uv_connect_t* request, int status) {
  OK(status);
  OK(uv_read_start(request->handle, lend_buffer, on_client_read));
}

static void dial(struct client* client) {
  client->began = begin_request();
  OK(uv_tcp_init(main_loop, &client->tcp));
  OK(uv_tcp_connect(&client->connect, &client->tcp, (struct sockaddr*) &address, on_connected));
}

static void accepts(const struct workload* workload) {
  struct client* clients = allocate(workload->count, sizeof *clients);
  int size = sizeof address;
  address = loopback_address();
  OK(uv_tcp_init(main_loop, &listener));
  OK(uv_tcp_bind(&listener, (struct sockaddr*) &address, 0));
  OK(uv_listen(STREAM(&listener), 511, on_connection));
  OK(uv_tcp_getsockname(&listener, (struct sockaddr*) &address, &size));
  clients_running = workload->count;
  for (int i = 0; i < workload->count; i++) dial(&clients[i]);
  run_main_loop(workload->count);
}

const struct workload accept_workloads[] = {
    {"tcp-accept-1", "Connect, accept, greet and close", accepts, .count = 1},
    {"tcp-accept-64", "Connect, accept, greet and close, 64 at once", accepts, .count = 64},
    {0},
};
