"""What the HAR model knows at each close. No input depends on the unit of price or volume."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.smoothing import previous, smooth
from stockcast_dagster.models.volatility.realized import Days

# Companies report on the same weekday, so their calendar repeats in whole weeks.
QUARTER = 91
YEAR = 4 * QUARTER


@dataclass(frozen=True)
class Inputs:
    """Each input has one value per bar."""

    level: Floats
    """A slow average of realized variance. The model forecasts multiples of it."""
    ordinary: dict[str, Floats]
    """The inputs for the variance of a day without news."""
    news: dict[str, Floats]
    """The inputs for the variance that an announcement may add."""


def har_inputs(days: Days) -> Inputs:
    start = days.scale.variance
    realized, intraday = days.traded(days.realized), days.traded(days.intraday)
    level = smooth(realized, 0.995, start)
    recent_range = smooth(intraday, 0.9, start) + 0.02 * level
    recent = smooth(realized, 0.9, start) + 0.02 * level

    def relative(variance: Floats) -> Floats:
        # The offset keeps one very quiet day from counting for much.
        return np.log(variance / level + 0.05)

    def typical(decay: float) -> Floats:
        # Averaging volatilities, not variances, keeps one jump from lingering.
        return relative(smooth(1.2 * np.sqrt(realized), decay, start**0.5) ** 2)

    shocks = np.clip(days.traded(days.returns) / np.sqrt(recent_range), -3, 3)
    volume = _unusual_volume(days.bars.volume)
    range_surprise = np.log((intraday + 0.05 * level) / previous(recent_range))
    # Zero until a day's variance is over twice what was usual.
    jumps = np.nan_to_num(np.clip(np.log1p(realized / previous(recent)) - 1.2, 0, 3))
    constant = np.ones(len(level))
    ordinary = {
        "constant": constant,
        "range_today": relative(smooth(intraday, 0.0, start)),
        "range_days": relative(smooth(intraday, 0.6, start)),
        "realized_week": typical(0.85),
        "realized_month": typical(0.96),
        "direction": 1.5 * smooth(shocks, 0.8, 0.0),
    }
    news = {
        "constant": constant,
        "range_fortnight": np.log(recent_range / level),
        "volume": np.nan_to_num(volume),
        # Heavy trading that moves no price tends to come just before an announcement.
        "quiet_volume": np.nan_to_num(volume - 0.35 * range_surprise),
        "jump_today": jumps,
        "jumps_lately": 20 * smooth(jumps, 0.95, 0.0),
        **_anniversaries(days, jumps),
    }
    return Inputs(level, ordinary, news)


def _unusual_volume(volume: Floats) -> Floats:
    """Log volume less its recent mean; NaN where volume is zero or missing."""
    logs = np.log(np.where(volume > 0, volume, np.nan))
    start = logs[np.argmax(volume > 0)]
    return np.clip(logs - previous(smooth(logs, 0.95, start)), -1.5, 1.5)


def _anniversaries(days: Days, jumps: Floats) -> dict[str, Floats]:
    """The jumps on and around the next session's date in earlier quarters."""
    dates = days.bars.date.astype("datetime64[D]").astype(np.int64)
    today = np.arange(len(dates))

    def around(days_ago: int, *offsets: int) -> Floats:
        session = np.searchsorted(dates, dates - days_ago, side="right")
        rows = np.add.outer(offsets, session)
        known = (session > 0) & (rows >= 0) & (rows <= today)
        return (jumps.take(rows, mode="clip") * known).sum(axis=0)

    quarters = [around(QUARTER * k, *range(-3, 4)) for k in (1, 2, 3, 4)]
    return {
        "last_quarter": around(QUARTER, 0),
        "other_quarters": around(2 * QUARTER, 0) + around(3 * QUARTER, 0),
        "last_year": around(YEAR, 0),
        "year_before": around(2 * YEAR, 0),
        "day_or_week_off": (around(QUARTER, -5, -1, 1, 5) + around(YEAR, -5, -1, 1, 5)) / 2,
        "season": np.mean(quarters, axis=0),
    }
