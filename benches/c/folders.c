/* Listing a folder, and watching the files in it. */
#include "bench.h"

#include <sys/stat.h>

static char* folder;
static char** paths;
static int file_count;
static uint64_t began;

static void make_folder(int count) {
  file_count = count;
  folder = make_path("folder");
  paths = allocate(count, sizeof *paths);
  OK(mkdir(folder, 0700));
  for (int i = 0; i < count; i++) {
    paths[i] = make_path("folder/file-%06d", i);
    make_file(paths[i], 0);
  }
}

static const char* name_of(int index) { return strrchr(paths[index], '/') + 1; }

static void on_listing(uv_fs_t* request);

static void list(uv_fs_t* request) {
  began = begin_request();
  OK(uv_fs_scandir(main_loop, request, folder, 0, on_listing));
}

static void on_listing(uv_fs_t* request) {
  uv_dirent_t entry;
  EQUAL(request->result, file_count);
  for (int i = 0; i < file_count; i++) {
    OK(uv_fs_scandir_next(request, &entry));
    OK(strcmp(entry.name, name_of(i)));
  }
  EQUAL(uv_fs_scandir_next(request, &entry), UV_EOF);
  uv_fs_req_cleanup(request);
  if (end_request(began)) list(request);
}

static void listings(const struct workload* workload) {
  static uv_fs_t request;
  make_folder(workload->count);
  list(&request);
  run_main_loop(1);
}

static uv_fs_event_t* watchers;
static int changed;

static void change_a_file(void) {
  static uint64_t seed;
  began = begin_request();
  changed = random_below(&seed, file_count);
  OK(chmod(paths[changed], 0600));
}

static void on_change(uv_fs_event_t* watcher, const char* name, int events, int status) {
  OK(status);
  EQUAL(watcher - watchers, changed);
  EQUAL(events, UV_CHANGE);
  OK(strcmp(name, name_of(changed)));
  changed = -1;
}

/* The change comes from outside the callback, as it would from another program. Made inside,
 * it could keep a library reading events without ever returning to its loop. */
static void changes(const struct workload* workload) {
  make_folder(workload->count);
  watchers = allocate(file_count, sizeof *watchers);
  for (int i = 0; i < file_count; i++) {
    OK(uv_fs_event_init(main_loop, &watchers[i]));
    OK(uv_fs_event_start(&watchers[i], on_change, paths[i], 0));
  }
  meter_start(1);
  do {
    change_a_file();
    while (changed >= 0) uv_run(main_loop, UV_RUN_ONCE);
  } while (end_request(began));
}

const struct workload folder_workloads[] = {
    {"scandir-10", "List a folder of 10 files", listings, .count = 10},
    {"scandir-2k", "List a folder of 2,000 files", listings, .count = 2000},
    {"fs-event-1", "Report a change to a watched file", changes, .count = 1},
    {"fs-event-500", "Report a change to one of 500 watched files", changes, .count = 500},
    {0},
};
