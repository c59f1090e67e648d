"""ARIMA, corrected by a network that learns its residuals.

Both parts work on moves divided by recent volatility. On raw returns a few days of a crash set
ARIMA's coefficients, and the network has too few rows to undo that.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from stockcast_dagster.models.arima import MAX_ORDER
from stockcast_dagster.models.arima_fit import ArimaFit
from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Choice, Fitted, Model, Origins, Task
from stockcast_dagster.models.inputs import SETTLING_BARS, Scale, lagged
from stockcast_dagster.models.learner import Regression, training_rows
from stockcast_dagster.models.networks import ArDnn
from stockcast_dagster.settings import Target


def _steadied(scale: Scale) -> Floats:
    """The running sum of the scaled moves: a log price whose volatility stays near 1."""
    moves = np.nan_to_num(scale.labels(1)[:-1])
    moves[:SETTLING_BARS] = 0
    return np.r_[0.0, np.cumsum(moves)]


def _linear_part(
    arima: ArimaFit, series: Floats, origins: Origins, horizon: int, lags: int
) -> tuple[Floats, Floats]:
    """ARIMA's forecast of each origin's label, and its last one-step residuals there."""
    labels = (arima.forecast(series, origins, horizon) - series[origins]) / np.sqrt(horizon)
    return labels, np.nan_to_num(lagged(arima.residuals(series), lags)[origins])


@dataclass
class _Corrected(Fitted):
    spec: str
    training_rows: int
    lags: int
    weight: float
    task: Task
    arima: ArimaFit
    network: Regression

    def details(self) -> dict[str, Any]:
        own = {"arima": asdict(self.arima), "lags": self.lags, "weight": self.weight}
        return own | self.network.details()

    def predict(self, bars: Bars, origins: Origins) -> Floats:
        scale, horizon = Scale.of(bars, self.task.target), self.task.horizon
        linear, residuals = _linear_part(self.arima, _steadied(scale), origins, horizon, self.lags)
        labels = self.weight * (linear + self.network.predict(residuals))
        return scale.prices(labels, origins, horizon)

    def to_bytes(self) -> bytes:
        values = {name: getattr(self, name) for name in ("spec", "training_rows", "lags", "weight")}
        return pack(
            values | {"task": asdict(self.task), "arima": asdict(self.arima)},
            network=np.frombuffer(self.network.to_bytes(), np.uint8),
        )


class ArimaDnn(Model):
    """ARIMA on volatility-scaled moves, plus a network that forecasts its residuals."""

    version: ClassVar[int] = 3
    library: ClassVar[str] = "keras"

    max_p: int = Field(
        default=3, ge=0, le=MAX_ORDER, description="Most autoregressive terms to try."
    )
    max_q: int = Field(
        default=3, ge=0, le=MAX_ORDER, description="Most moving-average terms to try."
    )
    criterion: Literal["aic", "bic", "hqic"] = Field(
        default="bic", description="What picks the order."
    )
    lags: int = Field(
        default=2, ge=1, le=260, strict=True, description="The residuals that it reads."
    )

    def choose(self, bars: Bars, target: Target, seed: int) -> Choice:
        from stockcast_dagster.models.arima_search import search

        scale = Scale.of(bars, target)
        training_rows(scale, self.lags, 1, None)  # Skips, with the network's needs as the reason.
        return asdict(search(_steadied(scale), self.max_p, self.max_q, self.criterion, d=1).best)

    def fit(self, bars: Bars, task: Task, choice: Choice) -> Fitted:
        from stockcast_dagster.models.arima_search import fit

        scale = Scale.of(bars, task.target)
        origins, y = training_rows(scale, self.lags, task.horizon, None)
        series, chosen = _steadied(scale), ArimaFit.from_json(choice)
        arima = fit(series, chosen.order, chosen)
        linear, residuals = _linear_part(arima, series, origins, task.horizon, self.lags)
        # `identity` leaves out ArDnn's defaults: raise `version` when they change.
        dnn = ArDnn()
        network = dnn.estimator(task.horizon).fit(residuals, y - linear, task.seed)
        spec = f"{arima.spec} + DNN({self.lags},3,10)"
        weight = dnn.weight(len(y) / task.horizon)
        return _Corrected(spec, len(y), self.lags, weight, task, arima, network)

    def load(self, data: bytes) -> Fitted:
        values, arrays = unpack(data)
        task, arima = Task(**values.pop("task")), ArimaFit.from_json(values.pop("arima"))
        network = ArDnn().estimator(task.horizon).load(arrays["network"].tobytes())
        return _Corrected(**values, task=task, arima=arima, network=network)
