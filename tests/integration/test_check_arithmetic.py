"""`pdplug check` holds a plugin to the bounds of the arithmetic that it declares."""

import json
import re
import shutil

import pytest
from check_reports import findings, named
from processes import LONG_TIMEOUT
from test_check_faults import FAULTS
from test_check_shipped_faults import FAULTS as SHIPPED_FAULTS

FLUSH, TF32, APPROXIMATE, ALL = 1, 2, 4, 7
CAUSES = {
    FLUSH: ("flush(es)? subnormal numbers to zero", "PD_ARITHMETIC_FLUSH_SUBNORMALS"),
    TF32: ("multiply in TF32", "PD_ARITHMETIC_TF32"),
    APPROXIMATE: ("use approximate functions", "PD_ARITHMETIC_APPROXIMATE_FUNCTIONS"),
}


@pytest.fixture
def inexact(pdplug, build):
    """Runs a subcommand on tests/fixtures/inexact.cpp, and gives its JSON or else its text."""

    def inexact(*arguments, does=0, declares=0, status=0, kernels="core", fault=None):
        path = build.resolve() / "tests/fixtures/libpdplug_inexact.so"
        command, *options = arguments
        output = pdplug(
            *([command, "--plugin"] if command == "devices" else [command]), path, *options,
            status=status, timeout=LONG_TIMEOUT, INEXACT_DOES=does, INEXACT_DECLARES=declares,
            INEXACT_KERNELS=kernels, INEXACT_FAULT=fault,
        ).stdout  # fmt: skip
        return json.loads(output) if "--json" in options else output

    return inexact


def check_of(op, dtype="float32", *options):
    return ("check", "--json", "--op", op, "--dtype", dtype, *options)


def assert_names_only(cause, report):
    words, constant = CAUSES[cause]
    assert findings(report)
    for _, finding in findings(report):
        assert re.search(f"(^|it seems to ){words}$", finding["fault"]), finding
        assert finding["detail"].endswith(f"PD_RegisterArithmetic({constant});"), finding


@pytest.mark.parametrize(
    ("cause", "arguments"),
    [
        (FLUSH, check_of("multiply")),
        (FLUSH, check_of("less_than", "float64")),
        (TF32, check_of("matmul")),
        (TF32, check_of("linear", "float32", "--composites")),
        (APPROXIMATE, check_of("exp")),
        (APPROXIMATE, check_of("sinh", "float32", "--composites")),
    ],
    ids=lambda value: value[3] if isinstance(value, tuple) else None,
)
def test_a_cause_is_named_until_it_is_declared(inexact, cause, arguments):
    assert_names_only(cause, inexact(*arguments, does=cause, declares=ALL - cause, status=1))
    assert inexact(*arguments, does=cause, declares=cause)["verdict"] == "passed"


@pytest.mark.parametrize(
    ("fault", "op", "words"),
    [
        ("assign_flushes", "assign", "flushes subnormal numbers to zero"),
        ("multiplies_in_9_bits", "matmul", "gives wrong values"),
        ("exp_has_16_bits", "exp", "gives wrong values"),
    ],
)
@pytest.mark.parametrize("declares", [0, ALL])
def test_what_no_declaration_excuses(inexact, fault, op, words, declares):
    report = inexact(*check_of(op), does=ALL, declares=declares, fault=fault, status=1)
    ((_, finding),) = findings(report)
    assert finding["fault"] == words and "PD_RegisterArithmetic" not in finding["detail"]


def test_the_command_shows_the_declaration(inexact):
    keys, nouns = ["flush_subnormals", "tf32"], "flushed subnormals, TF32 products"
    assert inexact("inspect", "--json", declares=3)["arithmetic"] == keys
    devices = inexact("devices", "--json", declares=3)["devices"]
    assert {each["name"]: each["arithmetic"] for each in devices if each["arithmetic"]} == {
        "inexact:0": keys
    }
    binary = ("check", "--part", "binary")
    assert inexact(*binary, "--json", declares=3)["plugin"]["arithmetic"] == keys
    for arguments in [("inspect",), ("devices",), binary]:
        assert f"arithmetic: {nouns}\n" in inexact(*arguments, declares=3)
    assert "arithmetic:" not in inexact(*binary)


def test_an_unknown_flag_refuses_the_plugin(inexact):
    ((_, finding),) = findings(inexact("check", "--json", declares=9, status=1))
    assert "the flags 8 are not PD_ARITHMETIC_* bits" in finding["fault"]


@pytest.mark.parametrize(("dtype", "counts"), [("float64", True), ("int32", False)])
def test_a_cast_may_refuse_only_the_dtypes_that_its_device_lacks(inexact, dtype, counts):
    report = inexact("check", "--json", "--part", "kernels", fault=f"refuses_{dtype}")
    assert named(report, "cast float32")["status"] == "unsupported"
    assert ("cast" not in report["tiers"][0]["missing"]) == counts
    warnings = [finding["fault"] for _, finding in findings(report, "warning")]
    assert warnings == ([] if counts else ["refuses to cast to int32, which the device has"])


# The faults in values, which a wider bound might hide, are tried by default.
IN_VALUES = ["truncates", "clamps_infinity", "loses_nan", "own_op_is_wrong", "own_op_overflows"]


@pytest.mark.parametrize(
    "fault",
    [
        fault if fault in IN_VALUES else pytest.param(fault, marks=pytest.mark.slow)
        for fault in FAULTS
        if fault != "flushes_subnormals"
    ],
)
def test_a_planted_fault_fails_though_everything_is_declared(check, plugin, monkeypatch, fault):
    monkeypatch.setenv("FAULTY_DECLARES", str(ALL))
    culprit, words = FAULTS[fault]
    report = check(plugin(fault), *(["--op", culprit] if fault in IN_VALUES else []), status=1)
    assert len(report["plugin"]["arithmetic"]) == 3 or culprit == "loading"
    assert {where for where, _ in findings(report)} == {culprit}
    for _, finding in findings(report):
        assert re.search(words, finding["fault"]), finding


# The one that is left out is just what an approximate sine does.
@pytest.mark.slow
@pytest.mark.parametrize("fault", [name for name in SHIPPED_FAULTS if "large_angles" not in name])
def test_a_shipped_fault_fails_though_everything_is_declared(
    check, build, tmp_path, monkeypatch, fault
):
    monkeypatch.setenv("FAULTY_DECLARES", str(ALL))
    op, dtype = SHIPPED_FAULTS[fault][1].split()
    path = tmp_path / f"libpdplug_{fault}.so"
    shutil.copy(build / "tests/fixtures/libpdplug_shipped.so", path)
    report = check(path, "--op", op, "--dtype", dtype, status=1)
    assert len(report["plugin"]["arithmetic"]) == 3
    assert {where for where, _ in findings(report)} == {op}


def test_a_named_cause_can_be_a_known_deviation(inexact, tmp_path):
    ((_, finding),) = findings(inexact(*check_of("exp"), does=APPROXIMATE, status=1))
    (tmp_path / "known.toml").write_text(
        f'[[deviation]]\nop = "exp"\nfault = "{finding["fault"]}"\nreason = "only this one"\n'
    )
    report = inexact(*check_of("exp", "float32", "--deviations", "known.toml"), does=APPROXIMATE)
    assert named(report, "exp float32")["status"] == "known"


def test_a_plugin_in_c_passes_once_it_declares_its_flushing(check, plugin, monkeypatch):
    path = plugin("flushes_subnormals")
    assert_names_only(FLUSH, check(path, "--op", "relu", status=1))
    monkeypatch.setenv("FAULTY_DECLARES", str(FLUSH))
    check(path, "--op", "relu", status=0)


@pytest.mark.slow
@pytest.mark.parametrize("cause", CAUSES)
def test_every_failure_of_a_whole_device_names_its_cause(inexact, cause):
    assert_names_only(cause, inexact("check", "--json", does=cause, kernels="all", status=1))
    inexact("check", does=cause, declares=cause, kernels="all")


@pytest.mark.slow
@pytest.mark.parametrize("arithmetic", [*CAUSES, ALL])
def test_every_composite_passes_on_such_core_kernels(inexact, arithmetic):
    report = inexact("check", "--json", "--composites", does=arithmetic, declares=arithmetic)
    assert report["counts"]["passed"] > 500
