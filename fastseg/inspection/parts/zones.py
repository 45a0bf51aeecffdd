"""Mapping the zones in and around each taught object."""

import numpy as np

from fastseg.imaging.morphology import axes, clear_of_border, filled, grown, thickness
from fastseg.imaging.regions import Components
from fastseg.inspection.parts.kernels.objects import EDGE, HEM, INNER, OUTER, RIM, ZONES

SMALLEST_OBJECT, MAX_OBJECTS = 30, 1000  # pixels in one, and objects in a part
_MARGIN = 0.07  # of an object's width, by which its outline may wander


def map_zones(objects: np.ndarray, seeds: np.ndarray | None) -> np.ndarray:
    """Number the objects of a mask in reading order, and map the zones of `kernels.objects`."""
    rough = Components(grown(grown(objects, -1), 1))
    inside = clear_of_border(rough.table, objects.shape) & (rough.table["size"] >= SMALLEST_OBJECT)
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
    bodies = filled(grown(grown(near, seam), -seam), 0.01 * width**2)
    blobs = Components(grown(grown(bodies, -burr), burr))
    table = blobs.table
    chosen = np.flatnonzero(
        table["size"] >= max(SMALLEST_OBJECT, 0.25 * table["size"].max(initial=0))
    )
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
                grown(filled(body) if zone == OUTER else body, steps)
                & free
                & ((zones[window] % ZONES < zone) | (zones[window] == 0))
            )
            zones[window][claim] = ZONES * number + zone
    return zones


def _reading_order(centres: np.ndarray, chosen: np.ndarray, width: float) -> np.ndarray:
    by_height = chosen[np.argsort(centres[chosen, 0])]
    rows = np.append(0, np.diff(centres[by_height, 0]) > 0.6 * width).cumsum()
    return by_height[np.lexsort((centres[by_height, 1], rows))]
