"""Prints speed.svg, a bar chart of the main tables in performance.md."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

PAGE = Path(__file__).resolve().parents[3] / "docs/performance.md"


@dataclass
class Panel:
    """The first table under a heading of the page, with a column of bars for each of `columns`."""

    heading: str
    title: str
    columns: dict[str, str]  # From a column's header on the page to its caption in the chart.


SPEEDUP = {"Speedup": ""}
SIZES = {"In cache": "In cache, 1 thread", "In memory": "In memory, 1 thread"}
THREADS = {"Time ratio, 1 thread": "1 thread", "Time ratio, 2 threads": "2 threads"}
PANELS = [
    Panel("Calls from C", "Calls from C", SPEEDUP),
    Panel("Calls from Python", "Calls from Python", SPEEDUP),
    Panel("Copies, casts and kernels", "CPU kernels, against PyTorch or NumPy", SIZES),
    Panel("Core ops", "Core ops, against PyTorch or NumPy", SIZES),
    Panel("Through PyTorch", "Models on sim, against PyTorch's CPU", THREADS),
    Panel("ONNX Runtime", "Models on sim, against ONNX Runtime's CPU", THREADS),
]

# The sizes are in pixels. The axis is logarithmic, so each doubling has the same width.
MARGIN, LABEL_WIDTH, COLUMN_WIDTH, DOUBLING_WIDTH, ROW_HEIGHT = 12, 320, 262, 36, 19
WIDTH = LABEL_WIDTH + 2 * COLUMN_WIDTH
TICKS = [0.25, 0.5, 1, 2, 4, 8, 16]
FASTER, SLOWER, GREY = "#2b6cb0", "#dd6b20", "#666"
LEGEND = "Speedup: the peer's time divided by pdplug's. Blue is faster, and orange is slower."


def read_table(page: str, heading: str) -> list[dict[str, str]]:
    """The rows of the first table under `heading`, each with its cells by their headers."""
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    table = re.search(r"^(\|.*\n)+", section, re.MULTILINE)
    if not table:
        raise ValueError(f"{PAGE.name} has no table under the heading {heading!r}")
    lines = table[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def speedup_of(row: dict[str, str], header: str) -> float:
    value = float(row[header])
    return 1 / value if header.startswith("Time ratio") else value


def x_of(speedup: float, column: int) -> int:
    clamped = min(max(speedup, TICKS[0]), TICKS[-1])
    offset = round(DOUBLING_WIDTH * math.log2(clamped / TICKS[0]))
    return LABEL_WIDTH + column * COLUMN_WIDTH + offset


def text(x: int, y: int, words: str, style: str = "") -> str:
    """A line of text in the row whose top is at `y`."""
    return f'<text x="{x}" y="{y + 14}" {style}>{escape(words)}</text>'


def draw_axis(caption: str, column: int, y: int, row_count: int) -> list[str]:
    """The caption, the ticks in the row below it, and their lines across the bars."""
    middle = 'text-anchor="middle"'
    shapes = [text(x_of(2, column), y, caption, middle)] if caption else []
    for tick in TICKS:
        x, colour = x_of(tick, column), GREY if tick == 1 else "#e4e4e4"
        line = f"M{x} {y + 2 * ROW_HEIGHT}v{row_count * ROW_HEIGHT}"
        shapes.append(text(x, y + ROW_HEIGHT, f"{tick:g}", f'{middle} fill="{GREY}"'))
        shapes.append(f'<path d="{line}" stroke="{colour}"/>')
    return shapes


def draw_bar(speedup: float, column: int, y: int) -> list[str]:
    start, end = sorted((x_of(1, column), x_of(speedup, column)))
    colour = FASTER if speedup >= 1 else SLOWER
    return [
        f'<rect x="{start}" y="{y + 3}" width="{end - start}" height="13" fill="{colour}"/>',
        text(end + 4, y, f"{speedup:.1f}" if speedup >= 2 else f"{speedup:.2f}"),
    ]


def draw_panel(panel: Panel, rows: list[dict[str, str]], y: int) -> list[str]:
    shapes = [text(MARGIN, y, panel.title, 'font-weight="bold"')]
    for column, caption in enumerate(panel.columns.values()):
        shapes += draw_axis(caption, column, y, len(rows))
    for index, row in enumerate(rows):
        top, label = y + (index + 2) * ROW_HEIGHT, next(iter(row.values()))
        shapes.append(text(LABEL_WIDTH - MARGIN, top, label, 'text-anchor="end"'))
        for column, header in enumerate(panel.columns):
            shapes += draw_bar(speedup_of(row, header), column, top)
        if "Peer" in row:
            peer = f"against {row['Peer']}"
            shapes.append(text(LABEL_WIDTH + COLUMN_WIDTH - MARGIN, top, peer, f'fill="{GREY}"'))
    return shapes


def draw_chart(page: str) -> str:
    shapes, y = [text(MARGIN, MARGIN, LEGEND)], MARGIN + 2 * ROW_HEIGHT
    for panel in PANELS:
        table = read_table(page, panel.heading)
        rows = [row for row in table if all(row[header] for header in panel.columns)]
        if rows:
            shapes += draw_panel(panel, rows, y)
            y += (len(rows) + 3) * ROW_HEIGHT
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="13">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, background, *shapes, "</svg>"])


if __name__ == "__main__":
    print(draw_chart(PAGE.read_text()))
