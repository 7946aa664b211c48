/* Shared by the networking cases.
 *
 * The callbacks here record what happens as short words, such as "connect", "write:EPIPE" or
 * "read:hello", and expect_events() runs the loop and compares them in order. The other end of a
 * connection is a plain descriptor where it can be, so that the order is fixed. */
#ifndef NET_H
#define NET_H
#include "check.h"
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/un.h>

#define V4 "127.0.0.1"
#define V6 "::1"

/* Addresses. Each lives until the case ends. */

static inline struct sockaddr* new_address(void) {
  static struct sockaddr_storage addresses[1024];
  static atomic_int used;
  int index = used++;
  LE(index, COUNT(addresses) - 1);
  return (struct sockaddr*) &addresses[index];
}
static inline struct sockaddr* ip(const char* host, int port) {
  struct sockaddr* address = new_address();
  struct sockaddr_in* four = (struct sockaddr_in*) address;
  struct sockaddr_in6* six = (struct sockaddr_in6*) address;
  int is_six = strchr(host, ':') != NULL;
  address->sa_family = is_six ? AF_INET6 : AF_INET;
  four->sin_port = htons(port); /* Both families keep it here. */
  EQ(inet_pton(address->sa_family, host, is_six ? (void*) &six->sin6_addr : &four->sin_addr), 1);
  return address;
}
static inline struct sockaddr* unix_address(const char* path) {
  struct sockaddr_un* address = (struct sockaddr_un*) new_address();
  address->sun_family = AF_UNIX;
  strcpy(address->sun_path, path);
  return (struct sockaddr*) address;
}
static inline struct sockaddr* nonsense_address(void) {
  return memset(new_address(), 'z', sizeof(struct sockaddr_storage));
}
static inline int size_of(const struct sockaddr* address) {
  if (address->sa_family == AF_UNIX) return sizeof(struct sockaddr_un);
  return address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}
static inline int port_of(const struct sockaddr* address) {
  return ntohs(((const struct sockaddr_in*) address)->sin_port);
}
static inline int same_address(const void* a, const void* b) {
  return memcmp(a, b, size_of(a)) == 0;
}
static inline struct sockaddr* name_of(int fd) {
  struct sockaddr* address = new_address();
  OK(getsockname(fd, address, &(socklen_t) {sizeof(struct sockaddr_storage)}));
  return address;
}
/* Checks the answer of uv_tcp_getsockname or one of its three siblings. */
#define EXPECT_NAME(getter, handle, wanted) do { \
  struct sockaddr* name_ = nonsense_address(); \
  int size_ = sizeof(struct sockaddr_storage); \
  OK(getter(handle, name_, &size_)); \
  EQ(size_, size_of(wanted)); \
  CHECK(same_address(wanted, name_)); \
} while (0)
#define NAME_STATUS(getter, handle) \
  getter(handle, new_address(), &(int) {sizeof(struct sockaddr_storage)})

/* Plain sockets. */

static inline void need_ipv6(void) {
  int fd = socket(AF_INET6, SOCK_DGRAM, 0);
  if (fd < 0 || bind(fd, ip(V6, 0), sizeof(struct sockaddr_in6))) SKIP("no IPv6 on loopback");
  OK(close(fd));
}
static inline int socket_at(const char* host, int type) {
  struct sockaddr* address = ip(host, 0);
  if (address->sa_family == AF_INET6) need_ipv6();
  int fd = socket(address->sa_family, type | SOCK_CLOEXEC, 0);
  OK(bind(fd, address, size_of(address)));
  return fd;
}
static inline int listener_at(const char* host) {
  int fd = socket_at(host, SOCK_STREAM);
  OK(listen(fd, 128));
  return fd;
}
static inline int unix_listener(const char* path) {
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  OK(bind(fd, unix_address(path), sizeof(struct sockaddr_un)));
  OK(listen(fd, 128));
  return fd;
}
static inline int dial_to(const struct sockaddr* address) {
  int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  OK(connect(fd, address, size_of(address)));
  return fd;
}
static inline int take_from(int listener) {
  CHECK(ready(listener, POLLIN, 3000));
  int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
  LE(0, fd);
  return fd;
}
/* A port that refuses everyone, and that no other case can be given meanwhile. */
static inline struct sockaddr* refusing_port(const char* host, int type) {
  int fd = socket_at(host, type);
  struct sockaddr* address = name_of(fd);
  if (type == SOCK_DGRAM) OK(connect(fd, address, size_of(address)));
  return address;
}
/* A port where connecting never ends, because the listener's backlog is full. */
static inline struct sockaddr* silent_port(void) {
  int fd = socket_at(V4, SOCK_STREAM);
  OK(listen(fd, 1));
  dial_to(name_of(fd));
  dial_to(name_of(fd));
  return name_of(fd);
}
static inline int option_of(int fd, int level, int name) {
  int value = 0;
  OK(getsockopt(fd, level, name, &value, &(socklen_t) {sizeof value}));
  return value;
}
static inline void set_option(int fd, int level, int name, int value) {
  OK(setsockopt(fd, level, name, &value, sizeof value));
}
static inline void reset_connection(int fd) {
  OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger) {1, 0}, sizeof(struct linger)));
  OK(close(fd));
}
/* How the stream ends: 0 for an orderly end, or the errno. No byte may come first. */
static inline int ending_of(int fd) {
  char byte;
  CHECK(ready(fd, POLLIN, 3000));
  ssize_t count = read(fd, &byte, 1);
  LE(count, 0);
  return count == 0 ? 0 : errno;
}
static inline int is_open(int fd) { return fcntl(fd, F_GETFD) >= 0; }
static inline int is_nonblocking(int fd) { return (fcntl(fd, F_GETFL) & O_NONBLOCK) != 0; }
static inline int is_cloexec(int fd) { return fcntl(fd, F_GETFD) == FD_CLOEXEC; }
static inline int same_file(int a, int b) {
  struct stat first, second;
  OK(fstat(a, &first) || fstat(b, &second));
  return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* A test pattern: PATTERN_SIZE bytes of it, from any position in a stream. */

enum { PATTERN_SIZE = 1 << 21, PATTERN_PERIOD = 251 };
static inline char* pattern_from(size_t position) {
  static char bytes[PATTERN_SIZE + 2 * PATTERN_PERIOD];
  if (bytes[1] == 0) {
    for (int i = 0; i < PATTERN_PERIOD; i++) bytes[i] = i;
    for (int i = PATTERN_PERIOD; i < PATTERN_SIZE + PATTERN_PERIOD; i += PATTERN_PERIOD)
      memcpy(bytes + i, bytes, PATTERN_PERIOD);
  }
  return bytes + position % PATTERN_PERIOD;
}
static inline uv_buf_t pattern(size_t position, size_t size) {
  return uv_buf_init(pattern_from(position), size);
}
/* Reads that part of the pattern from a plain descriptor, turning the loop meanwhile. */
static inline void expect_pattern(int fd, size_t position, size_t size) {
  static char bytes[1 << 16];
  while (size > 0) {
    uv_run(L, UV_RUN_NOWAIT);
    if (!ready(fd, POLLIN, 1)) continue;
    ssize_t count = read(fd, bytes, size < sizeof bytes ? size : sizeof bytes);
    LE(1, count);
    OK(memcmp(bytes, pattern_from(position), count));
    position += count;
    size -= count;
  }
}
/* Address space that reads as zeros and costs no memory until it is written. */
static inline char* vast_space(size_t size) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  char* space = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (space == MAP_FAILED) SKIP("not enough address space");
  return space;
}

/* The record of events. */

static struct {
  char words[512][48];
  int written, checked;
  struct { const char* prefix; void (*action)(void); } hooks[8];
  int hook_count;
} record;

/* Runs `action` once, inside the next callback whose word starts with `prefix`. */
static inline void inside(const char* prefix, void (*action)(void)) {
  LE(record.hook_count, COUNT(record.hooks) - 1);
  record.hooks[record.hook_count].prefix = prefix;
  record.hooks[record.hook_count++].action = action;
}
static inline __attribute__((format(printf, 1, 2))) void note_event(const char* format, ...) {
  if (record.written - record.checked == COUNT(record.words))
    FAIL("endless events, starting with %s", record.words[record.checked % COUNT(record.words)]);
  char* word = record.words[record.written++ % COUNT(record.words)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(word, sizeof record.words[0], format, arguments);
  va_end(arguments);
  for (int i = 0; i < record.hook_count; i++) {
    void (*action)(void) = record.hooks[i].action;
    const char* prefix = record.hooks[i].prefix;
    if (action == NULL || strncmp(word, prefix, strlen(prefix)) != 0) continue;
    record.hooks[i].action = NULL;
    action();
    return;
  }
}
static inline void note_status(const char* what, int status) {
  if (status == 0) note_event("%s", what);
  else note_event("%s:%s", what, uv_err_name(status));
}
static inline const char* next_event(void) {
  while (record.checked == record.written)
    if (uv_run(L, UV_RUN_ONCE) == 0 && record.checked == record.written) return "the loop's end";
  return record.words[record.checked++ % COUNT(record.words)];
}
/* `list` is words with spaces between; "write*3" stands for three of them. */
#define expect_events(list) expect_events_at(__FILE__, __LINE__, list)
static inline void expect_events_at(const char* file, int line, const char* list) {
  char word[48];
  for (int length; sscanf(list, " %47[^ *]%n", word, &length) == 1;) {
    char* rest = (char*) list + length;
    for (int times = *rest == '*' ? strtol(rest + 1, &rest, 10) : 1; times > 0; times--) {
      const char* got = next_event();
      if (strcmp(got, word) != 0) FAIL("%s:%d wanted %s, got %s", file, line, word, got);
    }
    list = rest;
  }
}
#define expect_no_events() do { \
  if (record.checked < record.written) FAIL("unexpected event %s", next_event()); \
} while (0)
#define expect_silence() do { \
  run_for(20); \
  expect_no_events(); \
} while (0)
/* A call that must not run any callback before it returns. */
#define DEFERRED(call) ({ \
  int before_ = record.written, result_ = (call); \
  EQ(record.written, before_); \
  result_; \
})

/* Buffers for reading. Each must come back before the next is asked for. */

static struct { size_t size; int out, total; char space[20 << 16]; } loan = {.size = 1 << 16};

static inline void lend_space(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  EQ(suggested, 1 << 16);
  OK(loan.out++);
  loan.total++;
  *buffer = uv_buf_init(loan.space, loan.size);
}
static inline void lend_nothing(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {}
static inline void take_back(const uv_buf_t* buffer) {
  if (buffer->base == NULL) return;
  CHECK(buffer->base == loan.space);
  EQ(buffer->len, loan.size);
  EQ(loan.out--, 1);
}

/* Closing. */

static inline void note_close(uv_handle_t* handle) {
  EQ(uv_is_closing(handle), 1);
  note_event("close");
}
static inline void close_noted(void* handle) {
  OK(uv_is_closing(handle));
  DEFERRED((uv_close(handle, note_close), 0));
  EQ(uv_is_closing(handle), 1);
  OK(uv_is_active(handle));
}
static inline void close_unnoted(uv_handle_t* handle, void* unused) {
  if (!uv_is_closing(handle)) uv_close(handle, NULL);
}
static inline void dispose_loop(uv_loop_t* loop) {
  uv_walk(loop, close_unnoted, NULL);
  OK(uv_run(loop, UV_RUN_DEFAULT));
  OK(uv_loop_close(loop));
}
/* Ends a case: the loop must close, with every event seen and every buffer back. */
static inline void end_case(void) {
  dispose_loop(L);
  expect_no_events();
  OK(loan.out);
  for (int i = 0; i < record.hook_count; i++)
    if (record.hooks[i].action != NULL) FAIL("no %s event came", record.hooks[i].prefix);
}

/* Requests. Each starts as garbage, knows its handle, and faults once its callback has run. */

static inline void* new_request(uv_req_type type, void* handle) {
  uv_req_t* request = guarded(uv_req_size(type));
  request->data = handle;
  return request;
}
static inline void end_request(void* request, uv_req_type type, void* handle) {
  EQ(((uv_req_t*) request)->type, type);
  CHECK(((uv_req_t*) request)->data == handle);
  retire(request, uv_req_size(type));
}
static inline void note_connect(uv_connect_t* request, int status) {
  end_request(request, UV_CONNECT, request->handle);
  note_status("connect", status);
}
static inline void note_write(uv_write_t* request, int status) {
  end_request(request, UV_WRITE, request->handle);
  note_status("write", status);
}
static inline void note_shutdown(uv_shutdown_t* request, int status) {
  end_request(request, UV_SHUTDOWN, request->handle);
  note_status("shutdown", status);
}
static inline void note_send(uv_udp_send_t* request, int status) {
  end_request(request, UV_UDP_SEND, request->handle);
  note_status("send", status);
}

/* Streams. */

static inline void note_connection(uv_stream_t* server, int status) {
  note_status("connection", status);
}
static inline void note_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  take_back(buffer);
  if (count > 0) note_event("read:%.*s", (int) count, buffer->base);
  if (count < 0) note_status("read", count);
}
static inline int read_noted(void* stream) {
  return DEFERRED(uv_read_start(stream, lend_space, note_read));
}
static inline int write_buffers(void* stream, const uv_buf_t* buffers, unsigned count) {
  return DEFERRED(uv_write(new_request(UV_WRITE, stream), stream, buffers, count, note_write));
}
static inline int write_buffer(void* stream, uv_buf_t buffer) {
  return write_buffers(stream, &buffer, 1);
}
static inline int write_word(void* stream, const char* word) {
  return write_buffer(stream, text(word));
}
static inline int try_word(void* stream, const char* word) {
  uv_buf_t buffer = text(word);
  return uv_try_write(stream, &buffer, 1);
}
/* Starts a write that stays queued until the other end reads. */
static inline void write_too_much(void* stream) {
  OK(uv_send_buffer_size(stream, &(int) {1 << 16}));
  OK(write_buffer(stream, pattern(0, PATTERN_SIZE)));
  LE(1, uv_stream_get_write_queue_size(stream));
}
static inline int shut_down(void* stream) {
  return DEFERRED(uv_shutdown(new_request(UV_SHUTDOWN, stream), stream, note_shutdown));
}
static inline int connect_to(uv_tcp_t* tcp, const struct sockaddr* address) {
  return DEFERRED(uv_tcp_connect(new_request(UV_CONNECT, tcp), tcp, address, note_connect));
}
static inline void connect_pipe(uv_pipe_t* pipe, const char* path) {
  DEFERRED((uv_pipe_connect(new_request(UV_CONNECT, pipe), pipe, path, note_connect), 0));
}
/* Initializes and connects `tcp`, and returns the other end. "connect" is still to come. */
static inline int start_connection(uv_tcp_t* tcp) {
  int listener = listener_at(V4);
  OK(uv_tcp_init(L, tcp));
  OK(connect_to(tcp, name_of(listener)));
  int peer = take_from(listener);
  set_option(peer, IPPROTO_TCP, TCP_NODELAY, 1);
  OK(close(listener));
  return peer;
}
static inline struct sockaddr* serve_tcp(uv_tcp_t* server, const char* host, uv_connection_cb cb) {
  OK(uv_tcp_init(L, server));
  OK(uv_tcp_bind(server, ip(host, 0), 0));
  OK(uv_listen(STREAM(server), 128, cb));
  return name_of(fd_of(server));
}
static inline struct sockaddr* serve_pipe(uv_pipe_t* server, const char* path,
                                          uv_connection_cb cb) {
  OK(uv_pipe_init(L, server, 0));
  OK(uv_pipe_bind(server, path));
  OK(uv_listen(STREAM(server), 128, cb));
  return unix_address(path);
}
/* Initializes `client` as a handle of the given type, and accepts into it. */
static inline void accept_as(uv_handle_type type, void* server, void* client) {
  uv_loop_t* loop = HANDLE(server)->loop;
  if (type == UV_TCP) OK(uv_tcp_init(loop, client));
  else if (type == UV_UDP) OK(uv_udp_init(loop, client));
  else OK(uv_pipe_init(loop, client, 0));
  OK(uv_accept(server, client));
  CHECK(is_cloexec(fd_of(client)));
}
#define EXPECT_ACCESS(stream, readable, writable) do { \
  EQ(uv_is_readable(STREAM(stream)), readable); \
  EQ(uv_is_writable(STREAM(stream)), writable); \
} while (0)

/* Datagrams. */

static struct sockaddr_storage last_sender;
static int note_drained; /* Whether to record the callback that only returns a buffer. */

static inline void note_recv(uv_udp_t* udp, ssize_t count, const uv_buf_t* buffer,
                             const struct sockaddr* sender, unsigned flags) {
  char marks[32];
  snprintf(marks, sizeof marks, "%s%s%s", flags & UV_UDP_MMSG_CHUNK ? "+chunk" : "",
           flags & UV_UDP_PARTIAL ? "+partial" : "", flags & UV_UDP_LINUX_RECVERR ? "+icmp" : "");
  if (flags & UV_UDP_MMSG_CHUNK) EQ(loan.out, 1);
  else take_back(buffer);
  if (sender != NULL && sender->sa_family != AF_UNSPEC)
    memcpy(&last_sender, sender, size_of(sender));
  /* libuv gives an error from the kernel's queue as an unsigned 32-bit number. */
  if (flags & UV_UDP_LINUX_RECVERR) count = (int) count;
  if (count < 0) {
    note_event("recv:%s%s", uv_err_name(count), marks);
  } else if (sender != NULL) {
    OK(flags & ~(UV_UDP_MMSG_CHUNK | UV_UDP_PARTIAL));
    note_event("recv:%.*s%s", (int) count, buffer->base, marks);
  } else {
    OK(count);
    OK(flags & ~UV_UDP_MMSG_FREE);
    CHECK(buffer->base != NULL);
    if (flags) note_event("free");
    else if (note_drained) note_event("drained");
  }
}
static inline int receive_noted(uv_udp_t* udp) {
  return DEFERRED(uv_udp_recv_start(udp, lend_space, note_recv));
}
static inline struct sockaddr* bind_udp(uv_udp_t* udp, const char* host, unsigned flags) {
  if (strchr(host, ':')) need_ipv6();
  OK(uv_udp_init_ex(L, udp, flags & UV_UDP_RECVMMSG));
  OK(uv_udp_bind(udp, ip(host, 0), flags & ~UV_UDP_RECVMMSG));
  return name_of(fd_of(udp));
}
static inline int send_buffers(uv_udp_t* udp, const uv_buf_t* buffers, unsigned count,
                               const struct sockaddr* to) {
  return DEFERRED(uv_udp_send(new_request(UV_UDP_SEND, udp), udp, buffers, count, to, note_send));
}
static inline int send_word(uv_udp_t* udp, const char* word, const struct sockaddr* to) {
  uv_buf_t buffer = text(word);
  return send_buffers(udp, &buffer, 1, to);
}
static inline int try_send_word(uv_udp_t* udp, const char* word, const struct sockaddr* to) {
  uv_buf_t buffer = text(word);
  return uv_udp_try_send(udp, &buffer, 1, to);
}
static inline void post(int fd, const char* word, const struct sockaddr* to) {
  EQ(sendto(fd, word, strlen(word), 0, to, size_of(to)), strlen(word));
}
static inline void expect_datagram(int fd, const char* word) {
  char got[64] = "";
  if (!ready(fd, POLLIN, 3000)) FAIL("datagram \"%s\" never came", word);
  EQ(recv(fd, got, sizeof got - 1, 0), strlen(word));
  if (strcmp(got, word) != 0) FAIL("wanted datagram \"%s\", got \"%s\"", word, got);
}
#endif
