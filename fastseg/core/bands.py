"""Apply a row kernel to an array, to a stream of strips or to Dask chunks."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastseg.core.frames import as_frame, channels_of, check_image, check_out, is_lazy
from fastseg.core.kernels.rows import RowKernel
from fastseg.core.workers import parallel_map, split, useful_workers

TILE_WIDTH = 4096  # wider rows are cut, so that a kernel's scratch stays in the cache
_BAND_NS = 1_500_000  # long jobs are cut finer, so that one slow thread holds up little


class Plan(NamedTuple):
    """A kernel, its settings, and a low estimate of its time for each pixel."""

    kernel: RowKernel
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
        kernel.push.load()  # here, where Ctrl-C can reach a compilation
        rounds = 1 if threads == 1 else min(4, 1 + int(work / threads / _BAND_NS))
        bands = split(height, min(threads * rounds, height // (4 * kernel.halo + 1)), work)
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
        self._run(self._last_row, plan.kernel.halo)

    def push(self, frame: np.ndarray) -> np.ndarray:
        found, expected = ((f.shape[1], channels_of(f)) for f in (frame, self._last_row))
        if found != expected:
            raise ValueError(f"a strip's (width, channels) is {found}, after {expected} before")
        self._last_row = frame[-1:].copy()  # the camera may reuse its buffer
        return self._run(frame, len(frame))

    def finish(self) -> np.ndarray:
        return self._run(self._last_row, self._plan.kernel.halo)

    def _work(self, rows: int) -> float:
        return rows * self._last_row.shape[1] * self._plan.pixel_ns

    def _threads(self, rows: int) -> int:
        return useful_workers(self._workers, self._work(rows))

    def _run(self, frame: np.ndarray, rows: int) -> np.ndarray:
        kernel, settings, _ = self._plan
        out = np.empty((max(self._owed + rows, 0), frame.shape[1]), kernel.dtype)
        self._owed += rows - len(out)

        def run(tile: tuple[int, int, np.ndarray]) -> None:
            left, right, scratch = tile
            kernel.push(frame, settings, out[:, left:right], scratch, left, 0, rows)

        parallel_map(run, self._tiles, self._threads(rows))
        return out


def _apply_lazily(planner: Planner, image: Any, workers: int | None) -> Any:
    import dask.array as da

    check_image(image)
    kernel = planner(image).kernel
    image = image[..., None] if image.ndim == 2 else image.rechunk({2: -1})
    halos = {axis: kernel.halo if image.numblocks[axis] > 1 else 0 for axis in (0, 1)}
    halos = {axis: min(halo, image.shape[axis]) for axis, halo in halos.items()} | {2: 0}
    padded = da.overlap.overlap(image, halos, boundary="none")
    result = padded.map_blocks(
        _apply_to_chunk,
        planner,
        workers or 1,  # Dask already runs chunks side by side
        chunks=(*padded.chunks[:2], (kernel.depth,)),
        meta=np.empty((0, 0, 0), kernel.dtype),
    )
    result = da.overlap.trim_internal(result, halos, boundary="none")
    # Dask merges chunks that are thinner than the halo, but a Zarr store wants them regular.
    result = result.rechunk((*image.chunks[:2], -1))
    return result[..., 0] if kernel.depth == 1 else result


def _apply_to_chunk(chunk: np.ndarray, planner: Planner, workers: int) -> np.ndarray:
    return np.atleast_3d(apply(planner, chunk, None, workers))
