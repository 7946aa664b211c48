/* Starting a child, what it inherits, and how it ends. */
#include "children.h"

#include <spawn.h>

static struct child child;

BY_BOTH_ROUTES(spawn_exit_code) {
  OK(SPAWN(&child, SHELL("exit 1")));
  expect_end(&child, 1, 0);
  OK(SPAWN(&child, SHELL("exit 127")));
  expect_end(&child, 127, 0);
  OK(SPAWN(&child, SHELL("exit 255")));
  expect_end(&child, 255, 0);
  OK(uv_loop_alive(L));
}

BY_BOTH_ROUTES(spawn_fails) {
  EQ(SPAWN_ERROR(PROGRAM("missing"), ENVIRONMENT("PATH=/bin:/usr/bin")), UV_ENOENT);
  OK(uv_loop_alive(L));
}

BY_BOTH_ROUTES(spawn_fails_check_for_waitpid_cleanup) {
  EQ(SPAWN(&child, PROGRAM("./missing")), UV_ENOENT);
  EQ(waitpid(-1, NULL, WNOHANG), -1);
  EQ(errno, ECHILD);
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(child.exits);
}

BY_BOTH_ROUTES(spawn_exercise_sigchld_issue) {
  static struct child failures[100];
  OK(SPAWN(&child, SHELL("exit 1")));
  for (int i = 0; i < COUNT(failures); i++) {
    EQ(SPAWN(failures + i, PROGRAM("./missing")), UV_ENOENT);
    uv_close(HANDLE(failures + i), note_closed);
  }
  expect_end(&child, 1, 0);
  EQ(handles_closed, COUNT(failures));
}

SCENARIO(spawn_auto_unref) {
  OK(uv_spawn(L, &child.process, &(uv_process_options_t) {SHELL("exit 1")}));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(uv_kill(child.process.pid, 0), UV_ESRCH);
  OK(uv_is_closing(HANDLE(&child)));
  release(&child);
  EQ(uv_is_closing(HANDLE(&child)), 1);
}

/* Arguments and environment. */

BY_BOTH_ROUTES(spawn_empty_env) {
  OK(setenv("INHERITED", "yes", 1));
  CHECK(strstr(OUTPUT_OF(PROGRAM("env"), .env = (char*[]) {NULL}), "INHERITED") == NULL);
}

BY_BOTH_ROUTES(spawn_preserve_env) {
  OK(setenv("INHERITED", "a value", 1));
  SAME_TEXT(OUTPUT_OF(PROGRAM("printenv", "INHERITED")), "a value\n");
}

BY_BOTH_ROUTES(given_environment_replaces_ours_in_the_child_alone) {
  OK(setenv("OURS", "1", 1));
  SAME_TEXT(OUTPUT_OF(SHELL("printf '%s|%s' \"$OURS\" \"$THEIRS\""), ENVIRONMENT("THEIRS=a=\xff")),
            "|a=\xff");
  CHECK(getenv("OURS") != NULL && getenv("THEIRS") == NULL);
}

BY_BOTH_ROUTES(arguments_arrive_as_they_are) {
  SAME_TEXT(OUTPUT_OF(PROGRAM("printf", "[%s]", "", "a b", "'\"$HOME", "*", "\xff\n")),
            "[][a b]['\"$HOME][*][\xff\n]");
  SAME_TEXT(OUTPUT_OF(.file = "sh", .args = (char*[]) {"alias", "-c", "echo $0", NULL}), "alias\n");
}

BY_BOTH_ROUTES(windows_flags_have_no_effect) {
  unsigned flags = UV_PROCESS_WINDOWS_VERBATIM_ARGUMENTS | UV_PROCESS_WINDOWS_HIDE |
                   UV_PROCESS_WINDOWS_HIDE_CONSOLE | UV_PROCESS_WINDOWS_HIDE_GUI |
                   UV_PROCESS_WINDOWS_FILE_PATH_EXACT_NAME;
  SAME_TEXT(OUTPUT_OF(PROGRAM("echo", "a  b"), .flags = flags), "a  b\n");
}

/* Signals. */

BY_BOTH_ROUTES(spawn_and_kill) {
  OK(SPAWN(&child, SLEEPER));
  run_for(10);
  OK(child.exits);
  OK(uv_process_kill(&child.process, SIGTERM));
  expect_end(&child, 0, SIGTERM);
}

BY_BOTH_ROUTES(kill_by_pid) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  OK(pthread_sigmask(SIG_BLOCK, &blocked, NULL));
  signal(SIGTERM, SIG_IGN);
  OK(SPAWN(&child, SLEEPER));
  OK(uv_kill(child.process.pid, 0));
  OK(uv_kill(child.process.pid, SIGTERM));
  expect_end(&child, 0, SIGTERM);
}

SCENARIO(kill_invalid_signum) {
  EQ(uv_kill(uv_os_getpid(), -1), UV_EINVAL);
  EQ(uv_kill(uv_os_getpid(), 4096), UV_EINVAL);
  OK(SPAWN(&child, SLEEPER));
  EQ(uv_process_kill(&child.process, -1), UV_EINVAL);
  OK(uv_process_kill(&child.process, SIGKILL));
  expect_end(&child, 0, SIGKILL);
}

/* The set on a line of /proc/PID/status, less the real-time signals that libc keeps for itself. */
static unsigned signal_set(const char* status, const char* label) {
  const char* line = strstr(status, label);
  CHECK(line != NULL);
  return strtoull(line + strlen(label), NULL, 16) & 0x7fffffff;
}
static void ignore_signal(uv_signal_t* handle, int number) {}
BY_BOTH_ROUTES(child_has_no_signal_blocked_or_ignored) {
  static uv_signal_t listener;
  sigset_t mask;
  sigfillset(&mask);
  sigdelset(&mask, SIGCHLD);
  sigdelset(&mask, SIGALRM);
  OK(pthread_sigmask(SIG_SETMASK, &mask, NULL));
  for (int number = 1; number < 32; number++)
    if (sigismember(&mask, number)) signal(number, SIG_IGN);
  OK(uv_signal_init(L, &listener));
  OK(uv_signal_start(&listener, ignore_signal, SIGHUP));
  const char* status = OUTPUT_OF(PROGRAM("cat", "/proc/self/status"));
  OK(signal_set(status, "SigBlk:"));
  OK(signal_set(status, "SigIgn:"));
  OK(pthread_sigmask(SIG_SETMASK, NULL, &mask));
  CHECK(sigismember(&mask, SIGTERM) && !sigismember(&mask, SIGALRM));
  CHECK(signal(SIGPIPE, SIG_IGN) == SIG_IGN);
}

BY_BOTH_ROUTES(stopped_child_has_not_exited) {
  siginfo_t unused;
  OK(SPAWN(&child, SLEEPER));
  OK(uv_process_kill(&child.process, SIGSTOP));
  OK(waitid(P_PID, child.process.pid, &unused, WSTOPPED | WNOWAIT));
  run_for(10);
  OK(uv_process_kill(&child.process, SIGCONT));
  run_for(10);
  OK(child.exits);
  OK(uv_process_kill(&child.process, SIGINT));
  expect_end(&child, 0, SIGINT);
}

static void kill_in_exit_callback(uv_process_t* process, int64_t status, int signal) {
  EQ(uv_process_kill(process, 0), UV_ESRCH);
  note_exit(process, status, signal);
}
/* The pid is made to name a live process, as if the kernel had handed it out again. */
SCENARIO(killing_a_reaped_child_signals_nobody) {
  static struct child bystander;
  OK(SPAWN(&bystander, SLEEPER));
  OK(SPAWN(&child, PROGRAM("true"), .exit_cb = kill_in_exit_callback));
  int pid = child.process.pid;
  RUN_UNTIL(child.exits == 1);
  EQ(uv_process_get_pid(&child.process), pid);
  child.process.pid = bystander.process.pid;
  int result = uv_process_kill(&child.process, SIGKILL);
  OK(uv_process_kill(&bystander.process, SIGTERM));
  EQ(result, UV_ESRCH);
  expect_end(&bystander, 0, SIGTERM);
}

/* Sessions and users. */

BY_BOTH_ROUTES(spawn_detached) {
  OK(SPAWN(&child, SLEEPER, .flags = UV_PROCESS_DETACHED));
  int pid = uv_process_get_pid(&child.process);
  EQ(pid, child.process.pid);
  EQ(getsid(pid), pid);
  uv_unref(HANDLE(&child));
  OK(uv_run(L, UV_RUN_DEFAULT));
  OK(child.exits);
  OK(uv_kill(pid, 0));
  OK(uv_kill(-pid, SIGTERM));
  uv_ref(HANDLE(&child));
  expect_end(&child, 0, SIGTERM);
}

BY_BOTH_ROUTES(child_shares_our_process_group_by_default) {
  OK(SPAWN(&child, SLEEPER));
  EQ(getpgid(child.process.pid), getpgrp());
  OK(uv_process_kill(&child.process, SIGTERM));
  expect_end(&child, 0, SIGTERM);
}

static void need_root(void) {
  if (geteuid() != 0 || setgroups(2, (gid_t[]) {41, 42})) SKIP("needs root");
}
#define IDENTITY SHELL("echo $(id -ru) $(id -u) $(id -rg) $(id -G)"), .cwd = "/"

SCENARIO(spawn_setuid_setgid) {
  need_root();
  SAME_TEXT(OUTPUT_OF(IDENTITY, .flags = UV_PROCESS_SETUID | UV_PROCESS_SETGID, .uid = 1234,
                      .gid = 4321),
            "1234 1234 4321 4321\n");
  OK(getuid());
  EQ(getgroups(0, NULL), 2);
}

SCENARIO(change_of_either_id_drops_the_supplementary_groups) {
  need_root();
  OK(setgid(0));
  SAME_TEXT(OUTPUT_OF(IDENTITY, .uid = 1234, .gid = 4321), "0 0 0 0 41 42\n");
  SAME_TEXT(OUTPUT_OF(IDENTITY, .flags = UV_PROCESS_SETUID, .uid = 1234), "1234 1234 0 0\n");
  SAME_TEXT(OUTPUT_OF(IDENTITY, .flags = UV_PROCESS_SETGID, .gid = 4321), "0 0 4321 4321\n");
}

static void ask_for_root_user(void) {
  give_up_root();
  unsigned flags = UV_PROCESS_SETUID | UV_PROCESS_WINDOWS_HIDE | UV_PROCESS_WINDOWS_HIDE_CONSOLE |
                   UV_PROCESS_WINDOWS_HIDE_GUI | UV_PROCESS_WINDOWS_VERBATIM_ARGUMENTS;
  EQ(SPAWN_ERROR(PROGRAM("/bin/true"), .flags = flags, .uid = 0), UV_EPERM);
  SAME_TEXT(OUTPUT_OF(SHELL("echo same"), .flags = flags, .uid = getuid()), "same\n");
}
static void spawn_setuid_fails(void) { run_apart("unprivileged", ask_for_root_user); }

static void ask_for_another_group(void) {
  give_up_root();
  gid_t other = getgid() == 0 ? 1 : 0;
  EQ(SPAWN_ERROR(PROGRAM("/bin/true"), .flags = UV_PROCESS_SETGID, .gid = other), UV_EPERM);
}
static void spawn_setgid_fails(void) { run_apart("unprivileged", ask_for_another_group); }

/* Reaping. */

SCENARIO(only_our_own_children_are_reaped) {
  int status;
  pid_t stranger = fork_watched();
  if (stranger == 0) _exit(9);
  await_death(stranger);
  OK(SPAWN(&child, PROGRAM("true")));
  expect_end(&child, 0, 0);
  EQ(waitpid(stranger, &status, WNOHANG), stranger);
  EQ(WEXITSTATUS(status), 9);
}

SCENARIO(closing_the_handle_leaves_the_child_to_the_caller) {
  static struct child other;
  int status;
  OK(SPAWN(&child, SLEEPER));
  pid_t pid = child.process.pid;
  release(&child);
  OK(uv_loop_alive(L));
  OK(kill(pid, SIGUSR1));
  await_death(pid);
  OK(SPAWN(&other, PROGRAM("true")));
  expect_end(&other, 0, 0);
  EQ(waitpid(pid, &status, WNOHANG), pid);
  EQ(WTERMSIG(status), SIGUSR1);
  OK(child.exits);
}

BY_BOTH_ROUTES(running_child_costs_no_descriptor) {
  static struct child crowd[20];
  OK(SPAWN(crowd, SLEEPER));
  take_turns();
  int descriptors = descriptors_in_use();
  for (int i = 1; i < COUNT(crowd); i++) OK(SPAWN(crowd + i, SLEEPER));
  take_turns();
  int with_crowd = descriptors_in_use();
  for (int i = 0; i < COUNT(crowd); i++) OK(uv_process_kill(&crowd[i].process, SIGKILL));
  for (int i = 0; i < COUNT(crowd); i++) expect_end(crowd + i, 0, SIGKILL);
  EQ(with_crowd, descriptors);
}

SCENARIO(exits_that_share_one_signal_are_all_reported) {
  static struct child crowd[30];
  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, SIGCHLD);
  OK(pthread_sigmask(SIG_BLOCK, &held, NULL));
  for (int i = 0; i < COUNT(crowd); i++) {
    char script[32];
    snprintf(script, sizeof script, "exit %d", i);
    OK(SPAWN(crowd + i, SHELL(script)));
    await_death(crowd[i].process.pid);
  }
  OK(pthread_sigmask(SIG_UNBLOCK, &held, NULL));
  for (int i = 0; i < COUNT(crowd); i++) expect_end(crowd + i, i, 0);
}

static void spawn_on_own_loop(void* status) {
  uv_loop_t loop;
  char script[32];
  snprintf(script, sizeof script, "exit %d", (int) (intptr_t) status);
  uv_process_options_t options = {SHELL(script), .exit_cb = note_exit};
  for (int round = 0; round < 10; round++) {
    struct child own = {.exits = 0};
    OK(uv_loop_init(&loop));
    OK(uv_spawn(&loop, &own.process, &options));
    OK(uv_run(&loop, UV_RUN_DEFAULT));
    EQ(own.exits, 1);
    EQ(own.status, (intptr_t) status);
    close_loop(&loop);
  }
}
static void each_loop_reaps_its_own_children(void) { on_threads(4, spawn_on_own_loop); }

static void expect_only_child(uv_handle_t* handle, void* visits) {
  CHECK(handle == HANDLE(&child));
  ++*(int*) visits;
}
SCENARIO(walk_shows_the_process_alone) {
  int visits = 0;
  OK(SPAWN(&child, PROGRAM("true")));
  uv_walk(L, expect_only_child, &visits);
  EQ(visits, 1);
  expect_end(&child, 0, 0);
}

static int forks;
static void count_fork(void) { forks++; }
SCENARIO(plain_spawn_does_not_fork) {
  char* none[] = {"", NULL};
  if (posix_spawn(NULL, "", NULL, NULL, none, none + 1) == 0) {
    SKIP("posix_spawn reports no failures here, so only a fork will do");
  }
  OK(pthread_atfork(count_fork, NULL, NULL));
  SAME_TEXT(OUTPUT_OF(PROGRAM("pwd"), .cwd = "/", .flags = UV_PROCESS_DETACHED), "/\n");
  OK(forks);
}

static const struct test_case cases[] = {
  CASE(spawn_exit_code),
  CASE(spawn_fails),
  CASE(spawn_fails_check_for_waitpid_cleanup),
  CASE(spawn_exercise_sigchld_issue),
  CASE(spawn_auto_unref),
  CASE(spawn_empty_env),
  CASE(spawn_preserve_env),
  CASE(given_environment_replaces_ours_in_the_child_alone),
  CASE(arguments_arrive_as_they_are),
  CASE(windows_flags_have_no_effect),
  CASE(spawn_and_kill),
  {"kill", kill_by_pid},
  CASE(kill_invalid_signum),
  CASE(child_has_no_signal_blocked_or_ignored),
  CASE(stopped_child_has_not_exited),
  CASE(killing_a_reaped_child_signals_nobody),
  CASE(spawn_detached),
  CASE(child_shares_our_process_group_by_default),
  CASE(spawn_setuid_setgid),
  CASE(change_of_either_id_drops_the_supplementary_groups),
  CASE(spawn_setuid_fails),
  CASE(spawn_setgid_fails),
  CASE(only_our_own_children_are_reaped),
  CASE(closing_the_handle_leaves_the_child_to_the_caller),
  CASE(running_child_costs_no_descriptor),
  CASE(exits_that_share_one_signal_are_all_reported),
  CASE(each_loop_reaps_its_own_children),
  CASE(walk_shows_the_process_alone),
  CASE(plain_spawn_does_not_fork),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
