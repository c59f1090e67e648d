"""Intervals, volatility, value at risk and the range model, against the usual methods.

    python -m benchmarks.risk FOLDER [--defaults] [--closes-only] [--crisis START END]
                                     [--without TICKER ...]

FOLDER holds price files. Figures are means over the tickers of each ticker's figure or ratio.
`--defaults` also runs the default models in every default period, for their coverage and time.
"""

from __future__ import annotations

import argparse
import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import process_time

import numpy as np
import polars as pl
from arch import arch_model
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks.common import price_files, table_head, table_row
from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.intervals import interval_bounds
from stockcast_dagster.evaluation.risk import ENSEMBLE, Risk, train_risk
from stockcast_dagster.evaluation.scoring import score_partition
from stockcast_dagster.evaluation.tasks import run_model
from stockcast_dagster.ingest.calendars import calendar_for
from stockcast_dagster.ingest.cleaning.clean import clean
from stockcast_dagster.ingest.files.reader import read_prices
from stockcast_dagster.ingest.history import BAR, as_frame, by_ticker
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.baselines import CloseAnchored, Naive
from stockcast_dagster.models.contract import Model
from stockcast_dagster.models.ensemble import combine
from stockcast_dagster.models.range import Range
from stockcast_dagster.models.registry import build_models
from stockcast_dagster.periods import DEFAULT_PERIODS, Period, Split, split_period
from stockcast_dagster.settings import Settings, Target, TickerSettings

SETTINGS = Settings()
CONFORMAL_DAYS = 500
# A figure's name and value for one ticker. Names with COUNT are summed, and others averaged.
Figures = Iterator[tuple[str, float]]
COUNT = "Tickers"


def read_folder(folder: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    for path in price_files(folder):
        for ticker, raw in by_ticker(read_prices(path).bars).items():
            calendar = calendar_for(ticker, dates=raw["date"])
            yield ticker, as_frame([(ticker, clean(raw, TickerSettings(), calendar).bars)], BAR)


def cut(prices: pl.DataFrame, period: Period) -> tuple[Bars, Split]:
    dates = prices["date"].to_list()
    rows = period.rows(dates)
    split = split_period(dates[rows], period, SETTINGS.train_fraction, SETTINGS.folds)
    return Bars.from_frame(prices[rows]), split


def forecast(model: Model, bars: Bars, split: Split, target: Target = "close") -> Floats:
    outcome = run_model(model, bars, split, target, SETTINGS.seed, {1: None}, trusted=True)[1]
    if outcome.points is None:
        raise (Skip if outcome.status == "skipped" else RuntimeError)(outcome.reason)
    return outcome.points


def split_conformal(returns: Floats, split: Split) -> Floats:
    """95% bounds on log returns, calibrated once on the last training days."""
    width = np.quantile(np.abs(returns[: split.train_end - 1][-CONFORMAL_DAYS:]), 0.95)
    return np.array([[-width], [width]])


def garch_t(returns: Floats, split: Split) -> Floats:
    """95% bounds on log returns from `arch` alone, refitted when Stockcast's models are."""
    model, blocks = arch_model(100 * returns, dist="t", rescale=False), []
    for origins in [*split.blocks, range(split.fit_end - 1, len(returns))]:
        if origins:
            params = model.fit(last_obs=origins.start, disp="off").params
            volatility = model.fix(params).conditional_volatility[origins]
            nu = params["nu"]
            quantiles = stats.t.ppf([[0.025], [0.975]], nu) * np.sqrt(1 - 2 / nu)
            blocks.append((params["mu"] + quantiles * volatility) / 100)
    return np.hstack(blocks)


def interval_score(bounds: Floats, actual: Floats) -> float:
    """Winkler's score at 95%: the width, plus 40 times any miss."""
    lower, upper = bounds
    return np.mean(upper - lower + 40 * np.maximum(np.maximum(lower - actual, actual - upper), 0))


def percent_inside(bounds: Floats, actual: Floats) -> float:
    return 100 * np.mean((bounds[0] <= actual) & (actual <= bounds[1]))


def naive_bounds(bars: Bars, split: Split, risk: Risk, horizon: int, level: int) -> Floats:
    """`naive`'s bounds as log returns, for the origins that have an outcome."""
    last = bars.close[split.train_end - 1 :]
    bounds = interval_bounds(bars, split, "close", horizon, last, risk)
    return np.log(np.array([bounds[f"lower_{level}"], bounds[f"upper_{level}"]]) / last)[
        :, :-horizon
    ]


def interval_figures(bars: Bars, split: Split, risk: Risk) -> Figures:
    returns = np.diff(np.log(bars.close))
    logs = np.log(bars.close[split.train_end - 1 :])
    for level, horizon in ((80, 1), (95, 1), (95, 5), (95, 20)):
        if len(logs) > horizon:
            bounds, came = naive_bounds(bars, split, risk, horizon, level), logs[horizon:]
            inside = percent_inside(bounds, came - logs[:-horizon])
            yield f"{level}% coverage at horizon {horizon}, %", inside
    ours = interval_score(naive_bounds(bars, split, risk, 1, 95), np.diff(logs))
    for name, peer in (("split conformal", split_conformal), ("GARCH-t", garch_t)):
        bounds = peer(returns, split)
        yield f"95% coverage of {name}, %", percent_inside(bounds, np.diff(logs))
        yield f"95% interval score over {name}'s", ours / interval_score(bounds, np.diff(logs))


def volatility_figures(risk: Risk) -> Figures:
    scores = risk.metrics.rows_by_key("model", named=True, unique=True)
    variance, squared = pl.col("variance"), pl.col("log_return") ** 2
    loss = risk.forecasts.group_by("model").agg((variance.log() + squared / variance).mean())
    losses, ours = dict(loss.rows()), scores[ENSEMBLE]
    if "garch" in scores:
        yield "`qlike` over `garch`'s", ours["qlike"] / scores["garch"]["qlike"]
        yield "Mean of log(h) + r²/h, less `garch`'s", losses[ENSEMBLE] - losses["garch"]
    yield "99% value at risk breached, % of days", 100 * ours["breach_rate"]
    for test in ("kupiec", "christoffersen"):
        p_value = ours[f"{test}_p"]
        yield f"{COUNT} that {test.title()} rejects at 5%", p_value is not None and p_value < 0.05


def range_figures(bars: Bars, split: Split) -> Figures:
    for target in ("high", "low"):
        with suppress(Skip):
            actual = getattr(bars, target)[split.train_end :]
            ours, naive, anchored = (
                np.sqrt(np.nanmean((forecast(model, bars, split, target)[:-1] - actual) ** 2))
                for model in (Range(), Naive(), CloseAnchored())
            )
            yield f"`range` RMSE on the {target} over `naive`'s", ours / naive
            yield f"`range` RMSE on the {target} over `close_anchored`'s", ours / anchored


def default_figures(bars: Bars, split: Split, seconds: dict[str, float]) -> Figures:
    """Each default model's coverage. Adds the CPU time of the models and of risk to `seconds`."""
    started, points = process_time(), {}
    for name, model in build_models(SETTINGS).items():
        with suppress(Skip):
            points[name] = forecast(model, bars, split)
    points["ensemble"] = combine(list(points.values()))
    modelled = process_time()
    risk = train_risk(bars, split).forecast(bars)
    for prices in points.values():
        interval_bounds(bars, split, "close", 1, prices, risk)
    seconds["models"] += modelled - started
    seconds["risk"] += process_time() - modelled
    cells = {(name, "close", 1): prices for name, prices in points.items()}
    metrics = score_partition(bars, split, cells, risk).metrics
    for name, coverage in metrics.select("model", "coverage_95").rows():
        yield f"95% coverage of `{name}`, %", 100 * coverage


def figures(bars: Bars, split: Split) -> Figures:
    risk = train_risk(bars, split).forecast(bars)
    yield COUNT, 1
    yield from interval_figures(bars, split, risk)
    yield from volatility_figures(risk)
    yield from range_figures(bars, split)


def print_table(results: dict[str, dict[str, list[float]]], periods: list[str]) -> None:
    print(table_head(["Figure", *periods]))
    for name, by_period in results.items():
        summary, digits = (np.sum, 0) if name.startswith(COUNT) else (np.mean, 3)
        digits = 2 if ", %" in name else digits
        cells = (f"{summary(by_period[p]):.{digits}f}" if p in by_period else "" for p in periods)
        print(table_row([name, *cells]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--defaults", action="store_true", help="also run the default models")
    parser.add_argument("--crisis", nargs=2, type=dt.date.fromisoformat, metavar=("START", "END"))
    parser.add_argument("--without", nargs="+", default=[], metavar="TICKER")
    parser.add_argument("--closes-only", action="store_true", help="ignore all other fields")
    args = parser.parse_args()
    periods = {name: DEFAULT_PERIODS[name] for name in ("whole", "covid_crash")}
    if args.crisis:
        periods["crisis"] = Period(test_start=args.crisis[0], end=args.crisis[1])
    timed = DEFAULT_PERIODS if args.defaults else {}

    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    seconds: dict[str, float] = defaultdict(float)
    for ticker, prices in read_folder(args.folder):
        if ticker in args.without:
            continue
        for name, period in (periods | timed).items():
            with suppress(Skip):
                bars, split = cut(
                    prices.select("date", "close") if args.closes_only else prices, period
                )
                found = list(figures(bars, split)) if name in periods else []
                if name in timed:
                    found += default_figures(bars, split, seconds)
                for figure, value in found:
                    results[figure][name].append(value)
    if not results:
        parser.error(f"{args.folder} has no CSV file with enough prices")
    print_table(results, list(periods))
    if timed:
        print(
            f"\nRisk and intervals take {seconds['risk']:.1f} CPU seconds and the default models "
            f"{seconds['models']:.1f}, so they add {seconds['risk'] / seconds['models']:.1%}."
        )


if __name__ == "__main__":
    # As in a worker. Idle BLAS threads would count as CPU time.
    with threadpool_limits(1):
        main()
