#include "trace.h"

#include <errno.h>
#include <ftw.h>
#include <stdarg.h>
#include <sys/mman.h>

static uint64_t choices;

static struct {
  char folder[PATH_MAX];
  size_t length;
  char text[4 << 20];
}* shared;

void seed_choices(uint64_t seed) {
  choices = seed;
}

/* SplitMix64. */
uint64_t random_bits(void) {
  uint64_t bits = choices += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

unsigned below(unsigned limit) {
  return random_bits() % limit;
}

bool one_in(unsigned odds) {
  return below(odds) == 0;
}

void create_trace(void) {
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) abort();
}

void clear_trace(void) {
  shared->length = 0;
  shared->text[0] = '\0';
}

const char* trace_text(void) {
  return shared->text;
}

void trace(const char* format, ...) {
  size_t room = sizeof shared->text - shared->length;
  va_list arguments;
  va_start(arguments, format);
  size_t length = vsnprintf(shared->text + shared->length, room, format, arguments);
  va_end(arguments);
  if (length + 2 > room) _exit(1);
  shared->length += length;
  shared->text[shared->length++] = '\n';
  shared->text[shared->length] = '\0';
}

void trace_bytes(const char* label, const void* bytes, size_t size) {
  const unsigned char* input = bytes;
  char text[4 * size + 1];
  char* end = text;
  for (size_t index = 0; index < size; index++) {
    if (input[index] >= ' ' && input[index] <= '~') *end++ = input[index];
    else end += sprintf(end, "\\x%02x", input[index]);
  }
  *end = '\0';
  char* name = strstr(text, "ruv-differential-");
  for (int index = 0; name != NULL && index < 23 && name[index] != '\0'; index++) name[index] = '*';
  trace("%s \"%s\"", label, text);
}

void give_up(const char* reason) {
  trace("gave up: %s (%s)", reason, strerror(errno));
  _exit(1);
}

/* FNV-1a. */
unsigned long long digest(const void* bytes, size_t size) {
  const unsigned char* input = bytes;
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t index = 0; index < size; index++) hash = (hash ^ input[index]) * 0x100000001b3;
  return hash;
}

void enter_scratch_folder(void) {
  if (shared->folder[0] != '\0') return;
  const char* parent = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
  snprintf(shared->folder, sizeof shared->folder, "%s/ruv-differential-XXXXXX", parent);
  MUST(mkdtemp(shared->folder) != NULL && chdir(shared->folder) == 0);
}

static int remove_entry(const char* path, const struct stat* status, int type, struct FTW* place) {
  (void) status, (void) type, (void) place;
  return remove(path);
}

void remove_scratch_folder(void) {
  if (shared->folder[0] != '\0') nftw(shared->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  shared->folder[0] = '\0';
}
