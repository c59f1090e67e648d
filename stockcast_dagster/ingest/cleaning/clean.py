"""Applies the cleaning rules in order."""

from typing import NamedTuple

import numpy as np

from stockcast_dagster.ingest.calendars import Calendar
from stockcast_dagster.ingest.cleaning.bars import blank_contradictions, reject_unusable
from stockcast_dagster.ingest.cleaning.moves import flag_gaps, judge_moves
from stockcast_dagster.ingest.cleaning.splits import adjust_splits, link_adjusted
from stockcast_dagster.ingest.cleaning.units import one_unit
from stockcast_dagster.ingest.history import History, Issue
from stockcast_dagster.settings import TickerSettings

# Raise this when a rule changes, and every home cleans its prices again.
RULES_VERSION = 1


class Cleaned(NamedTuple):
    bars: History
    issues: list[Issue]


@np.errstate(all="ignore")
def clean(raw: History, settings: TickerSettings, calendar: Calendar) -> Cleaned:
    """One ticker's `prices` from its `raw_prices`. Nothing else bears on them, not the clock."""
    issues: list[Issue] = []
    flag_gaps(raw["date"], calendar, issues)
    delivered = raw.restated()
    bars = reject_unusable(delivered, settings.exclude_dates, issues)
    if len(bars):
        bars = link_adjusted(bars, issues)
        bars = adjust_splits(bars, settings.splits, delivered, issues)
        bars = one_unit(bars, settings.splits, issues)
        bars = judge_moves(bars, calendar, issues)
        bars = blank_contradictions(bars, issues)
    return Cleaned(bars, sorted(issues))
