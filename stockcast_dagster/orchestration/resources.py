"""What the steps of one run share."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

import dagster as dg

from stockcast_dagster.errors import InputError, StorageError
from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.home import Home
from stockcast_dagster.orchestration.progress import Progress
from stockcast_dagster.orchestration.publishing import build_whole_tables, publish
from stockcast_dagster.orchestration.runner import Request, Update, update_partitions
from stockcast_dagster.settings import Settings, load_settings
from stockcast_dagster.warehouse.store import Warehouse, open_warehouse, storage_errors


class Workspace:
    """A home as one run sees it: its settings as they were at the start, and its open database."""

    def __init__(self, home: Home, progress: Progress, stack: ExitStack) -> None:
        self.home = home
        self.progress = progress
        self._stack = stack
        self._unpublished = False

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.home)

    @cached_property
    def study(self) -> Study:
        return Study(self.settings)

    @cached_property
    def warehouse(self) -> Warehouse:
        """Holds the home's lock from its first use until the run ends."""
        warehouse = self._stack.enter_context(open_warehouse(self.home, self.progress.say))
        self._stack.callback(self._publish_what_is_finished)
        return warehouse

    @contextmanager
    def step(self) -> Iterator[None]:
        """Ends a step that is refused, or cannot store its work, with just the message."""
        self._unpublished = True
        try:
            with storage_errors(self.home):
                yield
        except (InputError, StorageError) as error:
            self.progress.error = error
            raise dg.Failure(str(error), allow_retries=False) from None

    def update(self, request: Request) -> Generator[Update, None, None]:
        """Update partitions. The workers stop with the run, even if the step is abandoned."""
        updates = update_partitions(self.warehouse, self.study, request, self.progress)
        return self._stack.enter_context(closing(updates))

    def publish(self) -> dict[str, str]:
        """Returns the reason for each SQL model that failed."""
        broken = build_whole_tables(self.warehouse, self.settings)
        for notice in self.warehouse.publish():
            self.progress.say(notice)
        self._unpublished = False
        return broken

    def raise_failures(self) -> None:
        if failures := self.progress.failures:
            more = [f"and {len(failures) - 20} more"] if len(failures) > 20 else []
            raise dg.Failure("\n".join([*failures[:20], *more]), allow_retries=False)

    def _publish_what_is_finished(self) -> None:
        """For a run that was interrupted or ended early."""
        if self._unpublished and not isinstance(self.progress.error, StorageError):
            for notice in publish(self.warehouse, self.settings):
                self.progress.say(notice)


def workspace_resource(home: Home, progress: Progress | None = None) -> dg.ResourceDefinition:
    @dg.resource(description="The home: its settings, its working database and its lock.")
    def workspace(context: dg.InitResourceContext) -> Iterator[Workspace]:
        with ExitStack() as stack:
            log = context.log.info if context.log else print
            yield Workspace(home, progress or Progress(say=log), stack)

    return workspace
