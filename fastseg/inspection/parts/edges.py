"""Moving rough outlines onto the edges that a frame shows."""

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.outlines import Outlines
from fastseg.inspection.parts.kernels.calipers import snap_points

SPACING = 1.5  # blurs between the points of an outline
MAX_BLUR = 16.0
_SHARP = 0.6  # of an edge's height, that a sharp one falls in two pixels


def smoothed(values: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Each point's values, blended with its neighbours'."""
    here = np.arange(len(values))
    return 0.5 * values + 0.25 * (
        values.take(here + links[:, 0], 0) + values.take(here + links[:, 1], 0)
    )


def faired(points: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Points without their ripples. What smoothing takes off a curve is given back."""

    def blurred(values: np.ndarray) -> np.ndarray:
        for _ in range(8):
            values = smoothed(values, links)
        return values

    return (plain := blurred(points)) + blurred(points - plain)


def _moves(
    planes: np.ndarray, outlines: Outlines, blur: float, workers: int | None
) -> tuple[np.ndarray, np.ndarray]:
    count = len(outlines.points)
    moves, colours = np.empty((count, 4), np.float32), np.empty((count, len(planes)), np.float32)
    arguments = planes, outlines.points, outlines.links, blur, moves, colours
    over_rows(snap_points, arguments, count, useful_workers(workers, 100 * count))
    return moves, colours


def snapped(
    planes: np.ndarray, outlines: Outlines, blur: float, workers: int | None
) -> tuple[Outlines, np.ndarray]:
    """The outlines on their edges, and the colour just inside each point."""
    links = outlines.links
    for last in (False, True):
        moves, colours = _moves(planes, outlines, blur, workers)
        # Smoothing the points shrinks a curve, so the last round smooths only their moves.
        points = outlines.points + moves[:, :2] * smoothed(moves[:, 2], links)[:, None]
        outlines = outlines._replace(points=points if last else smoothed(points, links))
    return outlines, colours


def blur_of(planes: np.ndarray, outlines: Outlines, workers: int | None) -> float:
    """The pixels that stand for one pixel of a sharp image: 1, or more if the edges are soft."""
    blur = 1.0
    for _ in range(3):
        fall = float(np.median(_moves(planes, outlines, blur, workers)[0][:, 3]))
        blur = min(blur * max(_SHARP / max(fall, 0.1), 1), MAX_BLUR)
    return blur
