/* Trees of folders, and ways to see how they are watched. */
#ifndef TREES_H
#define TREES_H
#include "watches.h"

/* The result lasts for the next seven calls. */
#define PATH(...) ({ char* path_ = next_path(); \
  LE(snprintf(path_, PATH_MAX, __VA_ARGS__), PATH_MAX - 1); path_; })
static inline char* next_path(void) {
  static char paths[8][PATH_MAX];
  static int next;
  return paths[next++ % COUNT(paths)];
}

/* Makes the folder and those that lead to it. */
static inline void make_folders(const char* path) {
  char start[PATH_MAX];
  for (size_t i = 1; i <= strlen(path); i++) {
    if (path[i] != '/' && path[i] != '\0') continue;
    snprintf(start, sizeof start, "%.*s", (int) i, path);
    CHECK(mkdir(start, 0755) == 0 || errno == EEXIST);
  }
}
static inline void touch(const char* path) { make_file(path, "", 0644); }
static inline int remove_tree(const char* path) {
  return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static inline void start_tree(struct watch* watch, uv_fs_event_cb callback, const char* path) {
  *watch = (struct watch) {.events = 0};
  OK(uv_fs_event_init(L, &watch->handle));
  OK(uv_fs_event_start(&watch->handle, callback, path, UV_FS_EVENT_RECURSIVE));
}

/* Runs the loop until it would sleep with no change waiting. */
static inline void settle(void) {
  do uv_run(L, UV_RUN_NOWAIT);
  while (uv_loop_alive(L) && (uv_backend_timeout(L) == 0 || ready(uv_backend_fd(L), POLLIN, 0)));
}
#define EXPECT_SETTLED(watch, want) do { settle(); SAME_TEXT((watch)->log, want); \
  (watch)->log[0] = '\0'; } while (0)
static inline void forget_events(struct watch* watch) {
  settle();
  watch->log[0] = '\0';
}

/* The kernel's own count. A recursive handle has one for each folder, and the root's parent. */
static inline int watches_in_use(void) {
  int watches = 0;
  char line[512];
  for (int fd = 0; fd < 64; fd++) {
    FILE* facts = fopen(PATH("/proc/self/fdinfo/%d", fd), "r");
    if (facts == NULL) continue;
    while (fgets(line, sizeof line, facts)) watches += strncmp(line, "inotify ", 8) == 0;
    OK(fclose(facts));
  }
  return watches;
}
#endif
