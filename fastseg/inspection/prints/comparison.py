"""Comparing frames with a golden image: alignment, levelling and the residual."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.planes import PAD
from fastseg.imaging.pyramid import Pyramid
from fastseg.inspection.prints.kernels.residual import BLOCK, LEFT, SHAPE_SUMS, TOP, subtract, weigh
from fastseg.inspection.prints.lighting import Lighting, within_limits
from fastseg.locating.alignment import Aligner, Alignment
from fastseg.locating.kernels.warp import UNIT, UNSEEN

_LEAST_COVER = 0.7
_NO_FACTORS = np.zeros((0, 0, 0), np.uint16)


def padded(planes: np.ndarray) -> np.ndarray:
    return np.pad(planes, [(0, 0)] * (planes.ndim - 1) + [(0, PAD)])


def in_units(image: np.ndarray) -> np.ndarray:
    """An (H, W, channels) image as int16 planes that count UNITs."""
    return np.multiply(image.transpose(2, 0, 1), UNIT, dtype=np.int16, order="C")


class Residual:
    """Differences in UNITs, inside the margins of zeros that the shape sums need."""

    def __init__(self, channels: int, height: int, width: int) -> None:
        self.planes = np.zeros((channels, height + 2 * TOP, width + LEFT + PAD), np.int16)
        self.values = self.planes[:, TOP:-TOP, LEFT:-PAD]
        self.peaks = np.zeros(height, np.uint16)

    def weigh(self, factors: np.ndarray, out: np.ndarray, workers: int | None) -> None:
        _, height, width = self.values.shape
        threads = useful_workers(workers, self.values.size * 0.3)
        over_rows(weigh, (self.planes, factors, out, self.peaks, width), height, threads)

    def sums(self, out: np.ndarray, workers: int | None) -> np.ndarray:
        """Fill `out`, (4, H, W + PAD) uint16, with each shape's sum in its worst channel."""
        self.weigh(_NO_FACTORS, out, workers)
        return out

    def blank_maps(self, dtype: type) -> np.ndarray:
        _, height, width = self.values.shape
        return np.zeros((len(SHAPE_SUMS), height, width + PAD), dtype)


class Workspace:
    """The buffers of one comparison."""

    def __init__(self, channels: int, height: int, width: int) -> None:
        self.pyramid, self.residual = (
            Pyramid(channels, height, width),
            Residual(channels, height, width),
        )
        self.aligned = np.full((channels, height, width + PAD), UNSEEN, np.int16)
        self.excess = np.zeros((1, height, width + PAD), np.uint16)


@dataclass(frozen=True)
class Comparison:
    """`faults` are reasons to reject the whole frame. Without a `work`, it couldn't be compared."""

    alignment: Alignment
    faults: list[str]
    work: Workspace | None


class Comparer:
    """A golden (H, W, channels) image, ready for frames from any number of threads."""

    def __init__(self, golden: np.ndarray, mask: np.ndarray) -> None:
        self._shape = golden.shape[2], *golden.shape[:2]
        self._aligner = Aligner(golden, mask)
        self._golden, self._mask = (
            padded(golden.transpose(2, 0, 1).copy()),
            padded(mask).view(np.uint8),
        )
        self.judged, self._brightest = int(mask.sum()), int(golden.max())
        self._blocks = [-(-length // BLOCK) for length in mask.shape]
        self._lighting = Lighting(self._blocks)
        # Fresh buffers cost a page fault for every 4 KB, so they are kept for the next frame.
        self._spare: deque[Workspace] = deque()

    @contextmanager
    def compare(self, frame: np.ndarray, workers: int | None) -> Iterator[Comparison]:
        try:
            work = self._spare.pop()
        except IndexError:
            work = Workspace(*self._shape)
        yield self._compare(frame, work, workers)
        self._spare.append(work)

    def _compare(self, frame: np.ndarray, work: Workspace, workers: int | None) -> Comparison:
        alignment = self._aligner.locate(work.pyramid.fill(frame, workers))
        if alignment.contrast < 0.1:
            return Comparison(alignment, ["the frame is blank"], None)
        self._aligner.resample(work.pyramid, alignment, work.aligned, workers)
        gains = np.ones((self._shape[0], *self._blocks), np.float32)
        found, expected, seen = self._subtract(work, gains, workers)
        if seen[0].sum() < _LEAST_COVER * self.judged:
            return Comparison(
                alignment, ["alignment failed: too little of the print is in view"], None
            )
        for _ in range(5):
            wanted = gains * self._lighting.correction(found, expected, seen[0])
            previous, (gains, faults) = gains, within_limits(wanted, seen[0])
            found, expected, seen = self._subtract(work, gains, workers)
            # Highlights that clip hide part of a gain, which then takes a few rounds to find.
            if gains.max() * self._brightest < 265 or np.abs(gains - previous).max() < 0.02:
                break
        return Comparison(alignment, faults, work)

    def _subtract(self, work: Workspace, gains: np.ndarray, workers: int | None) -> np.ndarray:
        sums = np.zeros((len(gains), 3, *self._blocks), np.float32)
        arguments = work.aligned, self._golden, self._mask, gains, work.residual.planes, sums
        over_rows(
            subtract, arguments, self._blocks[0], useful_workers(workers, work.aligned.size * 0.08)
        )
        return sums.swapaxes(0, 1)
