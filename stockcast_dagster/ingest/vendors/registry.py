"""The vendors by name, and how they are asked."""

import datetime as dt
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import polars as pl
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.ingest.vendors.contract import Outage, Vendor, VendorError
from stockcast_dagster.ingest.vendors.tiingo import Tiingo
from stockcast_dagster.ingest.vendors.yahoo import Yahoo

VENDORS: dict[str, type[Vendor]] = {"yahoo": Yahoo, "tiingo": Tiingo}

ATTEMPTS = 3
FIRST_WAIT_SECONDS = 1.0
CONCURRENT_REQUESTS = 4
# After this many symbols in a row have failed, the vendor is down and each is asked only once.
PATIENCE = 8


class Request(NamedTuple):
    symbol: str
    start: dt.date | None


def check_vendor(symbol: str, vendor: str) -> None:
    if vendor not in VENDORS:
        raise InputError(f"{symbol} has an unknown vendor, {vendor!r}. {suggest(vendor, VENDORS)}")
    # Symbols become part of a URL's path.
    if not re.fullmatch(r"[A-Z0-9^][A-Z0-9.^=&_-]*", symbol):
        raise InputError(
            f"{symbol} cannot be a symbol at {vendor}, which takes letters, digits and .^=&_- "
            "only. A share class is written with a hyphen, as in BRK-B."
        )


def fetch_all(
    name: str, requests: Sequence[Request], cache: Path
) -> list[pl.DataFrame | VendorError]:
    """Each request's bars that have a close, or why it has none."""
    try:
        vendor = VENDORS[name](cache)
    except InputError as error:
        return [VendorError(str(error).rstrip("."))] * len(requests)
    outages = 0

    def fetch(request: Request) -> pl.DataFrame | VendorError:
        nonlocal outages
        retrying = Retrying(
            retry=retry_if_exception_type(Outage),
            stop=stop_after_attempt(ATTEMPTS if outages < PATIENCE else 1),
            wait=wait_exponential(FIRST_WAIT_SECONDS),
            reraise=True,
        )
        try:
            bars = retrying(_closes, vendor, request)
        except VendorError as error:
            outages += isinstance(error, Outage)
            return error
        outages = 0
        return bars

    pool = ThreadPoolExecutor(CONCURRENT_REQUESTS)
    try:
        return list(pool.map(fetch, requests))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _closes(vendor: Vendor, request: Request) -> pl.DataFrame:
    bars = vendor.fetch(*request)
    if len(bars):
        bars = bars.filter(pl.col("close").is_finite(), pl.col("date").is_not_null())
    # Even a delisted symbol has the bars that overlap the stored ones.
    if not len(bars):
        raise Outage("the reply holds no prices")
    return bars.with_columns(
        pl.col("split_factor").replace([0, 1], None), ticker=pl.lit(request.symbol)
    )
