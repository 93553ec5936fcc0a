#include "check/html.hpp"

#include "common/text.hpp"

namespace check::html {
namespace {

constexpr const char* kStyle = R"css(
:root { color-scheme: light dark; --page: #fff; --text: #1c2128; --faint: #59636e; --line: #d5dae0;
  --panel: #f4f6f8; --passed: #146c2e; --failed: #b3201b; --partly: #7a5200; --plugin: #1558c0; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171b; --text: #e4e8ec; --faint: #a0a9b4; --line: #39414b; --panel: #1e2329;
    --passed: #6bd089; --failed: #ff9088; --partly: #e6b84f; --plugin: #7db3ff; }
}
body { max-width: 62rem; margin: 0 auto; padding: 1rem 1.25rem 4rem; background: var(--page);
  color: var(--text); font: 15px/1.45 system-ui, sans-serif; }
h1, h3, p, dd, tbody th, .list td { overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--line); font-size: 1.25rem; }
h3 { font-size: 1rem; }
a { color: var(--plugin); }
nav a, .legend span { display: inline-block; margin-right: 1.4rem; }
table { border-collapse: collapse; }
th, td { padding: .1rem .5rem; font-weight: normal; text-align: left; }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .2rem 1rem; margin: 0; }
dt, .legend, thead { color: var(--faint); }
dd { margin: 0; white-space: pre-wrap; }
.passed { color: var(--passed); }
.failed { color: var(--failed); }
.unsupported, .known { color: var(--partly); }
.unchecked { color: var(--faint); }
#verdict { padding: .7rem 1rem; border: 2px solid; border-radius: 6px; font-size: 1.15rem;
  font-weight: bold; }
.columns { display: flex; flex-wrap: wrap; gap: 1rem 2.5rem; align-items: start; margin-bottom: 1rem; }
.columns dl { flex: 1 1 32rem; }
#totals td { text-align: right; }
#totals tr + tr, .list tr, .matrix tbody tr, .chart tbody tr { border-top: 1px solid var(--line); }
article { margin: 1rem 0; padding: .7rem 1rem; border-radius: 6px; background: var(--panel); }
article:target { outline: 2px solid var(--plugin); }
article h3 { margin: 0 0 .5rem; }
article h3 b { margin-right: .4rem; }
article dd, code, tbody th[scope] { font: 13px/1.65 ui-monospace, monospace; }
code { user-select: all; }
thead { position: sticky; top: 0; z-index: 1; background: var(--page); }
tbody tr:hover { background: var(--panel); }
.matrix td, .matrix thead th { min-width: 2.45rem; padding: 0; text-align: center; }
.matrix thead th { font-size: 13px; }
.matrix tbody th { width: 16.5rem; min-width: 9rem; }
.matrix td.failed { background: var(--failed); color: var(--page); font-weight: bold; }
.matrix a { display: block; color: inherit; }
.list td { vertical-align: top; }
.list td:first-child { width: 16.5rem; }
.list td:nth-child(2) { white-space: nowrap; }
.chart { width: 100%; font-size: 13px; font-variant-numeric: tabular-nums; }
.chart td, .chart thead th { white-space: nowrap; }
.chart tbody th { min-width: 9rem; }
.chart .number { text-align: right; }
.chart .plot { position: relative; width: 38%; min-width: 14rem; padding: 0; }
tbody .plot { background: linear-gradient(to right, var(--line) 1px, transparent 1px) 0 0 /
  var(--decade) 100%; border-right: 1px solid var(--line); }
.plot * { position: absolute; top: 50%; transform: translate(-50%, -50%); }
.plot .gap { height: 2px; background: var(--faint); transform: translateY(-50%); }
.dot, .ring { display: inline-block; border-radius: 50%; vertical-align: middle; }
.dot { width: 9px; height: 9px; background: var(--plugin); }
.ring { width: 11px; height: 11px; border: 2px solid var(--text); background: var(--page); }
* { print-color-adjust: exact; }
)css";

}  // namespace

// XML cannot hold control characters, U+FFFE, U+FFFF, or bytes that are not UTF-8.
std::string escaped(const std::string& text) {
  std::vector<std::string> lines;
  for (const std::string_view line : common::split_lines(text))
    lines.push_back(common::printable(line));
  std::string result;
  for (const char letter : common::join(lines, "\n")) {
    if (std::string_view("<>&\"").find(letter) != std::string_view::npos) {
      result += "&#" + std::to_string(letter) + ";";
    } else {
      const bool no_character = common::ends_with(result, "\xef\xbf") && letter >= '\xbe';
      result += no_character ? '\xbd' : letter;
    }
  }
  return result;
}

std::string element(const char* tag, const std::string& content, const std::string& attributes) {
  const std::string_view name = tag;
  const bool ends_line = name == "tr" || name == "article" || name == "section";
  return "<" + (tag + (attributes.empty() ? "" : " " + attributes)) + ">" + content + "</" + tag +
         (ends_line ? ">\n" : ">");
}

std::string page(const std::string& title, const std::string& body) {
  const std::string head = R"html(
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
)html" + element("title", escaped(title)) +
                           element("style", kStyle);
  return "<!DOCTYPE html>\n" +
         element("html",
                 element("head", head) + element("body", element("h1", escaped(title)) + body),
                 "lang=\"en\"") +
         "\n";
}

}  // namespace check::html
