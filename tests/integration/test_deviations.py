"""`pdplug check --deviations`: a known fault is counted apart, and hides no other."""

import re
import tomllib
from xml.etree import ElementTree

import pytest
from check_reports import findings, named, replayed

RELU = ("--op", "relu")


@pytest.fixture
def known(tmp_path):
    """Writes a deviation for each list of lines, and gives the options for the file."""

    def known(*deviations):
        path = tmp_path / "it's known.toml"
        tables = ["\n".join(["[[deviation]]", *lines, 'reason = "a <b>"']) for lines in deviations]
        path.write_text("\n".join(tables))
        return "--deviations", path

    return known


def faults(report):
    return [finding["fault"] for _, finding in findings(report)]


def test_the_page_s_deviation_is_counted_apart(code_blocks, pdplug, check, plugin, tmp_path):
    text = code_blocks("docs/cases.md", "toml")[1]
    (tmp_path / "known.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    options = plugin("loses_nan"), *RELU, "--strict", "--deviations", "known.toml"
    printed = pdplug("check", *options, "--junit", "junit.xml").stdout
    assert printed.splitlines()[-1] == code_blocks("docs/cases.md", "text")[0].splitlines()[-1]
    assert re.search(r"\n  relu +!\n", printed) and "drops NaN. (known.toml:2)" in printed
    (skipped,) = ElementTree.parse(tmp_path / "junit.xml").iter("skipped")
    assert re.match("known: gives numbers .* drops NaN", skipped.get("message"))

    report = check(*options, status=0)
    relu = named(report, "relu float32")
    assert (report["counts"]["known"], relu["status"], relu["findings"]) == (1, "known", [])
    assert relu["cases"]["unchecked"] == 0 < relu["cases"]["known"] < relu["cases"]["passed"]
    assert [each["reason"] for each in relu["deviations"]] == [
        tomllib.loads(text)["deviation"][0]["reason"]
    ]


@pytest.mark.parametrize(
    ("fault", "options"),
    [
        ("truncates", ("--op", "add")),
        ("flushes_subnormals", RELU),
        ("crashes", RELU),
        ("writes_past_end", RELU),
        ("always_refuses", RELU),
        ("declines_all", (*RELU, "--strict")),
        ("hides_bad_indices", ("--op", "embedding", "--strict")),
        ("wrong_signature", ("--part", "binary")),
        ("cuts_sizes_to_32_bits", ("--part", "device")),
    ],
)
def test_the_lines_that_a_report_offers_waive_its_fault(pdplug, plugin, known, fault, options):
    _, path = deviations = known()
    printed = pdplug("check", plugin(fault), *options, *deviations, status=1).stdout
    path.write_text("".join(re.findall(r'\[\[deviation\]\].*?reason = ""\n', printed, re.DOTALL)))
    refused = pdplug("check", plugin(fault), *options, *deviations, status=1)
    assert "'reason' is empty" in refused.stderr
    path.write_text(path.read_text().replace('reason = ""', 'reason = "the hardware"'))
    verdict = pdplug("check", plugin(fault), *options, *deviations, status=None).stdout
    # A kernel that refuses every case leaves nothing that was checked.
    start = "NOT CHECKED" if fault == "declines_all" else "PASSED"
    assert re.match(start + ".* 1 check has a known deviation", verdict.splitlines()[-1])


@pytest.mark.parametrize(
    ("fault", "lines", "still_fails"),
    [
        ("crashes", [], "crashed with SIGSEGV"),
        ("writes_past_end", [], "past the end"),
        ("loses_nan", ['fault = "flushes subnormal"'], "where the result is NaN"),
        ("skips_tail", ['fault = "unwritten"', 'case = "tail"'], "unwritten"),
        ("loses_nan+leaks_host_memory", [], "leaks host memory"),
        ("loses_nan+flushes_subnormals", ['case = "NaN and infinity"'], "flushes subnormal"),
        ("loses_nan+flushes_subnormals", ['fault = "result is NaN"'], "flushes subnormal"),
        ("crashes+loses_nan", ['fault = "crashed"', 'case = "tail"'], "where the result is NaN"),
    ],
)
def test_a_deviation_hides_no_other_fault(check, plugin, known, fault, lines, still_fails):
    report = check(plugin(fault), *RELU, *known(['op = "relu"', *lines]), status=1)
    (found,) = faults(report)
    assert still_fails in found


def test_a_failure_points_to_the_deviation_that_missed_it(check, plugin, known):
    options = known(['op = "relu"', 'case = "NaN and infinty"'])
    ((_, finding),) = findings(check(plugin("loses_nan"), *RELU, *options, status=1))
    assert finding["detail"].endswith("known.toml:2 is for another fault or case.")


def test_known_wrong_values_hide_no_fault_in_the_same_case(check, plugin, known, tmp_path):
    text = '[[case]]\nname = "NaN"\nop = "relu"\ndtype = "float32"\ninputs.x.values = [nan]'
    (tmp_path / "cases.toml").write_text(text)
    options = "--cases", "cases.toml", *known(['op = "relu"', 'own_case = "NaN"'])
    assert check(plugin("loses_nan"), *options, status=0)["counts"]["known"] == 1
    (other,) = faults(check(plugin("loses_nan+does_not_allocate"), *options, status=1))
    assert other == "does not work with outputs that it must allocate"
    (gone,) = faults(check(plugin("sound"), *options, status=1))
    assert gone.startswith("does not have the known deviation")
    check(plugin("sound"), *RELU, *options[2:], status=0)


def test_a_waiver_names_an_own_case_and_must_spell_it_right(pdplug, plugin, known, tmp_path):
    text = '[[case]]\nname = "a NaN"\nop = "relu"\ndtype = "float32"\ninputs.x.values = [nan]'
    (tmp_path / "cases.toml").write_text(text)
    command = "check", plugin("loses_nan"), "--cases", "cases.toml"
    assert 'own_case = "a NaN"' in pdplug(*command, *known(), status=1).stdout
    misspelt = known(['op = "relu"', 'own_case = "a NaM"'])
    message = "known.toml:2: no case of 'relu' is named 'a NaM'; the choices are a NaN"
    assert message in pdplug(*command, *misspelt, status=1).stderr


@pytest.mark.parametrize("option", ["--cases", "--deviations", "--junit"])
def test_a_report_does_not_replace_another_argument(pdplug, plugin, tmp_path, option):
    (tmp_path / "mine").write_text("# mine")
    result = pdplug("check", plugin("sound"), option, "mine", "--html", "./mine", status=1)
    assert "cannot write ./mine: another argument names the same file" in result.stderr
    assert (tmp_path / "mine").read_text() == "# mine"


def test_a_deviation_that_is_gone_fails_only_a_run_of_all_that_it_names(check, plugin, known):
    sound, add = plugin("sound"), known(['op = "add"'])
    ((_, finding),) = findings(check(sound, "--op", "add", *add, status=1))
    assert finding["fault"] == f"does not have the known deviation of {add[1]}:2"
    assert faults(replayed(finding["replay"])) == [finding["fault"]]
    for part in (RELU, ("--op", "add", "--dtype", "float32"), ("--op", "add", "--case", "0")):
        check(sound, *part, *add, status=0)
    check(sound, "--op", "add", *known(['op = "add"', "intermittent = true"]), status=0)

    both = known(['op = "add"', 'dtype = ["Float32", "BFLOAT16"]'])
    report = check(plugin("truncates"), "--op", "add", *both, status=1)
    assert named(report, "add float32")["status"] == "failed"
    assert named(report, "add bfloat16")["status"] == "known"
    check(sound, "--part", "device", *known(['check = "events"']), status=1)


def test_a_deviation_is_not_judged_without_the_hardware(check, plugin, known):
    options = known(['op = "relu"'], ['op = "softmax"'], ['check = "events"'])
    assert check(plugin("no_hardware"), *options, status=1)["verdict"] == "unchecked"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (['op = "embeding"'], r":2: .* no kernel for 'embeding'; did you mean 'embedding'\?"),
        (['op = "multiples"', 'dtype = "int8"'], r":2: .* no int8 kernel .*; it has float32"),
        (['op = "relu"', 'dtpye = "int8"'], r":3: .* did you mean 'dtype'\?"),
        (['check = "Stream Order"'], r":2: there is no check .* did you mean 'stream order'\?"),
        (['check = "loading"'], r":2: there is no check 'loading' that may deviate"),
        (['check = "events"', 'dtype = "int8"'], r":3: 'dtype' goes with 'op'"),
        (['op = "relu"', 'fault = " "'], r":3: 'fault' is empty"),
        (['op = "relu"', "[[deviation]]"], r":1: a deviation needs the key 'reason'"),
        ([], r":1: a deviation needs either the key 'op' or the key 'check'"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(pdplug, plugin, known, lines, message):
    done = pdplug("check", plugin("sound"), *known(lines), status=1)
    assert re.search(r"known\.toml" + message, done.stderr) and done.stdout == ""
