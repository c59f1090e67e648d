"""Value at risk and expected shortfall at 99%, and the tests of their breaches."""

from __future__ import annotations

from math import erfc, log, sqrt

import numpy as np
from numpy.typing import NDArray

from stockcast_dagster.evaluation.calibration import (
    adapt,
    correction,
    ranked_history,
    typical_shocks,
)
from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.smoothing import previous

TAIL = 0.01
# Typical shocks that pad the history, so that a short one has a tail.
PADDING = 250


def value_at_risk(returns: Floats, variance: Floats, first: int) -> tuple[Floats, Floats]:
    """Value at risk and expected shortfall from each row from `first` on, as log returns.

    This is filtered historical simulation: the 1% quantile of the past returns, each divided by
    the volatility forecast for it, and their mean up to there, times today's forecast.
    """
    volatility = np.sqrt(variance * correction(variance, returns))
    shocks = returns / previous(volatility)
    tails = []
    for ranked in ranked_history(shocks, first, typical_shocks(PADDING)):
        worst = ranked[: round(TAIL * (len(ranked) + 1))]
        tails.append((worst[-1], sum(worst) / len(worst)))
    quantile, shortfall = np.transpose(tails)
    adapted = -adapt((-quantile).tolist(), -shocks[first:], TAIL, 1)
    return adapted * volatility[first:], adapted * volatility[first:] * shortfall / quantile


def kupiec(breaches: NDArray[np.bool_]) -> float | None:
    """The p-value of Kupiec's likelihood ratio test that 1% of days are breaches."""
    if not len(breaches):
        return None
    count = int(breaches.sum())
    expected = count * log(TAIL) + (len(breaches) - count) * log(1 - TAIL)
    return _p_value(_best_log_likelihood(breaches) - expected)


def christoffersen(breaches: NDArray[np.bool_]) -> float | None:
    """The p-value of Christoffersen's test that a breach is no likelier the day after another.

    It is undefined unless some day follows a breach and some day follows none.
    """
    today, tomorrow = breaches[:-1], breaches[1:]
    if today.all() or not today.any():
        return None
    apart = _best_log_likelihood(tomorrow[today]) + _best_log_likelihood(tomorrow[~today])
    return _p_value(apart - _best_log_likelihood(tomorrow))


def _best_log_likelihood(flags: NDArray[np.bool_]) -> float:
    counts = int(flags.sum()), int((~flags).sum())
    return sum(count * log(count / len(flags)) for count in counts if count)


def _p_value(log_ratio: float) -> float:
    """Twice the log likelihood ratio is chi-squared with one degree of freedom."""
    return erfc(sqrt(max(log_ratio, 0.0)))
