"""A fitted model's bytes: JSON values and plain arrays in one NumPy archive."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(values: Mapping[str, Any], **arrays: Any) -> bytes:
    buffer = io.BytesIO()
    encoded = np.frombuffer(json.dumps(values).encode(), np.uint8)
    np.savez(buffer, allow_pickle=False, _values=encoded, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("_values").tobytes()), arrays
