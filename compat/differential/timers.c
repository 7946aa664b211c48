/* Timers, and the idle, prepare and check handles. */
#include "scenario.h"

static uint64_t random_delay(void) {
  switch (below(8)) {
  case 0:
    return 0;
  case 1:
    return ONE_OF(uint64_t, 63, 64, 65, 255, 256, 4095, 4096, 262144);
  case 2:
    return 1ULL << below(34);
  case 3:
    return one_in(4) ? UINT64_MAX - below(2) : below(10000);
  default:
    return below(6);
  }
}

static void on_timer(uv_timer_t* timer) {
  struct slot* slot = timer->data;
  trace("on timer %d", slot->id);
  slot->armed = uv_is_active(&slot->as.handle);
  react(slot, TIMER_OR_HOOK);
}

static void start_timer(struct slot* slot) {
  uint64_t timeout = random_delay();
  uint64_t repeat = one_in(3) ? random_delay() : 0;
  int result = uv_timer_start(&slot->as.timer, one_in(40) ? NULL : on_timer, timeout, repeat);
  slot->armed |= result == 0;
  trace("start timer %d in %lu, then every %lu: %d", slot->id, timeout, repeat, result);
}

static bool open_timer(struct slot* slot) {
  MUST(uv_timer_init(loop, &slot->as.timer) == 0);
  if (!one_in(5)) start_timer(slot);
  return true;
}

static void act_on_timer(struct slot* slot) {
  switch (below(6)) {
  case 0:
    trace("stop timer %d: %d", slot->id, uv_timer_stop(&slot->as.timer));
    slot->armed = false;
    break;
  case 1:
    trace("timer %d again: %d", slot->id, uv_timer_again(&slot->as.timer));
    slot->armed |= uv_is_active(&slot->as.handle);
    break;
  case 2:
    trace("set repeat of timer %d", slot->id);
    uv_timer_set_repeat(&slot->as.timer, random_delay());
    break;
  default:
    start_timer(slot);
  }
}

const struct kind timer_kind = {.name = "timer", .open = open_timer, .act = act_on_timer};

#define DEFINE_HOOK(hook)                                                              \
  static void on_##hook(uv_##hook##_t* handle) {                                       \
    struct slot* slot = handle->data;                                                  \
    trace("on " #hook " %d", slot->id);                                                \
    react(slot, TIMER_OR_HOOK);                                                        \
  }                                                                                    \
                                                                                       \
  static void act_on_##hook(struct slot* slot) {                                       \
    uv_##hook##_t* handle = &slot->as.hook;                                            \
    if (one_in(2)) {                                                                   \
      trace("stop " #hook " %d: %d", slot->id, uv_##hook##_stop(handle));              \
    } else {                                                                           \
      int result = uv_##hook##_start(handle, one_in(20) ? NULL : on_##hook);           \
      trace("start " #hook " %d: %d", slot->id, result);                               \
    }                                                                                  \
  }                                                                                    \
                                                                                       \
  static bool open_##hook(struct slot* slot) {                                         \
    MUST(uv_##hook##_init(loop, &slot->as.hook) == 0);                                 \
    act_on_##hook(slot);                                                               \
    return true;                                                                       \
  }                                                                                    \
                                                                                       \
  const struct kind hook##_kind = {.name = #hook, .open = open_##hook, .act = act_on_##hook}

DEFINE_HOOK(idle);
DEFINE_HOOK(prepare);
DEFINE_HOOK(check);
