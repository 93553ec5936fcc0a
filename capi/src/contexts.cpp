// The kernel, infer-meta and device contexts.
#include "guard.hpp"

#include "device/allocate.hpp"
#include "device/framework_hooks.hpp"
#include "device/stream.hpp"
#include "dispatch/launch.hpp"
#include "ops/inference.hpp"

using namespace pdplug;

namespace {

Tensors inputs_of(const PD_KernelContext& context) { return context.inputs(); }
Tensors outputs_of(const PD_KernelContext& context) { return context.outputs(); }
Tensors inputs_of(const PD_InferMetaContext& context) { return context.inputs; }
Tensors outputs_of(const PD_InferMetaContext& context) { return context.outputs; }

Tensor* tensor_at(const Entry& entry, Tensors arguments, size_t index, const char* what) {
  entry.check_index(index, arguments.size(), what);
  if (arguments[index] && arguments[index]->is_list())
    fail(PD_ERROR_WRONG_TYPE, entry.function, ": argument ", index, " is a list of tensors");
  return arguments[index];
}

PD_List tensors_at(const Entry& entry, Tensors arguments, size_t index, const char* what) {
  entry.check_index(index, arguments.size(), what);
  Tensors items;
  if (arguments[index])
    items = arguments[index]->is_list() ? arguments[index]->items() : Tensors(&arguments[index], 1);
  return owned_list<void*>(items.size(), [&](size_t i) { return items[i]; });
}

Attr& attr_at(const Entry& entry, Attrs attrs, size_t index, ArgKind kind) {
  entry.check_index(index, attrs.size(), "attributes");
  if (attrs[index].kind != kind) {
    fail(PD_ERROR_WRONG_TYPE, entry.function, ": attribute ", index, " is of kind ",
         kind_name(attrs[index].kind), ", not ", kind_name(kind));
  }
  return attrs[index];
}

template <class T>
PD_List copy_of(const Attr& attr) {
  return owned_list<std::conditional_t<std::is_pointer_v<T>, void*, T>>(
      attr.array.list.size, [&](size_t i) { return attr.items<T>()[i]; });
}

PD_List scalar_handles(const Attr& attr) {
  return owned_list<void*>(attr.array.list.size, [&](size_t i) {
    return static_cast<PD_Scalar*>(attr.array.list.data) + i;
  });
}

[[noreturn]] void nothing_to_decode(const Entry& entry) {
  fail(PD_ERROR_UNSUPPORTED, entry.function,
       " decodes an argument of an eager entry, and only Paddle calls those");
}

}  // namespace

#define PD_ATTR_GETTER(Context, Name, type, KIND, value)                              \
  type Context##Name##AttrAt(Context* context, size_t index) {                        \
    PD_GUARD(nullptr) {                                                               \
      Attr& attr = attr_at(entry, PD_NEED(context).attrs, index, PD_ARG_TYPE_##KIND); \
      return static_cast<type>(value);                                                \
    };                                                                                \
  }

#define PD_TENSOR_GETTERS(Context, Handle, Role, arguments, what)                              \
  Handle* Context##Role##At(Context* context, size_t index) {                                  \
    PD_GUARD(nullptr) {                                                                        \
      return reinterpret_cast<Handle*>(                                                        \
          tensor_at(entry, arguments(PD_NEED(context)), index, what));                         \
    };                                                                                         \
  }                                                                                            \
  PD_List Context##Multi##Role##At(Context* context, size_t index) {                           \
    PD_GUARD(nullptr) { return tensors_at(entry, arguments(PD_NEED(context)), index, what); }; \
  }

#define PD_CONTEXT_GETTERS(Context, Handle)                                       \
  PD_TENSOR_GETTERS(Context, Handle, Input, inputs_of, "inputs")                  \
  PD_TENSOR_GETTERS(Context, Handle, Output, outputs_of, "outputs")               \
  PD_ATTR_GETTER(Context, Bool, bool, BOOL, attr.scalar.i)                        \
  PD_ATTR_GETTER(Context, Int32, int32_t, INT32, attr.scalar.i)                   \
  PD_ATTR_GETTER(Context, Int64, int64_t, INT64, attr.scalar.i)                   \
  PD_ATTR_GETTER(Context, Float, float, FLOAT32, attr.scalar.f)                   \
  PD_ATTR_GETTER(Context, Double, double, FLOAT64, attr.scalar.f)                 \
  PD_ATTR_GETTER(Context, String, char*, STRING, attr.string)                     \
  PD_ATTR_GETTER(Context, Scalar, PD_Scalar*, SCALAR, &attr.scalar)               \
  PD_ATTR_GETTER(Context, IntArray, PD_IntArray*, INT_ARRAY, &attr.array)         \
  PD_ATTR_GETTER(Context, DataType, PD_DataType, DATA_TYPE, attr.scalar.i)        \
  PD_ATTR_GETTER(Context, DataLayout, PD_DataLayout, DATA_LAYOUT, attr.scalar.i)  \
  PD_ATTR_GETTER(Context, Place, PD_Place*, PLACE, attr.place)                    \
  PD_ATTR_GETTER(Context, ListInt32, PD_List, LIST_INT32, attr.array.list)        \
  PD_ATTR_GETTER(Context, ListInt64, PD_List, LIST_INT64, attr.array.list)        \
  PD_ATTR_GETTER(Context, ListFloat, PD_List, LIST_FLOAT32, attr.array.list)      \
  PD_ATTR_GETTER(Context, ListDouble, PD_List, LIST_FLOAT64, attr.array.list)     \
  PD_ATTR_GETTER(Context, ListBool, PD_List, LIST_BOOL, copy_of<uint8_t>(attr))   \
  PD_ATTR_GETTER(Context, ListString, PD_List, LIST_STRING, copy_of<char*>(attr)) \
  PD_ATTR_GETTER(Context, ListScalar, PD_List, LIST_SCALAR, scalar_handles(attr))

PD_CONTEXT_GETTERS(PD_KernelContext, PD_Tensor)
PD_CONTEXT_GETTERS(PD_InferMetaContext, PD_MetaTensor)

const PD_KernelArgs* PD_KernelContextGetArgs(PD_KernelContext* context) {
  if (context) return &context->args;  // every kernel calls this, so it comes before the guard
  PD_GUARD(nullptr) { return &PD_NEED(context).args; };
}

PD_DeviceContext* PD_KernelContextGetDeviceContext(PD_KernelContext* context) {
  PD_GUARD(nullptr) { return PD_NEED(context).args.device_context; };
}

PD_Tensor* PD_OptionalTensorGetPointer(PD_Tensor* optional) { return optional; }

PD_List PD_TensorVectorToList(PD_Tensor* list) {
  PD_GUARD(nullptr) {
    if (!PD_NEED(list).is_list())
      fail(PD_ERROR_WRONG_TYPE, entry.function, ": expected a list of tensors, got one tensor");
    return PD_List{list->items().size(), const_cast<Tensor**>(list->items().data())};
  };
}

#define PD_EAGER_DECODER(type, name)                       \
  type name(void*) {                                       \
    PD_GUARD(nullptr)->type { nothing_to_decode(entry); }; \
  }
PD_EAGER_DECODER(PD_DataType, PD_DatatTypeAttr)
PD_EAGER_DECODER(PD_DataLayout, PD_DatatLayoutAttr)
PD_EAGER_DECODER(const char*, PD_StringAttr)
PD_EAGER_DECODER(PD_List, PD_ListBoolAttr)
PD_EAGER_DECODER(PD_List, PD_ListInt32Attr)
PD_EAGER_DECODER(PD_List, PD_ListInt64Attr)
PD_EAGER_DECODER(PD_List, PD_ListFloatAttr)
PD_EAGER_DECODER(PD_List, PD_ListDoubleAttr)
PD_EAGER_DECODER(PD_List, PD_ListStringAttr)
PD_EAGER_DECODER(PD_List, PD_ListScalarAttr)

PD_Stream PD_DeviceContextGetStream(const PD_DeviceContext* context, PD_Status* status) {
  PD_GUARD(status) { return PD_NEED(context).stream.native(); };
}

[[gnu::noinline]] static void* allocate_tensor(const PD_DeviceContext* context, PD_Tensor* tensor,
                                               size_t size, PD_DataType dtype, PD_Status* status) {
  return Guard{status} << [&]() -> void* {
    const Entry entry{"PD_DeviceContextAllocateTensor"};
    PD_NEED(tensor);
    check_dtype(dtype);
    if (size > INT64_MAX)
      fail(PD_ERROR_INVALID_ARGUMENT, entry.function, ": the size ", size,
           " does not fit in int64");
    Device& device = context ? context->device : host_device();
    const auto serves = [&](const Tensor& candidate) {
      return candidate.is(traits::kUsable | traits::kAligned) && candidate.place() == &device &&
             !candidate.storage()->read_only &&
             (size == 0 ||
              static_cast<int64_t>(size) <= candidate.storage()->bytes - candidate.offset());
    };
    if (tensor->dtype() == dtype) {
      if (!serves(*tensor)) allocate(*tensor, device, static_cast<int64_t>(size));
    } else {
      Tensor changed(*tensor);  // so that a failure leaves its dtype as it was
      changed.set_dtype(dtype);
      if (!serves(changed)) allocate(changed, device, static_cast<int64_t>(size));
      *tensor = changed;
    }
    return tensor->data();
  };
}

// An output that the caller gave has its storage already, and then this needs no stack frame.
void* PD_DeviceContextAllocateTensor(const PD_DeviceContext* context, PD_Tensor* tensor,
                                     size_t size, PD_DataType dtype, PD_Status* status) {
  const bool ready = context && tensor && size == 0 && tensor->dtype() == dtype &&
                     tensor->is(traits::kUsable | traits::kAligned | traits::kWritable) &&
                     tensor->traits() >> traits::kPlaceShift == context->device.serial;
  if (!ready) return allocate_tensor(context, tensor, size, dtype, status);
  if (status) *status = C_SUCCESS;
  return tensor->data();
}

void PD_DeviceContextSetSeed(const PD_DeviceContext* context, uint64_t seed, PD_Status* status) {
  PD_GUARD(status) {
    refuse_if_recorded(PD_NEED(context).device, "setting the seed");
    context->device.set_seed(seed);
  };
}

uint64_t PD_DeviceContextGetSeed(const PD_DeviceContext* context, PD_Status* status) {
  PD_GUARD(status) {
    refuse_if_recorded(PD_NEED(context).device, "reading the seed");
    return context->device.seed();
  };
}

uint64_t PD_DeviceContextGetRandom(const PD_DeviceContext* context, PD_Status* status) {
  PD_GUARD(status) {
    Device& device = PD_NEED(context).device;
    // A number that is drawn on another device would be the same at each replay.
    for (Device* any : recorders_exist() ? all_devices() : std::vector<Device*>())
      refuse_if_recorded(*any, concat("drawing a random number on ", device.name));
    const PD_FrameworkHooks* hooks = framework_hooks;
    return hooks && hooks->next_random ? hooks->next_random(hooks->user) : device.next_random();
  };
}

void PD_SetFrameworkHooks(const PD_FrameworkHooks* hooks) { framework_hooks = hooks; }
