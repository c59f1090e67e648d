"""Augmented Dickey-Fuller tests, and the number of differences that they call for."""

from __future__ import annotations

from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stockcast_dagster.models.bars import Floats

# One random walk in twenty passes for stationary at 5%, and is then forecast to revert.
LEVEL_SIGNIFICANCE = 0.01
LATER_SIGNIFICANCE = 0.05
DIFFERENCE_SIGNIFICANCE = 0.05
# On fewer values the test of levels rejects several times too often, and the forecast then stays
# at the window's mean while the price walks away.
MIN_LEVELS = 125
# Variation below this share of a series' size is rounding error.
ROUNDING = 1e-11


class UnitRootTest(NamedTuple):
    statistic: float | None = None
    p_value: float | None = None

    def rejects(self, significance: float) -> bool:
        return self.p_value is not None and self.p_value < significance


def stationarity(close: Floats) -> list[dict[str, Any]]:
    """The rows of the table `stationarity`: a test of the closes, and one of their changes."""
    changes = adf(np.diff(close)) if varies(close, 1) else UnitRootTest()
    return [
        {"series": "level", **adf(close)._asdict()},
        {"series": "difference", **changes._asdict()},
    ]


def differences_needed(series: Floats) -> int:
    """ARIMA's d: 0, 1 or 2.

    On a short window the test often fails to reject for want of data, so a second difference must
    also lower the variance. One difference too many doubles it.
    """
    # ADF rejects too often when a window opens with a crash, so its later half must agree.
    if (
        len(series) >= MIN_LEVELS
        and adf(series).rejects(LEVEL_SIGNIFICANCE)
        and adf(series[len(series) // 2 :]).rejects(LATER_SIGNIFICANCE)
    ):
        return 0
    changes = np.diff(series)
    if not varies(series, 2) or np.diff(changes).var() >= changes.var():
        return 1
    return 1 if adf(changes).rejects(DIFFERENCE_SIGNIFICANCE) else 2


def varies(series: Floats, d: int = 0) -> bool:
    """Whether anything but rounding error is left after `d` differences and the mean."""
    return len(series) > d + 1 and bool(np.diff(series, d).std() > ROUNDING * np.abs(series).max())


def adf(series: Floats) -> UnitRootTest:
    """What statsmodels' `adfuller(series)` gives, or no result where that has no answer."""
    from statsmodels.tsa.adfvalues import mackinnonp

    if not varies(series, 1):
        return UnitRootTest()
    # The statistic does not depend on units, but the test of rank does.
    standard = (series - series.mean()) / series.std()
    lags = _lags_by_aic(standard)
    if lags is None:
        return UnitRootTest()
    triangle = _regression(standard, lags)
    level = np.linalg.inv(triangle[:-1, :-1])[1]
    deviation = abs(triangle[-1, -1]) / sqrt(len(series) - 2 * lags - 3)
    statistic = float(level @ triangle[:-1, -1] / (deviation * np.linalg.norm(level)))
    return UnitRootTest(statistic, float(mackinnonp(statistic)))


def _regression(series: Floats, lags: int) -> Floats:
    """The R of the QR of a constant, the last level, `lags` earlier changes and the change."""
    changes = sliding_window_view(np.diff(series), lags + 1)[:, ::-1]
    columns = [np.ones(len(changes)), series[lags:-1], changes[:, 1:].T, changes[:, 0]]
    return np.asarray(np.linalg.qr(np.vstack(columns).T, mode="r"))


def _lags_by_aic(series: Floats) -> int | None:
    """The lag that `adfuller` picks. Its regressions are nested, so one QR scores them all."""
    most = min(ceil(12 * (len(series) / 100) ** 0.25), len(series) // 2 - 2)
    if most < 0:
        return None
    triangle, rows = _regression(series, most), len(series) - most - 1
    squares = np.cumsum(triangle[::-1, -1] ** 2)[::-1][2:]
    # A lag is of use until a regressor repeats the earlier ones, or they leave no error.
    independent = np.abs(np.diag(triangle))[1:-1] > ROUNDING * np.sqrt(rows)
    usable = int(np.cumprod(independent).sum())
    if usable == 0 or squares[usable - 1] <= ROUNDING**2 * rows:
        return None
    return int(np.argmin(rows * np.log(squares[:usable]) + 2 * np.arange(usable)))
