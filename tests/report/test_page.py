import html
import re

import pytest
import typer
from typer.testing import CliRunner

from stockcast_dagster.cli.report import report
from stockcast_dagster.errors import InputError, StorageError
from stockcast_dagster.home import Home
from stockcast_dagster.orchestration.publishing import publish
from stockcast_dagster.report import formats
from stockcast_dagster.report.model_details import details
from stockcast_dagster.report.page import write_report
from stockcast_dagster.report.shell import save, study_page
from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse.store import open_warehouse
from tests.report.homes import ODD, repeat_tickers


def words(path):
    """The text of a page's first view, as a reader without JavaScript gets it."""
    source = re.sub(r"<(script|style).*?</\1>", "", path.read_text("utf-8"), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", source)).split())


def keep_next_close(database):
    for table in ("metrics", "pooled_tests"):
        database.execute(f"DELETE FROM {table} WHERE target <> 'close' OR horizon <> 1")


def test_a_planted_edge_is_named_and_makes_the_call(database, home):
    keep_next_close(database)
    text = words(write_report(database, home))
    assert "decision_tree beats the naive forecast on 1 of 3 tickers" in text
    assert f"decision_tree in whole: {ODD} (error" in text
    calls = "SELECT forecast FROM next_forecasts WHERE (ticker, model, target, horizon) = (?,?,?,1)"
    [(edge,)] = database.execute(calls, [ODD, "decision_tree", "close"]).fetchall()
    [(none,)] = database.execute(calls, ["WALK", "naive", "close"]).fetchall()
    assert f"{ODD} ▲ {edge:.2f} " in text
    assert f"WALK {none:.2f} " in text
    assert text.count("not investment advice") == 1


def test_the_lowest_error_is_no_winner_without_evidence(database, home):
    keep_next_close(database)
    database.execute(
        "UPDATE metrics SET relative_rmse = 0.9, p_value = 0.2, p_value_worse = 0.8 "
        "WHERE model = 'decision_tree'"
    )
    database.execute("UPDATE pooled_tests SET p_value = 0.2")
    text = words(write_report(database, home))
    assert "No model is shown to beat the naive forecast" in text
    assert "There is no evidence of an edge in 9 tests" in text
    assert "lower error than the baseline in 9 of 9 tests" in text
    assert "1 of 1 model keeps up" in text
    assert "fares worst" not in text
    assert "Go by the range, not the direction" in text


def test_an_edge_in_the_pooled_test_alone_is_told_apart(database, home):
    keep_next_close(database)
    database.execute("UPDATE metrics SET p_value = 0.2")
    database.execute("UPDATE pooled_tests SET p_value = 0.001 WHERE model = 'decision_tree'")
    assert "only with the tickers taken together" in words(write_report(database, home))
    # The pooled test is of every ticker, so it says nothing of a few.
    assert "together" not in words(write_report(database, home, ["WALK", ODD]))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("UPDATE metrics SET n = 30", "too few test days to judge"),
        ("DELETE FROM metrics WHERE model = 'decision_tree'", "Only the baselines have results"),
        ("UPDATE metrics SET relative_rmse = 1.2", "median error 20.0% above"),
        ("DELETE FROM next_forecasts", "There is no live forecast"),
        ("UPDATE next_forecasts SET stale = true", "These prices are out of date"),
        ("DELETE FROM metrics", "Every model was skipped or failed"),
        ("DELETE FROM metrics WHERE period = 'pre_covid'", "From the calmest period"),
        ("INSERT INTO failures VALUES ('WALK', 'whole', 'x', 'close', 'y')", "failed on WALK"),
        ("UPDATE internal.price_versions SET sample = true", "winners in hindsight"),
    ],
)
def test_the_first_view_says_what_is_missing(database, home, change, expected):
    keep_next_close(database)
    database.execute(change)
    assert words(write_report(database, home)).count(expected) == 1


def test_every_figure_may_be_null(database, home):
    columns = database.execute(
        "SELECT table_name, column_name FROM duckdb_columns() WHERE data_type = 'DOUBLE' "
        "AND table_name IN ('metrics', 'forecasts', 'next_forecasts', 'next_risk', "
        "'risk_metrics', 'risk_forecasts', 'models')"
    ).fetchall()
    for table, column in columns:
        database.execute(f"UPDATE {table} SET {column} = NULL")
    assert not re.search(r"\b(None|nan)\b", words(write_report(database, home)))


def test_an_empty_home_says_what_to_run(tmp_path):
    home = Home(tmp_path)
    with open_warehouse(home) as warehouse:
        publish(warehouse, Settings())
        assert "stockcast run trains" in words(write_report(warehouse.connection, home))


def test_views_move_to_files_past_twenty_tickers_and_go_with_their_ticker(database, home):
    def files():
        return {path.relative_to(home.report).as_posix() for path in home.report.rglob("*.*")}

    def remove(ticker):
        for table in ("prices", "ticker_status"):
            database.execute(f"DELETE FROM {table} WHERE ticker = ?", [ticker])
        write_report(database, home)

    keep_next_close(database)
    repeat_tickers(database, 22)
    save(home.report / "views" / "mine.js", "")
    write_report(database, home)
    before = files() - {"index.html", "views/mine.js"}
    assert len(before) == 23
    assert all(re.fullmatch(r"views/\w{16}\.js", name) for name in before)
    remove("WALK")
    assert len(before - files()) == 1
    remove("FLAT")
    assert files() == {"index.html", "views/mine.js"}


def test_the_same_results_leave_the_file_in_place(database, home):
    first = write_report(database, home).stat()
    assert write_report(database, home).stat().st_ino == first.st_ino


def test_a_file_to_mail_holds_only_its_tickers_and_leaves_the_index(database, home):
    save(study_page(home, "google"), "")
    index = write_report(database, home)
    before = index.read_text("utf-8")
    assert 'href="study-google.html"' in before
    assert "study-kse100" not in before
    mailed = write_report(database, home, [" ../closes"])
    assert mailed.parent == home.report
    assert index.read_text("utf-8") == before
    source = mailed.read_text("utf-8")
    assert 'value="../CLOSES"' in source
    assert 'value="WALK"' not in source
    assert "study-google" not in source
    assert "Verdicts allow for all 5 tickers" in words(mailed)


def test_bad_requests_write_nothing(database, home, tmp_path):
    with pytest.raises(InputError, match="Unknown ticker: NOPE"):
        write_report(database, home, ["WALK", "nope"])
    with pytest.raises(InputError, match=r"ending in \.html"):
        write_report(database, home, output=home.published)
    with pytest.raises(InputError, match="own report"):
        write_report(database, home, ["WALK"], home.report / "index.html")
    with pytest.raises(StorageError, match="Cannot write"):
        write_report(database, home, ["NEW"], home.published / "below-a-file.html")
    assert not home.report.exists()


def test_the_command_prints_where_it_wrote(home):
    app = typer.Typer()
    app.command()(report)
    arguments = ["--home", str(home.root), "--ticker", "walk", "--ticker", "NEW"]
    path = home.report / "stockcast-NEW-WALK.html"
    assert CliRunner().invoke(app, arguments).output == f"Wrote {path}\n"
    assert "2 tickers" in words(path)


def test_details_of_an_unknown_shape_are_listed_as_they_are():
    shown = details('{"importances": "none", "loss_curve": [3, 2.5], "a": {"b": null}}')
    assert shown.facts == [("importances", "none"), ("loss_curve", "3, 2.5"), ("a.b", "\u2013")]


@pytest.mark.parametrize(
    ("value", "text"),
    [(1234.567, "1,234.57"), (1.08423, "1.0842"), (1.2e-5, "0.000012000"), (-37.63, "-37.63")],
)
def test_prices_keep_the_digits_that_matter(value, text):
    assert formats.price(value) == text
