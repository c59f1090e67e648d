"""Merges one ticker's delivered bars into its stored ones."""

import datetime as dt
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from stockcast_dagster.ingest.cleaning.splits import CLEAR_SPLIT
from stockcast_dagster.ingest.history import (
    DELIVERED,
    SCALES,
    Floats,
    History,
    Issue,
    Mask,
    joined,
)
from stockcast_dagster.ingest.overlap import JITTER, compare


@dataclass
class Merged:
    """The ticker's `raw_prices` after a delivery. They differ from `since` on, if that is set."""

    bars: History
    since: dt.date | None = None
    superseded: list[History] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    new: int = 0
    changed: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def merge(stored: History | None, delivered: History, *, replace: bool = False) -> Merged:
    """Raises InputError, in words that follow the ticker's name, if the two cannot be joined."""
    delivered, repeats = _one_per_date(delivered)
    if stored is None:
        merged = Merged(delivered, delivered.day(0), new=len(delivered))
    else:
        merged = _replaced(stored, delivered) if replace else _extended(stored, delivered)
    if len(repeats):
        _record_repeats(merged, delivered, repeats)
    return merged


def _one_per_date(bars: History) -> tuple[History, History]:
    """Keep each date's last row, unless its close is 0. Also returns the other rows."""
    last = np.append(np.diff(bars["date"].view(np.int64)) != 0, True)
    if last.all():
        return bars, bars.take(slice(0))
    bars = bars.take(np.lexsort((bars["close"] != 0, bars["date"])))
    return bars.take(last), bars.take(~last)


def _record_repeats(merged: Merged, kept: History, repeats: History) -> None:
    merged.dropped["repeated date"] += len(repeats)
    winners = kept.take(np.searchsorted(kept["date"], repeats["date"]))
    stored = merged.bars.take(np.searchsorted(merged.bars["date"], repeats["date"]))
    lost = _says_more(repeats, winners) & (stored["delivery_id"] == repeats["delivery_id"])
    merged.superseded.append(repeats.take(lost))
    for row in np.flatnonzero(lost):
        detail = (
            f"Delivered twice. The bar that closes at {winners['close'][row]:.8g} is kept, and the "
            f"one that closes at {repeats['close'][row]:.8g} is in price_revisions."
        )
        merged.issues.append(Issue(repeats.day(row), "duplicate", "repaired", detail))


def _says_more(new: History, old: History) -> Mask:
    """Where `new` has a value that `old` lacks or contradicts."""
    differs = np.zeros(len(new), bool)
    for name in DELIVERED:
        jitter = 0 if name == "volume" else JITTER
        nothing = {"dividend": 0, "split_factor": 1}.get(name, np.nan)
        was = np.where(np.isnan(old[name]), nothing, old[name])
        differs |= ~np.isnan(new[name]) & ~(np.abs(new[name] - was) <= jitter * np.abs(was))
    return differs


def _shared(stored: History, delivered: History) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each that have the same dates."""
    at = np.searchsorted(stored["date"], delivered["date"]).clip(max=len(stored) - 1)
    found = stored["date"][at] == delivered["date"]
    return at[found], np.flatnonzero(found)


def _without(length: int, rows: np.ndarray) -> Mask:
    mask = np.ones(length, bool)
    mask[rows] = False
    return mask


def _replaced(stored: History, delivered: History) -> Merged:
    ours, theirs = _shared(stored, delivered)
    old, new = stored.take(ours), delivered.take(theirs)
    same = ~(_says_more(new, old) | _says_more(old, new))
    unscaled = all((stored[name] == 1).all() for name in SCALES)
    if same.sum() == len(stored) == len(delivered) and unscaled:
        return Merged(stored)
    gone = len(stored) - len(ours)
    return Merged(
        delivered,
        dt.date.min,
        [stored.take(_without(len(stored), ours[same]))],
        new=len(delivered) - len(theirs),
        changed=int((~same).sum()),
        notes=[f"{gone:,} stored bars on other dates moved to price_revisions"] if gone else [],
    )


def _extended(stored: History, delivered: History) -> Merged:
    ours, theirs = _shared(stored, delivered)
    if not len(ours):
        return Merged(joined([stored, delivered]), delivered.day(0), new=len(delivered))
    old, new = stored.take(ours), delivered.take(theirs)
    blank = (new["close"] == 0) & (old["close"] != 0)
    changed = _says_more(new, old) & ~blank
    merged = Merged(stored, new=len(delivered) - len(theirs), changed=int(changed.sum()))
    if blank.any():
        merged.dropped["close of 0 for a stored bar"] = int(blank.sum())
    if not merged.new and not merged.changed:
        return merged

    old = old.restated()
    corrected = changed & ~(
        np.abs(new["close"] / np.where(old["close"], old["close"], np.nan) - 1) <= JITTER
    )
    comparable = (old["close"] > 0) & (new["close"] > 0)
    scaled = np.zeros(len(stored), bool)
    # A lone bar has nothing to restate with it.
    if comparable.any() and len(delivered) > 1:
        basis = compare(old.take(comparable), new.take(comparable))
        factors = _factors(stored, ours[comparable], new.take(comparable), *basis)
        corrected[comparable] &= ~(basis.explained & (basis.factor != 1))
        # The series that reaches further is on today's basis, and the other is brought to it.
        outdated = delivered.day(-1) < stored.day(-1)
        for name, factor in factors.items():
            if outdated and factor[-1] != 1:
                delivered, factors[name] = (
                    delivered.times(1 / factor[-1], name),
                    factor / factor[-1],
                )
            scaled |= factors[name] != 1
        _record_restatement(merged, factors, delivered)
        rescaled = stored.assign(**{name: stored[name] * factors[name] for name in SCALES})
    else:
        rescaled = stored

    for row in np.flatnonzero(corrected):
        detail = f"The close {old['close'][row]:.8g} is corrected to {new['close'][row]:.8g}."
        merged.issues.append(Issue(new.day(row), "correction", "repaired", detail))
    incoming = delivered.take(_without(len(delivered), theirs[~changed]))
    merged.superseded.append(stored.take(ours[changed]))
    merged.bars = joined([rescaled.take(_without(len(stored), ours[changed])), incoming])
    merged.since = min(
        incoming.day(0), stored.day(scaled.argmax()) if scaled.any() else dt.date.max
    )
    return merged


def _factors(
    stored: History, rows: np.ndarray, new: History, basis: Floats, explained: Mask
) -> dict[str, Floats]:
    """What takes each stored bar to the delivery's basis: the factor of the next shared day."""
    stored = stored.restated()
    old = stored.take(rows)

    def spread(known: np.ndarray, values: Floats) -> Floats:
        return values[np.searchsorted(known, np.arange(len(stored))).clip(max=len(known) - 1)]

    close = spread(rows, basis)
    with np.errstate(divide="ignore", invalid="ignore"):
        adjusted, volume = new["adj_close"] / old["adj_close"], new["volume"] / old["volume"]
    usable = explained & np.isfinite(adjusted) & (adjusted > 0)
    adjusted = np.where(np.abs(adjusted / basis - 1) <= JITTER, basis, adjusted)
    adj_close = spread(rows[usable], adjusted[usable]) if usable.any() else close.copy()

    # If the stored history jumps at the overlap's edge and the delivery does not, then the
    # stored overlap was wrong, and the bars beyond it were right.
    edges = ((rows[0] - 1, 0, slice(rows[0])), (rows[-1] + 1, -1, slice(rows[-1] + 1, None)))
    for beside, edge, beyond in edges:
        size = abs(math.log(basis[edge]))
        neighbour = stored["close"][beside] if 0 <= beside < len(stored) else 0
        if size > CLEAR_SPLIT and neighbour > 0:
            jump, gap = (abs(math.log(bars["close"][edge] / neighbour)) for bars in (old, new))
            if gap < size / 4 < jump:
                close[beyond] = adj_close[beyond] = 1

    # A split restates volumes too. A change of unit or a dividend adjustment does not.
    usable = (basis != 1) & np.isfinite(volume) & (volume > 0)
    nearer = np.abs(np.log(volume[usable] * basis[usable])) < np.abs(np.log(volume[usable]))
    by_split = not usable.any() or nearer.mean() >= 0.5
    volumes = 1 / close if by_split else np.ones(len(stored))
    return {"close_scale": close, "adj_scale": adj_close, "volume_scale": volumes}


def _record_restatement(merged: Merged, factors: dict[str, Floats], delivered: History) -> None:
    close, adjusted = factors["close_scale"][0], factors["adj_scale"][0]
    found = []
    if close != 1:
        found.append(("restatement", f"earlier prices are multiplied by {close:.6g}"))
    if abs(adjusted / close - 1) > JITTER:
        found.append(("dividend", f"earlier adjusted closes are multiplied by {adjusted:.6g}"))
    for name, what in (("close_scale", "prices"), ("adj_scale", "adjusted closes")):
        if (scale := delivered[name][0]) != 1:
            found.append(("restatement", f"its {what} are multiplied by {scale:.6g}"))
            break
    for rule, what in found:
        detail = f"A delivery from this date on is on another basis than the stored bars: {what}."
        merged.issues.append(Issue(delivered.day(0), rule, "repaired", detail))
        merged.notes.append(f"{rule}: {what}")
