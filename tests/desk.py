"""A home, and what a user does with one."""

import subprocess
import sys
from time import monotonic, sleep

import duckdb
import polars as pl
import tomlkit

from stockcast_dagster.cli.jobs import execute
from stockcast_dagster.home import Home
from stockcast_dagster.orchestration.automation import REFRESH
from stockcast_dagster.orchestration.instance import open_instance
from stockcast_dagster.orchestration.selection import Selection

CHEAP = {
    "models": ["naive", "drift", "decision_tree", "ensemble"],
    "workers": 1,
    "periods": {"pre_covid": False, "covid": False, "covid_crash": False},
}
COMPARED = ("prices", "forecasts", "metrics", "risk_forecasts", "next_forecasts", "next_risk")


class Desk:
    def __init__(self, folder):
        self.home = Home(folder)
        self.home.create()
        self.configure()

    def configure(self, periods=None, **settings):
        """Cheap models on the period `whole`, with these changes."""
        chosen = CHEAP | settings | {"periods": CHEAP["periods"] | (periods or {})}
        self.home.settings.write_text(tomlkit.dumps(chosen))

    def write(self, **prices):
        """A file beside the home with these tickers' bars."""
        path = self.home.root.with_suffix(".parquet")
        frames = [bars.with_columns(ticker=pl.lit(name)) for name, bars in prices.items()]
        pl.concat(frames, how="diagonal").write_parquet(path)
        return path

    def load(self, **prices):
        from stockcast_dagster.cli.prices import import_files

        import_files([self.write(**prices)], home=self.home.root)

    def refresh(self, **selection):
        """The job behind `stockcast run` and the schedule, in this process. Returns its tally."""
        return execute(self.home, REFRESH, {"update_and_publish": Selection(**selection)})

    def command(self, name, *arguments):
        program = [sys.executable, "-m", "stockcast_dagster"]
        return [*program, name, "--home", str(self.home.root), *map(str, arguments)]

    def cli(self, name, *arguments, status=0, **options):
        ended = subprocess.run(
            self.command(name, *arguments), capture_output=True, text=True, **options
        )
        assert ended.returncode == status, ended.stdout + ended.stderr
        assert "Traceback" not in ended.stderr
        return ended

    def frame(self, query):
        with duckdb.connect(self.home.published, read_only=True) as connection:
            return connection.sql(query).pl()

    def rows(self, query):
        return self.frame(query).rows()

    def values(self, query):
        return self.frame(query).to_series().to_list()

    def results(self, tables=COMPARED):
        return {table: self.frame(f"FROM {table} ORDER BY ALL") for table in tables}

    def instance(self):
        return open_instance(self.home)


def wait_for(condition, seconds=180):
    """The first true value of `condition()`. The limit only keeps a broken test from hanging."""
    deadline = monotonic() + seconds
    while not (value := condition()):
        assert monotonic() < deadline, "it never happened"
        sleep(0.2)
    return value
