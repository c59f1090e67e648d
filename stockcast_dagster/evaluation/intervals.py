"""Prediction intervals around any model's forecasts: adaptive conformal, scaled by volatility.

An interval's half-width is a quantile of past errors, each divided by the volatility forecast for
it, times today's forecast. A miss widens the next intervals and a hit narrows them a little.
Training days have no forecasts of the model's own, so a random walk's errors stand in for them.
"""

from __future__ import annotations

import numpy as np

from stockcast_dagster.evaluation.calibration import (
    adapt,
    correction,
    ranked_history,
    typical_shocks,
)
from stockcast_dagster.evaluation.risk import Risk
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.smoothing import previous, smooth
from stockcast_dagster.models.volatility import ewma
from stockcast_dagster.models.volatility.realized import is_idle
from stockcast_dagster.periods import Split
from stockcast_dagster.settings import Target

BOUNDS = ("lower_80", "upper_80", "lower_95", "upper_95")
# The share of today's excess variance that lasts another session.
PERSISTENCE = 0.95
# Typical errors that pad the history, per session of horizon.
PADDING = 24


def interval_bounds(
    bars: Bars, split: Split, target: Target, horizon: int, forecast: Floats, risk: Risk | None
) -> dict[str, Floats]:
    """`lower_80`, `upper_80`, `lower_95` and `upper_95`, aligned with `forecast`.

    `forecast` has one price per origin, from the last training bar to the last bar. Without
    `risk`, an exponential average of squared moves gives the volatility. Errors are in logs, and
    in price units from the first price at or below zero.
    """
    first = split.train_end - 1
    if forecast.shape != (len(bars) - first,):
        raise ValueError(f"expected {len(bars) - first} forecasts, got {forecast.shape}")
    prices = bars.close, getattr(bars, target), forecast
    close, actual, centre = (np.log(np.where(x > 0, x, np.nan)) for x in prices)
    offsets = _offsets(close, actual, centre, target, horizon, risk)
    bounds = forecast * np.exp(np.clip(offsets, -50, 50))
    lowest = np.minimum.accumulate(np.fmin(bars.close, bars.known(target)))
    no_logs = (lowest[first:] <= 0) | (forecast <= 0)
    if no_logs.any():
        bounds = np.where(no_logs, forecast + _offsets(*prices, target, horizon, None), bounds)
    return dict(zip(BOUNDS, bounds, strict=True))


def _offsets(
    close: Floats,
    actual: Floats,
    forecast: Floats,
    target: Target,
    horizon: int,
    risk: Risk | None,
) -> Floats:
    """Each of `BOUNDS` less the forecast, in the unit of the arguments."""
    first = len(close) - len(forecast)
    moves = close - previous(close)
    idle = is_idle(moves)
    moves, actual = np.where(idle, np.nan, moves), np.where(idle, np.nan, actual)
    variance = risk.variance if risk else _plain_variance(moves, first)
    lasting = risk.lasting_variance if risk else variance
    spread = np.sqrt(_horizon_variance(variance, lasting, moves, horizon))
    walk, down, up = close, spread, spread
    if target != "close":
        # A high lies above the last close, and strays further above its mean than below it.
        reaches = _known_ratios(actual - previous(close), previous(np.sqrt(variance)), first)
        walk = close + np.sqrt(variance) * reaches.sum() / (len(reaches) + 1)
        shocks = _known_ratios(
            actual - previous(walk, rows=horizon), previous(spread, rows=horizon), first
        )
        down, up = (
            spread * np.sqrt((np.sum(side**2) + horizon) / (len(side) + horizon))
            for side in (shocks[shocks < 0], shocks[shocks > 0])
        )

    # A forecast that departs from the walk is likely to be out by that much more. The half-width
    # for a quantile q is the less of `q * hypot(scale, gap)` and `q * scale + gap`, and an error's
    # score is the least q that covers it.
    centre = np.concatenate([walk[:first], forecast])
    gap = np.abs(centre - walk)
    errors = actual - previous(centre, rows=horizon)
    scale_then = np.where(errors < 0, previous(down, rows=horizon), previous(up, rows=horizon))
    scale_then[scale_then == 0] = np.nan
    gap_then, sizes = previous(gap, rows=horizon), np.abs(errors)
    scores = np.maximum(sizes / np.hypot(scale_then, gap_then), (sizes - gap_then) / scale_then)

    gap = gap[first:]
    return np.array(
        [
            sign * np.minimum(q * np.hypot(scale, gap), q * scale + gap)
            for q in _adaptive_quantiles(scores, first, horizon)
            for sign, scale in ((-1, down[first:]), (1, up[first:]))
        ]
    )


def _adaptive_quantiles(scores: Floats, first: int, horizon: int) -> Floats:
    """The 80% and the 95% quantile of the score to come, from each row from `first` on."""
    # Overlapping errors are worth about one independent error per `horizon` rows.
    padding = np.abs(typical_shocks(min(PADDING * horizon, 2400)))
    history = ranked_history(scores, first, padding)
    plain = [(ranked[len(ranked) * 4 // 5], ranked[len(ranked) * 19 // 20]) for ranked in history]
    adapted = [
        adapt(quantiles, scores[first:], miss_rate, horizon)
        for miss_rate, quantiles in zip((0.2, 0.05), zip(*plain, strict=True), strict=True)
    ]
    return np.maximum.accumulate(adapted)


def _horizon_variance(variance: Floats, lasting: Floats, moves: Floats, horizon: int) -> Floats:
    """The variance summed over the horizon, as it reverts from today's to its long-run mean."""
    known = variance > 0
    long_run = known * smooth(np.where(known, variance, np.nan), 0.995, variance[known.argmax()])
    sessions = (PERSISTENCE - PERSISTENCE**horizon) / (1 - PERSISTENCE)
    near = (variance + sessions * lasting) * correction(variance, moves)
    return near + (horizon - 1 - sessions) * long_run


def _plain_variance(moves: Floats, first: int) -> Floats:
    """An exponential average of squared moves. It is zero until the price has moved."""
    moved = np.logical_or.accumulate(np.abs(moves) > 0)
    if not moved.any():
        return np.zeros(len(moves))
    squares = np.where(moved, moves**2, np.nan)
    start = float(np.nanmean(squares[: max(first, int(moved.argmax())) + 1]))
    return moved * smooth(squares, ewma.DECAY, start)


def _known_ratios(values: Floats, scales: Floats, first: int) -> Floats:
    """The training days' values over their scales, with outliers drawn in."""
    known = (~np.isnan(values) & (scales > 0))[: first + 1]
    return np.clip(values[: first + 1][known] / scales[: first + 1][known], -5, 5)
