"""ATen's ops in terms of pdplug's. Importing a module registers its mappings."""

from pdplug.torch._ops import (
    convolution,
    fused,
    indexing,
    losses,
    norms,
    pointwise,
    products,
    random,
    reductions,
    spectral,
)

__all__ = [
    "convolution",
    "fused",
    "indexing",
    "losses",
    "norms",
    "pointwise",
    "products",
    "random",
    "reductions",
    "spectral",
]
