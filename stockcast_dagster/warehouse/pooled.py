"""One test per model across tickers, which move together and so are not separate trials."""

import numpy as np
import polars as pl

from stockcast_dagster.evaluation.significance import edge, rivals
from stockcast_dagster.warehouse.store import Warehouse

# Losses are summed as whole numbers of this unit. Their sum then does not depend on the order in
# which threads add them, so the same forecasts always give the same p-value.
UNIT = 1e-15

DAILY_MEANS = f"""
WITH losses AS NOT MATERIALIZED (
    SELECT ticker, period, model, target, horizon, date,
        CASE WHEN forecast > 0 AND actual > 0
            THEN try_cast(ln(forecast / actual) ^ 2 / {UNIT} AS BIGINT) END AS loss
    FROM forecasts
), baselines AS (
    SELECT ticker, period, target, horizon, date,
        max(loss) FILTER (model = 'naive') AS naive,
        max(loss) FILTER (model = 'drift') AS drift,
        max(loss) FILTER (model = 'close_anchored') AS close_anchored
    FROM losses WHERE model IN ('naive', 'drift', 'close_anchored')
    GROUP BY ALL
)
SELECT period, model, target, horizon, date,
    sum(loss - naive) / count(loss - naive) AS naive,
    sum(loss - drift) / count(loss - drift) AS drift,
    sum(loss - close_anchored) / count(loss - close_anchored) AS close_anchored
FROM losses JOIN baselines USING (ticker, period, target, horizon, date)
WHERE loss IS NOT NULL AND model NOT IN ('naive', 'drift', 'close_anchored')
GROUP BY ALL ORDER BY ALL
"""
COLUMNS = pl.Schema(
    {
        **dict.fromkeys(("period", "model", "target"), pl.String),
        **dict.fromkeys(("horizon", "n"), pl.Int32),
        **dict.fromkeys(("p_value", "p_value_worse"), pl.Float64),
    }
)


def update_pooled_tests(warehouse: Warehouse) -> None:
    """Fill `pooled_tests` from each date's mean loss difference. If it is right, write nothing."""
    keys = COLUMNS.names()[:4]
    tests = []
    for key, days in warehouse.frame(DAILY_MEANS).group_by(keys, maintain_order=True):
        _, model, target, horizon = key
        excess = [np.asarray(days[rival].drop_nulls()) * UNIT for rival in rivals(model, target)]
        cell = dict(zip(keys, key, strict=True))
        tests.append(cell | {"n": len(excess[0])} | edge([*excess], horizon))
    warehouse.replace("pooled_tests", pl.DataFrame(tests, COLUMNS))
