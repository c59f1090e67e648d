"""A home survives new releases, a move, a lost file and any number of runs."""

import os
import shutil

import dagster as dg
import duckdb
import pytest

from stockcast_dagster.errors import InputError, StorageError
from stockcast_dagster.orchestration import instance as upkeep
from stockcast_dagster.warehouse import versions
from stockcast_dagster.warehouse.store import open_warehouse
from tests.desk import Desk
from tests.pipeline.store_home import STORED_HOMES
from tests.prices import make_prices

pytestmark = pytest.mark.usefixtures("threads")

USER_DATA = ("raw_prices", "price_revisions", "issued_forecasts")


def user_data(desk):
    return {table: desk.rows(f"FROM {table} ORDER BY ALL") for table in USER_DATA}


@pytest.fixture
def built(desk):
    desk.load(A=make_prices(150))
    desk.refresh()
    return desk


@pytest.mark.parametrize("version", range(1, versions.format_version() + 1))
def test_a_home_of_each_format_opens_whole(desk, version):
    shutil.unpack_archive(STORED_HOMES / f"format-{version}.tar.xz", desk.home.root, filter="data")
    before = {table: desk.frame(f"FROM {table} ORDER BY ALL") for table in USER_DATA}
    assert desk.refresh().failures == []
    for table, stored in before.items():
        assert len(stored) > 0
        assert all(
            row in desk.frame(f"FROM {table}").select(stored.columns).rows()
            for row in stored.rows()[:50]
        )
        assert len(desk.frame(f"FROM {table}")) >= len(stored)
    assert desk.refresh(force=True).failures == []


def test_the_newest_stored_home_has_todays_tables(desk, other):
    """A table that changes needs a migration and a stored home of the new format."""
    archive = STORED_HOMES / f"format-{versions.format_version()}.tar.xz"
    shutil.unpack_archive(archive, desk.home.root, filter="data")
    other.load(A=make_prices(5))
    columns = """SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns()
        SEMI JOIN duckdb_tables() USING (table_oid) ORDER BY ALL"""
    assert desk.rows(columns) == other.rows(columns)


def test_a_migration_runs_after_a_backup_and_whole_or_not_at_all(built, monkeypatch):
    before, current = user_data(built), versions.format_version()
    steps = [*versions.MIGRATIONS, "DELETE FROM raw_prices; SELECT error('broken')"]
    monkeypatch.setattr(versions, "MIGRATIONS", steps)
    with pytest.raises(duckdb.Error, match="broken"), open_warehouse(built.home):
        pass
    steps[-1] = "ALTER TABLE raw_prices ADD COLUMN added INTEGER"
    built.refresh()
    assert built.values("FROM internal.format") == [current + 1]
    assert (
        built.rows("SELECT * EXCLUDE (added) FROM raw_prices ORDER BY ALL") == before["raw_prices"]
    )
    with duckdb.connect(built.home.backups / f"work-format-{current}.duckdb") as backup:
        assert backup.execute("FROM raw_prices ORDER BY ALL").fetchall() == before["raw_prices"]


def test_a_newer_home_is_refused_untouched(built):
    with duckdb.connect(built.home.work) as connection:
        connection.execute("UPDATE internal.format SET version = 999")
    shutil.copy(built.home.work, built.home.published)

    def files():
        return {path: path.read_bytes() for path in built.home.root.rglob("*") if path.is_file()}

    before = files()
    with pytest.raises(InputError, match="newer Stockcast"):
        built.refresh()
    assert "newer Stockcast" in built.cli("status", status=2).stderr
    assert files() == before


def test_a_moved_home_that_lost_its_working_file_retrains_nothing(built, tmp_path):
    before = user_data(built)
    built.home.work.unlink()
    moved = Desk(shutil.move(built.home.root, tmp_path / "o'ther place"))
    assert moved.refresh().trained == 0
    assert user_data(moved) == before


def test_a_table_made_in_the_published_file_is_kept_aside(built):
    with duckdb.connect(built.home.published) as client:
        client.execute("CREATE TABLE notes AS SELECT 42")
    built.refresh()
    [kept] = built.home.backups.glob("stockcast-edited-*.duckdb")
    with duckdb.connect(kept) as client:
        assert client.execute("FROM notes").fetchall() == [(42,)]


def test_old_runs_go_unless_they_hold_a_latest_event(built, monkeypatch):
    monkeypatch.setattr(upkeep, "KEPT_RUNS", 2)
    with built.instance() as instance:
        [trained] = instance.get_run_ids()
        for _ in range(4):
            built.refresh()
        kept = instance.get_run_ids()
        assert len(kept) == 3 and trained in kept
        assert {path.stem for path in built.home.dagster.glob("history/runs/*-*.db")} == set(kept)


def test_a_killed_run_is_ended_unless_the_home_is_busy(desk, monkeypatch):
    monkeypatch.setattr(upkeep, "SILENT_SECONDS", -1)
    with desk.instance() as instance:
        run = instance.add_run(dg.DagsterRun("refresh", status=dg.DagsterRunStatus.STARTED))
        with open_warehouse(desk.home):
            upkeep.fail_dead_runs(instance, desk.home)
        assert not instance.get_run_by_id(run.run_id).is_finished
        upkeep.fail_dead_runs(instance, desk.home)
        assert instance.get_run_by_id(run.run_id).is_failure


def test_a_cut_off_published_file_is_published_again(built):
    before = user_data(built)
    os.truncate(built.home.published, 100_000)
    assert "publishes it again" in built.cli("sql", "FROM prices", status=2).stderr
    built.refresh()
    assert user_data(built) == before


def test_a_copy_of_the_published_file_is_a_home(built, other):
    shutil.copy(built.home.published, other.home.published)
    assert other.refresh().failures == []
    assert user_data(other) == user_data(built)
    assert not other.home.backups.exists()


def test_a_damaged_run_history_names_the_remedy(built):
    (built.home.dagster / "history" / "runs.db").write_text("not a database")
    with pytest.raises(StorageError, match="move that folder away"):
        built.refresh()
    shutil.rmtree(built.home.dagster)
    assert built.refresh().failures == []
