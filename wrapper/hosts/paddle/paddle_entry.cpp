// Compile this into a plugin written in C, and PaddlePaddle can load it too.
#include <pdplug/paddle_entry.hpp>

PD_DETAIL_PADDLE_ENTRY();
