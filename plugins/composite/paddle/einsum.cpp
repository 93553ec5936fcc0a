// Einstein sums. Paddle's Python has reduced each to one or two operands, and named the result's
// labels. The gradient gets the operands only through a cache, whose layout is the kernel's choice.
// Here it holds plain copies, which Paddle's CPU would misread, so neither op may refuse a call.
#include "composite/labelled.hpp"
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// Stores the sum for one or two operands. Off the diagonal that `term` may name, it is 0.
void store_einsum(const Value& out, const std::string& term, Span<Labelled> operands) {
  const Labelled target = labelled(out, term);
  if (target.value.size() < out.size()) store(out, 0);
  const Labelled result =
      operands.size() == 1 ? operands[0] : contracted(operands[0], operands[1], target.labels);
  store(target.value, result.arranged(target.labels));
}

// The labels of each operand, and then those of the result.
std::vector<std::string> terms_of(std::string_view equation, size_t operands) {
  std::vector<std::string> terms(1);
  for (const char letter : equation) {
    if (letter == ',' || letter == '>') {
      terms.emplace_back();
    } else if (letter != '-') {
      terms.back() += letter;
    }
  }
  require(operands <= 2 && terms.size() == operands + 1, "the equation '", equation,
          "' must name one or two operands and a result, and there are ", operands, " operands");
  return terms;
}

void einsum(Context context, Span<TensorRef> x, std::string_view equation, TensorMut out,
            Span<TensorMut> cache, Span<TensorMut>) {
  const std::vector<std::string> terms = terms_of(equation, x.size());
  std::vector<Labelled> operands;
  operands.reserve(x.size());
  for (size_t i = 0; i < x.size(); ++i) operands.push_back(labelled(x[i], terms[i]));
  store_einsum(allocated(context, out), terms.back(), operands);
  for (size_t i = 0; i < cache.size(); ++i) {
    if (cache[i].has_storage()) continue;  // it is not wanted
    cache[i].set_dtype(x[i].dtype());
    cache[i].set_shape(x[i].shape());
    store(allocated(context, cache[i]), x[i]);
  }
}

void einsum_grad(Context context, Span<TensorRef> x, Span<TensorRef> cache, TensorRef out_grad,
                 std::string_view equation, Span<TensorMut> x_grad) {
  const std::vector<std::string> terms = terms_of(equation, x.size());
  for (size_t i = 0; i < x_grad.size(); ++i) {
    if (x_grad[i].size() == 0) continue;
    std::vector<Labelled> operands{labelled(out_grad, terms.back())};
    if (x.size() == 2) operands.push_back(labelled(cache[1 - i], terms[1 - i]));
    store_einsum(allocated(context, x_grad[i]), terms[i], operands);
  }
}

}  // namespace

void define_einsum(Plugin& plugin) {
  const std::string needs = "matmul:key sum:key fill:key";
  define<einsum, Floats>(
      plugin,
      "einsum(Tensor[] x, str equation) -> (Tensor out, Tensor[] inner_cache, Tensor[] xshape)",
      needs);
  define<einsum_grad, Floats>(plugin,
                              "einsum_grad(Tensor[] x_shape, Tensor[] inner_cache, Tensor out_grad,"
                              " str equation) -> (Tensor[] x_grad)",
                              needs);
}

}  // namespace pd::composite::paddle
