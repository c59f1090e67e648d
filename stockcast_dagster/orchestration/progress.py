"""What a run has to tell the person who started it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from stockcast_dagster.errors import InputError, StorageError
from stockcast_dagster.evaluation.partition import Result
from stockcast_dagster.warehouse.partitions import Key


@dataclass
class Progress:
    """Collects a run's tally. The command line also shows it as it changes."""

    say: Callable[[str], object] = lambda message: None
    on_change: Callable[[int, int], object] = lambda done, total: None
    total: int = 0
    fresh: int = 0
    updated: int = 0
    trained: int = 0
    failures: list[str] = field(default_factory=list)
    error: InputError | StorageError | None = None
    """What stopped the run, if it was refused or could not store its work."""

    def begin(self, partitions: int) -> None:
        self.total += partitions
        self.on_change(self.fresh + self.updated, self.total)

    def advance(self, key: Key, result: Result | None) -> None:
        """Count a finished partition. One without a result was fresh."""
        if result is None:
            self.fresh += 1
        else:
            self.updated += 1
            self.trained += sum(each.new_fit is not None for each in result.outcomes.values())
            self.failures += [
                f"{key.ticker}, {key.period}, {model} ({target}): {reason}"
                for model, target, reason in result.reasons("failed")
            ]
        self.on_change(self.fresh + self.updated, self.total)
