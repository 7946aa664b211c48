/* Cancelling writes, and uv_write_nwritten. Both are new in libuv 1.53. */
#include "net.h"

/* Weak, so that the program still loads on 1.52. */
size_t uv_write_nwritten(const uv_write_t* request) __attribute__((weak));

static uv_tcp_t tcp;
static int peer;
static struct tracked { uv_write_t request; size_t size, written; int status, ended; } writes[4];

static void keep_result(uv_write_t* request, int status) {
  struct tracked* write = (struct tracked*) request;
  if (uv_write_nwritten == NULL) FAIL("this library has no uv_write_nwritten");
  OK(write->ended++);
  write->status = status;
  write->written = uv_write_nwritten(request);
  if (status == 0) EQ(write->written, write->size);
  note_status((char[]) {'a' + (write - writes), '\0'}, status);
}
/* In six pieces, of which the first is empty. The writes are recorded as "a" to "d". */
static void start(int index, size_t position, size_t size) {
  uv_buf_t pieces[6] = {text("")};
  for (int i = 0; i < 5; i++)
    pieces[i + 1] = pattern(position + size / 5 * i, size / 5 + (i == 4 ? size % 5 : 0));
  writes[index].size = size;
  writes[index].ended = 0;
  OK(uv_write(&writes[index].request, STREAM(&tcp), pieces, COUNT(pieces), keep_result));
}
static int cancel(int index) { return DEFERRED(uv_cancel((uv_req_t*) &writes[index].request)); }
/* Leaves write "a" partly done, and returns how much of it the kernel has taken. */
static size_t stall(void) {
  peer = open_tcp(&tcp);
  OK(uv_send_buffer_size(HANDLE(&tcp), &(int) {1 << 16}));
  start(0, 0, PATTERN_SIZE);
  run_for(5);
  CHECK(tcp.write_queue_size > 0 && tcp.write_queue_size < PATTERN_SIZE);
  return PATTERN_SIZE - tcp.write_queue_size;
}
static void expect_only(size_t size) {
  OK(tcp.write_queue_size);
  expect_pattern(peer, 0, size);
  end_case();
  OK(ending_of(peer));
}

static void whole_writes_report_their_size(void) {
  stall();
  start(1, PATTERN_SIZE, 11);
  start(2, 0, 0);
  expect_pattern(peer, 0, PATTERN_SIZE + 11);
  expect_events("a b c");
  start(0, 0, 7); /* A reused request counts from zero. */
  expect_events("a");
  expect_only(7);
}

static void a_partly_written_request_stops_where_it_was(void) {
  size_t taken = stall();
  OK(cancel(0));
  expect_events("a:ECANCELED");
  EQ(writes[0].written, taken);
  OK(tcp.write_queue_size);
  OK(uv_loop_alive(L));
  expect_pattern(peer, 0, taken);
  expect_quiet_loop();
  start(1, 0, 100);
  expect_events("b");
  expect_only(100);
}

static void the_queue_goes_on_behind_a_cancelled_head(void) {
  size_t taken = stall();
  start(1, taken, 1000);
  OK(cancel(0));
  expect_pattern(peer, 0, taken + 1000);
  expect_events("a:ECANCELED b");
  EQ(writes[0].written, taken);
  expect_only(0);
}

/* Its callback must not wait for the stalled write ahead of it. */
static void an_untouched_request_leaves_no_trace(void) {
  stall();
  start(1, 77, 500);
  start(2, PATTERN_SIZE, 300);
  OK(cancel(1));
  OK(cancel(1));
  expect_events("b:ECANCELED");
  OK(writes[1].written);
  LE(301, tcp.write_queue_size);
  expect_pattern(peer, 0, PATTERN_SIZE + 300);
  expect_events("a c");
  expect_only(0);
}

static void a_finished_request_is_left_alone(void) {
  peer = open_tcp(&tcp);
  start(0, 0, 10);
  OK(cancel(0));
  expect_events("a");
  expect_only(10);
}

static void a_closing_handle_refuses(void) {
  size_t taken = stall();
  start(1, 0, 10);
  close_noted(&tcp);
  EQ(cancel(0), UV_EBUSY);
  EQ(cancel(1), UV_EBUSY);
  expect_events("a:ECANCELED b:ECANCELED close");
  EQ(writes[0].written, taken);
  OK(writes[1].written);
  expect_only(taken);
}

static void close_after_cancel_reports_once(void) {
  stall();
  OK(cancel(0));
  close_noted(&tcp);
  expect_events("a:ECANCELED close");
  end_case();
}

static void cancelling_the_last_write_lets_the_shutdown_through(void) {
  size_t taken = stall();
  OK(shut_down(&tcp) || cancel(0));
  expect_events("a:ECANCELED shutdown");
  expect_pattern(peer, 0, taken);
  OK(ending_of(peer));
  end_case();
}

static void cancel_second(void) { OK(cancel(1)); }
static void cancel_from_a_write_callback(void) {
  stall();
  start(1, 0, 10);
  start(2, 0, 10);
  OK(cancel(2));
  inside("c", cancel_second);
  expect_events("c:ECANCELED b:ECANCELED");
  expect_pattern(peer, 0, PATTERN_SIZE);
  expect_events("a");
  expect_only(0);
}

/* The cancellation must not pass for the end of the connect. */
static void cancel_while_connecting(void) {
  OK(uv_tcp_init(L, &tcp) || connect_to(&tcp, silent_port()));
  start(0, 0, 10);
  OK(cancel(0));
  run_for(20);
  int reported = writes[0].ended;
  close_noted(&tcp);
  expect_events(reported ? "a:ECANCELED connect:ECANCELED" : "connect:ECANCELED a:ECANCELED");
  expect_events("close");
  OK(writes[0].written);
  end_case();
}

static void a_failed_write_reports_how_far_it_got(void) {
  size_t taken = stall();
  reset_connection(peer);
  expect_events("a:ECONNRESET");
  EQ(writes[0].written, taken);
  OK(tcp.write_queue_size);
  end_case();
}

static void other_network_requests_cannot_be_cancelled(void) {
  uv_udp_t udp;
  uv_connect_t connect;
  uv_shutdown_t shutdown;
  uv_udp_send_t send;
  uv_buf_t buffer = text("x");
  struct sockaddr* own = bind_udp(&udp, V4, 0);
  OK(uv_tcp_init(L, &tcp) || uv_tcp_connect(&connect, &tcp, name_of(listener_at(V4)), NULL));
  EQ(uv_cancel((uv_req_t*) &connect), UV_EINVAL);
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(uv_shutdown(&shutdown, STREAM(&tcp), NULL) || uv_udp_send(&send, &udp, &buffer, 1, own, NULL));
  EQ(uv_cancel((uv_req_t*) &shutdown), UV_EINVAL);
  EQ(uv_cancel((uv_req_t*) &send), UV_EINVAL);
  end_case();
}

static const struct test_case cases[] = {
  CASE(whole_writes_report_their_size),
  CASE(a_partly_written_request_stops_where_it_was),
  CASE(the_queue_goes_on_behind_a_cancelled_head),
  CASE(an_untouched_request_leaves_no_trace),
  CASE(a_finished_request_is_left_alone),
  CASE(a_closing_handle_refuses),
  CASE(close_after_cancel_reports_once),
  CASE(cancelling_the_last_write_lets_the_shutdown_through),
  CASE(cancel_from_a_write_callback),
  CASE(cancel_while_connecting),
  CASE(a_failed_write_reports_how_far_it_got),
  CASE(other_network_requests_cannot_be_cancelled),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
