/*
 * For programs that include it by name. Requests keep their place on the pool in opaque fields, so
 * only the tag of libuv's struct for that is left.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UV_THREADPOOL_H_
#define UV_THREADPOOL_H_

struct uv__work;

#endif /* UV_THREADPOOL_H_ */
