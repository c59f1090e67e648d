import shutil

import duckdb
import pytest

from stockcast_dagster.home import Home
from tests.report.homes import build_home, varied_prices


@pytest.fixture(scope="session")
def built_home(tmp_path_factory):
    return build_home(tmp_path_factory.mktemp("report"), varied_prices(), days=3)


@pytest.fixture
def home(built_home, tmp_path):
    """A home with a copy of the published results alone."""
    copy = Home(tmp_path / "home")
    copy.create()
    shutil.copyfile(built_home.published, copy.published)
    return copy


@pytest.fixture
def database(home):
    with duckdb.connect(home.published) as connection:
        yield connection
