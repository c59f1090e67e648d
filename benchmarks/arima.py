"""ARIMA's order search, against statsforecast's AutoARIMA.

    python -m benchmarks.arima [FOLDER] [--short N] [--long N]

It needs the dependency group `peers`. FOLDER holds CSV files with Date and Close columns. Without
it the prices are seeded random walks. Times are CPU seconds on one thread, without imports.

Both searches minimise AIC on log prices. Ours includes its ADF tests, and the peer is given the d
that they pick, since AICs of different d do not compare. statsmodels scores both choices.
"""

from __future__ import annotations

import argparse
import json
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from statsforecast.models import AutoARIMA
from statsmodels.tsa.arima.model import ARIMA
from threadpoolctl import threadpool_limits

from benchmarks.common import price_files, read_bars, table_head, timed
from stockcast_dagster.models.arima_fit import Order
from stockcast_dagster.models.arima_search import search
from stockcast_dagster.models.bars import Floats

YEAR = 252


class Race(NamedTuple):
    """Seconds taken by four searches of one series, and our AIC less the exhaustive search's."""

    to_five: float
    exhaustive: float
    to_ten: float
    stepwise: float
    aic_gap: float


def read_series(folder: Path | None) -> list[Floats]:
    if folder is None:
        return list(4 + np.random.default_rng(0).normal(0, 0.015, (8, 24 * YEAR)).cumsum(axis=1))
    return [np.log(read_bars(file)["close"].to_numpy()) for file in price_files(folder)]


def windows(series: list[Floats], length: int, count: int) -> list[Floats]:
    """Seeded windows, from each series in turn, that do not overlap."""
    rng = np.random.default_rng(0)
    starts = [rng.permutation(len(one) // length) * length for one in series]
    return [
        one[own[turn] : own[turn] + length]
        for turn in range(max(map(len, starts), default=0))
        for one, own in zip(series, starts, strict=True)
        if turn < len(own)
    ][:count]


def aic(series: Floats, order: Order, params: list[float], drift: bool) -> float:
    """statsmodels' AIC at these parameters and the variance that suits them best."""
    trend = [0] * order[1] + [1] if drift else "n"
    model = ARIMA(series, order=order, trend=trend)
    errors = model.filter([*params, np.diff(series).var()], cov_type="none")
    scale = np.mean(errors.standardized_forecasts_error[0, order[1] :] ** 2)
    return float(model.filter([*params, errors.params[-1] * scale], cov_type="none").aic)


def peer_aic(series: Floats, d: int, model: dict[str, Any]) -> float:
    p, q = model["arma"][:2]
    values = list(model["coef"].values())
    terms, trend = values[: p + q], values[p + q :]
    return aic(series, (p, d, q), [*trend, *terms], bool(trend))


def race(series: Floats) -> Race:
    found, to_five = timed(lambda: search(series, 5, 5).best)
    _, to_ten = timed(lambda: search(series, 10, 10))
    d = found.order[1]
    # The peer's default, max_order=5, would leave out every order with p + q above 5.
    whole_grid = AutoARIMA(d=d, ic="aic", seasonal=False, stepwise=False, max_order=10)
    peer, exhaustive = timed(lambda: whole_grid.fit(series).model_)
    _, stepwise = timed(lambda: AutoARIMA(d=d, ic="aic", seasonal=False).fit(series))
    gap = aic(series, found.order, list(found.params[:-1]), True) - peer_aic(series, d, peer)
    return Race(to_five, exhaustive, to_ten, stepwise, gap)


def speed_up(ours: Floats, theirs: Floats) -> str:
    ratios = theirs / ours
    return (
        f"{np.median(theirs):.2f} / {np.median(ours):.3f} s "
        f"| {np.median(ratios):.1f}x ({ratios.min():.1f} to {ratios.max():.1f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--short", type=int, default=40, help="how many one-year series")
    parser.add_argument("--long", type=int, default=8, help="how many twenty-year series")
    parser.add_argument("--json", type=Path, help="also write each race's figures here")
    options = parser.parse_args()
    series = read_series(options.folder)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    race(series[0][:100])  # Both sides finish their imports.
    header = [
        "series", "exhaustive / ours to 5", "speed-up (range)", "AIC at most 2 above",
        "AIC gap, median (worst)", "stepwise / ours to 10", "speed-up (range)",
    ]  # fmt: skip
    print(table_head(header))
    found = {}
    for label, years, count in (("1 year", 1, options.short), ("20 years", 20, options.long)):
        races = [race(window) for window in windows(series, years * YEAR, count)]
        if races:
            found[label] = races
            to_five, exhaustive, to_ten, stepwise, gaps = np.array(races).T
            print(
                f"| {label} | {speed_up(to_five, exhaustive)} "
                f"| {(gaps <= 2).sum()} of {len(gaps)} "
                f"| {np.median(gaps):+.1f} ({gaps.max():+.1f}) | {speed_up(to_ten, stepwise)} |",
                flush=True,
            )
    if options.json:
        options.json.write_text(json.dumps(found))


if __name__ == "__main__":
    main()
