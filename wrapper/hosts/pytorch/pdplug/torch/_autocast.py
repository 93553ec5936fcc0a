"""Which ops `torch.autocast` converts here, and how. bridge/autocast.cpp does the work."""

from __future__ import annotations

import torch

# CUDA's choices, which PyTorch lists in ATen/autocast_mode.h.
AS_ON_CUDA = {
    # Floats become autocast's dtype.
    "16_bits": """addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d conv2d conv3d conv_tbc
        conv_transpose1d conv_transpose2d.input conv_transpose3d.input convolution einsum gru_cell
        linalg_multi_dot linalg_vecdot linear lstm_cell matmul mm mv prelu rnn_relu_cell
        rnn_tanh_cell scaled_dot_product_attention _convolution _convolution.deprecated
        _scaled_dot_product_flash_attention _thnn_fused_gru_cell _thnn_fused_lstm_cell""",
    # Floats become float32.
    "float32": """acos asin binary_cross_entropy_with_logits cdist cosh cosine_embedding_loss
        cosine_similarity dist erfinv exp expm1 frobenius_norm.dim group_norm hinge_embedding_loss
        huber_loss kl_div l1_loss layer_norm log log10 log1p log2 logsumexp margin_ranking_loss
        mse_loss multi_margin_loss multilabel_margin_loss native_layer_norm nll_loss nll_loss2d
        norm.Scalar norm.ScalarOpt_dim nuclear_norm nuclear_norm.dim pdist poisson_nll_loss
        pow.Scalar pow.Tensor_Scalar pow.Tensor_Tensor reciprocal renorm rms_norm rsqrt sinh
        smooth_l1_loss soft_margin_loss softplus tan triplet_margin_loss upsample_bicubic2d
        upsample_bilinear2d upsample_linear1d upsample_nearest1d upsample_nearest2d
        upsample_nearest3d upsample_trilinear3d _upsample_bicubic2d_aa _upsample_bilinear2d_aa
        _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d""",
    # The op's `dtype` is float32, unless the caller has chosen one.
    "float32_by_default": """cumprod cumsum linalg_matrix_norm linalg_matrix_norm.str_ord
        linalg_vector_norm log_softmax.int prod prod.dim_int softmax.int sum sum.dim_IntList""",
    # Floats of different dtypes become float32.
    "widest": """addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add
        tensordot vdot""",
}

# CUDA leaves these to overflow in 16 bits, or refuses some or all such calls.
ALSO_IN_FLOAT32 = [
    "binary_cross_entropy",
    "cross_entropy_loss",
    "ctc_loss.IntList",
    "ctc_loss.Tensor",
    "stft",
    "stft.center",
    *(
        f"fft_{kind}fft{dims}"
        for kind in ("", "i", "r", "ir", "h", "ih")
        for dims in ("", "2", "n")
    ),
]


def install() -> None:
    for policy, names in AS_ON_CUDA.items():
        torch.ops._pdplug.set_autocast(names.split(), policy)
    torch.ops._pdplug.set_autocast(ALSO_IN_FLOAT32, "float32")
