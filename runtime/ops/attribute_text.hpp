// Writing an attribute's value as text.
#pragma once

#include "ops/attributes.hpp"

namespace pdplug {

enum class TextStyle : uint8_t {
  kBrief,  // for a person: a string is quoted and may be cut short, and the float 2.0 is "2"
  kExact,  // as PD_VALUE_TEXT, which gives the same value when it is read again
};

std::string attr_text(const Attr& attr, TextStyle style);

}  // namespace pdplug
