"""Small homes for the report's tests, built by the real pipeline from synthetic prices."""

import datetime as dt
from itertools import groupby
from operator import itemgetter

import polars as pl
import time_machine

from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.home import Home
from stockcast_dagster.orchestration.loading import load_prices
from stockcast_dagster.orchestration.progress import Progress
from stockcast_dagster.orchestration.publishing import publish
from stockcast_dagster.orchestration.runner import Request, update_partitions
from stockcast_dagster.settings import load_settings
from stockcast_dagster.warehouse.partitions import Key
from stockcast_dagster.warehouse.store import open_warehouse
from tests.prices import make_prices

ODD = "<B>\"X'&"
SETTINGS = """
models = ["naive", "drift", "decision_tree"]
targets = ["close", "high"]
horizons = [1, 5]
workers = 1
[periods]
covid = false
"""


def varied_prices():
    """A planted edge, a random walk, closes alone, a constant price and a new listing."""
    walk = make_prices(700, 1)
    bad_bar = pl.when(pl.int_range(pl.len()) == 100).then(pl.col("low") / 2).otherwise("high")
    return {
        ODD: make_prices(700, 2, autocorrelation=0.6),
        "WALK": walk.with_columns(high=bad_bar),
        "../CLOSES": make_prices(700, 3).select("date", "close"),
        "FLAT": walk.select("date", close=7.0),
        "NEW": walk.tail(5),
    }


def build_home(folder, prices, settings=SETTINGS, days=1):
    """Run the pipeline on the evenings of the last `days` bars, so that forecasts get scored."""
    home = Home(folder)
    home.create()
    home.settings.write_text(settings)
    loaded = load_settings(home)
    bars = pl.concat(
        [frame.with_columns(ticker=pl.lit(ticker)) for ticker, frame in sorted(prices.items())],
        how="diagonal",
    )
    keys = [Key(ticker, period) for ticker in prices for period in loaded.periods]
    with open_warehouse(home) as warehouse:
        for day in bars["date"].unique().sort().tail(days):
            with time_machine.travel(dt.datetime.combine(day, dt.time(23, 59), dt.UTC)):
                bars.filter(pl.col("date") <= day).write_csv(home.inbox / f"{day}.csv")
                assert not load_prices(warehouse, loaded).failures
                list(update_partitions(warehouse, Study(loaded), Request(keys), Progress()))
                assert not publish(warehouse, loaded)
    return home


def repeat_tickers(connection, total):
    """Add copies of a database's tickers under new names, until it has `total` of them."""
    tickers = connection.sql("SELECT DISTINCT ticker FROM prices ORDER BY 1").pl()["ticker"]
    copies = [divmod(k, len(tickers)) for k in range(len(tickers), total)]
    tables = connection.execute(
        "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main' "
        "AND table_name IN (SELECT table_name FROM duckdb_columns() WHERE column_name = 'ticker')"
    ).fetchall()
    for copy, group in groupby(copies, itemgetter(0)):
        originals = [tickers[k] for _, k in group]
        for (table,) in tables:
            connection.execute(
                f"INSERT INTO {table} SELECT * REPLACE (ticker || ? AS ticker) FROM {table} "
                "WHERE list_contains(?, ticker)",
                [f".{copy}", originals],
            )
