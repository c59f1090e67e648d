"""Merges one ticker's delivered bars into its stored ones."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from stockcast_dagster.ingest.cleaning.bars import is_price
from stockcast_dagster.ingest.cleaning.splits import CLEAR_SPLIT, stated_splits
from stockcast_dagster.ingest.history import (
    DELIVERED,
    SCALES,
    Floats,
    History,
    Issue,
    Mask,
    Rows,
    joined,
)
from stockcast_dagster.ingest.overlap import JITTER, compare, scales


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


@np.errstate(all="ignore")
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


def _shared(stored: History, delivered: History) -> tuple[Rows, Rows]:
    """The rows of each that have the same dates."""
    at = np.searchsorted(stored["date"], delivered["date"]).clip(max=len(stored) - 1)
    found = stored["date"][at] == delivered["date"]
    return at[found], np.flatnonzero(found)


def _without(length: int, rows: Rows) -> Mask:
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
    blank = ~is_price(new["close"]) & is_price(old["close"])
    changed = _says_more(new, old) & ~blank
    merged = Merged(stored, new=len(delivered) - len(theirs), changed=int(changed.sum()))
    if blank.any():
        merged.dropped["close of 0 for a stored bar"] = int(blank.sum())
    if not merged.new and not merged.changed:
        return merged

    old = old.restated()
    expected = old["close"].copy()
    comparable = is_price(old["close"]) & ~blank & (old["close"] > 0) & (new["close"] > 0)
    rescaled, since = stored, dt.date.max
    # A lone bar with another close is a correction. With the same close, it may tell of a dividend.
    if comparable.any() and (len(delivered) > 1 or new["close"][0] == old["close"][0]):
        basis = compare(old.take(comparable), new.take(comparable))
        lasting = basis.lasting()
        expected[comparable] = np.where(
            basis.explained & (lasting != 1),
            new["close"][comparable],
            expected[comparable] * lasting,
        )
        factors = scales(stored.restated(), ours[comparable], new.take(comparable), basis)
        if delivered.day(-1) < stored.day(-1):
            # The stored bars reach further, so theirs is today's basis.
            for name, factor in factors.items():
                delivered = delivered.times(1 / factor[-1], name)
                factors[name] = factor / factor[-1]
        if ours[0] > 0 or lasting[0] == basis.factor[0]:
            _record_restatement(merged, factors, delivered)
        rescaled = stored.assign(**{name: stored[name] * factors[name] for name in SCALES})
        scaled = np.any([factor != 1 for factor in factors.values()], axis=0)
        since = stored.day(scaled.argmax()) if scaled.any() else since

    _record_corrections(merged, expected[changed], new.take(changed))
    incoming = delivered.take(_without(len(delivered), theirs[~changed]))
    merged.superseded.append(stored.take(ours[changed]))
    merged.bars = joined([rescaled.take(_without(len(stored), ours[changed])), incoming])
    merged.since = min(since, incoming.day(0))
    _keep_splits(merged, stored)
    return merged


def _keep_splits(merged: Merged, stored: History) -> None:
    """Remember each split whose only evidence was in a bar that has been superseded."""
    known = stated_splits(stored.restated())
    clear = np.flatnonzero(np.abs(np.log(known)) > CLEAR_SPLIT)
    if not len(clear):
        return
    rows = np.searchsorted(merged.bars["date"], stored["date"][clear])
    lost = np.isnan(stated_splits(merged.bars.restated())[rows])
    if lost.any():
        kept = merged.bars["kept_split"].copy()
        kept[rows[lost]] = known[clear[lost]]
        merged.bars = merged.bars.assign(kept_split=kept)
        merged.since = min(merged.since or dt.date.max, merged.bars.day(rows[lost][0]))


def _record_corrections(merged: Merged, expected: Floats, new: History) -> None:
    corrected = np.flatnonzero(np.abs(new["close"] - expected) > JITTER * np.abs(expected))
    for row in corrected:
        detail = f"The close {expected[row]:.8g} is corrected to {new['close'][row]:.8g}."
        merged.issues.append(Issue(new.day(row), "correction", "repaired", detail))
    if len(corrected):
        merged.notes.append(f"corrected closes: {len(corrected):,}, listed in price_issues")


def _record_restatement(merged: Merged, factors: dict[str, Floats], delivered: History) -> None:
    close, adjusted = factors["close_scale"][0], factors["adj_scale"][0]
    own_close, own_adjusted = delivered["close_scale"][0], delivered["adj_scale"][0]
    findings = (
        ("restatement", "earlier prices", close, 1),
        ("dividend", "earlier adjusted closes", adjusted, close),
        ("restatement", "its prices", own_close, 1),
        ("dividend", "its adjusted closes", own_adjusted, own_close),
    )
    for rule, what, factor, expected in findings:
        if abs(factor / expected - 1) > JITTER:
            done = f"{what} are multiplied by {factor:.6g}"
            detail = f"A delivery from this date on differs by a constant factor: {done}."
            merged.issues.append(Issue(delivered.day(0), rule, "repaired", detail))
            merged.notes.append(f"{rule}, so {done}")
