"""Times a model on sim and on ONNX Runtime's own CPU, in alternate rounds, for onnx_runtime.py.

Prints a way and milliseconds on each line. A run takes NumPy's arrays and gives them, so sim's time
includes its uploads and downloads.
"""

import os
import sys
import time

os.environ["PDPLUG_FALLBACK"] = "error"

import numpy as np
import onnxruntime
from onnx_models import image_inputs, model_path, next_step, text_inputs
from onnx_sessions import CPU, assert_close, device_session

ROUNDS = 25
Arrays = dict[str, np.ndarray]


def timed(way: str, session: onnxruntime.InferenceSession, inputs: Arrays) -> list[np.ndarray]:
    time.sleep(0.01)  # sim's threads stop spinning
    start = time.perf_counter()
    outputs = session.run(None, inputs)
    print(way, (time.perf_counter() - start) * 1e3)
    return outputs


def main(name: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["PDPLUG_NUM_THREADS"])
    # Its threads spin during a run, but then leave the cores to sim's.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    cpu = onnxruntime.InferenceSession(model_path(name), options, providers=[CPU])
    sim = device_session(model_path(name))
    inputs = image_inputs(1) if name == "resnet" else text_inputs(sim, 1, 32)
    for _ in range(5):
        assert_close(sim.run(None, inputs), outputs := cpu.run(None, inputs), 1e-4)
    for _ in range(ROUNDS):
        timed("sim", sim, inputs)
        timed("cpu", cpu, inputs)
    # Each step has a longer cache than any before it, so it records a program.
    for _ in range(ROUNDS if len(outputs) > 1 else 0):
        inputs = next_step(sim, inputs, outputs)
        ours = timed("step sim", sim, inputs)
        outputs = timed("step cpu", cpu, inputs)
        timed("step sim again", sim, inputs)
        assert_close(ours, outputs, 1e-4)


if __name__ == "__main__":
    main(sys.argv[1])
