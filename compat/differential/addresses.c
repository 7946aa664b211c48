/* Parsing and printing of addresses. */
#include "pure.h"

/* Rich in runs of zeros and in embedded IPv4 addresses, which print in ways of their own. */
static void random_address(uint16_t groups[8]) {
  for (int index = 0; index < 8; index++) {
    groups[index] = one_in(2) ? 0 : htons(ONE_OF(uint16_t, 1, 0xab, 0x100, 0xffff, below(65536)));
  }
  if (one_in(4)) {
    memset(groups, 0, 10);
    groups[5] = ONE_OF(uint16_t, 0, 0xffff);
  }
}

static void mutate(char* text) {
  size_t length = strlen(text);
  char* place = text + below(length + 1);
  const char* piece = ONE_OF(const char*, "", "", ":", "::", ".", "0", "00", "9", "25", "256", "f",
                             "A", "g", " ", "+", "-", "0x", "1.2.3.4", ":1", "\xe9");
  const char* rest = place + (*place != '\0' && one_in(2));
  memmove(place + strlen(piece), rest, strlen(rest) + 1);
  memcpy(place, piece, strlen(piece));
}

static void parse(void) {
  uint16_t groups[8];
  char text[128];
  random_address(groups);
  if (one_in(4)) {
    char* end = text;
    for (int index = 0; index < 8; index++) end += sprintf(end, "%04X:", groups[index]);
    end[-1] = '\0';
  } else {
    MUST(inet_ntop(ONE_OF(int, AF_INET, AF_INET6, AF_INET6), groups, text, sizeof text) != NULL);
  }
  for (int count = below(4); count > 0; count--) mutate(text);
  /* Before a zone, libuv cuts a longer address down to 39 characters. */
  if (one_in(5) && strlen(text) < 40) strcat(text, ONE_OF(const char*, "%lo", "%", "%1", "%none"));
  trace_bytes("parse", text, strlen(text));

  int port = ONE_OF(int, 0, 80, 65535, 65536, -1);
  struct sockaddr_in* four = tight_buffer(sizeof *four);
  int result = uv_ip4_addr(text, port, four);
  trace("uv_ip4_addr: %d", result);
  if (result == 0) trace_bytes("address", four, sizeof *four);

  struct sockaddr_in6* six = tight_buffer(sizeof *six);
  result = uv_ip6_addr(text, port, six);
  trace("uv_ip6_addr: %d", result);
  if (result == 0) trace_bytes("address", six, sizeof *six);

  int family = ONE_OF(int, AF_INET, AF_INET6, AF_INET6, AF_UNIX);
  size_t size = family == AF_INET ? 4 : 16;
  void* bytes = tight_buffer(size);
  result = uv_inet_pton(family, text, bytes);
  trace("uv_inet_pton as %d: %d", family, result);
  trace_bytes("address", bytes, size);
}

static void print(void) {
  uint16_t groups[8];
  random_address(groups);
  int family = ONE_OF(int, AF_INET, AF_INET6, AF_INET6, AF_INET6, AF_UNIX);
  struct sockaddr_in four = {.sin_family = family};
  struct sockaddr_in6 six = {.sin6_family = family};
  memcpy(&four.sin_addr, groups, sizeof four.sin_addr);
  memcpy(&six.sin6_addr, groups, sizeof six.sin6_addr);
  trace_bytes("print", groups, sizeof groups);

  char whole[INET6_ADDRSTRLEN] = "";
  trace("uv_inet_ntop as %d: %d", family, uv_inet_ntop(family, groups, whole, sizeof whole));
  unsigned function = below(3);
  FOR_SIZES_AROUND(size, strlen(whole)) {
    char* text = tight_buffer(size);
    int result;
    if (function == 0) result = uv_inet_ntop(family, groups, text, size);
    else if (function == 1 && family == AF_INET) result = uv_ip4_name(&four, text, size);
    else if (function == 1) result = uv_ip6_name(&six, text, size);
    else result = uv_ip_name(family == AF_INET ? (void*) &four : (void*) &six, text, size);
    trace("function %u into %zu: %d \"%s\"", function, size, result, result == 0 ? text : "");
  }
}

void try_addresses(void) {
  for (int round = 0; round < 20; round++) {
    parse();
    print();
  }
}
