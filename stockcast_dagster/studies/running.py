"""Runs a study under both protocols."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import polars as pl

from stockcast_dagster.errors import InputError, Skip
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.stationarity import stationarity, varies
from stockcast_dagster.studies.claims import judge
from stockcast_dagster.studies.protocol import (
    PROTOCOLS,
    PUBLISHED,
    Finding,
    Paper,
    Result,
    Sample,
    Trial,
)

MIN_TRAINING_BARS = 100
# A period may start or end on a weekend or a holiday.
SLACK = np.timedelta64(4, "D")


@dataclass(frozen=True)
class Plan:
    """A study's periods, cut out of our prices."""

    paper: Paper
    samples: dict[str, Sample]
    skipped: dict[str, str]
    """Why a period cannot be tested."""

    def note(self, period: str) -> str | None:
        """How a period's bars differ from the study's, if they do."""
        if period in self.skipped:
            return f"Not tested: {self.skipped[period]}."
        window, dates = self.samples[period].window, self.samples[period].bars.date
        late = dates[0] - np.datetime64(window.start) > SLACK
        early = dates[-1] < np.datetime64(window.end)
        if len(dates) == window.bars and not late and not early:
            return None
        text = (
            f"The prices have {len(dates):,} bars from {dates[0]} to {dates[-1]}, where the study "
            f"had {window.bars:,} from {window.start} to {window.end}. The last "
            f"{window.test_bars:,} are tested, as many as in the study"
        )
        return f"{text}, but they are other days." if early else f"{text}."


@dataclass(frozen=True)
class Reproduction:
    plan: Plan
    trials: dict[str, dict[str, Trial]]
    """By protocol and period."""

    def findings(self) -> dict[str, dict[str, Finding]]:
        """By claim and protocol."""
        return {
            claim.text: {name: judge(claim, trials) for name, trials in self.trials.items()}
            for claim in self.plan.paper.claims
        }


def make_plan(paper: Paper, prices: pl.DataFrame) -> Plan:
    """Raises `InputError` unless the prices, which are in date order, can test some period."""
    samples, skipped = {}, {}
    for period, window in paper.windows.items():
        within = prices.filter(pl.col("date").is_between(window.start, window.end))
        sample = samples[period] = Sample(window, Bars.from_frame(within), paper.target)
        if sample.train_end < MIN_TRAINING_BARS:
            skipped[period] = (
                f"it needs {window.test_bars + MIN_TRAINING_BARS:,} bars from {window.start} to "
                f"{window.end}, and has {len(within):,}"
            )
        elif (sample.prices <= 0).any():
            skipped[period] = "it has a price at or below zero"
        elif not varies(sample.prices[: sample.train_end], 1):
            skipped[period] = "its training prices are constant or grow at a constant rate"
    return _usable(Plan(paper, samples, skipped))


def reproduce(plan: Plan, executor: Executor) -> Reproduction:
    """Fit everything. A period in which one model is skipped is left out for all of them."""
    paper, skipped = plan.paper, dict(plan.skipped)
    samples = {period: sample for period, sample in plan.samples.items() if period not in skipped}
    running = {
        (period, protocol): {
            model: [executor.submit(method.run, sample, seed) for seed in method.seeds]
            for model, method in paper.methods[protocol].items()
        }
        for period, sample in samples.items()
        for protocol in PROTOCOLS
    }
    tests = {period: executor.submit(stationarity, each.prices) for period, each in samples.items()}
    trials: dict[str, dict[str, Trial]] = {protocol: {} for protocol in PROTOCOLS}
    for period, sample in samples.items():
        try:
            results = {
                protocol: {
                    model: Result([future.result() for future in futures])
                    for model, futures in running[period, protocol].items()
                }
                for protocol in PROTOCOLS
            }
        except Skip as skip:
            skipped[period] = f"a model cannot run ({skip})"
            continue
        results[PUBLISHED] |= {m: _best(m, results[PUBLISHED]) for m in paper.picked_on_test}
        unit_roots = {row["series"]: row for row in tests[period].result()}
        for protocol in PROTOCOLS:
            trials[protocol][period] = Trial(protocol, sample, results[protocol], unit_roots)
    return Reproduction(_usable(Plan(paper, plan.samples, skipped)), trials)


def _best(model: str, results: Mapping[str, Result]) -> Result:
    variants = (result for name, result in results.items() if name.startswith(f"{model}("))
    return min(variants, key=lambda result: result.rmse)


def _usable(plan: Plan) -> Plan:
    if len(plan.skipped) == len(plan.samples):
        reasons = " ".join(f"For {period}, {why}." for period, why in plan.skipped.items())
        raise InputError(
            f"These prices can test none of the study's periods. {reasons} "
            "Give a file of daily closes that covers those dates."
        )
    return plan
