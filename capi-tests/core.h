/* Helpers for the tests of the loop, the threads and the system calls' wrappers. */
#ifndef CORE_H
#define CORE_H
#include "check.h"
#include <pthread.h>

#define MILLISECOND 1000000LL /* In the nanoseconds of uv_hrtime. */
#define REQUEST(p) ((uv_req_t*) (p))

static inline void expect_text(const char* file, int line, const char* got, const char* want) {
  if (got == NULL || strcmp(got, want))
    FAIL("at %s:%d, wanted \"%s\", got \"%s\"", file, line, want, got ? got : "(null)");
}
#define SAME_TEXT(got, want) expect_text(__FILE__, __LINE__, got, want)

/* A callback of any type that must not be called. */
static inline void never(void) { FAIL("a callback ran that never should"); }
#define NEVER(type) ((type) never)

/* Callbacks note a word each; EXPECT_NOTES compares the whole sequence and starts a new one. */
static char notes[1024];
static inline void note(const void* word) {
  size_t used = strlen(notes);
  snprintf(notes + used, sizeof notes - used, used ? " %s" : "%s", (const char*) word);
}
#define EXPECT_NOTES(want) do { SAME_TEXT(notes, want); notes[0] = '\0'; } while (0)
static inline void note_timer(uv_timer_t* h) { note(h->data); }
static inline void note_idle(uv_idle_t* h) { note(h->data); }
static inline void note_prepare(uv_prepare_t* h) { note(h->data); }
static inline void note_check(uv_check_t* h) { note(h->data); }
static inline void note_async(uv_async_t* h) { note(h->data); }
static inline void note_close(uv_handle_t* h) { note("close"); }

static inline void start_timer(uv_timer_t* t, const char* name, uv_timer_cb callback,
                               uint64_t timeout, uint64_t repeat) {
  OK(uv_timer_init(L, t));
  t->data = (void*) name;
  OK(uv_timer_start(t, callback, timeout, repeat));
}
/* START(idle, &handle, "name", callback), and likewise for prepare and check. */
#define START(kind, handle, name, callback) do { OK(uv_##kind##_init(L, handle)); \
  (handle)->data = (void*) (name); OK(uv_##kind##_start(handle, callback)); } while (0)

static inline void do_nothing(uv_work_t* w) {}
static inline void lend_buffer(uv_handle_t* h, size_t hint, uv_buf_t* b) {
  static char space[1 << 16];
  *b = uv_buf_init(space, sizeof space);
}

static inline void close_if_open(uv_handle_t* h, void* arg) {
  if (!uv_is_closing(h)) uv_close(h, NULL);
}
static inline void close_loop(uv_loop_t* loop) {
  uv_walk(loop, close_if_open, NULL);
  OK(uv_run(loop, UV_RUN_DEFAULT));
  OK(uv_loop_close(loop));
}

static inline uv_thread_t start_thread(uv_thread_cb body, void* arg) {
  uv_thread_t thread;
  OK(uv_thread_create(&thread, body, arg));
  return thread;
}
static inline void join(uv_thread_t thread) { OK(uv_thread_join(&thread)); }
/* Runs `body` on `n` threads at once, giving each its index. */
static inline void on_threads(int n, uv_thread_cb body) {
  uv_thread_t threads[16];
  LE(n, COUNT(threads));
  for (intptr_t i = 0; i < n; i++) threads[i] = start_thread(body, (void*) i);
  for (int i = 0; i < n; i++) join(threads[i]);
}
static inline size_t own_stack_size(void) {
  pthread_attr_t attributes;
  size_t size;
  OK(pthread_getattr_np(pthread_self(), &attributes));
  OK(pthread_attr_getstacksize(&attributes, &size));
  OK(pthread_attr_destroy(&attributes));
  return size;
}

/* For checks that each need the library in its first state. */
#define IN_CHILD(statement) do { pid_t pid_ = fork_watched(); \
  if (pid_ == 0) { statement; _exit(0); } \
  expect_clean_exit(pid_); } while (0)

/* For a getter that gives the length on success, and the size needed with UV_ENOBUFS. */
static inline void expect_getter(int (*get)(char*, size_t*), const char* want) {
  static char buffer[1 << 18];
  size_t length = strlen(want), size = 0;
  EQ(get(buffer, &size), UV_EINVAL);
  EQ(get(buffer, NULL), UV_EINVAL);
  size = sizeof buffer;
  EQ(get(NULL, &size), UV_EINVAL);
  size_t rooms[] = {1, length - 1, length, length + 1, length + 2, sizeof buffer - 1};
  for (int i = 0; i < COUNT(rooms); i++) {
    if (rooms[i] == 0 || rooms[i] >= sizeof buffer) continue;
    int fits = rooms[i] > length;
    memset(buffer, '#', sizeof buffer);
    size = rooms[i];
    EQ(get(buffer, &size), fits ? 0 : UV_ENOBUFS);
    EQ(size, fits ? length : length + 1);
    EQ(buffer[rooms[i]], '#');
    if (fits) SAME_TEXT(buffer, want);
  }
}

/* SplitMix64: a seed gives the same sequence everywhere. */
static uint64_t random_state;
static inline uint64_t random_bits(void) {
  uint64_t x = random_state += 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}
#endif
