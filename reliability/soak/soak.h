/* A long run of everything at once, on loopback and in a temporary folder. */
#ifndef SOAK_H
#define SOAK_H
#include "../../capi-tests/check.h"

enum { LOOPS = 4, LONGEST = 256 << 10, STARTS = 64 << 10 };

/* What is counted. Each must keep growing on every loop. */
enum activity { CONNECTIONS, BYTES, FILES, CHILDREN, SIGNALS, SHORT_LOOPS, ACTIVITIES };

/* One thread with its loop. Its clients connect to the next one's listener. */
struct station {
  uv_loop_t loop;
  uv_thread_t thread;
  uv_tcp_t listener;
  uv_signal_t signal;
  uv_async_t stop;
  struct sockaddr_in address;
  struct station* next;
  unsigned seed;
  int clients;
  atomic_int accepted;
  int is_serving;
  atomic_long done[ACTIVITIES];
  char scratch[64 << 10];
};

/* Every payload is a slice of these random bytes. */
struct payload {
  char* bytes;
  size_t length;
  size_t verified;
};

extern atomic_int is_ending;
extern atomic_int open_connections;

struct payload new_payload(struct station* station, size_t longest);
void verify(struct payload* payload, const char* bytes, ssize_t count);
void lend_scratch(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer);

void start_listener(struct station* station);
void start_serving(struct station* station);
void start_client(struct station* station);
void start_file(struct station* station);
void start_child(struct station* station);
void start_short_loop(struct station* station);

static inline void* zeroed(size_t size) {
  void* block = calloc(1, size);
  CHECK(block != NULL);
  return block;
}
#endif
