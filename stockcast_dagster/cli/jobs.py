"""Runs a Dagster job in this process, in the home's instance, so that the UI shows it."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from rich import progress as bars
from rich.console import Console

from stockcast_dagster.cli.common import printable, stop_gently, warn
from stockcast_dagster.definitions import build_definitions
from stockcast_dagster.home import Home
from stockcast_dagster.orchestration.instance import fail_dead_runs, open_instance
from stockcast_dagster.orchestration.progress import Progress
from stockcast_dagster.warehouse.store import open_warehouse, storage_errors


def execute(home: Home, job: str, config: dict[str, dg.Config]) -> Progress:
    """Returns the run's tally. A refusal, a storage error or Ctrl-C is raised again."""
    progress = Progress()
    definition = build_definitions(home, progress).resolve_job_def(job)
    run_config = dg.RunConfig(
        ops=config, loggers={"console": {"config": {"log_level": "CRITICAL"}}}
    )
    stop_gently()
    # A home that cannot be opened is refused before a run is entered in its history.
    with open_warehouse(home, warn):
        pass
    with storage_errors(home), open_instance(home) as instance, _shown(progress):
        fail_dead_runs(instance, home)
        result = definition.execute_in_process(run_config, instance=instance, raise_on_error=False)
    if progress.error:
        raise progress.error
    for event in result.all_events:
        if event.event_type == dg.DagsterEventType.RUN_FAILURE and progress.failures:
            continue
        error = getattr(event.event_specific_data, "error", None)
        if error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
            raise KeyboardInterrupt
        if error and error.cls_name != "Failure":
            cause = (error.cause or error).message.strip()
            progress.failures.append(f"{cause} (`stockcast ui` shows the run's log)")
    return progress


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The run goes on when no one is reading."""
        self.quiet = True


@contextmanager
def _shown(progress: Progress) -> Iterator[None]:
    console = _Console(stderr=True)
    columns = bars.BarColumn(), bars.MofNCompleteColumn(), "partitions", bars.TimeElapsedColumn()
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", visible=False)
        progress.say = lambda text: console.out(printable(text), highlight=False)
        progress.on_change = lambda done, total: bar.update(
            task, completed=done, total=total, visible=True
        )
        yield
