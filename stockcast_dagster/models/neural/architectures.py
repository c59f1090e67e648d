"""The Keras models, their optimizers and their first weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from stockcast_dagster.models.neural.backend import keras
from stockcast_dagster.models.neural.design import Kind, Weights


class Rprop(keras.optimizers.Optimizer):
    """Resilient propagation, in Igel and Hüsken's form iRprop-. It needs full batches.

    Keras has none, and the one in optax 0.2 applies each step an epoch late.
    """

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        self._growth, self._signs = self.add_optimizer_variables(
            variables, ["growth", "sign"], ["ones", "zeros"]
        )

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        ops, index = keras.ops, self._get_variable_index(variable)
        growth, last_sign = self._growth[index], self._signs[index]
        turn = ops.sign(gradient) * last_sign
        factor = ops.where(turn > 0, 1.2, ops.where(turn < 0, 0.5, 1.0))
        step = ops.clip(learning_rate * growth * factor, 1e-6, 1.0)
        sign = ops.where(turn < 0, 0.0, ops.sign(gradient))
        self.assign(growth, step / learning_rate)
        self.assign(last_sign, sign)
        self.assign_sub(variable, step * sign)


class NarrowDense(keras.layers.Dense):
    """`Dense`, computed with the rows along the last axis.

    Ten units fill little of a vector register and the rows fill all of it, which halves the time.
    """

    def call(self, inputs: Any) -> Any:
        ops = keras.ops
        sums = ops.matmul(ops.transpose(self.kernel), ops.transpose(inputs))
        return ops.transpose(self.activation(sums + ops.expand_dims(self.bias, 1)))


class ShortLstm(keras.layers.LSTM):
    """`LSTM` over a few steps, less the first step's products with a state of zeros.

    With two steps that is half of the matrix products, and saves a quarter of the time.
    """

    def call(self, sequences: Any, initial_state: Any = None, mask: Any = None) -> Any:
        ops, cell = keras.ops, self.cell
        sums = ops.matmul(sequences[:, 0], cell.kernel) + cell.bias
        input_gate, _, candidate, output_gate = ops.split(sums, 4, axis=1)
        carry = cell.recurrent_activation(input_gate) * cell.activation(candidate)
        states = [cell.recurrent_activation(output_gate) * cell.activation(carry), carry]
        for step in range(1, sequences.shape[1]):
            _, states = cell(sequences[:, step], states)
        return states[0]


def build_optimizer(kind: Kind, learning_rate: float = 0.001) -> Any:
    return (Rprop if kind == "dnn" else keras.optimizers.Adam)(learning_rate=learning_rate)


def build_model(kind: Kind, shape: tuple[int, ...]) -> Any:
    """A model for rows of this shape, with blank weights: see `draw_weights`."""
    blank = {"kernel_initializer": "zeros"}
    if kind == "dnn":
        layers = [*(NarrowDense(10, "sigmoid", **blank) for _ in range(3)), NarrowDense(1, **blank)]
    else:
        short = shape[0] <= 4
        lstm = ShortLstm if short else keras.layers.LSTM
        recurrent = lstm if kind == "lstm" else keras.layers.GRU
        options = {"recurrent_initializer": "zeros", "unroll": short, "use_cudnn": False}
        layers = [
            recurrent(50, "relu", **options, **blank),
            keras.layers.Dense(25, **blank),
            keras.layers.Dense(1, **blank),
        ]
    return keras.Sequential([keras.Input(shape), *layers])


def draw_weights(model: Any, rng: np.random.Generator) -> Weights:
    """Weights from Keras's default distributions: Glorot, and orthogonal for a recurrent kernel.

    NumPy draws them, because JAX compiles a sampler for each shape.
    """
    weights = []
    for variable in model.weights:
        if variable.name == "kernel":
            limit = np.sqrt(6 / sum(variable.shape))
            drawn = rng.uniform(-limit, limit, variable.shape)
        elif variable.name == "recurrent_kernel":
            q, r = np.linalg.qr(rng.normal(size=variable.shape[::-1]))
            drawn = (q * np.sign(np.diag(r))).T
        else:
            drawn = variable.numpy()
        weights.append(drawn.astype(np.float32))
    return weights
