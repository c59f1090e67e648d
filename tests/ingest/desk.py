"""A home to deliver small price files to."""

import datetime as dt

import numpy as np
import polars as pl

from stockcast_dagster.ingest.files.reader import ReadOptions
from stockcast_dagster.orchestration.importing import read_file
from stockcast_dagster.orchestration.loading import load_prices
from stockcast_dagster.orchestration.tickers import import_deliveries
from stockcast_dagster.settings import load_settings
from stockcast_dagster.warehouse.tables import TABLES

MONDAY = dt.date(2021, 3, 1)


def bars(closes, skip=0, **columns):
    """Bars on weekdays, from `skip` days after MONDAY."""
    dates = np.busday_offset(MONDAY, skip + np.arange(len(closes)))
    values = {"close": closes, **columns}
    return pl.DataFrame(
        [pl.Series("date", dates), *(pl.Series(k, v, float) for k, v in values.items())]
    )


def write(frame, path):
    frame.rename({"split_factor": "Stock Splits", "dividend": "Dividends"}, strict=False).write_csv(
        path
    )
    return path


class Desk:
    def __init__(self, warehouse):
        self.warehouse, self.home, self.rows = warehouse, warehouse.home, warehouse.rows

    def deliver(self, *frames, ticker="X", replace=False):
        """Import each frame as a file, all in one command."""
        paths = [write(f, self.home.root.parent / f"{k}.csv") for k, f in enumerate(frames)]
        deliveries = [read_file(path, ReadOptions(ticker)) for path in paths]
        settings = load_settings(self.home)
        return import_deliveries(self.warehouse, settings, deliveries, replace=replace)

    def load(self, settings=None, **options):
        if settings is not None:
            self.home.settings.write_text(settings)
        return load_prices(self.warehouse, load_settings(self.home), **options)

    def column(self, name="close", table="prices", ticker="X"):
        query = f"SELECT {name} FROM {table} WHERE ticker = ? ORDER BY date, 1"
        return [value for (value,) in self.rows(query, [ticker])]

    def issues(self):
        return self.rows("SELECT rule, action FROM price_issues ORDER BY date, rule")

    def states(self):
        return dict(self.rows("SELECT ticker, state FROM ticker_status"))

    def versions(self):
        return dict(self.rows("SELECT ticker, version FROM internal.price_versions"))

    def everything(self):
        return {name: self.rows(f"FROM {name} ORDER BY ALL") for name in TABLES}

    def file(self):
        self.warehouse.execute("CHECKPOINT")
        return self.home.work.read_bytes()
