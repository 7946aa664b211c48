/* Any callback may stop, restart or close any handle, and a closed handle may be used again.
 *
 * Two handles of each kind have input waiting and requests under way, so that all are due in one
 * turn of the loop. One callback then meddles. Stopped handles must stay silent, closed ones are
 * unmapped, every request must end once, and what is left open must get all its input in order. */
#include "net.h"
#include <pty.h>

enum kind { TCP, PIPE, TERMINAL, UDP, BATCHED_UDP, POLL, LISTENER, CONNECTOR, KINDS };
enum trigger { IN_ALLOC, IN_INPUT, IN_REQUEST, IN_SHUTDOWN, IN_CLOSE };
enum deed { STOP, RESTART, CLOSE, DEEDS };
enum victims { ITSELF = 1, OTHERS = 2 };
enum { INPUTS = 3 };

static struct actor {
  union uv_any_handle* handle;
  enum kind kind;
  int peer, watched, stopped, closing, closed, borrowing, inputs, requests;
  char space[2 << 16];
} actors[2 * KINDS];
static struct { struct actor* meddler; enum trigger trigger; enum deed deed; int victims; } plan;
static uv_tcp_t* accepted[2 * INPUTS];
static int accepted_count;

static void meddle(struct actor* actor, enum trigger trigger);
static int is_stream(const struct actor* actor) { return actor->kind <= TERMINAL; }
static int is_udp(const struct actor* actor) {
  return actor->kind == UDP || actor->kind == BATCHED_UDP;
}

static void lend_own(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  struct actor* actor = handle->data;
  OK(actor->stopped || actor->closing);
  actor->borrowing = 1;
  *buffer = uv_buf_init(actor->space, actor->kind == BATCHED_UDP ? sizeof actor->space : 1);
  meddle(actor, IN_ALLOC);
}
/* A handle that has stopped may still finish with the buffer that it holds. */
static void take_input(struct actor* actor, ssize_t count, const char* bytes) {
  CHECK(actor->borrowing || !(actor->stopped || actor->closing));
  CHECK(count == 0 || count == 1 || (count < 0 && actor->closing));
  if (count <= 0) return;
  EQ(bytes[0], '0' + actor->inputs++);
  meddle(actor, IN_INPUT);
}
static void on_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  struct actor* actor = stream->data;
  take_input(actor, count, buffer->base);
  actor->borrowing = 0;
}
static void on_recv(uv_udp_t* udp, ssize_t count, const uv_buf_t* buffer,
                    const struct sockaddr* sender, unsigned flags) {
  struct actor* actor = udp->data;
  take_input(actor, count, buffer->base);
  if (!(flags & UV_UDP_MMSG_CHUNK)) actor->borrowing = 0;
}
static void on_poll(uv_poll_t* poll, int status, int events) {
  struct actor* actor = poll->data;
  char byte;
  OK(status);
  EQ(read(actor->watched, &byte, 1), 1);
  take_input(actor, 1, &byte);
}
static void on_connection(uv_stream_t* server, int status) {
  struct actor* actor = server->data;
  OK(status);
  uv_tcp_t* connection = accepted[accepted_count++] = guarded(sizeof *connection);
  accept_as(UV_TCP, server, connection);
  take_input(actor, 1, &(char) {'0' + actor->inputs});
}

static void request_ended(void* request, int status, enum trigger trigger) {
  struct actor* actor = ((uv_req_t*) request)->data;
  CHECK(status == 0 || (status == UV_ECANCELED && actor->closing));
  OK(actor->closed);
  LE(0, --actor->requests);
  retire(request, uv_req_size(((uv_req_t*) request)->type));
  meddle(actor, trigger);
}
static void on_write(uv_write_t* r, int status) { request_ended(r, status, IN_REQUEST); }
static void on_send(uv_udp_send_t* r, int status) { request_ended(r, status, IN_REQUEST); }
static void on_connect(uv_connect_t* r, int status) { request_ended(r, status, IN_REQUEST); }
static void on_shutdown(uv_shutdown_t* r, int status) { request_ended(r, status, IN_SHUTDOWN); }
static void* request_for(struct actor* actor, uv_req_type type) {
  actor->requests++;
  return new_request(type, actor);
}
static void on_close(uv_handle_t* handle) {
  struct actor* actor = handle->data;
  OK(actor->requests || actor->closed++);
  retire(handle, sizeof *actor->handle);
  meddle(actor, IN_CLOSE);
}

static void start(struct actor* actor) {
  union uv_any_handle* handle = actor->handle;
  actor->stopped = 0;
  if (is_stream(actor)) OK(uv_read_start(&handle->stream, lend_own, on_read));
  if (is_udp(actor)) OK(uv_udp_recv_start(&handle->udp, lend_own, on_recv));
  if (actor->kind == POLL) OK(uv_poll_start(&handle->poll, UV_READABLE, on_poll));
  if (actor->kind == LISTENER) OK(uv_listen(&handle->stream, 8, on_connection));
}
static void stop(struct actor* actor) {
  actor->stopped = actor->kind <= POLL;
  if (is_stream(actor)) OK(uv_read_stop(&actor->handle->stream));
  if (is_udp(actor)) OK(uv_udp_recv_stop(&actor->handle->udp));
  if (actor->kind == POLL) OK(uv_poll_stop(&actor->handle->poll));
}
static void close_actor(struct actor* actor) {
  if (!actor->closing++) uv_close(&actor->handle->handle, on_close);
}
static void meddle(struct actor* actor, enum trigger trigger) {
  if (actor != plan.meddler || trigger != plan.trigger) return;
  plan.meddler = NULL;
  for (struct actor* victim = actors; victim < actors + COUNT(actors); victim++) {
    if (victim->closing || !(plan.victims & (victim == actor ? ITSELF : OTHERS))) continue;
    if (plan.deed == CLOSE) close_actor(victim);
    else stop(victim);
    if (plan.deed == RESTART) start(victim);
  }
}

static void open_terminal(struct actor* actor) {
  struct termios raw = {.c_cflag = CREAD};
  int slave, waiting;
  cfmakeraw(&raw);
  if (openpty(&actor->peer, &slave, NULL, &raw, NULL)) SKIP("no pseudo-terminal");
  OK(uv_tty_init(L, &actor->handle->tty, slave, 0));
  put(actor->peer, "012");
  AWAIT(ioctl(slave, FIONREAD, &waiting) == 0 && waiting == INPUTS);
  OK(close(slave));
}
static void open_with_input(struct actor* actor) {
  union uv_any_handle* handle = actor->handle;
  struct sockaddr_in address;
  int fds[2];
  switch (actor->kind) {
  case TCP:
    put(actor->peer = open_tcp(&handle->tcp), "012");
    break;
  case PIPE:
    put(actor->peer = open_unix(&handle->pipe, SOCK_STREAM, 1), "012");
    break;
  case TERMINAL:
    open_terminal(actor);
    break;
  case UDP:
  case BATCHED_UDP:
    actor->peer = bound_socket(SOCK_DGRAM);
    OK(uv_udp_init_ex(L, &handle->udp, actor->kind == UDP ? 0 : UV_UDP_RECVMMSG));
    OK(uv_udp_open_ex(&handle->udp, bound_socket(SOCK_DGRAM), 0));
    address = address_of(fd_of(handle));
    for (int i = 0; i < INPUTS; i++) post(actor->peer, (char[]) {'0' + i, 0}, (void*) &address);
    break;
  case POLL:
    OK(pipe(fds) || uv_poll_init(L, &handle->poll, actor->watched = fds[0]));
    put(actor->peer = fds[1], "012");
    break;
  case LISTENER:
    OK(uv_tcp_init(L, &handle->tcp) || uv_tcp_open(&handle->tcp, bound_socket(SOCK_STREAM)));
    OK(listen(fd_of(handle), 8));
    for (int i = 0; i < INPUTS; i++) OK(close(dial(address_of(fd_of(handle)))));
    break;
  default:
    OK(listen(actor->peer = bound_socket(SOCK_STREAM), 1) || uv_tcp_init(L, &handle->tcp));
    address = address_of(actor->peer);
    OK(uv_tcp_connect(request_for(actor, UV_CONNECT), &handle->tcp, (void*) &address, on_connect));
    actor->inputs = INPUTS;
  }
}
static void start_requests(struct actor* actor) {
  uv_stream_t* stream = &actor->handle->stream;
  uv_buf_t buffer = text("out");
  for (int i = 0; i < 2 && is_stream(actor); i++)
    OK(uv_write(request_for(actor, UV_WRITE), stream, &buffer, 1, on_write));
  for (int i = 0; i < 3 && is_udp(actor); i++) {
    struct sockaddr_in to = address_of(actor->peer);
    OK(uv_udp_send(request_for(actor, UV_UDP_SEND), &actor->handle->udp, &buffer, 1, (void*) &to,
                   on_send));
  }
  if (actor->kind <= PIPE) OK(uv_shutdown(request_for(actor, UV_SHUTDOWN), stream, on_shutdown));
}

static int all_served(void) {
  for (struct actor* actor = actors; actor < actors + COUNT(actors); actor++)
    if (!actor->closing && (actor->inputs < INPUTS || actor->requests > 0)) return 0;
  return 1;
}
static void play(enum kind kind, enum trigger trigger, enum deed deed, int victims) {
  struct actor* const end = actors + COUNT(actors);
  for (struct actor* actor = actors; actor < end; actor++) {
    memset(actor, 0, offsetof(struct actor, space));
    actor->handle = guarded(sizeof *actor->handle);
    actor->handle->handle.data = actor;
    actor->kind = (actor - actors) % KINDS;
    actor->peer = actor->watched = -1;
    open_with_input(actor);
    start_requests(actor);
    start(actor);
  }
  plan = (__typeof__(plan)) {&actors[kind], trigger, deed, victims};
  if (trigger == IN_CLOSE) close_actor(plan.meddler);
  RUN_UNTIL(plan.meddler == NULL);
  for (int turn = 0; turn < 3; turn++) uv_run(L, UV_RUN_NOWAIT);
  for (struct actor* actor = actors; actor < end; actor++)
    if (actor->stopped && !actor->closing) start(actor);
  RUN_UNTIL(all_served());

  for (struct actor* actor = actors; actor < end; actor++) close_actor(actor);
  while (accepted_count > 0) uv_close(HANDLE(accepted[--accepted_count]), retire_handle);
  OK(uv_run(L, UV_RUN_DEFAULT));
  for (struct actor* actor = actors; actor < end; actor++) {
    EQ(actor->closed, 1);
    if (actor->peer >= 0) OK(close(actor->peer));
    if (actor->watched >= 0) OK(close(actor->watched));
  }
}
static void play_each(enum kind first, enum kind last, enum trigger trigger, int victims) {
  for (enum kind kind = first; kind <= last; kind++)
    for (enum deed deed = 0; deed < DEEDS; deed++) play(kind, trigger, deed, victims);
}
static void play_on_anyone(enum kind first, enum kind last, enum trigger trigger) {
  for (int victims = ITSELF; victims <= (ITSELF | OTHERS); victims++)
    play_each(first, last, trigger, victims);
}

static void alloc_callback_meddles_with_others(void) {
  play_each(TCP, BATCHED_UDP, IN_ALLOC, OTHERS);
}
static void alloc_callback_meddles_with_its_stream(void) {
  play_each(TCP, TERMINAL, IN_ALLOC, ITSELF);
}
static void alloc_callback_meddles_with_its_udp_handle(void) {
  play_each(UDP, BATCHED_UDP, IN_ALLOC, ITSELF);
}
static void read_callback_meddles(void) { play_on_anyone(TCP, TERMINAL, IN_INPUT); }
static void recv_callback_meddles(void) {
  play_on_anyone(UDP, UDP, IN_INPUT);
  play_each(BATCHED_UDP, BATCHED_UDP, IN_INPUT, OTHERS);
  play(BATCHED_UDP, IN_INPUT, RESTART, ITSELF);
  play(BATCHED_UDP, IN_INPUT, CLOSE, ITSELF);
}
/* The rest of the batch has left the kernel already. */
static void stopping_within_a_batch_drops_nothing(void) {
  play(BATCHED_UDP, IN_INPUT, STOP, ITSELF);
}
static void poll_callback_meddles(void) { play_on_anyone(POLL, POLL, IN_INPUT); }
static void connection_callback_meddles(void) { play_on_anyone(LISTENER, LISTENER, IN_INPUT); }
static void write_callback_meddles(void) { play_on_anyone(TCP, TERMINAL, IN_REQUEST); }
static void send_callback_meddles(void) { play_on_anyone(UDP, BATCHED_UDP, IN_REQUEST); }
static void connect_callback_meddles(void) { play_on_anyone(CONNECTOR, CONNECTOR, IN_REQUEST); }
static void shutdown_callback_meddles(void) { play_on_anyone(TCP, PIPE, IN_SHUTDOWN); }
static void close_callback_meddles(void) { play_each(TCP, CONNECTOR, IN_CLOSE, OTHERS); }

/* One piece of memory is each kind of handle in turn, reborn inside its own close callback and
 * closed each time with as much state as it can have. */
static union uv_any_handle reused;
static int lives;

static void close_reused(void) { close_noted(&reused); }
static void rebirth(void) {
  if (++lives == 1) {
    int peer = open_unix(&reused.pipe, SOCK_STREAM, 1);
    OK(uv_pipe_pending_count(&reused.pipe) || read_noted(&reused));
    send_fd(peer, "pipe", peer);
  } else if (lives == 2) {
    struct sockaddr* own = bind_udp(&reused.udp, V4, 0);
    OK(reused.udp.send_queue_count || uv_udp_connect(&reused.udp, own));
    OK(receive_noted(&reused.udp) || send_word(&reused.udp, "udp", NULL));
  } else {
    put(open_tcp(&reused.tcp), "tcp");
    OK(reused.tcp.write_queue_size || option_of(fd_of(&reused), IPPROTO_TCP, TCP_NODELAY));
    EQ(uv_accept(&reused.stream, &reused.stream), UV_EAGAIN);
    OK(read_noted(&reused) || write_word(&reused, "fresh") || shut_down(&reused));
  }
}
static void a_handle_is_reborn_in_its_close_callback(void) {
  open_tcp(&reused.tcp);
  OK(uv_tcp_nodelay(&reused.tcp, 1) || read_noted(&reused));
  write_too_much(&reused);
  OK(shut_down(&reused));
  close_reused();
  for (int i = 0; i < 3; i++) inside("close", rebirth);
  inside("read:pipe", close_reused);
  inside("recv:udp", close_reused);
  expect_events("write:ECANCELED shutdown:ECANCELED close read:pipe close send recv:udp close");
  expect_events("write shutdown read:tcp");
  end_case();
}

/* A read callback runs the loop again, which delivers the next input and closes the handle. */
static void run_nested(void) {
  inside("read", close_reused);
  expect_events("read:a read:b close");
}
static void a_nested_run_closes_the_stream_being_read(void) {
  loan.size = 1;
  put(open_unix(&reused.pipe, SOCK_STREAM, 0), "abc");
  OK(read_noted(&reused));
  inside("read", run_nested);
  OK(uv_run(L, UV_RUN_DEFAULT));
  end_case();
}

static const struct test_case cases[] = {
  CASE(alloc_callback_meddles_with_others),
  CASE(alloc_callback_meddles_with_its_stream),
  CASE(alloc_callback_meddles_with_its_udp_handle),
  CASE(read_callback_meddles),
  CASE(recv_callback_meddles),
  CASE(stopping_within_a_batch_drops_nothing),
  CASE(poll_callback_meddles),
  CASE(connection_callback_meddles),
  CASE(write_callback_meddles),
  CASE(send_callback_meddles),
  CASE(connect_callback_meddles),
  CASE(shutdown_callback_meddles),
  CASE(close_callback_meddles),
  CASE(a_handle_is_reborn_in_its_close_callback),
  CASE(a_nested_run_closes_the_stream_being_read),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
