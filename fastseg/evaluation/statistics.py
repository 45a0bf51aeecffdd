"""The area under the ROC curve, and 95% confidence intervals that hold for small sets too."""

from collections.abc import Callable

import numpy as np

Interval = tuple[float, float]
_Z = 1.959964  # the normal distribution's 97.5th percentile


def auroc(good: np.ndarray, bad: np.ndarray) -> float:
    """The chance that a flawed image scores above a good one. A tie counts half."""
    ranked = np.sort(good)
    beaten = np.searchsorted(ranked, bad, "left") + np.searchsorted(ranked, bad, "right")
    return float(beaten.mean() / (2 * len(good)))


def _score_interval(estimate: float, variance: Callable[[float], float]) -> Interval:
    """The true values from which `estimate` lies no more than `_Z` standard errors."""

    def end(outside: float) -> float:
        inside = estimate
        for _ in range(50):
            middle = (inside + outside) / 2
            if (middle - estimate) ** 2 <= _Z**2 * variance(middle):
                inside = middle
            else:
                outside = middle
        return inside

    return end(0), end(1)


def share_interval(share: float, count: int) -> Interval:
    """Wilson's interval for a share of `count` images."""
    return _score_interval(share, lambda true: true * (1 - true) / count)


def auroc_interval(area: float, n_good: int, n_bad: int) -> Interval:
    """Wilson's construction on Hanley and McNeil's variance, made symmetric in the two sets."""
    others = (n_good + n_bad) / 2 - 1

    def variance(true: float) -> float:
        shared = others * ((1 - true) / (2 - true) + true / (1 + true))
        return true * (1 - true) * (1 + shared) / (n_good * n_bad)

    return _score_interval(area, variance)
