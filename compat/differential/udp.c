/* UDP handles, each with one peer. */
#include "scenario.h"

#define CHUNK 65536
/* Few enough that the peer's buffer drops none, however they are batched. */
#define MAX_UNREAD 48

static void on_allocate(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  static char space[4 * CHUNK];
  unsigned size = uv_udp_using_recvmmsg((uv_udp_t*) handle) ? CHUNK * (1 + below(4))
                                                            : ONE_OF(unsigned, 8, 100, CHUNK);
  *buffer = uv_buf_init(space, one_in(25) ? 0 : size);
  trace("on allocate %d: %zu of %zu", ((struct slot*) handle->data)->id, buffer->len, suggested);
}

static void on_receive(uv_udp_t* udp, ssize_t count, const uv_buf_t* buffer,
                       const struct sockaddr* from, unsigned flags) {
  struct slot* slot = udp->data;
  bool from_peer = from && memcmp(from, address_of(slot->peer), sizeof(struct sockaddr_in)) == 0;
  trace("on receive %d: %zd into %zu, %llx, flags %u, address %d, from peer %d", slot->id, count,
        buffer->len, digest(buffer->base, count > 0 ? count : 0), flags, from != NULL, from_peer);
  /* What follows a stop in the middle of a batch changed in 1.53. */
  slot->untouchable = flags & UV_UDP_MMSG_CHUNK;
  react(slot, OTHER_CALLBACK);
}

static void on_send(uv_udp_send_t* request, int status) {
  struct slot* slot = request->handle->data;
  trace("on send %d of %d: %d", request_id(request), slot->id, status);
  free(request);
  react(slot, OTHER_CALLBACK);
}

static void start_receiving(struct slot* slot) {
  int result = uv_udp_recv_start(&slot->as.udp, on_allocate, on_receive);
  trace("start receiving %d: %d", slot->id, result);
}

static bool is_connected(struct slot* slot) {
  struct sockaddr_storage address;
  int size = sizeof address;
  return uv_udp_getpeername(&slot->as.udp, (struct sockaddr*) &address, &size) == 0;
}

static void send_burst(struct slot* slot) {
  uv_udp_t* udp = &slot->as.udp;
  uv_buf_t buffers[MAX_BUFFERS];
  unsigned count = random_buffers(buffers, 200);
  bool with_address = is_connected(slot) == one_in(12);
  struct sockaddr* to = with_address ? address_of(slot->peer) : NULL;
  unsigned form = below(5);
  for (int left = ONE_OF(int, 1, 1, 2, 5, 24); left > 0; left--) {
    if (slot->datagrams_sent++ >= MAX_UNREAD) return;
    if (one_in(6)) count = random_buffers(buffers, 200);
    if (form == 0) {
      trace("try send on %d: %d", slot->id, uv_udp_try_send(udp, buffers, count, to));
    } else if (form == 1) {
      int result = uv_udp_try_send2(udp, 2, (uv_buf_t*[]){buffers, buffers},
                                    (unsigned[]){count, 1}, (struct sockaddr*[]){to, to}, 0);
      slot->datagrams_sent++;
      trace("try to send two on %d: %d", slot->id, result);
    } else {
      uv_udp_send_t* request = new_request(sizeof *request);
      int result = uv_udp_send(request, udp, buffers, count, to, on_send);
      trace("send %d on %d: %d", request_id(request), slot->id, result);
    }
  }
}

static void receive_as_peer(struct slot* slot) {
  char datagram[2048];
  ssize_t size;
  while ((size = recv(slot->peer, datagram, sizeof datagram, 0)) >= 0) {
    trace("peer of %d received %zd bytes, %llx", slot->id, size, digest(datagram, size));
  }
  if (slot->as.udp.send_queue_count == 0) slot->datagrams_sent = 0;
}

static void send_as_peer(struct slot* slot) {
  struct sockaddr* to = address_of(descriptor_of(slot));
  /* Disconnecting gives up the port. */
  if (((struct sockaddr_in*) to)->sin_port == 0) return;
  for (int left = ONE_OF(int, 1, 1, 1, 3, 3, 40); left > 0; left--) {
    size_t size = ONE_OF(size_t, 0, 1, 8, 100, 1200);
    ssize_t sent = sendto(slot->peer, random_payload(), size, 0, to, sizeof(struct sockaddr_in));
    trace("peer of %d sends: %zd", slot->id, sent);
  }
}

static void act_on_udp(struct slot* slot) {
  uv_udp_t* udp = &slot->as.udp;
  unsigned choice = below(20);
  if (choice < 3) {
    start_receiving(slot);
  } else if (choice < 5) {
    trace("stop receiving %d: %d", slot->id, uv_udp_recv_stop(udp));
  } else if (choice < 6) {
    trace("connect %d: %d", slot->id, uv_udp_connect(udp, address_of(slot->peer)));
  } else if (choice < 7) {
    /* In libuv, one datagram that fails in a batch spoils the results of the others. */
    if (udp->send_queue_count == 0) trace("disconnect %d: %d", slot->id, uv_udp_connect(udp, NULL));
  } else if (choice < 13) {
    send_burst(slot);
  } else if (choice < 16) {
    receive_as_peer(slot);
  } else {
    send_as_peer(slot);
  }
}

static bool open_udp(struct slot* slot) {
  unsigned flags = ONE_OF(unsigned, AF_UNSPEC, AF_INET, AF_INET | UV_UDP_RECVMMSG);
  MUST(uv_udp_init_ex(loop, &slot->as.udp, flags) == 0);
  MUST(uv_udp_bind(&slot->as.udp, own_address(), 0) == 0);
  slot->peer = bound_socket(SOCK_DGRAM);
  if (one_in(2)) start_receiving(slot);
  return true;
}

const struct kind udp_kind = {
  .name = "udp",
  .open = open_udp,
  .act = act_on_udp,
  .after_close = receive_as_peer,
  .has_descriptor = true,
};
