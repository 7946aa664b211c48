/* How uv_spawn finds the program: as execvp would, in the child's folder and environment. */
#include "children.h"

/* Makes FOLDER/tool, which prints the name of its folder. */
static void make_tool(const char* folder, int mode) {
  char path[64], script[64];
  CHECK(mkdir(folder, 0755) == 0 || errno == EEXIST);
  snprintf(path, sizeof path, "%s/tool", folder);
  snprintf(script, sizeof script, "#!/bin/sh\nprintf %s\n", folder);
  make_file(path, script, mode);
}
#define TOOL_ON(path) PROGRAM("tool"), ENVIRONMENT("PATH=" path)

BY_BOTH_ROUTES(spawn_reads_child_path) {
  char setting[PATH_MAX + 16] = "PATH=";
  make_tool("ours", 0755);
  make_tool("theirs", 0755);
  OK(setenv("PATH", "ours", 1));
  CHECK(realpath("theirs", setting + strlen(setting)) != NULL);
  SAME_TEXT(OUTPUT_OF(PROGRAM("tool"), ENVIRONMENT("PATHS=ours", setting)), "theirs");
  SAME_TEXT(OUTPUT_OF(PROGRAM("tool")), "ours");
}

BY_BOTH_ROUTES(spawn_relative_path) {
  make_tool(".", 0755);
  make_tool("inner", 0755);
  SAME_TEXT(OUTPUT_OF(PROGRAM("./tool"), .cwd = "inner"), "inner");
  SAME_TEXT(OUTPUT_OF(PROGRAM("./tool")), ".");
}

BY_BOTH_ROUTES(child_starts_in_the_given_folder) {
  OK(mkdir("inner", 0755));
  OK(symlink("inner", "link"));
  SAME_TEXT(OUTPUT_OF(SHELL("echo here > mark"), .cwd = "link"), "");
  SAME_TEXT(text_in("inner/mark"), "here\n");
}

BY_BOTH_ROUTES(first_usable_entry_wins) {
  make_tool("locked", 0644);
  make_tool("first", 0755);
  make_tool("second", 0755);
  make_file("plain", "", 0644);
  OK(mkdir("nested", 0755));
  OK(mkdir("nested/tool", 0755));
  SAME_TEXT(OUTPUT_OF(TOOL_ON("missing:plain:locked:nested:first/:second")), "first");
  EQ(SPAWN_ERROR(TOOL_ON("locked:missing")), UV_EACCES);
  EQ(SPAWN_ERROR(TOOL_ON("plain:missing")), UV_ENOENT);
}

BY_BOTH_ROUTES(relative_and_empty_entries_start_from_the_childs_folder) {
  make_tool(".", 0755);
  make_tool("bin", 0755);
  make_tool("inner", 0755);
  make_tool("inner/bin", 0755);
  SAME_TEXT(OUTPUT_OF(TOOL_ON("bin"), .cwd = "inner"), "inner/bin");
  SAME_TEXT(OUTPUT_OF(TOOL_ON(":bin"), .cwd = "inner"), "inner");
  SAME_TEXT(OUTPUT_OF(TOOL_ON("missing::bin"), .cwd = "inner"), "inner");
  SAME_TEXT(OUTPUT_OF(TOOL_ON("missing:"), .cwd = "inner"), "inner");
  SAME_TEXT(OUTPUT_OF(TOOL_ON(""), .cwd = "inner"), "inner");
  EQ(SPAWN_ERROR(TOOL_ON("missing"), .cwd = "inner"), UV_ENOENT);
}

BY_BOTH_ROUTES(without_a_path_only_the_system_folders_are_searched) {
  make_tool(".", 0755);
  OK(setenv("PATH", ".", 1));
  EQ(SPAWN_ERROR(PROGRAM("tool"), ENVIRONMENT("OTHER=1")), UV_ENOENT);
  SAME_TEXT(OUTPUT_OF(PROGRAM("echo", "found"), ENVIRONMENT("OTHER=1")), "found\n");
  OK(unsetenv("PATH"));
  EQ(SPAWN_ERROR(PROGRAM("tool")), UV_ENOENT);
  SAME_TEXT(OUTPUT_OF(PROGRAM("echo", "found")), "found\n");
}

BY_BOTH_ROUTES(name_with_a_slash_is_not_searched_for) {
  OK(mkdir("outer", 0755));
  make_tool("outer/bin", 0755);
  EQ(SPAWN_ERROR(PROGRAM("bin/tool"), ENVIRONMENT("PATH=outer")), UV_ENOENT);
}

BY_BOTH_ROUTES(script_without_an_interpreter_line_is_run_by_the_shell) {
  OK(mkdir("bin", 0755));
  make_file("bin/script", "printf '[%s]' \"$0\" \"$@\"\n", 0755);
  SAME_TEXT(OUTPUT_OF(PROGRAM("./script", "a b", ""), .cwd = "bin"), "[./script][a b][]");
  SAME_TEXT(OUTPUT_OF(PROGRAM("script"), ENVIRONMENT("PATH=missing:bin")), "[bin/script]");
}

BY_BOTH_ROUTES(each_reason_not_to_start_has_its_error) {
  make_file("plain", "", 0644);
  make_file("orphan", "#!/no/such/interpreter\n", 0755);
  OK(symlink("ring", "ring"));
  EQ(SPAWN_ERROR(PROGRAM("")), UV_ENOENT);
  EQ(SPAWN_ERROR(PROGRAM("./plain")), UV_EACCES);
  EQ(SPAWN_ERROR(PROGRAM("./")), UV_EACCES);
  EQ(SPAWN_ERROR(PROGRAM("./plain/inner")), UV_ENOTDIR);
  EQ(SPAWN_ERROR(PROGRAM("./orphan")), UV_ENOENT);
  EQ(SPAWN_ERROR(PROGRAM("./ring")), UV_ELOOP);
  EQ(SPAWN_ERROR(PROGRAM("true"), .cwd = "missing"), UV_ENOENT);
  EQ(SPAWN_ERROR(PROGRAM("true"), .cwd = ""), UV_ENOENT);
  EQ(SPAWN_ERROR(PROGRAM("true"), .cwd = "plain"), UV_ENOTDIR);
}

BY_BOTH_ROUTES(overlong_names_are_never_cut_down) {
  make_tool("bin", 0755);
  OK(link("bin/tool", name_of_length(NAME_MAX)));
  SAME_TEXT(OUTPUT_OF(PROGRAM(name_of_length(NAME_MAX)), ENVIRONMENT("PATH=.")), "bin");
  EQ(SPAWN_ERROR(PROGRAM(name_of_length(NAME_MAX + 1)), ENVIRONMENT("PATH=.")), UV_ENAMETOOLONG);
  EQ(SPAWN_ERROR(PROGRAM(overlong_path("bin/tool"))), UV_ENAMETOOLONG);
  EQ(SPAWN_ERROR(PROGRAM("true"), .cwd = overlong_path("bin")), UV_ENAMETOOLONG);
}

BY_BOTH_ROUTES(overlong_argument_is_refused) {
  if (getpagesize() != 4096) SKIP("the kernel's limit is larger with these pages");
  EQ(SPAWN_ERROR(PROGRAM("/bin/true", name_of_length(200000))), UV_E2BIG);
}

BY_BOTH_ROUTES(long_search_path_is_searched_to_its_end) {
  static char setting[3 * PATH_MAX] = "PATH=";
  make_tool("last", 0755);
  while (strlen(setting) < 2 * PATH_MAX) strcat(strcat(setting, name_of_length(200)), ":");
  SAME_TEXT(OUTPUT_OF(PROGRAM("tool"), ENVIRONMENT(strcat(setting, "last"))), "last");
}

/* Such a path means one thing in the parent and another in the child. */
BY_BOTH_ROUTES(a_path_may_name_one_of_the_childs_descriptors) {
  struct child child;
  int program = open("/bin/true", O_RDONLY | O_CLOEXEC);
  const char* paths[] = {"/proc/self/fd/0", "/dev/fd/0", "/dev/stdin"};
  for (int i = 0; i < COUNT(paths); i++) {
    if (access(paths[i], F_OK) != 0) SKIP("descriptors have no names here");
    OK(SPAWN(&child, .file = paths[i], .args = (char*[]) {"true", NULL}, STDIO(inherit(program))));
    expect_end(&child, 0, 0);
  }
}

static const struct test_case cases[] = {
  CASE(spawn_reads_child_path),
  CASE(spawn_relative_path),
  CASE(child_starts_in_the_given_folder),
  CASE(first_usable_entry_wins),
  CASE(relative_and_empty_entries_start_from_the_childs_folder),
  CASE(without_a_path_only_the_system_folders_are_searched),
  CASE(name_with_a_slash_is_not_searched_for),
  CASE(script_without_an_interpreter_line_is_run_by_the_shell),
  CASE(each_reason_not_to_start_has_its_error),
  CASE(overlong_names_are_never_cut_down),
  CASE(overlong_argument_is_refused),
  CASE(long_search_path_is_searched_to_its_end),
  CASE(a_path_may_name_one_of_the_childs_descriptors),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
