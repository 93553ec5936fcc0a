// phi::dtype::float16.
#ifndef PDPLUG_COMPAT_FLOAT16_H
#define PDPLUG_COMPAT_FLOAT16_H

#include <pdplug/detail/phi/half.h>

#endif
