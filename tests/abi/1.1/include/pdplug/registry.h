/* Registering kernels and ops. These may be called only from a plugin's init function, on its
 * thread. They copy what they are given. If one fails, the whole plugin is refused. */
#ifndef PDPLUG_REGISTRY_H
#define PDPLUG_REGISTRY_H

#include <pdplug/infer_meta_context.h>
#include <pdplug/kernel_context.h>
#include <pdplug/kernel_def.h>

PD_DETAIL_BEGIN_C

/* The four 16-bit float kinds are refused, as they are by Paddle. */
typedef enum PD_KernelArgumentType {
  PD_ARG_TYPE_CONTEXT = 0,
  PD_ARG_TYPE_TENSOR = 1,
  PD_ARG_TYPE_BOOL = 2,
  PD_ARG_TYPE_BFLOAT16 = 3,
  PD_ARG_TYPE_FLOAT16 = 4,
  PD_ARG_TYPE_FLOAT32 = 5,
  PD_ARG_TYPE_FLOAT64 = 6,
  PD_ARG_TYPE_INT32 = 7,
  PD_ARG_TYPE_INT64 = 8,
  PD_ARG_TYPE_STRING = 9,
  PD_ARG_TYPE_SCALAR = 10,
  PD_ARG_TYPE_INT_ARRAY = 11,
  PD_ARG_TYPE_DATA_TYPE = 12,
  PD_ARG_TYPE_DATA_LAYOUT = 13,
  PD_ARG_TYPE_PLACE = 14,
  PD_ARG_TYPE_LIST_BOOL = 15,
  PD_ARG_TYPE_LIST_INT32 = 16,
  PD_ARG_TYPE_LIST_INT64 = 17,
  PD_ARG_TYPE_LIST_BFLOAT16 = 18,
  PD_ARG_TYPE_LIST_FLOAT16 = 19,
  PD_ARG_TYPE_LIST_FLOAT32 = 20,
  PD_ARG_TYPE_LIST_FLOAT64 = 21,
  PD_ARG_TYPE_LIST_STRING = 22,
  PD_ARG_TYPE_LIST_SCALAR = 23,
  PD_ARG_TYPE_OPTIONAL_TENSOR = 24,
  PD_ARG_TYPE_LIST_TENSOR = 25,
  PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR = 26,
  PD_ARG_TYPE_FORCE_32_BITS = PD_DETAIL_32_BITS
} PD_KernelArgumentType;

/* Registers `kernel` for `op` on the device type `backend` ("cpu" for the host). It is chosen when
 * the first input, or else the dtype attribute, is `dtype`; PD_DTYPE_UNDEFINED stands for all. With
 * `layout` PD_LAYOUT_STRIDED its tensors may have any strides; otherwise they are row-major. They
 * are always aligned for their dtype.
 *
 * `kernel` may run on several threads at once. It allocates its outputs, whose dims are already
 * set, with PD_DeviceContextAllocateTensor. `define_args` runs once, before this returns, and may
 * be NULL. `eager_entry` is for Paddle alone (see eager_args.h); if it is NULL, the kernel is left
 * out under Paddle. */
void PD_RegisterPhiKernel(const char* op, const char* backend, PD_DataType dtype,
                          PD_DataLayout layout, size_t input_count,
                          PD_KernelArgumentType* input_kinds, size_t attr_count,
                          PD_KernelArgumentType* attr_kinds, size_t output_count,
                          PD_KernelArgumentType* output_kinds,
                          void (*define_args)(const PD_KernelKey* key, PD_Kernel* kernel),
                          void (*kernel)(PD_KernelContext* context), void* eager_entry);

/* A function as the `eager_entry` above, which ISO C has no cast for. */
#define PD_EAGER_ENTRY(function) (__extension__(void*)(function))

/* Registers a composite: a definition of `op` in other ops, which `define` calls with PD_CallOp. A
 * call uses it if the device has no kernel for the op, or its kernel refuses, and the device can
 * run all that `needs` names. Those for one device type, `backend`, are tried before those for any,
 * which have NULL; otherwise the first to be registered is tried first. `dtype` is as for a kernel.
 *
 * `needs` names each op that `define` may call, with spaces between: "exp cast:key add:int64".
 * A plain name is for the call's dtype, or for float32 if that is a 16-bit float. After a colon
 * comes another dtype, or "key" for the call's own. A need that the op is not defined for is passed
 * over. A final "!" asks for the device's own kernel, and not another composite. Composites that
 * need each other in a circle are refused.
 *
 * `define` is called as a strided kernel is, and may run on several threads at once. Under Paddle
 * it is left out. Since 1.1. */
void PD_RegisterComposite(const char* op, const char* backend, PD_DataType dtype, const char* needs,
                          size_t input_count, const PD_KernelArgumentType* input_kinds,
                          size_t attr_count, const PD_KernelArgumentType* attr_kinds,
                          size_t output_count, const PD_KernelArgumentType* output_kinds,
                          void (*define)(PD_KernelContext* context));

enum {
  /* Each output element depends only on the input elements at its own index, so an output may be
   * given to the kernel even when it is also an input. */
  PD_OP_ELEMENTWISE = 1,
  /* `infer` reads nothing but the attributes and the inputs' dtypes, dims and layouts, so the host
   * may keep its answer for a repeated call. Otherwise it runs for each call. Since 1.1. */
  PD_OP_PURE_INFERENCE = 2,
  /* The output NAME_out updates the input NAME, and `out` the first input. A caller may give one
   * tensor for both, and the kernel then gets it with no copy. Since 1.1. */
  PD_OP_UPDATES_IN_PLACE = 4
};

/* Adds an op, before its kernels. `signature` reads like "axpy(Tensor x, Tensor y, float a = 1) ->
 * (Tensor out)"; the kinds are listed in docs/plugins.md. `infer` checks the inputs and sets each
 * output's dims and dtype; it may run on several threads at once. If it is NULL, callers describe
 * the outputs. An output written `Tensor?` is NULL in the kernel if the caller left it out or
 * `infer` gave it no dtype; kernels register it as PD_ARG_TYPE_TENSOR. `flags` holds PD_OP_* bits.
 * From 1.1, an input written `Tensor!` is one that the kernel changes in place; kernels register
 * it as PD_ARG_TYPE_TENSOR. Under Paddle the op and its kernels are left out. Since 1.0.
 */
void PD_RegisterOp(const char* signature, void (*infer)(PD_InferMetaContext* context),
                   uint32_t flags);

/* Names the op that computes the gradients of `op`. Both are the plugin's own, and are registered
 * already. The arguments are matched by name: each input of `gradient` is an input or output of
 * `op`, or OUTPUT_grad; each attribute is one of `op`; and each output is INPUT_grad. Since 1.1. */
void PD_RegisterOpGradient(const char* op, const char* gradient);

/* Has the plugin's own op, which is registered already, serve a framework's op such as
 * "aten::cummax", on the devices that have a kernel for it. Its arguments are those of the
 * framework's op, by name. Since 1.1. */
void PD_RegisterOpServes(const char* op, const char* framework_op);

/* Adds a pattern for fusion: where a program spells out the calls before the "->", the one call
 * after it takes their place, on the devices that have a kernel for that op. For example,
 * "relu(add(x, y)) -> add_relu(x, y)". docs/fusion.md has the language. The plugin's own ops must
 * be registered already. If Paddle loads the plugin directly, it is left out. Since 1.1. */
void PD_RegisterPattern(const char* pattern);

/* The ways in which kernels may depart from IEEE arithmetic. docs/arithmetic.md gives the bounds
 * that follow from each. Since 1.1. */
enum {
  /* Arithmetic in float32 and float64 may take a subnormal operand or result for zero. */
  PD_ARITHMETIC_FLUSH_SUBNORMALS = 1,
  /* Matrix products and convolutions may cut their float32 factors to 10 bits of mantissa. */
  PD_ARITHMETIC_TF32 = 2,
  /* Functions such as exp, log and tanh may be the hardware's fast forms, in float32. */
  PD_ARITHMETIC_APPROXIMATE_FUNCTIONS = 4
};

/* Declares how the plugin's kernels compute, as PD_ARITHMETIC_* bits, which join those of earlier
 * calls. If the plugin has a device, this holds for every kernel and composite on that. It changes
 * no result: `pdplug check` reads it to choose its bounds. Does nothing under Paddle. Since 1.1. */
void PD_RegisterArithmetic(uint32_t flags);

/* For plugins that were written for Paddle; prefer PD_RegisterOp. Adds an op whose arguments are
 * named by position: x0, attr0, out0 and so on. Under Paddle the op and its kernels are left out.
 */
void PD_RegisterOperator(const char* op, size_t input_count, PD_KernelArgumentType* input_kinds,
                         size_t attr_count, PD_KernelArgumentType* attr_kinds, size_t output_count,
                         PD_KernelArgumentType* output_kinds,
                         void (*infer)(PD_InferMetaContext* context));

PD_DETAIL_END_C
#endif
