"""Creates, recovers and migrates the working file."""

import shutil
from pathlib import Path

import duckdb

from stockcast_dagster.errors import InputError
from stockcast_dagster.home import Home, replacing
from stockcast_dagster.warehouse import publishing
from stockcast_dagster.warehouse.tables import TABLES

# MIGRATIONS[n] is the SQL that turns format n + 1 into format n + 2.
MIGRATIONS: list[str] = []

# Later storage versions do not open in 1.x clients. Earlier ones silently replay a write-ahead
# log that a client left beside the file that was replaced.
CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.4.0",
    "autoinstall_known_extensions": False,
    # Publishing ends with a checkpoint, and each one rewrites the row groups that changed.
    "checkpoint_threshold": "256MB",
}


def format_version() -> int:
    return len(MIGRATIONS) + 1


def quote(text: str) -> str:
    """A SQL string literal, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def connect(home: Home) -> duckdb.DuckDBPyConnection:
    """Open the working file in the current format. The caller holds the home's lock."""
    for leftover in home.root.glob(".*.duckdb.*.tmp*"):
        leftover.unlink()
    if not home.work.exists():
        with replacing(home.work) as scratch:
            if home.published.exists():
                shutil.copyfile(home.published, scratch)
                _stored_version(scratch, home)
                publishing.adopt(home)
            else:
                _create(scratch)
            Path(f"{home.work}.wal").unlink(missing_ok=True)
    version = _stored_version(home.work, home)
    connection = duckdb.connect(home.work, config=CONFIG)
    try:
        _migrate(connection, home, version)
    except BaseException:
        connection.close()
        raise
    return connection


def _create(path: Path) -> None:
    statements = [
        "BEGIN",
        "CREATE SCHEMA internal",
        f"CREATE TABLE internal.format AS SELECT {format_version()} AS version",
        "COMMENT ON TABLE internal.format IS 'One row: the format of this file.'",
        "COMMENT ON COLUMN internal.format.version IS 'Rises by one with each migration.'",
    ]
    for name, description, columns in TABLES.values():
        listed = ", ".join(f'"{column.name}" {column.type}' for column in columns)
        statements.append(f"CREATE TABLE {name} ({listed})")
        statements.append(f"COMMENT ON TABLE {name} IS {quote(description)}")
        statements += [
            f'COMMENT ON COLUMN {name}."{column.name}" IS {quote(column.description)}'
            for column in columns
        ]
    with duckdb.connect(path, config=CONFIG) as connection:
        connection.execute(";\n".join([*statements, "COMMIT", "CHECKPOINT"]))


def _stored_version(path: Path, home: Home) -> int:
    """Read the format without writing, so that a newer home is left untouched."""
    try:
        with duckdb.connect(path, read_only=True) as connection:
            return readable_version(connection, home)
    except duckdb.Error as error:
        raise InputError(
            f"The database in {home.root} cannot be opened: {error}. If a SQL client has "
            "work.duckdb open, close it. If that file is damaged, move it away: the next run "
            "restores it from stockcast.duckdb."
        ) from None


def readable_version(connection: duckdb.DuckDBPyConnection, home: Home) -> int:
    """The file's format. A newer one than this release knows is refused."""
    [(version,)] = connection.execute("SELECT version FROM internal.format").fetchall()
    if version > format_version():
        raise InputError(
            f"{home.root} was written by a newer Stockcast (format {version}; this one reads up "
            f"to {format_version()}). Upgrade Stockcast. Nothing was changed."
        )
    return int(version)


def _migrate(connection: duckdb.DuckDBPyConnection, home: Home, stored: int) -> None:
    for version in range(stored, format_version()):
        connection.execute("CHECKPOINT")
        with replacing(home.backups / f"work-format-{version}.duckdb") as scratch:
            shutil.copyfile(home.work, scratch)
        connection.begin()
        connection.execute(MIGRATIONS[version - 1])
        connection.execute("UPDATE internal.format SET version = version + 1")
        connection.commit()
