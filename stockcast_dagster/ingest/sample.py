"""The bundled prices that a new home starts with."""

from importlib.resources import files

import polars as pl

SAMPLE_SOURCE = "sample"
SAMPLE_TICKERS = ("AAPL", "AMZN", "GOOG", "META", "NFLX", "NVDA")


def sample_prices() -> pl.DataFrame:
    """Six US shares from 2013 to 2023, with the columns of `prices`."""
    return pl.read_parquet((files(__package__) / "sample_data/stocks_daily.parquet").read_bytes())
