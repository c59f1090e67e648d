"""What the days in both a stored history and a delivery say about the two."""

import math
from typing import NamedTuple

import numpy as np

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.cleaning.bars import is_price
from stockcast_dagster.ingest.cleaning.splits import CLEAR_SPLIT, split_ratio
from stockcast_dagster.ingest.history import Floats, History, Mask, Rows

# Vendors compute in single precision, so the same bar differs by this much between replies.
JITTER = 5e-7
# Two sources for one instrument, such as two exchanges, differ by less on most days.
OTHER_SOURCE = 0.005
WIDE = math.log(1.1)
# A run of corrections is shorter than this.
LASTING_BARS = 20


class Basis(NamedTuple):
    """Per shared day: the delivery's basis over the stored one, and whether that is all it is."""

    factor: Floats
    explained: Mask

    def lasting(self) -> Floats:
        """The factors, less those of one day only, which are corrections."""
        same = self.factor[1:] == self.factor[:-1]
        return np.where(np.append(same, not len(same)) | np.append(False, same), self.factor, 1.0)


def compare(old: History, new: History) -> Basis:
    """Tell restatements from corrections in bars of the same dates, with positive closes.

    Raises InputError if the two cannot be one history.
    """
    ratio = np.log(new["close"] / old["close"])
    rounding = _rounding(old["close"]) + _rounding(new["close"]) + 2 * JITTER
    splits = _split_steps(old, new, ratio, rounding)
    ratio = ratio - np.log(splits)
    factor = _common_factor(ratio, rounding)
    rest = ratio - np.log(factor)
    explained = np.abs(rest) <= 2 * rounding
    if not explained.all():
        _refuse_unless_corrections(old, new, rest, rounding, explained)
    return Basis(splits * factor, explained)


def scales(stored: History, rows: Rows, new: History, basis: Basis) -> dict[str, Floats]:
    """What takes each stored bar to the delivery's basis: the factor of the next shared day.

    `rows` are the stored bars that `new` and `basis` are about.
    """
    old, factor = stored.take(rows), basis.factor

    def spread(known: Rows, values: Floats) -> Floats:
        return values[np.searchsorted(known, np.arange(len(stored))).clip(max=len(known) - 1)]

    close = spread(rows, factor)
    adjusted = new["adj_close"] / old["adj_close"]
    adjusted = np.where(np.abs(adjusted / factor - 1) <= JITTER, factor, adjusted)
    usable = basis.explained & is_price(adjusted) & (adjusted > 0)
    adj_close = spread(rows[usable], adjusted[usable]) if usable.any() else close.copy()

    # Where the stored history jumps on reaching a shared day and the delivery would not, the
    # shared day was wrong and the bars beside it were right.
    bounds = np.concatenate([[-1], rows, [len(stored)]])
    for k in np.flatnonzero(np.diff(bounds) > 1):
        between = slice(bounds[k] + 1, bounds[k + 1])
        shared, beside = (k, bounds[k + 1] - 1) if k < len(rows) else (-1, bounds[k] + 1)
        size = abs(np.log(factor[shared]))
        jump, gap = (abs(np.log(b["close"][shared] / stored["close"][beside])) for b in (old, new))
        if size > CLEAR_SPLIT and gap < size / 4 < jump:
            close[between] = adj_close[between] = 1

    # A split restates volumes too. A change of unit or a dividend adjustment does not.
    volume = np.log(new["volume"] / old["volume"])
    usable = (factor != 1) & np.isfinite(volume)
    nearer = np.abs(volume + np.log(factor)) < np.abs(volume)
    by_split = not usable.any() or nearer[usable].mean() >= 0.5
    volumes = 1 / close if by_split else np.ones(len(stored))
    return {"close_scale": close, "adj_scale": adj_close, "volume_scale": volumes}


def _rounding(closes: Floats) -> Floats:
    """Each close's relative error if it was rounded to the decimals that most of them have."""
    decimals = next((d for d in range(2, 8) if (closes == closes.round(d)).mean() > 0.5), 8)
    return 0.5 * 10.0**-decimals / closes


def _split_steps(old: History, new: History, ratio: Floats, rounding: Floats) -> Floats:
    """The part of the ratio that comes from a split or change of unit inside the overlap."""
    factors = np.ones(len(ratio))
    for row in np.flatnonzero(np.abs(np.diff(ratio)) > CLEAR_SPLIT) + 1:
        pair = slice(row - 1, row + 1)
        step = split_ratio(np.exp(ratio[row - 1] - ratio[row]), 2 * rounding[pair].sum())
        was, now, adjusted = (
            abs(np.log(np.abs(values[pair]) + 1e-300) @ (1, -1))
            for values in (old["close"], new["close"], new["adj_close"])
        )
        # A jump that only the delivery has must be one that cleaning can take out again.
        removable = new["split_factor"][row] > 0 or adjusted < now / 2 or step in (100, 1 / 100)
        if step and (now < was or removable):
            factors[:row] *= step
    return factors


def _common_factor(ratio: Floats, rounding: Floats) -> float:
    """The ratio that most days share, or 1. One near a split's ratio is taken to be just that."""
    middle = np.argsort(ratio)[len(ratio) // 2]
    shared = np.abs(ratio - ratio[middle]) <= rounding + rounding[middle]
    if (np.abs(ratio) <= rounding).sum() >= shared.sum():
        return 1.0
    if shared.sum() > max(1, len(ratio) / 2):
        factor = np.exp(np.average(ratio[shared], weights=rounding[shared] ** -2))
        # Days agree on some factor or other by chance, so any but a split's needs nearly all.
        otherwise = factor if shared.mean() >= 0.8 else 1.0
        return split_ratio(factor, float(rounding[shared].min())) or otherwise
    # Only a long overlap can show a split's ratio through another source's noise.
    noise = OTHER_SOURCE if len(ratio) >= 10 else 0
    return split_ratio(np.exp(ratio[middle]), max(noise, rounding[middle])) or 1.0


def _refuse_unless_corrections(
    old: History, new: History, rest: Floats, rounding: Floats, explained: Mask
) -> None:
    days, change = len(rest), np.abs(np.diff(rest))
    noise = np.median(change) if days >= 10 else 0.0
    usual_move = np.median(np.abs(np.diff(np.log(old["close"])))) if days > 1 else 0.0
    same_returns = days > 3 and np.median(change - 2 * rounding[1:]) <= usual_move / 4
    ratios = new["close"] / old["close"]
    span = f"between {ratios.min():.4g} and {ratios.max():.4g}"

    if same_returns and _steps(rest, 2 * rounding + 4 * noise):
        raise InputError(
            f"has the stored daily returns, but its ratio to the stored closes steps {span}. It is "
            "the same instrument on another adjustment basis, and two bases are never spliced."
        )
    if explained.mean() >= 0.5:
        wide = np.abs(rest) > WIDE
        # A large correction brings a close nearer to those that both agree on.
        level = np.median(new["close"][explained])
        strays = wide & (np.abs(np.log(new["close"] / level)) > np.abs(rest) / 2)
        fits = wide.sum() <= max(2, days / 5) and strays.sum() <= max(1, days / 5)
    elif days < 4 and (days == 1 or explained.any()):
        # A close that was exported before its session ended may be this far off.
        fits = np.abs(rest).max() <= WIDE / 2
    else:
        fits = np.median(np.abs(rest)) <= OTHER_SOURCE and (same_returns or days < 10)
        fits = fits and (days >= 10 or np.abs(rest).max() <= WIDE)
    if not fits:
        how = f"{span} times" if days > 1 else f"{ratios[0]:.4g} times"
        raise InputError(
            f"disagrees with {(~explained).sum()} of the {days} stored closes that it overlaps, "
            f"and by no constant factor: it is {how} as high. It is probably another instrument."
        )


def _steps(rest: Floats, band: Floats) -> bool:
    """Whether the ratio rests at more than one level, as it does between dividends."""
    flat = np.abs(np.diff(rest)) <= band[1:]
    if len(rest) >= 10:
        flat[1:] &= flat[:-1].copy()
        flat[0] = False
    levels, band = rest[1:][flat], band[1:][flat]
    if not len(levels):
        return False
    away = np.abs(levels - levels[-1]) > band + band[-1]
    return bool(away[0] or away.sum() >= LASTING_BARS)
