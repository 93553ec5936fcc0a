// The kinds of a kernel's parameters, which decide how Paddle calls it.
#ifndef PDPLUG_DETAIL_PADDLE_SIGNATURE_HPP
#define PDPLUG_DETAIL_PADDLE_SIGNATURE_HPP

#include <pdplug/registry.h>

#include <pdplug/detail/paddle_entries.hpp>

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// PD_ARG_TYPE_CONTEXT stands for what the C API has no kind for, such as a sparse tensor.
using Kind = PD_KernelArgumentType;
using Kinds = std::vector<Kind>;

inline bool is_float(Kind kind) {
  return kind == PD_ARG_TYPE_FLOAT32 || kind == PD_ARG_TYPE_FLOAT64;
}
inline bool is_optional(Kind kind) {
  return kind == PD_ARG_TYPE_OPTIONAL_TENSOR || kind == PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR;
}
inline bool is_list(Kind kind) {
  return kind == PD_ARG_TYPE_LIST_TENSOR || kind == PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR;
}

struct Signature {
  Kinds inputs;
  Kinds attributes;
  Kinds outputs;

  bool operator==(const Signature& other) const {
    return inputs == other.inputs && attributes == other.attributes && outputs == other.outputs;
  }

  bool has(Kind kind) const {
    for (const Kinds* kinds : {&inputs, &attributes, &outputs}) {
      if (std::count(kinds->begin(), kinds->end(), kind) > 0) return true;
    }
    return false;
  }

  // These count among the EagerArguments.
  size_t float_count() const {
    return static_cast<size_t>(std::count_if(attributes.begin(), attributes.end(), is_float));
  }
  size_t first_output_word() const { return 1 + inputs.size() + attributes.size() - float_count(); }
  size_t word_count() const { return first_output_word() + outputs.size(); }

  bool fits_eager_arguments() const {
    return word_count() <= EagerArguments::kMaxWords && float_count() <= EagerArguments::kMaxFloats;
  }

  // Such as "(Tensor[], Scalar) -> (Tensor)".
  [[gnu::cold]] std::string text() const {
    Kinds parameters = inputs;
    parameters.insert(parameters.end(), attributes.begin(), attributes.end());
    return "(" + text_of(parameters) + ") -> (" + text_of(outputs) + ")";
  }

 private:
  static std::string text_of(const Kinds& kinds) {
    static constexpr const char* kNames[] = {
        "other",    "Tensor", "bool",     "bfloat16", "float16",    "float",     "double",
        "int",      "int64",  "str",      "Scalar",   "IntArray",   "DataType",  "DataLayout",
        "Place",    "bool[]", "int[]",    "int64[]",  "bfloat16[]", "float16[]", "float[]",
        "double[]", "str[]",  "Scalar[]", "Tensor?",  "Tensor[]",   "Tensor[]?"};
    std::string text;
    for (const size_t kind : kinds)
      text.append(text.empty() ? "" : ", ").append(kNames[kind < std::size(kNames) ? kind : 0]);
    return text;
  }
};

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
