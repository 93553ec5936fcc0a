/* Statuses and error messages.
 *
 * A function with a `status` argument stores C_SUCCESS or C_FAILED there. `status` may be NULL;
 * the arguments are checked all the same. Every failure also stores a code and a message for the
 * calling thread. Inside a kernel, a shape inference function or a plugin's init function, a
 * failure that had no status to go to fails the enclosing call.
 */
#ifndef PDPLUG_ERROR_H
#define PDPLUG_ERROR_H

#include <pdplug/base.h>

PD_DETAIL_BEGIN_C

typedef enum C_Status {
  C_SUCCESS = 0,
  C_WARNING = 1,
  C_FAILED = 2,
  C_ERROR = 3,
  C_INTERNAL_ERROR = 4
} C_Status;
typedef C_Status PD_Status;

/* Later releases may add codes; treat one you do not know like PD_ERROR_INTERNAL. */
typedef enum PD_ErrorCode {
  PD_ERROR_NONE = 0,
  PD_ERROR_INVALID_ARGUMENT = 1, /* a null handle, a bad shape, a bad value */
  PD_ERROR_WRONG_TYPE = 2,       /* a wrong dtype, or a wrong kind or number of arguments */
  PD_ERROR_OUT_OF_RANGE = 3,     /* an index or an axis */
  PD_ERROR_NOT_FOUND = 4,        /* no such op, device or plugin */
  PD_ERROR_UNSUPPORTED = 5,      /* no kernel or feature; from a device's kernel, falls back */
  PD_ERROR_OUT_OF_MEMORY = 6,
  PD_ERROR_READ_ONLY = 7,
  PD_ERROR_PLUGIN = 8, /* a plugin was refused at load */
  PD_ERROR_DEVICE = 9, /* a device callback or queued work failed */
  PD_ERROR_KERNEL = 10,
  PD_ERROR_INTERNAL = 11,
  PD_ERROR_INTERRUPTED = 12, /* see PD_SetInterruptCheck. Since 1.1. */
  PD_ERROR_FORCE_32_BITS = PD_DETAIL_32_BITS
} PD_ErrorCode;

/* The calling thread's latest failure. Success does not clear it. The message is never NULL, and
 * lasts until the thread's next call of any other PD_ function. Since 1.0. */
PD_ErrorCode PD_GetLastErrorCode(void);
const char* PD_GetLastErrorMessage(void);

/* For a device callback about to return a failure, or an init function about to give up: tells
 * the host why. `message` is copied. Since 1.0. */
void PD_SetError(PD_ErrorCode code, const char* message);

/* For a kernel or a shape inference function: fails the running call. `message` is copied. Release
 * what you hold first and return straight after: under Paddle this throws. Since 1.0. */
void PD_FailKernel(PD_ErrorCode code, const char* message);

PD_DETAIL_END_C
#endif
