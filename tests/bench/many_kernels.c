/* A plugin with as many kernels as MANY_KERNELS says, ten dtypes to an op, with names of one
 * length. */
#include <pdplug/pdplug.h>

#include <stdio.h>
#include <stdlib.h>

static void count_call(PD_KernelContext* context) {
  *(float*)PD_KernelContextGetArgs(context)->output_views[0]->data += 1;
}

static void init(CustomRuntimeParams* params) {
  (void)params;
  const char* setting = getenv("MANY_KERNELS");
  const long count = setting ? strtol(setting, NULL, 10) : 10;
  PD_KernelArgumentType tensor = PD_ARG_TYPE_TENSOR;
  for (long i = 0; i < count; ++i) {
    char name[32];
    snprintf(name, sizeof name, "op_%ld", 10000 + i / 10);
    PD_RegisterPhiKernel(name, "cpu", (PD_DataType)(PD_DTYPE_FLOAT32 - i % 10), PD_LAYOUT_ANY, 1,
                         &tensor, 0, NULL, 1, &tensor, NULL, count_call, NULL);
  }
}

PD_PLUGIN("many", "1.0", init);
