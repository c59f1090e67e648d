"""What every file format is turned into: rows of cells, with no meaning given to them yet."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

HEAD_ROWS = 200

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Body:
    """The rows below a header: the columns that were asked for, by position."""

    columns: dict[int, pl.Series]
    first_row: int
    unit: str = "row"
    # Rows of a text file that have more or fewer cells than its header.
    long: Mask | None = None
    short: Mask | None = None

    def place(self, index: int) -> str:
        return f"{self.unit} {self.first_row + index:,}"


@dataclass(frozen=True)
class Grid:
    """A table's first rows as trimmed text, and the means to load the rest.

    `load` takes the position in `head` of the first row wanted, the header and the columns.
    """

    head: list[list[str]]
    load: Callable[[int, Sequence[str], Sequence[int]], Body]
    separator: str = ""
    sheet: str = ""


def factorize(cells: pl.Series) -> tuple[pl.Series, NDArray[np.integer]]:
    """A column's distinct cells as text, in order of appearance, and each row's index in them.

    Dates and tickers repeat, so they are read once per distinct cell and not once per row.
    """
    if cells.dtype != pl.String:
        distinct = cells.unique(maintain_order=True)
        codes = cells.replace_strict(distinct, pl.Series(np.arange(len(distinct))))
        return distinct.cast(pl.String).fill_null(""), codes.to_numpy()
    if cells.has_nulls():
        cells = cells.fill_null("")
    distinct = cells.unique(maintain_order=True)
    return distinct, cells.cast(pl.Enum(distinct)).to_physical().to_numpy()


def shown(cell: object) -> str:
    """A cell as a message quotes it."""
    text = "" if cell is None else str(cell).strip()
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def listed(cells: Sequence[str]) -> str:
    filled = [cell for cell in cells if cell]
    more = f" and {len(filled) - 12:,} more" if len(filled) > 12 else ""
    return ", ".join(map(shown, filled[:12])) + more
