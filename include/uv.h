/*
 * libuv's interface, as ruv implements it. Every name, size, public offset and constant is libuv's,
 * so a program built against either header runs on either library.
 *
 * Unless it says otherwise, a function that returns `int` gives 0 or a negative `uv_errno_t`.
 * The caller owns the memory of every loop, handle and request, and keeps it in place: a loop's
 * until `uv_loop_close` succeeds, a handle's until its close callback, and a request's until its
 * callback. Fields other than `data` are for reading only.
 *
 * SPDX-License-Identifier: MIT
 * Generated from ruv's Rust source by `make header`. Do not edit.
 */

#ifndef UV_H
#define UV_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "uv/errno.h"
#include "uv/unix.h"
#include "uv/version.h"

#ifndef UV_EXTERN
#ifdef __GNUC__
#define UV_EXTERN __attribute__((visibility("default")))
#else
#define UV_EXTERN
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** Applies `XX` to the name and message of each error. */
#define UV_ERRNO_MAP(XX) \
  XX(E2BIG, "argument list too long") \
  XX(EACCES, "permission denied") \
  XX(EADDRINUSE, "address already in use") \
  XX(EADDRNOTAVAIL, "address not available") \
  XX(EAFNOSUPPORT, "address family not supported") \
  XX(EAGAIN, "resource temporarily unavailable") \
  XX(EAI_ADDRFAMILY, "address family not supported") \
  XX(EAI_AGAIN, "temporary failure") \
  XX(EAI_BADFLAGS, "bad ai_flags value") \
  XX(EAI_BADHINTS, "invalid value for hints") \
  XX(EAI_CANCELED, "request canceled") \
  XX(EAI_FAIL, "permanent failure") \
  XX(EAI_FAMILY, "ai_family not supported") \
  XX(EAI_MEMORY, "out of memory") \
  XX(EAI_NODATA, "no address") \
  XX(EAI_NONAME, "unknown node or service") \
  XX(EAI_OVERFLOW, "argument buffer overflow") \
  XX(EAI_PROTOCOL, "resolved protocol is unknown") \
  XX(EAI_SERVICE, "service not available for socket type") \
  XX(EAI_SOCKTYPE, "socket type not supported") \
  XX(EALREADY, "connection already in progress") \
  XX(EBADF, "bad file descriptor") \
  XX(EBUSY, "resource busy or locked") \
  XX(ECANCELED, "operation canceled") \
  XX(ECHARSET, "invalid Unicode character") \
  XX(ECONNABORTED, "software caused connection abort") \
  XX(ECONNREFUSED, "connection refused") \
  XX(ECONNRESET, "connection reset by peer") \
  XX(EDESTADDRREQ, "destination address required") \
  XX(EEXIST, "file already exists") \
  XX(EFAULT, "bad address in system call argument") \
  XX(EFBIG, "file too large") \
  XX(EHOSTUNREACH, "host is unreachable") \
  XX(EINTR, "interrupted system call") \
  XX(EINVAL, "invalid argument") \
  XX(EIO, "i/o error") \
  XX(EISCONN, "socket is already connected") \
  XX(EISDIR, "illegal operation on a directory") \
  XX(ELOOP, "too many symbolic links encountered") \
  XX(EMFILE, "too many open files") \
  XX(EMSGSIZE, "message too long") \
  XX(ENAMETOOLONG, "name too long") \
  XX(ENETDOWN, "network is down") \
  XX(ENETUNREACH, "network is unreachable") \
  XX(ENFILE, "file table overflow") \
  XX(ENOBUFS, "no buffer space available") \
  XX(ENODEV, "no such device") \
  XX(ENOENT, "no such file or directory") \
  XX(ENOMEM, "not enough memory") \
  XX(ENONET, "machine is not on the network") \
  XX(ENOPROTOOPT, "protocol not available") \
  XX(ENOSPC, "no space left on device") \
  XX(ENOSYS, "function not implemented") \
  XX(ENOTCONN, "socket is not connected") \
  XX(ENOTDIR, "not a directory") \
  XX(ENOTEMPTY, "directory not empty") \
  XX(ENOTSOCK, "socket operation on non-socket") \
  XX(ENOTSUP, "operation not supported on socket") \
  XX(EOVERFLOW, "value too large for defined data type") \
  XX(EPERM, "operation not permitted") \
  XX(EPIPE, "broken pipe") \
  XX(EPROTO, "protocol error") \
  XX(EPROTONOSUPPORT, "protocol not supported") \
  XX(EPROTOTYPE, "protocol wrong type for socket") \
  XX(ERANGE, "result too large") \
  XX(EROFS, "read-only file system") \
  XX(ESHUTDOWN, "cannot send after transport endpoint shutdown") \
  XX(ESPIPE, "invalid seek") \
  XX(ESRCH, "no such process") \
  XX(ETIMEDOUT, "connection timed out") \
  XX(ETXTBSY, "text file is busy") \
  XX(EXDEV, "cross-device link not permitted") \
  XX(UNKNOWN, "unknown error") \
  XX(EOF, "end of file") \
  XX(ENXIO, "no such device or address") \
  XX(EMLINK, "too many links") \
  XX(EHOSTDOWN, "host is down") \
  XX(EREMOTEIO, "remote I/O error") \
  XX(ENOTTY, "inappropriate ioctl for device") \
  XX(EFTYPE, "inappropriate file type or format") \
  XX(EILSEQ, "illegal byte sequence") \
  XX(ESOCKTNOSUPPORT, "socket type not supported") \
  XX(ENODATA, "no data available") \
  XX(EUNATCH, "protocol driver not attached") \
  XX(ENOEXEC, "exec format error")

/** Applies `XX` to each type of handle: `UV_` precedes the first name, and `uv_` the second. */
#define UV_HANDLE_TYPE_MAP(XX) \
  XX(ASYNC, async) \
  XX(CHECK, check) \
  XX(FS_EVENT, fs_event) \
  XX(FS_POLL, fs_poll) \
  XX(HANDLE, handle) \
  XX(IDLE, idle) \
  XX(NAMED_PIPE, pipe) \
  XX(POLL, poll) \
  XX(PREPARE, prepare) \
  XX(PROCESS, process) \
  XX(STREAM, stream) \
  XX(TCP, tcp) \
  XX(TIMER, timer) \
  XX(TTY, tty) \
  XX(UDP, udp) \
  XX(SIGNAL, signal)

/** The same for each type of request. */
#define UV_REQ_TYPE_MAP(XX) \
  XX(REQ, req) \
  XX(CONNECT, connect) \
  XX(WRITE, write) \
  XX(SHUTDOWN, shutdown) \
  XX(UDP_SEND, udp_send) \
  XX(FS, fs) \
  XX(WORK, work) \
  XX(GETADDRINFO, getaddrinfo) \
  XX(GETNAMEINFO, getnameinfo) \
  XX(RANDOM, random)

/** The errors that have names. `UV_ERRNO_MAP` has their meanings. */
typedef enum {
  UV_E2BIG = UV__E2BIG,
  UV_EACCES = UV__EACCES,
  UV_EADDRINUSE = UV__EADDRINUSE,
  UV_EADDRNOTAVAIL = UV__EADDRNOTAVAIL,
  UV_EAFNOSUPPORT = UV__EAFNOSUPPORT,
  UV_EAGAIN = UV__EAGAIN,
  UV_EAI_ADDRFAMILY = UV__EAI_ADDRFAMILY,
  UV_EAI_AGAIN = UV__EAI_AGAIN,
  UV_EAI_BADFLAGS = UV__EAI_BADFLAGS,
  UV_EAI_BADHINTS = UV__EAI_BADHINTS,
  UV_EAI_CANCELED = UV__EAI_CANCELED,
  UV_EAI_FAIL = UV__EAI_FAIL,
  UV_EAI_FAMILY = UV__EAI_FAMILY,
  UV_EAI_MEMORY = UV__EAI_MEMORY,
  UV_EAI_NODATA = UV__EAI_NODATA,
  UV_EAI_NONAME = UV__EAI_NONAME,
  UV_EAI_OVERFLOW = UV__EAI_OVERFLOW,
  UV_EAI_PROTOCOL = UV__EAI_PROTOCOL,
  UV_EAI_SERVICE = UV__EAI_SERVICE,
  UV_EAI_SOCKTYPE = UV__EAI_SOCKTYPE,
  UV_EALREADY = UV__EALREADY,
  UV_EBADF = UV__EBADF,
  UV_EBUSY = UV__EBUSY,
  UV_ECANCELED = UV__ECANCELED,
  UV_ECHARSET = UV__ECHARSET,
  UV_ECONNABORTED = UV__ECONNABORTED,
  UV_ECONNREFUSED = UV__ECONNREFUSED,
  UV_ECONNRESET = UV__ECONNRESET,
  UV_EDESTADDRREQ = UV__EDESTADDRREQ,
  UV_EEXIST = UV__EEXIST,
  UV_EFAULT = UV__EFAULT,
  UV_EFBIG = UV__EFBIG,
  UV_EHOSTUNREACH = UV__EHOSTUNREACH,
  UV_EINTR = UV__EINTR,
  UV_EINVAL = UV__EINVAL,
  UV_EIO = UV__EIO,
  UV_EISCONN = UV__EISCONN,
  UV_EISDIR = UV__EISDIR,
  UV_ELOOP = UV__ELOOP,
  UV_EMFILE = UV__EMFILE,
  UV_EMSGSIZE = UV__EMSGSIZE,
  UV_ENAMETOOLONG = UV__ENAMETOOLONG,
  UV_ENETDOWN = UV__ENETDOWN,
  UV_ENETUNREACH = UV__ENETUNREACH,
  UV_ENFILE = UV__ENFILE,
  UV_ENOBUFS = UV__ENOBUFS,
  UV_ENODEV = UV__ENODEV,
  UV_ENOENT = UV__ENOENT,
  UV_ENOMEM = UV__ENOMEM,
  UV_ENONET = UV__ENONET,
  UV_ENOPROTOOPT = UV__ENOPROTOOPT,
  UV_ENOSPC = UV__ENOSPC,
  UV_ENOSYS = UV__ENOSYS,
  UV_ENOTCONN = UV__ENOTCONN,
  UV_ENOTDIR = UV__ENOTDIR,
  UV_ENOTEMPTY = UV__ENOTEMPTY,
  UV_ENOTSOCK = UV__ENOTSOCK,
  UV_ENOTSUP = UV__ENOTSUP,
  UV_EOVERFLOW = UV__EOVERFLOW,
  UV_EPERM = UV__EPERM,
  UV_EPIPE = UV__EPIPE,
  UV_EPROTO = UV__EPROTO,
  UV_EPROTONOSUPPORT = UV__EPROTONOSUPPORT,
  UV_EPROTOTYPE = UV__EPROTOTYPE,
  UV_ERANGE = UV__ERANGE,
  UV_EROFS = UV__EROFS,
  UV_ESHUTDOWN = UV__ESHUTDOWN,
  UV_ESPIPE = UV__ESPIPE,
  UV_ESRCH = UV__ESRCH,
  UV_ETIMEDOUT = UV__ETIMEDOUT,
  UV_ETXTBSY = UV__ETXTBSY,
  UV_EXDEV = UV__EXDEV,
  UV_UNKNOWN = UV__UNKNOWN,
  UV_EOF = UV__EOF,
  UV_ENXIO = UV__ENXIO,
  UV_EMLINK = UV__EMLINK,
  UV_EHOSTDOWN = UV__EHOSTDOWN,
  UV_EREMOTEIO = UV__EREMOTEIO,
  UV_ENOTTY = UV__ENOTTY,
  UV_EFTYPE = UV__EFTYPE,
  UV_EILSEQ = UV__EILSEQ,
  UV_ESOCKTNOSUPPORT = UV__ESOCKTNOSUPPORT,
  UV_ENODATA = UV__ENODATA,
  UV_EUNATCH = UV__EUNATCH,
  UV_ENOEXEC = UV__ENOEXEC,
  UV_ERRNO_MAX = UV__EOF - 1
} uv_errno_t;

typedef struct uv__io_s uv__io_t;
typedef struct uv_async_s uv_async_t;
typedef struct uv_buf_t uv_buf_t;
typedef struct uv_check_s uv_check_t;
typedef struct uv_connect_s uv_connect_t;
typedef struct uv_cpu_info_s uv_cpu_info_t;
typedef struct uv_dir_s uv_dir_t;
typedef struct uv_dirent_s uv_dirent_t;
typedef struct uv_env_item_s uv_env_item_t;
typedef struct uv_fs_event_s uv_fs_event_t;
typedef struct uv_fs_poll_s uv_fs_poll_t;
typedef struct uv_fs_s uv_fs_t;
typedef struct uv_getaddrinfo_s uv_getaddrinfo_t;
typedef struct uv_getnameinfo_s uv_getnameinfo_t;
typedef struct uv_group_s uv_group_t;
typedef struct uv_handle_s uv_handle_t;
typedef struct uv_idle_s uv_idle_t;
typedef struct uv_interface_address_s uv_interface_address_t;
typedef struct uv_loop_s uv_loop_t;
typedef struct uv_metrics_s uv_metrics_t;
typedef struct uv_passwd_s uv_passwd_t;
typedef struct uv_pipe_s uv_pipe_t;
typedef struct uv_poll_s uv_poll_t;
typedef struct uv_prepare_s uv_prepare_t;
typedef struct uv_process_options_s uv_process_options_t;
typedef struct uv_process_s uv_process_t;
typedef struct uv_random_s uv_random_t;
typedef struct uv_req_s uv_req_t;
typedef struct uv_shutdown_s uv_shutdown_t;
typedef struct uv_signal_s uv_signal_t;
typedef struct uv_statfs_s uv_statfs_t;
typedef struct uv_stdio_container_s uv_stdio_container_t;
typedef struct uv_stream_s uv_stream_t;
typedef struct uv_tcp_s uv_tcp_t;
typedef struct uv_thread_options_s uv_thread_options_t;
typedef struct uv_timer_s uv_timer_t;
typedef struct uv_tty_s uv_tty_t;
typedef struct uv_udp_send_s uv_udp_send_t;
typedef struct uv_udp_s uv_udp_t;
typedef struct uv_utsname_s uv_utsname_t;
typedef struct uv_work_s uv_work_t;
typedef struct uv_write_s uv_write_t;

/** A priority above the usual one. */
#define UV_PRIORITY_ABOVE_NORMAL -7

/** A priority below the usual one. */
#define UV_PRIORITY_BELOW_NORMAL 10

/** A high priority. */
#define UV_PRIORITY_HIGH -14

/** The highest priority of a process. */
#define UV_PRIORITY_HIGHEST -20

/** The lowest priority of a process. */
#define UV_PRIORITY_LOW 19

/** The usual priority of a process. */
#define UV_PRIORITY_NORMAL 0

/** Fails with `UV_EEXIST` if the target exists. */
#define UV_FS_COPYFILE_EXCL 1
/** Shares the source's blocks where the file system can. */
#define UV_FS_COPYFILE_FICLONE 2
/** Shares the source's blocks, or fails. */
#define UV_FS_COPYFILE_FICLONE_FORCE 4

/** Options of `uv_pipe_bind2` and `uv_pipe_connect2`. */
enum {
  /** A name that is too long is refused with `UV_EINVAL`, not cut short. */
  UV_PIPE_NO_TRUNCATE = 1
};

/** The priorities that `uv_thread_setpriority` takes. */
enum {
  /** The top of the range. */
  UV_THREAD_PRIORITY_HIGHEST = 2,
  /** Three quarters of the way up. */
  UV_THREAD_PRIORITY_ABOVE_NORMAL = 1,
  /** The middle of the range. */
  UV_THREAD_PRIORITY_NORMAL = 0,
  /** A quarter of the way up. */
  UV_THREAD_PRIORITY_BELOW_NORMAL = -1,
  /** The bottom of the range. */
  UV_THREAD_PRIORITY_LOWEST = -2
};

/** The clocks that `uv_clock_gettime` reads. */
typedef enum {
  /** Counts from some point in the past, and is never set. */
  UV_CLOCK_MONOTONIC,
  /** Counts from 1970, and jumps when the system's time is set. */
  UV_CLOCK_REALTIME
} uv_clock_id;

/** The types of directory entry, and of file. */
typedef enum {
  /** The file system does not say. */
  UV_DIRENT_UNKNOWN,
  /** A regular file. */
  UV_DIRENT_FILE,
  /** A directory. */
  UV_DIRENT_DIR,
  /** A symbolic link. */
  UV_DIRENT_LINK,
  /** A named pipe. */
  UV_DIRENT_FIFO,
  /** A socket. */
  UV_DIRENT_SOCKET,
  /** A character device. */
  UV_DIRENT_CHAR,
  /** A block device. */
  UV_DIRENT_BLOCK
} uv_dirent_type_t;

/** What a watcher's callback is told of. */
enum uv_fs_event {
  /** The name was made, deleted or moved. */
  UV_RENAME = 1,
  /** The file was written, or its metadata changed. */
  UV_CHANGE = 2
};

/** Flags for `uv_fs_event_start`. */
enum uv_fs_event_flags {
  /** Accepted and ignored. */
  UV_FS_EVENT_WATCH_ENTRY = 1,
  /** Accepted and ignored. */
  UV_FS_EVENT_STAT = 2,
  /** Watches every folder below as well. Symbolic links are not followed. */
  UV_FS_EVENT_RECURSIVE = 4
};

/** Which call made a file request. */
typedef enum {
  /** None. */
  UV_FS_UNKNOWN = -1,
  /** Never used. */
  UV_FS_CUSTOM,
  /** `uv_fs_open`. */
  UV_FS_OPEN,
  /** `uv_fs_close`. */
  UV_FS_CLOSE,
  /** `uv_fs_read`. */
  UV_FS_READ,
  /** `uv_fs_write`. */
  UV_FS_WRITE,
  /** `uv_fs_sendfile`. */
  UV_FS_SENDFILE,
  /** `uv_fs_stat`. */
  UV_FS_STAT,
  /** `uv_fs_lstat`. */
  UV_FS_LSTAT,
  /** `uv_fs_fstat`. */
  UV_FS_FSTAT,
  /** `uv_fs_ftruncate`. */
  UV_FS_FTRUNCATE,
  /** `uv_fs_utime`. */
  UV_FS_UTIME,
  /** `uv_fs_futime`. */
  UV_FS_FUTIME,
  /** `uv_fs_access`. */
  UV_FS_ACCESS,
  /** `uv_fs_chmod`. */
  UV_FS_CHMOD,
  /** `uv_fs_fchmod`. */
  UV_FS_FCHMOD,
  /** `uv_fs_fsync`. */
  UV_FS_FSYNC,
  /** `uv_fs_fdatasync`. */
  UV_FS_FDATASYNC,
  /** `uv_fs_unlink`. */
  UV_FS_UNLINK,
  /** `uv_fs_rmdir`. */
  UV_FS_RMDIR,
  /** `uv_fs_mkdir`. */
  UV_FS_MKDIR,
  /** `uv_fs_mkdtemp`. */
  UV_FS_MKDTEMP,
  /** `uv_fs_rename`. */
  UV_FS_RENAME,
  /** `uv_fs_scandir`. */
  UV_FS_SCANDIR,
  /** `uv_fs_link`. */
  UV_FS_LINK,
  /** `uv_fs_symlink`. */
  UV_FS_SYMLINK,
  /** `uv_fs_readlink`. */
  UV_FS_READLINK,
  /** `uv_fs_chown`. */
  UV_FS_CHOWN,
  /** `uv_fs_fchown`. */
  UV_FS_FCHOWN,
  /** `uv_fs_realpath`. */
  UV_FS_REALPATH,
  /** `uv_fs_copyfile`. */
  UV_FS_COPYFILE,
  /** `uv_fs_lchown`. */
  UV_FS_LCHOWN,
  /** `uv_fs_opendir`. */
  UV_FS_OPENDIR,
  /** `uv_fs_readdir`. */
  UV_FS_READDIR,
  /** `uv_fs_closedir`. */
  UV_FS_CLOSEDIR,
  /** `uv_fs_statfs`. */
  UV_FS_STATFS,
  /** `uv_fs_mkstemp`. */
  UV_FS_MKSTEMP,
  /** `uv_fs_lutime`. */
  UV_FS_LUTIME
} uv_fs_type;

/** The types of handle, and of descriptor. */
typedef enum {
  /** None of the others. */
  UV_UNKNOWN_HANDLE,
  /** `uv_async_t`. */
  UV_ASYNC,
  /** `uv_check_t`. */
  UV_CHECK,
  /** `uv_fs_event_t`. */
  UV_FS_EVENT,
  /** `uv_fs_poll_t`. */
  UV_FS_POLL,
  /** `uv_handle_t`. */
  UV_HANDLE,
  /** `uv_idle_t`. */
  UV_IDLE,
  /** `uv_pipe_t`. */
  UV_NAMED_PIPE,
  /** `uv_poll_t`. */
  UV_POLL,
  /** `uv_prepare_t`. */
  UV_PREPARE,
  /** `uv_process_t`. */
  UV_PROCESS,
  /** `uv_stream_t`. */
  UV_STREAM,
  /** `uv_tcp_t`. */
  UV_TCP,
  /** `uv_timer_t`. */
  UV_TIMER,
  /** `uv_tty_t`. */
  UV_TTY,
  /** `uv_udp_t`. */
  UV_UDP,
  /** `uv_signal_t`. */
  UV_SIGNAL,
  /** A regular file, for `uv_guess_handle`. */
  UV_FILE,
  /** One more than the last type. */
  UV_HANDLE_TYPE_MAX
} uv_handle_type;

/** What `uv_loop_configure` can set. */
typedef enum {
  /** Blocks a signal while the loop sleeps. The next argument is the signal: only `SIGPROF`. */
  UV_LOOP_BLOCK_SIGNAL,
  /** Measures the time that the loop spends waiting, for `uv_metrics_idle_time`. */
  UV_METRICS_IDLE_TIME,
  /** Accepted and ignored, since this library does not use io_uring. */
  UV_LOOP_USE_IO_URING_SQPOLL
} uv_loop_option;

/** What to do about a multicast group. */
typedef enum {
  /** Leave it. */
  UV_LEAVE_GROUP,
  /** Join it. */
  UV_JOIN_GROUP
} uv_membership;

/** What a poll handle watches for. */
enum uv_poll_event {
  /** A read would not block. */
  UV_READABLE = 1,
  /** A write would not block. */
  UV_WRITABLE = 2,
  /** The peer will send no more. */
  UV_DISCONNECT = 4,
  /** Urgent data has arrived, or a sysfs file has changed. */
  UV_PRIORITIZED = 8
};

/** Options of `uv_spawn`. */
enum uv_process_flags {
  /** The child runs as `uid`, with no supplementary groups. */
  UV_PROCESS_SETUID = 1,
  /** The child runs as `gid`, with no supplementary groups. */
  UV_PROCESS_SETGID = 2,
  /** Ignored, except on Windows. */
  UV_PROCESS_WINDOWS_VERBATIM_ARGUMENTS = 4,
  /** The child leads a session of its own. */
  UV_PROCESS_DETACHED = 8,
  /** Ignored, except on Windows. */
  UV_PROCESS_WINDOWS_HIDE = 16,
  /** Ignored, except on Windows. */
  UV_PROCESS_WINDOWS_HIDE_CONSOLE = 32,
  /** Ignored, except on Windows. */
  UV_PROCESS_WINDOWS_HIDE_GUI = 64,
  /** Ignored, except on Windows. */
  UV_PROCESS_WINDOWS_FILE_PATH_EXACT_NAME = 128
};

/** The types of request. */
typedef enum {
  /** None of the others. */
  UV_UNKNOWN_REQ,
  /** `uv_req_t`. */
  UV_REQ,
  /** `uv_connect_t`. */
  UV_CONNECT,
  /** `uv_write_t`. */
  UV_WRITE,
  /** `uv_shutdown_t`. */
  UV_SHUTDOWN,
  /** `uv_udp_send_t`. */
  UV_UDP_SEND,
  /** `uv_fs_t`. */
  UV_FS,
  /** `uv_work_t`. */
  UV_WORK,
  /** `uv_getaddrinfo_t`. */
  UV_GETADDRINFO,
  /** `uv_getnameinfo_t`. */
  UV_GETNAMEINFO,
  /** `uv_random_t`. */
  UV_RANDOM,
  /** One more than the last type. */
  UV_REQ_TYPE_MAX
} uv_req_type;

/** How long `uv_run` goes on. */
typedef enum {
  /** Until nothing keeps the loop alive, or `uv_stop` is called. */
  UV_RUN_DEFAULT,
  /** One turn, which sleeps if nothing is ready. */
  UV_RUN_ONCE,
  /** One turn, which never sleeps. */
  UV_RUN_NOWAIT
} uv_run_mode;

/** What one of a child's descriptors is to be. */
typedef enum {
  /** `/dev/null` for 0 to 2, and otherwise nothing. */
  UV_IGNORE = 0,
  /** One end of a new connection. The pipe handle in `data.stream` gets the other. */
  UV_CREATE_PIPE = 1,
  /** The descriptor in `data.fd`. */
  UV_INHERIT_FD = 2,
  /** The descriptor of `data.stream`. */
  UV_INHERIT_STREAM = 4,
  /** The child reads from the new connection. */
  UV_READABLE_PIPE = 16,
  /** The child writes to the new connection. */
  UV_WRITABLE_PIPE = 32,
  /** For `uv_pipe` and `uv_socketpair`: that end is non-blocking. */
  UV_NONBLOCK_PIPE = 64,
  /** Another name for the same. */
  UV_OVERLAPPED_PIPE = 64
} uv_stdio_flags;

/** Options of `uv_tcp_bind`. */
enum uv_tcp_flags {
  /** An IPv6 socket does not serve IPv4 as well. */
  UV_TCP_IPV6ONLY = 1,
  /** Several sockets may listen on the address, and share its connections. */
  UV_TCP_REUSEPORT = 2
};

/** Says which fields of `uv_thread_options_t` are set. */
typedef enum {
  /** None of them. */
  UV_THREAD_NO_FLAGS = 0,
  /** `stack_size` is set. */
  UV_THREAD_HAS_STACK_SIZE = 1
} uv_thread_create_flags;

/** How a terminal treats input and output. */
typedef enum {
  /** As it was found. */
  UV_TTY_MODE_NORMAL,
  /** Each key arrives at once, with no echo. */
  UV_TTY_MODE_RAW,
  /** Bytes pass unchanged both ways. */
  UV_TTY_MODE_IO,
  /** The same as raw mode, except on Windows. */
  UV_TTY_MODE_RAW_VT
} uv_tty_mode_t;

/** Whether a Windows console understands escape sequences. */
typedef enum {
  /** It does. */
  UV_TTY_SUPPORTED,
  /** It does not. */
  UV_TTY_UNSUPPORTED
} uv_tty_vtermstate_t;

/** Options of a UDP handle, and facts about a datagram that it received. */
enum uv_udp_flags {
  /** For binding: an IPv6 socket does not serve IPv4 as well. */
  UV_UDP_IPV6ONLY = 1,
  /** For the receive callback: the datagram was longer than the buffer. */
  UV_UDP_PARTIAL = 2,
  /** For binding: other sockets may have the address too, and the latest gets the traffic. */
  UV_UDP_REUSEADDR = 4,
  /** For the receive callback: the buffer is part of a larger one, and must not be freed. */
  UV_UDP_MMSG_CHUNK = 8,
  /** For the receive callback: the larger buffer is done with, and may be freed. */
  UV_UDP_MMSG_FREE = 16,
  /** For binding: report every ICMP error. For the receive callback: this is one. */
  UV_UDP_LINUX_RECVERR = 32,
  /** For binding: other sockets may have the address too, and share the traffic. */
  UV_UDP_REUSEPORT = 64,
  /** For `uv_udp_init_ex`: receive many datagrams at once, each into 64 KiB of the buffer. */
  UV_UDP_RECVMMSG = 256
};

/** Called on the loop's thread once the work is done or cancelled. */
typedef void (*uv_after_work_cb)(uv_work_t *req, int status);

/** Asked for a buffer before each read. Giving none makes the read fail with `UV_ENOBUFS`. */
typedef void (*uv_alloc_cb)(uv_handle_t *handle, size_t suggested_size, uv_buf_t *buf);

/** Called on the loop's thread after one or more calls of `uv_async_send`. */
typedef void (*uv_async_cb)(uv_async_t *handle);

/** Works as `calloc` does. */
typedef void *(*uv_calloc_func)(size_t count, size_t size);

/** Called on each turn while a check handle is active. */
typedef void (*uv_check_cb)(uv_check_t *handle);

/** Called once a handle is closed, after which its memory may be freed. */
typedef void (*uv_close_cb)(uv_handle_t *handle);

/** A place where threads wait to be told that something has changed. */
typedef pthread_cond_t uv_cond_t;

/** Called once the connection is made, or with the reason that it was not. */
typedef void (*uv_connect_cb)(uv_connect_t *req, int status);

/** Called when a connection waits for `uv_accept`, or with the error that ended the listening. */
typedef void (*uv_connection_cb)(uv_stream_t *server, int status);

/**
 * Called when the child has ended, with its exit status or the signal that killed it. If someone
 * else reaped the child, the status is a negative error code.
 */
typedef void (*uv_exit_cb)(uv_process_t *process, int64_t exit_status, int term_signal);

/** Works as `free` does. */
typedef void (*uv_free_func)(void *ptr);

/** Called once a file request is over. */
typedef void (*uv_fs_cb)(uv_fs_t *req);

/**
 * Called with a name, relative to the watched folder, and a mask of `uv_fs_event`. A NULL name
 * with a status of 0 means that changes were lost, so that anything may have changed.
 */
typedef void (*uv_fs_event_cb)(uv_fs_event_t *handle, const char *filename, int events, int status);

/** A time, as seconds and nanoseconds since 1970. */
typedef struct {
  /** Seconds. */
  long tv_sec;
  /** Nanoseconds. */
  long tv_nsec;
} uv_timespec_t;

/** What `stat` says of a file, the same on every platform. */
typedef struct {
  /** The device that holds the file. */
  uint64_t st_dev;
  /** Its type and permissions. */
  uint64_t st_mode;
  /** How many names it has. */
  uint64_t st_nlink;
  /** Its owner. */
  uint64_t st_uid;
  /** Its group. */
  uint64_t st_gid;
  /** The device that it stands for, if it is one. */
  uint64_t st_rdev;
  /** Its number on its device. */
  uint64_t st_ino;
  /** Its size in bytes. */
  uint64_t st_size;
  /** The best size for reads and writes. */
  uint64_t st_blksize;
  /** How many blocks of 512 bytes it takes. */
  uint64_t st_blocks;
  /** Zero on Linux. */
  uint64_t st_flags;
  /** Zero on Linux. */
  uint64_t st_gen;
  /** When it was last read. */
  uv_timespec_t st_atim;
  /** When it was last written. */
  uv_timespec_t st_mtim;
  /** When it or its metadata last changed. */
  uv_timespec_t st_ctim;
  /** When it was made, where that is recorded. */
  uv_timespec_t st_birthtim;
} uv_stat_t;

/** Called when the metadata has changed, or with an error that differs from the last result. */
typedef void (*uv_fs_poll_cb)(uv_fs_poll_t *handle,
                              int status,
                              const uv_stat_t *prev,
                              const uv_stat_t *curr);

/** Called with the addresses, which `uv_freeaddrinfo` releases, or with an error. */
typedef void (*uv_getaddrinfo_cb)(uv_getaddrinfo_t *req, int status, struct addrinfo *res);

/** Called with the names, which live as long as the request, or with an error. */
typedef void (*uv_getnameinfo_cb)(uv_getnameinfo_t *req,
                                  int status,
                                  const char *hostname,
                                  const char *service);

/** Called on each turn while an idle handle is active. */
typedef void (*uv_idle_cb)(uv_idle_t *handle);

/** Names a pointer of which each thread has its own. */
typedef pthread_key_t uv_key_t;

/** Works as `malloc` does. */
typedef void *(*uv_malloc_func)(size_t size);

/** A lock that one thread holds at a time. */
typedef pthread_mutex_t uv_mutex_t;

/** Remembers whether a function has run. It starts as `UV_ONCE_INIT`. */
typedef pthread_once_t uv_once_t;

/** Called with the `uv_poll_event`s that are ready, or with an error, which stops the handle. */
typedef void (*uv_poll_cb)(uv_poll_t *handle, int status, int events);

/** Called on each turn while a prepare handle is active. */
typedef void (*uv_prepare_cb)(uv_prepare_t *handle);

/** Called once the buffer is full of random bytes, or with an error. */
typedef void (*uv_random_cb)(uv_random_t *req, int status, void *buf, size_t buflen);

/**
 * Hands the buffer back with the number of bytes in it, 0 for none yet, or an error such as
 * `UV_EOF`.
 */
typedef void (*uv_read_cb)(uv_stream_t *stream, ssize_t nread, const uv_buf_t *buf);

/** Works as `realloc` does. */
typedef void *(*uv_realloc_func)(void *ptr, size_t size);

/** A lock that many readers, or one writer, hold at a time. */
typedef pthread_rwlock_t uv_rwlock_t;

/** A count that threads wait on while it is 0. */
typedef sem_t uv_sem_t;

/** Called once the writing side is shut down, or with the reason that it was not. */
typedef void (*uv_shutdown_cb)(uv_shutdown_t *req, int status);

/** Called on the loop's thread, once for each time that the signal was caught. */
typedef void (*uv_signal_cb)(uv_signal_t *handle, int signum);

/** What a new thread runs. */
typedef void (*uv_thread_cb)(void *arg);

/** Names a thread. As in C, it is joined or detached once, and not used after it is gone. */
typedef pthread_t uv_thread_t;

/** Called when a timer is due. */
typedef void (*uv_timer_cb)(uv_timer_t *handle);

/**
 * Hands the buffer back with the size and sender of a datagram, or with an error. No bytes and no
 * sender means that nothing more has arrived.
 */
typedef void (*uv_udp_recv_cb)(uv_udp_t *handle,
                               ssize_t nread,
                               const uv_buf_t *buf,
                               const struct sockaddr *addr,
                               unsigned int flags);

/** Called once a datagram has been handed to the kernel, or with the reason that it was not. */
typedef void (*uv_udp_send_cb)(uv_udp_send_t *req, int status);

/** Called by `uv_walk` for each handle. */
typedef void (*uv_walk_cb)(uv_handle_t *handle, void *arg);

/** Does the work, on a pool thread. */
typedef void (*uv_work_cb)(uv_work_t *req);

/** Called once a write has been handed to the kernel, has failed or has been cancelled. */
typedef void (*uv_write_cb)(uv_write_t *req, int status);

/** The descriptor of a handle. */
struct uv__io_s {
  /** The library's own. */
  void *state[6];
  /** The descriptor, or -1. */
  int fd;
};

/** An object's place in at most one list. */
struct uv__queue {
  struct uv__queue *next;
  struct uv__queue *prev;
};

#define UV_HANDLE_FIELDS \
  /** The user's own pointer. The library never changes it. */ \
  void *data; \
  /** The loop that the handle belongs to. */ \
  uv_loop_t *loop; \
  /** Which type of handle this is. */ \
  uv_handle_type type; \
  /** What `uv_close` was given. */ \
  uv_close_cb close_cb; \
  /** The handle's place among the loop's. */ \
  struct uv__queue handle_queue; \
  /** Unused. */ \
  union { \
    /** Unused. */ \
    int fd; \
    /** Unused. */ \
    void *reserved[4]; \
  } u; \
  /** The library's own. */ \
  void *next_closing; \
  /** The handle's state, in libuv's bits. */ \
  unsigned int flags;

/** What every handle starts with. */
struct uv_handle_s {
  UV_HANDLE_FIELDS
};

/** Lets any thread have a callback run on the loop's. */
struct uv_async_s {
  UV_HANDLE_FIELDS
  /** What `uv_async_init` was given. */
  uv_async_cb async_cb;
  /** The library's own. */
  void *note[3];
};

/** A run of the caller's bytes, laid out as `struct iovec` is. */
struct uv_buf_t {
  /** The first byte. */
  char *base;
  /** How many bytes there are. */
  size_t len;
};

/** Runs its callback once a turn, just after the loop polls. */
struct uv_check_s {
  UV_HANDLE_FIELDS
  /** The library's own. */
  void *state[3];
};

#define UV_REQ_FIELDS \
  /** The user's own pointer. The library never changes it. */ \
  void *data; \
  /** Which type of request this is. */ \
  uv_req_type type; \
  /** The library's own. */ \
  void *reserved[6];

/** What every request starts with. */
struct uv_req_s {
  UV_REQ_FIELDS
};

/** A request to connect a stream. */
struct uv_connect_s {
  UV_REQ_FIELDS
  /** The callback. */
  uv_connect_cb cb;
  /** The stream that is connecting. */
  uv_stream_t *handle;
  /** The library's own. */
  void *unused[2];
};

/** How a processor has spent its time since the machine started, in milliseconds. */
struct uv_cpu_times_s {
  /** Running programs. */
  uint64_t user;
  /** Running programs of lowered priority. */
  uint64_t nice;
  /** Running the kernel. */
  uint64_t sys;
  /** Doing nothing. */
  uint64_t idle;
  /** Serving interrupts. */
  uint64_t irq;
};

/** One logical processor. */
struct uv_cpu_info_s {
  /** What its maker calls it, or "unknown". */
  const char *model;
  /** Its present clock in MHz, or 0 if that is unknown. */
  int speed;
  /** How it has spent its time. */
  struct uv_cpu_times_s cpu_times;
};

/** An open folder. */
struct uv_dir_s {
  /** The user's array for `uv_fs_readdir` to fill. */
  uv_dirent_t *dirents;
  /** How many entries that has room for. */
  size_t nentries;
  /** The library's own. */
  void *reserved[4];
  /** The library's own. */
  void *unused;
};

/** One name in a folder. */
struct uv_dirent_s {
  /** The name, good until the request is cleaned up. */
  const char *name;
  /** What it is a name of. */
  uv_dirent_type_t type;
};

/** One environment variable. */
struct uv_env_item_s {
  /** Its name. */
  char *name;
  /** Its value. */
  char *value;
};

/** Watches a file or folder for changes. */
struct uv_fs_event_s {
  UV_HANDLE_FIELDS
  /** What `uv_fs_event_start` was given; NULL while stopped. */
  const char *path;
  /** The callback. */
  uv_fs_event_cb cb;
  /** The library's own. */
  void *session[3];
};

/** Watches a path by polling it, which works on any file system. */
struct uv_fs_poll_s {
  UV_HANDLE_FIELDS
  /** The library's own. */
  void *spells;
};

/** A request to the file system. */
struct uv_fs_s {
  UV_REQ_FIELDS
  /** Which call made it. */
  uv_fs_type fs_type;
  /** The loop that gets the result. */
  uv_loop_t *loop;
  /** The callback; NULL for a call that is done at once. */
  uv_fs_cb cb;
  /** The call's result, or an error. */
  ssize_t result;
  /** What the call made, where it makes something. */
  void *ptr;
  /** The call's path. */
  const char *path;
  /** What a stat call found. */
  uv_stat_t statbuf;
  /** The call's second path. */
  const char *new_path;
  /** The library's own. */
  void *copies[2];
  /** The buffers of a read or write that is under way. */
  uv_buf_t *bufs;
  /** The library's own. */
  void *state[17];
};

/** A request for the addresses of a name. */
struct uv_getaddrinfo_s {
  UV_REQ_FIELDS
  /** The loop that gets the result. */
  uv_loop_t *loop;
  /** The library's own. */
  void *query[9];
  /** The addresses that were found. */
  struct addrinfo *addrinfo;
  /** The library's own. */
  void *result;
};

/** A request for the names of an address. */
struct uv_getnameinfo_s {
  UV_REQ_FIELDS
  /** The loop that gets the result. */
  uv_loop_t *loop;
  /** The library's own. */
  void *query[22];
  /** What `uv_getnameinfo` was given. */
  int flags;
  /** The host's name. */
  char host[NI_MAXHOST];
  /** The service's name. */
  char service[NI_MAXSERV];
  /** The library's own. */
  void *result;
};

/** A group of users. */
struct uv_group_s {
  /** The group's name. */
  char *groupname;
  /** The group's id. */
  unsigned long gid;
  /** The names of its members, followed by NULL. */
  char **members;
};

/** Runs its callback once a turn, and keeps the loop from sleeping. */
struct uv_idle_s {
  UV_HANDLE_FIELDS
  /** The library's own. */
  void *state[3];
};

/** One IP address of a network interface. */
struct uv_interface_address_s {
  /** The interface's name. */
  char *name;
  /** Its hardware address, or zeros. */
  char phys_addr[6];
  /** 1 for a loopback interface, and otherwise 0. */
  int is_internal;
  /** The address. */
  union {
    /** The address, if its family is `AF_INET`. */
    struct sockaddr_in address4;
    /** The address, if its family is `AF_INET6`. */
    struct sockaddr_in6 address6;
  } address;
  /** The netmask that goes with it. */
  union {
    /** The netmask, if its family is `AF_INET`. */
    struct sockaddr_in netmask4;
    /** The netmask, if its family is `AF_INET6`. */
    struct sockaddr_in6 netmask6;
  } netmask;
};

/** A shared library. */
typedef struct {
  /** What `dlopen` gave, or NULL. */
  void *handle;
  /** Why the last call failed, or NULL. */
  char *errmsg;
} uv_lib_t;

/** An event loop. One thread at a time may use it and its handles. */
struct uv_loop_s {
  /** The user's own pointer. The library never changes it. */
  void *data;
  /** How many handles are active and referenced. */
  unsigned int active_handles;
  /** Every handle that has not finished closing. */
  struct uv__queue handle_queue;
  /** The requests whose callbacks have yet to run. */
  union { void *unused; unsigned int count; } active_reqs;
  /** The library's own. */
  void *internal_fields;
  /** Set by `uv_stop`. */
  unsigned int stop_flag;
  /** The library's own. */
  void *state[94];
  /**
   * Unused. The size of libuv's loop follows that of a mutex, which differs between processors.
   */
  uv_mutex_t padding;
};

/** A loop's counters. */
struct uv_metrics_s {
  /** Turns so far. */
  uint64_t loop_count;
  /** Events that the poll phase has handled. */
  uint64_t events;
  /** Those of them that were ready before the loop looked. */
  uint64_t events_waiting;
  /** Unused. */
  uint64_t *reserved[13];
};

/** A user's account. */
struct uv_passwd_s {
  /** The name that the user logs in with. */
  char *username;
  /** The user's id. */
  unsigned long uid;
  /** The id of the user's primary group. */
  unsigned long gid;
  /** The path of the user's shell. */
  char *shell;
  /** The path of the user's home folder. */
  char *homedir;
};

#define UV_STREAM_FIELDS \
  /** The bytes that have been given to `uv_write` and not yet to the kernel. */ \
  size_t write_queue_size; \
  /** What `uv_read_start` was given. */ \
  uv_alloc_cb alloc_cb; \
  /** What `uv_read_start` was given. */ \
  uv_read_cb read_cb; \
  /** The library's own. */ \
  void *requests[2]; \
  /** The descriptor. */ \
  uv__io_t io_watcher; \
  /** The library's own. */ \
  void *state[7];

/** What TCP, pipe and terminal handles start with. */
struct uv_stream_s {
  UV_HANDLE_FIELDS
  UV_STREAM_FIELDS
};

/** A local socket, a pipe or a FIFO. */
struct uv_pipe_s {
  UV_HANDLE_FIELDS
  UV_STREAM_FIELDS
  /** Whether handles can be sent over it. */
  int ipc;
  /** The path that it is bound to, which closing it removes. */
  const char *pipe_fname;
};

/** Watches a descriptor that the user owns. */
struct uv_poll_s {
  UV_HANDLE_FIELDS
  /** What `uv_poll_start` was given. */
  uv_poll_cb poll_cb;
  /** The descriptor. */
  uv__io_t io_watcher;
};

/** Runs its callback once a turn, just before the loop polls. */
struct uv_prepare_s {
  UV_HANDLE_FIELDS
  /** The library's own. */
  void *state[3];
};

/** What `uv_spawn` is to run, and how. */
struct uv_process_options_s {
  /** Called when the child has ended. May be NULL. */
  uv_exit_cb exit_cb;
  /** A path, or a name to look for in the child's `PATH`. */
  const char *file;
  /** The child's `argv`, which ends with NULL. */
  char **args;
  /** Its environment, which ends with NULL; NULL for ours. */
  char **env;
  /** Its working folder; NULL for ours. */
  const char *cwd;
  /** Any `uv_process_flags`. */
  unsigned int flags;
  /** How many entries `stdio` has. */
  int stdio_count;
  /** Its descriptors, from 0 on. */
  uv_stdio_container_t *stdio;
  /** Its user, with `UV_PROCESS_SETUID`. */
  uv_uid_t uid;
  /** Its group, with `UV_PROCESS_SETGID`. */
  uv_gid_t gid;
};

/** A child process. */
struct uv_process_s {
  UV_HANDLE_FIELDS
  /** What the options gave. */
  uv_exit_cb exit_cb;
  /** The child's id; 0 if it was never started. */
  int pid;
  /** The library's own. */
  void *state[3];
};

/** A request for random bytes. */
struct uv_random_s {
  UV_REQ_FIELDS
  /** The loop that gets the result. */
  uv_loop_t *loop;
  /** The library's own. */
  void *state[9];
};

/** A length of time in seconds and microseconds. */
typedef struct {
  /** Whole seconds. */
  long tv_sec;
  /** Microseconds past those. */
  long tv_usec;
} uv_timeval_t;

/** The resources that a process or a thread has used. */
typedef struct {
  /** Processor time spent in the program. */
  uv_timeval_t ru_utime;
  /** Processor time spent in the kernel. */
  uv_timeval_t ru_stime;
  /** The most memory that was resident at once, in KiB. */
  uint64_t ru_maxrss;
  /** Shared memory, summed over time. Linux leaves it 0. */
  uint64_t ru_ixrss;
  /** Private data, summed over time. Linux leaves it 0. */
  uint64_t ru_idrss;
  /** Stack, summed over time. Linux leaves it 0. */
  uint64_t ru_isrss;
  /** Page faults that needed no I/O. */
  uint64_t ru_minflt;
  /** Page faults that needed I/O. */
  uint64_t ru_majflt;
  /** Times swapped out. Linux leaves it 0. */
  uint64_t ru_nswap;
  /** Blocks read from storage. */
  uint64_t ru_inblock;
  /** Blocks written to storage. */
  uint64_t ru_oublock;
  /** Messages sent to other processes. Linux leaves it 0. */
  uint64_t ru_msgsnd;
  /** Messages received from other processes. Linux leaves it 0. */
  uint64_t ru_msgrcv;
  /** Signals delivered. Linux leaves it 0. */
  uint64_t ru_nsignals;
  /** Times it gave up the processor to wait. */
  uint64_t ru_nvcsw;
  /** Times the processor was taken from it. */
  uint64_t ru_nivcsw;
} uv_rusage_t;

/** A request to shut down the writing side of a stream. */
struct uv_shutdown_s {
  UV_REQ_FIELDS
  /** The stream. */
  uv_stream_t *handle;
  /** The callback. */
  uv_shutdown_cb cb;
};

/** Watches for a signal. */
struct uv_signal_s {
  UV_HANDLE_FIELDS
  /** What `uv_signal_start` was given. */
  uv_signal_cb signal_cb;
  /** The signal, or 0 while stopped. */
  int signum;
  /** The library's own. */
  void *state[5];
};

/** What `statfs` says of a file system. */
struct uv_statfs_s {
  /** Its magic number. */
  uint64_t f_type;
  /** The best size for reads and writes. */
  uint64_t f_bsize;
  /** Its blocks. */
  uint64_t f_blocks;
  /** Its free blocks. */
  uint64_t f_bfree;
  /** Those that any user may have. */
  uint64_t f_bavail;
  /** How many files it has room for. */
  uint64_t f_files;
  /** How many more. */
  uint64_t f_ffree;
  /** The size of a block. */
  uint64_t f_frsize;
  /** Zero. */
  uint64_t f_spare[3];
};

/** One of a child's descriptors. */
struct uv_stdio_container_s {
  /** What it is to be. */
  uv_stdio_flags flags;
  /** What it comes from. */
  union {
    /** A stream. */
    uv_stream_t *stream;
    /** A descriptor. */
    int fd;
  } data;
};

/** A TCP connection or listener. */
struct uv_tcp_s {
  UV_HANDLE_FIELDS
  UV_STREAM_FIELDS
};

/** How `uv_thread_create_ex` sets up a thread. */
struct uv_thread_options_s {
  /** Some of `uv_thread_create_flags`. */
  unsigned int flags;
  /** The size of the stack in bytes, or 0 for the default. */
  size_t stack_size;
};

/** Runs its callback after a delay, once or again and again. */
struct uv_timer_s {
  UV_HANDLE_FIELDS
  /** The library's own. */
  void *state[7];
};

/** A time in seconds and nanoseconds. */
typedef struct {
  /** Whole seconds. */
  int64_t tv_sec;
  /** Nanoseconds past those. */
  int32_t tv_nsec;
} uv_timespec64_t;

/** A time in seconds and microseconds. */
typedef struct {
  /** Whole seconds. */
  int64_t tv_sec;
  /** Microseconds past those. */
  int32_t tv_usec;
} uv_timeval64_t;

/** A terminal. */
struct uv_tty_s {
  UV_HANDLE_FIELDS
  UV_STREAM_FIELDS
  /** The library's own. */
  void *terminal[8];
};

/** A request to send a datagram. */
struct uv_udp_send_s {
  UV_REQ_FIELDS
  /** The socket. */
  uv_udp_t *handle;
  /** The callback. */
  uv_udp_send_cb cb;
  /** The library's own. */
  void *state[30];
};

/** A UDP socket. */
struct uv_udp_s {
  UV_HANDLE_FIELDS
  /** The bytes of the sends whose callbacks have yet to run. */
  size_t send_queue_size;
  /** How many such sends there are. */
  size_t send_queue_count;
  /** The library's own. */
  void *receiver[2];
  /** The descriptor. */
  uv__io_t io_watcher;
  /** The library's own. */
  void *state[4];
};

/** The names of the operating system, each NUL-terminated. */
struct uv_utsname_s {
  /** The kernel's name, such as "Linux". */
  char sysname[256];
  /** The kernel's release, such as "6.1.0". */
  char release[256];
  /** How and when the kernel was built. */
  char version[256];
  /** The kind of processor, such as "x86_64". */
  char machine[256];
};

/** A function to run on the thread pool. */
struct uv_work_s {
  UV_REQ_FIELDS
  /** The loop that gets the result. */
  uv_loop_t *loop;
  /** What runs on the pool. */
  uv_work_cb work_cb;
  /** What runs afterwards. */
  uv_after_work_cb after_work_cb;
  /** The library's own. */
  void *unused[5];
};

/** A request to write to a stream. */
struct uv_write_s {
  UV_REQ_FIELDS
  /** What `uv_write` was given. */
  uv_write_cb cb;
  /** The handle to send along, until it has gone. */
  uv_stream_t *send_handle;
  /** The stream that is written to. */
  uv_stream_t *handle;
  /** The library's own. */
  void *state[13];
};

/** Room for any handle. */
union uv_any_handle {
  uv_async_t async;
  uv_check_t check;
  uv_fs_event_t fs_event;
  uv_fs_poll_t fs_poll;
  uv_handle_t handle;
  uv_idle_t idle;
  uv_pipe_t pipe;
  uv_poll_t poll;
  uv_prepare_t prepare;
  uv_process_t process;
  uv_stream_t stream;
  uv_tcp_t tcp;
  uv_timer_t timer;
  uv_tty_t tty;
  uv_udp_t udp;
  uv_signal_t signal;
};

/** Room for any request. */
union uv_any_req {
  uv_req_t req;
  uv_connect_t connect;
  uv_write_t write;
  uv_shutdown_t shutdown;
  uv_udp_send_t udp_send;
  uv_fs_t fs;
  uv_work_t work;
  uv_getaddrinfo_t getaddrinfo;
  uv_getnameinfo_t getnameinfo;
  uv_random_t random;
};

/** Lets `#ifdef` find this option of `uv_loop_configure`. */
#define UV_LOOP_USE_IO_URING_SQPOLL UV_LOOP_USE_IO_URING_SQPOLL

/** As a time for `uv_fs_utime`: the present. */
#define UV_FS_UTIME_NOW (INFINITY)
/** As a time for `uv_fs_utime`: whatever the file has. */
#define UV_FS_UTIME_OMIT (NAN)

/** Flags of `uv_fs_symlink`, which mean something only on Windows. */
#define UV_FS_SYMLINK_DIR 1
#define UV_FS_SYMLINK_JUNCTION 2

/* ----------------------------------------------------------------------------------------------
 * IP addresses to and from text.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a socket address from a port and an IPv4 address such as "127.0.0.1". */
UV_EXTERN int uv_ip4_addr(const char *ip, int port, struct sockaddr_in *addr);

/**
 * Makes a socket address from a port and an IPv6 address such as "fe80::1%eth0". A zone that names
 * no interface is ignored.
 */
UV_EXTERN int uv_ip6_addr(const char *ip, int port, struct sockaddr_in6 *addr);

/**
 * Stores the text of an IPv4 socket address, without its port. Returns `UV_ENOSPC` if that and a
 * NUL do not fit.
 */
UV_EXTERN int uv_ip4_name(const struct sockaddr_in *src, char *dst, size_t size);

/**
 * Stores the text of an IPv6 socket address, without its port or zone. Returns `UV_ENOSPC` if that
 * and a NUL do not fit.
 */
UV_EXTERN int uv_ip6_name(const struct sockaddr_in6 *src, char *dst, size_t size);

/**
 * As `uv_ip4_name` or `uv_ip6_name`, by the family of `src`. Any other gives `UV_EAFNOSUPPORT`.
 */
UV_EXTERN int uv_ip_name(const struct sockaddr *src, char *dst, size_t size);

/**
 * Stores the text of the 4 bytes of an `AF_INET` address, or the 16 of an `AF_INET6` one. Returns
 * `UV_ENOSPC` if that and a NUL do not fit.
 */
UV_EXTERN int uv_inet_ntop(int af, const void *src, char *dst, size_t size);

/**
 * Stores the 4 bytes of an `AF_INET` address, or the 16 of an `AF_INET6` one, given as text. The
 * zone of an IPv6 address is ignored.
 */
UV_EXTERN int uv_inet_pton(int af, const char *src, void *dst);

/* ----------------------------------------------------------------------------------------------
 * The replaceable allocator.
 * ---------------------------------------------------------------------------------------------- */

/** Makes the library take its memory from these functions. Returns `UV_EINVAL` if any is NULL. */
UV_EXTERN
int uv_replace_allocator(uv_malloc_func malloc_func,
                         uv_realloc_func realloc_func,
                         uv_calloc_func calloc_func,
                         uv_free_func free_func);

/* ----------------------------------------------------------------------------------------------
 * Shared libraries.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Loads a shared library; with a NULL `filename`, refers to the program itself. Returns 0, or -1
 * with the reason in `uv_dlerror`. Call `uv_dlclose` in either case.
 */
UV_EXTERN int uv_dlopen(const char *filename, uv_lib_t *lib);

/** Unloads the library, and frees the text of its last error. */
UV_EXTERN void uv_dlclose(uv_lib_t *lib);

/**
 * Stores the address of a symbol, which may rightly be NULL. Returns 0, or -1 with the reason in
 * `uv_dlerror`.
 */
UV_EXTERN int uv_dlsym(uv_lib_t *lib, const char *name, void **ptr);

/**
 * Returns why `uv_dlopen` or `uv_dlsym` last failed, or "no error". The text is good until the
 * next call on `lib`.
 */
UV_EXTERN const char *uv_dlerror(const uv_lib_t *lib);

/* ----------------------------------------------------------------------------------------------
 * Looking up names and addresses.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Finds the addresses of a host, a service or both, on the pool. A name outside ASCII is converted
 * as IDNA says. With no callback it works at once, and the answer is in the request's `addrinfo`.
 */
UV_EXTERN
int uv_getaddrinfo(uv_loop_t *loop,
                   uv_getaddrinfo_t *req,
                   uv_getaddrinfo_cb getaddrinfo_cb,
                   const char *node,
                   const char *service,
                   const struct addrinfo *hints);

/** Frees the answer of `uv_getaddrinfo`. */
UV_EXTERN void uv_freeaddrinfo(struct addrinfo *ai);

/**
 * Finds the host and service names of an address, on the pool. With no callback it works at once,
 * and the names are in the request's `host` and `service`.
 */
UV_EXTERN
int uv_getnameinfo(uv_loop_t *loop,
                   uv_getnameinfo_t *req,
                   uv_getnameinfo_cb getnameinfo_cb,
                   const struct sockaddr *addr,
                   int flags);

/* ----------------------------------------------------------------------------------------------
 * The surroundings of the process: its variables, its folders and its user.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Stores a copy of every environment variable, and their number. Free the copy with
 * `uv_os_free_environ`. No other thread may change the environment meanwhile.
 */
UV_EXTERN int uv_os_environ(uv_env_item_t **envitems, int *count);

/** Frees what `uv_os_environ` gave. */
UV_EXTERN void uv_os_free_environ(uv_env_item_t *envitems, int count);

/**
 * Stores the value of an environment variable, and its length in `size`. Returns `UV_ENOENT` if it
 * is not set, or `UV_ENOBUFS` with the size that is needed, NUL included.
 */
UV_EXTERN int uv_os_getenv(const char *name, char *buffer, size_t *size);

/** Adds or replaces an environment variable. */
UV_EXTERN int uv_os_setenv(const char *name, const char *value);

/** Removes an environment variable. One that is not set is no error. */
UV_EXTERN int uv_os_unsetenv(const char *name);

/**
 * Stores the home folder: `HOME` if that is set, or else the one in the effective user's account.
 * `size` works as in `uv_os_getenv`.
 */
UV_EXTERN int uv_os_homedir(char *buffer, size_t *size);

/**
 * Stores the folder for temporary files: the first of `TMPDIR`, `TMP`, `TEMP` and `TEMPDIR` that
 * is set, less a final slash, or else "/tmp". `size` works as in `uv_os_getenv`.
 */
UV_EXTERN int uv_os_tmpdir(char *buffer, size_t *size);

/** Stores the path of the working folder. `size` works as in `uv_os_getenv`. */
UV_EXTERN int uv_cwd(char *buffer, size_t *size);

/** Changes the working folder of the process. */
UV_EXTERN int uv_chdir(const char *dir);

/** Stores the account of the effective user. Free it with `uv_os_free_passwd`. */
UV_EXTERN int uv_os_get_passwd(uv_passwd_t *pwd);

/**
 * Stores the account of the user `uid`, or returns `UV_ENOENT`. Free it with `uv_os_free_passwd`.
 */
UV_EXTERN int uv_os_get_passwd2(uv_passwd_t *pwd, uv_uid_t uid);

/** Frees the strings of an account, and sets them to NULL. */
UV_EXTERN void uv_os_free_passwd(uv_passwd_t *pwd);

/** Stores the group `gid`, or returns `UV_ENOENT`. Free it with `uv_os_free_group`. */
UV_EXTERN int uv_os_get_group(uv_group_t *grp, uv_uid_t gid);

/** Frees the name and the members of a group, and sets them to NULL. */
UV_EXTERN void uv_os_free_group(uv_group_t *grp);

/* ----------------------------------------------------------------------------------------------
 * The names and messages of error codes.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Returns the message for an error code. The text stays valid for ever, so each unknown code that
 * is asked about costs a few bytes, once.
 */
UV_EXTERN const char *uv_strerror(int err);

/** Stores as much of the message for an error code as fits with a NUL, and returns `buf`. */
UV_EXTERN char *uv_strerror_r(int err, char *buf, size_t buflen);

/**
 * Returns the name of an error code, such as "EINVAL". The text lasts as that of `uv_strerror`
 * does.
 */
UV_EXTERN const char *uv_err_name(int err);

/** Stores as much of the name of an error code as fits with a NUL, and returns `buf`. */
UV_EXTERN char *uv_err_name_r(int err, char *buf, size_t buflen);

/**
 * Returns the error code for a value of `errno`. One that is already a code is returned as it is.
 */
UV_EXTERN int uv_translate_sys_error(int sys_errno);

/* ----------------------------------------------------------------------------------------------
 * `uv_loop_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a loop. Its `data` is left as it is. */
UV_EXTERN int uv_loop_init(uv_loop_t *loop);

/** The process's own loop, made on first use; NULL if that fails. Not thread-safe. */
UV_EXTERN uv_loop_t *uv_default_loop(void);

/** Releases a loop's resources. Gives `UV_EBUSY` while any handle or request is left. */
UV_EXTERN int uv_loop_close(uv_loop_t *loop);

/** Allocates and makes a loop; NULL on failure. New code should use `uv_loop_init`. */
UV_EXTERN uv_loop_t *uv_loop_new(void);

/** Closes and frees a loop. One that is still in use is left alone. */
UV_EXTERN void uv_loop_delete(uv_loop_t *loop);

/** The size of a `uv_loop_t`. */
UV_EXTERN size_t uv_loop_size(void);

/** Sets an option. An unknown one gives `UV_ENOSYS`. */
UV_EXTERN int uv_loop_configure(uv_loop_t *loop, uv_loop_option option, ...);

/**
 * Gives a loop kernel objects of its own. A forked child must call it before it uses the loop.
 */
UV_EXTERN int uv_loop_fork(uv_loop_t *loop);

/** Runs the loop, and returns non-zero if it is still alive. A callback may call it again. */
UV_EXTERN int uv_run(uv_loop_t *loop, uv_run_mode mode);

/** Makes the current or the next `uv_run` return after its turn, without sleeping. */
UV_EXTERN void uv_stop(uv_loop_t *loop);

/** Whether any referenced active handle, request or closing handle is left. */
UV_EXTERN int uv_loop_alive(const uv_loop_t *loop);

/** The loop's time in milliseconds, as of its last look at the clock. */
UV_EXTERN uint64_t uv_now(const uv_loop_t *loop);

/** Has the loop look at the clock now. */
UV_EXTERN void uv_update_time(uv_loop_t *loop);

/** A descriptor that is readable whenever the loop has events, for a host loop to poll. */
UV_EXTERN int uv_backend_fd(const uv_loop_t *loop);

/** How many milliseconds a host loop may wait before it runs this one; -1 for no limit. */
UV_EXTERN int uv_backend_timeout(const uv_loop_t *loop);

/** Calls `walk_cb` with each of the loop's handles and `arg`, oldest first. */
UV_EXTERN void uv_walk(uv_loop_t *loop, uv_walk_cb walk_cb, void *arg);

/** The loop's `data`. */
UV_EXTERN void *uv_loop_get_data(const uv_loop_t *loop);

/** Sets the loop's `data`, before or after `uv_loop_init`. */
UV_EXTERN void uv_loop_set_data(uv_loop_t *loop, void *data);

/** Copies the loop's counters. */
UV_EXTERN int uv_metrics_info(uv_loop_t *loop, uv_metrics_t *metrics);

/**
 * The nanoseconds that the loop has spent waiting since `UV_METRICS_IDLE_TIME` was set. Any thread
 * may call it.
 */
UV_EXTERN uint64_t uv_metrics_idle_time(uv_loop_t *loop);

/* ----------------------------------------------------------------------------------------------
 * The `uv_fs_` calls.
 *
 * With a callback each returns 0 and works on the pool. Without one it works at once, needs no
 * loop, and returns its result. Either way `uv_fs_req_cleanup` frees what the request holds.
 * ---------------------------------------------------------------------------------------------- */

/** Opens a file, close-on-exec. The result is its descriptor. */
UV_EXTERN
int uv_fs_open(uv_loop_t *loop,
               uv_fs_t *req,
               const char *path,
               int flags,
               int mode,
               uv_fs_cb cb);

/** Closes a descriptor. */
UV_EXTERN int uv_fs_close(uv_loop_t *loop, uv_fs_t *req, int file, uv_fs_cb cb);

/**
 * Reads once, at `offset` or at the file's position if that is negative. The result is the number
 * of bytes, 0 at the end.
 */
UV_EXTERN
int uv_fs_read(uv_loop_t *loop,
               uv_fs_t *req,
               int file,
               const uv_buf_t *bufs,
               unsigned int nbufs,
               int64_t offset,
               uv_fs_cb cb);

/**
 * Writes all of `bufs`, at `offset` or at the file's position if that is negative. The result is
 * the number of bytes, which is short only if an error cut in.
 */
UV_EXTERN
int uv_fs_write(uv_loop_t *loop,
                uv_fs_t *req,
                int file,
                const uv_buf_t *bufs,
                unsigned int nbufs,
                int64_t offset,
                uv_fs_cb cb);

/** Copies up to `length` bytes from `in_offset` on. The result is the number copied. */
UV_EXTERN
int uv_fs_sendfile(uv_loop_t *loop,
                   uv_fs_t *req,
                   int out_fd,
                   int in_fd,
                   int64_t in_offset,
                   size_t length,
                   uv_fs_cb cb);

/** Copies a file with its permissions. A copy that fails half way is removed. */
UV_EXTERN
int uv_fs_copyfile(uv_loop_t *loop,
                   uv_fs_t *req,
                   const char *path,
                   const char *new_path,
                   int flags,
                   uv_fs_cb cb);

/** Puts the metadata of the file that `path` leads to in `statbuf`. */
UV_EXTERN int uv_fs_stat(uv_loop_t *loop, uv_fs_t *req, const char *path, uv_fs_cb cb);

/** As `uv_fs_stat`, for a symbolic link itself. */
UV_EXTERN int uv_fs_lstat(uv_loop_t *loop, uv_fs_t *req, const char *path, uv_fs_cb cb);

/** As `uv_fs_stat`, for an open file. */
UV_EXTERN int uv_fs_fstat(uv_loop_t *loop, uv_fs_t *req, int file, uv_fs_cb cb);

/** Points `ptr` at a `uv_statfs_t` for the file system that holds `path`. */
UV_EXTERN int uv_fs_statfs(uv_loop_t *loop, uv_fs_t *req, const char *path, uv_fs_cb cb);

/** Checks the real user's access to a file. */
UV_EXTERN int uv_fs_access(uv_loop_t *loop, uv_fs_t *req, const char *path, int mode, uv_fs_cb cb);

/** Sets a file's permissions. */
UV_EXTERN int uv_fs_chmod(uv_loop_t *loop, uv_fs_t *req, const char *path, int mode, uv_fs_cb cb);

/** Sets an open file's permissions. */
UV_EXTERN int uv_fs_fchmod(uv_loop_t *loop, uv_fs_t *req, int file, int mode, uv_fs_cb cb);

/** Sets a file's owner and group. -1 leaves either as it is. */
UV_EXTERN
int uv_fs_chown(uv_loop_t *loop,
                uv_fs_t *req,
                const char *path,
                uv_uid_t uid,
                uv_gid_t gid,
                uv_fs_cb cb);

/** As `uv_fs_chown`, for a symbolic link itself. */
UV_EXTERN
int uv_fs_lchown(uv_loop_t *loop,
                 uv_fs_t *req,
                 const char *path,
                 uv_uid_t uid,
                 uv_gid_t gid,
                 uv_fs_cb cb);

/** As `uv_fs_chown`, for an open file. */
UV_EXTERN
int uv_fs_fchown(uv_loop_t *loop,
                 uv_fs_t *req,
                 int file,
                 uv_uid_t uid,
                 uv_gid_t gid,
                 uv_fs_cb cb);

/**
 * Sets when a file was last read and written, in seconds since 1970. Either may be
 * `UV_FS_UTIME_NOW` or `UV_FS_UTIME_OMIT`.
 */
UV_EXTERN
int uv_fs_utime(uv_loop_t *loop,
                uv_fs_t *req,
                const char *path,
                double atime,
                double mtime,
                uv_fs_cb cb);

/** As `uv_fs_utime`, for a symbolic link itself. */
UV_EXTERN
int uv_fs_lutime(uv_loop_t *loop,
                 uv_fs_t *req,
                 const char *path,
                 double atime,
                 double mtime,
                 uv_fs_cb cb);

/** As `uv_fs_utime`, for an open file. */
UV_EXTERN
int uv_fs_futime(uv_loop_t *loop,
                 uv_fs_t *req,
                 int file,
                 double atime,
                 double mtime,
                 uv_fs_cb cb);

/** Sets an open file's size. */
UV_EXTERN int uv_fs_ftruncate(uv_loop_t *loop, uv_fs_t *req, int file, int64_t offset, uv_fs_cb cb);

/** Writes a file and its metadata to its device. */
UV_EXTERN int uv_fs_fsync(uv_loop_t *loop, uv_fs_t *req, int file, uv_fs_cb cb);

/** Writes a file's contents to its device. */
UV_EXTERN int uv_fs_fdatasync(uv_loop_t *loop, uv_fs_t *req, int file, uv_fs_cb cb);

/** Removes a name. */
UV_EXTERN int uv_fs_unlink(uv_loop_t *loop, uv_fs_t *req, const char *path, uv_fs_cb cb);

/** Moves a name, over any file that has the new one. */
UV_EXTERN
int uv_fs_rename(uv_loop_t *loop,
                 uv_fs_t *req,
                 const char *path,
                 const char *new_path,
                 uv_fs_cb cb);

/** Gives a file another name. */
UV_EXTERN
int uv_fs_link(uv_loop_t *loop,
               uv_fs_t *req,
               const char *path,
               const char *new_path,
               uv_fs_cb cb);

/** Makes `new_path` a symbolic link that holds `path`. The flags matter only on Windows. */
UV_EXTERN
int uv_fs_symlink(uv_loop_t *loop,
                  uv_fs_t *req,
                  const char *path,
                  const char *new_path,
                  int flags,
                  uv_fs_cb cb);

/** Points `ptr` at what a symbolic link holds. */
UV_EXTERN int uv_fs_readlink(uv_loop_t *loop, uv_fs_t *req, const char *path, uv_fs_cb cb);

/** Points `ptr` at the absolute path with no symbolic link, `.` or `..`. */
UV_EXTERN int uv_fs_realpath(uv_loop_t *loop, uv_fs_t *req, const char *path, uv_fs_cb cb);

/** Makes a folder. */
UV_EXTERN int uv_fs_mkdir(uv_loop_t *loop, uv_fs_t *req, const char *path, int mode, uv_fs_cb cb);

/**
 * Makes a folder with a new name, from a template that ends in `XXXXXX`. The name is in `path`.
 */
UV_EXTERN int uv_fs_mkdtemp(uv_loop_t *loop, uv_fs_t *req, const char *tpl, uv_fs_cb cb);

/** As `uv_fs_mkdtemp`, for a file. The result is its descriptor. */
UV_EXTERN int uv_fs_mkstemp(uv_loop_t *loop, uv_fs_t *req, const char *tpl, uv_fs_cb cb);

/** Removes an empty folder. */
UV_EXTERN int uv_fs_rmdir(uv_loop_t *loop, uv_fs_t *req, const char *path, uv_fs_cb cb);

/**
 * Lists a folder in order, without `.` and `..`, for `uv_fs_scandir_next`. The result is the
 * number of names. The flags are unused.
 */
UV_EXTERN
int uv_fs_scandir(uv_loop_t *loop,
                  uv_fs_t *req,
                  const char *path,
                  int flags,
                  uv_fs_cb cb);

/** Opens a folder, and points `ptr` at a `uv_dir_t` that only `uv_fs_closedir` frees. */
UV_EXTERN int uv_fs_opendir(uv_loop_t *loop, uv_fs_t *req, const char *path, uv_fs_cb cb);

/** Fills the `dirents` of `dir` with the next names. The result is their number, 0 at the end. */
UV_EXTERN int uv_fs_readdir(uv_loop_t *loop, uv_fs_t *req, uv_dir_t *dir, uv_fs_cb cb);

/** Closes a folder and frees `dir`. */
UV_EXTERN int uv_fs_closedir(uv_loop_t *loop, uv_fs_t *req, uv_dir_t *dir, uv_fs_cb cb);

/* ----------------------------------------------------------------------------------------------
 * `uv_fs_event_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a stopped file watcher. */
UV_EXTERN int uv_fs_event_init(uv_loop_t *loop, uv_fs_event_t *handle);

/**
 * Watches a file, or a folder and its entries. `flags` is a mask of `uv_fs_event_flags`. Gives
 * `UV_EINVAL` if the handle is active, and `UV_ENOSPC` at the user's limit of watches.
 */
UV_EXTERN
int uv_fs_event_start(uv_fs_event_t *handle,
                      uv_fs_event_cb cb,
                      const char *path,
                      unsigned int flags);

/** Stops the handle, if it is active. Its callback is not called again. */
UV_EXTERN int uv_fs_event_stop(uv_fs_event_t *handle);

/**
 * Stores the path that the handle was started with, and its length. Gives `UV_ENOBUFS` and the
 * size that is needed if it does not fit, and `UV_EINVAL` if the handle is stopped.
 */
UV_EXTERN int uv_fs_event_getpath(uv_fs_event_t *handle, char *buffer, size_t *size);

/* ----------------------------------------------------------------------------------------------
 * `uv_fs_poll_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a stopped file poller. */
UV_EXTERN int uv_fs_poll_init(uv_loop_t *loop, uv_fs_poll_t *handle);

/**
 * Reads the metadata of `path` on the thread pool every `interval` milliseconds, and calls back
 * when it has changed. An error is reported once, and polling goes on. Does nothing if the handle
 * is active.
 */
UV_EXTERN
int uv_fs_poll_start(uv_fs_poll_t *handle,
                     uv_fs_poll_cb poll_cb,
                     const char *path,
                     unsigned int interval);

/** Stops the handle, if it is active. Its callback is not called again. */
UV_EXTERN int uv_fs_poll_stop(uv_fs_poll_t *handle);

/**
 * Stores the path that the handle was started with, and its length. Gives `UV_ENOBUFS` and the
 * size that is needed if it does not fit, and `UV_EINVAL` if the handle is stopped.
 */
UV_EXTERN int uv_fs_poll_getpath(uv_fs_poll_t *handle, char *buffer, size_t *size);

/* ----------------------------------------------------------------------------------------------
 * `uv_fs_t`: reading its results, and cleaning it up.
 * ---------------------------------------------------------------------------------------------- */

/** Frees what a request that is over holds. It may be called again, and on NULL. */
UV_EXTERN void uv_fs_req_cleanup(uv_fs_t *req);

/** The next name that `uv_fs_scandir` found, or `UV_EOF`. */
UV_EXTERN int uv_fs_scandir_next(uv_fs_t *req, uv_dirent_t *ent);

/** The request's `fs_type`. */
UV_EXTERN uv_fs_type uv_fs_get_type(const uv_fs_t *req);

/** The request's `result`. */
UV_EXTERN ssize_t uv_fs_get_result(const uv_fs_t *req);

/** The `errno` of a request that failed. */
UV_EXTERN int uv_fs_get_system_error(const uv_fs_t *req);

/** The request's `ptr`. */
UV_EXTERN void *uv_fs_get_ptr(const uv_fs_t *req);

/** The request's `path`. */
UV_EXTERN const char *uv_fs_get_path(const uv_fs_t *req);

/** The request's `statbuf`. */
UV_EXTERN uv_stat_t *uv_fs_get_statbuf(uv_fs_t *req);

/* ----------------------------------------------------------------------------------------------
 * `uv_handle_t`, and what depends on a handle's type.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Stops a handle and closes its descriptor at once. Its requests are cancelled and `close_cb` runs
 * in the next close phase; only then may its memory be freed. A second call does nothing.
 */
UV_EXTERN void uv_close(uv_handle_t *handle, uv_close_cb close_cb);

/** Whether the handle has been started and not stopped. */
UV_EXTERN int uv_is_active(const uv_handle_t *handle);

/** Whether `uv_close` has been called. */
UV_EXTERN int uv_is_closing(const uv_handle_t *handle);

/** Makes the handle keep its loop alive while it is active, as a new one does. */
UV_EXTERN void uv_ref(uv_handle_t *handle);

/** Lets the loop end even though the handle is active. */
UV_EXTERN void uv_unref(uv_handle_t *handle);

/** Whether the handle keeps its loop alive while it is active. */
UV_EXTERN int uv_has_ref(const uv_handle_t *handle);

/** The size of a type of handle; `(size_t) -1` for an unknown one. */
UV_EXTERN size_t uv_handle_size(uv_handle_type type);

/** The name of a type of handle, such as "tcp"; NULL for an unknown one. */
UV_EXTERN const char *uv_handle_type_name(uv_handle_type type);

/** The handle's `type`. */
UV_EXTERN uv_handle_type uv_handle_get_type(const uv_handle_t *handle);

/** The handle's `loop`. */
UV_EXTERN uv_loop_t *uv_handle_get_loop(const uv_handle_t *handle);

/** The handle's `data`. */
UV_EXTERN void *uv_handle_get_data(const uv_handle_t *handle);

/** Sets the handle's `data`, before or after its init call. */
UV_EXTERN void uv_handle_set_data(uv_handle_t *handle, void *data);

/**
 * The descriptor of a stream, UDP or poll handle. Gives `UV_EBADF` if it has none or is closing.
 */
UV_EXTERN int uv_fileno(const uv_handle_t *handle, int *fd);

/** Sets the size of a socket's send buffer, or reads it if `*value` is 0. */
UV_EXTERN int uv_send_buffer_size(uv_handle_t *handle, int *value);

/** Sets the size of a socket's receive buffer, or reads it if `*value` is 0. */
UV_EXTERN int uv_recv_buffer_size(uv_handle_t *handle, int *value);

/**
 * Prints a line for each handle: whether it is referenced and active, its type and its address.
 * NULL stands for the default loop, and for `stderr`.
 */
UV_EXTERN void uv_print_all_handles(uv_loop_t *loop, FILE *stream);

/** As `uv_print_all_handles`, for the active handles only. */
UV_EXTERN void uv_print_active_handles(uv_loop_t *loop, FILE *stream);

/* ----------------------------------------------------------------------------------------------
 * `uv_idle_t`, `uv_prepare_t` and `uv_check_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a stopped idle handle. */
UV_EXTERN int uv_idle_init(uv_loop_t *loop, uv_idle_t *idle);

/**
 * Has `cb` run once a turn, and keeps the loop from sleeping. Does nothing if it is started
 * already.
 */
UV_EXTERN int uv_idle_start(uv_idle_t *idle, uv_idle_cb cb);

/** Stops the idle handle. */
UV_EXTERN int uv_idle_stop(uv_idle_t *idle);

/** Makes a stopped prepare handle. */
UV_EXTERN int uv_prepare_init(uv_loop_t *loop, uv_prepare_t *prepare);

/** Has `cb` run just before each poll. Does nothing if it is started already. */
UV_EXTERN int uv_prepare_start(uv_prepare_t *prepare, uv_prepare_cb cb);

/** Stops the prepare handle. */
UV_EXTERN int uv_prepare_stop(uv_prepare_t *prepare);

/** Makes a stopped check handle. */
UV_EXTERN int uv_check_init(uv_loop_t *loop, uv_check_t *check);

/** Has `cb` run just after each poll. Does nothing if it is started already. */
UV_EXTERN int uv_check_start(uv_check_t *check, uv_check_cb cb);

/** Stops the check handle. */
UV_EXTERN int uv_check_stop(uv_check_t *check);

/* ----------------------------------------------------------------------------------------------
 * What happens when the library is loaded, when the process forks, and when it exits.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Finishes queued user work and changes to files, ends the pool's threads and frees what the
 * library holds. The functions of `uv_replace_allocator` are never called afterwards. The library
 * must not be used again. It happens by itself at exit.
 */
UV_EXTERN void uv_library_shutdown(void);

/* ----------------------------------------------------------------------------------------------
 * Locks, and the other means by which threads wait for each other.
 * ---------------------------------------------------------------------------------------------- */

/** Sets up a mutex. */
UV_EXTERN int uv_mutex_init(uv_mutex_t *handle);

/** Sets up a mutex that the thread which holds it may lock again. */
UV_EXTERN int uv_mutex_init_recursive(uv_mutex_t *handle);

/** Ends the life of a mutex. */
UV_EXTERN void uv_mutex_destroy(uv_mutex_t *handle);

/** Waits for the mutex, and locks it. */
UV_EXTERN void uv_mutex_lock(uv_mutex_t *handle);

/** Locks the mutex, or returns `UV_EBUSY` at once. */
UV_EXTERN int uv_mutex_trylock(uv_mutex_t *handle);

/** Unlocks the mutex. */
UV_EXTERN void uv_mutex_unlock(uv_mutex_t *handle);

/** Sets up a lock for many readers or one writer. */
UV_EXTERN int uv_rwlock_init(uv_rwlock_t *rwlock);

/** Ends the life of a read-write lock. */
UV_EXTERN void uv_rwlock_destroy(uv_rwlock_t *rwlock);

/** Waits until no writer holds the lock, and takes it for reading. */
UV_EXTERN void uv_rwlock_rdlock(uv_rwlock_t *rwlock);

/** Takes the lock for reading, or returns `UV_EBUSY` at once. */
UV_EXTERN int uv_rwlock_tryrdlock(uv_rwlock_t *rwlock);

/** Gives up a hold for reading. */
UV_EXTERN void uv_rwlock_rdunlock(uv_rwlock_t *rwlock);

/** Waits until nobody holds the lock, and takes it for writing. */
UV_EXTERN void uv_rwlock_wrlock(uv_rwlock_t *rwlock);

/** Takes the lock for writing, or returns `UV_EBUSY` at once. */
UV_EXTERN int uv_rwlock_trywrlock(uv_rwlock_t *rwlock);

/** Gives up a hold for writing. */
UV_EXTERN void uv_rwlock_wrunlock(uv_rwlock_t *rwlock);

/** Sets up a semaphore whose count is `value`. */
UV_EXTERN int uv_sem_init(uv_sem_t *sem, unsigned int value);

/** Ends the life of a semaphore. */
UV_EXTERN void uv_sem_destroy(uv_sem_t *sem);

/** Adds one to the count. A signal handler may call this. */
UV_EXTERN void uv_sem_post(uv_sem_t *sem);

/** Waits until the count is above 0, and takes one from it. */
UV_EXTERN void uv_sem_wait(uv_sem_t *sem);

/** Takes one from the count, or returns `UV_EAGAIN` at once. */
UV_EXTERN int uv_sem_trywait(uv_sem_t *sem);

/** Sets up a condition variable. */
UV_EXTERN int uv_cond_init(uv_cond_t *cond);

/** Ends the life of a condition variable. */
UV_EXTERN void uv_cond_destroy(uv_cond_t *cond);

/** Wakes at least one thread that waits on the condition, if any does. */
UV_EXTERN void uv_cond_signal(uv_cond_t *cond);

/** Wakes every thread that waits on the condition. */
UV_EXTERN void uv_cond_broadcast(uv_cond_t *cond);

/** Unlocks `mutex`, waits to be woken, and locks it again. It may also wake for no reason. */
UV_EXTERN void uv_cond_wait(uv_cond_t *cond, uv_mutex_t *mutex);

/** As `uv_cond_wait`, but returns `UV_ETIMEDOUT` once `timeout` nanoseconds have passed. */
UV_EXTERN int uv_cond_timedwait(uv_cond_t *cond, uv_mutex_t *mutex, uint64_t timeout);

/** Sets up a barrier for `count` threads, which is at least 1. */
UV_EXTERN int uv_barrier_init(uv_barrier_t *barrier, unsigned int count);

/** Ends the life of a barrier. */
UV_EXTERN void uv_barrier_destroy(uv_barrier_t *barrier);

/**
 * Waits until all the threads have arrived. Returns 1 on one of them, which may then destroy the
 * barrier, and 0 on the others.
 */
UV_EXTERN int uv_barrier_wait(uv_barrier_t *barrier);

/**
 * Calls `callback` if this is the first use of `guard`. Any other caller waits until that call has
 * finished.
 */
UV_EXTERN void uv_once(uv_once_t *guard, void (*callback)(void));

/** Makes a key under which each thread keeps a pointer of its own, at first NULL. */
UV_EXTERN int uv_key_create(uv_key_t *key);

/** Gives the key back. What the pointers point to is left alone. */
UV_EXTERN void uv_key_delete(uv_key_t *key);

/** Returns the calling thread's pointer. */
UV_EXTERN void *uv_key_get(uv_key_t *key);

/** Sets the calling thread's pointer. */
UV_EXTERN void uv_key_set(uv_key_t *key, void *value);

/* ----------------------------------------------------------------------------------------------
 * The machine: its names, clocks, memory, processors and network interfaces.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Stores the machine's name, for which `UV_MAXHOSTNAMESIZE` bytes are enough. `size` works as in
 * `uv_os_getenv`.
 */
UV_EXTERN int uv_os_gethostname(char *buffer, size_t *size);

/** Stores the names of the operating system. After an error they are empty. */
UV_EXTERN int uv_os_uname(uv_utsname_t *buffer);

/** Returns nanoseconds since some point in the past, on a clock that is never set. */
UV_EXTERN uint64_t uv_hrtime(void);

/** Stores the time on a clock. Returns `UV_EFAULT` if `ts` is NULL. */
UV_EXTERN int uv_clock_gettime(uv_clock_id clock_id, uv_timespec64_t *ts);

/** Stores the time since 1970. */
UV_EXTERN int uv_gettimeofday(uv_timeval64_t *tv);

/** Stores the seconds since the machine started. */
UV_EXTERN int uv_uptime(double *uptime);

/** Stores the load over the last 1, 5 and 15 minutes. */
UV_EXTERN void uv_loadavg(double avg[3]);

/** Returns the bytes of memory that the machine has, or 0 if that is unknown. */
UV_EXTERN uint64_t uv_get_total_memory(void);

/**
 * Returns the bytes of memory that the machine could give without swapping, or 0 if that is
 * unknown.
 */
UV_EXTERN uint64_t uv_get_free_memory(void);

/**
 * Returns the lowest limit, in bytes, that its control group, `RLIMIT_AS` or `RLIMIT_DATA` puts on
 * this process: `UINT64_MAX` if the group could set one and nothing does, and 0 if none is known.
 */
UV_EXTERN uint64_t uv_get_constrained_memory(void);

/**
 * Returns the bytes that are left under the limit of this process's control group. With no such
 * limit, returns what `uv_get_free_memory` does.
 */
UV_EXTERN uint64_t uv_get_available_memory(void);

/**
 * Returns how many processors the calling thread can keep busy, given its affinity and the quota
 * of its control group. That is at least 1.
 */
UV_EXTERN unsigned int uv_available_parallelism(void);

/**
 * Stores a list of the processors that are online, and their number. Free the list with
 * `uv_free_cpu_info`.
 */
UV_EXTERN int uv_cpu_info(uv_cpu_info_t **cpu_infos, int *count);

/** Frees what `uv_cpu_info` gave. */
UV_EXTERN void uv_free_cpu_info(uv_cpu_info_t *cpu_infos, int count);

/**
 * Stores a list of the IP addresses of the interfaces that are running, and their number. Free the
 * list with `uv_free_interface_addresses`.
 */
UV_EXTERN int uv_interface_addresses(uv_interface_address_t **addresses, int *count);

/** Frees what `uv_interface_addresses` gave. */
UV_EXTERN void uv_free_interface_addresses(uv_interface_address_t *addresses, int count);

/**
 * Stores the name of a network interface, for which `UV_IF_NAMESIZE` bytes are enough. `size`
 * works as in `uv_os_getenv`.
 */
UV_EXTERN int uv_if_indextoname(unsigned int ifindex, char *buffer, size_t *size);

/**
 * Stores what stands for a network interface after the `%` of an IPv6 address. On Unix that is its
 * name, as from `uv_if_indextoname`.
 */
UV_EXTERN int uv_if_indextoiid(unsigned int ifindex, char *buffer, size_t *size);

/* ----------------------------------------------------------------------------------------------
 * `uv_pipe_t`, and pairs of descriptors.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a pipe handle. With `ipc` set, handles can be sent over it. */
UV_EXTERN int uv_pipe_init(uv_loop_t *loop, uv_pipe_t *handle, int ipc);

/** Gives the handle an existing descriptor, which becomes non-blocking. */
UV_EXTERN int uv_pipe_open(uv_pipe_t *handle, int file);

/** Binds the handle to a path, cut to 108 bytes. Closing the handle removes the path. */
UV_EXTERN int uv_pipe_bind(uv_pipe_t *handle, const char *name);

/**
 * As `uv_pipe_bind`, with a length, so that the name can be an abstract one that starts with a
 * NUL. With `UV_PIPE_NO_TRUNCATE`, a name that is too long gives `UV_EINVAL`.
 */
UV_EXTERN
int uv_pipe_bind2(uv_pipe_t *handle,
                  const char *name,
                  size_t namelen,
                  unsigned int flags);

/** Starts to connect to a path, cut to 108 bytes. Any error goes to the callback. */
UV_EXTERN
void uv_pipe_connect(uv_connect_t *req,
                     uv_pipe_t *handle,
                     const char *name,
                     uv_connect_cb cb);

/**
 * As `uv_pipe_connect`, with a name as for `uv_pipe_bind2`. A name that is not allowed is reported
 * at once.
 */
UV_EXTERN
int uv_pipe_connect2(uv_connect_t *req,
                     uv_pipe_t *handle,
                     const char *name,
                     size_t namelen,
                     unsigned int flags,
                     uv_connect_cb cb);

/**
 * The socket's own name. `*size` is the room in `buffer` and becomes the length, or with
 * `UV_ENOBUFS` the room that is needed. An abstract name starts with a NUL, and does not end with
 * one.
 */
UV_EXTERN int uv_pipe_getsockname(const uv_pipe_t *handle, char *buffer, size_t *size);

/** As `uv_pipe_getsockname`, for the peer's name. */
UV_EXTERN int uv_pipe_getpeername(const uv_pipe_t *handle, char *buffer, size_t *size);

/** Does nothing, except on Windows. */
UV_EXTERN void uv_pipe_pending_instances(uv_pipe_t *handle, int count);

/** How many handles have come over an IPC pipe and wait for `uv_accept`. */
UV_EXTERN int uv_pipe_pending_count(uv_pipe_t *handle);

/** The type of the next of those handles. */
UV_EXTERN uv_handle_type uv_pipe_pending_type(uv_pipe_t *handle);

/** Lets every user read the socket's path, write it or both: `UV_READABLE`, `UV_WRITABLE`. */
UV_EXTERN int uv_pipe_chmod(uv_pipe_t *handle, int flags);

/**
 * Makes a close-on-exec pipe: `fds[0]` to read and `fds[1]` to write. Either set of flags may be
 * `UV_NONBLOCK_PIPE`.
 */
UV_EXTERN int uv_pipe(int fds[2], int read_flags, int write_flags);

/**
 * Makes two connected local sockets, close-on-exec. Either set of flags may be `UV_NONBLOCK_PIPE`.
 */
UV_EXTERN int uv_socketpair(int type, int protocol, int socket_vector[2], int flags0, int flags1);

/* ----------------------------------------------------------------------------------------------
 * `uv_poll_t`.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Makes a stopped handle for `fd`, which becomes non-blocking and stays the caller's to close.
 */
UV_EXTERN int uv_poll_init(uv_loop_t *loop, uv_poll_t *handle, int fd);

/** The same as `uv_poll_init`, except on Windows. */
UV_EXTERN int uv_poll_init_socket(uv_loop_t *loop, uv_poll_t *handle, int socket);

/** Has `cb` run on each turn while any of the `uv_poll_event`s in `events` holds. */
UV_EXTERN int uv_poll_start(uv_poll_t *handle, int events, uv_poll_cb cb);

/** Stops the handle. The descriptor may then be closed. */
UV_EXTERN int uv_poll_stop(uv_poll_t *handle);

/* ----------------------------------------------------------------------------------------------
 * `uv_process_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Starts a child. The handle must be closed afterwards, whether or not that works. */
UV_EXTERN int uv_spawn(uv_loop_t *loop, uv_process_t *handle, const uv_process_options_t *options);

/** Sends the child a signal. Gives `UV_ESRCH` if it never started or has been reaped. */
UV_EXTERN int uv_process_kill(uv_process_t *handle, int signum);

/** Sends a signal, as `kill` does. */
UV_EXTERN int uv_kill(int pid, int signum);

/** The handle's `pid`. */
UV_EXTERN uv_pid_t uv_process_get_pid(const uv_process_t *handle);

/* ----------------------------------------------------------------------------------------------
 * The running program: its title, path, ids, priority, use of resources and descriptors.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Takes over the memory of `main`'s arguments for the process title, and returns a copy of them to
 * use instead. With no memory for a copy, returns `argv`, and the title cannot be used.
 */
UV_EXTERN char **uv_setup_args(int argc, char **argv);

/**
 * Stores the process title. Returns `UV_ENOBUFS` if it does not fit with a NUL, or if
 * `uv_setup_args` has not been called.
 */
UV_EXTERN int uv_get_process_title(char *buffer, size_t size);

/**
 * Sets the title that `ps` shows, cut to the room that the arguments took. Returns `UV_ENOBUFS` if
 * `uv_setup_args` has not been called.
 */
UV_EXTERN int uv_set_process_title(const char *title);

/** Stores as much of the program's path as fits with a NUL, and that length in `size`. */
UV_EXTERN int uv_exepath(char *buffer, size_t *size);

/** Returns the id of this process. */
UV_EXTERN uv_pid_t uv_os_getpid(void);

/** Returns the id of this process's parent. */
UV_EXTERN uv_pid_t uv_os_getppid(void);

/**
 * Stores the priority of a process, or of this one if `pid` is 0: from -20, the highest, to 19.
 */
UV_EXTERN int uv_os_getpriority(uv_pid_t pid, int *priority);

/**
 * Sets the priority of a process, or of this one if `pid` is 0: from `UV_PRIORITY_HIGHEST` to
 * `UV_PRIORITY_LOW`. Raising it needs privilege.
 */
UV_EXTERN int uv_os_setpriority(uv_pid_t pid, int priority);

/** Stores the resources that this process has used. */
UV_EXTERN int uv_getrusage(uv_rusage_t *rusage);

/** Stores the resources that the calling thread has used. */
UV_EXTERN int uv_getrusage_thread(uv_rusage_t *rusage);

/** Stores how many bytes of this process are in memory. */
UV_EXTERN int uv_resident_set_memory(size_t *rss);

/** Returns the system's handle for a descriptor, which on Unix is the same number. */
UV_EXTERN int uv_get_osfhandle(int fd);

/** Returns a descriptor for the system's handle, which on Unix is the same number. */
UV_EXTERN int uv_open_osfhandle(int os_fd);

/**
 * Keeps children from inheriting this process's descriptors: 0 to 15, and those that follow on
 * with no gap. Call it early.
 */
UV_EXTERN void uv_disable_stdio_inheritance(void);

/* ----------------------------------------------------------------------------------------------
 * `uv_req_t`.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Cancels a write, or a request that still waits for the pool. Its callback comes as usual, with
 * `UV_ECANCELED` (`UV_EAI_CANCELED` for a lookup). Gives `UV_EBUSY` if a thread has started on the
 * request or the write's stream is closing, and `UV_EINVAL` for any other type. A write that is
 * over gives 0, and keeps its result.
 */
UV_EXTERN int uv_cancel(uv_req_t *req);

/** The size of a type of request; `(size_t) -1` for an unknown one. */
UV_EXTERN size_t uv_req_size(uv_req_type type);

/** The name of a type of request, such as "write"; NULL for an unknown one. */
UV_EXTERN const char *uv_req_type_name(uv_req_type type);

/** The request's `type`. */
UV_EXTERN uv_req_type uv_req_get_type(const uv_req_t *req);

/** The request's `data`. */
UV_EXTERN void *uv_req_get_data(const uv_req_t *req);

/** Sets the request's `data`, before or after it is submitted. */
UV_EXTERN void uv_req_set_data(uv_req_t *req, void *data);

/* ----------------------------------------------------------------------------------------------
 * `uv_signal_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a stopped signal handle. */
UV_EXTERN int uv_signal_init(uv_loop_t *loop, uv_signal_t *handle);

/**
 * Catches `signum`, and has the callback run once for each time. It replaces any other handler of
 * the program's, and any other signal of this handle's.
 */
UV_EXTERN int uv_signal_start(uv_signal_t *handle, uv_signal_cb signal_cb, int signum);

/** As `uv_signal_start`, but the handle stops after one callback. */
UV_EXTERN int uv_signal_start_oneshot(uv_signal_t *handle, uv_signal_cb signal_cb, int signum);

/** Stops the handle. Once no handle wants a signal, it gets its default action. */
UV_EXTERN int uv_signal_stop(uv_signal_t *handle);

/* ----------------------------------------------------------------------------------------------
 * `uv_stream_t`.
 * ---------------------------------------------------------------------------------------------- */

/** A buffer for these bytes. */
UV_EXTERN uv_buf_t uv_buf_init(char *base, unsigned int len);

/**
 * Starts to listen. `cb` runs for each connection, and the next waits until `uv_accept` is called.
 */
UV_EXTERN int uv_listen(uv_stream_t *stream, int backlog, uv_connection_cb cb);

/**
 * Gives `client` the connection that waits, or the next handle that came over an IPC pipe. Gives
 * `UV_EAGAIN` if there is none.
 */
UV_EXTERN int uv_accept(uv_stream_t *server, uv_stream_t *client);

/** Starts reading. Each call of `alloc_cb` is followed by one of `read_cb` with that buffer. */
UV_EXTERN int uv_read_start(uv_stream_t *stream, uv_alloc_cb alloc_cb, uv_read_cb read_cb);

/** Stops reading. What has not been delivered stays with the kernel. */
UV_EXTERN int uv_read_stop(uv_stream_t *stream);

/**
 * Writes all of `bufs`, after every earlier write. The list is copied; the bytes must stay until
 * `cb` runs, which is never from this call.
 */
UV_EXTERN
int uv_write(uv_write_t *req,
             uv_stream_t *handle,
             const uv_buf_t *bufs,
             unsigned int nbufs,
             uv_write_cb cb);

/** As `uv_write`, and sends a TCP, pipe or UDP handle along over an IPC pipe. */
UV_EXTERN
int uv_write2(uv_write_t *req,
              uv_stream_t *handle,
              const uv_buf_t *bufs,
              unsigned int nbufs,
              uv_stream_t *send_handle,
              uv_write_cb cb);

/**
 * Writes what the kernel takes now, and returns the number of bytes. Gives `UV_EAGAIN` if that is
 * none, or a write is queued.
 */
UV_EXTERN int uv_try_write(uv_stream_t *handle, const uv_buf_t *bufs, unsigned int nbufs);

/** As `uv_try_write`, and sends a handle along as `uv_write2` does. */
UV_EXTERN
int uv_try_write2(uv_stream_t *handle,
                  const uv_buf_t *bufs,
                  unsigned int nbufs,
                  uv_stream_t *send_handle);

/**
 * In a write's callback, the number of its bytes that were written, even if it then failed or was
 * cancelled.
 */
UV_EXTERN size_t uv_write_nwritten(const uv_write_t *req);

/** Tells the peer that nothing more will come, once the queued writes have gone. */
UV_EXTERN int uv_shutdown(uv_shutdown_t *req, uv_stream_t *handle, uv_shutdown_cb cb);

/** Whether the stream can be read. */
UV_EXTERN int uv_is_readable(const uv_stream_t *handle);

/** Whether the stream can be written. */
UV_EXTERN int uv_is_writable(const uv_stream_t *handle);

/** Makes the descriptor blocking, so that each write is done when its call returns, or not. */
UV_EXTERN int uv_stream_set_blocking(uv_stream_t *handle, int blocking);

/** The stream's `write_queue_size`. */
UV_EXTERN size_t uv_stream_get_write_queue_size(const uv_stream_t *stream);

/* ----------------------------------------------------------------------------------------------
 * `uv_tcp_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a TCP handle. Its socket is made when it is first needed. */
UV_EXTERN int uv_tcp_init(uv_loop_t *loop, uv_tcp_t *handle);

/** As `uv_tcp_init`, with a socket made now if `flags` is `AF_INET` or `AF_INET6`. */
UV_EXTERN int uv_tcp_init_ex(uv_loop_t *loop, uv_tcp_t *handle, unsigned int flags);

/** Gives the handle an existing socket, which becomes non-blocking. */
UV_EXTERN int uv_tcp_open(uv_tcp_t *handle, int sock);

/** Turns Nagle's algorithm off, or on again. */
UV_EXTERN int uv_tcp_nodelay(uv_tcp_t *handle, int enable);

/**
 * Turns keep-alive on, with the first probe after `delay` seconds and ten more a second apart, or
 * off.
 */
UV_EXTERN int uv_tcp_keepalive(uv_tcp_t *handle, int enable, unsigned int delay);

/** Turns keep-alive on, with `cnt` probes `intvl` seconds apart after `idle` seconds, or off. */
UV_EXTERN
int uv_tcp_keepalive_ex(uv_tcp_t *handle,
                        int on,
                        unsigned int idle,
                        unsigned int intvl,
                        unsigned int cnt);

/** Does nothing, except on Windows. */
UV_EXTERN int uv_tcp_simultaneous_accepts(uv_tcp_t *handle, int enable);

/**
 * Binds the handle, with any `uv_tcp_flags`. `UV_EADDRINUSE` is reported only by the next
 * `uv_listen`, `uv_tcp_connect` or `uv_tcp_getsockname`.
 */
UV_EXTERN int uv_tcp_bind(uv_tcp_t *handle, const struct sockaddr *addr, unsigned int flags);

/** Starts to connect. Writes may be queued meanwhile. */
UV_EXTERN
int uv_tcp_connect(uv_connect_t *req,
                   uv_tcp_t *handle,
                   const struct sockaddr *addr,
                   uv_connect_cb cb);

/** The socket's own address. `*namelen` is the room in `name`, and becomes the length. */
UV_EXTERN int uv_tcp_getsockname(const uv_tcp_t *handle, struct sockaddr *name, int *namelen);

/** As `uv_tcp_getsockname`, for the peer's address. */
UV_EXTERN int uv_tcp_getpeername(const uv_tcp_t *handle, struct sockaddr *name, int *namelen);

/** As `uv_close`, but resets the connection. Gives `UV_EINVAL` while a shutdown is under way. */
UV_EXTERN int uv_tcp_close_reset(uv_tcp_t *handle, uv_close_cb close_cb);

/* ----------------------------------------------------------------------------------------------
 * Threads.
 * ---------------------------------------------------------------------------------------------- */

/** Starts a thread that calls `entry` with `arg`. Its stack is as large as the main thread's. */
UV_EXTERN int uv_thread_create(uv_thread_t *tid, uv_thread_cb entry, void *arg);

/**
 * As `uv_thread_create`, with options. A stack size is rounded up to whole pages, and to the least
 * that the system allows.
 */
UV_EXTERN
int uv_thread_create_ex(uv_thread_t *tid,
                        const uv_thread_options_t *params,
                        uv_thread_cb entry,
                        void *arg);

/** Waits until the thread has ended, and frees what it used. */
UV_EXTERN int uv_thread_join(uv_thread_t *tid);

/** Makes the thread free what it used when it ends. It can no longer be joined. */
UV_EXTERN int uv_thread_detach(uv_thread_t *tid);

/** Returns the calling thread. */
UV_EXTERN uv_thread_t uv_thread_self(void);

/** Returns non-zero if both are the same thread. */
UV_EXTERN int uv_thread_equal(const uv_thread_t *t1, const uv_thread_t *t2);

/** Names the calling thread. Linux keeps the first 15 bytes. */
UV_EXTERN int uv_thread_setname(const char *name);

/** Stores as much of the thread's name as fits in `size` bytes with a NUL. */
UV_EXTERN int uv_thread_getname(uv_thread_t *tid, char *name, size_t size);

/**
 * Stores the thread's priority. For the calling thread under the usual scheduling policy, that is
 * its nice value.
 */
UV_EXTERN int uv_thread_getpriority(uv_thread_t tid, int *priority);

/**
 * Sets the thread's priority to one of the `UV_THREAD_PRIORITY_` values. Under the usual
 * scheduling policy only the calling thread's can change, and raising it needs privilege.
 */
UV_EXTERN int uv_thread_setpriority(uv_thread_t tid, int priority);

/** Returns how many bytes a processor mask has: one for each processor that can be named. */
UV_EXTERN int uv_cpumask_size(void);

/**
 * Stores 1 in `cpumask` for each processor that the thread may run on, and 0 for each other.
 * `mask_size` is at least `uv_cpumask_size()`.
 */
UV_EXTERN int uv_thread_getaffinity(uv_thread_t *tid, char *cpumask, size_t mask_size);

/**
 * Keeps the thread to the processors whose byte in `cpumask` is not 0. Unless `oldmask` is NULL,
 * it gets the mask from before. `mask_size` is at least `uv_cpumask_size()`.
 */
UV_EXTERN
int uv_thread_setaffinity(uv_thread_t *tid,
                          char *cpumask,
                          char *oldmask,
                          size_t mask_size);

/** Returns the number of the processor that the calling thread is on, or an error. */
UV_EXTERN int uv_thread_getcpu(void);

/** Blocks the calling thread for `msec` milliseconds, whatever signals arrive. */
UV_EXTERN void uv_sleep(unsigned int msec);

/* ----------------------------------------------------------------------------------------------
 * Work on the thread pool.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Runs `work_cb` on a pool thread, and then `after_work_cb`, which may be NULL, on the loop's.
 */
UV_EXTERN
int uv_queue_work(uv_loop_t *loop,
                  uv_work_t *req,
                  uv_work_cb work_cb,
                  uv_after_work_cb after_work_cb);

/**
 * Fills `buf` with random bytes fit for keys, on the pool. With no callback it works at once, and
 * needs no loop or request. `flags` must be 0.
 */
UV_EXTERN
int uv_random(uv_loop_t *loop,
              uv_random_t *req,
              void *buf,
              size_t buflen,
              unsigned int flags,
              uv_random_cb cb);

/* ----------------------------------------------------------------------------------------------
 * `uv_timer_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a stopped timer. */
UV_EXTERN int uv_timer_init(uv_loop_t *loop, uv_timer_t *handle);

/**
 * Starts or restarts the timer: `cb` runs `timeout` milliseconds after `uv_now`, and then every
 * `repeat` milliseconds unless that is 0. Timers with one deadline run in the order started.
 */
UV_EXTERN int uv_timer_start(uv_timer_t *handle, uv_timer_cb cb, uint64_t timeout, uint64_t repeat);

/** Stops the timer. */
UV_EXTERN int uv_timer_stop(uv_timer_t *handle);

/** Restarts a repeating timer with its interval. Gives `UV_EINVAL` if it was never started. */
UV_EXTERN int uv_timer_again(uv_timer_t *handle);

/** Sets the interval in milliseconds. It takes effect after the deadline that is already set. */
UV_EXTERN void uv_timer_set_repeat(uv_timer_t *handle, uint64_t repeat);

/** The interval in milliseconds. */
UV_EXTERN uint64_t uv_timer_get_repeat(const uv_timer_t *handle);

/** The milliseconds from `uv_now` to the timer's deadline; 0 once that has passed. */
UV_EXTERN uint64_t uv_timer_get_due_in(const uv_timer_t *handle);

/* ----------------------------------------------------------------------------------------------
 * `uv_tty_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a stream of a terminal, or of a pipe or socket. `readable` is unused. */
UV_EXTERN int uv_tty_init(uv_loop_t *loop, uv_tty_t *handle, int fd, int readable);

/** Sets the terminal's mode, without waiting for its output to drain. */
UV_EXTERN int uv_tty_set_mode(uv_tty_t *handle, uv_tty_mode_t mode);

/**
 * Restores the first terminal whose mode was changed. A signal handler may call it; it then gives
 * `UV_EBUSY` if it cut into `uv_tty_set_mode`.
 */
UV_EXTERN int uv_tty_reset_mode(void);

/** The terminal's size, in characters. */
UV_EXTERN int uv_tty_get_winsize(uv_tty_t *handle, int *width, int *height);

/** Does nothing, except on Windows. */
UV_EXTERN void uv_tty_set_vterm_state(uv_tty_vtermstate_t state);

/** Gives `UV_ENOTSUP`, except on Windows. */
UV_EXTERN int uv_tty_get_vterm_state(uv_tty_vtermstate_t *state);

/** The type of handle that suits a descriptor, or `UV_FILE`. */
UV_EXTERN uv_handle_type uv_guess_handle(int file);

/* ----------------------------------------------------------------------------------------------
 * `uv_udp_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes a UDP handle. Its socket is made when it is first needed. */
UV_EXTERN int uv_udp_init(uv_loop_t *loop, uv_udp_t *handle);

/**
 * As `uv_udp_init`, with a socket made now if `flags` has `AF_INET` or `AF_INET6`. It may also
 * have `UV_UDP_RECVMMSG`.
 */
UV_EXTERN int uv_udp_init_ex(uv_loop_t *loop, uv_udp_t *handle, unsigned int flags);

/**
 * Gives the handle an existing datagram socket, which becomes non-blocking and gets
 * `SO_REUSEADDR`.
 */
UV_EXTERN int uv_udp_open(uv_udp_t *handle, int sock);

/** As `uv_udp_open`, with any of `UV_UDP_REUSEADDR` and `UV_UDP_REUSEPORT`, or neither. */
UV_EXTERN int uv_udp_open_ex(uv_udp_t *handle, int sock, unsigned int flags);

/** Binds the handle, with any of the `uv_udp_flags` that are for binding. */
UV_EXTERN int uv_udp_bind(uv_udp_t *handle, const struct sockaddr *addr, unsigned int flags);

/** Gives the socket one peer, or with NULL takes it away. */
UV_EXTERN int uv_udp_connect(uv_udp_t *handle, const struct sockaddr *addr);

/** The socket's own address. `*namelen` is the room in `name`, and becomes the length. */
UV_EXTERN int uv_udp_getsockname(const uv_udp_t *handle, struct sockaddr *name, int *namelen);

/** As `uv_udp_getsockname`, for the peer's address. */
UV_EXTERN int uv_udp_getpeername(const uv_udp_t *handle, struct sockaddr *name, int *namelen);

/**
 * Joins or leaves a multicast group, on the interface with that address or, for NULL, the default.
 */
UV_EXTERN
int uv_udp_set_membership(uv_udp_t *handle,
                          const char *multicast_addr,
                          const char *interface_addr,
                          uv_membership membership);

/** As `uv_udp_set_membership`, for what one source sends to the group. */
UV_EXTERN
int uv_udp_set_source_membership(uv_udp_t *handle,
                                 const char *multicast_addr,
                                 const char *interface_addr,
                                 const char *source_addr,
                                 uv_membership membership);

/** Sets whether this machine hears the socket's multicast datagrams. */
UV_EXTERN int uv_udp_set_multicast_loop(uv_udp_t *handle, int on);

/** Sets how many routers a multicast datagram may pass, up to 255. */
UV_EXTERN int uv_udp_set_multicast_ttl(uv_udp_t *handle, int ttl);

/** Picks the interface that multicast datagrams leave by; with NULL, the system does. */
UV_EXTERN int uv_udp_set_multicast_interface(uv_udp_t *handle, const char *interface_addr);

/** Sets whether the socket may send to a broadcast address. */
UV_EXTERN int uv_udp_set_broadcast(uv_udp_t *handle, int on);

/** Sets how many routers a datagram may pass, from 1 to 255. */
UV_EXTERN int uv_udp_set_ttl(uv_udp_t *handle, int ttl);

/**
 * Sends `bufs` as one datagram, after every earlier one. `addr` is NULL if, and only if, the
 * socket is connected. The bytes must stay until the callback runs, which is never from this call.
 */
UV_EXTERN
int uv_udp_send(uv_udp_send_t *req,
                uv_udp_t *handle,
                const uv_buf_t *bufs,
                unsigned int nbufs,
                const struct sockaddr *addr,
                uv_udp_send_cb send_cb);

/**
 * Sends one datagram now, and returns its size. Gives `UV_EAGAIN` if it cannot go, or a send is
 * queued.
 */
UV_EXTERN
int uv_udp_try_send(uv_udp_t *handle,
                    const uv_buf_t *bufs,
                    unsigned int nbufs,
                    const struct sockaddr *addr);

/**
 * Sends up to `count` datagrams now, in order, and returns how many went. Gives an error only if
 * one is not allowed or the first did not go. `flags` must be 0.
 */
UV_EXTERN
int uv_udp_try_send2(uv_udp_t *handle,
                     unsigned int count,
                     uv_buf_t **bufs,
                     unsigned int *nbufs,
                     struct sockaddr **addrs,
                     unsigned int flags);

/** Starts to receive. An unbound handle is bound to any IPv4 address and port. */
UV_EXTERN int uv_udp_recv_start(uv_udp_t *handle, uv_alloc_cb alloc_cb, uv_udp_recv_cb recv_cb);

/**
 * Stops receiving. In the middle of a batch, its buffer is still handed back, and the rest of its
 * datagrams are kept for the next start.
 */
UV_EXTERN int uv_udp_recv_stop(uv_udp_t *handle);

/** Whether the handle was made with `UV_UDP_RECVMMSG`. */
UV_EXTERN int uv_udp_using_recvmmsg(const uv_udp_t *handle);

/** The handle's `send_queue_size`. */
UV_EXTERN size_t uv_udp_get_send_queue_size(const uv_udp_t *handle);

/** The handle's `send_queue_count`. */
UV_EXTERN size_t uv_udp_get_send_queue_count(const uv_udp_t *handle);

/* ----------------------------------------------------------------------------------------------
 * UTF-16 to and from WTF-8.
 * ---------------------------------------------------------------------------------------------- */

/** Returns how many bytes of WTF-8 the text becomes, without a NUL. */
UV_EXTERN size_t uv_utf16_length_as_wtf8(const uint16_t *utf16, ssize_t utf16_len);

/**
 * Converts UTF-16 to NUL-terminated WTF-8, and stores its length without the NUL.
 *
 * With a NULL `wtf8_ptr`, only measures. With a NULL `*wtf8_ptr`, stores there a block from the
 * library's allocator. Otherwise fills the caller's buffer, and if that is too small returns
 * `UV_ENOBUFS` with a length that is enough.
 */
UV_EXTERN
int uv_utf16_to_wtf8(const uint16_t *utf16,
                     ssize_t utf16_len,
                     char **wtf8_ptr,
                     size_t *wtf8_len_ptr);

/**
 * Returns how many units of UTF-16 the text becomes, with a final 0, or `UV_EINVAL` if it is not
 * WTF-8.
 */
UV_EXTERN ssize_t uv_wtf8_length_as_utf16(const char *wtf8);

/**
 * Converts WTF-8 to UTF-16 with a final 0. `uv_wtf8_length_as_utf16` says how much room that
 * takes; with less, or with text that is not WTF-8, the result ends early.
 */
UV_EXTERN void uv_wtf8_to_utf16(const char *wtf8, uint16_t *utf16, size_t utf16_len);

/* ----------------------------------------------------------------------------------------------
 * The version of libuv whose interface this is.
 * ---------------------------------------------------------------------------------------------- */

/** Returns the version of libuv that the library stands in for, packed as `UV_VERSION_HEX` is. */
UV_EXTERN unsigned int uv_version(void);

/** Returns the version of libuv that the library stands in for, as text. */
UV_EXTERN const char *uv_version_string(void);

/* ----------------------------------------------------------------------------------------------
 * `uv_async_t`.
 * ---------------------------------------------------------------------------------------------- */

/** Makes an async handle, which is active until it is closed. The callback may be NULL. */
UV_EXTERN int uv_async_init(uv_loop_t *loop, uv_async_t *async, uv_async_cb async_cb);

/**
 * Has the callback run on the loop's thread, where it sees all that was written before this call.
 * Calls made before it starts count as one. Any thread or signal handler may call it.
 */
UV_EXTERN int uv_async_send(uv_async_t *async);

#ifdef __cplusplus
}

/* C++ does not turn an integer into an enum by itself. The linkage is spelled out for programs that
 * include this header inside an `extern "C"` block. */
extern "C++" inline int uv_tty_set_mode(uv_tty_t *handle, int mode) {
  return uv_tty_set_mode(handle, static_cast<uv_tty_mode_t>(mode));
}
#endif

#endif /* UV_H */
