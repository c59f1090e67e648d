"""Reads and writes the tables of prices."""

import datetime as dt
import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from stockcast_dagster.ingest.calendars import utc_now
from stockcast_dagster.ingest.cleaning.clean import Cleaned
from stockcast_dagster.ingest.history import (
    BAR,
    DELIVERED,
    SCALES,
    History,
    Issue,
    as_frame,
    by_ticker,
)
from stockcast_dagster.ingest.merging import Merged
from stockcast_dagster.warehouse.store import Warehouse
from stockcast_dagster.warehouse.tables import TABLES

AMONG = "ticker IN (SELECT unnest(?::VARCHAR[]))"
# Bars are written this many at a time, which bounds the memory of their copies.
BATCH_ROWS = 1_000_000


class Version(NamedTuple):
    """A row of `internal.price_versions`, less the ticker."""

    version: str
    bars: int
    first_date: dt.date | None
    last_date: dt.date | None
    calendar: str
    recipe: str
    sample: bool


def read_versions(warehouse: Warehouse) -> dict[str, Version]:
    query = f"SELECT ticker, {', '.join(Version._fields)} FROM internal.price_versions ORDER BY 1"
    return {ticker: Version(*row) for ticker, *row in warehouse.rows(query)}


def read_raw(warehouse: Warehouse, tickers: Collection[str]) -> dict[str, History]:
    if not tickers:
        return {}
    query = f"SELECT * EXCLUDE (source) FROM raw_prices WHERE {AMONG}"
    return by_ticker(warehouse.frame(query, [list(tickers)]))


def next_delivery_id(warehouse: Warehouse) -> int:
    return warehouse.rows("SELECT coalesce(max(delivery_id), 0) + 1 FROM internal.deliveries")[0][0]


def write_raw(
    warehouse: Warehouse, merged: Mapping[str, Merged], sources: Mapping[int, str]
) -> None:
    """Store the bars that changed, those they supersede, and the deliveries that brought them."""
    now = pl.lit(utc_now())
    deliveries = pl.DataFrame({"delivery_id": list(sources), "source": list(sources.values())})
    warehouse.insert("internal.deliveries", deliveries.with_columns(delivered_at=now))
    known = warehouse.frame("SELECT delivery_id, source FROM internal.deliveries ORDER BY 1")

    def frames(parts: list[tuple[str, History]], *names: str) -> Iterator[pl.DataFrame]:
        for frame in _frames(parts, *DELIVERED, *names, "delivery_id"):
            ids = frame["delivery_id"].cast(pl.Int32)
            # Deliveries are numbered from 1 and never deleted.
            yield frame.with_columns(ids, known["source"].gather(ids - 1))

    warehouse.execute(
        "DELETE FROM raw_prices USING "
        "(SELECT unnest(?::VARCHAR[]) AS name, unnest(?::DATE[]) AS since) "
        "WHERE ticker = name AND date >= since",
        [list(merged), [change.since for change in merged.values()]],
    )
    changed = []
    for ticker, change in merged.items():
        first = np.searchsorted(change.bars["date"], np.datetime64(change.since, "D"))
        changed.append((ticker, change.bars.take(slice(first, None))))
    for frame in frames(changed, *SCALES, "kept_split"):
        warehouse.insert("raw_prices", frame)
    for frame in frames([(t, bars) for t, change in merged.items() for bars in change.superseded]):
        warehouse.insert("price_revisions", frame.with_columns(replaced_at=now))
    replaced = [ticker for ticker, change in merged.items() if change.since == dt.date.min]
    delete(warehouse, "internal.delivery_issues", replaced)
    _insert_issues(warehouse, "internal.delivery_issues", {t: m.issues for t, m in merged.items()})


def digest(bars: History) -> str:
    hashed = hashlib.sha256()
    for name in ("date", *BAR):
        hashed.update(np.ascontiguousarray(bars[name]).view(np.uint8).data)
    return hashed.hexdigest()[:32]


def write_cleaned(
    warehouse: Warehouse, cleaned: Mapping[str, Cleaned], versions: Mapping[str, Version]
) -> set[str]:
    """Make these the tickers' prices and issues. Returns those whose prices changed."""
    stored = read_versions(warehouse)
    changed = {t for t in cleaned if t not in stored or stored[t].version != versions[t].version}
    rewritten, rows = [], []
    for ticker in sorted(changed):
        bars, old = cleaned[ticker].bars, stored.get(ticker)
        if old and digest(bars.take(slice(old.bars))) == old.version:
            bars = bars.take(slice(old.bars, None))
        elif old:
            rewritten.append(ticker)
        rows.append((ticker, bars))
    delete(warehouse, "prices", rewritten)
    for frame in _frames(rows, *BAR):
        warehouse.insert("prices", frame)

    delete(warehouse, "price_issues", cleaned)
    _insert_issues(warehouse, "price_issues", {t: found.issues for t, found in cleaned.items()})
    warehouse.execute(
        f"INSERT INTO price_issues FROM internal.delivery_issues WHERE {AMONG}", [list(cleaned)]
    )
    delete(warehouse, "internal.price_versions", cleaned)
    listed = [(ticker, *version) for ticker, version in versions.items()]
    warehouse.insert("internal.price_versions", rows_of("internal.price_versions", listed))
    return changed


def delete(warehouse: Warehouse, table: str, tickers: Collection[str]) -> None:
    if tickers:
        warehouse.execute(f"DELETE FROM {table} WHERE {AMONG}", [list(tickers)])


def drop_tickers(warehouse: Warehouse, tickers: Collection[str], *, with_ledger: bool) -> None:
    """Delete the tickers' rows from every table, and from issued_forecasts only if asked."""
    for name, _, columns in TABLES.values():
        if any(c.name == "ticker" for c in columns) and (with_ledger or name != "issued_forecasts"):
            delete(warehouse, name, tickers)


def rows_of(table: str, rows: Sequence[Sequence[object]]) -> pl.DataFrame:
    """A frame of whole rows of a table."""
    names = [column.name for column in TABLES[table].columns]
    return pl.DataFrame(rows, schema=names, orient="row", infer_schema_length=None)


def _insert_issues(warehouse: Warehouse, table: str, issues: Mapping[str, list[Issue]]) -> None:
    warehouse.insert(table, rows_of(table, [(t, *i) for t, found in issues.items() for i in found]))


def _frames(parts: Sequence[tuple[str, History]], *names: str) -> Iterator[pl.DataFrame]:
    start = rows = 0
    for end, (_, bars) in enumerate(parts, 1):
        rows += len(bars)
        if rows >= BATCH_ROWS or (rows and end == len(parts)):
            yield as_frame(parts[start:end], names)
            start, rows = end, 0
