"""The CPU seconds that a built home's partitions need besides their models' fits.

    python -m benchmarks.stages HOME FILE

It computes each stage again, leaves the results as they are, and writes the totals to FILE as JSON.
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common import timed
from stockcast_assets.stages import stages
from stockcast_dagster.evaluation.partition import evaluate_partition
from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.home import Home
from stockcast_dagster.orchestration.loading import stored_tickers
from stockcast_dagster.settings import load_settings
from stockcast_dagster.warehouse.fitted import FittedFiles
from stockcast_dagster.warehouse.partitions import read_prices
from stockcast_dagster.warehouse.pooled import update_pooled_tests
from stockcast_dagster.warehouse.store import open_warehouse

NAMES = {"run_model": "rolling", "run_risk": "volatility", "score_partition": "scoring"}


class Stopwatch(Executor):
    """Runs each task at once, and adds up the CPU seconds of each kind."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()

    def time(self, name: str, work: Callable[..., Any], *arguments: Any) -> Any:
        result, seconds = timed(partial(work, *arguments))
        self.seconds.update({name: seconds})
        return result

    def submit(self, task: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(self.time(NAMES.get(task.__name__, task.__name__), task, *arguments))
        return future


def main(folder: str, file: str) -> None:
    home, watch = Home(folder), Stopwatch()
    study, files = Study(load_settings(home)), FittedFiles(home)
    assets = stages(study)
    with open_warehouse(home) as warehouse:
        for ticker in stored_tickers(warehouse):
            prices = read_prices(warehouse, ticker)
            for period in study.settings.periods.values():
                partition = study.partition(prices, period)
                # The volatility models' fit is left out, so that it is made again.
                fits = {each: files.get(each) for each in partition.fingerprints.values()}
                result = evaluate_partition(study, partition, study.cells, watch, fits)
                for asset in assets:
                    watch.time("metadata", asset.show, result)
        watch.time("pooling", update_pooled_tests, warehouse)
    Path(file).write_text(json.dumps(watch.seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
