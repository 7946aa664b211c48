#include "bench.h"

static uv_thread_t partner;
/* A thread reads this at every step, so it shares no cache line with what the loop writes. */
static struct {
  _Alignas(128) atomic_bool is_set;
} stopping;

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
  if (stopping.is_set) {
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
  stopping.is_set = true;
  OK(uv_async_send(&ping));
  OK(uv_thread_join(&partner));
}

/* Flood: a thread announces each item that it makes, and the wake-ups coalesce. */

static uv_async_t doorbell;
static atomic_uint_fast64_t produced;

static void produce(void* unused) {
  while (!stopping.is_set) {
    produced++;
    OK(uv_async_send(&doorbell));
  }
}

static void consume(uv_async_t* handle) {
  if (!count_operations(atomic_exchange(&produced, 0))) uv_stop(main_loop);
}

static void run_beside(uv_thread_cb producer, uv_async_cb consumer) {
  OK(uv_async_init(main_loop, &doorbell, consumer));
  OK(uv_thread_create(&partner, producer, NULL));
  run_main_loop(1);
  stopping.is_set = true;
  OK(uv_thread_join(&partner));
}

static void flood(const struct workload* workload) { run_beside(produce, consume); }

/* The same, counting the callbacks. Answering more often slows the sender, so both are shown. */

static void count_answer(uv_async_t* handle) {
  if (atomic_exchange(&produced, 0) > 0 && !count_operations(1)) uv_stop(main_loop);
}

static void answers(const struct workload* workload) { run_beside(produce, count_answer); }

/* Queue: the same with real items, which the loop takes from under a mutex and frees. */

/* A prime, and large enough that reading the clock costs the sender nothing to speak of. */
#define ITEMS_PER_SAMPLE 251

struct item {
  struct item* next;
  uint64_t number;
  uint64_t began;
};

static uv_mutex_t queue_lock;
static struct item* newest;

static void enqueue(void* unused) {
  for (uint64_t number = 1; !stopping.is_set; number++) {
    struct item* item = malloc(sizeof *item);
    CHECK(item != NULL);
    item->number = number;
    item->began = number % ITEMS_PER_SAMPLE == 0 ? wall_nanoseconds() : 0;
    uv_mutex_lock(&queue_lock);
    item->next = newest;
    newest = item;
    uv_mutex_unlock(&queue_lock);
    OK(uv_async_send(&doorbell));
  }
}

static void dequeue(uv_async_t* handle) {
  uv_mutex_lock(&queue_lock);
  struct item* item = newest;
  newest = NULL;
  uv_mutex_unlock(&queue_lock);
  if (item == NULL) return;
  uint64_t last = item->number, count = 0;
  for (struct item* next; item != NULL; item = next) {
    EQUAL(item->number, last - count++);
    if (item->began != 0) meter_record(item->began);
    next = item->next;
    free(item);
  }
  EQUAL(tally.operations + count, last);
  if (!count_operations(count)) uv_stop(main_loop);
}

static void queue(const struct workload* workload) {
  OK(uv_mutex_init(&queue_lock));
  run_beside(enqueue, dequeue);
}

const struct workload async_workloads[] = {
    {"async-1", "Async ping-pong between two loops", ping_pong, .count = 1, .target = 10,
     .flags = STEADY},
    {"async-30k", "Async ping-pong, one handle among 30,000", ping_pong, .count = 30000,
     .target = 30, .flags = STEADY},
    {"async-flood", "Async sends from a thread that never waits", flood, .count = 1},
    {"async-answers", "Callbacks for such sends", answers, .count = 1},
    {"async-queue", "Items queued for the loop by a thread that never waits", queue, .count = 1},
    {0},
};
