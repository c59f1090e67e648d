"""A column of dates, read under one convention for the whole file."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files.grid import factorize, shown
from stockcast_dagster.ingest.files.spellings import CLOCK, NUMBER, by_format, readings

NO_DAY = np.iinfo(np.int32).min
_EPOCH = dt.date(1970, 1, 1).toordinal()
_EXCEL_EPOCH = dt.date(1899, 12, 30).toordinal()
_DMY, _MDY, _YMD = range(3)
_LATE_IN_UTC = r"[T ](1[1-9]|2[0-3]):[03]0(:00(\.0+)?)? ?(Z|UTC|\+00:?(00)?)$"
_MOVED = "A stamp late in the UTC day is dated the day after, which puts the sessions on weekdays."
_TRADITIONAL_CHINESE = re.compile("收盤|[價數權淨]")
_ORDER_NOTES = ("day first", "month first", "year first")

Days = NDArray[np.int32]


@dataclass(frozen=True)
class Dates:
    """Per row: its day since 1970 or NO_DAY, and a code that rows with the same cell share."""

    days: Days
    stamps: NDArray[np.integer]
    notes: list[str]
    day_first: bool = False


def check_format(date_format: str) -> None:
    day = dt.datetime(2013, 11, 23, tzinfo=dt.UTC)
    try:
        whole = dt.datetime.strptime(day.strftime(date_format), date_format).date() == day.date()
    except (ValueError, re.error):
        whole = False
    if not whole:
        raise InputError(
            f"--date-format {date_format!r} does not spell a year, a month and a day. "
            "Write it like %d/%m/%Y or %m/%d/%y."
        )


def check_era(cells: pl.Series, header: Sequence[str], place: Callable[[int], str]) -> None:
    """Taiwan counts from 1912, so its 98/01/05 is in 2009. Both years have the same weekdays."""
    if cells.dtype != pl.String or not _TRADITIONAL_CHINESE.search(" ".join(header)):
        return
    if len(rows := cells.str.contains(r"^\W*[5-9]\d([-/.年]\d|\d{4}\W*$)").arg_true()):
        text = cells[rows[0]].strip('=" ')
        raise InputError(
            f"its years are ambiguous: {shown(text)} on {place(rows[0])} may count from "
            "1912, as in Taiwan. Add 1911 to such years, or use "
            f"--date-format {_format(text, _YMD)} if it is in the 1900s."
        )


def read_dates(cells: pl.Series, date_format: str | None, place: Callable[[int], str]) -> Dates:
    distinct, stamps = factorize(cells)
    distinct = distinct.str.strip_chars()
    if date_format:
        # A workbook's own dates are not written in any format, and reach us year first.
        days = [by_format(text, date_format) or _iso(text) for text in distinct.to_list()]
        return Dates(_numbered(days)[stamps], stamps, [])
    if counted := _counted_days(distinct):
        return Dates(counted[0][stamps], stamps, [counted[1]])
    spelled, codes = factorize(distinct.str.replace(CLOCK, ""))
    texts, spellings, codes = spelled.to_list(), codes, codes[stamps]
    options = [readings(text) for text in texts]

    def example(index: int) -> str:
        return f"{shown(texts[index])} on {place(int(np.argmax(codes == index)))}"

    unsettled = [at for at, (a, b, c) in enumerate(options) if not a == b == c]
    order = _order(texts, options, unsettled, example) if unsettled else _DMY
    days = [option[order] for option in options]
    notes = []
    if unsettled:
        _check_one_spelling(texts, days, example)
        at = unsettled[0]
        notes.append(f"Dates are read {_ORDER_NOTES[order]}: {shown(texts[at])} is {days[at]}.")
    written = _numbered(days)[spellings]
    if (local := _local_days(distinct, written)) is not None:
        written = local
        notes.append(_MOVED)
    return Dates(written[stamps], stamps, notes, bool(unsettled) and order == _DMY)


def _local_days(cells: pl.Series, days: Days) -> Days | None:
    """Midnight in Tokyo, converted to UTC, is 15:00 the day before: weeks then start on Sunday."""
    late = cells.str.contains(_LATE_IN_UTC).to_numpy() & (days != NO_DAY)
    if _weekend_days(days[late]) > 1 and not _weekend_days(days[late] + 1):
        return days + late.astype(np.int32)
    return None


def _iso(text: str) -> dt.date | None:
    return by_format(text, "%Y-%m-%d")


def _numbered(days: Sequence[dt.date | None]) -> Days:
    return np.array([day.toordinal() - _EPOCH if day else NO_DAY for day in days], np.int32)


def _order(
    texts: list[str],
    options: Sequence[Sequence[dt.date | None]],
    unsettled: list[int],
    example: Callable[[int], str],
) -> int:
    """The one order of day, month and year that fits every date."""
    misfits = [[at for at in unsettled if not options[at][order]] for order in range(3)]
    days = [[day for at in unsettled if (day := options[at][order])] for order in range(3)]
    fitting = [order for order in range(3) if not misfits[order]]
    if not fitting:
        best = min(range(3), key=lambda order: len(misfits[order]))
        raise InputError(
            f"its dates fit no single order: most are {_ORDER_NOTES[best]}, but not "
            f"{example(misfits[best][0])}. Correct that date, or write them all as 2021-12-31."
        )
    if _YMD in fitting and len(fitting) > 1:
        # With a two-digit year at either end, the wrong reading jumps a year from row to row.
        is_lone_name = len(unsettled) == 1 and _is_named(texts[unsettled[0]])
        if is_lone_name or not _is_daily(days[_YMD]):
            fitting.remove(_YMD)
        elif len(unsettled) > 12 and not any(_is_daily(days[order]) for order in fitting[:-1]):
            fitting = [_YMD]
    if fitting == [_DMY, _MDY] and all("." in texts[at] for at in unsettled):
        return _DMY  # No country writes the month first with dots.
    for rival in fitting[1:]:
        for at in unsettled:
            one, other = options[at][fitting[0]], options[at][rival]
            if one != other:
                raise InputError(
                    f"its dates are ambiguous: {example(at)} may be {one} or {other}, and nothing "
                    "in the file settles the order of day and month. Use "
                    f"--date-format {_format(texts[at], fitting[0])} or "
                    f"--date-format {_format(texts[at], rival)}."
                )
    return fitting[0]


def _is_named(text: str) -> bool:
    return any(character.isalpha() for character in text)


def _is_daily(days: Sequence[dt.date]) -> bool:
    steps = [abs((later - earlier).days) for earlier, later in pairwise(days)]
    return 2 * sum(step <= 5 for step in steps) >= len(steps)


def _format(text: str, order: int) -> str:
    """The `--date-format` that reads a cell in the given order."""
    year = "%Y" if re.search(r"\d{8}|(?<!\d)\d{4}(?!\d)", text) else "%y"
    parts = [("%d", "%m", year), ("%m", "%d", year), (year, "%m", "%d")][order]
    mark = re.search(r"\d([^\w'])", text)
    spelled = (mark[1] if mark else "").join(parts)
    if len(re.findall(r"\d+", text)) == 2:
        spelled = spelled.replace("%m", "%b")
    return f"'{spelled}'"


def _check_one_spelling(
    texts: list[str], days: Sequence[dt.date | None], example: Callable[[int], str]
) -> None:
    """A spreadsheet in another locale swaps day and month where it can, and leaves the rest.

    What gives it away is two spellings in one column, with the dates out of sequence.
    """
    shapes = {
        re.sub(r"\d+", "0", re.sub(r"^\d{4}", "Y", text)): at
        for at, text in enumerate(texts)
        if days[at] and not _is_named(text)
    }
    dated = [day for day in days if day]
    if len(shapes) > 1 and dated not in (sorted(dated), sorted(dated, reverse=True)):
        one, other, *_ = shapes.values()
        raise InputError(
            f"its dates are out of sequence and spelled in two ways, {example(one)} and "
            f"{example(other)}: a spreadsheet may have swapped days and months. Import the "
            "original download, or write them all as 2021-12-31."
        )


def _counted_days(cells: pl.Series) -> tuple[Days, str] | None:
    """Dates that are counts: a spreadsheet's serial numbers, or Unix time in any unit."""
    first = cells.head(20).to_list()
    numeric = [text for text in first if re.match(NUMBER, text)]
    if 2 * len(numeric) < len(first) or not numeric:
        return None
    if 2 * sum(any(readings(text)) for text in numeric) > len(numeric):
        return None
    # A stamp that a spreadsheet has cut to 1.61E+09 no longer tells its day.
    counts = cells.str.replace(r"^.{1,8}E\+\d+$", "").str.replace(",", ".", literal=True)
    values = counts.cast(pl.Float64, strict=False).to_numpy()
    finite = np.abs(values[np.isfinite(values)])
    size = np.median(finite) if len(finite) else 0
    if 10_000 <= size < 100_000:
        days = np.where(values >= 1_000, values + (_EXCEL_EPOCH - _EPOCH) + 1e-6, np.nan)
        return _whole_days(days), "Dates are read as a spreadsheet's serial numbers."
    unit = next((unit for unit in (1, 1e3, 1e6, 1e9) if 1e8 <= size / unit < 5e9), None)
    if unit is None:
        return None
    days = values / unit / 86_400
    utc, east = _whole_days(days), _whole_days(days + 13 / 24)
    # A session east of Greenwich, or one that opens in the evening, starts on the UTC day before.
    if _weekend_days(east) < 0.75 * _weekend_days(utc):
        return east, f"Dates are read as Unix time. {_MOVED}"
    return utc, "Dates are read as Unix time, in UTC."


def _whole_days(days: NDArray[np.float64]) -> Days:
    return np.where(np.abs(days) < 84_000, np.floor(days), NO_DAY).astype(np.int32)


def _weekend_days(days: Days) -> int:
    return int(np.count_nonzero((days[days != NO_DAY] + 3) % 7 >= 5))
