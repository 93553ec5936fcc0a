"""ATen's ops in terms of pdplug's. Importing a module registers its mappings."""

from pdplug.torch._ops import (
    products,
)

__all__ = [
    "products",
]
