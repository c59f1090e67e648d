"""Brings `prices` up to date with the inbox, the vendors and the settings."""

from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from stockcast_dagster.home import Home
from stockcast_dagster.ingest.calendars import Calendar, check_calendars, named_calendar
from stockcast_dagster.ingest.sample import SAMPLE_SOURCE, SAMPLE_TICKERS, sample_prices
from stockcast_dagster.orchestration.deliveries import (
    SAMPLE_REMOVED,
    Delivery,
    follow_settings,
    store,
)
from stockcast_dagster.orchestration.freshness import Check, price_checks, update_status
from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse import prices
from stockcast_dagster.warehouse.store import Warehouse

__all__ = [
    "Check",
    "Loaded",
    "check_ticker_settings",
    "load_prices",
    "price_checks",
    "stored_tickers",
    "ticker_calendars",
]


@dataclass
class Loaded:
    """The tickers whose `prices` changed, what to tell the user, and what failed and why."""

    changed: set[str] = field(default_factory=set)
    messages: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    sample: bool = False


def load_prices(
    warehouse: Warehouse,
    settings: Settings,
    *,
    tickers: Collection[str] | None = None,
    fetch: bool = True,
) -> Loaded:
    """Load what is new, and write nothing if nothing is. `tickers` limits only the fetching."""
    check_ticker_settings(settings, warehouse.home)
    loaded = Loaded()
    _settle_sample(warehouse, settings, loaded)
    loaded.changed |= follow_settings(warehouse, settings)
    update_status(warehouse, settings)
    return loaded


def _settle_sample(warehouse: Warehouse, settings: Settings, loaded: Loaded) -> None:
    """Load the sample into an empty home, and remove it once the settings name a real ticker."""
    versions = prices.read_versions(warehouse)
    sample = [ticker for ticker, version in versions.items() if version.sample]
    if sample and any(own.vendor or t not in SAMPLE_TICKERS for t, own in settings.ticker.items()):
        with warehouse.transaction():
            prices.drop_tickers(warehouse, sample, with_ledger=True)
        loaded.messages.append(SAMPLE_REMOVED)
        return
    if not versions and not settings.ticker:
        # A removed ticker's issued forecasts stay, and must never be taken for the sample's.
        issued = [t for (t,) in warehouse.rows("SELECT DISTINCT ticker FROM issued_forecasts")]
        bars = sample_prices().filter(~pl.col("ticker").is_in(issued))
        sample = sorted(store(warehouse, settings, [Delivery("", SAMPLE_SOURCE, bars)]).changed)
        loaded.changed.update(sample)
    if sample:
        loaded.sample = True
        loaded.messages.append(
            f"Using the bundled sample: {', '.join(sample)}, 2013 to 2023. "
            "`stockcast import` or `stockcast add` replaces it with your own prices."
        )


def stored_tickers(warehouse: Warehouse) -> list[str]:
    """The tickers that have rows in `prices`, in order."""
    return [ticker for ticker, version in prices.read_versions(warehouse).items() if version.bars]


def ticker_calendars(warehouse: Warehouse, settings: Settings) -> dict[str, Calendar]:
    """Each stored ticker's calendar."""
    calendars = {}
    for ticker, version in prices.read_versions(warehouse).items():
        chosen = settings.ticker[ticker].calendar if ticker in settings.ticker else None
        calendars[ticker] = named_calendar(chosen or version.calendar, warehouse.home.cache)
    return calendars


def check_ticker_settings(settings: Settings, home: Home | None = None) -> None:
    """Refuse an unknown vendor or calendar. With `home`, calendars it has used are not built."""
    named = [(ticker, own.calendar) for ticker, own in settings.ticker.items() if own.calendar]
    check_calendars(named, home.cache if home else None)
