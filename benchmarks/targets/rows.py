"""A row of the table: a ratio, its spread and its target."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.processes import Cost

HEADER = [
    "work", "against", "ratio (range)", "target", "met", "ours / theirs", "peak MB", "includes",
]  # fmt: skip


@dataclass(frozen=True)
class Target:
    """A bound on ours over theirs or, if `faster`, on theirs over ours."""

    bound: float | None = None
    faster: bool = False
    percent: bool = False

    def ratio(self, ours: float, theirs: float) -> float:
        return theirs / ours if self.faster else ours / theirs

    def show(self, ratio: float) -> str:
        return f"{ratio:.1%}" if self.percent else f"{ratio:.2f}x"

    def is_met(self, ratio: float) -> bool:
        return self.bound is None or (ratio >= self.bound if self.faster else ratio <= self.bound)

    def __str__(self) -> str:
        if self.bound is None:
            return ""
        bound = f"{self.bound:.0%}" if self.percent else f"{self.bound:g}x"
        return f"at {'least' if self.faster else 'most'} {bound}"


@dataclass(frozen=True)
class Row:
    work: str
    against: str
    target: Target
    ratios: Sequence[float]
    """One for each repeat or series. Their median is held against the target."""
    amounts: str = ""
    megabytes: str = ""
    includes: str = ""

    @property
    def met(self) -> bool:
        return self.target.is_met(median(self.ratios))

    def cells(self) -> list[str]:
        show, ratios = self.target.show, self.ratios
        ratio = show(median(ratios)) + (" faster" if self.target.faster else "")
        if len(ratios) > 1:
            ratio += f" ({show(min(ratios))} to {show(max(ratios))})"
        met = "" if self.target.bound is None else "yes" if self.met else "**no**"
        rest = self.amounts, self.megabytes, self.includes
        return [self.work, self.against, ratio, str(self.target), met, *rest]


# What a group yields: rows, and notes to print under the table.
Findings = Iterator[Row | str]


def compare(
    work: str,
    against: str,
    target: Target,
    ours: Sequence[Cost],
    theirs: Sequence[Cost],
    includes: str,
    measure: str = "wall",
) -> Row:
    """Costs pair up in order. A peer that ran once stands against each of ours."""
    mine, others = ([getattr(cost, measure) for cost in side] for side in (ours, theirs))
    pairs = zip(mine, others * len(mine) if len(others) == 1 else others, strict=True)
    unit = {"wall": "s", "cpu": "CPU s", "megabytes": ""}[measure]
    peaks = (max(cost.megabytes for cost in side) for side in (ours, theirs))
    return Row(
        work,
        against,
        target,
        [target.ratio(*pair) for pair in pairs],
        f"{median(mine):,.2f} / {median(others):,.2f} {unit}" if unit else "",
        " / ".join(f"{peak:,.0f}" for peak in peaks),
        includes,
    )
