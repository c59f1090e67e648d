"""The high and the low, from the last close and a forecast of the day's range."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Choice, Fitted, Model, Origins, Task
from stockcast_dagster.models.volatility.har_inputs import Inputs, har_inputs
from stockcast_dagster.models.volatility.realized import Scale, measure, training_scale
from stockcast_dagster.models.volatility.regression import predict_parts, regress
from stockcast_dagster.models.volatility.smoothing import previous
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
# A walk without drift reaches half its range each way. That counts as this many days of evidence.
EVEN_DAYS = 1000


@dataclass
class _FittedRange(Fitted):
    spec: str
    training_rows: int
    reach: float
    """The share of the range from the close to the target: at least 0 for the high, at most 0 for
    the low. So the two never cross, though they are fitted apart."""
    scale: Scale
    params: Floats

    def details(self) -> dict[str, Any]:
        coefficients = dict(zip(COEFFICIENTS, self.params.tolist(), strict=True))
        return {"reach": self.reach, "coefficients": coefficients}

    def predict(self, bars: Bars, origins: Origins) -> Floats:
        ranges = _log_ranges(har_inputs(measure(bars, self.scale)), self.params)
        return bars.close[origins] * np.exp(self.reach * ranges[origins])

    def to_bytes(self) -> bytes:
        values = asdict(self)
        params = values.pop("params")
        return pack(values, params=params)


class Range(Model):
    """The last close, moved up for the high or down for the low by a forecast of volatility."""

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
        moves = side * np.log(getattr(bars, task.target)[ranged] / previous(bars.close)[ranged])
        shares = moves / previous(_log_ranges(inputs, params), rows=ahead)[ranged]
        # An undeclared split is a move of dozens of ranges.
        share = (np.clip(shares, -5, 5).sum() + EVEN_DAYS / 2) / (rows + EVEN_DAYS)
        reach = side * max(float(share), 0.0)
        return _FittedRange(f"close {reach:+.2f} x range", rows, reach, days.scale, params)

    def load(self, data: bytes) -> Fitted:
        values, arrays = unpack(data)
        return _FittedRange(scale=Scale(**values.pop("scale")), params=arrays["params"], **values)


def _parts(inputs: Inputs) -> list[Floats]:
    return [np.array([inputs.ordinary[name] for name in COEFFICIENTS])]


def _log_ranges(inputs: Inputs, params: Floats) -> Floats:
    return np.sqrt(inputs.level) * predict_parts(_parts(inputs), params)[0]
