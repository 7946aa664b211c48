#include "bench.h"

static uv_thread_t partner;
static atomic_bool stopping;

/* Ping-pong: the partner's loop answers on whichever of the main loop's handles it is told. */

static uv_loop_t partner_loop;
static uv_async_t ping;
static uv_async_t* pongs;
static int pong_count;
static _Atomic(uv_async_t*) asked, answered;
static uint64_t began;

static void send_ping(void) {
  static uint64_t seed;
  began = begin_request();
  asked = &pongs[random_below(&seed, pong_count)];
  OK(uv_async_send(&ping));
}

static void on_ping(uv_async_t* handle) {
  if (stopping) {
    uv_stop(&partner_loop);
    return;
  }
  uv_async_t* pong = atomic_exchange(&asked, NULL);
  CHECK(pong != NULL);
  answered = pong;
  OK(uv_async_send(pong));
}

static void on_pong(uv_async_t* handle) {
  CHECK(atomic_exchange(&answered, NULL) == handle);
  if (end_request(began)) {
    send_ping();
  } else {
    uv_stop(main_loop);
  }
}

static void run_partner_loop(void* unused) { uv_run(&partner_loop, UV_RUN_DEFAULT); }

static void ping_pong(const struct workload* workload) {
  pong_count = workload->count;
  pongs = allocate(pong_count, sizeof *pongs);
  for (int i = 0; i < pong_count; i++) OK(uv_async_init(main_loop, &pongs[i], on_pong));
  OK(uv_loop_init(&partner_loop));
  OK(uv_async_init(&partner_loop, &ping, on_ping));
  OK(uv_thread_create(&partner, run_partner_loop, NULL));
  send_ping();
  run_main_loop(1);
  stopping = true;
  OK(uv_async_send(&ping));
  OK(uv_thread_join(&partner));
}

/* Flood: a thread announces each item that it makes, and the wake-ups coalesce. */

static uv_async_t doorbell;
static atomic_uint_fast64_t produced;

static void produce(void* unused) {
  while (!stopping) {
    produced++;
    OK(uv_async_send(&doorbell));
  }
}

static void consume(uv_async_t* handle) {
  if (!count_operations(atomic_exchange(&produced, 0))) uv_stop(main_loop);
}

static void flood(const struct workload* workload) {
  OK(uv_async_init(main_loop, &doorbell, consume));
  OK(uv_thread_create(&partner, produce, NULL));
  run_main_loop(1);
  stopping = true;
  OK(uv_thread_join(&partner));
}

const struct workload async_workloads[] = {
    {"async-1", "Async ping-pong between two loops", ping_pong, .count = 1, .target = 10,
     .flags = STEADY},
    {"async-30k", "Async ping-pong, one handle among 30,000", ping_pong, .count = 30000,
     .target = 30, .flags = STEADY},
    {"async-flood", "Async sends from a thread that never waits", flood, .count = 1},
    {0},
};
