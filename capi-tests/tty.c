/* Terminals, on a pseudo-terminal of the case's own. */
#include "net.h"
#include <pty.h>
#include <termios.h>

enum { BLOCKING_WRITES = 0x100000 };
static uv_tty_t terminal, other;
static int master, slave;

static void open_pty(void) {
  if (openpty(&master, &slave, NULL, NULL, &(struct winsize) {.ws_row = 31, .ws_col = 97}))
    SKIP("no pseudo-terminal");
}
static void open_terminal(void) {
  open_pty();
  OK(uv_tty_init(L, &terminal, slave, 0));
}
/* Runs `body` in a session whose /dev/tty is the pseudo-terminal. */
static void with_controlling_terminal(void (*body)(void)) {
  open_pty();
  pid_t child = fork_watched();
  if (child == 0) {
    LE(0, setsid());
    OK(ioctl(slave, TIOCSCTTY, 0));
    body();
    end_case();
    _exit(0);
  }
  expect_clean_exit(child);
}
static struct termios settings(void) {
  struct termios now = {0};
  OK(tcgetattr(slave, &now));
  return now;
}
static int settings_are(struct termios wanted) {
  struct termios now = settings();
  return now.c_iflag == wanted.c_iflag && now.c_oflag == wanted.c_oflag &&
         now.c_cflag == wanted.c_cflag && now.c_lflag == wanted.c_lflag &&
         now.c_cc[VMIN] == wanted.c_cc[VMIN] && now.c_cc[VTIME] == wanted.c_cc[VTIME];
}

static void use_both_directions(void) {
  int input = open("/dev/tty", O_RDONLY), output = open("/dev/tty", O_WRONLY), width, height;
  struct termios original = settings();
  EQ(uv_guess_handle(-1), UV_UNKNOWN_HANDLE);
  EQ(uv_guess_handle(input), UV_TTY);
  EQ(uv_guess_handle(output), UV_TTY);
  OK(uv_tty_init(L, &terminal, input, 1) || uv_tty_init(L, &other, output, 0));
  EXPECT_ACCESS(&terminal, 1, 0);
  EXPECT_ACCESS(&other, 0, 1);
  OK(uv_tty_get_winsize(&other, &width, &height));
  CHECK(width == 97 && height == 31);

  OK(uv_tty_set_mode(&terminal, UV_TTY_MODE_RAW));
  OK(read_noted(&terminal) || write_word(&other, "prompt"));
  expect_bytes(master, "prompt");
  put(master, "k");
  expect_events("write read:k");
  OK(uv_tty_set_mode(&terminal, UV_TTY_MODE_NORMAL));
  CHECK(settings_are(original));
  errno = EDOM;
  for (int i = 0; i < 3; i++) OK(uv_tty_reset_mode());
  EQ(errno, EDOM);
}
static void tty(void) { with_controlling_terminal(use_both_directions); }

static void open_in_each_access_mode(void) {
  int modes[] = {O_RDWR, O_RDONLY, O_WRONLY};
  for (int i = 0; i < COUNT(modes); i++) {
    int fd = open("/dev/tty", modes[i]);
    OK(uv_tty_init(L, &terminal, fd, 0));
    OK(close(fd)); /* The handle has opened the terminal anew. */
    CHECK(isatty(fd_of(&terminal)));
    EXPECT_ACCESS(&terminal, modes[i] != O_WRONLY, modes[i] != O_RDONLY);
    close_noted(&terminal);
    EXPECT_ACCESS(&terminal, 0, 0);
    expect_events("close");
  }
}
static void refuse_files(void) {
  const char* paths[] = {"file", ".", "/dev/random", "/dev/zero"};
  make_file("file", "", 0600);
  for (int i = 0; i < COUNT(paths); i++) {
    int fd = open(paths[i], O_RDONLY);
    LE(0, fd);
    EQ(uv_tty_init(L, &other, fd, 1), UV_EINVAL);
    OK(close(fd));
    EQ(uv_tty_init(L, &other, fd, 1), UV_EINVAL);
  }
  open_in_each_access_mode();
}
static void tty_file(void) { with_controlling_terminal(refuse_files); }

/* A slave is opened anew, so that others who share it keep blocking. A master cannot be. */
static void tty_pty(void) {
  open_pty();
  int shared = dup(slave);
  OK(uv_tty_init(L, &terminal, slave, 0) || uv_tty_init(L, &other, master, 0));
  EXPECT_ACCESS(&terminal, 1, 1);
  EXPECT_ACCESS(&other, 1, 1);
  OK(terminal.flags & BLOCKING_WRITES);
  CHECK(other.flags & BLOCKING_WRITES);
  CHECK(fd_of(&terminal) != slave && is_nonblocking(fd_of(&terminal)));
  CHECK(is_cloexec(fd_of(&terminal)) && !is_nonblocking(shared));
  CHECK(fd_of(&other) == master && !is_nonblocking(master));
  OK(close(slave) || close(master));
  end_case();
}

/* A terminal gives short reads with more to come, and hangs up before all has been read. */
static size_t received;
static void* feed_and_hang_up(void* unused) {
  for (int i = 0; i < 8; i++) EQ(write(slave, pattern_from(i * 8192), 8192), 8192);
  OK(close(slave));
  return NULL;
}
static void compare_until_end(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  take_back(buffer);
  if (count < 0) {
    CHECK(count == UV_EOF || count == UV_EIO);
    close_noted(stream);
    return;
  }
  OK(memcmp(buffer->base, pattern_from(received), count));
  received += count;
}
static void read_master(void) {
  open_pty();
  struct termios raw = settings();
  cfmakeraw(&raw);
  OK(tcsetattr(slave, TCSANOW, &raw));
  pattern_from(0);
  received = 0;
  OK(uv_tty_init(L, &terminal, master, 0));
  OK(uv_read_start(STREAM(&terminal), lend_space, compare_until_end));
}
static void tty_pty_partial(void) {
  for (int round = 0; round < 10; round++) {
    pthread_t feeder;
    read_master();
    OK(pthread_create(&feeder, NULL, feed_and_hang_up, NULL));
    expect_events("close");
    OK(pthread_join(feeder, NULL));
    EQ(received, 8 * 8192);
  }
  end_case();
}
static void drained_before_the_end(void) {
  read_master();
  OK(fcntl(slave, F_SETFL, O_NONBLOCK));
  ssize_t written = write(slave, pattern_from(0), 1 << 15);
  LE(1, written);
  OK(close(slave));
  expect_events("close");
  EQ(received, written);
  end_case();
}

static void each_mode_sets_its_flags(void) {
  open_terminal();
  struct termios original = settings();
  original.c_iflag |= BRKINT | INPCK | ISTRIP;
  original.c_oflag &= ~ONLCR;
  original.c_cc[VMIN] = 5;
  original.c_cc[VTIME] = 3;
  OK(tcsetattr(slave, TCSANOW, &original));
  struct termios raw = original, binary = original;
  raw.c_iflag &= ~(IXON | ISTRIP | INPCK | ICRNL | BRKINT);
  raw.c_lflag &= ~(ISIG | IEXTEN | ICANON | ECHO);
  raw.c_oflag |= ONLCR;
  raw.c_cc[VMIN] = 1;
  raw.c_cc[VTIME] = 0;
  cfmakeraw(&binary);

  struct { uv_tty_mode_t mode; struct termios wanted; } modes[] = {
    {UV_TTY_MODE_NORMAL, original}, {UV_TTY_MODE_RAW, raw},
    {UV_TTY_MODE_IO, binary}, {UV_TTY_MODE_RAW_VT, raw}};
  for (int from = 0; from < COUNT(modes); from++) {
    for (int to = 0; to < COUNT(modes); to++) {
      OK(uv_tty_set_mode(&terminal, modes[from].mode));
      OK(uv_tty_set_mode(&terminal, modes[to].mode));
      CHECK(settings_are(modes[to].wanted));
    }
  }
  end_case();
}

static void unknown_mode_is_refused(void) {
  open_terminal();
  struct termios original = settings();
  EQ(uv_tty_set_mode(&terminal, (uv_tty_mode_t) 42), UV_EINVAL);
  EQ(uv_tty_set_mode(&terminal, (uv_tty_mode_t) -1), UV_EINVAL);
  CHECK(settings_are(original));
  end_case();
}

static void changing_mode_keeps_typed_input(void) {
  open_terminal();
  put(master, "ahead");
  expect_bytes(master, "ahead"); /* The echo shows that the terminal has it. */
  OK(uv_tty_set_mode(&terminal, UV_TTY_MODE_RAW));
  OK(read_noted(&terminal));
  expect_events("read:ahead");
  end_case();
}

static void reset_and_close_restore_the_first_settings(void) {
  open_terminal();
  struct termios original = settings();
  OK(uv_tty_reset_mode());
  OK(uv_tty_set_mode(&terminal, UV_TTY_MODE_RAW));
  OK(uv_tty_reset_mode());
  CHECK(settings_are(original));
  OK(uv_tty_set_mode(&terminal, UV_TTY_MODE_IO));
  CHECK(!settings_are(original));
  int number = fd_of(&terminal);
  uv_close(HANDLE(&terminal), NULL);
  CHECK(settings_are(original));

  /* After the close, a reset must leave alone whatever has taken the number. */
  EQ(dup2(slave, number), number);
  original.c_lflag &= ~ECHO;
  OK(tcsetattr(slave, TCSANOW, &original));
  OK(uv_tty_reset_mode());
  CHECK(settings_are(original));
  end_case();
}

static void window_size_is_read_each_time(void) {
  int width, height;
  open_terminal();
  for (int size = 0; size < 3; size++) {
    OK(ioctl(master, TIOCSWINSZ, &(struct winsize) {.ws_row = size, .ws_col = 100 * size}));
    OK(uv_tty_get_winsize(&terminal, &width, &height));
    CHECK(width == 100 * size && height == size);
  }
  end_case();
}

static void a_pipe_is_taken_but_has_no_modes(void) {
  int fds[2], size;
  OK(pipe(fds) || uv_tty_init(L, &terminal, fds[0], 1));
  EQ(uv_tty_set_mode(&terminal, UV_TTY_MODE_RAW), UV_ENOTTY);
  OK(uv_tty_set_mode(&terminal, UV_TTY_MODE_NORMAL));
  EQ(uv_tty_get_winsize(&terminal, &size, &size), UV_ENOTTY);
  EQ(uv_listen(STREAM(&terminal), 1, note_connection), UV_EINVAL);
  OK(read_noted(&terminal));
  put(fds[1], "piped");
  expect_events("read:piped");
  end_case();
}

static void long_output_waits_for_the_reader(void) {
  open_terminal();
  OK(uv_tty_set_mode(&terminal, UV_TTY_MODE_IO));
  OK(write_buffer(&terminal, pattern(0, 1 << 18)));
  LE(1, terminal.write_queue_size);
  expect_pattern(master, 0, 1 << 18);
  expect_events("write");
  end_case();
}

static void hang_up_ends_the_read(void) {
  open_terminal();
  OK(uv_read_start(STREAM(&terminal), lend_space, compare_until_end));
  expect_silence();
  OK(close(master));
  expect_events("close");
  end_case();
}

static void virtual_terminal_state_is_for_windows(void) {
  uv_tty_vtermstate_t state;
  uv_tty_set_vterm_state(UV_TTY_SUPPORTED);
  EQ(uv_tty_get_vterm_state(&state), UV_ENOTSUP);
}

static void expect_descriptor_until_close(void* handle) {
  int fd = fd_of(handle);
  CHECK(is_open(fd));
  uv_close(handle, NULL);
  EQ(uv_fileno(handle, &fd), UV_EBADF);
}
static void handle_fileno(void) {
  uv_idle_t idle;
  uv_tcp_t tcp;
  uv_udp_t udp;
  uv_pipe_t pipe;
  uv_poll_t watcher;
  int fd;
  open_pty();
  OK(uv_idle_init(L, &idle) || uv_tcp_init(L, &tcp));
  OK(uv_udp_init(L, &udp) || uv_pipe_init(L, &pipe, 0));
  EQ(uv_fileno(HANDLE(&idle), &fd), UV_EINVAL);
  EQ(uv_fileno(HANDLE(&tcp), &fd), UV_EBADF);
  EQ(uv_fileno(HANDLE(&udp), &fd), UV_EBADF);
  EQ(uv_fileno(HANDLE(&pipe), &fd), UV_EBADF);
  OK(uv_tcp_bind(&tcp, ip(V4, 0), 0) || uv_udp_bind(&udp, ip(V4, 0), 0));
  OK(uv_pipe_bind(&pipe, "socket") || uv_poll_init(L, &watcher, master));
  OK(uv_tty_init(L, &terminal, open(ptsname(master), O_RDONLY | O_NOCTTY), 0));
  EXPECT_ACCESS(&terminal, 1, 0);

  void* handles[] = {&tcp, &udp, &pipe, &terminal, &watcher};
  uv_handle_type types[] = {UV_TCP, UV_UDP, UV_NAMED_PIPE, UV_TTY, UV_TTY};
  for (int i = 0; i < COUNT(handles); i++) {
    EQ(uv_guess_handle(fd_of(handles[i])), types[i]);
    expect_descriptor_until_close(handles[i]);
  }
  EXPECT_ACCESS(&terminal, 0, 0);
  end_case();
}

static void guess_handle_knows_each_kind(void) {
  int fds[2];
  OK(pipe(fds));
  EQ(uv_guess_handle(fds[0]), UV_NAMED_PIPE);
  EQ(uv_guess_handle(creat("file", 0600)), UV_FILE);
  EQ(uv_guess_handle(open("/dev/null", O_RDONLY)), UV_FILE);
  EQ(uv_guess_handle(open(".", O_RDONLY)), UV_UNKNOWN_HANDLE);
  EQ(uv_guess_handle(socket(AF_UNIX, SOCK_DGRAM, 0)), UV_UNKNOWN_HANDLE);
  EQ(uv_guess_handle(socket(AF_UNIX, SOCK_SEQPACKET, 0)), UV_UNKNOWN_HANDLE);
  EQ(uv_guess_handle(999), UV_UNKNOWN_HANDLE);
  EQ(uv_guess_handle(socket_at(V6, SOCK_STREAM)), UV_TCP);
  EQ(uv_guess_handle(socket_at(V6, SOCK_DGRAM)), UV_UDP);
}

static const struct test_case cases[] = {
  CASE(tty),
  CASE(tty_file),
  CASE(tty_pty),
  CASE(tty_pty_partial),
  CASE(drained_before_the_end),
  CASE(each_mode_sets_its_flags),
  CASE(unknown_mode_is_refused),
  CASE(changing_mode_keeps_typed_input),
  CASE(reset_and_close_restore_the_first_settings),
  CASE(window_size_is_read_each_time),
  CASE(a_pipe_is_taken_but_has_no_modes),
  CASE(long_output_waits_for_the_reader),
  CASE(hang_up_ends_the_read),
  CASE(virtual_terminal_state_is_for_windows),
  CASE(handle_fileno),
  CASE(guess_handle_knows_each_kind),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
