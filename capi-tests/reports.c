/* Faults that users have reported against libuv, or against other rewrites of it. */
#include "check.h"
#include <pthread.h>

static int announced;
static void count_connection(uv_stream_t* s, int status) {
  OK(status);
  announced++;
}
/* libuv PR 5105: one failed, deferred uv_accept must not deafen the listener. */
static void accept_error_keeps_listening(void) {
  uv_tcp_t server, busy;
  struct sockaddr_in here;
  OK(uv_ip4_addr("127.0.0.1", 0, &here));
  OK(uv_tcp_init(L, &server));
  OK(uv_tcp_bind(&server, (struct sockaddr*) &here, 0));
  OK(uv_listen(STREAM(&server), 8, count_connection));
  here = address_of(fd_of(&server));
  dial(here);
  RUN_UNTIL(announced == 1);
  OK(uv_tcp_init_ex(L, &busy, AF_INET)); /* Already owns a socket. */
  EQ(uv_accept(STREAM(&server), STREAM(&busy)), UV_EBUSY);
  dial(here);
  RUN_UNTIL(announced == 2);
}

static int allocations, bytes;
static void stop_at_first_allocation(uv_handle_t* h, size_t hint, uv_buf_t* b) {
  static char space[16];
  *b = uv_buf_init(space, sizeof space);
  if (allocations++ == 0) OK(uv_read_stop(STREAM(h)));
}
static void count_bytes(uv_stream_t* s, ssize_t n, const uv_buf_t* b) {
  if (n > 0) bytes += n;
  if (n < 0) uv_close(HANDLE(s), NULL);
}
/* libuv issue 2399: uv_read_stop inside alloc_cb must not crash or lose data.  Whether read_cb
 * then hands the buffer back is unsettled there, so either choice passes. */
static void alloc_cb_stops_reading(void) {
  uv_pipe_t pip;
  int peer = open_unix(&pip, SOCK_STREAM, 0);
  put(peer, "hello");
  OK(close(peer));
  for (int round = 0; round < 2; round++) {
    OK(uv_read_start(STREAM(&pip), stop_at_first_allocation, count_bytes));
    OK(uv_run(L, UV_RUN_DEFAULT));
  }
  EQ(bytes, 5);
}

static int64_t exit_code = -1;
static void keep_exit_code(uv_process_t* p, int64_t code, int sig) { exit_code = code; }
/* Deno PR 34945, Bun PR 31717: as with execvp, and unlike posix_spawn, an executable text file
 * with no "#!" line is run by /bin/sh. */
static void spawn_script_without_shebang(void) {
  char path[PATH_MAX];
  char* args[] = {path, "42", NULL};
  uv_process_options_t options = {.file = path, .args = args, .exit_cb = keep_exit_code};
  uv_process_t child;
  make_file("script", "exit $1\n", 0700);
  CHECK(realpath("script", path) != NULL);
  OK(uv_spawn(L, &child, &options));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(exit_code, 42);
}

static void* flood(void* fd) {
  static char endless[1 << 18];
  memset(endless, 'x', sizeof endless);
  ssize_t written = write(*(int*) fd, endless, sizeof endless);
  FAIL("a write to a terminal that nobody reads returned %zd", written);
}
/* libuv issue 4944: uv_tty_set_mode must not wait for somebody else's stuck write.  Give SIGALRM
 * no handler here: with a handled signal pending, a blocked tcsetattr spins in the kernel. */
static void tty_set_mode_blocked_writer(void) {
  static int theirs;
  pthread_t writer;
  uv_tty_t tty;
  int master = posix_openpt(O_RDWR | O_NOCTTY);
  if (master < 0) SKIP("no pty");
  OK(unlockpt(master));
  LE(0, theirs = open(ptsname(master), O_WRONLY | O_NOCTTY));
  OK(uv_tty_init(L, &tty, open(ptsname(master), O_RDWR | O_NOCTTY), 0));
  OK(pthread_create(&writer, NULL, flood, &theirs));
  CHECK(ready(master, POLLIN, 2000)); /* The write has begun, and cannot end. */
  OK(uv_tty_set_mode(&tty, UV_TTY_MODE_RAW));
}

static const struct test_case cases[] = {
  CASE(accept_error_keeps_listening),
  CASE(alloc_cb_stops_reading),
  CASE(spawn_script_without_shebang),
  CASE(tty_set_mode_blocked_writer),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
