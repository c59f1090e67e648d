"""Trains and runs a Keras model inside one compiled loop.

Compiling takes longer than training, so a network compiles once: its rows sit in a buffer of fixed
size, and the loops visit only the chunks that hold data. Padding therefore never enters a sum.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockcast_dagster.models.neural.architectures import build_model, build_optimizer, draw_weights
from stockcast_dagster.models.neural.backend import compile_for, jax, keras
from stockcast_dagster.models.neural.design import BATCH_ROWS, MAX_EPOCHS, Kind, Schedule, Weights

jnp, lax = jax.numpy, jax.lax
Array = jax.Array

# Thirty years of bars. A longer series doubles it, and compiles again.
BUFFER_ROWS = 8192


@dataclass(frozen=True)
class Run:
    """The outcome of training."""

    weights: Weights
    best_epoch: int
    """The epochs behind `weights`."""
    loss: NDArray[np.float32]
    """Each epoch's mean squared error on the training rows, as Keras reports it."""
    validation_loss: NDArray[np.float32]
    """The same on the validation rows after each epoch. Empty without them."""


class _Job(NamedTuple):
    x: Any
    y: Any
    shuffle: Any
    training_rows: Any
    rows: Any
    epochs: Any
    patience: Any
    penalty: Any


class _Progress(NamedTuple):
    running: Any
    epoch: Any
    weights: Any
    optimizer: Any
    order: Any
    best: Any
    best_epoch: Any
    best_loss: Any
    curves: Any


class Network:
    """One architecture, for rows of one shape. It holds no weights, so all fits share it."""

    def __init__(self, kind: Kind, shape: tuple[int, ...]) -> None:
        self.model = build_model(kind, shape)
        self._kind = kind
        self._chunk = 512 if kind == "dnn" else BATCH_ROWS
        self._programs: dict[str, Callable[..., Any]] = {}

    def draw(self, rng: np.random.Generator) -> Weights:
        return draw_weights(self.model, rng)

    def predict(self, weights: Weights, x: NDArray[Any]) -> NDArray[np.float64]:
        flat = _flatten(weights)
        chunks = _pad(x, len(x) + -len(x) % self._chunk).reshape(-1, self._chunk, *x.shape[1:])
        outputs = [self._run("predict", self._forward, flat, chunk) for chunk in chunks]
        return np.concatenate([np.empty(0), *outputs])[: len(x)]

    def train(
        self,
        start: Weights,
        x: NDArray[Any],
        y: NDArray[Any],
        held_out: int,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> Run:
        """Learn from all rows but the last `held_out`, which pick the epoch to keep."""
        rows = len(x)
        training_rows = rows - held_out
        size = max(BUFFER_ROWS, 1 << (rows + self._chunk).bit_length())
        shuffle = np.arange(size, dtype=np.int32)
        if schedule.shuffle:
            rng.shuffle(shuffle[:training_rows])
        job = _Job(
            _pad(x, size),
            _pad(y, size),
            shuffle,
            training_rows,
            rows,
            schedule.epochs,
            schedule.patience,
            _flatten([np.full_like(w, schedule.penalty * (w.ndim > 1)) for w in start]),
        )
        rate = np.float32(schedule.learning_rate)
        done = self._run(f"train_{size}", self._loop, _flatten(start), job, rate)
        best, best_epoch, epochs, curves = map(np.array, done)
        validated = epochs if held_out else 0
        return Run(
            self._layers(best), int(best_epoch), curves[:epochs, 0], curves[1 : validated + 1, 1]
        )

    def _run(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        if name not in self._programs:
            title = f"{self._kind}_{self.model.input_shape[1]}_{name}"
            self._programs[name] = compile_for(title, function, *arguments)
        return self._programs[name](*arguments)

    def _layers(self, flat: Any) -> list[Any]:
        """The weights travel as one vector, which makes an optimizer's step one operation."""
        shapes = [variable.shape for variable in self.model.trainable_variables]
        split: Any = np.split if isinstance(flat, np.ndarray) else jnp.split
        parts = split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def _forward(self, weights: Array, x: Array) -> Array:
        fixed = [variable.value for variable in self.model.non_trainable_variables]
        return self.model.stateless_call(self._layers(weights), fixed, x)[0][:, 0]

    def _squared_error(self, weights: Array, job: _Job, order: Array, first: Any, stop: Any) -> Any:
        """The sum over one chunk: the rows `order[first:]`, short of position `stop`."""
        rows = lax.dynamic_slice_in_dim(order, first, self._chunk)
        errors = self._forward(weights, job.x[rows]) - job.y[rows]
        return jnp.sum(jnp.where(first + jnp.arange(self._chunk) < stop, errors, 0) ** 2)

    def _over_chunks(self, first: Any, stop: Any, visit: Any, state: Any) -> Any:
        chunks = (stop - first + self._chunk - 1) // self._chunk
        return lax.fori_loop(0, chunks, lambda i, s: visit(first + i * self._chunk, s), state)

    def _epoch(self, optimizer: Any, job: _Job, now: _Progress, stop: Any) -> tuple[Any, Any, Any]:
        """One pass over the first `stop` rows: the weights, the optimizer's state and the error."""
        error_and_slope = jax.value_and_grad(self._squared_error)

        def step(weights: Array, state: Any, slope: Array, rows: Any) -> tuple[Array, Any]:
            gradient = slope / rows + 2 * job.penalty * weights / job.training_rows
            (weights,), state = optimizer.stateless_apply(state, [gradient], [weights])
            return weights, state

        def add_up(first: Any, sums: Any) -> Any:
            error, slope = error_and_slope(now.weights, job, now.order, first, stop)
            return sums[0] + error, sums[1] + slope

        def learn(first: Any, carried: Any) -> Any:
            weights, state, total = carried
            error, slope = error_and_slope(weights, job, now.order, first, stop)
            rows = jnp.minimum(self._chunk, stop - first)
            return *step(weights, state, slope, rows), total + error

        if self._kind == "dnn":
            total, slope = self._over_chunks(0, stop, add_up, (0.0, jnp.zeros_like(now.weights)))
            return *step(now.weights, now.optimizer, slope, job.training_rows), total
        return self._over_chunks(0, stop, learn, (now.weights, now.optimizer, 0.0))

    def _loop(self, start: Array, job: _Job, learning_rate: Array) -> tuple[Array, ...]:
        with jax.ensure_compile_time_eval():
            optimizer = build_optimizer(self._kind)
            optimizer.build([keras.Variable(np.zeros(start.shape, np.float32))])
        state = [
            learning_rate if variable.name == "learning_rate" else variable.value
            for variable in optimizer.variables
        ]
        held_out = job.rows - job.training_rows

        def advance(now: _Progress) -> _Progress:
            def add_error(first: Any, total: Any) -> Any:
                return total + self._squared_error(now.weights, job, now.order, first, job.rows)

            checked = self._over_chunks(job.training_rows, job.rows, add_error, 0.0) / held_out
            better = (held_out == 0) | (checked < now.best_loss)
            best_epoch = jnp.where(better, now.epoch, now.best_epoch)
            running = (now.epoch < job.epochs) & (now.epoch - best_epoch < job.patience)
            weights, state, error = self._epoch(optimizer, job, now, running * job.training_rows)
            return _Progress(
                running=running,
                epoch=now.epoch + running,
                weights=weights,
                optimizer=state,
                # Each epoch applies one permutation again. Drawing in the loop is slow to compile,
                # and would depend on the buffer's size.
                order=now.order if self._kind == "dnn" else job.shuffle[now.order],
                best=jnp.where(better, now.weights, now.best),
                best_epoch=best_epoch,
                best_loss=jnp.where(better, checked, now.best_loss),
                curves=now.curves.at[now.epoch].set(
                    jnp.stack([error / job.training_rows, checked])
                ),
            )

        curves = jnp.zeros((MAX_EPOCHS + 1, 2), jnp.float32)
        first = _Progress(True, 0, start, state, job.shuffle, start, 0, jnp.inf, curves)
        last = lax.while_loop(lambda now: now.running, advance, first)
        return last.best, last.best_epoch, last.epoch, last.curves


@cache
def network(kind: Kind, shape: tuple[int, ...]) -> Network:
    return Network(kind, shape)


def _flatten(weights: Weights) -> NDArray[np.float32]:
    return np.concatenate([layer.ravel() for layer in weights], dtype=np.float32)


def _pad(values: NDArray[Any], rows: int) -> NDArray[np.float32]:
    padded = np.zeros((rows, *values.shape[1:]), np.float32)
    padded[: len(values)] = values
    return padded
