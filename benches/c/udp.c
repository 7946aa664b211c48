/* Bursts of datagrams between two sockets on one loop. A datagram counts once it has arrived
 * whole and in order. A burst fits in the default receive buffer, so none may be lost. */
#include "bench.h"

#define LARGEST_BURST 64
#define BATCH_BUFFER_SIZE (20 * 64 * KIB)

static uv_udp_t sender, receiver;
static struct sockaddr_in address;
static uv_udp_send_t requests[LARGEST_BURST];
static size_t sizes[LARGEST_BURST];
static int burst_size, unconfirmed, arrived;
static uint64_t sequence, began;

static void on_sent(uv_udp_send_t* request, int status);

static void send_burst(void) {
  began = begin_request();
  unconfirmed = burst_size;
  arrived = 0;
  for (int i = 0; i < burst_size; i++) {
    uv_buf_t buffer = {.base = pattern_at(sequence + i), .len = sizes[i]};
    OK(uv_udp_send(&requests[i], &sender, &buffer, 1, (struct sockaddr*) &address, on_sent));
  }
}

static void continue_when_burst_is_over(void) {
  if (unconfirmed > 0 || arrived < burst_size) return;
  if (began != 0) meter_record(began);
  if (count_operations(burst_size)) {
    send_burst();
  } else {
    uv_stop(main_loop);
  }
}

static void on_sent(uv_udp_send_t* request, int status) {
  OK(status);
  unconfirmed--;
  continue_when_burst_is_over();
}

static void on_datagram(uv_udp_t* handle, ssize_t size, const uv_buf_t* buffer,
                        const struct sockaddr* from, unsigned flags) {
  if (size == 0 && from == NULL) return;
  CHECK(arrived < burst_size);
  EQUAL(size, sizes[arrived++]);
  expect_pattern(buffer->base, size, sequence++);
  continue_when_burst_is_over();
}

static void lend_batch_buffer(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  static char bytes[BATCH_BUFFER_SIZE];
  *buffer = (uv_buf_t){.base = bytes, .len = sizeof bytes};
}

/* A `size` of 0 mixes sizes from 100 to 1,200 bytes. */
static void exchange(const struct workload* workload, unsigned flags, uv_alloc_cb lend) {
  uint64_t seed = 0;
  int size = sizeof address;
  burst_size = workload->count;
  for (int i = 0; i < burst_size; i++) {
    sizes[i] = workload->size > 0 ? workload->size : 100 + (int) random_below(&seed, 1101);
  }
  address = loopback_address();
  OK(uv_udp_init(main_loop, &sender));
  OK(uv_udp_bind(&sender, (struct sockaddr*) &address, 0));
  OK(uv_udp_init_ex(main_loop, &receiver, AF_INET | flags));
  OK(uv_udp_bind(&receiver, (struct sockaddr*) &address, 0));
  OK(uv_udp_getsockname(&receiver, (struct sockaddr*) &address, &size));
  OK(uv_udp_recv_start(&receiver, lend, on_datagram));
  send_burst();
  run_main_loop(burst_size);
}

static void bursts(const struct workload* workload) { exchange(workload, 0, lend_buffer); }

static void batched_bursts(const struct workload* workload) {
  exchange(workload, UV_UDP_RECVMMSG, lend_batch_buffer);
}

const struct workload udp_workloads[] = {
    {"udp-burst-64", "Datagrams of 1,200 bytes in bursts of 64", bursts, .count = 64, .size = 1200,
     .target = 2.5},
    {"udp-burst-recvmmsg", "Datagrams of 1,200 bytes in bursts of 64, read with recvmmsg",
     batched_bursts, .count = 64, .size = 1200, .target = 2.5},
    {"udp-burst-mixed", "Datagrams of mixed sizes in bursts of 64", bursts, .count = 64},
    {"udp-1", "Datagrams of 64 bytes, one at a time", bursts, .count = 1, .size = 64},
    {0},
};
