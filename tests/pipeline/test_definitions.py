"""The asset graph, and partitions materialized as the UI does it."""

import dagster as dg
import pytest

from stockcast_dagster.definitions import STUDY, build_definitions
from stockcast_dagster.orchestration.partitions import register_partitions
from tests.prices import make_prices


def graph(desk):
    specs = build_definitions(desk.home).resolve_all_asset_specs()
    return {spec.key.to_user_string(): spec for spec in specs}


def parents(spec):
    return {dep.asset_key.to_user_string() for dep in spec.deps}


def test_the_stages_depend_on_each_other_in_order(desk):
    (desk.home.sql / "mine.sql").write_text(
        "-- My specs.\nfrom models join leaderboard using (ticker)"
    )
    specs = graph(desk)
    members = {"models/naive", "models/drift", "models/decision_tree"}
    expected = {
        "raw_prices": set(),
        "prices": {"raw_prices"},
        "period_prices": {"prices"},
        "stationarity": {"period_prices"},
        "models/decision_tree": {"period_prices"},
        "models/ensemble": members,
        "risk_forecasts": {"period_prices"},
        "forecasts": {*members, "models/ensemble", "risk_forecasts"},
        "metrics": {"forecasts"},
        "next_forecasts": {"forecasts"},
        "mine": {*members, "models/ensemble", "leaderboard"},
    }
    assert {name: parents(specs[name]) for name in expected} == expected
    assert "metrics" in parents(specs["leaderboard"])
    assert specs["mine"].description == "My specs."
    assert [name for name, spec in specs.items() if not (spec.description and spec.kinds)] == []


def test_each_enabled_model_has_an_asset(desk):
    ridge = {"ridge": {"estimator": "sklearn.linear_model.Ridge"}}
    desk.configure(models=["gru"], targets=["high"], model=ridge)
    assert {name.removeprefix("models/") for name in graph(desk) if name.startswith("models/")} == {
        "gru", "naive", "drift", "close_anchored", "range", "ridge",
    }  # fmt: skip


@pytest.mark.usefixtures("threads")
def test_one_asset_builds_its_inputs_then_scores_and_publishes(desk):
    desk.load(A=make_prices(150), B=make_prices(5))
    job = build_definitions(desk.home).resolve_job_def(STUDY)
    tree = dg.AssetKey(["models", "decision_tree"])

    def materialize(partition, **config):
        result = job.execute_in_process(
            {"ops": {"train_and_score": {"config": config}}},
            instance=instance,
            partition_key=partition,
            asset_selection=[tree],
        )
        events = [event.materialization for event in result.get_asset_materialization_events()]
        return {event.asset_key: event.metadata for event in events}[tree]

    with desk.instance() as instance:
        register_partitions(instance, ["A", "B"], ["whole"])
        assert materialize("whole|A").keys() == {"spec", "training_rows", "fit_seconds"}
        assert set(desk.values("SELECT model FROM leaderboard")) == {
            "naive",
            "drift",
            "decision_tree",
        }
        first = desk.rows("SELECT trained_at FROM models WHERE model = 'decision_tree'")
        materialize("whole|A")
        assert desk.rows("SELECT trained_at FROM models WHERE model = 'decision_tree'") == first
        materialize("whole|A", force=True)
        assert desk.rows("SELECT trained_at FROM models WHERE model = 'decision_tree'") > first
        assert "needs 40 bars" in materialize("whole|B")["skipped"].value
