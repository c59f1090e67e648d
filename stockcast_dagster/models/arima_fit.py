"""An ARIMA with its parameters set: forecasts, residuals and diagnostics, through statsmodels."""

from __future__ import annotations

from dataclasses import dataclass
from math import factorial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockcast_dagster.models.bars import Floats

Order = tuple[int, int, int]
LJUNG_BOX_FREEDOM = 10


@dataclass(frozen=True)
class ArimaFit:
    """ARIMA with drift, for a series in any units. Each method takes the series to run over.

    `params` are those of statsmodels' `ARIMA(series, order=order, trend=[0] * d + [1])`: the
    trend's coefficient, the AR terms, the MA terms and the innovations' variance.
    """

    order: Order
    params: tuple[float, ...]

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> ArimaFit:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        p, d, q = values["order"]
        return cls((p, d, q), tuple(values["params"]))

    @property
    def spec(self) -> str:
        return "ARIMA({},{},{})".format(*self.order)

    def forecast(self, series: Floats, origins: NDArray[np.int64], horizon: int = 1) -> Floats:
        """The value `horizon` steps after each origin, from the series up to that origin."""
        return self._paths(series, origins, horizon)[-1]

    def long_forecast(self, series: Floats, steps: int) -> Floats:
        """The `steps` values that follow the series, all forecast from its end."""
        return self._paths(series, np.array([len(series) - 1]), steps)[:, 0]

    def residuals(self, series: Floats) -> Floats:
        """Each value less its forecast from the row before. The first d, with none, are zero."""
        d, expected = self.order[1], self._filter(series).predicted_state[0, :-1]
        errors = np.diff(series, d) - self._mean - np.sqrt(self.params[-1]) * expected
        return np.concatenate([np.zeros(d), errors])

    def diagnostics(self, series: Floats) -> dict[str, Any]:
        """Ljung-Box and Jarque-Bera tests of the residuals. A small p-value is a poor fit."""
        from scipy.stats import chi2
        from statsmodels.stats.stattools import jarque_bera
        from statsmodels.tsa.stattools import acf, q_stat

        p, d, q = self.order
        residuals = self.residuals(series)[d:]
        lags = min(p + q + LJUNG_BOX_FREEDOM, len(residuals) - 1)
        statistic = q_stat(acf(residuals, nlags=lags)[1:], len(residuals))[0][-1]
        normality = jarque_bera(residuals / residuals.std())
        return {
            "ljung_box_lags": lags,
            "ljung_box_statistic": float(statistic),
            "ljung_box_p": float(chi2.sf(statistic, lags - p - q)),
            "jarque_bera_statistic": float(normality[0]),
            "jarque_bera_p": float(normality[1]),
        }

    @property
    def _mean(self) -> float:
        """The mean of the differenced series."""
        return self.params[0] * factorial(self.order[1])

    def _filter(self, series: Floats) -> Any:
        """One Kalman pass over the differences, in units of the innovations' deviation.

        statsmodels' diffuse prior for a level, and its test for a steady state, are absolute
        numbers. This form needs no such prior, and gives the same result in any units.
        """
        from statsmodels.tsa.arima.model import ARIMA
        from statsmodels.tsa.statespace import kalman_filter as kalman

        p, d, q = self.order
        standard = (np.diff(series, d) - self._mean) / np.sqrt(self.params[-1])
        model = ARIMA(standard, order=(p, 0, q), trend="n")
        unused = (
            kalman.MEMORY_CONSERVE & ~kalman.MEMORY_NO_PREDICTED_MEAN | kalman.MEMORY_NO_FORECAST
        )
        return model.filter([*self.params[1:-1], 1.0], return_ssm=True, conserve_memory=unused)

    def _paths(self, series: Floats, origins: NDArray[np.int64], steps: int) -> Floats:
        """Forecasts with a row per step and a column per origin."""
        d = self.order[1]
        if len(origins) == 0:
            return np.empty((steps, 0))
        if origins.min() < d - 1:
            raise ValueError(f"{self.spec} needs {d} values to forecast from")
        result = self._filter(series[: max(origins.max(), d) + 1])
        states = result.predicted_state[:, origins + 1 - d]
        paths = np.empty((steps, len(origins)))
        for step in range(steps):
            paths[step] = states[0]
            states = result.transition[:, :, 0] @ states
        paths = self._mean + np.sqrt(self.params[-1]) * paths
        for level in reversed(range(d)):
            paths = np.diff(series, level)[origins - level] + paths.cumsum(axis=0)
        return paths
