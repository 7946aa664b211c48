/* watching FOLDERS COMMAND...
 * Makes a tree under $TMPDIR, measures a recursive watch of it, and has COMMAND do the same.
 * Times are the process's CPU time, which other load on the machine hardly changes. */
#define _GNU_SOURCE
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#define REQUIRE(c) do { if (!(c)) { fprintf(stderr, "failed: %s\n", #c); exit(1); } } while (0)

enum { FAN_OUT = 10, SECONDS_ALLOWED = 300 };
static int folders, events;
static double last_tick, longest_stall;

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}
static double resident_mebibytes(void) {
  size_t bytes;
  REQUIRE(uv_resident_set_memory(&bytes) == 0);
  return bytes / 1048576.0;
}

/* The folders are numbered level by level. */
static void make_tree(int number, const char* name) {
  REQUIRE(mkdir(name, 0700) == 0 && chdir(name) == 0);
  for (int i = 1; i <= FAN_OUT && number * FAN_OUT + i < folders; i++)
    make_tree(number * FAN_OUT + i, (char[]) {'a' + i, '\0'});
  REQUIRE(chdir("..") == 0);
}
static int remove_entry(const char* path, const struct stat* facts, int type, struct FTW* where) {
  (void) facts, (void) type, (void) where;
  return remove(path);
}

static void count(uv_fs_event_t* handle, const char* name, int kinds, int status) {
  (void) handle, (void) kinds;
  REQUIRE(name != NULL && status == 0);
  events++;
}
static void tick(uv_timer_t* timer) {
  double now = milliseconds();
  (void) timer;
  if (now - last_tick > longest_stall) longest_stall = now - last_tick;
  last_tick = now;
}

/* Runs until `wanted` events have come and the loop has slept, and gives the time that took. */
static double move(uv_loop_t* loop, const char* from, const char* to, int wanted) {
  double began = last_tick = milliseconds();
  events = longest_stall = 0;
  REQUIRE(rename(from, to) == 0);
  uv_timer_t timer;
  uv_timer_init(loop, &timer);
  do {
    uv_timer_start(&timer, tick, 0, 0);
    uv_run(loop, UV_RUN_NOWAIT);
  } while (events < wanted || uv_backend_timeout(loop) == 0);
  uv_close((uv_handle_t*) &timer, NULL);
  uv_run(loop, UV_RUN_NOWAIT);
  return milliseconds() - began;
}

static void measure(void) {
  uv_loop_t* loop = uv_default_loop();
  uv_fs_event_t watcher;
  uv_fs_event_init(loop, &watcher);
  double memory = resident_mebibytes(), began = milliseconds();
  int status = uv_fs_event_start(&watcher, count, "tree", UV_FS_EVENT_RECURSIVE);
  if (status != 0) fprintf(stderr, "cannot watch %d folders: %s\n", folders, uv_err_name(status));
  REQUIRE(status == 0);
  printf("ruv     %7d folders: start %.0f ms, ", folders, milliseconds() - began);
  printf("%.1f MiB, ", resident_mebibytes() - memory);
  began = milliseconds();
  uv_fs_event_stop(&watcher);
  printf("stop %.0f ms, ", milliseconds() - began);

  REQUIRE(uv_fs_event_start(&watcher, count, "empty", UV_FS_EVENT_RECURSIVE) == 0);
  double taken = move(loop, "tree", "empty/tree", folders);
  printf("move in %.0f ms (stall %.0f ms), ", taken, longest_stall);
  taken = move(loop, "empty/tree", "tree", 1);
  printf("move out %.0f ms (stall %.0f ms)\n", taken, longest_stall);
}

/* Runs the command or, with none, our own measurement. */
static int succeeds(char** command) {
  int status;
  pid_t child = fork();
  if (child == 0) {
    alarm(SECONDS_ALLOWED);
    if (command != NULL) REQUIRE(execv(command[0], command) == 0);
    measure();
    exit(0);
  }
  REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
  if (WIFSIGNALED(status)) fprintf(stderr, "ended by signal %d\n", WTERMSIG(status));
  return status == 0;
}

int main(int argc, char** argv) {
  char* home;
  REQUIRE(argc > 2 && (folders = atoi(argv[1])) > 0 && setenv("FOLDERS", argv[1], 1) == 0);
  REQUIRE(asprintf(&home, "%s/watching-XXXXXX", getenv("TMPDIR") ?: "/tmp") > 0);
  REQUIRE(mkdtemp(home) != NULL && chdir(home) == 0 && mkdir("empty", 0700) == 0);
  make_tree(0, "tree");
  int is_done = succeeds(NULL) && succeeds(argv + 2);
  REQUIRE(nftw(home, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
  return !is_done;
}
