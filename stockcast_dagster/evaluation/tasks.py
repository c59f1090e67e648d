"""The work that goes to workers: pure functions of prices, settings and stored bytes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, Literal

from threadpoolctl import ThreadpoolController

from stockcast_dagster.errors import Skip, describe
from stockcast_dagster.evaluation.look_ahead import check_look_ahead
from stockcast_dagster.evaluation.risk import Risk, TrainedRisk, train_risk
from stockcast_dagster.evaluation.walk_forward import Trained, check_applies, walk_forward
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Model
from stockcast_dagster.periods import Split
from stockcast_dagster.settings import Target

_passed_look_ahead: set[tuple[str, Target, int]] = set()


@dataclass(frozen=True)
class Outcome:
    """How one cell ended."""

    status: Literal["done", "skipped", "failed"]
    reason: str | None = None
    points: Floats | None = None
    """One forecast per origin, from the end of the first training window to the last bar."""
    spec: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    search: list[dict[str, Any]] = field(default_factory=list)
    training_rows: int | None = None
    fit_seconds: float | None = None
    new_fit: bytes | None = None
    """What to store, unless a stored fit was reused."""

    @classmethod
    def of(cls, error: BaseException) -> Outcome:
        return cls("skipped" if isinstance(error, Skip) else "failed", describe(error))


@cache
def _thread_pools() -> ThreadpoolController:
    # SciPy brings its own BLAS, and only loaded libraries can be limited.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def warm_up() -> None:
    """Have a worker start and load what every task needs."""
    _thread_pools()
    import_module("scipy.signal")


def warm_up_networks() -> None:
    warm_up()
    import_module("stockcast_dagster.models.neural.training")


@contextmanager
def _one_thread() -> Iterator[None]:
    """BLAS rounds differently on several threads, and optimisers magnify the difference."""
    with _thread_pools().limit(limits=1):
        yield


@_one_thread()
def run_model(
    model: Model,
    bars: Bars,
    split: Split,
    target: Target,
    seed: int,
    stored: Mapping[int, bytes | None],
    trusted: bool,
) -> dict[int, Outcome]:
    """Forecast for each horizon in `stored`, training those that have no usable stored fit.

    A model that is not `trusted` must pass the look-ahead check before it is trained.
    """
    try:
        check_applies(model, bars, split, target)
        reused: dict[int, Trained] = {}
        for horizon, data in stored.items():
            # A damaged file is no loss: the fit is made again.
            with suppress(Exception):
                if data is not None:
                    reused[horizon] = Trained.from_bytes(model, data)
        missing = [horizon for horizon in stored if horizon not in reused]
        for horizon in missing:
            if (
                not trusted
                and (key := (model.identity(), target, horizon)) not in _passed_look_ahead
            ):
                check_look_ahead(model, target, horizon, seed)
                _passed_look_ahead.add(key)
        new = walk_forward(model, bars, split, target, missing, seed) if missing else {}
        outcomes = {horizon: _done(model, fit, bars, None) for horizon, fit in reused.items()}
        for horizon, fit in new.items():
            if isinstance(fit, Skip):
                outcomes[horizon] = Outcome.of(fit)
            else:
                # Forecast from the stored form, so that a refresh cannot differ from a first run.
                data = fit.to_bytes()
                outcomes[horizon] = _done(model, Trained.from_bytes(model, data), bars, data)
        return outcomes
    except (Exception, SystemExit) as error:
        return dict.fromkeys(stored, Outcome.of(error))


def _done(model: Model, trained: Trained, bars: Bars, new_fit: bytes | None) -> Outcome:
    choice = dict(trained.choice)
    search = choice.pop("search", []) if model.library == "statsmodels" else []
    return Outcome(
        "done",
        points=trained.forecast(bars),
        spec=trained.spec,
        params={"settings": model.model_dump(mode="json"), **choice, **trained.details},
        search=search,
        training_rows=trained.training_rows,
        fit_seconds=trained.fit_seconds,
        new_fit=new_fit,
    )


@_one_thread()
def run_risk(bars: Bars, split: Split, stored: bytes | None) -> tuple[Risk, bytes | None]:
    """The volatility forecasts, and the fit to store if `stored` was of no use."""
    with suppress(Exception):
        if stored is not None:
            return TrainedRisk.from_bytes(stored).forecast(bars), None
    trained = train_risk(bars, split)
    return trained.forecast(bars), trained.to_bytes()
