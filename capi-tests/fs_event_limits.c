/* File watchers with large trees, floods, mounts, and too little of something. */
#include "trees.h"
#include <sys/mount.h>
#include <sys/syscall.h>

static struct watch first, second;
static int events_seen, losses, failures, last_failure;
static char failed_name[64];

static void tally(uv_fs_event_t* handle, const char* name, int events, int status) {
  if (status < 0) {
    failures++;
    last_failure = status;
    snprintf(failed_name, sizeof failed_name, "%s", name ? name : "(null)");
  } else if (name == NULL) {
    losses++;
  } else {
    events_seen++;
    if (strstr(name, "probe")) log_event(handle, name, events, status);
  }
}
static void make_many(const char* parent, int folders) {
  make_folders(parent);
  for (int i = 0; i < folders; i++) OK(mkdir(PATH("%s/%d", parent, i), 0755));
}
static void expect_watched(const char* folder) {
  forget_events(&first);
  touch(PATH("tree/%s/probe", folder));
  EXPECT_SETTLED(&first, PATH("rename:%s/probe", folder));
}
static int queue_limit(void) {
  int limit = atoi(text_in("/proc/sys/fs/inotify/max_queued_events"));
  if (limit > 20000) SKIP("the event queue is too long to fill");
  return limit;
}

/* Stands in for libc's, to give the kernel's answer at a limit that the case can choose. */
static int watch_limit = INT_MAX, calls_to_add;
int inotify_add_watch(int fd, const char* path, uint32_t mask) {
  int watch = syscall(SYS_inotify_add_watch, fd, path, mask);
  calls_to_add++;
  if (watch_limit == INT_MAX || watches_in_use() <= watch_limit) return watch;
  OK(syscall(SYS_inotify_rm_watch, fd, watch));
  errno = ENOSPC;
  return -1;
}

static void meet_the_watch_limit(void) {
  make_many("tree/big", 8);
  int descriptors = (start_watch(&second, "."), descriptors_in_use());
  OK(uv_fs_event_init(L, &first.handle));
  EQ(uv_fs_event_start(&first.handle, tally, "tree", UV_FS_EVENT_RECURSIVE), UV_ENOSPC);
  OK(uv_is_active(HANDLE(&first)));
  EQ(watches_in_use(), 1);
  EQ(descriptors_in_use(), descriptors);

  OK(rmdir("tree/big/0"));
  OK(uv_fs_event_start(&first.handle, tally, "tree", UV_FS_EVENT_RECURSIVE));
  make_folders("tree/late/inner");
  touch("tree/late/inner/probe_early");
  settle();
  EQ(failures, 1);
  EQ(last_failure, UV_ENOSPC);
  SAME_TEXT(failed_name, "late");
  expect_watched("big/1");

  OK(rename("tree/big", "big"));
  EXPECT_SETTLED(&first, "rename:late/inner/probe_early");
  expect_watched("late/inner");
  EQ(failures, 1);
}
SCENARIO(watch_limit_is_reported_and_outlived) {
  watch_limit = 10;
  meet_the_watch_limit();
}

static int set(const char* path, const char* value) {
  int fd = open(path, O_WRONLY);
  return fd >= 0 && write(fd, value, strlen(value)) > 0 && close(fd) == 0;
}
static void enter_namespace(int kinds) {
  char *user = PATH("0 %d 1", geteuid()), *group = PATH("0 %d 1", getegid());
  if (unshare(CLONE_NEWUSER | kinds) || !set("/proc/self/setgroups", "deny") ||
      !set("/proc/self/uid_map", user) || !set("/proc/self/gid_map", group))
    SKIP("cannot make a user namespace");
}
SCENARIO(kernels_own_watch_limit_is_reported_and_outlived) {
  enter_namespace(0);
  if (!set("/proc/sys/user/max_inotify_watches", "10")) SKIP("cannot set the namespace's limit");
  meet_the_watch_limit();
}

static void watch_mounts(void) {
  make_folders("tree/a/cycle");
  make_folders("tree/copy");
  enter_namespace(CLONE_NEWNS);
  if (mount("tree", "tree/a/cycle", "none", MS_BIND, NULL)) SKIP("cannot mount");
  OK(mount("tree/a", "tree/copy", "none", MS_BIND, NULL));
  start_tree(&first, log_event, "tree");
  touch("tree/file");
  EXPECT_SETTLED(&first, "rename:file");
  touch("tree/a/file");
  settle();
  CHECK(strstr(first.log, "rename:a/file") && strstr(first.log, "rename:copy/file"));
  EQ(first.events, 3);
  OK(uv_fs_event_stop(&first.handle));

  if (mount("none", "tree/a", "tmpfs", 0, NULL)) SKIP("cannot mount a tmpfs");
  OK(uv_fs_event_start(&first.handle, log_event, "tree", UV_FS_EVENT_RECURSIVE));
  expect_watched("a");
  OK(umount("tree/a"));
  OK(umount("tree/copy"));
  settle();
  first.log[0] = '\0';
  touch("tree/a/uncovered");
  settle();
  CHECK(strstr(first.log, "rename:a/uncovered"));
}
static void mounts_are_entered_and_cycles_are_not(void) { run_apart("apart", watch_mounts); }

static void watch_unreadable(void) {
  give_up_root();
  make_folders("tree/closed/inner");
  make_folders("tree/open");
  OK(chmod("tree/closed", 0));
  OK(uv_fs_event_init(L, &first.handle));
  EQ(uv_fs_event_start(&first.handle, tally, "tree/closed", UV_FS_EVENT_RECURSIVE), UV_EACCES);
  OK(uv_fs_event_start(&first.handle, tally, "tree", UV_FS_EVENT_RECURSIVE));
  expect_watched("open");
  OK(rename("tree/open", "tree/moved"));
  settle();
  EQ(failures, 1);
  EQ(last_failure, UV_EACCES);
  SAME_TEXT(failed_name, "closed");
  OK(chmod("tree/closed", 0700));
  expect_watched("closed/inner");
}
static void unreadable_folder_is_reported_once_and_watched_when_it_opens(void) {
  run_apart("apart", watch_unreadable);
}

SCENARIO(lack_of_descriptors_is_reported_and_outlived) {
  make_folders("tree");
  start_tree(&first, tally, "tree");
  make_folders("tree/a/b");
  touch("tree/a/b/probe");
  exhaust_fds(0);
  settle();
  EQ(last_failure, UV_EMFILE);
  SAME_TEXT(failed_name, "a");
  release_fds(3);
  expect_events(&first, "rename:a/b/probe");
  release_fds(hoarded);
}

static int allocations_left = -1, blocks;
static void* scarce_malloc(size_t size) {
  if (allocations_left >= 0 && allocations_left-- == 0) return NULL;
  blocks++;
  return malloc(size);
}
static void counted_free(void* block) {
  blocks -= block != NULL;
  free(block);
}
/* Whichever allocation fails, either the start does, or the tree ends up watched in full. */
static void any_allocation_may_fail(void) {
  OK(uv_replace_allocator(scarce_malloc, realloc, calloc, counted_free));
  for (int nth = 0, has_failed = 1; has_failed; nth++) {
    make_folders("tree/a/b");
    OK(uv_fs_event_init(L, &first.handle));
    allocations_left = nth;
    int status = uv_fs_event_start(&first.handle, tally, "tree", UV_FS_EVENT_RECURSIVE);
    if (status == 0) {
      make_folders("tree/a/b/c/d");
      OK(rename("tree/a", "tree/e"));
      settle();
    }
    has_failed = allocations_left < 0;
    allocations_left = -1;
    if (status == 0) {
      make_folders("tree/prompt"); /* Any work brings the next try forward. */
      expect_watched("e/b/c/d");
    } else {
      EQ(status, UV_ENOMEM);
      OK(watches_in_use());
    }
    close_loop(L);
    OK(blocks);
    OK(remove_tree("tree"));
  }
  EQ(last_failure, UV_ENOMEM);
}

SCENARIO(overflow_is_reported_and_the_tree_is_searched_again) {
  make_folders("tree/old/inner");
  make_folders("tree/leaving");
  start_tree(&first, tally, "tree");
  int files[] = {creat("tree/a", 0600), creat("tree/b", 0600)};
  for (int i = queue_limit(); i > 0; i--) EQ(pwrite(files[i % 2], "x", 1, 0), 1);
  OK(rename("tree/old", "tree/new"));
  OK(rename("tree/leaving", "left"));
  make_folders("tree/old/made");
  expect_watched("new/inner");
  expect_watched("old/made");
  EQ(losses, 1);
  EQ(watches_in_use(), 6);
}

/* Each watch that is removed puts a record on the queue that all handles share. */
SCENARIO(many_stops_do_not_overflow_the_queue) {
  touch("file");
  start_watch(&first, ".");
  OK(uv_fs_event_init(L, &second.handle));
  touch("early");
  for (int i = queue_limit(); i > 0; i--) {
    OK(uv_fs_event_start(&second.handle, log_event, "file", 0));
    OK(uv_fs_event_stop(&second.handle));
  }
  touch("late");
  EXPECT_SETTLED(&first, "rename:early rename:late");
}

/* Time is made to pass in the callbacks, so the bound holds on a machine of any speed. */
static void tally_slowly(uv_fs_event_t* handle, const char* name, int events, int status) {
  tally(handle, name, events, status);
  if (events_seen % 20 == 0) usleep(1000);
}
SCENARIO(large_tree_is_taken_in_over_many_turns) {
  enum { FOLDERS = 200 };
  make_many("big", FOLDERS);
  make_folders("tree");
  start_tree(&first, tally_slowly, "tree");
  OK(rename("big", "tree/big"));
  for (int seen = 0; seen <= FOLDERS; seen = events_seen) {
    uv_run(L, UV_RUN_ONCE);
    LE(events_seen - seen, 100);
  }
  settle();
  EQ(watches_in_use(), FOLDERS + 3);

  calls_to_add = events_seen = 0;
  OK(rename("tree/big", "tree/renamed"));
  settle();
  EQ(events_seen, 2);
  LE(calls_to_add, 2);

  OK(rename("tree/renamed", "big"));
  settle();
  EQ(watches_in_use(), 2);
}

static const struct test_case cases[] = {
  CASE(watch_limit_is_reported_and_outlived),
  CASE(kernels_own_watch_limit_is_reported_and_outlived),
  CASE(mounts_are_entered_and_cycles_are_not),
  CASE(unreadable_folder_is_reported_once_and_watched_when_it_opens),
  CASE(lack_of_descriptors_is_reported_and_outlived),
  CASE(any_allocation_may_fail),
  CASE(overflow_is_reported_and_the_tree_is_searched_again),
  CASE(many_stops_do_not_overflow_the_queue),
  CASE(large_tree_is_taken_in_over_many_turns),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
