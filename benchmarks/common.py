"""What the benchmarks share: timing, tables, and prices from a folder or a seed."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from time import process_time
from typing import TypeVar

import numpy as np
import polars as pl

T = TypeVar("T")


def timed(work: Callable[[], T], clock: Callable[[], float] = process_time) -> tuple[T, float]:
    """The result, and the seconds that it took: CPU seconds, unless another clock is given."""
    started = clock()
    return work(), clock() - started


def table_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def table_head(header: Sequence[str]) -> str:
    return f"{table_row(header)}\n{table_row(['---'] * len(header))}"


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join([table_head(header), *map(table_row, rows), ""])


def price_files(folder: Path) -> list[Path]:
    if not (files := sorted(folder.glob("*.csv"))):
        raise SystemExit(f"{folder} holds no CSV files.")
    return files


def read_bars(file: Path) -> pl.DataFrame:
    """A CSV file with Yahoo's columns and ISO dates, in date order and with lower-case names."""
    frame = pl.read_csv(file, glob=False, infer_schema_length=None, try_parse_dates=True)
    return frame.rename(str.lower).drop_nulls("close").sort("date")


def random_walks(tickers: int, bars: int) -> Iterator[pl.DataFrame]:
    """Seeded prices on New York's sessions up to the end of 2024, in Yahoo's columns."""
    from stockcast_dagster.ingest.calendars import Calendar

    dates = Calendar("XNYS").sessions(dt.date(2000, 1, 1), dt.date(2024, 12, 31))[-bars:]
    rng = np.random.default_rng(0)
    for number in range(tickers):
        close = 100 * np.exp(np.cumsum(rng.normal(0, 0.02, bars)))
        spread = 1 + np.abs(rng.normal(0, 0.01, bars))
        columns = {
            "Ticker": f"T{number}",
            "Date": dates,
            "Open": close * spread ** rng.uniform(-1, 1, bars),
            "High": close * spread,
            "Low": close / spread,
            "Close": close,
            "Adj Close": close * 0.995 ** (np.arange(bars)[::-1] // 63),
            "Volume": rng.integers(10**5, 10**7, bars),
        }
        yield pl.DataFrame(columns)
