"""Both commands, from the terminal to the tables, the UI's history and the pages."""

import datetime as dt

import dagster as dg
import numpy as np
import polars as pl
import pytest
from statsmodels.tsa.stattools import adfuller

from stockcast_assets.studies import KSE100, NEEDS_A_FILE
from stockcast_dagster import api
from stockcast_dagster.cli.reproduce import kse100
from stockcast_dagster.definitions import build_definitions
from stockcast_dagster.errors import InputError
from stockcast_dagster.home import Home
from stockcast_dagster.orchestration.automation import REFRESH
from stockcast_dagster.studies.storing import store
from stockcast_dagster.warehouse.store import open_warehouse
from tests.browser import chromium, open_tab
from tests.desk import Desk
from tests.prices import make_prices


def figures(desk, study, protocol, model):
    return dict(
        desk.rows(
            f"""SELECT measure, reproduced FROM reproductions
            WHERE study = '{study}' AND protocol = '{protocol}' AND model = '{model}'"""
        )
    )


def covid(index):
    return index.filter(pl.col("date").is_between(dt.date(2020, 2, 26), dt.date(2021, 8, 20)))


@pytest.mark.parametrize(
    ("model", "published", "tolerance"),
    [
        ("random_forest", (0.752, 0.999, 2.918, 2.006), 0.05),
        ("decision_tree", (0.937, 0.998, 2.993, 1.835), 0.15),
    ],
)
def test_googles_trees_give_the_published_figures(reproduced, model, published, tolerance):
    ours = figures(reproduced, "google", "published", model)
    measures = ("rmse", "r2", "cv_rmse_mean", "cv_rmse_std")
    assert [ours[measure] for measure in measures] == pytest.approx(published, rel=tolerance)
    stored = reproduced.values(
        f"""SELECT published FROM reproductions
        WHERE protocol = 'published' AND model = '{model}' AND published IS NOT NULL"""
    )
    assert sorted(stored) == sorted(published)


def test_the_walk_forward_is_the_platforms_default_whatever_the_home_holds(reproduced):
    period = {"start": "2020-03-11", "test_start": "2022-03-11", "end": "2022-09-12"}
    expected = api.evaluate(
        api.sample_prices().filter(ticker="GOOG"),
        models=["decision_tree", "random_forest"],
        targets=["high"],
        periods={"google_covid": period},
    ).metrics
    for model in ("decision_tree", "random_forest", "naive", "close_anchored"):
        ours = figures(reproduced, "google", "walk_forward", model)
        assert ours == pytest.approx(expected.filter(model=model).select(*ours).row(0, named=True))


def test_the_key_is_unique_and_every_measure_is_a_column_of_metrics(reproduced):
    table = reproduced.frame("FROM reproductions")
    assert table.select("study", "protocol", "period", "model", "measure").is_unique().all()
    assert set(table["measure"]) <= set(reproduced.frame("FROM metrics").columns)
    assert set(table["period"]) == {"google_covid", "covid"}
    variants = {f"{model}({lags})" for model in ("ar_rf", "ar_dnn") for lags in range(1, 5)}
    for protocol in ("published", "walk_forward"):
        models = set(table.filter(study="kse100", protocol=protocol)["model"])
        assert models >= {"naive", "arima", "ar_rf", "ar_dnn", *variants}


def test_only_networks_have_a_range_and_it_holds_their_figure(reproduced):
    rmse = reproduced.frame("FROM reproductions WHERE measure = 'rmse'")
    networks = rmse["model"].str.contains("lstm|dnn")
    assert (rmse["reproduced_low"].is_not_null() == networks).all()
    published = rmse.filter(networks, protocol="published")
    assert (published["reproduced_low"] < published["reproduced"]).all()
    assert (published["reproduced"] < published["reproduced_high"]).all()


def test_each_stored_rmse_is_that_of_the_stored_forecasts(reproduced):
    pairs = reproduced.frame(
        """SELECT any_value(reproduced) AS stored, sqrt(avg((forecast - actual) ** 2)) AS computed
        FROM reproductions LEFT JOIN reproduction_forecasts USING (study, protocol, period, model)
        WHERE measure = 'rmse' GROUP BY study, protocol, period, model"""
    )
    assert pairs["stored"].to_list() == pytest.approx(pairs["computed"].to_list())


def test_the_kse100_tests_the_last_bars_of_the_period(reproduced, index):
    close = covid(index)["close"].to_numpy()
    for protocol in ("published", "walk_forward"):
        naive = figures(reproduced, "kse100", protocol, "naive")
        assert naive["n"] == 92
        assert naive["rmse"] == pytest.approx(np.sqrt(np.mean(np.diff(close)[-92:] ** 2)))
    [stored] = reproduced.rows(
        """SELECT bars, level_statistic, difference_statistic FROM reproduction_periods
        WHERE period = 'covid'"""
    )
    tests = [adfuller(series, result_object=True).statistic for series in (close, np.diff(close))]
    assert stored == pytest.approx((len(close), *tests))


def test_the_published_protocol_picks_lags_on_the_test_rows(reproduced):
    for model in ("ar_rf", "ar_dnn"):
        each = [figures(reproduced, "kse100", "published", f"{model}({p})") for p in range(1, 5)]
        best = min(each, key=lambda variant: variant["rmse"])
        assert figures(reproduced, "kse100", "published", model) == best


def test_the_grid_marks_the_lowest_aic_and_the_studys_order(reproduced):
    grid = reproduced.frame("FROM reproduction_arima WHERE protocol = 'published' ORDER BY aic")
    assert len(grid) == 11 * 11
    assert grid["chosen"].arg_true().to_list() == [0]
    assert grid.filter("published").select("p", "d", "q").rows() == [(3, 1, 5)]
    assert (grid["ljung_box_p"].is_not_null() == (grid["chosen"] | grid["published"])).all()


def test_periods_that_the_file_lacks_are_reported_and_confirm_no_claim(reproduced):
    notes = dict(reproduced.rows("SELECT period, note FROM reproduction_periods"))
    assert notes["google_covid"] is None
    assert notes["whole"].startswith("Not tested: it needs 1,370 bars")
    assert notes["whole"] in reproduced.printed["kse100"]
    claims = reproduced.frame("FROM reproduction_claims")
    assert claims.group_by("claim").agg(pl.col("protocol").sort())[
        "protocol"
    ].unique().to_list() == [["published", "walk_forward"]]
    assert claims.filter(claim="ar_dnn(1) is the best model in whole.")["holds"].is_null().all()
    assert claims.filter(claim="ar_rf(1) is the best model in covid.")["holds"].null_count() == 0


def test_the_three_figures_are_printed_side_by_side(reproduced):
    ours = [
        figures(reproduced, "google", p, "random_forest") for p in ("published", "walk_forward")
    ]
    line = ["rmse", "random_forest", "0.752", *(f"{each['rmse']:.3f}" for each in ours)]
    assert line in [text.split() for text in reproduced.printed["google"].splitlines()]
    assert "Claim: The LSTM is the best model." in reproduced.printed["google"]


def test_nothing_else_in_the_home_changes(reproduced):
    assert reproduced.rows("SELECT ticker, count(*) FROM raw_prices GROUP BY 1") == [("GOOG", 60)]
    for table in ("metrics", "leaderboard", "forecasts", "next_forecasts", "issued_forecasts"):
        assert reproduced.frame(f"FROM {table}").is_empty()


def test_a_rerun_replaces_only_its_own_studys_rows(tmp_path):
    with open_warehouse(Home(tmp_path)) as warehouse:
        for study, claim in (("google", "old"), ("kse100", "other"), ("google", "new")):
            store(warehouse, study, {"reproduction_claims": pl.DataFrame({"claim": [claim]})})
        assert warehouse.rows("SELECT claim FROM reproduction_claims ORDER BY 1") == [
            ("new",),
            ("other",),
        ]


def test_the_ui_shows_the_studies_and_what_reads_them(reproduced):
    definitions = build_definitions(reproduced.home)
    graph = definitions.resolve_asset_graph()
    table, studies = dg.AssetKey("reproductions"), {*map(dg.AssetKey, ("google_study", KSE100))}
    assert graph.get(dg.AssetKey("gaps")).parent_keys == {table}
    assert graph.get(table).parent_keys == studies
    assert not studies & definitions.resolve_job_def(REFRESH).asset_layer.executable_asset_keys
    with reproduced.instance() as instance:
        events = instance.get_latest_materialization_events([table, *studies])
    metadata = {key: event.asset_materialization.metadata for key, event in events.items()}
    assert metadata[table]["dagster/row_count"].value == len(reproduced.frame("FROM gaps"))
    assert metadata[dg.AssetKey(KSE100)]["page"].value.endswith("study-kse100.html")


def test_without_a_file_the_kse100_asset_says_what_it_needs(tmp_path):
    everything = build_definitions(
        Desk(tmp_path / "home").home
    ).resolve_implicit_global_asset_job_def()

    def materialize(*names):
        keys = [dg.AssetKey(name) for name in names]
        return everything.execute_in_process(asset_selection=keys, raise_on_error=False)

    [failure] = materialize(KSE100).get_step_failure_events()
    assert failure.step_failure_data.user_failure_data.description == NEEDS_A_FILE
    among_others = materialize("raw_prices", KSE100)
    assert among_others.success
    [skip] = among_others.asset_materializations_for_node(KSE100)
    assert skip.metadata["skipped"].value == NEEDS_A_FILE


START = dt.date(2020, 1, 1)
BAD_FILES = {
    "No such file|not exist|cannot be": None,
    "needs 192 bars from 2020-02-26": make_prices(400, start=dt.date(2022, 1, 3)),
    "constant": make_prices(450, start=START).select("date", close=7.0),
    "at or below zero": make_prices(450, start=START).select("date", pl.col("close") - 95),
    "2 tickers.*--ticker": pl.concat(
        [make_prices(450, start=START).with_columns(ticker=pl.lit(name)) for name in "AB"]
    ),
}


@pytest.mark.parametrize("reason", BAD_FILES)
def test_a_bad_file_is_refused_before_the_home_exists(tmp_path, reason):
    file = tmp_path / "kse.csv"
    if BAD_FILES[reason] is not None:
        BAD_FILES[reason].write_csv(file)
    with pytest.raises(InputError, match=reason):
        kse100(file, home=tmp_path / "home")
    assert not (tmp_path / "home").exists()


def test_the_pages_draw_every_figure_and_fit_a_phone(reproduced):
    expected = {
        "google": ["Open and close", "High and low", "moving average", "LSTM's forecast"],
        "kse100": ["Levels of", "AIC by", "against the actual", "AR-DNN(1,3,10)", "AR-DNN(4,3,10)"],
    }
    with chromium() as browser, open_tab(browser, 390) as tab:
        for study, titles in expected.items():
            tab.page.goto((reproduced.home.report / "index.html").as_uri())
            tab.page.click(f"a[href='study-{study}.html']")
            tab.page.wait_for_selector(".claims")
            tab.page.wait_for_function("() => !document.querySelector('.chart:not(:has(canvas))')")
            labels = tab.page.eval_on_selector_all(".chart", "all => all.map(c => c.ariaLabel)")
            assert not [title for title in titles if not any(title in text for text in labels)]
            assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390
        assert not tab.errors
        assert all(address.startswith(("file:", "data:")) for address in tab.requests)
