/* The process title, which takes the place of the arguments, and the program's path. */
#include "core.h"
#include <sys/prctl.h>

static int argument_count;
static char** arguments;

/* Laid end to end, as the kernel lays them. */
static char space[1100];
static void set_up_two_arguments(size_t first, size_t second) {
  static char* vector[3];
  vector[0] = memset(space, 'p', first);
  vector[1] = memset(space + first + 1, 'a', second);
  char** copy = uv_setup_args(2, vector);
  CHECK(copy != vector && copy[2] == NULL);
  SAME_TEXT(copy[0], vector[0]);
  SAME_TEXT(copy[1], vector[1]);
}
static void expect_title(const char* wanted) {
  char title[sizeof space];
  EQ(uv_get_process_title(title, strlen(wanted)), wanted[0] ? UV_ENOBUFS : UV_EINVAL);
  OK(uv_get_process_title(title, strlen(wanted) + 1));
  SAME_TEXT(title, wanted);
}

static void process_title(void) {
  const char* titles[] = {"%s%n%s%n%s%n%s%n%s%n%s%n", "short", "", "größe \xFF"};
  set_up_two_arguments(4, 60);
  expect_title("pppp");
  for (int i = 0; i < COUNT(titles); i++) {
    OK(uv_set_process_title(titles[i]));
    expect_title(titles[i]);
  }
  EQ(uv_get_process_title(NULL, 100), UV_EINVAL);
}
static void title_needs_setup_args(void) {
  char title[64];
  EQ(uv_get_process_title(title, sizeof title), UV_ENOBUFS);
  EQ(uv_set_process_title("title"), UV_ENOBUFS);
}
static void title_is_cut_to_the_room_of_the_arguments(void) {
  space[9] = '#';
  set_up_two_arguments(4, 3);
  OK(uv_set_process_title("0123456789"));
  expect_title("01234567");
  EQ(space[9], '#');
  OK(uv_set_process_title("ab"));
  OK(memcmp(space, "ab\0\0\0\0\0\0\0#", 10));
}
/* Long arguments leave the first title as short as the program's name. */
static void process_title_big_argv(void) {
  char title[256];
  set_up_two_arguments(7, 1024);
  OK(uv_get_process_title(title, sizeof title));
  SAME_TEXT(title, "ppppppp");
}
static void title_replaces_the_real_arguments(void) {
  char name[16], *program = arguments[0];
  char** copy = uv_setup_args(argument_count, arguments);
  OK(uv_set_process_title("a title of some length"));
  SAME_TEXT(program, "a title of some length");
  SAME_TEXT(copy[1], __func__);
  OK(prctl(PR_GET_NAME, name));
  SAME_TEXT(name, "a title of some");
}

/* Writer n sets 20 * (n + 1) times the nth letter; any mixture is a torn title. */
static void set_or_get(void* index) {
  char mine[128] = "", title[128];
  memset(mine, 'a' + (intptr_t) index, 20 * ((intptr_t) index + 1));
  for (int i = 0; i < 500; i++) {
    OK(uv_set_process_title(mine));
    OK(uv_get_process_title(title, sizeof title));
    EQ(strlen(title), 20 * (title[0] - 'a' + 1));
    EQ(strspn(title, (char[]){title[0], '\0'}), strlen(title));
  }
}
static void process_title_threadsafe(void) {
  set_up_two_arguments(4, 120);
  on_threads(5, set_or_get);
}

static void expect_path(size_t room, const char* path) {
  char buffer[PATH_MAX + 1];
  size_t size = room, length = strnlen(path, room - 1);
  memset(buffer, '#', sizeof buffer);
  OK(uv_exepath(buffer, &size));
  EQ(size, length);
  OK(memcmp(buffer, path, length));
  EQ(buffer[length], '\0');
  EQ(buffer[room], '#');
}
static char real_path[PATH_MAX];
static void get_currentexe(void) {
  char buffer[16];
  EQ(uv_exepath(NULL, &(size_t){sizeof buffer}), UV_EINVAL);
  EQ(uv_exepath(buffer, NULL), UV_EINVAL);
  EQ(uv_exepath(buffer, &(size_t){0}), UV_EINVAL);
  for (size_t room = 1; room < strlen(real_path) + 3; room++) expect_path(room, real_path);
  uv_setup_args(argument_count, arguments);
  OK(uv_set_process_title("another name"));
  expect_path(PATH_MAX, real_path);
}

static const struct test_case cases[] = {
  CASE(process_title),
  CASE(title_needs_setup_args),
  CASE(title_is_cut_to_the_room_of_the_arguments),
  CASE(process_title_big_argv),
  CASE(title_replaces_the_real_arguments),
  CASE(process_title_threadsafe),
  CASE(get_currentexe),
};
int main(int argc, char** argv) {
  argument_count = argc;
  arguments = argv;
  CHECK(realpath(argv[0], real_path) != NULL);
  return check_main(argc, argv, cases, COUNT(cases));
}
