"""The kit's references and tolerances, against NumPy and PyTorch. No kernel of ours runs here."""

from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
import torch
from kit_cases import cases_of, dtype_named, is_inexact, run_dump, widened
from numpy_oracles import NUMPY_ORACLES, cast
from op_rows import RANDOM_OPS, ROWS
from torch_oracles import TORCH_ORACLES

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty slice", "ignore:.*degrees of freedom")

ORACLES = NUMPY_ORACLES | TORCH_ORACLES
OPS = sorted(ROWS.keys() & ORACLES.keys())

# These are given rounded results of an earlier step, which PyTorch works out afresh. It can then
# agree only as far as the narrowest of those inputs is precise: closely, in float64.
ROUNDED_INPUTS = {
    "adam": ["beta1_pow"],
    "batch_norm_grad": ["saved_mean"],
    "cross_entropy_with_softmax_grad": ["softmax"],
    "group_norm_backward": ["mean"],
    "layer_norm_grad": ["mean"],
    "log_softmax_grad": ["out"],
    "nll_loss_grad": ["total_weight"],
    "rms_norm_grad": ["invvar"],
    "softmax_grad": ["out"],
    "weight_norm_grad": ["norm"],
}

# A kernel may round the factors of these ops' products to 16 bits, as matrix hardware needs.
ROUNDED_FACTORS = {"attention", "attention_grad", "quantized_linear"}


def oracle(case, real=np.float64):
    """The outputs as NumPy or PyTorch computes them in `real`, not yet rounded."""

    def argument(x):
        if x is None or isinstance(x, list):
            return x and [argument(item) for item in x]
        x = widened(x, real)
        return torch.tensor(x) if case.op in TORCH_ORACLES else x

    inputs = {name: argument(x) for name, x in case.inputs.items()}
    # An input named `key`, as attention has, takes the place of the kernel's dtype.
    arguments = SimpleNamespace(**{"key": case.dtype, "real": real} | inputs | case.attrs)
    results = ORACLES[case.op](arguments)
    results = results if isinstance(results, tuple) else (results,)
    results = [x.detach().numpy() if torch.is_tensor(x) else x for x in results]
    assert [x is None for x in results] == [x is None for x in case.expected], case
    return [(e, np.asarray(x)) for e, x in zip(case.expected, results, strict=True) if e]


def greatest_finite(array):
    magnitudes = abs(widened(array))
    return magnitudes.max(initial=0, where=np.isfinite(magnitudes))


def test_every_op_has_a_reference(build):
    missing = sorted(ROWS.keys() - set(run_dump(build).decode().split()))
    assert not missing, (
        f"the conformance kit has no reference for {missing}. Add one, with its cases, to its "
        "family's file in wrapper/tools/check/ops/reference"
    )


def test_every_op_has_one_oracle():
    missing = sorted(ROWS.keys() - ORACLES.keys() - RANDOM_OPS)
    assert not missing, (
        f"nothing from outside pdplug checks the reference of {missing}. Add NumPy's version to "
        "tests/ops/numpy_oracles.py, or PyTorch's to tests/ops/torch_oracles.py"
    )
    assert sorted([*NUMPY_ORACLES, *TORCH_ORACLES, *RANDOM_OPS]) == sorted(ROWS)


@pytest.mark.parametrize("op", OPS)
def test_reference_agrees_with_the_oracle(build, op):
    cases = cases_of(build, op)["case"]
    assert len({(case.dtype, case.label) for case in cases}) == len(cases) >= 30
    for case in cases:
        for expected, truth in oracle(case):
            dtype = expected.array.dtype
            assert truth.shape == expected.array.shape, case
            assert truth.dtype == dtype or (is_inexact(dtype) and is_inexact(truth.dtype)), case
            if op not in ROUNDED_INPUTS:
                expected.check(cast(truth, dtype), case)
            if expected.tolerance is None or dtype.kind == "c":
                continue
            # That check trusts the kit's tolerance. This one allows only for the oracle's error.
            precision = 1e-11
            for name in ROUNDED_INPUTS.get(op, []):
                precision += 8 * float(ml_dtypes.finfo(case.inputs[name].dtype).eps)
            size = greatest_finite(case.inputs["x"]) if case.label == "large mean" else 1
            size *= 1 + greatest_finite(truth) if op in ROUNDED_INPUTS else 1
            error = precision * (np.where(np.isfinite(truth), abs(truth), 0) + size)
            low, high = (widened(cast(truth + sign * error, dtype)) for sign in (-1, 1))
            value = widened(expected.array)
            right = (low <= value) & (value <= high) | np.isnan(truth) & np.isnan(value)
            assert right.all(), f"{case}: {value[~right][:4]} is not {truth[~right][:4]}"


# For these gradients the oracle goes back through softmax, which no kernel does.
@pytest.mark.parametrize("op", [op for op in OPS if not op.endswith("softmax_grad")])
def test_tolerance_admits_the_oracle_in_float32(build, op):
    for case in cases_of(build, op)["case"]:
        if case.dtype == "float32" or (case.dtype == "float16" and op not in ROUNDED_INPUTS):
            for expected, result in oracle(case, np.float32):
                expected.check(cast(result, expected.array.dtype), case)


@pytest.mark.parametrize("op", OPS)
def test_tolerance_is_tight(build, op):
    """Most elements of a 16-bit result may not be even one step off, so truncating fails; and most
    of a float32 one may not be off by as much as TF32 or float16 would make them."""
    limits = {"float16": 2**-11, "bfloat16": 2**-8, "float32": 2**-13, "float64": 2**-42}
    if op in ROUNDED_FACTORS:
        limits = {"float16": 2**-5, "bfloat16": 2**-2, "float32": 2**-11, "float64": 2**-40}
    for dtype, limit in limits.items():
        shares = []
        for case in cases_of(build, op)["case"]:
            for e in case.expected if case.dtype == dtype else []:
                if not e or e.tolerance is None or e.array.dtype != dtype:
                    continue
                size = abs(widened(e.array))
                if (size > 0).any():
                    shares.append(np.mean(e.tolerance <= limit * size, where=size > 0))
        assert not shares or np.mean(shares) > 2 / 3, dtype


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_tolerance_of_a_long_sum_catches_shortcuts(build, dtype):
    cases = cases_of(build, "sum")["case"]
    (case,) = (case for case in cases if (case.dtype, case.label) == (dtype, "long rows"))
    x, (expected,) = case.inputs["x"], case.expected

    def passes(sums):
        return not expected.wrong(cast(sums, x.dtype)).any()

    wide = widened(x, np.float32)
    assert passes(wide.cumsum(1)[:, -1]) and passes(np.sort(wide).cumsum(1)[:, -1])
    assert not passes(
        x.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else "float16").cumsum(1)[:, -1]
    )
    # bfloat16 cannot tell a few terms more or less in so many.
    assert dtype == "bfloat16" or not passes(wide[:, : -15 if dtype == "float16" else -1].sum(1))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_tolerance_of_a_variance_catches_cancellation(build, dtype):
    cases = cases_of(build, "layer_norm")["case"]
    (case,) = (case for case in cases if (case.dtype, case.label) == (dtype, "large mean"))
    x = case.inputs["x"]
    assert case.expected[2].wrong((x * x).mean(1) - x.mean(1) ** 2).any()


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_random_values_are_judged_by_their_distribution(build, dtype):
    def verdict(op, values, *attrs):
        values = widened(cast(values, dtype_named(dtype)))
        return run_dump(build, "judge", op, dtype, *attrs, stdin=values.tobytes()).decode()

    rng = np.random.default_rng(0)
    uniform, normal = rng.random(20011).clip(max=0.996), rng.standard_normal(20011)
    assert verdict("uniform", uniform) == verdict("gaussian", normal) == ""
    assert verdict("uniform", uniform * 8 - 3, "min", "-3", "max", "5") == ""
    assert verdict("gaussian", normal * 2 - 3, "mean", "-3", "std", "2") == ""
    assert "element 20011 is 1.0" in verdict("uniform", np.append(uniform, 1))
    assert "outside" in verdict("gaussian", np.append(normal, np.nan))
    assert "distribution" in verdict("uniform", uniform * 0.9)
    assert "distribution" in verdict("gaussian", normal * 1.2)
    assert "distribution" in verdict("gaussian", (uniform - 0.5) * 12**0.5)
    assert "correlated" in verdict("gaussian", normal.repeat(2))
    assert dtype != "float32" or "again" in verdict("uniform", np.tile(uniform, 2))


def test_other_distributions_are_judged_too(build):
    def verdict(op, dtype, values, *attrs):
        return run_dump(build, "judge", op, dtype, *attrs, stdin=values.astype(float).tobytes())

    rng = np.random.default_rng(0)
    waits, rolls, heads = (
        rng.exponential(0.5, 9001),
        rng.integers(1, 7, 9001),
        rng.random(9001) < 0.8,
    )
    assert not verdict("random_exponential", "float64", waits, "rate", "2")
    assert b"distribution" in verdict("random_exponential", "float64", waits, "rate", "3")
    assert not verdict("random_integers", "int64", rolls, "min", "1", "max", "6")
    assert b"outside" in verdict("random_integers", "int64", rolls, "min", "1", "max", "5")
    assert b"distribution" in verdict("random_integers", "int64", rolls, "min", "1", "max", "7")
    assert not verdict("random_mask", "bool", heads, "chance", "0.8")
    assert b"distribution" in verdict("random_mask", "bool", heads, "chance", "0.7")
    assert b"whole" in verdict("random_mask", "float32", heads / 2, "chance", "0.8")


def test_plugins_own_op_gets_cases_that_its_inference_accepts(build):
    cases = cases_of(build, "axpy", build / "examples/libpdplug_demo.so")
    floats = {case.label: case for case in cases["case"] if case.dtype == "float32"}
    assert {"rank 0", "empty", "tail", "a changed"} <= floats.keys()
    assert floats["a changed"].given == {"a": 0.75}
    assert all(case.inputs["x"].dtype == case.inputs["y"].dtype for case in cases["case"])
    assert not any(case.expected for case in cases["case"])
    assert cases["timed"]
    assert widened(floats["large values in y"].inputs["y"]).max() > 100
    assert np.isnan(floats["NaN in x"].inputs["x"]).any()
    assert np.isneginf(floats["-infinity in y"].inputs["y"]).any()


@pytest.mark.parametrize(
    ("op", "attribute", "overridden"),
    [
        ("pool2d", "global_pooling", "paddings"),
        ("pool2d", "global_pooling", "adaptive"),
        ("pool2d", "adaptive", "strides"),
        ("max_pool2d_with_index", "adaptive", "paddings"),
        ("batch_norm", "use_global_stats", "trainable_statistics"),
    ],
)
def test_an_attribute_meets_those_that_it_overrides(build, op, attribute, overridden):
    assert any({attribute, overridden} <= case.given.keys() for case in cases_of(build, op)["case"])
