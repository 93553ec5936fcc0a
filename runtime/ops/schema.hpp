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

class Schema : public Signature {
 public:
  using Infer = void (*)(PD_InferMetaContext*);
  enum Flag : uint32_t {
    kElementwise = PD_OP_ELEMENTWISE,
    // The runtime converts arguments with these ops, so their own are never converted.
    kMovesData = 1 << 16,
    kReadsStrides = 1 << 17,  // every kernel takes strided inputs
    kWritesView = 1 << 18,    // the inferred strides and offset pick a view of the output's storage
    kKeyedBySecond = 1U << 19U,   // the second input's dtype chooses the kernel
    kKeyedByScalars = 1U << 20U,  // failing an output's dtype, that of the attributes chooses it
  };

  Schema(Signature signature, Infer infer, uint32_t flags, uint32_t tier = 0,
         const char* summary = "");
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  Infer infer() const { return infer_; }
  bool has(Flag flag) const { return (flags_ & flag) != 0; }
  size_t key_input() const { return has(kKeyedBySecond) ? 1 : 0; }
  const PD_OpInfo& info() const { return info_; }
  const DefaultAttrs* defaults() const { return defaults_.get(); }  // null if it has none

 private:
  Infer infer_;
  uint32_t flags_;
  std::string text_;
  std::shared_ptr<const DefaultAttrs> defaults_;
  std::vector<PD_ArgInfo> arg_infos_;
  std::vector<const PD_ArgInfo*> arg_pointers_;
  PD_OpInfo info_;
};

// The ops that pdplug itself defines. They last as long as the process.
const std::deque<Schema>& builtin_schemas();

}  // namespace pdplug
