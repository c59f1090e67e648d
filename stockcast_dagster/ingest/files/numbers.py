"""Columns of numbers, read under one decimal mark for the whole file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stockcast_dagster.ingest.files import words
from stockcast_dagster.ingest.files.grid import Mask

Floats = NDArray[np.float64]

# 1.234 or 1,234: a little over one, or over a thousand.
EITHER = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}(?:[^\d.,eE][^\d]*|E[A-Z]+)?$"
_SPACES = "'\u2019 \u00a0\u202f\u2009"
# Typographic minus signs, and the full-width digits and marks of East Asian keyboards.
_LOOKALIKES = {"\u2212": "-", "\u2013": "-"} | {chr(ord(c) + 0xFEE0): c for c in "0123456789.,-"}
_CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|[A-Z]{{3}}|(?i:{'|'.join(words.MONEY.split())})\.?)"


def _grammar(decimal: str) -> str:
    """Digits in groups of three, or of two and then three as in India, and a fraction."""
    point, group = re.escape(decimal), f"[{_SPACES}{',' if decimal == '.' else '.'}]"
    grouped = rf"(?:[1-9][0-9]{{0,2}}|[1-9][0-9]?(?:{group}[0-9]{{2}})+)(?:{group}[0-9]{{3}})+"
    return rf"^[+-]?(?:(?:{grouped}|[0-9]+)(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?$"


_GRAMMARS = {decimal: _grammar(decimal) for decimal in ".,"}
_DIGITS = re.compile(
    rf"[^\d.,]*(?:(?<=[A-Za-z])\.\s?)?([\d.,][\d.,{_SPACES}]*(?<=\d))(?:E[+-]\d+)?\D*"
)


def decimal_shown_by(cells: Iterable[str]) -> str | None:
    """The decimal mark, by the majority of the first cells that can be read in only one way."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        if len(cell) < 60 and ("." in cell or "," in cell) and (digits := _DIGITS.fullmatch(cell)):
            fits = [mark for mark, grammar in _GRAMMARS.items() if re.match(grammar, digits[1])]
            if len(fits) == 1:
                votes[fits[0]] += 1
                if votes[fits[0]] == 20:
                    break
    return max(votes, key=lambda mark: votes[mark]) if any(votes.values()) else None


def telling_cells(columns: Sequence[pl.Series]) -> list[str]:
    """From anywhere in the columns, the first few cells that may show the decimal mark."""
    cells = pl.concat(columns)
    cells = cells.filter(cells.str.contains(r"[.,][0-9]"))
    return cells.filter(~cells.str.contains(f"{EITHER}|[0-9]e")).head(1000).to_list()


def read_numbers(cells: pl.Series, decimal: str) -> tuple[Floats, Mask]:
    """Each cell's value or NaN, and which cells have digits and yet are not a number.

    A cell without digits, such as `null` or `-`, is an absent value, and so is `#DIV/0!`.
    """
    values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    unread = np.zeros(len(cells), bool)
    if cells.dtype == pl.String:
        pending = np.isnan(values)
        if decimal == ",":
            pending |= _holds(cells, r"\.[0-9]*$")
        if pending.any():
            pending &= _holds(cells, r"^[^#\d]*\d")
        # Most cells need only the first, cheap pass.
        for prepare in (lambda text: text, _undecorated):
            if pending.any():
                values[pending] = _parse(prepare(cells.filter(pl.Series(pending))), decimal)
                pending &= np.isnan(values)
        unread = pending
    values[np.isinf(values)] = np.nan
    return values, unread


def read_splits(cells: pl.Series, decimal: str) -> tuple[Floats, Mask]:
    """New shares per old one, from a number or a ratio such as `2:1`. None is 0, 1 or empty."""
    values, unread = read_numbers(cells, decimal)
    if unread.any():
        ratio = r"(?i)^\s*([0-9.,]+)[\s-]*(?::|/|for)[\s-]*([0-9.,]+)\s*$"
        ratios = cells.filter(pl.Series(unread))
        new, old = (read_numbers(ratios.str.extract(ratio, n), decimal)[0] for n in (1, 2))
        values[unread] = new / np.where(old > 0, old, np.nan)
        unread &= np.isnan(values)
    values[(values == 0) | (values == 1)] = np.nan
    return values, unread | (values < 0)


def _holds(cells: pl.Series, pattern: str) -> Mask:
    return cells.str.contains(pattern).fill_null(False).to_numpy()


def _parse(cells: pl.Series, decimal: str) -> Floats:
    valid = _holds(cells, _GRAMMARS[decimal])
    plain = cells.str.replace_all("," if decimal == "." else ".", "", literal=True)
    if decimal == ",":
        plain = plain.str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False).to_numpy()
    if (valid & np.isnan(values)).any():
        values = plain.str.replace_all(f"[{_SPACES}]", "").cast(pl.Float64, strict=False).to_numpy()
    return np.where(valid, values, np.nan)


def _undecorated(cells: pl.Series) -> pl.Series:
    """Cells without their currency, with a plain minus sign, and with 1.2M as 1.2e6."""
    cells = (
        cells.str.replace_all(r"[\u200b-\u200f\u202a-\u202e]", "")
        .str.strip_chars()
        .str.strip_chars("'\"=")
        .str.replace_many(list(_LOOKALIKES), list(_LOOKALIKES.values()))
        .str.replace(rf"^([+(-]?)\s*{_CURRENCY}\s*", "${1}")
    )
    if _holds(cells, r"[^0-9]$").any():
        # The exponent is written out, since 12.09 * 1e6 is not quite 12,090,000.
        for power, names in words.MULTIPLES.items():
            suffix = rf"(?i)([0-9])\s*(?:{'|'.join(names.split())})\.?(\s*\p{{Sc}})?$"
            cells = cells.str.replace(suffix, f"${{1}}e{power}")
        cells = cells.str.replace(rf"\s*{_CURRENCY}(\)?)$", "${1}")
        cells = cells.str.replace(r"^\((.*)\)$|^(.*[0-9])-$", "-${1}${2}")
    return cells
