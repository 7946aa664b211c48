/* IDNA, and conversion between WTF-8 and UTF-16. */
#include "pure.h"

static uint32_t random_code_point(void) {
  switch (below(6)) {
  case 0:
    return ONE_OF(uint32_t, 0x7f, 0x80, 0x7ff, 0x800, 0xd7ff, 0xe000, 0xffff, 0x10000, 0x10ffff);
  case 1:
    return 0xe0 + below(0x400);
  case 2:
    return one_in(2) ? 0x4e00 + below(0x100) : 0x10000 + below(0x100000);
  default:
    return one_in(6) ? 1 + below(0x7f) : 'a' + below(26);
  }
}

static char* append_utf8(char* end, uint32_t point) {
  int tail = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  *end++ = "\x00\xc0\xe0\xf0"[tail] | point >> 6 * tail;
  while (tail-- > 0) *end++ = 0x80 | (point >> 6 * tail & 0x3f);
  *end = '\0';
  return end;
}

/* Takes the place of libc's, to show what it is asked. No lookup ever leaves the program. */
int getaddrinfo(const char* node, const char* service, const struct addrinfo* hints,
                struct addrinfo** result) {
  (void) hints, (void) result;
  if (node != NULL) trace_bytes("resolver asked for", node, strlen(node));
  trace("and service %s", service ? service : "none");
  return ONE_OF(int, EAI_NONAME, EAI_AGAIN, EAI_FAIL, EAI_FAMILY, EAI_SERVICE, EAI_SOCKTYPE,
                EAI_BADFLAGS, EAI_MEMORY, EAI_NODATA, EAI_ADDRFAMILY, EAI_OVERFLOW);
}

void try_idna(void) {
  for (int round = 0; round < 20; round++) {
    char name[2048] = "";
    char* end = name;
    /* Some names end near the limit of 255 bytes. */
    int plain = one_in(5) ? 235 + below(25) : 0;
    for (int index = 0; index < plain; index++) end = append_utf8(end, index % 60 ? 'x' : '.');
    for (int left = below(one_in(8) ? 120 : 12); left > 0; left--) {
      uint32_t dot = ONE_OF(uint32_t, '.', '.', 0x3002, 0xff0e, 0xff61);
      end = append_utf8(end, one_in(8) ? dot : random_code_point());
    }
    /* libuv lets some other ill-formed sequences through, by mistake. */
    if (one_in(8)) {
      strcpy(end, ONE_OF(const char*, "\x80z", "\xc3", "\xc3z", "\xc0\xaf", "\xe0\x80\xaf",
                         "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xf8\x88\x80\x80\x80", "\xff"));
    }
    trace_bytes("look up", name, strlen(name));
    uv_getaddrinfo_t request;
    const char* node = one_in(20) ? NULL : name;
    const char* service = one_in(2) ? NULL : "80";
    trace("result %d", uv_getaddrinfo(uv_default_loop(), &request, NULL, node, service, NULL));
  }
}

static void convert_from_wtf8(void) {
  char text[128] = "";
  char* end = text;
  for (int left = below(10); left > 0; left--) {
    end = append_utf8(end, one_in(5) ? 0xd800 + below(0x800) : random_code_point());
  }
  if (end > text && one_in(3)) {
    char byte = ONE_OF(uint8_t, 0, 'a', 0x80, 0xbf, 0xc0, 0xc2, 0xe0, 0xf0, 0xf4, 0xf5);
    text[below(end - text)] = byte;
  }
  trace_bytes("from WTF-8", text, strlen(text));
  ssize_t length = uv_wtf8_length_as_utf16(strcpy(tight_buffer(strlen(text) + 1), text));
  /* The code for ill-formed input changed in 1.53. */
  if (length < 0) {
    trace("ill-formed");
    return;
  }
  uint16_t* units = tight_buffer(2 * length);
  uv_wtf8_to_utf16(text, units, length);
  trace_bytes("units", units, 2 * length);
}

static void convert_from_utf16(void) {
  uint16_t units[12] = {0};
  int count = below(COUNT(units));
  for (int index = 0; index < count; index++) {
    uint16_t surrogate = ONE_OF(uint16_t, 0xd800, 0xdbff, 0xd83d, 0xdc00, 0xdfff, 0xde00);
    units[index] = one_in(3) ? surrogate : one_in(20) ? 0 : random_code_point();
  }
  ssize_t length = one_in(2) ? -1 : count;
  trace_bytes(length < 0 ? "from terminated" : "from counted", units, 2 * count);
  size_t fit = uv_utf16_length_as_wtf8(units, length);
  trace("needs %zu", fit);

  char* text = NULL;
  size_t reported = 0;
  int result = uv_utf16_to_wtf8(units, length, NULL, &reported);
  trace("measured: %d, %zu", result, reported);
  result = uv_utf16_to_wtf8(units, length, &text, &reported);
  trace("allocated: %d, %zu", result, reported);
  trace_bytes("text", text, reported + 1);
  free(text);

  FOR_SIZES_AROUND(size, fit) {
    text = tight_buffer(size + 1);
    reported = size;
    result = uv_utf16_to_wtf8(units, length, &text, &reported);
    trace("into %zu: %d, %zu", size, result, reported);
    trace_bytes("text", text, size + 1);
  }
}

void try_wtf8(void) {
  for (int round = 0; round < 20; round++) {
    convert_from_wtf8();
    convert_from_utf16();
  }
}
