"""Layouts in which no header names the close: a column per ticker, or no header at all."""

from __future__ import annotations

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
    no_close,
    ticker_column,
)
from stockcast_dagster.ingest.files.numbers import Floats
from stockcast_dagster.ingest.files.spellings import is_date

_USUAL_ORDER = ("open", "high", "low", "close", "volume")
_BY_NUMBER = "Name the columns by number, as in --column close=5 --column volume=6."


def unnamed_layout(head: Rows, chosen: Mapping[str, str], date_format: str | None) -> Layout | None:
    """The layout of the first run of dated rows, or None if there is none."""
    filled = [number for number, row in enumerate(head) if any(row)]
    for index, start in enumerate(filled):
        header = head[filled[index - 1]] if index else []
        dates = headers.match(header, chosen).get("date", [])
        if "date" in chosen and not dates:
            dates = [(0, at) for at in headers.positions([""] * len(head[start]), chosen["date"])]
        named = [at for _, at in dates]
        # Two rows in a run, so that a date in a title is not taken for the first bar.
        run = [head[number] for number in filled[index : index + 2]]
        for date in named or range(min(3, len(head[start]))):
            dated = [is_date(cell(row, date), date_format, expected=bool(named)) for row in run]
            is_bar = len(run[0]) > date + 1 and not (date and run[0][0].endswith(":"))
            if all(dated) and is_bar:
                if sum(map(bool, header)) > (1 if cell(header, date) else 0):
                    return _by_header(head, start, header, date, chosen)
                return _by_position(head, start, date, chosen)
    return None


def _by_header(
    head: Rows, start: int, header: Sequence[str], date: int, chosen: Mapping[str, str]
) -> Layout:
    check_chosen(header, chosen)
    matches = headers.match(header, chosen)
    ticker = ticker_column(head[start:], matches, date)
    columns = [at for at, name in enumerate(header) if name and at > date and at != ticker]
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
    if not all(map(headers.is_symbol, names)) or any(len(header[at]) > 4 for at in known):
        raise no_close(header)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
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
    values = [at for at in range(date + 1, len(row)) if row[at] and ":" not in row[at]]
    if values and (row[values[0]] == "000000" or not has_digit(row[values[0]])):
        values = values[1:] if row[values[0]] == "000000" else []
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
        if outside.mean() > 0.2 or np.sum(night > swapped) > max(2, np.sum(night < swapped)):
            raise InputError(
                f"it has no header, and its values are not open, high, low and close. {_BY_NUMBER}"
            )
    if layout.guess == "tickers" and 4 <= len(layout.series) <= 12:
        if _is_one_instrument(values["close"].reshape(len(layout.series), -1)[:, :500]):
            raise no_close(layout.header)


def _is_one_instrument(columns: Floats) -> bool:
    """Whether two columns always lie between a close pair of others, as in a day's range."""
    for high, low in permutations(columns, 2):
        within = ~((columns > high) | (columns < low)).any(axis=1) & ~np.isnan(columns).all(axis=1)
        if within.sum() >= 4 and np.mean(high - low < 0.1 * np.abs(high)) > 0.5:
            return True
    return False
