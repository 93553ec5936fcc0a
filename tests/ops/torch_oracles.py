"""What PyTorch makes of the layers, losses and optimizers. Every gradient comes from autograd.

As in numpy_oracles.py, but the arguments are tensors. Several outputs make a tuple.
"""

import math
from types import SimpleNamespace

import torch
import torch.nn.functional as F
import transformer_oracles as fused
from numpy_oracles import axes_of, matmul


def gradients(forward, *names, grad="out_grad"):
    """The oracle for the gradients of `forward`'s first result with respect to those inputs."""

    def oracle(a):
        inputs = [getattr(a, name) for name in names]
        for x in inputs:
            if x is not None:
                x.requires_grad_()
        out = forward(a)
        (out[0] if isinstance(out, tuple) else out).backward(getattr(a, grad))
        return tuple(None if x is None else x.grad for x in inputs)

    return oracle


def changed(a, **arguments):
    return SimpleNamespace(**vars(a) | arguments)


def add_grad(a):
    def aligned(x, other):
        return (
            x
            if a.axis == -1 or x.ndim >= other.ndim
            else x[..., *[None] * (other.ndim - x.ndim - a.axis)]
        )

    if a.x.is_floating_point():
        return gradients(lambda a: aligned(a.x, a.y) + aligned(a.y, a.x), "x", "y")(a)
    # Autograd takes no integers. This is the function that it would call.
    pairs = (a.x, a.y), (a.y, a.x)
    return tuple(
        a.out_grad.sum_to_size(aligned(x, y).shape).reshape(x.shape).to(x.dtype) for x, y in pairs
    )


def mean(a):
    return a.x.mean(None if a.reduce_all or a.axis == [] else a.axis, a.keepdim)


def var_mean(a):
    function = torch.std_mean if a.root else torch.var_mean
    return function(a.x, axes_of(a), correction=a.correction, keepdim=a.keepdim)


def cdist(a):
    return torch.cdist(a.x, a.y, a.order, "donot_use_mm_for_euclid_dist")


def vector_norm(a):
    function = torch.linalg.vector_norm if a.root else torch.linalg._powsum
    return function(a.x, a.order, axes_of(a), a.keepdim)


def gelu(a):
    return F.gelu(a.x, approximate="tanh" if a.approximate else "none")


def embedding(a):
    return F.embedding(a.x, a.weight, None if a.padding_idx < 0 else a.padding_idx)


def softmax_grad(a):
    return gradients(lambda a: a.x.softmax(a.axis), "x")(changed(a, x=a.out.log()))


def layer_norm(a):
    row = a.x.shape[a.begin_norm_axis :]
    scale, bias = (None if p is None else p.reshape(row) for p in (a.scale, a.bias))
    rows = a.x.detach().flatten(a.begin_norm_axis)
    mean = rows.mean(-1, keepdim=True)
    return (
        F.layer_norm(a.x, row, scale, bias, a.epsilon),
        mean[..., 0],
        (rows - mean).square().mean(-1),
    )


def channels_first(a, x):
    return x.movedim(-1, 1) if a.data_format == "NHWC" else x


def channels_back(a, x):
    return x.movedim(1, -1) if a.data_format == "NHWC" else x


def batch_norm(a):
    training = not ((a.is_test and not a.trainable_statistics) or a.use_global_stats)
    x = channels_first(a, a.x)
    mean, variance = a.mean.clone(), a.variance.clone()
    out = torch.batch_norm(
        x, a.scale, a.bias, mean, variance, training, 1 - a.momentum, a.epsilon, False
    )
    used_variance, used_mean = a.variance, a.mean
    if training:
        # PyTorch's running variance is the unbiased one, and Paddle's the biased.
        used_variance, used_mean = torch.var_mean(x.transpose(0, 1).flatten(1), 1, correction=0)
        variance = torch.lerp(used_variance, a.variance, a.momentum)
    return (
        channels_back(a, out),
        mean,
        variance,
        used_mean,
        (used_variance + a.epsilon).rsqrt(),
        None,
    )


def batch_norm_grad(a):
    ones = torch.ones_like(a.saved_mean)
    filled = {"scale": a.scale, "bias": a.bias, "mean": a.mean_out, "variance": a.variance_out}
    filled = {name: ones.clone() if x is None else x for name, x in filled.items()}
    if a.x.numel() == 0:
        return a.x, 0 * ones, 0 * ones
    return gradients(batch_norm, "x", "scale", "bias")(
        changed(a, trainable_statistics=False, **filled)
    )


def paddings(a, x, kernel):
    """(before, after) for the height and the width."""
    algorithm = getattr(a, "padding_algorithm", "EXPLICIT")
    if algorithm == "SAME":
        sizes = zip(x.shape[2:], kernel, a.strides, strict=True)
        totals = [max(k - (n % stride or stride), 0) for n, k, stride in sizes]
        return [(total // 2, total - total // 2) for total in totals]
    p = [0, 0] if algorithm == "VALID" else a.paddings
    return [(p[0], p[0]), (p[1], p[1])] if len(p) == 2 else [tuple(p[:2]), tuple(p[2:])]


def conv2d(a):
    x = channels_first(a, a.input)
    down, across = paddings(a, x, a.filter.shape[2:])
    dilations = 1 if a.padding_algorithm == "SAME" else a.dilations
    out = F.conv2d(F.pad(x, across + down), a.filter, None, a.strides, 0, dilations, a.groups)
    return channels_back(a, out)


def pooled(a, x, is_max):
    """The result, and for the greatest its mask. PyTorch pads both sides alike, and has no window
    that starts after the input; such windows are left as 0 and -1."""
    if a.global_pooling or a.adaptive:
        size = 1 if a.global_pooling else a.kernel_size
        return (
            F.adaptive_max_pool2d(x, size, True)
            if is_max
            else (F.adaptive_avg_pool2d(x, size), None)
        )
    pads = paddings(a, x, a.kernel_size)
    window = a.kernel_size, a.strides
    if any(before != after for before, after in pads):
        padding = pads[1] + pads[0]
        if is_max:
            return F.max_pool2d(F.pad(x, padding, value=-math.inf), *window), None
        share = F.avg_pool2d(F.pad(torch.ones_like(x), padding), *window) if a.exclusive else 1
        return F.avg_pool2d(F.pad(x, padding), *window) / share, None
    padding = [before for before, _ in pads]
    if is_max:
        out, mask = F.max_pool2d(x, *window, padding, 1, a.ceil_mode, return_indices=True)
    else:
        out, mask = F.avg_pool2d(x, *window, padding, a.ceil_mode, not a.exclusive), None
    rounding = math.ceil if a.ceil_mode else math.floor
    sizes = zip(x.shape[2:], padding, *window, out.shape[2:], strict=True)
    rows, columns = (
        rounding((n + 2 * p - k) / stride) + 1 - made for n, p, k, stride, made in sizes
    )
    missing = 0, columns, 0, rows
    return F.pad(out, missing), F.pad(mask, missing, value=-1).int() if is_max else None


def pool2d(a):
    return channels_back(a, pooled(a, channels_first(a, a.x), a.pooling_type == "max")[0])


def max_pool2d_with_index(a):
    out, mask = pooled(a, a.x, True)
    return out, mask.int()


def batch_norm_training(a):
    x = channels_first(a, a.x)
    variance, mean = torch.var_mean(x.transpose(0, 1).flatten(1), 1, correction=0)
    y = F.batch_norm(x, a.mean, a.variance, a.scale, a.bias, True, a.momentum, a.epsilon)
    return channels_back(a, y), a.mean, a.variance, mean, (variance + a.epsilon).rsqrt()


def group_norm(a):
    x = channels_first(a, a.x).contiguous()
    rows = x.detach().unflatten(1, (a.groups, -1)).flatten(2)
    mean = rows.mean(-1, keepdim=True)
    # PyTorch has no gradient for a bias without a scale.
    scale = x.new_ones(x.shape[1]) if a.scale is None else a.scale
    y = torch.group_norm(x, a.groups, scale, a.bias, a.epsilon)
    return channels_back(a, y), mean[..., 0], (rows - mean).square().mean(-1)


def weight_norm(a):
    norm = torch.norm_except_dim(a.x, 2, a.axis % a.x.ndim) if a.x.numel() else a.x[:, :1]
    return a.x * (a.scale.reshape(norm.shape) / norm), norm.reshape(a.scale.shape)


def convolution(a):
    lists = a.strides, a.paddings, a.dilations, a.output_paddings
    *steps, extra = (each * (a.input.ndim - 2) if len(each) == 1 else each for each in lists)
    return torch.convolution(a.input, a.filter, a.bias, *steps, a.transposed, extra, a.groups)


def convolution_grad(a):
    with_bias = changed(a, bias=a.out_grad.new_zeros(a.out_grad.shape[1]))
    return gradients(convolution, "input", "filter", "bias")(with_bias)


def window_of(a):
    lists = a.kernel_size, a.strides, a.paddings
    return [each * (a.x.ndim - 2) if len(each) == 1 else each for each in lists]


def max_pool(a):
    x = a.x if a.x.is_floating_point() else a.x.double()  # PyTorch lacks some of the integers
    name = f"max_pool{x.ndim - 2}d"
    if a.adaptive:
        out, indices = getattr(F, f"adaptive_{name}")(x, window_of(a)[0], True)
    else:
        out, indices = getattr(F, name)(x, *window_of(a), a.dilations, a.ceil_mode, True)
    return out.to(a.x.dtype), indices


def avg_pool(a):
    name = f"avg_pool{a.x.ndim - 2}d"
    if a.adaptive:
        return getattr(F, f"adaptive_{name}")(a.x, window_of(a)[0])
    divisor = [a.divisor] if a.divisor else []
    return getattr(F, name)(a.x, *window_of(a), a.ceil_mode, not a.exclusive, *divisor)


def unfold(a):
    top, left, bottom, right = a.paddings
    padded = F.pad(a.x, (left, right, top, bottom))
    return F.unfold(padded, a.kernel_sizes, a.dilations, 0, a.strides)


def fold(a):
    (height, width), (top, left, bottom, right) = a.output_sizes, a.paddings
    size = top + height + bottom, left + width + right
    padded = F.fold(a.x, size, a.kernel_sizes, a.dilations, 0, a.strides)
    return padded[..., top : top + height, left : left + width]


def resize(a):
    target = {"scale_factor": a.scales} if a.scales else {"size": a.size}
    if a.mode.startswith("nearest"):
        # PyTorch picks the pixels in float32 only for a float32 tensor.
        numbers = torch.arange(a.x.numel(), dtype=torch.float32).view(a.x.shape)
        return a.x.take(F.interpolate(numbers, **target, mode=a.mode).long())
    mode = ["", "bi", "tri"][len(a.size) - 1] + a.mode
    return F.interpolate(
        a.x, **target, mode=mode, align_corners=a.align_corners, antialias=a.antialias
    )


def resize_grad(a):
    x = a.out_grad.new_zeros(*a.out_grad.shape[:2], *a.size)
    return gradients(resize, "x")(changed(a, x=x, size=a.out_grad.shape[2:]))


def grid_sample(a):
    return F.grid_sample(a.x, a.grid, a.mode, a.padding_mode, a.align_corners)


def nll_loss(a):
    def loss(x, reduction):
        return F.nll_loss(x, a.label, a.weight, ignore_index=a.ignore_index, reduction=reduction)

    total = loss(-torch.ones_like(a.input), "sum") * (a.reduction != "none")
    return loss(a.input, "sum" if a.reduction == "mean" and total == 0 else a.reduction), total


def cross_entropy(a):
    """The loss first, for `gradients`."""
    x, label = a.input.movedim(a.axis, -1), a.label.movedim(a.axis, -1)
    rows = x.reshape(-1, x.shape[-1])
    target = label.reshape(rows.shape) if a.soft_label else label.reshape(-1).long()
    if a.use_softmax:
        loss = F.cross_entropy(rows, target, ignore_index=a.ignore_index, reduction="none")
    elif a.soft_label:
        loss = -torch.xlogy(target, rows).sum(1)
    else:
        loss = F.nll_loss(rows.log(), target, ignore_index=a.ignore_index, reduction="none")
    softmax = a.input.softmax(a.axis) if a.use_softmax else a.input
    return loss.reshape(*x.shape[:-1], 1).movedim(-1, a.axis), softmax


def cross_entropy_grad(a):
    logits = a.softmax.log().clamp(min=-1000) if a.use_softmax else a.softmax
    return gradients(cross_entropy, "input", grad="loss_grad")(changed(a, input=logits))


def losses_of_each(a):
    pair = a.input, a.target
    if a.kind == "binary_cross_entropy":
        return F.binary_cross_entropy(*pair, a.weight, reduction="none")
    if a.kind == "squared":
        losses = F.mse_loss(*pair, reduction="none")
    elif a.kind == "huber":
        losses = F.huber_loss(*pair, reduction="none", delta=a.delta)
    else:
        losses = F.smooth_l1_loss(*pair, reduction="none", beta=a.delta)
    return losses if a.weight is None else losses * a.weight


def elementwise_loss(a):
    losses = losses_of_each(a)
    return {"none": losses, "sum": losses.sum(), "mean": losses.mean()}[a.reduction]


def elementwise_loss_grad(a):
    each = a.out_grad.expand_as(a.input) / (a.input.numel() if a.reduction == "mean" else 1)
    return gradients(losses_of_each, "input")(changed(a, out_grad=each))


def sgd(a):
    param = (a.master_param if a.multi_precision else a.param).clone()
    unused = {
        "weight_decay": 0,
        "momentum": 0,
        "dampening": 0,
        "nesterov": False,
        "maximize": False,
    }
    torch._fused_sgd_(
        [param], [a.grad], [], lr=a.learning_rate.item(), is_first_step=False, **unused
    )
    return param, param if a.multi_precision else None


def adam(a):
    param = (a.master_param if a.multi_precision else a.param).clone()
    pows, narrow = (a.beta1_pow, a.beta2_pow), a.param
    if a.skip_update is None or not a.skip_update.item():
        step = torch.tensor(float(round(math.log(a.beta1_pow.item(), a.beta1))))
        state = [a.moment1], [a.moment2], [a.moment2_max] if a.amsgrad else [], [step]
        settings = {
            "lr": a.learning_rate.item(),
            "beta1": a.beta1,
            "beta2": a.beta2,
            "eps": a.epsilon,
        }
        torch._fused_adam_(
            [param], [a.grad], *state, **settings, weight_decay=0, amsgrad=a.amsgrad, maximize=False
        )
        pows, narrow = (a.beta1_pow * a.beta1, a.beta2_pow * a.beta2), param
    greatest = a.moment2_max if a.amsgrad else None
    pows = (None, None) if a.use_global_beta_pow else pows
    return narrow, a.moment1, a.moment2, greatest, *pows, param if a.multi_precision else None


def adam_step(a):
    def narrow(x):
        return None if x is None else x.float()

    peaks = [] if a.moment2_max is None else [a.moment2_max]
    (torch._fused_adamw_ if a.decoupled else torch._fused_adam_)(
        *([a.param], [a.grad], [a.moment1], [a.moment2], peaks, [a.step.float()]),
        lr=a.learning_rate * (1 if a.rate_factor is None else a.rate_factor.item()),
        beta1=a.beta1,
        beta2=a.beta2,
        weight_decay=a.weight_decay,
        eps=a.epsilon,
        amsgrad=bool(peaks),
        maximize=a.maximize,
        grad_scale=narrow(a.grad_scale),
        found_inf=narrow(a.found_inf),
    )
    return a.param, a.moment1, a.moment2, a.moment2_max, None if a.grad_scale is None else a.grad


def unscale_and_check(a):
    found = a.found_inf.float()
    torch._amp_foreach_non_finite_check_and_unscale_([a.x], found, a.inverse_scale.float())
    return a.x, found


def update_loss_scale(a):
    """PyTorch's scale is float32. So it is asked only for the factor, and that is applied here."""
    signal = torch.ones(())
    torch._amp_update_scale_(signal, a.good_steps, a.found_inf.float(), 2, 0.5, a.interval)
    scale = a.scale * {0.5: a.backoff, 1: 1, 2: a.growth}[signal.item()]
    return scale.where(scale.to(getattr(torch, a.key.name)).isfinite(), a.scale), a.good_steps


def attention_grad(a):
    is_bool = a.mask is not None and a.mask.dtype == torch.bool
    inputs = changed(a, float_mask=None if is_bool else a.mask)
    return gradients(fused.attention, "query", "key", "value", "float_mask")(inputs)


ACTIVATIONS = {
    "glu": lambda a: F.glu(a.x, a.axis),
    "hardswish": lambda a: F.hardswish(a.x),
    "leaky_relu": lambda a: F.leaky_relu(a.x, a.negative_slope),
    "mish": lambda a: a.x * F.softplus(a.x, threshold=a.threshold).tanh(),
    "silu": lambda a: F.silu(a.x),
    "softplus": lambda a: F.softplus(a.x, a.beta, a.threshold),
}
ELEMENTWISE_ORACLES = {
    **ACTIVATIONS,
    **{f"{name}_grad": gradients(forward, "x") for name, forward in ACTIVATIONS.items()},
    "addcdiv": lambda a: a.x.addcdiv(a.y, a.z, value=a.value),
    "addcmul": lambda a: a.x.addcmul(a.y, a.z, value=a.value),
    "elementwise_pow": lambda a: a.x.pow(a.y),
    "erf": lambda a: a.x.erf(),
    "erfc": lambda a: a.x.erfc(),
    "erfinv": lambda a: a.x.erfinv(),
    "hardsigmoid": lambda a: (a.x * a.slope + a.offset).clamp(0, 1),
    "lerp": lambda a: a.x.lerp(a.y, a.weight),
    "logit": lambda a: a.x.logit(a.eps or None),
    "rsqrt": lambda a: a.x.rsqrt(),
    "scaled_elu": lambda a: torch.ops.aten.elu(a.x, a.alpha, a.scale, a.input_scale),
    "scaled_elu_grad": lambda a: torch.ops.aten.elu_backward(
        a.out_grad, a.alpha, a.scale, a.input_scale, a.is_result, a.x
    ),
    "sigmoid": lambda a: a.x.sigmoid(),
    "sigmoid_grad": lambda a: torch.ops.aten.sigmoid_backward(a.out_grad, a.out),
    "tanh_grad": lambda a: torch.ops.aten.tanh_backward(a.out_grad, a.out),
    "xlogy": lambda a: (torch.special.xlog1py if a.plus_one else torch.xlogy)(a.x, a.y),
}


TRANSFORMER_ORACLES = {
    "attention": fused.attention,
    "attention_grad": attention_grad,
    "linear": fused.linear,
    "solve_triangular": lambda a: torch.linalg.solve_triangular(
        a.matrix, a.y, upper=a.upper, unitriangular=a.unit_diagonal
    ),
    "quantized_linear": fused.quantized_linear,
    "rms_norm": fused.rms_norm,
    "rms_norm_grad": gradients(fused.rms_norm, "x", "scale"),
    "rotary_embedding": fused.rotary_embedding,
    "swiglu": fused.swiglu,
    "swiglu_grad": gradients(fused.swiglu, "x", "y"),
}

TORCH_ORACLES = {
    **TRANSFORMER_ORACLES,
    **ELEMENTWISE_ORACLES,
    "adam": adam,
    "adam_step": adam_step,
    "add_grad": add_grad,
    "avg_pool": avg_pool,
    "avg_pool_grad": gradients(avg_pool, "x"),
    "batch_norm": batch_norm,
    "batch_norm_grad": batch_norm_grad,
    "batch_norm_training": batch_norm_training,
    "cdist": cdist,
    "cdist_grad": gradients(cdist, "x"),
    "conv2d": conv2d,
    "conv2d_grad": gradients(conv2d, "input", "filter"),
    "cross_entropy_with_softmax": lambda a: cross_entropy(a)[::-1],
    "cross_entropy_with_softmax_grad": cross_entropy_grad,
    "elementwise_loss": elementwise_loss,
    "elementwise_loss_grad": elementwise_loss_grad,
    "convolution": convolution,
    "convolution_grad": convolution_grad,
    "embedding_grad": gradients(embedding, "weight"),
    "gelu": gelu,
    "fold": fold,
    "gelu_grad": gradients(gelu, "x"),
    "grid_sample": grid_sample,
    "grid_sample_grad": gradients(grid_sample, "x", "grid"),
    "group_norm": group_norm,
    "group_norm_backward": gradients(group_norm, "x", "scale", "bias", grad="y_grad"),
    "layer_norm": layer_norm,
    "layer_norm_grad": gradients(layer_norm, "x", "scale", "bias"),
    "log_softmax": lambda a: a.x.log_softmax(a.axis),
    "log_softmax_grad": gradients(lambda a: a.out.log_softmax(a.axis), "out"),
    "matmul_grad": gradients(matmul, "x", "y"),
    "max_pool2d_with_index": max_pool2d_with_index,
    "max_pool": max_pool,
    "max_pool2d_with_index_grad": gradients(max_pool2d_with_index, "x"),
    "mean_all_grad": gradients(lambda a: a.x.mean(), "x"),
    "max_pool_grad": gradients(max_pool, "x"),
    "mean_grad": gradients(mean, "x"),
    "nll_loss": nll_loss,
    "nll_loss_grad": gradients(nll_loss, "input"),
    "pool2d": pool2d,
    "pool2d_grad": gradients(pool2d, "x"),
    "relu_grad": gradients(lambda a: a.out.relu(), "out"),
    "resize": resize,
    "resize_grad": resize_grad,
    "sgd": sgd,
    "softmax": lambda a: a.x.softmax(a.axis),
    "softmax_grad": softmax_grad,
    "unscale_and_check": unscale_and_check,
    "update_loss_scale": update_loss_scale,
    "var_mean": var_mean,
    "vector_norm": vector_norm,
    "weight_norm_grad": gradients(weight_norm, "x", "scale"),
    "weight_norm": weight_norm,
    "unfold": unfold,
}
