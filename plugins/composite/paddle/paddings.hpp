// Paddle's ways to give the padding of images.
#ifndef PDPLUG_PLUGINS_COMPOSITE_PADDLE_PADDINGS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_PADDLE_PADDINGS_HPP

#include <utility>

#include "composite/windows.hpp"

namespace pd::composite::paddle {

// Sets the padding of spatial dim `d`. `paddings` has one or two values for each of the `count`.
template <class T>
void set_padding(Slide& slide, size_t d, size_t count, Span<T> paddings,
                 std::string_view algorithm) {
  const size_t each = paddings.size() / count;
  require(each * count == paddings.size() && (each == 1 || each == 2), "there are ",
          paddings.size(), " paddings for ", count, " dims");
  require(slide.stride > 0, "a stride must be positive, not ", slide.stride);
  const T both[] = {paddings[each * d], paddings[each * d + each - 1], 0, 0};
  // "SAME" pads for this many windows, however many there turn out to be.
  const int64_t windows =
      std::exchange(slide.count, (slide.length + slide.stride - 1) / slide.stride);
  slide.pad(0, Span<T>(both, 4), algorithm);
  slide.count = windows;
}

}  // namespace pd::composite::paddle

#endif
