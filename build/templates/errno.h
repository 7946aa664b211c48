/*
 * The value of each error: the negated `errno` where Linux has one, and otherwise libuv's own.
 * Programs use the names in uv.h, which have one underscore.
 *
 * SPDX-License-Identifier: MIT
 * @NOTICE@
 */

#ifndef UV_ERRNO_H_
#define UV_ERRNO_H_

#include <errno.h>

@ERROR_CODES@

#endif /* UV_ERRNO_H_ */
