/* Sending datagrams, and hearing that they were refused. */
#include "net.h"

static uv_udp_t client, server;
static int peer;

static struct sockaddr* open_peer(void) {
  OK(uv_udp_init(L, &client));
  peer = socket_at(V4, SOCK_DGRAM);
  return name_of(peer);
}
static void close_client(void) { close_noted(&client); }

static void reply(void) {
  OK(uv_udp_recv_stop(&server));
  OK(send_word(&server, "pong", (struct sockaddr*) &last_sender));
}
static void await_reply(void) { OK(receive_noted(&client)); }
static void udp_send_and_recv(void) {
  struct sockaddr* address = bind_udp(&server, V4, 0);
  OK(receive_noted(&server) || uv_udp_init(L, &client));
  OK(send_word(&client, "ping", address));
  inside("send", await_reply);
  inside("recv", reply);
  expect_events("send recv:ping send recv:pong");
  CHECK(same_address(address, &last_sender));
  OK(client.send_queue_size || server.send_queue_size);
  OK(uv_is_active(HANDLE(&server)));
  end_case();
}

static void udp_send_immediate(void) {
  struct sockaddr* address = open_peer();
  OK(send_word(&client, "first", address) || send_word(&client, "second", address));
  expect_datagram(peer, "first"); /* It left without the loop. */
  expect_events("send send");
  expect_datagram(peer, "second");
  end_case();
}

static void udp_dgram_too_big(void) {
  struct sockaddr* address = open_peer();
  uv_buf_t buffer = pattern(0, 1 << 16);
  OK(send_buffers(&client, &buffer, 1, address));
  inside("send", close_client);
  expect_events("send:EMSGSIZE close");
  end_case();
}

static void udp_try_send(void) {
  struct sockaddr* address = open_peer();
  uv_buf_t huge = pattern(0, 1 << 16), pieces[] = {text("one"), text("tw"), text("o")};
  uv_buf_t* vectors[] = {pieces, pieces + 1};
  unsigned counts[] = {1, 2};
  struct sockaddr* targets[] = {address, address};
  EQ(uv_udp_try_send2(&client, 2, vectors, counts, targets, 0), UV_EINVAL); /* No socket yet. */
  EQ(uv_udp_try_send(&client, &huge, 0, address), UV_EINVAL);
  EQ(uv_udp_try_send(&client, &huge, 1, address), UV_EMSGSIZE);
  EQ(try_send_word(&client, "no", nonsense_address()), UV_EINVAL);
  EQ(uv_udp_try_send2(&client, 0, vectors, counts, targets, 0), UV_EINVAL);
  EQ(uv_udp_try_send2(&client, 2, vectors, counts, targets, 1), UV_EINVAL);
  EQ(uv_udp_try_send2(&client, 2, vectors, counts, targets, 0), 2);
  EQ(uv_udp_try_send(&client, pieces, 3, address), 6);
  OK(uv_loop_alive(L) || client.send_queue_size);
  expect_datagram(peer, "one");
  expect_datagram(peer, "two");
  expect_datagram(peer, "onetwo");

  OK(send_word(&client, "queued", address));
  EQ(try_send_word(&client, "no", address), UV_EAGAIN);
  EQ(uv_udp_try_send2(&client, 2, vectors, counts, targets, 0), UV_EAGAIN);
  expect_events("send");
  end_case();
}

/* A send that starts in the idle phase and ends at once must not leave the loop asleep. */
static uv_idle_t idle;
static uv_udp_send_t reused;
static struct sockaddr* nowhere;
static int rounds;
static void send_from_idle(uv_idle_t* handle);
static void wake_idle(uv_udp_send_t* request, int status) {
  OK(status);
  CHECK(request == &reused && request->handle == &client);
  if (++rounds < 1000) OK(uv_idle_start(&idle, send_from_idle));
}
static void send_from_idle(uv_idle_t* handle) {
  uv_buf_t buffer = pattern(0, 1024);
  OK(uv_idle_stop(handle));
  OK(uv_udp_send(&reused, &client, &buffer, 1, nowhere, wake_idle));
}
static void udp_send_hang_loop(void) {
  nowhere = refusing_port(V4, SOCK_DGRAM);
  OK(uv_udp_init(L, &client) || uv_idle_init(L, &idle) || uv_idle_start(&idle, send_from_idle));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(rounds, 1000);
  end_case();
}

static void udp_send_unix(void) {
  uv_udp_send_t request;
  uv_buf_t buffer = text("local");
  peer = socket(AF_UNIX, SOCK_DGRAM, 0);
  OK(bind(peer, unix_address("datagrams"), sizeof(struct sockaddr_un)));
  OK(uv_udp_init(L, &client) || uv_udp_open(&client, socket(AF_UNIX, SOCK_DGRAM, 0)));
  OK(send_buffers(&client, &buffer, 1, unix_address("datagrams")));
  expect_events("send");
  expect_datagram(peer, "local");
  /* The wrong kind of socket is found out later, and there need be no callback to tell. */
  OK(uv_udp_init(L, &server) || uv_udp_open(&server, unix_listener("stream")));
  OK(uv_udp_send(&request, &server, &buffer, 1, unix_address("stream"), NULL));
  end_case();
}

static void expect_queue(size_t count, size_t size) {
  EQ(client.send_queue_count, count);
  EQ(client.send_queue_size, size);
  EQ(uv_udp_get_send_queue_count(&client), count);
  EQ(uv_udp_get_send_queue_size(&client), size);
}
static void three_left(void) { expect_queue(3, 6 + (1 << 16)); }
static void two_left(void) { expect_queue(2, 6); }
static void one_left(void) { expect_queue(1, 6); }
/* A datagram counts until just before its callback, whatever became of it. */
static void queue_sizes_are_exact(void) {
  struct sockaddr* address = open_peer();
  uv_buf_t huge = pattern(0, 1 << 16);
  uv_buf_t pieces[] = {text("a"), text("b"), text("c"), text("d"), text("e"), text("f")};
  expect_queue(0, 0);
  OK(send_word(&client, "sent", address));
  expect_queue(1, 4);
  CHECK(uv_is_active(HANDLE(&client)));
  OK(send_buffers(&client, &huge, 1, address) || send_word(&client, "", address));
  OK(send_buffers(&client, pieces, COUNT(pieces), address));
  expect_queue(4, 10 + (1 << 16));
  inside("send", three_left);
  inside("send", two_left);
  inside("send", one_left);
  expect_events("send send:EMSGSIZE send send");
  expect_queue(0, 0);
  OK(uv_is_active(HANDLE(&client)));
  end_case();
}

static void close_cancels_what_is_queued(void) {
  struct sockaddr* address = open_peer();
  for (int i = 0; i < 4; i++) OK(send_word(&client, "word", address));
  close_client();
  expect_events("send send:ECANCELED*3 close");
  expect_queue(0, 0);
  expect_datagram(peer, "word");
  CHECK(!ready(peer, POLLIN, 0));
  end_case();
}

/* Refusals. */

static int settled, refused;
static void count_result(uv_udp_send_t* request, int status) {
  CHECK(status == 0 || status == UV_ECONNREFUSED);
  settled++;
  refused += status != 0;
}
static void send_counted(int times, const struct sockaddr* to) {
  static uv_udp_send_t requests[6];
  uv_buf_t buffer = text("word");
  for (int i = 0; i < times; i++)
    OK(uv_udp_send(&requests[i], &client, &buffer, 1, to, count_result));
}
static void udp_sendmmsg_error(void) {
  OK(uv_udp_init(L, &client) || uv_udp_connect(&client, refusing_port(V4, SOCK_DGRAM)));
  send_counted(6, NULL);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(settled, 6);
  LE(1, refused);
  expect_queue(0, 0);
  end_case();
}

/* Without UV_UDP_LINUX_RECVERR, a handle that is not connected hears nothing. */
static void udp_send_unreachable(void) {
  nowhere = refusing_port(V4, SOCK_DGRAM);
  bind_udp(&server, V4, 0);
  OK(receive_noted(&server));
  OK(send_word(&server, "one", nowhere) || send_word(&server, "two", nowhere));
  expect_events("send send");
  expect_silence();

  bind_udp(&client, V4, UV_UDP_LINUX_RECVERR);
  OK(receive_noted(&client));
  send_counted(2, nowhere);
  expect_events("recv:ECONNREFUSED+icmp");
  expect_silence();
  EQ(settled, 2);
  EQ(refused, 1);
  end_case();
}

static void hear_refusal(const char* host, unsigned flags, const char* events) {
  nowhere = refusing_port(host, SOCK_DGRAM);
  bind_udp(&client, host, UV_UDP_LINUX_RECVERR | flags);
  note_drained = 1;
  OK(receive_noted(&client) || send_word(&client, "word", nowhere));
  expect_events(events);
  CHECK(same_address(ip(host, 0), &last_sender)); /* Who reported it. */
  expect_silence();
  end_case();
}
static void udp_recvmsg_unreachable_error(void) {
  hear_refusal(V4, 0, "send recv:ECONNREFUSED recv:ECONNREFUSED+icmp drained");
}
static void udp_recvmsg_unreachable_error6(void) {
  hear_refusal(V6, 0, "send recv:ECONNREFUSED recv:ECONNREFUSED+icmp drained");
}
static void refusal_in_a_batch(void) {
  hear_refusal(V4, UV_UDP_RECVMMSG,
               "send recv:ECONNREFUSED recv:ECONNREFUSED+chunk+icmp free drained");
}

static void connect_to_refuser(void) {
  bind_udp(&client, V4, UV_UDP_LINUX_RECVERR);
  OK(uv_udp_connect(&client, refusing_port(V4, SOCK_DGRAM)));
}
static void udp_recv_cb_close_pollerr(void) {
  connect_to_refuser();
  OK(receive_noted(&client));
  EQ(try_send_word(&client, "word", NULL), 4);
  inside("recv", close_client);
  expect_events("recv:ECONNREFUSED close");
  EQ(loan.total, 1);
  end_case();
}
static void udp_send_pollerr_no_recv(void) {
  connect_to_refuser();
  OK(send_word(&client, "word", NULL));
  inside("send", close_client);
  expect_events("send close");
  end_case();
}

static void expect_negative(uv_udp_t* udp, ssize_t count, const uv_buf_t* buffer,
                            const struct sockaddr* sender, unsigned flags) {
  if (flags & UV_UDP_LINUX_RECVERR) EQ(count, UV_ECONNREFUSED);
  note_recv(udp, count, buffer, sender, flags);
}
static void queued_refusal_is_a_negative_count(void) {
  connect_to_refuser();
  OK(uv_udp_recv_start(&client, lend_space, expect_negative));
  EQ(try_send_word(&client, "word", NULL), 4);
  expect_events("recv:ECONNREFUSED recv:ECONNREFUSED+icmp");
  end_case();
}

static void stop_receiving(void) { OK(uv_udp_recv_stop(&client)); }
static void unread_refusal_waits_quietly(void) {
  connect_to_refuser();
  OK(receive_noted(&client));
  EQ(try_send_word(&client, "word", NULL), 4);
  inside("recv", stop_receiving);
  expect_events("recv:ECONNREFUSED");
  expect_quiet_loop();
  OK(receive_noted(&client));
  expect_events("recv:ECONNREFUSED+icmp");
  end_case();
}

static const struct test_case cases[] = {
  CASE(udp_send_and_recv),
  CASE(udp_send_immediate),
  CASE(udp_dgram_too_big),
  CASE(udp_try_send),
  CASE(udp_send_hang_loop),
  CASE(udp_send_unix),
  CASE(queue_sizes_are_exact),
  CASE(close_cancels_what_is_queued),
  CASE(udp_sendmmsg_error),
  CASE(udp_send_unreachable),
  CASE(udp_recvmsg_unreachable_error),
  CASE(udp_recvmsg_unreachable_error6),
  CASE(refusal_in_a_batch),
  CASE(udp_recv_cb_close_pollerr),
  CASE(udp_send_pollerr_no_recv),
  CASE(queued_refusal_is_a_negative_count),
  CASE(unread_refusal_waits_quietly),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
