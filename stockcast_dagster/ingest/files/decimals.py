"""Whether a file writes one and a half as 1.5 or as 1,5."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain

import numpy as np
import polars as pl

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files.grid import Grid, shown
from stockcast_dagster.ingest.files.layout import Layout
from stockcast_dagster.ingest.files.numbers import (
    EITHER,
    Floats,
    decimal_shown_by,
    read_numbers,
    telling_cells,
)

_ENGLISH = re.compile(r"(?i)close|closing|last|price|settle|nav|value")
_PORTUGUESE = re.compile(r"(?i)\bdata\b.*(último|fech[ao]|preço|cotação)")
_APOSTROPHE = "['\u2019]"
_EAST_ASIAN = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")


def decide_decimal(
    grid: Grid,
    layout: Layout,
    cells: Mapping[str, pl.Series],
    day_first: bool,
    place: Callable[[int], str],
) -> str:
    """The mark that the file's numbers show, or failing that its other habits."""
    text = {field: column for field, column in cells.items() if column.dtype == pl.String}
    if not text:
        return "."
    first = (cell or "" for column in text.values() for cell in column.head(50).to_list())
    if mark := decimal_shown_by(first) or decimal_shown_by(telling_cells(list(text.values()))):
        return mark
    open_to_doubt = {
        field: rows
        for field, column in text.items()
        if len(rows := column.str.contains(EITHER).arg_true())
    }
    if not open_to_doubt:
        return "."
    # Columns that are not imported, such as the day's change, follow the same convention.
    used = set(layout.wanted)
    rows_below = grid.head[layout.start :] if not grid.sheet else []
    others = (cell for row in rows_below for at, cell in enumerate(row) if at not in used)
    if mark := decimal_shown_by(cell for cell in others if not re.search(r"\d\.\d+\.\d{4}", cell)):
        return mark
    field = "close" if "close" in open_to_doubt else next(iter(open_to_doubt))
    row = open_to_doubt[field][0]
    sample: str = text[field][row]
    mark, other = (".", ",") if "." in sample else (",", ".")
    if "volume" in open_to_doubt and mark in text["volume"][open_to_doubt["volume"][0]]:
        volume = text["volume"]
        if not volume.str.contains(r"\p{L}").any() and (mark == "," or field == "volume"):
            return other  # Shares are traded whole.
    elif mark == "." and _is_plain(grid, layout, day_first) and _is_level(text[field]):
        return "."
    if any(_EAST_ASIAN.search(name) for name in layout.header):
        return "."
    if day_first and _PORTUGUESE.search(" ".join(layout.header)):
        return ","
    raise _ambiguous(sample, place(row), "nothing in the file settles its decimal mark")


def _is_plain(grid: Grid, layout: Layout, day_first: bool) -> bool:
    """Whether nothing in the file points to a country that groups digits with dots."""
    names: Sequence[str] = [layout.header[columns["close"]] for columns in layout.series.values()]
    english = layout.guess or _ENGLISH.search(names[0])
    dates = chain.from_iterable(row[layout.date : layout.date + 1] for row in grid.head)
    dotted = day_first and any(re.match(r"\d+\.\d+\.", date) for date in dates)
    return bool(english) and grid.separator != ";" and not dotted


def _is_level(cells: pl.Series) -> bool:
    """998 beside 1.002 is a price that crosses a thousand, not one that falls to a thousandth."""
    values = read_numbers(cells, ".")[0]
    with np.errstate(all="ignore"):
        return not np.any(np.abs(np.abs(np.log10(values[1:] / values[:-1])) - 3) < 0.1)


def check_groups(
    cells: pl.Series, closes: Floats, decimal: str, place: Callable[[int], str]
) -> None:
    """Refuse 12,345 among closes like 12.3: it is a stray decimal mark, not a thousandfold."""
    if cells.dtype != pl.String:
        return
    with np.errstate(all="ignore"):
        ratios = np.abs(closes[1:] / closes[:-1])
    rises, falls = np.abs(ratios - 1000) < 200, np.abs(ratios - 0.001) < 0.0002
    for row in sorted([*np.flatnonzero(rises)[:100] + 1, *np.flatnonzero(falls)[:100]]):
        cell = cells[int(row)]
        if re.match(EITHER, cell) and decimal not in cell:
            reason = "the close beside it is a thousand times smaller"
            raise _ambiguous(cell, place(int(row)), reason)


def check_thirty_seconds(cells: pl.Series, place: Callable[[int], str]) -> None:
    """Refuse 132'165: a bond at 132 and 16.5 thirty-seconds, or a Swiss index at 132,165."""
    if cells.dtype != pl.String or not cells.head(50).str.contains(_APOSTROPHE).any():
        return
    fits = cells.str.contains(rf"^\s*\d{{2,3}}{_APOSTROPHE}([0-2]\d|3[01])\d\s*$")
    if fits.filter(cells.str.contains(_APOSTROPHE)).all():
        row = fits.arg_true()[0]
        raise InputError(
            f"its closes may be in thirty-seconds, as bonds are quoted: {shown(cells[row])} on "
            f"{place(row)}. Export them as decimals, or use --decimal . if ' marks thousands."
        )


def _ambiguous(cell: str, place: str, reason: str) -> InputError:
    return InputError(
        f"its numbers are ambiguous: {shown(cell)} on {place} may have decimals or thousands, and "
        f"{reason}. Use --decimal . or --decimal , to name the decimal mark."
    )
