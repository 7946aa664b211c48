/* Threads: creation, stacks, identity, names, priority and affinity. */
#include "core.h"
#include <sched.h>

static atomic_int calls;
static uv_barrier_t meeting;

static void expect_cookie(void* arg) {
  CHECK(arg == &meeting);
  calls++;
}
static void thread_create(void) {
  join(start_thread(expect_cookie, &meeting));
  EQ(calls, 1);
}

static void meet_twice(void* arg) {
  uv_barrier_wait(&meeting);
  uv_barrier_wait(&meeting);
}
/* Gives a thread that has started, and that lives until `release`. */
static uv_thread_t start_waiting_thread(uv_thread_cb body) {
  OK(uv_barrier_init(&meeting, 2));
  uv_thread_t thread = start_thread(body, NULL);
  uv_barrier_wait(&meeting);
  return thread;
}
static void release(uv_thread_t thread) {
  uv_barrier_wait(&meeting);
  join(thread);
}

static void thread_detach(void) {
  pthread_attr_t attributes;
  int state;
  uv_thread_t thread = start_waiting_thread(meet_twice);
  OK(uv_thread_detach(&thread));
  OK(pthread_getattr_np(thread, &attributes));
  OK(pthread_attr_getdetachstate(&attributes, &state));
  OK(pthread_attr_destroy(&attributes));
  EQ(state, PTHREAD_CREATE_DETACHED);
  uv_barrier_wait(&meeting);
}

static uv_thread_t identities[2];
static void record_identity(void* index) {
  identities[(intptr_t) index] = uv_thread_self();
  uv_barrier_wait(&meeting);
}
static void thread_equal(void) {
  uv_thread_t self = uv_thread_self(), again = pthread_self();
  CHECK(uv_thread_equal(&self, &again));
  OK(uv_barrier_init(&meeting, 2));
  on_threads(2, record_identity);
  OK(uv_thread_equal(&self, identities));
  OK(uv_thread_equal(&self, identities + 1));
  OK(uv_thread_equal(identities, identities + 1));
  EQ(uv_thread_join(&self), -EDEADLK);
}

static uv_key_t key;
static void use_own_slot(void* arg) {
  int mine;
  CHECK(uv_key_get(&key) == NULL);
  uv_key_set(&key, &mine);
  uv_barrier_wait(&meeting);
  CHECK(uv_key_get(&key) == &mine);
  uv_key_set(&key, NULL);
  CHECK(uv_key_get(&key) == NULL);
}
static void thread_local_storage(void) {
  OK(uv_key_create(&key));
  CHECK(uv_key_get(&key) == NULL);
  uv_key_set(&key, &key);
  OK(uv_barrier_init(&meeting, 2));
  on_threads(2, use_own_slot);
  CHECK(uv_key_get(&key) == &key);
  uv_key_delete(&key);
  for (int i = 0; i < 2 * PTHREAD_KEYS_MAX; i++) {
    OK(uv_key_create(&key));
    uv_key_delete(&key);
  }
}

static void expect_stack(void* wanted) {
  LE((size_t) wanted, own_stack_size());
  calls++;
}
static size_t default_stack_size(void) {
  struct rlimit limit;
  OK(getrlimit(RLIMIT_STACK, &limit));
  return limit.rlim_cur == RLIM_INFINITY ? 2 << 20 : limit.rlim_cur;
}
static void thread_stack_size(void) {
  uv_thread_t thread;
  uv_thread_options_t unused_size = {UV_THREAD_NO_FLAGS, 42};
  join(start_thread(expect_stack, (void*) default_stack_size()));
  OK(uv_thread_create_ex(&thread, &unused_size, expect_stack, (void*) default_stack_size()));
  join(thread);
  EQ(calls, 2);
}
static void thread_stack_size_explicit(void) {
  /* In rising order, since libc may hand a larger, used stack to a later thread. */
  size_t sizes[] = {
      42,      PTHREAD_STACK_MIN / 2 - 42, PTHREAD_STACK_MIN - 42, 1 << 20, 1234567, 0, 8 << 20,
      32 << 20};
  for (int i = 0; i < COUNT(sizes); i++) {
    uv_thread_t thread;
    uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, sizes[i]};
    size_t wanted = sizes[i] ? sizes[i] : default_stack_size();
    OK(uv_thread_create_ex(&thread, &options, expect_stack, (void*) wanted));
    join(thread);
  }
  EQ(calls, COUNT(sizes));
}
/* libc takes every library's thread-local data out of the stack. */
static void fill_most_of_a_small_stack(void* arg) {
  volatile char frame[240 << 10];
  for (int i = sizeof frame - 1; i >= 0; i -= 512) frame[i] = 1;
  calls += frame[sizeof frame - 1];
}
static void small_stack_is_there_to_be_used(void) {
  uv_thread_t thread;
  uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, 256 << 10};
  OK(uv_thread_create_ex(&thread, &options, fill_most_of_a_small_stack, NULL));
  join(thread);
  EQ(calls, 1);
}
static void refused_thread_is_an_error(void) {
  uv_thread_t thread;
  uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, SIZE_MAX / 4};
  int result = uv_thread_create_ex(&thread, &options, NEVER(uv_thread_cb), NULL);
  CHECK(result == UV_EAGAIN || result == UV_ENOMEM || result == UV_EINVAL);
}

static void expect_name(uv_thread_t thread, size_t room, const char* wanted) {
  char name[32];
  OK(uv_thread_getname(&thread, name, room));
  SAME_TEXT(name, wanted);
}
static void take_a_name(void* arg) {
  OK(uv_thread_setname("helper"));
  expect_name(uv_thread_self(), 16, "helper");
  meet_twice(NULL);
}
static void thread_name(void) {
  uv_thread_t self = uv_thread_self();
  char name[16];
  OK(uv_thread_getname(&self, name, sizeof name));
  EQ(uv_thread_getname(&self, NULL, sizeof name), UV_EINVAL);
  EQ(uv_thread_getname(&self, name, 0), UV_EINVAL);
  EQ(uv_thread_setname(NULL), UV_EINVAL);
  OK(uv_thread_setname("0123456789abcdef"));
  expect_name(self, 32, "0123456789abcde");
  OK(uv_thread_setname("exactly fifteen"));
  expect_name(self, 16, "exactly fifteen");
  expect_name(self, 3, "ex");
  OK(uv_thread_setname("größe ½"));
  uv_thread_t helper = start_waiting_thread(take_a_name);
  expect_name(helper, 16, "helper");
  expect_name(self, 16, "größe ½");
  release(helper);
}

static void thread_priority(void) {
  int priority = -1;
  uv_thread_t self = uv_thread_self(), other = start_waiting_thread(meet_twice);
  if (getpriority(PRIO_PROCESS, 0) > 2) SKIP("already running at a low priority");
  EQ(uv_thread_getpriority(self, NULL), UV_EINVAL);
  EQ(uv_thread_setpriority(self, UV_THREAD_PRIORITY_HIGHEST + 1), UV_EINVAL);
  EQ(uv_thread_setpriority(self, UV_THREAD_PRIORITY_LOWEST - 1), UV_EINVAL);
  /* Under the normal policy another thread has only the one priority, 0. */
  OK(uv_thread_getpriority(other, &priority));
  OK(priority);
  OK(uv_thread_setpriority(other, UV_THREAD_PRIORITY_LOWEST));
  OK(uv_thread_getpriority(other, &priority));
  OK(priority);
  /* One's own is a nice value. */
  for (int level = UV_THREAD_PRIORITY_BELOW_NORMAL; level >= UV_THREAD_PRIORITY_LOWEST; level--) {
    OK(uv_thread_setpriority(self, level));
    OK(uv_thread_getpriority(self, &priority));
    EQ(priority, -2 * level);
    EQ(getpriority(PRIO_PROCESS, 0), priority);
  }
  release(other);
  EQ(uv_thread_getpriority(other, &priority), UV_ESRCH);
  EQ(uv_thread_setpriority(other, UV_THREAD_PRIORITY_LOWEST), UV_ESRCH);
}

static void expect_mask(uv_thread_t thread, const char* wanted) {
  char mask[CPU_SETSIZE];
  cpu_set_t real;
  OK(uv_thread_getaffinity(&thread, mask, sizeof mask));
  OK(pthread_getaffinity_np(thread, sizeof real, &real));
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    EQ(mask[cpu], wanted[cpu]);
    EQ(CPU_ISSET(cpu, &real), wanted[cpu]);
  }
}
static void thread_affinity(void) {
  char all[CPU_SETSIZE], before[CPU_SETSIZE], old[CPU_SETSIZE];
  uv_thread_t self = uv_thread_self(), other = start_waiting_thread(meet_twice);
  EQ(uv_cpumask_size(), CPU_SETSIZE);
  EQ(uv_thread_getaffinity(&self, all, sizeof all - 1), UV_EINVAL);
  OK(uv_thread_getaffinity(&self, all, sizeof all));
  EQ(uv_thread_setaffinity(&self, all, NULL, sizeof all - 1), UV_EINVAL);
  EQ(all[uv_thread_getcpu()], 1);
  memcpy(before, all, sizeof all);
  for (int cpu = 0, tried = 0; cpu < CPU_SETSIZE && tried < 4; cpu++) {
    char one[CPU_SETSIZE] = {0};
    if (!all[cpu]) continue;
    tried++;
    EQ(uv_thread_setaffinity(&other, one, NULL, sizeof one), UV_EINVAL);
    one[cpu] = 1;
    OK(uv_thread_setaffinity(&other, one, old, sizeof one));
    OK(memcmp(old, before, sizeof old));
    expect_mask(other, one);
    expect_mask(self, before);
    OK(uv_thread_setaffinity(&self, one, NULL, sizeof one));
    EQ(uv_thread_getcpu(), cpu);
    EQ(uv_available_parallelism(), 1);
    memcpy(before, one, sizeof one);
  }
  release(other);
}

static void interrupt(int n) { calls++; }
static void keep_interrupting(void* thread) {
  for (int i = 0; i < 10; i++) {
    OK(pthread_kill(*(pthread_t*) thread, SIGUSR1));
    usleep(2000);
  }
}
static void sleep_outlasts_signals(void) {
  pthread_t self = pthread_self();
  signal(SIGUSR1, interrupt);
  uv_thread_t pest = start_thread(keep_interrupting, &self);
  uint64_t start = uv_hrtime();
  uv_sleep(50);
  LE(start + 50 * MILLISECOND, uv_hrtime());
  join(pest);
  LE(1, calls);
}

static const struct test_case cases[] = {
  CASE(thread_create),
  CASE(thread_detach),
  CASE(thread_equal),
  CASE(thread_local_storage),
  CASE(thread_stack_size),
  CASE(thread_stack_size_explicit),
  CASE(small_stack_is_there_to_be_used),
  CASE(refused_thread_is_an_error),
  CASE(thread_name),
  CASE(thread_priority),
  CASE(thread_affinity),
  CASE(sleep_outlasts_signals),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
