/* Connected pipes and TCP sockets. Pipes have small buffers and so meet back-pressure; TCP
 * carries too little to fill a window, whose size depends on real time. */
#include <poll.h>
#include <sys/un.h>

#include "scenario.h"

static bool is_ipc(const struct slot* slot) {
  return slot->kind == &pipe_kind && slot->as.pipe.ipc;
}

static void on_allocate(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  static char space[65536];
  *buffer = uv_buf_init(space, one_in(25) ? 0 : ONE_OF(unsigned, 2, 8, 16, 100, sizeof space));
  trace("on allocate %d: %zu of %zu", ((struct slot*) handle->data)->id, buffer->len, suggested);
}

static void take_passed_handles(struct slot* slot) {
  uv_pipe_t* pipe = &slot->as.pipe;
  trace("pending %d of type %d", uv_pipe_pending_count(pipe), uv_pipe_pending_type(pipe));
  if (uv_pipe_pending_count(pipe) == 0 || one_in(3)) return;
  struct slot* passed = claim_slot(&pipe_kind);
  if (passed == NULL) return;
  MUST(uv_pipe_init(loop, &passed->as.pipe, false) == 0);
  trace("accept passed %d: %d", passed->id, uv_accept(&slot->as.stream, &passed->as.stream));
}

static void on_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  struct slot* slot = stream->data;
  trace("on read %d: %zd into %zu, %llx", slot->id, count, buffer->len,
        digest(buffer->base, count > 0 ? count : 0));
  if (count > 0 && is_ipc(slot)) take_passed_handles(slot);
  react(slot, OTHER_CALLBACK);
}

static void finish(const char* name, void* request, uv_stream_t* stream, int status) {
  struct slot* slot = stream->data;
  trace("on %s %d of %d: %d", name, request_id(request), slot->id, status);
  free(request);
  react(slot, OTHER_CALLBACK);
}

static void on_write(uv_write_t* request, int status) {
  finish("write", request, request->handle, status);
}

static void on_shutdown(uv_shutdown_t* request, int status) {
  finish("shutdown", request, request->handle, status);
}

static void on_connect(uv_connect_t* request, int status) {
  ((struct slot*) request->handle->data)->connecting = false;
  finish("connect", request, request->handle, status);
}

static void start_reading(struct slot* slot) {
  trace("start reading %d: %d", slot->id, uv_read_start(&slot->as.stream, on_allocate, on_read));
}

static uv_stream_t* handle_to_pass(void) {
  static uv_tcp_t passed;
  if (passed.loop == NULL) MUST(uv_tcp_init_ex(side_loop(), &passed, AF_INET) == 0);
  return (uv_stream_t*) &passed;
}

static void write_to(struct slot* slot) {
  uv_stream_t* stream = &slot->as.stream;
  uv_buf_t buffers[MAX_BUFFERS];
  unsigned count = random_buffers(buffers, slot->kind == &tcp_kind ? 100 : 6000);
  if (one_in(4)) {
    trace("try write on %d: %d", slot->id, uv_try_write(stream, buffers, count));
    return;
  }
  uv_write_t* request = new_request(sizeof *request);
  int result = one_in(is_ipc(slot) ? 3 : 40)
                 ? uv_write2(request, stream, buffers, count, handle_to_pass(), on_write)
                 : uv_write(request, stream, buffers, count, on_write);
  trace("write %d of %u buffers on %d: %d", request_id(request), count, slot->id, result);
}

static void shut_down(struct slot* slot) {
  /* libuv would forget the request, and never call back. */
  if (slot->connecting) return;
  uv_shutdown_t* request = new_request(sizeof *request);
  int result = uv_shutdown(request, &slot->as.stream, on_shutdown);
  trace("shutdown %d of %d: %d", request_id(request), slot->id, result);
}

static void reset(struct slot* slot) {
  int result = uv_tcp_close_reset(&slot->as.tcp, on_close);
  trace("reset %d: %d", slot->id, result);
  if (result == 0) slot->state = CLOSING;
}

static void pass_socket_from_peer(struct slot* slot) {
  int ends[2];
  make_socket_pair(ends);
  union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
  } control = {{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET,
                .cmsg_type = SCM_RIGHTS}};
  memcpy(CMSG_DATA(&control.header), &ends[0], sizeof(int));
  struct msghdr message = {
    .msg_iov = &(struct iovec){"fd", 2},
    .msg_iovlen = 1,
    .msg_control = &control,
    .msg_controllen = sizeof control,
  };
  trace("peer of %d passes a socket: %zd", slot->id, sendmsg(slot->peer, &message, 0));
  close(ends[0]);
  close(ends[1]);
}

static void act_on_stream(struct slot* slot) {
  unsigned choice = below(32);
  if (choice < 4) start_reading(slot);
  else if (choice < 6) trace("stop reading %d: %d", slot->id, uv_read_stop(&slot->as.stream));
  else if (choice < 17) write_to(slot);
  else if (choice < 18) shut_down(slot);
  else if (choice < 19 && slot->kind == &tcp_kind) reset(slot);
  else if (choice < 23 && is_ipc(slot)) pass_socket_from_peer(slot);
  else act_as_peer(slot);
}

static void connect_pipe(struct slot* slot) {
  struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "listening"};
  enter_scratch_folder();
  int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  MUST(bind(listener, (struct sockaddr*) &address, sizeof address) == 0);
  if (!one_in(4)) MUST(listen(listener, 1) == 0);

  uv_connect_t* request = new_request(sizeof *request);
  slot->connecting = true;
  uv_pipe_connect(request, &slot->as.pipe, one_in(5) ? "absent" : address.sun_path, on_connect);
  slot->peer = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
  close(listener);
  unlink(address.sun_path);
}

static bool open_pipe(struct slot* slot) {
  unsigned form = below(8);
  int ends[2];
  int own_end = 0;
  MUST(uv_pipe_init(loop, &slot->as.pipe, form == 0) == 0);
  if (form == 1) {
    connect_pipe(slot);
  } else {
    if (form == 2 || form == 3) {
      MUST(pipe2(ends, O_NONBLOCK) == 0 && fcntl(ends[0], F_SETPIPE_SZ, 4096) > 0);
      own_end = form - 2;
    } else {
      make_socket_pair(ends);
    }
    slot->peer = ends[!own_end];
    trace("open pipe of form %u: %d", form, uv_pipe_open(&slot->as.pipe, ends[own_end]));
  }
  if (one_in(2)) start_reading(slot);
  return true;
}

static bool open_tcp(struct slot* slot) {
  uv_tcp_t* tcp = &slot->as.tcp;
  MUST(uv_tcp_init(loop, tcp) == 0 && uv_tcp_nodelay(tcp, true) == 0);
  int listener = bound_socket(SOCK_STREAM);
  bool listening = !one_in(6);
  if (listening) MUST(listen(listener, 1) == 0);
  /* A socket that is left unbound takes one of the ports that all programs share. */
  if (!one_in(16)) MUST(uv_tcp_bind(tcp, own_address(), 0) == 0);

  uv_connect_t* request = new_request(sizeof *request);
  slot->connecting = true;
  trace("connect: %d", uv_tcp_connect(request, tcp, address_of(listener), on_connect));
  MUST(poll(&(struct pollfd){descriptor_of(slot), POLLOUT, 0}, 1, -1) == 1);
  if (listening) {
    MUST(poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1) == 1);
    slot->peer = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
  }
  close(listener);
  if (one_in(2)) start_reading(slot);
  return true;
}

const struct kind pipe_kind = {
  .name = "pipe",
  .open = open_pipe,
  .act = act_on_stream,
  .after_close = drain_peer,
  .has_descriptor = true,
};

const struct kind tcp_kind = {
  .name = "tcp",
  .open = open_tcp,
  .act = act_on_stream,
  .after_close = drain_peer,
  .has_descriptor = true,
};
