"""Builds the SQL models as views, and runs the SQL tests."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from stockcast_dagster.warehouse.sql_files import SqlModel, load_sql_models
from stockcast_dagster.warehouse.sql_parsing import first_paragraph
from stockcast_dagster.warehouse.store import Warehouse
from stockcast_dagster.warehouse.tables import TABLES
from stockcast_dagster.warehouse.versions import quote

__all__ = ["SqlModel", "SqlTestResult", "build_views", "load_sql_models", "run_sql_tests"]

EXAMPLE_LENGTH = 500


@dataclass(frozen=True)
class SqlTestResult:
    name: str
    subject: str | None
    offending: int
    example: str
    """The first offending row, or nothing."""
    error: str | None
    """Why the test could not run."""
    warn_only: bool

    @property
    def passed(self) -> bool:
        return not self.offending and self.error is None


def build_views(warehouse: Warehouse, models: Sequence[SqlModel]) -> dict[str, str]:
    """Make the views match the files, and return the reason for each one that failed.

    Nothing is written if they already match. Each view has a transaction of its own, so that it
    fails alone: call this outside one.
    """
    views = [model for model in models if not model.is_test]
    standing = _drop_outdated(warehouse, views)
    described = {
        table.name: {column.name: column.description for column in table.columns}
        for table in TABLES.values()
    }
    failures: dict[str, str] = {}
    for view in views:
        inherited = [described.get(name, {}) for name in reversed(view.reads)]
        described[view.name] = {
            column: text for source in (*inherited, view.columns) for column, text in source.items()
        }
        if view.error:
            failures[view.name] = view.error
        elif broken := [name for name in view.reads if name in failures]:
            failures[view.name] = f"it reads {broken[0]}, which failed"
        elif view.name not in standing:
            try:
                _create(warehouse, view, described[view.name])
            except duckdb.Error as error:
                failures[view.name] = fault_of_the_query(error)
    return failures


def run_sql_tests(warehouse: Warehouse, models: Sequence[SqlModel]) -> list[SqlTestResult]:
    """Count each test's offending rows. Call it after `build_views`, outside a transaction."""
    results = []
    for test in (model for model in models if model.is_test):
        offending, example, error = 0, "", test.error
        if error is None:
            try:
                offending, example = _offending(warehouse, test)
            except duckdb.Error as failure:
                error = fault_of_the_query(failure)
        results.append(
            SqlTestResult(test.name, test.subject, offending, example, error, test.warn_only)
        )
    return results


def _drop_outdated(warehouse: Warehouse, views: Sequence[SqlModel]) -> set[str]:
    """Drop every view if a file or a table's definition has changed. Returns those left."""
    sources = [(view.name, view.query, view.error) for view in views]
    fingerprint = hashlib.sha256(repr((sources, TABLES)).encode()).hexdigest()
    stored = warehouse.rows(
        "SELECT schema_name, view_name FROM duckdb_views() WHERE NOT internal AND NOT temporary"
    )
    standing = {name for schema, name in stored if schema == "main"}
    stamp = "internal.sql_models"
    if ("internal", "sql_models") in stored and warehouse.rows(f"FROM {stamp}") == [(fingerprint,)]:
        return standing
    with warehouse.transaction():
        for name in standing:
            warehouse.execute(f"DROP VIEW {_identifier(name)}")
        warehouse.execute(
            f"CREATE OR REPLACE VIEW {stamp} AS SELECT '{fingerprint}' AS fingerprint;"
            f"COMMENT ON VIEW {stamp} IS 'One row: what the views were built from.';"
            f"COMMENT ON COLUMN {stamp}.fingerprint IS 'A hash of the SQL files.'"
        )
    return set()


def _create(warehouse: Warehouse, view: SqlModel, described: dict[str, str]) -> None:
    name = f"main.{_identifier(view.name)}"
    with warehouse.transaction():
        warehouse.execute(f"CREATE VIEW {name} AS\n{view.query}")
        warehouse.execute(f"COMMENT ON VIEW {name} IS {quote(view.description)}")
        for column in warehouse.connection.sql(f"FROM {name}").columns:
            text = described.get(column.lower(), f"Defined in {view.name}.sql.")
            warehouse.execute(f"COMMENT ON COLUMN {name}.{_identifier(column)} IS {quote(text)}")


def _offending(warehouse: Warehouse, test: SqlModel) -> tuple[int, str]:
    rows = warehouse.connection.sql(test.query)
    [(count,)] = rows.aggregate("count(*)").fetchall()
    if not count:
        return 0, ""
    first = rows.limit(1).project("COLUMNS(*)::VARCHAR").fetchall()
    pairs = [
        f"{name}={'NULL' if value is None else value}"
        for row in first
        for name, value in zip(rows.columns, row, strict=True)
    ]
    return count, ", ".join(pairs)[:EXAMPLE_LENGTH]


def fault_of_the_query(error: duckdb.Error) -> str:
    """The reason to show. A failure of the database itself, such as a full disk, is raised."""
    if isinstance(error, duckdb.FatalException | duckdb.TransactionException):
        raise error
    return first_paragraph(error)


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
