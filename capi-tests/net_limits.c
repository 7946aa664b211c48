/* The largest writes, sends and reads, and the emptiest. */
#include "net.h"

enum { MOST_BUFFERS = 1 << 20 };
static const size_t most_bytes = 0x7ffff000;
static uv_pipe_t pipe_end;
static uv_udp_t udp;

/* Buffers that add up to `total`. They overlap, so that little address space is needed. */
enum { PIECES = 1024 };
static uv_buf_t* totalling(size_t total) {
  static uv_buf_t pieces[PIECES];
  for (int i = 0; i < PIECES; i++)
    pieces[i] = pattern(0, total / PIECES + (i == 0 ? total % PIECES : 0));
  return pieces;
}
/* Their sum wraps round to 1. */
static uv_buf_t* overflowing(void) {
  static uv_buf_t pieces[2] = {{"x", SIZE_MAX}, {"xx", 2}};
  return pieces;
}

static void the_largest_write_is_taken(void) {
  open_unix(&pipe_end, SOCK_STREAM, 0);
  int taken = uv_try_write(STREAM(&pipe_end), totalling(most_bytes), PIECES);
  LE(1, taken);
  OK(write_buffers(&pipe_end, totalling(most_bytes), PIECES));
  OK(write_buffers(&pipe_end, totalling(most_bytes), PIECES));
  OK(write_buffers(&pipe_end, totalling(most_bytes), PIECES));
  EQ(uv_stream_get_write_queue_size(STREAM(&pipe_end)), 3 * most_bytes);
  close_noted(&pipe_end);
  expect_events("write:ECANCELED*3 close");
  end_case();
}
static void a_larger_write_is_refused(void) {
  int peer = open_unix(&pipe_end, SOCK_STREAM, 0);
  EQ(uv_try_write(STREAM(&pipe_end), totalling(most_bytes + 1), PIECES), UV_EINVAL);
  EQ(write_buffers(&pipe_end, totalling(most_bytes + 1), PIECES), UV_EINVAL);
  EQ(uv_try_write(STREAM(&pipe_end), overflowing(), 2), UV_EINVAL);
  EQ(write_buffers(&pipe_end, overflowing(), 2), UV_EINVAL);
  OK(pipe_end.write_queue_size || uv_loop_alive(L) || ready(peer, POLLIN, 0));
  end_case();
}

static void expect_send_refused(uv_buf_t* buffers, unsigned count) {
  int peer = socket_at(V4, SOCK_DGRAM);
  struct sockaddr* targets[] = {name_of(peer), name_of(peer)};
  uv_buf_t good = text("good");
  uv_buf_t* vectors[] = {&good, buffers};
  EQ(uv_udp_try_send(&udp, buffers, count, targets[0]), UV_EINVAL);
  EQ(send_buffers(&udp, buffers, count, targets[0]), UV_EINVAL);
  EQ(uv_udp_try_send2(&udp, 2, vectors, (unsigned[]) {1, count}, targets, 0), UV_EINVAL);
  OK(udp.send_queue_count || uv_loop_alive(L) || ready(peer, POLLIN, 0));
}
static void a_larger_send_is_refused(void) {
  struct sockaddr* own = bind_udp(&udp, V4, 0);
  OK(send_buffers(&udp, totalling(most_bytes), PIECES, own));
  expect_events("send:EMSGSIZE");
  expect_send_refused(totalling(most_bytes + 1), PIECES);
  expect_send_refused(overflowing(), 2);
  end_case();
}

static uv_buf_t* empty_buffers(void) {
  return (uv_buf_t*) vast_space((MOST_BUFFERS + 1) * sizeof(uv_buf_t));
}
static void a_send_takes_from_one_to_a_million_buffers(void) {
  struct sockaddr* own = bind_udp(&udp, V4, 0);
  uv_buf_t* buffers = empty_buffers();
  expect_send_refused(buffers, 0);
  expect_send_refused(buffers, MOST_BUFFERS + 1);
  expect_send_refused(buffers, -1);
  OK(send_buffers(&udp, buffers, MOST_BUFFERS, own));
  expect_events("send:EMSGSIZE"); /* The kernel's verdict on so many pieces. */
  end_case();
}
static void a_write_takes_at_most_a_million_buffers(void) {
  uv_buf_t* buffers = empty_buffers();
  int peer = open_unix(&pipe_end, SOCK_STREAM, 0);
  EQ(write_buffers(&pipe_end, buffers, MOST_BUFFERS + 1), UV_EINVAL);
  EQ(uv_try_write(STREAM(&pipe_end), buffers, MOST_BUFFERS + 1), UV_EINVAL);
  EQ(uv_try_write(STREAM(&pipe_end), buffers, 0), UV_EINVAL);
  for (int i = 0; i < MOST_BUFFERS; i++) buffers[i] = pattern(i, 1);
  OK(write_buffers(&pipe_end, buffers, MOST_BUFFERS));
  expect_pattern(peer, 0, MOST_BUFFERS);
  expect_events("write");
  end_case();
}

static void try_send2_checks_every_target(void) {
  struct sockaddr* own = bind_udp(&udp, V4, 0);
  uv_buf_t buffer = text("x");
  uv_buf_t* vectors[] = {&buffer, &buffer};
  unsigned counts[] = {1, 1};
  struct sockaddr* missing[] = {own, NULL};
  struct sockaddr* nonsense[] = {own, nonsense_address()};
  EQ(uv_udp_try_send2(&udp, 2, vectors, counts, nonsense, 0), UV_EINVAL);
  EQ(uv_udp_try_send2(&udp, 1, vectors, counts, missing + 1, 0), UV_EDESTADDRREQ);
  CHECK(!ready(fd_of(&udp), POLLIN, 0));
  EQ(uv_udp_try_send2(&udp, 2, vectors, counts, missing, 0), 1);
  OK(uv_udp_connect(&udp, own));
  EQ(uv_udp_try_send2(&udp, 2, vectors, counts, missing, 0), 2);
  expect_bytes(fd_of(&udp), "xxx");
  end_case();
}

/* They complete with the last byte, even if the socket is full by then. */
static void trailing_empty_buffers_complete(void) {
  static uv_buf_t buffers[2000];
  int peer = open_unix(&pipe_end, SOCK_STREAM, 0);
  buffers[0] = text("data");
  OK(write_buffers(&pipe_end, buffers, 3));
  OK(write_buffers(&pipe_end, buffers + 1, COUNT(buffers) - 1));
  OK(write_buffers(&pipe_end, buffers, COUNT(buffers)));
  close_noted(&pipe_end);
  expect_events("write*3 close");
  expect_bytes(peer, "datadata");
  end_case();
}

/* A length that does not fit in 32 bits must not be cut to its low bits. */
static char* vast;
static void lend_vast(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  *buffer = (uv_buf_t) {vast, (1ull << 32) + 2};
}
static void note_vast(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  CHECK(buffer->base == vast);
  if (count != 0) note_event("read:%zd", count);
}
static void a_vast_read_buffer_works(void) {
  vast = vast_space((1ull << 32) + 2);
  for (int ipc = 0; ipc < 2; ipc++) {
    put(open_unix(&pipe_end, SOCK_STREAM, ipc), "seven b");
    OK(uv_read_start(STREAM(&pipe_end), lend_vast, note_vast));
    expect_events("read:7");
    close_noted(&pipe_end);
    expect_events("close");
  }
  end_case();
}

static void a_short_name_buffer_is_not_overrun(void) {
  struct sockaddr_storage name;
  int size = 4;
  struct sockaddr* own = bind_udp(&udp, V4, 0);
  memset(&name, '#', sizeof name);
  OK(uv_udp_getsockname(&udp, (struct sockaddr*) &name, &size));
  EQ(size, sizeof(struct sockaddr_in));
  OK(memcmp(&name, own, 4));
  EQ(((char*) &name)[4], '#');
  end_case();
}

static const struct test_case cases[] = {
  CASE(the_largest_write_is_taken),
  CASE(a_larger_write_is_refused),
  CASE(a_larger_send_is_refused),
  CASE(a_send_takes_from_one_to_a_million_buffers),
  CASE(a_write_takes_at_most_a_million_buffers),
  CASE(try_send2_checks_every_target),
  CASE(trailing_empty_buffers_complete),
  CASE(a_vast_read_buffer_works),
  CASE(a_short_name_buffer_is_not_overrun),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
