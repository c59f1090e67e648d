"""A network as an estimator, for any protocol's rows and labels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.learner import Estimator, Regression
from stockcast_dagster.models.neural.design import Kind, Schedule, Weights

if TYPE_CHECKING:
    from stockcast_dagster.models.neural.training import Network, Run

# A dense network's inputs are filled up with zeros to a multiple of this, so that one compiled
# program serves every lag. An input of zero changes no output and no other weight.
INPUT_BLOCK = 4
CURVE_POINTS = 20


def _prepare(kind: Kind, x: Floats) -> tuple[Network, Floats]:
    from stockcast_dagster.models.neural.training import network

    if kind == "dnn":
        x = np.pad(x, ((0, 0), (0, -x.shape[1] % INPUT_BLOCK)))
    return network(kind, x.shape[1:]), x


def _summary(run: Run) -> dict[str, Any]:
    epochs = len(run.loss)
    shown = np.unique(np.linspace(0, epochs - 1, CURVE_POINTS).round().astype(int))
    curves = {"training": run.loss, "validation": run.validation_loss}
    return {
        "epochs": epochs,
        "best_epoch": run.best_epoch,
        "loss_curve": {"epoch": (shown + 1).tolist()}
        | {
            name: [float(f"{loss:.5g}") if np.isfinite(loss) else None for loss in curve[shown]]
            for name, curve in curves.items()
            if len(curve)
        },
    }


@dataclass(frozen=True)
class FittedNetwork(Regression):
    kind: Kind
    weights: Weights
    """As Keras's `get_weights` lists them: each layer's kernel (inputs, units), then its bias."""
    summary: dict[str, Any]

    def predict(self, x: Floats) -> Floats:
        network, x = _prepare(self.kind, x)
        first, *others = self.weights
        return network.predict([np.pad(first, ((0, x.shape[-1] - len(first)), (0, 0))), *others], x)

    def details(self) -> dict[str, Any]:
        return self.summary

    def to_bytes(self) -> bytes:
        return pack(self.summary, **{str(i): layer for i, layer in enumerate(self.weights)})


@dataclass(frozen=True)
class NetworkEstimator(Estimator):
    """Rows are (rows, lags) for `dnn`, and (rows, steps, inputs) for `lstm` and `gru`."""

    kind: Kind
    schedule: Schedule
    start_at_zero: bool = False
    """Blank the output layer first, so that the weights to beat forecast a label of zero."""
    gain: float = 1.0
    """Widens the first weights of every layer but the input one."""
    horizon: int = 1
    """Labels of rows closer than this overlap, and hold that much less evidence."""

    def fit(self, x: Floats, y: Floats, seed: int) -> FittedNetwork:
        inputs = x.shape[-1]
        network, x = _prepare(self.kind, x)
        rng = np.random.default_rng(seed)
        start = network.draw(rng)
        for kernel in start[1:]:
            kernel *= self.gain if kernel.ndim > 1 else 1
        if self.start_at_zero:
            start[-2][:] = 0
        schedule = replace(self.schedule, penalty=self.schedule.penalty * self.horizon)
        held_out = int(len(y) * schedule.validation)
        # Training labels must not reach into the days that the validation labels cover.
        cut = len(y) - held_out
        gap = min(self.horizon - 1, cut // 2) if held_out else 0
        rows = np.r_[: cut - gap, cut : len(y)]
        run = network.train(start, x[rows], y[rows], held_out, schedule, rng)
        first, *others = run.weights
        return FittedNetwork(self.kind, [first[:inputs], *others], _summary(run))

    def load(self, data: bytes) -> FittedNetwork:
        summary, arrays = unpack(data)
        return FittedNetwork(self.kind, [arrays[str(i)] for i in range(len(arrays))], summary)
