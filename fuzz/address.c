/* Addresses must be read and written as libc reads and writes them. */
#include "fuzz.h"

static void compare_text(int family, const void* address) {
  char ours[INET6_ADDRSTRLEN], theirs[INET6_ADDRSTRLEN];
  OK(uv_inet_ntop(family, address, ours, sizeof ours));
  OK(strcmp(ours, inet_ntop(family, address, theirs, sizeof theirs)));
}

static void compare_parsing(int family, char* text) {
  char ours[16] = "", theirs[16] = "";
  int is_valid = uv_inet_pton(family, text, ours) == 0;
  if (family == AF_INET6) *strchrnul(text, '%') = '\0';
  EQ(is_valid, inet_pton(family, text, theirs));
  if (is_valid) OK(memcmp(ours, theirs, sizeof ours));
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  char* text = as_text(data, size);
  compare_parsing(AF_INET, text);
  compare_parsing(AF_INET6, text);
  if (size >= 4) compare_text(AF_INET, data);
  if (size >= 16) compare_text(AF_INET6, data);
  free(text);
  return 0;
}
