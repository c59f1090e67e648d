"""What a user can tell the reader, and what the reader hands back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.ingest.files.dates import check_format
from stockcast_dagster.ingest.files.headers import FIELDS


@dataclass(frozen=True)
class ReadOptions:
    """Answers to what a file leaves open. `columns` maps a field to a header or a number."""

    ticker: str | None = None
    date_format: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)

    def check(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.date_format is not None:
            check_format(self.date_format)
        for name, column in self.columns.items():
            if not column.strip():
                raise InputError(f"--column {name}= needs a header or a column's number.")
            if name not in FIELDS:
                raise InputError(f"--column knows no field {name!r}. {suggest(name, FIELDS)}")


@dataclass(frozen=True)
class PriceFile:
    """A file's bars as delivered, in its order, with any duplicates.

    `dropped` counts the dated rows without a close. `notes` are decisions a user should see.
    """

    bars: pl.DataFrame
    dropped: int
    notes: tuple[str, ...]
