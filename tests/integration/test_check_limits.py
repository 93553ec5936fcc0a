"""`pdplug check` finds the faults that show only at a limit of hardware, and names the limit."""

import json
import re
import resource

import pytest
from check_reports import findings, named, replayed
from processes import LONG_TIMEOUT

PAST_32_BITS = r"more than 2\^31 elements, as if an index or offset had 32 bits$"

# The limits in these texts are the constants in tests/fixtures/faulty/limits.c.
FAULTS = {
    "a_masked_tile": ("softmax", "^gives NaN where the result is a number with a long masked run"),
    "threads": ("softmax", "wrong values with 8193 elements in a row, but not with 8192$"),
    "shared_memory": ("softmax", "an error with 12289 elements in a row, but not with 12288$"),
    "blocks": ("embedding", "^leaves rows from 65535 on unwritten$"),
    "16_bit_rows": ("embedding", "^gives wrong values with 65537 rows, but not with 65536$"),
    "31_bit_offsets": ("embedding", "^gives .* with " + PAST_32_BITS),
    "signed_offsets": ("embedding", PAST_32_BITS),
    "a_flat_grid": ("contiguous", f"^leaves rows from {65535 * 32 // 120} on unwritten$"),
    "a_32_bit_count": ("contiguous", "^leaves part of out unwritten with " + PAST_32_BITS),
    "31_bit_strides": ("contiguous", "^gives .* with strides that span " + PAST_32_BITS),
    "a_float16_attribute": ("scale", "^overflows where the result is finite with scale=70000"),
    "own_blocks": ("boost", "out unwritten with 32768 rows, but not with 32767$"),
}
SLOW = {"a_32_bit_count", "own_blocks"}


@pytest.mark.parametrize(
    "fault", [pytest.param(each, marks=[pytest.mark.slow] * (each in SLOW)) for each in FAULTS]
)
def test_the_limit_is_named_and_can_be_replayed(check, plugin, fault):
    op, words = FAULTS[fault]
    ((_, finding),) = findings(
        check(plugin(f"limit_of_{fault}"), "--op", op, status=1, quick=False)
    )
    assert re.search(words, finding["fault"]), finding
    ((_, again),) = findings(replayed(finding["replay"]))
    assert (again["fault"], again["input"]) == (finding["fault"], finding["input"])


def test_the_sound_kernels_pass_and_the_report_says_what_ran(check, pdplug, plugin):
    path = plugin("limit_is_far")
    report = check(path, "--part", "kernels", "--strict", status=0, quick=False)
    assert report["counts"] == {"passed": 5, "failed": 0, "unsupported": 0, "unchecked": 0}
    ran = report["large_cases"]["ran"]
    assert {"name": "contiguous uint8", "case": "strides past 2^31 elements"} in ran
    assert {
        "name": "softmax float32",
        "case": "tensors past 2^31 elements",
        "reason": "the kernel refuses it as unsupported",
    } in report["large_cases"]["not_run"]
    text = pdplug("check", path, "--op", "embedding", quick=False).stdout
    assert re.search(r"^Ran a table past 2\^31 elements:\n +embedding$", text, re.MULTILINE), text


def test_a_kernel_may_decline_what_is_beyond_its_limits(check, plugin):
    report = check(plugin("limit_is_declined"), "--op", "softmax", status=0, quick=False)
    assert named(report, "softmax float32")["status"] == "unsupported"


def test_a_case_that_does_not_fit_the_device_is_reported(pdplug, plugin):
    text = pdplug(
        "check", plugin("limit_of_device_memory"), "--op", "embedding", quick=False
    ).stdout
    assert "Did not run a table past 2^31 elements: it needs 3 GiB, which the device" in text
    assert "Ran " not in text and text.endswith("\nPASSED\n")


def test_quick_leaves_out_the_large_cases_and_says_so(check, pdplug, plugin):
    path = plugin("limit_of_blocks")
    assert "because of --quick" in pdplug("check", path, "--op", "embedding").stdout
    (entry,) = check(path, "--op", "embedding", status=0)["large_cases"]["not_run"]
    assert entry["reason"] == "--quick"
    check(plugin("limit_of_a_masked_tile"), "--op", "softmax", status=1)


def test_an_own_op_gets_the_extremes_that_its_inference_accepts(check, plugin):
    ((_, finding),) = findings(
        check(plugin("limit_of_an_8_bit_attribute"), "--op", "boost", status=1)
    )
    assert finding["case"].startswith("steps=256;")


def test_an_own_op_that_differs_for_an_extreme_float_gets_a_warning(check, plugin):
    report = check(plugin("limit_of_a_positive_attribute"), "--op", "boost", status=0)
    ((_, finding),) = findings(report, "warning")
    assert finding["fault"] == "differs from its reference with gain=-3"


def test_a_deviation_at_a_limit_is_not_missed_when_its_case_is_left_out(check, plugin, tmp_path):
    (tmp_path / "known.toml").write_text(
        '[[deviation]]\nop = "embedding"\nreason = "a small grid"\n'
        'fault = "leaves rows from 65535 on unwritten"\n'
    )
    options = ("--op", "embedding", "--deviations", "known.toml")
    check(plugin("limit_of_blocks"), *options, status=0)
    ((_, finding),) = findings(check(plugin("limit_is_far"), *options, status=1, quick=False))
    assert "does not have the known deviation" in finding["fault"]


@pytest.mark.slow
@pytest.mark.parametrize(("kernels", "budget"), [("core", 30), ("all", 120)])
def test_the_default_check_passes_within_its_budget(pdplug, kernels, budget):
    def cpu_seconds():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = cpu_seconds()
    options = {"quick": False, "timeout": 4 * LONG_TIMEOUT, "PDPLUG_SIM_KERNELS": kernels}
    report = json.loads(pdplug("check", "sim", "--strict", "--json", **options).stdout)
    assert cpu_seconds() - before < budget
    ran = {each["name"] for each in report["large_cases"]["ran"]}
    assert {"fill uint8", "take_along_axis uint8"} <= ran
