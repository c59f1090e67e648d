"""Market periods, and how a period's bars divide into training and test rows."""

from __future__ import annotations

import datetime as dt
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from pydantic import BaseModel, ConfigDict, Field, model_validator

from stockcast_dagster.errors import Skip

MIN_TRAINING_BARS = 30


class Period(BaseModel):
    """A range of dates, both ends included. One with no end is open-ended."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    start: dt.date | None = Field(None, description="First day; without it, the first bar.")
    end: dt.date | None = Field(None, description="Last day; without it, the period is open-ended.")
    test_start: dt.date | None = Field(
        None, description="First test day; without it, `train_fraction` decides."
    )

    @model_validator(mode="after")
    def _dates_are_in_order(self) -> Period:
        dates = [day for day in (self.start, self.test_start, self.end) if day]
        if dates != sorted(dates):
            raise ValueError("its dates must be in the order start, test_start, end")
        return self

    def rows(self, dates: Sequence[dt.date]) -> slice:
        """The rows of ascending `dates` that lie in the period."""
        first = bisect_left(dates, self.start) if self.start else 0
        stop = bisect_right(dates, self.end) if self.end else len(dates)
        return slice(first, stop)


DEFAULT_PERIODS = {
    "pre_covid": Period(end=dt.date(2020, 2, 25)),
    "covid": Period(start=dt.date(2020, 2, 26), end=dt.date(2021, 8, 20)),
    "covid_crash": Period(test_start=dt.date(2020, 2, 20), end=dt.date(2020, 6, 30)),
    "whole": Period(),
}


@dataclass(frozen=True)
class Split:
    """Where the fits of a walk forward end, as counts of the period's bars.

    Block k is forecast by a fit on the first `edges[k]` bars, from the origins `edges[k] - 1` to
    `edges[k + 1] - 2`. The stored model is a fit on the first `edges[-1]` bars, and takes every
    origin from `edges[-1] - 1` on. Blocks hold origins, so no horizon can see past one.
    """

    edges: tuple[int, ...]

    @property
    def train_end(self) -> int:
        """The bars in the first training window, which is also the first test row."""
        return self.edges[0]

    @property
    def fit_end(self) -> int:
        """The bars that the stored model is fitted on. Later ones are only rolled over."""
        return self.edges[-1]

    @property
    def blocks(self) -> list[range]:
        """Each fold's origins."""
        return [range(start - 1, stop - 1) for start, stop in pairwise(self.edges)]

    @classmethod
    def even(cls, train_end: int, fit_end: int, folds: int) -> Split:
        tested = fit_end - train_end
        blocks = min(folds, tested)
        return cls((train_end, *(train_end + tested * (k + 1) // blocks for k in range(blocks))))


def split_period(
    dates: Sequence[dt.date], period: Period, train_fraction: float, folds: int
) -> Split:
    """Divide a period's `dates`, or raise `Skip` if they are too few.

    An open-ended period is divided on the bars before the month of its newest one, so that its
    fits stay the same until the month turns.
    """
    if not dates:
        raise Skip("no bars in this period")
    settled = len(dates) if period.end else bisect_left(dates, dates[-1].replace(day=1))
    if period.test_start:
        train_end = bisect_left(dates, period.test_start)
        if train_end == len(dates):
            raise Skip(f"no bars on or after {period.test_start}, when the test starts")
        if train_end < MIN_TRAINING_BARS:
            raise Skip(
                f"needs {MIN_TRAINING_BARS} bars before {period.test_start}, has {train_end}"
            )
        return Split.even(train_end, max(settled, train_end), folds)
    train_end = int(settled * train_fraction)
    if train_end < MIN_TRAINING_BARS:
        when = "" if period.end else " before the month of its newest one"
        raise Skip(f"needs {ceil(MIN_TRAINING_BARS / train_fraction)} bars{when}, has {settled}")
    return Split.even(train_end, settled, folds)
