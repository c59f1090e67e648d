"""A home of all the folder's shares: its build, its daily refresh and the commands that read it."""

import json
import sys
from pathlib import Path

import polars as pl

from benchmarks.common import read_bars, table
from benchmarks.processes import Cost, Failed, run
from benchmarks.targets.homes import COLD, SHORT, Bench, Site, coordinator_note, python_import
from benchmarks.targets.rows import Findings, Row, Target, compare
from stockcast_dagster.orchestration.pool import ONE_THREAD

DAGSTER, DUCKDB = '`python -c "import dagster"`', '`python -c "import duckdb"`'
COMMANDS = [("sql", "SELECT count(*) FROM metrics"), ("forecast",), ("status",), ("--help",)]
TASKS = """
    SELECT model, round(avg(fit_seconds), 3), round(max(fit_seconds), 3)
    FROM models GROUP BY model ORDER BY 2 DESC
"""


def write_bars(prices: dict[str, pl.DataFrame], rows: pl.Expr, folder: Path) -> list[Path]:
    folder.mkdir(exist_ok=True)
    chosen = {folder / name: bars.filter(rows) for name, bars in prices.items()}
    files = [file for file, bars in chosen.items() if len(bars)]
    for file in files:
        chosen[file].write_csv(file)
    return files


def run_without_training(site: Site, origin: object) -> Cost:
    cost = site.stockcast("run")
    newest = site.frame("SELECT max(origin_date) FROM next_forecasts").item()
    if "Trained 0 models" not in cost.output or newest != origin:
        raise Failed(f"The run did not just roll forward to {origin}:\n{cost.output[-500:]}")
    return cost


def refresh(bench: Bench) -> Findings:
    """Build without the last few bars of a month, then add them one at a time."""
    prices = {file.name: read_bars(file) for file in bench.files}
    dates = pl.concat(bars.select("date") for bars in prices.values()).unique().sort("date")
    day = pl.col("date")
    later = dates.filter(day.rank().over(day.dt.truncate("1mo")) > bench.repeats)
    if later.is_empty():
        raise Failed(f"No month has more than {bench.repeats} bars. Lower --repeats.")
    days = dates.filter(day <= later["date"].max())["date"].tail(bench.repeats)

    site = bench.new_site("shares")
    build = site.build(write_bars(prices, day < days[0], site.folder / "prices"))
    refreshes, idle, imports = [], [], []
    for today in days:
        write_bars(prices, day == today, site.home.inbox)
        refreshes.append(run_without_training(site, today))
        imports.append(python_import("dagster"))
        idle.append(run_without_training(site, today))
    work, warm = f"a refresh of {len(prices)} shares, one new bar each", "start-up"
    yield compare(work, DAGSTER, Target(20), refreshes, imports, warm)
    whole = f"{warm}; the build: {COLD}"
    yield compare(work, "the full build", Target(0.05, percent=True), refreshes, [build], whole)
    yield compare("a run with nothing to do", DAGSTER, Target(5), idle, imports, warm)
    yield f"{len(prices)} shares. {coordinator_note(site, build)}"
    yield from _shares_of(build, site)


def _shares_of(build: Cost, site: Site) -> Findings:
    file = site.folder / "stages.json"
    command = sys.executable, "-m", "benchmarks.stages", site.home.root, file
    run(*command, environment=site.environment | ONE_THREAD)
    seconds = json.loads(file.read_text())
    for work, bound, stages in (
        ("volatility, intervals, scores and verdicts", 0.25, ["volatility", "scoring", "pooling"]),
        ("figures and the assets' other metadata", 0.1, ["metadata"]),
    ):
        part = sum(seconds[stage] for stage in stages)
        rest = build.cpu - part
        yield Row(
            work,
            "the rest of the full build",
            Target(bound, percent=True),
            [part / rest],
            f"{part:,.1f} / {rest:,.1f} CPU s",
            includes="computing them again, but not storing them",
        )
    partitions = site.count("ticker, period")
    others = [(stage, round(total / partitions, 3), "") for stage, total in seconds.items()]
    header = ["task", "mean seconds a partition", "longest"]
    yield "Models' seconds are elapsed, with imports and compilation. The others are CPU."
    yield table(header, [*site.frame(TASKS).rows(), *others])


def commands(bench: Bench) -> Findings:
    site = bench.built_site("shares", bench.files)
    for command in COMMANDS:
        site.stockcast(*command)
        pairs = [
            (site.stockcast(*command), python_import("duckdb"))
            for _ in range(SHORT * bench.repeats)
        ]
        work = f"`stockcast {command[0]}`, {site.count('ticker')} shares"
        yield compare(work, DUCKDB, Target(3), *zip(*pairs, strict=True), "start-up")
