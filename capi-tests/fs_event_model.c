/* UV_FS_EVENT_RECURSIVE under seeded random changes. The model is the list of all that is in the
 * tree, taken whenever the changes pause. */
#include "trees.h"

enum { MOST = 1 << 14, LONGEST = 256 };
struct list {
  int count;
  struct entry { char name[LONGEST]; ino_t inode; off_t size; int is_folder; } entries[MOST];
};
static struct list before, after, outside, reported;
static struct watch whole, overlapping;
static int seed;

#define REQUIRE(c, why, name) do { if (!(c)) FAIL("seed %d: %s: %s", seed, why, name); } while (0)

static struct entry* add(struct list* list, const char* name) {
  LE(list->count + 1, MOST);
  LE(strlen(name) + 1, LONGEST);
  strcpy(list->entries[list->count].name, name);
  return list->entries + list->count++;
}
static struct entry* find(struct list* list, const char* name) {
  for (int i = 0; i < list->count; i++)
    if (strcmp(list->entries[i].name, name) == 0) return list->entries + i;
  return NULL;
}

static struct list* being_taken;
static int take_entry(const char* path, const struct stat* facts, int type, struct FTW* where) {
  if (where->level == 0) return 0;
  struct entry* entry = add(being_taken, strchr(path, '/') + 1);
  entry->is_folder = S_ISDIR(facts->st_mode);
  entry->inode = facts->st_ino;
  entry->size = entry->is_folder ? 0 : facts->st_size;
  return 0;
}
static void take(struct list* list, const char* root) {
  being_taken = list;
  list->count = 0;
  OK(nftw(root, take_entry, 8, FTW_PHYS));
}

static void record(uv_fs_event_t* handle, const char* name, int events, int status) {
  OK(status);
  REQUIRE(name != NULL, "changes were lost", "");
  if (handle == &whole.handle) add(&reported, name);
}

static int pick(int choices) { return random_bits() % choices; }
/* Folders have few names, so that each is soon used again. */
static char* some_place(void) {
  char* path = PATH("%s", pick(5) ? "tree" : "outside");
  for (int depth = 1 + pick(3); depth > 0; depth--) strcat(path, pick(2) ? "/a" : "/b");
  return path;
}
/* Most changes can fail, which is part of the randomness. Each file has a name of its own. */
static void change_something(void) {
  static int files;
  char *place = some_place(), *other = some_place();
  switch (pick(12)) {
    case 0: case 1: case 2: mkdir(place, 0755); break;
    case 3: case 4: mknod(PATH("%s/file%d_%d", place, seed, files++), S_IFREG | 0644, 0); break;
    case 5: case 6: case 7: rename(place, other); break;
    case 8: renameat2(AT_FDCWD, place, AT_FDCWD, other, RENAME_EXCHANGE); break;
    case 9: remove_tree(pick(3) ? PATH("%s/a", place) : place); break;
    case 10:
      if (rmdir(place) == 0 && symlink("../outside", place) == 0 && pick(4)) OK(unlink(place));
      break;
    default: {
      char* file = PATH("%s/file%d_%d", place, seed, files - 1 - pick(8));
      if (is_present(file)) pick(2) ? append_to(file, "x") : (void) unlink(file);
    }
  }
}

/* It was reported, or a folder that it is in was. */
static int is_covered(const char* name) {
  for (char *start = PATH("%s", name), *slash;; *slash = '\0') {
    if (find(&reported, start)) return 1;
    if ((slash = strrchr(start, '/')) == NULL) return 0;
  }
}
static int has_file(struct list* list, const char* file) {
  for (int i = 0; i < list->count; i++) {
    const char* found = strstr(list->entries[i].name, "file");
    if (found != NULL && strcmp(found, file) == 0) return 1;
  }
  return 0;
}
static void expect_differences_reported(struct list* one, struct list* other) {
  for (struct entry* entry = one->entries; entry < one->entries + one->count; entry++) {
    struct entry* twin = find(other, entry->name);
    if (twin == NULL || twin->inode != entry->inode || twin->size != entry->size)
      REQUIRE(is_covered(entry->name), "a change was not reported", entry->name);
  }
}
/* Touches each folder. Exactly those in the tree must answer, each once and by its name. */
static int expect_folders_known(struct list* list, const char* root) {
  int folders = 0;
  for (struct entry* entry = list->entries; entry < list->entries + list->count; entry++) {
    if (!entry->is_folder) continue;
    char *name = PATH("%s/probe", entry->name), *path = PATH("%s/%s", root, name);
    reported.count = 0;
    touch(path);
    OK(unlink(path));
    settle();
    REQUIRE(reported.count == (list == &outside ? 0 : 2), "a folder is watched wrongly", path);
    REQUIRE(list == &outside || find(&reported, name), "a folder has the wrong name", path);
    folders++;
  }
  return folders;
}
static void compare_with_the_model(void) {
  settle();
  take(&after, "tree");
  take(&outside, "outside");
  expect_differences_reported(&before, &after);
  expect_differences_reported(&after, &before);
  for (struct entry* entry = after.entries; entry < after.entries + after.count; entry++) {
    const char* file = strstr(entry->name, "file");
    if (file != NULL && !has_file(&before, file))
      REQUIRE(has_file(&reported, file), "a new file was not reported", entry->name);
  }
  int folders = expect_folders_known(&after, "tree");
  expect_folders_known(&outside, "outside");
  OK(uv_fs_event_stop(&overlapping.handle));
  REQUIRE(watches_in_use() == folders + 2, "a watch is left over", "");
  take(&before, "tree");
  reported.count = 0;
}

static void play(void (*make_changes)(void), int seeds) {
  const char* more = getenv("CHECK_SEEDS");
  make_folders("tree");
  make_folders("outside");
  start_tree(&whole, record, "tree");
  OK(uv_fs_event_init(L, &overlapping.handle));
  for (seed = 0; seed < (more ? atoi(more) : seeds); seed++) {
    random_state = seed;
    uv_fs_event_start(&overlapping.handle, record, some_place(), pick(2) * UV_FS_EVENT_RECURSIVE);
    make_changes();
    compare_with_the_model();
  }
}

static void change_between_turns(void) {
  for (int i = 0, pace = 1 + pick(20); i < 60; i++) {
    change_something();
    if (pick(pace) == 0) uv_run(L, UV_RUN_NOWAIT);
  }
}
SCENARIO(changes_between_turns) { play(change_between_turns, 60); }

/* The hooks run after the changes have been read, and before the disk is looked at. */
static int changes_left;
static void change_in_hook(uv_check_t* hook) {
  for (int i = pick(6); i > 0 && changes_left > 0; i--, changes_left--) change_something();
}
static void change_inside_turns(void) {
  static uv_check_t hook;
  if (hook.loop == NULL) START(check, &hook, NULL, change_in_hook);
  for (changes_left = 60; changes_left > 0;) uv_run(L, UV_RUN_NOWAIT);
}
SCENARIO(changes_inside_turns) { play(change_inside_turns, 60); }

static atomic_int is_changing;
static void keep_changing(void* unused) {
  for (int i = 0; i < 300; i++) change_something();
  is_changing = 0;
}
static void change_from_a_thread(void) {
  is_changing = 1;
  uv_thread_t thread = start_thread(keep_changing, NULL);
  while (is_changing) {
    uv_run(L, UV_RUN_NOWAIT);
    sched_yield();
  }
  join(thread);
}
SCENARIO(changes_from_another_thread) { play(change_from_a_thread, 15); }

static const struct test_case cases[] = {
  CASE(changes_between_turns),
  CASE(changes_inside_turns),
  CASE(changes_from_another_thread),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
