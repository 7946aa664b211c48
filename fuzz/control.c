/* The input arrives as the control messages of a read from a pipe that carries handles. */
#include "fuzz.h"

static const uint8_t* input;
static size_t input_size;
static int passed, reads;

/* Has the library close no descriptor that is really open, and counts those that it must find. */
static void disarm(uint8_t* bytes, size_t size) {
  for (size_t start = 0; start + sizeof(struct cmsghdr) <= size;) {
    struct cmsghdr* header = (struct cmsghdr*) (bytes + start);
    if (header->cmsg_len < sizeof *header || header->cmsg_len > size - start) return;
    if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
      size_t count = (header->cmsg_len - sizeof *header) / sizeof(int);
      for (size_t index = 0; index < count; index++) ((int*) CMSG_DATA(header))[index] = INT_MAX;
      passed += count;
    }
    start += CMSG_ALIGN(header->cmsg_len);
  }
}

ssize_t recvmsg(int fd, struct msghdr* message, int flags) {
  if (input_size < message->msg_controllen) message->msg_controllen = input_size;
  memcpy(message->msg_control, input, message->msg_controllen);
  disarm(message->msg_control, message->msg_controllen);
  message->msg_flags = 0;
  return read(fd, message->msg_iov->iov_base, 1);
}

static void lend(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  static char room[8];
  *buffer = uv_buf_init(room, sizeof room);
}

static void on_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  EQ(count, 1);
  EQ(uv_pipe_pending_count((uv_pipe_t*) stream), passed);
  reads++;
  uv_close(HANDLE(stream), NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  uv_pipe_t pipe;
  int peer = open_unix(&pipe, SOCK_STREAM, 1);
  input = data;
  input_size = size;
  passed = reads = 0;
  put(peer, "x");
  OK(uv_read_start(STREAM(&pipe), lend, on_read));
  OK(uv_run(L, UV_RUN_DEFAULT));
  EQ(reads, 1);
  OK(close(peer));
  return 0;
}
