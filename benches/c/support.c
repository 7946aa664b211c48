/* Checks and test data. */
#include "bench.h"

#include <stdarg.h>

static char pattern[MIB + PATTERN_PERIOD];

void fail(const char* file, int line, const char* what, long long got, long long wanted) {
  fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, what, got, wanted);
  /* exit() could wait for ever on a pool thread. */
  _exit(1);
}

void pattern_fill(void) {
  for (size_t i = 0; i < sizeof pattern; i++) pattern[i] = (char) (i % PATTERN_PERIOD);
}

char* pattern_at(uint64_t position) { return pattern + position % PATTERN_PERIOD; }

void expect_pattern(const char* bytes, size_t size, uint64_t position) {
  OK(memcmp(bytes, pattern_at(position), size));
}

void* allocate(size_t count, size_t size) {
  void* memory = calloc(count, size);
  CHECK(memory != NULL);
  return memory;
}

char* make_path(const char* format, ...) {
  char folder[PATH_MAX];
  char name[NAME_MAX];
  char* path;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(name, sizeof name, format, arguments);
  va_end(arguments);
  CHECK(getcwd(folder, sizeof folder) != NULL);
  CHECK(asprintf(&path, "%s/%s", folder, name) > 0);
  return path;
}

void make_file(const char* path, size_t size) {
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  CHECK(file >= 0);
  for (size_t done = 0; done < size; done += MIB) {
    size_t part = size - done < MIB ? size - done : MIB;
    EQUAL(write(file, pattern_at(done), part), part);
  }
  OK(close(file));
}

struct sockaddr_in loopback_address(void) {
  return (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void lend_buffer(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  static _Thread_local char* bytes;
  if (bytes == NULL) bytes = allocate(64, KIB);
  *buffer = (uv_buf_t){.base = bytes, .len = 64 * KIB};
}
