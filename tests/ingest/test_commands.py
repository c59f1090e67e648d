import datetime as dt
import subprocess
import sys
import tomllib

import polars as pl
import pytest
import time_machine

from stockcast_dagster.cli.main import main
from stockcast_dagster.warehouse.reading import read_published
from stockcast_dagster.warehouse.store import Warehouse
from tests.ingest.desk import MONDAY, bars, write
from tests.prices import make_prices


@pytest.fixture
def stockcast(home, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["stockcast", *map(str, arguments), f"--home={home.root}"])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run


def published_tickers(home):
    with read_published(home) as published:
        return [
            ticker for (ticker,) in published.rows("SELECT DISTINCT ticker FROM prices ORDER BY 1")
        ]


def test_many_files_are_one_publish_and_a_refused_one_fails_alone(
    stockcast, home, tmp_path, monkeypatch
):
    publishes, publish = [], Warehouse.publish
    monkeypatch.setattr(Warehouse, "publish", lambda self: publishes.append(1) or publish(self))
    files = [write(bars([100, 101]), tmp_path / f"t{number}.csv") for number in range(10)]
    code, text = stockcast("import", *files, tmp_path / "absent.csv")
    assert (code, publishes, len(published_tickers(home))) == (1, [1], 10)
    assert "t3.csv: T3, 2021-03-01 to 2021-03-02: 2 new bars, 0 changed, 0 dropped." in text
    assert "absent.csv" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import", "absent.csv"], "absent.csv"),
        (["import", "absent.csv", "--column", "close"], "FIELD=NAME"),
        (["remove", "NOPE"], "no ticker NOPE"),
        (["add", "A|B"], "cannot be a ticker"),
        (["add", "X", "--vendor", "stooq"], "unknown vendor"),
        (["add", "X", "--vendor", "tiingo"], "TIINGO_API_KEY"),
        (["status"], "no results yet"),
    ],
)
def test_refusals_exit_with_2_and_change_nothing(stockcast, home, monkeypatch, arguments, message):
    monkeypatch.delenv("TIINGO_API_KEY", raising=False)
    code, text = stockcast(*arguments)
    assert code == 2 and message in text
    assert not home.published.exists() and not home.settings.exists()


def test_tickers_stay_text_from_file_to_settings_to_removal(stockcast, home, tmp_path):
    names = sorted(["NA", "TRUE", "000001", "0005.HK", "BRK/B", "O'X", "[RED]"])
    long = pl.concat(bars([100, 100, 48]).with_columns(ticker=pl.lit(name)) for name in names)
    assert stockcast("import", write(long, tmp_path / "all.csv"))[0] == 0
    assert published_tickers(home) == names
    code, text = stockcast("status", "o'x")
    assert code == 0 and "-52.0%" in text and "TRUE" not in text
    advice = text[text.index("[ticker.") :]
    assert tomllib.loads(advice)["ticker"]["O'X"]["exclude_dates"] == [dt.date(2021, 3, 3)]
    home.settings.write_text(advice)
    assert stockcast("remove", "o'x", "brk/b", "na")[0] == 0
    assert published_tickers(home) == ["000001", "0005.HK", "TRUE", "[RED]"]
    assert "O'X" not in home.settings.read_text()


def test_status_says_how_old_its_judgement_is(stockcast, vendors):
    vendors.bars["X"] = make_prices(2, start=MONDAY)
    with time_machine.travel(dt.datetime(2021, 3, 3, 6, tzinfo=dt.UTC)):
        code, text = stockcast("add", "x")
        assert code == 0, text
        assert "X 2021-03-02 fresh just now XNYS" in " ".join(stockcast("status")[1].split())
    with time_machine.travel(dt.datetime(2021, 3, 9, 7, tzinfo=dt.UTC)):
        assert "X 2021-03-02 stale 6 days ago" in " ".join(stockcast("status")[1].split())


def test_status_shows_failures_and_loads_no_heavy_library(desk):
    desk.deliver(bars([100, 101]))
    desk.warehouse.execute(
        "INSERT INTO failures VALUES ('X', 'whole', 'lstm', 'close', 'It broke.')"
    )
    desk.warehouse.publish()
    script = (
        "import sys; from pathlib import Path; from stockcast_dagster.cli.status import status; "
        "status(['x'], Path(sys.argv[1])); "
        "assert not {'polars', 'pandas', 'numpy', 'pydantic'} & sys.modules.keys()"
    )
    assert b"It broke." in subprocess.check_output([sys.executable, "-c", script, desk.home.root])
