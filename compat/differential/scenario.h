/* A scenario is a random sequence of calls on one loop, made from outside it and from inside
 * every callback. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include "trace.h"

#define SLOTS 12
#define MAX_DIALLED 4

/* One handle, and the plain descriptors through which the program plays its peer. */
struct slot {
  union uv_any_handle as;
  enum { FREE, OPEN, CLOSING } state;
  const struct kind* kind;
  int id;
  int peer;
  int polled;
  int dialled[MAX_DIALLED];
  int dialled_count;
  unsigned datagrams_sent;
  uint64_t called_in_turn;
  /* For a timer: its callback is to come. One that is also inactive is due in this phase. */
  bool armed;
  bool connecting;
  bool sent;
  /* Set while libuv cannot cope with the handle being stopped or closed. */
  bool untouchable;
};

struct kind {
  const char* name;
  /* Initializes a handle, or declines. NULL for a kind of request. */
  bool (*open)(struct slot*);
  /* Makes one call, on the handle if there is one. */
  void (*act)(struct slot*);
  void (*before_close)(struct slot*);
  void (*after_close)(struct slot*);
  bool has_descriptor;
};

extern const struct kind timer_kind, idle_kind, prepare_kind, check_kind, nested_run_kind;
extern const struct kind async_kind, work_kind, file_kind, poll_kind, udp_kind;
extern const struct kind pipe_kind, pipe_listener_kind, tcp_kind, tcp_listener_kind;

/* The sort of callback that is running. */
enum context { OUTSIDE, TIMER_OR_HOOK, ASYNC_CALLBACK, POOL_CALLBACK, OTHER_CALLBACK };

extern uv_loop_t* const loop;
extern struct slot slots[SLOTS];
extern enum context context;

/* scenario.c */
void play_scenario(const struct kind* const* kinds);
/* Every callback ends with this, which makes further random calls. */
void react(struct slot* slot, enum context inside);
struct slot* claim_slot(const struct kind* kind);
void on_close(uv_handle_t* handle);
/* Counts a step, and says whether the scenario still had one to spare. */
bool spend_step(void);
uint64_t current_turn(void);
/* A new request full of rubbish, numbered in its `data`. */
void* new_request(size_t size);
int request_id(const void* request);

/* world.c: the clock and the kernel's poll, as the loop sees them. */
void start_world(void);
void end_world(void);
void pass_time(uint64_t milliseconds);
/* Must accompany whatever gives the next poll an async or pool callback to run. */
void expect_wake_up(void);
void wake_loop(void);

/* pool.c */
/* Returns once every request submitted so far has run, and waits only for its callback. */
void settle_pool(void);
/* A loop that never runs. */
uv_loop_t* side_loop(void);

/* peers.c */
/* Points `buffers` at fixed random bytes, and returns how many it used. */
#define MAX_BUFFERS 6
unsigned random_buffers(uv_buf_t buffers[MAX_BUFFERS], unsigned largest);
char* random_payload(void);
/* Bound to a loopback address that only this process uses. */
int bound_socket(int type);
struct sockaddr* own_address(void);
struct sockaddr* address_of(int socket);
int descriptor_of(const struct slot* slot);
void make_socket_pair(int ends[2]);
void send_at_once(int socket);
void act_as_peer(struct slot* slot);
void drain(const char* who, int descriptor);
void drain_peer(struct slot* slot);
/* Returns once all that was written to any TCP socket has left it, and so has arrived. */
void settle_tcp(void);

#endif
