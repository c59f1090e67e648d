import os

import polars as pl
import pytest

from stockcast_dagster.ingest import inbox
from stockcast_dagster.ingest.sample import SAMPLE_TICKERS, sample_prices
from stockcast_dagster.orchestration import importing
from stockcast_dagster.orchestration.loading import price_checks, stored_tickers
from stockcast_dagster.orchestration.tickers import remove_tickers
from stockcast_dagster.settings import load_settings
from stockcast_dagster.warehouse.tables import TABLES
from tests.ingest.desk import bars, write

RESULTS = ("metrics", "issued_forecasts", "internal.cells")


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(importing, "QUIET_SECONDS", 0)


def add_results(desk, ticker):
    for table in RESULTS:
        desk.warehouse.execute(f"INSERT INTO {table} (ticker) VALUES (?)", [ticker])


def tables_with(desk, ticker):
    keyed = [name for name, _, columns in TABLES.values() if "ticker" in [c.name for c in columns]]
    return [name for name in keyed if desk.rows(f"FROM {name} WHERE ticker = ? LIMIT 1", [ticker])]


def test_an_empty_home_gets_the_sample_unaltered_and_then_nothing_is_written(desk):
    loaded = desk.load()
    assert loaded.sample and loaded.changed == set(SAMPLE_TICKERS)
    assert "bundled sample" in loaded.messages[0]
    assert desk.warehouse.frame("FROM prices ORDER BY 1, 2").equals(sample_prices())
    assert len(sample_prices()) == 6 * 2699
    assert set(desk.states().values()) == {"stale"}
    checks = {check.name: check.passed for check in price_checks(desk.warehouse)}
    assert checks == {"no_gaps": True, "no_data_issues": False, "fresh": False}
    before = desk.file()
    again = desk.load()
    assert again.sample and not again.changed
    assert desk.file() == before


def test_the_first_real_ticker_removes_the_sample_even_under_its_name(desk):
    desk.load()
    add_results(desk, "AAPL")
    desk.deliver(bars([1, 1.1]), ticker="AAPL")
    assert desk.column(ticker="AAPL") == [1, 1.1]
    assert not {*RESULTS, "price_revisions"} & set(tables_with(desk, "AAPL"))
    assert tables_with(desk, "NFLX") == []
    assert not desk.load().sample


def test_settings_tune_the_sample_until_they_name_a_real_ticker(desk):
    desk.load()
    tuned = desk.load("[ticker.NFLX]\nexclude_dates = [2022-04-20]")
    assert tuned.sample and tuned.changed == {"NFLX"}
    assert not desk.load("[ticker.MSFT]").sample
    assert stored_tickers(desk.warehouse) == []


def test_remove_keeps_only_issued_forecasts_and_the_sample_never_takes_them(desk):
    desk.home.settings.write_text("seed = 1 # mine\n[ticker.aapl]\ncalendar = 'XNYS'\n")
    desk.deliver(bars([1, 1.1]), bars([1, 1.11]), ticker="AAPL")
    add_results(desk, "AAPL")
    remove_tickers(desk.warehouse, ["AAPL"])
    assert tables_with(desk, "AAPL") == ["issued_forecasts"]
    assert not load_settings(desk.home).ticker
    assert "# mine" in desk.home.settings.read_text()
    assert desk.load().changed == set(SAMPLE_TICKERS) - {"AAPL"}
    desk.deliver(bars([5, 5.1]))
    assert tables_with(desk, "AAPL") == ["issued_forecasts"]


def test_a_ticker_whose_bars_are_all_rejected_has_no_partitions(desk):
    desk.deliver(bars([0, 0]))
    assert not desk.load().sample
    assert (stored_tickers(desk.warehouse), desk.states()) == ([], {"X": "stale"})


def test_the_inbox_is_imported_oldest_first_and_nothing_is_deleted(desk):
    folder = desk.home.inbox
    for age, (name, close) in enumerate([("a.csv", 102.5), ("b.csv", 102)]):
        path = write(bars([100, 101, close]).with_columns(ticker=pl.lit("X")), folder / name)
        os.utime(path, (1e9 - age, 1e9 - age))
    ignored = [".hidden.csv", "~$book.xlsx", "Y.csv.crdownload"]
    for name in [*ignored, "notes.txt"]:
        (folder / name).write_text("hello")
    loaded = desk.load()
    assert desk.column() == [100, 101, 102.5]
    assert not loaded.sample and list(loaded.failures) == ["inbox/notes.txt"]
    assert {path.name for path in folder.iterdir()} == {*ignored, "imported", "refused"}
    assert (folder / "refused/notes.txt").read_text() == "hello"
    assert [reason[:9] for reason in inbox.refusals(desk.home)] == ["notes.txt"]
    before = desk.file()
    assert not desk.load().failures
    assert desk.file() == before

    write(bars([103], 3).with_columns(ticker=pl.lit("X")), folder / "a.csv")
    assert desk.load().changed == {"X"}
    assert len(list((folder / "imported").rglob("a.csv"))) == 2


def test_a_file_that_changes_while_it_is_read_waits(desk, monkeypatch):
    path = write(bars([100, 101]), desk.home.inbox / "X.csv")
    read = importing.read_prices

    def read_while_written(*arguments):
        with path.open("a") as file:
            file.write("2021-03-03,102\n")
        return read(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(importing, "read_prices", read_while_written)
        assert not desk.load("[ticker.X]").failures
    assert path.exists() and desk.column() == []
    desk.load()
    assert desk.column() == [100, 101, 102]


@pytest.mark.parametrize("cut", [7, 43])
def test_a_writer_that_only_paused_loses_nothing(desk, cut):
    text = "date,close\n2021-03-01,100\n2021-03-02,101.25\n2021-03-03,102\n"
    with (desk.home.inbox / "X.csv").open("w", buffering=1) as file:
        print(text[: cut - 1], end="", file=file, flush=True)
        desk.load("[ticker.X]")
        file.write(text[cut - 1 :])
    assert not desk.load().failures
    assert desk.column() == [100, 101.25, 102]
    assert inbox.refusals(desk.home) == []
