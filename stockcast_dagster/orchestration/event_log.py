"""Dagster's SQLite event log, with the same files, for a process that writes many events."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from dagster._core.storage.event_log import SqliteEventLogStorage

INDEX = "index"


class EventLog(SqliteEventLogStorage):
    """Keeps each file's engine. The stock class makes one per statement and compiles it anew.

    Only the two connection methods that every SQL event log must supply are replaced.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._engines: dict[str, sa.Engine] = {}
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
            # The UI follows a run by watching its file, which changes when a connection closes.
            pool = sa.QueuePool if shard == INDEX else sa.NullPool
            self._engines[shard] = sa.create_engine(
                self.conn_string_for_shard(shard), poolclass=pool, connect_args={"timeout": 60}
            )
        with self._engines[shard].begin() as connection:
            yield connection

    def index_connection(self) -> Any:
        return self.run_connection(INDEX)

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()
