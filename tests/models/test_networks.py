"""The networks' own behaviour. What every model must do is in the contract suite."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from stockcast_dagster.errors import InputError
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.contract import Task
from stockcast_dagster.models.hybrid import ArimaDnn
from stockcast_dagster.models.networks import ArDnn, Gru, Lstm
from stockcast_dagster.models.neural import training
from stockcast_dagster.models.neural.architectures import Rprop, build_optimizer
from stockcast_dagster.models.neural.backend import keras
from stockcast_dagster.models.neural.design import Schedule
from stockcast_dagster.models.neural.estimator import NetworkEstimator
from stockcast_dagster.settings import parse_section
from tests.prices import make_prices

MODELS = [ArDnn(), Lstm(), Gru(), ArimaDnn()]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def rows(count, shape, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, *shape))
    return x, 0.5 * x.reshape(count, -1)[:, 0] + rng.normal(size=count)


def bars_from(returns):
    close = 100 * np.exp(np.cumsum(returns))
    return Bars.from_frame(make_prices(len(close)).select("date").with_columns(close=close))


def fit(model, bars, horizon=1):
    return model.fit(bars, Task(horizon=horizon), model.choose(bars, "close", 42))


def assert_same_weights(ours, theirs, atol=0.0):
    for left, right in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(left, right, rtol=0, atol=atol)


@pytest.mark.parametrize(("kind", "shape"), [("dnn", (4,)), ("lstm", (2, 1))])
def test_the_loop_matches_keras_fit(kind, shape):
    # 270 training rows end in a partial chunk, and 60 validation rows follow them.
    x, y = rows(330, shape)
    schedule = Schedule(8, learning_rate=0.01, penalty=0.5, shuffle=False)
    network, rng = training.network(kind, shape), np.random.default_rng(0)
    start = network.draw(rng)
    run = network.train(start, x, y, 60, schedule, rng)

    layers, l2 = keras.layers, {"kernel_regularizer": keras.regularizers.L2(0.5 / 270)}
    if kind == "dnn":
        hidden = [layers.Dense(10, "sigmoid", **l2) for _ in range(3)]
    else:
        recurrent = layers.LSTM(50, "relu", recurrent_regularizer=l2["kernel_regularizer"], **l2)
        hidden = [recurrent, layers.Dense(25, **l2)]
    model = keras.Sequential([keras.Input(shape), *hidden, layers.Dense(1, **l2)])
    model.set_weights(start)
    model.compile(build_optimizer(kind, 0.01), "mse", metrics=["mse"])
    stopping = keras.callbacks.EarlyStopping("val_mse", 0, 8, mode="min", restore_best_weights=True)
    history = model.fit(
        x[:270],
        y[:270],
        batch_size=270 if kind == "dnn" else 100,
        epochs=8,
        shuffle=False,
        validation_data=(x[270:], y[270:]),
        callbacks=[stopping],
        verbose=0,
    ).history

    np.testing.assert_allclose(run.loss, history["mse"], rtol=1e-4)
    np.testing.assert_allclose(run.validation_loss, history["val_mse"], rtol=1e-4)
    assert run.best_epoch == stopping.best_epoch + 1
    assert_same_weights(run.weights, model.get_weights(), atol=1e-3)
    expected = model.predict(x, batch_size=len(x), verbose=0)[:, 0]
    np.testing.assert_allclose(network.predict(run.weights, x), expected, atol=1e-3)


def test_rprop_grows_its_step_and_halves_it_after_a_turn():
    weight, optimizer, path = keras.Variable([0.0]), Rprop(learning_rate=0.1), []
    for gradient in [3.0, 0.01, -5.0, -5.0, -1.0, 0.0]:
        optimizer.apply([np.float32([gradient])], [weight])
        path.append(weight.numpy()[0])
    np.testing.assert_allclose(np.diff([0, *path]), [-0.1, -0.12, 0, 0.06, 0.072, 0], atol=1e-6)


def test_first_weights_follow_the_distributions_of_keras():
    ours = training.network("lstm", (2, 1)).draw(np.random.default_rng(0))
    layer = keras.layers.LSTM(50, seed=0)
    layer.build((None, 2, 1))
    kernel, recurrent, bias = layer.get_weights()
    assert np.abs(ours[0]).max() == pytest.approx(np.abs(kernel).max(), rel=0.1)
    np.testing.assert_allclose(ours[1] @ ours[1].T, recurrent @ recurrent.T, atol=1e-5)
    np.testing.assert_array_equal(ours[2], bias)


@pytest.mark.parametrize(("kind", "shape"), [("dnn", (3,)), ("lstm", (2, 1))])
def test_training_stops_early_and_keeps_the_best_epoch(kind, shape):
    x, y = rows(200, shape)
    estimator = NetworkEstimator(kind, Schedule(1000, 0.01, validation=0.25, patience=7))
    fitted = estimator.fit(x, y, seed=1)
    details = fitted.details()
    assert details["epochs"] == details["best_epoch"] + 7 < 1000
    curve = details["loss_curve"]
    assert len(curve["epoch"]) == len(curve["training"]) == len(curve["validation"]) <= 20
    assert np.mean((fitted.predict(x[150:]) - y[150:]) ** 2) < min(curve["validation"]) * 1.0001

    # The validation rows only pick the epoch: a plain run of that length never sees them.
    plain = NetworkEstimator(kind, Schedule(details["best_epoch"], 0.01))
    assert_same_weights(fitted.weights, plain.fit(x[:150], y[:150], seed=1).weights)


def test_labels_that_overlap_the_validation_rows_are_left_out():
    x, y = rows(200, (2,))
    estimator = NetworkEstimator("dnn", Schedule(30, 0.01, validation=0.25), horizon=5)
    weights = estimator.fit(x, y, 0).weights
    y[146:150] += 9
    assert_same_weights(weights, estimator.fit(x, y, 0).weights)
    y[145] += 9
    assert not np.array_equal(weights[0], estimator.fit(x, y, 0).weights[0])


def test_a_plain_schedule_fits_levels_and_exposes_its_layers():
    level = np.linspace(0, 1, 300)
    x = np.column_stack([level, level**2])
    estimator = NetworkEstimator("dnn", Schedule(300, learning_rate=0.1))
    fitted = estimator.load(estimator.fit(x, level, seed=3).to_bytes())
    assert [w.shape for w in fitted.weights[::2]] == [(2, 10), (10, 10), (10, 10), (10, 1)]
    assert fitted.details()["epochs"] == fitted.details()["best_epoch"] == 300

    values = x
    for kernel, bias in zip(fitted.weights[:-2:2], fitted.weights[1:-2:2], strict=True):
        values = 1 / (1 + np.exp(-(values @ kernel + bias)))
    by_hand = (values @ fitted.weights[-2] + fitted.weights[-1])[:, 0]
    np.testing.assert_allclose(fitted.predict(x), by_hand, atol=1e-5)
    np.testing.assert_allclose(by_hand, level, atol=0.03)
    assert not np.array_equal(fitted.predict(x), estimator.fit(x, level, seed=4).predict(x))


@pytest.mark.parametrize(("kind", "shape"), [("dnn", (2,)), ("lstm", (2, 1))])
def test_the_buffer_size_changes_nothing(kind, shape, monkeypatch):
    x, y = rows(330, shape)
    estimator = NetworkEstimator(kind, Schedule(10, validation=0.2))
    roomy = estimator.fit(x, y, 0)
    monkeypatch.setattr(training, "BUFFER_ROWS", 1)
    assert estimator.fit(x, y, 0).to_bytes() == roomy.to_bytes()


@each_model
def test_a_forecast_does_not_depend_on_the_other_origins(model):
    bars = Bars.from_frame(make_prices(900, autocorrelation=0.4))
    fitted, origins = fit(model, bars[:600]), np.arange(599, 900)
    together = fitted.predict(bars, origins)
    for some in (slice(0, 1), slice(99, 102), slice(7, None, 13), slice(-1, None)):
        np.testing.assert_allclose(fitted.predict(bars, origins[some]), together[some], rtol=1e-9)


@each_model
def test_it_learns_a_planted_autocorrelation_and_stays_calm_after_a_shock(model):
    bars = Bars.from_frame(make_prices(3000, seed=1, autocorrelation=0.3))
    fitted, origins = fit(model, bars[:2000]), np.arange(1999, 2999)
    actual = bars.close[origins + 1]
    errors = np.log(fitted.predict(bars, origins) / actual)
    assert np.sqrt(np.mean(errors**2) / np.mean(np.log(bars.close[origins] / actual) ** 2)) < 0.975

    # Carried on linearly, a fall of 90% would be followed by one of 50%.
    shocked = replace(bars, close=np.r_[bars.close[:-1], bars.close[-2] / 10])
    assert 0.7 < fitted.predict(shocked, np.array([2999]))[0] / shocked.close[-1] < 1.3


def test_the_hybrid_is_not_steered_by_the_reversals_of_a_crash():
    returns = np.random.default_rng(0).normal(0, 0.01, 280)
    returns[:14] = 0.1 * (-1) ** np.arange(14)
    assert fit(ArimaDnn(), bars_from(returns)).spec == "ARIMA(0,1,0) + DNN(2,3,10)"


def test_the_hybrids_network_finds_what_arima_cannot():
    returns = np.random.default_rng(0).normal(0, 0.01, 2000)
    for day in range(1, len(returns)):
        returns[day] += 0.6 * (abs(returns[day - 1]) - 0.0085)
    bars, origins = bars_from(returns), np.arange(1499, 1999)
    moves = np.log(fit(ArimaDnn(), bars[:1500]).predict(bars, origins) / bars.close[origins])
    assert np.corrcoef(moves, np.abs(returns[origins]))[0, 1] > 0.6


def test_a_list_of_steps_is_chosen_from():
    returns = np.random.default_rng(0).normal(0, 0.01, 1200)
    for day in range(5, len(returns)):
        returns[day] += 0.6 * returns[day - 5]
    assert fit(Gru(steps=[5, 2]), bars_from(returns)).spec == "GRU(50, steps=5)"
    assert Lstm(steps=2).identity() == Lstm(steps=[2, 2]).identity() == Lstm().identity()


@pytest.mark.parametrize(
    "values",
    [{"steps": 0}, {"steps": []}, {"steps": "2"}, {"steps": [2, 10**6]}, {"epochs": 10**6}],
)
def test_a_bad_setting_is_named(values):
    with pytest.raises(InputError, match=f"model.lstm.{next(iter(values))}"):
        parse_section(Lstm, values, "model", "lstm")


WORKER = """
import sys
import numpy as np
import stockcast_dagster.models.hybrid
from stockcast_dagster.models.neural.design import Schedule
from stockcast_dagster.models.neural.estimator import NetworkEstimator

assert not {"keras", "jax"} & set(sys.modules)
x = np.random.default_rng(0).normal(size=(300, 2))
print(NetworkEstimator("dnn", Schedule(20)).fit(x, x[:, 0], 0).predict(x).tolist())
"""


def test_a_fresh_process_agrees_whatever_its_keras_settings_and_cache(tmp_path):
    (tmp_path / "keras.json").write_text('{"backend": "torch", "floatx": "float64"}')
    cache = tmp_path / "cache"
    env = os.environ | {
        "KERAS_HOME": str(tmp_path),
        "KERAS_BACKEND": "tensorflow",
        "JAX_COMPILATION_CACHE_DIR": str(cache),
    }
    x = np.random.default_rng(0).normal(size=(300, 2))
    expected = NetworkEstimator("dnn", Schedule(20)).fit(x, x[:, 0], 0).predict(x).tolist()

    def check():
        done = subprocess.run([sys.executable, "-c", WORKER], env=env, capture_output=True)
        assert done.stderr == b""
        assert json.loads(done.stdout) == expected

    check()
    # As a process killed while writing would leave it. The training program's entry stays whole.
    (entry,) = cache.glob("*_predict-*")
    entry.write_bytes(entry.read_bytes()[:1000])
    check()
    assert not entry.exists()
    assert len(list(cache.glob("*_train_*-*"))) == 1
