"""An xlsx workbook as grids, one for each visible sheet."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Literal

import fastexcel
import polars as pl

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files import limits
from stockcast_dagster.ingest.files.grid import HEAD_ROWS, Body, Grid

# The address of a cell that is not empty. An empty one closes its own tag.
_ADDRESS = re.compile(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*+(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]*+>\s*+<(?:\w+:)?v>(\d{1,9})""")
_DAMAGED = (
    fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError,
    pl.exceptions.PolarsError,
)  # fmt: skip


def workbook_grids(path: Path) -> list[Grid]:
    try:
        _check_size(path)
        book = fastexcel.read_excel(path.read_bytes())
        grids = [_grid(book, name) for name in book.sheet_names]
    except _DAMAGED:
        raise InputError(
            "it is a damaged workbook, or another kind of archive. Save it again as xlsx or CSV."
        ) from None
    return [grid for grid in grids if grid]


def _check_size(path: Path) -> None:
    """The reader lays each sheet out in full, so one far-off cell could fill the memory."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                "it is an archive but not an xlsx workbook. Unpack it, or save it as xlsx or CSV."
            )
        size = sum(entry.file_size for entry in archive.infolist())
        limits.WORKBOOK_BYTES.check(size)
        cells, uses = 0, Counter[bytes]()
        for entry in archive.infolist():
            with archive.open(entry) as part:
                cells += _extent(part, uses)
            limits.WORKBOOK_CELLS.check(cells)
        # Text is stored once, and unpacked into every cell that uses it.
        if "xl/sharedStrings.xml" in archive.namelist():
            texts = re.split(rb"<(?:\w+:)?si/?>", archive.read("xl/sharedStrings.xml"))[1:]
            size += sum(len(text) * uses[b"%d" % number] for number, text in enumerate(texts))
            limits.WORKBOOK_BYTES.check(size)


def _extent(part: IO[bytes], uses: Counter[bytes]) -> int:
    """The cells from A1 to a sheet's last. Adds to `uses` the shared texts that they hold."""
    rows, columns, tail = 0, 0, b""
    while chunk := part.read(1 << 20):
        uses.update(_SHARED_TEXT.findall(chunk))
        if addresses := _ADDRESS.findall(tail + chunk):
            letters, numbers = zip(*addresses, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(_column_number, set(letters)))
            limits.WORKBOOK_CELLS.check(rows * columns)
        tail = chunk[-200:]
    return rows * columns


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**power for power, code in enumerate(letters.upper()[::-1]))


def _grid(book: fastexcel.ExcelReader, name: str) -> Grid | None:
    def read(kind: Literal["string", "float", "boolean"]) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)

    sheet = read("string")
    if sheet.visible != "visible" or not sheet.width or not sheet.height:
        return None
    text = sheet.to_polars()
    # As text, numbers are cut to nine decimals. As floats, text such as "1.234" is read too, in
    # what may be the wrong convention. Only true numbers can be read as booleans.
    floats, booleans = read("float").to_polars(), read("boolean").to_polars()
    head = [[(cell or "").strip() for cell in row] for row in text.head(HEAD_ROWS).iter_rows()]

    def column(position: int) -> pl.Series:
        cells, numbers = text.to_series(position), floats.to_series(position)
        fraction = booleans.to_series(position).is_not_null() & (numbers != numbers.round())
        # A number with an exponent reads the same under either decimal mark.
        exact = numbers.cast(pl.String).str.replace(r"^([^e]*)$", "${1}e0")
        return exact.zip_with(fraction.fill_null(False), cells)

    def load(start: int, header: Sequence[str], wanted: Sequence[int]) -> Body:
        return Body({position: column(position)[start:] for position in wanted}, start + 1)

    return Grid(head, load, sheet=name)
