/* Scenarios with sockets, pipes and terminals. */
#include <pty.h>

static int connections;
static void on_connection(uv_stream_t* listener, int status) { connections += !FAILED(status); }

/* A client that the listener had to turn away hears of it here. */
static void expect_silence(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  if (!FAILED(count)) EQ(count, 0);
}

static void send_pattern(void* from, void* to) {
  static uv_write_t writes[2];
  static uv_shutdown_t shutdown;
  static struct reader reader;
  uv_buf_t rest = uv_buf_init(pattern + SIZE / 2, SIZE / 2);
  TRY(start_reader(to, &reader, SIZE));
  SUBMIT(&writes[0], uv_write(&writes[0], from, in_pieces(pattern, SIZE / 2), PIECES, on_write));
  SUBMIT(&writes[1], uv_write(&writes[1], from, &rest, 1, on_write));
  SUBMIT(&shutdown, uv_shutdown(&shutdown, from, on_shutdown));
  UNTIL(reader.has_ended);
}

static void converse(void* listener, void* client, void* server) {
  UNTIL(SETTLED);
  TRY(uv_read_start(client, lend, expect_silence));
  UNTIL(connections == 1);
  TRY(uv_accept(listener, server));
  send_pattern(client, server);
}

static void tcp(void) {
  static uv_tcp_t listener, client, server;
  static uv_connect_t connect;
  struct sockaddr address;
  connections = 0;
  OK(uv_ip4_addr("127.0.0.1", 0, (struct sockaddr_in*) &address));
  TRY(uv_tcp_init(&loop, &listener));
  TRY(uv_tcp_init(&loop, &server));
  TRY(uv_tcp_init_ex(&loop, &client, AF_INET));
  TRY(uv_tcp_nodelay(&server, 1));
  TRY(uv_tcp_keepalive(&client, 1, 60));
  TRY(uv_tcp_bind(&listener, &address, 0));
  TRY(uv_listen(STREAM(&listener), 4, on_connection));
  TRY(uv_tcp_getsockname(&listener, &address, &(int) {sizeof address}));
  SUBMIT(&connect, uv_tcp_connect(&connect, &client, &address, on_connect));
  converse(&listener, &client, &server);
}

static void pipes(void) {
  static uv_pipe_t listener, client, server;
  static uv_connect_t connect;
  connections = 0;
  TRY(uv_pipe_init(&loop, &listener, 0));
  TRY(uv_pipe_init(&loop, &client, 0));
  TRY(uv_pipe_init(&loop, &server, 0));
  TRY(uv_pipe_bind(&listener, "socket"));
  TRY(uv_pipe_chmod(&listener, UV_READABLE | UV_WRITABLE));
  TRY(uv_listen(STREAM(&listener), 4, on_connection));
  SUBMIT(&connect, uv_pipe_connect2(&connect, &client, "socket", 6, 0, on_connect));
  converse(&listener, &client, &server);
}

static void passing(void) {
  enum { PASSED = 3, EACH = 100 };
  static uv_pipe_t ends[2];
  static uv_tcp_t sent, received[PASSED];
  static uv_write_t writes[PASSED];
  static struct reader reader;
  int fds[2];
  TRY(uv_socketpair(SOCK_STREAM, 0, fds, UV_NONBLOCK_PIPE, 0));
  own(fds[0]);
  own(fds[1]);
  for (int index = 0; index < 2; index++) {
    TRY(uv_pipe_init(&loop, &ends[index], 1));
    TRY(uv_pipe_open(&ends[index], fds[index]));
    disown(fds[index]);
  }
  TRY(uv_tcp_init_ex(&loop, &sent, AF_INET));
  for (int index = 0; index < PASSED; index++) {
    uv_buf_t bytes = uv_buf_init(pattern + index * EACH, EACH);
    uv_write_t* write = &writes[index];
    SUBMIT(write, uv_write2(write, STREAM(&ends[0]), &bytes, 1, STREAM(&sent), on_write));
  }
  TRY(start_reader(&ends[1], &reader, PASSED * EACH));
  UNTIL(reader.received == reader.wanted);
  EQ(uv_pipe_pending_count(&ends[1]), PASSED);
  for (int index = 0; index < PASSED; index++) {
    TRY(uv_tcp_init(&loop, &received[index]));
    TRY(uv_accept(STREAM(&ends[1]), STREAM(&received[index])));
  }
}

static void terminal(void) {
  static uv_tty_t master, slave;
  static uv_write_t write;
  static struct reader reader;
  int master_fd, slave_fd, width, height;
  if (openpty(&master_fd, &slave_fd, NULL, NULL, NULL) != 0) SKIP("there are no terminals");
  own(master_fd);
  own(slave_fd);
  TRY(uv_tty_init(&loop, &master, master_fd, 0));
  if (fd_of(&master) == master_fd) disown(master_fd);
  TRY(uv_tty_init(&loop, &slave, slave_fd, 0));
  if (fd_of(&slave) == slave_fd) disown(slave_fd);
  TRY(uv_tty_set_mode(&slave, UV_TTY_MODE_IO));
  TRY(uv_tty_get_winsize(&slave, &width, &height));
  TRY(start_reader(&master, &reader, 600));
  SUBMIT(&write, uv_write(&write, STREAM(&slave), in_pieces(pattern, 600), PIECES, on_write));
  UNTIL(reader.received == reader.wanted);
  TRY(uv_tty_set_mode(&slave, UV_TTY_MODE_NORMAL));
}

/* Each datagram is the pattern from its own number on. Three are of one size, for segmenting. */
enum { DATAGRAMS = 6 };
static const size_t datagram_sizes[DATAGRAMS] = {60, 120, 120, 120, 30, 600};
static uv_udp_send_t sends[DATAGRAMS];
static struct {
  unsigned sent;
  unsigned received;
} datagrams;

static void on_send(uv_udp_send_t* send, int status) {
  finish(send, status);
  datagrams.sent |= (status == 0) << (send - sends);
}

static void on_datagram(uv_udp_t* udp, ssize_t count, const uv_buf_t* buffer,
                        const struct sockaddr* peer, unsigned flags) {
  if (FAILED(count) || peer == NULL) return;
  int index = 0;
  while (index < DATAGRAMS && memcmp(buffer->base, pattern + index, count) != 0) index++;
  LE(index, DATAGRAMS - 1);
  EQ(count, datagram_sizes[index]);
  if (datagrams.received >> index) FAIL("datagram %d came twice or late", index);
  datagrams.received |= 1 << index;
  /* What is left of a batch must be kept for the next start. */
  if (index == 1) OK(uv_udp_recv_stop(udp));
}

static void exchange_datagrams(unsigned flags) {
  static uv_udp_t sender, receiver;
  struct sockaddr address;
  datagrams.sent = datagrams.received = 0;
  OK(uv_ip4_addr("127.0.0.1", 0, (struct sockaddr_in*) &address));
  TRY(uv_udp_init(&loop, &sender));
  TRY(uv_udp_init_ex(&loop, &receiver, AF_INET | flags));
  TRY(uv_udp_bind(&receiver, &address, 0));
  TRY(uv_udp_getsockname(&receiver, &address, &(int) {sizeof address}));
  for (int index = 0; index < DATAGRAMS; index++) {
    uv_buf_t* pieces = in_pieces(pattern + index, datagram_sizes[index]);
    SUBMIT(&sends[index], uv_udp_send(&sends[index], &sender, pieces, PIECES, &address, on_send));
  }
  /* One failed send is no excuse for losing another datagram. */
  uv_run(&loop, UV_RUN_DEFAULT);
  int send_errors = stage.errors;
  while (stage.errors == send_errors && datagrams.received != datagrams.sent) {
    if (!uv_is_active(HANDLE(&receiver))) TRY(uv_udp_recv_start(&receiver, lend, on_datagram));
    uv_run(&loop, UV_RUN_ONCE);
  }
}
static void udp(void) { exchange_datagrams(0); }
static void udp_batches(void) { exchange_datagrams(UV_UDP_RECVMMSG); }
