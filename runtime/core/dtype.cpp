#include "core/dtype.hpp"

#include "core/error.hpp"

namespace pdplug {
namespace {

struct NamedType {
  PD_DataType dtype;
  const char* name;
};

#define PD_ROW(value, name, size) {value, name},
constexpr NamedType kTypes[] = {PD_FOR_EACH_DTYPE(PD_ROW)};
#undef PD_ROW

#define PD_ROW(value, name) name,
constexpr const char* kLayouts[] = {PD_DETAIL_FOR_EACH_LAYOUT(PD_ROW)};  // indexed by value
#undef PD_ROW

}  // namespace

const char* dtype_name(PD_DataType dtype) {
  for (const NamedType& type : kTypes) {
    if (type.dtype == dtype) return type.name;
  }
  return "undefined";
}

const char* layout_name(PD_DataLayout layout) {
  return static_cast<size_t>(layout) < std::size(kLayouts) ? kLayouts[layout] : "undefined";
}

PD_DataType parse_dtype(std::string_view name) {
  for (const NamedType& type : kTypes) {
    if (name == type.name) return type.dtype;
  }
  std::vector<std::string> names;
  for (const NamedType& type : kTypes) names.emplace_back(type.name);
  fail(PD_ERROR_WRONG_TYPE, "unknown dtype ", quote(name), " (there are ", join(names), ")",
       suggestion(name, names));
}

PD_DataLayout parse_layout(std::string_view name) {
  for (size_t i = 0; i < std::size(kLayouts); ++i) {
    if (name == kLayouts[i]) return static_cast<PD_DataLayout>(i);
  }
  fail(PD_ERROR_INVALID_ARGUMENT, "unknown layout ", quote(name), " (there are ", join(kLayouts),
       ")");
}

void refuse_dtype(PD_DataType dtype) {
  if (dtype == PD_DTYPE_UNDEFINED) fail(PD_ERROR_WRONG_TYPE, "the dtype is undefined");
  fail(PD_ERROR_WRONG_TYPE, "no dtype has the value ", static_cast<int64_t>(dtype));
}

void check_layout(PD_DataLayout layout) {
  if (static_cast<size_t>(layout) >= std::size(kLayouts)) {
    fail(PD_ERROR_INVALID_ARGUMENT, "no layout has the value ", static_cast<int64_t>(layout));
  }
}

}  // namespace pdplug
