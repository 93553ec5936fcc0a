// An op's definition: its arguments, their defaults, and its shape inference.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include <pdplug/catalog.h>

#include "core/tensor.hpp"

namespace pdplug {

using ArgKind = PD_KernelArgumentType;

struct Argument {
  std::string name;
  ArgKind kind;
  std::optional<std::string> default_text;
  bool is_written = false;  // an input that the op changes in place

  bool is_list() const {
    return kind == PD_ARG_TYPE_LIST_TENSOR || kind == PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR;
  }
  bool is_optional() const {
    return kind == PD_ARG_TYPE_OPTIONAL_TENSOR || kind == PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR;
  }
};

struct Signature {
  std::string name;
  std::vector<Argument> inputs;
  std::vector<Argument> attrs;
  std::vector<Argument> outputs;

  // Reads "axpy(Tensor x, Tensor y, float a = 1) -> (Tensor out)".
  static Signature parse(std::string_view text);
  // Names the arguments by position.
  static Signature from_kinds(std::string_view name, Span<const ArgKind> inputs,
                              Span<const ArgKind> attrs, Span<const ArgKind> outputs);

  std::string text() const;
  bool same_kinds(const Signature& other) const;
};

struct DefaultAttrs;

const char* kind_name(ArgKind kind);

// What only a built-in op has. PD_OpInfo publishes and explains these fields. The defaults are
// those of a plugin's own op, and the strings must last as long as the process.
struct BuiltinInfo {
  uint32_t since_minor = 0;
  uint32_t tier = 0;
  uint32_t level = 0;
  const char* summary = "";
  std::vector<PD_DataType> dtypes;
  const char* samples = "";
  const char* timed_sample = "";
  double timed_flops = 0;
};

class Schema : public Signature {
 public:
  using Infer = void (*)(PD_InferMetaContext*);
  enum Flag : uint32_t {
    kElementwise = PD_OP_ELEMENTWISE,
    kPureInference = PD_OP_PURE_INFERENCE,  // as every built-in op's is
    kUpdatesInPlace = PD_OP_UPDATES_IN_PLACE,
    // The runtime converts arguments with these ops, so their own are never converted.
    kMovesData = 1 << 16,
    kReadsStrides = 1 << 17,  // every kernel takes strided inputs
    kWritesView = 1 << 18,    // the inferred strides and offset pick a view of the output's storage
    kKeyedBySecond = 1U << 19U,   // the second input's dtype chooses the kernel
    kKeyedByScalars = 1U << 20U,  // with no dtype from an output, the scalar attributes choose it
  };

  Schema(Signature signature, Infer infer, uint32_t flags, BuiltinInfo builtin = {});
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  Infer infer() const { return infer_; }
  bool has(Flag flag) const { return (flags_ & flag) != 0; }
  bool updates(size_t output, size_t input) const;  // see kUpdatesInPlace
  size_t key_input() const { return has(kKeyedBySecond) ? 1 : 0; }
  // The minor version of the ABI that added this built-in op. It is 0 for a plugin's own op.
  uint32_t since_minor() const { return info_.since_minor; }
  bool is_builtin() const { return info_.tier > 0; }
  // Makes its qualified name OWNER::NAME. A built-in op's owner is "pdplug".
  void set_owner(std::string_view owner);
  void set_gradient(const Schema& gradient);  // fails unless their arguments match by name
  void set_served_op(std::string_view framework_op);
  const PD_OpInfo& info() const { return info_; }
  const DefaultAttrs* defaults() const { return defaults_.get(); }  // null if it has none

 private:
  Infer infer_;
  uint32_t flags_;
  std::vector<PD_DataType> dtypes_;
  std::string text_;
  std::string qualified_name_;
  std::string served_op_;
  std::shared_ptr<const DefaultAttrs> defaults_;
  std::vector<PD_ArgInfo> arg_infos_;
  std::vector<const PD_ArgInfo*> arg_pointers_;
  PD_OpInfo info_;
};

// The ops that pdplug itself defines. They last as long as the process.
const std::deque<Schema>& builtin_schemas();

}  // namespace pdplug
