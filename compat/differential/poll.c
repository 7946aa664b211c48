/* Poll handles, on a socket pair or on either end of a pipe. */
#include "scenario.h"

static void on_poll(uv_poll_t* poll, int status, int events) {
  struct slot* slot = poll->data;
  trace("on poll %d: %d, events %d", slot->id, status, events);
  if (one_in(2)) drain("owner", slot->polled);
  react(slot, OTHER_CALLBACK);
}

static void start_poll(struct slot* slot) {
  int events = one_in(2) ? UV_READABLE : below(16);
  int result = uv_poll_start(&slot->as.poll, events, on_poll);
  trace("start poll %d for %d: %d", slot->id, events, result);
}

static bool open_poll(struct slot* slot) {
  int ends[2];
  int own_end = 0;
  if (one_in(3)) {
    MUST(pipe2(ends, O_NONBLOCK) == 0);
    own_end = below(2);
  } else {
    make_socket_pair(ends);
  }
  slot->polled = ends[own_end];
  slot->peer = ends[!own_end];
  MUST(uv_poll_init(loop, &slot->as.poll, slot->polled) == 0);
  start_poll(slot);
  return true;
}

static void act_on_poll(struct slot* slot) {
  switch (below(8)) {
  case 0:
    trace("stop poll %d: %d", slot->id, uv_poll_stop(&slot->as.poll));
    break;
  case 1:
  case 2:
    start_poll(slot);
    break;
  case 3:
    trace("owner of %d writes: %zd", slot->id, write(slot->polled, random_payload(), 8000));
    break;
  default:
    act_as_peer(slot);
  }
}

static void close_polled(struct slot* slot) {
  close(slot->polled);
}

const struct kind poll_kind = {
  .name = "poll",
  .open = open_poll,
  .act = act_on_poll,
  .after_close = close_polled,
  .has_descriptor = true,
};
