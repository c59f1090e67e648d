"""The high and the low, from the last close and a forecast of the day's range."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Choice, Fitted, Model, Origins, Task
from stockcast_dagster.models.smoothing import previous, smooth
from stockcast_dagster.models.volatility.har_inputs import Inputs, har_inputs
from stockcast_dagster.models.volatility.realized import Days, Scale, measure, training_scale
from stockcast_dagster.models.volatility.regression import predict_parts, regress
from stockcast_dagster.settings import Target

MIN_ROWS = 20
# Per HAR input: its typical coefficient for the log range, and the penalty for leaving it.
COEFFICIENTS = {
    "constant": (0.2, 1),
    "range_today": (0.05, 200),
    "range_days": (0.18, 200),
    "realized_week": (0.07, 200),
    "realized_month": (0.17, 200),
    "direction": (-0.14, 200),
}
# A random walk reaches half its range each way, whatever today's move. That counts as this many
# days of evidence on the reach.
EVEN_DAYS = 1000
FLAT_DECAY = 0.9


@dataclass
class _FittedRange(Fitted):
    spec: str
    training_rows: int
    side: int
    """1 for the high, -1 for the low."""
    reach: float
    """The share of the range that lies between the last close and the target."""
    momentum: float
    """What a rise of one whole range today adds to that share."""
    scale: Scale
    params: Floats

    def details(self) -> dict[str, Any]:
        coefficients = dict(zip(COEFFICIENTS, self.params.tolist(), strict=True))
        return {"reach": self.reach, "momentum": self.momentum, "coefficients": coefficients}

    def predict(self, bars: Bars, origins: Origins) -> Floats:
        days = measure(bars, self.scale)
        ranges = _log_ranges(har_inputs(days), self.params)
        # Neither crosses the close, so the low and the high cannot cross, though fitted apart.
        shares = np.maximum(self.reach + self.momentum * _moves(days, ranges), 0)
        return (bars.close * np.exp(self.side * shares * ranges * _ranging(bars)))[origins]

    def to_bytes(self) -> bytes:
        values = asdict(self)
        params = values.pop("params")
        return pack(values, params=params)


class Range(Model):
    """The last close, moved up for the high or down for the low by a forecast of volatility."""

    version: ClassVar[int] = 2
    targets: ClassVar[tuple[Target, ...]] = ("high", "low")

    def fit(self, bars: Bars, task: Task, choice: Choice) -> Fitted:
        days, ahead = measure(bars, training_scale(bars)), task.horizon
        ranged = ~np.isnan(days.log_range) & (np.arange(len(bars)) >= ahead)
        rows = int(ranged.sum())
        if rows < MIN_ROWS:
            raise Skip(
                f"needs {MIN_ROWS} training days with a high above the low at horizon {ahead}, "
                f"has {rows}"
            )
        inputs = har_inputs(days)
        outcomes = days.log_range[ahead:] / np.sqrt(inputs.level[:-ahead])
        params = regress(_parts(inputs), outcomes, *np.array(list(COEFFICIENTS.values())).T)

        side = 1 if task.target == "high" else -1
        ranges = _log_ranges(inputs, params)
        reached = side * np.log(getattr(bars, task.target)[ranged] / previous(bars.close)[ranged])
        # An undeclared split is a move of dozens of ranges.
        shares = np.clip(reached / previous(ranges, rows=ahead)[ranged], -5, 5)
        reach = float(shares.sum() + EVEN_DAYS / 2) / (rows + EVEN_DAYS)
        moves = previous(_moves(days, ranges), rows=ahead)[ranged]
        momentum = float(moves @ (shares - reach) / (moves @ moves + EVEN_DAYS / 2))
        spec = f"close {side * reach:+.2f} x range"
        return _FittedRange(spec, rows, side, reach, momentum, days.scale, params)

    def load(self, data: bytes) -> Fitted:
        values, arrays = unpack(data)
        return _FittedRange(scale=Scale(**values.pop("scale")), params=arrays["params"], **values)


def _parts(inputs: Inputs) -> list[Floats]:
    return [np.array([inputs.ordinary[name] for name in COEFFICIENTS])]


def _log_ranges(inputs: Inputs, params: Floats) -> Floats:
    return np.sqrt(inputs.level) * predict_parts(_parts(inputs), params)[0]


def _ranging(bars: Bars) -> Floats:
    """The recent share of days with a range. The fit sees only those, and a thin market has few."""
    width = bars.high - bars.low
    return 1 - smooth(np.where(np.isnan(width), np.nan, width <= 0), FLAT_DECAY, 0.0)


def _moves(days: Days, ranges: Floats) -> Floats:
    """Each day's return, in forecast ranges."""
    return np.nan_to_num(np.clip(days.returns / ranges, -2, 2))
