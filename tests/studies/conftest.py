import datetime as dt
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from io import StringIO

import pytest

from stockcast_assets import studies
from stockcast_dagster.cli.main import app
from stockcast_dagster.orchestration.workers import Workers
from tests.desk import Desk
from tests.prices import make_prices


@contextmanager
def _one_thread(settings):
    with ThreadPoolExecutor(1) as executor:
        yield Workers(executor, 1)


@pytest.fixture(scope="package", autouse=True)
def threads():
    """Fits run in this process, which saves a worker's imports each time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(studies, "start_workers", _one_thread)
        yield


@pytest.fixture(scope="package")
def index():
    """A rising index from 2019 on: enough for the period covid, and too short for the others."""
    return make_prices(760, seed=3, start=dt.date(2019, 1, 1), drift=0.002)


@pytest.fixture(scope="package")
def reproduced(tmp_path_factory, index, threads):
    """A home with a ticker of its own, a SQL model and both studies, and what they printed."""
    desk = Desk(tmp_path_factory.mktemp("studies") / "home")
    # None of these settings may reach a reproduction.
    desk.configure(seed=7, folds=5, model={"decision_tree": {"max_depth": 1}})
    desk.load(GOOG=make_prices(60))
    (desk.home.sql / "gaps.sql").write_text(
        "select reproduced - published as gap from reproductions"
    )
    file = desk.home.root.with_name("kse.csv")
    index.select(When="date", Level="close").write_csv(file, date_format="%d/%m/%Y")
    options = ["--prices", str(file), "--column", "date=When", "--column", "close=Level"]
    desk.printed = {}
    for study, arguments in {"google": [], "kse100": options}.items():
        command = ["reproduce", study, "--home", str(desk.home.root), *arguments]
        with redirect_stdout(StringIO()) as printed:
            assert not app(command, standalone_mode=False)
        desk.printed[study] = printed.getvalue()
    return desk
