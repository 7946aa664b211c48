/* The descriptors of a child. */
#include "children.h"

static struct child child;
static struct channel input, output, errors;

#define TALKER SHELL("echo out; echo error >&2; exit 1")

static int create(const char* path) {
  int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  LE(0, fd);
  return fd;
}

/* Puts a file in place of a standard descriptor.  Failures go unheard until it is put back. */
static int divert(int fd, const char* path) {
  int original = fcntl(fd, F_DUPFD_CLOEXEC, 3);
  EQ(dup2(create(path), fd), fd);
  return original;
}

/* A descriptor's target in /proc, as the child sees it, or "" if it is closed. */
#define DESCRIBE(fd) "echo \"$(readlink /proc/$$/fd/" #fd ")\";"

BY_BOTH_ROUTES(spawn_stdout) {
  OK(SPAWN(&child, TALKER, STDIO(IGNORED, FROM_CHILD(&output))));
  CHECK(uv_is_readable(STREAM(&output)) && !uv_is_writable(STREAM(&output)));
  SAME_TEXT(read_to_end(&output), "out\n");
  expect_end(&child, 1, 0);
}

BY_BOTH_ROUTES(spawn_stdout_to_file) {
  int file = create("log");
  OK(SPAWN(&child, TALKER, STDIO(IGNORED, inherit(file))));
  expect_end(&child, 1, 0);
  put(file, "parent");
  SAME_TEXT(text_in("log"), "out\nparent");
}

BY_BOTH_ROUTES(spawn_stdout_and_stderr_to_file) {
  int file = create("log");
  OK(SPAWN(&child, TALKER, STDIO(IGNORED, inherit(file), inherit(file))));
  expect_end(&child, 1, 0);
  SAME_TEXT(text_in("log"), "out\nerror\n");
}

BY_BOTH_ROUTES(spawn_stdout_and_stderr_to_file2) {
  int original = divert(2, "log");
  int result = SPAWN(&child, TALKER, STDIO(IGNORED, inherit(2), inherit(2)));
  EQ(dup2(original, 2), 2);
  OK(result);
  expect_end(&child, 1, 0);
  SAME_TEXT(text_in("log"), "out\nerror\n");
}

BY_BOTH_ROUTES(spawn_stdout_and_stderr_to_file_swap) {
  divert(1, "one");
  int original = divert(2, "two");
  int result = SPAWN(&child, TALKER, STDIO(IGNORED, inherit(2), inherit(1)));
  EQ(dup2(original, 2), 2);
  OK(result);
  expect_end(&child, 1, 0);
  SAME_TEXT(text_in("one"), "error\n");
  SAME_TEXT(text_in("two"), "out\n");
}

static void expect_echo(const char* message) {
  tell(&input, text(message));
  release(&input);
  SAME_TEXT(read_to_end(&output), message);
  expect_end(&child, 0, 0);
}

BY_BOTH_ROUTES(spawn_stdin) {
  OK(SPAWN(&child, PROGRAM("cat"), STDIO(TO_CHILD(&input), FROM_CHILD(&output))));
  CHECK(uv_is_writable(STREAM(&input)) && !uv_is_readable(STREAM(&input)));
  expect_echo("there and back");
}

BY_BOTH_ROUTES(spawn_and_ping) {
  OK(SPAWN(&child, PROGRAM("cat"), STDIO(TO_CHILD(&input), FROM_CHILD(&output))));
  OK(uv_process_kill(&child.process, 0));
  run_for(5);
  OK(child.exits);
  expect_echo("ping");
}

/* Both of the child's outputs are one stream of ours. */
BY_BOTH_ROUTES(spawn_same_stdout_stderr) {
  static uv_pipe_t shared;
  int peer = open_unix(&shared, SOCK_STREAM, 0);
  OK(SPAWN(&child, SHELL("cat; echo error >&2"),
           STDIO(TO_CHILD(&input), inherit_stream(&shared), inherit_stream(&shared))));
  OK(uv_process_kill(&child.process, 0));
  tell(&input, text("out\n"));
  release(&input);
  expect_bytes(peer, "out\nerror\n");
  expect_end(&child, 0, 0);
}

BY_BOTH_ROUTES(spawn_stdio_greater_than_3) {
  OK(SPAWN(&child, SHELL("echo fourth >&3"),
           STDIO(IGNORED, IGNORED, IGNORED, FROM_CHILD(&output))));
  SAME_TEXT(read_to_end(&output), "fourth\n");
  expect_end(&child, 0, 0);
}

BY_BOTH_ROUTES(spawn_ignored_stdio) {
  OK(SPAWN(&child, SHELL("seen=$(readlink /proc/$$/fd/0 /proc/$$/fd/1 /proc/$$/fd/2) && cat && "
                         "echo out && echo error >&2 && echo $seen > seen")));
  expect_end(&child, 0, 0);
  SAME_TEXT(text_in("seen"), "/dev/null /dev/null /dev/null\n");
}

BY_BOTH_ROUTES(spawn_and_kill_with_std) {
  OK(SPAWN(&child, SLEEPER, STDIO(TO_CHILD(&input), FROM_CHILD(&output), FROM_CHILD(&errors))));
  tell(&input, text("never read"));
  release(&input);
  OK(uv_process_kill(&child.process, SIGTERM));
  SAME_TEXT(read_to_end(&output), "");
  SAME_TEXT(read_to_end(&errors), "");
  expect_end(&child, 0, SIGTERM);
}

BY_BOTH_ROUTES(spawn_closed_process_io) {
  uv_stdio_container_t pipe = TO_CHILD(&input);
  OK(close(0));
  OK(SPAWN(&child, SHELL("read status; exit $status"), STDIO(pipe)));
  tell(&input, text("5\n"));
  expect_end(&child, 5, 0);
}

BY_BOTH_ROUTES(spawn_fs_open) {
  char script[128];
  uv_fs_t request;
  int hidden = uv_fs_open(NULL, &request, "/dev/null", UV_FS_O_RDWR, 0, NULL);
  int passed = dup(uv_get_osfhandle(hidden));
  LE(3, hidden);
  snprintf(script, sizeof script, "for n in %d %d; do [ -e /proc/$$/fd/$n ]; echo $?; done",
           hidden, passed);
  SAME_TEXT(OUTPUT_OF(SHELL(script)), "1\n0\n");
}

BY_BOTH_ROUTES(spawn_inherit_streams) {
  static uv_pipe_t child_input, child_output;
  uv_pipe_t* handles[] = {&child_input, &input.pipe, &output.pipe, &child_output};
  char bytes[2000];
  int ends[4];
  OK(uv_pipe(ends, 0, 0));
  OK(uv_pipe(ends + 2, 0, 0));
  for (int i = 0; i < COUNT(handles); i++) {
    OK(uv_pipe_init(L, handles[i], 0));
    OK(uv_pipe_open(handles[i], ends[i]));
    EQ(uv_is_readable(STREAM(handles[i])), i % 2 == 0);
    EQ(uv_is_writable(STREAM(handles[i])), i % 2 == 1);
  }
  OK(SPAWN(&child, PROGRAM("cat"),
           STDIO(inherit_stream(&child_input), inherit_stream(&child_output))));
  release(&child_input);
  release(&child_output);
  run_for(10); /* Time for a child with a non-blocking input to give up. */
  for (int i = 0; i < COUNT(bytes); i++) bytes[i] = i;
  tell(&input, uv_buf_init(bytes, sizeof bytes));
  release(&input);
  OK(memcmp(read_to_end(&output), bytes, sizeof bytes));
  EQ(output.length, sizeof bytes);
  expect_end(&child, 0, 0);
}

static void ignore_connection(uv_stream_t* server, int status) {}
BY_BOTH_ROUTES(spawn_tcp_server) {
  static uv_tcp_t server;
  struct sockaddr_in address;
  struct stat facts;
  char want[64];
  OK(uv_ip4_addr("127.0.0.1", 0, &address));
  OK(uv_tcp_init_ex(L, &server, AF_INET));
  OK(uv_tcp_bind(&server, (struct sockaddr*) &address, 0));
  OK(fstat(fd_of(&server), &facts));
  snprintf(want, sizeof want, "socket:[%lu]\n", (unsigned long) facts.st_ino);
  OK(SPAWN(&child, SHELL(DESCRIBE(3)),
           STDIO(inherit(0), FROM_CHILD(&output), inherit(2), inherit(fd_of(&server)))));
  SAME_TEXT(read_to_end(&output), want);
  expect_end(&child, 0, 0);

  /* The other half: a process that was handed the bound socket can listen on it. */
  int handed = fd_of(&server);
  pid_t pid = fork_watched();
  if (pid == 0) {
    static uv_loop_t loop;
    static uv_tcp_t adopted;
    OK(uv_loop_init(&loop));
    OK(uv_tcp_init(&loop, &adopted));
    OK(uv_tcp_open(&adopted, handed));
    OK(uv_listen(STREAM(&adopted), SOMAXCONN, ignore_connection));
    _exit(0);
  }
  expect_clean_exit(pid);
  dial(address_of(handed));
}

/* A conversation in two rounds, with a shell and then with a child that uses the library. */

static void converse(void) {
  start_gathering(&output);
  for (size_t round = 1; round <= 2; round++) {
    RUN_UNTIL(output.length >= round * strlen("question\n"));
    tell(&input, text("answer\n"));
  }
  RUN_UNTIL(output.ended);
  SAME_TEXT(output.text, "question\nquestion\n");
  release(&input);
  release(&output);
}

/* Two handles on each of descriptors 0 and 1, used in turn. */
static void ask_through_the_library(void) {
  static struct channel readers[2], writers[2];
  const char* pieces[] = {"qu", "est", "ion", "\n"};
  OK(uv_loop_fork(L));
  for (int round = 0; round < 2; round++) {
    for (int fd = 0; fd <= 1; fd++) {
      uv_pipe_t* pipe = &(fd == 0 ? readers : writers)[round].pipe;
      EQ(uv_guess_handle(fd), UV_NAMED_PIPE);
      OK(uv_pipe_init(L, pipe, 0));
      OK(uv_pipe_open(pipe, fd));
    }
  }
  for (int round = 0; round < 2; round++) {
    uv_unref(HANDLE(writers + round));
    for (int i = 0; i < COUNT(pieces); i++) tell(writers + round, text(pieces[i]));
    start_gathering(readers + round);
    RUN_UNTIL(readers[round].length > 0);
    SAME_TEXT(readers[round].text, "answer\n");
    OK(uv_read_stop(STREAM(readers + round)));
  }
  close_loop(L);
  CHECK(fcntl(0, F_GETFD) >= 0 && fcntl(1, F_GETFD) >= 0);
}

static void converse_over_pipes(int flags) {
  OK(SPAWN(&child,
           SHELL("[ -S /dev/fd/0 ] && [ -S /dev/fd/1 ] || exit 1; for round in 1 2; do "
                 "printf ques; echo tion; read reply; [ $reply = answer ] || exit 2; done"),
           STDIO(new_pipe(&input, UV_READABLE_PIPE | flags),
                 new_pipe(&output, UV_WRITABLE_PIPE | flags), inherit(2))));
  converse();
  expect_end(&child, 0, 0);

  memset(&output, 0, sizeof output);
  int far_ends[] = {open_unix(&input.pipe, SOCK_STREAM, 0),
                    open_unix(&output.pipe, SOCK_STREAM, 0)};
  pid_t pid = fork_watched();
  if (pid == 0) {
    for (int fd = 0; fd <= 1; fd++) EQ(dup2(far_ends[fd], fd), fd);
    ask_through_the_library();
    _exit(0);
  }
  for (int fd = 0; fd <= 1; fd++) OK(close(far_ends[fd]));
  converse();
  expect_clean_exit(pid);
}
BY_BOTH_ROUTES(stdio_over_pipes) { converse_over_pipes(0); }
BY_BOTH_ROUTES(stdio_emulate_iocp) { converse_over_pipes(UV_OVERLAPPED_PIPE); }

BY_BOTH_ROUTES(one_pipe_can_carry_both_directions) {
  OK(SPAWN(&child, SHELL("read word; echo got $word >&0"),
           STDIO(new_pipe(&input, UV_READABLE_PIPE | UV_WRITABLE_PIPE))));
  EQ(fcntl(fd_of(&input), F_GETFD), FD_CLOEXEC);
  CHECK(fcntl(fd_of(&input), F_GETFL) & O_NONBLOCK);
  tell(&input, text("this\n"));
  SAME_TEXT(read_to_end(&input), "got this\n");
  expect_end(&child, 0, 0);
}

BY_BOTH_ROUTES(input_larger_than_any_buffer_arrives_whole) {
  static char zeros[3000000];
  OK(SPAWN(&child, PROGRAM("wc", "-c"), STDIO(TO_CHILD(&input), FROM_CHILD(&output))));
  tell(&input, uv_buf_init(zeros, sizeof zeros));
  release(&input);
  SAME_TEXT(read_to_end(&output), "3000000\n");
  expect_end(&child, 0, 0);
}

static void expect_output_first(uv_process_t* process, int64_t status, int signal) {
  SAME_TEXT(output.text, "out\n");
  note_exit(process, status, signal);
}
SCENARIO(output_is_delivered_before_an_exit_of_the_same_turn) {
  OK(SPAWN(&child, TALKER, STDIO(IGNORED, FROM_CHILD(&output)), .exit_cb = expect_output_first));
  await_death(child.process.pid);
  start_gathering(&output);
  expect_end(&child, 1, 0);
}

/* Sources and targets overlap: each descriptor is wanted where another one is now. */
BY_BOTH_ROUTES(descriptors_can_be_permuted) {
  enum { FIRST = 40, FILES = 6 };
  const int sources[FILES] = {1, 2, 0, 3, 5, 4};
  uv_stdio_container_t stdio[FIRST + FILES] = {[1] = FROM_CHILD(&output), [2] = inherit(2)};
  for (int i = 0; i < FILES; i++) {
    char name[] = {'a' + i, '\0'};
    make_file(name, name, 0600);
    int fd = open(name, O_RDONLY);
    EQ(dup3(fd, FIRST + i, O_CLOEXEC), FIRST + i);
    OK(close(fd));
    stdio[FIRST + i] = inherit(FIRST + sources[i]);
  }
  OK(SPAWN(&child, SHELL("for n in 0 1 2 3 4 5; do cat /proc/$$/fd/4$n; done"), .stdio = stdio,
           .stdio_count = COUNT(stdio)));
  SAME_TEXT(read_to_end(&output), "bcadfe");
  expect_end(&child, 0, 0);
  for (int i = 0; i < FILES; i++) EQ(fcntl(FIRST + i, F_GETFD), FD_CLOEXEC);
}

/* The descriptor through which a child reports a failed exec must not be among those replaced. */
BY_BOTH_ROUTES(failure_is_reported_however_many_descriptors_are_passed) {
  uv_stdio_container_t stdio[64];
  int file = create("log");
  for (int i = 0; i < COUNT(stdio); i++) stdio[i] = inherit(file);
  EQ(SPAWN_ERROR(PROGRAM("./missing"), .stdio = stdio, .stdio_count = COUNT(stdio)), UV_ENOENT);
  SAME_TEXT(text_in("log"), "");
}

BY_BOTH_ROUTES(standard_descriptors_of_a_child_block) {
  int ends[2];
  OK(pipe2(ends, O_NONBLOCK | O_CLOEXEC));
  int other = open("/dev/null", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  OK(SPAWN(&child, PROGRAM("true"), STDIO(inherit(ends[0]), IGNORED, IGNORED, inherit(other))));
  expect_end(&child, 0, 0);
  OK(fcntl(ends[0], F_GETFL) & O_NONBLOCK);
  CHECK(fcntl(other, F_GETFL) & O_NONBLOCK);
}

static void ignore_change(uv_fs_event_t* handle, const char* name, int events, int status) {}
BY_BOTH_ROUTES(child_gets_no_descriptor_of_the_library) {
  static uv_fs_event_t watcher;
  uv_fs_t listing;
  for (int fd = 3; fd < 1024; fd++) fcntl(fd, F_SETFD, FD_CLOEXEC); /* Whatever we inherited. */
  OK(uv_fs_event_init(L, &watcher));
  OK(uv_fs_event_start(&watcher, ignore_change, ".", 0));
  OK(uv_fs_opendir(NULL, &listing, ".", NULL));
  OK(SPAWN(&child, PROGRAM("cat"), STDIO(TO_CHILD(&input), FROM_CHILD(&output))));
  SAME_TEXT(OUTPUT_OF(SHELL("ls /proc/$$/fd; :")), "0\n1\n2\n");
  expect_echo("unaffected");
  OK(uv_fs_closedir(NULL, &listing, listing.ptr, NULL));
}

BY_BOTH_ROUTES(disable_stdio_inheritance_hides_descriptors_unless_they_are_passed) {
  EQ(dup2(open("/dev/zero", O_RDONLY | O_CLOEXEC), 9), 9);
  SAME_TEXT(OUTPUT_OF(SHELL(DESCRIBE(9))), "/dev/zero\n");
  uv_disable_stdio_inheritance();
  for (int fd = 0; fd <= 2; fd++) EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
  SAME_TEXT(OUTPUT_OF(SHELL(DESCRIBE(9) "[ -e /proc/$$/fd/2 ]")), "\n");
}

static int buffer_size(int fd, int which) {
  int size;
  socklen_t length = sizeof size;
  OK(getsockopt(fd, SOL_SOCKET, which, &size, &length));
  return size;
}
SCENARIO(socket_buffers_are_never_shrunk) {
  int plain[2];
  OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, plain));
  OK(SPAWN(&child, PROGRAM("true"), STDIO(TO_CHILD(&input))));
  LE(buffer_size(plain[0], SO_SNDBUF), buffer_size(fd_of(&input), SO_SNDBUF));
  LE(buffer_size(plain[0], SO_RCVBUF), buffer_size(fd_of(&input), SO_RCVBUF));
  expect_end(&child, 0, 0);
}

/* Node.js reads from these pipes whether or not the child started. */
BY_BOTH_ROUTES(pipes_of_a_child_that_never_started_are_open_and_empty) {
  EQ(SPAWN_ERROR(PROGRAM("./missing"), STDIO(IGNORED, FROM_CHILD(&output))), UV_ENOENT);
  SAME_TEXT(read_to_end(&output), "");
}

BY_BOTH_ROUTES(unusable_stdio_is_refused_and_nothing_leaks) {
  static uv_tcp_t unopened;
  uv_stdio_container_t not_a_pipe = {.flags = UV_CREATE_PIPE, .data.stream = STREAM(&unopened)};
  OK(uv_tcp_init(L, &unopened));
  SAME_TEXT(OUTPUT_OF(PROGRAM("true")), "");
  int kept = create("kept"), descriptors = descriptors_in_use();
  uv_stdio_container_t unusable[] = {not_a_pipe, inherit_stream(&unopened), inherit(-1)};
  for (int i = 0; i < COUNT(unusable); i++) {
    EQ(SPAWN_ERROR(PROGRAM("true"), STDIO(TO_CHILD(&input), inherit(kept), unusable[i])),
       UV_EINVAL);
    release(&input);
  }
  EQ(SPAWN_ERROR(PROGRAM("true"), STDIO(inherit(kept), inherit(900))), UV_EBADF);
  EQ(descriptors_in_use(), descriptors);
}

static const struct test_case cases[] = {
  CASE(spawn_stdout),
  CASE(spawn_stdout_to_file),
  CASE(spawn_stdout_and_stderr_to_file),
  CASE(spawn_stdout_and_stderr_to_file2),
  CASE(spawn_stdout_and_stderr_to_file_swap),
  CASE(spawn_stdin),
  CASE(spawn_and_ping),
  CASE(spawn_same_stdout_stderr),
  CASE(spawn_stdio_greater_than_3),
  CASE(spawn_ignored_stdio),
  CASE(spawn_and_kill_with_std),
  CASE(spawn_closed_process_io),
  CASE(spawn_fs_open),
  CASE(spawn_inherit_streams),
  CASE(spawn_tcp_server),
  CASE(stdio_over_pipes),
  CASE(stdio_emulate_iocp),
  CASE(one_pipe_can_carry_both_directions),
  CASE(input_larger_than_any_buffer_arrives_whole),
  CASE(output_is_delivered_before_an_exit_of_the_same_turn),
  CASE(descriptors_can_be_permuted),
  CASE(failure_is_reported_however_many_descriptors_are_passed),
  CASE(standard_descriptors_of_a_child_block),
  CASE(child_gets_no_descriptor_of_the_library),
  CASE(disable_stdio_inheritance_hides_descriptors_unless_they_are_passed),
  CASE(socket_buffers_are_never_shrunk),
  CASE(pipes_of_a_child_that_never_started_are_open_and_empty),
  CASE(unusable_stdio_is_refused_and_nothing_leaks),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
