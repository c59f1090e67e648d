import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from stockcast_dagster.warehouse.pooled import update_pooled_tests
from tests.prices import make_prices
from tests.sql.homes import cell, insert, store


def test_q_values_match_statsmodels_in_each_family(warehouse):
    rng = np.random.default_rng(0)
    families = [{}, {"period": "covid"}, {"target": "high"}, {"horizon": 5}]
    rows = [
        cell(f"T{k}", model, **family)
        | {
            name: None if rng.random() < 0.2 else round(rng.random() ** 3, 2)
            for name in ("p_value", "p_value_worse")
        }
        for family in families
        for k in range(30)
        for model in ("arima", "lstm")
    ]
    insert(warehouse, "metrics", rows)
    board = warehouse.frame("FROM leaderboard")
    assert len(board) == len(rows)
    for family in board.partition_by("period", "target", "horizon"):
        for p, q in (("p_value", "q_value"), ("p_value_worse", "q_value_worse")):
            assert family[q].is_null().to_list() == family[p].is_null().to_list()
            tested = family.drop_nulls(p)
            assert tested[q].to_numpy() == pytest.approx(
                multipletests(tested[p], method="fdr_bh")[1]
            )
    alone = warehouse.frame("FROM leaderboard WHERE ticker = 'T3' AND model = 'lstm' ORDER BY ALL")
    assert alone.equals(board.filter(ticker="T3", model="lstm").sort(pl.all()))


def test_verdicts_and_ranks(warehouse):
    rows = [
        cell(model="naive", relative_rmse=1.0),
        cell(model="winner", relative_rmse=0.9, p_value=0.001, p_value_worse=0.999),
        cell(model="lucky", relative_rmse=0.98, p_value=0.04, p_value_worse=0.96),
        cell(model="loser", relative_rmse=1.1, p_value=0.999, p_value_worse=0.001),
        cell(model="undefined", relative_rmse=None),
        cell(model="short", horizon=5, n=299, p_value=1e-9),
        cell(model="enough", horizon=5, n=300, p_value=1e-9),
    ]
    insert(warehouse, "metrics", rows)
    assert set(warehouse.rows("SELECT model, rank, verdict FROM leaderboard")) == {
        ("winner", 1, "beats_baseline"),
        ("lucky", 2, "no_evidence"),
        ("naive", 3, "baseline"),
        ("loser", 4, "worse"),
        ("undefined", None, "no_evidence"),
        ("short", 1, "too_few"),
        ("enough", 1, "beats_baseline"),
    }


def test_a_flagged_bar_counts_once_in_the_periods_that_hold_it(warehouse):
    prices = make_prices(80)
    store(warehouse, "A", prices, ["whole", "covid"])
    store(warehouse, "B", prices)
    first, second, third = prices["date"][[10, 60, 70]]
    warehouse.execute("DELETE FROM period_prices WHERE period = 'covid' AND date = ?", [first])
    findings = [(first, "flagged"), (second, "flagged"), (second, "flagged"), (third, "repaired")]
    insert(
        warehouse, "price_issues", [{"ticker": "A", "date": d, "action": a} for d, a in findings]
    )
    assert set(warehouse.rows("SELECT ticker, period, flagged_bars FROM leaderboard")) == {
        ("A", "whole", 2),
        ("A", "covid", 1),
        ("B", "whole", 0),
    }


def test_period_comparison(warehouse):
    figures = {"pre_covid": (0.99, 0.01), "covid_crash": (1.05, 0.04), "mine": (0.9, 0.02)}
    rows = [cell(period=name, relative_rmse=r, mape=m) for name, (r, m) in figures.items()]
    insert(warehouse, "metrics", [*rows, cell(period="whole", relative_rmse=None)])
    assert warehouse.rows(
        "SELECT pre_covid, covid_crash, covid, crash_error_ratio, best_period, worst_period "
        "FROM period_comparison"
    ) == [(0.99, 1.05, None, 4, "mine", "covid_crash")]


def test_the_pooled_test_is_a_t_test_on_each_dates_mean_loss_difference(warehouse):
    frames = [
        store(warehouse, f"T{k}", make_prices(200 + 20 * k, k, autocorrelation=0.3))
        .forecasts.with_columns(loss=(pl.col("forecast") / pl.col("actual")).log() ** 2)
        .pivot("model", index="date", values="loss")
        for k in range(3)
    ]
    update_pooled_tests(warehouse)
    daily = pl.concat(frames).group_by("date").mean()
    better = [
        stats.ttest_rel(daily["arima"], daily[rival], alternative="less").pvalue
        for rival in ("naive", "drift")
    ]
    [found] = warehouse.rows(
        "SELECT n, p_value, p_value_worse, tickers, median_relative_rmse FROM model_summary "
        "WHERE model = 'arima'"
    )
    ratios = [np.sqrt(frame["arima"].mean() / frame["naive"].mean()) for frame in frames]
    assert found == pytest.approx((190, max(better), 1 - better[0], 3, np.median(ratios)))


def test_copies_of_one_share_add_no_evidence(warehouse):
    for ticker in "ABCDEFGH":
        alone = store(warehouse, ticker, make_prices(200, autocorrelation=0.2))
    update_pooled_tests(warehouse)
    [(pooled,)] = warehouse.rows("SELECT p_value FROM pooled_tests")
    assert pooled == pytest.approx(alone.metrics.filter(model="arima")["p_value"].item())


def test_unchanged_pooled_tests_are_not_written_again(warehouse):
    store(warehouse, "A", make_prices(200))
    store(warehouse, "OIL", make_prices(200).with_columns(pl.col("close") - 1000))
    update_pooled_tests(warehouse)
    warehouse.publish()
    before = warehouse.home.work.read_bytes()
    update_pooled_tests(warehouse)
    warehouse.publish()
    assert warehouse.home.work.read_bytes() == before
    warehouse.execute("DELETE FROM forecasts")
    update_pooled_tests(warehouse)
    assert warehouse.rows("FROM pooled_tests") == []


def test_the_summary_corrects_for_the_number_of_models(warehouse):
    p_values = {"a": 0.001, "b": 0.04, "c": 0.5, "d": 0.999}
    rows = [cell(model=m, p_value=p, p_value_worse=1 - p) for m, p in p_values.items()]
    insert(warehouse, "metrics", [*rows, cell(model="naive")])
    warehouse.execute(
        "INSERT INTO pooled_tests SELECT period, model, target, horizon, n, p_value, p_value_worse "
        "FROM metrics WHERE model <> 'naive'"
    )
    summary = warehouse.frame("FROM model_summary ORDER BY model")
    expected = multipletests(list(p_values.values()), method="fdr_bh")[1]
    assert summary["q_value"].to_list() == pytest.approx([*expected, None])
    assert summary["verdict"].to_list() == [
        "beats_baseline", "no_evidence", "no_evidence", "worse", "baseline",
    ]  # fmt: skip
