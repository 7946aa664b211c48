/* The input arrives as inotify's records, from a socket that stands in for it. */
#include "fuzz.h"

#include <sys/inotify.h>

static int ends[2];
static size_t longest;

int inotify_init1(int flags) {
  OK(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends));
  return ends[0];
}
int inotify_add_watch(int fd, const char* path, uint32_t mask) { return 1; }
int inotify_rm_watch(int fd, int watch) { return 0; }

static void on_event(uv_fs_event_t* watcher, const char* name, int events, int status) {
  OK(status);
  OK(events & ~(UV_RENAME | UV_CHANGE));
  if (name != NULL) LE(strlen(name), longest);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  uv_loop_t loop;
  uv_fs_event_t watcher;
  /* A read of inotify never gives 0. */
  if (size == 0) return 0;
  longest = size;
  OK(uv_loop_init(&loop));
  OK(uv_fs_event_init(&loop, &watcher));
  OK(uv_fs_event_start(&watcher, on_event, ".", 0));
  EQ(send(ends[1], data, size, 0), size);
  uv_run(&loop, UV_RUN_NOWAIT);
  uv_close(HANDLE(&watcher), NULL);
  OK(uv_run(&loop, UV_RUN_DEFAULT));
  OK(uv_loop_close(&loop));
  OK(close(ends[1]));
  return 0;
}
