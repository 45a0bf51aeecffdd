"""Finding the objects that lie loose on a plain background, and which shape each is."""

from typing import NamedTuple

import numpy as np

from fastseg.imaging.kernels.outlines import AREA, CENTROID, FILLED, HOLES, LENGTH, WIDTH
from fastseg.imaging.morphology import clear_of_border
from fastseg.imaging.outlines import Outlines
from fastseg.imaging.regions import Components, reading_order
from fastseg.inspection.parts.background import SMALLEST_OBJECT, foreground, unrest
from fastseg.inspection.parts.edges import SPACING, snapped
from fastseg.inspection.parts.examination import Examination, placed
from fastseg.inspection.parts.kernels.columns import AGREEMENT, SCALE
from fastseg.inspection.parts.shapes import ORDERS, Shapes, means_of
from fastseg.inspection.reasons import DefectKind
from fastseg.inspection.report import MAX_DEFECTS, Defect

_FLOODED = 0.15  # the unrest of a frame in which no object can be told from the background
_ANGLES = 256
_PIECE = 0.03  # of the smallest shape's area: anything less is a crumb, and no object
_PIECE_AT_BORDER = 0.2  # likewise, where the light fails and fixtures reach in
_SMALLEST_HOLE = 12, 0.003  # in pixels, and as a share of the object


class Traced(NamedTuple):
    """Blobs as they are, whatever was taught: a row of each table for each."""

    outlines: Outlines
    gauges: np.ndarray
    harmonics: np.ndarray
    rim_colours: np.ndarray

    def taken(self, objects: np.ndarray) -> "Traced":
        return Traced(self.outlines.taken(objects), *(table[objects] for table in self[1:]))


def traced(
    planes: np.ndarray,
    mask: np.ndarray,
    blobs: Components,
    chosen: np.ndarray,
    blur: float,
    smallest_hole: float,
    workers: int | None,
) -> Traced:
    """The blobs where `chosen` is true, outlined to a fraction of a pixel."""
    rough = Outlines.traced(mask, blobs, chosen, SPACING * blur, smallest_hole)
    outlines, colours = snapped(planes, rough, blur, workers)
    return Traced(outlines, *outlines.gauged(ORDERS), means_of(colours, outlines.starts))


def smallest_hole_in(area: float) -> float:
    """Anything smaller is a speck of the background's colour."""
    return max(_SMALLEST_HOLE[0], _SMALLEST_HOLE[1] * area)


def features(gauges: np.ndarray, harmonics: np.ndarray, rim_colours: np.ndarray) -> np.ndarray:
    """What tells shapes apart at any angle. One kind's objects differ by under about 0.15."""
    sizes = np.log(gauges[:, [LENGTH, WIDTH, AREA, FILLED]].clip(1)) * (1, 1, 0.5, 0.5)
    holes = 0.1 * gauges[:, HOLES].clip(0, 2)
    return np.column_stack([sizes, holes, np.abs(harmonics[:, 1:9]), rim_colours / 400])


def nearest_kinds(shapes: Shapes, found: Traced) -> np.ndarray:
    taught = features(shapes.gauges, shapes.harmonics, shapes.rim_colours)
    seen = features(*found[1:])
    return ((taught**2).sum(axis=1) - 2 * np.einsum("nf,sf->ns", seen, taught)).argmin(axis=1)


def settled(
    shapes: Shapes, planes: np.ndarray, found: Traced, kinds: np.ndarray, workers: int | None
) -> np.ndarray:
    """The state of each blob, with the pose in which its shape fits it best."""
    products = found.harmonics * shapes.harmonics[kinds].conj()
    # A round outline has no angle, and what little it shows is noise.
    products[shapes.symmetries[kinds] == 0] = 0
    # Among turns that fit alike, the least.
    products[:, 1] += (0.3 / shapes.gauges[kinds, LENGTH]) ** 2
    angles = np.fft.irfft(products.conj(), _ANGLES).argmax(axis=1) * (2 * np.pi / _ANGLES)
    # A piece is of the taught scale. Another size shows in the length or, if cut, in the width.
    ratios = (found.gauges / shapes.gauges[kinds].clip(1))[:, [LENGTH, WIDTH]].clip(0.4, 2.5)
    scales = np.column_stack([np.ones(len(kinds)), ratios])
    objects, tries = np.nonzero(np.abs(np.diff(scales, prepend=0)) > 0.03)
    centroids = found.gauges[objects, CENTROID : CENTROID + 2]
    poses = np.column_stack([centroids, angles[objects], scales[objects, tries]])
    states = placed(shapes, planes, kinds[objects], poses, workers)
    merits = states[:, AGREEMENT] - 0.3 * np.abs(np.log(states[:, SCALE]))
    order = np.lexsort((-merits, objects))
    return states[order[np.searchsorted(objects, np.arange(len(kinds)))]]


class Scatter:
    """All that stands out from the background of one frame.

    If it is `scaled`, whole objects that agree on a scale are judged at that.
    """

    def __init__(
        self, shapes: Shapes, planes: np.ndarray, contrast: float, scaled: bool, workers: int | None
    ) -> None:
        self._scaled = scaled
        self._shapes, self._planes, self._workers = shapes, planes, workers
        self._mask = foreground(planes, contrast, workers)
        if unrest(self._mask) > _FLOODED:
            self._mask[:] = False
        self._blobs = Components(self._mask)
        self._sizes, self._smallest = self._blobs.table["size"], shapes.gauges[:, AREA].min()
        self._clear = clear_of_border(self._blobs.table, self._mask.shape)
        self._examined = np.zeros(self._blobs.count, bool)
        self.cut_off = np.zeros(0, bool)  # for each examined object

    def pieces(self) -> np.ndarray:
        """Which blobs are objects, or pieces or heaps of them."""
        shares = np.where(self._clear, _PIECE, _PIECE_AT_BORDER)
        return self._sizes >= (shares * self._smallest).clip(
            min(SMALLEST_OBJECT, self._smallest / 2)
        )

    def likeliest(self, count: int) -> np.ndarray:
        """So many pieces at most: whole in the frame, and nearest to a taught size."""
        pieces = np.flatnonzero(self.pieces())
        misfits = np.abs(np.log(self._sizes[pieces, None] / self._shapes.gauges[:, AREA]))
        order = np.argsort(misfits.min(axis=1) + ~self._clear[pieces], kind="stable")
        chosen = np.zeros(self._blobs.count, bool)
        chosen[pieces[order[:count]]] = True
        return chosen

    def examine(self, chosen: np.ndarray) -> Examination | None:
        """The chosen blobs in reading order, or None if there is none."""
        if not chosen.any():
            return None
        shapes, planes, workers = self._shapes, self._planes, self._workers
        hole = smallest_hole_in(self._smallest)
        found = traced(planes, self._mask, self._blobs, chosen, shapes.blur, hole, workers)
        order = reading_order(
            found.gauges[:, CENTROID : CENTROID + 2], shapes.gauges[:, WIDTH].min()
        )
        found = found.taken(order)
        self._examined, self.cut_off = chosen, ~self._clear[chosen][order]
        kinds = nearest_kinds(shapes, found)
        states = settled(shapes, planes, found, kinds, workers)
        exam = Examination(
            shapes, planes, kinds, states, workers, mask=self._mask, blobs=found.gauges
        )
        if self._scaled:
            exam.share_scale()
        return exam

    def strays(
        self, exam: Examination, least: float, heat: np.ndarray | None
    ) -> tuple[list[Defect], float]:
        """The other blobs of over `least` pixels, and their highest score. `heat` is raised."""
        table = self._blobs.table
        scores = self._sizes / least * (self._clear & ~self._examined)
        # The far side of a crack is no stray.
        if scores.any() and exam.growths[:, 2].min() < -0.02:
            places = self._shapes.laid(exam.kinds, exam.states).filled(self._mask.shape, 2.0)
            scores[places[*table["centroid"].astype(int).T] > 0] = 0
        if heat is not None:
            np.maximum(
                heat, np.append(0, scores).astype(np.float32)[self._blobs.painted()], out=heat
            )
        over = np.flatnonzero(scores > 1)
        defects = [
            Defect(
                tuple(table["bbox"][k].tolist()),
                tuple(table["centroid"][k].tolist()),
                int(self._sizes[k]),
                DefectKind.EXTRA,
                float(scores[k]),
            )
            for k in over[np.argsort(-scores[over], kind="stable")[:MAX_DEFECTS]]
        ]
        return defects, float(scores.max(initial=0))
