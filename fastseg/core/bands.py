"""Apply a row kernel to an array, to a stream of strips or to Dask chunks."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastseg.core.frames import as_frame, channels_of, check_image, check_out, is_lazy
from fastseg.core.workers import parallel_map, split, useful_workers

TILE_WIDTH = 4096  # wider rows are cut, so that a kernel's scratch stays in the cache
_BAND_NS = 1_500_000  # long jobs are cut finer, so that one slow thread holds up little


class Kernel(Protocol):
    """Push image rows in, and get result rows out, `halo` rows later: see `kernels.rows`.

    A result may depend on a pixel's place in a square `grid` that starts at the image's corner.
    """

    halo: int
    grid: int
    dtype: np.dtype
    depth: int

    @property
    def push(self) -> Callable[..., Any]: ...

    def scratch(self, width: int) -> np.ndarray: ...

    def load(self) -> None: ...


class Plan(NamedTuple):
    """A kernel, its settings, and a low estimate of its time for each pixel."""

    kernel: Kernel
    settings: np.ndarray
    pixel_ns: float


Planner = Callable[[Any], Plan]  # picks the kernel that suits an image's channels


def apply(planner: Planner, image: Any, out: Any = None, workers: int | None = None) -> Any:
    """The kernel's result for a whole image: (H, W), or (H, W, depth)."""
    if is_lazy(image):
        if out is not None:
            raise TypeError("out can't be used with a Dask array: store the result instead")
        return _apply_lazily(planner, image, workers)
    frame = as_frame(image)
    plan = planner(frame)
    kernel, (height, width, _) = plan.kernel, frame.shape
    if out is not None:
        check_out(out, frame)
        if out.strides[1] != 1:
            out[...] = apply(planner, frame, None, workers)
            return out
    result = np.empty((height, width * kernel.depth), kernel.dtype) if out is None else out
    work = height * width * plan.pixel_ns
    threads = useful_workers(workers, work)
    if threads == 1 and width <= TILE_WIDTH:
        halo = kernel.halo
        kernel.push(frame, plan.settings, result, kernel.scratch(width), 0, -halo, height + halo)
    else:
        kernel.load()  # here, where Ctrl-C can reach a compilation
        # Each cut repeats the halo's work, so only tall bands are cut finer.
        rounds = min(
            4, 1 + int(work / threads / _BAND_NS), height // (threads * 16 * kernel.halo + 1)
        )
        parts = 1 if threads == 1 else threads * max(rounds, 1)
        bands = split(height, min(parts, height // (2 * kernel.halo + 1)), work)
        tiles = [(band, part) for band in bands for part in _columns(width, threads // len(bands))]

        def run(tile: tuple[tuple[int, int], tuple[int, int]]) -> None:
            (top, bottom), (left, right) = tile
            target = result[top:bottom, left * kernel.depth : right * kernel.depth]
            rows = top - kernel.halo, bottom + kernel.halo
            kernel.push(frame, plan.settings, target, kernel.scratch(right - left), left, *rows)

        parallel_map(run, tiles, threads)
    return result if kernel.depth == 1 else result.reshape(height, width, kernel.depth)


def _columns(width: int, at_least: int, work_ns: float = math.inf) -> list[tuple[int, int]]:
    return split(width, max(at_least, -(-width // TILE_WIDTH)), work_ns)


def stream(planner: Planner, strips: Iterable[Any], workers: int | None) -> Iterator[np.ndarray]:
    """Yield each row's labels as soon as the rows below it have arrived."""
    line = None
    for strip in strips:
        frame = as_frame(strip, allow_empty=True)
        if not frame.size:
            continue
        line = line or _Line(planner(frame), frame, workers)
        if len(labels := line.push(frame)):
            yield labels
    if line is not None and len(labels := line.finish()):
        yield labels


class _Line:
    """A stream's rolling state. Threads share it by columns, so no row is ever computed twice."""

    def __init__(self, plan: Plan, first: np.ndarray, workers: int | None) -> None:
        self._plan, self._workers = plan, workers
        self._last_row = first[:1].copy()
        self._owed = -2 * plan.kernel.halo  # result rows that are due
        columns = _columns(first.shape[1], self._threads(len(first)), self._work(len(first)))
        self._tiles = [(left, right, plan.kernel.scratch(right - left)) for left, right in columns]
        self._run(self._last_row, -plan.kernel.halo, 0)

    def push(self, frame: np.ndarray) -> np.ndarray:
        found, expected = ((f.shape[1], channels_of(f)) for f in (frame, self._last_row))
        if found != expected:
            raise ValueError(f"a strip's (width, channels) is {found}, after {expected} before")
        self._last_row = frame[-1:].copy()  # the camera may reuse its buffer
        return self._run(frame, 0, len(frame))

    def finish(self) -> np.ndarray:
        return self._run(self._last_row, 1, 1 + self._plan.kernel.halo)

    def _work(self, rows: int) -> float:
        return rows * self._last_row.shape[1] * self._plan.pixel_ns

    def _threads(self, rows: int) -> int:
        return useful_workers(self._workers, self._work(rows))

    def _run(self, frame: np.ndarray, first: int, stop: int) -> np.ndarray:
        """Push some of a frame's rows. Those outside it stand for the border of the whole image."""
        (kernel, settings, _), rows = self._plan, stop - first
        out = np.empty((max(self._owed + rows, 0), frame.shape[1]), kernel.dtype)
        self._owed += rows - len(out)

        def run(tile: tuple[int, int, np.ndarray]) -> None:
            left, right, scratch = tile
            kernel.push(frame, settings, out[:, left:right], scratch, left, first, stop)

        parallel_map(run, self._tiles, self._threads(rows))
        return out


def overlap_of(kernel: Kernel) -> int:
    """The margin that a crop needs for the whole image's results, if both lie on the grid."""
    return -(-kernel.halo // kernel.grid) * kernel.grid


def _apply_lazily(planner: Planner, image: Any, workers: int | None) -> Any:
    import dask.array as da

    check_image(image)
    kernel = planner(image).kernel
    image = image[..., None] if image.ndim == 2 else image.rechunk({2: -1})
    halo = overlap_of(kernel)
    aligned = image.rechunk((*(_on_grid(c, kernel.grid, halo) for c in image.chunks[:2]), -1))
    halos = {axis: halo if aligned.numblocks[axis] > 1 else 0 for axis in (0, 1, 2)}
    padded = da.overlap.overlap(aligned, halos, boundary="none")
    result = padded.map_blocks(
        _apply_to_chunk,
        planner,
        workers or 1,  # Dask already runs chunks side by side
        chunks=(*padded.chunks[:2], (kernel.depth,)),
        meta=np.empty((0, 0, 0), kernel.dtype),
    )
    result = da.overlap.trim_internal(result, halos, boundary="none")
    result = result.rechunk((*image.chunks[:2], -1))  # a Zarr store wants them regular
    return result[..., 0] if kernel.depth == 1 else result


def _on_grid(chunks: tuple[int, ...], grid: int, halo: int) -> tuple[int, ...]:
    """Chunk sizes like these, that start on the grid and are no thinner than the halo."""
    length, cuts = sum(chunks), [0]
    for cut in itertools.accumulate(chunks[:-1]):
        cut -= cut % grid
        if cuts[-1] + max(halo, 1) <= cut <= length - halo:
            cuts.append(cut)
    return tuple(stop - start for start, stop in itertools.pairwise([*cuts, length]))


def _apply_to_chunk(chunk: np.ndarray, planner: Planner, workers: int) -> np.ndarray:
    return np.atleast_3d(apply(planner, chunk, None, workers))
