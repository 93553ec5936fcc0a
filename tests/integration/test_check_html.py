"""`pdplug check --html` writes a page that needs nothing else, where a plugin's text stays text."""

import json
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest
from check_reports import findings
from processes import compile_c_library

HOSTILE = "</title></dd><script>alert(1)</script>\"'><img src=x onerror=alert(1)>&amp;<!--"


class Page(HTMLParser):
    """Parses a page into `root`. Each element but `meta` must be closed, and in order."""

    def __init__(self, path):
        super().__init__()
        self.builder = TreeBuilder()
        self.feed(path.read_text(encoding="utf-8").strip())
        self.root = self.builder.close()

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, dict(attributes))
        if tag == "meta":
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)


def text_of(element):
    return "".join(element.itertext())


@pytest.fixture
def page(check, tmp_path):
    """Gives the JSON report and the page of one run. The page must be passive and whole."""

    def page(*arguments, status):
        report = check(*arguments, "--html", "report.html", status=status)
        root = Page(tmp_path / "report.html").root
        ids = {"#" + each.get("id", "") for each in root.iter()}
        for each in root.iter():
            assert each.tag not in ("script", "img", "link", "iframe")
            assert not [name for name in each.attrib if name == "src" or name.startswith("on")]
            assert each.get("href", "#") in ids
        assert "url(" not in root.find(".//style").text
        return report, root

    return page


def test_the_page_agrees_with_the_json(page, plugin):
    report, root = page(plugin("truncates"), status=1)
    assert text_of(root.find(".//*[@id='verdict']")) == "✗ FAILED"
    cells = root.findall(".//table[@class='matrix']//td[@title]")
    assert {cell.get("title").split(",")[0]: text_of(cell) for cell in cells} == {
        f"{entry['name']}: {entry['status']}": {"passed": "✓", "failed": "✗"}[entry["status"]]
        for entry in report["checks"]
        if entry["op"]
    }
    ((_, finding),) = findings(report)
    (link,) = root.findall(".//table[@class='matrix']//a")
    article = root.find(f".//article[@id='{link.get('href')[1:]}']")
    assert text_of(article.find("h3")) == "✗ Failed add bfloat16: rounds toward zero"
    shown = [text_of(each) for each in article.iter("dd")]
    assert shown == [
        finding[key] for key in ("case", "input", "expected", "actual", "detail", "replay")
    ]
    timed = [text_of(each) for each in root.findall(".//table[@class='chart']/tbody/tr/th")]
    ops = ["add", "embedding", "multiples", "relu", "uniform"]
    assert sorted(timed) == [f"{op} float32" for op in ops]


def test_the_chart_puts_each_mark_at_its_time(page):
    _, root = page("sim", "--op", "relu", "--dtype", "float64", status=0)
    chart = root.find(".//table[@class='chart']")

    def seconds(element):
        number, unit = text_of(element).split()
        return float(number) * {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}[unit]

    def left(element):
        return float(element.get("style").removeprefix("left:").removesuffix("%"))

    first, second, *_ = chart.findall("thead//span")
    name, _, plot, own, cpu, speed_up = chart.find("tbody/tr")
    assert text_of(name) == "relu float64"
    for kind, figure in [("dot", own), ("ring", cpu)]:
        steps = left(plot.find(f"i[@class='{kind}']")) / left(second)
        plotted = seconds(first) * (seconds(second) / seconds(first)) ** steps
        assert plotted == pytest.approx(seconds(figure), rel=0.02)
    ratio = float(text_of(speed_up).removesuffix("\N{MULTIPLICATION SIGN}"))
    assert ratio == pytest.approx(seconds(cpu) / seconds(own), rel=0.05, abs=0.001)


def test_a_plugins_message_and_path_stay_text(page, plugin):
    path = plugin("refuses_rank_0", folder=HOSTILE.replace("/", "|"))
    report, root = page(path, "--op", "relu", status=1)
    assert text_of(root.find(".//dd")) == str(path)
    assert '<no> "rank" & ]]> \\x01\\xff\ufffd 0' in text_of(root.find(".//article"))
    assert text_of(root.find(".//code")) == findings(report)[0][1]["replay"]


def test_a_plugins_name_and_reason_stay_text(page, root, tmp_path):
    text = json.dumps(HOSTILE)
    source = f"""
        #include <pdplug/pdplug.h>
        static void refuse(PD_KernelContext* context) {{
          (void)context;
          PD_FailKernel(PD_ERROR_UNSUPPORTED, {text});
        }}
        static void init(CustomRuntimeParams* params) {{
          PD_KernelArgumentType tensor = PD_ARG_TYPE_TENSOR;
          (void)params;
          PD_RegisterPhiKernel("erfinv", "cpu", PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 1, &tensor, 0, 0,
                               1, &tensor, 0, refuse, 0);
        }}
        PD_PLUGIN({text}, {text}, init);
    """
    path = compile_c_library(tmp_path / "hostile.so", source, f"-I{root}/capi/include")
    _, html = page(path, status=1)
    assert html.find(".//title").text == html.find(".//h1").text
    assert html.find(".//h1").text == f"pdplug check: {HOSTILE} {HOSTILE}"
    assert HOSTILE in html.find(".//td[@title]").get("title")
    assert HOSTILE in text_of(html.find(".//table[@class='list']"))


def test_known_deviations_and_custom_cases_are_shown_as_text(page, plugin, tmp_path):
    text = json.dumps(HOSTILE)
    (tmp_path / "known.toml").write_text(f"""
        [[deviation]]
        op = "relu"
        fault = "gives numbers where the result is NaN"
        reason = {text}
    """)
    (tmp_path / "cases.toml").write_text(f"""
        [[case]]
        op = "relu"
        dtype = "float32"
        inputs.x = {{ shape = [1], values = [nan] }}
        [[case]]
        name = {text}
        op = "multiples"
        dtype = "float32"
        inputs.x = {{ shape = [3, 5] }}
    """)
    files = ("--cases", "cases.toml", "--deviations", "known.toml")
    _, root = page(plugin("loses_nan"), *files, status=0)
    assert text_of(root.find(".//*[@id='Known-deviations']//dd")) == HOSTILE
    assert text_of(root.find(".//td[@class='known']/a")) == "!"
    rows = root.findall(".//table[@class='chart']/tbody/tr")
    assert [f"multiples float32, {HOSTILE}", "[3,5]"] in [
        [text_of(row[0]), text_of(row[1]).replace(" ", "")] for row in rows
    ]


def test_a_plugin_that_does_not_load_has_a_page(page):
    _, root = page("./<b>absent.so", status=1)
    assert "<b>absent.so" in text_of(root.find(".//article/h3"))


def test_a_file_that_cannot_be_written_is_refused_before_the_checks(pdplug):
    result = pdplug("check", "sim", "--html", "no/folder/report.html", status=1)
    assert "cannot write no/folder/report.html" in result.stderr and result.stdout == ""
