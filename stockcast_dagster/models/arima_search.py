"""Estimates ARIMA with drift on a plain series: one order, or the best of a grid.

Importing this module loads SciPy.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import cos, factorial, log, pi
from typing import Any

import numpy as np

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.arima_fit import ArimaFit, Order
from stockcast_dagster.models.arma_likelihood import Likelihood, Point, polynomials
from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.stationarity import differences_needed, varies

CRITERIA = ("aic", "bic", "hqic")
MIN_VALUES = 20
# The grid gains one AR or MA term for every ten values past the first thirty.
SPARE_VALUES, VALUES_PER_TERM = 30, 10
LEADERS = 4
# The orders (k, k) that get a second start, and the degree of the factor that it adds.
RESTARTS = {1: 1, 2: 2, 3: 2, 4: 2, 5: 2}
FACTOR_RADII = np.array([[0.7], [0.9], [0.97]])
FACTOR_ANGLES = 128

Terms = tuple[int, int]


@dataclass(frozen=True)
class Search:
    best: ArimaFit
    rows: list[dict[str, Any]]
    """One per order tried: p, d, q, aic, bic, hqic, chosen, and params for the leaders."""


def search(
    series: Floats, max_p: int = 10, max_q: int = 10, criterion: str = "aic", d: int | None = None
) -> Search:
    """Score every order that the series can support. ADF tests pick `d` unless it is given.

    Every order gets a conditional fit. The leaders then get an exact one, until the best row under
    each criterion is among them.
    """
    _check_length(series, MIN_VALUES)
    d = differences_needed(series) if d is None else d
    most = max(len(series) - SPARE_VALUES, 0) // VALUES_PER_TERM
    problem = _Problem(series, d, min(max(max_p, max_q), most))
    points = problem.grid(max_p, max_q, most)
    scores = {terms: problem.scores(point) for terms, point in points.items()}

    def ranked(by: str) -> list[Terms]:
        return sorted(scores, key=lambda terms: scores[terms][by])

    leaders: dict[Terms, ArimaFit] = {}
    waiting = set(ranked(criterion)[:LEADERS])
    while waiting:
        for p, q in waiting:
            point = problem.polish(points[p, q].coefficients, p)
            scores[p, q], leaders[p, q] = problem.scores(point), problem.result(point, p)
        waiting = {ranked(by)[0] for by in CRITERIA} - leaders.keys()
    chosen = ranked(criterion)[0]
    rows = [
        {
            "p": p,
            "d": d,
            "q": q,
            **scores[p, q],
            "chosen": (p, q) == chosen,
            "params": list(leaders[p, q].params) if (p, q) in leaders else None,
        }
        for p, q in sorted(scores)
    ]
    return Search(leaders[chosen], rows)


def fit(series: Floats, order: Order, start: ArimaFit | None = None) -> ArimaFit:
    """Exact maximum likelihood, from an earlier fit of this order or else from the nested ones."""
    p, d, q = order
    _check_length(series, max(MIN_VALUES, 2 * (p + q + 1) + d))
    problem = _Problem(series, d, max(p, q))
    if start is None:
        coefficients = problem.grid(p, q, p + q)[p, q].coefficients
    else:
        coefficients = np.array(start.params[1:-1])
    return problem.result(problem.polish(coefficients, p), p)


def _check_length(series: Floats, needed: int) -> None:
    if len(series) < needed:
        raise Skip(f"needs {needed} training bars, has {len(series)}")


class _Problem:
    """A series differenced and standardised, and the way back to its own units."""

    def __init__(self, series: Floats, d: int, lags: int) -> None:
        if not varies(series, d):
            raise Skip("the training prices are constant or grow at a constant rate")
        changes = np.diff(series, d)
        self.d, self.n = d, len(changes)
        self.mean, self.scale = float(changes.mean()), float(changes.std())
        standard = (changes - self.mean) / self.scale
        self.likelihood = Likelihood(standard, max(lags, 1), levels=d == 0)

    def grid(self, max_p: int, max_q: int, most_terms: int) -> dict[Terms, Point]:
        """A conditional fit of each order, started from those below it."""
        at = self.likelihood.conditional
        points = {(0, 0): at(np.empty(0), 0)}
        for p in range(min(max_p, most_terms) + 1):
            for q in range(0 if p else 1, min(max_q, most_terms - p) + 1):
                fits = [
                    self.likelihood.descend(at, start, p, steps=10, tolerance=0.05)
                    for start in _starts(points, p, q)
                ]
                points[p, q] = min(fits, key=lambda point: point.deviance)
        return points

    def polish(self, coefficients: Floats, p: int) -> Point:
        at = self.likelihood.exact
        return self.likelihood.descend(at, coefficients, p, steps=30, tolerance=0.005)

    def scores(self, point: Point) -> dict[str, float]:
        """The criteria as statsmodels defines them: the drift and the variance count too."""
        deviance = point.deviance + self.n * (1 + log(2 * pi) + 2 * log(self.scale))
        count = len(point.coefficients) + 2
        return {
            "aic": deviance + 2 * count,
            "bic": deviance + log(self.n) * count,
            "hqic": deviance + 2 * log(log(self.n)) * count,
        }

    def result(self, point: Point, p: int) -> ArimaFit:
        trend = (self.mean + self.scale * point.mean) / factorial(self.d)
        params = (trend, *point.coefficients.tolist(), point.variance * self.scale**2)
        return ArimaFit((p, self.d, len(point.coefficients) - p), params)


def _starts(points: dict[Terms, Point], p: int, q: int) -> Iterator[Floats]:
    """Coefficients for (p, q) that describe the same process as the fit of a lower order."""
    if q == 0 or (p and points[p - 1, q].deviance < points[p, q - 1].deviance):
        yield np.insert(points[p - 1, q].coefficients, p - 1, 0.0)
    else:
        yield np.append(points[p, q - 1].coefficients, 0.0)
    if p == q and p in RESTARTS:
        degree = RESTARTS[p]
        lower = points[p - degree, q - degree]
        factor = _common_factor(lower.errors, degree)
        ar, ma = (np.convolve(side, factor) for side in polynomials(lower.coefficients, p - degree))
        yield np.concatenate((-ar[1 : p + 1], ma[1 : q + 1]))


def _common_factor(errors: Floats, degree: int) -> Floats:
    """The real root or complex pair that would gain most if the AR and MA sides both had it.

    The likelihood has a local peak for each bump or dip in the errors' spectrum, where two roots
    nearly cancel. A descent from a nested order finds the nearest; this aims at the highest.
    """
    lags = min(FACTOR_ANGLES, len(errors) - 1)
    covariances = np.correlate(np.append(errors[1:], np.zeros(lags)), errors, "valid")
    spectrum = np.fft.rfft(FACTOR_RADII ** np.arange(lags) * covariances, 2 * FACTOR_ANGLES)
    angles = np.array([0, FACTOR_ANGLES]) if degree == 1 else np.arange(1, FACTOR_ANGLES)
    gains = np.abs(spectrum[:, angles]) ** 2 * (1 - FACTOR_RADII**2)
    row, column = divmod(int(gains.argmax()), len(angles))
    radius, cosine = FACTOR_RADII[row, 0], cos(pi * angles[column] / FACTOR_ANGLES)
    return np.array([1, -radius * cosine] if degree == 1 else [1, -2 * radius * cosine, radius**2])
