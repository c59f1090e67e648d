"""One partition trained from the UI, against the same partition by `stockcast run`."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import environ
from typing import Any

import psutil
import requests

from benchmarks.processes import Cost, Failed, Watch
from benchmarks.targets.homes import STOCKCAST, Bench, Site
from benchmarks.targets.rows import Findings, Target, compare

PATIENCE_SECONDS = 600
LEAP_DAYS = "0 0 29 2 *"
REPOSITORY = """{
    repositoriesOrError { ... on RepositoryConnection { nodes { name location { name } } } }
}"""
LAUNCH = """mutation($run: ExecutionParams!) { launchRun(executionParams: $run) {
    __typename ... on LaunchRunSuccess { run { id } } ... on Error { message }
} }"""
STATUS = """query($id: ID!) {
    runOrError(runId: $id) { ... on Run { status creationTime startTime endTime } }
}"""


class Server:
    def __init__(self, process: subprocess.Popen[bytes], port: int) -> None:
        self.process, self.port = process, port

    def ask(self, query: str, **variables: Any) -> dict[str, Any]:
        body = {"query": query, "variables": variables}
        address = f"http://127.0.0.1:{self.port}/graphql"
        answer = requests.post(address, json=body, timeout=PATIENCE_SECONDS).json()
        if "errors" in answer:
            raise Failed(f"The UI answered {answer['errors']}")
        return next(iter(answer["data"].values()))

    def wait_for(self, field: str, query: str, **variables: Any) -> dict[str, Any]:
        for _ in range(PATIENCE_SECONDS):
            if self.process.poll() is not None:
                break
            with suppress(requests.ConnectionError):
                if (answer := self.ask(query, **variables)).get(field):
                    return answer
            time.sleep(1)
        raise Failed(f"The UI gave no {field}. Use --keep, and see ui/log.txt there.")

    def materialize(self, partition: str) -> tuple[Cost, Cost]:
        """The cost from the run's start, and from its launch."""
        [repository] = self.wait_for("nodes", REPOSITORY)["nodes"]
        parameters = {
            "selector": {
                "repositoryLocationName": repository["location"]["name"],
                "repositoryName": repository["name"],
                "jobName": "study",
            },
            "runConfigData": {"ops": {"train_and_score": {"config": {"force": True}}}},
            "executionMetadata": {"tags": [{"key": "dagster/partition", "value": partition}]},
        }
        with Watch(self.process.pid) as watch:
            if "run" not in (launched := self.ask(LAUNCH, run=parameters)):
                raise Failed(f"The UI did not launch the run: {launched}")
            run = self.wait_for("endTime", STATUS, id=launched["run"]["id"])
        if run["status"] != "SUCCESS":
            raise Failed(f"The UI's run ended in {run['status']}.")
        cost = Cost(run["endTime"] - run["startTime"], 0, watch.megabytes, 0, "")
        return cost, cost._replace(wall=run["endTime"] - run["creationTime"])


@contextmanager
def serving(site: Site) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command, variables = [STOCKCAST, "ui", "--port", str(port)], environ | site.environment
    with (
        (site.folder / "log.txt").open("w") as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as process,
    ):
        try:
            yield Server(process, port)
        finally:
            with suppress(psutil.NoSuchProcess):
                root = psutil.Process(process.pid)
                for each in [root, *root.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()


def ui(bench: Bench) -> Findings:
    from stockcast_dagster.orchestration.partitions import partition_key
    from stockcast_dagster.warehouse.partitions import Key

    site = bench.new_site("ui", schedule={"cron": LEAP_DAYS})
    site.build(bench.files[:1])
    longest = "SELECT ticker, period FROM period_prices GROUP BY ALL ORDER BY count(*) DESC"
    key = Key(*site.frame(longest).row(0))
    command = "run", "--force", "--ticker", key.ticker, "--period", key.period
    theirs = [site.stockcast(*command) for _ in range(bench.repeats)]
    trained = "SELECT max(trained_at) FROM models"
    before = site.frame(trained).item()
    with serving(site) as server:
        # The first run shares the cores with the daemon's start, and is left out.
        _, *runs = (server.materialize(partition_key(key)) for _ in range(1 + bench.repeats))
    if site.frame(trained).item() == before:
        raise Failed("The UI's runs trained nothing.")
    started, launched = zip(*runs, strict=True)
    work, against = f"{key.ticker} in `{key.period}` from the UI", "`stockcast run --force`"
    warm = "the workers' start-up; the peer's own too"
    yield compare(f"{work}, from the run's start", against, Target(1.5), started, theirs, warm)
    yield compare(f"{work}, from the click", against, Target(), launched, theirs, "queue, start-up")
