"""Working out, from one good part, which classes are the objects."""

import contextlib
import functools
from typing import NamedTuple

import numpy as np

from fastseg.clustering.fitting import fit_segmenter
from fastseg.clustering.segmenter import Segmenter
from fastseg.imaging.morphology import axes, clear_of_border, filled, grown, solidity
from fastseg.imaging.regions import Components
from fastseg.inspection.parts.zones import SMALLEST_OBJECT

_SOLID = 0.86  # an object fills at least this much of the ellipse of its moments
_MOSTLY = 0.4  # the share of a class that its objects should make up
_MOST_CLASSES = 7


class _Candidate(NamedTuple):
    """A class that forms compact blobs. `body` is those blobs with their holes filled."""

    label: int
    blobs: int
    own: np.ndarray
    body: np.ndarray
    quality: float


def _candidate(labels: np.ndarray, label: int) -> _Candidate | None:
    mask = grown(grown(labels == label, -1), 1)
    pieces = Components(mask)
    inside = pieces.painted(clear_of_border(pieces.table, mask.shape)) > 0
    blobs = Components(filled(inside))
    sizes, solid = blobs.table["size"], solidity(blobs.table)
    good = (
        (solid >= _SOLID) & (sizes >= SMALLEST_OBJECT) & (axes(blobs.table["moments"])[:, 1] >= 5)
    )
    good &= sizes >= 0.25 * sizes[good].max(initial=0)
    body = blobs.painted(good) > 0
    own, holes = body & mask, labels[body & ~mask]
    # A ring is an object if the background shows through it, and otherwise a pocket.
    if (
        len(holes) > 0.6 * own.sum()
        and np.bincount(holes).argmax() != np.bincount(labels[0]).argmax()
    ):
        return None
    share = float(own.sum() / max((labels == label).sum(), 1))
    # Glare may be of the same class, so several like blobs will do with less, failing any other.
    convincing = share > (0.15 if good.sum() >= 4 else _MOSTLY)
    return _Candidate(label, int(good.sum()), own, body, share) if convincing else None


def _object_classes(labels: np.ndarray, classes: int) -> list[_Candidate]:
    """The candidates, less any card or pocket that merely holds another, and marks on objects."""
    found = [c for label in range(1, classes + 1) if (c := _candidate(labels, label))]
    dropped = set()
    for outer in found:
        for inner in found:
            within = np.count_nonzero(inner.own & outer.body)
            if inner is not outer and within > min(0.7 * inner.own.sum(), 0.15 * outer.body.sum()):
                holder = inner.blobs >= 2 * outer.blobs or within > 0.15 * outer.body.sum()
                dropped.add((outer if holder else inner).label)
    kept = [candidate for candidate in found if candidate.label not in dropped]
    kept = [candidate for candidate in kept if candidate.quality > _MOSTLY] or kept
    largest = max((candidate.body.sum() / candidate.blobs for candidate in kept), default=0)
    return [
        candidate for candidate in kept if candidate.body.sum() / candidate.blobs > 0.15 * largest
    ]


def discover(
    frame: np.ndarray, mask: np.ndarray | None, given: Segmenter | None, workers: int | None
) -> tuple[Segmenter, tuple[int, ...], np.ndarray]:
    """A segmenter, its object classes, and a mask that touches every object."""
    fit = functools.partial(fit_segmenter, frame, mask=mask, workers=workers)

    def trial(segmenter: Segmenter) -> tuple[Segmenter, list[_Candidate]]:
        labels = segmenter.predict(frame, workers=workers) * (True if mask is None else mask)
        return segmenter, _object_classes(labels, segmenter.n_classes)

    def merit(found: list[_Candidate]) -> float:
        """Many objects beat the one card that holds them, and whole objects beat their halves."""
        return sum(c.own.sum() ** 0.5 * min(c.blobs, 12) * min(c.quality, 0.6) for c in found)

    segmenter, found = trial(given or fit())
    if given is None:
        # Objects may be a rare colour, which only a further class sets apart.
        with contextlib.suppress(ValueError):  # there may be no more distinct colours
            for count in range(segmenter.n_classes + 1, _MOST_CLASSES + 1):
                finer = trial(fit(count))
                if merit(finer[1]) > 1.3 * merit(found):
                    segmenter, found = finer
        # A needless class may take the objects' shaded rims. A whole pocket would add far more.
        while found and segmenter.n_classes > 2:
            coarser = trial(fit(segmenter.n_classes - 1))
            if len(coarser[1]) != len(found) or not 1.015 < merit(coarser[1]) / merit(found) < 1.07:
                break
            segmenter, found = coarser
    if not found:
        raise ValueError("no objects found in the good image: name their object_classes")
    seeds = np.logical_or.reduce([candidate.own for candidate in found])
    return segmenter, tuple(candidate.label for candidate in found), seeds
