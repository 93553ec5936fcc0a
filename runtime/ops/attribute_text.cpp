#include "ops/attribute_text.hpp"

namespace pdplug {
namespace {

std::string item_text(int64_t number, TextStyle) { return concat(number); }

std::string item_text(double number, TextStyle style) {
  const std::string text = concat(number);
  const bool looks_whole = text.find_first_not_of("-0123456789") == std::string::npos;
  return style == TextStyle::kExact && looks_whole ? text + ".0" : text;
}

std::string item_text(const PD_Scalar& scalar, TextStyle style) {
  if (scalar.dtype == PD_DTYPE_FLOAT64) return item_text(scalar.f, style);
  if (scalar.dtype == PD_DTYPE_BOOL) return scalar.i ? "true" : "false";
  return scalar.dtype == PD_DTYPE_UINT64 ? concat(scalar.u) : concat(scalar.i);
}

std::string item_text(const char* text, TextStyle style) {
  return style == TextStyle::kExact ? concat("\"", text, "\"") : quote(text);
}

// `Item` is the type that the list holds, and `Wide` the one that item_text() takes for it.
template <class Item, class Wide = Item>
std::string list_text(const Attr& attr, TextStyle style) {
  std::vector<std::string> parts;
  for (const Wide item : attr.items<Item>()) parts.push_back(item_text(item, style));
  return concat("[", join(parts), "]");
}

}  // namespace

std::string attr_text(const Attr& attr, TextStyle style) {
  switch (attr.kind) {
    case PD_ARG_TYPE_BOOL:
      return attr.scalar.i ? "true" : "false";
    case PD_ARG_TYPE_INT32:
    case PD_ARG_TYPE_INT64:
      return concat(attr.scalar.i);
    case PD_ARG_TYPE_FLOAT32:
    case PD_ARG_TYPE_FLOAT64:
      return item_text(attr.scalar.f, style);
    case PD_ARG_TYPE_STRING:
      return style == TextStyle::kExact ? attr.string : quote(attr.string);
    case PD_ARG_TYPE_DATA_TYPE:
      return concat(attr.dtype());
    case PD_ARG_TYPE_DATA_LAYOUT:
      return concat(static_cast<PD_DataLayout>(attr.scalar.i));
    case PD_ARG_TYPE_PLACE:
      return attr.place->name;
    case PD_ARG_TYPE_LIST_BOOL:
      return list_text<uint8_t, int64_t>(attr, style);
    case PD_ARG_TYPE_LIST_INT32:
      return list_text<int32_t, int64_t>(attr, style);
    case PD_ARG_TYPE_INT_ARRAY:
    case PD_ARG_TYPE_LIST_INT64:
      return list_text<int64_t>(attr, style);
    case PD_ARG_TYPE_LIST_FLOAT32:
      return list_text<float, double>(attr, style);
    case PD_ARG_TYPE_LIST_FLOAT64:
      return list_text<double>(attr, style);
    case PD_ARG_TYPE_LIST_STRING:
      return list_text<char*>(attr, style);
    case PD_ARG_TYPE_LIST_SCALAR:
      return list_text<PD_Scalar>(attr, style);
    default:
      return item_text(attr.scalar, style);
  }
}

}  // namespace pdplug
