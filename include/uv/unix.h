/*
 * What uv.h takes from the system: its headers, its limits and its flags for opening files.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UV_UNIX_H
#define UV_UNIX_H

/* Programs count on getting all of these with uv.h. */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <pwd.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <termios.h>

#include "linux.h"
#include "threadpool.h"

/** A descriptor: of a file, of a socket, and of either. */
typedef int uv_file;
typedef int uv_os_sock_t;
typedef int uv_os_fd_t;

/** The id of a process, of a user and of a group. */
typedef pid_t uv_pid_t;
typedef uid_t uv_uid_t;
typedef gid_t uv_gid_t;

/** The first value of a `uv_once_t`. */
#define UV_ONCE_INIT PTHREAD_ONCE_INIT

/** Marks what a shared library exports for `uv_dlsym`. Unix needs no mark. */
#define UV_DYNAMIC

/** Room for the result of `uv_os_gethostname`, with its NUL. */
#define UV_MAXHOSTNAMESIZE (MAXHOSTNAMELEN + 1)

/** Room for the result of `uv_if_indextoname`, with its NUL. */
#define UV_IF_NAMESIZE 17

/* The C library hides the following from programs that ask for an older standard. */

struct addrinfo;

#ifndef NI_MAXHOST
#define NI_MAXHOST 1025
#endif

#ifndef NI_MAXSERV
#define NI_MAXSERV 32
#endif

/** Holds threads back until a set number of them have arrived. */
#ifdef PTHREAD_BARRIER_SERIAL_THREAD
typedef pthread_barrier_t uv_barrier_t;
#else
typedef struct {
  void *opaque[4];
} uv_barrier_t;
#endif

typedef struct dirent uv__dirent_t;

#ifdef DT_UNKNOWN
#define HAVE_DIRENT_TYPES
#endif

/* The flags of `uv_fs_open` are those of open(2). uv/linux.h has `UV_FS_O_DIRECT`. */
#define UV_FS_O_APPEND O_APPEND
#define UV_FS_O_CREAT O_CREAT
#define UV_FS_O_EXCL O_EXCL
#define UV_FS_O_NOCTTY O_NOCTTY
#define UV_FS_O_NONBLOCK O_NONBLOCK
#define UV_FS_O_RDONLY O_RDONLY
#define UV_FS_O_RDWR O_RDWR
#define UV_FS_O_SYNC O_SYNC
#define UV_FS_O_TRUNC O_TRUNC
#define UV_FS_O_WRONLY O_WRONLY

/* As with libuv, each of these is 0 where the program's feature macros hide the system's flag. */
#ifdef O_DIRECTORY
#define UV_FS_O_DIRECTORY O_DIRECTORY
#else
#define UV_FS_O_DIRECTORY 0
#endif

#ifdef O_DSYNC
#define UV_FS_O_DSYNC O_DSYNC
#else
#define UV_FS_O_DSYNC 0
#endif

#ifdef O_NOATIME
#define UV_FS_O_NOATIME O_NOATIME
#else
#define UV_FS_O_NOATIME 0
#endif

#ifdef O_NOFOLLOW
#define UV_FS_O_NOFOLLOW O_NOFOLLOW
#else
#define UV_FS_O_NOFOLLOW 0
#endif

/* Only other systems have these. */
#define UV_FS_O_EXLOCK 0
#define UV_FS_O_FILEMAP 0
#define UV_FS_O_RANDOM 0
#define UV_FS_O_SEQUENTIAL 0
#define UV_FS_O_SHORT_LIVED 0
#define UV_FS_O_SYMLINK 0
#define UV_FS_O_TEMPORARY 0

#endif /* UV_UNIX_H */
