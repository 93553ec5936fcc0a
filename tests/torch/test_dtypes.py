"""Ops in the dtypes that CUDA has for them and the CPU lacks."""

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

IN_16_BITS = {
    "avg_pool3d": lambda x: functional.avg_pool3d(x[None], 2),
    "antialias": lambda x: functional.interpolate(x[None], 2, mode="bicubic", antialias=True),
    "multi_margin_loss": lambda x: functional.multi_margin_loss(
        x[0], torch.arange(4, device=x.device)
    ),
}


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.int64])
def test_histc_counts_integers(sim, missed, dtype):
    x = torch.tensor([0, 7, 3, 3, 8, 7, 7], dtype=dtype, device=sim)
    counts, out = torch.histc(x, bins=8, min=0, max=7), x.new_empty(0)
    assert (counts.dtype, counts.tolist()) == (dtype, [1, 0, 0, 2, 0, 0, 0, 3])
    assert torch.histc(x, bins=2, out=out) is out and out.tolist() == [3, 4]


def test_histc_tells_apart_integers_that_float32_cannot(sim, missed):
    x = torch.tensor([0, 1, 1, 2], device=sim) + 2**30
    assert torch.histc(x, bins=3).tolist() == [1, 2, 1]


@pytest.mark.parametrize("name", IN_16_BITS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_16_bit_op_and_its_gradient_are_rounded_once(sim, missed, name, dtype):
    def run(x):
        result = IN_16_BITS[name](x.requires_grad_())
        return result, *torch.autograd.grad(result.sum(), x)

    x = torch.randn(4, 4, 4, generator=torch.Generator().manual_seed(0)).to(dtype)
    expected = [each.to(dtype) for each in run(x.double())]
    assert_close(run(x.to(sim)), expected, check_device=False)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_a_float16_fourier_transform_is_complex32(sim, missed):
    x = torch.tensor([1, 2, 3, 4], dtype=torch.float16, device=sim)
    spectrum = torch.fft.rfft(x)
    assert spectrum.dtype == torch.complex32
    assert spectrum.cpu().cfloat().tolist() == [10, -2 + 2j, -2]
    assert_close(torch.fft.irfft(spectrum), x)


def test_nansum_and_nanmean_take_complex_numbers(sim, missed):
    x = torch.tensor([1j, complex(2, torch.nan), 3 + 1j], device=sim)
    assert (x.nansum().item(), x.nanmean().item()) == (3 + 2j, 1.5 + 1j)


def test_a_product_may_be_wider_than_its_operands(sim):
    x = torch.full((1, 64), 40, dtype=torch.float16, device=sim)
    one = torch.ones(1, device=sim)
    assert torch.mm(x, x.mT, torch.float32).item() == 102400
    assert torch.bmm(x[None], x.mT[None], torch.float32).item() == 102400
    assert torch.addmm(one, x, x.mT, torch.float32, alpha=2).item() == 204801
    assert torch.baddbmm(one, x[None], x.mT[None], torch.float32, beta=3).item() == 102403


def test_what_cuda_refuses_to_keep_in_16_bits_is_still_refused(sim, missed):
    x = torch.eye(2, dtype=torch.float16, device=sim)
    with pytest.raises(NotImplementedError, match="Half"):
        torch.linalg.lu_factor(x)
    with pytest.raises(NotImplementedError, match="Half"):
        functional.ctc_loss(x[:, None], torch.tensor([[1]], device=sim), [2], [1])
    with pytest.raises(RuntimeError, match="Half"):
        functional.multi_margin_loss(x, torch.arange(2, device=sim), weight=x[0].float())
