"""Calls a plugin's own ops on Paddle's tensors, with their gradients.

import pdplug.paddle

y = pdplug.paddle.ops.gate(x, weight, scale=0.5)
"""

from pdplug.paddle import ops

__all__ = ["ops"]
