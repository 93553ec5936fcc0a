"""ATen's ops in terms of pdplug's. Importing a module registers its mappings."""

from pdplug.torch._ops import (
    indexing,
    losses,
    pointwise,
    products,
    random,
    reductions,
)

__all__ = [
    "indexing",
    "losses",
    "pointwise",
    "products",
    "random",
    "reductions",
]
