// The C API as a scenario uses it. A step that meets the planned fault must have changed nothing,
// and must work when it is taken again.
#ifndef PDPLUG_TESTS_UNIT_FAULTS_SESSION_HPP
#define PDPLUG_TESTS_UNIT_FAULTS_SESSION_HPP

#include "faults/injection.hpp"
#include "support/support.hpp"

namespace faults {

using support::Floats;
using support::Longs;
using Handles = std::vector<PD_Tensor*>;
using Step = std::function<void(PD_Status*)>;

// `check_unchanged` runs between a failure and the second try. `expected` is as for attempt().
void step(
    const Step& body, const std::function<void()>& check_unchanged = [] {},
    const char* expected = nullptr);

// A step that calls a function whose last argument is a status.
template <class Function, class... Args>
auto must(Function function, Args... args) {
  using Result = decltype(function(args..., nullptr));
  if constexpr (std::is_void_v<Result>) {
    step([&](PD_Status* status) { function(args..., status); });
  } else {
    Result result{};
    step([&](PD_Status* status) { result = function(args..., status); },
         [&] { pd::require(!result, "a call that failed gave a result"); });
    return result;
  }
}

void expect_values(const PD_Tensor* tensor, const Floats& expected);

// Owns a scenario's tensors.
class Session {
 public:
  // Runs `use`. Then, still under faults, releases every tensor and empties every cache.
  static void run(const std::function<void(Session&)>& use);

  PD_Tensor* keep(PD_Tensor* tensor) { return tensors_.emplace_back(tensor); }
  void release(PD_Tensor* tensor);

  PD_Tensor* blank();
  PD_Tensor* counting(const Longs& dims, PD_Place* place = nullptr);
  // To be written in place. After a failure it must hold its first values, or all of the result.
  PD_Tensor* output(const Longs& dims, PD_Place* place, PD_DataType dtype = PD_DTYPE_FLOAT32);
  PD_Tensor* view(PD_Tensor* base, const Longs& dims, const Longs& strides);
  PD_Tensor* to(PD_Tensor* tensor, PD_Place* place, PD_DataType dtype = PD_DTYPE_UNDEFINED,
                uint32_t flags = 0, PD_MemoryFormat format = PD_FORMAT_PRESERVE);

  // Each gives its first output.
  static PD_Tensor* write(const Handles& outputs, const Step& body);
  static PD_Tensor* copy(PD_Tensor* dst, PD_Tensor* src, uint32_t flags = 0);
  static PD_Tensor* call(const char* op, const Handles& inputs, pd::Span<pd::Attr> attrs,
                         const Handles& outputs);
  static PD_Tensor* call(const PD_BoundOp* bound, const Handles& inputs, const Handles& outputs);

 private:
  Handles tensors_;
};

}  // namespace faults

#endif
