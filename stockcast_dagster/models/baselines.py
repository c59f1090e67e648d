"""The forecasts that a model has to beat."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Choice, Fitted, Model, Origins, Task
from stockcast_dagster.settings import Target

BASELINES = ("naive", "drift", "close_anchored")
ANCHOR_DAYS = 22


def baseline_for(target: str) -> str:
    """The model that `relative_rmse` compares with."""
    return "naive" if target == "close" else "close_anchored"


@dataclass
class _Rule(Fitted):
    spec: str
    training_rows: int
    target: str

    def to_bytes(self) -> bytes:
        return pack(asdict(self))


@dataclass
class _LastValue(_Rule):
    growth: float

    def details(self) -> dict[str, Any]:
        return {"log_growth": self.growth}

    def predict(self, bars: Bars, origins: Origins) -> Floats:
        return bars.known(self.target)[origins] * float(np.exp(self.growth))


class Naive(Model):
    """The target's last value."""

    needs_logs: ClassVar[bool] = False

    def fit(self, bars: Bars, task: Task, choice: Choice) -> Fitted:
        return _LastValue("last value", len(bars), task.target, 0.0)

    def load(self, data: bytes) -> Fitted:
        return _LastValue(**unpack(data)[0])


class Drift(Naive):
    """The target's last value, grown by the mean training return."""

    needs_logs: ClassVar[bool] = True

    def fit(self, bars: Bars, task: Task, choice: Choice) -> Fitted:
        daily = float(np.diff(np.log(bars.known(task.target))).mean())
        return _LastValue(
            f"drift({daily:+.3%} a day)", len(bars), task.target, daily * task.horizon
        )


@dataclass
class _Anchored(_Rule):
    def predict(self, bars: Bars, origins: Origins) -> Floats:
        ratios = np.r_[
            np.full(ANCHOR_DAYS, np.nan), getattr(bars, self.target)[1:] / bars.close[:-1]
        ]
        windows = sliding_window_view(ratios, ANCHOR_DAYS)[origins]
        days = np.isfinite(windows).sum(axis=1)
        mean = np.where(days > 0, np.nansum(windows, axis=1) / np.maximum(days, 1), 1.0)
        return bars.close[origins] * mean


class CloseAnchored(Model):
    """The last close times the 22-day mean of the target over the close before it."""

    targets: ClassVar[tuple[Target, ...]] = ("high", "low")

    def fit(self, bars: Bars, task: Task, choice: Choice) -> Fitted:
        if len(bars) <= ANCHOR_DAYS:
            raise Skip(f"needs {ANCHOR_DAYS + 1} training bars, has {len(bars)}")
        return _Anchored(f"close x mean({ANCHOR_DAYS})", len(bars), task.target)

    def load(self, data: bytes) -> Fitted:
        return _Anchored(**unpack(data)[0])
