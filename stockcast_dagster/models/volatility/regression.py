"""QLIKE regression of a positive outcome on one log-linear part, or on the sum of two."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stockcast_dagster.models.bars import Floats

# Outcomes are multiples of a usual level, and no outlier counts for more than this.
MAX_OUTCOME = 200.0
# The most that the first part may forecast, and the second.
LIMITS = np.array([[MAX_OUTCOME], [15.0]])
TOLERANCE = 1e-3


def predict_parts(parts: Sequence[Floats], params: Floats) -> Floats:
    """`exp(coefficients @ part)` for each part, which has a row per input and a column per day."""
    coefficients = np.split(params, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
    logs = [b @ part for b, part in zip(coefficients, parts, strict=True)]
    return np.exp(np.minimum(logs, np.log(LIMITS[: len(parts)])))


def regress(parts: Sequence[Floats], outcomes: Floats, typical: Floats, penalty: Floats) -> Floats:
    """Coefficients for the leading days that have `outcomes`, by damped Newton steps.

    Each pays `penalty * (coefficient - typical) ** 2 / 2`, so typical values carry a short history
    and fade as it grows. Days whose outcome is NaN are left out.
    """
    known = np.flatnonzero(~np.isnan(outcomes))
    outcomes = np.minimum(outcomes[known], MAX_OUTCOME)
    parts = [part.take(known, axis=1) for part in parts]

    def at(params: Floats) -> tuple[float, Floats]:
        terms = predict_parts(parts, params)
        total = terms.sum(axis=0)
        loss = np.sum(np.log(total) + outcomes / total) + penalty @ (params - typical) ** 2 / 2
        return loss, terms

    params, now = typical, at(typical)
    for _ in range(50):
        loss, terms = now
        total = terms.sum(axis=0)
        errors = outcomes / total
        shares = np.where(terms < 0.99999 * LIMITS[: len(parts)], terms / total, 0)
        slopes = np.vstack([part * share for part, share in zip(parts, shares, strict=True)])
        # Halfway between the observed and the expected curvature: positive, and quick to converge.
        curvature = (slopes * ((errors + 1) / 2)) @ slopes.T + np.diag(penalty)
        step = np.linalg.solve(curvature, slopes @ (errors - 1) - penalty * (params - typical))
        while np.abs(step).max() > TOLERANCE and (now := at(params + step))[0] >= loss:
            step /= 2
        if np.abs(step).max() <= TOLERANCE:
            break
        params = params + step
    return params
