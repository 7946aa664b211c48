/* Mutexes, read-write locks, semaphores, condition variables, barriers and uv_once. */
#include "core.h"

static uv_mutex_t mutex;
static uv_rwlock_t rwlock;
static uv_sem_t semaphore;
static uv_cond_t condition;
static uv_barrier_t barrier;
static int guarded_count;
static atomic_int count;

static void probe_mutex(void* wanted) {
  EQ(uv_mutex_trylock(&mutex), (intptr_t) wanted);
  if (wanted == NULL) uv_mutex_unlock(&mutex);
}
static void expect_others_get(intptr_t result) { join(start_thread(probe_mutex, (void*) result)); }
static void add_slowly(void) {
  int seen = guarded_count;
  uv_sleep(0);
  guarded_count = seen + 1;
}
static void add_under_mutex(void* arg) {
  for (int i = 0; i < 50; i++) {
    uv_mutex_lock(&mutex);
    add_slowly();
    uv_mutex_unlock(&mutex);
  }
}
static void thread_mutex(void) {
  OK(uv_mutex_init(&mutex));
  uv_mutex_lock(&mutex);
  EQ(uv_mutex_trylock(&mutex), UV_EBUSY);
  expect_others_get(UV_EBUSY);
  uv_mutex_unlock(&mutex);
  expect_others_get(0);
  on_threads(4, add_under_mutex);
  EQ(guarded_count, 200);
  uv_mutex_destroy(&mutex);
}
static void thread_mutex_recursive(void) {
  OK(uv_mutex_init_recursive(&mutex));
  uv_mutex_lock(&mutex);
  uv_mutex_lock(&mutex);
  OK(uv_mutex_trylock(&mutex));
  for (int depth = 3; depth > 0; depth--) {
    expect_others_get(UV_EBUSY);
    uv_mutex_unlock(&mutex);
  }
  expect_others_get(0);
  uv_mutex_destroy(&mutex);
}

static void read_together_write_alone(void* arg) {
  uv_rwlock_rdlock(&rwlock);
  uv_barrier_wait(&barrier);
  uv_rwlock_rdunlock(&rwlock);
  for (int i = 0; i < 50; i++) {
    uv_rwlock_wrlock(&rwlock);
    add_slowly();
    uv_rwlock_wrunlock(&rwlock);
  }
}
static void thread_rwlock(void) {
  OK(uv_rwlock_init(&rwlock));
  OK(uv_barrier_init(&barrier, 4));
  on_threads(4, read_together_write_alone);
  EQ(guarded_count, 200);
  uv_rwlock_destroy(&rwlock);
}
static void note_what_is_free(void* arg) {
  int reading = uv_rwlock_tryrdlock(&rwlock);
  if (reading == 0) uv_rwlock_rdunlock(&rwlock);
  int writing = uv_rwlock_trywrlock(&rwlock);
  if (writing == 0) uv_rwlock_wrunlock(&rwlock);
  note(reading ? uv_err_name(reading) : "read");
  note(writing ? uv_err_name(writing) : "write");
}
static void thread_rwlock_trylock(void) {
  OK(uv_rwlock_init(&rwlock));
  OK(uv_rwlock_trywrlock(&rwlock));
  on_threads(1, note_what_is_free);
  EXPECT_NOTES("EBUSY EBUSY");
  uv_rwlock_wrunlock(&rwlock);
  OK(uv_rwlock_tryrdlock(&rwlock));
  on_threads(1, note_what_is_free);
  EXPECT_NOTES("read EBUSY");
  uv_rwlock_rdunlock(&rwlock);
  on_threads(1, note_what_is_free);
  EXPECT_NOTES("read write");
  uv_rwlock_destroy(&rwlock);
}

static void post_after(void* delay) {
  uv_sleep((intptr_t) delay);
  count++;
  uv_sem_post(&semaphore);
}
static void take_the_only_post(void) {
  uv_sem_wait(&semaphore);
  EQ(count, 1);
  EQ(uv_sem_trywait(&semaphore), UV_EAGAIN);
}
static void semaphore_1(void) {
  OK(uv_sem_init(&semaphore, 0));
  join(start_thread(post_after, NULL));
  take_the_only_post();
  uv_sem_destroy(&semaphore);
}
static void semaphore_2(void) {
  OK(uv_sem_init(&semaphore, 0));
  uv_thread_t poster = start_thread(post_after, (void*) 30);
  take_the_only_post();
  join(poster);
  uv_sem_destroy(&semaphore);
}
static void semaphore_3(void) {
  OK(uv_sem_init(&semaphore, 3));
  uv_sem_wait(&semaphore);
  uv_sem_wait(&semaphore);
  for (int round = 0; round < 2; round++) {
    OK(uv_sem_trywait(&semaphore));
    EQ(uv_sem_trywait(&semaphore), UV_EAGAIN);
    uv_sem_post(&semaphore);
  }
  uv_sem_destroy(&semaphore);
}
static void ignore(int n) {}
static void interrupt_then_post(void* thread) {
  uv_sleep(10);
  OK(pthread_kill(*(pthread_t*) thread, SIGUSR1));
  post_after((void*) 10);
}
static void semaphore_wait_outlasts_a_signal(void) {
  pthread_t self = pthread_self();
  OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL));
  OK(uv_sem_init(&semaphore, 0));
  uv_thread_t poster = start_thread(interrupt_then_post, &self);
  take_the_only_post();
  join(poster);
}

/* A token goes round a ring of threads.  Past two, a signal could wake the wrong one. */
static int players;
static void (*wait_for_token)(void), (*announce)(uv_cond_t*);
static void wait_untimed(void) { uv_cond_wait(&condition, &mutex); }
static void wait_timed(void) { OK(uv_cond_timedwait(&condition, &mutex, 60000 * MILLISECOND)); }
static void pass_the_token(void* index) {
  uv_mutex_lock(&mutex);
  for (int round = 0; round < 20; round++) {
    while (guarded_count % players != (intptr_t) index) wait_for_token();
    guarded_count++;
    announce(&condition);
  }
  uv_mutex_unlock(&mutex);
}
static void play(int threads, void (*waiting)(void), void (*waking)(uv_cond_t*)) {
  players = threads;
  wait_for_token = waiting;
  announce = waking;
  OK(uv_mutex_init(&mutex));
  OK(uv_cond_init(&condition));
  on_threads(players, pass_the_token);
  EQ(guarded_count, 20 * players);
  uv_cond_destroy(&condition);
  uv_mutex_destroy(&mutex);
}
static void condvar_1(void) { play(2, wait_untimed, uv_cond_signal); }
static void condvar_2(void) { play(5, wait_untimed, uv_cond_broadcast); }
static void condvar_3(void) { play(2, wait_timed, uv_cond_signal); }
static void condvar_4(void) { play(5, wait_timed, uv_cond_broadcast); }
static void condvar_5(void) {
  OK(uv_mutex_init(&mutex));
  OK(uv_cond_init(&condition));
  uv_mutex_lock(&mutex);
  uint64_t start = uv_hrtime();
  EQ(uv_cond_timedwait(&condition, &mutex, 0), UV_ETIMEDOUT);
  EQ(uv_cond_timedwait(&condition, &mutex, 30 * MILLISECOND), UV_ETIMEDOUT);
  LE(start + 30 * MILLISECOND, uv_hrtime());
  expect_others_get(UV_EBUSY);
  uv_mutex_unlock(&mutex);
  uv_cond_destroy(&condition);
  uv_mutex_destroy(&mutex);
}

/* In each round nobody passes before both have come, and exactly one is chosen. */
static int late_thread, rounds;
static atomic_int chosen[5];
static void meet(void* index) {
  if ((intptr_t) index == late_thread) uv_sleep(30);
  for (int round = 0; round < rounds; round++) {
    count++;
    chosen[round] += uv_barrier_wait(&barrier);
    LE(2 * (round + 1), count);
  }
}
static void meet_in_pairs(int late, int times) {
  late_thread = late;
  rounds = times;
  OK(uv_barrier_init(&barrier, 2));
  on_threads(2, meet);
  for (int round = 0; round < rounds; round++) EQ(chosen[round], 1);
  uv_barrier_destroy(&barrier);
}
static void barrier_1(void) { meet_in_pairs(0, 1); }
static void barrier_2(void) { meet_in_pairs(1, 1); }
static void barrier_3(void) { meet_in_pairs(-1, COUNT(chosen)); }

/* The chosen thread may destroy the barrier, and free it, while the others are still leaving. */
static uv_barrier_t* doomed;
static void meet_then_destroy(void* arg) {
  for (int round = 0; round < 5; round++) uv_barrier_wait(doomed);
  if (uv_barrier_wait(doomed) <= 0) return;
  uv_barrier_destroy(doomed);
  memset(doomed, 0xDD, sizeof *doomed);
  count++;
}
static void barrier_serial_thread(void) {
  for (int i = 1; i <= 20; i++) {
    OK(uv_barrier_init(doomed = guarded(sizeof *doomed), 5));
    on_threads(5, meet_then_destroy);
    EQ(count, i);
  }
}
static void barrier_serial_thread_single(void) {
  EQ(uv_barrier_init(&barrier, 0), UV_EINVAL);
  OK(uv_barrier_init(&barrier, 1));
  EQ(uv_barrier_wait(&barrier), 1);
  uv_barrier_destroy(&barrier);
}

static void initialize_slowly(void) {
  uv_sleep(10);
  count++;
}
static void initialize_once(void* arg) {
  static uv_once_t once = UV_ONCE_INIT;
  uv_once(&once, initialize_slowly);
  EQ(count, 1);
}
static void once_runs_once_and_holds_the_others_back(void) {
  on_threads(4, initialize_once);
  initialize_once(NULL);
}

static const struct test_case cases[] = {
  CASE(thread_mutex),
  CASE(thread_mutex_recursive),
  CASE(thread_rwlock),
  CASE(thread_rwlock_trylock),
  CASE(semaphore_1),
  CASE(semaphore_2),
  CASE(semaphore_3),
  CASE(semaphore_wait_outlasts_a_signal),
  CASE(condvar_1),
  CASE(condvar_2),
  CASE(condvar_3),
  CASE(condvar_4),
  CASE(condvar_5),
  CASE(barrier_1),
  CASE(barrier_2),
  CASE(barrier_3),
  CASE(barrier_serial_thread),
  CASE(barrier_serial_thread_single),
  CASE(once_runs_once_and_holds_the_others_back),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
