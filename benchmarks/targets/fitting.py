"""The rows of `benchmarks.arima` and `benchmarks.networks`, whose ranges are over series."""

import json
import sys
from statistics import geometric_mean, median
from typing import Any

import numpy as np

from benchmarks.processes import Cost, run
from benchmarks.targets.homes import Bench
from benchmarks.targets.rows import Findings, Row, Target


def _measure(bench: Bench, python: str, name: str) -> tuple[Any, Cost]:
    file = bench.scratch / f"{name}.json"
    cost = run(python, "-m", f"benchmarks.{name}", bench.folder, "--json", file)
    return json.loads(file.read_text()), cost


def arima(bench: Bench) -> Findings:
    found, cost = _measure(bench, bench.peers, "arima")
    for length, races in found.items():
        to_five, exhaustive, to_ten, stepwise, gaps = np.array(races).T
        for order, peer, bound, ours, theirs in (
            (5, "exhaustive", 50, to_five, exhaustive),
            (10, "stepwise to 5", 1, to_ten, stepwise),
        ):
            yield Row(
                f"ARIMA search to {order}, {len(races)} series of {length}",
                f"statsforecast, {peer}",
                Target(bound, faster=True),
                list(theirs / ours),
                f"{median(ours):.3f} / {median(theirs):.3f} CPU s",
                f"{cost.megabytes:,.0f} for both",
                "no start-up",
            )
        work = f"series of {length} with an AIC more than 2 above"
        share = [float(np.mean(gaps > 2))]
        yield Row(work, "statsforecast, exhaustive", Target(0.05, percent=True), share)


def networks(bench: Bench) -> Findings:
    found, cost = _measure(bench, sys.executable, "networks")
    work, memory = "training `lstm` and `ar_dnn`", f"{cost.megabytes:,.0f} for both"
    for case, bound, includes in (
        ("each further model", 20, "compilation for `fit`, which needs it for every new model"),
        ("first model", None, "compilation for both"),
        ("neither compiling", None, "no compilation"),
    ):
        by_series = zip(*(each[case] for each in found), strict=True)
        means = [geometric_mean(ratios) for ratios in by_series]
        target = Target(bound, faster=True)
        yield Row(f"{work}, {case}", "`model.fit`", target, means, "", memory, includes)
    gap = [max(each["loss gap"] for each in found)]
    yield Row("the largest gap in their loss", "`model.fit`", Target(0.02, percent=True), gap)
