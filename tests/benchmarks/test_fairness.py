"""The benchmarks set like against like, and count all of a command's processes."""

import sys

import pytest

from benchmarks import peer_study
from benchmarks.processes import Failed, run
from stockcast_dagster.api import evaluate
from stockcast_dagster.settings import Settings
from tests.prices import make_prices


def test_the_peer_study_scores_as_stockcast_does_where_nothing_is_random(tmp_path):
    models = ["naive", "drift", "decision_tree", "ensemble"]
    prices = make_prices(900, autocorrelation=0.4, drift=0.001)
    prices.write_csv(tmp_path / "A.csv")
    rows = peer_study.study(Settings(models=models), tmp_path / "A.csv", "whole", terms=5)
    ours = dict(evaluate(prices, models=models).metrics.select("model", "relative_rmse").rows())
    assert ours["decision_tree"] < 0.99
    assert {model: score for _, _, model, score, _ in rows} == pytest.approx(ours, rel=1e-9)


def test_a_cost_includes_the_memory_of_a_grandchild():
    hog = "import time; held = b'x' * 200 * 2**20; time.sleep(1)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {hog!r}])"
    assert 200 < run(sys.executable, "-c", parent).megabytes < 300


def test_a_command_that_fails_has_no_cost():
    with pytest.raises(Failed, match="exited with 1:\nno prices"):
        run(sys.executable, "-c", "raise SystemExit('no prices')")
