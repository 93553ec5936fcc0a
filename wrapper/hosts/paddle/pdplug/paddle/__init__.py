"""Calls a plugin's own ops on Paddle's tensors, with their gradients.

import pdplug.paddle

y = pdplug.paddle.ops.gate(x, weight, scale=0.5)

The import also lets `paddle.amp` use bfloat16 on a device that has it.
"""

from pdplug.paddle import _amp, ops

__all__ = ["ops"]

_amp.allow_bfloat16()
