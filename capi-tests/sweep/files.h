/* Scenarios with files, folders and their watchers. */

static uv_fs_t request;
static uv_fs_cb on_request;
static void settle_request(uv_fs_t* done) { settle(done); }

/* Waits for a request, and gives its result. The one before it is cleaned up first. */
static long await_request(int submitted) {
  if (submitted < 0 || on_request == NULL) return submitted;
  owe(&request);
  while (!SETTLED) uv_run(&loop, UV_RUN_ONCE);
  return request.result;
}
#define REQUEST(call, ...) (uv_fs_req_cleanup(&request), \
  await_request(uv_fs_##call(&loop, &request, __VA_ARGS__, on_request)))
#define FS(...) TRY(REQUEST(__VA_ARGS__))

static void put_pattern(const char* path) {
  int fd = open(path, O_WRONLY | O_CREAT, 0600);
  EQ(write(fd, pattern, SIZE), SIZE);
  OK(close(fd));
}

static void expect_pattern(const char* path) {
  static char found[SIZE + 1];
  int fd = open(path, O_RDONLY);
  EQ(read(fd, found, sizeof found), SIZE);
  OK(memcmp(found, pattern, SIZE));
  OK(close(fd));
}

static void use_file(void) {
  static char found[SIZE];
  FS(open, "file", O_RDWR | O_CREAT, 0600);
  int fd = own(request.result);
  for (size_t done = 0; done < SIZE; done += request.result)
    FS(write, fd, in_pieces(pattern + done, SIZE - done), PIECES, -1);
  FS(fsync, fd);
  FS(fdatasync, fd);
  FS(ftruncate, fd, SIZE);
  FS(fstat, fd);
  EQ(request.statbuf.st_size, SIZE);
  memset(found, 0, SIZE);
  for (size_t done = 0; done < SIZE;) {
    long count = REQUEST(read, fd, in_pieces(found + done, SIZE - done), PIECES, done);
    /* A read is the one request that reports a signal, as it does in libuv. */
    if (count == UV_EINTR) continue;
    TRY(count);
    LE(1, count);
    done += count;
  }
  OK(memcmp(found, pattern, SIZE));
  /* With no memory for the request, the descriptor is still ours. */
  long closed = REQUEST(close, fd);
  if (closed != UV_ENOMEM && closed != UV_EAGAIN) disown(fd);
  TRY(closed);
  expect_pattern("file");
}

static void copy_file(void) {
  put_pattern("file");
  FS(copyfile, "file", "copy", UV_FS_COPYFILE_FICLONE);
  expect_pattern("copy");
  int from = own(open("file", O_RDONLY)), to = own(open("sent", O_WRONLY | O_CREAT, 0600));
  for (size_t done = 0; done < SIZE; done += request.result)
    FS(sendfile, to, from, done, SIZE - done);
  expect_pattern("sent");
  int ends[2];
  OK(pipe(ends));
  own(ends[0]);
  own(ends[1]);
  for (size_t done = 0; done < 2000; done += request.result)
    FS(sendfile, ends[1], from, done, 2000 - done);
  char found[2001];
  EQ(read(ends[0], found, sizeof found), 2000);
  OK(memcmp(found, pattern, 2000));
}

static void use_names(void) {
  FS(mkdtemp, "folderXXXXXX");
  FS(mkstemp, "fileXXXXXX");
  own(request.result);
  FS(mkdir, "folder", 0700);
  FS(rmdir, "folder");
  put_pattern("file");
  FS(link, "file", "second");
  FS(rename, "second", "third");
  FS(symlink, "third", "link", 0);
  FS(readlink, "link");
  OK(strcmp(request.ptr, "third"));
  FS(realpath, "link");
  OK(strcmp(strrchr(request.ptr, '/'), "/third"));
  FS(chmod, "link", 0640);
  FS(utime, "link", 1, 2);
  FS(access, "link", R_OK);
  FS(stat, "link");
  EQ(request.statbuf.st_mode, S_IFREG | 0640);
  EQ(request.statbuf.st_mtim.tv_sec, 2);
  FS(statfs, ".");
  FS(unlink, "link");
}

static void list_folder(void) {
  uv_dirent_t entries[2];
  int names = 0;
  make_file("a", "", 0600);
  make_file("b", "", 0600);
  make_file("c", "", 0600);
  FS(scandir, ".", 0);
  for (char name = 'a'; name <= 'c'; name++) {
    OK(uv_fs_scandir_next(&request, entries));
    EQ(entries->name[0], name);
  }
  FS(opendir, ".");
  uv_dir_t* folder = request.ptr;
  folder->dirents = entries;
  folder->nentries = COUNT(entries);
  for (long count; !FAILED(count = REQUEST(readdir, folder)) && count > 0;) names += count;
  stage.is_damaged |= names != 3;
  uv_fs_req_cleanup(&request);
  OK(uv_fs_closedir(NULL, &request, folder, NULL));
}

/* The two forms of a call share one body, so only some scenarios pay for trips to the pool. */
static void with_request(void (*steps)(void), uv_fs_cb callback) {
  on_request = callback;
  steps();
  uv_fs_req_cleanup(&request);
}
static void files(void) { with_request(use_file, settle_request); }
static void copies(void) { with_request(copy_file, NULL); }
static void names(void) { with_request(use_names, NULL); }
static void folders(void) { with_request(list_folder, settle_request); }

static int changes;
static void on_event(uv_fs_event_t* watcher, const char* name, int events, int status) {
  changes += !FAILED(status) && strcmp(name, "file") == 0;
}

static void events(void) {
  static uv_fs_event_t watchers[2];
  changes = 0;
  for (int index = 0; index < COUNT(watchers); index++) {
    TRY(uv_fs_event_init(&loop, &watchers[index]));
    TRY(uv_fs_event_start(&watchers[index], on_event, ".", 0));
  }
  OK(mkdir("file", 0700));
  UNTIL(changes == COUNT(watchers));
}

static const char* awaited_name;
static void on_tree_event(uv_fs_event_t* watcher, const char* name, int events, int status) {
  if (FAILED(status) || awaited_name == NULL) return;
  if (strcmp(name, awaited_name) == 0) awaited_name = NULL;
}
#define MAKE_AND_AWAIT(name) do { make_file(awaited_name = name, "", 0600); \
  UNTIL(awaited_name == NULL); } while (0)

/* A folder that is left out with no error makes this wait for ever. */
static void tree(void) {
  static uv_fs_event_t watcher;
  OK(mkdir("old", 0700));
  TRY(uv_fs_event_init(&loop, &watcher));
  TRY(uv_fs_event_start(&watcher, on_tree_event, ".", UV_FS_EVENT_RECURSIVE));
  MAKE_AND_AWAIT("old/file");
  OK(mkdir("new", 0700) || mkdir("new/deep", 0700));
  MAKE_AND_AWAIT("new/deep/file");
  OK(rename("new", "old/moved"));
  MAKE_AND_AWAIT("old/moved/deep/other");
}

/* The file is missing at first, which is how a watcher says that it has had its first look. */
static void on_difference(uv_fs_poll_t* watcher, int status, const uv_stat_t* before,
                          const uv_stat_t* after) {
  if (status == UV_ENOENT) mkdir("file", 0700);
  else changes += !FAILED(status) && S_ISDIR(after->st_mode);
}

static void polled_file(void) {
  static uv_fs_poll_t watcher;
  changes = 0;
  TRY(uv_fs_poll_init(&loop, &watcher));
  TRY(uv_fs_poll_start(&watcher, on_difference, "file", 1));
  UNTIL(changes > 0);
}
