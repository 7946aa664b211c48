/* The input, cut at each NUL, stands for the files in /proc and /sys in the order of opening. */
#include "fuzz.h"

#include <stdarg.h>

static const uint8_t *input, *input_end, *next;

int open(const char* path, int flags, ...) {
  if (input == NULL) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    return openat(AT_FDCWD, path, flags, mode);
  }
  if (next >= input_end) return errno = ENOENT, -1;
  size_t length = strnlen((const char*) next, input_end - next);
  int fd = memfd_create("text", MFD_CLOEXEC);
  EQ(pwrite(fd, next, length, 0), length);
  next += length + 1;
  return fd;
}

#define AFRESH(call) (next = input, call)

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  uv_cpu_info_t* processors;
  double uptime, loads[3];
  size_t resident;
  int count;
  input = data;
  input_end = data + size;
  if (AFRESH(uv_cpu_info(&processors, &count)) == 0) {
    for (int index = 0; index < count; index++) LE(strlen(processors[index].model), size);
    uv_free_cpu_info(processors, count);
  }
  OK(AFRESH(uv_uptime(&uptime)));
  AFRESH(uv_loadavg(loads));
  CHECK(uptime >= 0 && loads[0] >= 0 && loads[1] >= 0 && loads[2] >= 0);
  CHECK(AFRESH(uv_get_total_memory()) > 0);
  LE(1, AFRESH(uv_available_parallelism()));
  AFRESH(uv_get_constrained_memory());
  AFRESH(uv_get_available_memory());
  AFRESH(uv_resident_set_memory(&resident));
  input = NULL;
  return 0;
}
