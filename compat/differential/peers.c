/* The far ends of the handles' connections, as plain descriptors. */
#include <errno.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "scenario.h"

char* random_payload(void) {
  static char bytes[1 << 15];
  if (bytes[1] == 0) {
    for (size_t index = 0; index < sizeof bytes; index++) bytes[index] = index * 31 + index / 251;
  }
  return bytes + below(251);
}

unsigned random_buffers(uv_buf_t buffers[MAX_BUFFERS], unsigned largest) {
  unsigned count = ONE_OF(unsigned, 1, 1, 1, 2, 4, MAX_BUFFERS);
  for (unsigned index = 0; index < count; index++) {
    /* What an empty buffer does at the end of several changed in 1.53. */
    bool empty = one_in(12) && (count == 1 || index + 1 < count);
    buffers[index].base = random_payload();
    buffers[index].len = empty ? 0 : 1 + below(one_in(2) ? 16 : largest);
  }
  return count;
}

/* With an address of its own, a seed neither meets nor uses up the ports of any other. */
struct sockaddr* own_address(void) {
  static struct sockaddr_in address = {.sin_family = AF_INET};
  address.sin_addr.s_addr = htonl(0x7f400000 | (getpid() & 0x3fffff));
  return (struct sockaddr*) &address;
}

int bound_socket(int type) {
  int descriptor = socket(AF_INET, type | SOCK_NONBLOCK, 0);
  MUST(bind(descriptor, own_address(), sizeof(struct sockaddr_in)) == 0);
  if (type == SOCK_STREAM) send_at_once(descriptor);
  return descriptor;
}

struct sockaddr* address_of(int socket) {
  static struct sockaddr_storage address;
  socklen_t size = sizeof address;
  memset(&address, 0, size);
  MUST(getsockname(socket, (struct sockaddr*) &address, &size) == 0);
  return (struct sockaddr*) &address;
}

int descriptor_of(const struct slot* slot) {
  int descriptor = -1;
  if (slot->state != FREE) uv_fileno(&slot->as.handle, &descriptor);
  return descriptor;
}

void make_socket_pair(int ends[2]) {
  int smallest = 1;
  MUST(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
  MUST(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &smallest, sizeof smallest) == 0);
}

void send_at_once(int socket) {
  int on = 1;
  MUST(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
}

void drain(const char* who, int descriptor) {
  static char received[1 << 20];
  size_t size = 0;
  ssize_t count;
  while ((count = read(descriptor, received + size, sizeof received - size)) > 0) size += count;
  trace("%s read %zu bytes, %llx, then %d", who, size, digest(received, size), count ? errno : 0);
}

void drain_peer(struct slot* slot) {
  if (slot->peer >= 0) drain("peer", slot->peer);
}

void act_as_peer(struct slot* slot) {
  if (slot->peer < 0) return;
  unsigned choice = below(16);
  if (choice == 0) {
    trace("peer of %d closes", slot->id);
    close(slot->peer);
    slot->peer = -1;
  } else if (choice == 1) {
    trace("peer of %d shuts down: %d", slot->id, shutdown(slot->peer, SHUT_WR));
  } else if (choice < 8) {
    drain_peer(slot);
  } else {
    size_t size = ONE_OF(size_t, 1, 8, 16, 100, 400);
    trace("peer of %d writes: %zd", slot->id, write(slot->peer, random_payload(), size));
  }
}

static bool holds_bytes(int socket, unsigned long which) {
  struct tcp_info state;
  socklen_t size = sizeof state;
  int bytes;
  if (ioctl(socket, which, &bytes) != 0 || bytes == 0) return false;
  MUST(getsockopt(socket, IPPROTO_TCP, TCP_INFO, &state, &size) == 0);
  return state.tcpi_state != TCP_CLOSE;
}

/* A delayed acknowledgement would let real time decide when later bytes leave. */
static void acknowledge(int receiver, int sender) {
  int on = 1;
  if (!holds_bytes(sender, SIOCOUTQ)) return;
  setsockopt(receiver, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  while (holds_bytes(sender, SIOCOUTQNSD)) usleep(100);
}

void settle_tcp(void) {
  for (struct slot* slot = slots; slot < slots + SLOTS; slot++) {
    if (slot->kind != &tcp_kind || slot->peer < 0 || descriptor_of(slot) < 0) continue;
    acknowledge(slot->peer, descriptor_of(slot));
    acknowledge(descriptor_of(slot), slot->peer);
  }
}
