"""Working out, from one good part, which classes are the objects and where each lies."""

import contextlib
from typing import NamedTuple

import numpy as np

from fastseg.clustering.fitting import fit_segmenter
from fastseg.clustering.segmenter import Segmenter
from fastseg.components import Components
from fastseg.kernels.objects import EDGE, HEM, INNER, OUTER, RIM, ZONES

_SMALLEST = 30  # pixels in an object
_SOLID = 0.86  # an object fills at least this much of the ellipse of its moments
_MARGIN = 0.07  # of an object's width, by which its outline may wander
_MOSTLY = 0.4  # the share of a class that its objects should make up
_MOST_CLASSES = 7
MAX_OBJECTS = 1000


def grown(mask: np.ndarray, steps: int) -> np.ndarray:
    """Dilate by an octagon, or erode if `steps` is negative."""
    if steps < 0:
        return ~grown(~mask, -steps)
    mask = mask.copy()
    for step in range(steps):
        source = mask.copy()
        mask[1:] |= source[:-1]
        mask[:-1] |= source[1:]
        source = mask.copy() if step % 2 else source
        mask[:, 1:] |= source[:, :-1]
        mask[:, :-1] |= source[:, 1:]
    return mask


def axes(moments: np.ndarray) -> np.ndarray:
    """(..., 2): the length and width of the ellipse with these second moments."""
    yy, yx, xx = np.moveaxis(moments, -1, 0)
    mean, gap = (yy + xx) / 2 + 1 / 12, np.hypot((yy - xx) / 2, yx)
    return 4 * np.sqrt(np.stack([mean + gap, np.maximum(mean - gap, 1 / 12)], axis=-1))


def thickness(body: np.ndarray) -> float:
    """4 × area over perimeter: a disc's diameter, and less than the width of a ring."""
    outline = np.count_nonzero(body & ~grown(np.pad(body, 1), -1)[1:-1, 1:-1])
    return float(4 * body.sum() / max(outline, 1))


def solidity(table: dict[str, np.ndarray]) -> np.ndarray:
    return table["size"] / (np.pi / 4 * axes(table["moments"]).prod(axis=-1))


def clear_of_border(table: dict[str, np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    boxes = table["bbox"]
    return np.minimum(boxes[:, :2], np.subtract(shape[:2], boxes[:, 2:])).min(axis=1) > 0


def _filled(mask: np.ndarray, largest: float = np.inf) -> np.ndarray:
    gaps = Components(~mask, 4)
    holes = clear_of_border(gaps.table, mask.shape) & (gaps.table["size"] <= largest)
    return mask | (gaps.painted(holes) > 0)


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
    blobs = Components(_filled(inside))
    sizes, solid = blobs.table["size"], solidity(blobs.table)
    good = (solid >= _SOLID) & (sizes >= _SMALLEST) & (axes(blobs.table["moments"])[:, 1] >= 5)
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
    frame: np.ndarray, mask: np.ndarray | None, given: Segmenter | None
) -> tuple[Segmenter, tuple[int, ...], np.ndarray]:
    """A segmenter, its object classes, and a mask that touches every object."""

    def trial(segmenter: Segmenter) -> tuple[Segmenter, list[_Candidate]]:
        labels = segmenter.predict(frame) * (True if mask is None else mask)
        return segmenter, _object_classes(labels, segmenter.n_classes)

    def merit(found: list[_Candidate]) -> float:
        """Many objects beat the one card that holds them, and whole objects beat their halves."""
        return sum(c.own.sum() ** 0.5 * min(c.blobs, 12) * min(c.quality, 0.6) for c in found)

    segmenter, found = trial(given or fit_segmenter(frame, mask=mask))
    if given is None:
        # Objects may be a rare colour, which only a further class sets apart.
        with contextlib.suppress(ValueError):  # there may be no more distinct colours
            for count in range(segmenter.n_classes + 1, _MOST_CLASSES + 1):
                finer = trial(fit_segmenter(frame, count, mask=mask))
                if merit(finer[1]) > 1.3 * merit(found):
                    segmenter, found = finer
        # A needless class may take the objects' shaded rims. A whole pocket would add far more.
        while found and segmenter.n_classes > 2:
            coarser = trial(fit_segmenter(frame, segmenter.n_classes - 1, mask=mask))
            if len(coarser[1]) != len(found) or not 1.015 < merit(coarser[1]) / merit(found) < 1.07:
                break
            segmenter, found = coarser
    if not found:
        raise ValueError("no objects found in the good image: name their object_classes")
    seeds = np.logical_or.reduce([candidate.own for candidate in found])
    return segmenter, tuple(candidate.label for candidate in found), seeds


def map_zones(objects: np.ndarray, seeds: np.ndarray | None) -> np.ndarray:
    """Number the objects of a mask in reading order, and map the zones of `kernels.objects`."""
    rough = Components(grown(grown(objects, -1), 1))
    inside = clear_of_border(rough.table, objects.shape) & (rough.table["size"] >= _SMALLEST)
    if seeds is not None:
        inside &= np.bincount(rough.painted()[seeds], minlength=rough.count + 1)[1:] > 0
    if not inside.any():
        raise ValueError("no objects found in the good image: they must lie clear of its border")
    sizes, widths = rough.table["size"][inside], axes(rough.table["moments"])[inside, 1]
    width = float(np.quantile(widths, 0.5, weights=sizes, method="inverted_cdf"))
    inside &= rough.table["size"] >= 0.1 * sizes.max()
    # Close seams and pinholes, then shave off glints that cling to an outline.
    near = grown(rough.painted(inside) > 0, 1) & objects
    seam, burr = 1 + (width > 14), int(np.clip(min(width, thickness(near)) / 7, 1, 4))
    bodies = _filled(grown(grown(near, seam), -seam), 0.01 * width**2)
    blobs = Components(grown(grown(bodies, -burr), burr))
    table = blobs.table
    chosen = np.flatnonzero(table["size"] >= max(_SMALLEST, 0.25 * table["size"].max(initial=0)))
    if not 0 < len(chosen) <= MAX_OBJECTS:
        raise ValueError(
            f"found {len(chosen)} objects in the good image: the limits are 1 and {MAX_OBJECTS}"
        )

    numbers, zones = blobs.painted() - 1, np.zeros(objects.shape, np.int32)
    for number, k in enumerate(_reading_order(table["centroid"], chosen, width), start=1):
        width = axes(table["moments"][k])[1]
        room = 2 * max(2, round(_MARGIN * width))
        start = np.maximum(table["bbox"][k, :2] - room - 1, 0)
        window = tuple(map(slice, start, table["bbox"][k, 2:] + room + 1))
        body = numbers[window] == k
        margin = max(2, round(_MARGIN * min(width, thickness(body))))
        free = body | (numbers[window] < 0)
        for zone, steps in (
            (OUTER, 2 * margin),
            (HEM, margin),
            (EDGE, 0),
            (RIM, -margin),
            (INNER, -margin - 2),
        ):
            claim = (
                grown(_filled(body) if zone == OUTER else body, steps)
                & free
                & ((zones[window] % ZONES < zone) | (zones[window] == 0))
            )
            zones[window][claim] = ZONES * number + zone
    return zones


def _reading_order(centres: np.ndarray, chosen: np.ndarray, width: float) -> np.ndarray:
    by_height = chosen[np.argsort(centres[chosen, 0])]
    rows = np.append(0, np.diff(centres[by_height, 0]) > 0.6 * width).cumsum()
    return by_height[np.lexsort((centres[by_height, 1], rows))]
