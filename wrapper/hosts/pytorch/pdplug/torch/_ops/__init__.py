"""ATen's ops in terms of pdplug's. Importing a module registers its mappings."""

from pdplug.torch._ops import (
    fused,
    indexing,
    losses,
    pointwise,
    products,
    random,
    reductions,
    spectral,
)

__all__ = [
    "fused",
    "indexing",
    "losses",
    "pointwise",
    "products",
    "random",
    "reductions",
    "spectral",
]
