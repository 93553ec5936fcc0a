#include "adapter/device_call.hpp"

#include <pdplug/detail/paddle_fallback.hpp>
#include <pdplug/kernel_args.hpp>

#include <memory>

#include "adapter/call_tensors.hpp"
#include "adapter/collectives.hpp"
#include "adapter/paddles_context.hpp"

namespace pd::paddle_adapter {
namespace {

struct DeleteMetaTensor {
  void operator()(PD_MetaTensor* tensor) const { PD_DeleteMetaTensor(tensor); }
};

bool is_about_arguments(PD_ErrorCode code) {
  return code == PD_ERROR_INVALID_ARGUMENT || code == PD_ERROR_WRONG_TYPE ||
         code == PD_ERROR_OUT_OF_RANGE;
}

}  // namespace

class DeviceCall {
 public:
  DeviceCall(const DeviceOp& op, Arguments& arguments, DataType key)
      : op_(op),
        arguments_(arguments),
        key_(key),
        tensors_(arguments, glue::device_id_of(arguments.context())),
        context_(tensors_.place(), arguments.context()),
        inputs_(arguments.make<PD_Tensor*>(arguments.inputs().size())) {}

  void run() {
    queue_op();
    if (context_.is_on_other_stream()) keep_inputs_for_process_group(arguments_);
  }

 private:
  static constexpr int64_t kEmpty[] = {0};

  // An output that the runtime allocates, and that Paddle gets a copy of. Its dims are known only
  // afterwards, or it is written in place and `is_elsewhere`.
  struct LateOutput {
    PD_Tensor* paddles;
    PD_Tensor* ours;
    bool is_elsewhere;
  };

  void queue_op() {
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
    if (op_.has_optional_output_) return launch(infer());
    try {
      launch(nullptr);
    } catch (const Error& error) {
      // Paddle's inference is loose for some ops, whose kernels then describe the outputs again.
      const Description* inferred = is_about_arguments(error.code()) ? infer() : nullptr;
      if (!inferred || agrees_with_paddle(inferred)) throw;
      launch(inferred);
    }
  }

  PD_Tensor* only_output() const { return arguments_.outputs()[0].tensors[0]; }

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
    return tensors_.own(PD_NewTensorList(items, count, nullptr));
  }

  PD_Tensor* wrap_input(const PD_Tensor* tensor) {
    if (!tensor) return nullptr;
    glue::require_dense(tensor);
    Description is = tensors_.describe(tensor);
    if (is.count() == 0 || !PD_DETAIL_PADDLES(PD_TensorIsInitialized)(tensor, nullptr)) {
      if (!is.is_known()) return nullptr;  // as the optional output that an op did not give
      if (is.dtype == PD_DTYPE_UNDEFINED) is.dtype = key_;
      return tensors_.uninitialised(is);
    }
    return tensors_.bring(tensor, is);
  }

  // An op in place keeps its tensor on the host or on another device, since other views may share
  // that memory. But an optimizer's powers of beta, which start on the host, move for good.
  bool stays_elsewhere(const PD_Tensor* output, size_t index, const Description& is) const {
    return !arguments_.is_in_graph() && glue::has_room(output) && tensors_.is_elsewhere(output) &&
           glue::paddles_number(is.dtype) == glue::dtype_number(output) &&
           !std::strstr(op_.output(index).name, "_pow");
  }

  // In a graph, Paddle gives some in-place outputs their input's memory but not its dims.
  Description describe_like_aliased_input(const PD_Tensor* output, const Description& otherwise) {
    const auto holder = PD_DETAIL_PADDLES(PD_TensorGetHolder);
    if (!holder(output, nullptr)) return otherwise;
    for (const Arguments::Parameter& parameter : arguments_.inputs()) {
      for (const PD_Tensor* input : parameter.tensors) {
        if (holder(input, nullptr) == holder(output, nullptr)) return tensors_.describe(input);
      }
    }
    return otherwise;
  }

  // `inferred` is null if Paddle's description stands.
  PD_Tensor* wrap_output(PD_Tensor* tensor, size_t index, const Description* inferred) {
    if (!tensor) return tensors_.uninitialised({key_, Shape(kEmpty, 1)});
    if (inferred && inferred->dtype == PD_DTYPE_UNDEFINED) return nullptr;
    const Description paddles = tensors_.describe(tensor);
    Description is = inferred ? *inferred : paddles;
    if (!inferred && !is.is_known())
      is = op_.can_infer_ ? infer()[index] : describe_like_aliased_input(tensor, is);
    if (is.dtype == PD_DTYPE_UNDEFINED) is.dtype = key_;
    const OutputCorrection correction =
        op_.output_rule_ ? op_.output_rule_(arguments_, key_, index) : OutputCorrection();
    if (correction.dtype != PD_DTYPE_UNDEFINED) is.dtype = correction.dtype;
    if (correction.op_sets_shape || !is.is_known()) return late_output(tensor, is.dtype);
    if (!paddles.is_known()) glue::set_dims(tensor, is.rank(), is.shape.data(), nullptr);
    if (stays_elsewhere(tensor, index, is))
      return late_outputs_.emplace_back(LateOutput{tensor, tensors_.uninitialised(is), true}).ours;
    // Only `fill` is given an output that is not dense.
    if (op_.special_ == DeviceOp::Special::kFill && glue::has_values(tensor))
      return tensors_.borrow(tensor, is);
    return tensors_.allocate(tensor, is);
  }

  PD_Tensor* late_output(PD_Tensor* tensor, DataType dtype) {
    const TensorMut late(tensors_.own(PD_NewTensor()));
    late.set_shape(Shape(kEmpty, 1));
    late.set_dtype(dtype);
    late_outputs_.push_back({tensor, late.handle(), false});
    return late.handle();
  }

  void launch(const Description* inferred) {
    const Span<Arguments::Parameter> wanted = arguments_.outputs();
    auto* outputs = arguments_.make<PD_Tensor*>(wanted.size());
    late_outputs_.clear();
    for (size_t i = 0; i < wanted.size(); ++i) {
      const PD_Tensor* previous = nullptr;
      outputs[i] = wrap(wanted[i], [&](PD_Tensor* output) {
        // `distributed.gather` splits into a list that repeats one tensor, except on the root.
        if (std::exchange(previous, output) == output && output)
          return tensors_.uninitialised(tensors_.describe(output));
        return wrap_output(output, i, inferred ? inferred + i : nullptr);
      });
      if (!wanted[i].tensors.empty() || glue::is_optional(op_.output(i).kind)) continue;
      if (!wanted[i].is_list && !op_.can_infer_)
        fail(PD_ERROR_UNSUPPORTED, "it cannot leave out an output that Paddle does not want");
      outputs[i] =
          tensors_.own(wanted[i].is_list ? PD_NewTensorList(nullptr, 0, nullptr) : PD_NewTensor());
    }
    checked(PD_CallOp, op_.info_->qualified_name, tensors_.place().handle(), inputs_,
            arguments_.inputs().size(), arguments_.attrs().data(), arguments_.attrs().size(),
            outputs, wanted.size());
    for (const auto& [paddles, ours, is_elsewhere] : late_outputs_) {
      const TensorMut result(ours);
      const Description is{result.dtype(), result.shape()};
      if (!is_elsewhere) glue::set_dims(paddles, is.rank(), is.shape.data(), nullptr);
      tensors_.write(is_elsewhere ? tensors_.borrow(paddles, is) : tensors_.allocate(paddles, is),
                     ours);
    }
  }

  // `strided_copy` makes its output a view of the memory that it has, and writes the input there.
  [[gnu::noinline]] void copy_into_view() {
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
    tensors_.write(tensors_.borrow(out, is, attrs[1].value.ints), source.handle());
  }

  template <class Test>
  bool all_wanted_outputs(Test&& test) {
    const Span<Arguments::Parameter> outputs = arguments_.outputs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].tensors.empty() && !test(i, tensors_.describe(outputs[i].tensors[0])))
        return false;
    }
    return true;
  }

  bool agrees_with_paddle(const Description* inferred) {
    return all_wanted_outputs([&](size_t i, const Description& is) {
      return is.dtype == inferred[i].dtype && is.shape == inferred[i].shape;
    });
  }

  // The op's own description of each output.
  [[gnu::noinline]] const Description* infer() {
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
  CallTensors tensors_;
  InPaddlesContext context_;
  PD_Tensor** inputs_;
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
  for (size_t i = 0; i < info.output_count; ++i)
    has_optional_output_ |= glue::is_optional(output(i).kind);
}

[[gnu::flatten]] void DeviceOp::run(Arguments& arguments, DataType key) const {
  DeviceCall(*this, arguments, key).run();
}

}  // namespace pd::paddle_adapter
