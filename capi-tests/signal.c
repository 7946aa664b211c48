/* uv_signal_t. */
#include "scenario.h"

enum mode { LASTING, ONE_SHOT };
struct listener {
  uv_signal_t handle;
  int calls;
};
static struct listener listeners[4];

static void count_call(uv_signal_t* handle, int number) {
  EQ(number, handle->signum);
  ((struct listener*) handle)->calls++;
}
static void unexpected(uv_signal_t* handle, int number) { FAIL("got %s", strsignal(number)); }

static void restart(struct listener* listener, int number, enum mode mode) {
  OK((mode == ONE_SHOT ? uv_signal_start_oneshot : uv_signal_start)(&listener->handle, count_call,
                                                                   number));
  EQ(listener->handle.signum, number);
  CHECK(uv_is_active(HANDLE(listener)));
}
static void listen_for(struct listener* listener, int number, enum mode mode) {
  *listener = (struct listener) {.handle.data = listener};
  OK(uv_signal_init(L, &listener->handle));
  CHECK(listener->handle.data == listener);
  restart(listener, number, mode);
}
static void raise_in_turns(int number, int times) {
  for (int i = 0; i < times; i++) {
    OK(raise(number));
    take_turns();
  }
}
static sighandler_t disposition(int number) {
  struct sigaction action;
  OK(sigaction(number, NULL, &action));
  return action.sa_handler;
}

/* SIGCHLD does no harm when nobody listens. */
static void listen_stop_and_listen_again(enum mode mode, int calls_per_round) {
  listen_for(listeners, SIGCHLD, mode);
  raise_in_turns(SIGCHLD, 10);
  EQ(listeners->calls, calls_per_round);
  if (mode == LASTING) OK(uv_signal_stop(&listeners->handle));
  OK(uv_loop_alive(L));
  OK(listeners->handle.signum);
  raise_in_turns(SIGCHLD, 10);
  run_for(1);
  EQ(listeners->calls, calls_per_round);
  restart(listeners, SIGCHLD, mode);
  raise_in_turns(SIGCHLD, 10);
  EQ(listeners->calls, 2 * calls_per_round);
}
SCENARIO(we_get_signal) { listen_stop_and_listen_again(LASTING, 10); }
SCENARIO(we_get_signal_one_shot) { listen_stop_and_listen_again(ONE_SHOT, 1); }

SCENARIO(we_get_signals) {
  for (int i = 0; i < 4; i++) listen_for(listeners + i, i < 2 ? SIGUSR1 : SIGUSR2, LASTING);
  for (int round = 1; round <= 10; round++) {
    OK(raise(SIGUSR1));
    OK(raise(SIGUSR2));
    RUN_UNTIL(listeners[0].calls == round && listeners[3].calls == round);
  }
  raise_in_turns(SIGUSR2, 1);
  for (int i = 0; i < 4; i++) EQ(listeners[i].calls, i < 2 ? 10 : 11);
}

/* Every mix of lasting and one-shot handles, with every choice of them closed beforehand. */
SCENARIO(we_get_signals_mixed) {
  for (int one_shot = 0; one_shot < 16; one_shot++) {
    for (int closed = 0; closed < 16; closed++) {
      for (int i = 0; i < 4; i++) listen_for(listeners + i, SIGCHLD, one_shot >> i & 1);
      for (int i = 0; i < 4; i++)
        if (closed >> i & 1) uv_close(HANDLE(listeners + i), NULL);
      raise_in_turns(SIGCHLD, 3);
      for (int i = 0; i < 4; i++)
        EQ(listeners[i].calls, closed >> i & 1 ? 0 : one_shot >> i & 1 ? 1 : 3);
      uv_walk(L, close_if_open, NULL);
      OK(uv_run(L, UV_RUN_DEFAULT));
    }
  }
}

static void close_both(uv_write_t* request, int status) {
  EQ(status, UV_EPIPE);
  uv_close(HANDLE(request->handle), note_closed);
  uv_close(request->data, retire_handle);
}
SCENARIO(signal_pending_on_close) {
  static char more_than_fits[1 << 21];
  static uv_pipe_t writer;
  uv_buf_t buffer = uv_buf_init(more_than_fits, sizeof more_than_fits);
  uv_write_t request = {.data = guarded(sizeof(uv_signal_t))};
  int ends[2];
  OK(uv_signal_init(L, request.data));
  OK(uv_signal_start(request.data, unexpected, SIGPIPE));
  OK(pipe(ends));
  OK(uv_pipe_init(L, &writer, 0));
  OK(uv_pipe_open(&writer, ends[1]));
  OK(uv_write(&request, STREAM(&writer), &buffer, 1, close_both));
  OK(close(ends[0]));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(handles_closed, 1);
  EQ(retired_handles, 1);
  run_for(1);
}

SCENARIO(signal_close_loop_alive) {
  listen_for(listeners, SIGPIPE, LASTING);
  uv_unref(HANDLE(listeners));
  OK(uv_kill(uv_os_getpid(), SIGPIPE));
  OK(uv_run(L, UV_RUN_DEFAULT));
  uv_close(HANDLE(listeners), note_closed);
  EQ(uv_loop_alive(L), 1);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(handles_closed, 1);
  OK(listeners->calls);
}

/* Many threads listen while others make and destroy loops. */

enum { LISTENING_THREADS = 24, CHURNING_THREADS = 10, ROUNDS = 2 };
static atomic_int threads_listening, churn_is_over;

static void count_and_stop(uv_signal_t* handle, int number) {
  count_call(handle, number);
  OK(uv_signal_stop(handle));
}
static void listen_in_thread(void* choice) {
  const int numbers[] = {SIGUSR1, SIGUSR1, SIGUSR2};
  const int choices[] = {0x3, 0x4, 0x7};
  int chosen = choices[(intptr_t) choice % COUNT(choices)];
  struct listener own[COUNT(numbers)] = {0};
  uv_loop_t loop;
  OK(uv_loop_init(&loop));
  for (int i = 0; i < COUNT(own); i++) OK(uv_signal_init(&loop, &own[i].handle));
  for (int round = 1; round <= ROUNDS; round++) {
    for (int i = 0; i < COUNT(own); i++)
      if (chosen >> i & 1) OK(uv_signal_start(&own[i].handle, count_and_stop, numbers[i]));
    threads_listening++;
    OK(uv_run(&loop, UV_RUN_DEFAULT));
    for (int i = 0; i < COUNT(own); i++) EQ(own[i].calls, chosen >> i & 1 ? round : 0);
  }
  close_loop(&loop);
}
static void churn_loops(void* unused) {
  do {
    uv_loop_t loop;
    uv_signal_t handle;
    OK(uv_loop_init(&loop));
    OK(uv_signal_init(&loop, &handle));
    OK(uv_signal_start(&handle, unexpected, SIGTERM));
    close_loop(&loop);
    usleep(100);
  } while (!churn_is_over);
}
static void signal_multiple_loops(void) {
  uv_thread_t listening[LISTENING_THREADS], churning[CHURNING_THREADS];
  sigset_t both;
  sigemptyset(&both);
  sigaddset(&both, SIGUSR1);
  sigaddset(&both, SIGUSR2);
  for (int i = 0; i < COUNT(churning); i++) OK(uv_thread_create(churning + i, churn_loops, NULL));
  for (intptr_t i = 0; i < COUNT(listening); i++)
    OK(uv_thread_create(listening + i, listen_in_thread, (void*) i));
  for (int round = 1; round <= ROUNDS; round++) {
    AWAIT(threads_listening == round * LISTENING_THREADS);
    /* In the last round the handler has to run on a thread that is busy with the library. */
    if (round == ROUNDS) OK(pthread_sigmask(SIG_BLOCK, &both, NULL));
    OK(kill(getpid(), SIGUSR1));
    OK(kill(getpid(), SIGUSR2));
  }
  for (int i = 0; i < COUNT(listening); i++) OK(uv_thread_join(listening + i));
  churn_is_over = 1;
  for (int i = 0; i < COUNT(churning); i++) OK(uv_thread_join(churning + i));
}

SCENARIO(signals_that_cannot_be_caught_are_refused) {
  const int numbers[] = {0, -1, SIGKILL, SIGSTOP, NSIG, 4096, INT_MIN};
  OK(uv_signal_init(L, &listeners->handle));
  for (int i = 0; i < COUNT(numbers); i++) {
    EQ(uv_signal_start(&listeners->handle, unexpected, numbers[i]), UV_EINVAL);
    EQ(uv_signal_start_oneshot(&listeners->handle, unexpected, numbers[i]), UV_EINVAL);
    OK(uv_is_active(HANDLE(listeners)));
  }
  OK(uv_signal_stop(&listeners->handle));
}

SCENARIO(real_time_signals_arrive) {
  listen_for(listeners, SIGRTMIN, LASTING);
  listen_for(listeners + 1, SIGRTMIN + 20, LASTING);
  raise_in_turns(SIGRTMIN, 1);
  raise_in_turns(SIGRTMIN + 20, 2);
  EQ(listeners[0].calls, 1);
  EQ(listeners[1].calls, 2);
}

SCENARIO(each_signal_of_a_burst_has_its_callback) {
  listen_for(listeners, SIGUSR1, LASTING);
  for (int i = 0; i < 200; i++) OK(raise(SIGUSR1));
  OK(listeners->calls);
  RUN_UNTIL(listeners->calls >= 200);
  take_turns();
  EQ(listeners->calls, 200);
}

SCENARIO(late_listener_misses_an_earlier_signal) {
  listen_for(listeners, SIGUSR1, LASTING);
  OK(raise(SIGUSR1));
  listen_for(listeners + 1, SIGUSR1, LASTING);
  take_turns();
  EQ(listeners[0].calls, 1);
  OK(listeners[1].calls);
}

SCENARIO(start_on_the_same_signal_swaps_the_callback_and_loses_nothing) {
  OK(uv_signal_init(L, &listeners->handle));
  OK(uv_signal_start(&listeners->handle, unexpected, SIGUSR1));
  OK(raise(SIGUSR1));
  restart(listeners, SIGUSR1, LASTING);
  take_turns();
  EQ(listeners->calls, 1);
}

SCENARIO(start_on_another_signal_drops_the_first) {
  listen_for(listeners, SIGUSR1, LASTING);
  OK(raise(SIGUSR1));
  restart(listeners, SIGUSR2, LASTING);
  CHECK(disposition(SIGUSR1) == SIG_DFL);
  raise_in_turns(SIGUSR2, 1);
  EQ(listeners->calls, 1);
}

SCENARIO(last_stop_on_any_loop_restores_the_default_action) {
  uv_loop_t other;
  uv_signal_t elsewhere;
  OK(uv_loop_init(&other));
  OK(uv_signal_init(&other, &elsewhere));
  OK(uv_signal_start(&elsewhere, unexpected, SIGUSR1));
  listen_for(listeners, SIGUSR1, LASTING);
  close_loop(&other);
  raise_in_turns(SIGUSR1, 1);
  EQ(listeners->calls, 1);
  OK(uv_signal_stop(&listeners->handle));
  CHECK(disposition(SIGUSR1) == SIG_DFL);
}

/* So that a second interrupt ends a program whose loop is stuck. */
SCENARIO(one_shot_resets_the_action_when_the_signal_arrives) {
  listen_for(listeners, SIGUSR1, ONE_SHOT);
  OK(raise(SIGUSR1));
  CHECK(disposition(SIGUSR1) == SIG_DFL);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(listeners->calls, 1);
}

SCENARIO(one_shot_beside_a_lasting_handle_fires_once_for_a_burst) {
  listen_for(listeners, SIGUSR1, ONE_SHOT);
  listen_for(listeners + 1, SIGUSR1, LASTING);
  for (int i = 0; i < 3; i++) OK(raise(SIGUSR1));
  take_turns();
  EQ(listeners[0].calls, 1);
  EQ(listeners[1].calls, 3);
}

SCENARIO(former_one_shot_handle_can_last) {
  listen_for(listeners, SIGWINCH, ONE_SHOT);
  raise_in_turns(SIGWINCH, 1);
  restart(listeners, SIGWINCH, LASTING);
  raise_in_turns(SIGWINCH, 3);
  EQ(listeners->calls, 4);
}

static void stop_and_arm_again(uv_signal_t* handle, int number) {
  count_and_stop(handle, number);
  OK(uv_signal_start_oneshot(handle, stop_and_arm_again, number));
}
SCENARIO(one_shot_restarted_in_its_callback_fires_again) {
  OK(uv_signal_init(L, &listeners->handle));
  OK(uv_signal_start_oneshot(&listeners->handle, stop_and_arm_again, SIGWINCH));
  raise_in_turns(SIGWINCH, 3);
  EQ(listeners->calls, 3);
}

SCENARIO(handler_keeps_errno_and_restarts_system_calls) {
  struct sigaction action;
  listen_for(listeners, SIGUSR1, LASTING);
  OK(sigaction(SIGUSR1, NULL, &action));
  CHECK(action.sa_flags & SA_RESTART);
  for (int i = 0; i < 5000; i++) { /* Enough to fill a pipe, were there one behind it. */
    errno = EDOM;
    OK(raise(SIGUSR1));
    EQ(errno, EDOM);
  }
}

SCENARIO(signal_mask_of_the_caller_is_left_alone) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR2);
  OK(pthread_sigmask(SIG_SETMASK, &mask, NULL));
  listen_for(listeners, SIGUSR1, LASTING);
  raise_in_turns(SIGUSR1, 1);
  OK(uv_signal_stop(&listeners->handle));
  OK(pthread_sigmask(SIG_SETMASK, NULL, &mask));
  for (int number = 1; number < 32; number++) EQ(sigismember(&mask, number), number == SIGUSR2);
}

static int polled;
static void note_poll(uv_poll_t* handle, int status, int events) {
  OK(listeners->calls);
  OK(uv_poll_stop(handle));
  polled++;
}
SCENARIO(signal_callbacks_follow_the_other_events_of_a_turn) {
  static uv_poll_t watcher;
  int ends[2];
  OK(pipe(ends));
  OK(uv_poll_init(L, &watcher, ends[0]));
  OK(uv_poll_start(&watcher, UV_READABLE, note_poll));
  listen_for(listeners, SIGUSR1, LASTING);
  take_turns();
  OK(raise(SIGUSR1));
  put(ends[1], "x");
  RUN_UNTIL(listeners->calls == 1);
  EQ(polled, 1);
}

SCENARIO(signal_makes_the_backend_descriptor_readable) {
  listen_for(listeners, SIGUSR1, LASTING);
  take_turns();
  CHECK(!ready(uv_backend_fd(L), POLLIN, 0));
  OK(raise(SIGUSR1));
  CHECK(ready(uv_backend_fd(L), POLLIN, 2000));
}

static const struct test_case cases[] = {
  CASE(we_get_signal),
  CASE(we_get_signal_one_shot),
  CASE(we_get_signals),
  CASE(we_get_signals_mixed),
  CASE(signal_pending_on_close),
  CASE(signal_close_loop_alive),
  CASE(signal_multiple_loops),
  CASE(signals_that_cannot_be_caught_are_refused),
  CASE(real_time_signals_arrive),
  CASE(each_signal_of_a_burst_has_its_callback),
  CASE(late_listener_misses_an_earlier_signal),
  CASE(start_on_the_same_signal_swaps_the_callback_and_loses_nothing),
  CASE(start_on_another_signal_drops_the_first),
  CASE(last_stop_on_any_loop_restores_the_default_action),
  CASE(one_shot_resets_the_action_when_the_signal_arrives),
  CASE(one_shot_beside_a_lasting_handle_fires_once_for_a_burst),
  CASE(former_one_shot_handle_can_last),
  CASE(one_shot_restarted_in_its_callback_fires_again),
  CASE(handler_keeps_errno_and_restarts_system_calls),
  CASE(signal_mask_of_the_caller_is_left_alone),
  CASE(signal_callbacks_follow_the_other_events_of_a_turn),
  CASE(signal_makes_the_backend_descriptor_readable),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
