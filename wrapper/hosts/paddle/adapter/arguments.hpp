// The arguments of one call of a kernel, in one form for Paddle's eager mode and its graphs.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_ARGUMENTS_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_ARGUMENTS_HPP

#include <pdplug/call.hpp>
#include <pdplug/detail/paddle_signature.hpp>

#include <memory_resource>

#include "adapter/device.hpp"

namespace pd::paddle_adapter {

// From Paddle's own numbering. What pdplug has no dtype for is PD_DTYPE_UNDEFINED.
DataType from_paddles_number(int32_t number);

// It borrows from Paddle, and lives on the kernel's stack. The constructors fail with
// PD_ERROR_UNSUPPORTED for an attribute that pdplug cannot express.
class Arguments {
 public:
  // One parameter's tensors, which are Paddle's. There are none if it was left out. An output in a
  // list is null if it is not wanted.
  struct Parameter {
    bool is_list;
    Span<PD_Tensor*> tensors;
  };

  Arguments(const glue::Signature& signature, const glue::EagerArguments& eager);
  Arguments(const glue::Signature& signature, PD_KernelContext* graph);

  const PD_DeviceContext* context() const { return context_; }
  bool is_in_graph() const { return is_in_graph_; }
  Span<Parameter> inputs() const { return inputs_; }
  Span<Attr> attrs() const { return attrs_; }
  Span<Parameter> outputs() const { return outputs_; }

  // Room for `count` items, which lasts as long as this and is not initialised.
  template <class T>
  T* make(size_t count) {
    return static_cast<T*>(arena_.allocate(count * sizeof(T), alignof(T)));
  }

 private:
  template <class Source>
  void read(const glue::Signature& signature, Source source);
  template <class Source>
  Attr read_attr(glue::Kind kind, Source& source);
  template <class Wide, class Narrow>
  Attr widened(PD_List list);
  Attr from_scalars(Span<PD_Scalar*> scalars);

  // Copies a list that Paddle made for us, and frees that.
  template <class T>
  Span<T> take(PD_List list);

  struct EagerSource;
  struct GraphSource;

  std::byte room_[1536];
  std::pmr::monotonic_buffer_resource arena_{room_, sizeof room_};
  const PD_DeviceContext* context_;
  bool is_in_graph_ = false;
  Span<Parameter> inputs_;
  Span<Attr> attrs_;
  Span<Parameter> outputs_;
};

}  // namespace pd::paddle_adapter

#endif
