"""A notebook's frame as clean prices, by the same reader and rules as an imported file."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.calendars import Calendar, calendar_for
from stockcast_dagster.ingest.cleaning.clean import clean
from stockcast_dagster.ingest.files.reader import ReadOptions, read_prices
from stockcast_dagster.ingest.history import BAR, Issue, as_frame, by_ticker
from stockcast_dagster.ingest.merging import merge
from stockcast_dagster.settings import Settings, TickerSettings


class CleanPrices(NamedTuple):
    bars: pl.DataFrame
    """The columns of `prices`, less the ticker."""
    issues: list[Issue]
    calendar: Calendar


def clean_frame(
    frame: Any, settings: Settings, ticker: str | None = None
) -> dict[str, CleanPrices]:
    """Takes a polars or pandas frame. One that names no ticker gets the name `PRICES`."""
    write = getattr(frame, "write_parquet", None) or getattr(frame, "to_parquet", None)
    if write is None:
        raise InputError(
            f"Prices must be a polars or pandas DataFrame, not {type(frame).__name__}."
        )
    with TemporaryDirectory() as folder:
        path = Path(folder, "prices.parquet")
        write(path)
        try:
            delivered = read_prices(path, ReadOptions(ticker=ticker)).bars
        except InputError as error:
            raise InputError(str(error).replace(str(path), "The frame")) from None
    cleaned = {}
    for name, history in by_ticker(delivered).items():
        own, merged = settings.ticker.get(name) or TickerSettings(), merge(None, history)
        calendar = calendar_for(name, own, dates=merged.bars["date"])
        bars, issues = clean(merged.bars, own, calendar)
        prices = as_frame([(name, bars)], BAR).drop("ticker").fill_nan(None)
        cleaned[name] = CleanPrices(prices, sorted([*merged.issues, *issues]), calendar)
    return cleaned
