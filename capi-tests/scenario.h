/* Ways to frame a case that changes the state of its process, and ways to look at that state. */
#ifndef SCENARIO_H
#define SCENARIO_H
#include "core.h"
#include <dirent.h>
#include <grp.h>

#define UNPRIVILEGED_ID 65534

static int handles_closed;
static inline void note_closed(uv_handle_t* handle) { handles_closed++; }

/* Delivers whatever the kernel has already queued. */
static inline void take_turns(void) {
  for (int i = 0; i < 4; i++) uv_run(L, UV_RUN_NOWAIT);
}

/* Defines a case after which the default loop must close. */
#define SCENARIO(name) \
  static void name##_body(void); \
  static void name(void) { \
    name##_body(); \
    close_loop(L); \
  } \
  static void name##_body(void)

/* Runs `body` in a process and a folder of its own, so that a case can run it more than once. */
static inline void run_apart(const char* label, void (*body)(void)) {
  int status;
  OK(mkdir(label, 0755));
  pid_t pid = fork_watched();
  if (pid == 0) {
    OK(chdir(label));
    body();
    close_loop(L);
    exit(0);
  }
  EQ(waitpid(pid, &status, 0), pid);
  if (WIFSIGNALED(status)) FAIL("%s: %s", label, strsignal(WTERMSIG(status)));
  if (WEXITSTATUS(status) == 77) _exit(77);
  if (WEXITSTATUS(status) != 0) FAIL("%s: failed", label);
}

/* For a body that runs apart: the process that stays root removes the folder. */
static inline void give_up_root(void) {
  if (geteuid() != 0) return;
  if (chown(".", UNPRIVILEGED_ID, UNPRIVILEGED_ID) || setgroups(0, NULL) ||
      setgid(UNPRIVILEGED_ID) || setuid(UNPRIVILEGED_ID))
    SKIP("must not be root, and cannot become another user");
}

static inline int entries_in(const char* path) {
  int entries = 0;
  DIR* folder = opendir(path);
  CHECK(folder != NULL);
  for (struct dirent* entry; (entry = readdir(folder)) != NULL;) entries += entry->d_name[0] != '.';
  OK(closedir(folder));
  return entries;
}
static inline int descriptors_in_use(void) { return entries_in("/proc/self/fd"); }

static inline int is_present(const char* path) {
  struct stat found;
  return lstat(path, &found) == 0;
}

/* The result lasts until the next call. */
static inline const char* text_in(const char* path) {
  static char contents[4096];
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) FAIL("cannot open %s: %s", path, strerror(errno));
  ssize_t length = read(fd, contents, sizeof contents - 1);
  LE(0, length);
  contents[length] = '\0';
  OK(close(fd));
  return contents;
}

static inline void append_to(const char* path, const char* addition) {
  int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  put(fd, addition);
  OK(close(fd));
}

/* A name of `length` letters.  The result lasts until the next call. */
static inline char* name_of_length(size_t length) {
  static char name[1 << 18];
  LE(length + 1, sizeof name);
  name[length] = '\0';
  return memset(name, 'n', length);
}

/* A path of `length` bytes that leads to `name`.  The result lasts until the next call. */
static inline char* padded_path(const char* name, size_t length) {
  static char path[2 * PATH_MAX];
  memset(path, '/', length);
  path[0] = '.';
  strcpy(path + length - strlen(name), name);
  return path;
}

/* Too long by one byte, and a path to `name` if that byte is cut off. */
static inline char* overlong_path(const char* name) {
  return strcat(padded_path(name, PATH_MAX - 1), "x");
}
#endif
