"""What fails, fails alone, and nothing that was finished is lost."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import dagster as dg
import duckdb
import psutil
import pytest
from dagster._core.storage.partition_status_cache import AssetPartitionStatus
from polars.testing import assert_frame_equal

from stockcast_dagster.orchestration.partitions import PARTITIONS
from tests.desk import wait_for
from tests.prices import make_prices

KILLS = int(os.environ.get("STOCKCAST_TEST_KILLS", "4"))
SHORT, LONG = make_prices(150, seed=1), make_prices(900, seed=2)


@pytest.fixture
def order(desk, tmp_path, monkeypatch):
    """A home with a model that misbehaves on the ticker LONG as this file tells it to."""
    monkeypatch.setenv("SABOTAGE", str(tmp_path / "order"))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    estimator = {"mine": {"estimator": "tests.pipeline.saboteurs.Saboteur"}}
    desk.configure(models=["naive", "drift", "mine", "ensemble"], model=estimator, workers=2)
    desk.load(A=SHORT, LONG=LONG)
    return tmp_path / "order"


def start(desk, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(desk.command(*arguments), start_new_session=True, **pipes)


def survivors(process):
    """The live processes of the session that `process` led."""
    found = []
    for each in psutil.process_iter(["status"]):
        try:
            if os.getsid(each.pid) == process.pid and each.info["status"] != psutil.STATUS_ZOMBIE:
                found.append(each)
        except ProcessLookupError:
            continue
    return found


def test_a_dead_worker_costs_one_model_and_the_next_run_retries_it(desk, order):
    order.write_text("die")
    assert "worker process died" in desk.cli("run", status=1).stderr
    assert desk.rows("SELECT ticker, model FROM failures ORDER BY ALL") == [
        ("LONG", "ensemble"),
        ("LONG", "mine"),
    ]
    assert len(desk.rows("FROM leaderboard")) == 6
    assert "worker process died" in desk.cli("status").stdout
    with desk.instance() as instance:
        shown = instance.get_status_by_partition(
            dg.AssetKey(["models", "mine"]), ["whole|A", "whole|LONG"], PARTITIONS
        )
    assert list(shown.values()) == [AssetPartitionStatus.MATERIALIZED, AssetPartitionStatus.FAILED]

    assert desk.refresh(models=["naive"]).failures == []
    assert len(desk.rows("FROM failures")) == 2
    order.unlink()
    assert "Trained 2 models" in desk.cli("run").stdout
    assert desk.rows("FROM failures") == []


def test_ctrl_c_publishes_finished_work_and_stops_the_workers(desk, order):
    order.write_text("hang")
    with start(desk, "run") as run, desk.instance() as instance:
        wait_for(lambda: order.with_suffix(".pid").exists())
        wait_for(lambda: instance.get_materialized_partitions(dg.AssetKey("metrics")))
        os.killpg(run.pid, signal.SIGINT)
        output = run.communicate()[0]
    assert run.returncode == 130 and "Traceback" not in output
    assert desk.values("SELECT DISTINCT ticker FROM next_forecasts") == ["A"]
    wait_for(lambda: not survivors(run))


def test_a_partition_that_fails_its_checks_fails_alone(desk, threads):
    desk.load(A=SHORT, B=SHORT)
    with duckdb.connect(desk.home.work) as connection:
        connection.execute(
            "UPDATE prices SET high = low / 2 WHERE ticker = 'B' AND date = '2018-03-01'"
        )
    assert "2018-03-01" in desk.refresh().failures[0]
    for table in ("period_prices", "stationarity", "models", "metrics"):
        assert desk.values(f"SELECT DISTINCT ticker FROM {table}") == ["A"]


def test_a_broken_sql_model_fails_alone(desk, threads):
    desk.load(A=SHORT)
    (desk.home.sql / "mine.sql").write_text("-- Mine.\nselect count(*) as cells from leaderboard")
    (desk.home.sql / "broken.sql").write_text("select nothing from leaderboard")
    (desk.home.sql / "late.sql").write_text("select model::int from leaderboard")
    (desk.home.sql / "leaderboard_each_cell_is_ranked_once.sql").write_text("select 1")
    failures = desk.refresh().failures
    assert [sum(name in each for each in failures) for name in ("broken", "late", "once")] == [
        1
    ] * 3
    assert desk.values("FROM mine") == [4]


def test_two_runs_at_once_both_finish_while_a_client_reads(desk):
    desk.load(A=SHORT, B=make_prices(150, seed=3))
    with duckdb.connect(desk.home.published, read_only=True):
        runs = [start(desk, "run") for _ in range(2)]
        outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert [len(desk.rows(f"FROM {table}")) for table in ("metrics", "issued_forecasts")] == [8, 8]


def test_a_full_disk_leaves_the_published_file_whole(desk, threads):
    desk.load(A=SHORT)
    desk.refresh()
    before = desk.home.published.read_bytes()
    # The limit is in blocks of 512 bytes.
    no_room = ["sh", "-c", f'ulimit -f {len(before) // 1024} && exec "$@"', "sh"]
    refused = subprocess.run(
        [*no_room, *desk.command("run", "--force")], capture_output=True, text=True
    )
    assert refused.returncode == 1 and "Traceback" not in refused.stderr
    assert "free space" in refused.stderr
    assert desk.home.published.read_bytes() == before
    assert desk.refresh().failures == []
    assert len(desk.rows("FROM metrics")) == 4


def test_kill_9_at_any_moment_loses_nothing(desk, other, threads):
    """Set STOCKCAST_TEST_KILLS for more rounds."""
    rng, history = random.Random(7), {"A": make_prices(900, seed=4), "B": make_prices(900, seed=5)}

    def delivery(step):
        return {name: bars.head(150 + 9 * step) for name, bars in history.items()}

    # Timed only to spread the kills over the whole of each command.
    seconds = {}
    for command in (["import", desk.write(**delivery(0))], ["run"]):
        started = time.monotonic()
        desk.cli(*command)
        seconds[command[0]] = time.monotonic() - started
    for step in range(1, KILLS + 1):
        issued = set(desk.rows("SELECT * EXCLUDE (basis) FROM issued_forecasts"))
        if step % 3:
            desk.load(**delivery(step))
        command = ["run"] if step % 3 else ["import", desk.write(**delivery(step))]
        with start(desk, *command) as process:
            time.sleep(rng.uniform(0.3, 1) * seconds[command[0]])
            process.kill()
            acknowledged = "new bars" in process.communicate()[0] or step % 3
        wait_for(lambda process=process: not survivors(process))

        [bars] = desk.values("SELECT count(*) // 2 FROM raw_prices")
        assert bars == 150 + 9 * step or (not acknowledged and bars == 150 + 9 * (step - 1))
        assert desk.values("SELECT count(*) // 2 FROM prices") == [bars]
        assert issued <= set(desk.rows("SELECT * EXCLUDE (basis) FROM issued_forecasts"))
        assert (
            desk.rows(
                "SELECT ticker, model, n FROM metrics "
                "EXCEPT SELECT ticker, model, count(*) FROM forecasts GROUP BY ALL"
            )
            == []
        )
        for each in (desk, other):
            each.load(**delivery(step))
            assert each.refresh().failures == []
        for table, undisturbed in other.results().items():
            assert_frame_equal(desk.results([table])[table], undisturbed, rel_tol=1e-9)


def test_a_forecast_is_not_issued_while_its_volatility_has_failed(desk, threads, monkeypatch):
    desk.load(A=SHORT)
    with monkeypatch.context() as patched:
        patched.setattr("stockcast_dagster.evaluation.tasks.train_risk", lambda *_: 1 / 0)
        assert "volatility" in desk.refresh().failures[0]
    assert desk.rows("FROM issued_forecasts") == []
    desk.refresh()
    bounds = "SELECT model, lower_95 FROM {} ORDER BY model"
    assert desk.rows(bounds.format("issued_forecasts")) == desk.rows(
        bounds.format("next_forecasts")
    )


def test_a_run_goes_on_without_its_reader_or_its_report(desk):
    SHORT.write_csv(desk.home.inbox / "A.csv")
    desk.home.report.write_text("a file where the folder should be")
    with start(desk, "run") as run:
        run.stdout.close()
    assert len(desk.rows("FROM metrics")) == 4
    ended = desk.cli("run", status=1)
    assert "relative_rmse" in ended.stdout and "The report" in ended.stderr
