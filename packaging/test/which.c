/* Prints the path of the libuv that it runs on. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

const char* uv_version_string(void);

int main(void) {
  Dl_info library;
  if (dladdr(uv_version_string(), &library) == 0) return 1;
  puts(library.dli_fname);
}
