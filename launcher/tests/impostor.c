/* Stands in for libuv itself: as the library on a program's RPATH, or built into the program. */
#include <stdio.h>
#include <stdlib.h>

int uv_run(void* loop, int mode) {
  (void) loop;
  if (getenv("UV_THREADPOOL_SIZE") != NULL) printf("Unknown system error %d", mode);
  return 0;
}

const char* uv_version_string(void) { return "impostor"; }
