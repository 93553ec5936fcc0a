// An attribute's value as plain numbers, which can be compared and hashed.
#pragma once

#include <cstring>

#include "core/place.hpp"
#include "ops/attributes.hpp"

namespace pdplug {

// Calls `emit` with a series of words that differs for any two values of the attribute.
template <class Emit>
void for_each_word(const Attr& attr, Emit&& emit) {
  const auto emit_scalar = [&](const PD_Scalar& scalar) { emit(scalar.dtype), emit(scalar.u); };
  const auto emit_bytes = [&](const void* data, size_t size) {
    emit(size);
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, static_cast<const char*>(data) + done, std::min(size - done, sizeof word));
      emit(word);
    }
  };
  const PD_List& list = attr.array.list;
  switch (attr.kind) {
    case PD_ARG_TYPE_SCALAR:
      return emit_scalar(attr.scalar);
    case PD_ARG_TYPE_STRING:
      return emit_bytes(attr.string, std::strlen(attr.string));
    case PD_ARG_TYPE_PLACE:
      return emit(attr.place->serial);
    case PD_ARG_TYPE_LIST_BOOL:
      return emit_bytes(list.data, list.size);
    case PD_ARG_TYPE_LIST_INT32:
    case PD_ARG_TYPE_LIST_FLOAT32:
      return emit_bytes(list.data, 4 * list.size);
    case PD_ARG_TYPE_INT_ARRAY:
    case PD_ARG_TYPE_LIST_INT64:
    case PD_ARG_TYPE_LIST_FLOAT64:
      return emit_bytes(list.data, 8 * list.size);
    case PD_ARG_TYPE_LIST_SCALAR:
      emit(list.size);
      for (const PD_Scalar& item : attr.items<PD_Scalar>()) emit_scalar(item);
      return;
    case PD_ARG_TYPE_LIST_STRING:
      emit(list.size);
      for (const char* item : attr.items<char*>()) emit_bytes(item, std::strlen(item));
      return;
    default:
      return emit(attr.scalar.u);
  }
}

}  // namespace pdplug
