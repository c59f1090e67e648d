"""The options of one measurement, and the homes that it builds."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import tomlkit

from benchmarks.processes import Cost, run
from stockcast_dagster.home import Home
from stockcast_dagster.warehouse.reading import read_published

STOCKCAST = Path(sys.executable).with_name("stockcast")
COLD = "import, start-up and compilation"
# Work that takes under a second is repeated this many times as often.
SHORT = 5


@dataclass(frozen=True)
class Site:
    """A home with a user's cache folder of its own, so that a new one is cold."""

    folder: Path

    @property
    def home(self) -> Home:
        return Home(self.folder / "home")

    @property
    def environment(self) -> dict[str, str]:
        return {"STOCKCAST_HOME": str(self.home.root), "XDG_CACHE_HOME": str(self.folder / "cache")}

    def stockcast(self, *arguments: object) -> Cost:
        return run(STOCKCAST, *arguments, environment=self.environment)

    def build(self, files: Sequence[Path]) -> Cost:
        """Import and run. `own_cpu` is that of the run's coordinating process."""
        first, then = self.stockcast("import", *files), self.stockcast("run")
        peak = max(first.megabytes, then.megabytes)
        return then._replace(wall=first.wall + then.wall, cpu=first.cpu + then.cpu, megabytes=peak)

    def build_from_inbox(self, files: Sequence[Path]) -> Cost:
        """One `stockcast run`, which imports the files itself."""
        for file in files:
            shutil.copy2(file, self.home.inbox)
        return self.stockcast("run")

    def frame(self, query: str) -> pl.DataFrame:
        with read_published(self.home) as published:
            return published.connection.sql(query).pl()

    def count(self, columns: str) -> int:
        return len(self.frame(f"SELECT DISTINCT {columns} FROM metrics"))


@dataclass(frozen=True)
class Bench:
    folder: Path
    files: list[Path]
    scratch: Path
    repeats: int
    peers: str
    tickers: int
    settings: dict[str, Any]

    def new_site(self, name: str, **settings: Any) -> Site:
        site = Site(self.scratch / name)
        if site.folder.exists():
            shutil.rmtree(site.folder)
        site.home.create()
        site.home.settings.write_text(tomlkit.dumps(self.settings | settings), "utf-8")
        return site

    def built_site(self, name: str, files: Sequence[Path], **settings: Any) -> Site:
        """For work that does not time the build: the home left under this name, or a new one."""
        site = Site(self.scratch / name)
        if site.home.published.exists():
            site.stockcast("run")
        else:
            self.new_site(name, **settings).build(files)
        return site

    def spread(self, count: int) -> list[Path]:
        """Files from all over the folder."""
        count = min(count, len(self.files))
        return [self.files[k * len(self.files) // count] for k in range(count)]


def python_import(module: str) -> Cost:
    return run(sys.executable, "-c", f"import {module}")


def coordinator_note(site: Site, build: Cost) -> str:
    partitions = site.count("ticker, period")
    return (
        f"Building {partitions:,} partitions took {build.wall:,.0f} s and {build.cpu:,.0f} CPU s, "
        f"or {build.cpu / partitions:.3f} each. The run's coordinating process took "
        f"{build.own_cpu / partitions:.3f} each ({build.own_cpu / build.cpu:.0%}), with its "
        f"start-up. The published file has {site.home.published.stat().st_size / 2**20:,.0f} MB."
    )
