"""Small ONNX models, and sessions that run a model on a device and on ONNX Runtime's own CPU."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper, numpy_helper

import pdplug.onnxruntime

CPU = "CPUExecutionProvider"


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def make_model(nodes, inputs, outputs, constants=None, opset=23):
    """`inputs` and `constants` map names to arrays. Only the ranks of the inputs are declared.

    A constant may also be a TensorProto. `outputs` lists names, whose types ONNX Runtime infers.
    """
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), [None] * array.ndim
        )
        for name, array in inputs.items()
    ]
    initializers = []
    for name, constant in (constants or {}).items():
        is_proto = isinstance(constant, onnx.TensorProto)
        initializers.append(constant if is_proto else numpy_helper.from_array(np.asarray(constant)))
        initializers[-1].name = name
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "test", declared, results, initializers)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


class Constant:
    """Marks an argument of `one_node` as a weight."""

    def __init__(self, value):
        self.value = value


def one_node(op, *arguments, outputs=1, opset=23, **attributes):
    """Gives a model of one node, and its inputs. An argument is an array, a Constant or None.

    `op` may start with its domain, as in "com.microsoft.Gelu".
    """
    names = ["" if argument is None else f"x{i}" for i, argument in enumerate(arguments)]
    given = {name: argument for name, argument in zip(names, arguments, strict=True) if name}
    constants = {name: it.value for name, it in given.items() if isinstance(it, Constant)}
    inputs = {name: np.asarray(it) for name, it in given.items() if name not in constants}
    results = [f"y{i}" for i in range(outputs)]
    domain, _, op = op.rpartition(".")
    node = helper.make_node(op, names, results, domain=domain, **attributes)
    return make_model([node], inputs, results, constants, opset), inputs


def _session(model, options, **keywords):
    options.log_severity_level = 4  # errors are raised, and need not be printed too
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, enable_fallback=0, **keywords)


def cpu_session(model):
    """`model` is a ModelProto or a path."""
    return _session(model, ort.SessionOptions(), providers=[CPU])


def device_session(model, device="sim:0", fallback=False):
    """Without `fallback`, it raises if any node would be left to ONNX Runtime's CPU."""
    options = pdplug.onnxruntime.session_options(device)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(not fallback)))
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    return _session(model, options)


def placement(session):
    """The op types of a device session's nodes: those on the device, and those on the CPU."""
    on_device, on_cpu = [], []
    for part in session.get_provider_graph_assignment_info():
        (on_cpu if part.ep_name == CPU else on_device).extend(n.op_type for n in part.get_nodes())
    return on_device, on_cpu


def assert_close(actual, expected, tolerance=1e-5):
    """Compares lists of outputs. Floats may differ by that share of the largest finite value."""
    for ours, theirs in zip(actual, expected, strict=True):
        largest = np.abs(theirs[np.isfinite(theirs)].astype(np.float64)).max(initial=0)
        limit = tolerance * largest if theirs.dtype.kind == "f" else 0
        if limit:
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=limit, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_matches_cpu(model, inputs, tolerance=1e-5):
    """The model runs wholly on sim, and gives what ONNX Runtime's CPU gives."""
    expected = cpu_session(model).run(None, inputs)
    assert_close(device_session(model).run(None, inputs), expected, tolerance)


def assert_declined(model):
    assert placement(device_session(model, fallback=True))[0] == []


def assert_run_fails(model, inputs, cause):
    """The session opens, and its run fails with a message that matches `cause`."""
    session = device_session(model)
    with pytest.raises(Exception, match=cause):
        session.run(None, inputs)
