"""Prints speed.svg, from the rows of performance.md that have a ratio and a target."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

LEFT, WIDTH, ROW = 330, 480, 17
LEAST, GREATEST = 0.25, 32


@dataclass
class Row:
    work: str
    ratio: float
    target: float
    met: bool


def sections(page: str) -> Iterator[tuple[str, list[Row]]]:
    for title, body in re.findall(r"^### (.*?)\n(.*?)(?=^#|\Z)", page, re.MULTILINE | re.DOTALL):
        table = [line.strip("| ").split(" | ") for line in body.splitlines() if line[:1] == "|"]
        if not title.startswith(("Calls from", "Import", "Data")) or "2 threads" in title:
            continue
        column = table[0].index("Times faster (quartiles)")
        rows = []
        for cells in table[2:]:
            if target := re.fullmatch(r"([\d.]+): (met|missed)", cells[-1]):
                ratio = float(cells[column].split()[0])
                rows.append(Row(cells[0], ratio, float(target[1]), target[2] == "met"))
        yield title, rows


def x_of(ratio: float) -> int:
    share = math.log(ratio / LEAST) / math.log(GREATEST / LEAST)
    return LEFT + round(WIDTH * min(max(share, 0), 1))


def text(x: int, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y + 12}" {style}>{escape(words)}</text>'


def bar(row: Row, y: int) -> list[str]:
    start, end = sorted((x_of(1), x_of(row.ratio)))
    colour = "#2b6cb0" if row.met else "#dd6b20"
    return [
        text(LEFT - 8, y, row.work, 'text-anchor="end"'),
        f'<rect x="{start}" y="{y + 2}" width="{end - start}" height="12" fill="{colour}"/>',
        f'<rect x="{x_of(row.target) - 1}" y="{y}" width="2" height="16"/>',
        text(max(end, x_of(row.target)) + 5, y, f"{row.ratio:.2f}"),
    ]


def main() -> None:
    legend = (
        "Times faster than the peer. A tick is the target: blue has met it, and orange has not."
    )
    shapes, y = [text(8, 4, legend)], 44
    page = Path(__file__).resolve().parents[3] / "docs/performance.md"
    for title, rows in sections(page.read_text()):
        shapes.append(text(8, y + 6, title, 'font-weight="bold"'))
        y += ROW + 8
        for row in rows:
            shapes += bar(row, y)
            y += ROW
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {LEFT + WIDTH + 50} {y + 8}" '
        'font-family="sans-serif" font-size="12">\n<rect width="100%" height="100%" fill="white"/>'
    )
    for ratio in (2.0**power for power in range(-2, 6)):
        print(f'<path d="M{x_of(ratio)} 42V{y}" stroke="#ddd"/>')
        print(text(x_of(ratio), 24, f"{ratio:g}", 'text-anchor="middle"'))
    print(*shapes, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
