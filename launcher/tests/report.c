/* Prints what it was started with, or does what its first argument says. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

static void print_inheritance(void) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int signal = 1; signal < 32; signal++) {
    struct sigaction action;
    sigaction(signal, NULL, &action);
    if (action.sa_handler == SIG_IGN) printf("ignored %d\n", signal);
    if (sigismember(&blocked, signal)) printf("blocked %d\n", signal);
  }
  for (int fd = 0; fd < 16; fd++) printf("%c", fcntl(fd, F_GETFD) < 0 ? '-' : 'o');
}

/* Prints each signal that arrives, until SIGUSR2. */
static int print_signals(void) {
  sigset_t all;
  int signal;
  sigfillset(&all);
  sigdelset(&all, SIGALRM);
  sigprocmask(SIG_BLOCK, &all, NULL);
  alarm(60);
  dprintf(1, "ready\n");
  while (sigwait(&all, &signal) == 0 && signal != SIGUSR2) dprintf(1, "%d\n", signal);
  return 9;
}

int main(int argc, char** argv) {
  const char* action = argc > 1 ? argv[1] : "";
  if (strcmp(action, "signals") == 0) return print_signals();
  if (strcmp(action, "inheritance") == 0) {
    print_inheritance();
  } else if (strcmp(action, "version") == 0) {
    printf("%s", uv_version_string());
  } else if (strcmp(action, "run") == 0) {
    uv_run(NULL, UV_RUN_DEFAULT);
  } else {
    for (int i = 0; i < argc; i++) printf("[%s]", argv[i]);
  }
  return 0;
}
