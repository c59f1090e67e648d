"""Training on Dask on loopback: two workers of one thread each, against one."""

import os

import polars as pl

from benchmarks.common import random_walks
from benchmarks.processes import Cost, Failed, Watch
from benchmarks.targets.homes import Bench
from benchmarks.targets.rows import Findings, Target, compare
from stockcast_dagster.orchestration.pool import ONE_THREAD

SHARES = 8
# As docs/cluster.md starts its workers.
DASK = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.worker.profile.enabled": False,
}
TABLES = ["forecasts", "metrics", "risk_forecasts", "risk_metrics", "next_forecasts"]


def warm_up(prices: pl.DataFrame, settings: dict[str, object]) -> None:
    """Import and compile, as the workers of a standing cluster have."""
    from stockcast_dagster.api import evaluate

    evaluate(prices, **settings | {"periods": None})


def cluster(bench: Bench) -> Findings:
    import dask
    from distributed import Client, LocalCluster, get_task_stream

    files, results = bench.spread(SHARES), []
    whole: dict[int, list[Cost]] = {2: [], 1: []}
    training: dict[int, list[Cost]] = {2: [], 1: []}
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": "ERROR"}
    with (
        dask.config.set(DASK),
        LocalCluster(n_workers=2, threads_per_worker=1, env=ONE_THREAD, **options) as local,
        Client(local) as client,
    ):
        client.run(warm_up, next(random_walks(1, 300)), bench.settings)
        for workers in whole:
            client.retire_workers(sorted(client.nthreads())[workers:])
            if len(client.nthreads()) != workers:
                raise Failed(f"The cluster does not have {workers} workers.")
            for _ in range(bench.repeats):
                site = bench.new_site(f"cluster-{workers}", cluster=local.scheduler_address)
                site.stockcast("import", *files)
                with get_task_stream(client) as tasks, Watch(os.getpid()) as watch:
                    cost = site.stockcast("run")
                trained = [task for task in tasks.data if not task["key"].startswith("warm_up")]
                spans = [span for task in trained for span in task["startstops"]]
                busy = max(span["stop"] for span in spans) - min(span["start"] for span in spans)
                whole[workers].append(cost._replace(megabytes=watch.megabytes))
                training[workers].append(whole[workers][-1]._replace(wall=busy))
                results.append([site.frame(f"FROM {name} ORDER BY ALL") for name in TABLES])
    for name, (first, *others) in zip(TABLES, zip(*results, strict=True), strict=True):
        if not all(map(first.equals, others)):
            raise Failed(f"`{name}` differs between the runs on the cluster.")

    work, against = f"training {len(files)} shares on two Dask workers", "one worker"
    includes = "first task to last; no start-up or compilation"
    yield compare(work, against, Target(1.6, faster=True), *training.values(), includes)
    work, includes = "the same, the whole `stockcast run`", "its start-up and publishing"
    yield compare(work, against, Target(faster=True), *whole.values(), includes)
    yield f"One and two Dask workers give identical rows in {', '.join(TABLES)}."
