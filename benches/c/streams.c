/* Traffic on open connections. Each direction carries the pattern, and every byte is checked.
 * Both ends share the main loop unless the workload says otherwise. */
#include "bench.h"

#include <netinet/tcp.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#define PIPELINE_DEPTH 32
#define WRITES_IN_FLIGHT 16
#define PACE_NS 10000
/* Well short of the ephemeral ports, so that finding a free one stays quick. */
#define CONNECTIONS_PER_LISTENER 5000

enum transport { TCP, PIPE, TERMINAL };

struct end {
  union {
    uv_stream_t stream;
    uv_tcp_t tcp;
    uv_pipe_t pipe;
    uv_tty_t terminal;
  };
  int descriptor;
  bool is_client;
  uint64_t sent;     /* Messages */
  uint64_t received; /* Bytes */
  uint64_t* began;   /* For each of a client's messages in flight */
};

struct connection {
  struct end client;
  struct end server;
};

static struct connection* connections;
static size_t message_size;
static int depth = 1;
static int in_flight;
static void (*transmit)(struct end*, char* bytes);

/* Connections */

static void connect_over_tcp(int index, int descriptors[2]) {
  static int listener;
  static struct sockaddr_in address;
  socklen_t size = sizeof address;
  if (index % CONNECTIONS_PER_LISTENER == 0) {
    address = loopback_address();
    listener = socket(AF_INET, SOCK_STREAM, 0);
    OK(bind(listener, (struct sockaddr*) &address, size));
    OK(getsockname(listener, (struct sockaddr*) &address, &size));
    OK(listen(listener, 1));
  }
  descriptors[0] = socket(AF_INET, SOCK_STREAM, 0);
  OK(connect(descriptors[0], (struct sockaddr*) &address, size));
  descriptors[1] = accept(listener, NULL, NULL);
  for (int i = 0; i < 2; i++) {
    /* Ending with a reset leaves no TIME_WAIT entries to slow the next run. */
    struct linger reset = {.l_onoff = 1};
    int on = 1;
    OK(setsockopt(descriptors[i], SOL_SOCKET, SO_LINGER, &reset, sizeof reset));
    OK(setsockopt(descriptors[i], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  }
}

static void make_connections(const struct workload* workload, enum transport transport) {
  message_size = workload->size;
  connections = allocate(workload->count, sizeof *connections);
  for (int i = 0; i < workload->count; i++) {
    int descriptors[2];
    if (transport == TCP) {
      connect_over_tcp(i, descriptors);
    } else if (transport == PIPE) {
      OK(socketpair(AF_UNIX, SOCK_STREAM, 0, descriptors));
    } else {
      struct termios raw = {0};
      cfmakeraw(&raw);
      OK(openpty(&descriptors[0], &descriptors[1], NULL, &raw, NULL));
    }
    connections[i].client.descriptor = descriptors[0];
    connections[i].client.is_client = true;
    connections[i].client.began = allocate(depth, sizeof(uint64_t));
    connections[i].server.descriptor = descriptors[1];
  }
}

static void open_end(uv_loop_t* loop, struct end* end, enum transport transport, uv_read_cb read) {
  if (transport == TCP) {
    OK(uv_tcp_init(loop, &end->tcp));
    OK(uv_tcp_open(&end->tcp, end->descriptor));
  } else if (transport == PIPE) {
    OK(uv_pipe_init(loop, &end->pipe, 0));
    OK(uv_pipe_open(&end->pipe, end->descriptor));
  } else {
    OK(uv_tty_init(loop, &end->terminal, end->descriptor, 0));
  }
  OK(uv_read_start(&end->stream, lend_buffer, read));
}

/* The echo protocol, which the library and the bare loop share */

static void send_message(struct end* end) {
  if (end->is_client) {
    end->began[end->sent % depth] = begin_request();
    in_flight++;
  }
  transmit(end, pattern_at(end->sent++ * message_size));
}

/* Returns how many messages these bytes complete. */
static uint64_t receive(struct end* end, const char* bytes, ssize_t size) {
  uint64_t before = end->received / message_size;
  CHECK(size >= 0);
  expect_pattern(bytes, size, end->received);
  end->received += size;
  return end->received / message_size - before;
}

static void answer(struct end* end, const char* bytes, ssize_t size) {
  for (uint64_t count = receive(end, bytes, size); count > 0; count--) {
    if (end->is_client) {
      in_flight--;
      if (!end_request(end->began[end->sent % depth])) continue;
    }
    send_message(end);
  }
}

static void send_first_messages(int active) {
  for (int i = 0; i < active * depth; i++) send_message(&connections[i % active].client);
}

/* Echo through the library */

static _Thread_local uv_write_t* spare_writes;

static void on_written(uv_write_t* request, int status) {
  OK(status);
  request->data = spare_writes;
  spare_writes = request;
}

static void write_message(struct end* end, char* bytes, uv_write_cb callback) {
  uv_buf_t buffer = {.base = bytes, .len = message_size};
  uv_write_t* request = spare_writes != NULL ? spare_writes : allocate(1, sizeof *request);
  spare_writes = request->data;
  OK(uv_write(request, &end->stream, &buffer, 1, callback));
}

static void transmit_by_library(struct end* end, char* bytes) {
  write_message(end, bytes, on_written);
}

static void on_echo_read(uv_stream_t* stream, ssize_t size, const uv_buf_t* buffer) {
  struct end* end = (struct end*) stream;
  if (size == UV_EOF && !end->is_client) {
    OK(uv_read_stop(stream));
    return;
  }
  answer(end, buffer->base, size);
  if (end->is_client && in_flight == 0) uv_stop(main_loop);
}

static void prepare_echo(const struct workload* workload, enum transport transport,
                         uv_loop_t* server_loop) {
  transmit = transmit_by_library;
  make_connections(workload, transport);
  for (int i = 0; i < workload->count; i++) {
    open_end(main_loop, &connections[i].client, transport, on_echo_read);
    open_end(server_loop, &connections[i].server, transport, on_echo_read);
  }
}

static void echo(const struct workload* workload, enum transport transport, int active) {
  prepare_echo(workload, transport, main_loop);
  /* A library may put off registering descriptors until its next turn; that is set-up. */
  uv_run(main_loop, UV_RUN_NOWAIT);
  send_first_messages(active);
  run_main_loop(active * depth);
}

static void tcp_echo(const struct workload* workload) { echo(workload, TCP, workload->count); }

static void pipe_echo(const struct workload* workload) { echo(workload, PIPE, workload->count); }

static void terminal_echo(const struct workload* workload) { echo(workload, TERMINAL, 1); }

static void tcp_echo_among_idle(const struct workload* workload) { echo(workload, TCP, 1); }

static void tcp_pipelined(const struct workload* workload) {
  depth = PIPELINE_DEPTH;
  tcp_echo(workload);
}

static void serve(void* loop) { OK(uv_run(loop, UV_RUN_DEFAULT)); }

static void tcp_echo_between_threads(const struct workload* workload) {
  static uv_loop_t server_loop;
  uv_thread_t server;
  OK(uv_loop_init(&server_loop));
  prepare_echo(workload, TCP, &server_loop);
  OK(uv_thread_create(&server, serve, &server_loop));
  send_first_messages(workload->count);
  run_main_loop(workload->count);
  for (int i = 0; i < workload->count; i++) OK(shutdown(connections[i].client.descriptor, SHUT_WR));
  OK(uv_thread_join(&server));
}

/* Echo through a bare epoll loop: one read and one write for each message */

static void transmit_bare(struct end* end, char* bytes) {
  EQUAL(write(end->descriptor, bytes, message_size), message_size);
}

static void watch(int epoll, struct end* end) {
  struct epoll_event event = {.events = EPOLLIN, .data.ptr = end};
  OK(fcntl(end->descriptor, F_SETFL, O_NONBLOCK));
  OK(epoll_ctl(epoll, EPOLL_CTL_ADD, end->descriptor, &event));
}

static void bare_echo(const struct workload* workload, enum transport transport) {
  static struct epoll_event events[1024];
  static char bytes[64 * KIB];
  int epoll = epoll_create1(0);
  transmit = transmit_bare;
  make_connections(workload, transport);
  for (int i = 0; i < workload->count; i++) {
    watch(epoll, &connections[i].client);
    watch(epoll, &connections[i].server);
  }
  send_first_messages(workload->count);
  meter_start(workload->count);
  while (in_flight > 0) {
    int count = epoll_wait(epoll, events, sizeof events / sizeof events[0], -1);
    CHECK(count > 0 || errno == EINTR);
    for (int i = 0; i < count; i++) {
      struct end* end = events[i].data.ptr;
      answer(end, bytes, read(end->descriptor, bytes, sizeof bytes));
    }
  }
}

static void bare_tcp(const struct workload* workload) { bare_echo(workload, TCP); }

static void bare_pipe(const struct workload* workload) { bare_echo(workload, PIPE); }

/* One way: each finished write starts another, and a message counts when it has arrived */

static void on_poured(uv_write_t* request, int status);

static void pour(struct end* end) {
  write_message(end, pattern_at(end->sent++ * message_size), on_poured);
}

static void on_poured(uv_write_t* request, int status) {
  on_written(request, status);
  if (!tally.finished) pour(&connections->client);
}

static void on_drained(uv_stream_t* stream, ssize_t size, const uv_buf_t* buffer) {
  struct end* end = (struct end*) stream;
  bool more = count_operations(receive(end, buffer->base, size));
  if (!more && end->received == connections->client.sent * message_size) uv_stop(main_loop);
}

static void one_way(const struct workload* workload, enum transport transport) {
  make_connections(workload, transport);
  open_end(main_loop, &connections->client, transport, on_drained);
  open_end(main_loop, &connections->server, transport, on_drained);
  for (int i = 0; i < WRITES_IN_FLIGHT; i++) pour(&connections->client);
  run_main_loop(1);
}

static void tcp_one_way(const struct workload* workload) { one_way(workload, TCP); }

static void pipe_one_way(const struct workload* workload) { one_way(workload, PIPE); }

/* Paced: another process sends at a steady rate, so only the receiver's CPU time can differ much.
 * The sender is reaped after the measured part, which leaves its own time out. */

static void send_paced(struct end* end) {
  for (uint64_t due = 0;; due = wall_nanoseconds() + PACE_NS) {
    while (wall_nanoseconds() < due) continue;
    char* bytes = pattern_at(end->sent++ * message_size);
    if (send(end->descriptor, bytes, message_size, MSG_NOSIGNAL) < 0) _exit(0);
  }
}

static void on_paced(uv_stream_t* stream, ssize_t size, const uv_buf_t* buffer) {
  if (!count_operations(receive((struct end*) stream, buffer->base, size))) {
    uv_close(HANDLE(stream), NULL);
  }
}

static void tcp_paced(const struct workload* workload) {
  make_connections(workload, TCP);
  pid_t sender = fork();
  CHECK(sender >= 0);
  if (sender == 0) {
    OK(close(connections->server.descriptor));
    send_paced(&connections->client);
  }
  open_end(main_loop, &connections->server, TCP, on_paced);
  run_main_loop(1);
  EQUAL(waitpid(sender, NULL, 0), sender);
}

const struct workload stream_workloads[] = {
    {"tcp-echo-1", "TCP echo of 64 bytes", tcp_echo, .count = 1, .size = 64, .target = 1.2,
     .flags = STEADY, .run_bare = bare_tcp},
    {"tcp-echo-256", "TCP echo of 64 bytes, 256 connections", tcp_echo, .count = 256, .size = 64,
     .target = 1.2, .run_bare = bare_tcp},
    {"tcp-echo-threads", "TCP echo of 64 bytes, with the server on another thread",
     tcp_echo_between_threads, .count = 1, .size = 64, .target = 1.2},
    {"pipe-echo-1", "Pipe echo of 64 bytes", pipe_echo, .count = 1, .size = 64, .target = 1.2,
     .run_bare = bare_pipe},
    {"pipe-echo-256", "Pipe echo of 64 bytes, 256 connections", pipe_echo, .count = 256, .size = 64,
     .target = 1.2, .run_bare = bare_pipe},
    {"tty-echo", "Pseudo-terminal echo of 64 bytes", terminal_echo, .count = 1, .size = 64},
    {"tcp-pipelined", "TCP echo of 64 bytes, 32 messages in flight", tcp_pipelined, .count = 1,
     .size = 64},
    {"tcp-small-writes", "TCP one way, 64 bytes a write", tcp_one_way, .count = 1, .size = 64,
     .flags = STEADY},
    {"tcp-paced", "TCP one way from another process, 10 microseconds between writes", tcp_paced,
     .count = 1, .size = 64},
    {"tcp-bulk", "TCP one way, 256 KiB a write", tcp_one_way, .count = 1, .size = 256 * KIB},
    {"pipe-bulk", "Pipe one way, 256 KiB a write", pipe_one_way, .count = 1, .size = 256 * KIB},
    {"scale-active-10", "TCP echo, all connections active", tcp_echo, .count = 10, .size = 64,
     .flags = SCALING, .run_bare = bare_tcp},
    {"scale-active-1k", "TCP echo, all connections active", tcp_echo, .count = 1000, .size = 64,
     .flags = SCALING, .run_bare = bare_tcp},
    {"scale-active-most", "TCP echo, all connections active", tcp_echo, .count = MOST_CONNECTIONS,
     .size = 64, .flags = SCALING, .run_bare = bare_tcp},
    {"scale-idle-10", "TCP echo, one connection active", tcp_echo_among_idle, .count = 10,
     .size = 64, .flags = SCALING},
    {"scale-idle-most", "TCP echo, one connection active", tcp_echo_among_idle,
     .count = MOST_CONNECTIONS, .size = 64, .flags = SCALING},
    {0},
};
