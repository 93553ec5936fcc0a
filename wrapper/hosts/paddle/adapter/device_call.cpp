#include "adapter/device_call.hpp"

#include <pdplug/stream.h>

#include <pdplug/detail/paddle_fallback.hpp>
#include <pdplug/kernel_args.hpp>

#include <array>
#include <memory>
#include <numeric>

namespace pd::paddle_adapter {
namespace {

// The dtype and dims of a tensor. A dim of -1 is not known until the kernel has run.
struct Description {
  bool is_known() const {
    return std::all_of(shape.begin(), shape.end(), [](int64_t dim) { return dim >= 0; });
  }
  int64_t count() const {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
  }
  int64_t rank() const { return static_cast<int64_t>(shape.size()); }

  DataType dtype;
  Shape shape;
};

struct DeleteMetaTensor {
  void operator()(PD_MetaTensor* tensor) const { PD_DeleteMetaTensor(tensor); }
};

bool is_about_arguments(PD_ErrorCode code) {
  return code == PD_ERROR_INVALID_ARGUMENT || code == PD_ERROR_WRONG_TYPE ||
         code == PD_ERROR_OUT_OF_RANGE;
}

}  // namespace

// While this lives, ops are queued on Paddle's stream, and draw from Paddle's generator.
class InPaddlesContext {
 public:
  InPaddlesContext(Place place, const PD_DeviceContext* context)
      : place_(place.handle()),
        paddles_(PD_DETAIL_PADDLES(PD_DeviceContextGetStream)(context, nullptr)),
        earlier_(checked(PD_PlaceGetCurrentStream, place_)) {
    if (paddles_ != earlier_) checked(PD_PlaceSetCurrentStream, place_, paddles_);
    PD_SetRandomSource(draw, const_cast<PD_DeviceContext*>(context));
  }
  InPaddlesContext(const InPaddlesContext&) = delete;
  InPaddlesContext& operator=(const InPaddlesContext&) = delete;
  ~InPaddlesContext() {
    PD_SetRandomSource(nullptr, nullptr);
    if (paddles_ != earlier_) PD_PlaceSetCurrentStream(place_, earlier_, nullptr);
  }

 private:
  static uint64_t draw(void* context) {
    return PD_DETAIL_PADDLES(PD_DeviceContextGetRandom)(static_cast<PD_DeviceContext*>(context),
                                                        nullptr);
  }

  PD_Place* place_;
  PD_Stream paddles_;
  PD_Stream earlier_;
};

class DeviceCall {
 public:
  DeviceCall(const DeviceOp& op, Arguments& arguments, DataType key)
      : op_(op),
        arguments_(arguments),
        key_(key),
        place_(place_of(glue::device_id_of(arguments.context()))),
        context_(place_, arguments.context()),
        inputs_(arguments.make<PD_Tensor*>(arguments.inputs().size())) {}
  DeviceCall(const DeviceCall&) = delete;
  DeviceCall& operator=(const DeviceCall&) = delete;
  ~DeviceCall() {
    for (const Owned* at = owned_; at; at = at->earlier) PD_DeleteTensor(at->tensor);
  }

  void run() {
    for (size_t i = 0; i < arguments_.inputs().size(); ++i) {
      inputs_[i] =
          wrap(arguments_.inputs()[i], [&](PD_Tensor* input) { return wrap_input(input); });
      if (!inputs_[i] && !glue::is_optional(op_.info_->args[i]->kind))
        fail(PD_ERROR_UNSUPPORTED, "Paddle has left out its input ", op_.info_->args[i]->name);
    }
    if (op_.special_ == DeviceOp::Special::kStridedCopy) return copy_into_view();
    if (op_.special_ == DeviceOp::Special::kContiguous)
      glue::make_dense_like(only_output(), arguments_.inputs()[0].tensors[0]);
    if (!op_.can_infer_) return launch(nullptr);
    if (op_.has_optional_output_ || !paddle_knows_outputs()) return launch(infer());
    try {
      launch(nullptr);
    } catch (const Error& error) {
      // Paddle's inference is loose for some ops, whose kernels then describe the outputs again.
      const Description* inferred = is_about_arguments(error.code()) ? infer() : nullptr;
      if (!inferred || agrees_with_paddle(inferred)) throw;
      launch(inferred);
    }
  }

 private:
  static constexpr int64_t kEmpty[] = {0};

  struct Owned {
    PD_Tensor* tensor;
    const Owned* earlier;
  };

  // An output whose dims are known only afterwards. The runtime allocates it, and Paddle gets a
  // copy.
  struct LateOutput {
    PD_Tensor* paddles;
    PD_Tensor* ours;
  };

  PD_Tensor* own(PD_Tensor* tensor) {
    if (!tensor) detail::throw_last_error();
    owned_ = new (arguments_.make<Owned>(1)) Owned{tensor, owned_};
    return tensor;
  }

  PD_Tensor* only_output() const { return arguments_.outputs()[0].tensors[0]; }

  Description describe(const PD_Tensor* tensor) {
    const int64_t rank = PD_DETAIL_PADDLES(PD_TensorGetNumDims)(tensor, nullptr);
    const DataType dtype = from_paddles_number(glue::dtype_number(tensor));
    static constexpr int64_t kUnknown[] = {-1};
    if (rank < 0) return {dtype, Shape(kUnknown, 1)};
    auto* dims = arguments_.make<int64_t>(rank);
    for (int64_t d = 0; d < rank; ++d)
      dims[d] = PD_DETAIL_PADDLES(PD_TensorGetDim)(tensor, d, nullptr);
    return {dtype, Shape(dims, rank)};
  }

  const int64_t* strides_of(const PD_Tensor* tensor, int64_t rank) {
    if (PD_DETAIL_PADDLES(PD_TensorGetNumStrides)(tensor, nullptr) != rank) return nullptr;
    auto* strides = arguments_.make<int64_t>(rank);
    for (int64_t d = 0; d < rank; ++d)
      strides[d] = PD_DETAIL_PADDLES(PD_TensorGetStride)(tensor, d, nullptr);
    return strides;
  }

  // Each thread keeps a few handles, since setting one again is quicker than making it.
  PD_Tensor* on_memory(PD_Place* place, const Description& is, const int64_t* strides, void* data) {
    thread_local std::array<Tensor, 16> kept;
    PD_Tensor* tensor =
        kept_count_ < kept.size() ? kept[kept_count_++].handle() : own(PD_NewTensor());
    checked(PD_TensorSetMemory, tensor, place, is.dtype, is.rank(), is.shape.data(), strides, data,
            uint32_t{0});
    return tensor;
  }

  PD_Tensor* uninitialised(const Description& is) {
    return own(
        PD_NewTensorOn(place_.handle(), is.dtype, is.rank(), is.shape.data(), nullptr, nullptr));
  }

  template <class WrapOne>
  PD_Tensor* wrap(const Arguments::Parameter& parameter, WrapOne&& wrap_one) {
    const size_t count = parameter.tensors.size();
    if (count == 0) return nullptr;
    if (!parameter.is_list) return wrap_one(parameter.tensors[0]);
    auto* items = arguments_.make<PD_Tensor*>(count);
    for (size_t i = 0; i < count; ++i) {
      items[i] = wrap_one(parameter.tensors[i]);
      if (!items[i]) fail(PD_ERROR_UNSUPPORTED, "Paddle has left a tensor out of a list");
    }
    return own(PD_NewTensorList(items, count, nullptr));
  }

  PD_Tensor* wrap_input(const PD_Tensor* tensor) {
    if (!tensor) return nullptr;
    glue::require_dense(tensor);
    Description is = describe(tensor);
    if (is.count() == 0 || !PD_DETAIL_PADDLES(PD_TensorIsInitialized)(tensor, nullptr)) {
      if (!is.is_known()) return nullptr;  // as the optional output that an op did not give
      if (is.dtype == PD_DTYPE_UNDEFINED) is.dtype = key_;
      return uninitialised(is);
    }
    const bool is_on_host = glue::is_on_host(tensor);
    PD_Tensor* wrapped = on_memory(is_on_host ? nullptr : place_.handle(), is,
                                   strides_of(tensor, is.rank()), glue::data_of(tensor));
    if (!is_on_host) return wrapped;
    return own(
        PD_NewTensorTo(wrapped, place_.handle(), is.dtype, PD_FORMAT_CONTIGUOUS, 0, nullptr));
  }

  // Paddle allocates it. Only `fill` is given an output that is not dense.
  PD_Tensor* allocate(PD_Tensor* tensor, const Description& is) {
    const bool is_view = op_.special_ == DeviceOp::Special::kFill && glue::has_values(tensor) &&
                         !glue::is_on_host(tensor);
    if (is_view)
      return on_memory(place_.handle(), is, strides_of(tensor, is.rank()), glue::data_of(tensor));
    void* data = glue::allocate(arguments_.context(), tensor, glue::paddles_number(is.dtype));
    return on_memory(place_.handle(), is, nullptr, data);
  }

  // In a graph, Paddle gives some in-place outputs their input's memory but not its dims.
  Description describe_like_aliased_input(const PD_Tensor* output, const Description& otherwise) {
    const auto holder = PD_DETAIL_PADDLES(PD_TensorGetHolder);
    if (!holder(output, nullptr)) return otherwise;
    for (const Arguments::Parameter& parameter : arguments_.inputs()) {
      for (const PD_Tensor* input : parameter.tensors) {
        if (holder(input, nullptr) == holder(output, nullptr)) return describe(input);
      }
    }
    return otherwise;
  }

  // `inferred` is null if Paddle's description stands.
  PD_Tensor* wrap_output(PD_Tensor* tensor, size_t index, const Description* inferred) {
    if (!tensor) return uninitialised({key_, Shape(kEmpty, 1)});
    if (inferred && inferred->dtype == PD_DTYPE_UNDEFINED) return nullptr;
    const Description paddles = describe(tensor);
    Description is = inferred ? *inferred : paddles;
    if (!inferred && !is.is_known()) is = describe_like_aliased_input(tensor, is);
    if (is.dtype == PD_DTYPE_UNDEFINED) is.dtype = key_;
    const OutputCorrection correction =
        op_.output_rule_ ? op_.output_rule_(arguments_, key_, index) : OutputCorrection();
    if (correction.dtype != PD_DTYPE_UNDEFINED) is.dtype = correction.dtype;
    if (correction.op_sets_shape || !is.is_known()) return late_output(tensor, is.dtype);
    if (!paddles.is_known()) glue::set_dims(tensor, is.rank(), is.shape.data(), nullptr);
    return allocate(tensor, is);
  }

  PD_Tensor* late_output(PD_Tensor* tensor, DataType dtype) {
    const TensorMut late(own(PD_NewTensor()));
    late.set_shape(Shape(kEmpty, 1));
    late.set_dtype(dtype);
    late_outputs_.push_back({tensor, late.handle()});
    return late.handle();
  }

  void launch(const Description* inferred) {
    const Span<Arguments::Parameter> wanted = arguments_.outputs();
    auto* outputs = arguments_.make<PD_Tensor*>(wanted.size());
    for (size_t i = 0; i < wanted.size(); ++i) {
      outputs[i] = wrap(wanted[i], [&](PD_Tensor* output) {
        return wrap_output(output, i, inferred ? inferred + i : nullptr);
      });
      if (!wanted[i].tensors.empty() || op_.is_optional_output(i)) continue;
      if (!wanted[i].is_list && !op_.can_infer_)
        fail(PD_ERROR_UNSUPPORTED, "it cannot leave out an output that Paddle does not want");
      outputs[i] = own(wanted[i].is_list ? PD_NewTensorList(nullptr, 0, nullptr) : PD_NewTensor());
    }
    checked(PD_CallOp, op_.info_->qualified_name, place_.handle(), inputs_,
            arguments_.inputs().size(), arguments_.attrs().data(), arguments_.attrs().size(),
            outputs, wanted.size());
    for (const auto& [paddles, ours] : late_outputs_) {
      const TensorMut result(ours);
      const Description is{result.dtype(), result.shape()};
      glue::set_dims(paddles, is.rank(), is.shape.data(), nullptr);
      checked(PD_TensorCopy, allocate(paddles, is), ours, uint32_t{PD_TO_NON_BLOCKING});
    }
  }

  // `strided_copy` makes its output a view of the memory that it has, and writes the input there.
  void copy_into_view() {
    const Span<Attr> attrs = arguments_.attrs();
    const Description is{key_, Shape(attrs[0].value.ints, attrs[0].count)};
    require(attrs[1].count == attrs[0].count, "strided_copy needs a stride for each dim");
    PD_Tensor* out = only_output();
    glue::set_dims(out, is.rank(), is.shape.data(), nullptr);
    glue::set_strides(out, is.rank(), attrs[1].value.ints, nullptr);
    PD_DETAIL_PADDLES(PD_TensorSetOffset)(out, attrs[2].value.i, nullptr);
    if (is.count() == 0) return;
    const Tensor source = Tensor(checked(PD_NewTensorTo, inputs_[0], nullptr, PD_DTYPE_UNDEFINED,
                                         PD_FORMAT_PRESERVE, uint32_t{0}))
                              .expand(is.shape);
    // `copy_` calls the kernel of its source's device, even for an output on the host.
    const bool to_host = glue::is_on_host(out);
    PD_Tensor* view =
        on_memory(to_host ? nullptr : place_.handle(), is, attrs[1].value.ints, glue::data_of(out));
    checked(PD_TensorCopy, view, source.handle(), to_host ? 0 : uint32_t{PD_TO_NON_BLOCKING});
  }

  template <class Test>
  bool all_wanted_outputs(Test&& test) {
    const Span<Arguments::Parameter> outputs = arguments_.outputs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].tensors.empty() && !test(i, describe(outputs[i].tensors[0]))) return false;
    }
    return true;
  }

  bool paddle_knows_outputs() {
    return all_wanted_outputs([](size_t, const Description& is) { return is.is_known(); });
  }

  bool agrees_with_paddle(const Description* inferred) {
    return all_wanted_outputs([&](size_t i, const Description& is) {
      return is.dtype == inferred[i].dtype && is.shape == inferred[i].shape;
    });
  }

  // The op's own description of each output.
  const Description* infer() {
    std::vector<std::unique_ptr<PD_MetaTensor, DeleteMetaTensor>> metas;
    const size_t input_count = arguments_.inputs().size();
    const size_t output_count = arguments_.outputs().size();
    auto* handles = arguments_.make<PD_MetaTensor*>(input_count + output_count);
    for (size_t i = 0; i < input_count + output_count; ++i) {
      handles[i] = nullptr;
      if (i < input_count && !inputs_[i]) continue;
      handles[i] = metas.emplace_back(PD_NewMetaTensor()).get();
      const MetaMut meta(handles[i]);
      if (i >= input_count) {
        meta.set(key_, {});  // by which `arange` is chosen
      } else {
        meta.set(TensorMut(inputs_[i]).dtype(), TensorMut(inputs_[i]).shape());
      }
    }
    PD_Status status = C_SUCCESS;
    PD_InferOp(op_.info_->qualified_name, handles, input_count, arguments_.attrs().data(),
               arguments_.attrs().size(), handles + input_count, output_count, &status);
    if (status != C_SUCCESS) fail(PD_ERROR_UNSUPPORTED, PD_GetLastErrorMessage());

    auto* inferred = arguments_.make<Description>(output_count);
    for (size_t i = 0; i < output_count; ++i) {
      const MetaRef meta(handles[input_count + i]);
      auto* dims = arguments_.make<int64_t>(meta.rank());
      for (size_t d = 0; d < meta.rank(); ++d) dims[d] = meta.dim(d);
      new (inferred + i) Description{meta.dtype(), Shape(dims, meta.rank())};
    }
    const bool fits = all_wanted_outputs([&](size_t i, const Description& paddles) {
      return inferred[i].dtype == PD_DTYPE_UNDEFINED || !inferred[i].is_known() ||
             !paddles.is_known() || paddles.count() == inferred[i].count();
    });
    if (!fits) fail(PD_ERROR_UNSUPPORTED, "Paddle expects a result of another shape");
    return inferred;
  }

  const DeviceOp& op_;
  Arguments& arguments_;
  DataType key_;
  Place place_;
  InPaddlesContext context_;
  PD_Tensor** inputs_;
  const Owned* owned_ = nullptr;
  size_t kept_count_ = 0;
  std::vector<LateOutput> late_outputs_;
};

DeviceOp::DeviceOp(const PD_OpInfo& info)
    : info_(&info), output_rule_(output_rule_of(info.name)), can_infer_(info.tier > 0) {
  const std::string_view name = info.name;
  if (name == "fill") special_ = Special::kFill;
  if (name == "contiguous") special_ = Special::kContiguous;
  if (name == "strided_copy") special_ = Special::kStridedCopy;
  for (size_t i = 0; i < info.input_count + info.attr_count + info.output_count; ++i)
    can_infer_ &= !glue::is_list(info.args[i]->kind);
  for (size_t i = 0; i < info.output_count; ++i) has_optional_output_ |= is_optional_output(i);
}

bool DeviceOp::is_optional_output(size_t index) const {
  return glue::is_optional(info_->args[info_->input_count + info_->attr_count + index]->kind);
}

void DeviceOp::run(Arguments& arguments, DataType key) const {
  DeviceCall(*this, arguments, key).run();
}

}  // namespace pd::paddle_adapter
