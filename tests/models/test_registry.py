import tomllib

import numpy as np
import pytest
import skops.io

from stockcast_dagster.errors import InputError
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.contract import Task
from stockcast_dagster.models.registry import DAGSTER_RESERVED, build_models, is_builtin
from stockcast_dagster.models.regressor import ScikitLearn
from stockcast_dagster.settings import DEFAULT_MODELS, Settings
from tests.prices import make_prices

RIDGE = 'estimator = "sklearn.linear_model.Ridge"\n'


def build(text):
    return build_models(Settings(**tomllib.loads(text)))


def own(path, params="{}"):
    return build(f'models = []\n[model.mine]\nestimator = "{path}"\nparams = {params}')["mine"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", DEFAULT_MODELS[:-1]),
        ('models = ["svr", "drift", "ensemble"]', ["svr", "drift", "naive"]),
        ('models = []\ntargets = ["low"]', ["naive", "drift", "close_anchored", "range"]),
        ("models = []\n[model.svr]\nc = 1", ["naive", "drift"]),
        (f'models = ["ridge"]\n[model.ridge]\n{RIDGE}', ["ridge", "naive", "drift"]),
        (f"models = []\n[model.ridge]\n{RIDGE}", ["naive", "drift", "ridge"]),
    ],
)
def test_the_models_that_run(text, names):
    assert list(build(text)) == names


def test_only_our_own_names_are_built_in():
    assert [is_builtin(name) for name in ("svr", "ensemble", "ridge")] == [True, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('models = ["arma"]', "unknown model 'arma'. Did you mean arima?"),
        ("[model.lstn]\nsteps = 3", "unknown model 'lstn'. Did you mean lstm?"),
        (f'models = ["rige"]\n[model.ridge]\n{RIDGE}', "Did you mean ridge?"),
        ("[model.mine]\nparams = {}", "needs an `estimator`"),
        (
            "[model.adaboost]\ntress = 3",
            "unknown setting model.adaboost.tress. Did you mean trees?",
        ),
        ("[model.svr]\nc = -1", "model.svr.c = -1"),
        ("[model.ar_rf]\ntrees = true", "model.ar_rf.trees = True"),
        ("[model.ensemble]\nweights = 1", "unknown setting model.ensemble.weights"),
        (f"[model.svr]\n{RIDGE}", "svr is used by Stockcast and by [model.svr]"),
        (f"[model.ensemble]\n{RIDGE}", "ensemble is used by Stockcast"),
        (f'[model."My ridge"]\n{RIDGE}', "'My ridge' cannot name a model"),
        (f"[model.lambda]\n{RIDGE}", "Dagster reserves it"),
        (f"[model.r]\n{RIDGE}alpha = 1", "unknown setting model.r.alpha"),
        (f"[model.r]\n{RIDGE}params = {{ alpah = 1 }}", "no 'alpah'. Did you mean alpha?"),
        (f"[model.r]\n{RIDGE}params = {{ alpha = -1 }}", "model.r.params: The 'alpha' parameter"),
        ('[model.r]\nestimator = "Ridge"', "not an import path"),
        ('[model.r]\nestimator = "sklearn.linear_model.Rige"', "Did you mean Ridge?"),
        ('[model.r]\nestimator = "sklearn.linear.Ridge"', "no module sklearn.linear."),
        ('[model.r]\nestimator = "sklearn.svm.SVC"', "not a scikit-learn regressor"),
        ('[model.r]\nestimator = "sklearn.ensemble.VotingRegressor"', "'estimators'"),
    ],
)
def test_a_bad_setting_is_named(text, message):
    with pytest.raises(InputError) as refusal:
        build(text)
    assert message in str(refusal.value)


def test_the_reserved_names_are_dagsters():
    from keyword import kwlist

    from dagster._core.definitions.utils import DISALLOWED_NAMES

    assert DAGSTER_RESERVED | set(kwlist) == DISALLOWED_NAMES


@pytest.mark.parametrize(
    ("path", "key"), [("os.mkdir", "path"), ("logging.FileHandler", "filename")]
)
def test_what_is_not_a_regressor_is_never_called(path, key, tmp_path):
    with pytest.raises(InputError, match="not a scikit-learn regressor"):
        own(path, f"{{ {key} = '{tmp_path / 'made'}' }}")
    assert not list(tmp_path.iterdir())


def test_settings_are_part_of_the_identity():
    models = [own("sklearn.linear_model.Ridge", f"{{ alpha = {alpha} }}") for alpha in (1, 1, 2)]
    assert models[0].identity() == models[1].identity() != models[2].identity()


@pytest.mark.parametrize(
    ("path", "params"),
    [
        ("sklearn.ensemble.ExtraTreesRegressor", "{ n_estimators = 3 }"),
        ("sklearn.ensemble.HistGradientBoostingRegressor", "{ max_iter = 3 }"),
        ("sklearn.neighbors.KNeighborsRegressor", "{}"),
    ],
)
def test_a_regressor_is_stored_and_loaded(path, params):
    model, bars, origins = own(path, params), Bars.from_frame(make_prices()), np.arange(299, 400)
    fit = model.fit(bars[:300], Task(), model.choose(bars[:300], "close", 0))
    loaded = model.load(fit.to_bytes())
    np.testing.assert_array_equal(loaded.predict(bars, origins), fit.predict(bars, origins))
    assert loaded.details() == fit.details()


def test_a_regressor_takes_the_seed_unless_it_has_its_own():
    x = np.random.default_rng(0).normal(size=(50, 2))

    def predict(seed, **params):
        estimator = ScikitLearn("sklearn.tree.ExtraTreeRegressor", {"max_depth": 3, **params})
        return estimator.fit(x, x[:, 0], seed).predict(x).tolist()

    assert predict(1) == predict(1) != predict(2)
    assert predict(1, random_state=2) == predict(2)


def test_a_stored_fit_that_holds_foreign_code_is_not_loaded():
    with pytest.raises(TypeError, match=r"tomllib.*not safe to load"):
        ScikitLearn("sklearn.linear_model.Ridge", {}).load(skops.io.dumps([tomllib.loads]))
