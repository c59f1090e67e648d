"""Reads and replaces the stored results of ticker x period partitions."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl

from stockcast_dagster.evaluation.partition import Result
from stockcast_dagster.evaluation.study import Cell
from stockcast_dagster.ingest.calendars import utc_now
from stockcast_dagster.warehouse.fitted import relative_path
from stockcast_dagster.warehouse.store import Warehouse
from stockcast_dagster.warehouse.tables.results import PARTITION_TABLES


class Key(NamedTuple):
    ticker: str
    period: str


class StoredCell(NamedTuple):
    fingerprint: str
    outcome: str
    reason: str | None
    trained_at: datetime | None


@dataclass
class Stored:
    """What a partition's stored rows were built from."""

    inputs: str | None
    state: str | None
    risk_fingerprint: str | None
    cells: dict[Cell, StoredCell] = field(default_factory=dict)

    def files(self) -> set[str]:
        """The fingerprints of the fits that it needs."""
        done = {cell.fingerprint for cell in self.cells.values() if cell.outcome == "done"}
        return done | ({self.risk_fingerprint} if self.risk_fingerprint else set())


def read_stored(warehouse: Warehouse) -> dict[Key, Stored]:
    stored = {
        Key(ticker, period): Stored(*rest)
        for ticker, period, *rest in warehouse.rows(
            "SELECT ticker, period, inputs, state, risk_fingerprint FROM internal.partitions"
        )
    }
    for row in warehouse.rows(
        """SELECT ticker, period, model, target, horizon, cells.fingerprint, outcome, reason,
            trained_at
        FROM internal.cells LEFT JOIN models USING (ticker, period, model, target, horizon)"""
    ):
        stored[Key(*row[:2])].cells[Cell(*row[2:5])] = StoredCell(*row[5:])
    return stored


def read_prices(warehouse: Warehouse, ticker: str) -> pl.DataFrame:
    return warehouse.frame(
        "SELECT * EXCLUDE (ticker) FROM prices WHERE ticker = ? ORDER BY date", [ticker]
    )


def mark_fresh(warehouse: Warehouse, inputs: Mapping[Key, str]) -> None:
    """Record that these partitions' results also hold for new inputs."""
    if inputs:
        warehouse.execute(
            """UPDATE internal.partitions AS stored SET inputs = fresh.inputs
            FROM (SELECT unnest(?) AS ticker, unnest(?) AS period, unnest(?) AS inputs) AS fresh
            WHERE stored.ticker = fresh.ticker AND stored.period = fresh.period""",
            [[key.ticker for key in inputs], [key.period for key in inputs], [*inputs.values()]],
        )


def delete_partitions(warehouse: Warehouse, keys: Collection[Key]) -> None:
    if not keys:
        return
    # The range lets DuckDB skip the other tickers' row groups. No ticker holds a "|".
    tickers = [key.ticker for key in keys]
    chosen = "ticker BETWEEN ? AND ? AND list_contains(?, ticker || '|' || period)"
    values = [min(tickers), max(tickers), ["|".join(key) for key in keys]]
    with warehouse.transaction():
        for table in PARTITION_TABLES:
            warehouse.execute(f"DELETE FROM {table.name} WHERE {chosen}", values)


class Replacement(NamedTuple):
    """A partition's new results, what they replace, and the hashes to store with them."""

    key: Key
    result: Result
    previous: Stored | None
    inputs: str | None
    state: str | None


def write_partitions(warehouse: Warehouse, replacements: Sequence[Replacement]) -> None:
    """Replace partitions' rows in one transaction. Their fits are already in their files."""
    parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for key, result, previous, inputs, state in replacements:
        rows = _rows(result, previous.cells if previous else {})
        risk = result.partition.risk_fingerprint if result.risk else None
        rows["internal.partitions"] = [{"inputs": inputs, "state": state, "risk_fingerprint": risk}]
        frames = {table: pl.DataFrame(rows[table], infer_schema_length=None) for table in rows}
        for table, frame in (frames | _frames(result)).items():
            if not frame.is_empty():
                labels = {name: pl.lit(value) for name, value in key._asdict().items()}
                parts[table].append(frame.with_columns(**labels))
    with warehouse.transaction():
        delete_partitions(warehouse, [each.key for each in replacements if each.previous])
        for table, tables in parts.items():
            warehouse.insert(table, pl.concat(tables, how="diagonal_relaxed", rechunk=True))


def _frames(result: Result) -> dict[str, pl.DataFrame]:
    frames = result.frames()
    if result.partition.open_ended and result.risk:
        frames["internal.latest_risk"] = result.risk.latest
    if result.partition.open_ended and result.scores:
        frames["internal.latest_forecasts"] = result.scores.latest
    return frames


def _rows(result: Result, previous: Mapping[Cell, StoredCell]) -> dict[str, list[dict[str, Any]]]:
    now = utc_now()
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    searches = {}
    for cell, outcome in result.outcomes.items():
        fingerprint = result.partition.fingerprints[cell]
        named = cell._asdict() | {"fingerprint": fingerprint}
        rows["internal.cells"].append(named | {"outcome": outcome.status, "reason": outcome.reason})
        if outcome.status != "done":
            continue
        before = previous.get(cell)
        reused = before and before.fingerprint == fingerprint and outcome.new_fit is None
        rows["models"].append(
            named
            | {
                "spec": outcome.spec,
                "params": _json(outcome.params),
                "training_rows": outcome.training_rows,
                "trained_at": (before and reused and before.trained_at) or now,
                "fit_seconds": outcome.fit_seconds,
                "path": relative_path(fingerprint),
            }
        )
        if cell.model == "arima":
            searches[cell.target] = outcome.search
    rows["arima_search"] = [
        {"target": target, **order} for target, search in searches.items() for order in search
    ]
    return rows


def _json(values: dict[str, Any]) -> str:
    """JSON in which NaN and infinity are null."""
    return json.dumps(json.loads(json.dumps(values), parse_constant=lambda name: None))
