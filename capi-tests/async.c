/* Async handles: waking a loop from other threads and from signal handlers. */
#include "core.h"

static uv_async_t wake, handles[300];
static atomic_int calls;

static void send_until_closed(void* arg) {
  while (calls < 3) {
    OK(uv_async_send(&wake));
    uv_sleep(0);
  }
}
static uv_thread_t sender;
static void start_sender(uv_prepare_t* h) {
  sender = start_thread(send_until_closed, NULL);
  uv_close(HANDLE(h), note_close);
}
static void close_at_third(uv_async_t* h) {
  CHECK(h == &wake);
  if (++calls == 3) uv_close(HANDLE(h), note_close);
}
static void async(void) {
  uv_prepare_t prepare;
  START(prepare, &prepare, NULL, start_sender);
  OK(uv_async_init(L, &wake, close_at_third));
  OK(uv_run(L, UV_RUN_DEFAULT));
  join(sender);
  EQ(calls, 3);
  EXPECT_NOTES("close close");
  OK(uv_loop_close(L));
}

static void send_once(void* h) { OK(uv_async_send(h)); }
static void async_null_cb(void) {
  uv_check_t check;
  memset(&wake, 0xFF, sizeof wake);
  OK(uv_async_init(L, &wake, NULL));
  START(check, &check, "check", note_check);
  sender = start_thread(send_once, &wake);
  EQ(uv_run(L, UV_RUN_ONCE), 1);
  join(sender);
  EXPECT_NOTES("check");
  close_loop(L);
}

static void init_named(uv_async_t* h, char* name, uv_async_cb callback) {
  h->data = name;
  OK(uv_async_init(L, h, callback));
}
static void sends_coalesce_and_reach_only_their_handle(void) {
  init_named(handles, "a", note_async);
  init_named(handles + 1, "b", note_async);
  EQ(uv_is_active(HANDLE(handles)), 1);
  for (int i = 0; i < 100; i++) send_once(handles + 1);
  EXPECT_NOTES("");
  for (int i = 0; i < 3; i++) EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  EXPECT_NOTES("b");
}
static void callbacks_come_in_the_order_of_init(void) {
  init_named(handles, "a", note_async);
  init_named(handles + 1, "b", note_async);
  init_named(handles + 2, "c", note_async);
  send_once(handles + 1);
  send_once(handles + 2);
  send_once(handles);
  EQ(uv_run(L, UV_RUN_NOWAIT), 1);
  EXPECT_NOTES("a b c");
}
static void send_again(uv_async_t* h) {
  calls++;
  send_once(h);
}
static void send_from_own_callback_waits_a_turn(void) {
  OK(uv_async_init(L, &wake, send_again));
  send_once(&wake);
  for (int turn = 1; turn <= 20; turn++) {
    EQ(uv_run(L, UV_RUN_ONCE), 1);
    EQ(calls, turn);
  }
}

static void close_all(uv_handle_t* h, void* arg) { uv_close(h, retire_handle); }
static void first_closes_all(uv_async_t* h) {
  calls++;
  uv_walk(L, close_all, NULL);
}
static void closed_while_pending(void) {
  for (int i = 0; i < 8; i++) {
    uv_async_t* h = guarded(sizeof *h);
    OK(uv_async_init(L, h, first_closes_all));
    send_once(h);
  }
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(calls, 1);
  EQ(retired_handles, 8);

  uv_async_t* late = guarded(sizeof *late); /* Signalled after the poll, freed in the same turn. */
  OK(uv_async_init(L, late, NEVER(uv_async_cb)));
  send_once(late);
  uv_close(HANDLE(late), retire_handle);
  run_for(2);
  EQ(retired_handles, 9);
}

static void send_from_handler(int n) { uv_async_send(&wake); }
static void signal_late(void* target) {
  uv_sleep(10);
  OK(pthread_kill(*(pthread_t*) target, SIGUSR1));
}
static void send_from_a_signal_handler(void) {
  pthread_t self = pthread_self();
  signal(SIGUSR1, send_from_handler);
  init_named(&wake, "wake", note_async);
  sender = start_thread(signal_late, &self);
  RUN_UNTIL(notes[0]);
  join(sender);
  EXPECT_NOTES("wake");
}

/* The callback frees the handle while the sender may still be inside uv_async_send. */
static void close_and_retire(uv_async_t* h) { uv_close(HANDLE(h), retire_handle); }
static void freed_right_after_the_callback(void) {
  for (int i = 0; i < 200; i++) {
    uv_async_t* h = guarded(sizeof *h);
    OK(uv_async_init(L, h, close_and_retire));
    sender = start_thread(send_once, h);
    OK(uv_run(L, UV_RUN_DEFAULT));
    join(sender);
  }
  EQ(retired_handles, 200);
}

enum { SENDERS = 3, ROUNDS = 100 };
static atomic_int published[COUNT(handles)];
static int seen[COUNT(handles)];
static void publish(void* index) {
  for (int round = 1; round <= ROUNDS; round++)
    for (int i = (intptr_t) index; i < COUNT(handles); i += SENDERS) {
      atomic_store_explicit(published + i, round, memory_order_relaxed);
      send_once(handles + i);
    }
}
static void publish_from_threads(void* arg) { on_threads(SENDERS, publish); }
static void observe(uv_async_t* h) {
  int i = h - handles, round = atomic_load_explicit(published + i, memory_order_relaxed);
  calls += round == ROUNDS && seen[i] != ROUNDS;
  seen[i] = round;
}
static void last_send_is_never_lost(void) {
  for (int i = 0; i < COUNT(handles); i++) OK(uv_async_init(L, handles + i, observe));
  sender = start_thread(publish_from_threads, NULL);
  RUN_UNTIL(calls == COUNT(handles));
  join(sender);
  close_loop(L);
}

enum { VOLLEYS = 500 };
static void return_volley(uv_async_t* h) {
  int last = ++calls > 2 * VOLLEYS - 2;
  if (calls < 2 * VOLLEYS) send_once(h->data);
  if (last) uv_close(HANDLE(h), NULL);
}
static void run_loop(void* loop) { OK(uv_run(loop, UV_RUN_DEFAULT)); }
static void ping_pong_between_two_loops(void) {
  uv_loop_t other;
  OK(uv_loop_init(&other));
  OK(uv_async_init(L, handles, return_volley));
  OK(uv_async_init(&other, handles + 1, return_volley));
  handles[0].data = handles + 1;
  handles[1].data = handles;
  sender = start_thread(run_loop, &other);
  send_once(handles);
  run_loop(L);
  join(sender);
  EQ(calls, 2 * VOLLEYS);
  OK(uv_loop_close(&other));
  expect_quiet_loop();
}

static const struct test_case cases[] = {
  CASE(async),
  CASE(async_null_cb),
  CASE(sends_coalesce_and_reach_only_their_handle),
  CASE(callbacks_come_in_the_order_of_init),
  CASE(send_from_own_callback_waits_a_turn),
  CASE(closed_while_pending),
  CASE(send_from_a_signal_handler),
  CASE(freed_right_after_the_callback),
  CASE(last_send_is_never_lost),
  CASE(ping_pong_between_two_loops),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
