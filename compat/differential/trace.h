/* What every subject has: seeded choices, and a trace to write results into. */
#ifndef TRACE_H
#define TRACE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ONE_OF(type, ...) \
  (((type[]){__VA_ARGS__})[below(sizeof((type[]){__VA_ARGS__}) / sizeof(type))])

/* For the program's own set-up; a failure ends the seed. */
#define MUST(condition) ((condition) ? (void) 0 : give_up(#condition))

void seed_choices(uint64_t seed);
uint64_t random_bits(void);
unsigned below(unsigned limit);
bool one_in(unsigned odds);

/* The trace outlives the process that writes it, so a crash loses no line. */
void create_trace(void);
void clear_trace(void);
const char* trace_text(void);
void trace(const char* format, ...) __attribute__((format(printf, 1, 2)));
/* Adds bytes in a printable form, with the scratch folder's name masked. */
void trace_bytes(const char* label, const void* bytes, size_t size);
_Noreturn void give_up(const char* reason);

unsigned long long digest(const void* bytes, size_t size);

/* Enters an empty folder. Its name differs from run to run, but not its length. */
void enter_scratch_folder(void);
void remove_scratch_folder(void);

#endif
