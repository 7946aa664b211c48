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
 * @NOTICE@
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
@ERROR_MAP@

/** Applies `XX` to each type of handle: `UV_` precedes the first name, and `uv_` the second. */
#define UV_HANDLE_TYPE_MAP(XX) \
@HANDLE_MAP@

/** The same for each type of request. */
#define UV_REQ_TYPE_MAP(XX) \
@REQUEST_MAP@

/** The errors that have names. `UV_ERRNO_MAP` has their meanings. */
typedef enum {
@ERROR_ENUMERATORS@
  UV_ERRNO_MAX = UV__EOF - 1
} uv_errno_t;

@TYPES@

/** Room for any handle. */
union uv_any_handle {
@HANDLE_MEMBERS@
};

/** Room for any request. */
union uv_any_req {
@REQUEST_MEMBERS@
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

@FUNCTIONS@

#ifdef __cplusplus
}

/* C++ does not turn an integer into an enum by itself. The linkage is spelled out for programs that
 * include this header inside an `extern "C"` block. */
extern "C++" inline int uv_tty_set_mode(uv_tty_t *handle, int mode) {
  return uv_tty_set_mode(handle, static_cast<uv_tty_mode_t>(mode));
}
#endif

#endif /* UV_H */
