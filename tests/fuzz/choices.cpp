#include "choices.hpp"

#include <cfloat>
#include <cmath>
#include <cstring>

namespace fuzz {

uint8_t Choices::byte() {
  if (rest_.empty()) return 0;
  const auto first = static_cast<uint8_t>(rest_.front());
  rest_.remove_prefix(1);
  return first;
}

uint64_t Choices::word() {
  uint64_t value = 0;
  rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

int64_t Choices::integer() {
  const int64_t form = byte();
  if (form < 160) return form % 8;
  if (form < 176) return -1 - form % 4;
  if (form < 208) return byte();
  if (form >= 248) return static_cast<int64_t>(word());
  // A power of two or its negative, give or take 1. Half are where int32 and int64 end.
  constexpr int kEnds[] = {31, 63, 32, 62};
  const uint8_t bits = byte();
  const uint64_t power = uint64_t{1} << (form < 228 ? kEnds[bits % 4] : bits % 64);
  return static_cast<int64_t>((bits >= 192 ? 0 - power : power) + form % 3 - 1);
}

double Choices::real() {
  constexpr double kEdges[] = {-0.0,    NAN,      INFINITY, -INFINITY, DBL_MAX, -DBL_MAX,
                               FLT_MAX, 0x1p128,  0x1p63,   -0x1p63,   0x1p64,  0x1p31,
                               1e-5,    0x1p-150, DBL_MIN,  0x1p-1074};
  const uint8_t form = byte();
  if (form < 192) return (form - 96) / 8.0;
  if (form < 248) return kEdges[form % std::size(kEdges)];
  const uint64_t bits = word();
  double value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

std::string Choices::text() {
  std::string result(rest_.substr(0, rest_.find('\0')));
  rest_.remove_prefix(std::min(result.size() + 1, rest_.size()));
  return result;
}

std::string Choices::bytes() {
  const size_t count = byte();
  std::string result(rest_.substr(0, count));
  rest_.remove_prefix(result.size());
  return result;
}

PD_DataType Choices::dtype() {
  const int form = byte();
  if (form >= 248) return static_cast<PD_DataType>(integer() & INT32_MAX);
  const int index = form % 18;
  return static_cast<PD_DataType>(index < 16 ? index : PD_DTYPE_FLOAT8_E4M3FN + index - 16);
}

size_t Choices::length() {
  const size_t form = byte();
  return form < 232 ? form % 6 : form < 248 ? form - 226 : form - 248 + PD_MAX_RANK - 5;
}

Integers Choices::integers(size_t count) {
  Integers values(count, 1);
  // Few tensors of a high rank would be small enough to make, were most of their dims not 1.
  for (size_t i = 0; i < count; ++i) {
    if (i < 8 || i + 2 >= count) values[i] = integer();
  }
  return values;
}

Integers Choices::dims() { return integers(length()); }

std::optional<Integers> Choices::strides(size_t rank) {
  return flag() ? std::optional(integers(rank)) : std::nullopt;
}

GivenAttrs::GivenAttrs(Choices& choices, const std::vector<const char*>& names)
    : list_(choices.below(12)) {
  for (PD_Attr& attr : list_) {
    const size_t name = choices.byte();
    if (name >= 240) {
      attr.name = name >= 248 ? text_or_null(choices) : nullptr;
    } else if (!names.empty()) {
      attr.name = names[name % names.size()];
    }
    constexpr size_t kKinds = PD_VALUE_TEXT + 2;  // the last two drawn are no kind
    attr.kind = static_cast<PD_ValueKind>((PD_VALUE_BOOL + choices.below(kKinds)) % kKinds);
    choose_value(choices, attr);
  }
}

const char* GivenAttrs::text_or_null(Choices& choices) {
  const std::string text = choices.text();
  if (text == "\xff") return nullptr;
  return texts_.emplace_back(text.c_str(), text.c_str() + text.size() + 1).data();
}

void GivenAttrs::choose_value(Choices& choices, PD_Attr& attr) {
  const auto fill = [&](auto& lists, auto item) {
    auto& items = lists.emplace_back(attr.count = choices.length());
    for (auto& value : items) value = item();
    return choices.rarely() ? nullptr : items.data();
  };
  switch (attr.kind) {
    case PD_VALUE_FLOAT:
      attr.value.f = choices.real();
      break;
    case PD_VALUE_STRING:
    case PD_VALUE_TEXT:
      attr.value.s = text_or_null(choices);
      break;
    case PD_VALUE_INTS:
      attr.value.ints = fill(integer_lists_, [&] { return choices.integer(); });
      break;
    case PD_VALUE_FLOATS:
      attr.value.floats = fill(real_lists_, [&] { return choices.real(); });
      break;
    case PD_VALUE_STRINGS:
      attr.value.strings = fill(text_lists_, [&] { return text_or_null(choices); });
      break;
    default:
      attr.value.i = choices.integer();
  }
}

}  // namespace fuzz
