"""Models in a separate package, laid out on the path as an installer leaves them."""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

from stockcast_dagster.errors import InputError
from stockcast_dagster.evaluation.look_ahead import LookAheadError, check_look_ahead
from stockcast_dagster.evaluation.walk_forward import walk_forward
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.registry import build_models
from stockcast_dagster.periods import Split
from stockcast_dagster.settings import Settings
from tests.prices import make_prices

PAGE = Path(__file__).parents[2] / "docs" / "models.md"
[EXAMPLE] = re.findall(r"```python\n(# my_models\.py\n.*?)```", PAGE.read_text("utf-8"), re.S)
BARS = Bars.from_frame(make_prices(100))
SPLIT = Split.even(75, 100, 2)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(code=EXAMPLE, entry="momentum = my_models:Momentum", version="1.0", name="mine"):
        info = tmp_path / f"{name}.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        (info / "entry_points.txt").write_text(f"[stockcast.models]\n{entry}\n")
        (tmp_path / "my_models.py").write_text(code)
        sys.modules.pop("my_models", None)
        monkeypatch.syspath_prepend(tmp_path)

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield install
    sys.modules.pop("my_models", None)


def momentum(**table):
    return build_models(Settings(models=[], model={"momentum": table}))["momentum"]


def test_the_documented_plugin_passes_the_check_and_trains_in_a_worker(install):
    install()
    model = momentum(days=10)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(check_look_ahead, model, "close", 1, 0).result()
        trained = pool.submit(walk_forward, model, BARS, SPLIT, "close", [1], 0).result()[1]
    close = BARS.close
    np.testing.assert_allclose(
        trained.forecast(BARS), close[74:] * (close[74:] / close[64:90]) ** 0.1
    )


def test_a_plugin_is_imported_only_once_it_is_switched_on(install):
    install()
    assert "momentum" not in build_models(Settings(models=[]))
    assert "my_models" not in sys.modules
    assert "momentum" in build_models(Settings(models=["momentum"]))


def test_its_settings_and_name_are_checked(install):
    install()
    with pytest.raises(InputError, match=r"model\.momentum\.day\. Did you mean days\?"):
        momentum(day=3)
    with pytest.raises(InputError, match=r"Did you mean momentum\?"):
        build_models(Settings(models=["momentun"]))


def test_its_identity_follows_its_package_and_code(install):
    identities = []
    for change in ({}, {}, {"version": "1.1"}, {"code": f"{EXAMPLE}\n# Edited."}):
        install(**change)
        identities.append(momentum().identity())
    assert identities[0] == identities[1]
    assert len(set(identities)) == 3


def test_one_that_peeks_is_refused_with_the_reason(install):
    peek = "    bars.close[np.minimum(origins + 1, len(bars) - 1)]"
    install(f"{EXAMPLE}\nimport numpy as np\nTrend.predict = lambda self, bars, origins:{peek}")
    with pytest.raises(LookAheadError, match="only the close after the forecast's origin changed"):
        check_look_ahead(momentum(), "close", 1, 0)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit('no licence')", "no licence"),
        ("", "has no attribute 'Momentum'"),
        ("class Momentum: ...", "not a subclass"),
        (f"{EXAMPLE}\nclass Momentum(Model): ...", "it lacks fit and load"),
        (f"{EXAMPLE}\nMomentum = (lambda: type('Local', (Momentum,), {{}}))()", "pickle"),
    ],
)
def test_a_broken_plugin_fails_alone(install, code, reason):
    install(code)
    models = build_models(Settings(models=["momentum"]))
    assert walk_forward(models["naive"], BARS, SPLIT, "close", [1], 0)[1].spec == "last value"
    with pytest.raises(ImportError, match=rf"my_models:Momentum from mine 1\.0: .*{reason}"):
        walk_forward(models["momentum"], BARS, SPLIT, "close", [1], 0)


def test_a_regressor_whose_module_is_broken_fails_alone(install):
    install("import not_installed", entry="")
    with pytest.raises(ImportError, match="not_installed"):
        check_look_ahead(momentum(estimator="my_models.Mine"), "close", 1, 0)


def test_a_regressor_from_another_package_is_stored_and_loaded(install):
    install("from sklearn.linear_model import Ridge\nclass Mine(Ridge): ...", entry="")
    check_look_ahead(momentum(estimator="my_models.Mine", inputs="bar"), "close", 1, 0)


def test_a_name_that_is_taken_is_refused(install):
    install(entry="svr = my_models:Momentum\nmomentum = my_models:Momentum")
    install(name="other")
    assert "naive" in build_models(Settings(models=[]))
    with pytest.raises(InputError, match=r"svr is used by Stockcast and by the package mine 1\.0"):
        build_models(Settings(models=["svr"]))
    with pytest.raises(InputError, match=r"momentum is used by the package .* and by the package"):
        momentum()
