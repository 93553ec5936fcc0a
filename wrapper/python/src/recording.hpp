// What calls and tensors need to know while pdplug.record runs a function. The GIL guards it all.
#pragma once

#include <pdplug/stream.hpp>
#include <pdplug/tensor.hpp>

#include <memory>
#include <thread>
#include <unordered_map>
#include <vector>

#include "interpreter.hpp"

namespace pdplug::python {

// Another library's tensor that the function used. A replay treats it as a call would.
struct ForeignUse {
  nb::object tensor;
  bool is_written = false;
  bool has_own_stream = false;    // its library's work must be ordered with the program's
  const void* address = nullptr;  // for a PyTorch tensor, which can be given other memory later
};

// One run of pdplug.record. The function's arguments, and the tensors that it makes, have no values
// and never get any. Each of them holds a reference to this.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  // While this lasts, the recording can be found. Afterwards its `inputs` and `foreign` are empty.
  class Active {
   public:
    explicit Active(Recording& recording);
    ~Active();
    Active(const Active&) = delete;
    Active& operator=(const Active&) = delete;

   private:
    Recording& recording_;
  };

  struct Input {
    pd::Tensor placeholder;
    bool is_written = false;
  };

  explicit Recording(pd::Place place) : place(place), stream_(pd::current_stream(place).handle) {}

  // False nearly always, and then no caller needs to look further.
  static bool any_is_active() { return __builtin_expect(active_count_ != 0, false); }

  // The one that takes this thread's calls on `place`, or null.
  static std::shared_ptr<Recording> on(pd::Place place) {
    return any_is_active() ? find(place) : nullptr;
  }

  // Before a call uses one of this recording's tensors. Raises unless the call will be recorded.
  void use(pd::TensorRef tensor, bool written);

  // Before a recorded call uses another library's tensor.
  void use_foreign(nb::handle tensor, bool written);

  const pd::Place place;
  std::vector<Input> inputs;
  std::unordered_map<PyObject*, ForeignUse> foreign;

 private:
  [[gnu::cold, gnu::noinline]] static std::shared_ptr<Recording> find(pd::Place place);

  static inline size_t active_count_ = 0;

  PD_Stream stream_;
  std::thread::id thread_ = std::this_thread::get_id();
};

}  // namespace pdplug::python
