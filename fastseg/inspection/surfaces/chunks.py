"""The heat of a Dask array, window by window, exactly as if it were judged whole."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastseg.imaging.filters import enlarged
from fastseg.inspection.surfaces.framing import Cutout, Look, brightness_of, cut_out
from fastseg.inspection.surfaces.kernels.cells import CELL

_REACH = 8  # cells of the coarsest level, beyond which no pixel has a say in a cell's heat
Judge = Callable[[Cutout], np.ndarray]


def halo_of(depth: int) -> tuple[int, int]:
    """The pixels by which windows overlap, and of which their corners are multiples."""
    unit = CELL << depth - 1
    return _REACH * unit, unit


def lazy_cells(image: Any, depth: int, judge: Judge) -> tuple[Any, Any, list[Any]]:
    """Of an (H, W, channels) array: each cell's heat, the brightness and each window's look."""
    import dask
    import dask.array as da

    halo, unit = halo_of(depth)
    image = image.map_blocks(_as_levels, dtype=np.uint8)
    sums = image.sum(dtype=np.int64), (image.astype(np.uint16) ** 2).sum(dtype=np.int64)
    brightness, looks, cuts = dask.delayed(brightness_of)(*sums), [], []
    for length, chunks in zip(image.shape[:2], image.chunks, strict=False):
        step = max(max(chunks) // unit * unit, 2 * halo)
        cuts.append([*itertools.pairwise([*range(0, length, step), length])])
    task = dask.delayed(functools.partial(_window, depth, judge), nout=2)

    def block(*spans: tuple[int, int]) -> Any:
        window = tuple(slice(max(first - halo, 0), end + halo) for first, end in spans)
        core = tuple(
            slice((first - part.start) // CELL, -((part.start - end) // CELL))
            for part, (first, end) in zip(window, spans, strict=True)
        )
        pixels = image[window].rechunk(-1).to_delayed(optimize_graph=False).item()
        heat, look = task(pixels, brightness, core)
        looks.append(look)
        return da.from_delayed(heat, [part.stop - part.start for part in core], np.float32)

    return (
        da.block([[block(rows, columns) for columns in cuts[1]] for rows in cuts[0]]),
        brightness,
        looks,
    )


def _as_levels(chunk: np.ndarray) -> np.ndarray:
    return chunk * np.uint8(255) if chunk.dtype == bool else chunk


def _window(
    depth: int, judge: Judge, pixels: np.ndarray, brightness: float, core: tuple[slice, ...]
) -> tuple[np.ndarray, list[float]]:
    # One worker, as Dask already runs windows side by side.
    cutout = Cutout(cut_out(pixels, depth, 1).levels, brightness)
    return judge(cutout)[core], [cutout.detail(), *cutout.tint()]


def computed(cells: Any, brightness: Any, looks: list[Any]) -> tuple[np.ndarray, Look]:
    import dask

    heat, level, each = dask.compute(cells, brightness, looks)
    mean = np.mean(each, axis=0)
    return heat, Look(float(level), float(mean[0]), mean[1:])


def lazy_pixels(cells: Any, image: Any) -> Any:
    """The heat map, in the image's own chunks."""
    sizes = tuple(tuple(CELL * n for n in chunks) for chunks in cells.chunks)
    pixels = cells.map_blocks(enlarged, CELL, image.shape, chunks=sizes, meta=cells._meta)
    return pixels[: image.shape[0], : image.shape[1]].rechunk(image.chunks[:2])
