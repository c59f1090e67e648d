"""Judges moves and dates. Only a spike on a closed day is rejected; the rest is flagged."""

import math

import numpy as np

from stockcast_dagster.ingest.calendars import ONE_DAY, Calendar, Days
from stockcast_dagster.ingest.history import Floats, History, Issue, Mask, log_moves

# A 3:2 split, the smallest common one, is just beyond this.
LARGE_MOVE = math.log(1.4)
SPIKE = math.log(1.1)
SPIKE_OVER_USUAL = 10
USUAL_BARS = 10
# Where holidays are not known, a longer run of weekdays without a bar is a gap.
LONGEST_HOLIDAY = 7


def judge_moves(bars: History, calendar: Calendar, issues: list[Issue]) -> History:
    moves = log_moves(bars["close"])
    spikes, closed = _spikes(moves), _closed(bars["date"], calendar)
    for row in np.flatnonzero(spikes | closed):
        day = bars.day(row)
        spike = f"a spike of {np.expm1(moves[row]):+.1%} that the next bar undoes"
        shut = f"dated a {day:%A} on which the exchange is closed ({calendar.name})"
        if not closed[row]:
            issues.append(Issue(day, "spike", "flagged", f"The close is {spike}."))
        elif not spikes[row]:
            issues.append(Issue(day, "closed_day", "flagged", f"The bar is {shut}."))
        else:
            detail = f"The close {bars['close'][row]:.8g} is {spike}, {shut}."
            issues.append(Issue(day, "spike_on_closed_day", "rejected", detail))
    explained = spikes | np.append(False, spikes[:-1])
    for row in np.flatnonzero((np.abs(moves) > LARGE_MOVE) & ~explained):
        detail = (
            f"The close moves {np.expm1(moves[row]):+.1%}, from {bars['close'][row - 1]:.6g} to "
            f"{bars['close'][row]:.6g}, with no sign of a split."
        )
        issues.append(Issue(bars.day(row), "large_move", "flagged", detail))
    return bars.take(~(spikes & closed))


def _spikes(moves: Floats) -> Mask:
    """Bars far from both neighbours, by the standard of the days around them."""
    size = np.abs(moves)
    legs = np.minimum(size[:-1], size[1:])
    found = np.zeros(len(moves), bool)
    for row in np.flatnonzero((legs > SPIKE) & (np.abs(moves[:-1] + moves[1:]) < legs / 3)):
        around = np.append(size[max(row - USUAL_BARS, 0) : row], size[row + 2 :][:USUAL_BARS])
        around = around[~np.isnan(around)]
        found[row] = not len(around) or legs[row] > SPIKE_OVER_USUAL * np.median(around)
    return found


def _closed(dates: Days, calendar: Calendar) -> Mask:
    closed = ~calendar.is_session(dates)
    # Some markets trade on Saturdays or Sundays. Without a calendar, the bars show which do.
    unsure = closed & ~calendar.knows(dates)
    if unsure.any():
        weekend = dates[unsure]
        near = [np.isin(weekend + days * ONE_DAY, weekend) for days in (-14, -7, 7, 14)]
        closed[unsure] = ~np.any(near, axis=0)
    return closed


def flag_gaps(dates: Days, calendar: Calendar, issues: list[Issue]) -> None:
    """One finding per run of sessions without a bar, dated on the first of them."""
    sessions = calendar.sessions(dates[0], dates[-1])
    delivered = np.zeros((dates[-1] - dates[0]) // ONE_DAY + 1, bool)
    delivered[(dates - dates[0]).view(np.int64)] = True
    missing = ~delivered[(sessions - dates[0]).view(np.int64)]
    starts, ends = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2).T
    certain = calendar.knows(sessions[starts]) | (ends - starts > LONGEST_HOLIDAY)
    for start, end in zip(starts[certain], ends[certain], strict=True):
        which = f"the {end - start} sessions to {sessions[end - 1]}"
        detail = f"No bar for {which if end - start > 1 else 'this session'} ({calendar.name})."
        issues.append(Issue(sessions[start].item(), "gap", "flagged", detail))
