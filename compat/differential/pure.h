/* The subjects that need no running loop. */
#ifndef PURE_H
#define PURE_H

#include "trace.h"

void try_addresses(void);
void try_idna(void);
void try_wtf8(void);
void try_errors(void);
void try_getters(void);

/* A buffer of `size` bytes at the very end of its page, so that an overrun faults. */
void* tight_buffer(size_t size);

/* Runs the statement that follows with each size from just under `fit` to just over it. */
#define FOR_SIZES_AROUND(size, fit) \
  for (size_t size = (fit) > 3 ? (fit) - 3 : 0; size <= (fit) + 3; size++)

#endif
