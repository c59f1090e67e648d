"""Finds what is impossible within one bar."""

import datetime as dt
from collections.abc import Collection

import numpy as np

from stockcast_dagster.ingest.history import Floats, History, Issue, Mask

# Adjusted prices differ from each other by this much through rounding alone.
ROUNDING = 1e-6
# Beyond this, or its inverse, a number is a placeholder.
LARGEST_PRICE = 1e30
# A close this far outside its range, for this many bars in a row, is on another basis.
FAR_OUTSIDE = 1.1
APART_BARS = 5


def is_price(values: Floats) -> Mask:
    size = np.abs(values)
    return (size > 1 / LARGEST_PRICE) & (size < LARGEST_PRICE)


def reject_unusable(bars: History, excluded: Collection[dt.date], issues: list[Issue]) -> History:
    keep = is_price(bars["close"])
    for row in np.flatnonzero(~keep):
        detail = f"A close of {bars['close'][row]:.6g} is no price."
        issues.append(Issue(bars.day(row), "no_price", "rejected", detail))
    if excluded:
        listed = keep & np.isin(bars["date"], np.array(list(excluded), "datetime64[D]"))
        for row in np.flatnonzero(listed):
            detail = "Listed in the ticker's exclude_dates."
            issues.append(Issue(bars.day(row), "excluded", "rejected", detail))
        keep &= ~listed
    return bars.take(keep)


def _on_another_basis(high: Floats, low: Floats, close: Floats) -> Mask:
    """Stretches in which only the close is adjusted for a split, or only the range."""
    far = (low > 0) & (low < high) & ((close > high * FAR_OUTSIDE) | (close < low / FAR_OUTSIDE))
    window = np.ones(APART_BARS)
    ends = np.convolve(far, window)[: len(far)] == APART_BARS
    return np.convolve(ends, window)[APART_BARS - 1 :] > 0


def blank_contradictions(bars: History, issues: list[Issue]) -> History:
    """Keep each close, and blank the fields that cannot be true beside it."""
    open_, high, low, close = (bars[name] for name in ("open", "high", "low", "close"))
    slack = np.abs(close) * ROUNDING
    negative = close < 0
    # The session after a negative close may trade below zero too.
    positive = ~(negative | np.append(False, negative[:-1]))
    wrong = {
        "high": (high < close - slack) | (high == 0),
        "low": (low > close + slack) | (low == 0) | (positive & (low < 0)),
    }
    wrong["open"] = (
        (open_ == 0)
        | (positive & (open_ < 0))
        | ((open_ > high + slack) & ~wrong["high"])
        | ((open_ < low - slack) & ~wrong["low"])
    )
    if wrong["high"].any() or wrong["low"].any():
        apart = _on_another_basis(high, low, close)
        wrong = {name: mask | (apart & ~np.isnan(bars[name])) for name, mask in wrong.items()}
    wrong["adj_close"] = (bars["adj_close"] <= 0) & ~negative
    wrong["volume"] = bars["volume"] < 0
    wrong = {name: mask for name, mask in wrong.items() if mask.any()}

    for row in np.flatnonzero(np.any(list(wrong.values()), axis=0)):
        blanked = " and ".join(f"{n} {bars[n][row]:.8g}" for n in wrong if wrong[n][row])
        detail = f"Set to NULL: {blanked}, impossible in this bar. The close is {close[row]:.8g}."
        issues.append(Issue(bars.day(row), "impossible_bar", "repaired", detail))
    for row in np.flatnonzero(negative):
        detail = f"The close is {close[row]:.6g}. Models of log prices skip periods that hold it."
        issues.append(Issue(bars.day(row), "negative_close", "flagged", detail))

    bars = bars.assign(**{name: np.where(mask, np.nan, bars[name]) for name, mask in wrong.items()})
    return bars.assign(
        high=np.maximum(bars["high"], np.fmax(bars["open"], close)),
        low=np.minimum(bars["low"], np.fmin(bars["open"], close)),
    )
