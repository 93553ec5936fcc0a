"""ATen's ops in terms of pdplug's. Importing a module registers its mappings."""

from pdplug.torch._ops import (
    indexing,
    pointwise,
    products,
)

__all__ = [
    "indexing",
    "pointwise",
    "products",
]
