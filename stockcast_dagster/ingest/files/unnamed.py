"""Layouts in which no header names the close: a column per ticker, or no header at all."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files import headers
from stockcast_dagster.ingest.files.grid import shown
from stockcast_dagster.ingest.files.headers import VALUES
from stockcast_dagster.ingest.files.layout import (
    Layout,
    Rows,
    cell,
    check_chosen,
    has_digit,
    holds_prices,
    mostly_figures,
    no_close,
    ticker_column,
)
from stockcast_dagster.ingest.files.numbers import Floats
from stockcast_dagster.ingest.files.spellings import is_date

_USUAL_ORDER = ("open", "high", "low", "close", "volume")
# What may stand between the date and the open: a time of day, or a word.
_NOT_A_VALUE = re.compile(r"\d\d?:\d\d.*|000000|\D*")
_BY_NUMBER = "Name the columns by number, as in --column close=5 --column volume=6."


def unnamed_layout(head: Rows, chosen: Mapping[str, str], date_format: str | None) -> Layout | None:
    """The layout of the first run of dated rows, or None if there is none."""
    filled = [number for number, row in enumerate(head) if any(row)]
    for index, start in enumerate(filled):
        row = head[start]
        top = _header_row(head, filled[:index], len(row), chosen)
        header = [] if top is None else head[top]
        named = [at for _, at in headers.match(header, chosen).get("date", [])]
        if "date" in chosen and not named:
            named = headers.positions([""] * len(row), chosen["date"])
        for date in named or [*range(min(3, len(row))), len(row) - 1]:
            below = [head[number] for number in filled[index + 1 : index + 4]]
            first, *later = (
                is_date(cell(cells, date), date_format, expected=bool(named))
                for cells in [row, *below]
            )
            # A date in a title has a label before it, and no more dates right below it.
            is_title = cell(["", *row], date).endswith(":") or (below and not any(later))
            if not first or len(row) < 2 or (is_title and not named):
                continue
            if top is not None and len(header) > 1:
                if len(header) == len(row) and has_digit(header[date]) and mostly_figures(header):
                    return _by_position(head, top, date, chosen)  # a badly dated bar
                if any(name for at, name in enumerate(header) if at != date):
                    return _by_header(head, top + 1, header, date, chosen)
            return _by_position(head, start, date, chosen)
    return None


def _header_row(head: Rows, above: list[int], width: int, chosen: Mapping[str, str]) -> int | None:
    """The nearest of the rows above, past any badly dated bars and a row of units."""
    while len(above) > 1 and len(head[above[-2]]) == width and mostly_figures(head[above[-1]]):
        if sum(map(bool, head[above[-2]])) < 2:
            break
        above = above[:-1]
    titled = [number for number in above[-2:] if "date" in headers.match(head[number], chosen)]
    return (titled or above)[-1] if above else None


def _by_header(
    head: Rows, start: int, header: Sequence[str], date: int, chosen: Mapping[str, str]
) -> Layout:
    check_chosen(header, chosen)
    matches = headers.match(header, chosen)
    # With prices below it, SYM is a company.
    matches["ticker"] = [
        (rank, at)
        for rank, at in matches.get("ticker", [])
        if not holds_prices(head[start:], rank, at, date)
    ]
    ticker = ticker_column(head[start:], header, matches, date)
    others = {date, *(at for name in ("date", "ticker") for _, at in matches.get(name, [])[:1])}
    columns = [at for at, name in enumerate(header) if name and at not in others]
    if columns[:1] == [0] and (header[0] == "#" or headers.is_other_figure(header[0])):
        del columns[0]  # the rows' numbers
    # A column of remarks is not a ticker. One that is empty so far may be listed later.
    columns = [
        at
        for at in columns
        if headers.is_symbol(header[at]) or any(has_digit(cell(row, at)) for row in head[start:])
    ]
    known = {at for name in VALUES for _, at in matches.get(name, [])}
    names = [header[at] for at in columns]
    if len(columns) == 1 and not known and not headers.is_other_figure(names[0]):
        symbol = names[0] if ticker is None and headers.is_symbol(names[0]) else ""
        note = f"Its one column of values, {shown(names[0])}, is read as the close."
        return Layout(
            start, header, date, {symbol: {"close": columns[0]}}, ticker, "tickers", [note]
        )
    # OPEN and LOW are tickers, but not when they are half of the header.
    few_known = len(known) < 2 or 4 * len(known) < len(columns)
    if len(columns) < 2 or ticker is not None or not few_known:
        raise no_close(header)
    if not headers.all_symbols(names) or any(len(header[at]) > 4 for at in known):
        raise no_close(header)
    twice, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"two columns are headed {shown(twice)}. Remove or rename one.")
    series = {header[at]: {"close": at} for at in columns}
    note = "Each column is read as the closes of the ticker in its header."
    return Layout(start, header, date, series, None, "tickers", [note])


def _by_position(head: Rows, start: int, date: int, chosen: Mapping[str, str]) -> Layout:
    row = head[start]
    header = [""] * len(row)
    check_chosen(header, chosen)
    given = {name: headers.positions(header, column)[0] for name, column in chosen.items()}
    ticker = given.get("ticker", 0 if date and not row[0].isdigit() and row[0] else None)
    if "close" in given:
        columns = {name: at for name, at in given.items() if name in VALUES}
        return Layout(start, header, date, {"": columns}, ticker)
    sample = head[start : start + 20]
    values = [at for at in range(date + 1, len(row)) if any(cell(cells, at) for cells in sample)]
    while values and all(_NOT_A_VALUE.fullmatch(cell(cells, values[0])) for cells in sample):
        del values[0]
    if len(values) == 1:
        columns = {"close": values[0]}
    elif len(values) >= 4:
        # With more columns, the fifth may be an adjusted close as well as the volume.
        columns = dict(zip(_USUAL_ORDER[: 5 if len(values) == 5 else 4], values, strict=False))
    else:
        raise InputError(f"it has no header to tell which column is the close. {_BY_NUMBER}")
    note = f"It has no header, so its values are read as {', '.join(columns)}."
    return Layout(start, header, date, {"": columns | given}, ticker, "positions", [note])


def check_guess(layout: Layout, values: Mapping[str, Floats], days: np.ndarray) -> None:
    """Refuse a layout that was assumed, if the numbers speak against it."""
    if layout.guess == "positions" and "open" in values:
        opens, high, low, close = (values[name] for name in _USUAL_ORDER[:4])
        outside = (np.maximum(opens, close) > high) | (np.minimum(opens, close) < low)
        # A day opens near the close before it. The reverse means that the close comes first.
        later, earlier = (slice(1, None), slice(-1))[:: 1 if days[0] <= days[-1] else -1]
        night, swapped = (
            np.abs(opens[later] - close[earlier]),
            np.abs(close[later] - opens[earlier]),
        )
        if outside.mean() > 0.2 or int(np.sum(night > swapped)) > max(
            2, int(np.sum(night < swapped))
        ):
            raise InputError(
                f"it has no header, and its values are not open, high, low and close. {_BY_NUMBER}"
            )
    count = len(layout.series)
    closes = values["close"].reshape(count, -1)[:, :500]
    if layout.guess == "tickers" and 4 <= count <= 12 and _is_one_instrument(closes):
        raise no_close(layout.header)


def _is_one_instrument(columns: Floats) -> bool:
    """Whether two columns always lie between a close pair of others, as in a day's range."""
    for high, low in permutations(columns, 2):
        within = ~((columns > high) | (columns < low)).any(axis=1) & ~np.isnan(columns).all(axis=1)
        if within.sum() >= 4 and np.mean(high - low < 0.1 * np.abs(high)) > 0.5:
            return True
    return False
