"""What each day's bar says about that day's variance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.smoothing import previous

MIN_MOVES = 10
# From this many unchanged closes in a row, the ticker is taken not to be trading.
IDLE_DAYS = 3


@dataclass(frozen=True)
class Scale:
    """The constants that a training window sets."""

    variance: float
    """The variance of its log returns."""
    realized: float
    """The factor that brings overnight plus Garman-Klass variance to that mean."""
    intraday: float
    """The same for the squared log range."""
    has_ranges: bool
    """Whether most of its bars have a high and a low."""


@dataclass(frozen=True)
class Days:
    """Each bar's measures. The first bar has no close before it, so its row is NaN."""

    bars: Bars
    scale: Scale
    returns: Floats
    realized: Floats
    """Squared overnight return plus Garman-Klass, rescaled; without a range, the squared return."""
    intraday: Floats
    """The squared log range, rescaled; without a range, the squared return."""
    log_range: Floats
    """The log of high over low; NaN where the bar has no range."""

    def traded(self, values: Floats) -> Floats:
        """`values` with NaN during halts, which say nothing of the variance to come."""
        return np.where(is_idle(self.realized), np.nan, values)


def is_idle(moves: Floats) -> NDArray[np.bool_]:
    """Whether each row ends a run of `IDLE_DAYS` or more without a move."""
    return np.convolve(moves == 0, np.ones(IDLE_DAYS))[: len(moves)] == IDLE_DAYS


def training_scale(bars: Bars) -> Scale:
    returns, realized, log_range = _raw_measures(bars)
    moves = np.count_nonzero(returns[1:])
    # A price that grows at one fixed rate has moves, but no variance beyond rounding.
    if moves < MIN_MOVES or np.nanstd(returns) < 1e-12:
        raise Skip(f"needs {MIN_MOVES} varying moves of the close in training, has {moves}")
    variance = float(np.nanvar(returns))
    ranged = ~np.isnan(realized)
    if ranged.sum() < MIN_MOVES:
        return Scale(variance, 1.0, 1 / (4 * np.log(2)), False)
    matched = float(returns[ranged].var()) or variance
    return Scale(
        variance,
        matched / float(realized[ranged].mean()),
        matched / float(np.mean(log_range[ranged] ** 2)),
        bool(ranged.mean() > 0.5),
    )


def measure(bars: Bars, scale: Scale) -> Days:
    returns, realized, log_range = _raw_measures(bars)
    ranged = ~np.isnan(realized)
    return Days(
        bars,
        scale,
        returns,
        np.where(ranged, scale.realized * realized, returns**2),
        np.where(ranged, scale.intraday * log_range**2, returns**2),
        log_range,
    )


def _raw_measures(bars: Bars) -> tuple[Floats, Floats, Floats]:
    """Log returns, then realized variance and log range, both NaN on bars with no range."""
    if (bars.close <= 0).any():
        day = bars.date[np.argmax(bars.close <= 0)]
        raise Skip(f"needs logs, and a price on {day} is at or below zero")
    before = previous(bars.close)
    # Vendors with closes only often copy them into the other fields, so a flat bar has no range.
    ranged = (bars.high > bars.low) & (bars.low > 0) & ~np.isnan(before)
    opening = np.where(bars.open > 0, bars.open, before)
    high = np.where(ranged, np.maximum.reduce([bars.high, opening, bars.close]), np.nan)
    low = np.where(ranged, np.minimum.reduce([bars.low, opening, bars.close]), np.nan)
    log_range = np.log(high / low)
    garman_klass = log_range**2 / 2 - (2 * np.log(2) - 1) * np.log(bars.close / opening) ** 2
    return np.log(bars.close / before), np.log(opening / before) ** 2 + garman_klass, log_range
