from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from stockcast_dagster.orchestration import runner
from stockcast_dagster.orchestration.workers import Workers
from tests.desk import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path / "home")


@pytest.fixture
def other(tmp_path):
    return Desk(tmp_path / "other")


@pytest.fixture
def threads(monkeypatch):
    """Runs in this process train on a thread, which saves a worker's imports each time."""

    @contextmanager
    def start_workers(settings):
        with ThreadPoolExecutor(1) as executor:
            yield Workers(executor, 1)

    monkeypatch.setattr(runner, "start_workers", start_workers)
