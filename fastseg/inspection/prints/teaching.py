"""Teaching a print inspector from good sheets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastseg.areas.classifier import DEFAULT_CLASSIFIER, Area, AreaClassifier
from fastseg.core.arguments import real_number, whole_number
from fastseg.core.frames import as_mask, size_text, teaching_frames
from fastseg.inspection.prints.good_sheets import GoodSheets
from fastseg.inspection.prints.inspector import LIMIT_STEP, SMALLEST_SIDE, PrintInspector
from fastseg.inspection.prints.limits import CRITERIA, area_limits, is_thresholded

_RIM = 2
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
    if all(plane[judged].std() < 4 for plane in frames[0].transpose(2, 0, 1)):
        raise ValueError("the first good image is blank: there is no print to align to")
    classifier = DEFAULT_CLASSIFIER if classifier is None else classifier
    if not isinstance(classifier, AreaClassifier):
        raise TypeError(f"classifier must be an AreaClassifier, not {type(classifier).__name__}")
    defaults = [criterion.tolerance for criterion in CRITERIA.values()]
    levels = [real_number("a tolerance", x, 4, 255) for x in _by_area(tolerances, defaults)]

    sheets = GoodSheets(frames, judged, workers)
    golden = sheets.typical()
    memberships = classifier.memberships(golden, workers=workers)
    limits = area_limits(golden, memberships, levels, workers)
    suspects: list[int] = []
    if len(frames) > 1:
        caution, suspects = sheets.cross_check(golden, limits)
        golden = sheets.mean()
        limits = sheets.widened(golden, limits, caution)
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
