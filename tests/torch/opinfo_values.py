"""The checks of values. A result must be the CPU's, or about as near to the float64 one."""

import functools

import torch
from opinfo_run import (
    CPU,
    Run,
    arguments_on,
    backward,
    forward,
    into_out,
    parts_of,
    tensors_in,
    with_tensors,
)
from torch.testing import assert_close

FLOATS = [torch.float32, torch.float64, torch.bfloat16, torch.float16]
OTHERS = [torch.int64, torch.int32, torch.uint8, torch.bool]
# As on CUDA, these save float32 statistics for a 16-bit input. The CPU's are 16-bit.
WIDE_STATISTICS = (
    "native_layer_norm",
    "native_batch_norm",
    "_native_batch_norm_legit",
    "_batch_norm_with_update",
)
# PyTorch does not define these casts for a float that the integer cannot hold.
INTEGER_CASTS = ("byte", "char", "short", "int", "long")
HEADROOM = 16
# These may pick any of several equal elements. Each number is the place of `dim` in the arguments.
ORDERINGS = {"sort": 0, "argsort": 0, "topk": 1, "kthvalue": 1}


def widest(x):
    return x.to(torch.complex128 if x.is_complex() else torch.float64)


def with_floats(sample, change):
    return with_tensors(sample, lambda x: change(x) if x.is_floating_point() else x)


def in_float64(sample):
    wide = with_floats(sample, widest)
    if wide.kwargs.get("dtype") in FLOATS:
        wide.kwargs["dtype"] = torch.float64
    return wide


def largest(x):
    return widest(x).abs().nan_to_num(0, 0, 0).max().item()


def excess(x, reference, relative):
    """How much further each element is from the reference than `relative` allows."""
    same = (x == reference) | (x.isnan() & reference.isnan())
    x, reference = widest(x), widest(reference)
    distance = ((x - reference).abs() - relative * reference.abs()).clamp(min=0)
    return distance.nan_to_num(torch.inf, torch.inf).masked_fill(same, 0)


class Values(Run):
    """Every op runs in float32 and int64. Those that need no fallback for some sample also run in
    the other dtypes, and their error samples must raise. A sample is tried as it is and with gaps
    between its elements, and then in place, with out= and backward, where the op has those."""

    def tolerance(self, expected):
        """Relative to the element, and absolute."""
        relative, of_largest = {
            torch.float64: (1e-6, 1e-7),
            torch.float32: (1e-4, 1e-5),
            torch.complex64: (1e-4, 1e-5),
            torch.float16: (4e-3, 2e-3),
            torch.complex32: (4e-3, 2e-3),
            torch.bfloat16: (3e-2, 1.6e-2),
        }.get(expected.dtype, (0, 0))
        return relative, of_largest * max(1, largest(expected))

    def differences(self, x, reference):
        relative, absolute = self.tolerance(reference)
        return excess(x, reference, relative) > absolute if relative else x != reference

    def cpu_noise(self, on_cpu, sample, relative):
        """The CPU's worst error on this sample and on some like it. Where terms cancel, it is
        chance which element of which sample has a large one. Half of the samples are in float32,
        in which the device computes, so that they show the errors of that too."""

        def nudge(x):
            return x * self.random.uniform(0.9, 1)

        in_float32 = with_floats(sample, lambda x: x.float() if x.itemsize == 2 else x)
        worst = 0
        for similar in [sample, *(with_floats(each, nudge) for each in [sample, in_float32] * 12)]:
            theirs, exact = on_cpu(similar), on_cpu(in_float64(similar))
            if theirs is not None and exact is not None:
                worst = max(worst, largest(excess(theirs, exact.to(theirs.dtype), relative)))
        return worst

    def as_exact_as_cpu(self, ours, theirs, exact, on_cpu, sample):
        relative, absolute = self.tolerance(exact)
        right = ~self.differences(ours, exact)
        if not relative or right.all():
            return right
        ours_off, theirs_off = excess(ours, exact, relative), excess(theirs, exact, relative)
        cpu_fails = theirs_off > widest(exact).abs().nan_to_num(0, 0) / 2 + absolute
        return cpu_fails | (ours_off <= absolute + 4 * self.cpu_noise(on_cpu, sample, relative))

    def gradient_noise(self, sample, i):
        """The terms of a gradient are of about the results' size divided by its input's. Where
        they cancel, as in a norm of two elements, float32 leaves this much of them."""
        x = [each for each in tensors_in(parts_of(sample)) if each.requires_grad][i]
        results = [
            y for y in tensors_in(self.answer(CPU, forward, in_float64(sample))) if y.numel()
        ]
        if not results:
            return 0
        # A batch norm sees only how far its input is from the mean.
        is_centred = i == 0 and "batch_norm" in self.op.name
        size = largest(widest(x) - widest(x).mean() if is_centred else x)
        return 1e-6 * largest(results[0]) / size if size else 0

    def compare(self, ours, theirs, on_cpu, sample, noise=0):
        """`on_cpu` gives the CPU's counterpart of `ours` for any sample, or None."""
        wrong = self.differences(ours, theirs)
        exact = on_cpu(in_float64(sample)) if wrong.any() else None
        if exact is not None:
            wrong &= excess(ours, exact, 0) > noise
            wrong &= ~self.as_exact_as_cpu(ours, theirs, exact.to(theirs.dtype), on_cpu, sample)
        if wrong.any() and theirs.dtype in (torch.bfloat16, torch.float32):
            # Close to float32's limit, the order of a sum decides whether it overflows.
            for factor in (1, HEADROOM, 1 / HEADROOM):
                scaled = on_cpu(with_floats(sample, functools.partial(torch.mul, other=factor)))
                wrong &= ours.isfinite() | (scaled is None or scaled.isfinite())
        if wrong.any():
            at = tuple(wrong.nonzero()[0].tolist())
            raise AssertionError(
                f"{wrong.sum()} of {wrong.numel()} differ. At {at} the device has {ours[at]}, the "
                f"CPU {theirs[at]} and float64 {None if exact is None else exact[at]}"
            )

    def may_break_ties(self, sample):
        if self.op.name not in ORDERINGS or sample.kwargs.get("stable"):
            return False
        return sample.input.unique().numel() < sample.input.numel()

    def elements_at(self, indices, sample):
        x = sample.input.detach()
        dim = (*sample.args[ORDERINGS[self.op.name] :], sample.kwargs.get("dim", -1))[0]
        return x.gather(dim, indices if indices.ndim == x.ndim else indices.unsqueeze(dim))

    def judge(self, results, expected, way, sample):
        def on_cpu(i, other_sample):
            others = self.answer(CPU, way, other_sample)
            return others[i].detach() if others and others[i].shape == expected[i].shape else None

        for i, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
            if not isinstance(theirs, torch.Tensor):
                assert ours == theirs or ours != ours, f"{ours} is not {theirs}"
                continue
            ours, theirs = ours.detach().cpu(), theirs.detach()
            if i > 0 and self.op.name in WIDE_STATISTICS and ours.dtype == torch.float32:
                ours = ours.to(theirs.dtype)
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), (
                f"{ours.dtype} {ours.shape} is not {theirs.dtype} {theirs.shape}"
            )
            if i == len(results) - 1 and self.may_break_ties(sample):
                if way is backward:  # the gradient goes to whichever was picked
                    ours, theirs = ours.flatten().sort().values, theirs.flatten().sort().values
                else:
                    ours, theirs = self.elements_at(ours, sample), self.elements_at(theirs, sample)
                assert_close(ours, theirs, rtol=0, atol=0, equal_nan=True)
            elif self.has_fixed_values(sample) and not (ours == theirs).all():
                noise = self.gradient_noise(sample, i) if way is backward else 0
                self.compare(ours, theirs, functools.partial(on_cpu, i), sample, noise)

    def check_values(self, way, sample, dtype):
        if (expected := self.answer(CPU, way, sample)) is not None:
            self.check(way, sample, dtype, lambda ours: self.judge(ours, expected, way, sample))

    def check_dtype(self, dtype):
        grads = dtype == torch.float32 and self.op.supports_autograd
        for sample in self.samples(dtype, grads):
            spread = sample.noncontiguous()
            for way in self.ways(grads):
                self.check_values(way, sample, dtype)
                if way is not into_out:
                    self.check_values(way, spread, dtype)

    def check_errors(self):
        for wrong in self.choose(self.op.error_inputs_func(self.op, "cpu")):
            outcomes = []
            for device in (CPU, self.device):
                try:
                    forward(self.op, *arguments_on(device, self.op, wrong.sample_input))
                    torch.accelerator.synchronize(self.device)
                except Exception:
                    outcomes.append(device)
            if outcomes == [CPU]:
                self.fail("errors", wrong.sample_input, f"did not raise {wrong.error_regex!r}")
            elif len(outcomes) == 2:
                self.counts["refused"] += 1

    def check_all(self):
        dtypes = [dtype for dtype in FLOATS + OTHERS if self.op.supports_dtype(dtype, "cpu")]
        for position, dtype in enumerate(dtypes):
            # Integer division is mapped, though that of floats is not.
            if position == 0 or self.counts["passed"] or dtype == torch.int64:
                self.check_dtype(dtype)
        if self.counts["passed"] and self.op.error_inputs_func:
            self.check_errors()


class Ranges(Values):
    """Every op runs in float16, bfloat16 and float32, with values so large or small that they, or
    their products, are near the ends of the dtype's range. The tolerance is too tight for a second
    rounding to 16 bits."""

    def tolerance(self, expected):
        if not (expected.is_floating_point() or expected.is_complex()):
            return 0, 0
        limits = torch.finfo(expected.dtype)
        return max(2 * limits.eps, 1e-4), 1e-5 * largest(expected) + 2 * limits.tiny * limits.eps

    def compare(self, ours, theirs, *others):
        # Where a factor is 0 and the others overflow, the device gives the true 0, and the CPU NaN.
        if self.op.name == "prod":
            theirs = theirs.masked_fill(theirs.isnan() & (ours == 0), 0)
        super().compare(ours, theirs, *others)

    def stretched(self, sample, dtype):
        limits = torch.finfo(dtype)
        highest = limits.max / (4 if dtype == torch.float16 else 4 * HEADROOM)
        peaks = [highest, limits.max**0.5, limits.tiny * 4, limits.tiny**0.5, 256]
        shared = self.random.choice(peaks)
        is_mixed = self.random.random() < 0.5

        def stretch(x):
            if x.dtype != dtype or x.numel() == 0 or largest(x) == 0:
                return x
            if is_mixed and self.random.random() < 0.5:
                return x
            peak = shared * 4 ** self.random.uniform(-1, 1)
            return (x.double() * (peak / largest(x))).to(dtype)

        return with_tensors(sample, stretch)

    def overflows_on_cpu(self, sample):
        """Whether a result is NaN though it should be a number, so that it has no gradient."""
        results, exact = (self.answer(CPU, forward, each) for each in (sample, in_float64(sample)))
        pairs = zip(tensors_in(results), tensors_in(exact), strict=False)
        return any(x.isnan().sum() > y.isnan().sum() for x, y in pairs)

    def overflows_scores(self, sample):
        """Whether attention has a query and a key whose dot product float32 may not hold. A fused
        kernel, PyTorch's too, scales that product, where the unfused formula scales its factors."""
        if self.op.name != "nn.functional.scaled_dot_product_attention":
            return False
        queries, keys = (widest(x).abs().flatten(0, -2) for x in (sample.input, sample.args[0]))
        return (queries @ keys.T > torch.finfo(torch.float32).max).any()

    def check_all(self):
        # The CPU takes as many steps for a polynomial as its degree, which is a float here.
        if self.op.name in INTEGER_CASTS or "polynomial" in self.op.name:
            return
        for dtype in (torch.float16, torch.bfloat16, torch.float32):
            if not self.op.supports_dtype(dtype, "cpu"):
                continue
            grads = self.op.supports_autograd and dtype in self.op.supported_backward_dtypes("cpu")
            for sample in self.samples(dtype, grads):
                for way in self.ways(grads) if self.has_fixed_values(sample) else ():
                    stretched = self.stretched(sample, dtype)
                    if self.overflows_scores(stretched):
                        continue
                    if way is not backward or not self.overflows_on_cpu(stretched):
                        self.check_values(way, stretched, dtype)


class CudaDtypes(Values):
    """Every op runs in the dtypes that OpInfo lists for CUDA and not for the CPU. The CPU gives the
    expected values in the widest dtype. Gradients are left out, since autograd's formulas overflow
    in 16 bits on any device; test_dtypes.py has those that are single ops."""

    def check_all(self):
        on_cpu, on_cuda = map(self.op.supported_dtypes, ("cpu", "cuda"))
        for dtype in sorted(on_cuda - on_cpu, key=str) if on_cpu else ():
            for sample in self.samples(dtype):
                self.check_widened(sample, dtype)

    def rounding_of_parts(self, wide, dtype):
        """On any device, PyTorch makes a complex convolution from three real ones, and subtracts
        their rounded results. This bounds the error of that, and is 0 for other ops."""
        if dtype != torch.complex32 or not self.op.name.startswith("nn.functional.conv"):
            return 0
        [sizes] = self.answer(CPU, forward, with_tensors(wide, torch.abs))
        return 4 * torch.finfo(dtype).eps * largest(sizes)

    def check_widened(self, sample, dtype):
        wide = with_tensors(sample, lambda x: widest(x) if x.dtype == dtype else x)
        expected = self.answer(CPU, forward, wide)
        # As on CUDA, a Fourier transform promotes bfloat16.
        is_promoted = dtype == torch.bfloat16 and self.op.name.startswith("fft.")
        real = torch.float32 if is_promoted else dtype.to_real()

        def judge(results):
            # If the CPU has no answer in any dtype, it is enough that the device has one.
            for ours, exact in zip(results, expected, strict=True) if expected else ():
                assert ours.shape == exact.shape, f"{ours.shape} is not {exact.shape}"
                assert dtype == torch.bool or ours.dtype.to_real() == real, ours.dtype
                if ours.numel() > 0 and self.has_fixed_values(sample):
                    pair = ours.cpu(), exact.to(ours.dtype).resolve_conj()
                    if allowed := self.rounding_of_parts(wide, dtype):
                        assert_close(widest(pair[0]), exact, rtol=0, atol=allowed)
                        continue
                    parts = map(torch.view_as_real, pair) if ours.is_complex() else pair
                    self.compare(*parts, lambda _: None, sample)

        self.check(forward, sample, dtype, judge)
