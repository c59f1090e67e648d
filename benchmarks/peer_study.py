"""The default study as a plain script, with statsforecast, scikit-learn and Keras's `fit`.

    python -m benchmarks.peer_study HOME SCORES TERMS FILE...

It needs the dependency group `peers`. It takes the periods, the seed and the cores from HOME's
settings, and writes each partition's `relative_rmse` to the CSV file SCORES. ARIMA tries p and q
to 5, with at most TERMS terms in all: 5 is statsforecast's default, and 10 the whole grid.

The splits, the inputs and the models' sizes are Stockcast's own, so that the two cannot drift
apart, and so is Rprop, which Keras lacks. The libraries do all the fitting and forecasting. It
skips the rest of a run: cleaning, volatility, intervals, verdicts, storage and the report.
"""

from __future__ import annotations

import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from benchmarks.common import read_bars, timed
from stockcast_dagster.home import Home
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.inputs import Inputs, Scale
from stockcast_dagster.models.learner import VALIDATION_FRACTION, training_rows
from stockcast_dagster.models.neural.design import BATCH_ROWS
from stockcast_dagster.models.registry import build_models
from stockcast_dagster.models.tree_estimators import coarsen
from stockcast_dagster.orchestration.pool import ONE_THREAD, usable_cores
from stockcast_dagster.periods import Split, split_period
from stockcast_dagster.settings import Settings, load_settings

Predict = Callable[[Floats], Floats]


def windows(bars: Bars, split: Split) -> list[range]:
    """The origins of each block, then those of the last fit. A fit knows its first origin."""
    return [*split.blocks, range(split.fit_end - 1, len(bars))]


def drift(bars: Bars, split: Split) -> Floats:
    returns = np.diff(np.log(bars.close))
    return np.concatenate(
        [bars.close[each] * np.exp(returns[: each.start].mean()) for each in windows(bars, split)]
    )


def arima(bars: Bars, split: Split, terms: int) -> Floats:
    from statsforecast.models import ARIMA, AutoARIMA

    logs, blocks = np.log(bars.close), []
    search = AutoARIMA(ic="aic", seasonal=False, stepwise=False, max_order=terms)
    model = search.fit(logs[: split.train_end])
    p, q, _, _, _, d, _ = model.model_["arma"]
    constant = bool({"drift", "intercept"} & model.model_["coef"].keys())
    for origins in windows(bars, split):
        if blocks:
            try:
                model = ARIMA((p, d, q), include_constant=constant).fit(logs[: origins.start + 1])
            except ValueError:
                # A high order's refit can end with no finite residual.
                print(f"A refit of ARIMA({p},{d},{q}) failed, so the peer kept the fit before it.")
        # One pass with fixed coefficients gives the whole block's one-step forecasts.
        passed = model.forward(logs[: origins.stop], h=1, fitted=True)
        blocks += [passed["fitted"][origins.start + 1 :], passed["mean"]]
    return np.exp(np.concatenate(blocks))


def fit_trees(estimator: Any, seed: int, x: Floats, y: Floats) -> Predict:
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.tree import DecisionTreeRegressor

    shape = {"max_depth": estimator.max_depth, "min_samples_leaf": estimator.min_leaf}
    if not hasattr(estimator, "trees"):
        gain = estimator.min_gain * y.var() / len(y)
        model = DecisionTreeRegressor(**shape, min_impurity_decrease=gain, random_state=seed)
    else:
        model = RandomForestRegressor(
            estimator.trees,
            **shape,
            max_features=estimator.features,
            max_samples=min(estimator.max_rows, len(y)),
            random_state=seed,
        )
    return model.fit(coarsen(x, estimator.split_step), y).predict


@cache
def compiled(estimator: Any, shape: tuple[int, ...], seed: int) -> tuple[Any, Any, Any]:
    """A model, its first weights and its optimizer's. Reusing it spares most compilations."""
    from stockcast_dagster.models.neural.architectures import build_optimizer, keras

    keras.utils.set_random_seed(seed)
    layers, penalty = keras.layers, keras.regularizers.L2(estimator.schedule.penalty)
    dense = partial(layers.Dense, kernel_regularizer=penalty)
    if estimator.kind == "dnn":
        hidden = [dense(10, "sigmoid") for _ in range(3)]
    else:
        penalties = {"kernel_regularizer": penalty, "recurrent_regularizer": penalty}
        hidden = [layers.LSTM(50, "relu", unroll=True, **penalties), dense(25)]
    model = keras.Sequential([keras.Input(shape), *hidden, dense(1, kernel_initializer="zeros")])
    optimizer = build_optimizer(estimator.kind, estimator.schedule.learning_rate)
    optimizer.build(model.trainable_variables)
    model.compile(optimizer, "mse", metrics=["mse"])
    first, *others = model.get_weights()
    start = [first, *(weights * (estimator.gain if weights.ndim > 1 else 1) for weights in others)]
    return model, start, [variable.numpy() for variable in optimizer.variables]


def fit_network(estimator: Any, seed: int, x: Floats, y: Floats) -> Predict:
    from stockcast_dagster.models.neural.backend import keras

    model, weights, state = compiled(estimator, x.shape[1:], seed)
    model.set_weights(weights)
    model.optimizer.set_weights(state)
    schedule, dense = estimator.schedule, estimator.kind == "dnn"
    x, y = x.astype(np.float32), y.astype(np.float32)
    cut = len(y) - int(len(y) * schedule.validation)
    untrained = float(np.mean(y[cut:] ** 2))
    stopping = keras.callbacks.EarlyStopping(
        "val_mse",
        mode="min",
        patience=schedule.patience,
        baseline=untrained,
        restore_best_weights=True,
    )
    model.fit(
        x[:cut],
        y[:cut],
        # The penalty is set against the sum of the squared errors, and not their mean.
        sample_weight=np.full(cut, cut, np.float32),
        batch_size=cut if dense else BATCH_ROWS,
        shuffle=not dense,
        epochs=schedule.epochs,
        validation_data=(x[cut:], y[cut:]),
        validation_batch_size=len(y) - cut,
        callbacks=[stopping],
        verbose=0,
    )
    if stopping.best >= untrained:
        return lambda rows: np.zeros(len(rows))
    return lambda rows: model.predict_on_batch(rows.astype(np.float32))[:, 0]


def learn(model: Any, bars: Bars, split: Split, seed: int) -> Floats:
    """Choose the lags on the last quarter of the first window, then walk forward."""
    library = fit_network if model.library == "keras" else fit_trees
    scale, candidates = Scale.of(bars, "close"), model.candidates()
    origins, y = training_rows(scale, max(each.history for each in candidates), 1, None)

    def rows(inputs: Inputs) -> Floats:
        return np.nan_to_num(inputs.rows(scale))

    def validation_loss(inputs: Inputs) -> float:
        known = int(np.searchsorted(origins, split.train_end - 1))
        x, cut = rows(inputs)[origins], known - int(known * VALIDATION_FRACTION)
        predict = library(model.scout(), seed, x[:cut], y[:cut])
        return float(np.mean((predict(x[cut:known]) - y[cut:known]) ** 2))

    x = rows(min(candidates, key=validation_loss) if len(candidates) > 1 else candidates[0])
    blocks = []
    for block in windows(bars, split):
        known = origins < block.start
        predict = library(model.estimator(1), seed, x[origins[known]], y[known])
        labels = model.weight(known.sum()) * predict(x[block])
        blocks.append(scale.prices(labels, np.array(block), 1))
    return np.concatenate(blocks)


def study(
    settings: Settings, file: Path, period: str, terms: int
) -> list[tuple[str, str, str, float, float]]:
    """Ticker, period, model, `relative_rmse` and seconds, for each model of one partition."""
    warnings.simplefilter("ignore")
    prices, span = read_bars(file), settings.periods[period]
    prices = prices[span.rows(prices["date"].to_list())]
    split = split_period(prices["date"].to_list(), span, settings.train_fraction, settings.folds)
    bars = Bars.from_frame(prices)
    last = bars.close[split.train_end - 1 :]
    work = {"drift": partial(drift, bars, split), "arima": partial(arima, bars, split, terms)}
    done = {"naive": (last, 0.0)}
    for name, model in build_models(settings).items():
        if name not in done:
            walk = work.get(name, partial(learn, model, bars, split, settings.seed))
            done[name] = timed(walk, perf_counter)
    done["ensemble"] = np.median([prices for prices, _ in done.values()], axis=0), 0.0
    error = {name: np.linalg.norm(np.log(said[:-1] / last[1:])) for name, (said, _) in done.items()}
    return [
        (file.stem.upper(), period, name, float(error[name] / error["naive"]), seconds)
        for name, (_, seconds) in done.items()
    ]


def main(home: str, scores: str, terms: str, *files: str) -> None:
    settings = load_settings(Home(home))
    os.environ.update(ONE_THREAD)
    cores, context = settings.workers or usable_cores(), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(cores, context) as pool:
        partitions = [
            pool.submit(study, settings, Path(file), period, int(terms))
            for period in settings.periods
            for file in files
        ]
        rows = [row for partition in partitions for row in partition.result()]
    columns = ["ticker", "period", "model", "relative_rmse", "seconds"]
    pl.DataFrame(rows, columns, orient="row").write_csv(scores)


if __name__ == "__main__":
    main(*sys.argv[1:])
