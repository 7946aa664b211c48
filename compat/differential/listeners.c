/* Listening pipes and TCP sockets. What they accept goes on as a stream. */
#include <errno.h>
#include <poll.h>
#include <sys/un.h>

#include "scenario.h"

static bool is_tcp(const struct slot* slot) {
  return slot->kind == &tcp_listener_kind;
}

static void accept_one(struct slot* server) {
  struct slot* client = claim_slot(is_tcp(server) ? &tcp_kind : &pipe_kind);
  if (client == NULL) return;
  if (is_tcp(server)) {
    MUST(uv_tcp_init(loop, &client->as.tcp) == 0 && uv_tcp_nodelay(&client->as.tcp, true) == 0);
  } else {
    MUST(uv_pipe_init(loop, &client->as.pipe, false) == 0);
  }
  int result = uv_accept(&server->as.stream, &client->as.stream);
  trace("accept %d from %d: %d", client->id, server->id, result);
  if (result != 0) return;
  MUST(server->dialled_count-- > 0);
  client->peer = server->dialled[0];
  memmove(server->dialled, server->dialled + 1, server->dialled_count * sizeof(int));
}

static void on_connection(uv_stream_t* server, int status) {
  struct slot* slot = server->data;
  trace("on connection %d: %d", slot->id, status);
  if (!one_in(4)) accept_one(slot);
  react(slot, OTHER_CALLBACK);
}

static void dial(struct slot* server) {
  if (server->dialled_count == MAX_DIALLED) return;
  int peer = is_tcp(server) ? bound_socket(SOCK_STREAM)
                            : socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  struct sockaddr* address = address_of(descriptor_of(server));
  MUST(connect(peer, address, sizeof(struct sockaddr_un)) == 0 || errno == EINPROGRESS);
  MUST(poll(&(struct pollfd){peer, POLLOUT, 0}, 1, -1) == 1);
  server->dialled[server->dialled_count++] = peer;
  trace("dial %d", server->id);
}

static void act_on_listener(struct slot* slot) {
  if (one_in(4)) accept_one(slot);
  else dial(slot);
}

static const char* path_of(const struct slot* slot) {
  static char path[32];
  sprintf(path, "socket%d", slot->id);
  return path;
}

static bool open_listener(struct slot* slot) {
  if (is_tcp(slot)) {
    MUST(uv_tcp_init(loop, &slot->as.tcp) == 0);
    MUST(uv_tcp_bind(&slot->as.tcp, own_address(), 0) == 0);
  } else {
    enter_scratch_folder();
    MUST(uv_pipe_init(loop, &slot->as.pipe, false) == 0);
    MUST(uv_pipe_bind(&slot->as.pipe, path_of(slot)) == 0);
  }
  MUST(uv_listen(&slot->as.stream, 2 * MAX_DIALLED, on_connection) == 0);
  return true;
}

static void after_closing_listener(struct slot* slot) {
  if (!is_tcp(slot)) trace("socket file left: %d", access(path_of(slot), F_OK) == 0);
  for (int index = 0; index < slot->dialled_count; index++) {
    drain("caller", slot->dialled[index]);
    close(slot->dialled[index]);
  }
}

const struct kind tcp_listener_kind = {
  .name = "tcp listener",
  .open = open_listener,
  .act = act_on_listener,
  .after_close = after_closing_listener,
  .has_descriptor = true,
};

const struct kind pipe_listener_kind = {
  .name = "pipe listener",
  .open = open_listener,
  .act = act_on_listener,
  .after_close = after_closing_listener,
  .has_descriptor = true,
};
