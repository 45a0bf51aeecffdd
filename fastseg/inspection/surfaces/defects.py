"""From the heat of a cutout's cells to defects and a heat map, in the frame's pixels."""

import numpy as np

from fastseg.imaging.regions import Components
from fastseg.inspection.reasons import DefectKind
from fastseg.inspection.report import MAX_DEFECTS, Defect
from fastseg.inspection.surfaces.framing import Cutout
from fastseg.inspection.surfaces.kernels.cells import CELL
from fastseg.locating.pose import Pose
from fastseg.locating.projection import projected

_EXTENT = 0.8  # of the limit: a defect reaches as far as this, so that a crack stays in one piece


def defects_in(heat: np.ndarray, matrix: np.ndarray | None, shape: tuple[int, ...]) -> list[Defect]:
    """The worst defects. `matrix` takes the cutout's pixels to those of a frame of this shape."""
    over = np.flatnonzero(heat > 1)
    if not len(over):
        return []
    # Where most of a frame is over the limit, one box round all of it would point at nothing.
    usual, peak = np.median(heat[::3, ::3]), heat.ravel()[over].max()
    extent = (usual + peak) / 2 if _EXTENT < usual < peak else _EXTENT
    over = over[heat.ravel()[over] >= extent]
    parts = Components(heat >= extent)
    severities = np.zeros(parts.count, np.float32)
    np.maximum.at(severities, parts.painted().ravel()[over] - 1, heat.ravel()[over])
    worst = np.argsort(-severities, kind="stable")[: min(MAX_DEFECTS, np.count_nonzero(severities))]
    pose = Pose() if matrix is None else Pose.of(matrix)
    boxes = parts.table["bbox"][worst] * CELL - [0, 0, 1, 1]
    corners = pose.to_frame(boxes[:, [[0, 1], [0, 3], [2, 1], [2, 3]]])
    centroids = pose.to_frame((parts.table["centroid"][worst] + 0.5) * CELL - 0.5)
    centroids = centroids.clip(0, np.subtract(shape[:2], 1))
    sizes = np.rint(parts.table["size"][worst] * (CELL * pose.scale) ** 2).astype(int)
    corners = np.rint(corners).astype(int).clip(0, np.subtract(shape[:2], 1))
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1) + 1])
    columns = (column.tolist() for column in (boxes, centroids, sizes, severities[worst]))
    return [
        Defect(tuple(box), tuple(centroid), size, DefectKind.ANOMALOUS, severity)
        for box, centroid, size, severity in zip(*columns, strict=True)
    ]


def in_pixels(heat: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return heat.repeat(CELL, axis=1)[:, : shape[1]].repeat(CELL, axis=0)[: shape[0]]


def heat_map_of(heat: np.ndarray, cutout: Cutout, shape: tuple[int, ...]) -> np.ndarray:
    pixels = in_pixels(heat, cutout.levels[0].pixels.shape[1:])
    if cutout.inside is not None:
        pixels *= cutout.inside
    return pixels if cutout.matrix is None else projected(pixels, Pose.of(cutout.matrix), shape)
