/* What needs no loop: threads, locks and addresses. */
#include "bench.h"

static void increment(void* counter) { ++*(uint64_t*) counter; }

static void threads(const struct workload* workload) {
  uint64_t runs = 0;
  meter_start(1);
  do {
    uv_thread_t thread;
    OK(uv_thread_create(&thread, increment, &runs));
    OK(uv_thread_join(&thread));
    EQUAL(runs, tally.operations + 1);
  } while (count_operations(1));
}

static void locks(const struct workload* workload) {
  uv_mutex_t mutex;
  OK(uv_mutex_init(&mutex));
  meter_start(1);
  do {
    uv_mutex_lock(&mutex);
    EQUAL(uv_mutex_trylock(&mutex), UV_EBUSY);
    uv_mutex_unlock(&mutex);
  } while (count_operations(1));
  uv_mutex_destroy(&mutex);
}

static void convert(int family, const char* text) {
  struct in6_addr address;
  char printed[INET6_ADDRSTRLEN];
  OK(uv_inet_pton(family, text, &address));
  OK(uv_inet_ntop(family, &address, printed, sizeof printed));
  OK(strcmp(printed, text));
}

static void conversions(const struct workload* workload) {
  meter_start(2);
  do {
    convert(AF_INET, "192.0.2.145");
    convert(AF_INET6, "2001:db8::8a2e:370:7334");
  } while (count_operations(2));
}

const struct workload system_workloads[] = {
    {"thread-create", "Create and join a thread", threads, .count = 1},
    {"mutex", "Lock, try and unlock a mutex", locks, .count = 1},
    {"address-text", "Parse and print an IP address", conversions, .count = 1},
    {0},
};
