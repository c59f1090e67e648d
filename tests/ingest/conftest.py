import shutil

import pytest

from stockcast_dagster.home import Home
from stockcast_dagster.ingest.vendors import registry
from stockcast_dagster.warehouse.store import open_warehouse
from tests.fake_vendors import FakeVendors
from tests.ingest.desk import Desk


@pytest.fixture(scope="session")
def empty_home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("empty"))
    with open_warehouse(home):
        return home.root


@pytest.fixture
def home(empty_home, tmp_path):
    return Home(shutil.copytree(empty_home, tmp_path / "home"))


@pytest.fixture
def desk(home):
    with open_warehouse(home) as warehouse:
        yield Desk(warehouse)


@pytest.fixture
def other_desk(empty_home, tmp_path):
    with open_warehouse(Home(shutil.copytree(empty_home, tmp_path / "other"))) as warehouse:
        yield Desk(warehouse)


@pytest.fixture
def vendors(monkeypatch):
    monkeypatch.setattr(registry, "FIRST_WAIT_SECONDS", 0.001)
    with FakeVendors() as fake:
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value)
        fake.patch_yahoo(monkeypatch)
        yield fake
