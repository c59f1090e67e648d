"""Stores a small home of the current format, which every later release must open."""

import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from stockcast_dagster.warehouse.versions import format_version
from tests.desk import Desk
from tests.prices import make_prices

STORED_HOMES = Path(__file__).parent / "homes"

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        desk, bars = Desk(Path(folder, "home")), make_prices(100)
        desk.load(A=bars.head(99))
        desk.refresh()
        # A split restates the stored bars, and the ledger gets a second day.
        desk.load(A=bars.tail(10).with_columns(pl.exclude("date", "volume") / 2))
        desk.refresh()
        STORED_HOMES.mkdir(exist_ok=True)
        with tarfile.open(STORED_HOMES / f"format-{format_version()}.tar.xz", "x:xz") as archive:
            for name in (
                "stockcast.toml",
                "stockcast.duckdb",
                "work.duckdb",
                ".published",
                "fitted",
            ):
                archive.add(desk.home.root / name, name)
