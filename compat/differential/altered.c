/* Preloaded ahead of libuv, this changes the behaviour of the one function that $ALTER names.
 * It shows that the comparison can fail. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#define ALTERED (strcmp(getenv("ALTER"), __func__) == 0)
#define REAL(function) ((__typeof__(function)*) dlsym(RTLD_NEXT, #function))

int uv_timer_start(uv_timer_t* timer, uv_timer_cb callback, uint64_t timeout, uint64_t repeat) {
  return REAL(uv_timer_start)(timer, callback, timeout + (ALTERED && timeout == 64), repeat);
}

/* Starting it twice moves it to the front of its list. */
int uv_check_start(uv_check_t* check, uv_check_cb callback) {
  if (ALTERED && callback != NULL) uv_check_stop(check);
  return REAL(uv_check_start)(check, callback);
}

/* A nested run forgets a stop. */
int uv_run(uv_loop_t* loop, uv_run_mode mode) {
  static int depth;
  if (ALTERED && depth > 0) loop->stop_flag = 0;
  depth++;
  int result = REAL(uv_run)(loop, mode);
  depth--;
  return result;
}

/* A send on a handle without a reference is lost. */
int uv_async_send(uv_async_t* async) {
  if (ALTERED && async->data != NULL && !uv_has_ref((uv_handle_t*) async)) return 0;
  return REAL(uv_async_send)(async);
}

int uv_poll_start(uv_poll_t* poll, int events, uv_poll_cb callback) {
  return REAL(uv_poll_start)(poll, ALTERED ? events & ~UV_DISCONNECT : events, callback);
}

/* Two buffers change places. */
int uv_write(uv_write_t* request, uv_stream_t* stream, const uv_buf_t buffers[], unsigned count,
             uv_write_cb callback) {
  if (ALTERED && count == 2 && buffers[0].len > 0) {
    return REAL(uv_write)(request, stream, (uv_buf_t[]){buffers[1], buffers[0]}, 2, callback);
  }
  return REAL(uv_write)(request, stream, buffers, count, callback);
}

/* The peer sees an orderly end before the reset. */
int uv_tcp_close_reset(uv_tcp_t* tcp, uv_close_cb callback) {
  if (ALTERED) shutdown(tcp->io_watcher.fd, SHUT_WR);
  return REAL(uv_tcp_close_reset)(tcp, callback);
}

int uv_udp_init_ex(uv_loop_t* loop, uv_udp_t* udp, unsigned flags) {
  return REAL(uv_udp_init_ex)(loop, udp, ALTERED ? flags & ~UV_UDP_RECVMMSG : flags);
}

int uv_fs_read(uv_loop_t* loop, uv_fs_t* request, uv_file file, const uv_buf_t buffers[],
               unsigned count, int64_t offset, uv_fs_cb callback) {
  return REAL(uv_fs_read)(loop, request, file, buffers, ALTERED ? 1 : count, offset, callback);
}

/* An exact fit is refused. */
int uv_inet_ntop(int family, const void* address, char* text, size_t size) {
  return REAL(uv_inet_ntop)(family, address, text, size - (ALTERED && size > 0));
}

/* A leading dot is dropped. */
int uv_getaddrinfo(uv_loop_t* loop, uv_getaddrinfo_t* request, uv_getaddrinfo_cb callback,
                   const char* node, const char* service, const struct addrinfo* hints) {
  if (ALTERED && node != NULL && node[0] == '.') node++;
  return REAL(uv_getaddrinfo)(loop, request, callback, node, service, hints);
}

/* A counted string stops at a zero. */
size_t uv_utf16_length_as_wtf8(const uint16_t* units, ssize_t length) {
  return REAL(uv_utf16_length_as_wtf8)(units, ALTERED ? -1 : length);
}

const char* uv_strerror(int code) {
  return REAL(uv_strerror)(ALTERED && code == UV_ENOTSUP ? UV_ENOSYS : code);
}

/* The size asked for leaves out the terminator. */
int uv_cwd(char* buffer, size_t* size) {
  int result = REAL(uv_cwd)(buffer, size);
  if (ALTERED && result == UV_ENOBUFS) --*size;
  return result;
}
