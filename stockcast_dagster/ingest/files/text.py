"""Delimited text as grids, one for each separator that it may use."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files import limits
from stockcast_dagster.ingest.files.grid import HEAD_ROWS, Body, Grid

_CHUNK = 1 << 20
# Added to each line as a last cell. polars pads a short row with nulls, as if its cells were
# empty; the column in which this mark lands tells how many cells the row really had.
_END = "\x1f"
# Ways to split columns that are lined up with spaces: by wide gaps, or by any gap.
_GAPS = (r"[ \t]{2,}", r"[ \t]+")
_ENCODING_ADVICE = (
    "Name its encoding with --encoding: cp1252 (Western Europe), utf-16 (Excel's Unicode text, "
    "MetaTrader), cp1250, cp1251, cp1254, gb18030, big5, cp932 or cp949."
)
_OTHER_CONTENT = {
    r"version https://git-lfs": "a Git LFS pointer, not the data. Fetch it with `git lfs pull`",
    r"(?i)<(!doctype|html|head|body|table|\?xml)": "a web page or XML. Download it as CSV",
    r'\[?\s*\{\s*"|\[\s*\[': "JSON. Download or save it as CSV",
}


def text_grids(path: Path, encoding: str | None) -> Iterator[list[Grid]]:
    """First the grids for the usual separators, and then, if asked for, the rarer ones."""
    lines: list[str] = []
    for chunk in islice(_chunks(path, encoding), 8):
        lines += islice(io.StringIO(chunk), HEAD_ROWS - len(lines))
        if len(lines) == HEAD_ROWS:
            break
    opening = "".join(lines).strip()
    if not opening:
        raise InputError("it is empty, or starts with nothing but blank lines. Export it again.")
    if "\0" in opening:
        raise InputError(f"it holds NUL bytes, so it is not plain text. {_ENCODING_ADVICE}")
    for pattern, what in _OTHER_CONTENT.items():
        if re.match(pattern, opening):
            raise InputError(f"it holds no prices: it is {what}.")
    if declared := re.match(r'(?i)"?sep=([^\w\s"]|\t)', lines[0]):
        lines[0] = "\n"
        separators = [declared[1]] if declared[1].isascii() else []
    else:
        separators = [separator for separator in "\t;|," if separator in opening]
    grid = partial(_grid, path, encoding, lines)
    yield [grid(mark, _unpad if _is_padded(opening, mark) else str) for mark in separators]
    yield [grid(mark, _unwrap) for mark in separators if '"' in opening]
    yield [grid(" ", partial(_close_gaps, gap)) for gap in _GAPS]


def _chunks(path: Path, encoding: str | None) -> Iterator[str]:
    """The text in pieces of whole lines, each line ending in a line feed but perhaps the last."""
    try:
        with path.open(encoding=encoding or "utf-8-sig") as file:
            while chunk := file.read(_CHUNK):
                rest = file.readline(_CHUNK)
                if len(rest) == _CHUNK:
                    raise InputError(
                        f"a line is past the limit of {_CHUNK:,} characters. Export it as CSV, "
                        "with one row a line."
                    )
                # Files that were joined end to end have a byte-order mark at each joint.
                yield (chunk + rest).replace("\ufeff", "")
    except UnicodeError:
        raise InputError(f"it is not {encoding or 'UTF-8'} text. {_ENCODING_ADVICE}") from None
    except LookupError:
        raise InputError(f"{encoding!r} is not a text encoding. {_ENCODING_ADVICE}") from None


def _is_padded(text: str, separator: str) -> bool:
    edge = re.escape(separator)
    return '"' in text and bool(re.search(rf'(?m)(^|{edge}) +"|" +({edge}|$)', text))


def _unpad(text: str) -> str:
    return re.sub(r'(?<! ) +(?=")|(?<=") +', "", text)


def _unwrap(text: str) -> str:
    """A spreadsheet that expects another separator saves each line as one quoted cell."""
    return re.sub(r'(?m)^"(.*)";*$', lambda line: line[1].replace('""', '"'), text)


def _close_gaps(gap: str, text: str) -> str:
    return re.sub(gap, "\t", re.sub(r"(?m)^[ \t]+|(?<![ \t])[ \t]+$", "", text))


def _grid(
    path: Path, encoding: str | None, lines: list[str], mark: str, tidy: Callable[[str], str]
) -> Grid:
    """`tidy` leaves plain CSV, with tabs for the gaps if `mark` is a space."""
    separator = "\t" if mark == " " else mark
    reader = csv.reader(io.StringIO(tidy("".join(lines))), delimiter=separator)
    head, lines_before = [], [0]
    try:
        for row in reader:
            limits.COLUMNS.check(len(row))
            head.append([cell.strip() for cell in row])
            lines_before.append(reader.line_num)
    except csv.Error:
        pass  # An endless cell: this is not the separator, or `load` will refuse the quotes.

    def load(start: int, header: Sequence[str], wanted: Sequence[int]) -> Body:
        skip, width = lines_before[start], len(header)
        data, rows, ended = io.BytesIO(), 0, True
        data.write(b"\n")  # polars takes some opening bytes for those of a compressed file
        for chunk in _chunks(path, encoding):
            ended = chunk.endswith("\n")
            chunk = tidy(chunk if ended else f"{chunk}\n")
            marked = chunk.replace("\n", f"{separator}{_END}\n")
            rows += (len(marked) - len(chunk)) // 2
            limits.check_shape(rows, width)
            data.write(marked.encode(errors="replace"))
        if rows * width > 2 * data.tell() + 10_000_000:
            raise InputError("most rows have far fewer cells than the header. Export it again.")
        cells = _split(data.getvalue(), separator, skip + 1, width + 1)
        body = _body(cells, header, wanted, skip + 1)
        assert body.short is not None and body.long is not None
        if mark == " ":  # An empty cell leaves no trace between gaps, so nothing may be missing.
            body.long[:] |= body.short
        elif not ended:  # The download may have stopped in the middle of a number.
            body.long[-1:] |= body.short[-1:]
        return body

    return Grid(head, load, mark)


def _split(data: bytes, separator: str, skip: int, width: int) -> list[pl.Series]:
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=skip,
            schema={str(position): pl.String for position in range(width)},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        ).get_columns()
    except pl.exceptions.PolarsError:
        lines = enumerate(islice(io.BytesIO(data), skip, None), skip)
        number = next((number for number, line in lines if line.count(b'"') % 2), None)
        raise InputError(
            f'{f"line {number:,}" if number else "a cell"} has a stray quotation mark ("). '
            "Remove it, or export the file again."
        ) from None


def _body(
    cells: list[pl.Series], header: Sequence[str], wanted: Sequence[int], first_line: int
) -> Body:
    width = len(header)
    past = cells[width]
    whole = past.eq_missing(_END).to_numpy()
    columns = {position: cells[position] for position in wanted}
    long, short = ~whole, ~whole
    if not whole.all():
        # Separators that only trail a row add no cell.
        long = past.str.strip_chars(f" {_END}").fill_null("").ne("").to_numpy(writable=True)
        named = max([*wanted, *(position for position, name in enumerate(header) if name)])
        if named + 1 < width:
            # The header ends in a separator, so one cell too many lands under no name.
            spilled = cells[named + 1].str.contains(r"\d").fill_null(False).to_numpy()
            long |= spilled & ~whole
        ends = pl.DataFrame(cells[: named + 1]).select(pl.any_horizontal(pl.all().eq_missing(_END)))
        short = ends.to_series().to_numpy().copy()
        if short.any():
            columns = {at: cell.str.strip_chars_end(_END) for at, cell in columns.items()}
    return Body(columns, first_line, "line", long, short)
