"""What past standardised errors say of the next one. Intervals and value at risk share it."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterator, Sequence
from math import exp, isnan, sqrt

import numpy as np

from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.smoothing import previous, smooth

WINDOW = 2500
DEGREES_OF_FREEDOM = 5
# What a miss adds to the log of a quantile, one session ahead.
STEP = 0.04


def typical_shocks(count: int) -> Floats:
    """Evenly spaced quantiles of a fat-tailed law of unit variance, to pad a short history."""
    from scipy.special import stdtrit

    quantiles = stdtrit(DEGREES_OF_FREEDOM, (np.arange(count) + 0.5) / count)
    return quantiles * np.sqrt(1 - 2 / DEGREES_OF_FREEDOM)


def ranked_history(values: Floats, first: int, padding: Floats) -> Iterator[list[float]]:
    """For each row from `first` on, `padding` and the last `WINDOW` values so far, ascending.

    NaNs are left out. It is one list, updated in place.
    """
    earlier = values[:first][~np.isnan(values[:first])][-WINDOW:]
    window = deque(earlier.tolist())
    ranked = np.sort(np.concatenate([padding, earlier])).tolist()
    for value in values[first:].tolist():
        if not isnan(value):
            window.append(value)
            insort(ranked, value)
            if len(window) > WINDOW:
                del ranked[bisect_left(ranked, window.popleft())]
        yield ranked


def adapt(quantiles: Sequence[float], scores: Floats, miss_rate: float, horizon: int) -> Floats:
    """`quantiles`, raised after each miss and lowered after each hit, to hold `miss_rate`.

    The score on row t is the outcome of the quantile on row `t - horizon`.
    """
    # Misses at longer horizons overlap and come in runs, so each one counts for less.
    step = STEP / sqrt(horizon)
    after_miss, after_hit = step * (1 - miss_rate), step * -miss_rate
    issued, outcomes, widening = list(quantiles), scores.tolist(), 0.0
    for row in range(horizon, len(issued)):
        if not isnan(outcome := outcomes[row]):
            widening += after_miss if outcome > issued[row - horizon] else after_hit
            # A price that seldom ticks is nearly always covered, at any width.
            if not -1.0 <= widening <= 5.0:
                widening = min(max(widening, -1.0), 5.0)
        issued[row] *= exp(widening)
    return np.array(issued)


def correction(variance: Floats, moves: Floats) -> Floats:
    """A factor for `variance`: above 1 if the last month's moves outran it, and below if not."""
    ratios = moves**2 / previous(np.where(variance > 0, variance, np.nan))
    return smooth(np.minimum(ratios, 9), 0.95, 1.0) ** 0.4
