import shutil

import pytest

from stockcast_dagster.home import Home
from stockcast_dagster.warehouse.sql_models import build_views, load_sql_models
from stockcast_dagster.warehouse.store import open_warehouse


@pytest.fixture(scope="session")
def empty_home(tmp_path_factory):
    """A published home with its views and no prices. Do not write to it."""
    home = Home(tmp_path_factory.mktemp("empty"))
    with open_warehouse(home) as warehouse:
        warehouse.execute("INSERT INTO run_settings (cost_bps) VALUES (5)")
        assert build_views(warehouse, load_sql_models(home)) == {}
        warehouse.publish()
    return home


@pytest.fixture
def warehouse(empty_home, tmp_path):
    with open_warehouse(Home(shutil.copytree(empty_home.root, tmp_path / "home"))) as opened:
        yield opened
