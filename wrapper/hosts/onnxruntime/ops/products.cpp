// Matrix products and Einstein sums.
#include "composite/labelled.hpp"
#include "ops/table.hpp"

namespace pd::onnx {
namespace {

// An operand of a product. Most kernels would need a copy of a transposed view, so that becomes a
// flag. Unsigned integers wrap as int64 does, and our products take only signed ones.
struct MatrixOperand {
  explicit MatrixOperand(const Value& x, bool transpose = false)
      : stored(x), is_transposed(transpose) {
    if (x.dtype() == PD_DTYPE_UINT32 || x.dtype() == PD_DTYPE_UINT64) stored = x.to(PD_DTYPE_INT64);
    const size_t rank = stored.rank();
    if (rank < 2 || stored.tensor().is_contiguous()) return;
    if (stored.strides()[rank - 2] != 1 || stored.strides()[rank - 1] == 1) return;
    stored = stored.transpose(-1, -2);
    is_transposed = !transpose;
  }

  Value stored;
  bool is_transposed;
};

// Fusion looks for `matmul`, so that is called if it is enough.
Value matrix_product(const MatrixOperand& a, const MatrixOperand& b, float alpha = 1,
                     const Value& bias = {}, float beta = 1) {
  if (alpha == 1 && !bias) return matmul(a.stored, b.stored, a.is_transposed, b.is_transposed);
  return call("linear", {a.stored, b.stored, bias},
              {{"transpose_x", a.is_transposed},
               {"transpose_weight", b.is_transposed},
               {"alpha", alpha},
               {"beta", beta}});
}

Results mat_mul(const Operands& in) {
  return {matrix_product(MatrixOperand(in[0]), MatrixOperand(in[1]))};
}

Results gemm(const Operands& in) {
  require(in[0].rank() == 2 && in[1].rank() == 2, "the operands have the shapes ", in[0].shape(),
          " and ", in[1].shape(), "; expected two matrices");
  const MatrixOperand a(in[0], in.node.integer("transA", 0) != 0);
  const MatrixOperand b(in[1], in.node.integer("transB", 0) != 0);
  return {matrix_product(a, b, in.node.real("alpha", 1), in[2], in.node.real("beta", 1))};
}

Results fused_mat_mul(const Operands& in) {
  const auto operand = [&](Value x, const std::string& name) {
    if (in.node.integer("transBatch" + name, 0) != 0) {
      require(x.rank() >= 3 && in[0].rank() == in[1].rank(), "with transBatch", name,
              ", the operands must have one rank, of 3 or more");
      x = x.move_axis(0, -2);
    }
    return MatrixOperand(x, in.node.integer("trans" + name, 0) != 0);
  };
  const MatrixOperand a = operand(in[0], "A"), b = operand(in[1], "B");
  const float alpha = in.node.real("alpha", 1);
  // This spelling can become `attention`. In 16 bits it could overflow before it is scaled.
  if (alpha != 1 && wide(in[0].dtype()) == in[0].dtype()) return {matrix_product(a, b) * alpha};
  return {matrix_product(a, b, alpha)};
}

// The terms of an Einstein sum, each of which is letters and at most one "...".
struct Equation {
  explicit Equation(const Node& node) {
    std::string text = node.text("equation");
    text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
    if (const size_t arrow = text.find("->"); arrow != std::string::npos) {
      result = checked_term(text.substr(arrow + 2));
      text.erase(arrow);
    }
    for (size_t start = 0; start <= text.size(); start += operands.back().size() + 1)
      operands.push_back(checked_term(text.substr(start, text.find(',', start) - start)));
    require(operands.size() == node.inputs.size(), "the equation names ", operands.size(),
            " operands, but there are ", node.inputs.size());
  }

  // The result's labels, given all those of the operands. Unless the equation names them, they are
  // those of "...", and then the letters that occur once, in order.
  std::string result_labels(const std::string& all) const {
    std::string broadcast, once;
    for (char label = 'z'; label > 0; --label) {
      const auto count = std::count(all.begin(), all.end(), label);
      if (label < 'A' && count > 0) broadcast += label;
      if (label >= 'A' && count == 1) once.insert(0, 1, label);
    }
    if (!result) return broadcast + once;
    std::string labels = *result;
    if (const size_t at = labels.find("..."); at != std::string::npos)
      labels.replace(at, 3, broadcast);
    for (const char label : labels) {
      require(all.find(label) != std::string::npos && labels.find(label) == labels.rfind(label),
              "each label of the result, '", *result, "', must be an operand's, and occur once");
    }
    return labels;
  }

  std::vector<std::string> operands;
  std::optional<std::string> result;

 private:
  static std::string checked_term(std::string term) {
    std::string letters = term;
    if (const size_t at = letters.find("..."); at != std::string::npos) letters.erase(at, 3);
    const auto is_letter = [](char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); };
    require(std::all_of(letters.begin(), letters.end(), is_letter), "the equation's term '", term,
            "' is not valid");
    return term;
  }
};

// Gives the labels of each operand's dims. Dims with one label are equal within an operand, and
// broadcast between operands.
std::vector<std::string> checked_labels(const Equation& equation,
                                        const std::vector<Value>& values) {
  std::vector<std::string> terms(values.size());
  std::map<char, int64_t> sizes;
  for (size_t i = 0; i < values.size(); ++i) {
    require(static_cast<bool>(values[i]), "operand ", i, " is missing");
    const Shape shape = values[i].shape();
    terms[i] = labels_for(shape, equation.operands[i]);
    for (size_t d = 0; d < shape.size(); ++d) {
      const char label = terms[i][d];
      require(shape[d] == shape[terms[i].find(label)] &&
                  (shape[d] == 1 || sizes.emplace(label, shape[d]).first->second == shape[d]),
              "dim ", d, " of operand ", i, ", whose shape is ", shape,
              ", differs from another with its label");
    }
  }
  return terms;
}

// The operands are multiplied from left to right.
Results einsum(const Operands& in) {
  const Equation equation(in.node);
  const std::vector<std::string> terms = checked_labels(equation, in.values);
  const auto labels_from = [&](size_t first) {
    std::string labels;
    for (size_t i = first; i < terms.size(); ++i) labels += terms[i];
    return labels;
  };
  const auto operand = [&](size_t i) {
    return labelled(is_float(in[i].dtype()) ? widened(in[i]) : in[i].to(PD_DTYPE_INT64), terms[i]);
  };
  const std::string result = equation.result_labels(labels_from(0));
  Labelled product = operand(0);
  for (size_t i = 1; i < terms.size(); ++i)
    product = contracted(product, operand(i), result + labels_from(i + 1));
  return {product.arranged(result)};
}

}  // namespace

void add_product_rows(Table& table) {
  table.add("MatMul", 1, mat_mul);
  table.add("Gemm", 1, gemm).dtypes(kFloats);
  table.add("com.microsoft.FusedMatMul", 1, fused_mat_mul)
      .dtypes(kFloats)
      .knows(2, "alpha transA transB transBatchA transBatchB");
  table.add("Einsum", 12, einsum);
}

}  // namespace pd::onnx
