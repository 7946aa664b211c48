/* What is known of a file apart from its contents: status, permissions, owner, times and names. */
#include "files.h"
#include <math.h>
#include <sys/statfs.h>

#define SAME_TIME(got, want) do { EQ((got).tv_sec, (want).tv_sec); \
  EQ((got).tv_nsec, (want).tv_nsec); } while (0)

/* The last request must describe `path` as the system does. */
static void expect_status_of(const char* path) {
  struct stat want = facts_of(path);
  const uv_stat_t* got = &req.statbuf;
  CHECK(req.ptr == got);
  EQ(got->st_dev, want.st_dev);
  EQ(got->st_ino, want.st_ino);
  EQ(got->st_mode, want.st_mode);
  EQ(got->st_nlink, want.st_nlink);
  EQ(got->st_uid, want.st_uid);
  EQ(got->st_gid, want.st_gid);
  EQ(got->st_rdev, want.st_rdev);
  EQ(got->st_size, want.st_size);
  EQ(got->st_blksize, want.st_blksize);
  EQ(got->st_blocks, want.st_blocks);
  SAME_TIME(got->st_atim, want.st_atim);
  SAME_TIME(got->st_mtim, want.st_mtim);
  SAME_TIME(got->st_ctim, want.st_ctim);
  OK(got->st_flags);
  OK(got->st_gen);
}

IN_BOTH_FORMS(fs_fstat) {
  struct statx extended;
  int fd = open_new("file", "contents");
  OK(futimens(fd, (struct timespec[]) {{1000, 1}, {2000, 2}}));
  OK(FS(fstat, fd));
  expect_status_of("file");
  EQ(req.statbuf.st_size, 8);
  if (statx(AT_FDCWD, "file", 0, STATX_BTIME, &extended) == 0 && (extended.stx_mask & STATX_BTIME))
    SAME_TIME(req.statbuf.st_birthtim, extended.stx_btime);
}

IN_BOTH_FORMS(fs_fstat_st_dev) {
  make_file("file", "", 0600);
  OK(FS(symlink, "file", "link", 0));
  OK(FS(stat, "file"));
  expect_status_of("file");
  OK(FS(stat, "link"));
  expect_status_of("file");
  OK(FS(lstat, "link"));
  expect_status_of("link");
}

IN_BOTH_FORMS(fs_fstat_stdio) {
  for (int fd = 0; fd <= 2; fd++) {
    struct stat want;
    OK(fstat(fd, &want));
    OK(FS(fstat, fd));
    EQ(req.statbuf.st_ino, want.st_ino);
    EQ(req.statbuf.st_mode, want.st_mode);
    EQ(req.statbuf.st_rdev, want.st_rdev);
  }
}

IN_BOTH_FORMS(fs_stat_missing_path) {
  make_file("file", "", 0600);
  EQ(FS(stat, "missing"), UV_ENOENT);
  EQ(FS(lstat, "missing"), UV_ENOENT);
  EQ(FS(stat, ""), UV_ENOENT);
  EQ(FS(lstat, ""), UV_ENOENT);
  EQ(FS(stat, "file/"), UV_ENOTDIR);
}

static void check_batch_member(uv_fs_t* member) {
  EQ(member->fs_type, UV_FS_STAT);
  OK(member->result);
  CHECK(member->ptr == &member->statbuf && S_ISDIR(member->statbuf.st_mode));
  uv_fs_req_cleanup(member);
  CHECK(member->ptr == NULL);
  ++*(int*) member->data;
}
SCENARIO(fs_stat_batch_multiple) {
  static uv_fs_t batch[500];
  static int calls[COUNT(batch)];
  for (int i = 0; i < COUNT(batch); i++) {
    batch[i].data = calls + i;
    OK(uv_fs_stat(L, batch + i, ".", check_batch_member));
  }
  OK(uv_run(L, UV_RUN_DEFAULT));
  for (int i = 0; i < COUNT(batch); i++) EQ(calls[i], 1);
}

IN_BOTH_FORMS(stat_describes_a_device) {
  OK(FS(stat, "/dev/null"));
  CHECK(S_ISCHR(req.statbuf.st_mode));
  EQ(req.statbuf.st_rdev, facts_of("/dev/null").st_rdev);
}

IN_BOTH_FORMS(fs_statfs) {
  const char* paths[] = {".", "file"};
  struct statfs want;
  make_file("file", "", 0600);
  OK(statfs(".", &want));
  for (int i = 0; i < COUNT(paths); i++) {
    OK(FS(statfs, paths[i]));
    const uv_statfs_t* got = req.ptr;
    EQ(got->f_type, want.f_type);
    EQ(got->f_bsize, want.f_bsize);
    EQ(got->f_frsize, want.f_frsize);
    EQ(got->f_blocks, want.f_blocks);
    LE(got->f_bfree, got->f_blocks);
    LE(got->f_bavail, got->f_bfree);
    LE(got->f_ffree, got->f_files);
    EQ(got->f_bavail > 0, want.f_bavail > 0);
    EQ(got->f_ffree > 0, want.f_ffree > 0);
  }
}

IN_BOTH_FORMS(fs_access) {
  give_up_root();
  EQ(FS(access, "file", F_OK), UV_ENOENT);
  make_file("file", "", 0400);
  OK(FS(access, "file", F_OK));
  OK(FS(access, "file", R_OK));
  EQ(FS(access, "file", R_OK | W_OK), UV_EACCES);
  EQ(FS(access, "file", X_OK), UV_EACCES);
  EQ(FS(access, "file", 64), UV_EINVAL);
  OK(FS(mkdir, "folder", 0777));
  OK(FS(access, "folder", W_OK | X_OK));
}

IN_BOTH_FORMS(fs_chmod) {
  const int modes[] = {0200, 0400, 0, 04755, 0666};
  int fd = open_new("file", "contents");
  for (int i = 0; i < COUNT(modes); i++) {
    OK(FS(chmod, "file", modes[i]));
    EQ(facts_of("file").st_mode, S_IFREG | modes[i]);
    OK(FS(fchmod, fd, modes[i] ^ 0111));
    EQ(facts_of("file").st_mode, S_IFREG | (modes[i] ^ 0111));
  }
  EQ(FS(chmod, "missing", 0600), UV_ENOENT);
}

static void expect_owner(const char* path, uid_t user, gid_t group) {
  EQ(facts_of(path).st_uid, user);
  EQ(facts_of(path).st_gid, group);
}

IN_BOTH_FORMS(fs_chown) {
  give_up_root();
  int fd = open_new("file", "");
  OK(symlink("missing", "dangling"));
  OK(FS(chown, "file", geteuid(), getegid()));
  OK(FS(chown, "file", -1, -1));
  OK(FS(fchown, fd, -1, -1));
  OK(FS(lchown, "file", -1, -1));
  OK(FS(lchown, "dangling", -1, -1));
  EQ(FS(chown, "dangling", -1, -1), UV_ENOENT);
  EQ(FS(chown, "file", 0, 0), UV_EPERM);
  EQ(FS(fchown, fd, 0, 0), UV_EPERM);
  EQ(FS(lchown, "dangling", 0, 0), UV_EPERM);
  expect_owner("file", geteuid(), getegid());
}

IN_BOTH_FORMS(chown_by_root_gives_files_away) {
  int fd = open_new("file", "");
  if (geteuid() != 0 || fchown(fd, 10, 10)) SKIP("needs root");
  OK(symlink("file", "link"));
  OK(FS(lchown, "link", 1, 2));
  OK(FS(chown, "link", 3, 4));
  expect_owner("link", 1, 2);
  expect_owner("file", 3, 4);
  OK(FS(fchown, fd, 5, -1));
  expect_owner("file", 5, 4);
  OK(FS(chown, "file", -1, 6));
  expect_owner("file", 5, 6);
}

/* Times. */

static void expect_time(struct timespec got, double want) {
  if (isinf(want)) {
    LE(labs(got.tv_sec - time(NULL)), 60);
  } else {
    EQ(got.tv_sec, floor(want));
    EQ(got.tv_nsec, (want - floor(want)) * 1e9);
  }
}
static void expect_times(const char* path, double accessed, double modified) {
  expect_time(facts_of(path).st_atim, accessed);
  expect_time(facts_of(path).st_mtim, modified);
}
static void check_time_setter(const char* path, ssize_t (*set)(double, double)) {
  const double early = 300000000.25, late = 1500000000.5;
  OK(set(early, late));
  expect_times(path, early, late);
  OK(set(UV_FS_UTIME_OMIT, UV_FS_UTIME_OMIT));
  expect_times(path, early, late);
  OK(set(UV_FS_UTIME_NOW, UV_FS_UTIME_OMIT));
  expect_times(path, UV_FS_UTIME_NOW, late);
  OK(set(1000, 2000));
  expect_times(path, 1000, 2000);
  OK(set(UV_FS_UTIME_OMIT, UV_FS_UTIME_NOW));
  expect_times(path, 1000, UV_FS_UTIME_NOW);
}

static int timed_file;
static ssize_t set_through_link(double accessed, double modified) {
  return FS(utime, "link", accessed, modified);
}
static ssize_t set_on_link(double accessed, double modified) {
  return FS(lutime, "link", accessed, modified);
}
static ssize_t set_on_descriptor(double accessed, double modified) {
  return FS(futime, timed_file, accessed, modified);
}

IN_BOTH_FORMS(fs_utime) {
  OK(symlink("file", "link"));
  EQ(set_through_link(1, 1), UV_ENOENT);
  make_file("file", "", 0600);
  check_time_setter("file", set_through_link);
}

IN_BOTH_FORMS(fs_futime) {
  timed_file = open_new("file", "");
  check_time_setter("file", set_on_descriptor);
}

IN_BOTH_FORMS(fs_lutime) {
  make_file("file", "", 0600);
  OK(FS(utime, "file", 7, 8));
  OK(symlink("file", "link"));
  check_time_setter("link", set_on_link);
  expect_times("file", 7, 8);
}

IN_BOTH_FORMS(fs_utime_round) {
  make_file("file", "", 0600);
  OK(FS(utime, "file", -20000000.25, -0.5));
  expect_times("file", -20000000.25, -0.5);
  OK(FS(stat, "file"));
  expect_status_of("file");
}

/* Names. */

IN_BOTH_FORMS(fs_link) {
  make_file("file", "shared", 0600);
  OK(FS(link, "file", "other"));
  SAME_TEXT(text_in("other"), "shared");
  EQ(facts_of("other").st_ino, facts_of("file").st_ino);
  EQ(facts_of("file").st_nlink, 2);
  EQ(FS(link, "file", "other"), UV_EEXIST);
  EQ(FS(link, "missing", "third"), UV_ENOENT);
}

IN_BOTH_FORMS(fs_readlink) {
  make_file("file", "", 0600);
  EQ(FS(readlink, "missing"), UV_ENOENT);
  EQ(FS(readlink, "file"), UV_EINVAL);
}

static void expect_resolution(const char* path, const char* plain_name) {
  char want[PATH_MAX];
  CHECK(realpath(plain_name, want) != NULL);
  OK(FS(realpath, path));
  SAME_TEXT(req.ptr, want);
}

IN_BOTH_FORMS(fs_realpath) {
  EQ(FS(realpath, "missing"), UV_ENOENT);
  EQ(FS(realpath, ""), UV_ENOENT);
  OK(mkdir("folder", 0700));
  expect_resolution("./folder//../folder/.", "folder");
  OK(symlink("ring", "ring"));
  EQ(FS(realpath, "ring"), UV_ELOOP);
}

IN_BOTH_FORMS(fs_symlink) {
  make_file("file", "behind two links", 0600);
  OK(FS(symlink, "file", "near", 0));
  OK(FS(symlink, "near", "far", 0));
  SAME_TEXT(read_text(FS(open, "far", UV_FS_O_RDWR, 0), 0), "behind two links");
  OK(FS(readlink, "far"));
  SAME_TEXT(req.ptr, "near");
  expect_resolution("far", "file");
  EQ(FS(symlink, "file", "far", 0), UV_EEXIST);
}

IN_BOTH_FORMS(fs_symlink_dir) {
  const int flags[] = {UV_FS_SYMLINK_DIR, UV_FS_SYMLINK_JUNCTION};
  OK(mkdir("folder", 0700));
  make_file("folder/one", "", 0600);
  make_file("folder/two", "", 0600);
  for (int i = 0; i < COUNT(flags); i++) {
    OK(FS(symlink, "folder", "link", flags[i]));
    OK(FS(stat, "link"));
    expect_status_of("folder");
    OK(FS(lstat, "link"));
    CHECK(S_ISLNK(req.statbuf.st_mode));
    EQ(req.statbuf.st_size, strlen("folder"));
    OK(FS(readlink, "link"));
    SAME_TEXT(req.ptr, "folder");
    expect_resolution("link", "folder");
    EQ(FS(scandir, "link", 0), 2);
    OK(FS(unlink, "link"));
    EQ(FS(scandir, "link", 0), UV_ENOENT);
    EQ(FS(scandir, "folder", 0), 2);
  }
}

IN_BOTH_FORMS(readlink_gives_long_targets_whole) {
  const int lengths[] = {1, 255, 256, 257, 1000, PATH_MAX - 1};
  for (int i = 0; i < COUNT(lengths); i++) {
    if (symlink(name_of_length(lengths[i]), "link")) SKIP("the file system has no long links");
    OK(FS(readlink, "link"));
    SAME_TEXT(req.ptr, name_of_length(lengths[i]));
    OK(unlink("link"));
  }
}

/* The links in /proc have no true size. */
IN_BOTH_FORMS(readlink_does_not_trust_the_size_of_a_link) {
  char want[PATH_MAX];
  CHECK(getcwd(want, sizeof want) != NULL);
  OK(FS(readlink, "/proc/self/cwd"));
  SAME_TEXT(req.ptr, want);
}

IN_BOTH_FORMS(fs_rename_to_existing_file) {
  make_file("new", "fresh", 0600);
  make_file("old", "stale and longer", 0600);
  OK(FS(rename, "new", "old"));
  SAME_TEXT(text_in("old"), "fresh");
  EQ(FS(rename, "new", "old"), UV_ENOENT);
}

IN_BOTH_FORMS(fs_unlink_readonly) {
  give_up_root();
  make_file("file", "contents", 0600);
  OK(FS(chmod, "file", 0400));
  OK(FS(unlink, "file"));
  CHECK(!is_present("file"));
}

static const struct test_case cases[] = {
  CASE(fs_fstat),
  CASE(fs_fstat_st_dev),
  CASE(fs_fstat_stdio),
  CASE(fs_stat_missing_path),
  CASE(fs_stat_batch_multiple),
  CASE(stat_describes_a_device),
  CASE(fs_statfs),
  CASE(fs_access),
  CASE(fs_chmod),
  CASE(fs_chown),
  CASE(chown_by_root_gives_files_away),
  CASE(fs_utime),
  CASE(fs_futime),
  CASE(fs_lutime),
  CASE(fs_utime_round),
  CASE(fs_link),
  CASE(fs_readlink),
  CASE(fs_realpath),
  CASE(fs_symlink),
  CASE(fs_symlink_dir),
  CASE(readlink_gives_long_targets_whole),
  CASE(readlink_does_not_trust_the_size_of_a_link),
  CASE(fs_rename_to_existing_file),
  CASE(fs_unlink_readonly),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
