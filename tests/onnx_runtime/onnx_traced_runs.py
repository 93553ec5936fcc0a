"""Runs a model on sim several times, and prints the host's slices of each step, as JSON.

It needs PDPLUG_TRACE. The argument is the model's name.
"""

import json
import sys

from onnx_models import image_inputs, model_path, text_inputs
from onnx_sessions import device_session
from traces import host_slices_so_far

steps = []


def end_step():
    new = host_slices_so_far()[sum(map(len, steps)) :]
    steps.append([(e["name"], int(e.get("args", {}).get("bytes", 0))) for e in new])


name = sys.argv[1]
session = device_session(model_path(name))
end_step()
inputs = image_inputs(1) if name == "resnet" else text_inputs(session, 1, 12)
for _ in range(int(sys.argv[2])):
    outputs = session.run(None, inputs)
    end_step()
sizes = {
    "input_bytes": [array.nbytes for array in inputs.values()],
    "output_bytes": [array.nbytes for array in outputs],
}
print(json.dumps({"load": steps[0], "runs": steps[1:], **sizes}))
