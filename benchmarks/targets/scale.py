"""Many synthetic tickers: a build against one of a tenth as many, and queries on the results."""

from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import polars as pl

from benchmarks.common import random_walks, timed
from benchmarks.queries import FILL, PEER, TICKERS, questions
from benchmarks.targets.homes import SHORT, Bench, Site, coordinator_note
from benchmarks.targets.rows import Findings, Row, Target, compare
from stockcast_dagster.warehouse.pooled import update_pooled_tests
from stockcast_dagster.warehouse.reading import read_published
from stockcast_dagster.warehouse.sql_models import build_views, load_sql_models
from stockcast_dagster.warehouse.store import open_warehouse

BARS = 504
CHEAPEST = {
    "models": ["naive", "drift", "ensemble"],
    "periods": {"pre_covid": False, "covid": False, "covid_crash": False},
}
COUNT = "a count over `forecasts` by model"


def write_prices(bench: Bench, tickers: int) -> list[Path]:
    file = bench.scratch / f"synthetic-{tickers}.csv"
    # Some documented queries ask for AAPL.
    named = pl.col("Ticker").replace("T0", "AAPL")
    pl.concat(random_walks(tickers, BARS)).with_columns(named).write_csv(file, float_precision=6)
    return [file]


def scale(bench: Bench) -> Findings:
    many, few = bench.tickers, bench.tickers // 10
    files = {tickers: write_prices(bench, tickers) for tickers in (few, many)}
    sites, costs = {}, {few: [], many: []}
    for _ in range(bench.repeats):
        for tickers in files:
            sites[tickers] = bench.new_site(f"scale-{tickers}", **CHEAPEST)
            costs[tickers].append(sites[tickers].build(files[tickers]))
    sides = costs[many], costs[few], "import and start-up"
    yield compare(f"{many} tickers, time", f"{few} tickers", Target(11), *sides)
    yield compare(f"{many} tickers, peak memory", f"{few} tickers", Target(2), *sides, "megabytes")
    yield (
        f"The synthetic tickers have {BARS} bars each, in the period `whole`, with volatility and "
        f"the models {', '.join(CHEAPEST['models'])}."
    )
    large, small = costs[many][-1], costs[few][-1]
    yield coordinator_note(sites[many], large)
    yield (
        f"Each partition past the first {few} adds {(large.cpu - small.cpu) / (many - few):.3f} "
        f"CPU s, of which {(large.own_cpu - small.own_cpu) / (many - few):.3f} are the "
        "coordinating process's."
    )


def queries(bench: Bench) -> Findings:
    tickers, rounds = bench.tickers, SHORT * bench.repeats
    site = bench.built_site(f"scale-{tickers}", write_prices(bench, tickers), **CHEAPEST)
    yield from _time_queries(site, f"{tickers} tickers as built", rounds)


def full_queries(bench: Bench) -> Findings:
    """A count over the cheapest models' rows takes next to no time, so fill the tables too."""
    site = bench.new_site("filled")
    with open_warehouse(site.home) as warehouse:
        warehouse.execute(FILL)
        update_pooled_tests(warehouse)
        build_views(warehouse, load_sql_models(site.home))
        warehouse.publish()
    yield from _time_queries(site, f"{TICKERS} tickers, filled", SHORT * bench.repeats)
    yield "'Filled' tables hold random numbers, in as many rows as the default study gives."


def _time_queries(site: Site, label: str, rounds: int) -> Findings:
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
                f"{name}, {label} ({rows:,} rows)",
                COUNT,
                Target(5),
                [mine / peer for mine, peer in pairs],
                f"{1e3 * ours:,.1f} / {1e3 * theirs:,.1f} ms",
                includes="no start-up",
            )
