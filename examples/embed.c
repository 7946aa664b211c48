/* The loop inside another one. The host sleeps in its own poll(), on its own pipe and on the
 * loop's descriptor, and gives the loop a turn that never blocks. */

#include <poll.h>
#include <unistd.h>

#include "must.h"

static int host_pipe[2];

static void work(uv_work_t* job) { *(int*)job->data = 6 * 7; }

static void after_work(uv_work_t* job, int status) {
  MUST(status);
  printf("loop: the pool answered %d\n", *(int*)job->data);
  if (write(host_pipe[1], "q", 1) != 1) abort();
}

static void on_timer(uv_timer_t* timer) {
  static int answer;
  static uv_work_t job = {.data = &answer};
  puts("loop: timer");
  MUST(uv_queue_work(timer->loop, &job, work, after_work));
  uv_close((uv_handle_t*)timer, NULL);
}

int main(void) {
  uv_loop_t loop;
  uv_timer_t timer;
  MUST(uv_pipe(host_pipe, 0, 0));
  MUST(uv_loop_init(&loop));
  MUST(uv_timer_init(&loop, &timer));
  MUST(uv_timer_start(&timer, on_timer, 10, 0));

  struct pollfd watched[] = {
      {.fd = host_pipe[0], .events = POLLIN},
      {.fd = uv_backend_fd(&loop), .events = POLLIN},
  };
  while (watched[0].revents == 0) {
    int is_alive = uv_run(&loop, UV_RUN_NOWAIT);
    /* A loop with nothing to do asks for no wait at all, which would make the host spin. */
    int timeout = is_alive ? uv_backend_timeout(&loop) : -1;
    if (poll(watched, 2, timeout) < 0 && errno != EINTR) abort();
  }
  puts("host: asked to quit");
  MUST(uv_loop_close(&loop));
}
