"""Brings `prices` up to date with the inbox, the vendors and the settings."""

from collections.abc import Collection

import polars as pl

from stockcast_dagster.home import Home
from stockcast_dagster.ingest.calendars import Calendar, check_calendars, named_calendar
from stockcast_dagster.ingest.sample import SAMPLE_SOURCE, SAMPLE_TICKERS, sample_prices
from stockcast_dagster.ingest.vendors.registry import check_vendor
from stockcast_dagster.orchestration.deliveries import (
    SAMPLE_REMOVED,
    Delivery,
    Loaded,
    follow_settings,
    store,
)
from stockcast_dagster.orchestration.fetching import fetch_symbols, record_answers
from stockcast_dagster.orchestration.freshness import Check, price_checks, update_status
from stockcast_dagster.orchestration.importing import import_inbox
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
    drop_sample_if_unwanted(warehouse, settings, loaded)
    import_inbox(warehouse, settings, loaded)
    _use_sample_if_empty(warehouse, settings, loaded)
    loaded.changed |= follow_settings(warehouse, settings)
    followed = [t for t, own in settings.ticker.items() if own.vendor]
    asked = [t for t in followed if fetch and (tickers is None or t in tickers)]
    answers = fetch_symbols(warehouse, settings, asked)
    with warehouse.transaction():
        store(warehouse, settings, [answer.delivery for answer in answers.values()], loaded)
        record_answers(warehouse, settings, answers)
        update_status(warehouse, settings)
    for symbol, answer in answers.items():
        if answer.delivery.refusal:
            loaded.failures[symbol] = answer.delivery.refusal
        elif answer.delivery.new or answer.delivery.changed:
            loaded.messages.append(answer.delivery.receipt())
    if not followed and not stored_tickers(warehouse):
        loaded.messages.append(
            "This home has no prices. `stockcast import` and `stockcast add` bring them in."
        )
    return loaded


def drop_sample_if_unwanted(warehouse: Warehouse, settings: Settings, loaded: Loaded) -> None:
    """Remove the sample once the settings follow a symbol or name a ticker that it lacks."""
    sample = [t for t, version in prices.read_versions(warehouse).items() if version.sample]
    if sample and any(own.vendor or t not in SAMPLE_TICKERS for t, own in settings.ticker.items()):
        with warehouse.transaction():
            prices.drop_tickers(warehouse, sample, with_ledger=True)
        loaded.messages.append(SAMPLE_REMOVED)


def _use_sample_if_empty(warehouse: Warehouse, settings: Settings, loaded: Loaded) -> None:
    if not prices.read_versions(warehouse) and not settings.ticker:
        # A removed ticker's issued forecasts stay, and must never be taken for the sample's.
        issued = [t for (t,) in warehouse.rows("SELECT DISTINCT ticker FROM issued_forecasts")]
        bars = sample_prices().filter(~pl.col("ticker").is_in(issued))
        store(warehouse, settings, [Delivery("", SAMPLE_SOURCE, bars)], loaded)
    sample = [t for t, version in prices.read_versions(warehouse).items() if version.sample]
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
    for ticker, own in settings.ticker.items():
        if own.vendor is not None:
            check_vendor(ticker, own.vendor)
    named = [(ticker, own.calendar) for ticker, own in settings.ticker.items() if own.calendar]
    check_calendars(named, home.cache if home else None)
