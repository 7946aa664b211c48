/* UV_FS_EVENT_RECURSIVE: what is reported, and under which name. */
#include "trees.h"
#include <setjmp.h>

static struct watch first, second, plain;

static void watch_tree(const char* folders) {
  make_folders(folders);
  start_tree(&first, log_event, "tree");
}
/* The folder is watched, once, and known by this name. */
static void expect_watched(const char* folder, const char* name) {
  forget_events(&first);
  touch(PATH("%s/probe", folder));
  OK(unlink(PATH("%s/probe", folder)));
  EXPECT_SETTLED(&first, name ? PATH("rename:%s/probe rename:%s/probe", name, name) : "");
}
static void exchange(const char* one, const char* other) {
  if (renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE)) SKIP("cannot swap names here");
}

SCENARIO(names_are_relative_to_the_root) {
  make_folders("tree/a/b");
  touch("tree/a/old");
  start_tree(&first, log_event, "./tree//");
  EXPECT_SETTLED(&first, "");
  make_file("tree/a/b/file", "contents", 0644);
  touch("tree/top");
  OK(chmod("tree/a/b", 0700));
  OK(rename("tree/a/old", "tree/a/b/\xff"));
  EXPECT_SETTLED(&first, "rename:a/b/file change:a/b/file rename:top change:a/b "
                         "rename:a/old rename:a/b/\xff");
}

SCENARIO(single_file_is_watched_as_without_the_flag) {
  touch("file");
  start_tree(&first, log_event, "file");
  append_to("file", "x");
  EXPECT_SETTLED(&first, "change:file");
  OK(uv_fs_event_stop(&first.handle));
  EQ(uv_fs_event_start(&first.handle, log_event, "missing", UV_FS_EVENT_RECURSIVE), UV_ENOENT);
  EQ(uv_fs_event_start(&first.handle, log_event, "file/a", UV_FS_EVENT_RECURSIVE), UV_ENOTDIR);
}

SCENARIO(file_that_is_older_than_its_watch_is_reported) {
  watch_tree("tree");
  make_folders("tree/a/b");
  touch("tree/a/b/file");
  EXPECT_SETTLED(&first, "rename:a rename:a/b rename:a/b/file");
  expect_watched("tree/a/b", "a/b");
}

SCENARIO(changes_around_a_rename_have_the_names_of_their_time) {
  watch_tree("tree/a/b");
  touch("tree/a/b/before");
  OK(rename("tree/a", "tree/c"));
  touch("tree/c/b/between");
  OK(rename("tree/c/b", "tree/a"));
  touch("tree/a/after");
  EXPECT_SETTLED(&first, "rename:a/b/before rename:a rename:c rename:c/b/between rename:c/b "
                         "rename:a rename:a/after");
}

SCENARIO(new_folder_is_found_under_a_parent_that_was_renamed) {
  watch_tree("tree/a");
  make_folders("tree/a/new");
  touch("tree/a/new/file");
  OK(rename("tree/a", "tree/b"));
  make_folders("tree/a/new");
  settle();
  CHECK(strstr(first.log, "rename:b/new/file") && !strstr(first.log, "a/new/file"));
  expect_watched("tree/a/new", "a/new");
  expect_watched("tree/b/new", "b/new");
}

/* Check hooks run after the changes have been read, and before the disk is looked at. */
static void put_link_in_place_of_parent(uv_check_t* hook) {
  OK(rename("tree/a", "tree/b"));
  OK(symlink("../outside", "tree/a"));
  OK(uv_check_stop(hook));
}
SCENARIO(new_folder_is_not_sought_in_what_took_the_place_of_its_parent) {
  static uv_check_t hook;
  make_folders("outside/inner/new/secret");
  watch_tree("tree/a/inner");
  make_folders("tree/a/inner/new");
  START(check, &hook, NULL, put_link_in_place_of_parent);
  EXPECT_SETTLED(&first, "rename:a/inner/new rename:a rename:b rename:a");
  expect_watched("tree/b/inner/new", "b/inner/new");
}

SCENARIO(folder_is_followed_out_and_back_in) {
  watch_tree("tree/a/b");
  OK(rename("tree/a", "outside"));
  touch("outside/b/file");
  EXPECT_SETTLED(&first, "rename:a");
  EQ(watches_in_use(), 2);
  OK(rename("outside", "tree/c"));
  EXPECT_SETTLED(&first, "rename:c rename:c/b rename:c/b/file");
  OK(rename("tree/c", "outside"));
  OK(unlink("outside/b/file"));
  OK(rename("outside", "tree/c"));
  EXPECT_SETTLED(&first, "rename:c rename:c rename:c/b");
  expect_watched("tree/c/b", "c/b");
}

SCENARIO(deleted_folder_is_reported_once_and_can_come_back) {
  watch_tree("tree/a/b");
  OK(remove_tree("tree/a"));
  EXPECT_SETTLED(&first, "rename:a/b rename:a");
  make_folders("tree/a");
  OK(rmdir("tree/a"));
  make_folders("tree/a/b");
  expect_watched("tree/a/b", "a/b");
}

SCENARIO(swapped_folders_swap_names) {
  make_folders("tree/b/of_b");
  make_folders("outside/of_outside");
  watch_tree("tree/a/of_a");
  exchange("tree/a", "tree/b");
  touch("tree/b/of_a/file");
  settle();
  CHECK(strstr(first.log, "rename:b/of_a/file") && !strstr(first.log, "a/of_a"));
  expect_watched("tree/a/of_b", "a/of_b");
  exchange("outside", "tree/a");
  expect_watched("tree/a/of_outside", "a/of_outside");
  expect_watched("outside/of_b", NULL);
}

SCENARIO(symbolic_links_are_not_followed_but_for_the_root) {
  make_folders("outside/inner");
  make_folders("tree/a");
  OK(symlink("../outside", "tree/old"));
  OK(symlink("tree", "link"));
  start_tree(&first, log_event, "link");
  OK(symlink(".", "tree/loop"));
  make_folders("tree/a/inner");
  OK(remove_tree("tree/a"));
  OK(symlink("../outside", "tree/a"));
  expect_watched("outside", NULL);
  expect_watched("outside/inner", NULL);
  EQ(watches_in_use(), 2);
}

SCENARIO(root_is_not_lost_to_a_rename_or_a_change_of_working_folder) {
  make_folders("home/tree");
  make_folders("away/tree");
  OK(chdir("home"));
  start_tree(&first, log_event, "tree");
  OK(chdir("../away"));
  OK(rename("../home", "../house"));
  make_folders("../house/tree/a");
  expect_watched("../house/tree/a", "a");
  OK(rename("../house/tree", "moved"));
  EXPECT_SETTLED(&first, "rename:tree");
  make_folders("moved/a/b");
  expect_watched("moved/a/b", "a/b");
  OK(remove_tree("moved"));
  EXPECT_SETTLED(&first, "rename:a/b rename:a rename:tree rename:tree");
}

SCENARIO(deleted_root_is_reported_to_every_handle) {
  watch_tree("tree");
  start_tree(&second, log_event, "tree");
  start_watch(&plain, "tree");
  OK(rmdir("tree"));
  EXPECT_SETTLED(&first, "rename:tree rename:tree");
  EXPECT_SETTLED(&second, "rename:tree rename:tree");
  EXPECT_SETTLED(&plain, "rename:tree rename:tree");
  CHECK(uv_is_active(HANDLE(&first)));
  OK(watches_in_use());
}

SCENARIO(overlapping_handles_do_not_disturb_each_other) {
  make_folders("tree/a/b");
  start_tree(&second, log_event, "tree/a");
  watch_tree("tree");
  start_watch(&plain, "tree/a/b");
  touch("tree/a/b/file");
  EXPECT_SETTLED(&first, "rename:a/b/file");
  EXPECT_SETTLED(&second, "rename:b/file");
  EXPECT_SETTLED(&plain, "rename:file");
  OK(rename("tree/a", "outside"));
  settle();
  append_to("outside/b/file", "x");
  EXPECT_SETTLED(&first, "rename:a");
  EXPECT_SETTLED(&second, "rename:a change:b/file");
  OK(rename("outside", "tree/a"));
  OK(uv_fs_event_stop(&second.handle));
  expect_watched("tree/a/b", "a/b");
  OK(uv_fs_event_stop(&first.handle));
  EQ(watches_in_use(), 1);
  forget_events(&plain);
  append_to("tree/a/b/file", "x");
  EXPECT_SETTLED(&plain, "change:file");
}

enum { DEPTH = 40, STEP = 200 };
static int deep_files;
static void note_deep_file(uv_fs_event_t* handle, const char* name, int events, int status) {
  OK(status);
  if (name[strlen(name) - 1] != '!') return;
  EQ(strlen(name), (DEPTH + deep_files++) * (STEP + 1) + 1);
  if (deep_files == 2) OK(uv_fs_event_stop(handle));
  SAME_TEXT(strrchr(name, '/'), "/!");
}
static void descend(void) {
  OK(mkdir(name_of_length(STEP), 0755));
  OK(chdir(name_of_length(STEP)));
}
SCENARIO(tree_may_be_deeper_than_the_longest_path) {
  start_tree(&first, note_deep_file, ".");
  for (int i = 0; i < DEPTH; i++) descend();
  touch("!");
  RUN_UNTIL(deep_files == 1);
  settle();
  descend();
  touch("!");
  RUN_UNTIL(deep_files == 2);
  for (int i = 0; i <= DEPTH; i++) {
    OK(chdir(".."));
    OK(remove_tree(name_of_length(STEP)));
  }
}

static void change_in_child(void) {
  OK(uv_loop_fork(L));
  make_folders("tree/a/new");
  expect_watched("tree/a/new", "a/new");
  close_loop(L);
}
SCENARIO(forked_child_watches_apart_from_its_parent) {
  watch_tree("tree/a");
  IN_CHILD(change_in_child());
  expect_watched("tree/a/new", "a/new");
}

SCENARIO(hidden_work_neither_shows_nor_keeps_the_loop_alive) {
  watch_tree("tree");
  uv_unref(HANDLE(&first));
  make_folders("tree/a/b");
  OK(uv_loop_alive(L));
  run_for(1);
  OK(uv_loop_alive(L));
  uv_ref(HANDLE(&first));
  expect_watched("tree/a/b", "a/b");
  expect_quiet_loop();
}

/* The nth callback, for each n, does something drastic in the middle of a listing. */
static int countdown, files_seen;
static void (*drastic)(uv_fs_event_t*);
static sigjmp_buf escape;
static void count_down(uv_fs_event_t* handle, const char* name, int events, int status) {
  char copy[64];
  OK(status);
  CHECK(uv_is_active(HANDLE(handle)));
  files_seen += strstr(strcpy(copy, name), "file") != NULL;
  if (countdown-- == 0) drastic(handle);
  SAME_TEXT(name, copy);
}
static void run_again(uv_fs_event_t* handle) { settle(); }
static void jump_out(uv_fs_event_t* handle) { siglongjmp(escape, 1); }
static void restart(uv_fs_event_t* handle) {
  OK(uv_fs_event_stop(handle));
  OK(uv_fs_event_start(handle, count_down, "tree", UV_FS_EVENT_RECURSIVE));
}
static void close_and_free(uv_fs_event_t* handle) {
  uv_close(HANDLE(handle), retire_handle);
  settle();
}
static void try_at_each_callback(void (*chosen)(uv_fs_event_t*)) {
  static int nth;
  static uv_fs_event_t* handle;
  drastic = chosen;
  for (nth = 0; nth < 5; nth++) {
    make_folders("tree");
    handle = guarded(sizeof *handle);
    OK(uv_fs_event_init(L, handle));
    OK(uv_fs_event_start(handle, count_down, "tree", UV_FS_EVENT_RECURSIVE));
    make_folders("tree/a/b");
    touch("tree/a/file1");
    touch("tree/a/file2");
    touch("tree/a/b/file3");
    countdown = nth;
    files_seen = 0;
    sigsetjmp(escape, 0);
    settle();
    LE(countdown, -1);
    EQ(watches_in_use(), drastic == close_and_free ? 0 : 4);
    if (drastic == run_again || drastic == jump_out) EQ(files_seen, 3);
    uv_walk(L, close_if_open, NULL);
    OK(remove_tree("tree"));
  }
}
SCENARIO(callback_runs_the_loop_again) { try_at_each_callback(run_again); }
SCENARIO(callback_never_returns) { try_at_each_callback(jump_out); }
SCENARIO(callback_restarts_its_handle) { try_at_each_callback(restart); }
SCENARIO(callback_closes_and_frees_its_handle) { try_at_each_callback(close_and_free); }

static const struct test_case cases[] = {
  CASE(names_are_relative_to_the_root),
  CASE(single_file_is_watched_as_without_the_flag),
  CASE(file_that_is_older_than_its_watch_is_reported),
  CASE(changes_around_a_rename_have_the_names_of_their_time),
  CASE(new_folder_is_found_under_a_parent_that_was_renamed),
  CASE(new_folder_is_not_sought_in_what_took_the_place_of_its_parent),
  CASE(folder_is_followed_out_and_back_in),
  CASE(deleted_folder_is_reported_once_and_can_come_back),
  CASE(swapped_folders_swap_names),
  CASE(symbolic_links_are_not_followed_but_for_the_root),
  CASE(root_is_not_lost_to_a_rename_or_a_change_of_working_folder),
  CASE(deleted_root_is_reported_to_every_handle),
  CASE(overlapping_handles_do_not_disturb_each_other),
  CASE(tree_may_be_deeper_than_the_longest_path),
  CASE(forked_child_watches_apart_from_its_parent),
  CASE(hidden_work_neither_shows_nor_keeps_the_loop_alive),
  CASE(callback_runs_the_loop_again),
  CASE(callback_never_returns),
  CASE(callback_restarts_its_handle),
  CASE(callback_closes_and_frees_its_handle),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
