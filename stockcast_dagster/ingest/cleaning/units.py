"""Brings prices quoted now in pence and now in pounds to one unit."""

import datetime as dt
import math
from collections.abc import Collection

import numpy as np

from stockcast_dagster.ingest.history import Floats, History, Issue, log_moves

UNIT = math.log(100)
# The real move that may come on top of a change of unit.
SLACK = math.log(1.25)
# The unit kept is that of most of this many last bars, so one wrong bar rescales no history.
DECIDING_BARS = 60


def one_unit(bars: History, real_moves: Collection[dt.date], issues: list[Issue]) -> History:
    """Undo hundredfold jumps. Each is judged by the bar before, and moves no other return."""
    close = bars["close"]
    flips = _flips(log_moves(close))
    crashes = np.zeros(len(bars), bool)
    for row in np.flatnonzero(flips):
        # A real collapse trades through the prices between, and does not come back.
        traded = bars["high"][row] > 3 * bars["low"][row] and -flips[row] not in flips
        crashes[row] = traded or bars.day(row) in real_moves
    flips[crashes] = 0
    fixed = {"close": _rescaled(close, _levels(flips))}
    for name in ("open", "high", "low"):
        share = bars[name] / fixed["close"]
        fixed[name] = bars[name]
        if ((share > 50) | (share < 0.02)).any():
            levels = _flips(np.log(share, out=np.zeros(len(bars)), where=(share > 0) & ~crashes))
            fixed[name] = _rescaled(bars[name], levels)
    payouts = _flips(log_moves(bars["adj_close"] / fixed["close"]))
    fixed["adj_close"] = _rescaled(bars["adj_close"], _levels(payouts))

    changed = {n: np.abs(v - bars[n]) > 0 for n, v in fixed.items() if v is not bars[n]}
    for row in np.flatnonzero(np.any(list(changed.values()), axis=0)):
        told = (
            f"{n} {bars[n][row]:.6g} is {fixed[n][row]:.6g}" for n in changed if changed[n][row]
        )
        detail = f"Quoted in another unit, as with pence and pounds: {', '.join(told)}."
        issues.append(Issue(bars.day(row), "unit", "repaired", detail))
    return bars.assign(**fixed)


def _flips(moves: Floats) -> Floats:
    """1 where a log move is about a hundredfold rise, -1 where it is such a fall, else 0."""
    return np.where(np.abs(np.abs(moves) - UNIT) < SLACK, np.sign(moves), 0.0)


def _levels(flips: Floats) -> Floats:
    """How many powers of 100 each bar is above the unit that is kept."""
    if not flips.any():
        return flips
    levels = np.cumsum(flips)
    latest = levels[::-1][:DECIDING_BARS].tolist()
    return levels - max(latest, key=latest.count)


def _rescaled(values: Floats, levels: Floats) -> Floats:
    return values / 100.0**levels if levels.any() else values
