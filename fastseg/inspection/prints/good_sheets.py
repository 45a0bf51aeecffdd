"""The good sheets: what they share, and which of them are flawed."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastseg.imaging.filters import pooled
from fastseg.inspection.goods import Goods
from fastseg.inspection.inspector import View
from fastseg.inspection.placement import Placement
from fastseg.inspection.prints.comparison import Comparer, Comparison
from fastseg.inspection.prints.criteria import CriterionLimits, Reading
from fastseg.inspection.prints.judge import Judge
from fastseg.inspection.prints.levelling import Levelling, Levels
from fastseg.inspection.prints.limits import AT_LIMIT
from fastseg.inspection.prints.planes import Stack, as_planes, blank_planes
from fastseg.inspection.prints.variable import worst_of
from fastseg.inspection.prints.variation import Outlier, Variation, spread_sample
from fastseg.inspection.self_check import suspects_among
from fastseg.locating.kernels.warp import UNIT

NO_REPEAT = (
    "the good images are not one repeating picture: teach the surface inspector on what differs"
    " from piece to piece, or the part inspector on plain objects"
)
_UNLIKE = 0.5  # the correlation below which a sheet shows another print
_FLAWED = 1.1  # the least score of a flaw, against the usual sheet
_SPREAD_COST = 12.0  # and how many times more it needs if it covers the whole print
_TIMES_USUAL, _PLAIN = 2.0, 4.0  # by which an outlier exceeds the usual: in pixels, in a criterion
_UNSOUND = 1.5  # a zone's score against the median of the goods, whose content differs
_OTHER_COLOUR = 10.0  # ΔE00: no press drifts so far
_MOST_EXPOSURE = 2.0  # the brightest good, over the darkest
_SQUARE = 8
_USUAL = CriterionLimits()


class Sheet(NamedTuple):
    """What was measured on one good.

    By the limits of the golden image alone, `score` is its worst excess, and `spread` the excess
    that a tenth of its squares reach.
    """

    number: int
    levels: Levels
    readings: list[Reading]
    zones: list[np.ndarray | None]
    score: float
    spread: float


class GoodSheets:
    """The goods in which the product was found. `levelling` is the most that is levelled."""

    def __init__(
        self, goods: Goods, placement: Placement, levelling: Levelling, workers: int | None
    ) -> None:
        self._goods, self._placement, self._workers = goods, placement, workers
        self._levelling = levelling
        self.numbers = [number for number, pose in enumerate(placement.poses) if pose]
        self.suspects: list[int] = []
        self._leave_out_unlike([k for k, pose in enumerate(placement.poses) if not pose])

    def _compared(self, comparer: Comparer, numbers: Sequence[int]) -> Iterator[Comparison]:
        for number in numbers:
            frame, pose = self._goods[number], self._placement.poses[number]
            assert pose
            with (
                self._placement.locator.pyramid_of(frame, self._workers) as pyramid,
                comparer.compare(
                    View(frame, pyramid, self._workers), pose.matrix, self._levelling
                ) as comparison,
            ):
                yield comparison

    def _leave_out_unlike(self, numbers: list[int]) -> None:
        self.numbers = [number for number in self.numbers if number not in numbers]
        count = len(self._goods)
        if count == 2 and numbers:
            raise ValueError(
                f"good image 1 doesn't match image 0. Remove the wrong one, unless {NO_REPEAT}"
            )
        if len(self.numbers) <= count / 2:
            others = count - len(self.numbers)
            raise ValueError(
                f"{others} of {count} good images can't be aligned with the first."
                f" Either it is the wrong one, or {NO_REPEAT}"
            )
        for number in numbers:
            self._leave_out(number, "doesn't match image 0")

    def _leave_out(self, number: int, why: str) -> None:
        doubt = " (with only two, the flaw may be in image 0)" * (len(self._goods) == 2)
        warnings.warn(f"good image {number} {why}, and was left out{doubt}", stacklevel=5)
        self.suspects = sorted([*self.suspects, number])

    def typical(self, comparer_of: Callable[[np.ndarray], Comparer]) -> np.ndarray:
        """The first good, with the median sheet in the box of the comparers."""
        golden, sample = self._goods[0].copy(), spread_sample(self.numbers)
        comparer = comparer_of(golden)
        median, distances = self._median(comparer, sample, first_is_golden=True)
        # Levelling the others to a flawed first sheet would give them some of its flaw.
        if distances[0] > _TIMES_USUAL * max(np.median(distances), 1):
            for usual in self._compared(comparer, [sample[np.argmin(distances)]]):
                aligned = usual.work.aligned[..., : comparer.shape[1]]
                median = np.where(aligned < 0, median, aligned // UNIT).astype(np.uint8)
            np.stack(list(median), axis=2, out=golden[comparer.box])
            comparer = comparer_of(golden)
            median, _ = self._median(comparer, sample, first_is_golden=False)
        np.stack(list(median), axis=2, out=golden[comparer.box])
        return golden

    def _median(
        self, comparer: Comparer, sample: list[int], *, first_is_golden: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """As planes, which no minority's flaw reaches, and how far each sheet lies from it."""
        stack = Stack(len(sample), (len(comparer.planes), *comparer.shape))
        if first_is_golden:
            stack.add(comparer.golden_planes)
        for comparison in self._compared(comparer, sample[first_is_golden:]):
            stack.add(comparer.levelled(comparison))
        median = stack.ranked(len(sample) // 2, self._workers)
        if len(sample) % 2 == 0:
            median -= (median - stack.ranked(len(sample) // 2 - 1, self._workers)) >> 1
        return median, stack.distances(median)

    def measured(self, judge: Judge) -> list[Sheet]:
        """Every sheet against the golden image."""
        sheets, comparer = [], judge.comparer
        inside = pooled(as_planes(comparer.compared[None])[0], _SQUARE)
        for number, each in zip(self.numbers, self._compared(comparer, self.numbers), strict=True):
            judge.weigh(each, self._workers)
            score = int(each.residual.peaks.max()) / AT_LIMIT
            excess = np.sort(pooled(each.work.excess[0], _SQUARE)[inside])
            spread = int(excess[len(excess) * 9 // 10]) / AT_LIMIT
            measures = [zone.measure(each, comparer.corner) for zone in judge.zones]
            sheets.append(
                Sheet(number, each.levels, judge.gauge.read(each), measures, score, spread)
            )
        return sheets

    def variation(self, comparer: Comparer, limits: np.ndarray, changed: float) -> Variation:
        """How the sheets differ from place to place. `limits` are those of the comparer's box."""
        sums = blank_planes(len(limits), limits.shape[1], limits.shape[2], np.uint16)
        comparisons = self._compared(comparer, self.numbers)
        sheets = (each.residual.sums(self._workers, sums) for each in comparisons)
        return Variation(limits, comparer.compared, sheets, changed)

    def sound(
        self, sheets: list[Sheet], outliers: list[Outlier], corner: tuple[int, int]
    ) -> list[int]:
        """The places in `sheets` of those that aren't flawed. The rest join the suspects."""
        self._leave_out_unlike([s.number for s in sheets if s.levels.likeness < _UNLIKE])
        reasons = {
            k: "looks flawed near row {}, column {}".format(*np.add(outliers[k].place, corner))
            for k in (_flawed(outliers) if outliers else ())
        }
        reasons = _off_criteria(sheets) | _off_zones(sheets) | reasons
        for k, why in sorted(reasons.items()):
            if sheets[k].number not in self.suspects:
                self._leave_out(sheets[k].number, why)
        kept = [k for k, sheet in enumerate(sheets) if sheet.number not in self.suspects]
        if len(kept) < len(self._goods) / 2:
            raise ValueError(
                f"most good images look flawed, each in its own way, or else {NO_REPEAT}"
            )
        _check_colours([sheets[k] for k in kept])
        _check_exposures([sheet for sheet in sheets if sheet.number in self.numbers])
        return kept


def _check_colours(sheets: list[Sheet]) -> None:
    """Limits that spanned several colours would pass a wrong or a missing ink."""
    colours = [_worst(sheet, "colour") * _USUAL.colour for sheet in sheets]
    if (apart := np.quantile(colours, 0.75)) > _OTHER_COLOUR:
        raise ValueError(
            f"the good images differ in colour, many by a ΔE00 of {apart:.0f}, so they are not one"
            " repeating picture: teach a model for each kind, or use the surface inspector"
        )


def _check_exposures(sheets: list[Sheet]) -> None:
    gains = [sheet.levels.brightness for sheet in sheets]
    if (ratio := max(gains) / min(gains)) > _MOST_EXPOSURE:
        raise ValueError(
            f"some good images are {ratio:.1f} times as bright as others, so they are not one"
            " repeating picture: steady the exposure, or use the surface inspector"
        )


def _flawed(outliers: list[Outlier]) -> list[int]:
    """A flaw is strong and local: the wider a shared difference, the plainer it must be."""
    chosen = suspects_among([each.score for each in outliers], _FLAWED, _TIMES_USUAL)
    if len(chosen) == 1:  # nothing shows that it is ordinary
        return chosen
    scores, _, shares = zip(*outliers, strict=True)
    return [k for k in chosen if scores[k] > _FLAWED * _SPREAD_COST ** shares[k]]


def _worst(sheet: Sheet, name: str) -> float:
    """A criterion's worst reading, over its default limit."""
    return max((_USUAL.share(r) for r in sheet.readings if r.name == name), default=0)


def _off_criteria(sheets: list[Sheet]) -> dict[int, str]:
    reasons: dict[int, str] = {}
    for name in ("colour", "tone", "register", "blur"):
        scores = [_worst(sheet, name) for sheet in sheets]
        reasons |= dict.fromkeys(suspects_among(scores, _FLAWED, _PLAIN), f"is off in {name}")
    casts = [sheet.levels.cast / Levelling().cast for sheet in sheets]
    return reasons | dict.fromkeys(suspects_among(casts, 1, 2 * _PLAIN), "has a colour cast")


def _off_zones(sheets: list[Sheet]) -> dict[int, str]:
    reasons: dict[int, str] = {}
    for zone in range(len(sheets[0].zones) if len(sheets) > 2 else 0):
        seen = {
            k: found for k, sheet in enumerate(sheets) if (found := sheet.zones[zone]) is not None
        }
        usual = np.array([np.median([*seen.values()], axis=0)] * 2)
        for k, measures in seen.items():
            score, kind = worst_of(measures, usual)
            if score > _UNSOUND:
                reasons[k] = f"has variable data that is {kind}"
    return reasons
