"""A seeded share of each check in opinfo.py, which can also run them on every op and for longer."""

import re
from pathlib import Path

import pytest
from processes import LONG_TIMEOUT, run_python

MAPPED = """add div sub eq clamp where masked_fill pow lerp sum var max argmin any cumsum softmax
addmm baddbmm cat triu gather index_select __getitem__ index_add arange native_layer_norm
native_batch_norm nn.functional.conv2d nn.functional.conv_transpose2d nn.functional.max_pool2d
nn.functional.avg_pool2d nn.functional.cross_entropy nn.functional.embedding
nn.functional.scaled_dot_product_attention sort index_put linalg.det"""
# With these, which PyTorch builds from other ops or which have rules of their own.
WIDER = f"""{MAPPED} addcmul addmv addr cdist cumprod dist dot expm1 flip floor_divide
linalg.cross linalg.solve_triangular renorm nn.functional.multi_margin_loss
linalg.lstsq linalg.vecdot linalg.vector_norm logsumexp mean norm prod reciprocal scatter_add
sigmoid std_mean nn.functional.adaptive_avg_pool2d nn.functional.batch_norm nn.functional.bilinear
nn.functional.cosine_similarity nn.functional.gelu nn.functional.grid_sample
nn.functional.group_norm nn.functional.instance_norm nn.functional.interpolate
nn.functional.leaky_relu nn.functional.linear nn.functional.mish nn.functional.mse_loss
nn.functional.normalize nn.functional.pixel_unshuffle nn.functional.relu nn.functional.rms_norm"""

# Some of the ops for which CUDA has dtypes that the CPU lacks.
ON_CUDA_ALONE = """abs acos add angle cat cos exp fft.fft fft.rfft histc log mul nanmean nansum
neg pow prod sigmoid sqrt sum where nn.functional.avg_pool3d nn.functional.conv1d"""


@pytest.mark.parametrize(
    ("check", "ops", "samples", "least"),
    [
        pytest.param("values", MAPPED, 3, 2000, id="values"),
        pytest.param("ranges", WIDER, 8, 3000, id="ranges", marks=pytest.mark.slow),
        pytest.param("strides", WIDER, 4, 4000, id="strides", marks=pytest.mark.slow),
        pytest.param("autocast", WIDER, 4, 500, id="autocast", marks=pytest.mark.slow),
        pytest.param("cuda-dtypes", ON_CUDA_ALONE, 3, 50, id="cuda-dtypes"),
    ],
)
def test_a_seeded_share_of_the_opinfo_samples(check, ops, samples, least):
    script = Path(__file__).with_name("opinfo.py")
    options = [f"--check={check}", f"--samples={samples}"]
    report = run_python(script, *options, *ops.split(), timeout=LONG_TIMEOUT).stdout
    through_cpu = " through the CPU" if check == "cuda-dtypes" else "(,|$)"
    assert int(re.search(rf"(\d+) passed{through_cpu}", report, re.MULTILINE)[1]) > least
