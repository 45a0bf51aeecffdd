"""Tuning the area classifier to painted references."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from fastseg.areas.classifier import Area, AreaClassifier, degrees_of
from fastseg.areas.features import AUTO, Scale, check_scale
from fastseg.areas.problem import build_problem
from fastseg.areas.search import METHODS, Solution, solve
from fastseg.areas.strokes import Strokes, painted_strokes
from fastseg.core.arguments import one_of


@dataclass(frozen=True, eq=False)
class Tuning:
    """A tuned classifier, and how it was found.

    Attributes
    ----------
    classifier : AreaClassifier
        Fitted to all the strokes.
    match : float
        Equation 9 of Bauer et al., in per cent, over the strokes and the preset's share.
    evaluations : int
        How many matches were computed.
    history : numpy.ndarray
        The best match after each evaluation.
    confusion : numpy.ndarray
        `confusion[i, j]` counts the pixels painted as area i + 1 and labelled j + 1, by a fit that
        had not seen their stroke. Large paintings are sampled, and the counts scaled up.
    unpainted : tuple of Area
        The areas without strokes. Their breakpoints stay near the preset ones.

    Examples
    --------
    >>> tuning = tune_classifier(np.zeros((20, 20), np.uint8), np.ones((20, 20), np.uint8))
    >>> tuning.confusion[0].tolist()
    [400, 0, 0, 0]
    """

    classifier: AreaClassifier
    match: float
    evaluations: int
    history: np.ndarray = field(repr=False)
    confusion: np.ndarray = field(repr=False)
    unpainted: tuple[Area, ...]


def tune_classifier(
    images: ArrayLike | Iterable[ArrayLike],
    references: ArrayLike | Iterable[ArrayLike],
    *,
    method: str = "exact",
    scale: Scale = AUTO,
    rng: int | np.random.Generator | None = 0,
    paper: bool = False,
    workers: int | None = None,
) -> Tuning:
    """Find the breakpoints that best match painted references (Bauer et al., section 4).

    Parameters
    ----------
    images : array_like or iterable of array_like
        uint8 or bool images. Each is read as it arrives, so they may share one buffer.
    references : array_like or iterable of array_like
        For each image, (H, W) `Area` values with 0 for unpainted, or (H, W, 4) memberships.
    method : str, optional
        "exact", for the global optimum, or one of the paper's: "hill-climb", "anneal",
        "anneal-tuned", "genetic", "hybrid-elite" and "hybrid-random".
    scale : {"auto", 1, 2, 3, 4}, optional
        The features to tune on. "auto" starts from the default classifier, and leaves it only as
        far as the strokes demand.
    rng : int or numpy.random.Generator, optional
        The randomness of the paper's methods.
    paper : bool, optional
        Take the paper's ranges, 64×32 bins and unweighted match of every painted pixel, and scale 1
        unless another number is given.
    workers : int, optional
        The most threads to use. By default, as many as there are processors.

    Returns
    -------
    Tuning
        The classifier, its match, and how it does on strokes that it had not seen.

    Examples
    --------
    >>> image = np.full((40, 80), 200, np.uint8)
    >>> image[::4, 40::4] = image[1::4, 40::4] = 30  # a tint beside bare paper
    >>> reference = np.zeros((40, 80), np.uint8)
    >>> reference[:, :25], reference[:, 55:] = Area.HOMOGENEOUS, Area.RASTER
    >>> tuning = tune_classifier(image, reference)
    >>> tuning.classifier.predict(image)[20, [10, 70]].tolist()
    [1, 3]
    >>> [area.name for area in tuning.unpainted]
    ['EDGE', 'AQUARELLE']
    """
    one_of("method", method, METHODS)
    scale = 1 if check_scale(scale) == AUTO and paper else check_scale(scale)
    generator = np.random.default_rng(rng)
    strokes = painted_strokes(images, references, scale, whole=paper, workers=workers)

    def fit(strokes: Strokes) -> tuple[AreaClassifier, Solution]:
        solution = solve(build_problem(strokes, scale, paper), method, generator, workers)
        points = tuple(solution.points)
        return AreaClassifier(points[:4], points[4:], scale), solution

    classifier, solution = fit(strokes)
    confusion = np.zeros((4, 4))
    if strokes.half.any() and not strokes.half.all():
        for held_out in (strokes.half, ~strokes.half):
            confusion += _confusion(fit(strokes.only(~held_out))[0], strokes.only(held_out))
    # Rounding the running sums keeps each row's total.
    counts = np.diff(confusion.cumsum(axis=1).round().astype(np.int64), prepend=0)
    unpainted = tuple(area for area in Area if not strokes.targets[area - 1].any())
    history = solution.history
    return Tuning(classifier, solution.match, len(history), history, counts, unpainted)


def _confusion(classifier: AreaClassifier, strokes: Strokes) -> np.ndarray:
    labels = degrees_of(classifier, *strokes.features).argmax(axis=0)
    pairs = 4 * strokes.targets.argmax(axis=0) + labels
    return np.bincount(pairs, strokes.counts, minlength=16).reshape(4, 4)
