"""Imports files, follows symbols and removes tickers, outside a run. The caller publishes."""

from collections.abc import Sequence

import tomlkit

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.home import Home
from stockcast_dagster.orchestration.deliveries import Delivery, Loaded, follow_settings, store
from stockcast_dagster.orchestration.fetching import fetch_symbols, record_answers
from stockcast_dagster.orchestration.freshness import update_status
from stockcast_dagster.orchestration.loading import drop_sample_if_unwanted
from stockcast_dagster.settings import (
    Settings,
    TickerSettings,
    editing_settings,
    load_settings,
    normalize_ticker,
)
from stockcast_dagster.warehouse import prices
from stockcast_dagster.warehouse.store import Warehouse


def import_deliveries(
    warehouse: Warehouse,
    settings: Settings,
    deliveries: Sequence[Delivery],
    *,
    replace: bool = False,
) -> Loaded:
    """Store the files that fit. If none does, raise InputError and change nothing."""
    loaded = Loaded()
    with warehouse.transaction():
        store(warehouse, settings, deliveries, loaded, replace=replace)
        refuse_if_none_is_left(deliveries)
        _settle(warehouse, settings, loaded)
    loaded.messages[:0] = [delivery.receipt() for delivery in deliveries if not delivery.refusal]
    loaded.failures = {str(k): d.refusal for k, d in enumerate(deliveries) if d.refusal}
    return loaded


def refuse_if_none_is_left(deliveries: Sequence[Delivery]) -> None:
    if all(delivery.refusal for delivery in deliveries):
        raise InputError("\n".join(dict.fromkeys(str(d.refusal) for d in deliveries)))


def follow(warehouse: Warehouse, vendors: dict[str, str], *, replace: bool = False) -> Loaded:
    """Fetch each symbol's history from its vendor, and add it to the settings.

    One that the vendor does not know, or that does not fit the stored history, is not followed.
    One that meets an outage is, and the next run asks again.
    """
    settings, loaded = load_settings(warehouse.home), Loaded()
    own = {
        symbol: settings.ticker.get(symbol, TickerSettings()).model_copy(update={"vendor": vendor})
        for symbol, vendor in vendors.items()
    }
    trial = settings.model_copy(update={"ticker": settings.ticker | own})
    answers = fetch_symbols(warehouse, trial, vendors, whole=replace)
    deliveries = {symbol: answer.delivery for symbol, answer in answers.items()}
    delayed = {s for s, answer in answers.items() if answer.delivery.refusal and not answer.unknown}
    with warehouse.transaction():
        store(warehouse, trial, list(deliveries.values()), loaded, replace=replace)
        followed = [s for s in deliveries if s in delayed or not deliveries[s].refusal]
        if not followed:
            refuse_if_none_is_left(list(deliveries.values()))
        _write_vendors(warehouse.home, {symbol: vendors[symbol] for symbol in followed})
        settings = load_settings(warehouse.home)
        drop_sample_if_unwanted(warehouse, settings, loaded)
        record_answers(warehouse, settings, {symbol: answers[symbol] for symbol in followed})
        _settle(warehouse, settings, loaded)
    loaded.messages += [d.receipt() for d in deliveries.values() if d.span]
    loaded.messages += [f"Following {symbol} at {vendors[symbol]}." for symbol in followed]
    loaded.failures = {symbol: d.refusal for symbol, d in deliveries.items() if d.refusal}
    return loaded


def _write_vendors(home: Home, vendors: dict[str, str]) -> None:
    with editing_settings(home) as document:
        # Beside dotted keys, a new [header] would capture the lines that follow it.
        inline = "ticker" in document and "[ticker" not in document.as_string()
        tables = document.setdefault("ticker", tomlkit.table(is_super_table=True))
        keys = {normalize_ticker(key): key for key in tables}
        for symbol, vendor in vendors.items():
            if symbol in keys:
                tables[keys[symbol]]["vendor"] = vendor
            else:
                table = tomlkit.inline_table() if inline else tomlkit.table()
                table["vendor"] = vendor
                tables[symbol] = table


def remove_tickers(warehouse: Warehouse, tickers: Sequence[str]) -> Loaded:
    """Drop the tickers' settings, prices and results. Only the sample loses issued forecasts."""
    versions, loaded = prices.read_versions(warehouse), Loaded(set(tickers))
    known = sorted(versions.keys() | load_settings(warehouse.home).ticker.keys())
    for ticker in tickers:
        if ticker not in known:
            raise InputError(f"This home has no ticker {ticker}. {suggest(ticker, known)}")
    sample = any(version.sample for version in versions.values())
    with warehouse.transaction():
        prices.drop_tickers(warehouse, [t for t in tickers if t in versions], with_ledger=sample)
        with editing_settings(warehouse.home) as document:
            for key in list(document.get("ticker", ())):
                if normalize_ticker(key) in tickers:
                    del document["ticker"][key]
        settings = load_settings(warehouse.home)
        record_answers(warehouse, settings, {})
        _settle(warehouse, settings, loaded)
    kept = "" if sample else " Issued forecasts stay in the ledger."
    loaded.messages.append(f"Removed {', '.join(tickers)}.{kept}")
    return loaded


def _settle(warehouse: Warehouse, settings: Settings, loaded: Loaded) -> None:
    loaded.changed |= follow_settings(warehouse, settings)
    update_status(warehouse, settings)
