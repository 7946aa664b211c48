/* uv_fs_copyfile and uv_fs_sendfile, and the file calls when a sandbox refuses a system call. */
#include "files.h"
#include "sandbox.h"

static void expect_copy(int size, int flags) {
  OK(close(open_patterned("source", size)));
  OK(chmod("source", 0666));
  OK(FS(copyfile, "source", "copy", flags));
  SAME_TEXT(req.path, "source");
  SAME_TEXT(req.new_path, "copy");
  expect_contents("copy", patterned_bytes(), size);
  struct stat source = facts_of("source"), copy = facts_of("copy");
  EQ(copy.st_mode, source.st_mode);
  EQ(copy.st_uid, source.st_uid);
  EQ(copy.st_gid, source.st_gid);
  CHECK(copy.st_ino != source.st_ino);
}

IN_BOTH_FORMS(fs_copyfile) {
  EQ(FS_REFUSAL(copyfile, "source", "copy", -1), UV_EINVAL);
  EQ(FS_REFUSAL(copyfile, "source", "copy", 8), UV_EINVAL);
  EQ(FS(copyfile, "source", "copy", 0), UV_ENOENT);
  CHECK(!is_present("copy"));

  expect_copy(0, UV_FS_COPYFILE_EXCL);
  expect_copy(300000, 0);
  expect_copy(1, 0);
  expect_copy(8192, UV_FS_COPYFILE_FICLONE);
  OK(FS(copyfile, "source", "source", 0));
  expect_contents("source", patterned_bytes(), 8192);

  make_file("taken", "precious", 0444);
  EQ(FS(copyfile, "source", "taken", UV_FS_COPYFILE_EXCL), UV_EEXIST);
  SAME_TEXT(text_in("taken"), "precious");

  if (FS(copyfile, "source", "clone", UV_FS_COPYFILE_FICLONE_FORCE) == 0)
    expect_contents("clone", patterned_bytes(), 8192);
  else
    CHECK(req.result < 0 && !is_present("clone"));

  give_up_root();
  EQ(FS(copyfile, "source", "taken", 0), UV_EACCES);
  SAME_TEXT(text_in("taken"), "precious");
}

IN_BOTH_FORMS(copyfile_onto_another_name_of_the_source_keeps_it) {
  make_file("source", "precious", 0600);
  OK(link("source", "hard"));
  OK(symlink("source", "soft"));
  OK(FS(copyfile, "source", "hard", 0));
  OK(FS(copyfile, "source", "soft", 0));
  OK(FS(copyfile, "soft", "source", 0));
  EQ(FS(copyfile, "source", "source", UV_FS_COPYFILE_EXCL), UV_EEXIST);
  SAME_TEXT(text_in("source"), "precious");
}

IN_BOTH_FORMS(copyfile_of_a_read_only_file) {
  give_up_root();
  make_file("source", "sealed", 0400);
  OK(FS(copyfile, "source", "copy", 0));
  SAME_TEXT(text_in("copy"), "sealed");
  EQ(facts_of("copy").st_mode, S_IFREG | 0400);
}

IN_BOTH_FORMS(copyfile_by_root_keeps_the_owner) {
  make_file("source", "theirs", 0600);
  if (geteuid() != 0 || chown("source", 1234, 4321)) SKIP("needs root");
  OK(FS(copyfile, "source", "copy", 0));
  EQ(facts_of("copy").st_uid, 1234);
  EQ(facts_of("copy").st_gid, 4321);
}

IN_BOTH_FORMS(failed_copyfile_leaves_no_file_and_no_descriptor) {
  OK(close(open_patterned("source", 1 << 20)));
  OK(FS(mkdir, "folder", 0700));
  make_file("folder/entry", "", 0600);
  int descriptors = descriptors_in_use();
  EQ(FS(copyfile, "source", "folder", 0), UV_EISDIR);
  EQ(FS(copyfile, "source", "missing/copy", 0), UV_ENOENT);
  EQ(FS(copyfile, "folder", "copy", 0), UV_EISDIR);
  CHECK(!is_present("copy"));
  signal(SIGXFSZ, SIG_IGN);
  set_limit(RLIMIT_FSIZE, 600000);
  EQ(FS(copyfile, "source", "copy", 0), UV_EFBIG);
  CHECK(!is_present("copy"));
  EQ(descriptors_in_use(), descriptors);
}

IN_BOTH_FORMS(fs_async_sendfile) {
  static char want[70004];
  int source = open_new("source", "head");
  EQ(pwrite(source, "tail", 4, 70000), 4);
  EQ(FS(sendfile, open_new("copy", ""), source, 1, 1 << 17), 70003);
  memcpy(want, "head", 4);
  memcpy(want + 70000, "tail", 4);
  expect_contents("copy", want + 1, 70003);
  OK(lseek(source, 0, SEEK_CUR));
}

IN_BOTH_FORMS(fs_async_sendfile_nodata) {
  int source = open_new("source", ""), copy = open_new("copy", "");
  OK(FS(sendfile, copy, source, 1, 1 << 17));
  OK(facts_of("copy").st_size);
}

IN_BOTH_FORMS(sendfile_writes_at_the_position_of_its_target) {
  int source = open_new("source", "0123456789"), copy = open_new("copy", "........");
  EQ(lseek(copy, 1, SEEK_SET), 1);
  EQ(FS(sendfile, copy, source, 7, 2), 2);
  EQ(FS(sendfile, copy, source, 0, 3), 3);
  OK(FS(sendfile, copy, source, 0, 0));
  SAME_TEXT(text_in("copy"), ".78012..");
}

IN_BOTH_FORMS(sendfile_takes_sockets_and_pipes) {
  int source = open_new("source", "0123456789"), sockets[2], ends[2];
  OK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
  EQ(FS(sendfile, sockets[0], source, 2, 3), 3);
  expect_bytes(sockets[1], "234");
  OK(pipe(ends));
  EQ(FS(sendfile, ends[1], source, 6, 100), 4);
  OK(close(ends[1]));
  EQ(FS(sendfile, open_new("copy", ""), ends[0], 0, 100), 4);
  SAME_TEXT(text_in("copy"), "6789");
}

IN_BOTH_FORMS(sendfile_above_the_largest_size_is_refused) {
  int source = open_new("source", "small"), copy = open_new("copy", "");
  EQ(FS(sendfile, copy, source, 0, 0x7ffff000), 5);
  EQ(FS_REFUSAL(sendfile, copy, source, 0, 0x7ffff001), UV_EINVAL);
  EQ(FS_REFUSAL(sendfile, copy, source, 0, SIZE_MAX), UV_EINVAL);
}

IN_BOTH_FORMS(copyfile_ignores_a_failure_to_set_times) {
  refuse_system_call(SYS_utimensat, EPERM);
  expect_copy(5000, 0);
}

static void work_without_newer_calls(int error) {
  refuse_system_call(SYS_copy_file_range, error);
  refuse_system_call(SYS_statx, error);
  refuse_system_call(SYS_preadv2, error);
  refuse_system_call(SYS_pwritev2, error);
  int fd = open_new("file", "");
  for (int round = 0; round < 2; round++) { /* The second may follow a remembered refusal. */
    expect_copy(200000 + round, 0);
    OK(FS(stat, "copy"));
    EQ(req.statbuf.st_size, 200000 + round);
    EQ(FS(lstat, "missing"), UV_ENOENT);
    EQ(write_text(fd, "plain", 0), 5);
    SAME_TEXT(read_text(fd, 0), "plain");
    OK(FS(fstat, fd));
    EQ(req.statbuf.st_ino, facts_of("file").st_ino);
  }
}
IN_BOTH_FORMS(newer_system_calls_are_missing) { work_without_newer_calls(ENOSYS); }
IN_BOTH_FORMS(newer_system_calls_are_forbidden) { work_without_newer_calls(EPERM); }

/* Linux 5.3 to 5.18 answers so for a file in /sys. */
IN_BOTH_FORMS(a_false_end_from_the_kernels_copy_loses_nothing) {
  refuse_system_call(SYS_copy_file_range, 0);
  expect_copy(5000, 0);
}

/* Exit waits for a copy, and would for ever. */
IN_BOTH_FORMS(copyfile_does_not_wait_for_the_other_end_of_a_fifo) {
  OK(mkfifo("fifo", 0600));
  OK(FS(copyfile, "fifo", "copy", 0));
  EQ(facts_of("copy").st_size, 0);
  EQ(FS(copyfile, "copy", "fifo", 0), UV_ENXIO);
  CHECK(S_ISFIFO(facts_of("fifo").st_mode));
}

static int leased;
static void give_up_lease(int number) { fcntl(leased, F_SETLEASE, F_UNLCK); }
IN_BOTH_FORMS(copyfile_waits_for_a_lease_to_be_given_up) {
  make_file("copy", "old", 0600);
  leased = open("copy", O_RDONLY);
  signal(SIGIO, give_up_lease);
  if (fcntl(leased, F_SETLEASE, F_RDLCK) != 0) SKIP("no leases here");
  expect_copy(5000, 0);
}

static const struct test_case cases[] = {
  CASE(fs_copyfile),
  CASE(copyfile_onto_another_name_of_the_source_keeps_it),
  CASE(copyfile_of_a_read_only_file),
  CASE(copyfile_by_root_keeps_the_owner),
  CASE(failed_copyfile_leaves_no_file_and_no_descriptor),
  CASE(fs_async_sendfile),
  CASE(fs_async_sendfile_nodata),
  CASE(sendfile_writes_at_the_position_of_its_target),
  CASE(sendfile_takes_sockets_and_pipes),
  CASE(sendfile_above_the_largest_size_is_refused),
  CASE(copyfile_ignores_a_failure_to_set_times),
  CASE(newer_system_calls_are_missing),
  CASE(newer_system_calls_are_forbidden),
  CASE(a_false_end_from_the_kernels_copy_loses_nothing),
  CASE(copyfile_does_not_wait_for_the_other_end_of_a_fifo),
  CASE(copyfile_waits_for_a_lease_to_be_given_up),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
