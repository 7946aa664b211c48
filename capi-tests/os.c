/* The process and its user: environment, folders, accounts, priority, descriptors. */
#include "core.h"
#include <grp.h>
#include <pwd.h>

#define NAME "CHECK_VARIABLE"
static int get_variable(char* buffer, size_t* size) { return uv_os_getenv(NAME, buffer, size); }
static void set_and_expect(const char* value) {
  OK(uv_os_setenv(NAME, value));
  SAME_TEXT(getenv(NAME), value);
  expect_getter(get_variable, value);
}
static void env_vars(void) {
  static char huge[(1 << 17) + 1];
  char buffer[16];
  size_t size = sizeof buffer;
  EQ(uv_os_setenv(NULL, "value"), UV_EINVAL);
  EQ(uv_os_setenv(NAME, NULL), UV_EINVAL);
  EQ(uv_os_setenv(NULL, NULL), UV_EINVAL);
  EQ(uv_os_setenv("", "value"), UV_EINVAL);
  EQ(uv_os_setenv("A=B", "value"), UV_EINVAL);
  EQ(uv_os_getenv(NULL, buffer, &size), UV_EINVAL);
  EQ(uv_os_unsetenv(NULL), UV_EINVAL);
  set_and_expect("123456789");
  set_and_expect("");
  set_and_expect("not UTF-8: \xFF");
  for (size_t length = 1 << 15; length < sizeof huge; length += 1 << 15)
    set_and_expect(memset(huge, 'x', length));
  for (int again = 0; again < 2; again++) {
    OK(uv_os_unsetenv(NAME));
    EQ(get_variable(buffer, &size), UV_ENOENT);
  }

  uv_env_item_t* items;
  int count, found = 0;
  OK(uv_os_setenv(NAME, "value") || uv_os_setenv(NAME "_EMPTY", ""));
  OK(uv_os_environ(&items, &count));
  for (int i = 0; i < count; i++) {
    SAME_TEXT(getenv(items[i].name), items[i].value);
    found += strncmp(items[i].name, NAME, strlen(NAME)) == 0;
  }
  EQ(found, 2);
  uv_os_free_environ(items, count);
}
static void expect_environment(char** entries, const char* wanted) {
  uv_env_item_t* items;
  int count = -1;
  environ = entries;
  OK(uv_os_environ(&items, &count));
  LE(0, count);
  for (int i = 0; i < count; i++) {
    note(items[i].name);
    note(items[i].value);
  }
  EXPECT_NOTES(wanted);
  uv_os_free_environ(items, count);
}
static void environ_splits_at_the_first_equals_sign(void) {
  expect_environment((char*[]){"A=1", "no sign", "B=2=3", "C=", "A=4", NULL}, "A 1 B 2=3 C  A 4");
  expect_environment((char*[]){NULL}, "");
}

static void cwd_and_chdir(void) {
  char start[PATH_MAX], inner[PATH_MAX];
  CHECK(getcwd(start, sizeof start));
  expect_getter(uv_cwd, start);
  EQ(uv_chdir("missing"), UV_ENOENT);
  OK(mkdir("\xFF inner", 0700));
  OK(uv_chdir("\xFF inner/"));
  CHECK(getcwd(inner, sizeof inner));
  SAME_TEXT(inner + strlen(start), "/\xFF inner");
  expect_getter(uv_cwd, inner);
  OK(rmdir(inner));
  EQ(uv_cwd(inner, &(size_t){sizeof inner}), UV_ENOENT);
  OK(uv_chdir("/"));
  expect_getter(uv_cwd, "/");
  OK(uv_chdir(start));
  expect_getter(uv_cwd, start);
}

static void tmpdir(void) {
  const char* names[] = {"TEMPDIR", "TEMP", "TMP", "TMPDIR"}; /* Each outranks the one before. */
  for (int i = 0; i < COUNT(names); i++) unsetenv(names[i]);
  expect_getter(uv_os_tmpdir, "/tmp");
  for (int i = 0; i < COUNT(names); i++) {
    setenv(names[i], names[i], 1);
    expect_getter(uv_os_tmpdir, names[i]);
  }
  setenv("TMPDIR", "/", 1);
  expect_getter(uv_os_tmpdir, "/");
  char path[16];
  size_t size = sizeof path;
  setenv("TMPDIR", "/slash/", 1);
  OK(uv_os_tmpdir(path, &size));
  SAME_TEXT(path, "/slash");
  EQ(size, 6);
}

static struct passwd* own_account(void) {
  struct passwd* account = getpwuid(geteuid());
  if (account == NULL) SKIP("this user has no account");
  return account;
}
static void homedir(void) {
  setenv("HOME", "/some/home", 1);
  expect_getter(uv_os_homedir, "/some/home");
  unsetenv("HOME");
  expect_getter(uv_os_homedir, own_account()->pw_dir);
}
static void expect_account_then_free(uv_passwd_t* got, const struct passwd* wanted) {
  SAME_TEXT(got->username, wanted->pw_name);
  SAME_TEXT(got->shell, wanted->pw_shell);
  SAME_TEXT(got->homedir, wanted->pw_dir);
  EQ(got->uid, wanted->pw_uid);
  EQ(got->gid, wanted->pw_gid);
  for (int again = 0; again < 2; again++) {
    uv_os_free_passwd(got);
    CHECK(got->username == NULL && got->shell == NULL && got->homedir == NULL);
  }
}
static void get_passwd(void) {
  uv_passwd_t account;
  struct passwd* wanted = own_account();
  EQ(uv_os_get_passwd(NULL), UV_EINVAL);
  OK(uv_os_get_passwd(&account));
  expect_account_then_free(&account, wanted);
  uv_os_free_passwd(NULL);
}
enum { UNUSED_ID = 1987654321 };
static void get_passwd2(void) {
  uv_passwd_t account;
  uid_t users[] = {own_account()->pw_uid, 0};
  EQ(uv_os_get_passwd2(NULL, 0), UV_EINVAL);
  EQ(uv_os_get_passwd2(&account, UNUSED_ID), UV_ENOENT);
  for (int i = 0; i < COUNT(users); i++) {
    OK(uv_os_get_passwd2(&account, users[i]));
    expect_account_then_free(&account, getpwuid(users[i]));
  }
}
static void expect_group(gid_t id) {
  uv_group_t group;
  struct group* wanted = getgrgid(id);
  EQ(uv_os_get_group(&group, id), wanted ? 0 : UV_ENOENT);
  if (wanted == NULL) return;
  SAME_TEXT(group.groupname, wanted->gr_name);
  EQ(group.gid, id);
  int i = 0;
  for (; wanted->gr_mem[i] != NULL; i++) SAME_TEXT(group.members[i], wanted->gr_mem[i]);
  CHECK(group.members[i] == NULL);
  for (int again = 0; again < 2; again++) {
    uv_os_free_group(&group);
    CHECK(group.groupname == NULL && group.members == NULL);
  }
}
static void get_group(void) {
  EQ(uv_os_get_group(NULL, 0), UV_EINVAL);
  expect_group(getegid());
  expect_group(UNUSED_ID);
  for (gid_t id = 0; id < 130; id++) expect_group(id); /* Some system groups have members. */
  uv_os_free_group(NULL);
}

static void process_ids(void) {
  EQ(uv_os_getpid(), getpid());
  EQ(uv_os_getppid(), getppid());
  IN_CHILD(EQ(uv_os_getpid(), getpid()));
}
/* Tried on a child, since this process would crawl at the lowest priority on a busy machine. */
static void process_priority(void) {
  int priority, own = getpriority(PRIO_PROCESS, 0);
  pid_t child = fork_watched();
  if (child == 0)
    for (;;) pause();
  for (int wanted = UV_PRIORITY_HIGHEST; wanted <= UV_PRIORITY_LOW; wanted++) {
    int result = uv_os_setpriority(child, wanted);
    if (result == UV_EACCES && wanted < own) continue;
    OK(result);
    OK(uv_os_getpriority(child, &priority));
    EQ(priority, wanted);
    EQ(getpriority(PRIO_PROCESS, child), wanted);
  }
  OK(kill(child, SIGKILL));
  EQ(waitpid(child, NULL, 0), child);
  EQ(uv_os_getpriority(INT_MAX, &priority), UV_ESRCH);
  EQ(uv_os_getpriority(0, NULL), UV_EINVAL);
  EQ(uv_os_setpriority(0, UV_PRIORITY_HIGHEST - 1), UV_EINVAL);
  EQ(uv_os_setpriority(0, UV_PRIORITY_LOW + 1), UV_EINVAL);
  own += own < UV_PRIORITY_LOW;
  OK(uv_os_setpriority(0, own));
  OK(uv_os_getpriority(0, &priority));
  EQ(priority, own);
  OK(uv_os_getpriority(uv_os_getpid(), &priority));
  EQ(priority, own);
}

static void get_osfhandle_valid_handle(void) {
  int fd = creat("f", 0600);
  LE(0, fd);
  EQ(uv_get_osfhandle(fd), fd);
}
static void open_osfhandle_valid_handle(void) {
  int fd = creat("f", 0600);
  EQ(uv_open_osfhandle(uv_get_osfhandle(fd)), fd);
  put(fd, "still open");
}

static const struct test_case cases[] = {
  CASE(env_vars),
  CASE(environ_splits_at_the_first_equals_sign),
  CASE(cwd_and_chdir),
  CASE(tmpdir),
  CASE(homedir),
  CASE(get_passwd),
  CASE(get_passwd2),
  CASE(get_group),
  CASE(process_ids),
  CASE(process_priority),
  CASE(get_osfhandle_valid_handle),
  CASE(open_osfhandle_valid_handle),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
