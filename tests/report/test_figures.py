import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from stockcast_dagster.report import figures
from stockcast_dagster.report.sketch import extremes
from tests.prices import make_prices

DRAW = {
    "prices": figures.prices_figure,
    "forecast": lambda frame: figures.forecast_figure(frame, "naive"),
    "risk": figures.risk_figure,
}


def svg(markdown):
    encoded = re.fullmatch(r"!\[Figure\]\(data:image/svg\+xml;base64,([\w+/=]+)\)", markdown)[1]
    source = b64decode(encoded).decode()
    assert not re.search(r"\b(nan|inf)\b", source)
    return ElementTree.fromstring(source)


def words(markdown):
    return list(svg(markdown).itertext())


def series(values):
    close = pl.col("close")
    return (
        make_prices(max(len(values), 1))
        .head(len(values))
        .select("date", close=pl.Series(values, dtype=pl.Float64))
        .with_columns(
            split=pl.when(pl.int_range(pl.len()) < 0.75 * pl.len())
            .then(pl.lit("train"))
            .otherwise(pl.lit("test")),
            actual=close,
            forecast=close.shift(),
            lower_95=close * 0.9,
            upper_95=close * 1.1,
            log_return=close,
            var_99=close.shift(),
        )
    )


@pytest.mark.parametrize("name", DRAW)
@pytest.mark.parametrize(
    "values",
    [[], [5], [0, 0], [7] * 400, [-3, -1, 2], [None, None], [1e-9, 2e-9], [1, float("inf"), 2]],
)
def test_odd_series_draw(name, values):
    assert words(DRAW[name](series(values)))


@pytest.mark.parametrize("name", DRAW)
@pytest.mark.parametrize("bars", [320, 30_000])
def test_figures_stay_under_20_kb(name, bars):
    assert len(DRAW[name](series(np.random.default_rng(0).normal(size=bars)))) < 20_000


def test_thinning_keeps_the_ends_and_the_spikes():
    values = np.random.default_rng(0).normal(size=10_001)
    values[[17, 4_000, 9_999]] = 50, np.nan, -50
    rows = extremes(values)
    assert {0, 17, 9_999, 10_000} <= set(rows)
    assert 4_000 not in rows
    assert len(rows) < 330


def test_counts_cover_every_day_not_just_those_drawn():
    frame = series(np.random.default_rng(0).normal(size=4_000))
    assert "Test: 1,000 days" in words(figures.prices_figure(frame))
    breaches = len(frame.filter(pl.col("log_return") < pl.col("var_99")))
    assert f"Breaches: {breaches:,} in 3,999 days" in words(figures.risk_figure(frame))


def test_a_title_stays_text_and_missing_bounds_draw_no_band():
    frame = series([1, 2, 3]).with_columns(lower_95=None, upper_95=None)
    shown = words(figures.forecast_figure(frame, "<B>\"X'&](x)\x00"))
    assert "<B>\"X'&](x) " in shown
    assert "95% interval" not in shown


@pytest.mark.parametrize("orders", [1, 11, 21])
def test_the_aic_figure_names_the_chosen_order(orders):
    p, q = np.divmod(np.arange(orders**2), orders)
    frame = pl.DataFrame({"p": p, "d": 1, "q": q, "aic": p + q - 100.0, "chosen": p + q == 0})
    markdown = figures.aic_figure(frame)
    assert "AIC by order: ARIMA(0,1,0) is chosen, at -100.0" in words(markdown)
    assert len(markdown) < 20_000
    assert "Nothing to show" in words(figures.aic_figure(frame.clear()))
