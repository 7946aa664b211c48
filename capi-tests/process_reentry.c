/* Callbacks of signal, fs_event, fs_poll and process handles that stop, restart, close or reuse
 * every such handle, their own included, while each of them has an event waiting. */
#include "children.h"

static const uv_handle_type types[] = {UV_SIGNAL, UV_FS_EVENT, UV_FS_POLL, UV_PROCESS};

enum { MEMBERS = 3 * COUNT(types) };
static struct member {
  union uv_any_handle* memory;
  int wanted, calls;
} members[MEMBERS];

/* The first callback of a handle of type `actor` applies `action` to every member. */
static uv_handle_type actor;
static void (*action)(struct member*);
static int acted;

static void called(void* handle) {
  struct member* member = HANDLE(handle)->data;
  const char* type = uv_handle_type_name(HANDLE(handle)->type);
  if (!member->wanted) FAIL("callback of a %s handle that was stopped or closed", type);
  member->calls++;
  if (acted || HANDLE(handle)->type != actor) return;
  acted = 1;
  for (int i = 0; i < MEMBERS; i++) action(members + i);
}
static void on_signal(uv_signal_t* handle, int number) { called(handle); }
static void on_event(uv_fs_event_t* handle, const char* name, int events, int status) {
  called(handle);
  SAME_TEXT(name, "watched");
}
static void on_poll(uv_fs_poll_t* handle, int status, const uv_stat_t* old, const uv_stat_t* new) {
  EQ(status, UV_ENOENT);
  called(handle);
}
static void on_child(uv_process_t* handle, int64_t status, int signal) {
  EQ(status, 6);
  OK(((struct member*) handle->data)->calls);
  called(handle);
}

/* A new poller reports its missing file, and a new child exits, with no further prompting. */
static void start(struct member* member) {
  union uv_any_handle* any = member->memory;
  member->wanted = 1;
  if (any->handle.type == UV_PROCESS) return;
  member->calls = 0;
  switch (any->handle.type) {
    case UV_SIGNAL: OK(uv_signal_start(&any->signal, on_signal, SIGWINCH)); break;
    case UV_FS_EVENT: OK(uv_fs_event_start(&any->fs_event, on_event, "watched", 0)); break;
    default: OK(uv_fs_poll_start(&any->fs_poll, on_poll, "missing", 10000));
  }
}
static void create(struct member* member, uv_handle_type type) {
  union uv_any_handle* any = member->memory;
  uv_process_options_t options = {SHELL("exit 6"), .exit_cb = on_child};
  any->handle.data = member;
  member->calls = 0;
  switch (type) {
    case UV_SIGNAL: OK(uv_signal_init(L, &any->signal)); break;
    case UV_FS_EVENT: OK(uv_fs_event_init(L, &any->fs_event)); break;
    case UV_FS_POLL: OK(uv_fs_poll_init(L, &any->fs_poll)); break;
    default:
      OK(uv_spawn(L, &any->process, &options));
      await_death(any->process.pid);
  }
  start(member);
}
static void prompt(void) {
  OK(raise(SIGWINCH));
  append_to("watched", "x");
}

static void stop(struct member* member) {
  union uv_any_handle* any = member->memory;
  switch (any->handle.type) {
    case UV_SIGNAL: OK(uv_signal_stop(&any->signal)); break;
    case UV_FS_EVENT: OK(uv_fs_event_stop(&any->fs_event)); break;
    case UV_FS_POLL: OK(uv_fs_poll_stop(&any->fs_poll)); break;
    default: return; /* A process handle cannot be stopped. */
  }
  member->wanted = 0;
}
static void restart(struct member* member) {
  stop(member);
  start(member);
}
static void close_and_free(struct member* member) {
  member->wanted = 0;
  uv_close(&member->memory->handle, retire_handle);
}

static int reused;
static void become_next_type(uv_handle_t* handle) {
  struct member* member = handle->data;
  memset(member->memory, 0xA5, sizeof *member->memory);
  create(member, types[(member - members + 1) % COUNT(types)]);
  reused++;
}
static void close_and_reuse(struct member* member) {
  member->wanted = 0;
  uv_close(&member->memory->handle, become_next_type);
}

static int all_wanted_were_called(void) {
  for (int i = 0; i < MEMBERS; i++)
    if (members[i].wanted && members[i].calls == 0) return 0;
  return 1;
}

static void play(void) {
  make_file("watched", "", 0600);
  for (int i = 0; i < MEMBERS; i++) {
    members[i].memory = guarded(sizeof(union uv_any_handle));
    create(members + i, types[i % COUNT(types)]);
  }
  prompt();
  prompt();
  RUN_UNTIL(acted);
  if (action == close_and_reuse) RUN_UNTIL(reused == MEMBERS);
  if (action == close_and_free) RUN_UNTIL(retired_handles == MEMBERS);
  prompt();
  RUN_UNTIL(all_wanted_were_called());
  run_for(5);
}
static void play_with_each_actor(void (*chosen)(struct member*)) {
  action = chosen;
  for (int i = 0; i < COUNT(types); i++) {
    actor = types[i];
    run_apart(uv_handle_type_name(actor), play);
  }
}

static void callback_stops_every_handle(void) { play_with_each_actor(stop); }
static void callback_restarts_every_handle(void) { play_with_each_actor(restart); }
static void callback_closes_every_handle(void) { play_with_each_actor(close_and_free); }
static void closed_handles_come_back_as_other_types(void) { play_with_each_actor(close_and_reuse); }

static int generations;
static void spawn_successor(uv_process_t* process, int64_t status, int signal) {
  if (process != NULL) uv_close(HANDLE(process), retire_handle);
  if (generations++ == 10) return;
  uv_process_options_t options = {PROGRAM("true"), .exit_cb = spawn_successor};
  uv_process_t* next = guarded(sizeof *next);
  OK(uv_spawn(L, next, &options));
  await_death(next->pid);
}
SCENARIO(exit_callback_spawns_a_child_that_dies_at_once) {
  spawn_successor(NULL, 0, 0);
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(retired_handles, 10);
}

/* Neovim waits for a job from inside the callback of another. */
static struct child outer, inner;
static void wait_for_inner(uv_process_t* process, int64_t status, int signal) {
  note_exit(process, status, signal);
  OK(SPAWN(&inner, SHELL("exit 2")));
  expect_end(&inner, 2, 0);
}
SCENARIO(exit_callback_runs_the_loop_for_another_child) {
  OK(SPAWN(&outer, SHELL("exit 1"), .exit_cb = wait_for_inner));
  expect_end(&outer, 1, 0);
  EQ(inner.exits, 1);
}

static const struct test_case cases[] = {
  CASE(callback_stops_every_handle),
  CASE(callback_restarts_every_handle),
  CASE(callback_closes_every_handle),
  CASE(closed_handles_come_back_as_other_types),
  CASE(exit_callback_spawns_a_child_that_dies_at_once),
  CASE(exit_callback_runs_the_loop_for_another_child),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
