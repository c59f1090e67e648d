import datetime as dt
import re

import polars as pl

from benchmarks.queries import PAGE, questions
from stockcast_dagster.warehouse.pooled import update_pooled_tests
from stockcast_dagster.warehouse.sql_models import build_views, load_sql_models, run_sql_tests
from tests.prices import make_prices
from tests.sql.homes import insert, store


def test_each_question_gets_an_answer(warehouse):
    prices = make_prices(700, autocorrelation=0.5)
    scores = store(warehouse, "AAPL", prices, ["whole", "pre_covid", "covid_crash"])
    update_pooled_tests(warehouse)
    last = prices["date"][-1]
    live = scores.latest.with_columns(
        ticker=pl.lit("AAPL"), period=pl.lit("whole"), date=last + dt.timedelta(1)
    )
    warehouse.insert("next_forecasts", live)
    warehouse.insert("issued_forecasts", live)
    insert(warehouse, "next_risk", [{"ticker": "AAPL", "model": "vol_ensemble", "var_99": -0.03}])
    insert(warehouse, "price_issues", [{"ticker": "AAPL", "date": last, "action": "flagged"}])
    assert len(questions()) == 10
    assert [question for question, query in questions().items() if not warehouse.rows(query)] == []


def test_the_example_files_work(warehouse):
    examples = re.findall(r"```sql\n(-- (sql/\S+\.sql):.*?)```", PAGE.read_text(), re.S)
    assert len(examples) == 2
    for text, name in examples:
        (warehouse.home.root / name).parent.mkdir(exist_ok=True)
        (warehouse.home.root / name).write_text(text)
    models = load_sql_models(warehouse.home)
    assert build_views(warehouse, models) == {}
    assert "lead" in warehouse.frame("FROM near_misses").columns
    [result] = [r for r in run_sql_tests(warehouse, models) if r.name == "intervals_hold"]
    assert (result.passed, result.warn_only, result.subject) == (True, True, "leaderboard")
