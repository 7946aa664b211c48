/* Each C file here is a libFuzzer target that reaches one parser through the library's exports.
 * The library is built with overflow checks, and a panic aborts. */
#include "../capi-tests/check.h"

/* libFuzzer saves the input on an abort. */
#define _exit(status) abort()

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

/* The input up to its first NUL, for the caller to free. */
static inline char* as_text(const uint8_t* data, size_t size) {
  return strndup((const char*) data, size);
}
