"""From the heat of a cutout's cells to defects and a heat map, in the frame's pixels."""

import numpy as np

from fastseg.imaging.filters import enlarged
from fastseg.imaging.regions import Components
from fastseg.inspection.reasons import DefectKind
from fastseg.inspection.report import MAX_DEFECTS, Defect, boxes_around
from fastseg.inspection.surfaces.framing import Cutout
from fastseg.inspection.surfaces.kernels.cells import CELL
from fastseg.locating.pose import Pose
from fastseg.locating.projection import projected

_EXTENT = 0.8  # of the limit: a defect reaches as far as this, so that a crack stays in one piece
_CORE = 0.5  # of its peak: the coarse levels spread heat far round a strong flaw


def defects_in(
    heat: np.ndarray, matrix: np.ndarray | None, shape: tuple[int, ...], seams: bool = False
) -> list[Defect]:
    """The worst defects. `matrix` takes the cutout's pixels to those of a frame of this shape.

    With `seams`, a box reaches the first or last row if any of its defect does, so as to be joined.
    """
    if (peak := heat.max()) <= 1:
        return []
    # Where most of a frame is over the limit, one box round all of it would point at nothing.
    usual = np.median(heat[::3, ::3])
    reached = heat >= ((usual + peak) / 2 if _EXTENT < usual < peak else _EXTENT)
    parts, cells = Components(reached), np.flatnonzero(reached)
    labels, heats = parts.painted().ravel()[cells] - 1, heat.ravel()[cells]
    severities = np.zeros(parts.count, np.float32)
    np.maximum.at(severities, labels, heats)
    worst = np.argsort(-severities, kind="stable")[: min(MAX_DEFECTS, (severities > 1).sum())]
    core = heats >= _CORE * severities[labels]
    if seams:
        core |= (cells < heat.shape[1]) | (cells >= heat.size - heat.shape[1])
    counts, middles, boxes = (
        each[worst] for each in _measured(labels[core], np.divmod(cells[core], heat.shape[1]))
    )
    pose = Pose() if matrix is None else Pose.of(matrix)
    boxes = boxes * CELL + [0, 0, CELL - 1, CELL - 1]
    corners = pose.to_frame(boxes[:, [[0, 1], [0, 3], [2, 1], [2, 3]]])
    centroids = pose.to_frame((middles + 0.5) * CELL - 0.5)
    centroids = centroids.clip(0, np.subtract(shape[:2], 1))
    sizes = np.rint(counts * (CELL * pose.scale) ** 2).astype(int)
    columns = (column.tolist() for column in (centroids, sizes, severities[worst]))
    return [
        Defect(box, tuple(centroid), size, DefectKind.ANOMALOUS, severity)
        for box, centroid, size, severity in zip(
            boxes_around(corners, shape), *columns, strict=True
        )
    ]


def _measured(labels: np.ndarray, places: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    """Each label's number of cells, their mean place, and their first and last row and column."""
    counts = np.bincount(labels)
    middles = [np.bincount(labels, along) / counts for along in places]
    boxes = np.repeat([[2**62], [2**62], [0], [0]], len(counts), axis=1)
    for axis, along in enumerate(places):
        np.minimum.at(boxes[axis], labels, along)
        np.maximum.at(boxes[axis + 2], labels, along)
    return counts, np.transpose(middles), boxes.T


def heat_map_of(heat: np.ndarray, cutout: Cutout, shape: tuple[int, ...]) -> np.ndarray:
    pixels = enlarged(heat, CELL, cutout.levels[0].pixels.shape[1:])
    if cutout.inside is not None:
        pixels *= cutout.inside
    return pixels if cutout.matrix is None else projected(pixels, Pose.of(cutout.matrix), shape)
