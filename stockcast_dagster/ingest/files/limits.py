"""How much a price file may hold. Each limit is checked before the work that it bounds."""

from __future__ import annotations

from dataclasses import dataclass

from stockcast_dagster.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    what: str

    def check(self, amount: int) -> None:
        if amount > self.most:
            raise InputError(
                f"it is past the limit of {self.most:,} {self.what}. Split it into smaller files."
            )


FILE_BYTES = Limit(2_000_000_000, "bytes")
ROWS = Limit(25_000_000, "rows")
COLUMNS = Limit(20_000, "columns")
CELLS = Limit(300_000_000, "cells")
WORKBOOK_BYTES = Limit(500_000_000, "bytes in an unpacked workbook")
WORKBOOK_CELLS = Limit(20_000_000, "cells in a workbook, counted from A1 to each sheet's last")
PARQUET_BYTES = Limit(2_000_000_000, "bytes in an unpacked Parquet file")
TICKER_LENGTH = 100


def check_shape(rows: int, columns: int) -> None:
    ROWS.check(rows)
    COLUMNS.check(columns)
    CELLS.check(rows * columns)
