"""The home's Dagster instance: its configuration, and the upkeep of its run history."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import sqlalchemy as sa
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.event_log import SqliteEventLogStorage
from filelock import FileLock

from stockcast_dagster.errors import StorageError
from stockcast_dagster.home import Home, replacing
from stockcast_dagster.orchestration.event_log import EventLog
from stockcast_dagster.warehouse.store import is_idle

KEPT_RUNS = 30
# A live run takes the home's lock within this time of its last change of status.
SILENT_SECONDS = 120

CONFIGURATION = """\
telemetry:
  enabled: false
# A run uses every core and holds the home's lock, so a second one would only wait.
concurrency:
  runs:
    max_concurrent_runs: 1
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
retention:
  schedule:
    purge_after_days: 30
  sensor:
    purge_after_days:
      skipped: 1
      failure: 7
      success: 30
"""

_HOLDERS_OF_LATEST_EVENTS = sa.text(
    """SELECT run_id FROM event_logs WHERE id IN (
        SELECT max(id) FROM event_logs WHERE dagster_event_type = 'ASSET_MATERIALIZATION'
        GROUP BY asset_key, "partition"
    )
    UNION
    SELECT run_id FROM asset_check_executions WHERE id IN (
        SELECT max(id) FROM asset_check_executions WHERE execution_status <> 'PLANNED'
        GROUP BY asset_key, check_name, "partition"
    )"""
)
_DELETE_CHECKS = sa.text("DELETE FROM asset_check_executions WHERE run_id = :run_id")


@contextmanager
def open_instance(home: Home) -> Iterator[dg.DagsterInstance]:
    try:
        with _load(home) as instance:
            yield instance
    except sa.exc.DBAPIError as error:
        raise StorageError(
            f"Cannot read or write the run history in {home.dagster}: {error.orig}. Check the "
            "disk's free space. If it is damaged, move that folder away: no result is in it."
        ) from None


def _load(home: Home) -> dg.DagsterInstance:
    home.create()
    # Two first runs at once would both create its tables.
    with FileLock(home.dagster / ".lock"):
        if not (path := home.dagster / "dagster.yaml").exists():
            with replacing(path) as scratch:
                scratch.write_text(CONFIGURATION)
        # Not in dagster.yaml, where its absolute path would keep the home from being moved.
        event_log = {
            "module": EventLog.__module__,
            "class": EventLog.__name__,
            "config": {"base_dir": str(home.dagster / "history" / "runs")},
        }
        reference = InstanceRef.from_dir(
            str(home.dagster), overrides={"event_log_storage": event_log}
        )
        instance = dg.DagsterInstance.from_ref(reference)
        _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage
    return instance


def fail_dead_runs(instance: dg.DagsterInstance, home: Home) -> None:
    """End the runs whose process was killed. Left open, one would block the queue for good."""
    statuses = dg.DagsterRunStatus
    unfinished = [statuses.NOT_STARTED, statuses.STARTING, statuses.STARTED, statuses.CANCELING]
    for record in instance.get_run_records(dg.RunsFilter(statuses=unfinished)):
        run = record.dagster_run
        last = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
        heard = last[0].timestamp if last else record.update_timestamp.timestamp()
        if time.time() - heard > SILENT_SECONDS and is_idle(home):
            instance.report_run_failed(run, "Its process ended before the run did.")


def prune_runs(instance: dg.DagsterInstance) -> None:
    """Delete old runs, except those with an asset's or a partition's latest event or check."""
    storage = instance.event_log_storage
    if instance.get_runs_count() <= KEPT_RUNS or not isinstance(storage, SqliteEventLogStorage):
        return
    with storage.index_connection() as connection:
        holders = set(connection.scalars(_HOLDERS_OF_LATEST_EVENTS))
    for run in instance.get_runs()[KEPT_RUNS:]:
        if run.is_finished and run.run_id not in holders:
            instance.delete_run(run.run_id)
            # Dagster leaves a deleted run's checks and its emptied file behind.
            with storage.index_connection() as connection:
                connection.execute(_DELETE_CHECKS, {"run_id": run.run_id})
            for suffix in ("", "-wal", "-shm"):
                Path(storage.path_for_shard(run.run_id) + suffix).unlink(missing_ok=True)
