"""How the documented queries and the SQL steps of a refresh scale, on 500 synthetic tickers.

Each is timed in CPU seconds, as a ratio to a count over `forecasts` grouped by model.
"""

import re
import resource
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from benchmarks.common import timed
from stockcast_dagster.home import Home
from stockcast_dagster.settings import DEFAULT_MODELS
from stockcast_dagster.warehouse.pooled import update_pooled_tests
from stockcast_dagster.warehouse.sql_models import build_views, load_sql_models, run_sql_tests
from stockcast_dagster.warehouse.store import Warehouse, open_warehouse

TICKERS = 500
PAGE = Path(__file__).parents[1] / "docs" / "sql.md"
PEER = "SELECT model, count(*) FROM forecasts GROUP BY model"

# As many rows as the default settings give each ticker of the sample, and 60 days of ledger.
FILL = f"""
CREATE TEMP TABLE names AS SELECT unnest({DEFAULT_MODELS}) AS model;
CREATE TEMP TABLE spans AS FROM (VALUES
    ('pre_covid', 0, 1350, 1800), ('covid', 1800, 2081, 2175),
    ('covid_crash', 0, 1795, 1887), ('whole', 0, 2025, 2700)
) AS spans(period, first, test, stop);
CREATE TEMP TABLE bars AS
SELECT CASE k WHEN 0 THEN 'AAPL' ELSE 'T' || k END AS ticker, day,
    DATE '2013-01-01' + day::INTEGER AS date, 100 + random() AS close
FROM range({TICKERS}) AS tickers(k), range(2700) AS days(day) ORDER BY ticker, day;
INSERT INTO run_settings (cost_bps) VALUES (5);
INSERT INTO prices BY NAME SELECT * EXCLUDE day, 100.5 AS open, close AS adj_close FROM bars;
INSERT INTO price_issues BY NAME
SELECT ticker, date, 'flagged' AS action FROM bars WHERE random() < 0.001;
INSERT INTO period_prices BY NAME
SELECT ticker, period, date, close FROM bars JOIN spans ON day >= first AND day < stop ORDER BY ALL;
INSERT INTO forecasts BY NAME
SELECT ticker, period, model, 'close' AS target, 1 AS horizon, date, date - 1 AS origin_date,
    100.5 AS origin_close, close AS actual, 100 + random() AS forecast,
    99 AS lower_95, 100 AS lower_80, 101 AS upper_80, 102 AS upper_95
FROM bars JOIN spans ON day >= test AND day < stop, names ORDER BY ticker, period, model, date;
INSERT INTO metrics BY NAME
SELECT ticker, period, model, target, horizon, count(*) AS n, 0.9 + random() / 5 AS relative_rmse,
    random() AS p_value, random() AS p_value_worse, random() AS mape, 0.95 AS coverage_95
FROM forecasts GROUP BY ticker, period, model, target, horizon;
INSERT INTO issued_forecasts BY NAME
SELECT * EXCLUDE (actual, fold), origin_date AS issued_at, date AS opens_at,
    [{{'date': origin_date - k::INTEGER, 'close': 100.5}} FOR k IN range(5)] AS basis
FROM forecasts WHERE period = 'whole' AND date >= DATE '2013-01-01' + 2640 ORDER BY date, ticker;
INSERT INTO next_forecasts BY NAME
SELECT * EXCLUDE (issued_at, opens_at, basis, fingerprint) FROM issued_forecasts
WHERE date = DATE '2013-01-01' + 2699;
INSERT INTO next_risk BY NAME
SELECT ticker, 'vol_ensemble' AS model, date, 1e-4 AS variance, -random() AS var_99
FROM bars WHERE day = 2699;
CHECKPOINT
"""


def questions() -> dict[str, str]:
    """The documented questions and their queries."""
    return dict(
        re.findall(r"^### (\d+\. [^\n]+)\n.*?```sql\n(.*?)```", PAGE.read_text(), re.S | re.M)
    )


def cpu_seconds(work: Callable[[], object], clock: Callable[[], float] = process_time) -> float:
    """The least of three runs."""
    return min(timed(work, clock)[1] for _ in range(3))


def time_queries(warehouse: Warehouse) -> None:
    models = load_sql_models(warehouse.home)
    build_views(warehouse, models)
    queries = {"`leaderboard`, every row": "FROM leaderboard", **questions()}
    work = {name: partial(warehouse.frame, query) for name, query in queries.items()}
    refresh = {
        "refresh: pooled tests": partial(update_pooled_tests, warehouse),
        "refresh: SQL tests": partial(run_sql_tests, warehouse, models),
    }
    peer = cpu_seconds(partial(warehouse.frame, PEER))
    print(f"| work | CPU seconds | ratio |\n|---|---|---|\n| the count | {peer:.3f} | 1 |")
    for name, step in (work | refresh).items():
        seconds = cpu_seconds(step)
        print(f"| {name} | {seconds:.3f} | {seconds / peer:.1f} |")


def time_start(home: Home) -> None:
    def children() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [Path(sys.executable).with_name("stockcast"), "sql", "select 1", "--home", home.root]
    ours, peer = (
        cpu_seconds(partial(subprocess.run, line, check=True, capture_output=True), children)
        for line in (command, [sys.executable, "-c", "import duckdb"])
    )
    print(f"| `stockcast sql`, against importing duckdb | {ours:.3f} | {ours / peer:.1f} |")


def main() -> None:
    with TemporaryDirectory() as folder, open_warehouse(Home(folder)) as warehouse:
        warehouse.execute(FILL)
        time_queries(warehouse)
        warehouse.publish()
        time_start(warehouse.home)


if __name__ == "__main__":
    main()
