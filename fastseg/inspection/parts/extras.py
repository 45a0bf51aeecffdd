"""Objects that lie where none was taught."""

from collections.abc import Iterator

import numpy as np

from fastseg.imaging.morphology import clear_of_border, grown, solidity
from fastseg.inspection.parts.kernels.survey import SAME_COLOUR
from fastseg.inspection.parts.layout import Layout, Placement
from fastseg.inspection.report import Box, Defect

_EXTRA_FROM = 0.3  # of the smallest taught object's size


def extra_objects(
    frame: np.ndarray, placement: Placement, layout: Layout, smallest: float, colours: np.ndarray
) -> Iterator[Defect]:
    """Stray blobs that are compact and of one of the objects' `colours`, as glare is not."""
    if not len(placement.strays):
        return
    blobs, step = placement.blobs, layout.step
    compact = clear_of_border(blobs.table, blobs.shape) & (solidity(blobs.table) > 0.8)
    for k in placement.strays[compact[placement.strays]]:
        rows, columns, *_ = blobs.pixels(np.arange(blobs.count) == k)
        centroid = float(rows.mean() * step + step // 2), float(columns.mean() * step + step // 2)
        home = (complex(*centroid) - placement.shift) / placement.turn
        y, x = np.clip([home.real, home.imag], 0, np.subtract(layout.zones.shape, 1)).astype(int)
        size, box = len(rows) * step**2, tuple((blobs.table["bbox"][k] * step).tolist())
        severity = float(size / (_EXTRA_FROM * smallest))
        if layout.zones[y, x] >= 0 and severity > 1 and _is_crisp(frame, box, size, colours):
            yield Defect(box, centroid, size, "extra", severity)


def _is_crisp(frame: np.ndarray, box: Box, size: int, colours: np.ndarray) -> bool:
    """Whether a blob is of an object's colour up to a sharp outline. Glare fades away instead."""
    reach = max(2, round(size**0.5 / 12))
    top, left, bottom, right = np.maximum(np.add(box, np.array([-3, -3, 3, 3]) * reach), 0)
    gaps = np.abs(frame[top:bottom, left:right, None, :3] - colours).max(axis=3).min(axis=2)
    own = np.zeros(gaps.shape, bool)
    own[
        max(box[0] - top - 2, 0) : box[2] - top + 2, max(box[1] - left - 2, 0) : box[3] - left + 2
    ] = True
    like = grown(grown(own & (gaps < SAME_COLOUR), -1), 1)
    near, far = (gaps[grown(like, n) & ~grown(like, n - 1)] for n in (reach, 3 * reach))
    far = far[far > SAME_COLOUR]  # not a neighbouring object
    if np.count_nonzero(like) < 0.55 * size or not len(far):
        return False
    # Glare beside an object blurs its outline, but is never so even, unless both have clipped.
    even = colours.max() < 238 and np.count_nonzero(like & (gaps < 12)) > 0.6 * size
    return bool(even or np.quantile(near, 0.2) > 0.8 * np.quantile(far, 0.25))
