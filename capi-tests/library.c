/* The library as a whole: version, errors, dynamic loading, the allocator and shutdown. */
#include "core.h"
#include <stddef.h>

static void version_matches_the_header(void) {
  char wanted[32];
  snprintf(wanted, sizeof wanted, "%d.%d.%d", UV_VERSION_MAJOR, UV_VERSION_MINOR, UV_VERSION_PATCH);
  EQ(uv_version(), UV_VERSION_HEX);
  SAME_TEXT(uv_version_string(), wanted);
}

static void expect_error(int code, const char* name, const char* message) {
  char buffer[128];
  SAME_TEXT(uv_err_name(code), name);
  SAME_TEXT(uv_strerror(code), message);
  CHECK(uv_err_name_r(code, buffer, sizeof buffer) == buffer);
  SAME_TEXT(buffer, name);
  CHECK(uv_strerror_r(code, buffer, sizeof buffer) == buffer);
  SAME_TEXT(buffer, message);
}
#define EXPECT_ERROR(NAME, message) expect_error(UV_##NAME, #NAME, message);
static void error_message(void) {
  char buffer[] = "########";
  UV_ERRNO_MAP(EXPECT_ERROR)
  expect_error(-EINVAL, "EINVAL", "invalid argument");
  expect_error(-4095, "EOF", "end of file");
  expect_error(0, "Unknown system error 0", "Unknown system error 0");
  expect_error(1337, "Unknown system error 1337", "Unknown system error 1337");
  expect_error(-1337, "Unknown system error -1337", "Unknown system error -1337");
  SAME_TEXT(uv_strerror_r(UV_EINVAL, buffer, 0), "########");
  SAME_TEXT(uv_err_name_r(UV_EINVAL, buffer, 0), "########");
  SAME_TEXT(uv_err_name_r(UV_EINVAL, buffer, 1), "");
  SAME_TEXT(uv_err_name_r(UV_EINVAL, buffer, 4), "EIN");
  SAME_TEXT(uv_strerror_r(UV_EINVAL, buffer, 4), "inv");
  SAME_TEXT(uv_strerror_r(1337, buffer, 4), "Unk");
  SAME_TEXT(buffer + 4, "####");
}
static void sys_error(void) {
  EQ(uv_translate_sys_error(EPERM), UV_EPERM);
  EQ(uv_translate_sys_error(EPIPE), UV_EPIPE);
  EQ(uv_translate_sys_error(EINVAL), UV_EINVAL);
  for (int code = 0; code < 200; code++) {
    EQ(uv_translate_sys_error(code), -code);
    EQ(uv_translate_sys_error(-code), -code);
  }
  EQ(uv_translate_sys_error(UV_EOF), UV_EOF);
}

static void failed_load_keeps_its_message(void) {
  uv_lib_t library = {NULL, NULL};
  SAME_TEXT(uv_dlerror(&library), "no error");
  make_file("broken.so", "not a library", 0700);
  EQ(uv_dlopen("./broken.so", &library), -1);
  for (int again = 0; again < 2; again++) CHECK(strstr(uv_dlerror(&library), "./broken.so"));
  uv_dlclose(&library);
  SAME_TEXT(uv_dlerror(&library), "no error");
}
static void load_a_library_and_call_it(void) {
  uv_lib_t library;
  void* symbol;
  memset(&library, 0xA5, sizeof library);
  OK(uv_dlopen("libm.so.6", &library));
  EQ(uv_dlsym(&library, "no_such_function", &symbol), -1);
  CHECK(symbol == NULL && strstr(uv_dlerror(&library), "no_such_function"));
  OK(uv_dlsym(&library, "sqrt", &symbol));
  EQ(((double (*)(double)) symbol)(49), 7);
  uv_dlclose(&library);
  CHECK(library.handle == NULL && library.errmsg == NULL);
  OK(uv_dlopen(NULL, &library));
  OK(uv_dlsym(&library, "uv_version", &symbol));
  CHECK(symbol == (void*) uv_version);
  uv_dlclose(&library);
}

/* Its blocks are not libc's, so handing one to the wrong allocator fails either way. */
union header {
  uint64_t mark;
  max_align_t alignment;
};
#define MARK 0xA110CA7EDB10C
static atomic_long live_blocks, allocations, bytes_left = LONG_MAX;
static atomic_int allocator_retired;
static union header* header_of(void* block) {
  OK(allocator_retired);
  if (block == NULL) return NULL;
  EQ(((union header*) block - 1)->mark, MARK);
  return (union header*) block - 1;
}
static void* marked_realloc(void* block, size_t size) {
  union header* header = header_of(block);
  if ((bytes_left -= size) < 0) {
    errno = ENOMEM;
    return NULL;
  }
  header = realloc(header, sizeof *header + size);
  header->mark = MARK;
  live_blocks += block == NULL;
  allocations++;
  return header + 1;
}
static void* marked_malloc(size_t size) { return marked_realloc(NULL, size); }
static void* marked_calloc(size_t count, size_t size) {
  void* block = marked_malloc(count * size);
  return block ? memset(block, 0, count * size) : NULL;
}
static void marked_free(void* block) {
  live_blocks -= block != NULL;
  free(header_of(block));
}
static void replace_allocator(void) {
  OK(uv_replace_allocator(marked_malloc, marked_realloc, marked_calloc, marked_free));
}

static void allocator_needs_all_four_functions(void) {
  EQ(uv_replace_allocator(NULL, realloc, calloc, free), UV_EINVAL);
  EQ(uv_replace_allocator(malloc, NULL, calloc, free), UV_EINVAL);
  EQ(uv_replace_allocator(malloc, realloc, NULL, free), UV_EINVAL);
  EQ(uv_replace_allocator(malloc, realloc, calloc, NULL), UV_EINVAL);
}
static void loop_init_oom(void) {
  uv_loop_t loop;
  int result = UV_ENOMEM;
  replace_allocator();
  exhaust_fds(20); /* A failed attempt that kept a descriptor would soon end in UV_EMFILE. */
  for (long budget = 0; result == UV_ENOMEM; budget += 8) {
    OK(live_blocks);
    bytes_left = budget;
    result = uv_loop_init(&loop);
  }
  OK(result);
  OK(uv_loop_close(&loop));
  OK(live_blocks);
}

/* What `make` allocates comes from the replaced allocator, and `release` gives it all back. */
#define EXPECT_BALANCE(make, release) \
  do { \
    make; \
    LE(1, live_blocks); \
    release; \
    OK(live_blocks); \
  } while (0)
static void results_come_from_the_replaced_allocator(void) {
  uv_env_item_t* items;
  uv_cpu_info_t* cpus;
  uv_passwd_t account;
  uv_group_t group;
  uv_lib_t library;
  uv_loop_t* loop;
  uv_fs_t req;
  char* converted = NULL;
  int count;
  replace_allocator();
  EXPECT_BALANCE(OK(uv_os_environ(&items, &count)), uv_os_free_environ(items, count));
  EXPECT_BALANCE(OK(uv_cpu_info(&cpus, &count)), uv_free_cpu_info(cpus, count));
  EXPECT_BALANCE(OK(uv_os_get_passwd2(&account, 0)), uv_os_free_passwd(&account));
  EXPECT_BALANCE(OK(uv_os_get_group(&group, 0)), uv_os_free_group(&group));
  EXPECT_BALANCE(EQ(uv_dlopen("./missing", &library), -1), uv_dlclose(&library));
  EXPECT_BALANCE(CHECK(loop = uv_loop_new()), uv_loop_delete(loop));
  EXPECT_BALANCE(OK(uv_fs_statfs(NULL, &req, ".", NULL)), uv_fs_req_cleanup(&req));
  EXPECT_BALANCE(OK(uv_utf16_to_wtf8(u"text", -1, &converted, NULL)), marked_free(converted));
}

static void fs_done(uv_fs_t* r) {
  OK(r->result);
  uv_fs_req_cleanup(r);
}
static void close_signal(uv_signal_t* h, int n) { uv_close(HANDLE(h), NULL); }
static void use_much_of_the_library(void) {
  static char program[] = "program", *arguments[] = {program, NULL};
  uv_work_t jobs[100];
  uv_fs_t req;
  uv_signal_t sig;
  uv_setup_args(1, arguments);
  for (int i = 0; i < COUNT(jobs); i++) OK(uv_queue_work(L, jobs + i, do_nothing, NULL));
  OK(uv_fs_stat(L, &req, ".", fs_done));
  OK(uv_signal_init(L, &sig));
  OK(uv_signal_start(&sig, close_signal, SIGUSR1));
  OK(raise(SIGUSR1));
  run_for(1);
  OK(uv_run(L, UV_RUN_DEFAULT));
  close_loop(L);
}
static void shut_down_and_exit(const char* pool_size) {
  setenv("UV_THREADPOOL_SIZE", pool_size, 1);
  replace_allocator();
  use_much_of_the_library();
  uv_library_shutdown();
  LE(1, allocations);
  OK(live_blocks);
  allocator_retired = 1;
  uv_library_shutdown();
  exit(0); /* The destructors run too. */
}
/* BIND destroys its allocator, and checks it for leaks, straight after the shutdown. */
static void shutdown_frees_everything_and_then_leaves_the_allocator_alone(void) {
  IN_CHILD(shut_down_and_exit("4"));
  IN_CHILD(shut_down_and_exit("9"));
}
static void shutdown_of_an_unused_library(void) {
  replace_allocator();
  uv_library_shutdown();
  OK(live_blocks);
  allocator_retired = 1;
}

static const struct test_case cases[] = {
  CASE(version_matches_the_header),
  CASE(error_message),
  CASE(sys_error),
  {"dlerror", failed_load_keeps_its_message},
  CASE(load_a_library_and_call_it),
  CASE(allocator_needs_all_four_functions),
  CASE(loop_init_oom),
  CASE(results_come_from_the_replaced_allocator),
  CASE(shutdown_frees_everything_and_then_leaves_the_allocator_alone),
  CASE(shutdown_of_an_unused_library),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
