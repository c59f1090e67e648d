"""How often the verdicts find an edge where there is none, and where one is planted.

Each row is a home of its own: seeded series go through the walk forward, the scoring and the
`leaderboard` view, with the default settings of each model, in the period `whole`.
"""

from collections.abc import Callable, Iterable
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.signal import lfilter

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.scoring import score_partition
from stockcast_dagster.evaluation.walk_forward import walk_forward
from stockcast_dagster.home import Home
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.registry import build_models
from stockcast_dagster.periods import split_period
from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse.pooled import update_pooled_tests
from stockcast_dagster.warehouse.sql_models import build_views, load_sql_models
from stockcast_dagster.warehouse.store import open_warehouse

SERIES, BARS, VOLATILITY = 200, 3000, 0.015
SETTINGS = Settings(models=["naive", "drift", "arima", "decision_tree"])
SHARES = """
SELECT
    count(DISTINCT ticker) FILTER (p_value <= 0.05) / count(DISTINCT ticker),
    count(DISTINCT ticker) FILTER (verdict = 'beats_baseline') / count(DISTINCT ticker),
    count(*) FILTER (verdict = 'beats_baseline' AND model = 'arima') / count(DISTINCT ticker),
    (SELECT verdict FROM model_summary WHERE model = 'arima')
FROM leaderboard
"""


def gaussian(rng: np.random.Generator) -> Floats:
    return rng.normal(0, VOLATILITY, BARS)


def garch_t(rng: np.random.Generator) -> Floats:
    """GARCH(1,1) with alpha 0.08, beta 0.9 and Student's t shocks of 5 degrees of freedom."""
    shocks, variance = rng.standard_t(5, BARS) * np.sqrt(3 / 5), 1.0
    for day in range(BARS):
        shocks[day] *= np.sqrt(variance)
        variance = 0.02 + 0.08 * shocks[day] ** 2 + 0.9 * variance
    return VOLATILITY * shocks


def random_walks(rng: np.random.Generator) -> Iterable[Floats]:
    """Every second one drifts by 13% a year and owes half its variance to a common factor."""
    market = garch_t(rng)
    for number in range(SERIES):
        own = garch_t(rng)
        yield 0.0005 + (market + own) / np.sqrt(2) if number % 2 else own


def planted(
    shocks: Callable[[np.random.Generator], Floats], rng: np.random.Generator
) -> Iterable[Floats]:
    return (lfilter([1], [1, -0.3], shocks(rng)) for _ in range(SERIES))


def as_bars(returns: Floats, rng: np.random.Generator) -> Bars:
    """Bars whose open, high, low and volume say nothing of later days."""
    close = 100 * np.exp(np.cumsum(returns))
    opening = close * np.exp(-0.8 * returns + rng.normal(0, VOLATILITY / 4, BARS))
    up, down = np.exp(np.abs(rng.normal(0, VOLATILITY / 2, (2, BARS))))
    high, low = np.maximum(opening, close) * up, np.minimum(opening, close) / down
    dates = np.busday_offset("2012-01-02", np.arange(BARS))
    return Bars(dates, opening, high, low, close, rng.lognormal(14, 0.3, BARS))


def judge(series: Iterable[Floats], rng: np.random.Generator) -> str:
    models = build_models(SETTINGS)
    with TemporaryDirectory() as folder, open_warehouse(Home(folder)) as warehouse:
        for number, returns in enumerate(series):
            bars = as_bars(returns, rng)
            period = SETTINGS.periods["whole"]
            split = split_period(
                bars.date.tolist(), period, SETTINGS.train_fraction, SETTINGS.folds
            )
            points = {}
            for name, model in models.items():
                trained = walk_forward(model, bars, split, "close", [1], SETTINGS.seed)[1]
                if isinstance(trained, Skip):
                    raise trained
                points[name, "close", 1] = trained.forecast(bars)
            scores = score_partition(bars, split, points, risk=None)
            keys = {"ticker": pl.lit(f"S{number}"), "period": pl.lit("whole")}
            warehouse.insert("forecasts", scores.forecasts.with_columns(**keys))
            warehouse.insert("metrics", scores.metrics.with_columns(**keys))
        update_pooled_tests(warehouse)
        build_views(warehouse, load_sql_models(warehouse.home))
        [(*shares, pooled)] = warehouse.rows(SHARES)
    return " | ".join([*(f"{share:.1%}" for share in shares), f"`{pooled}`"])


def main() -> None:
    rng = np.random.default_rng(0)
    homes = {
        "random walks": random_walks(rng),
        "autocorrelation 0.3, Gaussian": planted(gaussian, rng),
        "autocorrelation 0.3, GARCH-t(5)": planted(garch_t, rng),
    }
    print("| series | any raw p <= 0.05 | any `beats_baseline` | `arima` does | `arima` pooled |")
    print("|---|---|---|---|---|")
    for name, series in homes.items():
        print(f"| {name} | {judge(series, rng)} |", flush=True)


if __name__ == "__main__":
    main()
