"""Putting good and flawed images to an inspector."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.frames import as_frame, as_mask, each_array
from fastseg.display.gallery import Gallery
from fastseg.display.overlays import box_of
from fastseg.evaluation.results import Evaluation
from fastseg.evaluation.timing import timed
from fastseg.inspection.inspector import Inspector
from fastseg.inspection.reasons import Cause
from fastseg.inspection.report import FAILURE_SCORE, Report


def evaluate(
    inspector: Inspector,
    good: ArrayLike | Iterable[ArrayLike],
    bad: ArrayLike | Iterable[ArrayLike],
    *,
    masks: ArrayLike | Iterable[ArrayLike | None] | None = None,
    pictures: bool = True,
    workers: int | None = None,
) -> Evaluation:
    """Measure how well an inspector tells good images from flawed ones.

    Parameters
    ----------
    inspector : Inspector
    good, bad : array_like or iterable of array_like
        Images of good and of flawed products, none of which it was taught on. Each is read once
        and not kept, so generators take little memory.
    masks : array_like or iterable of array_like or None, optional
        For each flawed image, an (H, W) array that is not zero on its flaws, or None.
    pictures : bool
        Whether to keep a crop of each reject and mistake for `Evaluation.save_html`. That inspects
        them again, for their heat maps.
    workers : int, optional
        The most threads.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import fastseg
    >>> good = np.random.default_rng(0).integers(60, 200, (12, 12), np.uint8)
    >>> good = good.repeat(12, 0).repeat(12, 1)
    >>> bad = good.copy()
    >>> bad[62:70, 62:70] = 0
    >>> evaluate(fastseg.fit_print_inspector(good), [good - 1, good + 1], [bad])
    <Evaluation: AUROC 1.000, false rejects 0.0% of 2, misses 0.0% of 1>
    """
    if not isinstance(inspector, Inspector):
        raise TypeError(f"only an inspector can be evaluated, not {type(inspector).__name__}")
    trial = Trial(inspector, pictures=pictures, workers=workers)
    known = itertools.repeat(None) if masks is None else each_array("masks", masks)
    unmatched = "give one mask, or None, for each flawed image"
    for flawed, name, images in ((False, "good", good), (True, "bad", bad)):
        for number, image in enumerate(each_array(name, images)):
            if (mask := next(known, ...) if flawed else None) is ...:
                raise ValueError(f"there are too few masks: {unmatched}")
            try:
                trial.add(f"{name} image {number}", image, flawed=flawed, mask=mask)
            except ValueError as error:
                raise ValueError(f"{name} image {number}: {error}") from error
    if masks is not None and next(known, ...) is not ...:
        raise ValueError(f"there are too many masks: {unmatched}")
    return trial.evaluation()


def _fails_regardless(report: Report) -> bool:
    """Whether the frame couldn't be judged, as against having a very severe defect."""
    causes = {reason.code for reason in report.reasons} & {*Cause} - {Cause.OVER_LIMIT}
    return report.score == FAILURE_SCORE or (report.score > FAILURE_SCORE and bool(causes))


def _touches(report: Report, mask: np.ndarray) -> bool:
    top, left, bottom, right = report.defects[0].bbox if report.defects else (0, 0, 0, 0)
    return bool(mask[top:bottom, left:right].any())


class Trial:
    """Gathers an evaluation, one image at a time."""

    def __init__(self, inspector: Inspector, *, pictures: bool, workers: int | None) -> None:
        self.gallery = Gallery(inspector.good_image) if pictures else None
        self._inspector, self._workers = inspector, workers
        self._good: list[tuple[float, bool]] = []  # score, and whether it fails regardless
        self._bad: list[tuple[float, bool]] = []
        self._milliseconds: list[float] = []
        self._on_mask: list[bool] = []

    def add(
        self, name: str, image: ArrayLike, *, flawed: bool, mask: ArrayLike | None = None
    ) -> tuple[Report, float]:
        """The image's report, and the milliseconds that it took."""
        frame, workers = as_frame(image), self._workers
        truth = None if mask is None else as_mask(mask, frame.shape)
        report, ms = timed(lambda: self._inspector.inspect(frame, workers=workers))
        if self.gallery and (flawed or not report.passed):
            # Misses lead, the surest first. Then come false rejects, and caught flaws.
            if report.passed:
                label, rank = "miss", (0, report.score)
            else:
                label, rank = (
                    ("caught", (2, -report.score))
                    if flawed
                    else ("false reject", (1, -report.score))
                )
            explained = self._inspector.inspect(frame, heat_map=True, workers=workers)
            flaw = None if truth is None else box_of(truth)
            self.gallery.add(rank, name, label, frame, explained, flaw)
        (self._bad if flawed else self._good).append((report.score, _fails_regardless(report)))
        self._milliseconds.append(ms)
        if truth is not None and not report.passed and truth.any():
            self._on_mask.append(_touches(report, truth))
        return report, ms

    def evaluation(self, about: Sequence[str] = ()) -> Evaluation:
        """`about` holds lines for the top of the page."""
        if not self._good or not self._bad:
            kind = "flawed" if self._good else "good"
            raise ValueError(f"no {kind} image could be inspected, so there are no figures")
        return Evaluation(
            np.array([score for score, _ in self._good]),
            np.array([score for score, _ in self._bad]),
            self._inspector.sensitivity,
            np.array(self._milliseconds),
            float(np.mean(self._on_mask)) if self._on_mask else None,
            len(self._on_mask),
            tuple(k for k, (_, fails) in enumerate(self._good + self._bad) if fails),
            (*about, heading(self._inspector)),
            self.gallery,
        )


def heading(inspector: Inspector) -> str:
    """What a page says of its inspector."""
    return repr(inspector).strip("<>")
