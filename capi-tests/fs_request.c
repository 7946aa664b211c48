/* What all file requests share: their fields, their memory and their paths. */
#include "files.h"

/* Applies `X` to every call, with arguments that do not matter. */
#define EVERY_CALL(X) \
  X(access, NULL, 0) X(chmod, NULL, 0) X(chown, NULL, 0, 0) X(close, -1) X(closedir, NULL) \
  X(copyfile, NULL, NULL, 0) X(fchmod, -1, 0) X(fchown, -1, 0, 0) X(fdatasync, -1) X(fstat, -1) \
  X(fsync, -1) X(ftruncate, -1, 0) X(futime, -1, 0, 0) X(lchown, NULL, 0, 0) X(link, NULL, NULL) \
  X(lstat, NULL) X(lutime, NULL, 0, 0) X(mkdir, NULL, 0) X(mkdtemp, NULL) X(mkstemp, NULL) \
  X(open, NULL, 0, 0) X(opendir, NULL) X(read, -1, NULL, 0, -1) X(readdir, NULL) \
  X(readlink, NULL) X(realpath, NULL) X(rename, NULL, NULL) X(rmdir, NULL) X(scandir, NULL, 0) \
  X(sendfile, -1, -1, 0, 0) X(stat, NULL) X(statfs, NULL) X(symlink, NULL, NULL, 0) \
  X(unlink, NULL) X(utime, NULL, 0, 0) X(write, -1, NULL, 0, -1)

IN_BOTH_FORMS(fs_null_req) {
#define WITHOUT_REQUEST(name, ...) \
  EQ(uv_fs_##name(form_callback ? L : NULL, NULL, __VA_ARGS__, form_callback), UV_EINVAL);
  EVERY_CALL(WITHOUT_REQUEST)
  uv_fs_req_cleanup(NULL);
}

IN_BOTH_FORMS(fs_get_system_error) {
  EQ(FS(statfs, "missing"), UV_ENOENT);
  EQ(uv_fs_get_system_error(&req), ENOENT);
  OK(FS(statfs, "."));
  OK(uv_fs_get_system_error(&req));
}

IN_BOTH_FORMS(getters_give_the_fields) {
  OK(FS(lstat, "."));
  EQ(uv_fs_get_type(&req), UV_FS_LSTAT);
  SAME_TEXT(uv_fs_get_path(&req), ".");
  CHECK(uv_fs_get_ptr(&req) == &req.statbuf);
  CHECK(uv_fs_get_statbuf(&req) == &req.statbuf);
  EQ(write_text(open_new("file", ""), "four", 0), 4);
  EQ(uv_fs_get_result(&req), 4);
  CHECK(uv_fs_get_path(&req) == NULL && uv_fs_get_ptr(&req) == NULL);
}

static void expect_paths(const char* path, const char* new_path) {
  SAME_TEXT(req.path, path);
  SAME_TEXT(req.new_path, new_path);
}
IN_BOTH_FORMS(new_path_names_the_second_path) {
  EQ(FS(rename, "a", "b"), UV_ENOENT);
  expect_paths("a", "b");
  EQ(FS(link, "c", "d"), UV_ENOENT);
  expect_paths("c", "d");
  EQ(FS(copyfile, "e", "f", 0), UV_ENOENT);
  expect_paths("e", "f");
  OK(FS(symlink, "g", "h", 0));
  expect_paths("g", "h");
  OK(FS(unlink, "h"));
  CHECK(req.new_path == NULL);
}

SCENARIO(synchronous_call_with_a_loop_leaves_it_idle) {
  OK(uv_fs_stat(L, &req, ".", NULL));
  CHECK(req.loop == L);
  OK(uv_loop_alive(L));
}

/* Requests that wait behind the only worker. */

static uv_sem_t gate;
static void wait_at_gate(uv_work_t* job) { uv_sem_wait(&gate); }
static void occupy_the_pool(void) {
  static uv_work_t job;
  OK(setenv("UV_THREADPOOL_SIZE", "1", 1));
  OK(uv_sem_init(&gate, 0));
  OK(uv_queue_work(L, &job, wait_at_gate, NULL));
}
static void ignore_request(uv_fs_t* finished) {}

SCENARIO(waiting_request_shows_its_own_copy_of_the_buffers) {
  static char space[9];
  uv_fs_t reads[COUNT(space)];
  uv_buf_t buffers[COUNT(space)];
  int fd = open_new("file", "123456789");
  occupy_the_pool();
  for (int count = 1; count <= COUNT(reads); count++) {
    uv_fs_t* waiting = reads + count - 1;
    for (int i = 0; i < count; i++) buffers[i] = uv_buf_init(space + i, 1);
    OK(uv_fs_read(L, waiting, fd, buffers, count, 0, ignore_request));
    memset(buffers, 0, sizeof buffers);
    for (int i = 0; i < count; i++)
      CHECK(waiting->bufs[i].base == space + i && waiting->bufs[i].len == 1);
  }
  uv_sem_post(&gate);
  OK(uv_run(L, UV_RUN_DEFAULT));
  for (int i = 0; i < COUNT(reads); i++) {
    EQ(reads[i].result, i + 1);
    uv_fs_req_cleanup(reads + i);
    CHECK(reads[i].bufs == NULL);
  }
  OK(memcmp(space, "123456789", 9));
}

SCENARIO(waiting_request_keeps_its_own_copy_of_the_paths) {
  char from[] = "from", to[] = "to";
  make_file(from, "moved", 0600);
  occupy_the_pool();
  OK(uv_fs_rename(L, &req, from, to, note_request));
  from[0] = to[0] = 'X';
  expect_paths("from", "to");
  uv_sem_post(&gate);
  RUN_UNTIL(request_callbacks == 1);
  SAME_TEXT(text_in("to"), "moved");
  clean_request();
}

SCENARIO(cancelled_request_can_be_read_and_cleaned_up) {
  uv_buf_t buffers[8];
  uv_fs_t scan, copy, write;
  uv_dirent_t entry;
  for (int i = 0; i < COUNT(buffers); i++) buffers[i] = text("x");
  occupy_the_pool();
  OK(uv_fs_scandir(L, &scan, ".", 0, ignore_request));
  OK(uv_fs_copyfile(L, &copy, "file", "copy", 0, ignore_request));
  OK(uv_fs_write(L, &write, open_new("file", ""), buffers, COUNT(buffers), 0, ignore_request));
  uv_fs_t* requests[] = {&scan, &copy, &write};
  for (int i = 0; i < COUNT(requests); i++) OK(uv_cancel((uv_req_t*) requests[i]));
  uv_sem_post(&gate);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(uv_fs_scandir_next(&scan, &entry), UV_ECANCELED);
  SAME_TEXT(copy.new_path, "copy");
  for (int i = 0; i < COUNT(requests); i++) {
    EQ(requests[i]->result, UV_ECANCELED);
    uv_fs_req_cleanup(requests[i]);
  }
  SAME_TEXT(text_in("file"), "");
  CHECK(!is_present("copy"));
}

static int step, chained_file;
static void take_next_step(uv_fs_t* finished) {
  static char echo[8];
  uv_buf_t out = text("chain"), in = uv_buf_init(echo, sizeof echo);
  ssize_t result = finished->result;
  LE(0, result);
  EQ(uv_cancel((uv_req_t*) finished), UV_EBUSY);
  uv_fs_req_cleanup(finished);
  switch (step++) {
    case 0:
      chained_file = result;
      OK(uv_fs_write(L, finished, chained_file, &out, 1, 0, take_next_step));
      break;
    case 1: OK(uv_fs_read(L, finished, chained_file, &in, 1, 0, take_next_step)); break;
    case 2: OK(uv_fs_close(L, finished, chained_file, take_next_step)); break;
    case 3: OK(uv_fs_rename(L, finished, "file", echo, take_next_step)); break;
    case 4: OK(uv_fs_scandir(L, finished, ".", 0, take_next_step)); break;
    default:
      OK(uv_fs_stat(NULL, finished, "chain", NULL));
      retire(finished, sizeof *finished);
  }
}
SCENARIO(request_is_reused_and_freed_in_its_callback) {
  OK(uv_fs_open(L, guarded(sizeof req), "file", O_RDWR | O_CREAT, 0600, take_next_step));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(step, 6);
  SAME_TEXT(text_in("chain"), "chain");
}

/* Memory. */

static atomic_int blocks, out_of_memory;
static void* counted(void* block) {
  blocks += block != NULL;
  return block;
}
static void* no_memory(void) {
  errno = ENOMEM;
  return NULL;
}
static void* counting_malloc(size_t size) {
  return out_of_memory ? no_memory() : counted(malloc(size));
}
static void* counting_calloc(size_t count, size_t size) {
  return out_of_memory ? no_memory() : counted(calloc(count, size));
}
static void* counting_realloc(void* block, size_t size) {
  if (block == NULL) return counting_malloc(size);
  return out_of_memory ? no_memory() : realloc(block, size);
}
static void counting_free(void* block) {
  blocks -= block != NULL;
  free(block);
}
static void count_blocks(void) {
  OK(uv_replace_allocator(counting_malloc, counting_realloc, counting_calloc, counting_free));
}

static void synchronous_stat_rename_and_copyfile_need_no_cleanup(void) {
  count_blocks();
  int fd = open_new("file", "contents");
  OK(uv_fs_stat(NULL, &req, padded_path("file", 3000), NULL));
  OK(uv_fs_lstat(NULL, &req, "file", NULL));
  OK(uv_fs_fstat(NULL, &req, fd, NULL));
  OK(uv_fs_copyfile(NULL, &req, "file", "copy", 0, NULL));
  OK(uv_fs_rename(NULL, &req, "copy", "moved", NULL));
  EQ(uv_fs_rename(NULL, &req, "copy", "moved", NULL), UV_ENOENT);
  OK(blocks);
}

static void make_calls_that_allocate(int fd) {
  uv_buf_t buffers[20];
  uv_dirent_t entries[2];
  for (int i = 0; i < COUNT(buffers); i++) buffers[i] = text("x");
  EQ(FS(write, fd, buffers, COUNT(buffers), 0), COUNT(buffers));
  EQ(FS(read, -1, buffers, COUNT(buffers), 0), UV_EBADF);
  OK(FS(readlink, "link"));
  OK(FS(realpath, "link"));
  OK(FS(statfs, "."));
  OK(FS(mkdtemp, "XXXXXX"));
  EQ(FS(mkstemp, "bad"), UV_EINVAL);
  LE(2, FS(scandir, ".", 0));
  OK(uv_fs_scandir_next(&req, entries));
  OK(FS(opendir, "."));
  uv_dir_t* listing = req.ptr;
  listing->dirents = entries;
  listing->nentries = COUNT(entries);
  EQ(FS(readdir, listing), 2);
  OK(FS(closedir, listing));
  OK(FS(copyfile, "file", "copy", 0));
  clean_request();
  clean_request();
}
IN_BOTH_FORMS(cleanup_frees_all_and_can_be_repeated) {
  enum { ROUNDS = 20 };
  count_blocks();
  int fd = open_new("file", "");
  OK(symlink("file", "link"));
  make_calls_that_allocate(fd);
  int kept_by_loop_and_pool = blocks;
  for (int round = 0; round < ROUNDS; round++) make_calls_that_allocate(fd);
  if (form_callback == NULL) OK(blocks);
  LE(blocks, kept_by_loop_and_pool + ROUNDS / 2);
}

SCENARIO(request_that_found_no_memory_can_be_cleaned_up_and_tried_again) {
  uv_buf_t buffers[100];
  for (int i = 0; i < COUNT(buffers); i++) buffers[i] = text("x");
  count_blocks();
  form_callback = note_request;
  int fd = open_new("file", "");
  OK(FS(stat, "file"));
  out_of_memory = 1;
  EQ(FS_REFUSAL(stat, padded_path("file", 3000)), UV_ENOMEM);
  EQ(FS_REFUSAL(rename, padded_path("file", 3000), "other"), UV_ENOMEM);
  EQ(FS_REFUSAL(mkdtemp, padded_path("XXXXXX", 3000)), UV_ENOMEM);
  EQ(FS_REFUSAL(write, fd, buffers, COUNT(buffers), 0), UV_ENOMEM);
  out_of_memory = 0;
  EQ(FS(write, fd, buffers, COUNT(buffers), 0), COUNT(buffers));
  clean_request();
}

IN_BOTH_FORMS(calls_that_need_a_descriptor_report_emfile_and_recover) {
  make_file("file", "contents", 0600);
  OK(FS(stat, "file"));
  exhaust_fds(0);
  EQ(FS(open, "file", O_RDONLY, 0), UV_EMFILE);
  EQ(FS(mkstemp, "XXXXXX"), UV_EMFILE);
  EQ(FS(scandir, ".", 0), UV_EMFILE);
  EQ(FS(opendir, "."), UV_EMFILE);
  OK(FS(stat, "file"));
  release_fds(1);
  EQ(FS(copyfile, "file", "copy", 0), UV_EMFILE);
  release_fds(1);
  OK(FS(copyfile, "file", "copy", 0));
  SAME_TEXT(text_in("copy"), "contents");
  release_fds(hoarded);
}

/* Paths. */

static void expect_too_long(const char* path) {
#define TOO_LONG(name, ...) EQ(FS(name, __VA_ARGS__), UV_ENAMETOOLONG)
  TOO_LONG(access, path, F_OK);
  TOO_LONG(chmod, path, 0);
  TOO_LONG(chown, path, -1, -1);
  TOO_LONG(copyfile, path, "other", 0);
  TOO_LONG(copyfile, "source", path, 0);
  TOO_LONG(lchown, path, -1, -1);
  TOO_LONG(link, path, "other");
  TOO_LONG(link, "source", path);
  TOO_LONG(lstat, path);
  TOO_LONG(lutime, path, 1, 1);
  TOO_LONG(mkdir, path, 0700);
  TOO_LONG(open, path, O_WRONLY | O_TRUNC, 0);
  TOO_LONG(opendir, path);
  TOO_LONG(readlink, path);
  TOO_LONG(rename, path, "other");
  TOO_LONG(rename, "source", path);
  TOO_LONG(rmdir, path);
  TOO_LONG(scandir, path, 0);
  TOO_LONG(stat, path);
  TOO_LONG(statfs, path);
  TOO_LONG(symlink, "source", path, 0);
  TOO_LONG(unlink, path);
  TOO_LONG(utime, path, 1, 1);
  EQ(entries_in("."), 2);
}

IN_BOTH_FORMS(overlong_path_is_never_cut_down) {
  make_file("source", "", 0600);
  make_file("bystander", "unharmed", 0600);
  expect_too_long(overlong_path("bystander"));
  TOO_LONG(symlink, overlong_path("bystander"), "other", 0);
  TOO_LONG(mkdtemp, padded_path("XXXXXXXX", PATH_MAX));
  TOO_LONG(mkstemp, padded_path("XXXXXXXX", PATH_MAX));
  LE(FS(realpath, overlong_path("bystander")), -1);
  SAME_TEXT(text_in("bystander"), "unharmed");
}

IN_BOTH_FORMS(overlong_name_is_never_cut_down) {
  make_file("source", "", 0600);
  make_file(name_of_length(NAME_MAX), "unharmed", 0600);
  expect_too_long(name_of_length(NAME_MAX + 1));
  TOO_LONG(realpath, name_of_length(NAME_MAX + 1));
  SAME_TEXT(text_in(name_of_length(NAME_MAX)), "unharmed");
}

IN_BOTH_FORMS(path_of_any_legal_length_works) {
  make_file("f", "", 0600);
  for (int power = 4; power <= PATH_MAX; power *= 2) {
    for (int length = power - 1; length <= power + 1 && length < PATH_MAX; length++) {
      OK(FS(stat, padded_path("f", length)));
      EQ(req.statbuf.st_ino, facts_of("f").st_ino);
      OK(FS(rename, "f", padded_path("g", length)));
      OK(FS(rename, padded_path("g", length), "f"));
    }
  }
}

IN_BOTH_FORMS(paths_are_bytes) {
  const char* name = "\xff\xfe not \xc3 text\n";
  OK(FS(mkdir, name, 0700));
  CHECK(is_present(name));
  OK(FS(symlink, name, "link", 0));
  OK(FS(readlink, "link"));
  SAME_TEXT(req.ptr, name);
  OK(FS(realpath, "link"));
  SAME_TEXT(strrchr(req.ptr, '/') + 1, name);
}

static const struct test_case cases[] = {
  CASE(fs_null_req),
  CASE(fs_get_system_error),
  CASE(getters_give_the_fields),
  CASE(new_path_names_the_second_path),
  CASE(synchronous_call_with_a_loop_leaves_it_idle),
  CASE(waiting_request_shows_its_own_copy_of_the_buffers),
  CASE(waiting_request_keeps_its_own_copy_of_the_paths),
  CASE(cancelled_request_can_be_read_and_cleaned_up),
  CASE(request_is_reused_and_freed_in_its_callback),
  CASE(synchronous_stat_rename_and_copyfile_need_no_cleanup),
  CASE(cleanup_frees_all_and_can_be_repeated),
  CASE(request_that_found_no_memory_can_be_cleaned_up_and_tried_again),
  CASE(calls_that_need_a_descriptor_report_emfile_and_recover),
  CASE(overlong_path_is_never_cut_down),
  CASE(overlong_name_is_never_cut_down),
  CASE(path_of_any_legal_length_works),
  CASE(paths_are_bytes),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
