/* A host name is refused, or reaches the resolver as ASCII that fits. ASCII arrives unchanged. */
#include "fuzz.h"

static const char* name;
static int lookups;

static int is_ascii(const char* text) {
  while (*text != '\0' && (unsigned char) *text < 0x80) text++;
  return *text == '\0';
}

/* Stands in for the resolver, so that no query is sent. */
int getaddrinfo(const char* host, const char* service, const struct addrinfo* hints,
                struct addrinfo** found) {
  lookups++;
  CHECK(is_ascii(host));
  LE(strlen(host), 255);
  if (is_ascii(name)) OK(strcmp(host, name));
  return EAI_NONAME;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  uv_getaddrinfo_t lookup;
  char* text = as_text(data, size);
  name = text;
  lookups = 0;
  int result = uv_getaddrinfo(L, &lookup, NULL, text, NULL, NULL);
  EQ(result, lookups ? UV_EAI_NONAME : UV_EINVAL);
  if (is_ascii(text)) EQ(lookups, *text != '\0' && strlen(text) <= 255);
  free(text);
  return 0;
}
