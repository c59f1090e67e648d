"""The default models on the sample, through the real command and real worker processes."""

import subprocess
import sys

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as reference

from stockcast_dagster import api
from stockcast_dagster.settings import DEFAULT_MODELS
from tests.desk import Desk

ONE = ["--ticker", "aapl", "--period", "covid", "--period", "whole"]


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("default") / "home")
    desk.home.settings.write_text("workers = 2")
    desk.output = desk.cli("run", *ONE)
    return desk


def test_every_cell_is_scored_and_stored(studied):
    cells = {(period, model) for period in ("covid", "whole") for model in DEFAULT_MODELS}
    assert set(studied.rows("SELECT period, model FROM metrics")) == cells
    assert set(studied.rows("SELECT period, model FROM models")) == cells
    assert all(
        (studied.home.root / path).is_file() for path in studied.values("SELECT path FROM models")
    )
    assert "sample" in studied.output.stderr
    assert "AAPL: no evidence in" in studied.output.stdout


def test_metrics_follow_from_the_published_forecasts(studied):
    forecasts = studied.frame("FROM forecasts ORDER BY date")
    for row in studied.frame("FROM metrics").to_dicts():
        own, naive = (
            forecasts.filter(period=row["period"], model=m) for m in (row["model"], "naive")
        )
        actual, forecast = own["actual"].to_numpy(), own["forecast"].to_numpy()
        folds = [
            reference.root_mean_squared_error(block["actual"], block["forecast"])
            for block in own.drop_nulls("fold").partition_by("fold")
        ]
        errors = [np.log(each["forecast"].to_numpy() / actual) for each in (own, naive)]
        expected = {
            "n": len(own),
            "mae": reference.mean_absolute_error(actual, forecast),
            "rmse": reference.root_mean_squared_error(actual, forecast),
            "mape": reference.mean_absolute_percentage_error(actual, forecast),
            "r2": reference.r2_score(actual, forecast),
            "correlation": np.corrcoef(actual, forecast)[0, 1],
            "cv_rmse_mean": np.mean(folds),
            "cv_rmse_std": np.std(folds),
            "relative_rmse": np.linalg.norm(errors[0]) / np.linalg.norm(errors[1]),
            "coverage_95": own["actual"].is_between(own["lower_95"], own["upper_95"]).mean(),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-9)


def test_the_ensemble_is_the_median_of_the_others(studied):
    assert studied.values(
        """SELECT max(abs(gap)) FROM (
            SELECT median(forecast) FILTER (model <> 'ensemble')
                - max(forecast) FILTER (model = 'ensemble') AS gap
            FROM forecasts GROUP BY period, date)"""
    ) == [pytest.approx(0, abs=1e-9)]


def test_a_second_run_trains_and_writes_nothing(studied):
    before = studied.home.published.stat().st_mtime_ns
    assert "Trained 0 models" in studied.cli("run", *ONE).stdout
    assert studied.home.published.stat().st_mtime_ns == before


def test_one_worker_gives_the_same_forecasts_while_a_client_holds_the_file(studied, desk):
    desk.home.settings.write_text("workers = 1")
    desk.cli("run", "--ticker", "NVDA", "--period", "covid", "--model", "naive")
    hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", hold, desk.home.published], stdin=-1, stdout=-1
    ) as client:
        client.stdout.readline()
        assert "NVDA" in desk.cli("sql", "FROM metrics").stdout
        desk.cli("run", "--ticker", "AAPL", "--period", "covid")
        client.communicate(b"\n")
    query = "FROM forecasts WHERE ticker = 'AAPL' AND period = 'covid' ORDER BY ALL"
    assert_frame_equal(desk.frame(query), studied.frame(query), check_exact=True)


def test_stored_models_load_and_give_the_live_forecasts(studied):
    live = dict(studied.rows("SELECT model, forecast FROM next_forecasts"))
    assert set(live) == set(DEFAULT_MODELS)
    for model, forecast in live.items():
        stored = api.load_model("aapl", model, home=studied.home.root)
        assert stored.predict() == pytest.approx(forecast, rel=1e-9)


def test_forecast_prints_the_next_session_and_marks_it_stale(studied):
    shown = studied.cli("forecast", "aapl", "NFLX").stdout
    assert "2023-09-22" in shown and "STALE" in shown and "no_evidence" in shown
    assert "NFLX: no forecast" in shown
    assert studied.values("SELECT DISTINCT status FROM track_record") == ["late"]


def test_everything_is_commented_and_no_figure_is_nan(studied):
    columns = studied.rows(
        "SELECT table_name, column_name, data_type, comment FROM duckdb_columns() "
        "WHERE schema_name = 'main' AND NOT internal"
    )
    assert [column for column in columns if not column[3]] == []
    counts = " UNION ALL ".join(
        f"SELECT '{table}.{name}' FROM {table} WHERE NOT isfinite(\"{name}\")"
        for table, name, kind, _ in columns
        if kind == "DOUBLE"
    )
    assert studied.rows(counts) == []


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["run", "--ticker", "APPL"], "", "Did you mean AAPL?"),
        (["run", "--period", "covd"], "", "Did you mean covid?"),
        (["run", "--model", "gru"], "", "listed in `models`"),
        (["run"], "fold = 3", "unknown setting fold"),
        (["run"], "[model.arima]\nmax_p = -1", "model.arima.max_p"),
        (["run"], "[schedule]\ncron = 'daily at six'", "schedule.cron"),
        (["forecast", "ZZZ"], "", "Unknown ticker ZZZ"),
        (["sql", "FROM nowhere"], "", "nowhere"),
        (["import", __file__], "", "no prices"),
    ],
)
def test_a_refusal_is_one_message_and_changes_nothing(studied, arguments, settings, message):
    home = studied.home
    before = home.work.read_bytes(), home.published.read_bytes()
    home.settings.write_text(settings)
    assert message in studied.cli(*arguments, status=2).stderr
    assert (home.work.read_bytes(), home.published.read_bytes()) == before
