"""Learning the ranges of colour that good objects and their surround show."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from fastseg.imaging.filters import softened
from fastseg.imaging.morphology import bounding_box, grown, spread
from fastseg.imaging.outlines import Outlines
from fastseg.imaging.pyramid import image_of
from fastseg.inspection.parts.examination import Examination
from fastseg.inspection.parts.kernels.columns import GAIN, OFFSET, TURNS
from fastseg.inspection.parts.kernels.judging import INSET
from fastseg.inspection.parts.kernels.surround import UNJUDGED, opponents
from fastseg.inspection.parts.shapes import Shapes
from fastseg.inspection.parts.surround import Surround
from fastseg.locating.pose import Pose

_WANDER = 0.025  # of an object's thickness, by which its features may move
_FAINTEST_GLINT = 15  # grey levels
_CLIPPED = 250
_GLINTING = 0.003  # of a card: if so much of it clips, any of it may
_POCKET = 0.8  # of an object's thickness: this far out, one pocket stands for all
_POCKET_WALL = 0.25  # and this far out, it explains any glare
_TRIM = 0.5  # and by this much, a card's edge may move
_FINEST_CARD = 50  # the thickness in pixels below which a card is sampled at every second pixel

Range = tuple[np.ndarray, np.ndarray]


def nearest(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The pixels nearest to some positions. Borders replicate."""
    y, x = (
        np.rint(k).astype(np.intp).clip(0, n - 1)
        for k, n in zip((rows, columns), image.shape, strict=False)
    )
    return image.reshape(-1, *image.shape[2:]).take(y * image.shape[1] + x, axis=0)


def picture_of(image: np.ndarray, pose: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An object at this row, column, angle and scale, in its shape's coordinates."""
    y, x = (np.arange(side, dtype=np.float32) - side // 2 for side in shape)
    cos, sin = (float(pose[3] * f(pose[2])) for f in (np.cos, np.sin))
    rows, columns = (cos * y + float(pose[0]))[:, None], (sin * y + float(pose[1]))[:, None]
    return nearest(image, rows - sin * x, columns + cos * x)


def levelled(levels: np.ndarray, state: np.ndarray) -> np.ndarray:
    """An object's levels at the taught exposure."""
    table = np.rint((np.arange(256) - state[OFFSET]) / state[GAIN]).clip(0, 255)
    return table.astype(np.uint8).take(levels)


def object_ranges(
    shapes: Shapes,
    planes: np.ndarray,
    exam: Examination,
    chosen: np.ndarray,
    whole: bool = False,
    as_taught: bool = False,
) -> Iterator[tuple[int, Range]]:
    """Each chosen object's picture, as a range that is empty outside it, unless `whole`."""
    frame, size = softened(image_of(planes)), shapes.typical.shape[1:3]
    # An object that is its own pattern has the taught outline, wherever the calipers settle.
    own = len(exam.kinds) == len(shapes) and as_taught
    outlines = shapes.laid(exam.kinds, exam.states) if own else exam.outlines
    numbers = outlines.filled(frame.shape, -INSET * shapes.blur)
    for k in np.flatnonzero(chosen).tolist():
        levels = picture_of(frame, exam.states[k], size)
        inside = (picture_of(numbers, exam.states[k], size) == k + 1)[..., None] | whole
        low = levelled(levels, exam.states[k])
        high = np.where(levels == 255, levels, low)
        yield k, (np.where(inside, low, np.uint8(255)), np.where(inside, high, np.uint8(0)))


def widened(low: np.ndarray, high: np.ndarray, steps: int) -> Range:
    return spread(low, steps, np.minimum), spread(high, steps, np.maximum)


def _wander(shapes: Shapes, kind: int) -> int:
    return round(max(2 * shapes.blur, _WANDER * shapes.thicknesses[kind]))


def envelope(
    shapes: Shapes, low: np.ndarray, high: np.ndarray, roaming: np.ndarray | None
) -> Range:
    """The shapes' ranges, with room for features to wander. What no good showed is not judged.

    Each may go `roaming` grey levels darker and lighter, but no further than it does somewhere.
    With None, each place keeps to itself.
    """
    darkest, lightest = np.zeros_like(low), np.full_like(high, 255)
    for kind, (darker, lighter) in enumerate(
        np.zeros((len(low), 2)) if roaming is None else roaming
    ):
        near = widened(low[kind], high[kind], _wander(shapes, kind))
        further = widened(*near, _wander(shapes, kind))
        ends = [np.where(near[0] > near[1], *pair) for pair in zip(further, near, strict=True)]
        if (seen := (ends[0] <= ends[1]).all(axis=2)).any():
            least, most = (end[seen] for end in ends)
            if (
                roaming is not None
                and shapes.pocketed
                and shapes.table[kind, TURNS] == 1
                and not shapes.symmetries[kind]
            ):
                least, most = _by_radius(np.argwhere(seen) - shapes.middle, least, most)
            # The shade of a rim is no mark, and stays where it is.
            inner = shapes.body(kind, -3 * _wander(shapes, kind))[seen]
            deepest = np.minimum(least, least[inner if inner.any() else ~inner].min(axis=0))
            darkest[kind][seen] = np.maximum(least - darker, deepest)
            clipped = shapes.pocketed and most.max() > _CLIPPED  # glare, which may be brighter yet
            lightest[kind][seen] = np.minimum(most + lighter, 255 if clipped else most.max(axis=0))
    return darkest, lightest


def _by_radius(pixels: np.ndarray, least: np.ndarray, most: np.ndarray) -> Range:
    """What a plain round object shows at one angle, it may show at any."""
    rings = np.hypot(*pixels.T).astype(int)
    low = np.full((rings.max() + 1, least.shape[1]), 255, np.uint8)
    high = np.zeros_like(low)
    np.minimum.at(low, rings, least)
    np.maximum.at(high, rings, most)
    return low[rings], high[rings]


def glare(shapes: Shapes, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each shape, the grey levels by which glints may lighten it: more than the goods' did."""
    glints = np.zeros(len(shapes))
    for kind, typical in enumerate(shapes.typical):
        # An opening takes the glints off the typical picture, and leaves its broad colours.
        steps = 2 * _wander(shapes, kind)
        plain = spread(spread(typical, steps, np.minimum), 2 * steps, np.maximum)
        glints[kind] = (
            (high[kind].astype(np.int16) - plain)
            .min(axis=2)[low[kind, ..., 0] <= high[kind, ..., 0]]
            .max(initial=0)
        )
    return 1.5 * glints * (glints > _FAINTEST_GLINT)


def blank_surround(
    region: np.ndarray, border: int, shapes: Shapes, limits: tuple[float, float]
) -> Surround:
    """A grid over a region and a border around it, which allows nothing yet."""
    step = 2 if shapes.thicknesses.min() < _FINEST_CARD else round(3 * shapes.blur)
    rows, columns = bounding_box(region, border)
    cells = region[rows, columns][::step, ::step]
    lowest = np.full((shapes.channels, *cells.shape), UNJUDGED - 1)
    highest = np.where(cells, -lowest, UNJUDGED)
    return Surround(np.array([rows.start, columns.start]), step, lowest, highest, np.array(limits))


def surround_range(
    surround: Surround, frame: np.ndarray, pose: Pose, hidden: np.ndarray, exposure: float
) -> Range:
    """(H, W, channels): what one frame shows around each cell, but for its `hidden` pixels."""
    size = *surround.lowest.shape[1:], len(surround.lowest)
    low, high = np.full(size, UNJUDGED - 1, np.int16), np.full(size, 1 - UNJUDGED, np.int16)
    y, x = (np.arange(side, dtype=np.float32) for side in size[:2])
    taps, matrix = min(surround.step, 3), surround.to_frame(pose).tolist()
    for dy, dx in (np.argwhere(np.ones((taps, taps))) - taps // 2) / taps:
        rows, columns, depth = (
            (a * (y + float(dy)) + c)[:, None] + b * (x + float(dx)) for a, b, c in matrix
        )
        rows, columns = rows / depth, columns / depth
        levels = nearest(frame, rows, columns)[..., :3] / np.float32(exposure)
        if size[2] == 3:
            levels = np.stack(opponents(*np.moveaxis(levels, 2, 0)), axis=2)
        shown, levels = ~nearest(hidden, rows, columns)[..., None], np.rint(levels).astype(np.int16)
        np.minimum(low, levels, out=low, where=shown)
        np.maximum(high, levels, out=high, where=shown)
    return low, high


def filled_surround(
    blank: Surround,
    low: np.ndarray,
    high: np.ndarray,
    objects: Outlines,
    shapes: Shapes,
    on_card: np.ndarray | None,
) -> Surround:
    """What the goods showed near each cell, at its distance from an object, or commonly.

    `on_card` is true for the cells on a card, if there is one.
    """
    judged = blank.highest[0] < UNJUDGED
    shown = judged & (low[..., 0] <= high[..., 0])
    thickness = float(np.median(shapes.thicknesses)) / blank.step
    lowest, highest = widened(low, high, max(2, round(0.12 * thickness)))

    def pool(givers: np.ndarray, takers: np.ndarray, share: float) -> None:
        if givers.any():
            lowest[takers] = np.minimum(lowest[takers], np.quantile(low[givers], share, axis=0))
            highest[takers] = np.maximum(
                highest[takers], np.quantile(high[givers], 1 - share, axis=0)
            )

    pool(shown, judged, 0.1)
    to_cells = np.array(
        [[1, 0, -blank.origin[0]], [0, 1, -blank.origin[1]], [0, 0, blank.step]], float
    )
    near = inner = objects.filled(judged.shape, 0.0, to_cells) > 0
    wall = _POCKET_WALL * thickness + 4 * shapes.blur / blank.step
    for distance in range(2, round(max(_POCKET * thickness, wall)) + 2, 2):
        ring = grown(near, 2) & ~near
        pool(ring & shown, grown(ring, 1) | (inner if distance <= 4 else False), 0.03)
        near = near | ring
    if on_card is not None:
        # A card is cut less exactly than it is filled, so the belt may show near its edge.
        belt = grown(on_card, 4) & ~grown(on_card, 1) & (low[..., 0] <= high[..., 0])
        pool(belt, grown(~on_card, round(_TRIM * thickness)), 0.1)
        glints = np.count_nonzero(high[shown, 0] > _CLIPPED) > _GLINTING * np.count_nonzero(shown)
        highest[grown(inner, round(wall)) | glints, 0] = UNJUDGED - 1
    # Glare and shade both take a colour towards grey.
    lowest[..., 1:], highest[..., 1:] = lowest[..., 1:].clip(None, 0), highest[..., 1:].clip(0)
    highest[~judged | (lowest[..., 0] > highest[..., 0])] = UNJUDGED
    return dataclasses.replace(
        blank, lowest=np.moveaxis(lowest, 2, 0), highest=np.moveaxis(highest, 2, 0)
    )
