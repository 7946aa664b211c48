/* Async handles. */
#include "scenario.h"

static bool delivering_wake_ups(void) {
  return context == ASYNC_CALLBACK || context == POOL_CALLBACK;
}

static void on_async(uv_async_t* async) {
  struct slot* slot = async->data;
  trace("on async %d", slot->id);
  slot->sent = false;
  slot->called_in_turn = current_turn();
  react(slot, ASYNC_CALLBACK);
}

static bool open_async(struct slot* slot) {
  /* libuv would list the handle in the middle of the others. */
  if (delivering_wake_ups()) return false;
  MUST(uv_async_init(loop, &slot->as.async, one_in(10) ? NULL : on_async) == 0);
  return true;
}

static void send_async(struct slot* slot) {
  /* A handle whose turn has not yet come may be served in this poll or in the next. */
  if (delivering_wake_ups() && slot->called_in_turn != current_turn()) return;
  expect_wake_up();
  slot->sent = true;
  trace("send async %d: %d", slot->id, uv_async_send(&slot->as.async));
}

/* Whether a send that is never delivered still ends a sleep is unspecified, so make sure. */
static void before_closing_async(struct slot* slot) {
  bool for_this_poll = delivering_wake_ups() && slot->called_in_turn != current_turn();
  if (slot->sent && !for_this_poll) wake_loop();
}

const struct kind async_kind = {
  .name = "async",
  .open = open_async,
  .act = send_async,
  .before_close = before_closing_async,
};
