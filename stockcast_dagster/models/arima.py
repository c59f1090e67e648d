"""ARIMA on log prices, behind the model contract."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from stockcast_dagster.models.arima_fit import ArimaFit
from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Choice, Fitted, Model, Origins, Task
from stockcast_dagster.settings import Target

MAX_ORDER = 20


@dataclass
class FittedArima(Fitted):
    spec: str
    training_rows: int
    target: str
    horizon: int
    process: ArimaFit
    diagnose: Callable[[], dict[str, Any]]
    """The tests of its residuals. Only a stored fit is asked for them."""

    def details(self) -> dict[str, Any]:
        return {**asdict(self.process), **self.diagnose()}

    def predict(self, bars: Bars, origins: Origins) -> Floats:
        return np.exp(self.log_forecast(bars, origins))

    def log_forecast(self, bars: Bars, origins: Origins) -> Floats:
        """The log of the target at the task's horizon, from each origin."""
        return self.process.forecast(np.log(bars.known(self.target)), origins, self.horizon)

    def residuals(self, bars: Bars) -> Floats:
        """One-step log errors, one per bar. Row t uses nothing after t, and the first d are 0."""
        return self.process.residuals(np.log(bars.known(self.target)))

    def to_bytes(self) -> bytes:
        process = asdict(self.process)
        return pack(vars(self) | {"process": process, "diagnose": self.diagnose()})


class Arima(Model):
    """ARIMA with drift on log prices, of the order that ADF tests and a criterion pick."""

    version: ClassVar[int] = 4
    library: ClassVar[str] = "statsmodels"

    max_p: int = Field(10, ge=0, le=MAX_ORDER, description="Most autoregressive terms to try.")
    max_q: int = Field(10, ge=0, le=MAX_ORDER, description="Most moving-average terms to try.")
    criterion: Literal["aic", "bic", "hqic"] = Field("aic", description="What picks the order.")

    def choose(self, bars: Bars, target: Target, seed: int) -> Choice:
        from stockcast_dagster.models.arima_search import search

        found = search(np.log(bars.known(target)), self.max_p, self.max_q, self.criterion)
        return {
            "order": list(found.best.order),
            "params": list(found.best.params),
            "search": found.rows,
        }

    def fit(self, bars: Bars, task: Task, choice: Choice) -> FittedArima:
        from stockcast_dagster.models.arima_search import fit

        series = np.log(bars.known(task.target))
        p, d, q = choice["order"]
        start = ArimaFit.from_json(choice) if "params" in choice else None
        process = fit(series, (p, d, q), start)
        diagnose = cache(partial(process.diagnostics, series))
        return FittedArima(process.spec, len(bars), task.target, task.horizon, process, diagnose)

    def load(self, data: bytes) -> FittedArima:
        values = unpack(data)[0]
        process, tests = ArimaFit.from_json(values.pop("process")), values.pop("diagnose")
        return FittedArima(**values, process=process, diagnose=tests.copy)
