#include "ops/schema.hpp"

#include "core/error.hpp"
#include "ops/attributes.hpp"

namespace pdplug {
namespace {

enum Role : uint8_t { kInput = 1, kAttr = 2, kOutput = 4 };

struct KindRow {
  ArgKind kind;
  const char* name;
  uint8_t roles;
};

constexpr KindRow kKinds[] = {
    {PD_ARG_TYPE_TENSOR, "Tensor", kInput | kOutput},
    {PD_ARG_TYPE_LIST_TENSOR, "Tensor[]", kInput | kOutput},
    {PD_ARG_TYPE_OPTIONAL_TENSOR, "Tensor?", kInput},
    {PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR, "Tensor[]?", kInput},
    {PD_ARG_TYPE_BOOL, "bool", kAttr},
    {PD_ARG_TYPE_INT32, "int", kAttr},
    {PD_ARG_TYPE_INT64, "int64", kAttr},
    {PD_ARG_TYPE_FLOAT32, "float", kAttr},
    {PD_ARG_TYPE_FLOAT64, "double", kAttr},
    {PD_ARG_TYPE_STRING, "str", kAttr},
    {PD_ARG_TYPE_SCALAR, "Scalar", kAttr},
    {PD_ARG_TYPE_INT_ARRAY, "IntArray", kAttr},
    {PD_ARG_TYPE_DATA_TYPE, "DataType", kAttr},
    {PD_ARG_TYPE_DATA_LAYOUT, "DataLayout", kAttr},
    {PD_ARG_TYPE_PLACE, "Place", kAttr},
    {PD_ARG_TYPE_LIST_BOOL, "bool[]", kAttr},
    {PD_ARG_TYPE_LIST_INT32, "int[]", kAttr},
    {PD_ARG_TYPE_LIST_INT64, "int64[]", kAttr},
    {PD_ARG_TYPE_LIST_FLOAT32, "float[]", kAttr},
    {PD_ARG_TYPE_LIST_FLOAT64, "double[]", kAttr},
    {PD_ARG_TYPE_LIST_STRING, "str[]", kAttr},
    {PD_ARG_TYPE_LIST_SCALAR, "Scalar[]", kAttr},
};

constexpr const char* kWrittenTensor = "Tensor!";

const KindRow* find_kind(ArgKind kind) {
  for (const KindRow& row : kKinds) {
    if (row.kind == kind) return &row;
  }
  return nullptr;
}

bool may_be(Role role, ArgKind kind) {
  return find_kind(kind) && (find_kind(kind)->roles & role) != 0;
}

// Paddle has no kind for an optional output, so a kernel registers one as a plain tensor.
ArgKind registered_kind(const Argument& output) {
  return output.kind == PD_ARG_TYPE_OPTIONAL_TENSOR ? PD_ARG_TYPE_TENSOR : output.kind;
}

Argument parse_argument(std::string_view text) {
  Argument argument{};
  if (const size_t equals = text.find('='); equals != std::string_view::npos) {
    argument.default_text = trim(text.substr(equals + 1));
    text = trim(text.substr(0, equals));
  }
  const size_t space = text.find_first_of(" \t\n");
  if (space == std::string_view::npos)
    fail(PD_ERROR_INVALID_ARGUMENT, "expected a kind and a name, got ", quote(text));
  argument.name = trim(text.substr(space));
  check_name("the argument name", argument.name);
  if (text.substr(0, space) == kWrittenTensor)
    return {argument.name, PD_ARG_TYPE_TENSOR, argument.default_text, true};
  std::vector<std::string> names{kWrittenTensor};
  for (const KindRow& row : kKinds) {
    argument.kind = row.kind;
    if (text.substr(0, space) == row.name) return argument;
    names.emplace_back(row.name);
  }
  fail(PD_ERROR_INVALID_ARGUMENT, "unknown kind ", quote(text.substr(0, space)), " (there are ",
       join(names), ")");
}

std::vector<std::string_view> parenthesised(std::string_view text) {
  text = trim(text);
  if (text.size() < 2 || text.front() != '(' || text.back() != ')') {
    fail(PD_ERROR_INVALID_ARGUMENT, "expected a list in parentheses, got ", quote(text));
  }
  return split_list(text.substr(1, text.size() - 2));
}

void check_distinct_names(const Signature& signature) {
  std::vector<std::string_view> names;
  for (const auto* group : {&signature.inputs, &signature.attrs, &signature.outputs}) {
    for (const Argument& argument : *group) names.emplace_back(argument.name);
  }
  std::sort(names.begin(), names.end());
  const auto twice = std::adjacent_find(names.begin(), names.end());
  if (twice != names.end())
    fail(PD_ERROR_INVALID_ARGUMENT, "two arguments are named ", quote(*twice));
}

std::vector<Argument> by_position(Span<const ArgKind> kinds, Role role, const char* prefix,
                                  const char* role_name) {
  std::vector<Argument> arguments;
  arguments.reserve(kinds.size());
  for (const ArgKind kind : kinds) {
    if (kind == PD_ARG_TYPE_CONTEXT && role == kInput) continue;  // as Paddle does
    if (!may_be(role, kind)) {
      fail(PD_ERROR_WRONG_TYPE, role_name, " ", arguments.size(), " has the kind ", kind_name(kind),
           " (", static_cast<int64_t>(kind), "), which no ", role_name, " can have");
    }
    arguments.push_back({concat(prefix, arguments.size()), kind, {}});
  }
  return arguments;
}

void describe(const std::vector<Argument>& arguments, std::vector<std::string>& parts) {
  for (const Argument& argument : arguments) {
    parts.push_back(concat(argument.is_written ? kWrittenTensor : kind_name(argument.kind), " ",
                           argument.name));
    if (argument.default_text) parts.back() += " = " + *argument.default_text;
  }
}

}  // namespace

const char* kind_name(ArgKind kind) {
  return find_kind(kind) ? find_kind(kind)->name : "unsupported";
}

Signature Signature::parse(std::string_view text) try {
  const size_t open = text.find('(');
  const size_t arrow = text.rfind("->");
  if (arrow == std::string_view::npos || open > arrow)
    fail(PD_ERROR_INVALID_ARGUMENT, "expected name(arguments) -> (outputs)");
  Signature signature;
  signature.name = trim(text.substr(0, open));
  check_name("the op name", signature.name);
  for (const std::string_view part : parenthesised(text.substr(open, arrow - open))) {
    Argument argument = parse_argument(part);
    if (may_be(kAttr, argument.kind)) {
      check_default(argument);
      signature.attrs.push_back(std::move(argument));
    } else if (signature.attrs.empty() && !argument.default_text) {
      signature.inputs.push_back(std::move(argument));
    } else {
      fail(PD_ERROR_INVALID_ARGUMENT, "the input ", quote(argument.name),
           " must come before the attributes and have no default");
    }
  }
  for (const std::string_view part : parenthesised(text.substr(arrow + 2))) {
    const Argument& output = signature.outputs.emplace_back(parse_argument(part));
    if (!may_be(kOutput, registered_kind(output)) || output.default_text || output.is_written) {
      fail(PD_ERROR_INVALID_ARGUMENT, "the output ", quote(output.name),
           " must be a Tensor, Tensor? or Tensor[], with no default");
    }
  }
  check_distinct_names(signature);
  return signature;
} catch (const Error&) {
  rethrow_in("in the signature ", quote(text));
}

Signature Signature::from_kinds(std::string_view name, Span<const ArgKind> inputs,
                                Span<const ArgKind> attrs, Span<const ArgKind> outputs) {
  check_name("the op name", name);
  return {std::string(name), by_position(inputs, kInput, "x", "input"),
          by_position(attrs, kAttr, "attr", "attribute"),
          by_position(outputs, kOutput, "out", "output")};
}

std::string Signature::text() const {
  std::vector<std::string> given;
  std::vector<std::string> results;
  describe(inputs, given);
  describe(attrs, given);
  describe(outputs, results);
  return concat(name, "(", join(given), ") -> (", join(results), ")");
}

bool Signature::same_kinds(const Signature& other) const {
  const auto same = [](const std::vector<Argument>& a, const std::vector<Argument>& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](const Argument& x, const Argument& y) { return x.kind == y.kind; });
  };
  return same(inputs, other.inputs) && same(attrs, other.attrs) &&
         std::equal(outputs.begin(), outputs.end(), other.outputs.begin(), other.outputs.end(),
                    [](const Argument& x, const Argument& y) {
                      return registered_kind(x) == registered_kind(y);
                    });
}

Schema::Schema(Signature signature, Infer infer, uint32_t flags, BuiltinInfo builtin)
    : Signature(std::move(signature)),
      infer_(infer),
      flags_(builtin.tier > 0 ? flags | kPureInference : flags),
      dtypes_(std::move(builtin.dtypes)),
      text_(text()),
      defaults_(convert_defaults(*this)) {
  for (const auto* group : {&inputs, &attrs, &outputs}) {
    for (const Argument& argument : *group) {
      arg_infos_.push_back({sizeof(PD_ArgInfo), argument.name.c_str(), argument.kind,
                            argument.default_text ? argument.default_text->c_str() : nullptr,
                            argument.is_written});
    }
  }
  for (const PD_ArgInfo& info : arg_infos_) arg_pointers_.push_back(&info);
  info_ = {sizeof(PD_OpInfo),
           name.c_str(),
           text_.c_str(),
           inputs.size(),
           attrs.size(),
           outputs.size(),
           arg_pointers_.data(),
           builtin.summary,
           builtin.tier,
           flags_ & (kElementwise | kPureInference | kUpdatesInPlace),
           nullptr,
           builtin.since_minor,
           builtin.level,
           dtypes_.size(),
           dtypes_.data(),
           builtin.samples,
           builtin.timed_sample,
           builtin.timed_flops,
           nullptr,
           nullptr};
  set_owner("pdplug");
}

bool Schema::updates(size_t output, size_t input) const {
  if (!has(kUpdatesInPlace)) return false;
  const std::string_view result = outputs[output].name, updated = inputs[input].name;
  return result == "out" ? input == 0
                         : starts_with(result, updated) && result.substr(updated.size()) == "_out";
}

void Schema::set_gradient(const Schema& gradient) {
  const auto has_name = [](const std::vector<Argument>& group, const std::string& wanted,
                           const char* suffix = "") {
    return std::any_of(group.begin(), group.end(),
                       [&](const Argument& argument) { return argument.name + suffix == wanted; });
  };
  const auto refuse = [&](const char* role, const Argument& argument, const char* rule) {
    fail(PD_ERROR_PLUGIN, quote(gradient.name), " cannot be the gradient of ", text_, ": its ",
         role, " ", quote(argument.name), " must be ", rule);
  };
  for (const Argument& input : gradient.inputs) {
    if (!has_name(inputs, input.name) && !has_name(outputs, input.name) &&
        !has_name(outputs, input.name, "_grad"))
      refuse("input", input, "an input or an output of that op, or OUTPUT_grad");
  }
  for (const Argument& attr : gradient.attrs) {
    if (!has_name(attrs, attr.name)) refuse("attribute", attr, "one of that op's");
  }
  for (const Argument& output : gradient.outputs) {
    if (!has_name(inputs, output.name, "_grad"))
      refuse("output", output, "INPUT_grad, for an input of that op");
  }
  info_.gradient = &gradient.info();
}

void Schema::set_served_op(std::string_view framework_op) {
  if (framework_op.find("::") == std::string_view::npos)
    fail(PD_ERROR_PLUGIN, quote(name), " cannot serve ", quote(framework_op),
         ": give the op's whole name, such as aten::cummax");
  served_op_ = framework_op;
  info_.serves = served_op_.c_str();
}

void Schema::set_owner(std::string_view owner) {
  qualified_name_ = concat(owner, "::", name);
  info_.qualified_name = qualified_name_.c_str();
}

}  // namespace pdplug
