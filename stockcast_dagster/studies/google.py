"""Wang (2023): trees and an LSTM on Google's daily High during COVID-19."""

from __future__ import annotations

import datetime as dt

import polars as pl

from stockcast_dagster.ingest.sample import sample_prices
from stockcast_dagster.models.neural.design import Schedule
from stockcast_dagster.models.neural.estimator import NetworkEstimator
from stockcast_dagster.models.regressor import ScikitLearn
from stockcast_dagster.models.tree_estimators import Tree
from stockcast_dagster.studies.claims import Lowest
from stockcast_dagster.studies.methods import Baseline, OnLevels, Previous, SameDay, Walk
from stockcast_dagster.studies.protocol import (
    PUBLISHED,
    WALK_FORWARD,
    Claim,
    Finding,
    Paper,
    Trial,
    Window,
)

PERIOD = "google_covid"
BASELINES = ("naive", "close_anchored")
TREES = ("decision_tree", "random_forest")
MODELS = (*TREES, "lstm")
MEASURES = ("rmse", "r2", "cv_rmse_mean", "cv_rmse_std")
FIGURES = {
    "decision_tree": (0.937, 0.998, 2.993, 1.835),
    "random_forest": (0.752, 0.999, 2.918, 2.006),
    "lstm": (0.584, 0.832, 2.209, 0.553),
}
# What we take "far above" to mean. The study's own ratios are 3.2 and 3.9.
FAR_ABOVE = 2

# The study names neither the trees' inputs, nor how it splits, nor its folds. We infer them.
SAME_DAY = SameDay(("open", "low", "close", "volume"))
FOLDS = 5
# The seed 42 means the study's forest only to scikit-learn's own class.
FOREST = ScikitLearn("sklearn.ensemble.RandomForestRegressor", {"n_estimators": 100})
LSTM = NetworkEstimator("lstm", Schedule(epochs=100))


def prices() -> pl.DataFrame:
    return sample_prices().filter(ticker="GOOG").sort("date")


def _trees_overfit(trial: Trial) -> Finding:
    results = {model: trial.results[model] for model in TREES}
    ratios = {m: (each.median("cv_rmse_mean") or 0) / each.rmse for m, each in results.items()}
    listed = " and ".join(f"{ratio:.2f} for {model}" for model, ratio in ratios.items())
    rule = f"we take {FAR_ABOVE} or more for far above"
    if trial.protocol == WALK_FORWARD:
        rule = "here the folds are the test days, so no such gap can open"
    return Finding(
        min(ratios.values()) >= FAR_ABOVE,
        f"the folds' mean RMSE over the test RMSE is {listed}; {rule}",
    )


PAPER = Paper(
    name="google",
    title="Google's daily High during COVID-19",
    citation=(
        "Wang, Z. (2023), \"Google's Stock Price in Covid-19: An Exploration of Machine Learning "
        'Techniques for Prediction", Advances in Economics, Management and Political Sciences 46, '
        "233-241, doi:10.54254/2754-1169/46/20230344."
    ),
    reading=(
        "As we read the study, its trees estimate a day's High from that same day's open, low, "
        "close and volume, on a shuffled fifth of the days, and so forecast nothing. Its LSTM "
        "forecasts the last fifth from the two Highs before."
    ),
    target="high",
    windows={PERIOD: Window(dt.date(2020, 3, 11), dt.date(2022, 9, 12), 632, 127)},
    methods={
        PUBLISHED: {
            "decision_tree": OnLevels(
                "full tree on the same day, shuffled", Tree(), SAME_DAY, shuffled=True, folds=FOLDS
            ),
            "random_forest": OnLevels(
                "100 trees on the same day, shuffled", FOREST, SAME_DAY, shuffled=True, folds=FOLDS
            ),
            "lstm": OnLevels("LSTM(50, steps=2)", LSTM, Previous(2, sequence=True), folds=FOLDS),
            **{name: Baseline(name) for name in BASELINES},
        },
        WALK_FORWARD: {name: Walk(name) for name in (*MODELS, *BASELINES)},
    },
    measures=MEASURES,
    figures={
        (PERIOD, model): dict(zip(MEASURES, row, strict=True)) for model, row in FIGURES.items()
    },
    claims=(
        Claim("The LSTM is the best model.", (PERIOD,), Lowest(["lstm"], MODELS)),
        Claim(
            "The trees overfit: their cross-validation error is far above their test error.",
            (PERIOD,),
            _trees_overfit,
        ),
    ),
)
