"""What is left to the CPU is never silent, and each failure has its cause."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime as ort
import pytest
from onnx.helper import make_node
from onnx_sessions import Constant, device_session, make_model, one_node, placement
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from processes import python_path, run_python

import pdplug.onnxruntime
from pdplug import ops

TABLE = np.arange(40, dtype=np.float32).reshape(10, 4)
MATRIX = np.float32([[1, 2], [3, 5]])


def determinant_model():
    nodes = [
        make_node("Neg", ["x"], ["negated"]),
        make_node("Det", ["negated"], ["determinant"], name="the one"),
        make_node("Add", ["determinant", "negated"], ["y"]),
    ]
    return make_model(nodes, {"x": MATRIX}, ["y"])


def lookup_model():
    nodes = [make_node("Gather", ["table", "i"], ["rows"]), make_node("Neg", ["rows"], ["y"])]
    return make_model(nodes, {"i": np.int64([0])}, ["y"], {"table": TABLE})


def default_session(model):
    """As users make one: Python is then free to go back to the CPU after some errors."""
    options = pdplug.onnxruntime.session_options("sim:0")
    options.log_severity_level = 4
    return ort.InferenceSession(model.SerializeToString(), options)


def test_a_node_on_the_cpu_is_counted_in_each_run(monkeypatch):
    monkeypatch.setenv("PDPLUG_FALLBACK", "allow")
    session = device_session(determinant_model(), fallback=True)
    assert placement(session) == (["Neg", "Add"], ["Det"])
    pdplug.missed_kernels(clear=True)
    for _ in range(3):
        np.testing.assert_allclose(session.run(None, {"x": MATRIX})[0], -1 - MATRIX, rtol=1e-5)
    (missed,) = pdplug.missed_kernels(clear=True)
    assert (missed["op"], missed["dtype"], missed["calls"]) == ("onnx::Det", "float32", 3)


def test_the_policy_error_names_the_node_and_the_reason():
    message = "forbids the CPU's.*Det node 'the one' is left to ONNX Runtime's CPU: pdplug has no"
    with pytest.raises(Fail, match=message):
        default_session(determinant_model()).run(None, {"x": MATRIX})


def test_by_default_a_model_that_is_wholly_on_the_cpu_warns_once(root):
    code = """if True:
        import numpy as np
        from onnx_sessions import device_session, one_node
        model, inputs = one_node("Det", np.float32([[1, 2], [3, 5]]))
        session = device_session(model, fallback=True)
        print(round(sum(float(session.run(None, inputs)[0]) for _ in range(2))))
    """
    path = python_path(root / "tests/onnx_runtime")
    result = run_python("-c", code, PDPLUG_FALLBACK=None, PYTHONPATH=path)
    assert result.stdout == "-2\n"
    assert result.stderr.count("pdplug: warning: op 'onnx::Det' has no float32 kernel on sim") == 1


@pytest.mark.filterwarnings("ignore:Specified 'providers'")
def test_providers_cannot_move_a_session_to_another_device():
    model = lookup_model().SerializeToString()
    pdplug.onnxruntime.session_options("sim:0")
    options = pdplug.onnxruntime.session_options("sim:1")
    first = next(entry for entry in ort.get_ep_devices() if entry.ep_vendor == "pdplug")
    if first.ep_metadata["device"] == "sim:1":
        options = pdplug.onnxruntime.session_options("sim:0")
    with pytest.raises(Exception, match=r"options are for sim:\d, but its providers have chosen"):
        ort.InferenceSession(model, options, ["PdplugExecutionProvider"], enable_fallback=0)


def test_a_type_that_pdplug_lacks_is_declined():
    model, inputs = one_node("Concat", np.array(["a"], object), np.array(["b"], object), axis=0)
    with pytest.raises(Fail, match="the type of 'x0' is not supported"):
        default_session(model).run(None, inputs)


def test_a_bad_shape_names_the_node_and_the_session_goes_on():
    model, inputs = one_node("MatMul", MATRIX, MATRIX)
    session = default_session(model)
    with pytest.raises(InvalidArgument, match=r"MatMul node 'y0': .*\[2, 2\].*\[10, 4\]"):
        session.run(None, inputs | {"x1": TABLE})
    assert session.run(None, inputs)[0].tolist() == (MATRIX @ MATRIX).tolist()


def test_a_queued_failure_reaches_only_its_own_run():
    session = default_session(lookup_model())

    def look_up(thread):
        for step in range(300):
            if (step + thread) % 4 == 0:
                with pytest.raises(Fail, match="'i' holds 77"):
                    session.run(None, {"i": np.int64([thread, 77])})
            else:
                (rows,) = session.run(None, {"i": np.int64([thread, step % 10])})
                assert rows.tolist() == (-TABLE[[thread, step % 10]]).tolist()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(look_up, range(4)))
    assert session.get_providers()[0] == "PdplugExecutionProvider"


def test_a_queued_failure_is_raised_even_if_no_output_is_downloaded():
    session = default_session(lookup_model())
    binding = session.io_binding()
    binding.bind_cpu_input("i", np.int64([77]))
    binding.bind_ortvalue_output("y", pdplug.onnxruntime.empty([1, 4], np.float32, "sim:0"))
    with pytest.raises(Exception, match="'i' holds 77"):
        session.run_with_iobinding(binding)
    assert session.run(None, {"i": np.int64([1])})[0].tolist() == [(-TABLE[1]).tolist()]


def test_a_run_that_fails_twice_leaves_no_failure_for_the_next():
    """The bad index is queued before the host finds the bad shape."""
    nodes = [
        make_node("Gather", ["table", "i"], ["rows"]),
        make_node("Attention", ["x", "x", "x", "", "past", "past"], ["y", "keys", "values"]),
    ]
    x = np.ones((1, 1, 1, 4), np.float32)
    inputs = {"i": np.int64([1]), "x": x, "past": x}
    outputs = ["rows", "y", "keys", "values"]
    session = default_session(make_model(nodes, inputs, outputs, {"table": TABLE}))
    with pytest.raises(InvalidArgument, match="past_key"):
        session.run(None, inputs | {"i": np.int64([77]), "past": x[..., :3]})
    assert session.run(["rows"], inputs)[0].tolist() == [TABLE[1].tolist()]


@pytest.mark.parametrize(
    "point", ["allocate", "copy", "launch", "queued", "stream", "event", "graph", "synchronize"]
)
def test_a_driver_s_failure_is_raised_or_harmless(monkeypatch, point):
    monkeypatch.setenv("PDPLUG_FALLBACK", "allow")
    model, raised = determinant_model(), 0
    for passes in range(6):
        pdplug.empty_cache("sim:0")
        session = device_session(model, fallback=True)
        ops.sim_configure(fail=f"{point}:{passes}", device="sim:0")
        for scale in range(1, 4):
            try:
                (y,) = session.run(None, {"x": MATRIX * scale})
            except Exception as error:
                assert f"simulated failure at '{point}'" in str(error)
                raised += 1
            else:
                np.testing.assert_allclose(y, -(scale**2) - MATRIX * scale, rtol=1e-5)
        ops.sim_configure(fail="", device="sim:0")
        np.testing.assert_allclose(session.run(None, {"x": MATRIX})[0], -1 - MATRIX, rtol=1e-5)
    assert raised or point in ("event", "graph")  # which a run can do without


@pytest.fixture
def little_memory():
    pdplug.empty_cache("sim:0")
    room = pdplug.memory_stats("sim:0")["reserved"] + (1 << 20)
    ops.sim_configure(memory_bytes=room, device="sim:0")
    yield
    ops.sim_configure(memory_bytes=16 << 30, device="sim:0")


def test_no_room_for_a_weight(little_memory):
    model, _ = one_node("Add", np.float32([1]), Constant(np.zeros(1 << 20, np.float32)))
    with pytest.raises(Fail, match=r"uploading 'x1'.*out of memory"):
        default_session(model)


@pytest.mark.parametrize("shapes", [[(1 << 20, 1), (1, 1)], [(1 << 10, 1), (1, 1 << 10)]])
def test_no_room_for_an_input_or_a_result(little_memory, shapes):
    model, inputs = one_node("Add", MATRIX, MATRIX)
    session = default_session(model)
    large = {name: np.ones(shape, np.float32) for name, shape in zip(inputs, shapes, strict=True)}
    with pytest.raises(Fail, match="out of memory"):
        session.run(None, large)
    assert session.run(None, inputs)[0].tolist() == (2 * MATRIX).tolist()


@pytest.mark.parametrize(
    ("device", "message"),
    [("simm", "did you mean 'sim'"), ("sim:9", "sim:9"), ("cpu", "not a plugin's device")],
)
def test_an_unknown_device(device, message):
    with pytest.raises(ValueError, match=message):
        pdplug.onnxruntime.session_options(device)
    with pytest.raises((Fail, InvalidArgument), match=message):
        ort.register_execution_provider_library(
            f"pdplug:{device}", pdplug.onnxruntime.library_path()
        )


def test_python_refuses_an_old_release(monkeypatch):
    monkeypatch.setattr(ort, "__version__", "1.23.2")
    with pytest.raises(RuntimeError, match=r"needs ONNX Runtime 1\.24 or later.*1\.23\.2"):
        pdplug.onnxruntime.session_options("sim:0")


def test_the_library_refuses_an_old_release():
    """A stand-in has the first entry of the API, CreateStatus, and no version after 23."""
    pointer, messages = ctypes.c_void_p, []

    @ctypes.CFUNCTYPE(pointer, ctypes.c_int, ctypes.c_char_p)
    def create_status(code, message):
        messages.append(message.decode())
        return 1

    api = (pointer * 1)(ctypes.cast(create_status, pointer))
    version = ctypes.create_string_buffer(b"1.23.2")
    get_api = ctypes.CFUNCTYPE(pointer, ctypes.c_uint32)(
        lambda number: ctypes.addressof(api) if number <= 23 else None
    )
    get_version = ctypes.CFUNCTYPE(pointer)(lambda: ctypes.addressof(version))
    base = (pointer * 2)(ctypes.cast(get_api, pointer), ctypes.cast(get_version, pointer))
    library = ctypes.CDLL(pdplug.onnxruntime.library_path())
    assert library.CreateEpFactories(b"pdplug", base, None, None, ctypes.c_size_t(0), None) == 1
    assert messages == ["pdplug needs ONNX Runtime 1.24 or later, but this is 1.23.2"]
