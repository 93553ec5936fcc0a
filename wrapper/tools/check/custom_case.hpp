// A custom case is one that the user gives, in a case file or a trace, in place of the kit's own.
//
// The command reads it without loading the plugin, so it has the names that the user wrote. They
// are matched with the op's arguments in a child process. Each `origin` is a text such as
// "cases.toml:12", with which the message of a mistake starts.
#pragma once

#include <pdplug/tensor.hpp>

#include <functional>

#include "check/cases.hpp"
#include "check/plugin_summary.hpp"

namespace check {

// Its elements are `values`, or what `load` gives, or else random.
struct CustomTensor {
  std::string origin;
  PD_DataType dtype = PD_DTYPE_UNDEFINED;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;                              // in elements; none if it is dense
  std::optional<std::pair<long double, long double>> range;  // of random values, with both ends
  std::vector<Value> values;                                 // one for each element, or one for all
  std::function<pd::Tensor()> load;  // gives a host tensor; call it only in a child process
};

struct CustomArgument {
  std::string origin;
  std::string name;
  std::vector<CustomTensor> tensors;  // several for a list
};

struct CustomAttribute {
  std::string origin;
  Attribute attribute;
};

struct CustomCase {
  std::string origin;
  std::string name;  // may be empty
  std::string op;    // a name or a qualified name
  std::string op_origin;
  PD_DataType dtype = PD_DTYPE_UNDEFINED;
  std::vector<CustomArgument> inputs;
  std::vector<CustomArgument> outputs;  // each has only strides
  std::vector<CustomAttribute> attrs;
  double flops = 0;  // 0 if the user gave none
  // How often a trace has this call, or 0 in a case file. A trace does not tell inputs from
  // outputs, so `inputs` then has both.
  size_t traced_calls = 0;

  // Returns "NAME (ORIGIN)", or the origin alone.
  std::string label() const { return name.empty() ? origin : name + " (" + origin + ")"; }
};

// What a case is made for. To time one, an array may have fewer values than elements.
enum class Purpose { kChecking, kTiming };

// Returns an entry for each kernel that a case is for, with its cases, smallest first. If the
// plugin has no kernel for a case, the entry is that of the composite that its device runs. The
// entries borrow from `cases`. This fails for a mistake in a case file, which a child process looks
// for. A traced call that nothing can run is left out.
std::vector<KernelEntry> kernels_for(const std::vector<CustomCase>& cases,
                                     const PluginSummary& summary, Purpose purpose, double timeout);

// Whether the strides may put two elements at one address.
bool may_overlap(const std::vector<int64_t>& shape, const std::vector<int64_t>& strides);

// The functions below are for a process that has loaded the plugin.

// Matches the names with the op's, and gives the inputs their values. Fails for a mistake. The
// inputs that are indices and have no values get ones that the CPU's kernel accepts.
Case make_case(const CustomCase& custom, const PD_OpInfo& op, uint64_t seed, Purpose purpose);

// Returns the error that the CPU's kernel for a built-in op gives for the case, if it gives one.
std::optional<std::string> refusal_by_cpu(const PD_OpInfo& op, PD_DataType dtype, const Case& test);

// Returns the strides that the case gives to a tensor, or none. `item` is its place in a list.
std::vector<int64_t> strides_in(const CustomCase& custom, std::string_view argument, size_t item);

}  // namespace check
