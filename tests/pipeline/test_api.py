import runpy
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from stockcast_dagster import api
from tests.desk import CHEAP
from tests.prices import make_prices

BARS = make_prices(200)
MODELS = CHEAP["models"]


def test_the_library_and_the_assets_agree(desk, threads):
    desk.configure(horizons=[1, 5])
    desk.load(A=BARS)
    desk.refresh()
    named = BARS.with_columns(ticker=pl.lit("a"))
    study = api.evaluate(named, models=MODELS, horizons=[1, 5])
    frames = {name: getattr(study, name) for name in ("metrics", "forecasts", "risk_metrics")}
    frames["next_forecasts"] = api.forecast(named, models=MODELS, horizons=[1, 5])
    for table, frame in frames.items():
        stored = desk.frame(f"FROM {table}").select(frame.columns)
        assert_frame_equal(frame, stored, check_dtypes=False, check_row_order=False)

    stored = api.load_model("A", "decision_tree", horizon=5, home=desk.home.root)
    assert stored.predict(BARS.head(199)) != stored.predict() == stored.predict(BARS)
    with pytest.raises(api.InputError, match="Did you mean drift"):
        api.load_model("A", "drif", home=desk.home.root)


def test_a_pandas_frame_as_yfinance_gives_it_equals_a_polars_one():
    frame = BARS.to_pandas().set_index("date").tz_localize("Australia/Sydney")
    frame = frame.rename(columns=lambda name: name.replace("_", " ").title()).rename_axis("Date")
    ours, theirs = (api.evaluate(each, models=MODELS).forecasts for each in (BARS, frame[::-1]))
    assert_frame_equal(ours, theirs)


def test_a_skip_and_a_refusal_say_why():
    assert "needs 40 bars" in api.forecast(BARS.head(5), models=["naive"])["note"][0]
    with pytest.raises(api.InputError, match="The frame"):
        api.evaluate(BARS.drop("date"))
    with pytest.raises(api.InputError, match="unknown setting horizon"):
        api.evaluate(BARS, horizon=5)


def test_it_needs_no_dagster_and_no_database(tmp_path):
    program = (
        "import sys; from stockcast_dagster import api;"
        "api.forecast(api.sample_prices().filter(ticker='AAPL').tail(99), models=['naive']);"
        "assert not {'dagster', 'duckdb', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_the_example_runs(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "compare_models.py")
    assert "2023-09-22" in capsys.readouterr().out
