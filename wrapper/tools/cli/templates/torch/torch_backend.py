"""`import torch` calls `load`. pdplug does the work, so that its later releases can improve it."""

import sys


def load() -> None:
    try:
        import pdplug

        pdplug.autoload_torch()
    except Exception as error:  # which would fail `import torch`
        print(f"warning: 'mydevice' is not available in PyTorch: {error}", file=sys.stderr)
