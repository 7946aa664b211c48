/* In a process that hosts CPython, uv_spawn must fork: uvloop runs preexec_fn from a
 * pthread_atfork handler.  This program passes for such a host. */
#include "children.h"

void PyOS_AfterFork_Child(void) {}

static int preparations, parent_calls;
static void prepare(void) { preparations++; }
static void in_parent(void) { parent_calls++; }

static void install(void (*in_child)(void)) {
  if (dlsym(RTLD_DEFAULT, "PyOS_AfterFork_Child") == NULL) FAIL("must be linked with -rdynamic");
  OK(pthread_atfork(prepare, in_parent, in_child));
}

static void tighten_umask(void) { umask(0127); }
SCENARIO(spawn_runs_the_atfork_handlers) {
  umask(022);
  install(tighten_umask);
  for (int spawns = 1; spawns <= 2; spawns++) {
    SAME_TEXT(OUTPUT_OF(SHELL("umask")), "0127\n");
    EQ(preparations, spawns);
    EQ(parent_calls, spawns);
  }
  EQ(umask(022), 022);
}

/* What uvloop does when preexec_fn raises an exception. */
static void give_up(void) { _exit(255); }
SCENARIO(child_that_exits_in_its_handler_is_reported_as_an_exit) {
  static struct child child;
  install(give_up);
  OK(SPAWN(&child, PROGRAM("true")));
  expect_end(&child, 255, 0);
}

SCENARIO(failure_to_start_is_still_an_error) {
  install(tighten_umask);
  EQ(SPAWN_ERROR(PROGRAM("./missing")), UV_ENOENT);
}

static const struct test_case cases[] = {
  CASE(spawn_runs_the_atfork_handlers),
  CASE(child_that_exits_in_its_handler_is_reported_as_an_exit),
  CASE(failure_to_start_is_still_an_error),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
