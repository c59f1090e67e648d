"""A small static chart as a Markdown image, for places that run no script.

A run draws a dozen of these per partition, so they are plain SVG: a plotting library takes longer
to import and to draw than most models take to train.
"""

import math
from base64 import b64encode
from collections.abc import Sequence
from html import escape

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

WIDTH, HEIGHT = 640, 280
LEFT, RIGHT, TOP, BOTTOM = 58, 624, 54, 252
# Five series of two points a bucket stay under 20 KB once encoded.
BUCKETS = 160
INK, MUTED, RULE = "#1c2430", "#5b6675", "#e3e7ec"
BLUE, ORANGE, PALE_BLUE = "#0072b2", "#d55e00", "#c4dff0"


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = MUTED) -> str:
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">'
        f"{_shown(words)}</text>"
    )


def image(title: str, marks: Sequence[str], legend: Sequence[tuple[str, str]] = ()) -> str:
    """The marks on a white card, which reads the same on a light page and a dark one."""
    keys, x = [], 16
    for name, colour in legend:
        keys.append(f'<rect x="{x}" y="33" width="10" height="10" rx="2" fill="{colour}"/>')
        keys.append(text(x + 14, 42, name))
        x += 32 + 6 * len(name)
    body = "".join(marks) or text(WIDTH / 2, HEIGHT / 2, "Nothing to show", "middle")
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="11" '
        f'stroke-linejoin="round"><rect width="{WIDTH}" height="{HEIGHT}" rx="6" fill="#fff"/>'
        f'<g font-size="13" font-weight="bold">{text(16, 22, title[:90], colour=INK)}</g>'
        f"{''.join(keys)}{body}</svg>"
    )
    # The title can hold a user's text, so the Markdown around the image has none of it.
    return f"![Figure](data:image/svg+xml;base64,{b64encode(svg.encode()).decode()})"


class Timeline:
    """Maps dates and values to the card. `days` counts from 1970 and is sorted."""

    def __init__(self, days: NDArray[np.int32], series: Sequence[Values]) -> None:
        values = np.concatenate(series)
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
        margin = 0.05 * max(high - low, 1e-4 * abs(high)) or 1.0
        self.low, self.high = float(low - margin), float(high + margin)
        self.days = days
        self.x = np.interp(days, [days[0] - 0.5, days[-1] + 0.5], [LEFT, RIGHT])

    def y(self, values: Values) -> Values:
        return BOTTOM - (values - self.low) / (self.high - self.low) * (BOTTOM - TOP)

    def axes(self, number_format: str = ",.6g") -> str:
        rough = (self.high - self.low) / 6
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * k for k in (1, 2, 5, 10) if unit * k >= rough)
        first, beyond = math.ceil(self.low / step), math.floor(self.high / step) + 1
        ticks = np.array([step * k for k in range(first, beyond)])
        marks = []
        for tick, y in zip(ticks, self.y(ticks), strict=True):
            marks.append(f'<path d="M{LEFT} {y:.0f}H{RIGHT}" stroke="{RULE}"/>')
            marks.append(text(LEFT - 6, y + 4, format(tick, number_format), "end"))
        last = len(self.days) - 1
        for row, anchor in {last // 2: "middle", 0: "start", last: "end"}.items():
            label = str(np.datetime64(int(self.days[row]), "D"))
            marks.append(text(self.x[row], BOTTOM + 17, label, anchor if last else "middle"))
        return "".join(marks)

    def line(self, values: Values, colour: str, width: float = 1.3) -> str:
        points = self._points(values, extremes(values))
        # The last step has no length, so that a lone point shows as a dot.
        return points and (
            f'<path d="M{points}h0" fill="none" stroke="{colour}" stroke-width="{width}" '
            'stroke-linecap="round"/>'
        )

    def band(self, lower: Values, upper: Values, colour: str) -> str:
        there = self._points(upper, extremes(upper))
        back = self._points(lower, extremes(lower)[::-1])
        return there and back and f'<path d="M{there} {back}Z" fill="{colour}"/>'

    def dots(self, values: Values, colour: str) -> str:
        y = self.y(values)
        steps = "".join(f"M{self.x[row]:.0f} {y[row]:.0f}h0" for row in extremes(values))
        return f'<path d="{steps}" stroke="{colour}" stroke-width="6" stroke-linecap="round"/>'

    def _points(self, values: Values, rows: NDArray[np.intp]) -> str:
        pairs = np.column_stack([self.x[rows], self.y(values[rows])])
        return " ".join(map(str, pairs.round().astype(int).ravel().tolist()))


def extremes(values: Values) -> NDArray[np.intp]:
    """The rows of a series to draw: its ends, and the lowest and highest of each bucket."""
    rows = np.flatnonzero(np.isfinite(values))
    if len(rows) <= 2 * BUCKETS:
        return rows
    size = -(-len(rows) // BUCKETS)
    buckets = np.pad(values[rows], (0, -len(rows) % size), mode="edge").reshape(-1, size)
    starts = size * np.arange(len(buckets))
    kept = np.r_[0, starts + buckets.argmin(1), starts + buckets.argmax(1), len(rows) - 1]
    return rows[np.unique(kept)]


def _shown(words: str) -> str:
    """XML has no way to write a control character."""
    return escape("".join(c if c.isprintable() else " " for c in words))
