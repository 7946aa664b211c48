/*
 * What differs between the processors that Linux runs on.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UV_LINUX_H
#define UV_LINUX_H

#if !defined(__linux__) || !defined(__LP64__)
#error "ruv's structs are laid out for 64-bit Linux"
#endif

/** Bypasses the page cache. It is a number because <fcntl.h> has it only under `_GNU_SOURCE`. */
#if defined(__aarch64__)
#define UV_FS_O_DIRECT 0x10000
#elif defined(__powerpc__)
#define UV_FS_O_DIRECT 0x20000
#elif defined(__mips__)
#define UV_FS_O_DIRECT 0x8000
#else
#define UV_FS_O_DIRECT 0x4000
#endif

#endif /* UV_LINUX_H */
