/* Opening, reading, writing and closing files. */
#include "files.h"

#define LARGEST_TRANSFER 0x7ffff000

IN_BOTH_FORMS(fs_file_noent) {
  EQ(FS(open, "missing", UV_FS_O_RDONLY, 0), UV_ENOENT);
  SAME_TEXT(req.path, "missing");
}

IN_BOTH_FORMS(fs_file_nametoolong) {
  EQ(FS(open, name_of_length(65536), UV_FS_O_RDONLY, 0), UV_ENAMETOOLONG);
}

IN_BOTH_FORMS(fs_file_loop) {
  OK(FS(symlink, "ring", "ring", 0));
  EQ(FS(open, "ring", UV_FS_O_RDONLY, 0), UV_ELOOP);
}

static void life_of_a_file(int extra_flags) {
  int fd = FS(open, "draft", UV_FS_O_WRONLY | UV_FS_O_CREAT | extra_flags, 0640);
  LE(0, fd);
  EQ(facts_of("draft").st_mode, S_IFREG | 0640);
  EQ(write_text(fd, "first second", -1), 12);
  OK(FS(fdatasync, fd));
  OK(FS(fsync, fd));
  OK(FS(close, fd));
  EQ(fcntl(fd, F_GETFD), -1);
  OK(FS(rename, "draft", "final"));
  LE(0, fd = FS(open, "final", UV_FS_O_RDWR | extra_flags, 0));
  SAME_TEXT(req.path, "final");
  SAME_TEXT(read_text(fd, -1), "first second");
  OK(FS(ftruncate, fd, 5));
  OK(FS(close, fd));
  LE(0, fd = FS(open, "final", UV_FS_O_RDONLY | extra_flags, 0));
  SAME_TEXT(read_text(fd, -1), "first");
  OK(FS(close, fd));
  OK(FS(unlink, "final"));
  OK(entries_in("."));
  clean_request();
}

static void fs_file_sync(void) {
  umask(022);
  life_of_a_file(0);
  life_of_a_file(UV_FS_O_FILEMAP);
}

SCENARIO(fs_file_async) {
  umask(022);
  form_callback = note_request;
  life_of_a_file(0);
  OK(uv_loop_alive(L));
}

IN_BOTH_FORMS(fs_file_write_null_buffer) {
  uv_buf_t nothing = uv_buf_init(NULL, 0);
  int fd = open_new("file", "");
  OK(FS(write, fd, &nothing, 1, -1));
  OK(FS(write, fd, &nothing, 1, 10));
  OK(facts_of("file").st_size);
}

IN_BOTH_FORMS(fs_file_open_append) {
  make_file("file", "one", 0600);
  int fd = FS(open, "file", UV_FS_O_RDWR | UV_FS_O_APPEND, 0);
  EQ(write_text(fd, " two", -1), 4);
  SAME_TEXT(read_text(fd, 0), "one two");
}

IN_BOTH_FORMS(fs_file_pos_after_op_with_offset) {
  int fd = open_new("file", "......");
  EQ(lseek(fd, 1, SEEK_SET), 1);
  EQ(write_text(fd, "ab", 0), 2);
  EQ(write_text(fd, "cd", 3), 2);
  EQ(lseek(fd, 0, SEEK_CUR), 1);
  SAME_TEXT(read_text(fd, 0), "ab.cd.");
  EQ(lseek(fd, 0, SEEK_CUR), 1);
}

IN_BOTH_FORMS(fs_open_dir) {
  int fd = FS(open, ".", UV_FS_O_RDONLY, 0);
  LE(0, fd);
  CHECK(req.ptr == NULL);
  SAME_TEXT(req.path, ".");
  OK(FS(close, fd));
}

IN_BOTH_FORMS(fs_read_dir) {
  char space[2];
  uv_buf_t buffer = uv_buf_init(space, sizeof space);
  int fd = FS(open, ".", UV_FS_O_RDONLY | UV_FS_O_DIRECTORY, 0);
  EQ(FS(read, fd, &buffer, 1, 0), UV_EISDIR);
}

IN_BOTH_FORMS(fs_read_bufs) {
  char space[600];
  uv_buf_t buffers[] = {uv_buf_init(space, 300), uv_buf_init(space + 300, 300)};
  int fd = open_patterned("file", 500);
  EQ(FS_REFUSAL(read, fd, NULL, 0, 0), UV_EINVAL);
  EQ(FS_REFUSAL(read, fd, NULL, 1, 0), UV_EINVAL);
  EQ(FS_REFUSAL(read, fd, buffers, 0, 0), UV_EINVAL);
  for (int offset = 0; offset < 500; offset += 150) {
    EQ(FS(read, fd, buffers, 2, offset), 500 - offset);
    OK(memcmp(space, patterned_bytes() + offset, 500 - offset));
  }
}

IN_BOTH_FORMS(fs_read_file_eof) {
  int fd = open_new("file", "short");
  SAME_TEXT(read_text(fd, -1), "short");
  SAME_TEXT(read_text(fd, -1), "");
  SAME_TEXT(read_text(fd, 5), "");
  SAME_TEXT(read_text(fd, 5000), "");
}

IN_BOTH_FORMS(fs_read_write_null_arguments) {
  uv_buf_t nothing = uv_buf_init(NULL, 0);
  int fd = open_new("file", "");
  EQ(FS_REFUSAL(read, fd, NULL, 0, -1), UV_EINVAL);
  EQ(FS_REFUSAL(read, fd, &nothing, 0, -1), UV_EINVAL);
  EQ(FS_REFUSAL(write, fd, NULL, 0, -1), UV_EINVAL);
  EQ(FS_REFUSAL(write, fd, NULL, 1, -1), UV_EINVAL);
  EQ(FS_REFUSAL(write, fd, &nothing, 0, -1), UV_EINVAL);
}

IN_BOTH_FORMS(fs_write_multiple_bufs) {
  uv_buf_t out[] = {text("head,"), text("tail")};
  int fd = open_new("file", "");
  EQ(FS(write, fd, out, 2, 0), 9);
  OK(lseek(fd, 0, SEEK_CUR));
  for (int offset = -1; offset <= 0; offset++) {
    char head[6] = "", tail[5] = "";
    uv_buf_t in[] = {uv_buf_init(head, 5), uv_buf_init(tail, 4)};
    EQ(FS(read, fd, in, 2, offset), 9);
    SAME_TEXT(head, "head,");
    SAME_TEXT(tail, "tail");
    SAME_TEXT(read_text(fd, offset < 0 ? -1 : 9), "");
  }
}

/* Far more buffers than one system call takes. */

enum { PIECES = 60000, PIECE = 11, TOTAL = PIECES * PIECE };
static uv_buf_t pieces[PIECES];
static char arrived[TOTAL];

static void cut_up(const char* bytes) {
  for (int i = 0; i < PIECES; i++) pieces[i] = uv_buf_init((char*) bytes + i * PIECE, PIECE);
}

static void write_and_read_pieces(int64_t offset) {
  int start = offset < 0 ? 0 : offset;
  int fd = open_patterned("file", start);
  cut_up(patterned_bytes() + start);
  EQ(FS(write, fd, pieces, PIECES, offset), TOTAL);
  EQ(lseek(fd, 0, SEEK_CUR), offset < 0 ? TOTAL : 0);
  expect_contents("file", patterned_bytes(), start + TOTAL);
  SAME_TEXT(read_text(fd, offset < 0 ? -1 : start + TOTAL), "");
  OK(lseek(fd, 0, SEEK_SET));
  cut_up(arrived);
  EQ(FS(read, fd, pieces, PIECES, offset), IOV_MAX * PIECE);
  OK(memcmp(arrived, patterned_bytes() + start, IOV_MAX * PIECE));
}
IN_BOTH_FORMS(fs_write_alotof_bufs) { write_and_read_pieces(-1); }
IN_BOTH_FORMS(fs_write_alotof_bufs_with_offset) { write_and_read_pieces(17); }

/* Transfers through a pipe whose other end is slow and sends signals. */

static int ends[2], signals_seen;
static pthread_t caller;
static uv_thread_t peer;
static uv_signal_t interruption;

static void count_signal(uv_signal_t* handle, int number) { signals_seen++; }
static void start_peer(uv_thread_cb body) {
  OK(pipe(ends));
  OK(uv_signal_init(L, &interruption));
  OK(uv_signal_start(&interruption, count_signal, SIGUSR1));
  caller = pthread_self();
  OK(uv_thread_create(&peer, body, NULL));
}
static void finish_peer(void) {
  OK(uv_thread_join(&peer));
  RUN_UNTIL(signals_seen > 0);
  OK(uv_signal_stop(&interruption));
  OK(close(ends[1]));
  SAME_TEXT(read_text(ends[0], -1), "");
}

static void feed_slowly(void* unused) {
  for (int sent = 0; sent < TOTAL; sent += 1000) {
    EQ(write(ends[1], patterned_bytes() + sent, 1000), 1000);
    OK(pthread_kill(caller, SIGUSR1));
  }
}
IN_BOTH_FORMS(fs_partial_read) {
  cut_up(arrived);
  start_peer(feed_slowly);
  for (ssize_t got = 0, length; got < TOTAL; got += length) {
    int first = got / PIECE;
    int count = got == 0 || PIECES - first < 2000 ? PIECES - first : 2000;
    pieces[first] = uv_buf_init(arrived + got, PIECE - got % PIECE);
    LE(1, length = FS(read, ends[0], pieces + first, count, -1));
  }
  finish_peer();
  OK(memcmp(arrived, patterned_bytes(), TOTAL));
}

static void drain_slowly(void* unused) {
  for (ssize_t got = 0, length; got < TOTAL; got += length) {
    LE(1, length = read(ends[0], arrived + got, TOTAL - got < 1000 ? TOTAL - got : 1000));
    OK(pthread_kill(caller, SIGUSR1));
  }
}
IN_BOTH_FORMS(fs_partial_write) {
  cut_up(patterned_bytes());
  start_peer(drain_slowly);
  EQ(FS(write, ends[1], pieces, PIECES, -1), TOTAL);
  finish_peer();
  OK(memcmp(arrived, patterned_bytes(), TOTAL));
  for (int i = 0; i < PIECES; i++) EQ(pieces[i].len, PIECE);
}

static void pester(void) {
  for (int i = 0; i < 5; i++) {
    usleep(4000);
    OK(pthread_kill(caller, SIGUSR1));
  }
}
static void pester_then_write(void* unused) {
  pester();
  put(ends[1], "at last");
}
IN_BOTH_FORMS(eintr_handling) {
  start_peer(pester_then_write);
  SAME_TEXT(read_text(ends[0], -1), "at last");
  finish_peer();
}

static void just_interrupt(int number) {}
static void pester_then_open(void* unused) {
  pester();
  LE(0, ends[0] = open("fifo", O_RDONLY));
  pester();
  drain_slowly(NULL);
}
IN_BOTH_FORMS(open_and_write_outlast_a_handler_without_restart) {
  uv_buf_t whole = uv_buf_init((char*) patterned_bytes(), TOTAL);
  OK(sigaction(SIGUSR1, &(struct sigaction) {.sa_handler = just_interrupt}, NULL));
  OK(mkfifo("fifo", 0600));
  caller = pthread_self();
  OK(uv_thread_create(&peer, pester_then_open, NULL));
  int fd = FS(open, "fifo", UV_FS_O_WRONLY, 0);
  EQ(FS(write, fd, &whole, 1, -1), TOTAL);
  OK(uv_thread_join(&peer));
  OK(memcmp(arrived, patterned_bytes(), TOTAL));
}

IN_BOTH_FORMS(open_obeys_its_flags) {
  int fd = FS(open, "file", UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL | UV_FS_O_SYNC, 0666);
  EQ(facts_of("file").st_mode, S_IFREG | 0644);
  EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
  EQ(fcntl(fd, F_GETFL) & (O_ACCMODE | O_SYNC | O_NONBLOCK), O_WRONLY | O_SYNC);
  put(fd, "old");
  OK(symlink("file", "link"));
  EQ(FS(open, "file", UV_FS_O_CREAT | UV_FS_O_EXCL, 0600), UV_EEXIST);
  EQ(FS(open, "file", UV_FS_O_DIRECTORY, 0), UV_ENOTDIR);
  EQ(FS(open, "link", UV_FS_O_NOFOLLOW, 0), UV_ELOOP);
  EQ(FS(open, ".", UV_FS_O_WRONLY, 0), UV_EISDIR);
  LE(0, FS(open, "link", UV_FS_O_WRONLY | UV_FS_O_TRUNC, 0));
  SAME_TEXT(text_in("file"), "");
}

static void open_flags_are_those_of_the_system(void) {
#define SAME_FLAG(name) EQ(UV_FS_O_##name, O_##name)
  SAME_FLAG(DIRECT);
  SAME_FLAG(DIRECTORY);
  SAME_FLAG(DSYNC);
  SAME_FLAG(NOCTTY);
  SAME_FLAG(NOFOLLOW);
  SAME_FLAG(NONBLOCK);
}

IN_BOTH_FORMS(open_passes_the_mode_of_an_unnamed_file) {
  struct stat facts;
  int fd = FS(open, ".", O_TMPFILE | O_RDWR, 0640);
  if (fd == UV_ENOTSUP) SKIP("the file system has no O_TMPFILE");
  OK(fstat(fd, &facts));
  EQ(facts.st_mode, S_IFREG | 0640);
}

IN_BOTH_FORMS(nonblocking_descriptors_report_eagain) {
  char byte;
  uv_buf_t buffer = uv_buf_init(&byte, 1), large = uv_buf_init(arrived, TOTAL);
  OK(pipe2(ends, O_NONBLOCK));
  int capacity = fcntl(ends[0], F_SETPIPE_SZ, 4096);
  EQ(FS(read, ends[0], &buffer, 1, -1), UV_EAGAIN);
  EQ(FS(read, ends[0], &buffer, 1, 0), UV_ESPIPE);
  EQ(FS(write, ends[1], &large, 1, -1), capacity);
  EQ(FS(write, ends[1], &large, 1, -1), UV_EAGAIN);
  OK(close(ends[0]));
  EQ(FS(write, ends[1], &large, 1, -1), UV_EPIPE);
}

IN_BOTH_FORMS(bad_descriptors_report_ebadf) {
  char byte = 'x';
  uv_buf_t buffer = uv_buf_init(&byte, 1);
  int good = open_new("file", "contents"), bad[] = {-1, AT_FDCWD, 900};
  for (int i = 0; i < COUNT(bad); i++) {
    EQ(FS(close, bad[i]), UV_EBADF);
    EQ(FS(read, bad[i], &buffer, 1, -1), UV_EBADF);
    EQ(FS(write, bad[i], &buffer, 1, 0), UV_EBADF);
    EQ(FS(fsync, bad[i]), UV_EBADF);
    EQ(FS(fdatasync, bad[i]), UV_EBADF);
    EQ(FS(ftruncate, bad[i], 0), UV_EBADF);
    EQ(FS(fchmod, bad[i], 0600), UV_EBADF);
    EQ(FS(fchown, bad[i], -1, -1), UV_EBADF);
    EQ(FS(futime, bad[i], 1, 1), UV_EBADF);
    EQ(FS(sendfile, bad[i], good, 0, 1), UV_EBADF);
    EQ(FS(sendfile, good, bad[i], 0, 1), UV_EBADF);
  }
  EQ(FS(fstat, -1), UV_EBADF);
  EQ(FS(fstat, 900), UV_EBADF);
  EQ(write_text(open("file", O_RDONLY), "x", 0), UV_EBADF);
}

IN_BOTH_FORMS(close_takes_a_standard_descriptor) {
  OK(uv_loop_alive(L));
  OK(dup2(open_new("file", ""), 0));
  OK(FS(close, 0));
  EQ(fcntl(0, F_GETFD), -1);
}

IN_BOTH_FORMS(any_negative_offset_means_the_current_position) {
  int fd = open_new("file", "abcdef");
  EQ(write_text(fd, "AB", -2), 2);
  SAME_TEXT(read_text(fd, INT64_MIN), "cdef");
  SAME_TEXT(text_in("file"), "ABcdef");
}

IN_BOTH_FORMS(offsets_have_64_bits) {
  const int64_t far = (1LL << 32) + 3;
  int fd = open_new("sparse", "near");
  EQ(write_text(fd, "far", far), 3);
  SAME_TEXT(read_text(fd, far), "far");
  OK(FS(ftruncate, fd, far + 1));
  OK(FS(fstat, fd));
  EQ(req.statbuf.st_size, far + 1);
  EQ(FS(sendfile, open_new("copy", ""), fd, far, 10), 1);
  SAME_TEXT(text_in("copy"), "f");
  EQ(FS(ftruncate, fd, -1), UV_EINVAL);
}

IN_BOTH_FORMS(empty_buffers_are_passed_over) {
  uv_buf_t buffers[] = {text(""), text("a"), uv_buf_init(NULL, 0), text("b"), text(""), text("")};
  EQ(FS(write, open_new("file", ""), buffers, COUNT(buffers), -1), 2);
  SAME_TEXT(text_in("file"), "ab");
}

IN_BOTH_FORMS(write_goes_on_after_a_whole_batch_of_empty_buffers) {
  pieces[2 * IOV_MAX] = text("kept");
  EQ(FS(write, open_new("file", ""), pieces, 2 * IOV_MAX + 1, -1), 4);
  SAME_TEXT(text_in("file"), "kept");
}

IN_BOTH_FORMS(write_reports_its_progress_before_an_error) {
  uv_buf_t buffers[] = {uv_buf_init(arrived, 1 << 19), uv_buf_init(arrived, 1 << 19)};
  int fd = open_new("file", "");
  signal(SIGXFSZ, SIG_IGN);
  set_limit(RLIMIT_FSIZE, 600000);
  EQ(FS(write, fd, buffers, 2, -1), 600000);
  EQ(FS(write, fd, buffers, 2, -1), UV_EFBIG);
}

/* Address space with no memory behind it. */
static char* reserve(size_t size) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  char* space = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (space == MAP_FAILED) SKIP("cannot reserve gigabytes of address space");
  return space;
}

IN_BOTH_FORMS(write_of_the_largest_size_is_whole) {
  uv_buf_t largest = {.base = reserve(LARGEST_TRANSFER), .len = LARGEST_TRANSFER};
  EQ(FS(write, open("/dev/null", O_WRONLY), &largest, 1, -1), LARGEST_TRANSFER);
}

IN_BOTH_FORMS(write_above_the_largest_size_is_refused) {
  char* space = reserve(LARGEST_TRANSFER + 1UL);
  uv_buf_t one = {.base = space, .len = LARGEST_TRANSFER + 1UL};
  uv_buf_t sum[] = {{.base = space, .len = LARGEST_TRANSFER}, {.base = space, .len = 1}};
  int sink = open("/dev/null", O_WRONLY);
  EQ(FS_REFUSAL(write, sink, &one, 1, -1), UV_EINVAL);
  EQ(FS_REFUSAL(write, sink, sum, 2, 0), UV_EINVAL);
}

IN_BOTH_FORMS(read_above_the_largest_size_is_clamped) {
  const size_t size = (1UL << 32) + 2;
  char* space = reserve(size);
  uv_buf_t buffers[] = {{.base = space, .len = size}, {.base = space, .len = size}};
  int fd = open_new("file", "small");
  for (int count = 1; count <= 2; count++) {
    memset(space, 0, 6);
    EQ(FS(read, fd, buffers, count, 0), 5);
    SAME_TEXT(space, "small");
  }
}

static const struct test_case cases[] = {
  CASE(fs_file_noent),
  CASE(fs_file_nametoolong),
  CASE(fs_file_loop),
  CASE(fs_file_sync),
  CASE(fs_file_async),
  CASE(fs_file_write_null_buffer),
  CASE(fs_file_open_append),
  CASE(fs_file_pos_after_op_with_offset),
  CASE(fs_open_dir),
  CASE(fs_read_dir),
  CASE(fs_read_bufs),
  CASE(fs_read_file_eof),
  CASE(fs_read_write_null_arguments),
  CASE(fs_write_multiple_bufs),
  CASE(fs_write_alotof_bufs),
  CASE(fs_write_alotof_bufs_with_offset),
  CASE(fs_partial_read),
  CASE(fs_partial_write),
  CASE(eintr_handling),
  CASE(open_and_write_outlast_a_handler_without_restart),
  CASE(open_obeys_its_flags),
  CASE(open_flags_are_those_of_the_system),
  CASE(open_passes_the_mode_of_an_unnamed_file),
  CASE(nonblocking_descriptors_report_eagain),
  CASE(bad_descriptors_report_ebadf),
  CASE(close_takes_a_standard_descriptor),
  CASE(any_negative_offset_means_the_current_position),
  CASE(offsets_have_64_bits),
  CASE(empty_buffers_are_passed_over),
  CASE(write_goes_on_after_a_whole_batch_of_empty_buffers),
  CASE(write_reports_its_progress_before_an_error),
  CASE(write_of_the_largest_size_is_whole),
  CASE(write_above_the_largest_size_is_refused),
  CASE(read_above_the_largest_size_is_clamped),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
