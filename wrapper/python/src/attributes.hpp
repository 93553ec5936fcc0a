// The attributes of one op call. The runtime checks each against the kind that the op declares.
#pragma once

#include <forward_list>
#include <vector>

#include "interpreter.hpp"
#include "small_vector.hpp"

namespace pdplug::python {

class Attributes {
 public:
  explicit Attributes(const PD_OpInfo& op) : op_(op) {}

  // The declared default, or None, as an opaque object that `add` takes for any op. That is how a
  // gradient op gets the default of its forward op.
  static nb::object default_of(const PD_ArgInfo& declared);

  // `value` must outlive this.
  void add(const PD_ArgInfo& declared, nb::handle value);

  const PD_Attr* data() { return attrs_.data(); }
  size_t size() const { return attrs_.size(); }

 private:
  struct List {
    SmallVector<int64_t> ints;
    SmallVector<double> floats;
    SmallVector<const char*> strings;
  };

  nb::handle plain(nb::handle value);
  void read_scalar(PD_Attr& attr, nb::handle value) const;
  void read_list(PD_Attr& attr, nb::handle sequence);
  [[noreturn]] void refuse(PyObject* type, const PD_Attr& attr, const std::string& why) const;

  const PD_OpInfo& op_;
  SmallVector<PD_Attr> attrs_;
  std::forward_list<List> lists_;
  std::vector<nb::object> kept_;
};

}  // namespace pdplug::python
