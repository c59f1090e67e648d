"""Reads and replaces the stored results of ticker x period partitions."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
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
    with warehouse.transaction():
        for key in keys:
            for table in PARTITION_TABLES:
                warehouse.execute(f"DELETE FROM {table.name} WHERE ticker = ? AND period = ?", key)


def write_partition(
    warehouse: Warehouse,
    key: Key,
    result: Result,
    previous: Stored | None,
    inputs: str | None,
    state: str | None,
) -> None:
    """Replace a partition's rows. Its fits are already in their files."""
    frames = _frames(result) | {
        table: pl.DataFrame(rows, infer_schema_length=None)
        for table, rows in _rows(result, previous.cells if previous else {}).items()
    }
    risk = result.partition.risk_fingerprint if result.risk else None
    frames["internal.partitions"] = pl.DataFrame(
        {"inputs": [inputs], "state": [state], "risk_fingerprint": [risk]}
    )
    with warehouse.transaction():
        if previous:
            delete_partitions(warehouse, [key])
        for table, frame in frames.items():
            if not frame.is_empty():
                labelled = frame.with_columns(ticker=pl.lit(key.ticker), period=pl.lit(key.period))
                warehouse.insert(table, labelled)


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
