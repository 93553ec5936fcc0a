#include "ops/attributes.hpp"

#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/error.hpp"
#include "ops/attribute_text.hpp"

namespace pdplug {
namespace {

PD_Scalar integer(PD_DataType dtype, int64_t value) { return {dtype, {value}}; }

PD_Scalar real(double value) {
  PD_Scalar scalar{PD_DTYPE_FLOAT64, {}};
  scalar.f = value;
  return scalar;
}

std::string show(const PD_Scalar& value) {
  return concat(value.dtype == PD_DTYPE_FLOAT64 ? "the float " : "",
                attr_text({PD_ARG_TYPE_SCALAR, {value}}, TextStyle::kBrief));
}

PD_Scalar parse_number(std::string_view text) {
  text = trim(text);
  if (text == "true" || text == "True") return integer(PD_DTYPE_BOOL, 1);
  if (text == "false" || text == "False") return integer(PD_DTYPE_BOOL, 0);
  const bool has_plus = text.size() > 1 && text[0] == '+' && text[1] != '-';
  const char* const first = text.data() + (has_plus ? 1 : 0);
  const char* const end = text.data() + text.size();
  const auto read = [&](auto& value) {
    const auto [stop, error] = std::from_chars(first, end, value);
    return error == std::errc() && stop == end;
  };
  if (int64_t value = 0; read(value)) return integer(PD_DTYPE_INT64, value);
  if (uint64_t value = 0; read(value)) return integer(PD_DTYPE_UINT64, static_cast<int64_t>(value));
  if (double value = 0; read(value)) return real(value);
  fail(PD_ERROR_WRONG_TYPE, "cannot read ", quote(text), " as a number");
}

const char* value_kind_name(PD_ValueKind kind) {
  constexpr const char* kNames[] = {
      "a bool",  "an integer",         "an integer",       "a float",           "a string",
      "a dtype", "a list of integers", "a list of floats", "a list of strings", "text"};
  const size_t index = static_cast<size_t>(kind) - PD_VALUE_BOOL;
  return index < std::size(kNames) ? kNames[index] : "a value whose kind is unset or unknown";
}

[[noreturn]] void wrong_kind(const char* expected, const PD_Attr& given) {
  fail(PD_ERROR_WRONG_TYPE, "expected ", expected, ", got ", value_kind_name(given.kind));
}

std::string_view checked(const char* text) {
  if (!text) fail(PD_ERROR_INVALID_ARGUMENT, "the string is null");
  return text;
}

std::string_view without(std::string_view text, char open, char close) {
  const bool enclosed = text.size() >= 2 && text.front() == open && text.back() == close;
  return enclosed ? text.substr(1, text.size() - 2) : text;
}

std::vector<std::string_view> text_items(const PD_Attr& given) {
  return split_list(without(without(trim(checked(given.value.s)), '[', ']'), '(', ')'));
}

std::string_view string_of(const PD_Attr& given, const char* expected) {
  if (given.kind == PD_VALUE_TEXT) return without(checked(given.value.s), '"', '"');
  if (given.kind != PD_VALUE_STRING) wrong_kind(expected, given);
  return checked(given.value.s);
}

char* keep(std::string_view text, Arena& arena) {
  char* copy = arena.make<char>(text.size() + 1).data();
  text.copy(copy, text.size());
  return copy;
}

PD_Scalar number_of(const PD_Attr& given) {
  switch (given.kind) {
    case PD_VALUE_BOOL:
      return integer(PD_DTYPE_BOOL, given.value.i != 0);
    case PD_VALUE_INT:
      return integer(PD_DTYPE_INT64, given.value.i);
    case PD_VALUE_UINT:
      return integer(given.value.i < 0 ? PD_DTYPE_UINT64 : PD_DTYPE_INT64, given.value.i);
    case PD_VALUE_FLOAT:
      return real(given.value.f);
    case PD_VALUE_TEXT:
      return parse_number(checked(given.value.s));
    default:
      wrong_kind("a number", given);
  }
}

// `T` is the C type of the declared kind; uint8_t stands for bool.
template <class T>
T narrow(const PD_Scalar& value) {
  if constexpr (std::is_same_v<T, PD_Scalar>) {
    return value;
  } else if constexpr (std::is_floating_point_v<T>) {
    if (value.dtype == PD_DTYPE_UINT64) return static_cast<T>(value.u);
    if (value.dtype != PD_DTYPE_FLOAT64) return static_cast<T>(value.i);
    const auto rounded = static_cast<T>(value.f);
    if (std::isinf(rounded) && !std::isinf(value.f))
      fail(PD_ERROR_INVALID_ARGUMENT, show(value), " does not fit in float32");
    return rounded;
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    if (value.dtype == PD_DTYPE_FLOAT64 || value.u > 1)
      fail(PD_ERROR_WRONG_TYPE, "expected true or false, got ", show(value));
    return static_cast<T>(value.i);
  } else {
    if (value.dtype == PD_DTYPE_FLOAT64 || value.dtype == PD_DTYPE_BOOL)
      fail(PD_ERROR_WRONG_TYPE, "expected an integer, got ", show(value));
    if (value.dtype == PD_DTYPE_UINT64 || value.i != static_cast<T>(value.i)) {
      fail(PD_ERROR_INVALID_ARGUMENT, show(value), " does not fit in int", 8 * sizeof(T));
    }
    return static_cast<T>(value.i);
  }
}

bool is_list(const PD_Attr& given) {
  return given.kind >= PD_VALUE_INTS && given.kind <= PD_VALUE_STRINGS;
}

// A caller cannot always tell what an empty list is a list of, so it suits every kind of list.
bool is_empty_list(const PD_Attr& given) { return is_list(given) && given.count == 0; }

template <class T, class Item>
PD_IntArray make_list(size_t count, Arena& arena, Item&& item) {
  const Span<T> items = arena.make<T>(count);
  for (size_t i = 0; i < count; ++i) items[i] = item(i);
  return {{count, items.data()}};
}

// A single number stands for a list of one.
template <class T>
PD_IntArray number_list(const PD_Attr& given, Arena& arena) {
  switch (is_empty_list(given) ? PD_VALUE_INTS : given.kind) {
    case PD_VALUE_INTS:
      return make_list<T>(given.count, arena, [&](size_t i) {
        return narrow<T>(integer(PD_DTYPE_INT64, given.value.ints[i]));
      });
    case PD_VALUE_FLOATS:
      return make_list<T>(given.count, arena,
                          [&](size_t i) { return narrow<T>(real(given.value.floats[i])); });
    case PD_VALUE_TEXT: {
      const auto items = text_items(given);
      return make_list<T>(items.size(), arena,
                          [&](size_t i) { return narrow<T>(parse_number(items[i])); });
    }
    default:
      if (given.kind > PD_VALUE_FLOAT) wrong_kind("a list of numbers", given);
      return make_list<T>(1, arena, [&](size_t) { return narrow<T>(number_of(given)); });
  }
}

PD_IntArray string_list(const PD_Attr& given, Arena& arena) {
  if (given.kind == PD_VALUE_TEXT) {
    const auto items = text_items(given);
    return make_list<char*>(items.size(), arena,
                            [&](size_t i) { return keep(without(items[i], '"', '"'), arena); });
  }
  if (given.kind != PD_VALUE_STRINGS && !is_empty_list(given))
    wrong_kind("a list of strings", given);
  return make_list<char*>(given.count, arena,
                          [&](size_t i) { return keep(checked(given.value.strings[i]), arena); });
}

PD_DataType dtype_of(const PD_Attr& given) {
  if (given.kind != PD_VALUE_DATA_TYPE) {
    const std::string_view name = string_of(given, "a dtype");
    return name == "undefined" ? PD_DTYPE_UNDEFINED : parse_dtype(name);
  }
  const auto dtype = static_cast<PD_DataType>(
      std::clamp<int64_t>(given.value.i, -1, PD_DETAIL_32_BITS) & PD_DETAIL_32_BITS);
  check_dtype_or_undefined(dtype);
  return dtype;
}

Attr convert(ArgKind kind, const PD_Attr& given, PlaceLookup find_place, Arena& arena) {
  if (is_list(given) && given.count > 0 && !given.value.ints)
    fail(PD_ERROR_INVALID_ARGUMENT, "the list has ", given.count, " items but is null");
  Attr attr{kind, {}};
  // clang-format off
  switch (kind) {
    case PD_ARG_TYPE_BOOL:         attr.scalar.i = narrow<uint8_t>(number_of(given)); break;
    case PD_ARG_TYPE_INT32:        attr.scalar.i = narrow<int32_t>(number_of(given)); break;
    case PD_ARG_TYPE_INT64:        attr.scalar.i = narrow<int64_t>(number_of(given)); break;
    case PD_ARG_TYPE_FLOAT32:      attr.scalar.f = narrow<float>(number_of(given)); break;
    case PD_ARG_TYPE_FLOAT64:      attr.scalar.f = narrow<double>(number_of(given)); break;
    case PD_ARG_TYPE_SCALAR:       attr.scalar = number_of(given); break;
    case PD_ARG_TYPE_DATA_TYPE:    attr.scalar.i = dtype_of(given); break;
    case PD_ARG_TYPE_DATA_LAYOUT:  attr.scalar.i = parse_layout(string_of(given, "a layout")); break;
    case PD_ARG_TYPE_STRING:       attr.string = keep(string_of(given, "a string"), arena); break;
    case PD_ARG_TYPE_PLACE:        attr.place = &find_place(string_of(given, "a device")); break;
    case PD_ARG_TYPE_LIST_BOOL:    attr.array = number_list<uint8_t>(given, arena); break;
    case PD_ARG_TYPE_LIST_INT32:   attr.array = number_list<int32_t>(given, arena); break;
    case PD_ARG_TYPE_LIST_FLOAT32: attr.array = number_list<float>(given, arena); break;
    case PD_ARG_TYPE_LIST_FLOAT64: attr.array = number_list<double>(given, arena); break;
    case PD_ARG_TYPE_LIST_SCALAR:  attr.array = number_list<PD_Scalar>(given, arena); break;
    case PD_ARG_TYPE_LIST_STRING:  attr.array = string_list(given, arena); break;
    default:                       attr.array = number_list<int64_t>(given, arena); break;
  }
  // clang-format on
  return attr;
}

PD_Attr default_of(const Argument& argument) {
  if (!argument.default_text) fail(PD_ERROR_WRONG_TYPE, "it was not given and has no default");
  PD_Attr attr{nullptr, PD_VALUE_TEXT, 0, {}};
  attr.value.s = argument.default_text->c_str();
  return attr;
}

size_t position_of(const Signature& op, const PD_Attr& attr, size_t own_position) {
  const auto has_name = [&](size_t i) {
    return std::strcmp(op.attrs[i].name.c_str(), attr.name) == 0;
  };
  // Most callers give the attributes in order.
  if (own_position < op.attrs.size() && (!attr.name || has_name(own_position))) return own_position;
  for (size_t i = 0; attr.name && i < op.attrs.size(); ++i) {
    if (has_name(i)) return i;
  }
  if (!attr.name) fail(PD_ERROR_WRONG_TYPE, "too many attributes for ", op.text());
  std::vector<std::string> names;
  names.reserve(op.attrs.size());
  for (const Argument& argument : op.attrs) names.push_back(argument.name);
  fail(PD_ERROR_WRONG_TYPE, "there is no attribute ", quote(attr.name), " in ", op.text(),
       suggestion(attr.name, names));
}

}  // namespace

std::shared_ptr<const DefaultAttrs> convert_defaults(const Signature& op) {
  std::shared_ptr<DefaultAttrs> defaults;
  for (size_t i = 0; i < op.attrs.size(); ++i) {
    const Argument& declared = op.attrs[i];
    if (!declared.default_text || declared.kind == PD_ARG_TYPE_PLACE) continue;
    if (!defaults) defaults = std::make_shared<DefaultAttrs>();
    defaults->values.resize(op.attrs.size());
    defaults->values[i] = convert(declared.kind, default_of(declared), nullptr, defaults->arena);
  }
  return defaults;
}

Attrs convert_attrs(const Schema& op, Span<const PD_Attr> given, PlaceLookup find_place,
                    Arena& arena) {
  if (op.attrs.empty() && given.empty()) return {};
  const auto sources = arena.make<const PD_Attr*>(op.attrs.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const size_t position = position_of(op, given[i], i);
    if (sources[position])
      fail(PD_ERROR_WRONG_TYPE, "the attribute ", quote(op.attrs[position].name),
           " is given twice");
    sources[position] = &given[i];
  }
  const Attrs attrs = arena.make<Attr>(op.attrs.size());
  for (size_t i = 0; i < attrs.size(); ++i) {
    if (!sources[i] && op.defaults()) {
      if (const std::optional<Attr>& value = op.defaults()->values[i]) {
        attrs[i] = *value;
        continue;
      }
    }
    const Argument& declared = op.attrs[i];
    try {
      attrs[i] = convert(declared.kind, sources[i] ? *sources[i] : default_of(declared), find_place,
                         arena);
    } catch (const Error&) {
      rethrow_in("attribute ", quote(declared.name), " (", kind_name(declared.kind), ")");
    }
  }
  return attrs;
}

void check_default(const Argument& argument) {
  // A device may be loaded later, so its name is judged at the call.
  if (!argument.default_text || argument.kind == PD_ARG_TYPE_PLACE) return;
  Arena arena;
  try {
    convert(argument.kind, default_of(argument), nullptr, arena);
  } catch (const Error&) {
    rethrow_in("the default of ", quote(argument.name));
  }
}

}  // namespace pdplug
