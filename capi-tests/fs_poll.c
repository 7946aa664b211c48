/* uv_fs_poll_t. */
#include "scenario.h"

static uv_fs_poll_t poller;
static int reports, last_status;
static uv_stat_t before, after;
static const uv_stat_t nothing;

#define SAME_STATUS(a, b) OK(memcmp(&(a), &(b), sizeof(uv_stat_t)))

static void record(uv_fs_poll_t* handle, int status, const uv_stat_t* old, const uv_stat_t* new) {
  CHECK(handle == &poller && uv_is_active(HANDLE(handle)));
  last_status = status;
  before = *old;
  after = *new;
  reports++;
}
static void unexpected(uv_fs_poll_t* handle, int status, const uv_stat_t* old,
                       const uv_stat_t* new) {
  FAIL("callback with status %d", status);
}

static void start(uv_fs_poll_cb callback, const char* path, int interval) {
  poller.data = &reports;
  OK(uv_fs_poll_init(L, &poller));
  OK(uv_fs_poll_start(&poller, callback, path, interval));
  CHECK(uv_is_active(HANDLE(&poller)) && poller.data == &reports);
}
static void expect_report(int status) {
  RUN_UNTIL(reports > 0);
  EQ(reports--, 1);
  EQ(last_status, status);
}
static void expect_no_report(void) {
  run_for(20);
  OK(reports);
}
static void close_and_wait(void) {
  uv_close(HANDLE(&poller), note_closed);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(handles_closed, 1);
}

/* In one step, so that no poll sees half of the change. */
static void replace_file(const char* contents) {
  int fd = open("draft", O_WRONLY | O_CREAT, 0600);
  put(fd, contents);
  OK(close(fd));
  OK(symlink(contents, "next"));
  OK(rename("draft", contents));
  OK(rename("next", "file"));
}

SCENARIO(fs_poll) {
  const char* versions[] = {"a", "bb", "ccc"};
  uv_stat_t known = nothing;
  start(record, "file", 2);
  expect_report(UV_ENOENT);
  SAME_STATUS(before, nothing);
  SAME_STATUS(after, nothing);
  expect_no_report();
  for (int i = 0; i < COUNT(versions); i++) {
    replace_file(versions[i]);
    expect_report(0);
    SAME_STATUS(before, known);
    EQ(after.st_size, i + 1);
    known = after;
    expect_no_report();
  }
  OK(unlink("file"));
  expect_report(UV_ENOENT);
  SAME_STATUS(before, known);
  SAME_STATUS(after, nothing);
  close_and_wait();
}

SCENARIO(fs_poll_getpath) {
  char path[16] = "file";
  size_t size = sizeof path;
  OK(uv_fs_poll_init(L, &poller));
  EQ(uv_fs_poll_getpath(&poller, path, &size), UV_EINVAL);
  OK(size);
  OK(uv_fs_poll_start(&poller, unexpected, path, 100));
  memset(path, '!', sizeof path);
  EQ(uv_fs_poll_getpath(&poller, path, &size), UV_EINVAL);
  size = 4;
  EQ(uv_fs_poll_getpath(&poller, NULL, &size), UV_EINVAL);
  EQ(uv_fs_poll_getpath(&poller, path, NULL), UV_EINVAL);
  EQ(uv_fs_poll_getpath(&poller, path, &size), UV_ENOBUFS);
  EQ(size, 5);
  OK(uv_fs_poll_getpath(&poller, path, &size));
  EQ(size, 4);
  SAME_TEXT(path, "file");
  close_and_wait();
}

/* Closes a handle whose first stat is under way, and frees it as early as is allowed. */
static void close_during_stat(const char* steps, int rounds) {
  uv_loop_t loop;
  uv_fs_poll_t* handle = guarded(sizeof *handle);
  OK(uv_loop_init(&loop));
  OK(uv_fs_poll_init(&loop, handle));
  for (int round = 0; round < rounds; round++) {
    for (const char* step = steps; *step != '\0'; step++) {
      if (*step == '+') OK(uv_fs_poll_start(handle, unexpected, "missing", 100));
      else OK(uv_fs_poll_stop(handle));
    }
  }
  uv_close(HANDLE(handle), retire_handle);
  while (retired_handles == 0) uv_run(&loop, UV_RUN_ONCE);
  close_loop(&loop);
  EQ(retired_handles, 1);
}
static void fs_poll_close_request(void) { close_during_stat("+", 1); }
static void fs_poll_close_request_multi_start_stop(void) { close_during_stat("+-", 10); }
static void fs_poll_close_request_multi_stop_start(void) { close_during_stat("-+", 10); }

SCENARIO(fs_poll_close_request_stop_when_active) {
  start(record, "missing", 100);
  expect_report(UV_ENOENT);
  OK(uv_fs_poll_stop(&poller));
  OK(uv_run(L, UV_RUN_ONCE));
  uv_close(HANDLE(&poller), note_closed);
  OK(uv_run(L, UV_RUN_ONCE));
  EQ(handles_closed, 1);
}

SCENARIO(unchanged_file_is_never_reported) {
  make_file("file", "contents", 0600);
  start(unexpected, "file", 1);
  run_for(20);
  SAME_TEXT(text_in("file"), "contents"); /* Changes the access time at most. */
  run_for(20);
}

SCENARIO(change_of_mode_or_time_alone_is_reported) {
  start(record, "file", 0); /* Counts as 1 ms. */
  expect_report(UV_ENOENT);
  replace_file("contents");
  expect_report(0);
  OK(chmod("file", 0400));
  RUN_UNTIL(after.st_mode == (S_IFREG | 0400));
  OK(utimensat(AT_FDCWD, "file", (struct timespec[]) {{5, 0}, {5, 0}}, 0));
  RUN_UNTIL(after.st_mtim.tv_sec == 5);
}

SCENARIO(each_new_error_is_reported_once) {
  start(record, "outer/file", 1);
  expect_report(UV_ENOENT);
  make_file("outer", "", 0600);
  expect_report(UV_ENOTDIR);
  expect_no_report();
}

SCENARIO(overlong_path_is_reported_to_the_callback) {
  make_file("file", "", 0600);
  start(record, overlong_path("file"), 100);
  expect_report(UV_ENAMETOOLONG);
}

SCENARIO(next_poll_waits_for_the_interval) {
  uint64_t started = uv_now(L);
  start(record, "file", 100);
  expect_report(UV_ENOENT);
  replace_file("contents");
  expect_report(0);
  LE(100, uv_now(L) - started);
}

SCENARIO(second_start_changes_nothing) {
  start(record, "missing", 1);
  OK(uv_fs_poll_start(&poller, unexpected, ".", 1));
  expect_report(UV_ENOENT);
}

SCENARIO(stopped_poller_is_silent_and_starts_afresh) {
  start(record, "file", 1);
  expect_report(UV_ENOENT);
  OK(uv_fs_poll_stop(&poller));
  replace_file("contents");
  expect_no_report();
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(unlink("file"));
  OK(uv_fs_poll_start(&poller, record, "file", 1));
  expect_report(UV_ENOENT);
}

SCENARIO(restart_during_a_stat_forgets_the_old_path) {
  start(unexpected, "missing", 1);
  OK(uv_fs_poll_stop(&poller));
  OK(uv_fs_poll_start(&poller, record, ".", 1));
  expect_no_report();
}

static void expect_only_poller(uv_handle_t* handle, void* visits) {
  CHECK(handle == HANDLE(&poller));
  ++*(int*) visits;
}
SCENARIO(walk_shows_the_poller_alone) {
  int visits = 0;
  start(record, "missing", 100);
  expect_report(UV_ENOENT);
  uv_walk(L, expect_only_poller, &visits);
  EQ(visits, 1);
}

static const struct test_case cases[] = {
  CASE(fs_poll),
  CASE(fs_poll_getpath),
  CASE(fs_poll_close_request),
  CASE(fs_poll_close_request_multi_start_stop),
  CASE(fs_poll_close_request_multi_stop_start),
  CASE(fs_poll_close_request_stop_when_active),
  CASE(unchanged_file_is_never_reported),
  CASE(change_of_mode_or_time_alone_is_reported),
  CASE(each_new_error_is_reported_once),
  CASE(overlong_path_is_reported_to_the_callback),
  CASE(next_poll_waits_for_the_interval),
  CASE(second_start_changes_nothing),
  CASE(stopped_poller_is_silent_and_starts_afresh),
  CASE(restart_during_a_stat_forgets_the_old_path),
  CASE(walk_shows_the_poller_alone),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
