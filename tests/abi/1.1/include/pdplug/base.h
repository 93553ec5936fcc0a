/* The ABI version, and the rules that hold for every declaration in these headers.
 *
 * Origin.    A function marked "Since" is pdplug's addition. The others are PaddlePaddle's C API,
 *            with its names, signatures and values.
 * Paddle.    "Under Paddle" means in a plugin that Paddle has loaded directly. One that it runs
 *            through pdplug's adapter is in pdplug, as with any other host.
 * Failure.   See error.h. A function that fails returns zero or NULL and changes nothing, except
 *            that a tensor that was to be written in place may hold some of the result.
 * Ownership. Pointer arguments are borrowed until the function returns. What a PD_New* function
 *            returns is the caller's, to be passed to the matching PD_Delete*, which accepts NULL.
 *            Other results are borrowed. A declaration says so where it departs from this.
 * Threads.   Any thread may call any function. Many threads may read one handle at once; a thread
 *            that changes it (or passes it as an output) must be its only user meanwhile.
 * Names.     Those that start with PD_DETAIL_ or pd_detail_ serve these headers, and may change.
 * Growth.    A struct that starts with its own `size` only ever grows at its end. Whoever fills it
 *            sets `size` to its own sizeof; a reader takes missing fields as zero and ignores extra
 *            ones. Other structs, such as PD_List and PD_Attr, never change.
 */
#ifndef PDPLUG_BASE_H
#define PDPLUG_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define PD_DETAIL_BEGIN_C extern "C" {
#define PD_DETAIL_END_C }
#else
#define PD_DETAIL_BEGIN_C
#define PD_DETAIL_END_C
#endif

/* A runtime loads plugins of its own major version whose minor version is at most its own. */
#define PD_ABI_MAJOR 1
#define PD_ABI_MINOR 1

#define PD_MAX_RANK 64
#define PD_MAX_NAME_BYTES 255

/* Ends each enum, so that values from a later release are in its range. Never passed. */
#define PD_DETAIL_32_BITS 0x7fffffff

PD_DETAIL_BEGIN_C

/* The ABI version of the running host. Either pointer may be NULL. Since 1.0. */
void PD_GetAbiVersion(uint32_t* major, uint32_t* minor);

PD_DETAIL_END_C
#endif
