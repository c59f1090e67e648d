"""A first look at a table or view."""

from typing import Any, NamedTuple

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


def preview(warehouse: Warehouse, name: str, columns: list[Column]) -> Preview:
    """`name` is a built-in table's or a SQL model's, and so a plain identifier."""
    [(count,)] = warehouse.rows(f'SELECT count(*) FROM "{name}"')
    first = f'SELECT left(COLUMNS(*)::VARCHAR, 80) FROM (FROM "{name}" LIMIT {PREVIEW_ROWS})'
    names = [column.name for column in columns]
    rows = [dict(zip(names, row, strict=True)) for row in warehouse.rows(first)] if count else []
    return Preview(columns, count, rows)
