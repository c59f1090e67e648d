"""Yahoo Finance, through yfinance. Its closes are already adjusted for splits."""

import datetime as dt
from pathlib import Path
from typing import Any

import polars as pl

from stockcast_dagster.errors import describe
from stockcast_dagster.ingest.vendors import contract
from stockcast_dagster.ingest.vendors.contract import Outage, UnknownSymbol

COLUMNS = {
    "open": "Open",
    "high": "High",
    "low": "Low",
    "close": "Close",
    "adj_close": "Adj Close",
    "volume": "Volume",
    "split_factor": "Stock Splits",
    "dividend": "Dividends",
}


class Yahoo:
    def __init__(self, cache: Path) -> None:
        import yfinance

        # By default yfinance turns every failure into an empty frame.
        yfinance.config.debug.hide_exceptions = False
        yfinance.set_tz_cache_location(str(cache / "yfinance"))

    def fetch(self, symbol: str, start: dt.date | None) -> pl.DataFrame:
        from yfinance.data import YfData

        try:
            bars = self._history(symbol, start)
        except Exception as error:
            # yfinance memoises some replies, bad ones too.
            YfData.cache_get.cache_clear()
            if "No data found" in str(error):
                raise UnknownSymbol from None
            raise Outage(describe(error)) from None
        if bars.empty:
            return pl.DataFrame()
        # The index is midnight at the exchange.
        dates = bars.index.tz_localize(None).to_numpy().astype("datetime64[D]")
        values = {ours: bars[theirs].to_numpy(float) for ours, theirs in COLUMNS.items()}
        return pl.DataFrame({"date": dates, **values})

    def _history(self, symbol: str, start: dt.date | None) -> Any:
        import yfinance
        from yfinance.exceptions import YFTzMissingError

        ticker = yfinance.Ticker(symbol)
        span = {"start": str(start)} if start else {"period": "max"}
        try:
            return ticker.history(**span, auto_adjust=False, timeout=contract.TIMEOUT_SECONDS)
        except YFTzMissingError:
            # That stands for both an unknown symbol and an outage. This call raises Yahoo's reason.
            ticker.history(period="5d", timeout=contract.TIMEOUT_SECONDS)
            raise
