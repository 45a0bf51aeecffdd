"""Teaching a print inspector from good sheets."""

import dataclasses
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastseg.areas.classifier import DEFAULT_CLASSIFIER, Area, AreaClassifier
from fastseg.core.arguments import one_of, real_number, whole_number
from fastseg.core.frames import as_mask, size_text
from fastseg.imaging.filters import softened
from fastseg.inspection.goods import Goods
from fastseg.inspection.placement import find_product
from fastseg.inspection.pose_limits import PoseLimits
from fastseg.inspection.prints.artwork import is_mosaic, is_rendering, is_thresholded
from fastseg.inspection.prints.comparison import RIM, Comparer, compared_box
from fastseg.inspection.prints.criteria import CriterionLimits
from fastseg.inspection.prints.good_sheets import NO_REPEAT, GoodSheets, Sheet
from fastseg.inspection.prints.inspector import CHANNEL_ORDERS, SMALLEST_SIDE, PrintInspector
from fastseg.inspection.prints.levelling import Levelling
from fastseg.inspection.prints.limits import SPOT_WEIGHTS, TOLERANCES, area_limits
from fastseg.inspection.prints.variable import MEASURES, Zone, zones_of

_INK_LEVEL = 64  # the lightest that pure black artwork may look in a photograph
_TOO_DARK, _WELL_LIT = 48, 200  # grey levels of the highlights
_MARGIN = 1.5  # times the most that a good needed, of levelling and of each criterion
_STEADY_CAST = 0.004  # the colour that is levelled even if the goods never varied
_STEADY_SCORE = 0.6  # goods that all score less add nothing to the golden image's own limits
_STEADY_SPREAD = 0.25  # the most `Sheet.spread` that noise and resampling explain
_MOST_LOOSENESS = 2.5
_CHANGED = 0.25  # of the print's contrast: a spot that differs by this shows other content


def fit_print_inspector(
    goods: ArrayLike | Iterable[ArrayLike],
    *,
    mask: ArrayLike | None = None,
    variable: ArrayLike | None = None,
    max_angle: float | None = None,
    pixel_size: float | None = None,
    sensitivity: float = 1.0,
    criterion_limits: Mapping[str, float] | None = None,
    tolerances: Mapping[Area, float] | None = None,
    min_sizes: Mapping[Area, int] | None = None,
    classifier: AreaClassifier | None = None,
    channel_order: str = "RGB",
    workers: int | None = None,
) -> PrintInspector:
    """Learn a golden print and its limits from one good image or several, or from artwork.

    An image that looks flawed beside the others is left out, with a warning, and listed in the
    inspector's `suspects`.

    Parameters
    ----------
    goods : array_like or iterable of array_like
        The product may lie anywhere in each. The first sets the coordinates of the masks.
    mask : array_like, optional
        True where the print is judged. By default that is the one product on a plain background,
        or else the whole image.
    variable : array_like, optional
        True over lot numbers, barcodes and the like, with a little bare ground around each. Their
        content may change, but may not be missing, faint or smeared.
    max_angle : float, optional
        The degrees by which it may be turned: by default, 3 more than the goods were.
    pixel_size : float, optional
        In millimetres. With it, reports give sizes in millimetres too.
    sensitivity : float
        Divides every limit.
    criterion_limits : dict, optional
        For any of "colour" (ΔE00), "tone" (percentage points), "register" and "blur" (pixels).
        By default these are 3, 3, 1.25 and 0.9, or more if the goods need it.
    tolerances : dict, optional
        For any `Area`, the grey levels by which a 3×3 spot may differ.
    min_sizes : dict, optional
        For any `Area`, the pixels of the smallest defect.
    classifier : AreaClassifier, optional
        Finds the areas.
    channel_order : {"RGB", "BGR"}
        Only ΔE00, register and the names of inks depend on it.
    workers : int, optional
        The most threads.

    Returns
    -------
    PrintInspector

    Raises
    ------
    ValueError
        If the model would be blind: the goods are blank, too dark or not one repeating picture.

    Examples
    --------
    >>> good = np.random.default_rng(0).integers(60, 200, (12, 12), np.uint8)
    >>> good = good.repeat(12, 0).repeat(12, 1)
    >>> inspector = fit_print_inspector(good, criterion_limits={"blur": 0.5})
    >>> bool(inspector.inspect(good[2:]))
    True
    """
    sizes = [whole_number("a minimum size", n, 1, 2**31) for n in _by_area(min_sizes, [1] * 4)]
    chosen = _chosen_limits(criterion_limits)
    one_of("channel_order", channel_order, CHANNEL_ORDERS)
    classifier = DEFAULT_CLASSIFIER if classifier is None else classifier
    if not isinstance(classifier, AreaClassifier):
        raise TypeError(f"classifier must be an AreaClassifier, not {type(classifier).__name__}")
    images = Goods(goods)
    first = images[0]
    _check_first(first)
    spots = _spots(tolerances, first)
    changing = None if variable is None else as_mask(variable, first.shape)
    placement = find_product(images, mask, max_angle, PoseLimits(), workers, changing)
    judged = placement.mask & np.pad(np.ones(np.subtract(first.shape[:2], 2 * RIM), bool), RIM)
    if not judged.any():
        raise ValueError("the mask leaves nothing to inspect")
    changing = changing & judged if changing is not None and (changing & judged).any() else None
    compared, box = judged if changing is None else judged & ~changing, compared_box(judged)

    thresholded = is_thresholded(first[box])
    rendered = thresholded or is_rendering(first[box])
    black = max(_INK_LEVEL - 2.0 * int(first[box].min()), 1) if rendered else 0
    levelling = Levelling(black=black)
    sheets, golden = GoodSheets(images, placement, levelling.widest(), workers), first
    if len(sheets.numbers) > 2:
        golden = sheets.typical(
            lambda image: Comparer(image, compared, box, rendered=rendered, thresholded=False)
        )
        golden = np.where(golden < 128, np.uint8(0), np.uint8(255)) if thresholded else golden
    areas = classifier.predict(golden, workers=workers) * judged
    limits = np.ones((4, *judged.shape), np.uint16)
    lens = softened(golden[box]) if rendered and not thresholded else golden[box]
    area_limits(lens, areas[box], spots, thresholded, workers, limits[:, *box])

    inspector = PrintInspector(
        golden,
        areas,
        limits,
        tuple(sizes),
        levelling=levelling,
        spot_weights=SPOT_WEIGHTS[images.channels],
        thresholded=thresholded,
        channel_order=channel_order,
        variable=changing,
        zone_ranges=np.ones((len(_checked_zones(golden, changing)), 2, len(MEASURES))),
        sensitivity=sensitivity,
        pixel_size=pixel_size,
        locator=placement.locator,
        pose_limits=placement.limits,
    )
    del golden, areas, limits, lens
    learnt, left_out = _learnt(inspector, sheets)
    learnt["criterion_limits"] = dataclasses.replace(learnt["criterion_limits"], **chosen)
    inspector._settle(**learnt, suspects=tuple(sheets.suspects))
    cause = NO_REPEAT if len(images) > 1 else "its tolerances are too wide for so faint a print"
    return inspector._checked(inspector.golden, left_out, cause, workers)


def _learnt(inspector: PrintInspector, sheets: GoodSheets) -> tuple[dict[str, Any], ArrayLike]:
    """The fields that the goods' differences set, and their scores when each is left out."""
    judge, comparer = inspector._judging, inspector._judging.comparer
    if len(sheets.numbers) == 1 and not judge.zones:
        return {"criterion_limits": CriterionLimits()}, ()
    measured = sheets.measured(judge)
    scores = [sheet.score for sheet in measured]
    variation = None
    if len(scores) > 1 and max(scores) >= _STEADY_SCORE:
        changed = _CHANGED * np.ptp(_shadows_and_highlights(comparer.golden))
        variation = sheets.variation(comparer, inspector.limits[:, *comparer.box], changed)
    kept = sheets.sound(measured, variation.outliers() if variation else [], comparer.corner)
    looseness = _looseness([measured[k] for k in kept]) if variation else 1
    learnt = _ranges([measured[k] for k in kept], inspector.levelling, looseness)
    if len(kept) == 1:
        return learnt, ()
    if variation is None:
        return learnt, [scores[k] for k in kept]
    learnt["suggested_variable"] = _suggested(variation.changing, comparer)
    learnt["limits"] = inspector.limits.copy()
    learnt["limits"][:, *comparer.box], left_out = variation.widened(kept, scores, looseness)
    return learnt, left_out


def _check_first(first: np.ndarray) -> None:
    if min(first.shape[:2]) < SMALLEST_SIDE:
        size = size_text(first.shape)
        raise ValueError(f"a print must be at least {SMALLEST_SIDE} pixels a side, not {size}")
    if is_mosaic(first):
        raise ValueError(
            "the first good image looks like a raw Bayer mosaic: demosaic it and every frame, with"
            " the camera's colour mode or a function such as OpenCV's cvtColor"
        )


def _shadows_and_highlights(image: np.ndarray) -> list[float]:
    step = max(1, round((image.size / 20_000) ** 0.5))
    return np.quantile(image[::step, ::step], (0.005, 0.998)).tolist()


def _spots(tolerances: Mapping[Area, float] | None, first: np.ndarray) -> list[float]:
    """Each area's tolerance. In a dim image a flaw is fainter, so the defaults shrink with it."""
    if (highlights := _shadows_and_highlights(first)[1]) < _TOO_DARK:
        raise ValueError(
            f"the first good image is blank or too dark, with highlights of {highlights:.0f} in"
            " 255: add light, or check its bit depth"
        )
    exposure = max(min(highlights / _WELL_LIT, 1), 0.35)
    spots = _by_area(tolerances, [each.spot * exposure for each in TOLERANCES.values()])
    return [real_number("a tolerance", spot, 4, 255) for spot in spots]


def _checked_zones(golden: np.ndarray, variable: np.ndarray | None) -> list[Zone]:
    zones = zones_of(golden, variable)
    for zone in zones:
        if not zone.has_print:
            raise ValueError(
                f"the variable zone at {zone} is blank in the first good image: teach from a sheet"
                " that is printed there, or leave the zone out of the mask"
            )
    return zones


def _looseness(sheets: list[Sheet]) -> float:
    """Goods that differ all over have more causes to than a few of them can show."""
    spread = max(sheet.spread for sheet in sheets) if len(sheets) > 1 else 0
    return float(np.interp(spread, (_STEADY_SPREAD, 2 * _STEADY_SPREAD), (1, _MOST_LOOSENESS)))


def _ranges(sheets: list[Sheet], levelling: Levelling, looseness: float) -> dict[str, Any]:
    """The fields that hold how far the sheets varied as a whole."""
    usual = CriterionLimits()
    criteria = dataclasses.replace(
        usual, colour=usual.colour * looseness, tone=usual.tone * looseness
    )
    if len(sheets) > 1:
        levelling = dataclasses.replace(levelling, cast=_STEADY_CAST)
    for sheet in sheets:
        levelling = levelling.around(sheet.levels, _MARGIN)
        criteria = criteria.around(sheet.readings, _MARGIN)
    ranges = np.ones((len(sheets[0].zones), 2, len(MEASURES)))
    for k, taught in enumerate(ranges):
        seen = [found for sheet in sheets if (found := sheet.zones[k]) is not None]
        if not seen:
            raise ValueError("a variable zone is cut off by the frame in every good image")
        taught[:] = np.min(seen, axis=0), np.max(seen, axis=0)
    return {"levelling": levelling, "criterion_limits": criteria, "zone_ranges": ranges}


def _suggested(places: np.ndarray, comparer: Comparer) -> list[list[int]]:
    boxes = (np.minimum(places, comparer.shape * 2) + comparer.corner * 2).tolist()
    for top, left, bottom, right in boxes:
        warnings.warn(
            f"rows {top} to {bottom}, columns {left} to {right} differ in most good images, and are"
            " hardly judged: if they hold a lot number or a code, mark them as variable",
            stacklevel=4,
        )
    return boxes


def _chosen_limits(limits: Mapping[str, float] | None) -> dict[str, float]:
    names = [field.name for field in dataclasses.fields(CriterionLimits)]
    if limits is not None and not (isinstance(limits, Mapping) and set(limits) <= set(names)):
        raise ValueError(f"criterion_limits must be a dict with keys among {names}, not {limits!r}")
    CriterionLimits(**(limits or {}))
    return dict(limits or {})


def _by_area(chosen: Mapping[Area, Any] | None, defaults: list[Any]) -> list[Any]:
    if chosen is not None and not (isinstance(chosen, Mapping) and set(chosen) <= set(Area)):
        raise ValueError(f"give a dict with Area keys, such as {{Area.EDGE: 20}}, not {chosen!r}")
    return [(chosen or {}).get(area, default) for area, default in zip(Area, defaults, strict=True)]
