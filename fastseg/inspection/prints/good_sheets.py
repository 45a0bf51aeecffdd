"""What several good sheets share, and how far they differ."""

import warnings

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.inspection.prints.comparison import Comparer, Residual, in_units, padded
from fastseg.inspection.prints.kernels.residual import SHAPE_SUMS
from fastseg.inspection.prints.kernels.variation import add_squares, widen
from fastseg.locating.kernels.warp import UNIT, UNSEEN

_ROOM_TO_SPARE = 0.65
# Ever more cautious readings of the good sheets' differences: how far in pixels a difference may
# turn up from where it was seen, and by how many times it may be exceeded.
_CAUTIONS = ((1, 3.0), (3, 4.0), (8, 4.5), (8, 6.0))


class GoodSheets:
    """The good images, aligned and levelled to the first, as planes in UNITs."""

    def __init__(self, frames: list[np.ndarray], judged: np.ndarray, workers: int | None) -> None:
        self._judged, self._workers, self._width = judged, workers, judged.shape[1]
        first = in_units(frames[0])
        self._planes, self._seen = {0: first}, {0: np.ones_like(judged)}
        self._threads = useful_workers(workers, 0.5 * judged.size)
        self._residual = Residual(*first.shape)
        self._sums = self._residual.blank_maps(np.uint16)
        self._limits = self._residual.blank_maps(np.float32)
        comparer = Comparer(frames[0], judged) if len(frames) > 1 else None
        for number, frame in enumerate(frames[1:], start=1):
            assert comparer
            with comparer.compare(frame, workers) as comparison:
                unlike = comparison.alignment.likeness < 0.5 and comparison.alignment.contrast > 2
                if (work := comparison.work) is None or comparison.faults or unlike:
                    cause = (*comparison.faults, "it shows another print")[0]
                    raise ValueError(f"good image {number} doesn't match image 0: {cause}")
                self._planes[number] = first + work.residual.values
                self._seen[number] = work.aligned[..., : self._width].min(axis=0) != UNSEEN

    def typical(self) -> np.ndarray:
        """The median sheet, which no single flaw reaches. Of two, the first."""
        sheets = list(self._planes.values())
        if len(sheets) < 3:
            return _image(sheets[0])
        # Sort the upper half, plane against plane.
        sheets, spare = [sheet.copy() for sheet in sheets], np.empty_like(sheets[0])
        for end in range(len(sheets) - 1, len(sheets) // 2 - 1, -1):
            for k in range(end):
                np.minimum(sheets[k], sheets[k + 1], out=spare)
                np.maximum(sheets[k], sheets[k + 1], out=sheets[k + 1])
                sheets[k], spare = spare, sheets[k]
        return _image(sheets[len(sheets) // 2])

    def mean(self) -> np.ndarray:
        """Of the sheets that show each pixel. Where none does, the first."""
        seen, first = self._times_seen(), next(iter(self._planes.values()))
        total = (first * (seen == 0)).astype(np.float32)
        for number, planes in self._planes.items():
            total += planes * self._seen[number]
        total /= np.maximum(seen, 1)
        return _image(total)

    def cross_check(self, golden: np.ndarray, limits: np.ndarray) -> tuple[int, list[int]]:
        """Judge each sheet by the others, with more caution until most pass with room to spare.

        Return that caution, and the sheets that still fail, which are dropped.
        """
        planes, limits = in_units(golden), padded(limits)
        squares, others = self._squares(planes), len(self._planes) - 1
        for caution in range(len(_CAUTIONS)):
            scores, places = [], []
            for number in self._planes:
                self._measure(number, planes)
                peaks = self._widen(limits, squares, others, caution)
                row = int(peaks.argmax())
                sums, allowed = (maps[:, row, : self._width] for maps in (self._sums, self._limits))
                scores.append(peaks[row])
                places.append((row, ((sums / allowed).T / SHAPE_SUMS).max(axis=1).argmax()))
            usual = sorted(scores)[(len(scores) - 1) // 2]
            if usual < _ROOM_TO_SPARE:
                break
        flawed = [number for number, score in enumerate(scores) if score > max(1.1, 1.6 * usual)]
        for number in flawed:
            doubt = " (with only two, the flaw may be in image 0)" * (len(scores) == 2)
            warnings.warn(
                "good image {} looks flawed near row {}, column {}, and was left out{}".format(
                    number, *places[number], doubt
                ),
                stacklevel=3,
            )
            del self._planes[number], self._seen[number]
        return caution, flawed

    def widened(self, golden: np.ndarray, limits: np.ndarray, caution: int) -> np.ndarray:
        """Limits for a sheet that the mean, `golden`, has not seen."""
        squares, seen = self._squares(in_units(golden)), np.maximum(self._times_seen(), 2)
        squares[..., : self._width] *= (seen + 1) / (seen * (seen - 1))
        self._sums[...] = 0
        self._widen(padded(limits), squares, 1, caution)
        return self._limits[..., : self._width]

    def _times_seen(self) -> np.ndarray:
        return sum(self._seen.values(), np.zeros(self._judged.shape, np.float32))

    def _measure(self, number: int, golden: np.ndarray) -> np.ndarray:
        difference = np.subtract(self._planes[number], golden, out=self._residual.values)
        difference *= (self._seen[number] & self._judged).astype(np.int16)
        return self._residual.sums(self._sums, self._workers)

    def _squares(self, golden: np.ndarray) -> np.ndarray:
        squares = self._residual.blank_maps(np.float32)
        for number in self._planes:
            arguments = self._measure(number, golden), squares
            over_rows(add_squares, arguments, len(self._judged), self._threads)
        return squares

    def _widen(
        self, limits: np.ndarray, squares: np.ndarray, others: int, caution: int
    ) -> np.ndarray:
        """Set limits for the sheet last measured. A few sheets say little, so neighbours pool."""
        (reach, times), peaks = _CAUTIONS[caution], np.empty(len(self._judged), np.float32)
        arguments = limits, squares, self._sums, times**2 / others, reach, self._limits, peaks
        over_rows(widen, arguments, len(peaks), self._threads)
        return peaks


def _image(planes: np.ndarray) -> np.ndarray:
    levels = planes / np.float32(UNIT)
    return np.dstack(list(np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)))
