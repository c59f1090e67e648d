"""The Keras models, their optimizers and their first weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from stockcast_dagster.models.neural.backend import jax, keras
from stockcast_dagster.models.neural.design import Kind, Weights


# These are Keras's initializers in NumPy, since JAX would compile a program for each shape.
def _zeros(shape: tuple[int, ...], dtype: str) -> Any:
    return np.zeros(shape, dtype)


def _unit_forget_bias(shape: tuple[int], dtype: str) -> Any:
    return np.repeat([0, 1, 0, 0], shape[0] // 4).astype(dtype)


BLANK: dict[str, Any] = {"kernel_initializer": _zeros, "bias_initializer": _zeros}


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


def _stacked(*variables: Any) -> Any:
    """Kernels and a bias as one matrix, for inputs that end in a one."""
    return keras.ops.vstack([variable.value for variable in variables])


class NarrowDense(keras.layers.Dense):
    """`Dense`, computed as one product with the rows along the last axis.

    Ten units fill little of a vector register and the rows fill all of it, which halves the time.
    """

    def call(self, inputs: Any) -> Any:
        ops = keras.ops
        columns = ops.transpose(inputs)
        weights = ops.transpose(_stacked(self.kernel, self.bias))
        # Left to itself, the compiler folds that transpose into a slower product.
        weights = jax.lax.optimization_barrier(weights)
        sums = ops.matmul(weights, ops.vstack([columns, ops.ones_like(columns[:1])]))
        return ops.transpose(self.activation(sums))


class ShortLstm(keras.layers.LSTM):
    """`LSTM` over a few steps, each in one product. The first skips its state of zeros."""

    def call(self, sequences: Any, initial_state: Any = None, mask: Any = None) -> Any:
        ops, cell = keras.ops, self.cell
        weights = _stacked(cell.recurrent_kernel, cell.kernel, cell.bias)
        ones = ops.ones_like(sequences[:, 0, :1])

        def update(sums: Any, carry: Any) -> tuple[Any, Any]:
            admit, keep, candidate, emit = ops.split(sums, 4, axis=1)
            added = cell.recurrent_activation(admit) * cell.activation(candidate)
            carry = added if carry is None else added + cell.recurrent_activation(keep) * carry
            return cell.recurrent_activation(emit) * cell.activation(carry), carry

        output, carry = update(ops.matmul(sequences[:, 0], cell.kernel) + cell.bias, None)
        for step in range(1, sequences.shape[1]):
            inputs = ops.hstack([output, sequences[:, step], ones])
            output, carry = update(ops.matmul(inputs, weights), carry)
        return output


class LinearHead(keras.layers.Layer):
    """`Dense(25)` and then `Dense(1)`. Both are linear, so their kernels are multiplied first."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.hidden, self.last = keras.layers.Dense(25, **BLANK), keras.layers.Dense(1, **BLANK)
        self.hidden.build(shape)
        self.last.build((None, 25))

    def call(self, inputs: Any) -> Any:
        matmul, hidden, last = keras.ops.matmul, self.hidden, self.last
        bias = matmul(hidden.bias, last.kernel) + last.bias
        return matmul(inputs, matmul(hidden.kernel, last.kernel)) + bias


def build_optimizer(kind: Kind, learning_rate: float = 0.001) -> Any:
    return (Rprop if kind == "dnn" else keras.optimizers.Adam)(learning_rate=learning_rate)


def build_model(kind: Kind, shape: tuple[int, ...]) -> Any:
    """A model for rows of this shape, with blank weights: see `draw_weights`."""
    if kind == "dnn":
        layers = [*(NarrowDense(10, "sigmoid", **BLANK) for _ in range(3)), NarrowDense(1, **BLANK)]
    else:
        short = shape[0] <= 4
        options = BLANK | {"recurrent_initializer": _zeros, "unroll": short, "use_cudnn": False}
        recurrent = keras.layers.GRU
        if kind == "lstm":
            recurrent = ShortLstm if short else keras.layers.LSTM
            options |= {"unit_forget_bias": False, "bias_initializer": _unit_forget_bias}
        layers = [recurrent(50, "relu", **options), LinearHead()]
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
