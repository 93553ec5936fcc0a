#include "cpu/ops/buffer.hpp"

#include "cpu/engine.hpp"

namespace pd::plugins::host {

void convert_elements(Buffer to, Buffer from) {
  if (from.size == 0) return;
  Loop<2> loop;
  loop.operands[0] = {to.data, to.dtype};
  loop.operands[1] = {from.data, from.dtype};
  plugins::detail::make_flat(loop, from.size);
  copy(loop);
}

}  // namespace pd::plugins::host
