"""pdplug.record and the replays of its programs, against NumPy."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import torch
from arrays import DTYPES, assert_same, random_array

import pdplug
from pdplug import ops


@pytest.fixture(params=["cpu", "sim:0"])
def device(request, sim):
    return request.param


def on(device, values, dtype="float32"):
    return pdplug.from_dlpack(np.array(values, dtype), device=device)


def values(tensor):
    return tensor.numpy().tolist()


def double(x):
    return ops.add(x, x)


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("graphs", [True, False])
def test_a_layer_agrees_with_numpy_at_each_replay(device, fuse, graphs):
    rng = np.random.default_rng(0)
    w, b = rng.standard_normal((8, 5), "float32"), rng.standard_normal(5, "float32")
    weight, bias = on(device, w), on(device, b)

    def layer(x):
        hidden = ops.relu(ops.add(ops.matmul(x, weight), bias))
        return ops.softmax(hidden), ops.sum(hidden, axis=[0])

    program = pdplug.record(layer, pdplug.empty([3, 8], device=device), fuse=fuse, graphs=graphs)
    batches = rng.standard_normal((12, 3, 8), "float32")
    given = pdplug.empty([3, 8], device=device)
    results = [program(on(device, x)) for x in batches[:4]]
    # From here on the addresses repeat, which a native graph needs.
    results += [[r.to("cpu", copy=True) for r in program(given.copy_(x))] for x in batches[4:]]
    for x, (probabilities, total) in zip(batches, results, strict=True):
        hidden = np.maximum(x.astype("float64") @ w + b, 0)
        expected = np.exp(hidden) / np.exp(hidden).sum(-1, keepdims=True)
        np.testing.assert_allclose(probabilities.numpy(), expected, rtol=1e-5)
        np.testing.assert_allclose(total.numpy(), hidden.sum(0), rtol=1e-5)
    assert program.stats()["graph_launches"] == (graphs and device != "cpu")


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_agree_with_numpy(device, seed):
    """Each step is an op on earlier values or their transposes, and may write one in place."""
    rng = np.random.default_rng(seed)
    pairs = [(ops.add, np.add), (ops.subtract, np.subtract), (ops.maximum, np.maximum)]
    steps = [(rng.integers(3), *rng.integers(4 + i, size=3), *rng.random(2)) for i in range(10)]

    def run(library, transposed, tensors):
        for op, x, y, target, transposes, writes in steps:
            second = transposed(tensors[y]) if transposes < 0.3 else tensors[y]
            out = tensors[target] if writes < 0.4 else None
            tensors.append(pairs[op][library](tensors[x], second, out=out))
        return tensors[-3:]

    def transposed(tensor):
        return tensor.as_strided(tensor.shape, tensor.strides[::-1])

    def draw():
        return [rng.integers(-9, 10, (3, 3)) for _ in range(2)]

    kept = draw()
    kept_here = [on(device, array, "int64") for array in kept]
    program = pdplug.record(lambda *inputs: run(0, transposed, [*inputs, *kept_here]), *kept_here)
    for _ in range(3):
        inputs = draw()
        inputs_here = [on(device, array, "int64") for array in inputs]
        ours = program(*inputs_here) + inputs_here + kept_here
        expected = run(1, np.transpose, inputs + kept) + inputs + kept
        assert list(map(values, ours)) == [array.tolist() for array in expected]


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_input_may_have_any_dtype_and_strides(dtype):
    views = [np.transpose, np.flip, lambda a: a[1:, ::2], lambda a: a[:0], lambda a: a[1, 1, ...]]
    views.append(lambda a: np.broadcast_to(a[0], (2, 4)))
    rng = np.random.default_rng(0)
    for view in views:
        example, array = (view(random_array(rng, (3, 4), dtype)) for _ in range(2))
        assert_same(pdplug.record(lambda x: x.to(copy=True), example)(array), array)


def test_the_result_has_the_form_that_the_function_gave_it(device):
    x = on(device, [1, 2])
    assert pdplug.record(lambda x: None, x)(x) is None
    assert pdplug.record(lambda x: (), x)(x) == ()
    assert list(map(values, pdplug.record(lambda x: [x, double(x)], x)(x))) == [[1, 2], [2, 4]]
    result = pdplug.record(lambda x: (None, double(x)), x)(x)
    assert (type(result), result[0], values(result[1])) == (tuple, None, [2, 4])
    for wrong in (1.5, {"x": None}, ((),)):
        with pytest.raises(TypeError, match="must return results of pdplug's ops"):
            pdplug.record(lambda x, wrong=wrong: wrong, x)


def test_out_is_written_in_place(device):
    x, out = on(device, [1, 2]), on(device, [0, 0])
    single = pdplug.record(double, x)
    assert single(x, out=out) is out and values(out) == [2, 4]
    pair = pdplug.record(lambda x: (double(x), ops.scale(x, 5)), x)
    first, second = pair(x, out=(None, x))
    assert second is x and (values(first), values(x)) == ([2, 4], [5, 10])
    with pytest.raises(TypeError, match="out must be a tuple of 2"):
        pair(x, out=out)
    with pytest.raises(ValueError, match=r"output 0: expected the shape \[2\]"):
        single(x, out=on(device, [0]))
    with pytest.raises(TypeError, match="returned None"):
        pdplug.record(lambda x: None, x)(x, out=out)


def test_out_needs_no_memory_of_its_own(sim):
    x, out = on("sim:0", np.ones(1 << 18)), on("sim:0", np.zeros(1 << 18))
    program = pdplug.record(double, x)
    pdplug.empty_cache("sim:0")
    before = pdplug.memory_stats("sim:0")["reserved"]
    program(x, out=out)
    assert pdplug.memory_stats("sim:0")["reserved"] == before
    assert (out.numpy() == 2).all()


@pytest.mark.parametrize("target", ["input", "kept", "other output"])
def test_out_is_not_written_before_what_it_overlaps_has_been_read(device, target):
    x, kept, other = (on(device, [value] * 4) for value in (1, 10, 0))

    def function(x):
        first = double(x)
        return first, ops.add(ops.add(x, kept), first)

    out = {"input": x, "kept": kept, "other output": other}[target]
    pdplug.record(function, x)(x, out=(out, other))
    assert values(other) == [13] * 4
    assert out is other or values(out) == [2] * 4


def test_each_replay_counts_its_composites_as_calls_do(sim):
    x = on("sim:0", [1, 2])
    pdplug.missed_kernels(clear=True)
    program = pdplug.record(lambda x: ops.mish(ops.mish(x)), x, fuse=False)
    assert pdplug.composites_run() == []
    for _ in range(3):
        program(x)
    replayed = pdplug.composites_run()
    pdplug.missed_kernels(clear=True)
    for _ in range(6):
        ops.mish(x)
    assert replayed == pdplug.composites_run() and replayed[0]["launches"] > 6


def test_an_example_is_only_a_description(device):
    w = on(device, [1, 2])
    program = pdplug.record(lambda x, y: ops.subtract(ops.add(x, w, out=x), y), w, w)
    assert values(w) == [1, 2]
    x = on(device, [10, 20])
    assert values(program(x, on(device, [5, 5]))) == [6, 17] and values(x) == [11, 22]


def test_a_kept_tensor_is_read_and_written_at_each_replay(device):
    total, step = on(device, [0, 0]), on(device, [1, 2])
    program = pdplug.record(lambda: ops.add(total, step, out=total), device=device)
    assert values(total) == [0, 0]
    program()
    step.copy_(np.float32([10, 20]))
    assert values(program()) == values(total) == [11, 22]


@pytest.mark.parametrize("make", [np.float32, torch.Tensor])
def test_another_library_s_tensors_are_kept_alive_and_used_in_place(make):
    kept = {"step": make([1, 2]), "total": make([0, 0])}

    def accumulate(x):
        return ops.add(ops.multiply(x, kept["step"]), kept["total"], out=kept["total"])

    program = pdplug.record(accumulate, make([0, 0]))
    first = program(make([1, 1]))
    kept["step"][0] = 100
    watched = weakref.ref(kept.pop("step"))
    gc.collect()
    assert watched() is not None
    assert values(program(make([2, 2]))) == kept["total"].tolist() == [201, 6]
    assert values(first) == [1, 2]
    del program
    assert watched() is None


def test_a_result_that_is_a_borrowed_input_is_a_copy():
    array = np.ones(2)
    result = pdplug.record(lambda x: x, array)(array)
    assert not np.shares_memory(result.numpy(), array) and values(result) == [1, 1]


def test_a_pytorch_tensor_that_was_given_other_memory_is_refused():
    w = torch.ones(2)
    program = pdplug.record(lambda x: ops.add(x, w), w)
    w.data = torch.zeros(2)
    with pytest.raises(ValueError, match="has been given other memory"):
        program(torch.ones(2))


def test_a_replay_bumps_the_versions_of_just_what_it_writes():
    names = ["read input", "written input", "out", "read", "written", "imported"]
    t = {name: torch.ones(2) for name in names}
    imported = pdplug.from_dlpack(t["imported"])

    def function(x, y):
        ops.add(x, t["read"], out=y.as_strided([2], [1]))
        ops.add(x, x, out=t["written"])
        imported.copy_(y)
        return double(y)

    program = pdplug.record(function, torch.ones(2), torch.ones(2))
    before = {name: tensor._version for name, tensor in t.items()}
    program(t["read input"], t["written input"], out=t["out"])
    bumped = [name for name in names if t[name]._version != before[name]]
    assert bumped == [name for name in names if t[name][0] != 1]
    assert bumped == ["written input", "out", "written", "imported"]


def test_a_copy_from_the_host_takes_the_values_of_the_moment_unless_they_are_pinned(sim):
    plain, pinned = on("cpu", [1, 2]), on(sim, [10, 20]).to("cpu", pin_memory=True)
    program = pdplug.record(
        lambda: ops.add(plain.to(sim), pinned.to(sim, non_blocking=True)), device=sim
    )
    for source in (plain, pinned):
        source.copy_(np.float32([100, 200]))
    assert values(program()) == [101, 202]


def test_random_ops_give_new_numbers_unless_they_have_a_seed(device):
    def draw():
        fixed = ops.uniform([500], seed=7, device=device)
        return double(ops.uniform([500], device=device)), double(fixed)

    program = pdplug.record(draw, device=device)
    fresh, fixed = np.array([list(map(values, program())) for _ in range(8)]).swapaxes(0, 1)
    assert len(np.unique(fresh, axis=0)) == 8 and 0.9 < fresh.mean() < 1.1
    assert (fixed == draw()[1].numpy()).all()


def test_a_random_op_on_another_device_is_refused():
    with pytest.raises(NotImplementedError, match="random number on cpu is not possible"):
        pdplug.record(lambda: ops.uniform([2]).to("sim:0"), device="sim:0")


def test_other_inputs_are_refused_and_the_program_goes_on(device):
    x = on(device, [[1, 2], [3, 4]])
    program = pdplug.record(double, x)
    for inputs, kind, message in [
        ([on(device, [1, 2])], ValueError, r"shape \[2\], but was recorded with \[2, 2\]"),
        ([x.to("int32")], TypeError, "int32, but was recorded as float32"),
        ([x.as_strided([2, 2], [1, 2])], ValueError, "strides"),
        ([x.to("sim:1")], ValueError, "is on sim:1"),
        ([x, x], TypeError, "takes 1 inputs, but got 2"),
        ([1.0], TypeError, "'input 0' must be a tensor"),
    ]:
        with pytest.raises(kind, match=message):
            program(*inputs)
    assert values(program(x)) == [[2, 4], [6, 8]]


def test_bad_arguments_of_record(sim):
    x = on(sim, [1])
    with pytest.raises(TypeError, match="without inputs needs a device"):
        pdplug.record(lambda: None)
    with pytest.raises(TypeError, match="example input 1 must be a tensor"):
        pdplug.record(ops.add, x, 2)
    with pytest.raises(ValueError, match="example input 0 is on cpu, but the program is on sim:0"):
        pdplug.record(double, np.ones(1), device=sim)
    with pytest.raises(TypeError, match="a Program comes from"):
        pdplug.Program()


READS = {
    "numpy": (lambda t: t.numpy(), NotImplementedError),
    "a branch": (lambda t: bool(t.as_strided([], [])), NotImplementedError),
    "NumPy's arithmetic": (np.sin, NotImplementedError),
    "capsule": (lambda t: t.__dlpack__(), BufferError),
    "copied capsule": (lambda t: t.__dlpack__(dl_device=(1, 0), copy=True), BufferError),
    "PyTorch": (torch.from_dlpack, BufferError),
    "another device": (lambda t: t.to("sim:1"), NotImplementedError),
}


@pytest.mark.parametrize("read", READS)
def test_no_value_can_be_read_in_a_recording(device, read):
    kept, (read, kind) = on(device, [1, 2]), READS[read]

    def function(x):
        result = ops.add(x, kept)
        for tensor in (x, kept, result, result.as_strided([1], [1]), pdplug.from_dlpack(result)):
            with pytest.raises(kind, match="being recorded"):
                read(tensor)
            assert repr(tensor).startswith("Tensor(<no values in a recording>")
        return result

    assert values(pdplug.record(function, kept)(kept)) == [2, 4]


def test_what_another_library_computed_cannot_be_returned():
    array = np.ones(2)
    with pytest.raises(TypeError, match=r"got numpy\.ndarray"):
        pdplug.record(lambda x: array * 2, array)


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (lambda x: ops.nonzero(double(x)), NotImplementedError, "shape depends on its input"),
        (lambda x: pdplug.record(double, x), NotImplementedError, "another recording"),
        (lambda x: ops.add(double(x), x.to("int8")), TypeError, "int8"),
        (lambda x: [double(x)][1], IndexError, "list index"),
    ],
)
def test_an_exception_ends_the_recording(device, function, kind, message):
    x = on(device, [1, 2])
    with pytest.raises(kind, match=message):
        pdplug.record(function, x)
    assert values(double(x)) == values(pdplug.record(double, x)(x)) == [2, 4]


def test_a_tensor_that_the_function_stores_is_an_error_and_never_has_values(device):
    x, stored = on(device, [1, 2]), []
    program = pdplug.record(double, x)
    with pytest.raises(ValueError, match="stored an input, or a tensor that it made"):
        pdplug.record(lambda x: stored.extend([x, double(x), x.to("int8")]), x)
    uses = [double, program, x.copy_, np.asarray, pdplug.from_dlpack, lambda t: t.to("float64")]
    for tensor in stored:
        assert "no values" in repr(tensor)
        for use in uses:
            with pytest.raises(NotImplementedError, match="belongs to a recording"):
                use(tensor)


def test_garbage_that_the_function_leaves_is_no_error(device):
    def function(x):
        cycle = [double(x)]
        cycle.append(cycle)
        return double(cycle[0])

    x = on(device, [1, 2])
    assert values(pdplug.record(function, x)(x)) == [4, 8]


def test_a_program_outlives_its_tensors_and_its_stream_and_then_frees_its_memory(sim):
    gc.collect()
    allocated = pdplug.memory_stats(sim)["allocated"]
    with pdplug.Stream(sim):
        kept = [on(sim, [1, 2])]
        program = pdplug.record(lambda x: double(ops.add(x, kept[0])), on(sim, [0, 0]))
    kept.clear()
    pdplug.empty_cache(sim)
    for i in range(8):
        with pdplug.Stream(sim):
            result = program(on(sim, [i, i]))
        assert values(result) == [2 * i + 2, 2 * i + 4]
    del program, result
    assert pdplug.memory_stats(sim)["allocated"] == allocated


def test_a_replay_is_ordered_with_other_streams_and_outlives_its_program(sim):
    x, side = on(sim, [1, 2]), pdplug.Stream(sim)
    program = pdplug.record(lambda x: double(double(x)), x)
    with side:
        ops.sim_stall(device=sim)
        ops.add(x, x, out=x)
    result = program(x)
    with side:
        ops.add(x, x, out=x)
    del program
    ops.sim_resume(device=sim)
    assert (values(result), values(x)) == ([8, 16], [4, 8])


def test_two_threads_record_at_once_while_a_third_computes_and_all_share_a_program(device):
    meeting = Barrier(3, timeout=60)
    shared = pdplug.record(lambda x: double(double(x)), on(device, [0]))

    def work(number):
        def function(x):
            meeting.wait()
            result = ops.scale(x, number)
            meeting.wait()
            return result

        x = on(device, [number])
        result = function(x) if number == 3 else pdplug.record(function, x)(x)
        return [values(shared(result)) for _ in range(20)]

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(work, [1, 2, 3])) == [[[4]] * 20, [[16]] * 20, [[36]] * 20]


def test_a_recording_follows_its_work_to_another_thread_and_another_stream(sim):
    def function(x):
        def in_thread():
            with recorded:
                return double(x)

        with ThreadPoolExecutor(1) as thread:
            doubled = thread.submit(in_thread).result()
            with pytest.raises(NotImplementedError, match="on the recording's stream"):
                thread.submit(double, doubled).result()
        side.wait(recorded)
        with side:
            return double(doubled)

    x, side = on(sim, [1, 2]), pdplug.Stream(sim)
    with pdplug.Stream(sim) as recorded:
        program = pdplug.record(function, x)
    assert values(program(x)) == [4, 8]


def test_listings_and_figures(device):
    def function(x):
        ops.exp(x)
        return ops.sin(double(x))

    x = on(device, [1, 2])
    program = pdplug.record(function, x, graphs=False)
    assert (
        str(program)
        == program.text()
        == (
            "t1:float32[2] = add(in0:float32[2], in0:float32[2])\n"
            "out0:float32[2] = sin(t1:float32[2])\n"
        )
    )
    assert program.text("recorded").startswith("t0:float32[2] = exp(in0:float32[2])\n")
    assert repr(program) == f"<pdplug.Program of 2 calls on {device}>"
    program(x)
    stats = program.stats()
    assert stats.pop("temporary_bytes") >= 8
    counts = {"recorded": 3, "fused": 2, "launches": 2, "plain_launches": 2, "graph_launches": 0}
    assert stats == {"inputs": 1, "outputs": 1, **counts}
    assert pdplug.record(function, x, fuse=False).stats()["launches"] == 3
    with pytest.raises(ValueError, match="they are recorded, fused and launches"):
        program.text("lowered")
