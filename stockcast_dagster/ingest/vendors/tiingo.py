"""Tiingo's end-of-day prices. Its closes are as quoted, with each split beside them."""

import datetime as dt
import os
import re
from pathlib import Path

import polars as pl

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.vendors import contract
from stockcast_dagster.ingest.vendors.contract import Outage, UnknownSymbol, VendorError

TOKEN_VARIABLE = "TIINGO_API_KEY"
URL_VARIABLE = "STOCKCAST_TIINGO_URL"
COLUMNS = {
    "open": "open",
    "high": "high",
    "low": "low",
    "close": "close",
    "adj_close": "adjClose",
    "volume": "volume",
    "split_factor": "splitFactor",
    "dividend": "divCash",
}


class Tiingo:
    """No message quotes a reply or another library's error, since either could hold the token."""

    def __init__(self, cache: Path) -> None:
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self._url = (os.environ.get(URL_VARIABLE) or "https://api.tiingo.com").rstrip("/")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise InputError(
                f"Tiingo needs a token. Set {TOKEN_VARIABLE} to the one on your tiingo.com account."
            )

    def fetch(self, symbol: str, start: dt.date | None) -> pl.DataFrame:
        import requests

        try:
            reply = requests.get(
                f"{self._url}/tiingo/daily/{symbol}/prices",
                params={"startDate": str(start or "1900-01-01")},
                headers={"Authorization": f"Token {self._token}"},
                timeout=contract.TIMEOUT_SECONDS,
            )
        except requests.RequestException as error:
            raise Outage(f"no answer ({type(error).__name__})") from None
        if reply.status_code in (401, 403):
            raise VendorError(f"HTTP {reply.status_code}: check the token in {TOKEN_VARIABLE}")
        if reply.status_code == 404 and re.search(r"Ticker .* not found", reply.text):
            raise UnknownSymbol
        if reply.status_code != 200:
            raise Outage(f"HTTP {reply.status_code}")
        if "You have run over your" in reply.text:
            raise VendorError("the account's request limit is used up")
        schema = {"date": pl.String} | dict.fromkeys(COLUMNS.values(), pl.Float64)
        try:
            bars = pl.read_json(reply.content, schema=schema)
            return bars.select(pl.col("date").str.head(10).str.to_date("%Y-%m-%d"), **COLUMNS)
        except pl.exceptions.PolarsError:
            raise Outage("the reply is not a list of prices") from None
