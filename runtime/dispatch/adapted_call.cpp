// The general way to run a kernel: checks with full messages, conversions, allocation and stream
// order. Falling back to the host is one more conversion of each tensor.
#include <forward_list>

#include "copy/copy.hpp"
#include "device/allocate.hpp"
#include "device/tracked_storage.hpp"
#include "dispatch/call.hpp"
#include "dispatch/fallback.hpp"

namespace pdplug {

class AdaptedCall {
 public:
  AdaptedCall(const Call& call, Tensors inputs, Tensors outputs)
      : call_(call),
        schema_(*call.kernel_.schema),
        device_(call.device_),
        runner_(call.kernel_.backend == device_.type().index ? device_ : host_device()),
        given_inputs_(inputs),
        given_outputs_(outputs) {}

  // Null once the call is done. If a device's kernel refuses it, the host's kernel to run instead.
  const Kernel* run() {
    check_arguments(schema_, given_inputs_, given_outputs_);
    if (falls_back()) {
      run_fallback(schema_.name, device_, call_.dtype_, [&] { adapt_and_launch(); });
    } else {
      adapt_and_launch();
    }
    return host_kernel_;
  }

 private:
  void adapt_and_launch() {
    inputs_ = map_arguments(
        "input", schema_.inputs, given_inputs_,
        [&](Tensor& input, size_t index, size_t) { return adapt_input(input, index); });
    const bool infers = call_.infers_;
    InferredOutputs inferred(infers ? given_outputs_ : Tensors());
    if (infers) inferred.run(schema_, inputs_, call_.attrs_, call_.dtype_);
    outputs_ = map_arguments("output", schema_.outputs, given_outputs_,
                             [&](Tensor& output, size_t index, size_t item) {
                               const Tensor& result = infers ? inferred.at(index, item) : output;
                               if (infers && result.dtype() == PD_DTYPE_UNDEFINED)
                                 return unmade(output);
                               return adapt_output(output, call_.output_defs_[index], result);
                             });
    separate_overlaps();
    launch();
    if (host_kernel_) return;
    deliveries_.deliver(falls_back() ? &device_ : nullptr, PD_ERROR_INVALID_ARGUMENT);
    for (size_t i = 0; i < given_outputs_.size(); ++i) {
      const ArgDef& def = call_.output_defs_[i];
      if (def.names_layout())
        for_each_tensor(given_outputs_[i], [&](Tensor& output) { output.set_layout(def.layout); });
    }
  }

  // The arguments with each tensor replaced by `adapt(tensor, argument index, index in its list)`.
  template <class Adapt>
  Tensors map_arguments(const char* role, const std::vector<Argument>& declared, Tensors given,
                        Adapt&& adapt) {
    const Span<Tensor*> result = arena_.make<Tensor*>(given.size());
    for (size_t i = 0; i < given.size(); ++i) {
      try {
        if (given[i] && given[i]->is_list()) {
          std::vector<Tensor*> items;
          for (Tensor* item : given[i]->items()) items.push_back(adapt(*item, i, items.size()));
          result[i] = &temporaries_.emplace_front();
          result[i]->make_list(items);
        } else if (given[i]) {
          result[i] = adapt(*given[i], i, 0);
        }
      } catch (const Error&) {
        rethrow_in(role, " ", quote(declared[i].name));
      }
    }
    return result;
  }

  Tensor& check_placed(Tensor& tensor) const {
    tensor.check_usable();
    if (tensor.place() != &device_)
      fail(PD_ERROR_INVALID_ARGUMENT, "it is on ", tensor.place()->name, ", but the call runs on ",
           device_.name);
    return tensor;
  }

  bool falls_back() const { return &runner_ != &device_; }

  bool fits_in_memory(const Tensor& tensor, const ArgDef& def) const {
    return !falls_back() && tensor.is(traits::kAligned) &&
           (def.takes_strides() || tensor.is(traits::kContiguous));
  }

  Tensor* dense_copy(const Tensor& source, PD_DataType dtype) {
    Tensor& result = temporaries_.emplace_front(make_tensor(runner_, dtype, source.dims()));
    result.set_layout(source.layout());
    if (source.lod()) result.set_lod(*source.lod());
    copy(result, source, Blocking::kNo);
    return &result;
  }

  Tensor* adapt_input(Tensor& given, size_t index) {
    const ArgDef& def = call_.input_defs_[index];
    Tensor* input = &check_placed(given);
    const PD_DataType dtype =
        def.required_dtype == PD_DTYPE_UNDEFINED ? input->dtype() : def.required_dtype;
    if (dtype != input->dtype() && !def.converts_dtype())
      fail(PD_ERROR_WRONG_TYPE, "expected ", dtype, ", got ", input->dtype());
    if (def.names_layout()) {
      if (const auto view = given.in_layout(def.layout)) {
        input = &temporaries_.emplace_front(*view);
        if (given.lod()) input->set_lod(*given.lod());
      }
    }
    return dtype == input->dtype() && fits_in_memory(*input, def) ? input
                                                                  : dense_copy(*input, dtype);
  }

  // An optional output that inference did not describe.
  static Tensor* unmade(const Tensor& output) {
    if (output.storage())
      fail(PD_ERROR_INVALID_ARGUMENT, "these arguments do not give it, so it must be left out");
    return nullptr;
  }

  // `result` is the inferred description, or the output itself for an op without inference.
  Tensor* adapt_output(Tensor& output, const ArgDef& def, const Tensor& result) {
    if (result.dtype() == PD_DTYPE_UNDEFINED) {
      fail(PD_ERROR_INVALID_ARGUMENT,
           "the op has no shape inference, so the caller must give the output its dims and dtype");
    }
    const PD_DataType dtype =
        def.required_dtype == PD_DTYPE_UNDEFINED ? result.dtype() : def.required_dtype;
    if (output.storage()) check_placed(output);
    if ((output.storage() || !schema_.infer()) && output.dtype() != dtype)
      fail(PD_ERROR_WRONG_TYPE, "expected ", dtype, ", got ", output.dtype());
    if (schema_.has(Schema::kWritesView)) return view_of_output(output, result);

    const bool dims_known = std::count(result.dims().begin(), result.dims().end(), -1) == 0;
    if (output.storage()) {
      output.check_writable();
      if (dims_known && !equal(output.dims(), result.dims())) {
        fail(PD_ERROR_INVALID_ARGUMENT, "expected the shape ", result.dims(), ", got ",
             output.dims());
      }
      // A kernel further out may have passed on its own output, and one call alone can watch it.
      if (dims_known && fits_in_memory(output, def) && !output.is(traits::kWatched)) return &output;
    }
    // The kernel sets a dim that inference could not know.
    DimArray dims;
    for (const int64_t dim : result.dims()) dims.push_back(std::max<int64_t>(dim, 0));
    Tensor& stand_in = deliveries_.stand_in_for(output);
    stand_in.describe(dtype, dims);
    stand_in.set_layout(def.names_layout() ? def.layout : result.layout());
    return &stand_in;
  }

  Tensor* view_of_output(Tensor& output, const Tensor& result) {
    Tensor& view =
        aimed(output.storage() ? view_.emplace(output) : room_for(output, result, device_), result);
    return falls_back() ? &aimed(room_for(view, result, runner_), result) : &view;
  }

  // A stand-in for `output`, with enough new storage for the view that `result` describes.
  Tensor& room_for(Tensor& output, const Tensor& result, Device& device) {
    const Extent extent = checked_extent(result.dims(), result.strides(), result.element_size());
    int64_t bytes = 0;
    if (__builtin_add_overflow(result.offset(), extent.end, &bytes))
      fail(PD_ERROR_INVALID_ARGUMENT, "the offset ", result.offset(), " overflows");
    Tensor& room = deliveries_.stand_in_for(output);
    room.describe(result.dtype(), {});
    allocate(room, device, bytes);
    return room;
  }

  static Tensor& aimed(Tensor& view, const Tensor& result) {
    view = view.with_geometry(result.dims(), result.strides().data(), result.offset());
    view.check_writable();
    if (!view.is(traits::kAligned))
      fail(PD_ERROR_INVALID_ARGUMENT, "the offset ", result.offset(), " is not aligned for ",
           result.dtype());
    return view;
  }

  // An input that an output would overwrite is copied first. Outputs must not meet at all.
  void separate_overlaps() {
    bool clash = false;
    size_t position = 0;
    for_each_tensor(given_outputs_, [&](const Tensor& output) {
      size_t other_position = 0;
      for_each_tensor(given_outputs_, [&](const Tensor& other) {
        if (other_position++ < position && (&other == &output || other.may_overlap(output))) {
          fail(PD_ERROR_INVALID_ARGUMENT, "two of the outputs overlap");
        }
      });
      ++position;
    });
    const auto overwritten = [&](const Tensor& input) {
      bool found = false;
      for_each_tensor(outputs_,
                      [&](const Tensor& output) { found |= call_.clashes(output, input); });
      return found;
    };
    for_each_tensor(inputs_, [&](const Tensor& input) { clash |= overwritten(input); });
    if (!clash) return;
    inputs_ = map_arguments("input", schema_.inputs, inputs_, [&](Tensor& input, size_t, size_t) {
      return overwritten(input) ? dense_copy(input, input.dtype()) : &input;
    });
  }

  void launch() {
    const auto for_each_access = [&](auto&& visit) {
      for_each_tensor(inputs_,
                      [&](const Tensor& input) { visit(*input.storage(), Access::kRead); });
      for_each_tensor(outputs_, [&](const Tensor& output) {
        if (output.storage()) visit(*output.storage(), Access::kWrite);
      });
    };
    Stream& stream = runner_.streams().current();
    queue_in_order(stream, for_each_access, [&] { invoke(stream); });
  }

  void invoke(Stream& stream) {
    size_t count = 0;
    for_each_tensor(outputs_, [&](const Tensor& output) { count += output.storage() != nullptr; });
    const Span<Tensor*> in_place = arena_.make<Tensor*>(count);
    for_each_tensor(outputs_, [&](Tensor& output) {
      if (output.storage()) in_place[--count] = &output;
    });
    const trace::Time begin = trace::is_on() ? trace::now() : trace::Time();
    try {
      const Device::Current current(runner_);
      keeping_in_place(
          in_place, [&] { call_.invoke(*stream.context(), stream.native(), inputs_, outputs_); });
    } catch (const Error& error) {
      if (error.code() == PD_ERROR_UNSUPPORTED && !runner_.is_host())
        host_kernel_ = kernel_after_refusal(call_.kernel_, device_, call_.dtype_, error.what());
      if (host_kernel_) return;
      throw;
    }
    if (trace::is_on()) trace::add_call(schema_, runner_, inputs_, outputs_, begin);
  }

  const Call& call_;
  const Schema& schema_;
  Device& device_;
  Device& runner_;  // where the kernel runs: `device_`, or the host in its stead
  const Kernel* host_kernel_ = nullptr;
  Tensors given_inputs_;
  Tensors given_outputs_;
  Tensors inputs_;
  Tensors outputs_;
  std::optional<Tensor> view_;  // of the one output of an op that writes a view
  std::forward_list<Tensor> temporaries_;
  Deliveries deliveries_;
  Arena arena_;
};

void Call::run_adapted(Tensors inputs, Tensors outputs) const {
  if (const Kernel* host_kernel = AdaptedCall(*this, inputs, outputs).run())
    Call(*host_kernel, device_, attrs_, dtype_).run_adapted(inputs, outputs);
}

bool Call::run_unless_refused(Tensors inputs, Tensors outputs) const {
  if (device_.is_host()) return (*this)(inputs, outputs), true;
  try {
    return AdaptedCall(*this, inputs, outputs).run() == nullptr;
  } catch (...) {
    rethrow_with_context();
  }
}

}  // namespace pdplug
