"""Stores deliveries of bars, and keeps `prices` in step with them and with the settings."""

import datetime as dt
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from stockcast_dagster.errors import InputError
from stockcast_dagster.home import Home
from stockcast_dagster.ingest.calendars import calendar_for, library_version
from stockcast_dagster.ingest.cleaning.clean import RULES_VERSION, Cleaned, clean
from stockcast_dagster.ingest.history import History, by_ticker
from stockcast_dagster.ingest.merging import Merged, merge
from stockcast_dagster.ingest.sample import SAMPLE_SOURCE
from stockcast_dagster.settings import Settings, TickerSettings
from stockcast_dagster.warehouse import prices
from stockcast_dagster.warehouse.store import Warehouse

SAMPLE_REMOVED = "The sample and its results are removed, now that this home has its own tickers."


@dataclass
class Delivery:
    """A file's or a vendor's bars, and what became of them once it has been stored."""

    name: str
    source: str
    bars: pl.DataFrame = field(default_factory=pl.DataFrame)
    # What to tell a user whose delivery does not fit the stored history.
    remedy: str = ""
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    refusal: str | None = None
    tickers: list[str] = field(default_factory=list)
    span: tuple[dt.date, dt.date] | None = None
    new: int = 0
    changed: int = 0

    def receipt(self) -> str:
        """What was read, in a line, and a line for each note."""
        first, last = self.span or (None, None)
        dropped = f"{self.dropped.total():,} dropped"
        if self.dropped.total():
            dropped += f" ({', '.join(f'{why}: {n:,}' for why, n in self.dropped.items() if n)})"
        line = (
            f"{self.name}: {listing(self.tickers)}, {first} to {last}: "
            f"{self.new:,} new bars, {self.changed:,} changed, {dropped}."
        )
        more = [f"{len(self.notes) - 10:,} more notes."] if len(self.notes) > 10 else []
        return "\n  ".join([line, *self.notes[:10], *more])


@dataclass
class Loaded:
    """The tickers whose `prices` changed, what to tell the user, and what failed and why."""

    changed: set[str] = field(default_factory=set)
    messages: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    sample: bool = False


def listing(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def store(
    warehouse: Warehouse,
    settings: Settings,
    deliveries: Sequence[Delivery],
    loaded: Loaded,
    *,
    replace: bool = False,
) -> None:
    """Merge deliveries in order, each whole or not at all, and clean them, in one transaction.

    With `replace`, a ticker's first delivery takes the place of its stored history.
    """
    pending = [delivery for delivery in deliveries if not delivery.refusal and len(delivery.bars)]
    if not pending:
        return
    versions = prices.read_versions(warehouse)
    sample = {ticker for ticker, version in versions.items() if version.sample}
    named = {ticker for delivery in pending for ticker in delivery.bars["ticker"].rle().struct[1]}
    histories = prices.read_raw(warehouse, named & versions.keys() - sample)
    replacing = set(histories) if replace else set()
    changes: dict[str, Merged] = {}
    sources: dict[int, str] = {}
    first_id = prices.next_delivery_id(warehouse)
    for delivery in pending:
        delivery_id = first_id + len(sources)
        for ticker, merged in _merge(delivery, delivery_id, histories, replacing).items():
            replacing.discard(ticker)
            if merged.since:
                sources[delivery_id] = delivery.source
                histories[ticker] = merged.bars
                total = changes.setdefault(ticker, merged)
                if total is not merged:
                    total.bars, total.since = (
                        merged.bars,
                        min(total.since or merged.since, merged.since),
                    )
                    total.superseded += merged.superseded
                    total.issues += merged.issues
    if not changes:
        return
    raw = {ticker: merged.bars for ticker, merged in changes.items()}
    is_sample = SAMPLE_SOURCE in sources.values()
    with warehouse.transaction(), ThreadPoolExecutor(1) as beside:
        # Cleaning needs no database, so it runs while DuckDB compresses the raw bars.
        cleaning = beside.submit(_clean, raw, settings, warehouse.home, sample=is_sample)
        prices.drop_tickers(warehouse, sample, with_ledger=True)
        prices.write_raw(warehouse, changes, sources)
        loaded.changed |= prices.write_cleaned(warehouse, *cleaning.result())
    if sample:
        loaded.messages.append(SAMPLE_REMOVED)


def _merge(
    delivery: Delivery, delivery_id: int, histories: Mapping[str, History], replacing: set[str]
) -> dict[str, Merged]:
    delivered, delivery.bars = by_ticker(delivery.bars), pl.DataFrame()
    merged = {}
    for ticker, bars in delivered.items():
        bars = bars.assign(delivery_id=np.broadcast_to(float(delivery_id), len(bars)))
        try:
            merged[ticker] = merge(histories.get(ticker), bars, replace=ticker in replacing)
        except InputError as error:
            delivery.refusal = f"{delivery.name}: {ticker} {error} {delivery.remedy}"
            return {}
    delivery.tickers = sorted(delivered)
    delivery.span = (
        min(bars.day(0) for bars in delivered.values()),
        max(bars.day(-1) for bars in delivered.values()),
    )
    for ticker, outcome in merged.items():
        delivery.new += outcome.new
        delivery.changed += outcome.changed
        delivery.dropped.update(outcome.dropped)
        delivery.notes += [f"{ticker}: {note}." for note in outcome.notes]
    return merged


def follow_settings(warehouse: Warehouse, settings: Settings) -> set[str]:
    """Clean again what other settings or rules cleaned. Returns tickers whose prices changed."""
    versions = prices.read_versions(warehouse)
    outdated = [t for t, old in versions.items() if old.recipe != _recipe(settings.ticker.get(t))]
    if not outdated:
        return set()
    raw = prices.read_raw(warehouse, outdated)
    cleaned = _clean(raw, settings, warehouse.home, sample=versions[outdated[0]].sample)
    with warehouse.transaction():
        return prices.write_cleaned(warehouse, *cleaned)


def _recipe(settings: TickerSettings | None) -> str:
    described = settings.model_dump_json(exclude_defaults=True) if settings else "{}"
    return hashlib.sha256(f"{RULES_VERSION} {library_version()} {described}".encode()).hexdigest()


def _clean(
    raw: Mapping[str, History], settings: Settings, home: Home, *, sample: bool
) -> tuple[dict[str, Cleaned], dict[str, prices.Version]]:
    cleaned, versions = {}, {}
    for ticker, history in raw.items():
        own = settings.ticker.get(ticker) or TickerSettings()
        calendar = calendar_for(
            ticker, own, dates=history["date"], sample=sample, folder=home.cache
        )
        cleaned[ticker] = clean(history, own, calendar)
        bars = cleaned[ticker].bars
        first, last = (bars.day(0), bars.day(-1)) if len(bars) else (None, None)
        versions[ticker] = prices.Version(
            prices.digest(bars), len(bars), first, last, calendar.name, _recipe(own), sample
        )
    return cleaned, versions
