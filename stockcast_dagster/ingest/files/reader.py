"""A price file as bars, or a refusal that names the cause and the remedy."""

from __future__ import annotations

import re
import stat
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.ingest.files import limits
from stockcast_dagster.ingest.files.grid import HEAD_ROWS, Grid, listed, shown
from stockcast_dagster.ingest.files.headers import VALUES
from stockcast_dagster.ingest.files.layout import Layout, named_layout
from stockcast_dagster.ingest.files.options import PriceFile, ReadOptions
from stockcast_dagster.ingest.files.parquet import parquet_grid
from stockcast_dagster.ingest.files.table import read_table
from stockcast_dagster.ingest.files.text import text_grids
from stockcast_dagster.ingest.files.unnamed import unnamed_layout
from stockcast_dagster.ingest.files.workbook import workbook_grids
from stockcast_dagster.settings import normalize_ticker

__all__ = ["SUFFIXES", "VALUES", "PriceFile", "ReadOptions", "read_prices"]

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook. Save it as xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF": "a PDF. Export the prices as CSV or xlsx",
}
# Sheets with such names are more likely parts or copies of one history than tickers.
_NOT_A_TICKER = re.compile(
    r"(?i)(sheet|tabelle|feuil|hoja|planilha|foglio|blad|arkusz|sayfa|лист) ?\d+"
    r"|(19|20)\d\d|.*\(\d+\)"
)
_NO_OPTIONS = ReadOptions()


def read_prices(path: Path, options: ReadOptions = _NO_OPTIONS) -> PriceFile:
    """Read CSV, TSV, text, xlsx or Parquet, told apart by content and not by name."""
    options.check()
    try:
        tables = _tables(_grids(path, options), options)
        if len(tables) == 1:
            return _with_ticker(read_table(*tables[0], options), path, options)
        return _with_ticker(_read_sheets(tables, options), path, options)
    except OSError as error:
        raise InputError(f"{path}: it cannot be read: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _grids(path: Path, options: ReadOptions) -> Iterable[list[Grid]]:
    """Sets of grids in which to look for prices, the likeliest first."""
    about = path.stat()
    if not stat.S_ISREG(about.st_mode):
        raise InputError("it is not a file. Name the price files themselves.")
    limits.FILE_BYTES.check(about.st_size)
    with path.open("rb") as file:
        opening = file.read(5)
    for signature, what in _OTHER_FORMATS.items():
        if opening.startswith(signature):
            raise InputError(f"it is {what}.")
    if opening.startswith(b"PK\x03\x04"):
        return [workbook_grids(path)]
    if opening == b"PAR1\x15":
        return [[parquet_grid(path)]]
    return text_grids(path, options.encoding)


def _tables(sets: Iterable[list[Grid]], options: ReadOptions) -> list[tuple[Grid, Layout]]:
    """The tables of prices: one in a text file, and in a workbook one for each sheet with any."""
    first = None
    for grids in sets:
        first = first or next((row for grid in grids for row in grid.head if any(row)), None)
        for find in (named_layout, unnamed_layout):
            tables = []
            for grid in grids:
                if layout := find(grid.head, options.columns, options.date_format):
                    tables.append((grid, layout))
                    if not grid.sheet:
                        break
            if tables:
                # A sheet that has only its header is a blank form.
                filled = [(g, found) for g, found in tables if any(map(any, g.head[found.start :]))]
                return filled or tables[:1]
    raise InputError(
        f"it holds no prices that can be found: its first {HEAD_ROWS} rows have no column of "
        "dates beside a close" + (f", and start with {listed(first)}" if first else "") + ". "
        "It needs a row for each day. Name the columns with --column date=NAME --column "
        "close=NAME, or the spelling of its dates with --date-format."
    )


def _read_sheets(tables: Sequence[tuple[Grid, Layout]], options: ReadOptions) -> PriceFile:
    parts, notes = [], []
    for grid, layout in tables:
        try:
            part = read_table(grid, layout, options)
            if part.bars["ticker"][0] == "":
                if _NOT_A_TICKER.fullmatch(grid.sheet):
                    raise InputError(
                        "several sheets hold prices, and this one names no ticker. Name each "
                        "sheet after its ticker, or save the one you want on its own."
                    )
                part = _named(part, grid.sheet)
                notes.append("Each sheet's name is read as its ticker.")
        except InputError as error:
            raise InputError(f"in sheet {shown(grid.sheet)}, {error}") from None
        parts.append(part)
        notes += part.notes
    bars = pl.concat(part.bars for part in parts)
    return PriceFile(bars, sum(part.dropped for part in parts), tuple(dict.fromkeys(notes)))


def _with_ticker(file: PriceFile, path: Path, options: ReadOptions) -> PriceFile:
    """`--ticker` renames a file's one ticker, and picks from among several."""
    tickers = file.bars["ticker"]
    if options.ticker is None:
        return _named(file, path.stem) if tickers[0] == "" else file
    wanted, present = normalize_ticker(options.ticker), tickers.unique(maintain_order=True)
    if len(present) == 1:
        return _named(file, wanted)
    if wanted not in present:
        raise InputError(
            f"it holds {len(present):,} tickers, and {wanted} is not one of them. Leave out "
            f"--ticker to import them all, or pick one. {suggest(wanted, present)}"
        )
    note = f"Only {wanted} is read, of the file's {len(present):,} tickers."
    return replace(file, bars=file.bars.filter(tickers == wanted), notes=(*file.notes, note))


def _named(file: PriceFile, name: str) -> PriceFile:
    try:
        ticker = pl.Series("ticker", [normalize_ticker(name)])
    except InputError as error:
        raise InputError(f"{error} Give one with --ticker.") from None
    bars = file.bars.clone().replace_column(0, ticker.new_from_index(0, file.bars.height))
    return replace(file, bars=bars)
