"""A change redoes just what depends on it."""

import datetime as dt

import dagster as dg
import polars as pl
import pytest

from tests.prices import make_prices

pytestmark = pytest.mark.usefixtures("threads")

# 2018-01-01 to 2018-10-12, so that the last month has ten bars.
BARS = make_prices(230, seed=1)
OCTOBER_12 = 205
EARLY = {"early": {"end": dt.date(2018, 6, 29)}}


@pytest.fixture
def built(desk):
    desk.configure(EARLY)
    desk.load(A=BARS.head(OCTOBER_12), B=make_prices(OCTOBER_12, seed=2))
    assert desk.refresh().trained == 2 * 2 * 4
    return desk


def trained_at(desk):
    return {
        row[:3]: row[3] for row in desk.rows("SELECT ticker, period, model, trained_at FROM models")
    }


def retrained(desk, **selection):
    before = trained_at(desk)
    assert desk.refresh(**selection).failures == []
    return {cell for cell, when in trained_at(desk).items() if when != before.get(cell)}


def events(desk, *path):
    with desk.instance() as instance:
        return len(instance.fetch_materializations(dg.AssetKey(path), limit=100).records)


def test_new_bars_only_roll_forward_until_the_month_turns(built):
    built.load(A=BARS.head(OCTOBER_12 + 2))
    assert retrained(built) == set()
    assert (events(built, "models", "decision_tree"), events(built, "metrics")) == (4, 5)
    unfolded = (
        "SELECT count(*) FROM forecasts WHERE ticker = 'A' AND model = 'naive' AND fold IS NULL"
    )
    assert built.values(unfolded) == [12]

    built.load(A=BARS)
    assert {cell[:2] for cell in retrained(built)} == {("A", "whole")}
    # Each partition has four models and its volatility fit. Superseded files are gone.
    assert len(list(built.home.fitted.iterdir())) == 4 * 5


def test_a_correction_retrains_what_holds_that_bar_and_a_dividend_nothing(built):
    bars = BARS.head(OCTOBER_12)
    built.load(A=bars.with_columns(pl.col("adj_close") * 0.99))
    assert retrained(built) == set()
    assert (
        built.rows("SELECT * EXCLUDE (period, split) FROM period_prices EXCEPT FROM prices") == []
    )

    changed = pl.when(date=dt.date(2018, 8, 1)).then(1.003).otherwise(1)
    built.load(A=bars.with_columns(pl.col("close") * changed, pl.col("adj_close") * 0.99 * changed))
    assert {cell[:2] for cell in retrained(built)} == {("A", "whole")}


def test_settings_versions_and_lost_files_retrain_their_own_models(built, monkeypatch):
    def models(**selection):
        return {cell[2] for cell in retrained(built, **selection)}

    built.configure(EARLY, cost_bps=20)
    assert models() == set()
    built.configure(EARLY, model={"decision_tree": {"max_depth": 1}})
    assert models() == {"decision_tree", "ensemble"}
    monkeypatch.setattr("stockcast_dagster.models.baselines.Drift.version", 99)
    assert models() == {"drift", "ensemble"}
    [path] = built.values("SELECT path FROM models WHERE model = 'decision_tree' LIMIT 1")
    (built.home.root / path).unlink()
    assert len(retrained(built)) == 1
    assert models(models=["naive"], force=True) == {"naive", "drift"}


def test_removing_a_period_or_a_model_removes_its_results(built):
    built.configure(models=["naive"])
    assert retrained(built) == set()
    for table in ("models", "forecasts", "leaderboard", "next_forecasts"):
        kept = built.rows(f"SELECT DISTINCT period, model FROM {table} ORDER BY ALL")
        assert kept == [("whole", "drift"), ("whole", "naive")]
    assert "decision_tree" in built.values("SELECT model FROM issued_forecasts")


def test_a_selected_model_leaves_the_others_for_later(desk, other):
    for each in (desk, other):
        each.load(A=BARS)
    desk.refresh(models=["naive"])
    assert set(desk.values("SELECT model FROM metrics")) == {"naive", "drift"}
    assert desk.refresh(models=["ensemble"]).trained == 2
    assert desk.refresh(models=["naive"]).updated == 0
    other.refresh()
    assert desk.results()["forecasts"].equals(other.results()["forecasts"])


def test_what_the_prices_do_not_allow_is_skipped_with_the_reason(desk):
    before_listing = {"test_start": dt.date(2017, 2, 20), "end": dt.date(2017, 6, 30)}
    desk.configure({"covid_crash": before_listing}, targets=["close", "high"], horizons=[1, 5])
    closes = BARS.select("date", "close")
    oil = closes.with_columns(
        pl.when(pl.int_range(pl.len()) == 100).then(-37.63).otherwise("close").alias("close")
    )
    flat = closes.with_columns(close=7.0)
    desk.load(**{"O'X": BARS, "NA": BARS.head(5), "BRK/B": closes, "OIL": oil, "0700": flat})
    assert desk.refresh().failures == []
    reasons = {row[:4]: row[4] for row in desk.rows("FROM skipped")}
    assert "needs 40 bars" in reasons["NA", "whole", "naive", "close"]
    assert "no bars" in reasons["O'X", "covid_crash", "ensemble", "close"]
    assert "no high" in reasons["BRK/B", "whole", "close_anchored", "high"]
    assert "below zero" in reasons["OIL", "whole", "decision_tree", "close"]
    assert set(desk.values("SELECT model FROM metrics WHERE ticker = 'OIL'")) == {"naive"}
    assert len(desk.rows("FROM metrics WHERE ticker = 'O''X'")) == (4 + 6) * 2
    assert desk.rows(
        "SELECT DISTINCT r2, relative_rmse, p_value FROM metrics WHERE ticker = '0700'"
    ) == [(None, None, None)]
    assert desk.refresh().updated == 0


def test_an_import_marks_the_forecasts_that_it_outdates(built):
    last = pl.when(date=BARS["date"][OCTOBER_12 - 1]).then(1.003).otherwise(1)
    built.load(A=BARS.head(OCTOBER_12).with_columns(pl.col("close", "adj_close", "high") * last))
    marked = "SELECT DISTINCT ticker FROM next_forecasts WHERE note LIKE '%prices have changed%'"
    assert built.values(marked) == ["A"]
    built.refresh()
    assert built.values(marked) == []


def test_a_ticker_left_without_bars_loses_its_results(built):
    periods = EARLY | {"far": {"end": dt.date.max}}
    built.configure(periods, ticker={"A": {"exclude_dates": BARS["date"].to_list()}})
    assert built.refresh().failures == []
    for table in ("leaderboard", "next_forecasts"):
        assert built.values(f"SELECT DISTINCT ticker FROM {table}") == ["B"]


def test_a_new_horizon_trains_only_the_selected_models(built):
    built.configure(EARLY, horizons=[1, 2])
    assert built.refresh(models=["drift"]).trained == 2 * 2 * 2
