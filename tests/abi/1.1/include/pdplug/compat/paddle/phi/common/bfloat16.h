// phi::dtype::bfloat16.
#ifndef PDPLUG_COMPAT_BFLOAT16_H
#define PDPLUG_COMPAT_BFLOAT16_H

#include <pdplug/detail/phi/half.h>

#endif
