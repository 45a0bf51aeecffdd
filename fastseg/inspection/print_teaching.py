"""Teaching a print inspector from good sheets."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastseg.areas.classifier import DEFAULT_CLASSIFIER, Area, AreaClassifier
from fastseg.frames import as_mask, real_number, size_text, teaching_frames, whole_number
from fastseg.inspection.comparison import Comparer, Residual, in_units
from fastseg.inspection.print_limits import (
    CAUTIONS,
    CRITERIA,
    area_limits,
    is_thresholded,
    with_variation,
)
from fastseg.inspection.prints import LIMIT_STEP, SMALLEST_SIDE, PrintInspector
from fastseg.kernels.warp import UNIT, UNSEEN

_RIM = 2
_ROOM_TO_SPARE = 0.65
_MIN_SIZE, _THRESHOLDED_MIN_SIZE = 1, 16  # a threshold turns faint dust into solid specks


def fit_print_inspector(
    goods: Any,
    *,
    mask: Any = None,
    classifier: AreaClassifier | None = None,
    sensitivity: float = 1.0,
    tolerances: Mapping[Area, float] | None = None,
    min_sizes: Mapping[Area, int] | None = None,
    workers: int | None = None,
) -> PrintInspector:
    """Learn a golden print and its limits from one good image or several.

    The first image sets the coordinates of `mask`, which is true where the print is judged. For any
    `Area`, `tolerances` gives the grey levels by which a 3×3 spot may differ, and `min_sizes` the
    pixels of the smallest defect. `sensitivity` divides every limit. An image that looks flawed
    beside the others is left out, with a warning, and listed in the inspector's `suspects`.
    """
    frames = _checked_frames(goods)
    judged = np.ones(frames[0].shape[:2], bool) if mask is None else as_mask(mask, frames[0].shape)
    # What lies just outside the first image is unknown, and may slip into its outermost pixels.
    judged &= np.pad(np.ones(np.subtract(judged.shape, 2 * _RIM), bool), _RIM)
    if not judged.any():
        raise ValueError("the mask leaves nothing to inspect")
    if frames[0][judged].std(axis=0).max() < 4:
        raise ValueError("the first good image is blank: there is no print to align to")
    classifier = DEFAULT_CLASSIFIER if classifier is None else classifier
    if not isinstance(classifier, AreaClassifier):
        raise TypeError(f"classifier must be an AreaClassifier, not {type(classifier).__name__}")
    defaults = [criterion.tolerance for criterion in CRITERIA.values()]
    levels = [real_number("a tolerance", x, 4, 255) for x in _by_area(tolerances, defaults)]

    sheets = _Sheets(frames, judged, workers)
    golden = sheets.typical()
    memberships = classifier.memberships(golden, workers=workers)
    limits = area_limits(golden, memberships, levels, workers)
    suspects: list[int] = []
    if len(frames) > 1:
        caution, suspects = sheets.cross_check(golden, limits)
        golden = sheets.mean()
        limits = with_variation(limits, sheets.mean_square(golden), caution)
    smallest = _THRESHOLDED_MIN_SIZE if is_thresholded(frames[0]) else _MIN_SIZE
    return PrintInspector(
        golden,
        classifier.predict(golden, workers=workers) * judged,
        np.rint(limits / LIMIT_STEP).astype(np.uint16),
        [whole_number("a minimum size", n, 1, 2**31) for n in _by_area(min_sizes, [smallest] * 4)],
        sensitivity,
        suspects,
    )


def _checked_frames(goods: Any) -> list[np.ndarray]:
    frames = teaching_frames(goods)
    sizes = sorted({size_text(frame.shape) for frame in frames})
    if len(sizes) > 1:
        raise ValueError(f"the good images must share one size, not {' and '.join(sizes)}")
    if min(frames[0].shape[:2]) < SMALLEST_SIDE:
        raise ValueError(f"a print must be at least {SMALLEST_SIDE} pixels a side, not {sizes[0]}")
    return frames


def _by_area(chosen: Mapping[Area, Any] | None, defaults: list[Any]) -> list[Any]:
    if chosen is not None and not (isinstance(chosen, Mapping) and set(chosen) <= set(Area)):
        raise ValueError(f"give a dict with Area keys, such as {{Area.EDGE: 20}}, not {chosen!r}")
    return [(chosen or {}).get(area, default) for area, default in zip(Area, defaults, strict=True)]


class _Sheets:
    """The good images, aligned and levelled to the first, as planes in UNITs."""

    def __init__(self, frames: list[np.ndarray], judged: np.ndarray, workers: int | None) -> None:
        self._judged, self._workers, width = judged, workers, judged.shape[1]
        first = in_units(frames[0])
        self._planes, self._seen = {0: first}, {0: np.ones_like(judged)}
        comparer = Comparer(frames[0], judged) if len(frames) > 1 else None
        for number, frame in enumerate(frames[1:], start=1):
            assert comparer
            with comparer.compare(frame, workers) as comparison:
                unlike = comparison.alignment.likeness < 0.5 and comparison.alignment.contrast > 2
                if comparison.work is None or comparison.faults or unlike:
                    cause = (*comparison.faults, "it shows another print")[0]
                    raise ValueError(f"good image {number} doesn't match image 0: {cause}")
                self._planes[number] = first + comparison.work.residual.values
                self._seen[number] = (comparison.work.aligned[..., :width] != UNSEEN).all(axis=0)

    def typical(self) -> np.ndarray:
        """The median sheet, which no single flaw reaches. Of two, the first."""
        sheets = list(self._planes.values())
        if len(sheets) < 3:
            return _image(sheets[0])
        # Sort the upper half, plane against plane.
        for end in range(len(sheets) - 1, len(sheets) // 2 - 1, -1):
            for k in range(end):
                sheets[k], sheets[k + 1] = (
                    np.minimum(sheets[k], sheets[k + 1]),
                    np.maximum(sheets[k], sheets[k + 1]),
                )
        return _image(sheets[len(sheets) // 2])

    def mean(self) -> np.ndarray:
        seen = sum(self._seen.values(), np.float32(0))
        total = sum((self._planes[n] * self._seen[n] for n in self._planes), np.float32(0))
        return _image(
            np.where(seen > 0, total / np.maximum(seen, 1), next(iter(self._planes.values())))
        )

    def mean_square(self, golden: np.ndarray) -> np.ndarray:
        """The expected square of each shape, for a sheet that `golden` has not seen."""
        squares = self._squares(golden)
        seen = np.maximum(sum(self._seen.values(), np.float32(0)), 2)
        return squares * (seen + 1) / (seen * (seen - 1))

    def cross_check(self, golden: np.ndarray, limits: np.ndarray) -> tuple[int, list[int]]:
        """Judge each sheet by the others, with more caution until most pass with room to spare.

        Return that caution, and the sheets that still fail, which are dropped.
        """
        squares = self._squares(golden)
        for caution in range(len(CAUTIONS)):
            scores, places = [], []
            for number in self._planes:
                own = self._shapes(number, golden)
                others = np.maximum(squares - own**2, 0) / (len(self._planes) - 1)
                excess = (own / with_variation(limits, others, caution)).max(axis=0)
                scores.append(excess.max())
                places.append(divmod(int(excess.argmax()), excess.shape[1]))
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

    def _squares(self, golden: np.ndarray) -> Any:
        return sum((self._shapes(number, golden) ** 2 for number in self._planes), np.float32(0))

    def _shapes(self, number: int, golden: np.ndarray) -> np.ndarray:
        residual = Residual(*self._planes[number].shape)
        difference = self._planes[number] - in_units(golden)
        np.multiply(difference, self._seen[number] & self._judged, out=residual.values)
        return residual.shapes(self._workers)


def _image(planes: np.ndarray) -> np.ndarray:
    levels = np.rint(planes / np.float32(UNIT)).clip(0, 255).astype(np.uint8)
    return np.ascontiguousarray(levels.transpose(1, 2, 0))
