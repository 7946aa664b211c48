/* Clients that check their echo, hang up after a while, and are replaced. */
#include "soak.h"

enum { MOST_ROUNDS = 100, MOST_PIECES = 6, USUAL_LONGEST = 3000, MOST_UNACCEPTED = 16 };

struct echo {
  uv_tcp_t tcp;
  uv_write_t write;
  char bytes[2048];
};

struct client {
  uv_tcp_t tcp;
  uv_connect_t connect;
  uv_write_t write;
  uv_shutdown_t shutdown;
  struct payload payload;
  int rounds;
  int is_writing;
};

static void free_echo(uv_handle_t* handle) {
  ((struct station*) handle->loop->data)->accepted--;
  free(handle);
}

static void lend_own(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  struct echo* echo = (struct echo*) handle;
  *buffer = uv_buf_init(echo->bytes, sizeof echo->bytes);
}

static void echo_back(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer);

static void on_echoed(uv_write_t* write, int status) {
  OK(status);
  OK(uv_read_start(write->handle, lend_own, echo_back));
}

static void echo_back(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  if (count == UV_EOF || count == UV_ECONNRESET) {
    uv_close(HANDLE(stream), free_echo);
  } else if (count != 0) {
    LE(0, count);
    uv_buf_t received = uv_buf_init(buffer->base, count);
    OK(uv_read_stop(stream));
    OK(uv_write(&((struct echo*) stream)->write, stream, &received, 1, on_echoed));
  }
}

static void on_connection(uv_stream_t* listener, int status) {
  struct station* station = listener->loop->data;
  struct echo* echo = zeroed(sizeof *echo);
  echo->tcp.data = echo;
  OK(status);
  OK(uv_tcp_init(listener->loop, &echo->tcp));
  OK(uv_accept(listener, STREAM(echo)));
  OK(uv_tcp_nodelay(&echo->tcp, 1));
  station->accepted++;
  if (station->is_serving) OK(uv_read_start(STREAM(echo), lend_own, echo_back));
}

static void serve_if_echo(uv_handle_t* handle, void* unused) {
  if (handle->data != NULL) OK(uv_read_start(STREAM(handle), lend_own, echo_back));
}

/* A loop accepts once a turn, so it takes all of its connections before its turns grow long. */
void start_serving(struct station* station) {
  struct station* previous = station;
  while (previous->next != station) previous = previous->next;
  while (station->accepted < previous->clients) uv_run(&station->loop, UV_RUN_ONCE);
  station->is_serving = 1;
  uv_walk(&station->loop, serve_if_echo, NULL);
}

void start_listener(struct station* station) {
  struct sockaddr* address = (struct sockaddr*) &station->address;
  int length = sizeof station->address;
  OK(uv_ip4_addr("127.0.0.1", 0, &station->address));
  OK(uv_tcp_init(&station->loop, &station->listener));
  OK(uv_tcp_bind(&station->listener, address, 0));
  OK(uv_listen(STREAM(&station->listener), SOMAXCONN, on_connection));
  OK(uv_tcp_getsockname(&station->listener, address, &length));
}

static void replace_client(uv_handle_t* handle) {
  struct station* station = handle->loop->data;
  free(handle);
  station->done[CONNECTIONS]++;
  if (!is_ending) start_client(station);
  open_connections--;
}

static void on_shutdown(uv_shutdown_t* shutdown, int status) { OK(status); }

static void next_round(struct client* client);

static void on_written(uv_write_t* write, int status) {
  struct client* client = (struct client*) write->handle;
  OK(status);
  client->is_writing = 0;
  next_round(client);
}

static void next_round(struct client* client) {
  struct station* station = client->tcp.loop->data;
  if (client->is_writing || client->payload.verified < client->payload.length) return;
  /* Churn no faster than the listener accepts, or many connections would only be waiting. */
  int has_room = station->clients - station->next->accepted < MOST_UNACCEPTED;
  if ((client->rounds-- <= 0 && has_room) || is_ending) {
    if (rand_r(&station->seed) % 2) OK(uv_tcp_close_reset(&client->tcp, replace_client));
    else OK(uv_shutdown(&client->shutdown, STREAM(client), on_shutdown));
    return;
  }
  int is_long = rand_r(&station->seed) % 500 == 0;
  int count = 1 + rand_r(&station->seed) % MOST_PIECES;
  uv_buf_t pieces[MOST_PIECES];
  client->payload = new_payload(station, is_long ? LONGEST : USUAL_LONGEST);
  for (int index = 0; index < count; index++) {
    size_t start = client->payload.length * index / count;
    size_t end = client->payload.length * (index + 1) / count;
    pieces[index] = uv_buf_init(client->payload.bytes + start, end - start);
  }
  client->is_writing = 1;
  OK(uv_write(&client->write, STREAM(client), pieces, count, on_written));
}

static void on_echo(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  struct client* client = (struct client*) stream;
  struct station* station = stream->loop->data;
  if (count == UV_EOF) {
    CHECK(!uv_is_writable(stream));
    uv_close(HANDLE(stream), replace_client);
  } else if (count != 0) {
    verify(&client->payload, buffer->base, count);
    station->done[BYTES] += count;
    next_round(client);
  }
}

static void on_connect(uv_connect_t* connect, int status) {
  OK(status);
  OK(uv_read_start(connect->handle, lend_scratch, on_echo));
  next_round((struct client*) connect->handle);
}

void start_client(struct station* station) {
  struct client* client = zeroed(sizeof *client);
  struct sockaddr* address = (struct sockaddr*) &station->next->address;
  client->rounds = 1 + rand_r(&station->seed) % MOST_ROUNDS;
  open_connections++;
  OK(uv_tcp_init(&station->loop, &client->tcp));
  OK(uv_tcp_connect(&client->connect, &client->tcp, address, on_connect));
}
