// Attribute values, converted from what a caller gave to what an op declares.
#pragma once

#include <pdplug/call.h>

#include "ops/schema.hpp"

struct PD_Scalar {
  PD_DataType dtype;  // bool or int64 in `i`, uint64 in `u`, float64 in `f`
  union {
    int64_t i;
    uint64_t u;
    double f;
  };
};

struct PD_IntArray {
  PD_List list;
};

namespace pdplug {

// One attribute, in the kind that its op declares. Lists and strings live in an Arena.
struct Attr {
  ArgKind kind;
  union {
    PD_Scalar scalar;  // numbers, bools, dtypes and layouts
    PD_IntArray
        array;  // every list, with the element type that kernel_context.h gives; scalars by value
    char* string;
    Place* place;
  };

  PD_DataType dtype() const { return static_cast<PD_DataType>(scalar.i); }
  template <class T>
  Span<const T> items() const {
    return {static_cast<const T*>(array.list.data), array.list.size};
  }
};
using Attrs = Span<Attr>;

using PlaceLookup = Place& (*)(std::string_view name);

// An op's defaults, read from their text once.
struct DefaultAttrs {
  Arena arena;
  std::vector<std::optional<Attr>> values;  // none for a device, which may be loaded later
};
std::shared_ptr<const DefaultAttrs> convert_defaults(const Signature& op);

// One value for each of the op's attributes, from `given` or else the default.
Attrs convert_attrs(const Schema& op, Span<const PD_Attr> given, PlaceLookup find_place,
                    Arena& arena);

// For attributes that are all scalars: float32 if any is a float, and otherwise int64.
inline PD_DataType dtype_of_scalars(Attrs attrs) {
  const auto is_float = [](const Attr& attr) { return attr.scalar.dtype == PD_DTYPE_FLOAT64; };
  return std::any_of(attrs.begin(), attrs.end(), is_float) ? PD_DTYPE_FLOAT32 : PD_DTYPE_INT64;
}

// Fails if the argument's default is not a value of its kind.
void check_default(const Argument& argument);

}  // namespace pdplug
