"""The published protocols' parts, and the rules that judge a claim."""

import datetime as dt
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor
from statsmodels.tsa.arima.model import ARIMA

from stockcast_dagster.errors import InputError, Skip
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.tree_estimators import Tree
from stockcast_dagster.report.studies_charts import network
from stockcast_dagster.studies import kse100
from stockcast_dagster.studies.claims import Lowest, judge
from stockcast_dagster.studies.comparison import edge
from stockcast_dagster.studies.methods import Baseline, LevelArima, OnLevels, Previous
from stockcast_dagster.studies.protocol import Claim, Result, Run, Sample, Trial, Window
from stockcast_dagster.studies.running import make_plan, reproduce
from tests.prices import make_prices

WINDOW = Window(dt.date(2018, 1, 1), dt.date(2019, 12, 31), 400, 100, (1, 1, 0))
SAMPLE = Sample(WINDOW, Bars.from_frame(make_prices(400, autocorrelation=0.4)), "close")


def test_lags_of_levels_match_a_tree_fitted_by_hand():
    close = SAMPLE.prices
    x = np.column_stack([close[1:-1], close[:-2]])
    tree = DecisionTreeRegressor(random_state=1).fit(x[:-100], close[2:-100])
    run = OnLevels("", Tree(), Previous(2)).run(SAMPLE, 1)
    assert run.forecast == pytest.approx(tree.predict(x[-100:]))
    errors = [np.log(said / close[-100:]) for said in (run.forecast, close[-101:-1])]
    ours, naive = (np.sqrt(np.mean(each**2)) for each in errors)
    assert run.measures["relative_rmse"] == pytest.approx(ours / naive)


def test_a_sequence_is_oldest_first_and_ends_the_day_before():
    assert (
        Previous(3, sequence=True).rows(SAMPLE)[10, :, 0].tolist() == SAMPLE.prices[7:10].tolist()
    )


def test_the_published_arima_matches_statsmodels_without_drift():
    close = SAMPLE.prices
    theirs = ARIMA(close[:300], order=(1, 1, 0)).fit()
    assert LevelArima().run(SAMPLE, 0).forecast == pytest.approx(theirs.forecast(100), abs=0.03)
    one_step = LevelArima(one_step=True).run(SAMPLE, 0).forecast
    assert one_step == pytest.approx(theirs.apply(close).predict()[300:], abs=0.05)
    drifting = ARIMA(close[:300], order=(1, 1, 0), trend="t").fit().forecast(100)
    assert LevelArima(drift=True).run(SAMPLE, 0).forecast == pytest.approx(drifting, abs=0.1)


@pytest.mark.parametrize("model", ["arima", "arima(one_step)", "ar_rf(2)", "ar_dnn(2)"])
def test_a_published_kse100_forecast_knows_nothing_of_its_own_day(model):
    close = np.r_[SAMPLE.prices[:350], 2 * SAMPLE.prices[350:]]
    changed = replace(SAMPLE, bars=replace(SAMPLE.bars, close=close))
    method = kse100.PAPER.methods["published"][model]
    before, after = (method.run(sample, 1).forecast[:51] for sample in (SAMPLE, changed))
    assert before.tolist() == after.tolist()


def trial(**rmses):
    runs = {
        model: [Run("", np.arange(0), np.empty(0), {"rmse": each}) for each in np.ravel(values)]
        for model, values in rmses.items()
    }
    return Trial("published", SAMPLE, {model: Result(each) for model, each in runs.items()}, {})


@pytest.mark.parametrize(
    ("trials", "holds"),
    [
        ({"x": trial(a=1, b=2), "y": trial(a=1, b=3)}, True),
        ({"x": trial(a=1, b=2), "y": trial(a=3, b=3)}, False),
        ({"x": trial(a=1, b=2)}, None),
        ({"x": trial(a=2, b=1)}, False),
    ],
    ids=["won twice", "tied once", "won where tested", "lost where tested"],
)
def test_a_claim_needs_every_period(trials, holds):
    assert judge(Claim("", ("x", "y"), Lowest(["a"], ["a", "b"])), trials).holds is holds


def test_a_network_is_judged_by_its_median_seed():
    lucky = Lowest(["a"], ["b"])(trial(a=[1, 5, 6], b=4))
    assert not lucky.holds
    assert "25% above that of b, which is within the spread" in lucky.evidence
    assert "spread" not in Lowest(["a"], ["b"])(trial(a=[4.5, 5, 6], b=4)).evidence


@pytest.mark.parametrize(
    ("p_value", "text"),
    [
        (0.02, "Better than naive: a (relative RMSE 0.900). Worse than naive: b"),
        (0.03, "No evidence in 92 days that any model beats naive. Worse than naive: b"),
    ],
)
def test_an_edge_is_corrected_for_the_number_of_models(p_value, text):
    scores = pl.DataFrame(
        [("a", 0.9, p_value, 0.98), ("b", 1.2, 0.99, 0.01), ("a(1)", 0.8, 0.001, 0.99)],
        ["model", "relative_rmse", "p_value", "p_value_worse"],
        orient="row",
    ).with_columns(n=92.0)
    rows = scores.unpivot(index="model", variable_name="measure", value_name="reproduced")
    rows = rows.with_columns(protocol=pl.lit("walk_forward"), period=pl.lit("covid"))
    assert edge(kse100.PAPER, rows, "covid").startswith(text)


def test_the_plan_says_where_the_prices_cover_less_than_the_study():
    prices = make_prices(2000, start=dt.date(2013, 6, 3))
    plan = make_plan(kse100.PAPER, prices)
    assert "from 2013-06-03 to 2020-02-25, where the study had 4,712" in plan.note("pre_covid")
    assert "other days" not in plan.note("pre_covid")
    assert plan.note("whole").endswith("but they are other days.")
    assert len(plan.samples["whole"].test_rows) == 1270


class NeedsMuch(Baseline):
    def run(self, sample, seed):
        if len(sample.bars) < 1000:
            raise Skip("too short")
        return super().run(sample, seed)


def test_a_period_that_one_model_skips_is_left_out_for_all():
    methods = {"published": {"naive": Baseline("naive")}, "walk_forward": {"x": NeedsMuch("naive")}}
    paper = replace(kse100.PAPER, methods=methods, picked_on_test=())
    prices = make_prices(2200, start=dt.date(2013, 6, 3))
    with ThreadPoolExecutor(1) as executor:
        result = reproduce(make_plan(paper, prices), executor)
        with pytest.raises(InputError, match="too short"):
            reproduce(make_plan(paper, prices.tail(500)), executor)
    assert list(result.trials["published"]) == ["whole", "pre_covid"]
    assert result.plan.note("covid") == "Not tested: a model cannot run (too short)."


def test_a_network_is_drawn_with_each_of_its_weights():
    weights = [np.array([[1.0, -2], [3, 4]]), np.zeros(2), np.array([[5.0], [-6]]), np.array([7.0])]
    [graph] = network(weights)["series"]
    drawn = {(link["source"], link["target"]): link for link in graph["links"]}
    assert [link["value"] for link in drawn.values()] == [1, -2, 3, 4, 5, -6]
    assert drawn["lag 1", "unit 1.2"]["lineStyle"]["color"] == "var(--orange)"
    assert graph["data"][-1]["tooltip"]["formatter"] == "close: bias 7"
