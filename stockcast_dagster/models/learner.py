"""Supervised models: inputs and labels from `inputs`, and an estimator that sees only arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Choice, Fitted, Model, Origins, Task
from stockcast_dagster.models.inputs import SETTLING_BARS, Inputs, Scale
from stockcast_dagster.settings import Target

MIN_ROWS = 40
VALIDATION_FRACTION = 0.25


class Regression(ABC):
    """An estimator's fit."""

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """One value per row of `x`, whatever the other rows hold."""

    def details(self) -> dict[str, Any]:
        """Diagnostics that convert to JSON. `importances` is a list with one entry per input."""
        return {}

    @abstractmethod
    def to_bytes(self) -> bytes:
        """What `Estimator.load` reads, in a format that runs no code when it is loaded."""


class Estimator(ABC):
    """A way to learn labels from rows. It knows nothing of prices, so it serves any protocol."""

    @abstractmethod
    def fit(self, x: Floats, y: Floats, seed: int) -> Regression:
        """Learn from finite rows, oldest first. The same arguments must give the same fit."""

    @abstractmethod
    def load(self, data: bytes) -> Regression:
        """The inverse of `Regression.to_bytes`."""


@dataclass(frozen=True)
class _Columns:
    """The inputs that a fit uses, and what stands in for each on a day that lacks it."""

    kept: list[int]
    fill: list[float]

    @classmethod
    def of(cls, rows: Floats) -> _Columns:
        columns = rows.reshape(-1, rows.shape[-1]).T
        known = [np.sort(column[np.isfinite(column)]) for column in columns]
        kept = [k for k, values in enumerate(known) if len(values) >= columns.shape[1] / 2]
        if not kept:
            raise Skip("most training bars lack its inputs")
        return cls(kept, [_middle(known[k]) for k in kept])

    def select(self, rows: Floats) -> Floats:
        rows = rows[..., self.kept]
        return np.ascontiguousarray(np.where(np.isnan(rows), self.fill, rows))


def _middle(ascending: Floats) -> float:
    return float(ascending[len(ascending) // 2] + ascending[(len(ascending) - 1) // 2]) / 2


def training_rows(
    scale: Scale, history: int, horizon: int, latest: int | None
) -> tuple[Origins, Floats]:
    """The origins that can be learned from, or the `latest` of them, and their labels."""
    first = max(SETTLING_BARS, history)
    if len(scale.bars) < (needed := first + MIN_ROWS + horizon):
        raise Skip(f"needs {needed} training bars, has {len(scale.bars)}")
    if not scale.volatility.any():
        raise Skip("the close never moves in the training bars")
    labels = scale.labels(horizon)
    origins = first + np.flatnonzero(np.isfinite(labels[first:]))
    if len(origins) < MIN_ROWS:
        raise Skip(
            f"needs {MIN_ROWS} training bars with a {scale.target} after the close first moves, "
            f"has {len(origins)}"
        )
    origins = origins[-latest:] if latest else origins
    return origins, labels[origins]


@dataclass
class _Learned(Fitted):
    spec: str
    training_rows: int
    weight: float
    task: Task
    inputs: Inputs
    columns: _Columns
    regression: Regression

    def details(self) -> dict[str, Any]:
        names = [self.inputs.names()[column] for column in self.columns.kept]
        details: dict[str, Any] = {**asdict(self.inputs), "inputs": names, "weight": self.weight}
        details |= self.regression.details()
        if "importances" in details:
            details["importances"] = dict(zip(names, details["importances"], strict=True))
        return details

    def predict(self, bars: Bars, origins: Origins) -> Floats:
        scale = Scale.of(bars, self.task.target)
        labels = self.regression.predict(self.columns.select(self.inputs.rows(scale)[origins]))
        return scale.prices(
            self.weight * np.asarray(labels, np.float64), origins, self.task.horizon
        )

    def to_bytes(self) -> bytes:
        values = {name: asdict(getattr(self, name)) for name in ("task", "inputs", "columns")}
        return pack(
            values | {name: getattr(self, name) for name in ("spec", "training_rows", "weight")},
            regression=np.frombuffer(self.regression.to_bytes(), np.uint8),
        )


class Learner(Model):
    """A model that regresses the scaled log of the target over the last close on its inputs."""

    version: ClassVar[int] = 3

    @abstractmethod
    def candidates(self) -> Sequence[Inputs]:
        """The inputs to choose among, simplest first."""

    @abstractmethod
    def estimator(self, horizon: int) -> Estimator:
        """What learns the labels. Those of rows less than `horizon` apart overlap."""

    @abstractmethod
    def spec(self, inputs: Inputs) -> str:
        """Its form in a few characters, such as `AR-RF(2)`."""

    def scout(self) -> Estimator:
        """What compares the candidates. Override it with something cheaper."""
        return self.estimator(1)

    def latest_rows(self) -> int | None:
        """The most rows to learn from, for an estimator whose cost grows faster than they do."""
        return None

    def weight(self, labels: float) -> float:
        """What forecast moves are multiplied by, given the labels learned that do not overlap."""
        return 1.0

    def choose(self, bars: Bars, target: Target, seed: int) -> Choice:
        """The candidate with the least squared error on the window's last quarter."""
        candidates = self.candidates()
        if len(candidates) == 1:
            return {"inputs": asdict(candidates[0])}
        scale = Scale.of(bars, target)
        history = max(inputs.history for inputs in candidates)
        origins, y = training_rows(scale, history, 1, self.latest_rows())
        cut = len(y) - int(len(y) * VALIDATION_FRACTION)
        losses = []
        for inputs in candidates:
            rows = inputs.rows(scale)[origins]
            x = _Columns.of(rows[:cut]).select(rows)
            errors = self.scout().fit(x[:cut], y[:cut], seed).predict(x[cut:]) - y[cut:]
            losses.append(float(np.mean(errors**2)))
        return {
            "inputs": asdict(candidates[int(np.nanargmin(losses))]),
            "candidates": [
                asdict(inputs) | {"validation_loss": loss if np.isfinite(loss) else None}
                for inputs, loss in zip(candidates, losses, strict=True)
            ],
        }

    def fit(self, bars: Bars, task: Task, choice: Choice) -> Fitted:
        inputs = self._candidate(choice["inputs"])
        scale = Scale.of(bars, task.target)
        origins, y = training_rows(scale, inputs.history, task.horizon, self.latest_rows())
        rows = inputs.rows(scale)[origins]
        columns = _Columns.of(rows)
        regression = self.estimator(task.horizon).fit(columns.select(rows), y, task.seed)
        weight = self.weight(len(y) / task.horizon)
        return _Learned(self.spec(inputs), len(y), weight, task, inputs, columns, regression)

    def load(self, data: bytes) -> Fitted:
        values, arrays = unpack(data)
        task = Task(**values["task"])
        return _Learned(
            values["spec"],
            values["training_rows"],
            values["weight"],
            task,
            self._candidate(values["inputs"]),
            _Columns(**values["columns"]),
            self.estimator(task.horizon).load(arrays["regression"].tobytes()),
        )

    def _candidate(self, fields: dict[str, Any]) -> Inputs:
        for inputs in self.candidates():
            if asdict(inputs) == fields:
                return inputs
        raise ValueError(f"its settings do not allow the inputs {fields}")


class ShrunkLearner(Learner):
    """A learner whose forecasts stay nearer to the baseline the less it had to learn from."""

    prior_rows: int = Field(
        200,
        ge=0,
        strict=True,
        description="At this many independent labels its forecast moves are halved; 0 is off.",
    )

    def weight(self, labels: float) -> float:
        return labels / (labels + self.prior_rows)
