"""Dagster's SQLite event log, with the same files, for a process that writes many events."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from dagster._core.storage.event_log import SqliteEventLogStorage

INDEX = "index"


class EventLog(SqliteEventLogStorage):
    """Keeps each file open. The stock class opens it, and compiles the SQL, for each statement.

    Only methods that every SQL event log must supply are replaced.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._engines: dict[str, sa.Engine] = {}
        self._tables: set[str] = set()
        super().__init__(*args, **kwargs)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "EventLog":
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def run_connection(self, run_id: str | None = None) -> Iterator[sa.Connection]:
        shard = run_id or INDEX
        if shard not in self._engines:
            # The stock connection creates the file and its tables.
            with super().run_connection(shard):
                pass
            engine = sa.create_engine(
                self.conn_string_for_shard(shard), connect_args={"timeout": 60}
            )
            sa.event.listen(engine, "connect", _sync_at_checkpoints)
            self._engines[shard] = engine
        with self._engines[shard].begin() as connection:
            yield connection
        # The UI follows a run by watching this file, and events go to its write-ahead log first.
        os.utime(self.path_for_shard(shard))

    def index_connection(self) -> Any:
        return self.run_connection(INDEX)

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()


def _sync_at_checkpoints(connection: Any, record: Any) -> None:
    """With a write-ahead log, a power cut can then lose the last events but not harm the file."""
    connection.execute("PRAGMA synchronous = NORMAL")
