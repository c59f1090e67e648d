"""The bars of one table, given its layout. Every row becomes a bar, is counted or is refused."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files import limits
from stockcast_dagster.ingest.files.dates import NO_DAY, check_era, read_dates
from stockcast_dagster.ingest.files.decimals import (
    check_groups,
    check_thirty_seconds,
    decide_decimal,
)
from stockcast_dagster.ingest.files.frequency import check_daily
from stockcast_dagster.ingest.files.grid import Body, Grid, Mask, factorize, shown
from stockcast_dagster.ingest.files.headers import VALUES, meanings
from stockcast_dagster.ingest.files.layout import Layout
from stockcast_dagster.ingest.files.numbers import Floats, read_numbers, read_splits
from stockcast_dagster.ingest.files.options import PriceFile, ReadOptions
from stockcast_dagster.ingest.files.unnamed import check_guess
from stockcast_dagster.settings import normalize_ticker

_TIME_ALONE = re.compile(r"(?i)\d\d?:\d\d(:\d\d)?( ?[a-z]{1,4}){0,2}")
_MONTH_ALONE = re.compile(r"\d{4}[-/.M]\d\d?|\d\d?[-/.]\d{4}|[^\W\d]{3,9}[ -]\d\d(\d\d)?")
_LIKE_A_PRICE = r"^\W*\p{L}{0,3}\W*\d[\W\d]*(e-?\d+|\p{L}{0,3})$"
_STARTS_LIKE_A_DATE = r"^\W*(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{8})\W+\d"


def read_table(grid: Grid, layout: Layout, options: ReadOptions) -> PriceFile:
    """The table's bars. Their ticker is "" where the table names none."""
    body = grid.load(layout.start, layout.header, layout.wanted)
    height, count = len(body.columns[layout.date]), len(layout.series)
    if not height:
        raise _no_rows()
    if not options.date_format:
        check_era(body.columns[layout.date], layout.header, body.place)
    dates = read_dates(body.columns[layout.date], options.date_format, body.place)
    dated = dates.days != NO_DAY
    notes = [*layout.notes, *dates.notes]
    if not dated.all():
        notes += _check_undated(body, layout, dated, options.date_format)

    # A wide table becomes a long one, ticker after ticker.
    def place(row: int) -> str:
        return body.place(row % height)

    cells = _stacked(body, layout, dated)
    decimal = options.decimal or decide_decimal(grid, layout, cells, dates.day_first, place)
    if decimal == "," and not options.decimal:
        notes.append("Numbers are read with a decimal comma.")
    days, stamps = np.tile(dates.days, count), np.tile(dates.stamps, count)
    values, unread = {}, {}
    for name, column in cells.items():
        reader = read_splits if name == "split_factor" else read_numbers
        values[name], unread[name] = reader(column, decimal)
    if cells["close"].dtype == pl.String and decimal == "," and np.any(values["close"] >= 1e8):
        # On German exchanges, B and T after a price mean an offer and an estimate.
        unread["close"] |= cells["close"].str.contains(r"\d\s*[bBtT]$").fill_null(False).to_numpy()
    kept = ~np.isnan(values["close"])
    _check_cell_counts(body, dated, values, place)
    for name, mask in unread.items():
        if (rows := np.flatnonzero(mask if name == "close" else mask & kept)).size:
            raise InputError(
                f"the {name} {shown(cells[name][int(rows[0])])} on {place(int(rows[0]))} is not a "
                f"number with {decimal!r} as its decimal mark. Correct it, or use --decimal or "
                f"--column {name}=NAME if the mark or the column is another."
            )
    if not kept.any():
        raise InputError(
            "it holds no prices: no dated row has a close. Export it again, or name another "
            "column with --column close=NAME."
        )
    if not options.decimal:
        check_groups(cells["close"], values["close"], decimal, place)
        check_thirty_seconds(cells["close"], place)
    check_guess(layout, values, days[kept])
    notes += _drop_unadjusted_range(layout, values)
    lost = np.flatnonzero(~kept & (values.get("split_factor", 0) > 0))
    if lost.size:
        notes.append(f"The split on {place(int(lost[0]))} is left out: that row has no close.")

    names, tickers = _tickers(body, layout, kept, place)
    dropped = int(dated.sum()) * count - int(kept.sum())
    if not kept.all():
        values = {name: column[kept] for name, column in values.items()}
        tickers, days, stamps = tickers[kept], days[kept], stamps[kept]
    check_daily(names, tickers, days, stamps, values["close"])
    absent = pl.Series([None], dtype=pl.Float64).new_from_index(0, len(days))
    bars = {"ticker": pl.Series(names).gather(tickers), "date": pl.Series(days).cast(pl.Date)}
    for name in VALUES:
        bars[name] = pl.Series(values[name], nan_to_null=True) if name in values else absent
    return PriceFile(pl.DataFrame(bars), dropped, tuple(notes))


def _drop_unadjusted_range(layout: Layout, values: dict[str, Floats]) -> list[str]:
    """An adjusted close that serves as the close does not belong in a range of quoted prices."""
    adjusted = all(found["close"] == found.get("adj_close") for found in layout.series.values())
    if not adjusted or not {"high", "low"} <= values.keys():
        return []
    if np.mean((values["close"] > values["high"]) | (values["close"] < values["low"])) < 0.1:
        return []
    for name in ("open", "high", "low"):
        values.pop(name, None)
    return ["Its open, high and low are left out, since they are not adjusted as its close is."]


def _no_rows() -> InputError:
    return InputError("it holds no prices: it has a header but no rows. Export it again.")


def _stacked(body: Body, layout: Layout, dated: Mask) -> dict[str, pl.Series]:
    """Each field's cells for all tickers, blank in the rows that have no date."""
    stacked = {}
    for name in VALUES:
        columns = [body.columns.get(found.get(name, -1)) for found in layout.series.values()]
        present = [column for column in columns if column is not None]
        if not present:
            continue
        kind = pl.Float64 if all(column.dtype.is_numeric() for column in present) else pl.String
        parts = [present[0].clear(len(dated)) if part is None else part for part in columns]
        cells = parts[0].cast(kind)
        for part in parts[1:]:
            cells.append(part.cast(kind))
        if not dated.all():
            cells = cells.zip_with(pl.Series(np.tile(dated, len(parts))), cells.clear(1))
        stacked[name] = cells
    return stacked


def _check_undated(body: Body, layout: Layout, dated: Mask, date_format: str | None) -> list[str]:
    """Pass over blank rows, remarks, repeated headers and totals, but never over a bar."""
    rows = np.flatnonzero(~dated)
    positions = [columns["close"] for columns in layout.series.values()]
    undated = pl.DataFrame(
        {str(at): body.columns[at].gather(rows).cast(pl.String) for at in {layout.date, *positions}}
    ).fill_null("")
    closes = pl.col(*map(str, positions))
    undated = undated.select(
        row=pl.Series(rows),
        date=pl.col(str(layout.date)).str.strip_chars(),
        close=pl.col(str(positions[0])).str.strip_chars(),
        priced=pl.any_horizontal(closes.str.contains(_LIKE_A_PRICE)),
        unsplit=pl.col(str(layout.date)).str.contains(_STARTS_LIKE_A_DATE),
    ).filter(pl.col("priced") | pl.col("unsplit") | (pl.col("close") != ""))
    first, last = np.flatnonzero(dated)[[0, -1]] if dated.any() else (-1, len(dated))
    header, left_out = layout.header[positions[0]], []
    for row, date, close, priced, unsplit in undated.iter_rows():
        if close == header and not unsplit:
            continue
        is_summary = row > last and not re.search(r"\d", date)
        if priced and (is_summary or (row < first and _TIME_ALONE.fullmatch(date))):
            left_out.append(row)
        elif priced and not dated.any() and _MONTH_ALONE.fullmatch(date):
            raise InputError(
                f"{shown(date)} on {body.place(row)} is not a date with a day, month and year. If "
                "its bars are monthly, export it by day: Stockcast takes daily bars."
            )
        elif priced or unsplit:
            reading = f" in the format {date_format!r}" if date_format else ""
            raise InputError(
                f"{shown(date)} on {body.place(row)} is not a date{reading}. Correct that row, or "
                "use --date-format or --column date=NAME if the format or the column is another."
            )
        elif first < row < last and (meanings(close) or meanings(date)):
            raise InputError(
                f"a second table with other columns starts on {body.place(row)}. "
                "Save each table in its own file."
            )
    if not dated.any():
        raise _no_rows()
    if not left_out:
        return []
    more = f" and {len(left_out) - 1:,} more" if len(left_out) > 1 else ""
    return [f"Left out for having no date: {body.place(left_out[0])}{more}."]


def _check_cell_counts(
    body: Body, dated: Mask, values: dict[str, Floats], place: Callable[[int], str]
) -> None:
    """A cell too many or too few moves the close into another column."""
    if body.long is None or body.short is None or not (body.long.any() or body.short.any()):
        return
    close, count = values["close"], len(values["close"]) // len(dated)
    # A short row may only have left out its empty last cells. Its range tells, if it has one.
    outside = (close > values.get("high", close)) | (close < values.get("low", close))
    shifted = np.tile(body.long & dated, count) | (np.tile(body.short, count) & outside)
    if shifted.any():
        row = int(shifted.argmax())
        if body.short[row % len(dated)]:
            raise InputError(
                f"{place(row)} has fewer cells than the header, so it may be cut off. "
                "Complete or remove it, or export the file again."
            )
        raise InputError(
            f"{place(row)} has more cells than the header. If its numbers hold the separator, "
            "as in 1,234.5, put them in quotes or export the file with another separator."
        )


def _tickers(
    body: Body, layout: Layout, kept: Mask, place: Callable[[int], str]
) -> tuple[list[str], NDArray[np.integer]]:
    """The distinct tickers, and each row's index in them."""
    if layout.ticker is None:
        written = list(layout.series)
        codes: NDArray[np.integer] = np.repeat(
            np.arange(len(written), dtype=np.int32), len(kept) // len(written)
        )
    else:
        distinct, codes = factorize(body.columns[layout.ticker])
        written = distinct.to_list()
    names: dict[str, int] = {}
    merged = np.zeros(len(written), np.int32)
    for code in np.flatnonzero(np.bincount(codes[kept])):
        text = written[code]
        try:
            # ="000001" and '000001 are how a CSV tells a spreadsheet to keep the zeros.
            plain = re.sub(r"""^="(.*)"$|^'(\d+)$""", r"\1\2", text)
            name = normalize_ticker(plain) if text or layout.ticker is not None else ""
        except InputError:
            name = None
        if name is None or len(name) > limits.TICKER_LENGTH:
            raise InputError(
                f"{shown(text)} on {place(int(np.argmax(kept & (codes == code))))} cannot be a "
                f"ticker, which is 1 to {limits.TICKER_LENGTH} printable characters without '|'. "
                "Correct it, or name another column with --column ticker=NAME."
            )
        merged[code] = names.setdefault(name, len(names))
    return list(names), merged[codes]
