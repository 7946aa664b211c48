/* File watchers that write down what they are told. */
#ifndef WATCHES_H
#define WATCHES_H
#include "scenario.h"

struct watch {
  uv_fs_event_t handle;
  int events;
  char log[512];
};

static inline void log_event(uv_fs_event_t* handle, const char* name, int events, int status) {
  static const char* const kinds[] = {
    [UV_RENAME] = "rename", [UV_CHANGE] = "change", [UV_RENAME | UV_CHANGE] = "both"};
  struct watch* watch = (struct watch*) handle;
  size_t used = strlen(watch->log);
  OK(status);
  CHECK(name != NULL && events > 0 && events < COUNT(kinds));
  CHECK(uv_is_active(HANDLE(handle)));
  snprintf(watch->log + used, sizeof watch->log - used, "%s%s:%s", used ? " " : "", kinds[events],
           name);
  watch->events++;
}

static inline void start_watch_on(uv_loop_t* loop, struct watch* watch, const char* path) {
  *watch = (struct watch) {.handle.data = watch};
  OK(uv_fs_event_init(loop, &watch->handle));
  OK(uv_fs_event_start(&watch->handle, log_event, path, 0));
  CHECK(uv_is_active(HANDLE(watch)) && watch->handle.data == watch);
}
static inline void start_watch(struct watch* watch, const char* path) {
  start_watch_on(L, watch, path);
}

/* Exactly these events, such as "rename:a change:b", must have come since the last look. */
static inline void expect_events(struct watch* watch, const char* want) {
  while (watch->log[0] == '\0' && want[0] != '\0' && uv_run(watch->handle.loop, UV_RUN_ONCE)) {}
  for (int i = 0; i < 4; i++) uv_run(watch->handle.loop, UV_RUN_NOWAIT);
  SAME_TEXT(watch->log, want);
  watch->log[0] = '\0';
}
#endif
