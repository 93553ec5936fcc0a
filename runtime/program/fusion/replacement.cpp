#include "program/fusion/replacement.hpp"

#include <cmath>

#include "dispatch/composite.hpp"
#include "dispatch/plan.hpp"
#include "program/fusion/views.hpp"

namespace pdplug {
namespace {

[[noreturn]] void give_up() { throw Error(PD_ERROR_UNSUPPORTED, "the replacement does not apply"); }

class Builder {
 public:
  Builder(const std::vector<Binding>& bindings, Device& device)
      : bindings_(bindings), device_(device) {}

  // Adds the call, and gives its result. An inner call, which has no `result`, gets a temporary.
  Tensor call(const Term& term, const Tensor* result) {
    const Schema& op = *term.op;
    std::vector<Operand> inputs;
    inputs.reserve(term.operands.size());
    for (const Term* input : term.operands) inputs.push_back(operand(*input));
    if (inputs.empty() || inputs[op.key_input()].tensors.empty()) give_up();
    const PD_DataType dtype = inputs[op.key_input()].tensors[0].dtype();
    const Kernel* kernel = own_kernel(op, device_, dtype);
    if (!kernel && !result)
      kernel = find_composite(find_op(op.info().qualified_name), device_.type(), dtype);
    if (!kernel) give_up();

    Arena arena;
    const Attrs attrs = arena.make<Attr>(op.attrs.size());
    for (size_t i = 0; i < attrs.size(); ++i)
      attrs[i] = attr(term.attrs[i], op.attrs[i].kind, dtype);
    const Call call(*kernel, device_, attrs, dtype, arena);
    std::vector<Operand> outputs(op.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (i == 0 || !op.outputs[i].is_optional()) outputs[i].tensors.emplace_back();
    }
    if (result) outputs[0].tensors[0] = *result;

    const OperandHandles input_handles(inputs), output_handles(outputs);
    const Plan plan = make_plan(call, input_handles.get(), output_handles.get(), arena);
    if (plan.has_unknown_dims) give_up();
    const OutputPlan* next = plan.outputs.data();
    for_each_tensor(output_handles.get(), [&](Tensor& output) {
      const OutputPlan& planned = *next++;
      if (planned.layout != PD_LAYOUT_NCHW || planned.target == OutputPlan::Target::kNone)
        give_up();
      if (!output.storage()) output = new_temporary(device_, planned.dtype, planned.dims);
    });
    nodes_.push_back(Node::of_call(call, input_handles.get(), output_handles.get()));
    return outputs[0].tensors[0];
  }

  Nodes take() { return std::move(nodes_); }

 private:
  Operand operand(const Term& term) {
    Operand made;
    if (term.kind == Term::Kind::kCall) made.tensors.push_back(call(term, nullptr));
    if (term.kind == Term::Kind::kTensorVariable) {
      const std::optional<Subject>& bound = bindings_[term.variable].tensor;
      if (bound && bound->value) made.tensors.push_back(bound->value->view);
    }
    if (term.kind != Term::Kind::kList && term.kind != Term::Kind::kCompact) return made;
    made.is_list = term.kind == Term::Kind::kList;
    for (const Term* item : term.operands) {
      for (const Tensor& tensor : operand(*item).tensors)
        made.tensors.push_back(made.is_list ? tensor : compacted(tensor));
    }
    return made;
  }

  Attr attr(const AttrTerm& term, ArgKind kind, PD_DataType dtype) const {
    if (term.value) return *term.value;
    const std::optional<Attr>& first = bindings_[term.variables[0]].attr;
    if (term.variables.size() == 1 && first && first->kind == kind) return *first;
    double product = 1;
    bool has_zero = false;
    for (const size_t variable : term.variables) {
      const std::optional<Attr>& bound = bindings_[variable].attr;
      const std::optional<double> factor = bound ? real_of(*bound) : 1.0;
      if (!factor) give_up();
      product *= *factor;
      has_zero |= *factor == 0;
    }
    const Attr made = real_attr(kind, product);
    // The attribute must hold the number as exactly as the calls that it replaces did.
    const PD_DataType exactness = dtype == PD_DTYPE_FLOAT64 ? dtype : PD_DTYPE_FLOAT32;
    const double needed = rounded_to(exactness, product);
    if (!real_of(made) || !std::isfinite(needed) || (needed == 0 && !has_zero) ||
        rounded_to(exactness, made.scalar.f) != needed)
      give_up();
    return made;
  }

  const std::vector<Binding>& bindings_;
  Device& device_;
  Nodes nodes_;
};

}  // namespace

const Kernel* own_kernel(const Schema& op, Device& device, PD_DataType dtype) {
  return find_op(op.info().qualified_name).find_kernel(device.type(), dtype, PD_LAYOUT_NCHW);
}

std::optional<Nodes> make_replacement(const Pattern& pattern, const std::vector<Binding>& bindings,
                                      const Tensor& result, Device& device) try {
  Builder builder(bindings, device);
  builder.call(pattern.replacement(), &result);
  return builder.take();
} catch (const Error& error) {
  if (error.code() == PD_ERROR_OUT_OF_MEMORY) throw;
  return std::nullopt;
}

}  // namespace pdplug
