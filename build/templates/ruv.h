/*
 * ruv's additions. A program that links to one of them no longer runs on libuv; one that must run
 * on both can look them up with `dlsym`.
 *
 * SPDX-License-Identifier: MIT
 * @NOTICE@
 */

#ifndef RUV_H
#define RUV_H

#include "uv.h"

#ifdef __cplusplus
extern "C" {
#endif

@RUV_TYPES@

@RUV_FUNCTIONS@

#ifdef __cplusplus
}
#endif

#endif /* RUV_H */
