/* Scenarios with the loop itself, the pool, children, signals and the calls that need no loop. */
#include <netdb.h>

static int calls;
static void on_timer(uv_timer_t* timer) { calls++; }
static void on_async(uv_async_t* async) { calls++; }
static void on_signal(uv_signal_t* signal, int number) { calls++; }
static void on_poll(uv_poll_t* poll, int status, int events) {
  calls += !FAILED(status);
  OK(uv_poll_stop(poll));
}
static void send_async(void* async) {
  uv_sleep(1);
  OK(uv_async_send(async));
}

static void wake_ups(void) {
  static uv_timer_t timer;
  static uv_async_t async;
  static uv_poll_t poll;
  static uv_signal_t signal;
  uv_thread_t thread;
  int fds[2];
  calls = 0;
  TRY(uv_pipe(fds, UV_NONBLOCK_PIPE, 0));
  own(fds[1]);
  TRY(uv_poll_init(&loop, &poll, own(fds[0])));
  TRY(uv_poll_start(&poll, UV_READABLE, on_poll));
  TRY(uv_signal_init(&loop, &signal));
  TRY(uv_signal_start(&signal, on_signal, SIGUSR1));
  TRY(uv_async_init(&loop, &async, on_async));
  TRY(uv_timer_init(&loop, &timer));
  TRY(uv_timer_start(&timer, on_timer, 1, 0));
  UNTIL(calls == 1);
  TRY(uv_loop_fork(&loop));
  put(fds[1], "x");
  UNTIL(calls == 2);
  OK(raise(SIGUSR1));
  UNTIL(calls == 3);
  TRY(uv_thread_create(&thread, send_async, &async));
  while (calls < 4) uv_run(&loop, UV_RUN_ONCE);
  OK(uv_thread_join(&thread));
}

static atomic_int worked;
static void work(uv_work_t* job) { worked++; }
static void after_work(uv_work_t* job, int status) {
  settle(job);
  calls += status == 0;
}
static void on_random(uv_random_t* random, int status, void* bytes, size_t size) {
  static const char zeroes[16];
  finish(random, status);
  for (size_t start = 0; status == 0 && start < size; start += sizeof zeroes)
    CHECK(memcmp((char*) bytes + start, zeroes, sizeof zeroes) != 0);
}

/* More jobs than fit in one block of the queue, or in one book of tickets. */
static void pool(void) {
  static uv_work_t jobs[70];
  static uv_random_t random;
  static char bytes[256];
  calls = worked = 0;
  memset(bytes, 0, sizeof bytes);
  SUBMIT(&random, uv_random(&loop, &random, bytes, sizeof bytes, 0, on_random));
  for (int index = 0; index < COUNT(jobs); index++) {
    SUBMIT(&jobs[index], uv_queue_work(&loop, &jobs[index], work, after_work));
    if (index == 50) uv_cancel((uv_req_t*) &jobs[index]);
  }
  UNTIL(SETTLED);
  EQ(calls, worked);
  LE(COUNT(jobs) - 1, calls);
}

static void on_addresses(uv_getaddrinfo_t* lookup, int status, struct addrinfo* found) {
  finish(lookup, status);
  if (status == 0) EQ(((struct sockaddr_in*) found->ai_addr)->sin_port, htons(80));
  uv_freeaddrinfo(found);
}
static void on_names(uv_getnameinfo_t* lookup, int status, const char* host, const char* service) {
  finish(lookup, status);
  if (status == 0) OK(strcmp(host, "127.0.0.1"));
}

static void lookups(void) {
  static uv_getaddrinfo_t forward;
  static uv_getnameinfo_t reverse;
  struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  struct sockaddr address;
  int numeric = NI_NUMERICHOST | NI_NUMERICSERV;
  OK(uv_ip4_addr("127.0.0.1", 80, (struct sockaddr_in*) &address));
  SUBMIT(&forward, uv_getaddrinfo(&loop, &forward, on_addresses, "127.0.0.1", "80", &hints));
  SUBMIT(&reverse, uv_getnameinfo(&loop, &reverse, on_names, &address, numeric));
  UNTIL(SETTLED);
}

static uv_sem_t gate;
static void wait_at_gate(uv_work_t* job) { uv_sem_wait(&gate); }
static void on_stat(uv_fs_t* stat) {
  finish(stat, stat->result);
  uv_fs_req_cleanup(stat);
  calls++;
}

/* One job more than there are workers, so that a relief thread must reach past it. */
enum { BLOCKERS = 5 };
static void starve_a_request(void) {
  static uv_work_t jobs[BLOCKERS];
  static uv_fs_t stat;
  for (int index = 0; index < BLOCKERS; index++)
    SUBMIT(&jobs[index], uv_queue_work(&loop, &jobs[index], wait_at_gate, after_work));
  SUBMIT(&stat, uv_fs_stat(&loop, &stat, ".", on_stat));
  UNTIL(calls > 0);
}
static void relief(void) {
  calls = 0;
  OK(unsetenv("UV_THREADPOOL_SIZE") || uv_sem_init(&gate, 0));
  starve_a_request();
  for (int index = 0; index < BLOCKERS; index++) uv_sem_post(&gate);
}

static void on_child_exit(uv_process_t* child, int64_t status, int signal) {
  settle(child);
  /* Its pipes are closed early only after an error. */
  if (!stage.errors) EQ(status | signal, 0);
  close_unless_running(HANDLE(child), NULL);
}

static void run_cat(unsigned flags) {
  static uv_process_t child;
  static uv_pipe_t input, output;
  char* arguments[] = {"cat", NULL};
  uv_stdio_container_t stdio[] = {
    {UV_CREATE_PIPE | UV_READABLE_PIPE, {STREAM(&input)}},
    {UV_CREATE_PIPE | UV_WRITABLE_PIPE, {STREAM(&output)}},
  };
  uv_process_options_t options = {
    .exit_cb = on_child_exit, .file = "cat", .args = arguments, .env = (char*[]) {NULL}, .cwd = ".",
    .flags = flags, .gid = getgid(), .stdio_count = COUNT(stdio), .stdio = stdio};
  TRY(uv_pipe_init(&loop, &input, 0));
  TRY(uv_pipe_init(&loop, &output, 0));
  int spawned = uv_spawn(&loop, &child, &options);
  /* Programs close the handle whether or not the child started. */
  if (spawned < 0) close_unless_running(HANDLE(&child), NULL);
  SUBMIT(&child, spawned);
  TRY(uv_process_kill(&child, 0));
  send_pattern(&input, &output);
  UNTIL(SETTLED);
}
static void spawn(void) { run_cat(0); }
static void spawn_by_fork(void) { run_cat(UV_PROCESS_SETGID); }

static void machine(void) {
  uv_cpu_info_t* processors;
  uv_interface_address_t* interfaces;
  size_t resident;
  double uptime, loads[3];
  int count;
  TRY(uv_cpu_info(&processors, &count));
  LE(1, count);
  CHECK(processors[count - 1].model[0] != '\0');
  uv_free_cpu_info(processors, count);
  TRY(uv_interface_addresses(&interfaces, &count));
  uv_free_interface_addresses(interfaces, count);
  TRY(uv_resident_set_memory(&resident));
  LE(1, resident);
  TRY(uv_uptime(&uptime));
  CHECK(uptime > 0);
  uv_loadavg(loads);
  LE(1, uv_get_total_memory());
}

static void identity(void) {
  char path[PATH_MAX], *converted = NULL;
  uv_env_item_t* variables;
  uv_passwd_t account;
  uv_group_t group;
  int count;
  TRY(uv_cwd(path, &(size_t) {sizeof path}));
  EQ(path[0], '/');
  TRY(uv_exepath(path, &(size_t) {sizeof path}));
  TRY(uv_os_environ(&variables, &count));
  uv_os_free_environ(variables, count);
  TRY(uv_utf16_to_wtf8(u"text", 4, &converted, &(size_t) {0}));
  OK(strcmp(converted, "text"));
  own_free(converted);
  /* From here on only libc calls `malloc`, and it leaks a block of its own if that fails. */
  if (fault->source == MALLOC && fault->is_armed) return;
  TRY(uv_os_get_passwd2(&account, 0));
  OK(strcmp(account.username, "root"));
  uv_os_free_passwd(&account);
  TRY(uv_os_get_group(&group, 0));
  EQ(group.gid, 0);
  uv_os_free_group(&group);
}
