/* soak SECONDS CONNECTIONS: runs the loops, sends the signals, and judges the figures. */
#include "soak.h"

#include <dirent.h>

enum {
  SAMPLES = 40,
  FILES_AT_ONCE = 8,
  /* A crowded machine may starve a loop for a long time, but not for this long. */
  STALL_SECONDS = 120,
  MEMORY_SLACK_KIB = 2048,
};

static const char* const names[ACTIVITIES] = {
  "connections", "bytes echoed", "files", "children", "signals", "short-lived loops"};

atomic_int is_ending;
atomic_int open_connections;
static struct station stations[LOOPS];
static char pattern[STARTS + LONGEST];
static atomic_long library_blocks;

struct payload new_payload(struct station* station, size_t longest) {
  char* bytes = pattern + rand_r(&station->seed) % STARTS;
  return (struct payload) {bytes, 1 + rand_r(&station->seed) % longest, 0};
}

void verify(struct payload* payload, const char* bytes, ssize_t count) {
  LE(0, count);
  LE(payload->verified + count, payload->length);
  OK(memcmp(bytes, payload->bytes + payload->verified, count));
  payload->verified += count;
}

void lend_scratch(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  struct station* station = handle->loop->data;
  *buffer = uv_buf_init(station->scratch, sizeof station->scratch);
}

static void* counted(void* block) {
  library_blocks += block != NULL;
  return block;
}
static void* counting_malloc(size_t size) { return counted(malloc(size)); }
static void* counting_calloc(size_t count, size_t size) { return counted(calloc(count, size)); }
static void* counting_realloc(void* block, size_t size) {
  return block == NULL ? counting_malloc(size) : realloc(block, size);
}
static void counting_free(void* block) {
  library_blocks -= block != NULL;
  free(block);
}

static long count_descriptors(void) {
  DIR* folder = opendir("/proc/self/fd");
  long count = 0;
  CHECK(folder != NULL);
  while (readdir(folder) != NULL) count++;
  OK(closedir(folder));
  return count;
}

static long resident_kib(void) {
  size_t bytes;
  OK(uv_resident_set_memory(&bytes));
  return bytes >> 10;
}

static void on_signal(uv_signal_t* signal, int number) {
  ((struct station*) signal->loop->data)->done[SIGNALS]++;
}

static void on_stop(uv_async_t* stop) {
  struct station* station = stop->loop->data;
  uv_close(HANDLE(&station->listener), NULL);
  uv_close(HANDLE(&station->signal), NULL);
  uv_close(HANDLE(stop), NULL);
}

static void run_station(void* argument) {
  struct station* station = argument;
  for (int index = 0; index < station->clients; index++) start_client(station);
  start_serving(station);
  for (int index = 0; index < FILES_AT_ONCE; index++) start_file(station);
  start_child(station);
  start_short_loop(station);
  OK(uv_run(&station->loop, UV_RUN_DEFAULT));
  OK(uv_loop_close(&station->loop));
}

static void start_stations(int connections) {
  for (int index = 0; index < LOOPS; index++) {
    struct station* station = &stations[index];
    station->seed = index + 1;
    station->next = &stations[(index + 1) % LOOPS];
    station->clients = (connections + index) / LOOPS;
    station->loop.data = station;
    OK(uv_loop_init(&station->loop));
    OK(uv_async_init(&station->loop, &station->stop, on_stop));
    OK(uv_signal_init(&station->loop, &station->signal));
    OK(uv_signal_start(&station->signal, on_signal, SIGUSR1));
    start_listener(station);
  }
  for (int index = 0; index < LOOPS; index++)
    OK(uv_thread_create(&stations[index].thread, run_station, &stations[index]));
}

/* One at a time, so that the kernel merges none and every loop must see each exactly once. */
static void signal_every_loop(void) {
  static long sent;
  sent++;
  OK(kill(getpid(), SIGUSR1));
  for (int index = 0; index < LOOPS; index++) {
    while (stations[index].done[SIGNALS] < sent) uv_sleep(1);
    EQ(stations[index].done[SIGNALS], sent);
  }
}

static void expect_progress(void) {
  static long seen[LOOPS][ACTIVITIES];
  static int64_t moved_at[LOOPS][ACTIVITIES];
  for (int index = 0; index < LOOPS; index++) {
    for (int activity = 0; activity < ACTIVITIES; activity++) {
      long done = stations[index].done[activity];
      int64_t* moved = &moved_at[index][activity];
      if (done != seen[index][activity] || *moved == 0) *moved = wall_ms();
      if (wall_ms() - *moved > STALL_SECONDS * 1000) FAIL("stalled: %s", names[activity]);
      seen[index][activity] = done;
    }
  }
}

static int ascending(const void* one, const void* other) {
  return (*(const long*) one > *(const long*) other) - (*(const long*) one < *(const long*) other);
}

static long median_of_quarter(long* samples, int quarter) {
  long* start = samples + quarter * SAMPLES / 4;
  qsort(start, SAMPLES / 4, sizeof *start, ascending);
  return start[SAMPLES / 8];
}

/* The first quarter is for warming up. */
static void expect_flat(const char* what, long* samples, long slack) {
  long early = median_of_quarter(samples, 1), late = median_of_quarter(samples, 3);
  printf("%-20s %ld in the second quarter, %ld in the last\n", what, early, late);
  if (late > early + slack) FAIL("%s grew by more than %ld", what, slack);
}

static int positive(const char* text, const char* what) {
  char* end;
  long number = strtol(text, &end, 10);
  if (*end != '\0' || number < 1 || number > 1000000) FAIL("%s: not a count of %s", text, what);
  return number;
}

static void allow_descriptors(rlim_t count) {
  struct rlimit limit;
  OK(getrlimit(RLIMIT_NOFILE, &limit));
  if (limit.rlim_max < count) FAIL("needs `ulimit -Hn` of %ld, or fewer connections", (long) count);
  set_limit(RLIMIT_NOFILE, limit.rlim_max);
}

int main(int argc, char** argv) {
  if (argc != 3) FAIL("usage: soak SECONDS CONNECTIONS");
  int seconds = positive(argv[1], "seconds"), connections = positive(argv[2], "connections");
  long descriptors[SAMPLES], memory[SAMPLES], descriptors_before = count_descriptors();
  char folder[PATH_MAX];
  if (connections < LOOPS) FAIL("needs at least %d connections", LOOPS);
  setvbuf(stdout, NULL, _IOLBF, 0);
  signal(SIGPIPE, SIG_IGN);
  alarm(seconds + STALL_SECONDS);
  allow_descriptors(2 * connections + 1000);
  snprintf(folder, sizeof folder, "%s/soak-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
  CHECK(mkdtemp(folder) != NULL);
  OK(chdir(folder));
  OK(uv_replace_allocator(counting_malloc, counting_realloc, counting_calloc, counting_free));
  for (size_t index = 0; index < sizeof pattern; index++) pattern[index] = rand() >> 8;

  int64_t start = wall_ms();
  start_stations(connections);
  for (int sample = 0; sample < SAMPLES; sample++) {
    while (wall_ms() - start < seconds * 1000LL * (sample + 1) / SAMPLES) signal_every_loop();
    expect_progress();
    descriptors[sample] = count_descriptors();
    memory[sample] = resident_kib();
    if (sample % 4 == 3)
      printf("%4ld s: %ld descriptors, %ld KiB resident\n", (long) (wall_ms() - start) / 1000,
             descriptors[sample], memory[sample]);
  }
  is_ending = 1;
  while (open_connections > 0) uv_sleep(10);
  for (int index = 0; index < LOOPS; index++) {
    OK(uv_async_send(&stations[index].stop));
    OK(uv_thread_join(&stations[index].thread));
  }

  for (int activity = 0; activity < ACTIVITIES; activity++) {
    long total = 0;
    for (int index = 0; index < LOOPS; index++) total += stations[index].done[activity];
    printf("%-20s %ld\n", names[activity], total);
  }
  /* Files, children and half-closed connections come and go. The count at the end is exact. */
  expect_flat("descriptors", descriptors, 100 + connections / 10);
  expect_flat("resident KiB", memory, MEMORY_SLACK_KIB);
  EQ(count_descriptors(), descriptors_before);
  EQ(library_blocks, 0);
  OK(rmdir(folder));
  return 0;
}
