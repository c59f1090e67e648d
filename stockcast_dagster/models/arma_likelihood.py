"""The conditional and exact likelihoods of an ARMA process, and their optimiser.

Both work on a series of mean zero and variance one, with the innovations' variance concentrated
out. A deviance is minus twice the log likelihood, less a constant that the two share. Coefficients
are one vector, AR then MA, with statsmodels' signs.
"""

from __future__ import annotations

from collections.abc import Callable
from math import log
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg.lapack import dgesv, dposv
from scipy.signal import lfilter

from stockcast_dagster.models.bars import Floats

# The least modulus of a root. Nearer the unit circle, a fit follows single cycles in the noise.
MARGIN = 1.01
# An undifferenced price reverts over months, if at all, so its AR root lies close to one.
LEVEL_MARGIN = 1.0001
BLOCK = 1024
_ONE = np.ones(1)


class Point(NamedTuple):
    """A likelihood at some coefficients."""

    deviance: float
    coefficients: Floats
    slopes: Callable[[], tuple[Floats, Floats]]
    """Half the deviance's downhill gradient, and half its Gauss-Newton Hessian."""
    errors: Floats
    variance: float
    mean: float = 0.0


class Likelihood:
    """The likelihoods of one series of changes or of `levels`, for up to `lags` terms a side."""

    def __init__(self, series: Floats, lags: int, levels: bool) -> None:
        self.series = series
        self.levels = levels
        self._ar_margin = LEVEL_MARGIN if levels else MARGIN
        self._pulse = np.r_[1.0, np.zeros(len(series) - 1)]
        padded = np.zeros((2, 2 * lags + len(series)))
        self._pair = padded[:, 2 * lags :]
        # _lagged[i, k] is a view of _pair[i], k steps late.
        self._lagged = sliding_window_view(padded, len(series), axis=1)[:, ::-1]

    def conditional(self, coefficients: Floats, p: int) -> Point:
        """The sum of squares, given that nothing moved before the series began.

        Earlier changes were then zero, and earlier levels were equal to the first.
        """
        n, first = len(self.series), float(self.series[0])
        ar, ma = polynomials(coefficients, p)
        filtered = lfilter(_ONE, ma, self.series - first if self.levels else self.series)
        errors = np.convolve(filtered, ar)[:n]
        if self.levels:
            earlier = lfilter(_ONE, ma, np.full(n, first))
            errors += ar.sum() * earlier
        # AR terms make the first level no surprise, so it is scored by the series' own spread.
        given = self.levels and p > 0
        variance = float(errors @ errors) / (n - given)
        deviance = (n - given) * log(variance) + given * (first**2 - 1)

        def slopes() -> tuple[Floats, Floats]:
            q = len(coefficients) - p
            rows = self._jacobian(filtered, lfilter(_ONE, ma, errors), p, q, errors[None])
            if self.levels:
                rows[:p] += earlier
            products = _products(rows[:-1], rows) / variance
            return products[:, -1], products[:, :-1]

        return Point(deviance, coefficients, slopes, errors, variance)

    def exact(self, coefficients: Floats, p: int) -> Point:
        """The Kalman filter's likelihood at the best mean, without its loop over the series.

        The true errors are the conditional ones less the filter's response to its unknown first
        state. That state is Gaussian, so it integrates out as in a ridge regression.
        """
        n, q = len(self.series), len(coefficients) - p
        size = max(p, q, 1)
        ar, ma = polynomials(coefficients, p)
        transition = np.eye(size, k=1)
        transition[:p, 0] = coefficients[:p]
        gain = transition[:, 0].copy()
        gain[:q] += coefficients[p:]
        powers = _squarings(transition)
        prior = _lyapunov(powers, np.outer(gain, gain))

        filtered, pulse = lfilter(_ONE, ma, np.array([self.series, self._pulse]))
        step = pulse.cumsum()
        self._pair[0] = pulse
        response = self._lagged[0, :size].copy()
        gram = response @ response.T
        shrink = dgesv(np.eye(size) + gram @ prior, np.eye(size))
        log_determinant = float(np.log(np.abs(shrink[0].diagonal())).sum())
        posterior = prior @ shrink[2]

        raw = np.array([np.convolve(filtered, ar)[:n], np.convolve(step, ar)[:n]])
        smoothed = raw - raw @ response.T @ posterior @ response
        products = smoothed @ raw.T
        mean = float(products[0, 1] / products[1, 1])
        variance = float(products[0, 0] - mean * products[0, 1]) / n
        errors = smoothed[0] - mean * smoothed[1]

        def slopes() -> tuple[Floats, Floats]:
            twice = lfilter(_ONE, ma, np.array([errors, pulse]))
            rows = self._jacobian(filtered - mean * step, twice[0], p, q, errors[None], response)
            square, along, absorbed = np.hsplit(_products(rows[: p + q], rows), [p + q, p + q + 1])
            downhill = along[:, 0] / variance
            # Through the first state's covariance, by the adjoint of its Lyapunov equation.
            pull = response @ errors
            weights = shrink[2] @ gram - np.outer(pull, pull) / variance
            adjoint = _lyapunov([power.T for power in powers], weights)
            by_gain = adjoint @ gain
            downhill[:p] -= (by_gain + adjoint @ transition @ prior[0])[:p]
            downhill[p:] -= by_gain[:q]
            # Through the response, in the determinant.
            self._pair[0] = twice[1]
            crossed = posterior @ _products(response, self._lagged[0, : size + q].copy())
            downhill[p:] += [crossed.trace(lag) for lag in range(1, q + 1)]
            return downhill, (square - absorbed @ posterior @ absorbed.T) / variance

        return Point(
            n * log(variance) + log_determinant, coefficients, slopes, errors, variance, mean
        )

    def descend(
        self,
        at: Callable[[Floats, int], Point],
        start: Floats,
        p: int,
        steps: int,
        tolerance: float,
    ) -> Point:
        """Levenberg-Marquardt, until a step gains less than `tolerance` in deviance."""
        best, damping = at(start, p), 1e-3
        if not len(start):
            return best
        ridge = len(self.series) * np.eye(len(start))
        for _ in range(steps):
            downhill, hessian = best.slopes()
            for _ in range(12):
                _, move, singular = dposv(hessian + damping * ridge, downhill)
                if not singular:
                    if move @ downhill < tolerance / 4:
                        return best
                    moved = best.coefficients + move
                    if self.allows(moved, p):
                        trial = at(moved, p)
                        if trial.deviance < best.deviance:
                            break
                damping *= 5
            else:
                return best
            gained, best = best.deviance - trial.deviance, trial
            if gained < tolerance:
                break
            damping /= 5
        return best

    def allows(self, coefficients: Floats, p: int) -> bool:
        """Whether the process is stationary and invertible, with the margin to spare."""
        values = coefficients.tolist()
        return _roots_clear(values[p:], 1, MARGIN) and _roots_clear(values[:p], -1, self._ar_margin)

    def _jacobian(self, series: Floats, errors: Floats, p: int, q: int, *more: Floats) -> Floats:
        """Minus the errors' derivatives, with `more` rows below them.

        They are lagged copies of two series that have passed through 1 / MA.
        """
        self._pair[0] = series
        self._pair[1] = errors
        return np.concatenate((self._lagged[0, 1 : p + 1], self._lagged[1, 1 : q + 1], *more))


def polynomials(coefficients: Floats, p: int) -> tuple[Floats, Floats]:
    """The AR and MA lag polynomials, from the constant term up."""
    # A trailing zero keeps `lfilter` off its slow path for a filter with no feedback.
    ma = coefficients[p:] if len(coefficients) > p else np.zeros(1)
    return np.concatenate((_ONE, -coefficients[:p])), np.concatenate((_ONE, ma))


def _products(left: Floats, right: Floats) -> Floats:
    """`left @ right.T`, in blocks of columns that BLAS multiplies without repacking them."""
    total = left[:, :BLOCK] @ right[:, :BLOCK].T
    for first in range(BLOCK, left.shape[1], BLOCK):
        total += left[:, first : first + BLOCK] @ right[:, first : first + BLOCK].T
    return total


def _roots_clear(terms: list[float], sign: int, margin: float) -> bool:
    """The Schur-Cohn test that 1 + sign * (t1 z + t2 z^2 + ...) has no root within `margin`."""
    terms = [sign * term * margin**lag for lag, term in enumerate(terms, 1)]
    while terms:
        last = terms.pop()
        rest = 1 - last * last
        if not rest > 0:
            return False
        terms = [(a - last * b) / rest for a, b in zip(terms, reversed(terms), strict=True)]
    return True


def _squarings(matrix: Floats) -> list[Floats]:
    """A stable matrix to the powers 1, 2, 4 and so on, until they vanish."""
    powers = [matrix]
    while np.vdot(matrix, matrix) > 1e-8:
        matrix = matrix @ matrix
        powers.append(matrix)
    return powers


def _lyapunov(powers: list[Floats], constant: Floats) -> Floats:
    """The X in X = T X T' + constant, by doubling, from the squarings of T."""
    for power in powers:
        constant = constant + power @ constant @ power.T
    return constant
