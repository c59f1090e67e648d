"""What a network is and how it is trained, as plain values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["dnn", "lstm", "gru"]
Weights = list[NDArray[np.float32]]

MAX_EPOCHS = 5000
BATCH_ROWS = 100


@dataclass(frozen=True)
class Schedule:
    """How long and how freely a network trains. The defaults are a plain Keras `fit`."""

    epochs: int
    learning_rate: float = 0.001
    """Adam's rate, or Rprop's first step."""
    validation: float = 0.0
    """The share of the rows, taken from their end, that decides which epoch's weights are kept."""
    patience: int = MAX_EPOCHS
    """Stop after this many epochs without a lower validation loss."""
    penalty: float = 0.0
    """What each squared kernel weight adds to the sum of squared errors."""
    shuffle: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.epochs <= MAX_EPOCHS:
            raise ValueError(f"epochs must be from 1 to {MAX_EPOCHS}, not {self.epochs}")
