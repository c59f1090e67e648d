"""The high and the low, from the last close and a forecast of the day's range."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Choice, Fitted, Model, Origins, Task
from stockcast_dagster.models.volatility import har
from stockcast_dagster.models.volatility.realized import Scale, measure, training_scale
from stockcast_dagster.models.volatility.smoothing import previous
from stockcast_dagster.settings import Target

MIN_ROWS = 20


@dataclass
class _FittedRange(Fitted):
    spec: str
    training_rows: int
    reach: float
    """The target's log distance from the close, in forecast volatilities. Negative for the low."""
    scale: Scale
    params: Floats

    def details(self) -> dict[str, Any]:
        return {"reach": self.reach}

    def predict(self, bars: Bars, origins: Origins) -> Floats:
        variance = har.predict(har.inputs(measure(bars, self.scale)), self.params)
        return bars.close[origins] * np.exp(self.reach * np.sqrt(variance[origins]))

    def to_bytes(self) -> bytes:
        values = asdict(self)
        params = values.pop("params")
        return pack(values, params=params)


class Range(Model):
    """The last close, moved up for the high or down for the low by the forecast volatility."""

    targets: ClassVar[tuple[Target, ...]] = ("high", "low")

    def fit(self, bars: Bars, task: Task, choice: Choice) -> Fitted:
        days = measure(bars, training_scale(bars))
        inputs = har.inputs(days)
        params = har.fit(days, inputs, len(bars))
        volatility = previous(np.sqrt(har.predict(inputs, params)), rows=task.horizon)
        reaches = np.log(getattr(bars, task.target) / previous(bars.close)) / volatility
        reaches = reaches[~np.isnan(reaches)]
        if len(reaches) < MIN_ROWS:
            raise Skip(f"needs {MIN_ROWS} training days with a {task.target}, has {len(reaches)}")
        reach = (max if task.target == "high" else min)(float(reaches.mean()), 0.0)
        return _FittedRange(f"close {reach:+.2f} sigma", len(reaches), reach, days.scale, params)

    def load(self, data: bytes) -> Fitted:
        values, arrays = unpack(data)
        return _FittedRange(**values | {"scale": Scale(**values["scale"])}, **arrays)
