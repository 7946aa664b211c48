/* Leaving the library's frames by a C++ exception, longjmp, pthread_exit or pthread_cancel. */
#include "core.h"
#include <atomic>
#include <csetjmp>
#include <initializer_list>

struct Escape {};
static std::jmp_buf landing;
static void (*way_out)();
static int escapes_left, arrivals;

static void by_exception() { throw Escape(); }
static void by_longjmp() { std::longjmp(landing, 1); }

/* Converts to a callback of any type, which leaves by the chosen way while escapes are left. */
template <typename... Arguments>
static void leave(Arguments...) {
  arrivals++;
  if (escapes_left == 0) return;
  escapes_left--;
  way_out();
}

/* Overwrites the frames that were left, so that a pointer into them cannot seem to work. */
static void scrub_the_stack() {
  volatile char frames[1 << 16];
  for (volatile char& byte : frames) byte = 0x5A;
}
static void run_loop() { uv_run(L, UV_RUN_DEFAULT); }
static void expect_escape(void (*enter)()) {
  escapes_left = 1;
  try {
    if (setjmp(landing) == 0) {
      enter();
      FAIL("returned in the ordinary way");
    }
  } catch (const Escape&) {
  }
  OK(escapes_left);
  scrub_the_stack();
}

static int answers;
template <typename... Arguments>
static void answer(Arguments...) {
  answers++;
}
static void expect_usable_loop() {
  static uv_timer_t timer;
  static uv_async_t wake;
  static uv_pipe_t pip;
  static uv_work_t job;
  start_timer(&timer, nullptr, answer, 1, 0);
  OK(uv_async_init(L, &wake, answer));
  OK(uv_async_send(&wake));
  OK(uv_queue_work(L, &job, do_nothing, answer));
  put(open_unix(&pip, SOCK_STREAM, 0), "x");
  OK(uv_read_start(STREAM(&pip), lend_buffer, answer));
  RUN_UNTIL(answers == 4);
  close_loop(L);
}

static void leave_once(void (*way)(), void (*arm)(), int callbacks) {
  way_out = way;
  arm();
  expect_escape(run_loop);
  RUN_UNTIL(arrivals >= callbacks);
  expect_usable_loop();
}
/* `arm` prepares that many callbacks.  The first leaves; the others must not be lost with it. */
static void leave_both_ways(void (*arm)(), int callbacks = 1) {
  IN_CHILD(leave_once(by_exception, arm, callbacks));
  IN_CHILD(leave_once(by_longjmp, arm, callbacks));
}

/* Lives until the process ends. */
template <typename Type>
static Type* make() {
  return static_cast<Type*>(guarded(sizeof(Type)));
}
static uv_stream_t* make_stream(const char* input) {
  auto pip = make<uv_pipe_t>();
  put(open_unix(pip, SOCK_STREAM, 0), input);
  return STREAM(pip);
}
static sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }
static const uv_buf_t one_byte = {const_cast<char*>("x"), 1};

static void arm_timer() { start_timer(make<uv_timer_t>(), nullptr, leave, 1, 0); }
static void arm_idle() {
  auto idle = make<uv_idle_t>();
  START(idle, idle, nullptr, [](uv_idle_t* h) {
    uv_idle_stop(h);
    leave();
  });
}
static void arm_async() {
  auto wake = make<uv_async_t>();
  OK(uv_async_init(L, wake, leave));
  OK(uv_async_send(wake));
}
static void arm_close() { uv_close(HANDLE(make_stream("")), leave); }
static void arm_read() { OK(uv_read_start(make_stream("x"), lend_buffer, leave)); }
static void arm_write() { OK(uv_write(make<uv_write_t>(), make_stream(""), &one_byte, 1, leave)); }
static void arm_work() {
  OK(uv_queue_work(L, make<uv_work_t>(), do_nothing, leave));
  uv_sleep(5);
}

static void from_timer(void) { leave_both_ways(arm_timer); }
static void from_idle(void) { leave_both_ways(arm_idle); }
static void from_async(void) { leave_both_ways(arm_async); }
static void from_close(void) { leave_both_ways(arm_close); }
static void from_read(void) { leave_both_ways(arm_read); }
static void from_write(void) { leave_both_ways(arm_write); }
static void from_after_work(void) { leave_both_ways(arm_work); }

template <void (*arm)()>
static void three_times() {
  for (int i = 0; i < 3; i++) arm();
}
static void from_first_of_three_timers(void) { leave_both_ways(three_times<arm_timer>, 3); }
static void from_first_of_three_idles(void) { leave_both_ways(three_times<arm_idle>, 3); }
static void from_first_of_three_asyncs(void) { leave_both_ways(three_times<arm_async>, 3); }
static void from_first_of_three_closes(void) { leave_both_ways(three_times<arm_close>, 3); }
static void from_first_of_three_reads(void) { leave_both_ways(three_times<arm_read>, 3); }
static void from_first_of_three_writes(void) { leave_both_ways(three_times<arm_write>, 3); }
static void from_first_of_three_jobs(void) { leave_both_ways(three_times<arm_work>, 3); }

static void arm_prepare() {
  auto prepare = make<uv_prepare_t>();
  START(prepare, prepare, nullptr, leave);
}
static void from_prepare(void) { leave_both_ways(arm_prepare); }

static void arm_check() {
  auto check = make<uv_check_t>();
  START(check, check, nullptr, leave);
  OK(uv_queue_work(L, make<uv_work_t>(), do_nothing, nullptr));
}
static void from_check(void) { leave_both_ways(arm_check); }

static void arm_poll() {
  auto watcher = make<uv_poll_t>();
  OK(uv_poll_init(L, watcher, bound_socket(SOCK_DGRAM)));
  OK(uv_poll_start(watcher, UV_WRITABLE, leave));
}
static void from_poll(void) { leave_both_ways(arm_poll); }

static void arm_signal() {
  auto sig = make<uv_signal_t>();
  OK(uv_signal_init(L, sig));
  OK(uv_signal_start(sig, leave, SIGUSR1));
  OK(raise(SIGUSR1));
}
static void from_signal(void) { leave_both_ways(arm_signal); }

static void arm_exit() {
  char program[] = "true", *args[] = {program, nullptr};
  uv_process_options_t options = {};
  options.file = program;
  options.args = args;
  options.exit_cb = leave;
  OK(uv_spawn(L, make<uv_process_t>(), &options));
}
static void from_exit(void) { leave_both_ways(arm_exit); }

static void leave_then_lend(uv_handle_t* h, size_t hint, uv_buf_t* b) {
  leave();
  lend_buffer(h, hint, b);
}
static void arm_alloc() { OK(uv_read_start(make_stream("x"), leave_then_lend, leave)); }
static void from_alloc(void) { leave_both_ways(arm_alloc, 3); }

static void arm_shutdown() { OK(uv_shutdown(make<uv_shutdown_t>(), make_stream(""), leave)); }
static void from_shutdown(void) { leave_both_ways(arm_shutdown); }

static void arm_connect() {
  auto tcp = make<uv_tcp_t>();
  int server = bound_socket(SOCK_STREAM);
  sockaddr_in there = address_of(server);
  OK(listen(server, 1) || uv_tcp_init(L, tcp));
  OK(uv_tcp_connect(make<uv_connect_t>(), tcp, generic(there), leave));
}
static void from_connect(void) { leave_both_ways(arm_connect); }

static void accept_then_leave(uv_stream_t* server, int status) {
  auto client = make<uv_tcp_t>();
  OK(uv_tcp_init(L, client) || uv_accept(server, STREAM(client)));
  leave();
}
static void arm_connection() {
  auto tcp = make<uv_tcp_t>();
  OK(uv_tcp_init(L, tcp) || uv_tcp_open(tcp, bound_socket(SOCK_STREAM)));
  OK(uv_listen(STREAM(tcp), 4, accept_then_leave));
  for (int i = 0; i < 2; i++) dial(address_of(fd_of(tcp)));
}
static void from_connection(void) { leave_both_ways(arm_connection, 2); }

static uv_udp_t* send_to_self(uv_udp_send_cb callback) {
  auto udp = make<uv_udp_t>();
  OK(uv_udp_init(L, udp) || uv_udp_open(udp, bound_socket(SOCK_DGRAM)));
  sockaddr_in here = address_of(fd_of(udp));
  OK(uv_udp_send(make<uv_udp_send_t>(), udp, &one_byte, 1, generic(here), callback));
  return udp;
}
static void from_udp_send(void) {
  leave_both_ways([] { send_to_self(leave); });
}
static void from_udp_receive(void) {
  leave_both_ways([] { OK(uv_udp_recv_start(send_to_self(nullptr), lend_buffer, leave)); });
}

static void from_fs(void) {
  leave_both_ways([] { OK(uv_fs_fstat(L, make<uv_fs_t>(), 0, leave)); });
}
static void from_random(void) {
  leave_both_ways([] { OK(uv_random(L, make<uv_random_t>(), make<int>(), 4, 0, leave)); });
}

static void arm_getaddrinfo() {
  addrinfo numeric = {};
  numeric.ai_flags = AI_NUMERICHOST;
  OK(uv_getaddrinfo(L, make<uv_getaddrinfo_t>(), leave, "127.0.0.1", nullptr, &numeric));
}
static void from_getaddrinfo(void) { leave_both_ways(arm_getaddrinfo); }

static void arm_getnameinfo() {
  sockaddr_in here = address_of(bound_socket(SOCK_DGRAM));
  OK(uv_getnameinfo(L, make<uv_getnameinfo_t>(), leave, generic(here), NI_NUMERICHOST));
}
static void from_getnameinfo(void) { leave_both_ways(arm_getnameinfo); }

static void arm_fs_event() {
  auto watcher = make<uv_fs_event_t>();
  OK(uv_fs_event_init(L, watcher) || uv_fs_event_start(watcher, leave, ".", 0));
  OK(chmod(".", 0700));
}
static void from_fs_event(void) { leave_both_ways(arm_fs_event); }

static void arm_fs_poll() {
  auto watcher = make<uv_fs_poll_t>();
  OK(uv_fs_poll_init(L, watcher) || uv_fs_poll_start(watcher, leave, "missing", 5));
}
static void from_fs_poll(void) { leave_both_ways(arm_fs_poll); }

static void arm_walk() {
  for (int i = 0; i < 3; i++) make_stream("");
}
static void count_handles() {
  arrivals = 0;
  uv_walk(L, leave, nullptr);
}
static void leave_a_walk(void (*way)()) {
  way_out = way;
  arm_walk();
  expect_escape(count_handles);
  count_handles();
  EQ(arrivals, 3);
  expect_usable_loop();
}
static void from_walk(void) {
  IN_CHILD(leave_a_walk(by_exception));
  IN_CHILD(leave_a_walk(by_longjmp));
}

static void escape_from_inner_run(uv_timer_t* t) {
  arm_async();
  expect_escape(run_loop);
  uv_stop(L);
}
static void from_an_inner_run_to_the_outer_callback(void) {
  for (auto way : {by_exception, by_longjmp}) {
    way_out = way;
    start_timer(make<uv_timer_t>(), nullptr, escape_from_inner_run, 0, 0);
    run_loop();
  }
  EQ(arrivals, 2);
  expect_usable_loop();
}

/* A thread's ending unwinds its whole stack, so the guard below the library's frames is run. */
static std::atomic<int> guards_made, guards_run;
struct Guard {
  Guard() { guards_made++; }
  ~Guard() { guards_run++; }
};
static void guarded_body(void* body) {
  Guard guard;
  reinterpret_cast<void (*)()>(body)();
  FAIL("the thread went on");
}
static uv_thread_t start_guarded(void (*body)()) {
  return start_thread(guarded_body, reinterpret_cast<void*>(body));
}
static void by_pthread_exit() { pthread_exit(nullptr); }

static void pthread_exit_from_a_thread(void) {
  join(start_guarded(by_pthread_exit));
  EQ(guards_run, 1);
}
static void pthread_exit_from_a_callback(void) {
  way_out = by_pthread_exit;
  escapes_left = 1;
  arm_timer();
  join(start_guarded(run_loop));
  EQ(guards_run, 1);
  expect_usable_loop();
}

static void cancel_in(void (*blocking)()) {
  void* result;
  uv_thread_t thread = start_guarded(blocking);
  AWAIT(guards_made == 1);
  uv_sleep(10);
  OK(pthread_cancel(thread));
  OK(pthread_join(thread, &result));
  CHECK(result == PTHREAD_CANCELED);
  EQ(guards_run, 1);
}
static void pthread_cancel_in_the_poll(void) {
  OK(uv_async_init(L, make<uv_async_t>(), nullptr));
  cancel_in(run_loop);
  expect_usable_loop();
}
static void pthread_cancel_in_sleep(void) {
  cancel_in([] { uv_sleep(600000); });
}
static void wait_on_semaphore() {
  uv_sem_t semaphore;
  OK(uv_sem_init(&semaphore, 0));
  uv_sem_wait(&semaphore);
}
static void pthread_cancel_in_semaphore_wait(void) { cancel_in(wait_on_semaphore); }
static void wait_on_condition() {
  uv_mutex_t mutex;
  uv_cond_t condition;
  OK(uv_mutex_init(&mutex) || uv_cond_init(&condition));
  uv_mutex_lock(&mutex);
  for (;;) uv_cond_wait(&condition, &mutex);
}
static void pthread_cancel_in_condition_wait(void) { cancel_in(wait_on_condition); }

static const struct test_case cases[] = {
  CASE(from_timer),
  CASE(from_idle),
  CASE(from_async),
  CASE(from_close),
  CASE(from_read),
  CASE(from_write),
  CASE(from_after_work),
  CASE(from_first_of_three_timers),
  CASE(from_first_of_three_idles),
  CASE(from_first_of_three_asyncs),
  CASE(from_first_of_three_closes),
  CASE(from_first_of_three_reads),
  CASE(from_first_of_three_writes),
  CASE(from_first_of_three_jobs),
  CASE(from_prepare),
  CASE(from_check),
  CASE(from_poll),
  CASE(from_signal),
  CASE(from_exit),
  CASE(from_alloc),
  CASE(from_shutdown),
  CASE(from_connect),
  CASE(from_connection),
  CASE(from_udp_send),
  CASE(from_udp_receive),
  CASE(from_fs),
  CASE(from_random),
  CASE(from_getaddrinfo),
  CASE(from_getnameinfo),
  CASE(from_fs_event),
  CASE(from_fs_poll),
  CASE(from_walk),
  CASE(from_an_inner_run_to_the_outer_callback),
  CASE(pthread_exit_from_a_thread),
  CASE(pthread_exit_from_a_callback),
  CASE(pthread_cancel_in_the_poll),
  CASE(pthread_cancel_in_sleep),
  CASE(pthread_cancel_in_semaphore_wait),
  CASE(pthread_cancel_in_condition_wait),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
