"""How a published study is described: its periods, its methods, its figures and its claims."""

from __future__ import annotations

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Origins
from stockcast_dagster.periods import Split
from stockcast_dagster.settings import Settings, Target

PUBLISHED, WALK_FORWARD = "published", "walk_forward"
PROTOCOLS = {PUBLISHED: "Published protocol", WALK_FORWARD: "Walk forward"}

# A reproduction is the same in every home, so it takes no model, fold or seed from the settings.
DEFAULTS = Settings()
ONE_SEED = (DEFAULTS.seed,)
FIVE_SEEDS = tuple(range(DEFAULTS.seed, DEFAULTS.seed + 5))


class Window(NamedTuple):
    """A period as the study had it."""

    start: dt.date
    end: dt.date
    bars: int
    test_bars: int
    arima_order: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Sample:
    """Our bars in a window. The last `test_bars` are tested, however many come before them."""

    window: Window
    bars: Bars
    target: Target

    @property
    def prices(self) -> Floats:
        return self.bars.known(self.target)

    @property
    def train_end(self) -> int:
        return len(self.bars) - self.window.test_bars

    @property
    def test_rows(self) -> Origins:
        return np.arange(self.train_end, len(self.bars))

    @property
    def split(self) -> Split:
        return Split.even(self.train_end, len(self.bars), DEFAULTS.folds)


@dataclass(frozen=True)
class Run:
    """One method's test, with one seed."""

    spec: str
    rows: Origins
    """The bars tested, ascending."""
    forecast: Floats
    measures: dict[str, float | None]
    details: dict[str, Any] = field(default_factory=dict)
    """A network's `weights`; ARIMA's `order`, `search` and residual diagnostics."""


class Method(ABC):
    """A model with its inputs and split. It runs on a worker."""

    @property
    def seeds(self) -> tuple[int, ...]:
        return ONE_SEED

    @abstractmethod
    def run(self, sample: Sample, seed: int) -> Run: ...


@dataclass(frozen=True)
class Result:
    """One method's runs over its seeds."""

    runs: list[Run]

    def median(self, measure: str) -> float | None:
        values = self._values(measure)
        return float(np.median(values)) if values else None

    def extremes(self, measure: str) -> tuple[float, float] | tuple[None, None]:
        values = self._values(measure)
        return (min(values), max(values)) if values and len(self.runs) > 1 else (None, None)

    @property
    def rmse(self) -> float:
        median = self.median("rmse")
        return np.inf if median is None else median

    @property
    def typical(self) -> Run:
        """The run with the median RMSE."""
        ranked = sorted(self.runs, key=lambda run: run.measures["rmse"] or 0.0)
        return ranked[len(ranked) // 2]

    def _values(self, measure: str) -> list[float]:
        return [value for run in self.runs if (value := run.measures.get(measure)) is not None]


@dataclass(frozen=True)
class Trial:
    """One period under one protocol."""

    protocol: str
    sample: Sample
    results: dict[str, Result]
    unit_roots: dict[str, dict[str, Any]]
    """The ADF `statistic` and `p_value` of the `level` and of the `difference`."""


class Finding(NamedTuple):
    holds: bool | None
    evidence: str


class Claim(NamedTuple):
    """It holds if `test` holds in each of its periods."""

    text: str
    periods: tuple[str, ...]
    test: Callable[[Trial], Finding]


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    citation: str
    reading: str
    """The published protocol in words, as we understand it."""
    target: Target
    windows: Mapping[str, Window]
    methods: Mapping[str, Mapping[str, Method]]
    """By protocol and model."""
    measures: tuple[str, ...]
    """Those that the study reports."""
    figures: Mapping[tuple[str, str], Mapping[str, float]]
    """What it published, by period, model and measure."""
    claims: tuple[Claim, ...]
    picked_on_test: tuple[str, ...] = ()
    """Models whose published result is that of their variant with the lowest test RMSE."""
