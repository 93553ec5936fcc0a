// Tensor.to, which takes each of PyTorch's forms.
#include <array>
#include <string_view>

#include "import.hpp"
#include "names.hpp"
#include "tensor.hpp"

namespace pdplug::python {
namespace {

enum Parameter : size_t { kDevice, kDtype, kNonBlocking, kCopy, kMemoryFormat, kPinMemory, kCount };
constexpr std::array<std::string_view, kCount> kParameterNames = {
    "device", "dtype", "non_blocking", "copy", "memory_format", "pin_memory"};

// A name that is no device's, and close to a dtype's, is taken for a misspelt dtype.
pd::Place to_place_or_suggest_dtype(nb::handle value) {
  try {
    return to_place(value);
  } catch (const pd::Error& error) {
    if (error.code() != PD_ERROR_NOT_FOUND || !PyUnicode_Check(value.ptr())) throw;
    PD_Status status = C_SUCCESS;
    PD_DataTypeFromName(text_of(value), &status);
    const std::string_view complaint = PD_GetLastErrorMessage();
    if (complaint.find("did you mean") == std::string_view::npos) throw;
    throw_python(PyExc_TypeError, "to() got no known device, and an ", complaint);
  }
}

class ToArguments {
 public:
  ToArguments(const nb::args& positional, const nb::kwargs& keywords) {
    size_t next = kDevice;
    for (const nb::handle value : positional) {
      if (next == kDevice && is_dtype(value)) next = kDtype;
      if (next == kDevice && has_dlpack(value)) {
        set(kDevice, nb::str(place_of_tensor(value).name()));
        set(kDtype, nb::getattr(value, "dtype"));
        next = kNonBlocking;
      } else if (next <= kCopy) {
        set(next++, value);
      } else {
        throw_python(PyExc_TypeError, "to() got too many positional arguments");
      }
    }
    for (const auto [name, value] : keywords) set(position_of(text_of(name)), value);
  }

  template <class Convert>
  auto get(Parameter parameter, Convert convert) const {
    const nb::object& value = values_[parameter];
    return value.is_valid() && !value.is_none() ? std::optional(convert(value)) : std::nullopt;
  }

  bool flag(Parameter parameter) const {
    const auto read = [&](nb::handle value) {
      if (PyBool_Check(value.ptr())) return value.is(Py_True);
      throw_python(PyExc_TypeError, kParameterNames[parameter], " must be a bool, got ",
                   class_name(value));
    };
    return get(parameter, read).value_or(false);
  }

 private:
  static size_t position_of(std::string_view name) {
    for (size_t i = 0; i < kCount; ++i) {
      if (kParameterNames[i] == name) return i;
    }
    throw_python(PyExc_TypeError, "to() got an unexpected keyword argument '", name, "'");
  }

  void set(size_t parameter, nb::handle value) {
    if (values_[parameter].is_valid())
      throw_python(PyExc_TypeError, "to() got two values for '", kParameterNames[parameter], "'");
    values_[parameter] = nb::borrow(value);
  }

  std::array<nb::object, kCount> values_;
};

// `self` itself if it has nothing to change, as in PyTorch.
template <class Convert>
nb::object converted(const TensorObject& self, bool uses_device, Convert&& convert) {
  self.note_use();
  pd::Tensor result = [&] {
    const WithoutGil unlocked(uses_device || may_take_long(self));
    return convert();
  }();
  return same_storage(result.handle(), self.handle())
             ? nb::find(self)
             : nb::cast(new_tensor(std::move(result), self.place()));
}

nb::object tensor_to(const TensorObject& self, const nb::args& positional,
                     const nb::kwargs& keywords) {
  const ToArguments arguments(positional, keywords);
  const auto place =
      arguments.get(kDevice, positional.empty() ? to_place : to_place_or_suggest_dtype);
  const auto dtype = arguments.get(kDtype, to_dtype);
  const auto format = arguments.get(kMemoryFormat, to_memory_format);
  const bool non_blocking = arguments.flag(kNonBlocking);
  const bool copy = arguments.flag(kCopy);
  const bool pin = arguments.flag(kPinMemory);
  return converted(self, pin || (place && *place != host_place()), [&] {
    return self.to(dtype, std::nullopt, place, pin, non_blocking, copy, format);
  });
}

nb::object tensor_contiguous(const TensorObject& self, nb::handle memory_format) {
  const pd::MemoryFormat format = to_memory_format(memory_format);
  return converted(self, false, [&] { return self.contiguous(format); });
}

}  // namespace

void bind_to(nb::class_<TensorObject>& tensor_class) {
  using namespace nb::literals;
  tensor_class.def("to", tensor_to,
                   "The tensor on another device, or in another dtype or memory format.\n\n"
                   "to(device=None, dtype=None, non_blocking=False, copy=False)\n"
                   "to(dtype, non_blocking=False, copy=False)\n"
                   "to(other_tensor, non_blocking=False, copy=False)\n\n"
                   "Each also takes the keywords memory_format and pin_memory. With nothing to\n"
                   "change and no `copy`, the result is self.");
  tensor_class.def("contiguous", tensor_contiguous, "memory_format"_a = "contiguous",
                   "Self if it is packed in that format, or else a copy that is.");
}

}  // namespace pdplug::python
