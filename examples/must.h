/* MUST(call) ends the program with a message if the call gives one of libuv's errors. */

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#define MUST(call) must((call), #call)

static inline void must(ssize_t result, const char* call) {
  if (result >= 0) return;
  fprintf(stderr, "%s: %s\n", call, uv_strerror((int)result));
  exit(1);
}
