#include <ATen/core/grad_mode.h>

#include <unordered_map>

#include "activity.hpp"
#include "programs.hpp"

namespace bridge::programs {
namespace {

int64_t byte_offset_of(const Tensor& tensor) {
  return tensor.storage_offset() * tensor.element_size();
}

// The handles of the inputs that are on the device.
class InputHandles {
 public:
  explicit InputHandles(Values inputs) {
    all.reserve(inputs.size());
    for (const IValue& input : inputs) {
      if (!input.isTensor() || input.toTensor().is_cpu()) continue;
      PD_Tensor* owner = matching_owner(input.toTensor());
      all.push_back(owner ? owner : views_.emplace_back(handle_of(input.toTensor())).get());
    }
  }

  std::vector<PD_Tensor*> all;

 private:
  std::vector<Handle> views_;
};

}  // namespace

// Writes the recipes for a recording's results.
class SegmentProgram::Planner {
 public:
  Planner(SegmentProgram& program, Values inputs) : program_(program), inputs_(inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].isTensor()) continue;
      const Tensor& input = inputs[i].toTensor();
      by_tensor_.emplace(input.unsafeGetTensorImpl(), i);
      by_storage_.emplace(input.storage().unsafeGetStorageImpl(), Holder{i, byte_offset_of(input)});
    }
  }

  size_t value_of(const IValue& result) {
    if (!result.isTensor()) return add({Recipe::Kind::kConstant, result});
    const Tensor& tensor = result.toTensor();
    if (const auto known = by_tensor_.find(tensor.unsafeGetTensorImpl()); known != by_tensor_.end())
      return known->second;
    const bool is_number = tensor.is_cpu() && tensor.dim() == 0;
    const size_t value = is_number ? add({Recipe::Kind::kConstant, result}) : add_on_device(tensor);
    return by_tensor_[tensor.unsafeGetTensorImpl()] = value;
  }

  std::vector<PD_Tensor*> outputs;

 private:
  // The first value on a storage.
  struct Holder {
    size_t value;
    int64_t byte_offset;
  };

  size_t add(Recipe recipe) {
    program_.recipes_.push_back(std::move(recipe));
    return inputs_.size() + program_.recipes_.size() - 1;
  }

  size_t add_on_device(const Tensor& tensor) {
    TORCH_CHECK(tensor.device() == program_.device_, "a result is on ", tensor.device());
    const auto add_from = [&](Recipe::Kind kind, size_t source, int64_t source_offset) {
      return add({kind, IValue(), source, tensor.dtype(), at::DimVector(tensor.sizes()),
                  at::DimVector(tensor.strides()), byte_offset_of(tensor) - source_offset,
                  tensor.is_conj(), tensor.is_neg()});
    };
    if (tensor.is_view()) {
      const Tensor base(tensor._base());
      if (base.dtype() == tensor.dtype() && base.key_set() == tensor.key_set())
        return add_from(Recipe::Kind::kView, value_of(base), byte_offset_of(base));
    }
    const c10::StorageImpl* storage = tensor.storage().unsafeGetStorageImpl();
    if (const auto known = by_storage_.find(storage); known != by_storage_.end()) {
      const Holder holder = known->second;
      tie_inputs_on(tensor.storage(), holder);
      return add_from(Recipe::Kind::kAlias, holder.value, holder.byte_offset);
    }
    outputs.push_back(owner_of(tensor.storage()));
    const size_t value = add_from(Recipe::Kind::kOutput, outputs.size() - 1, 0);
    by_storage_.emplace(storage, Holder{value, byte_offset_of(tensor)});
    return value;
  }

  // An alias does not say which of the inputs on its storage it was made from.
  void tie_inputs_on(const c10::Storage& storage, Holder first) {
    for (size_t i = first.value + 1; i < inputs_.size(); ++i) {
      if (!inputs_[i].isTensor() || !inputs_[i].toTensor().storage().is_alias_of(storage)) continue;
      program_.ties_.push_back(
          {first.value, i, byte_offset_of(inputs_[i].toTensor()) - first.byte_offset});
    }
  }

  SegmentProgram& program_;
  Values inputs_;
  std::unordered_map<const c10::TensorImpl*, size_t> by_tensor_;
  std::unordered_map<const c10::StorageImpl*, Holder> by_storage_;
};

SegmentProgram::SegmentProgram(PD_Recording* recording, c10::Device device, Values inputs,
                               Values results, IntArrayRef seed_inputs)
    : device_(device) {
  Planner planner(*this, inputs);
  for (const IValue& result : results) results_.push_back(planner.value_of(result));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].isTensor() || inputs[i].toTensor().is_inference()) continue;
    if (inputs[i].toTensor()._version() != 0) written_inputs_.push_back(i);
  }
  for (const int64_t i : seed_inputs) seeds_.emplace_back(i, inputs[i].toTensor());
  output_count_ = planner.outputs.size();
  const InputHandles handles(inputs);
  program_.reset(checked(PD_RecordingFinish, recording, handles.all.data(), handles.all.size(),
                         planner.outputs.data(), output_count_, 0));
}

bool SegmentProgram::ties_hold(Values inputs) const {
  for (const auto& [first, second, byte_distance] : ties_) {
    const Tensor &a = inputs[first].toTensor(), &b = inputs[second].toTensor();
    if (!a.is_alias_of(b) || byte_offset_of(b) - byte_offset_of(a) != byte_distance) return false;
  }
  return true;
}

Tensor SegmentProgram::follow(const Recipe& recipe, const Tensor& source) {
  const auto item_size = static_cast<int64_t>(recipe.dtype.itemsize());
  const int64_t byte_offset = byte_offset_of(source) + recipe.byte_offset;
  TORCH_CHECK(byte_offset % item_size == 0, "a tensor at byte ", byte_offset,
              " of its storage cannot be viewed as ", recipe.dtype);
  if (recipe.kind == Recipe::Kind::kView) {
    // A segment computes no gradient, so it made any view of a parameter under no_grad.
    const at::AutoGradMode mode(at::GradMode::is_enabled() && !source.requires_grad());
    return source.as_strided(recipe.sizes, recipe.strides, byte_offset / item_size);
  }
  Tensor tensor = recipe.kind == Recipe::Kind::kOutput ? source : Tensor(source.tensor_data());
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  if (tensor.dtype() != recipe.dtype) impl.set_storage_and_dtype(source.storage(), recipe.dtype);
  impl.set_sizes_and_strides(IntArrayRef(recipe.sizes), IntArrayRef(recipe.strides),
                             byte_offset / item_size);
  impl._set_conj(recipe.is_conj);
  impl._set_neg(recipe.is_neg);
  return tensor;
}

std::optional<c10::impl::GenericList> SegmentProgram::replay(Values inputs) {
  if (!ties_hold(inputs)) return std::nullopt;
  for (const auto& [input, seed] : seeds_)
    *seed.mutable_data_ptr<int64_t>() = *inputs[input].toTensor().const_data_ptr<int64_t>();
  const InputHandles handles(inputs);
  std::vector<Handle> outputs(output_count_);
  std::vector<PD_Tensor*> blanks;
  for (Handle& output : outputs) {
    output.reset(PD_NewTensor());
    blanks.push_back(output.get());
  }
  // The replay checks its inputs too, so asking first would do that twice.
  try {
    profile_kernel("pdplug program", device_, [&] {
      checked(PD_ProgramReplay, handle(), handles.all.data(), handles.all.size(), blanks.data(),
              blanks.size());
    });
  } catch (const c10::Error&) {
    if (checked(PD_ProgramAccepts, handle(), handles.all.data(), handles.all.size())) throw;
    return std::nullopt;
  }
  ++replay_count_;
  for (const size_t i : written_inputs_) inputs[i].toTensor().unsafeGetTensorImpl()->bump_version();

  Stack made;
  made.reserve(recipes_.size());
  const auto value = [&](size_t number) -> const IValue& {
    return number < inputs.size() ? inputs[number] : made[number - inputs.size()];
  };
  for (const Recipe& recipe : recipes_) {
    if (recipe.kind == Recipe::Kind::kConstant) {
      const IValue& constant = recipe.constant;
      made.push_back(constant.isTensor() ? IValue(constant.toTensor().clone()) : constant);
    } else if (recipe.kind == Recipe::Kind::kOutput) {
      made.emplace_back(follow(recipe, adopt(std::move(outputs[recipe.source]), device_)));
    } else {
      made.emplace_back(follow(recipe, value(recipe.source).toTensor()));
    }
  }
  c10::impl::GenericList results(c10::AnyType::get());
  results.reserve(results_.size());
  for (const size_t number : results_) results.push_back(value(number));
  return results;
}

}  // namespace bridge::programs
