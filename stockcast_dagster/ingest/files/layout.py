"""Where a grid's prices are: its header, its date column and each ticker's columns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files import headers
from stockcast_dagster.ingest.files.grid import listed, shown
from stockcast_dagster.ingest.files.headers import VALUES, Matches
from stockcast_dagster.ingest.files.spellings import is_date
from stockcast_dagster.ingest.files.words import key

Rows = Sequence[Sequence[str]]

# The ranks of two tiers of names: "Price", and then "Value", or "Name" and "ID" for a ticker.
_PRICE, _VAGUE = 4, 6
_FIGURE = re.compile(r"\W*+\d[\W\d]*+")


@dataclass(frozen=True)
class Layout:
    start: int
    header: Sequence[str]
    date: int
    # Each field's column, by the ticker that the header names. The one key is "" if it names none.
    series: dict[str, dict[str, int]]
    ticker: int | None = None
    # What was assumed for want of header names. The values must bear it out.
    guess: Literal["tickers", "positions"] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def wanted(self) -> list[int]:
        values = [at for columns in self.series.values() for at in columns.values()]
        return sorted({self.date, *values, *([] if self.ticker is None else [self.ticker])})


def cell(row: Sequence[str], at: int) -> str:
    return row[at] if at < len(row) else ""


def has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def mostly_figures(row: Sequence[str]) -> bool:
    return 2 * sum(map(bool, map(_FIGURE.fullmatch, row))) > sum(map(bool, row))


def named_layout(head: Rows, chosen: Mapping[str, str], date_format: str | None) -> Layout | None:
    """The layout under the first row that names a close and has dated rows right below it."""
    found: tuple[int, Sequence[str], Sequence[str], Matches] | None = None
    for number, row in enumerate(head):
        if found and (date := _date_column(row, found[3], date_format)) is not None:
            # "Price: USD" above "From: 2021-03-15" is a title: no dates follow its date.
            later = [cell(cells, date) for cells in head[number + 1 :] if any(cells)][:2]
            runs_on = not later or any(is_date(text, date_format) for text in later)
            if ("date" in found[3] or runs_on) and (
                layout := _layout(head, *found, date, chosen, date_format)
            ):
                return layout
            found = None
        if not any(row) or mostly_figures(row):
            continue
        names, tickers, matches = _read_header(row, chosen)
        if _has_close(matches) and not any(is_date(text, date_format) for text in row):
            if "date" not in matches and _lacks_first_name(head, number):
                names, tickers, matches = _read_header(["", *row], chosen)
            found = number, names, tickers, matches
        elif found and "date" in matches and sum(map(bool, row)) == 1:
            # pandas names its index in a row of its own, below a header of two rows.
            found[3].setdefault("date", matches["date"])
    if found and "date" in found[3]:
        # No date can be read. Reading the column names the cell, or the want of rows.
        return _layout(head, *found, found[3]["date"][0][1], chosen, date_format)
    return None


def _has_close(matches: Matches) -> bool:
    return "close" in matches or "adj_close" in matches


def _lacks_first_name(head: Rows, number: int) -> bool:
    """R writes no header over the row names."""
    below = head[number + 1 : number + 4]
    return bool(below) and all(len(row) == len(head[number]) + 1 and row[-1] for row in below)


def _read_header(
    row: Sequence[str], chosen: Mapping[str, str]
) -> tuple[Sequence[str], Sequence[str], Matches]:
    """The names in a header, the tickers that are part of those names, and the fields named."""
    matches = headers.match(row, chosen)
    if _has_close(matches):
        return row, [], matches
    joined = any(map(headers.field_and_ticker, row))
    halves = [headers.field_and_ticker(text, joined) or (text, "") for text in row]
    names = [name for name, _ in halves]
    return names, [ticker for _, ticker in halves], headers.match(names, chosen)


def _date_column(row: Sequence[str], matches: Matches, date_format: str | None) -> int | None:
    named = matches.get("date", [])
    for _, at in named:
        if is_date(cell(row, at), date_format, expected=True):
            return at
    if named and named[0][0] <= 1:
        return None
    values = {at for name in VALUES for _, at in matches.get(name, []) if at}
    return next(
        (at for at, text in enumerate(row) if at not in values and is_date(text, date_format)), None
    )


def _layout(
    head: Rows,
    number: int,
    names: Sequence[str],
    tickers: Sequence[str],
    matches: Matches,
    date: int,
    chosen: Mapping[str, str],
    date_format: str | None,
) -> Layout | None:
    # yfinance writes "Price" over its dates.
    matches = {name: [m for m in found if m[1] != date] for name, found in matches.items()}
    matches = {name: found for name, found in matches.items() if found}
    if not _has_close(matches) or date >= len(names):
        return None
    check_chosen(names, chosen)
    _, close = (matches.get("close") or matches["adj_close"])[0]
    for row in head[:number]:
        is_bar = is_date(cell(row, date), date_format) and has_digit(cell(row, close))
        if is_bar and len(row) == len(names) > 2 and all(row):
            raise InputError("it has dated rows above its header. Move the header to the top.")
    start = number + 1
    if not any(tickers):
        names, tickers, start = _ticker_row(head, number, names, matches, date, date_format)
        if any(tickers):
            matches = headers.match(names, chosen)
    if names[date] and names.count(names[date]) > 1 and names.count(names[close]) > 1:
        raise InputError(
            "it has several tables side by side, each with its own dates. Give them one date "
            "column, or save each in its own file."
        )
    grouped: dict[str, Matches] = {}
    for name in VALUES:
        for rank, at in matches.get(name, []):
            if at != date and (cell(tickers, at) or not any(tickers)):
                grouped.setdefault(cell(tickers, at), {}).setdefault(name, []).append((rank, at))
    notes: list[str] = []
    series = {ticker: _columns(names, found, notes) for ticker, found in grouped.items()}
    if not series:
        return None
    ticker = None if any(tickers) else ticker_column(head[start:], names, matches, date)
    return Layout(start, names, date, series, ticker, notes=list(dict.fromkeys(notes)))


def check_chosen(header: Sequence[str], chosen: Mapping[str, str]) -> None:
    for name, column in chosen.items():
        if not headers.positions(header, column):
            raise InputError(
                f"it has no column {shown(column)} for --column {name}. Give a number from 1 to "
                f"{len(header)}" + (f" or one of {listed(header)}." if any(header) else ".")
            )


def _ticker_row(
    head: Rows,
    number: int,
    names: Sequence[str],
    matches: Matches,
    date: int,
    date_format: str | None,
) -> tuple[Sequence[str], Sequence[str], int]:
    """The names, the tickers and the first row of prices, if a second header row has tickers."""
    rank, close = (matches.get("close") or matches["adj_close"])[0]
    repeated = sum(found == rank for found, _ in matches.get("close") or matches["adj_close"]) > 1
    below = next((n for n in range(number + 1, len(head)) if any(head[n])), None)
    above = next((n for n in reversed(range(number)) if any(head[n])), None)
    # The tickers' row may have a label, over the dates or over row numbers before them.
    margin = (0, date) if date == 1 else (date,)
    columns = [at for at in range(len(names)) if at not in margin]
    for other in (below, above):
        if other is None:
            continue
        labels = [cell(head[other], at) for at in margin]
        if close in margin or any(map(has_digit, labels)) or is_date(labels[-1], date_format):
            continue
        labelled = any(name == "ticker" for text in labels for name, _ in headers.meanings(text))
        row = [cell(head[other], at) if at not in margin else "" for at in range(len(names))]
        distinct = set(filter(None, row))
        # A spreadsheet merges the upper row's cells, leaving all but the first empty.
        if other == above:
            one = len(distinct) == 1 and labelled and bool(row[columns[0]])
            if one or (repeated and len(distinct) > 1):
                return names, _filled(row), number + 1
        elif all(row[at] for at in columns if names[at]):
            if not labelled and any(map(headers.is_currency, distinct)):
                continue  # a row of units
            if not (labelled or repeated) and _FIGURE.fullmatch(row[close]):
                continue  # a bar without its date
            one = len(distinct) == 1 and headers.is_symbol(row[close])
            merged = any(row[at] and not names[at] for at in columns)
            if labelled or repeated or one or (merged and all(map(headers.is_symbol, distinct))):
                filled = zip(names, _filled(names), row, strict=True)
                return [full if ticker else name for name, full, ticker in filled], row, other + 1
    return names, [], number + 1


def _filled(row: Sequence[str]) -> list[str]:
    filled = list(row)
    for at in range(1, len(filled)):
        filled[at] = filled[at] or filled[at - 1]
    return filled


def _columns(names: Sequence[str], matches: Matches, notes: list[str]) -> dict[str, int]:
    """The best column for each field of one ticker."""
    columns = {name: found[0][1] for name, found in matches.items()}
    closes = matches.get("close", [])
    # "Value" beside an open or a volume is the turnover.
    if closes and _VAGUE <= closes[0][0] < headers.TERSE and len(matches) > 1:
        del columns["close"]
    if closes and closes[0][0] >= _PRICE and headers.lists_trades(names):
        raise InputError(
            "it looks like a list of trades, not of daily prices. Export the price history, or "
            "name the column of closes with --column close=NAME."
        )
    if "close" not in columns:
        if "adj_close" not in columns:
            raise no_close(names)
        closes, columns["close"] = matches["adj_close"], columns["adj_close"]
        notes.append(f"It has no plain close, so {shown(names[columns['close']])} is used.")
    rivals = [at for rank, at in closes if rank == closes[0][0]]
    if len(rivals) > 1:
        choices = " or ".join(f"{at + 1} ({shown(names[at])})" for at in rivals[:5])
        raise InputError(
            f"the close may be column {choices}. Choose one with --column close={rivals[0] + 1}."
        )
    return columns


def no_close(header: Sequence[str]) -> InputError:
    return InputError(
        f"no column is known to be the close: it has {listed(header)}. "
        "Name it with --column close=NAME."
    )


def ticker_column(rows: Rows, header: Sequence[str], matches: Matches, date: int) -> int | None:
    for rank, at in matches.get("ticker", []):
        if at != date and holds_prices(rows, rank, at, date):
            raise InputError(
                f"its column {shown(header[at])} seems to hold prices, not tickers. If each column "
                "is a ticker, head them like AAPL.Close. If it does hold tickers, use "
                f"--column ticker={at + 1}."
            )
        filled = [text for row in rows if has_digit(cell(row, date)) and (text := cell(row, at))]
        # "ID" often only numbers the rows, and CoinMarketCap's "name" is a currency's number.
        is_number = rank >= _VAGUE and all(map(_FIGURE.fullmatch, filled))
        is_code = key(header[at]) == "id" and len(set(filled)) < len(filled)
        if at != date and filled and (is_code or not is_number):
            return at
    return None


def holds_prices(rows: Rows, rank: int, at: int, date: int) -> bool:
    """Whether a column such as SYM is a company. Numeric codes stay the same, or share dates."""
    bars = [row for row in rows if has_digit(cell(row, date)) and cell(row, at)]
    values = [cell(row, at) for row in bars]
    if not headers.CHOSEN < rank < _VAGUE or not all(map(_FIGURE.fullmatch, values)):
        return False
    if len(bars) == 1:
        return bool(re.search(r"[.,]\d*[1-9]", values[0]))
    return len(set(values)) > 1 and len({cell(row, date) for row in bars}) == len(bars)
