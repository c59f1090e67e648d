"""The folder that holds all of a user's state."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stockcast_dagster.errors import InputError

HOME_VARIABLE = "STOCKCAST_HOME"


class Home:
    """The paths inside a home. Nothing stored in it names its location, so it can be moved."""

    def __init__(self, root: str | Path | None = None) -> None:
        chosen = root or os.environ.get(HOME_VARIABLE) or "stockcast_home"
        self.root = Path(chosen).expanduser().resolve()
        self.settings = self.root / "stockcast.toml"
        self.published = self.root / "stockcast.duckdb"
        self.inbox = self.root / "inbox"
        self.sql = self.root / "sql"
        self.report = self.root / "report"
        self.backups = self.root / "backups"
        self.work = self.root / "work.duckdb"
        self.fitted = self.root / "fitted"
        self.dagster = self.root / "dagster"
        self.cache = self.root / "cache"

    def create(self) -> None:
        try:
            for folder in (self.inbox, self.sql, self.fitted, self.dagster):
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot use {self.root} as a home: {error.strerror}. Choose another with --home."
            ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, then put it in the place of `path`, whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
