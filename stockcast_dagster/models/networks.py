"""Neural networks on the target's recent moves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from stockcast_dagster.models.inputs import Inputs, Lags, Steps
from stockcast_dagster.models.learner import ShrunkLearner
from stockcast_dagster.models.neural.design import MAX_EPOCHS, Kind, Schedule
from stockcast_dagster.models.neural.estimator import NetworkEstimator


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Lengths = Annotated[
    list[Annotated[int, Field(ge=1, le=260, strict=True)]],
    BeforeValidator(_listed),
    AfterValidator(lambda lengths: sorted(set(lengths))),
    Field(min_length=1, max_length=20),
]
Epochs = Annotated[
    int, Field(ge=1, le=MAX_EPOCHS, strict=True, description="The most passes over the rows.")
]
Patience = Annotated[
    int,
    Field(
        ge=1,
        le=MAX_EPOCHS,
        strict=True,
        description="Stop after this many epochs without a lower validation loss.",
    ),
]
Penalty = Annotated[
    float,
    Field(
        ge=0,
        le=1e6,
        strict=True,
        description="What each squared weight adds to the sum of squared errors.",
    ),
]


class _Network(ShrunkLearner):
    library: ClassVar[str] = "keras"
    kind: ClassVar[Kind]
    gain: ClassVar[float] = 1.0

    epochs: Epochs
    patience: Patience
    penalty: Penalty
    learning_rate: float
    # Early stopping already shrinks a fit. This matters at long horizons, whose labels overlap.
    prior_rows: int = Field(
        default=50,
        ge=0,
        strict=True,
        description=ShrunkLearner.model_fields["prior_rows"].description,
    )
    validation_fraction: float = Field(
        default=0.2,
        ge=0,
        le=0.5,
        strict=True,
        description="The last share of the training rows, kept for early stopping; 0 turns it off.",
    )

    def estimator(self, horizon: int) -> NetworkEstimator:
        schedule = Schedule(
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            validation=self.validation_fraction,
            patience=self.patience,
            penalty=self.penalty,
        )
        return NetworkEstimator(
            self.kind, schedule, start_at_zero=True, gain=self.gain, horizon=horizon
        )


class ArDnn(_Network):
    """A network of three layers of ten logistic units on the target's last returns."""

    kind: ClassVar[Kind] = "dnn"
    # A logistic unit passes on a quarter of a change at most. With narrower first weights, the
    # penalty empties the layers before any signal gets through all three.
    gain: ClassVar[float] = 4.0

    lags: Lengths = Field(
        default=[1, 2, 3, 4], description="The number of lags, or a list to choose from."
    )
    epochs: Epochs = 200
    patience: Patience = 25
    penalty: Penalty = 0.3
    learning_rate: float = Field(
        default=0.003, ge=1e-6, le=1, strict=True, description="Rprop's first step."
    )

    def candidates(self) -> Sequence[Inputs]:
        return [Lags(lags) for lags in self.lags]

    def spec(self, inputs: Inputs) -> str:
        return f"AR-DNN({inputs.history},3,10)"


class _Recurrent(_Network):
    steps: Lengths = Field(
        default=[2], description="The days in a sequence, or a list to choose from."
    )
    epochs: Epochs = 100
    patience: Patience = 5
    penalty: Penalty = 0.1
    learning_rate: float = Field(
        default=0.003, ge=1e-6, le=1, strict=True, description="Adam's rate."
    )

    def candidates(self) -> Sequence[Inputs]:
        return [Steps(steps) for steps in self.steps]

    def spec(self, inputs: Inputs) -> str:
        return f"{self.kind.upper()}(50, steps={inputs.history})"


class Lstm(_Recurrent):
    """A long short-term memory network of 50 units on the target's last returns."""

    kind: ClassVar[Kind] = "lstm"


class Gru(_Recurrent):
    """A network of 50 gated recurrent units on the target's last returns."""

    kind: ClassVar[Kind] = "gru"
