"""Value at risk and expected shortfall at 99%, and the tests of their breaches."""

from __future__ import annotations

from bisect import bisect_left, insort
from math import erfc, isnan, log, sqrt

import numpy as np
from numpy.typing import NDArray

from stockcast_dagster.models.bars import Floats

TAIL = 0.01
WINDOW = 999


def tail_of_shocks(shocks: Floats, first: int) -> tuple[Floats, Floats]:
    """The 1% quantile of the shocks known at each row from `first` on, and the mean below it."""
    known = shocks[:first]
    window = known[~np.isnan(known)][-WINDOW:].tolist()
    ranked = sorted(window)
    quantiles, means = [], []
    for shock in shocks[first:].tolist():
        if not isnan(shock):
            window.append(shock)
            insort(ranked, shock)
            if len(window) > WINDOW:
                del ranked[bisect_left(ranked, window.pop(0))]
        worst = ranked[: max(1, round(TAIL * len(ranked)))]
        quantiles.append(worst[-1])
        means.append(sum(worst) / len(worst))
    return np.array(quantiles), np.array(means)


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
