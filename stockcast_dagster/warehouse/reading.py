"""Read-only access to the published results. It imports little, so that queries start quickly."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from stockcast_dagster.errors import InputError
from stockcast_dagster.home import Home
from stockcast_dagster.warehouse.versions import readable_version


class Published:
    """An open `stockcast.duckdb`. Its queries can write nothing and read no other file."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def rows(self, query: str, parameters: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters).fetchall()


@contextmanager
def read_published(home: Home) -> Iterator[Published]:
    if not home.published.exists():
        raise InputError(f"{home.root} has no results yet. Run `stockcast run` first.")
    with ExitStack() as stack:
        try:
            connection = _connect(home.published, home)
        except duckdb.Error:
            # A client that opened the file read-write locks every reader out, but not a copy.
            copy = Path(stack.enter_context(TemporaryDirectory()), home.published.name)
            try:
                shutil.copyfile(home.published, copy)
                connection = _connect(copy, home)
            except (duckdb.Error, OSError) as error:
                raise InputError(
                    f"Cannot open {home.published}: {error}. `stockcast run` publishes it again."
                ) from None
        yield Published(stack.enter_context(connection))


def _connect(path: Path, home: Home) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, read_only=True, config={"enable_external_access": False})
    readable_version(connection, home)
    return connection
