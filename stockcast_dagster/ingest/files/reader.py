"""A price file as bars, or a refusal that names the cause."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from stockcast_dagster.errors import InputError
from stockcast_dagster.settings import normalize_ticker

VALUES = ("open", "high", "low", "close", "adj_close", "volume", "split_factor", "dividend")
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


@dataclass(frozen=True)
class ReadOptions:
    ticker: str | None = None
    date_format: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PriceFile:
    bars: pl.DataFrame
    dropped: int
    notes: tuple[str, ...]


def read_prices(path: Path, options: ReadOptions = ReadOptions()) -> PriceFile:  # noqa: B008
    """Read a comma-separated file with ISO dates."""
    try:
        cells = pl.read_csv(path.read_bytes(), infer_schema=False, null_values=["null"])
        names = {"symbol": "ticker", "stock_splits": "split_factor", "dividends": "dividend"}
        cells = cells.rename(lambda n: n.lower().replace(" ", "_")).rename(names, strict=False)
        ticker = pl.lit(normalize_ticker(options.ticker or path.stem))
        if "ticker" in cells and not options.ticker:
            ticker = pl.col("ticker").str.to_uppercase()
        bars = cells.select(
            ticker.alias("ticker"),
            pl.col("date").str.head(10).str.to_date("%Y-%m-%d"),
            *((pl.col(v) if v in cells else pl.lit(None)).cast(float).alias(v) for v in VALUES),
        ).with_columns(pl.col("split_factor").replace([0, 1], None))
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path.name}: cannot be read as prices: {error}") from None
    return PriceFile(bars.drop_nulls("close"), bars["close"].null_count(), ())
