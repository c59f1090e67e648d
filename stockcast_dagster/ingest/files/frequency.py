"""The check that bars are daily, and that those of one ticker are not several instruments'."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files.dates import Days
from stockcast_dagster.ingest.files.numbers import Floats

# The days from one bar to the next, with room for holidays.
_LONGER = {
    "weekly": (5, 9), "fortnightly": (13, 15), "monthly": (26, 35), "quarterly": (86, 96),
    "yearly": (360, 370),
}  # fmt: skip
_DAILY_ONLY = "Stockcast takes daily bars"


def check_daily(
    names: Sequence[str],
    tickers: NDArray[np.integer],
    days: Days,
    stamps: NDArray[np.integer],
    closes: Floats,
) -> None:
    """`tickers` indexes `names`, and rows whose date cells are the same share a stamp."""
    # Days fit in 20 bits, so one sort orders the bars by ticker and date.
    keys = (tickers.astype(np.int64) << 21) + (days + (1 << 19))
    ordered = np.sort(keys, kind="stable")
    gaps = np.diff(ordered)
    if not gaps.all():
        _check_repeats(names, keys, ordered, stamps, closes)
    is_step = (gaps > 0) & (gaps < 1 << 20)
    far = np.flatnonzero(is_step & (gaps >= 5))
    if len(far) < 2:
        return
    steps = np.bincount(ordered[1:][is_step] >> 21, minlength=len(names))
    owners, spans = ordered[far] >> 21, gaps[far]
    for kind, (least, most) in _LONGER.items():
        regular = np.bincount(owners[(spans >= least) & (spans <= most)], minlength=len(names))
        # Among daily tickers, a few regular gaps may be no more than thin trading.
        alone = np.flatnonzero((regular > 0.6 * steps) & (steps >= 8))
        if regular.sum() > 0.6 * steps.sum() or len(alone):
            whose = (
                f"the bars of {names[alone[0]]}" if len(alone) and len(names) > 1 else "its bars"
            )
            raise InputError(f"{whose} are {kind}, and {_DAILY_ONLY}. Export it by day.")
    if len(far) >= 10 and len(far) > 0.8 * steps.sum():
        raise InputError(
            f"its bars are about {np.median(spans):.0f} days apart, and {_DAILY_ONLY}. "
            "Export it by day."
        )


def _check_repeats(
    names: Sequence[str],
    keys: NDArray[np.int64],
    ordered: NDArray[np.int64],
    stamps: NDArray[np.integer],
    closes: Floats,
) -> None:
    """A date that is there twice is left to the import. Many such dates are not daily bars."""
    is_new = np.diff(ordered, prepend=-1) > 0
    dates = np.bincount(ordered[is_new] >> 21, minlength=len(names))
    repeats = (
        pl.DataFrame({"key": keys, "stamp": stamps, "close": closes})
        .filter(pl.col("key").is_in(pl.Series(ordered[~is_new]).implode()))
        .unique()
        .group_by("key")
        .agg(bars=pl.len(), stamps=pl.col("stamp").n_unique())
        .filter(pl.col("bars") > 1)
        .sort("bars", "key", descending=[True, False])
    )
    key, bars, times = (column.to_numpy() for column in repeats.get_columns())
    owner = key >> 21
    repeated, dates = np.bincount(owner, minlength=len(names))[owner], dates[owner]
    throughout = (repeated == dates) & ((dates > 1) | (bars > 2) | (times > 1))
    crowded = np.flatnonzero((bars > 3) | throughout | ((repeated > 2) & (2 * repeated > dates)))
    if len(crowded):
        at = crowded[0]
        day = dt.date(1970, 1, 1) + dt.timedelta(int(key[at] % (1 << 21)) - (1 << 19))
        whose = f" of {names[owner[at]]}" if len(names) > 1 else ""
        found = f"it has {bars[at]:,} different bars{whose} on {day}, and {_DAILY_ONLY}"
        if times[at] > 1:
            raise InputError(f"{found}, not hourly or other intraday ones. Export it by day.")
        raise InputError(
            f"{found}. If they are intraday bars, export it by day. If they are several "
            "instruments, name the column that tells them apart with --column ticker=NAME."
        )
