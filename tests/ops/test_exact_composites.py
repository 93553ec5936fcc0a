"""Results that programs compare with ==. The kit's tolerance would let a composite miss them."""

from processes import run_python

PROGRAM = """
import numpy as np, pdplug
from numpy.testing import assert_array_equal

def run(op, *arrays):
    return getattr(pdplug.ops, op)(*(pdplug.from_dlpack(x).to("sim:0") for x in arrays)).numpy()

for dtype in (np.float32, np.float64):
    limits = np.finfo(dtype)
    whole = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    exponents, powers = whole.astype(dtype), np.ldexp(dtype(1), whole)
    assert_array_equal(run("exp2", exponents), powers)
    assert_array_equal(run("log2", powers), exponents)
    assert_array_equal(run("elementwise_pow", np.array([2], dtype), exponents), powers)

    digits = np.arange(-30, 31)
    assert_array_equal(run("log10", (10.0**digits).astype(dtype)), digits)

    x, y = np.arange(-7, 8)[:, None], np.arange(9)
    assert_array_equal(run("elementwise_pow", (x / 2).astype(dtype), y.astype(dtype)), x**y / 2**y)
    assert_array_equal(run("hypot", np.array([3, 0], dtype), np.array([4, 7], dtype)), [5, 7])
"""


def test_whole_powers_and_logarithms_are_exact_on_the_core_kernels():
    run_python("-c", PROGRAM, PDPLUG_SIM_KERNELS="core", PDPLUG_FALLBACK="error")
