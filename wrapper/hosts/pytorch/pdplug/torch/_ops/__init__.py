"""ATen's ops in terms of pdplug's. Importing a module registers its mappings."""

from pdplug.torch._ops import (
    pointwise,
    products,
)

__all__ = [
    "pointwise",
    "products",
]
