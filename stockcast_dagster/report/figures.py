"""The figures in the Dagster UI. Each is a Markdown image of under 20 KB."""

import numpy as np
import polars as pl

from stockcast_dagster.report.sketch import (
    BLUE,
    BOTTOM,
    INK,
    LEFT,
    MUTED,
    ORANGE,
    PALE_BLUE,
    RIGHT,
    TOP,
    Timeline,
    Values,
    image,
    text,
)

# Within 2 of the lowest AIC is a tie, and beyond 10 an order has almost no support.
AIC_STEPS = (2, 4, 10)
AIC_SHADES = (
    ("Within 2 of the lowest", BLUE),
    ("2 to 4", "#6aaed6"),
    ("4 to 10", PALE_BLUE),
    ("More", "#eef1f4"),
)


def prices_figure(frame: pl.DataFrame) -> str:
    """The closes of a period. Columns: date, close, split."""
    title = "Closes, split into training and test days"
    if frame.is_empty():
        return image(title, [])
    chart, (close,) = _timeline(frame, "close")
    test = frame.sort("date")["split"].eq_missing("test").to_numpy()
    marks = [
        chart.axes(),
        chart.line(np.where(test, np.nan, close), MUTED),
        chart.line(np.where(test, close, np.nan), BLUE),
    ]
    if test.any():
        cut = chart.x[test.argmax()]
        marks.append(f'<path d="M{cut:.0f} {TOP}V{BOTTOM}" stroke="{INK}" stroke-dasharray="3"/>')
    legend = [(f"Training: {(~test).sum():,} days", MUTED), (f"Test: {test.sum():,} days", BLUE)]
    return image(title, marks, legend)


def forecast_figure(frame: pl.DataFrame, title: str) -> str:
    """One model's forecasts. Columns: date, actual, forecast, lower_95, upper_95."""
    if frame.is_empty():
        return image(title, [])
    chart, (actual, forecast, lower, upper) = _timeline(
        frame, "actual", "forecast", "lower_95", "upper_95"
    )
    band = chart.band(lower, upper, PALE_BLUE)
    marks = [chart.axes(), band, chart.line(forecast, ORANGE), chart.line(actual, INK, 1)]
    legend = [("Actual", INK), ("Forecast", ORANGE)]
    return image(title, marks, [*legend, ("95% interval", PALE_BLUE)] if band else legend)


def risk_figure(frame: pl.DataFrame) -> str:
    """One volatility model's value at risk. Columns: date, log_return, var_99."""
    title = "Daily log returns against the 99% value at risk"
    if frame.is_empty():
        return image(title, [])
    chart, (returns, limit) = _timeline(frame, "log_return", "var_99")
    breached = returns < limit
    marks = [
        chart.axes(".1%"),
        chart.line(returns, "#98a2b0", 0.8),
        chart.line(limit, BLUE),
        chart.dots(np.where(breached, returns, np.nan), ORANGE),
    ]
    count = f"Breaches: {breached.sum():,} in {np.isfinite(returns - limit).sum():,} days"
    return image(title, marks, [("Return", "#98a2b0"), ("Value at risk", BLUE), (count, ORANGE)])


def aic_figure(frame: pl.DataFrame) -> str:
    """One search over ARIMA's orders. Columns: p, d, q, aic, chosen."""
    if frame.is_empty() or (scored := frame.filter(pl.col("aic").is_finite())).is_empty():
        return image("AIC by order", [])
    p, q, aic = (scored[name].to_numpy() for name in ("p", "q", "aic"))
    columns, rows = int(q.max()) + 1, int(p.max()) + 1
    width, height = (RIGHT - LEFT) // columns, max((BOTTOM - TOP) // rows, 2)
    shades = np.searchsorted(AIC_STEPS, aic - aic.min())

    def cell(p: int, q: int) -> str:
        return f"M{LEFT + q * width} {TOP + p * height}h{width - 1}v{height - 1}h{1 - width}z"

    marks = []
    for shade, (_, colour) in enumerate(AIC_SHADES):
        cells = "".join(map(cell, p[shades == shade], q[shades == shade]))
        marks.append(f'<path d="{cells}" fill="{colour}"/>')
    for k in range(0, rows, 1 + rows // 13):
        marks.append(text(LEFT - 6, TOP + (k + 0.5) * height + 4, f"p = {k}", "end"))
    for k in range(0, columns, 1 + columns // 13):
        marks.append(text(LEFT + (k + 0.5) * width, TOP + rows * height + 15, f"q = {k}", "middle"))
    title = "AIC by order"
    for best in scored.filter("chosen").head(1).iter_rows(named=True):
        outline = cell(best["p"], best["q"])
        marks.append(f'<path d="{outline}" fill="none" stroke="{ORANGE}" stroke-width="3"/>')
        title += f": ARIMA({best['p']},{best['d']},{best['q']}) is chosen, at {best['aic']:,.1f}"
    return image(title, marks, [*AIC_SHADES, ("Chosen", ORANGE)])


def _timeline(frame: pl.DataFrame, *names: str) -> tuple[Timeline, list[Values]]:
    ordered = frame.sort("date")
    series = [ordered[name].cast(pl.Float64).to_numpy() for name in names]
    return Timeline(ordered["date"].cast(pl.Date).to_physical().to_numpy(), series), series
