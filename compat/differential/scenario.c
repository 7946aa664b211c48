#include "scenario.h"

#define STEPS 250
#define MAX_KINDS 16

static uv_loop_t the_loop;
uv_loop_t* const loop = &the_loop;
struct slot slots[SLOTS];
enum context context = OUTSIDE;

static const struct kind* kinds[MAX_KINDS];
static unsigned kind_count;
static unsigned slot_limit;
static int steps_left = STEPS;
static int next_id = 1;
static bool ending;
static uint64_t last_turn_with_io;

uint64_t current_turn(void) {
  uv_metrics_t metrics;
  MUST(uv_metrics_info(loop, &metrics) == 0);
  return metrics.loop_count;
}

bool spend_step(void) {
  return steps_left-- > 0;
}

void* new_request(size_t size) {
  uv_req_t* request = malloc(size);
  MUST(request != NULL);
  memset(request, 0xA5, size);
  request->data = (void*) (intptr_t) next_id++;
  return request;
}

int request_id(const void* request) {
  return (intptr_t) ((const uv_req_t*) request)->data;
}

static void trace_loop(void) {
  /* libuv answers 0 while it has changes to hand to epoll, and when it does that is its own
   * business. The poll's real timeout is traced in any case. */
  char timeout[16] = "unsettled";
  if (current_turn() > last_turn_with_io) sprintf(timeout, "%d", uv_backend_timeout(loop));
  trace("  loop: alive %d, handles %u, requests %u, turn %lu, now %lu, timeout %s",
        uv_loop_alive(loop), loop->active_handles, loop->active_reqs.count, current_turn(),
        uv_now(loop), timeout);
}

static void trace_handle(const struct slot* slot) {
  const uv_handle_t* handle = &slot->as.handle;
  if (slot->kind->has_descriptor) last_turn_with_io = current_turn();
  trace("  %s %d: active %d, ref %d, closing %d, data kept %d", slot->kind->name, slot->id,
        uv_is_active(handle), uv_has_ref(handle), uv_is_closing(handle), handle->data == slot);
  if (handle->type == UV_TIMER) {
    const uv_timer_t* timer = &slot->as.timer;
    trace("  due in %lu, repeat %lu", uv_timer_get_due_in(timer), uv_timer_get_repeat(timer));
  } else if (handle->type == UV_TCP || handle->type == UV_NAMED_PIPE) {
    const uv_stream_t* stream = &slot->as.stream;
    trace("  readable %d, writable %d, queued %zu, descriptor %d", uv_is_readable(stream),
          uv_is_writable(stream), stream->write_queue_size, descriptor_of(slot) >= 0);
  } else if (handle->type == UV_UDP) {
    trace("  queued %zu in %zu", slot->as.udp.send_queue_size, slot->as.udp.send_queue_count);
  }
}

struct slot* claim_slot(const struct kind* kind) {
  for (struct slot* slot = slots; slot < slots + slot_limit; slot++) {
    if (slot->state != FREE) continue;
    *slot = (struct slot){.state = OPEN, .kind = kind, .id = next_id++, .peer = -1, .polled = -1};
    memset(&slot->as, 0xA5, sizeof slot->as);
    slot->as.handle.data = slot;
    return slot;
  }
  return NULL;
}

void on_close(uv_handle_t* handle) {
  struct slot* slot = handle->data;
  trace("on close %d", slot->id);
  trace_handle(slot);
  if (slot->kind->after_close != NULL) slot->kind->after_close(slot);
  if (slot->peer >= 0) close(slot->peer);
  memset(&slot->as, 0xDD, sizeof slot->as);
  slot->state = FREE;
  react(NULL, OTHER_CALLBACK);
}

static void close_slot(struct slot* slot) {
  trace("close %d", slot->id);
  if (slot->kind->before_close != NULL) slot->kind->before_close(slot);
  slot->state = CLOSING;
  uv_close(&slot->as.handle, on_close);
}

static void start_something(void) {
  const struct kind* kind = kinds[below(kind_count)];
  if (kind->open == NULL) {
    kind->act(NULL);
    return;
  }
  struct slot* slot = claim_slot(kind);
  if (slot == NULL) return;
  trace("open %s %d", kind->name, slot->id);
  if (!kind->open(slot)) {
    slot->state = FREE;
    return;
  }
  trace_handle(slot);
}

static void use_handle(struct slot* slot) {
  unsigned choice = below(20);
  if (choice == 0) {
    trace("ref %d", slot->id);
    uv_ref(&slot->as.handle);
  } else if (choice == 1) {
    trace("unref %d", slot->id);
    uv_unref(&slot->as.handle);
  } else if (slot->state == CLOSING || slot->untouchable) {
    trace("look at %d", slot->id);
  } else if (choice <= 3) {
    close_slot(slot);
  } else {
    slot->kind->act(slot);
  }
  trace_handle(slot);
}

static void on_walk(uv_handle_t* handle, void* argument) {
  const struct slot* slot = handle->data;
  (void) argument;
  trace("walk: %s %d", uv_handle_type_name(handle->type), slot == NULL ? 0 : slot->id);
}

static void use_loop(void) {
  switch (below(8)) {
  case 0:
    trace("stop");
    uv_stop(loop);
    break;
  case 1:
    uv_walk(loop, on_walk, NULL);
    break;
  case 2:
  case 3:
    trace("update time");
    uv_update_time(loop);
    break;
  default:
    pass_time(ONE_OF(int, 1, 1, 1, 2, 5, 63, 64, 5000));
  }
}

static void step(struct slot* own) {
  if (!spend_step()) return;
  struct slot* slot = own != NULL && one_in(2) ? own : &slots[below(slot_limit)];
  if (one_in(10)) use_loop();
  else if (slot->state == FREE || one_in(8)) start_something();
  else use_handle(slot);
  settle_tcp();
  trace_loop();
}

static const struct slot* reacting;

void react(struct slot* slot, enum context inside) {
  enum context outer = context;
  const struct slot* outer_slot = reacting;
  context = inside;
  reacting = slot;
  if (slot != NULL) trace_handle(slot);
  settle_tcp();
  trace_loop();
  if (!spend_step() && !ending) uv_stop(loop);
  for (int count = ONE_OF(int, 0, 0, 1, 1, 2, 4); count > 0; count--) step(slot);
  context = outer;
  reacting = outer_slot;
}

static void run(void) {
  uv_run_mode mode = ONE_OF(uv_run_mode, UV_RUN_DEFAULT, UV_RUN_ONCE, UV_RUN_ONCE, UV_RUN_NOWAIT,
                            UV_RUN_NOWAIT, UV_RUN_NOWAIT);
  trace("run in mode %d", mode);
  trace("run returned %d", uv_run(loop, mode) != 0);
  trace_loop();
}

/* Whether the phase of the running timer or hook may have other callbacks still to run. */
static bool phase_has_more(void) {
  for (const struct slot* other = slots; other < slots + SLOTS; other++) {
    if (other == reacting || other->state != OPEN || other->kind != reacting->kind) continue;
    bool active = uv_is_active(&other->as.handle);
    if (other->kind == &timer_kind ? other->armed && !active : active) return true;
  }
  return false;
}

/* From an I/O callback libuv would go on to read stale events, so only these may nest. The rest of
 * the outer phase is hidden from the inner run by libuv, and deliberately not by ruv. */
static void run_nested(struct slot* none) {
  (void) none;
  if (context == TIMER_OR_HOOK && reacting->state == OPEN && !phase_has_more()) run();
}

const struct kind nested_run_kind = {.name = "nested run", .act = run_nested};

void play_scenario(const struct kind* const* offered) {
  /* Leaving some kinds out, and varying the crowd, lets the rest meet more often. */
  for (; *offered != NULL; offered++) {
    if (kind_count == 0 || !one_in(3)) kinds[kind_count++] = *offered;
  }
  slot_limit = ONE_OF(unsigned, 2, 3, 5, SLOTS);
  start_world();

  while (spend_step()) {
    for (int count = below(10); count > 0; count--) step(NULL);
    run();
    if (one_in(20)) trace("close the loop too early: %d", uv_loop_close(loop));
  }

  ending = true;
  for (struct slot* slot = slots; slot < slots + SLOTS; slot++) {
    if (slot->state == OPEN) close_slot(slot);
  }
  end_world();
  while (uv_run(loop, UV_RUN_DEFAULT) != 0) trace("still alive");
  trace_loop();
  trace("close the loop: %d", uv_loop_close(loop));
}
