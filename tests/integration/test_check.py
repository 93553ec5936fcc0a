"""The verdicts of `pdplug check` on sound plugins, and on those that it cannot verify."""

import json
from xml.etree import ElementTree

import pytest
from check_reports import findings, named, replayed


@pytest.mark.parametrize("name", ["cpu", "sim"])
def test_the_bundled_plugins_pass(check, name):
    report = check(name, "--strict", status=0)
    assert report["verdict"] == "passed" and report["warnings"] == 0
    assert [tier["missing"] for tier in report["tiers"]] == [[]] * 5
    kernels = [entry for entry in report["checks"] if entry["op"]]
    assert len(kernels) > 700
    assert all(entry["status"] == "passed" or entry["op"].startswith("sim_") for entry in kernels)
    assert report["counts"]["failed"] == 0


def test_the_sound_twin_passes(check, pdplug, plugin):
    report = check(plugin("sound"), status=0)
    inspected = json.loads(pdplug("inspect", plugin("sound"), "--json").stdout)
    assert report["plugin"]["abi"] == inspected["abi"] and inspected["abi"]["major"] == 1
    assert report["counts"] == {"passed": 23, "failed": 0, "unsupported": 9, "unchecked": 0}
    assert report["warnings"] == 0
    assert "multiply" in report["tiers"][0]["missing"]
    assert "add" not in report["tiers"][0]["missing"]
    assert "subtract" in report["tiers"][1]["missing"]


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
        ("has_graphs", "graphs"),
        ("graphs_without_copies", "relu float32"),
        ("has_a_greedy_neighbour", "leaks"),
    ],
)
def test_other_sound_plugins_pass(check, plugin, variant, name):
    report = check(plugin(variant), "--strict", status=0)
    assert named(report, name)["status"] == "passed" and report["counts"]["unchecked"] == 0


@pytest.mark.parametrize(("op", "status"), [("store", "passed"), ("lossy_store", "failed")])
def test_an_input_that_the_op_writes_is_compared_with_the_references(check, build, op, status):
    plugin = build / "tests/fixtures/libpdplug_acme.so"
    report = check(plugin, "--op", op, "--strict", status=int(status == "failed"))
    assert named(report, f"{op} float32")["status"] == status


def test_a_kernel_that_the_host_never_picks_does_not_pass(check, plugin):
    report = check(plugin("two_layouts"), "--op", "add", "--dtype", "float32", status=0)
    assert [entry["status"] for entry in report["checks"] if entry["op"]] == ["passed", "unchecked"]


def test_paddles_own_ops_are_not_taken_for_typos(check, plugin):
    report = check(plugin("paddle_names"), status=0)
    assert report["warnings"] == 0 and named(report, "add_raw float32")["status"] == "unchecked"


@pytest.mark.parametrize(
    ("fault", "name", "status", "reason"),
    [
        ("minimal", "events", "unsupported", "it has no streams"),
        ("declines_empty", "relu float32", "unsupported", "nothing to do"),
        ("falls_back", "relu float32", "unsupported", "PDPLUG_FALLBACK=error"),
        ("unreferenced_op", "multiples float32", "unchecked", 'add a kernel .on("cpu")'),
        ("unreferenced_op_needs_a_matrix", "multiples float32", "unchecked", "no reference"),
        ("needs_odd_tiles", "multiples float32", "unchecked", "rows must be whole tiles"),
        ("paddle_names", "add_raw float32", "unchecked", "gives it no shape inference"),
    ],
)
def test_what_is_neither_a_pass_nor_a_failure(check, plugin, fault, name, status, reason):
    report = check(plugin(fault), status=0)
    assert named(report, name)["status"] == status
    assert reason in named(report, name)["reason"]
    assert ("relu" in report["tiers"][1]["missing"]) == name.startswith("relu")


def test_a_plugin_without_hardware_does_not_pass(check, pdplug, plugin):
    report = check(plugin("no_hardware"), status=1)
    assert report["verdict"] == "unchecked" and report["counts"]["failed"] == 0
    for entry in report["checks"]:
        if entry["part"] != "binary":
            assert entry["status"] == "unchecked" and "no card is plugged in" in entry["reason"]
    assert "NOT CHECKED" in pdplug("check", plugin("no_hardware"), status=1).stdout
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
