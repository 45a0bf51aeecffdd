"""Painted pixels and their features: all of them, or a sample that is enough."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastseg.areas.classifier import Area
from fastseg.areas.features import Scale, context_of, ring_features
from fastseg.areas.references import as_areas
from fastseg.core.frames import as_frame, each_array
from fastseg.imaging.regions import Components

BLOCK = 128  # pixels; features are computed only around the blocks that are sampled
MOST_BLOCKS = 32  # of each area in each image
MOST_PIXELS = 30_000  # of each area; a share is then known to a third of a per cent


class Strokes(NamedTuple):
    """Painted pixels, along the last axis of each field."""

    features: np.ndarray  # v and e
    targets: np.ndarray  # memberships of the four areas
    half: np.ndarray  # which half of the strokes each lies in
    counts: np.ndarray  # how many painted pixels each stands for

    def only(self, chosen: np.ndarray) -> "Strokes":
        return Strokes(*(field[..., chosen] for field in self))


def painted_strokes(
    images: ArrayLike | Iterable[ArrayLike],
    references: ArrayLike | Iterable[ArrayLike],
    scale: Scale,
    *,
    whole: bool = False,
    workers: int | None = None,
) -> Strokes:
    """Read each image as it arrives, and keep none of it. `whole` takes every painted pixel."""
    rng = np.random.default_rng(0)
    pools: dict[Area, Strokes] = {}
    for frame, reference in _pairs(images, references):
        areas = as_areas(reference, frame)
        features = functools.lru_cache(4 * MOST_BLOCKS)(
            functools.partial(_block_features, frame, scale, workers)
        )
        for area, counts in zip(Area, _block_counts(areas), strict=True):
            if counts.any():
                strokes = _sample(area, areas, counts, reference, features, None if whole else rng)
                pools[area] = _joined([pools[area], strokes]) if area in pools else strokes
                if not whole and len(pools[area].counts) > 2 * MOST_PIXELS:
                    pools[area] = _thinned(pools[area], rng)
    if not pools:
        raise ValueError("nothing is painted: the references hold only zeros")
    return _joined(pools.values())


def _sample(
    area: Area,
    areas: np.ndarray,
    counts: np.ndarray,
    reference: np.ndarray,
    features: Callable[[int, int], list[np.ndarray]],
    rng: np.random.Generator | None,
) -> Strokes:
    """One area's pixels in one image. Without `rng`, all of them."""
    blocks = np.argwhere(counts)
    if rng:
        blocks = blocks[np.sort(rng.permutation(len(blocks))[:MOST_BLOCKS])]
    kept, pixels, found = MOST_PIXELS / counts[*blocks.T].sum(), [], []
    for top, left in (blocks * BLOCK).tolist():
        places = np.argwhere(areas[top : top + BLOCK, left : left + BLOCK] == int(area)).T
        if rng:
            places = places[:, rng.random(places.shape[1]) < kept]
        pixels.append(places + np.array([[top], [left]]))
        found.append([plane[*places] for plane in features(top, left)])
    y, x = np.hstack(pixels)
    halves, each = _halves(areas, area, blocks, y, x), np.full(len(y), counts.sum() / len(y))
    return Strokes(np.hstack(found), _targets(reference[y, x]), halves, each)


def _pairs(images: object, references: object) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    arriving = each_array("images", images), each_array("references", references)
    for done, (image, reference) in enumerate(itertools.zip_longest(*arriving)):
        if image is None or reference is None:
            lasts = zip((image, reference), arriving, strict=True)
            totals = [done + (last is not None) + sum(1 for _ in rest) for last, rest in lasts]
            raise ValueError("{} images need as many references, not {}".format(*totals))
        yield as_frame(image), np.asarray(reference)


def _block_counts(areas: np.ndarray) -> np.ndarray:
    """The pixels of each area in each block."""
    lefts = np.arange(0, areas.shape[1], BLOCK)
    counts = np.zeros((len(Area), -(-len(areas) // BLOCK), len(lefts)), np.int64)
    for row in range(counts.shape[1]):
        if (strip := areas[row * BLOCK : (row + 1) * BLOCK]).any():
            columns = [(strip == int(area)).sum(axis=0, dtype=np.uint8) for area in Area]
            counts[:, row] = np.add.reduceat(columns, lefts, axis=1, dtype=np.int64)
    return counts


def _block_features(
    frame: np.ndarray, scale: Scale, workers: int | None, top: int, left: int
) -> list[np.ndarray]:
    context = context_of(scale)
    above, before = min(top, context), min(left, context)
    crop = frame[top - above : top + BLOCK + context, left - before : left + BLOCK + context]
    planes = ring_features(crop, scale=scale, workers=workers)
    return [plane[above : above + BLOCK, before : before + BLOCK].copy() for plane in planes]


def _targets(painted: np.ndarray) -> np.ndarray:
    if painted.ndim == 1:
        return (painted == np.arange(1, 5)[:, None]).astype(np.float32)
    targets = painted.T.astype(np.float32)
    return targets / targets.sum(axis=0)


def _halves(
    areas: np.ndarray, area: Area, blocks: np.ndarray, y: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """Deal an area's strokes, largest first, into two halves. A lone stroke is cut in two."""
    # Only the blocks' rows and columns are searched, with one more of each to keep strokes apart.
    rows, columns = (
        np.unique(np.minimum(starts[:, None] + np.arange(BLOCK + 1), length - 1))
        for starts, length in zip(blocks.T * BLOCK, areas.shape, strict=True)
    )
    strokes = Components(areas[rows].take(columns, axis=1) == int(area))
    if strokes.count == 1:
        return np.argsort(np.lexsort((x, y))) >= len(y) / 2
    turns = np.argsort(np.argsort(-strokes.table["size"], kind="stable")) % 2
    return strokes.painted(turns)[np.searchsorted(rows, y), np.searchsorted(columns, x)] > 0


def _joined(pieces: Iterable[Strokes]) -> Strokes:
    return Strokes(*map(np.hstack, zip(*pieces, strict=True)))


def _thinned(strokes: Strokes, rng: np.random.Generator) -> Strokes:
    """Draw evenly from the painted pixels that these stand for."""
    ends = strokes.counts.cumsum()
    step = ends[-1] / MOST_PIXELS
    chosen = np.searchsorted(ends, (np.arange(MOST_PIXELS) + rng.random(MOST_PIXELS)) * step)
    return strokes.only(chosen)._replace(counts=np.full(MOST_PIXELS, step))
