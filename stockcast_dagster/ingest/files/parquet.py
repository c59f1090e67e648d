"""A Parquet file as a grid whose first row is the column names."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files import limits
from stockcast_dagster.ingest.files.grid import HEAD_ROWS, Body, Grid

_PER_DAY = {"day": 1, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


def parquet_grid(path: Path) -> Grid:
    # pyarrow tells a file's unpacked size without unpacking it, but is slow to import.
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as source:
            file = pq.ParquetFile(source)
            about = file.metadata
            groups = [about.row_group(number) for number in range(about.num_row_groups)]
            limits.check_shape(sum(group.num_rows for group in groups), about.num_columns)
            limits.PARQUET_BYTES.check(sum(group.total_byte_size for group in groups))
            # Repeated text stays packed until its full size has been checked.
            flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
            table = pq.ParquetFile(source, read_dictionary=flat).read(flat)
        table.validate(full=True)
        limits.PARQUET_BYTES.check(
            sum(
                pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
                for column in table.columns
                for chunk in column.chunks
                if pa.types.is_dictionary(column.type)
            )
        )
        columns = [_plain(pl.Series(column)) for column in table.columns]
        first = [column.head(HEAD_ROWS).cast(pl.String).fill_null("") for column in columns]
    except (
        pa.ArrowException, OSError, ValueError, LookupError, pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ):  # fmt: skip
        raise InputError("it is a damaged or cut-off Parquet file. Export it again.") from None
    rows = [table.column_names, *zip(*(column.to_list() for column in first), strict=True)]

    def load(start: int, header: Sequence[str], wanted: Sequence[int]) -> Body:
        return Body({at: columns[at][max(start - 1, 0) :] for at in wanted}, max(start, 1))

    return Grid([[cell.strip() for cell in row] for row in rows], load)


def _plain(column: pl.Series) -> pl.Series:
    """A column of numbers, dates or text. Any other kind holds nothing that a bar needs."""
    if column.dtype.is_numeric():
        return column
    if column.dtype in (pl.Date, pl.Datetime):
        # polars panics when it spells a date that is hundreds of millennia away.
        days = column.to_physical() / _PER_DAY[getattr(column.dtype, "time_unit", "day")]
        return column.zip_with(days.abs().lt(5_000_000).fill_null(False), column.clear(1))
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return pl.Series(dtype=pl.String).extend_constant(None, len(column))
