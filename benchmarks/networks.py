"""Training `ar_dnn` and `lstm`, against Keras's `fit` with the same network, data and epochs.

    python -m benchmarks.networks [FOLDER]

FOLDER holds CSV files with Date and Close columns. Without it the prices are a seeded random walk.
Times are CPU seconds on one thread, without imports and without JAX's cache on disk.
"""

from __future__ import annotations

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from time import process_time
from typing import Any

import numpy as np
import polars as pl

from benchmarks.common import price_files, read_bars, table_head
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.inputs import SETTLING_BARS, Lags, Scale, Steps
from stockcast_dagster.models.neural.architectures import build_optimizer
from stockcast_dagster.models.neural.backend import jax, keras
from stockcast_dagster.models.neural.design import BATCH_ROWS, Kind, Schedule
from stockcast_dagster.models.neural.training import Network

LENGTHS = {"1 year": 252, "20 years": 5040}
SERIES = 3
CASES = ("each further model", "first model", "neither compiling")
# Both sides take the rows in one order, so that their losses can be compared.
WORK: dict[str, tuple[Kind, Lags | Steps, Schedule]] = {
    "ar_dnn": ("dnn", Lags(4), Schedule(500, learning_rate=0.003, shuffle=False)),
    "lstm": ("lstm", Steps(2), Schedule(100, shuffle=False)),
}


@dataclass(frozen=True)
class Timing:
    first: float
    """Building, compiling and training a new model."""
    again: float
    """Training once it is compiled."""
    loss: float


def read_series(folder: Path | None) -> list[Bars]:
    """The first few series that are long enough."""
    bars = max(LENGTHS.values())
    if folder is None:
        walks = np.random.default_rng(0).normal(0, 0.01, (SERIES, bars)).cumsum(axis=1)
        frames = [pl.DataFrame({"date": range(bars), "close": np.exp(walk)}) for walk in walks]
    else:
        frames = [frame for frame in map(read_bars, price_files(folder)) if len(frame) >= bars]
    if not frames:
        raise SystemExit(f"{folder} has no CSV file with {bars} bars.")
    return [Bars.from_frame(frame) for frame in frames[:SERIES]]


def plain_model(kind: Kind, shape: tuple[int, ...]) -> Any:
    layers = keras.layers
    if kind == "dnn":
        hidden = [layers.Dense(10, "sigmoid") for _ in range(3)]
    else:
        hidden = [layers.LSTM(50, "relu", unroll=True), layers.Dense(25)]
    return keras.Sequential([keras.Input(shape), *hidden, layers.Dense(1)])


def time_both(kind: Kind, x: Floats, y: Floats, schedule: Schedule) -> tuple[Timing, Timing]:
    rng = np.random.default_rng(0)
    clock = [process_time()]
    network = Network(kind, x.shape[1:])
    start = network.draw(rng)
    for _ in range(2):
        run = network.train(start, x, y, 0, schedule, rng)
        clock.append(process_time())

    model = plain_model(kind, x.shape[1:])
    model.set_weights(start)
    model.compile(build_optimizer(kind, schedule.learning_rate), "mse")
    batch = len(x) if kind == "dnn" else BATCH_ROWS
    losses = []
    for _ in range(2):
        fit = model.fit(x, y, batch_size=batch, epochs=schedule.epochs, shuffle=False, verbose=0)
        losses.append(fit.history["loss"][-1])
        clock.append(process_time())
    seconds = np.diff(clock).tolist()
    return Timing(*seconds[:2], float(run.loss[-1])), Timing(*seconds[2:], losses[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--json", type=Path, help="also write each series' ratios here")
    options = parser.parse_args()
    series = read_series(options.folder)
    jax.config.update("jax_enable_compilation_cache", False)
    header = [
        "model", "series", "`fit`, s", "ours, s", "each further model (range)", "first model",
        "neither compiling", "largest loss gap",
    ]  # fmt: skip
    print(table_head(header))
    medians, found = [], []
    for name, (kind, inputs, schedule) in WORK.items():
        for label, length in LENGTHS.items():
            pairs = []
            for bars in series:
                scale, rows = Scale.of(bars[-length:], "close"), slice(SETTLING_BARS, -1)
                x, y = inputs.rows(scale)[rows], scale.labels(1)[rows]
                pairs.append(time_both(kind, x, y, schedule))
            ratios = np.array(
                [(p.first / o.again, p.first / o.first, p.again / o.again) for o, p in pairs]
            )
            further, first, neither = np.median(ratios, axis=0)
            medians.append((further, first, neither))
            gap = max(abs(o.loss / p.loss - 1) for o, p in pairs)
            found.append(dict(zip(CASES, ratios.T.tolist(), strict=True)) | {"loss gap": gap})
            print(
                f"| {name} | {label} | {median(p.first for _, p in pairs):.2f} "
                f"| {median(o.again for o, _ in pairs):.3f} "
                f"| {further:.0f}x ({ratios[:, 0].min():.0f} to {ratios[:, 0].max():.0f}) "
                f"| {first:.1f}x | {neither:.1f}x "
                f"| {gap:.2%} |",
                flush=True,
            )
    means = " | ".join(f"{geometric_mean(column):.1f}x" for column in zip(*medians, strict=True))
    print(f"| geometric mean | | | | {means} | |")
    print(
        "\n`fit` compiles for every new model, and Stockcast once per process. So `fit` includes "
        "compilation\nunder 'each further model', and both do under 'first model'."
    )
    if options.json:
        options.json.write_text(json.dumps(found))


if __name__ == "__main__":
    main()
