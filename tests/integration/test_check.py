"""pdplug check and pdplug bench, on sound plugins and on plugins with one fault each."""

import json
import math
import os
import pty
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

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
    "cpu_op_is_wrong": ("multiples", "gives wrong values"),
    "needs_optional_output": ("multiples", "crashed with SIGSEGV"),
    "unreferenced_op_overruns": ("multiples", "wrote 1 element past the end of twice"),
}
BINARY_FAULTS = {
    "wrong_signature": ("signatures", "kernel for relu has the wrong signature"),
    "crashes_at_load": ("loading", "crashed with SIGABRT"),
}
FAULTS = DEVICE_FAULTS | KERNEL_FAULTS | BINARY_FAULTS


@pytest.fixture(scope="module")
def command(build):
    return build / "wrapper/cli/pdplug"


@pytest.fixture
def run(command):
    def run(*arguments):
        return subprocess.run([command, *map(str, arguments)], capture_output=True, timeout=600)

    return run


@pytest.fixture
def check(run):
    def check(*arguments, status):
        done = run("check", *arguments, "--json")
        assert done.returncode == status, (done.stdout[-3000:], done.stderr)
        return json.loads(done.stdout)

    return check


@pytest.fixture
def plugin(build, tmp_path):
    """The plugin with that fault, at a path that needs quoting."""

    def plugin(fault, folder="it's a $folder"):
        path = tmp_path / folder / f"libpdplug_{fault}.so"
        path.parent.mkdir(exist_ok=True)
        return shutil.copy(build / "tests/fixtures/libpdplug_sound.so", path)

    return plugin


def findings(report, severity="failure"):
    """Each with the op or the name of its check."""
    return [
        (entry["op"] or entry["name"], finding)
        for entry in report["checks"]
        for finding in entry["findings"]
        if finding["severity"] == severity
    ]


def named(report, name):
    (entry,) = [entry for entry in report["checks"] if entry["name"] == name]
    return entry


def replayed(line):
    done = subprocess.run(["bash", "-c", line + " --json"], capture_output=True, timeout=600)
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", ["cpu", "sim"])
def test_the_bundled_plugins_pass(check, name):
    report = check(name, "--strict", status=0)
    assert report["verdict"] == "passed" and report["warnings"] == 0
    assert [tier["missing"] for tier in report["tiers"]] == [[]] * 5
    kernels = [entry for entry in report["checks"] if entry["op"]]
    assert len(kernels) > 700
    assert all(entry["status"] == "passed" or entry["op"].startswith("sim_") for entry in kernels)
    assert report["counts"]["failed"] == 0


def test_the_sound_twin_passes(check, run, plugin):
    report = check(plugin("sound"), status=0)
    inspected = json.loads(run("inspect", plugin("sound"), "--json").stdout)
    assert report["plugin"]["abi"] == inspected["abi"] and inspected["abi"]["major"] == 1
    assert report["counts"] == {"passed": 23, "failed": 0, "unsupported": 2, "unchecked": 0}
    assert report["warnings"] == 0
    assert "subtract" in report["tiers"][1]["missing"]
    assert "add" not in report["tiers"][1]["missing"]


@pytest.mark.parametrize(
    ("variant", "name"),
    [
        ("allocates_on_streams", "stream allocation"),
        ("channels_last", "relu float32 NHWC"),
        ("cpu_op", "multiples float32"),
        ("cancels", "multiples float32"),
        ("needs_tiles", "multiples float32"),
        ("reference_overflows", "multiples float32"),
        ("reference_refuses_nan", "multiples float32"),
        ("has_a_greedy_neighbour", "leaks"),
    ],
)
def test_other_sound_plugins_pass(check, plugin, variant, name):
    report = check(plugin(variant), "--strict", status=0)
    assert named(report, name)["status"] == "passed" and report["counts"]["unchecked"] == 0


def test_a_kernel_that_the_host_never_picks_does_not_pass(check, plugin):
    report = check(plugin("two_layouts"), "--op", "add", "--dtype", "float32", status=0)
    assert [entry["status"] for entry in report["checks"] if entry["op"]] == ["passed", "unchecked"]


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


def test_a_wrong_signature_is_shown_beside_the_right_one(check, plugin):
    ((_, finding),) = findings(check(plugin("wrong_signature"), "--op", "relu", status=1))
    assert finding["expected"] == "relu(Tensor x) -> (Tensor out)"
    assert re.match(r"relu\(Tensor \w+, int64 \w+\)", finding["actual"])
    check(plugin("wrong_signature"), "--op", "add", status=0)


def test_inspect_lists_the_kernels_that_were_set_aside(run, plugin):
    assert json.loads(run("inspect", plugin("sound"), "--json").stdout)["set_aside"] == []
    path = plugin("wrong_signature")
    (signature,) = json.loads(run("inspect", path, "--json").stdout)["set_aside"]
    assert re.match(r"relu\(Tensor \w+, int64 \w+\)", signature)
    assert f"\nset aside  {signature}\n" in run("inspect", path).stdout.decode()


def test_a_crash_costs_one_case(check, plugin):
    sound = named(check(plugin("sound"), "--op", "relu", status=0), "relu float32")["cases"]
    cases = named(check(plugin("crashes"), "--op", "relu", status=1), "relu float32")["cases"]
    # The four that rerun a case are pointless for a kernel that has failed.
    assert cases == {"passed": sound["passed"] - 5, "failed": 1, "unsupported": 0, "unchecked": 4}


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


def test_paddles_own_ops_are_not_taken_for_typos(check, plugin):
    report = check(plugin("paddle_names"), status=0)
    assert report["warnings"] == 0 and named(report, "add_raw float32")["status"] == "unchecked"


def test_kernels_are_not_blamed_for_a_broken_device(check, plugin):
    report = check(plugin("copies_whole_words"), "--op", "add", status=1)
    assert named(report, "host copies")["status"] == "failed"
    assert named(report, "add float32")["status"] == "unchecked"


@pytest.mark.parametrize(
    ("fault", "name", "status", "reason"),
    [
        ("minimal", "events", "unsupported", "it has no streams"),
        ("declines_empty", "relu float32", "unsupported", "nothing to do"),
        ("falls_back", "relu float32", "unsupported", "PDPLUG_FALLBACK=error"),
        ("unreferenced_op", "multiples float32", "unchecked", 'add a kernel .on("cpu")'),
        ("needs_odd_tiles", "multiples float32", "unchecked", "rows must be whole tiles"),
        ("paddle_names", "add_raw float32", "unchecked", "gives it no shape inference"),
    ],
)
def test_what_is_neither_a_pass_nor_a_failure(check, plugin, fault, name, status, reason):
    report = check(plugin(fault), status=0)
    assert named(report, name)["status"] == status
    assert reason in named(report, name)["reason"]
    assert ("relu" in report["tiers"][1]["missing"]) == name.startswith("relu")


def test_a_plugin_without_hardware_does_not_pass(check, run, plugin):
    report = check(plugin("no_hardware"), status=1)
    assert report["verdict"] == "unchecked" and report["counts"]["failed"] == 0
    for entry in report["checks"]:
        if entry["part"] != "binary":
            assert entry["status"] == "unchecked" and "no card is plugged in" in entry["reason"]
    assert b"NOT CHECKED" in run("check", plugin("no_hardware")).stdout
    check(plugin("no_hardware"), "--part", "binary", status=0)
    assert check("cpu", "--part", "device", status=1)["verdict"] == "unchecked"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("misspells_relu", "typo for 'relu'"),
        ("prefixes_relu", "typo for 'relu'"),
        ("misspells_own_op", "typo for 'multiples'"),
        ("forgets_a_kernel", "defines the op 'multiples', but has no kernel"),
        ("hides_bad_indices", "without an error"),
        ("own_op_loses_nan", "differs from its reference with NaN in x"),
    ],
)
def test_warnings(check, plugin, fault, words):
    ((_, finding),) = findings(check(plugin(fault), status=0), "warning")
    assert words in finding["fault"]
    assert words in findings(check(plugin(fault), "--strict", status=1))[0][1]["fault"]


@pytest.mark.parametrize(
    ("fault", "options", "line"),
    [
        ("sound", "", "PASSED"),
        ("unreferenced_op", "", "PASSED, but 1 kernel was unchecked"),
        ("misspells_relu", "", "PASSED, with 1 warning, but 1 kernel was unchecked"),
        ("declines_all", "", "PASSED, but 1 kernel refused every case"),
        ("declines_empty", "--strict", "PASSED, but 1 kernel refused some cases"),
        ("declines_all", "--op relu", "NOT CHECKED: 1 kernel refused every case"),
        ("unreferenced_op", "--op multiples", "NOT CHECKED: 1 kernel was unchecked"),
    ],
)
def test_the_last_line_says_what_was_not_verified(run, plugin, fault, options, line):
    done = run("check", plugin(fault), *options.split())
    assert done.stdout.decode().splitlines()[-1] == line
    assert done.returncode == (0 if line.startswith("PASSED") else 1)


@pytest.mark.parametrize(
    ("fault", "words"),
    [("unreferenced_op", "is unchecked"), ("declines_all", "refused every case")],
)
def test_strict_fails_a_kernel_that_was_not_verified(check, plugin, tmp_path, fault, words):
    path = tmp_path / "report.xml"
    ((_, finding),) = findings(check(plugin(fault), "--strict", "--junit", path, status=1))
    assert finding["fault"] == findings(replayed(finding["replay"]))[0][1]["fault"] == words
    assert [f.get("message") for f in ElementTree.parse(path).iter("failure")] == [words]


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_the_examples_pass(check, build, language):
    name = {"c": "cdev", "cpp": "demo"}[language]
    report = check(build / f"examples/libpdplug_{name}.so", status=0)
    assert named(report, "add float32")["cases"]["passed"] > 5


def test_linkage(check, root, build, tmp_path):
    source = (root / "examples/c_plugin/plugin.c").read_text()

    def built(name, text, *flags):
        path = tmp_path / f"{name}.so"
        line = ["cc", "-shared", "-fPIC", f"-I{root}/capi/include", "-xc", "-", "-o", path, *flags]
        subprocess.run(line, input=text.encode(), check=True)
        return path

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


def test_the_seed_picks_the_inputs(check, plugin):
    def shown(seed):
        report = check(plugin("crashes"), "--op", "relu", "--seed", seed, status=1)
        assert report["seed"] == seed
        return findings(report)[0][1]["input"]

    assert shown(7) == shown(7) != shown(2**64 - 1)


def test_a_plugins_prints_do_not_reach_the_report(run, plugin):
    done = run("check", plugin("chatters"), "--json")
    assert json.loads(done.stdout)["verdict"] == "passed"
    assert done.stderr.count(b'{"loading"') == 1 and b'"relu"}' in done.stderr


def test_the_text_report(run, plugin):
    done = run("check", plugin("writes_past_end", "new\nline\\ it's"))
    text = done.stdout.decode()
    assert done.returncode == 1 and done.stderr == b""
    heading = next(line for line in text.splitlines() if line.startswith("Tier 2"))
    row = next(line for line in text.splitlines() if line.startswith("  relu"))
    assert len(heading) <= 100 and row.index("X") == heading.index("f32") + 2
    assert "Tier 1 still needs passing kernels for: cast, contiguous, fill" in text
    assert "FAILED relu float32: wrote 1 element past the end of out\n" in text
    assert re.search(r"\nkernels +5 +1 +0 +0\nNot counted: 7\d\d kernels .*\n\nFAILED\n$", text)
    assert findings(replayed(re.search(r"\n  replay +(.*)", text)[1]))[0][0] == "relu"


def test_junit_holds_any_text(check, plugin, tmp_path):
    path = tmp_path / "report.xml"
    counts = check(plugin("refuses_rank_0", "<&\x02"), "--junit", path, status=1)["counts"]
    suites = ElementTree.parse(path).getroot()
    assert int(suites.get("tests")) == len(suites.findall("*/testcase")) == sum(counts.values())
    assert int(suites.get("skipped")) == len(suites.findall("*/*/skipped")) == 2
    (failure,) = suites.findall("*/testcase[@name='relu float32']/failure")
    assert suites.get("failures") == "1" and failure.get("message") == "fails with an error"
    assert '<no> "rank" & ]]> \\x01\ufffd\ufffd 0' in failure.text


def test_progress_is_shown_on_a_terminal(command, plugin):
    reader, terminal = pty.openpty()
    line = [command, "check", plugin("sound"), "--op", "add"]
    subprocess.run(line, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    shown = os.read(reader, 4096)
    os.close(reader), os.close(terminal)
    assert b"[0/2] add float32" in shown


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("check", 2, "PLUGIN is required"),
        ("check sim --seed -1", 2, "--seed"),
        ("check sim --seed 18446744073709551616", 2, "--seed"),
        ("check sim --timeout 0", 2, "--timeout"),
        ("check sim --timeout nan", 2, "--timeout"),
        ("check sim --dtype float", 2, "--dtype"),
        ("check sim --case 1", 2, "--op"),
        ("check sim --part all", 2, "--part"),
        ("check sim --op mutliply", 1, "did you mean 'multiply'"),
        ("check sim --op exp --dtype bool", 1, "no bool kernel for 'exp'"),
        ("check sim --junit /no/such/folder/r.xml", 1, "/no/such/folder"),
        ("check absent --junit --json", 2, "--junit: it needs a value, but --json is an option"),
        ("check absent --op --seed=1", 2, "--seed is an option"),
        ("bench absent --op --json", 2, "--json is an option"),
        ("ops --plugin --json", 2, "--json is an option"),
        ("run absent --device -o -o x.npy", 2, "-o is an option"),
        ("bench absent", 1, "there is no plugin 'absent'"),
    ],
)
def test_mistakes(run, arguments, status, words):
    done = run(*arguments.split())
    assert (done.returncode, done.stdout) == (status, b"")
    assert words in done.stderr.decode()


def test_bench_gives_rates_beside_the_cpus(run):
    def timed(op):
        done = run("bench", "sim", "--op", op, "--dtype", "float32", "--json")
        (kernel,) = json.loads(done.stdout)["kernels"]
        return kernel, kernel["shape"]

    add, shape = timed("add")
    for side in (add["plugin"], add["cpu"]):
        moved = side["gb_per_s"] * side["seconds"] * 1e9
        assert moved == pytest.approx(3 * 4 * math.prod(shape)) and side["gflop_per_s"] is None
    matmul, (rows, depth) = timed("matmul")
    flops = matmul["plugin"]["gflop_per_s"] * matmul["plugin"]["seconds"] * 1e9
    assert flops == pytest.approx(2 * rows * depth * rows)
    text = run("bench", "sim", "--op", "relu", "--dtype", "int8").stdout.decode()
    assert re.search(r"\nrelu +int8 .* GB/s .* [um]s +[\d.]+x\n", text)


def test_bench_fits_the_page(run):
    op = "cross_entropy_with_softmax_grad"
    text = run("bench", "sim", "--op", op, "--dtype", "bfloat16").stdout.decode()
    assert re.search(op + r"\s+bfloat16 .*x\n", text)
    assert max(map(len, text.splitlines())) <= 100


def test_bench_waits_for_the_stream(run, monkeypatch):
    monkeypatch.setenv("PDPLUG_SIM_DELAY_US", "30000")
    done = run("bench", "sim", "--op", "relu", "--dtype", "int8", "--json")
    assert json.loads(done.stdout)["kernels"][0]["plugin"]["seconds"] >= 0.03


def test_bench_survives_a_crash(run, plugin):
    done = run("bench", plugin("always_crashes"), "--dtype", "float32", "--json")
    kernels = {kernel["op"]: kernel for kernel in json.loads(done.stdout)["kernels"]}
    assert done.returncode == 1 and "SIGABRT" in kernels["relu"]["reason"]
    assert kernels["relu"]["shape"] is None
    assert kernels["relu"]["plugin"] is None and kernels["multiples"]["cpu"]["seconds"] > 0
