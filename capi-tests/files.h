/* One body for the synchronous and the asynchronous form of the uv_fs_* calls. */
#ifndef FILES_H
#define FILES_H
#include "scenario.h"
#include <strings.h>

static uv_fs_t req;
static uv_fs_cb form_callback;
static int request_callbacks;

static inline void note_request(uv_fs_t* finished) {
  CHECK(finished == &req);
  request_callbacks++;
}

static inline uv_fs_type type_of_call(const char* name) {
#define KIND(type) {#type, UV_FS_##type}
  static const struct { const char* name; uv_fs_type type; } kinds[] = {
    KIND(ACCESS), KIND(CHMOD), KIND(CHOWN), KIND(CLOSE), KIND(CLOSEDIR), KIND(COPYFILE),
    KIND(FCHMOD), KIND(FCHOWN), KIND(FDATASYNC), KIND(FSTAT), KIND(FSYNC), KIND(FTRUNCATE),
    KIND(FUTIME), KIND(LCHOWN), KIND(LINK), KIND(LSTAT), KIND(LUTIME), KIND(MKDIR), KIND(MKDTEMP),
    KIND(MKSTEMP), KIND(OPEN), KIND(OPENDIR), KIND(READ), KIND(READDIR), KIND(READLINK),
    KIND(REALPATH), KIND(RENAME), KIND(RMDIR), KIND(SCANDIR), KIND(SENDFILE), KIND(STAT),
    KIND(STATFS), KIND(SYMLINK), KIND(UNLINK), KIND(UTIME), KIND(WRITE),
  };
#undef KIND
  for (int i = 0; i < COUNT(kinds); i++)
    if (strcasecmp(kinds[i].name, name) == 0) return kinds[i].type;
  FAIL("no such call: uv_fs_%s", name);
}

static inline void clean_request(void) {
  if (req.type != UV_FS) return;
  uv_fs_req_cleanup(&req);
  CHECK(req.path == NULL && req.new_path == NULL && req.ptr == NULL && req.bufs == NULL);
}

/* The library may assume nothing about the memory of a request, and must leave `data` alone. */
static inline void begin_request(void) {
  clean_request();
  memset(&req, 0xA5, sizeof req);
  req.data = &request_callbacks;
  request_callbacks = 0;
}

static inline ssize_t end_request(const char* name, int returned) {
  if (form_callback == NULL) {
    EQ(returned, req.result);
  } else {
    if (returned != 0) FAIL("uv_fs_%s refused: %s", name, uv_err_name(returned));
    OK(request_callbacks);
    RUN_UNTIL(request_callbacks > 0);
    EQ(request_callbacks, 1);
    CHECK(req.loop == L);
  }
  EQ(req.type, UV_FS);
  EQ(req.fs_type, type_of_call(name));
  CHECK(req.data == &request_callbacks && req.cb == form_callback);
  if (req.result < 0) CHECK(req.ptr == NULL);
  return req.result;
}

/* A refused call leaves a request that can be read and cleaned up, and nothing to wait for. */
static inline int end_refusal(const char* name, int returned) {
  EQ(req.fs_type, type_of_call(name));
  CHECK(req.path == NULL && req.new_path == NULL && req.ptr == NULL && req.bufs == NULL);
  OK(uv_loop_alive(L));
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(request_callbacks);
  return returned;
}

#define SUBMIT(name, ...) uv_fs_##name(form_callback ? L : NULL, &req, __VA_ARGS__, form_callback)
/* FS(open, ...) gives the result of uv_fs_open.  `req` holds the rest until the next call. */
#define FS(name, ...) (begin_request(), end_request(#name, SUBMIT(name, __VA_ARGS__)))
/* The error of a call that must be refused at once in either form. */
#define FS_REFUSAL(name, ...) (begin_request(), end_refusal(#name, SUBMIT(name, __VA_ARGS__)))

/* Defines a case whose body runs once without a loop, and once with a loop and callbacks. */
#define IN_BOTH_FORMS(name) \
  static void name##_body(void); \
  static void name##_form(void) { \
    umask(022); \
    name##_body(); \
    clean_request(); \
    OK(uv_loop_alive(L)); \
  } \
  static void name(void) { \
    run_apart("synchronous", name##_form); \
    form_callback = note_request; \
    run_apart("asynchronous", name##_form); \
  } \
  static void name##_body(void)

static inline int open_new(const char* path, const char* contents) {
  make_file(path, contents, 0600);
  int fd = open(path, O_RDWR | O_CLOEXEC);
  LE(0, fd);
  return fd;
}

static inline ssize_t write_text(int fd, const char* contents, int64_t offset) {
  uv_buf_t buffer = text(contents);
  return FS(write, fd, &buffer, 1, offset);
}

/* The result lasts until the next call. */
static inline const char* read_text(int fd, int64_t offset) {
  static char contents[256];
  uv_buf_t buffer = uv_buf_init(contents, sizeof contents - 1);
  ssize_t length = FS(read, fd, &buffer, 1, offset);
  LE(0, length);
  contents[length] = '\0';
  return contents;
}

/* What the system says of `path`, without following a link. */
static inline struct stat facts_of(const char* path) {
  struct stat facts;
  OK(lstat(path, &facts));
  return facts;
}

/* Bytes with a period of 251, so that a piece in the wrong place shows. */
static inline const char* patterned_bytes(void) {
  static char bytes[1 << 20];
  if (bytes[1] == 0)
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = i % 251;
  return bytes;
}
static inline int open_patterned(const char* path, size_t size) {
  int fd = open_new(path, "");
  EQ(pwrite(fd, patterned_bytes(), size, 0), size);
  return fd;
}
static inline void expect_contents(const char* path, const char* want, size_t size) {
  char* got = malloc(size + 1);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  EQ(read(fd, got, size + 1), size);
  OK(memcmp(got, want, size));
  OK(close(fd));
  free(got);
}
#endif
