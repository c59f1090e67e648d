"""Runs a user's query on the published results."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb

from stockcast_dagster.errors import InputError
from stockcast_dagster.home import Home
from stockcast_dagster.warehouse.reading import read_published

Rows = list[tuple[Any, ...]]

BATCH_ROWS = 10_000
# The connection is what prevents writes; this list only gives a clearer message. PIVOT is MULTI.
READING = {"SELECT", "MULTI", "EXPLAIN", "PRAGMA", "CALL"}
READ_ONLY = (
    "`stockcast sql` only reads the results, and no other file. To keep a view, put its select in "
    "the home's sql/ folder. To export rows, use --format csv."
)
RELATIONS = """
SELECT table_name AS name, 'table' AS kind, comment AS description
FROM duckdb_tables() WHERE schema_name = 'main' AND NOT internal
UNION ALL
SELECT view_name, 'view', comment
FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal
ORDER BY name
"""


@contextmanager
def run_query(home: Home, query: str) -> Iterator[tuple[list[str], Iterator[Rows]]]:
    """Yield the column names and the rows in batches. A wrong query raises `InputError`."""
    with read_published(home) as published:
        try:
            statements = published.connection.extract_statements(query)
            if len(statements) != 1:
                raise InputError(f"Give one query, not {len(statements)}.")
            if statements[0].type.name not in READING:
                raise InputError(READ_ONLY)
            cursor = published.connection.execute(query)
            columns = [column[0] for column in cursor.description]
            yield columns, iter(lambda: cursor.fetchmany(BATCH_ROWS), [])
        except duckdb.PermissionException:
            raise InputError(READ_ONLY) from None
        except duckdb.Error as error:
            raise InputError(
                f"{str(error).strip()}\n`stockcast sql` lists the tables, and "
                '`stockcast sql "describe NAME"` the columns of one.'
            ) from None
