"""The cells that the settings ask for, and the fingerprints that say when one is stale."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.risk import RISK_VERSION
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.baselines import BASELINES
from stockcast_dagster.models.registry import ENSEMBLE, build_models
from stockcast_dagster.periods import Period, Split, split_period
from stockcast_dagster.settings import Settings, Target

# Raise it when the same fits would get other scores, intervals or stationarity tests.
SCORING_VERSION = 1


class Cell(NamedTuple):
    model: str
    target: Target
    horizon: int


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Partition:
    """One ticker's bars in one period."""

    frame: pl.DataFrame
    """Its rows of `period_prices`, less ticker and period."""
    split: Split | Skip
    open_ended: bool
    fingerprints: dict[Cell, str]
    risk_fingerprint: str

    def state(self, cells: Iterable[Cell]) -> str:
        """A hash of all that its results for these cells depend on."""
        fingerprints = sorted((tuple(cell), self.fingerprints[cell]) for cell in cells)
        bars = _hash_columns(self.frame, [name for name in self.frame.columns if name != "split"])
        return digest(bars, self.open_ended, fingerprints, self.risk_fingerprint, SCORING_VERSION)


class Study:
    """The models, targets and horizons of one set of settings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.models = build_models(settings)
        self.cells = [
            Cell(name, target, horizon)
            for name in self.names
            for target in settings.targets
            if name == ENSEMBLE or target in self.models[name].targets
            for horizon in settings.horizons
        ]
        self._identities = {name: model.identity() for name, model in self.models.items()}

    @property
    def names(self) -> list[str]:
        """Every model that runs, the ensemble last."""
        return [*self.models, *([ENSEMBLE] if ENSEMBLE in self.settings.models else [])]

    def members(self, cell: Cell) -> list[Cell]:
        """The cells that the ensemble's `cell` takes the median of."""
        listed = (cell._replace(model=name) for name in self.settings.models if name != ENSEMBLE)
        return [member for member in listed if member in self.cells]

    def cells_for(self, models: Collection[str] | None) -> list[Cell]:
        """The cells of these models, with the baselines and all else that they need."""
        if models is None:
            return self.cells
        needed = {*models, *BASELINES, "range"}
        if ENSEMBLE in models:
            needed.update(self.settings.models)
        return [cell for cell in self.cells if cell.model in needed]

    def identity(self, period: Period) -> str:
        """A hash of all that a partition's results depend on, apart from its prices."""
        settings = self.settings.model_dump_json(
            include={"models", "targets", "horizons", "train_fraction", "folds", "seed"}
        )
        return digest(
            settings, self._identities, period.model_dump_json(), RISK_VERSION, SCORING_VERSION
        )

    def partition(self, prices: pl.DataFrame, period: Period) -> Partition:
        """Cut a period out of one ticker's `prices`, which are in date order."""
        dates = prices["date"].to_list()
        rows = period.rows(dates)
        frame, settings = prices[rows], self.settings
        split: Split | Skip
        try:
            split = split_period(dates[rows], period, settings.train_fraction, settings.folds)
        except Skip as skip:
            split, trained, basis = skip, len(frame), digest(str(skip))
        else:
            trained = split.train_end
            fitted_on = _hash_columns(frame, Bars.__dataclass_fields__, split.fit_end)
            basis = digest(fitted_on, split.edges)
        fingerprints: dict[Cell, str] = {}
        for cell in self.cells:
            if cell.model == ENSEMBLE:
                made_of = sorted(fingerprints[member] for member in self.members(cell))
                fingerprints[cell] = digest(basis, tuple(cell), made_of)
            else:
                identity = self._identities[cell.model]
                fingerprints[cell] = digest(basis, tuple(cell), identity, settings.seed)
        labels = pl.Series("split", ["train", "test"])
        return Partition(
            frame.hstack([labels.gather((np.arange(len(frame)) >= trained).astype(np.uint32))]),
            split,
            period.end is None,
            fingerprints,
            digest(basis, "risk", RISK_VERSION),
        )


def _hash_columns(frame: pl.DataFrame, names: Iterable[str], rows: int | None = None) -> str:
    """Unlike polars' own hashes, this one is the same in every version."""
    hashed = hashlib.sha256()
    for name in names:
        values = frame[name].to_numpy()[:rows].astype("<f8")
        hashed.update(np.where(np.isnan(values), np.inf, values).data)
    return hashed.hexdigest()
