"""What a forecasting model is, built-in or not."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import PrivateAttr

from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.settings import Section, Target

Origins = NDArray[np.int64]
# The lags or orders that a model picked, and the evidence for them. It must convert to JSON.
Choice = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """What one fit is to forecast."""

    target: Target = "close"
    horizon: int = 1
    seed: int = 42


class Fitted(ABC):
    """A model with its parameters set."""

    spec: str
    """Its form in a few characters, such as `ARIMA(3,1,5)`."""

    training_rows: int
    """The rows that it learned from."""

    def details(self) -> dict[str, Any]:
        """Diagnostics for `models.params`, such as a training loss. They must convert to JSON."""
        return {}

    @abstractmethod
    def predict(self, bars: Bars, origins: Origins) -> Floats:
        """One price per origin, for the task's horizon, without refitting.

        `bars` starts with the bars that it was fitted on, and `origins` are ascending rows of it.
        The forecast from row t may use nothing after row t.
        """

    @abstractmethod
    def to_bytes(self) -> bytes:
        """What `Model.load` reads, in a format that runs no code when it is loaded."""


class Model(Section, ABC):
    """A model's specification. Its fields are its settings under `[model.NAME]`.

    The first line of its docstring describes it to users. Its methods raise `Skip` when the bars
    do not allow it. Import heavy libraries inside them: every command loads every model's class.
    """

    version: ClassVar[int] = 1
    """Raise it when the same bars and settings would give other forecasts."""

    library: ClassVar[str] = "numpy"
    """The library that does the work, shown as the asset's kind."""

    targets: ClassVar[tuple[Target, ...]] = ("close", "high", "low")

    needs_logs: ClassVar[bool] = True
    """Whether to skip it when a price is at or below zero."""

    _provenance: str = PrivateAttr("")
    """For a user's model, the version of its package and code. The registry sets it."""

    def choose(self, bars: Bars, target: Target, seed: int) -> Choice:
        """Pick lags or orders from the first training window, once for all fits and horizons."""
        return {}

    @abstractmethod
    def fit(self, bars: Bars, task: Task, choice: Choice) -> Fitted:
        """Learn from all of `bars`. The same arguments must give the same fit."""

    @abstractmethod
    def load(self, data: bytes) -> Fitted:
        """The inverse of `Fitted.to_bytes`."""

    def identity(self) -> str:
        """Text that changes whenever stored fits of this model become stale."""
        parts = (type(self).__qualname__, self.version, self.model_dump_json(), self._provenance)
        return " ".join(map(str, parts)).rstrip()

    def description(self) -> str:
        return (type(self).__doc__ or type(self).__name__).strip().splitlines()[0]
