/* The calls that need no loop, at their limits and when memory or descriptors run out. */
#include "core.h"

static long live_blocks, allocations_left;

static void* counted_realloc(void* block, size_t size) {
  if (allocations_left-- <= 0) return NULL;
  live_blocks += block == NULL;
  return realloc(block, size);
}

static void* counted_malloc(size_t size) { return counted_realloc(NULL, size); }

static void* counted_calloc(size_t count, size_t size) {
  void* block = counted_malloc(count * size);
  return block ? memset(block, 0, count * size) : NULL;
}

static void counted_free(void* block) {
  live_blocks -= block != NULL;
  free(block);
}

/* Lets `make` have one more allocation each time, until it has enough. */
#define SWEEP(make, release) \
  do { \
    int result = UV_ENOMEM, allowed = 0; \
    while (result == UV_ENOMEM) { \
      OK(live_blocks); \
      allocations_left = allowed++; \
      result = (make); \
    } \
    OK(result); \
    release; \
    OK(live_blocks); \
  } while (0)

static void each_failed_allocation_is_reported_and_leaves_nothing(void) {
  uv_env_item_t* items;
  uv_cpu_info_t* cpus;
  uv_interface_address_t* addresses;
  uv_passwd_t account;
  uv_group_t group;
  char* converted = NULL;
  int count;
  OK(uv_replace_allocator(counted_malloc, counted_realloc, counted_calloc, counted_free));
  SWEEP(uv_os_environ(&items, &count), uv_os_free_environ(items, count));
  SWEEP(uv_cpu_info(&cpus, &count), uv_free_cpu_info(cpus, count));
  SWEEP(uv_interface_addresses(&addresses, &count), uv_free_interface_addresses(addresses, count));
  SWEEP(uv_os_get_passwd2(&account, 0), uv_os_free_passwd(&account));
  SWEEP(uv_os_get_group(&group, 0), uv_os_free_group(&group));
  SWEEP(uv_utf16_to_wtf8(u"text", -1, &converted, NULL), counted_free(converted));
}

static void the_machine_is_described_with_no_descriptor_to_spare(void) {
  uv_cpu_info_t* cpus;
  double seconds, loads[] = {-1, -1, -1};
  size_t resident;
  int count;
  exhaust_fds(0);
  EQ(uv_cpu_info(&cpus, &count), UV_EMFILE);
  EQ(uv_resident_set_memory(&resident), UV_EMFILE);
  OK(uv_uptime(&seconds));
  uv_loadavg(loads);
  CHECK(seconds > 0 && loads[0] >= 0 && loads[2] >= 0);
  LE(1, uv_get_total_memory());
  LE(1, uv_get_available_memory());
  LE(1, uv_available_parallelism());
  release_fds(1);
  OK(uv_cpu_info(&cpus, &count));
  uv_free_cpu_info(cpus, count);
}

static void a_cleared_environment_is_empty(void) {
  uv_env_item_t* items;
  int count = -1;
  environ = NULL;
  OK(uv_os_environ(&items, &count));
  OK(count);
  uv_os_free_environ(items, count);
}

static void a_working_folder_past_path_max_is_measured(void) {
  static char path[3 * PATH_MAX];
  char name[201] = "";
  int depth = PATH_MAX / 200 + 2;
  size_t needed = 1, size = sizeof path;
  memset(name, 'd', 200);
  for (int i = 0; i < depth; i++) OK(mkdir(name, 0700) || chdir(name));
  int measured = uv_cwd(path, &needed), read = uv_cwd(path, &size);
  for (int i = 0; i < depth; i++) OK(chdir("..") || rmdir(name));
  if (read == UV_EACCES) SKIP("a folder above this one cannot be listed");
  OK(read);
  EQ(measured, UV_ENOBUFS);
  EQ(needed, size + 1);
  SAME_TEXT(path + size - 200, name);
}

static uv_mutex_t mutex;
static uv_cond_t condition;
static int signalled;

static void signal_soon(void* arg) {
  uv_mutex_lock(&mutex);
  uv_mutex_unlock(&mutex);
  uv_sleep(20);
  uv_mutex_lock(&mutex);
  signalled = 1;
  uv_cond_signal(&condition);
  uv_mutex_unlock(&mutex);
}

static void the_longest_timeout_does_not_wrap(void) {
  OK(uv_mutex_init(&mutex) || uv_cond_init(&condition));
  uv_mutex_lock(&mutex);
  uv_thread_t thread = start_thread(signal_soon, NULL);
  while (!signalled) OK(uv_cond_timedwait(&condition, &mutex, UINT64_MAX));
  uv_mutex_unlock(&mutex);
  join(thread);
}

static void misuse_of_a_mutex_changes_nothing(void) {
  OK(uv_mutex_init_recursive(&mutex));
  uv_mutex_unlock(&mutex);
  OK(uv_mutex_trylock(&mutex));
  uv_mutex_destroy(&mutex);
  OK(pthread_mutex_unlock(&mutex));
  OK(pthread_mutex_destroy(&mutex));
}

static const struct test_case cases[] = {
  CASE(each_failed_allocation_is_reported_and_leaves_nothing),
  CASE(the_machine_is_described_with_no_descriptor_to_spare),
  CASE(a_cleared_environment_is_empty),
  CASE(a_working_folder_past_path_max_is_measured),
  CASE(the_longest_timeout_does_not_wrap),
  CASE(misuse_of_a_mutex_changes_nothing),
};

int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
