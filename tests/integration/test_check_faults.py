"""`pdplug check` names the one fault of each plugin, and goes on after it."""

import os
import re

import pytest
from check_reports import findings, named, replayed
from processes import compile_c_library

# The fault that tests/fixtures/faulty gains under each name: where it is, and the report's words.
DEVICE_FAULTS = {
    "misaligns_blocks": ("allocation", "not aligned to 16 bytes"),
    "overlaps_blocks": ("allocation", "gives blocks that overlap"),
    "cuts_sizes_to_32_bits": ("out of memory", "success for an allocation that cannot fit"),
    "copies_whole_words": ("host copies", "leaves the last 1 byte uncopied in memory_copy_h2d"),
    "copy_overruns": ("copies within", "writes outside its range in memory_copy_d2d"),
    "peer_copy_does_nothing": ("several devices", "uncopied in memory_copy_p2p"),
    "downloads_out_of_order": ("stream order", "does not run a stream's work in order"),
    "stream_wait_returns_early": ("stream order", "synchronize_stream before the work is done"),
    "device_wait_returns_early": ("stream queries", "synchronize_device before the work is done"),
    "signals_events_early": ("events", "signals an event early"),
    "event_query_always_says_yes": ("events", "signals an event early"),
    "does_not_wait_for_events": ("event waits", "does not wait in stream_wait_event"),
    "shares_a_staging_buffer": ("threads", "mixes up the data of several threads"),
    "never_frees_small_blocks": ("leaks", "leaks device memory"),
    "leaks_events": ("leaks", "leaks host memory"),
    "graph_capture_fails": ("graphs", "end_capture on faulty:0 .* cannot instantiate"),
    "graph_capture_runs_work": ("graphs", "runs work that it should only capture"),
    "graph_takes_every_stream": ("graphs", "holds back another stream's work"),
    "graph_runs_once": ("graphs", "runs a graph only once"),
    "graph_loses_its_last_node": ("graphs", "leaves out some of a graph's work"),
    "graph_runs_backwards": ("graphs", "does not run a graph's work in order"),
    "graph_keeps_old_values": ("graphs", "the values that its memory had at the capture"),
    "graph_jumps_the_queue": ("graphs", "in order with the other work on its stream"),
    "graph_runs_on_its_own_stream": ("graphs", "in order with the other work on its stream"),
    "graph_merges_launches": ("graphs", "once for each of many queued launches"),
    "graphs_share_storage": ("graphs", "mixes up two graphs"),
    "graph_dies_with_its_launches": ("graphs", "drops a queued launch"),
    "leaks_graphs": ("graphs", "leaks host memory"),
}
KERNEL_FAULTS = {
    "ignores_input_strides": ("add", "ignores the strides of y"),
    "ignores_output_strides": ("add", "ignores the strides of out"),
    "drops_stride_signs": ("add", "mishandles negative strides"),
    "takes_zero_strides_for_one": ("add", "mishandles zero strides"),
    "ignores_input_offset": ("add", "ignores the offset of x"),
    "ignores_output_offset": ("add", "ignores the offset of out"),
    "clears_output_first": ("add", "does not work in place"),
    "jumps_the_queue": ("add", "does not wait for the earlier work on its stream"),
    "uses_another_stream": ("relu", "works outside the stream that it is given"),
    "flickers": ("relu", "is wrong only at times"),
    "truncates": ("add", "rounds toward zero"),
    "writes_past_end": ("relu", "wrote 1 element past the end of out"),
    "writes_before_start": ("relu", "wrote 2 elements before the start of out"),
    "skips_tail": ("relu", r"left the last \d elements? of out unwritten"),
    "changes_input": ("relu", "changed its input x"),
    "accumulates": ("relu", "relies on out being zero beforehand"),
    "needs_aligned_input": ("relu", "needs more alignment in x"),
    "does_not_allocate": ("relu", "^does not work with outputs that it must allocate"),
    "fails_when_aligned": ("relu", "^does not work on aligned tensors"),
    "clamps_infinity": ("relu", "gives finite numbers where the result is infinite"),
    "loses_nan": ("relu", "gives numbers where the result is NaN"),
    "flushes_subnormals": ("relu", "flushes subnormal numbers to zero"),
    "only_works_on_device_0": ("relu", "does not work on faulty:1"),
    "keeps_a_static_pointer": ("relu", "does not work on several threads at once"),
    "leaks_host_memory": ("relu", "leaks host memory"),
    "graph_kernel_keeps_arguments_on_host": ("relu", "does not work in a graph"),
    "graph_kernel_reads_input_early": ("relu", "does not work in a graph"),
    "graph_kernel_runs_at_once": ("relu", "does not work in a graph"),
    "leaks_tensors": ("relu", "in tensors that it never deletes"),
    "refuses_rank_0": ("relu", "fails with an error"),
    "crashes": ("relu", "crashed with SIGSEGV"),
    "exits": ("relu", "exited with status 0"),
    "trusts_indices": ("embedding", "crashed with SIGBUS"),
    "ignores_seed": ("uniform", "draws other numbers from the same seed"),
    "skews": ("uniform", "draws the wrong numbers"),
    "own_op_is_wrong": ("multiples", "gives wrong values"),
    "own_op_overflows": ("multiples", "overflows where the result is finite"),
    "forgets_an_output": ("multiples", "left thrice unwritten"),
    "infers_nothing": ("multiples", "inference does not set an output"),
    "infers_nothing_for_rank_0": ("multiples", "inference does not set an output"),
    "cpu_kernel_does_not_allocate": ("relu", "^does not work with outputs that it must allocate"),
    "cpu_op_is_wrong": ("multiples", "gives wrong values"),
    "needs_optional_output": ("multiples", "crashed with SIGSEGV"),
    "unreferenced_op_always_fails": ("multiples", "fails with an error"),
    "unreferenced_op_overruns": ("multiples", "wrote 1 element past the end of twice"),
}
BINARY_FAULTS = {
    "wrong_signature": ("signatures", "kernel for relu has the wrong signature"),
    "graphs_cannot_be_destroyed": ("loading", "lacks the required callback destroy_graph"),
    "crashes_at_load": ("loading", "crashed with SIGABRT"),
}
FAULTS = DEVICE_FAULTS | KERNEL_FAULTS | BINARY_FAULTS


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_can_be_replayed(check, plugin, fault):
    culprit, words = FAULTS[fault]
    report = check(plugin(fault), status=1)
    failed = {c["op"] or c["name"] for c in report["checks"] if c["status"] == "failed"}
    assert report["verdict"] == "failed" and failed == {culprit}
    for _, finding in findings(report):
        assert re.search(words, finding["fault"]), finding

    _, first = findings(report)[0]
    ((where, again),) = findings(replayed(first["replay"]))
    assert where == culprit
    assert (again["fault"], again["case"]) == (first["fault"], first["case"])
    # Which of the threads loses their race is chance.
    assert again["input"] == first["input"] or first["case"] == "on several threads"


def test_a_failure_shows_its_input_and_both_results(check, plugin):
    ((_, finding),) = findings(check(plugin("loses_nan"), "--op", "relu", status=1))
    assert re.match(r"x: float32 \[\d+\] = \[nan, inf, -inf,", finding["input"])
    assert finding["expected"].startswith("[nan, inf, 0,")
    assert finding["actual"].startswith("[0, inf, 0,")
    assert "out[0] is 0, not nan, where x = nan" in finding["detail"]


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("needs_optional_input", "a left out"),
        ("needs_some_optional_input", "every optional input left out"),
    ],
)
def test_an_own_op_is_tried_without_its_optional_inputs(check, plugin, fault, case):
    ((_, finding),) = findings(check(plugin(fault), "--op", "multiples", status=1))
    assert "SIGSEGV" in finding["fault"] and finding["case"].startswith(case)


def test_a_wrong_signature_is_shown_beside_the_right_one(check, plugin):
    ((_, finding),) = findings(check(plugin("wrong_signature"), "--op", "relu", status=1))
    assert finding["expected"] == "relu(Tensor x) -> (Tensor out)"
    assert re.match(r"relu\(Tensor \w+, int64 \w+\)", finding["actual"])
    check(plugin("wrong_signature"), "--op", "add", status=0)


def test_a_crash_costs_one_case(check, plugin):
    sound = named(check(plugin("sound"), "--op", "relu", status=0), "relu float32")["cases"]
    cases = named(check(plugin("crashes"), "--op", "relu", status=1), "relu float32")["cases"]
    # The five that rerun a case are pointless for a kernel that has failed.
    assert cases == {"passed": sound["passed"] - 6, "failed": 1, "unsupported": 0, "unchecked": 5}


@pytest.mark.parametrize(("fault", "lost"), [("hangs", 1), ("always_hangs", 2)])
def test_a_hang_costs_one_case_and_the_cost_is_bounded(check, plugin, fault, lost):
    report = check(plugin(fault), "--timeout", 2, status=1)
    ((where, finding),) = findings(report)
    assert (where, finding["fault"]) == ("relu", "hangs: it did not finish within 2 s")
    assert finding["input"].startswith("x: float32") and "--timeout 2" in finding["replay"]
    cases = named(report, "relu float32")["cases"]
    assert cases["failed"] == lost and (cases["passed"] > 5) == (fault == "hangs")
    assert named(report, "uniform float32")["status"] == "passed"


def test_a_kernel_that_only_gives_errors_is_given_up(check, plugin):
    relu = named(check(plugin("always_refuses"), "--op", "relu", status=1), "relu float32")
    assert relu["cases"]["failed"] == 4 and relu["cases"]["unchecked"] > 4
    assert "it does not compile" in relu["findings"][0]["detail"]


def test_kernels_are_not_blamed_for_a_broken_device(check, plugin):
    report = check(plugin("copies_whole_words"), "--op", "add", status=1)
    assert named(report, "host copies")["status"] == "failed"
    assert named(report, "add float32")["status"] == "unchecked"


def test_a_kernel_that_a_replay_launches_by_itself_gets_a_warning(check, plugin):
    report = check(plugin("graph_kernel_cannot_be_captured"), status=0)
    ((where, finding),) = findings(report, "warning")
    assert (where, finding["fault"]) == ("relu", "cannot be captured in a graph")


def test_kernels_are_unchecked_in_graphs_that_cannot_be_made(check, plugin):
    relu = named(check(plugin("graph_capture_fails"), status=1), "relu float32")
    assert (relu["status"], relu["reason"]) == ("unchecked", "the check of graphs failed")


def test_linkage(check, root, build, tmp_path):
    source = (root / "examples/c_plugin/plugin.c").read_text()

    def built(name, text, *flags):
        return compile_c_library(tmp_path / f"{name}.so", text, f"-I{root}/capi/include", *flags)

    report = check(built("untidy", source + "int helper_table[4];"), status=0)
    ((_, finding),) = findings(report, "warning")
    assert finding["fault"] == "exports 1 symbol besides its entry points: helper_table"
    assert named(report, "add float32")["cases"]["passed"] > 0

    linked = built("linked", source, "-Wl,--no-as-needed", f"-L{build}/capi", "-lpdplug")
    report = check(linked, status=1)
    assert [f["fault"] for _, f in findings(report)] == ["links to libpdplug.so.1"]
    assert named(report, "add float32")["cases"]["passed"] > 0

    calls = "void PD_Missing(void); __attribute__((used)) static void f(void) { PD_Missing(); }"
    faults = dict(findings(check(built("calls", source + calls), status=1)))
    assert "PD_Missing" in faults["loading"]["fault"]
    assert faults["linkage"]["fault"] == "leaves PD_ functions undefined: PD_Missing"

    newer = source.replace("PD_PLUGIN(", "#undef PD_ABI_MINOR\n#define PD_ABI_MINOR 99\nPD_PLUGIN(")
    ((_, finding),) = findings(check(built("newer", newer), status=1))
    assert "needs ABI 1.99" in finding["fault"]


@pytest.mark.parametrize("keep", [0, 3, 64, 1000, 20000])
def test_a_truncated_file_fails_to_load(check, plugin, keep):
    path = plugin("sound")
    os.truncate(path, keep)
    assert [where for where, _ in findings(check(path, status=1))] == ["loading"]


@pytest.mark.parametrize(
    ("offset", "value", "refusal", "exports"),
    [
        (4, b"\x01", "not a 64-bit shared object", []),  # EI_CLASS
        (18, b"\xf3\x00", "built for ELF machine 243", ["passed"]),  # e_machine
        (60, b"\x00\x00", None, ["unchecked"]),  # e_shnum
    ],
    ids=["32-bit", "another machine", "no section headers"],
)
def test_linkage_is_read_whether_or_not_the_file_loads(
    check, plugin, offset, value, refusal, exports
):
    path = plugin("sound")
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(value)
    report = check(path, "--part", "binary", status=1 if refusal else 0)
    if refusal:
        assert refusal in dict(findings(report))["loading"]["fault"]
    assert [each["status"] for each in report["checks"] if each["name"] == "exports"] == exports


def test_the_seed_picks_the_inputs(check, plugin):
    def shown(seed):
        report = check(plugin("crashes"), "--op", "relu", "--seed", seed, status=1)
        assert report["seed"] == seed
        return findings(report)[0][1]["input"]

    assert shown(7) == shown(7) != shown(2**64 - 1)
