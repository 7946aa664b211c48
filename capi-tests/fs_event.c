/* uv_fs_event_t. */
#include "watches.h"

static struct watch first, second;
static uv_timer_t timer;

static void make_folder_with_file(void) {
  OK(mkdir("folder", 0700));
  make_file("folder/file", "", 0600);
}

static void expect_silent_close(struct watch* watch) {
  int closed = handles_closed;
  uv_close(HANDLE(watch), note_closed);
  OK(uv_is_active(HANDLE(watch)));
  expect_events(watch, "");
  EQ(handles_closed, closed + 1);
}

SCENARIO(fs_event_watch_dir) {
  OK(mkdir("folder", 0700));
  start_watch(&first, "folder");
  for (int i = 0; i < 32; i++) {
    char path[32], want[32];
    snprintf(path, sizeof path, "folder/entry%d", i % 16);
    snprintf(want, sizeof want, "rename:entry%d", i % 16);
    if (i < 16) make_file(path, "", 0600);
    else OK(unlink(path));
    expect_events(&first, want);
  }
  expect_silent_close(&first);
}

static void log_and_close(uv_fs_event_t* handle, const char* name, int events, int status) {
  log_event(handle, name, events, status);
  OK(uv_fs_event_stop(handle));
  uv_close(HANDLE(handle), note_closed);
}
SCENARIO(fs_event_watch_delete_dir) {
  OK(mkdir("folder", 0700));
  OK(uv_fs_event_init(L, &first.handle));
  OK(uv_fs_event_start(&first.handle, log_and_close, "folder", 0));
  OK(rmdir("folder"));
  expect_events(&first, "rename:folder");
  EQ(handles_closed, 1);
}

SCENARIO(fs_event_watch_file) {
  make_folder_with_file();
  make_file("folder/other", "", 0600);
  start_watch(&first, "folder/file");
  append_to("folder/other", "x");
  expect_events(&first, "");
  append_to("folder/file", "x");
  expect_events(&first, "change:file");
  expect_silent_close(&first);
}

SCENARIO(fs_event_watch_file_exact_path) {
  make_folder_with_file();
  make_file("folder/file2", "", 0600);
  start_watch(&first, "folder/file2");
  append_to("folder/file", "x");
  run_for(20);
  expect_events(&first, "");
}

SCENARIO(fs_event_watch_file_current_dir) {
  make_file("file", "", 0600);
  start_watch(&first, "file");
  append_to("file", "x");
  OK(first.events);
  expect_events(&first, "change:file");
}

SCENARIO(fs_event_watch_file_twice) {
  make_file("file", "", 0600);
  start_watch(&first, "file");
  start_watch(&second, "file");
  run_for(10);
  OK(first.events + second.events);
  append_to("file", "x");
  expect_events(&first, "change:file");
  expect_events(&second, "change:file");
  expect_silent_close(&first);
  append_to("file", "x");
  expect_events(&second, "change:file");
  expect_events(&first, "");
}

SCENARIO(fs_event_no_callback_after_close) {
  make_folder_with_file();
  start_watch(&first, "folder/file");
  uv_close(HANDLE(&first), note_closed);
  append_to("folder/file", "x");
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(first.events);
  EQ(handles_closed, 1);
}

SCENARIO(fs_event_no_callback_on_close) {
  make_folder_with_file();
  start_watch(&first, "folder/file");
  expect_silent_close(&first);
}

static void watch_and_close(uv_timer_t* handle) {
  start_watch(&first, ".");
  uv_close(HANDLE(&first), note_closed);
  uv_close(HANDLE(handle), note_closed);
}
SCENARIO(fs_event_immediate_close) {
  OK(uv_timer_init(L, &timer));
  OK(uv_timer_start(&timer, watch_and_close, 1, 0));
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(first.events);
  EQ(handles_closed, 2);
}

SCENARIO(fs_event_close_with_pending_event) {
  make_folder_with_file();
  start_watch(&first, "folder");
  append_to("folder/file", "x");
  expect_silent_close(&first);
}

SCENARIO(fs_event_close_with_pending_delete_event) {
  make_folder_with_file();
  start_watch(&first, "folder/file");
  OK(unlink("folder/file"));
  expect_silent_close(&first);
}

static void close_at_third(uv_fs_event_t* handle, const char* name, int events, int status) {
  log_event(handle, name, events, status);
  if (first.events == 3) uv_close(HANDLE(handle), note_closed);
}
SCENARIO(fs_event_close_in_callback) {
  OK(uv_fs_event_init(L, &first.handle));
  OK(uv_fs_event_start(&first.handle, close_at_third, ".", 0));
  for (char name[] = "a"; name[0] <= 'f'; name[0]++) make_file(name, "", 0600);
  expect_events(&first, "rename:a rename:b rename:c");
  EQ(handles_closed, 1);
}

SCENARIO(fs_event_start_and_close) {
  start_watch(&first, ".");
  start_watch(&second, ".");
  uv_close(HANDLE(&second), note_closed);
  uv_close(HANDLE(&first), note_closed);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(handles_closed, 2);
}

static void expect_path(struct watch* watch, const char* want) {
  char got[64];
  size_t size = 1;
  EQ(uv_fs_event_getpath(&watch->handle, got, &size), UV_ENOBUFS);
  EQ(size--, strlen(want) + 1);
  EQ(uv_fs_event_getpath(&watch->handle, got, &size), UV_ENOBUFS);
  OK(uv_fs_event_getpath(&watch->handle, got, &size));
  EQ(size, strlen(want));
  SAME_TEXT(got, want);
}
SCENARIO(fs_event_getpath) {
  const char* spellings[] = {"outer", "outer/", "outer///", "outer/inner/..", "outer//inner//..//"};
  OK(mkdir("outer", 0700));
  OK(mkdir("outer/inner", 0700));
  OK(uv_fs_event_init(L, &first.handle));
  for (int i = 0; i < COUNT(spellings); i++) {
    char path[64];
    size_t size = sizeof path;
    EQ(uv_fs_event_getpath(&first.handle, path, &size), UV_EINVAL);
    OK(size);
    OK(uv_fs_event_start(&first.handle, log_event, strcpy(path, spellings[i]), 0));
    path[0] = '!';
    expect_path(&first, spellings[i]);
    EQ(uv_fs_event_getpath(&first.handle, path, &size), UV_EINVAL);
    size = sizeof path;
    EQ(uv_fs_event_getpath(&first.handle, NULL, &size), UV_EINVAL);
    EQ(uv_fs_event_getpath(&first.handle, path, NULL), UV_EINVAL);
    OK(uv_fs_event_stop(&first.handle));
  }
  expect_silent_close(&first);
}

SCENARIO(fs_event_watch_invalid_path) {
  make_file("file", "", 0600);
  OK(uv_fs_event_init(L, &first.handle));
  EQ(uv_fs_event_start(&first.handle, log_event, "missing", 0), UV_ENOENT);
  EQ(uv_fs_event_start(&first.handle, log_event, "", 0), UV_ENOENT);
  EQ(uv_fs_event_start(&first.handle, log_event, "file/inner", 0), UV_ENOTDIR);
  EQ(uv_fs_event_start(&first.handle, log_event, overlong_path("file"), 0), UV_ENAMETOOLONG);
  OK(uv_is_active(HANDLE(&first)));
  OK(uv_loop_alive(L));
  OK(uv_fs_event_start(&first.handle, log_event, padded_path("file", PATH_MAX - 1), 0));
  append_to("file", "x");
  expect_events(&first, "change:file");
}

/* The name is read after the stop: it must outlive the watch that it came from. */
static void stop_then_look(uv_fs_event_t* handle, const char* name, int events, int status) {
  log_event(handle, name, events, status);
  OK(uv_fs_event_stop(handle));
  SAME_TEXT(name, "file");
}
SCENARIO(fs_event_stop_in_cb) {
  make_file("file", "", 0600);
  OK(uv_fs_event_init(L, &first.handle));
  OK(uv_fs_event_start(&first.handle, stop_then_look, "file", 0));
  append_to("file", "x");
  OK(unlink("file"));
  OK(uv_run(L, UV_RUN_DEFAULT));
  expect_events(&first, "change:file");
  expect_silent_close(&first);
}

SCENARIO(each_kind_of_change_has_its_event) {
  start_watch(&first, ".");
  make_file("a", "contents", 0600);
  expect_events(&first, "rename:a change:a");
  SAME_TEXT(text_in("a"), "contents");
  expect_events(&first, "");
  OK(chmod("a", 0400));
  expect_events(&first, "change:a");
  OK(rename("a", "b"));
  expect_events(&first, "rename:a rename:b");
  OK(mkdir("inner", 0700));
  expect_events(&first, "rename:inner");
  OK(chmod("inner", 0750));
  expect_events(&first, "both:inner");
  OK(rename("b", "inner/c"));
  expect_events(&first, "rename:b");
}

SCENARIO(watch_follows_its_file_under_the_old_name) {
  make_file("old", "", 0600);
  start_watch(&first, "old");
  OK(rename("old", "new"));
  expect_events(&first, "rename:old");
  append_to("new", "x");
  expect_events(&first, "change:old");
}

SCENARIO(watch_of_a_deleted_file_stays_active_and_can_start_again) {
  make_file("file", "", 0600);
  start_watch(&first, "file");
  OK(unlink("file"));
  expect_events(&first, "change:file rename:file rename:file");
  CHECK(uv_is_active(HANDLE(&first)));
  make_file("file", "reborn", 0600);
  start_watch(&second, "file");
  OK(uv_fs_event_stop(&first.handle));
  OK(uv_fs_event_start(&first.handle, log_event, "file", 0));
  append_to("file", "x");
  expect_events(&first, "change:file");
  expect_events(&second, "change:file");
}

SCENARIO(second_start_is_refused_and_second_stop_is_harmless) {
  make_folder_with_file();
  start_watch(&first, "folder");
  EQ(uv_fs_event_start(&first.handle, log_and_close, ".", 0), UV_EINVAL);
  expect_path(&first, "folder");
  append_to("folder/file", "x");
  expect_events(&first, "change:file");
  OK(uv_fs_event_stop(&first.handle));
  OK(uv_fs_event_stop(&first.handle));
  OK(uv_loop_alive(L));
}

SCENARIO(restart_on_another_path_forgets_the_old_one) {
  make_file("old", "", 0600);
  make_file("new", "", 0600);
  start_watch(&first, "old");
  append_to("old", "x");
  OK(uv_fs_event_stop(&first.handle));
  OK(uv_fs_event_start(&first.handle, log_event, "new", 0));
  append_to("new", "x");
  expect_events(&first, "change:new");
}

SCENARIO(two_paths_to_one_file_keep_their_own_names) {
  make_file("file", "", 0600);
  OK(link("file", "alias"));
  start_watch(&first, "file");
  start_watch(&second, "alias");
  expect_path(&first, "file");
  expect_path(&second, "alias");
  append_to("file", "x");
  expect_events(&first, "change:file");
  expect_events(&second, "change:alias");
}

SCENARIO(names_are_bytes_and_arrive_whole) {
  char want[NAME_MAX + 8] = "rename:";
  start_watch(&first, ".");
  make_file("\xff\xfe", "", 0600);
  expect_events(&first, "rename:\xff\xfe");
  make_file(name_of_length(NAME_MAX), "", 0600);
  expect_events(&first, strcat(want, name_of_length(NAME_MAX)));
}

SCENARIO(many_watches_share_one_descriptor) {
  static struct watch watches[200];
  char name[16], want[32];
  start_watch(&first, ".");
  OK(uv_fs_event_stop(&first.handle));
  int descriptors = descriptors_in_use();
  for (int i = 0; i < COUNT(watches); i++) {
    snprintf(name, sizeof name, "%d", i);
    make_file(name, "", 0600);
    start_watch(watches + i, name);
    append_to(name, "x");
  }
  LE(descriptors_in_use(), descriptors + 1);
  for (int i = 0; i < COUNT(watches); i += 3) OK(uv_fs_event_stop(&watches[i].handle));
  RUN_UNTIL(watches[COUNT(watches) - 1].events > 0);
  for (int i = 0; i < COUNT(watches); i++) {
    snprintf(want, sizeof want, "change:%d", i);
    expect_events(watches + i, i % 3 == 0 ? "" : want);
  }
}

SCENARIO(loops_watch_apart_and_give_back_their_descriptors) {
  uv_loop_t other;
  make_file("file", "", 0600);
  start_watch(&first, "file");
  int descriptors = descriptors_in_use();
  OK(uv_loop_init(&other));
  start_watch_on(&other, &second, "file");
  append_to("file", "x");
  expect_events(&second, "change:file");
  expect_events(&first, "change:file");
  close_loop(&other);
  EQ(descriptors_in_use(), descriptors);
  append_to("file", "x");
  expect_events(&first, "change:file");
}

static const struct test_case cases[] = {
  CASE(fs_event_watch_dir),
  CASE(fs_event_watch_delete_dir),
  CASE(fs_event_watch_file),
  CASE(fs_event_watch_file_exact_path),
  CASE(fs_event_watch_file_current_dir),
  CASE(fs_event_watch_file_twice),
  CASE(fs_event_no_callback_after_close),
  CASE(fs_event_no_callback_on_close),
  CASE(fs_event_immediate_close),
  CASE(fs_event_close_with_pending_event),
  CASE(fs_event_close_with_pending_delete_event),
  CASE(fs_event_close_in_callback),
  CASE(fs_event_start_and_close),
  CASE(fs_event_getpath),
  CASE(fs_event_watch_invalid_path),
  CASE(fs_event_stop_in_cb),
  CASE(each_kind_of_change_has_its_event),
  CASE(watch_follows_its_file_under_the_old_name),
  CASE(watch_of_a_deleted_file_stays_active_and_can_start_again),
  CASE(second_start_is_refused_and_second_stop_is_harmless),
  CASE(restart_on_another_path_forgets_the_old_one),
  CASE(two_paths_to_one_file_keep_their_own_names),
  CASE(names_are_bytes_and_arrive_whole),
  CASE(many_watches_share_one_descriptor),
  CASE(loops_watch_apart_and_give_back_their_descriptors),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
