"""Tuning the area classifier to painted references."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastseg.areas.classifier import Area, AreaClassifier
from fastseg.areas.features import check_scale, ring_features
from fastseg.areas.presets import DEFAULT_SCALE, PRESETS
from fastseg.areas.problem import Problem, Samples, build_problem
from fastseg.areas.references import as_strokes
from fastseg.areas.search import METHODS, Solution, solve
from fastseg.core.arguments import one_of
from fastseg.core.frames import as_frame, each_array

_SCALE_MARGIN = 0.25  # the points of match by which another scale must beat the default one


@dataclass(frozen=True, eq=False)
class Tuning:
    """A tuned classifier, and how it was found.

    `history` is the best `match` (per cent) after each evaluation. `confusion[i, j]` counts pixels
    painted as area i + 1 and labelled j + 1 by a fit that had not seen their stroke. The areas in
    `unpainted` had no strokes, so their breakpoints stay near the preset ones.
    """

    classifier: AreaClassifier
    match: float
    evaluations: int
    history: np.ndarray
    confusion: np.ndarray
    unpainted: tuple[Area, ...]


class Painted:
    """Images with their strokes."""

    def __init__(
        self, images: Any, references: Any, paper: bool = False, workers: int | None = None
    ) -> None:
        self._frames = [as_frame(image) for image in each_array("images", images)]
        references = list(each_array("references", references))
        if len(references) != len(self._frames):
            raise ValueError(
                f"{len(self._frames)} images need as many references, not {len(references)}"
            )
        self._strokes = list(map(as_strokes, references, self._frames))
        self.targets = np.hstack([strokes.targets for strokes in self._strokes])
        self.half = np.hstack([strokes.half for strokes in self._strokes])
        self._paper, self._workers = paper, workers
        if not self.half.size:
            raise ValueError("nothing is painted: the references hold only zeros")

    def at_strokes(self, function: Any) -> np.ndarray:
        """`function(image)` at the painted pixels, along the last axis."""
        pairs = zip(self._frames, self._strokes, strict=True)
        return np.hstack([np.array([x[s.painted] for x in function(f)]) for f, s in pairs])

    def features(self, scale: int) -> np.ndarray:
        return self.at_strokes(
            lambda frame: ring_features(frame, scale=scale, workers=self._workers)
        )

    def labels(self, classifier: AreaClassifier) -> np.ndarray:
        return self.at_strokes(lambda frame: [classifier.predict(frame, workers=self._workers)])[0]

    def problem(self, scale: int, features: np.ndarray, chosen: Any = slice(None)) -> Problem:
        targets = self.targets[:, chosen]
        masses = targets.sum(axis=1, dtype=np.float64)
        # Outlines are a few hundred pixels beside whole patches, so each area weighs the same.
        shares = np.ones(4) if self._paper else 1 / np.maximum(masses, 1)
        weights = np.einsum("a,an", shares, targets)  # `@` would wake BLAS's threads
        v, e = features[:, chosen]
        samples = Samples(v, e, weights / weights.sum(), targets)
        return build_problem(samples, AreaClassifier(*PRESETS[scale], scale), self._paper)


def tune_classifier(
    images: Any,
    references: Any,
    *,
    method: str = "exact",
    scale: int | str = "auto",
    rng: Any = 0,
    paper: bool = False,
    workers: int | None = None,
) -> Tuning:
    """Find the breakpoints that best match painted references (Bauer et al., section 4).

    A reference is an (H, W) array of `Area` values with 0 for unpainted, or (H, W, 4) memberships.
    `method` is "exact", for the global optimum, or one of the paper's: "hill-climb", "anneal",
    "anneal-tuned", "genetic", "hybrid-elite" and "hybrid-random". `paper=True` takes the paper's
    ranges, 64×32 bins and unweighted match, and scale 1 unless another is named.
    """
    one_of("method", method, METHODS)
    if isinstance(scale, str):
        one_of("scale", scale, ("auto",))
        scales = [1] if paper else list(PRESETS)
    else:
        scales = [check_scale(scale)]
    generator = np.random.default_rng(rng)
    painted = Painted(images, references, paper, workers)
    features = {scale: painted.features(scale) for scale in scales}
    problems = {scale: painted.problem(scale, features[scale]) for scale in scales}
    best, exact = scales[0], {}
    if len(scales) > 1:
        exact = {scale: solve(problems[scale], "exact", generator, workers) for scale in scales}
        merits = {scale: exact[scale].match - problems[scale].spread for scale in scales}
        best = max(scales, key=lambda s: merits[s] + _SCALE_MARGIN * (s == DEFAULT_SCALE))
    solved = method == "exact" and exact
    solution = exact[best] if solved else solve(problems[best], method, generator, workers)

    confusion = np.zeros((4, 4), np.int64)
    for held_out in (painted.half == 0, painted.half == 1):
        if held_out.any() and not held_out.all():
            problem = painted.problem(best, features[best], ~held_out)
            trial = _classifier(solve(problem, method, generator, workers), best)
            confusion += _confusion(painted, trial, held_out)
    unpainted = tuple(area for area in Area if not painted.targets[area - 1].any())
    history = solution.history
    return Tuning(
        _classifier(solution, best), solution.match, len(history), history, confusion, unpainted
    )


def _classifier(solution: Solution, scale: int) -> AreaClassifier:
    return AreaClassifier(tuple(solution.points[:4]), tuple(solution.points[4:]), scale)


def _confusion(painted: Painted, classifier: AreaClassifier, chosen: np.ndarray) -> np.ndarray:
    labels = painted.labels(classifier)[chosen]
    pairs = 4 * painted.targets[:, chosen].argmax(axis=0) + labels - 1
    return np.bincount(pairs, minlength=16).reshape(4, 4)
