/* Making, listing and removing folders, and temporary names. */
#include "files.h"
#include <sys/un.h>

static void expect_next(const char* name, uv_dirent_type_t type) {
  uv_dirent_t entry;
  OK(uv_fs_scandir_next(&req, &entry));
  SAME_TEXT(entry.name, name);
  EQ(entry.type, type);
}
static int next_result(void) {
  uv_dirent_t entry;
  return uv_fs_scandir_next(&req, &entry);
}

static void make_numbered_files(int count) {
  for (int i = 0; i < count; i++) {
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%0*d", 1 + i % 200, i);
    make_file(name, "", 0600);
  }
}

IN_BOTH_FORMS(fs_async_dir) {
  const char* spellings[] = {"folder", "folder/"};
  OK(FS(mkdir, "folder", 0772));
  SAME_TEXT(req.path, "folder");
  EQ(FS(mkdir, "folder", 0700), UV_EEXIST);
  make_file("folder/two", "", 0600);
  make_file("folder/one", "", 0600);
  EQ(FS(scandir, "folder", 0), 2);
  CHECK(req.ptr != NULL);
  expect_next("one", UV_DIRENT_FILE);
  expect_next("two", UV_DIRENT_FILE);
  EQ(next_result(), UV_EOF);
  EQ(next_result(), UV_EOF);
  SAME_TEXT(req.path, "folder");
  for (int i = 0; i < COUNT(spellings); i++) {
    OK(FS(stat, spellings[i]));
    EQ(((uv_stat_t*) req.ptr)->st_mode & ~S_ISGID, S_IFDIR | 0750);
    OK(FS(lstat, spellings[i]));
    EQ(((uv_stat_t*) req.ptr)->st_mode & ~S_ISGID, S_IFDIR | 0750);
  }
  OK(FS(unlink, "folder/one"));
  OK(FS(unlink, "folder/two"));
  OK(FS(rmdir, "folder"));
  SAME_TEXT(req.path, "folder");
  CHECK(!is_present("folder"));
}

IN_BOTH_FORMS(fs_posix_delete) {
  OK(FS(mkdir, "folder", 0755));
  int fd = open_new("folder/file", "still here");
  EQ(FS(rmdir, "folder"), UV_ENOTEMPTY);
  EQ(FS(rmdir, "folder/file"), UV_ENOTDIR);
  EQ(FS(unlink, "folder"), UV_EISDIR);
  OK(FS(unlink, "folder/file"));
  OK(FS(rmdir, "folder"));
  SAME_TEXT(read_text(fd, 0), "still here");
  OK(FS(close, fd));
}

/* The last request must have filled in "temporary-XXXXXX". */
static void expect_temporary(mode_t mode) {
  EQ(strlen(req.path), 16);
  OK(strncmp(req.path, "temporary-", 10));
  CHECK(strcmp(req.path + 10, "XXXXXX") != 0);
  EQ(facts_of(req.path).st_mode & ~S_ISGID, mode);
}

IN_BOTH_FORMS(fs_mkdtemp) {
  for (int made = 1; made <= 3; made++) {
    OK(FS(mkdtemp, "temporary-XXXXXX"));
    expect_temporary(S_IFDIR | 0700);
    EQ(entries_in("."), made);
  }
  EQ(FS(mkdtemp, "temporary-XXXXX"), UV_EINVAL);
  EQ(FS(mkdtemp, "missing/XXXXXX"), UV_ENOENT);
}

IN_BOTH_FORMS(fs_mkstemp) {
  for (int made = 1; made <= 3; made++) {
    int fd = FS(mkstemp, "temporary-XXXXXX");
    expect_temporary(S_IFREG | 0600);
    EQ(entries_in("."), made);
    EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    put(fd, "scratch");
    SAME_TEXT(text_in(req.path), "scratch");
    SAME_TEXT(read_text(fd, 0), "scratch");
  }
  EQ(FS(mkstemp, "temporary"), UV_EINVAL);
  SAME_TEXT(req.path, "");
  EQ(FS(mkstemp, "missing/XXXXXX"), UV_ENOENT);
  SAME_TEXT(req.path, "");
}

IN_BOTH_FORMS(fs_scandir_empty_dir) {
  OK(FS(scandir, "./", 0));
  CHECK(req.ptr == NULL);
  EQ(next_result(), UV_EOF);
}

IN_BOTH_FORMS(fs_scandir_non_existent_dir) {
  EQ(FS(scandir, "./missing/", 0), UV_ENOENT);
  EQ(next_result(), UV_ENOENT);
}

IN_BOTH_FORMS(fs_scandir_file) {
  make_file("file", "", 0600);
  EQ(FS(scandir, "file", 0), UV_ENOTDIR);
  EQ(next_result(), UV_ENOTDIR);
}

IN_BOTH_FORMS(fs_scandir_early_exit) {
  for (int files = 1; files <= 3; files++) {
    make_numbered_files(files);
    for (int taken = 0; taken <= files; taken++) {
      EQ(FS(scandir, ".", 0), files);
      for (int i = 0; i < taken; i++) OK(next_result());
    }
  }
}

static const uv_dirent_t menagerie[] = {
  {"...", UV_DIRENT_FILE}, {".hidden", UV_DIRENT_FILE}, {"Socket", UV_DIRENT_SOCKET},
  {"fifo", UV_DIRENT_FIFO}, {"folder", UV_DIRENT_DIR}, {"link", UV_DIRENT_LINK},
  {"\xff\n", UV_DIRENT_FILE},
};
static void make_menagerie(void) {
  struct sockaddr_un address = {AF_UNIX, "Socket"};
  make_file("\xff\n", "", 0600);
  make_file(".hidden", "", 0600);
  make_file("...", "", 0600);
  OK(symlink("folder", "link"));
  OK(mkdir("folder", 0700));
  OK(mkfifo("fifo", 0600));
  OK(bind(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr*) &address, sizeof address));
}

IN_BOTH_FORMS(scandir_sorts_by_bytes_and_gives_types) {
  make_menagerie();
  EQ(FS(scandir, ".", 0), COUNT(menagerie));
  for (int i = 0; i < COUNT(menagerie); i++) expect_next(menagerie[i].name, menagerie[i].type);
  EQ(next_result(), UV_EOF);
}

static uv_dir_t* open_listing(const char* path, uv_dirent_t* entries, int capacity) {
  OK(FS(opendir, path));
  uv_dir_t* listing = req.ptr;
  CHECK(listing != NULL);
  listing->dirents = entries;
  listing->nentries = capacity;
  return listing;
}

IN_BOTH_FORMS(fs_readdir_empty_dir) {
  uv_dirent_t entry;
  uv_dir_t* listing = open_listing("./", &entry, 1);
  for (int i = 0; i < 2; i++) {
    OK(FS(readdir, listing));
    CHECK(req.ptr == listing);
  }
  OK(FS(closedir, listing));
}

IN_BOTH_FORMS(fs_readdir_non_existing_dir) { EQ(FS(opendir, "./missing/"), UV_ENOENT); }

IN_BOTH_FORMS(fs_readdir_file) {
  make_file("file", "", 0600);
  OK(mkfifo("fifo", 0600));
  EQ(FS(opendir, "file"), UV_ENOTDIR);
  EQ(FS(opendir, "fifo"), UV_ENOTDIR);
}

IN_BOTH_FORMS(fs_readdir_non_empty_dir) {
  int seen[COUNT(menagerie)] = {0};
  uv_dirent_t entry;
  make_menagerie();
  uv_dir_t* listing = open_listing(".", &entry, 1);
  for (int i = 0; i < COUNT(menagerie); i++) {
    EQ(FS(readdir, listing), 1);
    CHECK(req.ptr == listing && listing->dirents == &entry);
    for (int k = 0; k < COUNT(menagerie); k++)
      seen[k] += strcmp(entry.name, menagerie[k].name) == 0 && entry.type == menagerie[k].type;
  }
  OK(FS(readdir, listing));
  OK(FS(closedir, listing));
  for (int k = 0; k < COUNT(menagerie); k++) EQ(seen[k], 1);
}

IN_BOTH_FORMS(large_folder_is_listed_whole) {
  enum { FILES = 700, BATCH = 64 };
  int seen[FILES] = {0};
  uv_dirent_t entries[BATCH];
  make_numbered_files(FILES);
  uv_dir_t* listing = open_listing(".", entries, BATCH);
  for (int left = FILES; left > 0; left -= req.result) {
    EQ(FS(readdir, listing), left < BATCH ? left : BATCH);
    for (int i = 0; i < req.result; i++) seen[atoi(entries[i].name)]++;
  }
  OK(FS(readdir, listing));
  OK(FS(closedir, listing));
  EQ(FS(scandir, ".", 0), FILES);
  while (uv_fs_scandir_next(&req, entries) == 0) seen[atoi(entries[0].name)]++;
  for (int i = 0; i < FILES; i++) EQ(seen[i], 2);
}

IN_BOTH_FORMS(readdir_and_closedir_refuse_what_is_not_a_listing) {
  EQ(FS_REFUSAL(readdir, NULL), UV_EINVAL);
  EQ(FS_REFUSAL(closedir, NULL), UV_EINVAL);
  uv_dir_t* listing = open_listing(".", NULL, 1);
  EQ(FS_REFUSAL(readdir, listing), UV_EINVAL);
  OK(FS(closedir, listing));
}

IN_BOTH_FORMS(only_an_open_listing_holds_a_descriptor) {
  make_numbered_files(2);
  OK(FS(stat, "."));
  int descriptors = descriptors_in_use();
  EQ(FS(scandir, ".", 0), 2);
  EQ(descriptors_in_use(), descriptors);
  uv_dir_t* listing = open_listing(".", NULL, 0);
  EQ(descriptors_in_use(), descriptors + 1);
  OK(FS(closedir, listing));
  EQ(descriptors_in_use(), descriptors);
}

IN_BOTH_FORMS(unreadable_folder_reports_eacces) {
  give_up_root();
  OK(mkdir("closed", 0));
  EQ(FS(scandir, "closed", 0), UV_EACCES);
  EQ(FS(opendir, "closed"), UV_EACCES);
  EQ(FS(mkdir, "closed/inner", 0700), UV_EACCES);
  OK(FS(rmdir, "closed"));
}

static const struct test_case cases[] = {
  CASE(fs_async_dir),
  CASE(fs_posix_delete),
  CASE(fs_mkdtemp),
  CASE(fs_mkstemp),
  CASE(fs_scandir_empty_dir),
  CASE(fs_scandir_non_existent_dir),
  CASE(fs_scandir_file),
  CASE(fs_scandir_early_exit),
  CASE(scandir_sorts_by_bytes_and_gives_types),
  CASE(fs_readdir_empty_dir),
  CASE(fs_readdir_non_existing_dir),
  CASE(fs_readdir_file),
  CASE(fs_readdir_non_empty_dir),
  CASE(large_folder_is_listed_whole),
  CASE(readdir_and_closedir_refuse_what_is_not_a_listing),
  CASE(only_an_open_listing_holds_a_descriptor),
  CASE(unreadable_folder_reports_eacces),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
