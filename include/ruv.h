/*
 * ruv's additions. A program that links to one of them no longer runs on libuv; one that must run
 * on both can look them up with `dlsym`.
 *
 * SPDX-License-Identifier: MIT
 * Generated from ruv's Rust source by `make header`. Do not edit.
 */

#ifndef RUV_H
#define RUV_H

#include "uv.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ruv_pool_counts_s ruv_pool_counts_t;
typedef struct ruv_pool_stats_s ruv_pool_stats_t;

/** Numbers of requests, by kind. */
struct ruv_pool_counts_s {
  /** From `uv_queue_work`. */
  uint64_t work;
  /** From the `uv_fs_` calls. */
  uint64_t fs;
  /** From `uv_getaddrinfo` and `uv_getnameinfo`. */
  uint64_t dns;
  /** From `uv_random`. */
  uint64_t random;
};

/** The state of the thread pool, which all loops share. */
struct ruv_pool_stats_s {
  /** How many workers the pool is meant to have. Before its first use, how many it would get. */
  uint64_t size;
  /** How many it has: none before its first use, and fewer if the system refused some. */
  uint64_t threads;
  /** The extra threads that watch over, or run, file and name requests while all are busy. */
  uint64_t relief_threads;
  /** The requests that wait for a thread. */
  ruv_pool_counts_t queued;
  /** The requests that a thread is running. */
  ruv_pool_counts_t running;
  /** Nanoseconds that the oldest queued request has waited so far; 0 with none queued. */
  uint64_t oldest_wait;
  /** The most nanoseconds that any request has ever waited, those still queued included. */
  uint64_t longest_wait;
  /** Zero. Later releases may give these a meaning. */
  uint64_t reserved[8];
};

/* ----------------------------------------------------------------------------------------------
 * What ruv adds to libuv's interface.
 * ---------------------------------------------------------------------------------------------- */

/**
 * Returns ruv's own version, such as "0.1.0". libuv has no such function, so `dlsym` can tell a
 * program which of the two it runs on.
 */
UV_EXTERN const char *ruv_version(void);

/**
 * Reads the state of the thread pool, without starting it. Any thread may call it. The numbers are
 * read one after another while the pool goes on working.
 */
UV_EXTERN int ruv_pool_stats(ruv_pool_stats_t *stats);

#ifdef __cplusplus
}
#endif

#endif /* RUV_H */
