"""Omar et al. (2022): ARIMA, forests and networks on the KSE-100, before and during COVID-19."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files.reader import ReadOptions, read_prices
from stockcast_dagster.ingest.frames import clean_frame
from stockcast_dagster.models.inputs import Inputs, Lags
from stockcast_dagster.models.networks import ArDnn
from stockcast_dagster.models.neural.design import Schedule
from stockcast_dagster.models.neural.estimator import NetworkEstimator
from stockcast_dagster.models.tree_estimators import Forest
from stockcast_dagster.models.trees import ArRf
from stockcast_dagster.settings import Settings, TickerSettings
from stockcast_dagster.studies.claims import Lowest, needs_one_difference
from stockcast_dagster.studies.methods import Baseline, LevelArima, OnLevels, Previous, Walk
from stockcast_dagster.studies.protocol import (
    PUBLISHED,
    WALK_FORWARD,
    Claim,
    Finding,
    Paper,
    Trial,
    Window,
)

WINDOWS = {
    "whole": Window(dt.date(2001, 1, 1), dt.date(2021, 8, 20), 5077, 1270, (4, 1, 6)),
    "pre_covid": Window(dt.date(2001, 1, 1), dt.date(2020, 2, 25), 4712, 1178, (4, 1, 10)),
    "covid": Window(dt.date(2020, 2, 26), dt.date(2021, 8, 20), 365, 92, (3, 1, 5)),
}
EVERY_PERIOD = tuple(WINDOWS)
LAGS = (1, 2, 3, 4)
FORESTS = {f"ar_rf({lags})": lags for lags in LAGS}
NETWORKS = {f"ar_dnn({lags})": lags for lags in LAGS}
CONTENDERS = ("arima", *FORESTS, *NETWORKS)
LEARNERS = ("ar_rf", "ar_dnn")
WINNERS = {"whole": "ar_dnn(1)", "pre_covid": "ar_dnn(3)", "covid": "ar_rf(1)"}
# How far ARIMA's errors in `whole` are above the winner's. We ask for at least half of each.
MARGINS = {"mae": 1.08, "rmse": 0.89, "mape": 1.16}

FOREST = Forest(features=1 / 3)
# The scaling, the epochs and the first step are our own choices.
NETWORK = NetworkEstimator("dnn", Schedule(epochs=500, learning_rate=0.1))


class _ForestOnAllLags(ArRf):
    def candidates(self) -> Sequence[Inputs]:
        return [Lags(self.max_lags)]


def prices(path: Path, options: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """A file's bars, read and cleaned as an import would, and what the user should know of that."""
    file = read_prices(path, options)
    if (tickers := file.bars["ticker"].n_unique()) > 1:
        raise InputError(f"{path} holds {tickers:,} tickers. Pick the KSE-100 with --ticker.")
    karachi = Settings(ticker={"KSE100": TickerSettings(calendar="XKAR")})
    cleaned = clean_frame(file.bars.drop("ticker"), karachi, "KSE100")["KSE100"]
    whole = WINDOWS["whole"]
    actions = [issue.action for issue in cleaned.issues if whole.start <= issue.date <= whole.end]
    counts = ", ".join(f"{actions.count(name):,} {name}" for name in sorted(set(actions)))
    findings = [f"Cleaning's findings within the study's dates: {counts}."] if counts else []
    return cleaned.bars, [*file.notes, *findings]


def _aic_picks_the_order(trial: Trial) -> Finding:
    picked = trial.results.get("arima(aic)", trial.results["arima"]).typical.details["order"]
    return Finding(
        tuple(picked) == trial.sample.window.arima_order, "AIC picks ({},{},{})".format(*picked)
    )


def _arima_is_far_behind(trial: Trial) -> Finding:
    arima, winner = trial.results["arima"], trial.results[WINNERS["whole"]]
    above = {}
    for measure in MARGINS:
        if not (theirs := winner.median(measure)) or (ours := arima.median(measure)) is None:
            return Finding(None, f"the {measure.upper()} is undefined")
        above[measure] = ours / theirs - 1
    listed = ", ".join(f"{measure.upper()} {gap:+.1%}" for measure, gap in above.items())
    return Finding(
        all(above[measure] >= margin / 2 for measure, margin in MARGINS.items()),
        f"ours are {listed}, where half of the published margins would do",
    )


def _size_decides(trial: Trial) -> Finding:
    small = trial.sample.window == WINDOWS["covid"]
    return Lowest(["ar_rf" if small else "ar_dnn"], LEARNERS)(trial)


PAPER = Paper(
    name="kse100",
    title="The KSE-100 before and during COVID-19",
    citation=(
        'Omar et al. (2022), "Stock Market Forecasting Using the Random Forest and Deep Neural '
        'Network Models Before and During the COVID-19 Period".'
    ),
    reading=(
        "As we read the study, its models learn price levels and are fitted once. The forests and "
        "networks forecast one day ahead, with lags picked on the test days. ARIMA makes one long "
        "forecast of all the test days, with no drift."
    ),
    target="close",
    windows=WINDOWS,
    methods={
        PUBLISHED: {
            "arima": LevelArima(),
            "arima(aic)": LevelArima(by_aic=True),
            "arima(drift)": LevelArima(drift=True),
            "arima(one_step)": LevelArima(one_step=True),
            **{m: OnLevels(f"AR-RF({p})", FOREST, Previous(p)) for m, p in FORESTS.items()},
            **{m: OnLevels(f"AR-DNN({p},3,10)", NETWORK, Previous(p)) for m, p in NETWORKS.items()},
            "naive": Baseline("naive"),
        },
        WALK_FORWARD: {
            **{name: Walk(name) for name in ("arima", *LEARNERS, "naive")},
            **{m: Walk("ar_rf", _ForestOnAllLags(max_lags=p)) for m, p in FORESTS.items()},
            **{m: Walk("ar_dnn", ArDnn(lags=[p])) for m, p in NETWORKS.items()},
        },
    },
    measures=("mae", "rmse", "mape", "correlation"),
    figures={("whole", "arima"): {"correlation": -0.005}},
    picked_on_test=LEARNERS,
    claims=(
        Claim(
            "Every period is non-stationary in levels and stationary in first differences.",
            EVERY_PERIOD,
            needs_one_difference,
        ),
        Claim(
            "AIC picks ARIMA(4,1,6) in whole, (4,1,10) in pre_covid and (3,1,5) in covid.",
            EVERY_PERIOD,
            _aic_picks_the_order,
        ),
        *(
            Claim(f"{model} is the best model in {period}.", (period,), Lowest([model], CONTENDERS))
            for period, model in WINNERS.items()
        ),
        Claim(
            "ar_rf(1) is the best forest in every period.",
            EVERY_PERIOD,
            Lowest(["ar_rf(1)"], list(FORESTS)),
        ),
        Claim(
            "ar_dnn(4) is the best network in covid.",
            ("covid",),
            Lowest(["ar_dnn(4)"], list(NETWORKS)),
        ),
        Claim("ARIMA beats ar_dnn(4) in covid.", ("covid",), Lowest(["arima"], ["ar_dnn(4)"])),
        Claim(
            "The learners beat ARIMA: the better one does in every period.",
            EVERY_PERIOD,
            Lowest(LEARNERS, ["arima"]),
        ),
        Claim(
            "In whole, ARIMA's MAE, RMSE and MAPE are 108%, 89% and 116% above ar_dnn(1)'s.",
            ("whole",),
            _arima_is_far_behind,
        ),
        Claim("Networks suit large samples, and forests small ones.", EVERY_PERIOD, _size_decides),
    ),
)
