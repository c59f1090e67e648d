"""Loads Keras on JAX, on one CPU thread, whatever the user's Keras settings say."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from stockcast_dagster.errors import InputError

# Both libraries read these once, as they start.
os.environ.update(
    KERAS_BACKEND="jax", KERAS_NNX_ENABLED="false", KERAS_X64_MODE="off", PJRT_NPROC="1"
)

import jax
import keras

__all__ = ["compile_for", "jax", "keras"]

if keras.backend.backend() != "jax":
    raise InputError(
        f"Keras is already loaded on {keras.backend.backend()}, and the networks need JAX. "
        "Set KERAS_BACKEND=jax before importing it."
    )
keras.config.set_floatx("float32")
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_cpu_enable_async_dispatch", False)

# A processor with narrower vectors uses its own widest.
_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
_THRESHOLD = "jax_persistent_cache_min_compile_time_secs"


def compile_for(name: str, function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """Compile for arguments like these, or load from `$JAX_COMPILATION_CACHE_DIR` if it is set.

    JAX writes its cache entries in place and never replaces a damaged one. So processes take turns,
    and an entry that a killed process left unfinished is deleted. The cache only saves time: a
    failure to read or write an entry is not reported.
    """

    def named(*values: Any) -> Any:
        return function(*values)

    named.__name__ = name
    lowered = jax.jit(named).lower(*arguments)
    if not (cache := jax.config.values["jax_compilation_cache_dir"]):
        return lowered.compile(_OPTIONS)
    with FileLock(Path(cache, f"{name}.lock")), warnings.catch_warnings(record=True) as problems:
        warnings.simplefilter("always")
        # Only these programs are worth storing however quickly they compile.
        threshold = jax.config.values[_THRESHOLD]
        jax.config.update(_THRESHOLD, 0.0)
        try:
            program = lowered.compile(_OPTIONS)
        finally:
            jax.config.update(_THRESHOLD, threshold)
        if any("compilation cache" in str(problem.message) for problem in problems):
            for entry in Path(cache).glob(f"jit_{name}-*"):
                entry.unlink()
    return program
