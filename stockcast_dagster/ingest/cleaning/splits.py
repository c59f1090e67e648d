"""Puts all bars in today's shares, and all adjusted closes on one basis."""

import datetime as dt
import math
from collections.abc import Mapping

import numpy as np

from stockcast_dagster.ingest.history import Floats, History, Issue, before, log_moves

# Below this, an ordinary day's move can pass for the split.
CLEAR_SPLIT = math.log(1.19)
LARGEST_SPLIT = 1e6
UNEVEN_SPLITS = (6 / 5, 5 / 4, 4 / 3, 3 / 2, 5 / 3, 7 / 4, 5 / 2, 7 / 2, 15 / 2)


def split_ratio(factor: float, tolerance: float) -> float | None:
    """The ratio of a usual split or reverse split within a relative tolerance of `factor`."""
    size = max(factor, 1 / factor)
    if not size < LARGEST_SPLIT:
        return None
    nearest = min((max(2, round(size)), *UNEVEN_SPLITS), key=lambda ratio: abs(ratio - size))
    if abs(nearest / size - 1) > tolerance:
        return None
    return nearest if factor > 1 else 1 / nearest


def stated_splits(bars: History) -> Floats:
    """The ratio of each split that the bars tell of, and NaN on other days."""
    ratios = bars["kept_split"].copy()
    steps = log_moves(bars["adj_close"] / bars["close"])
    for row in np.flatnonzero(np.abs(steps) > CLEAR_SPLIT):
        paid = max(np.nan_to_num(bars["dividend"][row]), 0) / bars["close"][row]
        ratios[row] = split_ratio(np.exp(steps[row]) / (1 + paid), 0.01) or ratios[row]
    listed = bars["split_factor"]
    usable = (listed > 1 / LARGEST_SPLIT) & (listed < LARGEST_SPLIT) & (listed != 1)
    return np.where(usable, listed, ratios)


def adjust_splits(
    bars: History, declared: Mapping[dt.date, float], delivered: History, issues: list[Issue]
) -> History:
    """Apply each split that the closes still show. `delivered` also has the rejected bars."""
    splits: dict[int, tuple[float, str]] = {}
    for source in (bars,) if len(bars) == len(delivered) else (bars, delivered):
        ratios = stated_splits(source)
        days = {source.day(row): ratios[row] for row in np.flatnonzero(ratios > 0)}
        splits |= _by_row(bars, days, "the delivered bars")
    splits |= _by_row(bars, declared, "the settings")
    if not splits:
        return bars

    moves, adjusted_moves = log_moves(bars["close"]), log_moves(bars["adj_close"])
    steps = adjusted_moves - moves
    factors, adjusted_factors = np.ones(len(bars)), np.ones(len(bars))
    for row, (ratio, witness) in splits.items():
        size = math.log(ratio)
        if abs(size) > CLEAR_SPLIT:
            applies = _shows(moves[row], size)
            in_adjusted = _shows(adjusted_moves[row], size)
        else:
            in_adjusted = not _shows(-steps[row], size)
            applies = (
                witness == "the settings"
                or not in_adjusted
                or (np.isnan(steps[row]) and _shows(moves[row], size))
            )
        name = f"{ratio:.6g}:1" if ratio > 1 else f"1:{1 / ratio:.6g}"
        if applies and ratio != 1:
            factors[row] = ratio
            adjusted_factors[row] = ratio if in_adjusted else 1
            detail = f"A {name} split, known from {witness}. Earlier bars are adjusted for it."
            issues.append(Issue(bars.day(row), "split", "repaired", detail))
        elif witness == "the settings" and ratio != 1:
            detail = (
                f"The settings declare a {name} split that the closes do not show. Not applied."
            )
            issues.append(Issue(bars.day(row), "split", "flagged", detail))
    shares = before(factors)
    return bars.assign(
        **{name: bars[name] / shares for name in ("open", "high", "low", "close")},
        adj_close=bars["adj_close"] / before(adjusted_factors),
        volume=bars["volume"] * shares,
    )


def _shows(move: float, size: float) -> bool:
    """Whether a log move is nearer to what the split would cause than to no change."""
    return bool(abs(move + size) < abs(move))


def _by_row(
    bars: History, splits: Mapping[dt.date, float], witness: str
) -> dict[int, tuple[float, str]]:
    """A split on a day without a bar takes effect on the next bar."""
    found: dict[int, tuple[float, str]] = {}
    for day, ratio in splits.items():
        row = int(np.searchsorted(bars["date"], np.datetime64(day)))
        if 0 < row < len(bars):
            found[row] = ratio * found.get(row, (1.0,))[0], witness
    return found


def link_adjusted(bars: History, issues: list[Issue]) -> History:
    """Carry dividends back into bars that were delivered before them and never restated.

    A delivery's last adjusted close equals its close. If the next delivery starts below that, or
    with a dividend, the earlier adjusted closes lack what has been paid since.
    """
    seams = np.flatnonzero(np.diff(bars["delivery_id"]) > 0) + 1
    if not len(seams):
        return bars
    share = bars["adj_close"] / bars["close"]
    factors = np.ones(len(bars))
    falls = (share[seams] < 1) | (bars["dividend"][seams] > 0)
    for row in seams[falls & (np.abs(share[seams - 1] - 1) < 1e-9)]:
        previous, split = bars["close"][row - 1], bars["split_factor"][row]
        if _shows(np.log(bars["close"][row] / previous), np.log(split)):
            previous /= split
        paid = np.nan_to_num(bars["dividend"][row] / previous)
        lasts = row + 1 < len(bars) and abs(share[row + 1] - share[row]) < 1e-3 * share[row]
        factor = share[row] * (1 - paid)
        if (paid > 0 or lasts) and 0 < factor < 1 - 1e-6:
            factors[row] = factor
            detail = (
                f"Earlier adjusted closes lack later payouts and are multiplied by {factor:.6g}."
            )
            issues.append(Issue(bars.day(row), "dividend", "repaired", detail))
    return bars.times(before(factors), "adj_close")
