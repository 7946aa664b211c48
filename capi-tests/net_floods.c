/* Work that never runs dry, because each callback makes more. Timers and other handles must still
 * get their turns, and nothing may be lost. */
#include "net.h"

enum { TICKS = 10, MOST_PER_TURN = 5000 };
static uv_tcp_t server;
static uv_udp_t udp;
static uv_pipe_t bystander;
static struct sockaddr* address;
static int peer, ticks, made, served, served_this_turn;

static int flooding(void) {
  served++;
  LE(++served_this_turn, MOST_PER_TURN);
  return ticks < TICKS;
}
static void end_turn(uv_check_t* check) { served_this_turn = 0; }
static void tick(uv_timer_t* timer) {
  if (++ticks == TICKS / 2) put((intptr_t) timer->data, "heard");
}
static void ride_out(void) {
  uv_timer_t timer = {.data = (void*) (intptr_t) open_unix(&bystander, SOCK_STREAM, 0)};
  uv_check_t check;
  OK(uv_timer_init(L, &timer) || uv_timer_start(&timer, tick, 1, 1));
  OK(uv_check_init(L, &check) || uv_check_start(&check, end_turn) || read_noted(&bystander));
  expect_events("read:heard");
  LE(ticks, TICKS - 1);
  RUN_UNTIL(ticks >= TICKS && served == made);
  end_case();
}

static void make_datagram(void) {
  EQ(sendto(peer, &made, sizeof made, 0, address, size_of(address)), sizeof made);
  made++;
}
static void replace_datagram(uv_udp_t* handle, ssize_t count, const uv_buf_t* buffer,
                             const struct sockaddr* sender, unsigned flags) {
  if (!(flags & UV_UDP_MMSG_CHUNK)) take_back(buffer);
  if (count == 0) return;
  EQ(count, sizeof served);
  OK(memcmp(buffer->base, &served, count));
  if (flooding()) make_datagram();
}
static void flood_with_datagrams(unsigned flags) {
  loan.size = sizeof loan.space;
  peer = socket_at(V4, SOCK_DGRAM);
  address = bind_udp(&udp, V4, flags);
  OK(uv_udp_recv_start(&udp, lend_space, replace_datagram));
  while (made < 50) make_datagram();
  ride_out();
}
static void incoming_datagrams(void) { flood_with_datagrams(0); }
static void incoming_batches(void) { flood_with_datagrams(UV_UDP_RECVMMSG); }

static void send_again(uv_udp_send_t* request, int status) {
  uv_buf_t buffer = text("again");
  OK(status);
  if (!flooding()) return;
  made++;
  OK(uv_udp_send(request, &udp, &buffer, 1, address, send_again));
}
static void outgoing_datagrams(void) {
  static uv_udp_send_t requests[50];
  address = name_of(socket_at(V4, SOCK_DGRAM));
  OK(uv_udp_init(L, &udp));
  for (int i = 0; i < COUNT(requests); i++) send_again(&requests[i], 0);
  served = 0;
  ride_out();
}

static void write_again(uv_write_t* request, int status) {
  uv_buf_t buffer = text("x");
  OK(status);
  if (served > 0) expect_bytes(peer, "x");
  if (!flooding()) return;
  made++;
  OK(uv_write(request, request->handle, &buffer, 1, write_again));
}
static void outgoing_writes(void) {
  uv_pipe_t pipe;
  uv_write_t request = {.handle = STREAM(&pipe)};
  peer = open_unix(&pipe, SOCK_STREAM, 0);
  made = 1;
  write_again(&request, 0);
  ride_out();
}

/* A reset leaves no port waiting. */
static void make_connection(void) {
  reset_connection(dial_to(address));
  made++;
}
static void free_handle(uv_handle_t* handle) { free(handle); }
static void replace_connection(uv_stream_t* listener, int status) {
  uv_tcp_t* connection = malloc(sizeof *connection);
  OK(status);
  accept_as(UV_TCP, listener, connection);
  uv_close(HANDLE(connection), free_handle);
  if (flooding()) make_connection();
}
static void incoming_connections(void) {
  address = serve_tcp(&server, V4, replace_connection);
  while (made < 50) make_connection();
  ride_out();
}

static const struct test_case cases[] = {
  CASE(incoming_datagrams),
  CASE(incoming_batches),
  CASE(outgoing_datagrams),
  CASE(outgoing_writes),
  CASE(incoming_connections),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
