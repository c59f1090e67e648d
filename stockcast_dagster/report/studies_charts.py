"""The studies' figures, as ECharts options."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.inputs import lagged
from stockcast_dagster.models.neural.design import Weights
from stockcast_dagster.studies.protocol import Sample, Trial

Option = dict[str, Any]
MOVING_AVERAGE_DAYS = 20
# Orders this far above the best AIC have next to no support, and share the palest colour.
AIC_SPAN = 20


def fields(sample: Sample, *names: str) -> Option:
    """Some of the bars' own prices."""
    return _lines(sample.bars.date, {name.title(): getattr(sample.bars, name) for name in names})


def moving_average(sample: Sample) -> Option:
    close = sample.bars.close
    mean = lagged(close, MOVING_AVERAGE_DAYS).mean(axis=1)
    return _lines(sample.bars.date, {"Close": close, f"{MOVING_AVERAGE_DAYS}-day mean": mean})


def series(sample: Sample) -> Option:
    tested = np.arange(len(sample.bars)) >= sample.train_end
    parts = {"Training": ~tested, "Test": tested}
    return _lines(
        sample.bars.date,
        {name: np.where(rows, sample.prices, np.nan) for name, rows in parts.items()},
    )


def differences(sample: Sample) -> Option:
    return _lines(sample.bars.date[1:], {"Change from the day before": np.diff(sample.prices)})


def forecasts(trial: Trial, shown: Sequence[str], hidden: Sequence[str] = ()) -> Option:
    """Models that share their test days, against the actual. The legend switches on the hidden."""
    runs = {model: trial.results[model].typical for model in (*shown, *hidden)}
    rows, sample = runs[shown[0]].rows, trial.sample
    option = _lines(
        sample.bars.date[rows],
        {"actual": sample.prices[rows], **{model: run.forecast for model, run in runs.items()}},
    )
    option["series"][0] |= {"color": "var(--ink)", "lineStyle": {"width": 1.8}}
    option["legend"] |= {"selected": dict.fromkeys(hidden, False)}
    return option


def aic_by_order(orders: Sequence[Mapping[str, Any]]) -> Option:
    """A heat map of AIC above the lowest, with the pick and the study's order marked."""
    best = min(order["aic"] for order in orders)
    cells = []
    for order in orders:
        cell: Option = {
            "name": "ARIMA({p},{d},{q}), AIC {aic:,.1f}".format(**order),
            "value": [order["q"], order["p"], round(order["aic"] - best, 1)],
        }
        if mark := "A" * order["chosen"] + "S" * order["published"]:
            cell["label"] = {"show": True, "formatter": mark, "color": "var(--ink)"}
            cell["label"] |= {"fontWeight": 700, "backgroundColor": "var(--card)", "padding": 3}
        cells.append(cell)
    axis = {"type": "category", "nameLocation": "middle", "axisLabel": {"interval": 0}}
    sizes = {side: max(order[side] for order in orders) + 1 for side in "pq"}
    return {
        "tooltip": {},
        "xAxis": axis | {"name": "q, MA terms", "nameGap": 24, "data": list(range(sizes["q"]))},
        "yAxis": axis | {"name": "p, AR terms", "nameGap": 26, "data": list(range(sizes["p"]))},
        "visualMap": {
            "min": 0,
            "max": AIC_SPAN,
            "text": [f"{AIC_SPAN} or more above", "Lowest AIC"],
            "orient": "horizontal",
            "top": 0,
            "left": "center",
            "itemHeight": 90,
            "itemWidth": 12,
            "inRange": {"color": ["var(--blue)", "var(--rule)"]},
            "outOfRange": {"color": "var(--rule)"},
        },
        "series": [
            {
                "name": "Above the lowest AIC",
                "type": "heatmap",
                "data": cells,
                "itemStyle": {"borderColor": "var(--card)", "borderWidth": 1},
            }
        ],
    }


def network(weights: Weights) -> Option:
    """A dense network. A line's colour is its weight's sign, and its width the weight's size."""
    kernels, biases = weights[::2], weights[1::2]
    layers = [[f"lag {k + 1}" for k in range(len(kernels[0]))]]
    layers += [[f"unit {n}.{k + 1}" for k in range(len(b))] for n, b in enumerate(biases[:-1], 1)]
    layers.append(["close"])
    nodes = []
    for depth, names in enumerate(layers):
        for place, name in enumerate(names):
            told = f"{name}: bias {biases[depth - 1][place]:.3g}" if depth else name
            node: Option = {
                "name": name,
                "value": [depth, (len(names) - 1) / 2 - place],
                "tooltip": {"formatter": told},
            }
            if depth in (0, len(kernels)):
                node["label"] = {"show": True, "position": "right" if depth else "left"}
            nodes.append(node)
    # Rprop drives a few weights very high, and they must not make the others invisible.
    full = np.quantile(np.abs(np.concatenate([kernel.ravel() for kernel in kernels])), 0.95) or 1
    links = []
    for depth, kernel in enumerate(kernels):
        for (source, target), weight in np.ndenumerate(kernel):
            size = min(float(abs(weight) / full), 1)
            links.append(
                {
                    "source": layers[depth][source],
                    "target": layers[depth + 1][target],
                    "value": float(f"{weight:.3g}"),
                    "lineStyle": {
                        "color": "var(--blue)" if weight > 0 else "var(--orange)",
                        "width": round(0.4 + 1.8 * size, 1),
                        "opacity": round(0.25 + 0.65 * size, 2),
                    },
                }
            )
    graph = {
        "type": "graph",
        "coordinateSystem": "cartesian2d",
        "symbolSize": 9,
        "itemStyle": {"color": "var(--ink)"},
        "label": {"color": "var(--muted)"},
        "emphasis": {"focus": "adjacency"},
        "data": nodes,
        "links": links,
    }
    hidden = {"type": "value", "show": False, "min": "dataMin", "max": "dataMax"}
    return {
        "tooltip": {},
        "grid": {"left": 44, "right": 44, "top": 10, "bottom": 10},
        "xAxis": hidden,
        "yAxis": hidden,
        "series": [graph],
    }


def _lines(dates: Any, lines: Mapping[str, Floats]) -> Option:
    columns = [
        [float(f"{value:.6g}") if np.isfinite(value) else None for value in values.tolist()]
        for values in lines.values()
    ]
    return {
        "tooltip": {"trigger": "axis"},
        "legend": {
            "type": "scroll",
            "textStyle": {"lineHeight": 16},
            "pageTextStyle": {"color": "var(--muted)"},
            "pageIconColor": "var(--ink)",
            "pageIconInactiveColor": "var(--faint)",
            "inactiveColor": "var(--faint)",
        },
        "dataset": {
            "dimensions": [{"name": "date", "type": "time"}, *lines],
            "source": list(zip(dates.astype(str).tolist(), *columns, strict=True)),
            "sourceHeader": False,
        },
        "xAxis": {"type": "time"},
        "yAxis": {"scale": True},
        "series": [
            {
                "name": name,
                "type": "line",
                "encode": {"x": "date", "y": name},
                "symbol": "none",
                "lineStyle": {"width": 1.3},
            }
            for name in lines
        ],
    }
