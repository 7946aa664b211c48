/*
 * The version of libuv whose interface this is. `ruv_version` in ruv.h gives ruv's own.
 *
 * SPDX-License-Identifier: MIT
 * @NOTICE@
 */

#ifndef UV_VERSION_H
#define UV_VERSION_H

@VERSION@

/** That version is a release, so its name has no suffix. */
#define UV_VERSION_IS_RELEASE 1
#define UV_VERSION_SUFFIX ""

/** The three numbers in one, a byte each, for comparing. */
#define UV_VERSION_HEX (UV_VERSION_MAJOR * 0x10000 + UV_VERSION_MINOR * 0x100 + UV_VERSION_PATCH)

#endif /* UV_VERSION_H */
