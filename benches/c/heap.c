/* Stands in front of glibc's allocator. `uv_replace_allocator` would miss what a library's
 * dependencies allocate. Until counting starts, the cost is one branch. */
#include "bench.h"

#include <malloc.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* memory);

static bool counting;
static atomic_uint_fast64_t allocations;
static atomic_int_fast64_t live_bytes;

void heap_start_counting(void) { counting = true; }

uint64_t heap_allocations(void) { return allocations; }

int64_t heap_live_bytes(void) { return live_bytes; }

static void* gain(void* memory) {
  if (counting && memory != NULL) {
    allocations++;
    live_bytes += malloc_usable_size(memory);
  }
  return memory;
}

static void* lose(void* memory) {
  if (counting) live_bytes -= malloc_usable_size(memory);
  return memory;
}

void* malloc(size_t size) { return gain(__libc_malloc(size)); }

void* calloc(size_t count, size_t size) { return gain(__libc_calloc(count, size)); }

void* realloc(void* memory, size_t size) { return gain(__libc_realloc(lose(memory), size)); }

void* memalign(size_t alignment, size_t size) { return gain(__libc_memalign(alignment, size)); }

void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void** memory, size_t alignment, size_t size) {
  *memory = memalign(alignment, size);
  return *memory == NULL ? ENOMEM : 0;
}

void free(void* memory) { __libc_free(lose(memory)); }
