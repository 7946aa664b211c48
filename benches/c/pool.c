/* The thread pool: user jobs, name look-ups and random bytes. */
#include "bench.h"

struct job {
  union {
    uv_work_t work;
    uv_getaddrinfo_t address;
    uv_getnameinfo_t name;
    uv_random_t random;
  };
  uint64_t began;
  uint64_t input;
  uint64_t output;
  bool queued;
};

static void (*submit)(struct job*);
static uv_work_cb job_body;
static int job_size;
static uint64_t digest;

static void begin(struct job* job) {
  job->began = begin_request();
  submit(job);
}

static void finish(struct job* job) {
  if (end_request(job->began)) begin(job);
}

static void keep_in_flight(const struct workload* workload, void (*how)(struct job*)) {
  struct job* jobs = allocate(workload->count, sizeof *jobs);
  submit = how;
  for (int i = 0; i < workload->count; i++) begin(&jobs[i]);
  run_main_loop(workload->count);
}

/* User jobs. `size` is steps of arithmetic, or microseconds asleep. */

static uint64_t churn(int steps) {
  uint64_t state = 1;
  for (int i = 0; i < steps; i++) state = (state ^ (state >> 29)) * 0xbf58476d1ce4e5b9u;
  return state;
}

static void compute(uv_work_t* request) {
  struct job* job = (struct job*) request;
  job->output = job->input + churn(job_size);
}

static void doze(uv_work_t* request) {
  struct job* job = (struct job*) request;
  OK(usleep(job_size));
  job->output = job->input + digest;
}

static struct job* checked(uv_work_t* request, int status) {
  struct job* job = (struct job*) request;
  OK(status);
  CHECK(job->queued);
  EQUAL(job->output, job->input + digest);
  job->queued = false;
  return job;
}

static void queue(struct job* job, uv_after_work_cb callback) {
  job->input++;
  job->queued = true;
  OK(uv_queue_work(main_loop, &job->work, job_body, callback));
}

static void after_work(uv_work_t* request, int status) { finish(checked(request, status)); }

static void submit_work(struct job* job) { queue(job, after_work); }

static void choose_body(const struct workload* workload, uv_work_cb body) {
  job_body = body;
  job_size = workload->size;
  digest = churn(job_size);
}

static void computing(const struct workload* workload) {
  choose_body(workload, compute);
  keep_in_flight(workload, submit_work);
}

static void sleeping(const struct workload* workload) {
  choose_body(workload, doze);
  keep_in_flight(workload, submit_work);
}

/* Sparse jobs: a timer sets the pace, so only CPU and latency can differ much. */

static uv_timer_t pace;

static void after_sparse_work(uv_work_t* request, int status) {
  if (!end_request(checked(request, status)->began)) OK(uv_timer_stop(&pace));
}

static void on_tick(uv_timer_t* timer) {
  static struct job job;
  if (job.queued) return;
  job.began = begin_request();
  queue(&job, after_sparse_work);
}

static void sparse(const struct workload* workload) {
  choose_body(workload, compute);
  OK(uv_timer_init(main_loop, &pace));
  OK(uv_timer_start(&pace, on_tick, 1, 1));
  run_main_loop(1);
}

/* Look-ups, which /etc/hosts answers. */

static void on_address(uv_getaddrinfo_t* request, int status, struct addrinfo* found) {
  OK(status);
  EQUAL(((struct sockaddr_in*) found->ai_addr)->sin_addr.s_addr, htonl(INADDR_LOOPBACK));
  uv_freeaddrinfo(found);
  finish((struct job*) request);
}

static void submit_address(struct job* job) {
  struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  OK(uv_getaddrinfo(main_loop, &job->address, on_address, "localhost", NULL, &hints));
}

static void addresses(const struct workload* workload) { keep_in_flight(workload, submit_address); }

static void on_name(uv_getnameinfo_t* request, int status, const char* host, const char* port) {
  OK(status);
  CHECK(host[0] != '\0');
  OK(strcmp(port, "0"));
  finish((struct job*) request);
}

static void submit_name(struct job* job) {
  struct sockaddr_in address = loopback_address();
  int flags = NI_NAMEREQD | NI_NUMERICSERV;
  OK(uv_getnameinfo(main_loop, &job->name, on_name, (struct sockaddr*) &address, flags));
}

static void names(const struct workload* workload) { keep_in_flight(workload, submit_name); }

/* Random bytes. */

static void on_random(uv_random_t* request, int status, void* bytes, size_t size) {
  struct job* job = (struct job*) request;
  OK(status);
  CHECK(job->output != job->input);
  finish(job);
}

static void submit_random(struct job* job) {
  job->input = job->output;
  OK(uv_random(main_loop, &job->random, &job->output, sizeof job->output, 0, on_random));
}

static void randoms(const struct workload* workload) { keep_in_flight(workload, submit_random); }

const struct workload pool_workloads[] = {
    {"work-1", "Empty job, one at a time", computing, .count = 1, .target = 15, .flags = STEADY},
    {"work-256", "Empty jobs, 256 in flight", computing, .count = 256, .target = 2,
     .flags = STEADY},
    {"work-short-64", "Jobs of 6,000 multiplications, 64 in flight", computing, .count = 64,
     .size = 6000},
    {"work-medium-1", "Job of 30,000 multiplications, one at a time", computing, .count = 1,
     .size = 30000},
    {"work-heavy-1", "Job of 500,000 multiplications, one at a time", computing, .count = 1,
     .size = 500000},
    {"work-heavy-16", "Jobs of 500,000 multiplications, 16 in flight", computing, .count = 16,
     .size = 500000},
    {"work-blocked-1", "Job that sleeps 50 microseconds, one at a time", sleeping, .count = 1,
     .size = 50, .flags = UNHURRIED},
    {"work-slow-1", "Job that sleeps 1 ms, one at a time", sleeping, .count = 1, .size = 1000,
     .flags = UNHURRIED},
    {"work-slow-16", "Jobs that sleep 1 ms, 16 in flight", sleeping, .count = 16, .size = 1000,
     .flags = UNHURRIED},
    {"work-sparse", "Empty job, one a millisecond", sparse, .count = 1, .flags = UNHURRIED},
    {"getaddrinfo-1", "getaddrinfo of localhost", addresses, .count = 1, .target = 3},
    {"getaddrinfo-32", "getaddrinfo of localhost, 32 in flight", addresses, .count = 32},
    {"getnameinfo-1", "getnameinfo of 127.0.0.1", names, .count = 1},
    {"random-1", "8 random bytes, one request at a time", randoms, .count = 1},
    {0},
};
