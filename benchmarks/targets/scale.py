"""Many synthetic tickers: a build against one of a tenth as many, and queries on the results."""

from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import polars as pl

from benchmarks.common import random_walks, timed
from benchmarks.queries import questions
from benchmarks.targets.homes import COLD, SHORT, Bench, coordinator_note
from benchmarks.targets.rows import Findings, Row, Target, compare
from stockcast_dagster.warehouse.reading import read_published

# Ten years, which reach into every default period.
BARS = 2520
PEER = "SELECT model, count(*) FROM forecasts GROUP BY model"
COUNT = "a count over `forecasts` by model"


def write_prices(bench: Bench, tickers: int) -> list[Path]:
    file = bench.scratch / f"synthetic-{tickers}.csv"
    # Some documented queries ask for AAPL.
    named = pl.col("Ticker").replace("T0", "AAPL")
    pl.concat(random_walks(tickers, BARS)).with_columns(named).write_csv(file, float_precision=6)
    return [file]


def scale(bench: Bench) -> Findings:
    many, few = bench.tickers, bench.tickers // 10
    files, site = write_prices(bench, few), bench.new_site(f"scale-{many}")
    smalls = [bench.new_site(f"scale-{few}").build(files) for _ in range(bench.repeats)]
    large, small = site.build(write_prices(bench, many)), smalls[-1]
    sides = [large] * len(smalls), smalls, COLD
    yield compare(f"{many} tickers, time", f"{few} tickers", Target(11), *sides)
    yield compare(f"{many} tickers, peak memory", f"{few} tickers", Target(2), *sides, "megabytes")
    yield f"The synthetic tickers have {BARS:,} bars each, and the {many} were built once."
    yield coordinator_note(site, large)
    yield (
        f"Each ticker past the first {few} adds {(large.cpu - small.cpu) / (many - few):.3f} "
        f"CPU s, of which {(large.own_cpu - small.own_cpu) / (many - few):.3f} are the "
        "coordinating process's."
    )


def queries(bench: Bench) -> Findings:
    tickers, rounds = bench.tickers, SHORT * bench.repeats
    site = bench.built_site(f"scale-{tickers}", write_prices(bench, tickers))
    numbered = {f"query {title.split('.')[0]}": query for title, query in questions().items()}
    with read_published(site.home) as published:

        def answer(query: str) -> pl.DataFrame:
            return published.connection.sql(query).pl()

        def seconds(query: str) -> float:
            return timed(partial(answer, query), perf_counter)[1]

        for name, query in {"`leaderboard`": "FROM leaderboard", **numbered}.items():
            rows = len(answer(query))
            pairs = [(seconds(query), seconds(PEER)) for _ in range(rounds)]
            ours, theirs = map(median, zip(*pairs, strict=True))
            yield Row(
                f"{name}, {tickers} tickers ({rows:,} rows)",
                COUNT,
                Target(5),
                [mine / peer for mine, peer in pairs],
                f"{1e3 * ours:,.1f} / {1e3 * theirs:,.1f} ms",
                includes="no start-up",
            )
