"""What a vendor's module provides, and how it reports trouble."""

import datetime as dt
from pathlib import Path
from typing import Protocol

import polars as pl

TIMEOUT_SECONDS = 20.0


class VendorError(Exception):
    """The vendor gave no prices, and asking again will not help. The message says why."""


class Outage(VendorError):
    """The vendor gave no usable answer, but may on another try."""


class UnknownSymbol(VendorError):
    """The vendor answered that it has no such symbol."""


class Vendor(Protocol):
    def __init__(self, cache: Path) -> None:
        """Raises InputError if the user must set something up first."""

    def fetch(self, symbol: str, start: dt.date | None) -> pl.DataFrame:
        """Ask once for the bars from `start` on, or for all. It is called from several threads.

        The frame has `date` and the delivered columns of `raw_prices`.
        """
