"""Walks the volatility models forward, and scores their variance and value at risk."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import polars as pl

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.value_at_risk import christoffersen, kupiec, value_at_risk
from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.volatility import ensemble, ewma, garch, har
from stockcast_dagster.models.volatility.har_inputs import Inputs, har_inputs
from stockcast_dagster.models.volatility.realized import Days, Scale, measure, training_scale
from stockcast_dagster.periods import Split

RISK_VERSION = 2
"""Raise it when the same bars would give other variances, values at risk or intervals."""

ENSEMBLE = "vol_ensemble"
RISK_MODELS = ("ewma", "garch", "har", ENSEMBLE)

# Variance above this multiple of an ordinary day's is taken to be gone the day after.
MAX_LASTING = 1.5

_METRICS = pl.Schema(
    {"model": pl.String, "n": pl.Int64}
    | dict.fromkeys(("qlike", "breach_rate", "kupiec_p", "christoffersen_p"), pl.Float64)
)


@dataclass(frozen=True)
class Risk:
    """One partition's risk forecasts."""

    forecasts: pl.DataFrame
    """One row per model and test day, with the columns of `risk_forecasts`."""
    metrics: pl.DataFrame
    """One row per model, with the columns of `risk_metrics`."""
    latest: pl.DataFrame
    """One row per model: its forecast from the last bar."""
    skipped: dict[str, str]
    """Each model that could not run, and why."""
    variance: Floats
    """The ensemble's forecast from every bar. On training days it comes from the first fit."""
    lasting_variance: Floats
    """The same without the excess that is due to one day's news, for longer horizons."""


@dataclass(frozen=True)
class TrainedRisk:
    """The volatility models' fits: one before each block, and a last one."""

    split: Split
    scale: Scale
    params: dict[str, Floats]
    """For each model that has parameters, a row per fit."""
    skipped: dict[str, str]

    def forecast(self, bars: Bars) -> Risk:
        """Roll the fits over `bars`, which start with the bars that they were trained on.

        Raises `Skip` if a close that came since is at or below zero.
        """
        days = measure(bars, self.scale)
        inputs = har_inputs(days)
        variances = self._variances(days, inputs)
        ordinary = self._by_block(partial(har.predict_ordinary, inputs), "har")
        first = self.split.train_end - 1
        tables = [_by_origin(days, first, *model) for model in variances.items()]
        return Risk(
            forecasts=pl.concat(table.head(-1) for table in tables),
            metrics=pl.DataFrame(
                [(table["model"][0], *_score(table.head(-1))) for table in tables],
                _METRICS,
                orient="row",
            ),
            latest=pl.concat(table.tail(1) for table in tables).drop(
                "date", "log_return", "realized_variance"
            ),
            skipped=self.skipped,
            variance=variances[ENSEMBLE],
            lasting_variance=np.minimum(variances[ENSEMBLE], MAX_LASTING * ordinary),
        )

    def to_bytes(self) -> bytes:
        values = {"edges": self.split.edges, "scale": asdict(self.scale), "skipped": self.skipped}
        return pack(values, **self.params)

    @classmethod
    def from_bytes(cls, data: bytes) -> TrainedRisk:
        values, params = unpack(data)
        return cls(
            Split(tuple(values["edges"])), Scale(**values["scale"]), params, values["skipped"]
        )

    def _variances(self, days: Days, inputs: Inputs) -> dict[str, Floats]:
        members = {"ewma": ewma.predict(days)}
        if "garch" in self.params:
            members["garch"] = self._by_block(partial(garch.predict, days), "garch")
        members["har"] = self._by_block(partial(har.predict, inputs), "har")
        return members | {ENSEMBLE: ensemble.predict(days, members)}

    def _by_block(self, predict: Callable[[Floats], Floats], model: str) -> Floats:
        """Each origin's forecast from the last fit made by then."""
        first, *refits = self.params[model]
        variance = predict(first)
        for end, params in zip(self.split.edges[1:], refits, strict=True):
            variance[end - 1 :] = predict(params)[end - 1 :]
        return variance


def train_risk(bars: Bars, split: Split) -> TrainedRisk:
    """Fit before each block and at `split.fit_end`, or raise `Skip` if the bars allow no model."""
    scale = training_scale(bars[: split.train_end])
    days = measure(bars[: split.fit_end], scale)
    inputs = har_inputs(days)
    params = {"har": np.array([har.fit(days, inputs, end) for end in split.edges])}
    skipped = {}
    try:
        fits: list[Floats] = []
        for end in split.edges:
            fits.append(garch.fit(days, end, fits[-1] if fits else None))
        params["garch"] = np.array(fits)
    except Skip as skip:
        skipped["garch"] = str(skip)
    return TrainedRisk(split, scale, params, skipped)


def _by_origin(days: Days, first: int, model: str, variance: Floats) -> pl.DataFrame:
    """A model's forecasts from row `first` on. The last has no date or outcome yet."""
    quantile, shortfall = value_at_risk(days.traded(days.returns), variance, first)
    dates = pl.Series(days.bars.date[first:]).cast(pl.Date)
    return pl.DataFrame(
        {
            "model": pl.repeat(model, len(dates), eager=True),
            "date": dates.shift(-1),
            "origin_date": dates,
            "log_return": pl.Series(days.returns[first:]).shift(-1),
            "realized_variance": pl.Series(days.realized[first:]).shift(-1),
            "variance": variance[first:],
            "var_99": quantile,
            "es_99": shortfall,
        }
    )


def _score(forecasts: pl.DataFrame) -> tuple[float | None, ...]:
    ratios = (forecasts["realized_variance"] / forecasts["variance"]).to_numpy()
    ratios = ratios[ratios > 0]
    breaches = (forecasts["log_return"] < forecasts["var_99"]).to_numpy()
    return (
        len(breaches),
        float(np.mean(ratios - np.log(ratios) - 1)) if len(ratios) else None,
        float(breaches.mean()) if len(breaches) else None,
        kupiec(breaches),
        christoffersen(breaches),
    )
