"""The charts of a comparison. Changes are drawn around zero, so that better and worse look equally large."""

from collections.abc import Sequence
from dataclasses import replace

from ..model.comparison import RATIOS, Change, Comparison
from . import scales, tables
from .drawing import Bars, Canvas, Chart, Pen, Plot

MOST_ROWS = 30
_PENS = {
    "worse": Pen("worse", "red", hatch="stripes"),
    "open": Pen("open", "amber", hatch="dots"),
    "within": Pen("within", "teal"),
    None: Pen("not judged", "grey"),
}


def change_charts(comparison: Comparison) -> list[Chart]:
    known = [each for each in comparison.changes if each.change is not None]
    relative = [each for each in known if each.metric in RATIOS and (each.metric == "p95" or not each.class_name)]
    shares = [each for each in known if each.metric not in RATIOS and (each.change or not each.class_name)]
    found: list[Chart] = []
    for title, axis, rows in (
        ("Change in latency", "Change (%)", relative),
        ("Change in shares", "Change (points)", shares),
    ):
        if any(each.change for each in rows) or (rows is relative and rows):
            title += " and knee" * any(each.metric == "knee_rps" for each in rows)
            canvas = _around_zero(f"change{len(found)}", axis, rows[:MOST_ROWS])
            found.append(Chart(title, canvas.svg(title), tables.changes(replace(comparison, changes=rows))))
    if comparison.blocks:
        found.append(Chart("p95 by block", _by_block(comparison).svg("p95 by block"), tables.blocks(comparison)))
    return found


def _around_zero(key: str, name: str, rows: Sequence[Change]) -> Canvas:
    # A wide interval may run off the chart, or it would flatten every change.
    changes = max(
        min((abs(each.allowed) for each in rows if each.allowed), default=0), *(abs(each.change or 0) for each in rows)
    )
    ends = max(abs(value or 0) for each in rows for value in (each.low, each.high))
    widest = 105 * max(changes, min(ends, 3 * changes), 0.001)
    axis = scales.spanning(name, -widest, widest)
    bars = Bars(key, [each.name.replace("share past the", "past") for each in rows], axis)
    ink = Pen("", "text")
    for row, each in enumerate(rows):
        change, y = 100 * (each.change or 0), bars.y(row)
        bars.bar(row, min(0, change), max(0, change), _PENS[each.outcome])
        if each.low is not None and each.high is not None:
            bars.line([(bars.x(100 * each.low), y), (bars.x(100 * each.high), y)], ink, 1.5)
            for end in filter(lambda end: axis.low <= end <= axis.high, (100 * each.low, 100 * each.high)):
                bars.line([(bars.x(end), y - 4), (bars.x(end), y + 4)], ink, 1.5)
        if each.allowed is not None and axis.low <= 100 * each.allowed <= axis.high:
            bars.line(
                [(bars.x(100 * each.allowed), y - 13), (bars.x(100 * each.allowed), y + 13)], Pen("", "red", "4 2")
            )
        bars.note(row, ", ".join(filter(None, (each.by(each.change or 0), each.outcome))))
    bars.line([(bars.x(0), 26), (bars.x(0), bars.bottom)], Pen("", "grey"), 1.5)
    keys = [Pen("interval", "text")] * any(each.interval for each in rows)
    bars.legend(bars.LEFT, keys + [Pen("allowed", "red", "4 2")] * any(each.allowed is not None for each in rows))
    return bars


def _by_block(comparison: Comparison) -> Canvas:
    values = [p95 for block in comparison.blocks for p95 in block if p95]
    plot = Plot("blocks", scales.numbered("Block", len(comparison.blocks)), scales.latency(values))
    pens = (Pen("baseline", "grey", "7 3", "square"), Pen("candidate", "blue", shape="circle"))
    for side, pen in enumerate(pens):
        points = [(index + 0.5, block[side]) for index, block in enumerate(comparison.blocks)]
        plot.series(points, pen)
        for at, p95 in points if len(points) <= 40 else ():
            plot.marker(plot.at(at, p95), pen)
    plot.legend(plot.LEFT, pens)
    return plot
