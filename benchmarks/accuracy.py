"""Each model's `relative_rmse`: on the prices of a home, and on a planted pattern.

    python -m benchmarks.accuracy HOME
    python -m benchmarks.accuracy --planted ar_rf svr

The first reads the published `metrics`. The second shows that a model does not stay near 1 on real
prices by copying the baseline. The exit status is 1 if a figure is over its limit.
"""

from __future__ import annotations

import argparse
from time import process_time

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks.common import table
from stockcast_dagster.errors import InputError, Skip
from stockcast_dagster.evaluation.walk_forward import walk_forward
from stockcast_dagster.home import Home
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.contract import Model
from stockcast_dagster.models.registry import ENSEMBLE, build_models
from stockcast_dagster.periods import Split
from stockcast_dagster.settings import Settings, load_settings
from stockcast_dagster.warehouse.reading import read_published

SERIES, BARS, AUTOCORRELATION, PLANTED_LIMIT = 20, 3000, 0.3, 0.975
SCORES = """
    select model, period, median(relative_rmse), max(relative_rmse), count(relative_rmse)
    from metrics
    where target = ? and horizon = ? and relative_rmse is not null
    group by all
    order by model, period
"""


def limits(model: str, period: str) -> tuple[float, float]:
    """The highest median and the highest single `relative_rmse` that a model should reach."""
    if (model, period) == ("arima", "covid"):
        return 1.15, 1.5
    return 1.005 if model == ENSEMBLE else 1.02, 1.25


def published_scores(home: Home, target: str, horizon: int) -> bool:
    with read_published(home) as published:
        scores = published.rows(SCORES, [target, horizon])
    if not scores:
        raise InputError(f"{home.root} has no scores for the {target} at horizon {horizon}.")
    grid: dict[str, dict[str, str]] = {}
    met = True
    for model, period, median, highest, tickers in scores:
        within = bool((np.array([median, highest]) <= limits(model, period)).all())
        cell = f"{median:.3f} / {highest:.3f} ({tickers})"
        grid.setdefault(model, {})[period] = cell if within else f"**{cell}**"
        met &= within
    periods = sorted({period for cells in grid.values() for period in cells})
    print(
        f"Median / maximum (tickers) for the {target} at horizon {horizon}. Bold: over a limit.\n"
    )
    rows = ([model, *(cells.get(each, "") for each in periods)] for model, cells in grid.items())
    print(table(["model", *periods], rows))
    return met


def planted_bars(seed: int) -> Bars:
    """Gaussian returns with a lag-one autocorrelation. The other fields add only noise."""
    random = np.random.default_rng(seed)
    returns = lfilter([1], [1, -AUTOCORRELATION], random.normal(0, 0.01, BARS))
    close = 100 * np.exp(np.cumsum(returns))
    open_ = np.r_[100, close[:-1]] * random.lognormal(0, 0.003, BARS)
    columns = {
        "date": np.busday_offset(np.datetime64("2001-01-01"), np.arange(BARS)),
        "open": open_,
        "high": np.maximum(open_, close) * np.exp(random.exponential(0.004, BARS)),
        "low": np.minimum(open_, close) / np.exp(random.exponential(0.004, BARS)),
        "close": close,
        "volume": random.lognormal(14, 0.3, BARS),
    }
    return Bars.from_frame(pl.DataFrame(columns))


def planted_score(model: Model, bars: Bars, settings: Settings) -> tuple[float, float]:
    """The `relative_rmse` of a walk forward, and its CPU seconds."""
    split = Split.even(int(BARS * settings.train_fraction), BARS, settings.folds)
    started = process_time()
    trained = walk_forward(model, bars, split, "close", [1], settings.seed)[1]
    if isinstance(trained, Skip):
        raise trained
    known = np.log(bars.close[split.train_end - 1 :])
    errors = np.log(trained.backtest) - known[1:]
    return float(np.linalg.norm(errors) / np.linalg.norm(np.diff(known))), process_time() - started


def planted_scores(names: list[str], settings: Settings) -> bool:
    models = build_models(settings.model_copy(update={"models": names}))
    series = [planted_bars(seed) for seed in range(SERIES)]
    rows, met = [], True
    for name in names:
        if name not in models or "close" not in models[name].targets:
            raise InputError(f"{name} does not forecast the close by itself.")
        scores, seconds = np.transpose([planted_score(models[name], b, settings) for b in series])
        within = bool(np.median(scores) <= PLANTED_LIMIT)
        median = f"{np.median(scores):.3f}" if within else f"**{np.median(scores):.3f}**"
        rows.append([name, median, f"{scores.max():.3f}", f"{np.median(seconds):.2f}"])
        met &= within
    print(
        f"{SERIES} series of {BARS:,} returns with an autocorrelation of {AUTOCORRELATION}. A "
        f"perfect model expects {np.sqrt(1 - AUTOCORRELATION**2):.3f}. "
        f"Bold: over {PLANTED_LIMIT}.\n"
    )
    print(table(["model", "median", "maximum", "CPU seconds a series"], rows))
    return met


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("home", nargs="?", type=Home, help="also gives --planted its settings")
    parser.add_argument("--target", default="close")
    parser.add_argument("--horizon", type=int, default=1)
    parser.add_argument("--planted", nargs="+", metavar="MODEL")
    args = parser.parse_args()
    try:
        if args.planted:
            settings = load_settings(args.home) if args.home else Settings()
            return not planted_scores(args.planted, settings)
        return not published_scores(args.home or Home(), args.target, args.horizon)
    except (InputError, Skip) as error:
        parser.error(str(error))


if __name__ == "__main__":
    raise SystemExit(main())
