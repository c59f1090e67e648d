"""A first look at a table or view."""

from typing import Any, NamedTuple

import duckdb

from stockcast_dagster.warehouse.sql_models import fault_of_the_query
from stockcast_dagster.warehouse.store import Warehouse
from stockcast_dagster.warehouse.tables.spec import Column

PREVIEW_ROWS = 5


class Preview(NamedTuple):
    columns: list[Column]
    row_count: int
    rows: list[dict[str, Any]]
    """The first few, as text."""


def read_columns(warehouse: Warehouse) -> dict[str, list[Column]]:
    columns: dict[str, list[Column]] = {}
    for relation, *column in warehouse.rows(
        """SELECT table_name, column_name, data_type, comment FROM duckdb_columns()
        WHERE schema_name = 'main' AND NOT internal ORDER BY column_index"""
    ):
        columns.setdefault(relation, []).append(Column(*column))
    return columns


def preview(warehouse: Warehouse, name: str, columns: list[Column]) -> Preview | str:
    """A look at a built-in table or a SQL model, or else why its query fails when it is run."""
    try:
        return _preview(warehouse, name, columns)
    except duckdb.Error as error:
        return fault_of_the_query(error)


def _preview(warehouse: Warehouse, name: str, columns: list[Column]) -> Preview:
    names = [column.name for column in columns]
    [(count,)] = warehouse.rows(f'SELECT count(*) FROM "{name}"')
    rows: list[tuple[Any, ...]] = []
    # A view is worked out in full before its first rows come, so one ticker is tried first.
    tickers = warehouse.rows("SELECT min(ticker) FROM ticker_status") if "ticker" in names else []
    for where, values in [*(("WHERE ticker::VARCHAR = ?", row) for row in tickers), ("", ())]:
        if count and not rows:
            first = f'FROM "{name}" {where} LIMIT {PREVIEW_ROWS}'
            rows = warehouse.rows(f"SELECT left(COLUMNS(*)::VARCHAR, 80) FROM ({first})", values)
    return Preview(columns, count, [dict(zip(names, row, strict=True)) for row in rows])
