/* Any UTF-16 survives the round trip, and any bytes decode to as many units as were measured. */
#include "fuzz.h"

enum { UNTOUCHED = 0xA5A5 };

/* Null if the text is not WTF-8. */
static uint16_t* decode(const char* text, ssize_t* length) {
  *length = uv_wtf8_length_as_utf16(text);
  if (*length == UV_EINVAL) return NULL;
  LE(1, *length);
  uint16_t* units = memset(malloc(2 * (*length + 1)), 0xA5, 2 * (*length + 1));
  uv_wtf8_to_utf16(text, units, *length);
  EQ(units[*length - 1], 0);
  EQ(units[*length], UNTOUCHED);
  return units;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  char *text = as_text(data, size), *encoded = NULL;
  uint16_t* units = memcpy(calloc(size / 2 + 1, 2), data, size / 2 * 2);
  size_t encoded_length;
  ssize_t length;
  free(decode(text, &length));

  OK(uv_utf16_to_wtf8(units, -1, &encoded, &encoded_length));
  EQ(encoded_length, strlen(encoded));
  EQ(encoded_length, uv_utf16_length_as_wtf8(units, -1));
  uint16_t* again = decode(encoded, &length);
  CHECK(again != NULL);
  LE(length, size / 2 + 1);
  OK(memcmp(again, units, 2 * length));
  free(again);
  free(encoded);
  free(units);
  free(text);
  return 0;
}
