"""Window features of pixels, and their tally over images."""

import functools
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from fastseg.clustering.kernels.tally import count_keys, count_sorted_keys, split_bytes
from fastseg.clustering.kernels.window import window_kernel
from fastseg.core import bands
from fastseg.core.arguments import one_of, whole_number
from fastseg.core.frames import channels_of, is_lazy

Statistic = Literal["mean", "median"]
MAX_WINDOW = 101
# A pixel's features as one sortable value, by their size in bytes.
_KEYS = {2: np.uint16, 4: np.uint32, 8: np.uint64, 16: np.complex128}


class Window(NamedTuple):
    size: int
    statistic: str

    @classmethod
    def checked(cls, size: Any, statistic: Any) -> "Window":
        if whole_number("window", size, 1, MAX_WINDOW) % 2 == 0:
            raise ValueError(f"window must be odd, not {size}")
        return cls(int(size), one_of("statistic", statistic, get_args(Statistic)))

    def plan(self, result: str, settings: np.ndarray, pixel_ns: float, channels: int) -> bands.Plan:
        pixel_ns += 0.02 * channels * self.size
        return bands.Plan(window_kernel(result, channels, *self), settings, pixel_ns)

    def apply(self, result: str, image: Any, workers: int | None) -> Any:
        """As "features", each channel's MGL and DMGL. As "points", the MGLs and the top DMGL."""
        return bands.apply(functools.partial(self._planner, result), image, None, workers)

    def _planner(self, result: str, image: Any) -> bands.Plan:
        settings = np.array([self.statistic == "median"], np.float32)
        return self.plan(result, settings, 0.1 * channels_of(image), channels_of(image))


class Tally(NamedTuple):
    """Distinct feature points, (M, channels + 1) in a fixed order, and their pixel counts."""

    points: np.ndarray
    counts: np.ndarray

    def dmgl_runs(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each run of points with one DMGL starts, and that DMGL. Bytes make few runs."""
        dmgl = self.points[:, -1]
        starts = np.append(0, np.flatnonzero(dmgl[1:] != dmgl[:-1]) + 1)
        return starts, dmgl[starts]


class Spread(NamedTuple):
    """The range of MGL, and τ, which is about the DMGL of a flat pixel."""

    levels: float
    noise: float

    @classmethod
    def of(cls, tally: Tally) -> "Spread":
        levels = max(float(mgl.max()) - float(mgl.min()) for mgl in tally.points.T[:-1])
        starts, dmgl = tally.dmgl_runs()
        steps, counts = 1 if dmgl.dtype == np.uint8 else 16, np.add.reduceat(tally.counts, starts)
        running = np.bincount((dmgl * steps).astype(np.uint16), counts).cumsum()
        median = float(np.searchsorted(running, running[-1] / 2)) / steps
        return cls(levels, median / 2 + levels / 256)


def window_features(
    image: ArrayLike, *, window: int = 3, statistic: Statistic = "mean", workers: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The paper's (MGL, DMGL): the window's mean or median, and its maximum minus that.

    Parameters
    ----------
    image : array_like
        uint8 or bool, grey or colour. A Dask array gives lazy results.
    window : int
        The window's side: odd, and at most 101. The image's borders replicate.
    statistic : {"mean", "median"}
        How MGL is taken.
    workers : int, optional
        The most threads to use. By default, as many as there are processors.

    Returns
    -------
    mgl, dmgl : numpy.ndarray
        float32, (H, W) for grey and (H, W, 3) for colour.

    Examples
    --------
    >>> mgl, dmgl = window_features(np.array([[0, 0, 90]], np.uint8))
    >>> mgl.tolist(), dmgl.tolist()
    ([[0.0, 30.0, 60.0]], [[0.0, 60.0, 30.0]])
    """
    both = Window.checked(window, statistic).apply("features", image, workers)
    return (both[..., 0], both[..., 1]) if both.shape[2] == 2 else (both[..., ::2], both[..., 1::2])


def tally(features: Any, mask: Any) -> Any:
    """The `Tally` of an image's "points", which it may reorder. It is delayed if they are lazy."""
    return _tally_chunks(features, mask) if is_lazy(features) else _count(features, mask)


def _keys(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points).view(_KEYS[points.shape[-1] * points.itemsize])[..., 0]


def _points(keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The points that keys hold, in Fortran order, as NumPy is quickest along columns."""
    if dtype != np.uint8:
        return np.asfortranarray(keys[:, None].view(dtype))
    columns = np.empty((keys.itemsize, len(keys)), np.uint8)
    split_bytes(keys.astype(np.uint32, copy=False), columns)
    return columns.T


def _count(features: np.ndarray, mask: Any) -> Tally:
    keys = _keys(features)
    keys = keys.ravel() if mask is None else keys[np.asarray(mask)]
    if keys.dtype == np.uint16:
        counts = np.zeros(2**16, np.int64)
        count_keys(keys, counts)
        distinct = np.flatnonzero(counts > 0).astype(np.uint16)
        return Tally(_points(distinct, features.dtype), counts[distinct])
    if keys.dtype == np.uint32 and len(keys):
        keys.sort()
        counts = np.empty(len(keys), np.int64)
        used = count_sorted_keys(keys, counts)
        return Tally(_points(keys[:used], features.dtype), counts[:used])
    distinct, counts = np.unique(keys, return_counts=True)
    return Tally(_points(distinct, features.dtype), counts)


def merge(tallies: list[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    points, counts = map(np.concatenate, zip(*tallies, strict=True))
    distinct, places = np.unique(_keys(points), return_inverse=True)
    return Tally(_points(distinct, points.dtype), np.bincount(places, counts).astype(np.int64))


def _count_chunk(features: np.ndarray, mask: Any) -> Tally:
    return _count(features.copy(), mask)  # other tasks may read the chunk


def _tally_chunks(features: Any, mask: Any) -> Any:
    import dask
    import dask.array as da

    chunks = features.to_delayed().ravel()
    masks = [None] * len(chunks)
    if mask is not None:
        masks = da.asarray(mask).rechunk(features.chunks[:2]).to_delayed().ravel()
    level = list(map(dask.delayed(_count_chunk), chunks, masks))
    while len(level) > 1:
        level = [dask.delayed(merge)(level[i : i + 8]) for i in range(0, len(level), 8)]
    return level[0]
