"""Prints wrapper/tools/check/paddle_kernel_names.cpp. Run it with the Python that has Paddle."""

import textwrap

import paddle

# A build for the CPU lacks the kernels that only GPUs have, but it has their ops.
ops = {name.rstrip("_") for name in dir(paddle.base.core.eager.ops) if not name.startswith("_")}
names = " ".join(sorted({*paddle.base.core._get_registered_phi_kernels("all"), *ops}))
lines = "\n".join(f'    "{line} "' for line in textwrap.wrap(names, 92))
print(f"""\
// The kernels and ops of Paddle {paddle.__version__}, from write_paddle_kernel_names.py.
#include <string>

#include "check/misspelling.hpp"

namespace check {{

// Each name has a space on either side.
// clang-format off
constexpr std::string_view kPaddleKernels =
    " "
{lines};
// clang-format on

bool is_paddle_kernel(std::string_view name) {{
  return kPaddleKernels.find(" " + std::string(name) + " ") != std::string_view::npos;
}}

}}  // namespace check""")
