/* Makes the nth allocation or system call fail, by standing in for libc's functions. */
#include <sys/syscall.h>
#include <sys/uio.h>

enum source { ALLOCATOR, MALLOC, CALLS };

/* Stands among the error numbers for a call that moves only half of its bytes or messages. */
enum { SHORT = 1000 };
/* A lasting fault goes on for so long. Meeting it so often in that time is spinning. */
enum { LASTING_MS = 20, SPINNING = 500 };

/* Shared by the sweep, the process of one run, and any child that the library forks. */
static struct fault {
  enum source source;
  int nth;
  int choice;
  int is_lasting;
  atomic_int is_armed;
  atomic_int seen;
  atomic_int injected;
  /* What the nth turned out to be. */
  const char* _Atomic name;
  int error;
  int choices;
  int came_again;
  int64_t since;
}* fault;

/* These are about one moment or one connection, and so cannot last. */
static int is_passing(int error) {
  return error == EINTR || error == EAGAIN || error == ENOBUFS || error == ECONNABORTED ||
         error == EPROTO;
}

static int inject(void) {
  if (++fault->injected > SPINNING) FAIL("spins");
  return fault->error;
}

/* The error that this call is to fail with, or 0. `errors` ends with a 0. */
static int draw(enum source source, const char* name, const int* errors) {
  if (fault == NULL || !fault->is_armed || fault->source != source || errors[0] == 0) return 0;
  int count = 0, may_repeat = 0;
  for (; errors[count] != 0; count++) may_repeat |= fault->name && errors[count] == fault->error;
  if (fault->seen++ == fault->nth) {
    fault->choices = count;
    fault->error = errors[fault->choice % count];
    fault->since = wall_ms();
    fault->name = name;
    return inject();
  }
  if (!may_repeat || fault->name != name || is_passing(fault->error)) return 0;
  fault->came_again = 1;
  return fault->is_lasting && wall_ms() - fault->since < LASTING_MS ? inject() : 0;
}

#define ERRORS(...) ((const int[]) {__VA_ARGS__, 0})
#define NO_ERRORS ((const int[]) {0})

/* Memory */

void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

static atomic_long blocks[MALLOC + 1];

static int is_refused(enum source source) {
  if (!draw(source, "an allocation", ERRORS(ENOMEM))) return 0;
  errno = ENOMEM;
  return 1;
}
static void* take(enum source source, size_t alignment, size_t size) {
  void* block = is_refused(source) ? NULL : __libc_memalign(alignment, size);
  blocks[source] += block != NULL;
  return block;
}
static void* take_zeroed(enum source source, size_t count, size_t size) {
  void* block = take(source, 1, count * size);
  return block == NULL ? NULL : memset(block, 0, count * size);
}
static void* resize(enum source source, void* block, size_t size) {
  if (block == NULL) return take(source, 1, size);
  return is_refused(source) ? NULL : __libc_realloc(block, size ? size : 1);
}
static void give_back(enum source source, void* block) {
  blocks[source] -= block != NULL;
  __libc_free(block);
}

static void* own_malloc(size_t size) { return take(ALLOCATOR, 1, size); }
static void* own_calloc(size_t count, size_t size) { return take_zeroed(ALLOCATOR, count, size); }
static void* own_realloc(void* block, size_t size) { return resize(ALLOCATOR, block, size); }
static void own_free(void* block) { give_back(ALLOCATOR, block); }

/* A sanitizer must have libc's functions to itself. */
#ifndef __SANITIZE_THREAD__
void* malloc(size_t size) { return take(MALLOC, 1, size); }
void* calloc(size_t count, size_t size) { return take_zeroed(MALLOC, count, size); }
void* realloc(void* block, size_t size) { return resize(MALLOC, block, size); }
void free(void* block) { give_back(MALLOC, block); }
int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = take(MALLOC, alignment, size);
  return *block == NULL ? ENOMEM : 0;
}

/* System calls. Every argument and result fits a register, so one signature serves them all. */

typedef long function(long, long, long, long, long, long);
extern char __executable_start, etext;

/* The scenarios' own calls are left alone. */
#define IS_FROM_LIBRARY() ((char*) __builtin_return_address(0) < &__executable_start || \
                           (char*) __builtin_return_address(0) > &etext)

#define STAND_IN(name, errors, failure) \
  function faulty_##name __asm__(#name); \
  long faulty_##name(long a, long b, long c, long d, long e, long f) { \
    static function* _Atomic real; \
    if (real == NULL) real = (function*) dlsym(RTLD_NEXT, #name); \
    int error = IS_FROM_LIBRARY() ? draw(CALLS, #name, errors) : 0; \
    if (error != 0) { failure; } \
    return real(a, b, c, d, e, f); \
  }
#define FAIL_WITH(result) return errno = error, result
#define CALL(name, ...) STAND_IN(name, ERRORS(__VA_ARGS__), FAIL_WITH(-1))
#define CALL_GIVING_NULL(name, ...) STAND_IN(name, ERRORS(__VA_ARGS__), FAIL_WITH(0))
#define CALL_GIVING_ERROR(name, ...) STAND_IN(name, ERRORS(__VA_ARGS__), return error)
#define TRANSFER(name, errors, length) \
  STAND_IN(name, errors, if (error != SHORT) FAIL_WITH(-1); length = (length + 1) / 2)

/* What a read or write can fail with depends on the kind of descriptor. */
static const int* transfer_errors(int fd, int is_write) {
  static const int file[2][7] = {{EINTR, SHORT, EIO}, {EINTR, SHORT, EIO, ENOSPC, EDQUOT, EFBIG}};
  static const int stream[2][9] = {{EAGAIN, EINTR, SHORT, ENOMEM, ECONNRESET, ETIMEDOUT},
                                   {EAGAIN, EINTR, SHORT, ENOMEM, ECONNRESET, EPIPE, ENOBUFS}};
  static const int datagram[2][10] = {
    {EAGAIN, EINTR, ENOMEM, ECONNREFUSED},
    {EAGAIN, EINTR, ENOMEM, ECONNREFUSED, ENOBUFS, EACCES, EMSGSIZE, ENETUNREACH, EPERM}};
  static const int terminal[] = {EAGAIN, EINTR, SHORT, EIO, 0};
  static const int kernel_text[] = {EINTR, EIO, ENOMEM, 0};
  static const int records[2][3] = {{EAGAIN, EINTR}, {EAGAIN}};
  struct stat status;
  int type = 0, skip_eagain = !(fcntl(fd, F_GETFL) & O_NONBLOCK);
  if (fstat(fd, &status) != 0) return &records[1][1];
  getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t) {sizeof type});
  if (type != 0) return (type == SOCK_DGRAM ? datagram[is_write] : stream[is_write]) + skip_eagain;
  if (S_ISCHR(status.st_mode)) return terminal + skip_eagain;
  if (S_ISREG(status.st_mode) && (is_write || status.st_blocks > 0)) return file[is_write];
  return S_ISREG(status.st_mode) && skip_eagain ? kernel_text : records[is_write] + skip_eagain;
}
#define READING transfer_errors(a, 0)
#define WRITING transfer_errors(a, 1)
#define NO_DESCRIPTOR EMFILE, ENFILE, ENOMEM
#define BAD_PATH EACCES, ELOOP, ENOENT, ENOMEM
#define BAD_DISK EIO, ENOSPC, EDQUOT, EROFS
/* An old kernel, or a seccomp filter. */
#define REFUSED ENOSYS, EPERM

TRANSFER(read, READING, c)
TRANSFER(pread, READING, c)
TRANSFER(readv, READING, c)
TRANSFER(preadv, READING, c)
TRANSFER(preadv2, ERRORS(EAGAIN, EINTR, SHORT, EIO, EOPNOTSUPP, REFUSED), c)
TRANSFER(write, WRITING, c)
TRANSFER(pwrite, WRITING, c)
TRANSFER(writev, WRITING, c)
TRANSFER(pwritev, WRITING, c)
TRANSFER(recv, READING, c)
TRANSFER(send, WRITING, c)
TRANSFER(recvfrom, READING, c)
TRANSFER(sendto, WRITING, c)
TRANSFER(recvmmsg, ERRORS(EAGAIN, EINTR, SHORT, ENOMEM, ECONNREFUSED, REFUSED), c)
TRANSFER(sendmmsg, ERRORS(EAGAIN, EINTR, SHORT, ENOBUFS, ENOMEM, EIO, EINVAL, EMSGSIZE, REFUSED), c)
TRANSFER(sendfile, ERRORS(EINTR, SHORT, EINVAL, ENOMEM, EIO, ENOSPC, REFUSED), d)
TRANSFER(copy_file_range, ERRORS(EINTR, SHORT, EXDEV, EINVAL, EOPNOTSUPP, BAD_DISK, REFUSED), e)
TRANSFER(getrandom, ERRORS(EINTR, SHORT, REFUSED), b)

/* A message is cut short by cutting its first buffer. */
static long transfer_half(function* real, long fd, struct msghdr* message, long flags) {
  struct msghdr copy = *message;
  struct iovec half = {copy.msg_iov->iov_base, (copy.msg_iov->iov_len + 1) / 2};
  copy.msg_iov = &half;
  copy.msg_iovlen = 1;
  long result = real(fd, (long) &copy, flags, 0, 0, 0);
  message->msg_controllen = copy.msg_controllen;
  message->msg_flags = copy.msg_flags;
  return result;
}
#define MESSAGE(name, errors) STAND_IN(name, errors, if (error != SHORT) FAIL_WITH(-1); \
                                       return transfer_half(real, a, (void*) b, c))
MESSAGE(recvmsg, READING)
MESSAGE(sendmsg, WRITING)

/* The descriptor is gone whatever `close` says. */
#define CLOSE_ERRORS ERRORS(EINTR, EIO, ENOSPC)
STAND_IN(close, CLOSE_ERRORS, real(a, b, c, d, e, f); FAIL_WITH(-1))
STAND_IN(syscall, a == SYS_close ? CLOSE_ERRORS : NO_ERRORS, real(a, b, c, d, e, f); FAIL_WITH(-1))
STAND_IN(fcntl, (int) b == F_DUPFD_CLOEXEC ? ERRORS(EMFILE) : NO_ERRORS, FAIL_WITH(-1))
STAND_IN(epoll_ctl, (int) b != 2 /* delete */ ? ERRORS(ENOMEM, ENOSPC) : NO_ERRORS, FAIL_WITH(-1))

CALL(epoll_create1, NO_DESCRIPTOR)
CALL(epoll_wait, EINTR)
CALL(epoll_pwait, EINTR)
CALL(eventfd, NO_DESCRIPTOR, ENODEV)
CALL(poll, EINTR, ENOMEM)
CALL(dup3, EINTR, EBUSY, EMFILE)
CALL(pipe2, EMFILE, ENFILE)
CALL(ioctl, EINVAL, ENOTTY)
CALL(tcgetattr, EIO)
CALL(tcsetattr, EINTR, EIO)
CALL_GIVING_ERROR(ttyname_r, ENODEV, ERANGE)
CALL(inotify_init1, NO_DESCRIPTOR)
CALL(inotify_add_watch, EACCES, ENOENT, ENOMEM, ENOSPC)

CALL(socket, NO_DESCRIPTOR, EACCES, EAFNOSUPPORT, ENOBUFS)
CALL(socketpair, NO_DESCRIPTOR)
CALL(bind, EACCES, EADDRINUSE, EADDRNOTAVAIL, ENOMEM)
CALL(listen, EADDRINUSE)
CALL(accept4, EAGAIN, EINTR, NO_DESCRIPTOR, ENOBUFS, ECONNABORTED, EPROTO, EPERM, ENETDOWN)
CALL(connect, EINTR, EAGAIN, EACCES, EADDRNOTAVAIL, ECONNREFUSED, ENETUNREACH, ETIMEDOUT)
CALL(shutdown, ENOTCONN)
CALL(getsockname, ENOBUFS)
CALL(getpeername, ENOBUFS)
CALL(getsockopt, ENOPROTOOPT)
CALL(setsockopt, ENOPROTOOPT, ENOMEM)
CALL(getifaddrs, NO_DESCRIPTOR, EACCES)

CALL(open, EINTR, NO_DESCRIPTOR, EACCES, ENOENT, ENOSPC)
CALL(openat, EINTR, NO_DESCRIPTOR, EACCES)
CALL(mkostemp, NO_DESCRIPTOR, EEXIST)
CALL(statx, BAD_PATH, EOPNOTSUPP, EINVAL, REFUSED)
CALL(fstatat, BAD_PATH)
CALL(statfs, EINTR, BAD_PATH, EIO)
CALL(access, BAD_PATH, EIO)
CALL(faccessat, BAD_PATH, EIO, REFUSED)
CALL(fsync, EINTR, BAD_DISK)
CALL(fdatasync, EINTR, BAD_DISK)
CALL(ftruncate, EINTR, EFBIG, EIO, EPERM)
CALL(chmod, BAD_PATH, EPERM)
CALL(fchmod, EIO, EPERM, EROFS)
CALL(fchown, EIO, EPERM, EROFS)
CALL(futimens, EPERM, EROFS)
CALL(utimensat, BAD_PATH, EPERM)
CALL(mkdir, BAD_PATH, ENOSPC)
CALL(rmdir, BAD_PATH, EBUSY)
CALL(rename, BAD_PATH, EXDEV)
CALL(link, BAD_PATH, EMLINK)
CALL(symlink, BAD_PATH, ENOSPC)
CALL(unlink, BAD_PATH, EIO)
CALL(readlink, BAD_PATH, EIO)
CALL_GIVING_NULL(mkdtemp, EACCES, ENOSPC)
CALL_GIVING_NULL(opendir, NO_DESCRIPTOR, EACCES)
CALL_GIVING_NULL(fdopendir, ENOMEM)
CALL_GIVING_NULL(readdir, EIO)
CALL_GIVING_NULL(realpath, BAD_PATH, EIO)
CALL_GIVING_NULL(getcwd, EACCES, ENOENT, ENOMEM)

CALL(fork, EAGAIN, ENOMEM)
CALL(execve, NO_DESCRIPTOR, E2BIG, EAGAIN, EIO, ETXTBSY)
CALL(chdir, BAD_PATH)
CALL(setgroups, ENOMEM, EPERM)
CALL(setgid, EINVAL, EPERM)
CALL(waitpid, EINTR)
CALL(waitid, EINTR)
CALL(nanosleep, EINTR)
CALL(sysinfo, REFUSED)
CALL_GIVING_ERROR(posix_spawn, NO_DESCRIPTOR, E2BIG, EAGAIN, EIO, ETXTBSY)
CALL_GIVING_ERROR(pthread_create, EAGAIN, EPERM)
CALL_GIVING_ERROR(getpwuid_r, EINTR, NO_DESCRIPTOR, EIO, ERANGE)
CALL_GIVING_ERROR(getgrgid_r, EINTR, NO_DESCRIPTOR, EIO, ERANGE)
#endif
