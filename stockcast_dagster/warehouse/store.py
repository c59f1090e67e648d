"""The private working database."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import polars as pl
import polars.selectors as cs
from filelock import FileLock, Timeout

from stockcast_dagster.errors import StorageError
from stockcast_dagster.home import Home
from stockcast_dagster.warehouse import publishing, versions


class Warehouse:
    """An open working database. Its holder has the home's lock."""

    def __init__(self, home: Home, connection: duckdb.DuckDBPyConnection) -> None:
        self.home = home
        self.connection = connection
        self._in_transaction = False

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit on success and roll back otherwise. A nested call joins the outer one."""
        if self._in_transaction:
            yield
            return
        self.connection.begin()
        self._in_transaction = True
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        else:
            self.connection.commit()
        finally:
            self._in_transaction = False

    def execute(self, query: str, parameters: Sequence[Any] = ()) -> None:
        self.connection.execute(query, parameters)

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters).fetchall()

    def frame(self, query: str, parameters: Sequence[Any] = ()) -> pl.DataFrame:
        return self.connection.sql(query, params=parameters).pl()

    def insert(self, table: str, frame: pl.DataFrame) -> None:
        """Append by column name. NaN and infinity are stored as NULL."""
        if frame.is_empty():
            return
        finite = frame.with_columns(pl.when(cs.float().is_finite()).then(cs.float()))
        self.connection.register("incoming", finite)
        self.execute(f"INSERT INTO {table} BY NAME FROM incoming")
        self.connection.unregister("incoming")

    def replace(self, table: str, frame: pl.DataFrame) -> None:
        """Make a small table hold just these rows. If it already does, nothing is written."""
        stored = self.frame(f"FROM {table}")
        if len(stored) == len(frame) and (
            frame.is_empty() or stored.select(frame.columns).rows() == frame.rows()
        ):
            return
        with self.transaction():
            self.execute(f"DELETE FROM {table}")
            self.insert(table, frame)

    def publish(self) -> list[str]:
        """Make `stockcast.duckdb` a copy of what is committed. Returns notices for the user."""
        self.execute("CHECKPOINT")
        return publishing.publish(self.home)


@contextmanager
def storage_errors(home: Home) -> Iterator[None]:
    """Turn a failure of the disk or the database into a `StorageError`."""
    try:
        yield
    except (duckdb.OperationalError, duckdb.FatalException, OSError) as error:
        raise StorageError(
            f"Cannot read or write {home.root}: {error}. The published results are as they were. "
            "Check the disk's free space and permissions, then try again."
        ) from error


def _lock(home: Home) -> FileLock:
    return FileLock(home.root / ".lock", thread_local=False)


def is_idle(home: Home) -> bool:
    """Whether no process is working in the home."""
    try:
        with _lock(home).acquire(blocking=False):
            return True
    except Timeout:
        return False


@contextmanager
def open_warehouse(
    home: Home, waiting: Callable[[str], object] = lambda message: None
) -> Iterator[Warehouse]:
    """Take the home's lock, telling `waiting` if that takes time, and open its database."""
    home.create()
    lock = _lock(home)
    with storage_errors(home):
        try:
            held = lock.acquire(timeout=1)
        except Timeout:
            waiting("Waiting for another run in this home to finish.")
            held = lock.acquire()
        with held, versions.connect(home) as connection:
            yield Warehouse(home, connection)
