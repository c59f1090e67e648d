"""Which local worker takes which call, and what is left when the workers stop."""

import os
import time
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress

import psutil
import pytest

from stockcast_dagster.evaluation.partition import evaluate_partition
from stockcast_dagster.evaluation.scoring import score_partition
from stockcast_dagster.evaluation.study import Cell, Study
from stockcast_dagster.evaluation.tasks import run_model, run_risk
from stockcast_dagster.orchestration import workers
from stockcast_dagster.orchestration.pool import LocalPool
from stockcast_dagster.settings import Settings
from tests.desk import wait_for
from tests.prices import make_prices


def visit(lane, gate=None):
    """The worker and the time. With a gate, it marks its arrival and waits until that opens."""
    if gate:
        gate.with_suffix(".reached").touch()
        while not gate.exists():
            time.sleep(0.01)
    return os.getpid(), time.monotonic()


def pool_of(count):
    return LocalPool(count, {}, lambda task, lane, *rest: lane)


def hold(pool, lane, gate):
    future = pool.submit(visit, lane, gate)
    wait_for(gate.with_suffix(".reached").exists)
    return future


def in_order_of_running(calls):
    return sorted(calls, key=lambda lane: calls[lane].result()[1])


def test_a_worker_that_has_paid_takes_heavy_calls_before_older_plain_ones(tmp_path):
    with pool_of(1) as pool:
        hold(pool, "heavy", tmp_path / "gate")
        calls = {lane: pool.submit(visit, lane) for lane in ("plain", "heavy", "urgent")}
        (tmp_path / "gate").touch()
        assert in_order_of_running(calls) == ["urgent", "heavy", "plain"]


def test_another_worker_takes_a_heavy_call_only_for_lack_of_others(tmp_path):
    with pool_of(2) as pool:
        hold(pool, "heavy", tmp_path / "shut")
        other = hold(pool, "plain", tmp_path / "gate")
        calls = {lane: pool.submit(visit, lane) for lane in ("heavy", "plain", "urgent")}
        (tmp_path / "gate").touch()
        assert in_order_of_running(calls) == ["urgent", "plain", "heavy"]
        assert {call.result()[0] for call in calls.values()} == {other.result()[0]}


def test_shutting_down_ends_running_and_waiting_calls(tmp_path):
    with pool_of(1) as pool:
        running, waiting = hold(pool, "plain", tmp_path / "shut"), pool.submit(visit, "heavy")
    with pytest.raises(RuntimeError, match="died"):
        running.result(0)
    with pytest.raises(CancelledError):
        waiting.result(0)


def test_networks_are_heavy_and_scoring_is_urgent():
    models = Study(Settings()).models
    heavy = {name for name in models if workers.lane_of(run_model, models[name]) == "heavy"}
    assert heavy == {"ar_dnn", "lstm"}
    assert [workers.lane_of(task) for task in (score_partition, run_risk)] == ["urgent", "plain"]


@pytest.mark.parametrize("used", [True, False])
def test_a_worker_that_starts_early_serves_the_run_and_ends_with_it(used, monkeypatch):
    def running():
        return {p.pid for p in psutil.Process().children() if "spawn_main" in str(p.cmdline())}

    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    study, before = Study(Settings(models=["naive"], workers=1)), running()
    with workers.head_start(study, None):
        [early] = wait_for(lambda: running() - before)
        if used:
            with workers.start_workers(study.settings) as started:
                assert started.executor.submit(os.getpid).result() == early
    assert not psutil.pid_exists(early)


def test_an_interruption_keeps_the_fits_that_finished_after_a_cancelled_task():
    class Interrupted(Executor):
        def submit(self, task, *arguments):
            future = Future()
            if task is run_model and arguments[0] is study.models["decision_tree"]:
                future.set_result(task(*arguments))
            else:
                future.cancel()
            return future

    study, fits = Study(Settings(models=["naive", "decision_tree"])), {}
    partition = study.partition(make_prices(300), study.settings.periods["whole"])
    with suppress(CancelledError):
        evaluate_partition(study, partition, study.cells, Interrupted(), fits)
    assert list(fits) == [partition.fingerprints[Cell("decision_tree", "close", 1)]]
