"""Training on Dask, with a scheduler and workers on loopback."""

import socket

import pytest
from distributed import LocalCluster
from polars.testing import assert_frame_equal

from stockcast_dagster.errors import InputError
from stockcast_dagster.orchestration import workers
from tests.prices import make_prices

SETTINGS = {
    "models": ["naive", "drift", "decision_tree", "mine", "ensemble"],
    "model": {"mine": {"estimator": "tests.pipeline.saboteurs.Saboteur"}},
}


def test_a_cluster_that_loses_a_worker_gives_the_local_results(desk, other, tmp_path, monkeypatch):
    order = tmp_path / "order"
    monkeypatch.setenv("SABOTAGE", str(order))
    for each in (desk, other):
        each.configure(**SETTINGS)
        each.load(A=make_prices(150), LONG=make_prices(900, seed=2))
    assert other.refresh().failures == []

    order.write_text("die once")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        desk.configure(cluster=cluster.scheduler_address, **SETTINGS)
        assert desk.refresh().failures == []
        assert not order.exists()
        for table, local in other.results().items():
            assert_frame_equal(desk.results([table])[table], local, check_exact=True)

        monkeypatch.setattr(workers, "VERSION", "0.0.0")
        with pytest.raises(InputError, match=r"has Stockcast .* Install 0\.0\.0"):
            desk.refresh(force=True)


def test_a_scheduler_that_does_not_answer_is_a_clear_error(desk, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    desk.load(A=make_prices(150))
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        desk.configure(cluster=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            desk.refresh()
