"""The check of the results' strides, which decide whether a later `view` works."""

import torch
import torch._dynamo  # The meta functions import it, and would in each forked child.
from opinfo_run import CPU, Run, backward, in_place, with_tensors

META = torch.device("meta")
# Their strides depend on which of PyTorch's backends runs them, so test_fused.py checks those.
ATTENTION = ("scaled_dot_product_attention", "multi_head_attention_forward")


def strides_of(x):
    """Without those that no element's address depends on."""
    if not isinstance(x, torch.Tensor) or x.numel() == 0:
        return None
    return [step if size > 1 else None for size, step in zip(x.shape, x.stride(), strict=True)]


def laid_out(x, order, gaps):
    """The same values, with the dims in this order in memory, outermost first."""
    sizes = [x.shape[dim] for dim in order]
    memory = x.new_empty(*sizes, 2)[..., 0] if gaps else x.new_empty(sizes)
    return memory.permute([order.index(dim) for dim in range(x.ndim)]).copy_(x)


class Strides(Run):
    """Every op runs on tensors whose dims lie in other orders. Each result must have the strides
    that the op's meta function gives, or else the CPU's, since those two do not always agree."""

    def shuffled(self, x):
        return self.random.sample(range(x.ndim), x.ndim)

    def variants(self, sample):
        def channels_last(x):
            return laid_out(x, [0, *range(2, x.ndim), 1], False) if x.ndim > 1 else x

        def each_its_own(x):
            return laid_out(x, self.shuffled(x), self.random.random() < 0.3)

        orders = {}

        def all_alike(x):
            return laid_out(x, orders.setdefault(x.ndim, self.shuffled(x)), False)

        return [
            sample,
            *(with_tensors(sample, f) for f in (channels_last, each_its_own, all_alike)),
        ]

    def as_the_op_sees_it(self, way, sample):
        """A linear layer copies a batch that is not contiguous, so that one product can add the
        bias. The gradient then has the strides of that copy."""
        is_biased = self.op.name == "nn.functional.linear" and len(sample.args) > 1
        if way is not backward or not is_biased:
            return sample
        return with_tensors(sample, lambda x: x.contiguous() if x.ndim > 2 else x)

    def check_strides(self, way, sample, dtype):
        seen = self.as_the_op_sees_it(way, sample)
        if (on_cpu := self.answer(CPU, way, seen)) is None:
            return

        def judge(results):
            ours, theirs = (list(map(strides_of, each)) for each in (results, on_cpu))
            if ours == theirs:
                return
            promised = list(map(strides_of, self.answer(META, way, seen) or on_cpu))
            for strides, *right in zip(ours, promised, theirs, strict=True):
                assert strides in right, f"{ours} is not meta's {promised} or the CPU's {theirs}"

        self.check(way, sample, dtype, judge)

    def check_all(self):
        if self.op.name.endswith(ATTENTION):
            return
        for dtype in (torch.float32, torch.bfloat16, torch.int64):
            # The other dtypes matter only where the device does the work.
            if not self.op.supports_dtype(dtype, "cpu") or (
                self.counts and not self.counts["passed"]
            ):
                continue
            grads = dtype == torch.float32 and self.op.supports_autograd
            for sample in self.samples(dtype, grads):
                for variant in self.variants(sample):
                    for way in self.ways(grads):
                        if way is not in_place:
                            self.check_strides(way, variant, dtype)
