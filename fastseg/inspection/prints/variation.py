"""How good sheets differ from their golden image, in small squares and in flat memory.

A sheet's overshoot is, for each shape and square, the most grey levels by which it goes beyond a
share of its limit.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fastseg.imaging.filters import dilated, enlarged, pooled
from fastseg.imaging.regions import Components
from fastseg.inspection.goods import Goods
from fastseg.inspection.prints.kernels.limits import LIMIT_STEP
from fastseg.inspection.prints.kernels.residual import SHAPE_SUMS
from fastseg.inspection.prints.limits import SUMS_PER_STEP
from fastseg.inspection.prints.planes import Stack
from fastseg.inspection.self_check import limit_above

SQUARE = 4
SAMPLE = 9  # the most goods that a median is taken of
_ORDINARY = 0.4  # of a limit: noise and resampling reach this on any sheet
# Ever more cautious readings of the goods: how many squares from where it was seen a difference may
# turn up next, and by how many times it may exceed their root mean square.
_MARGINS = ((1, 3.0), (2, 2.5), (4, 2.0), (8, 1.7))
_USUAL_REACH, _USUAL_TIMES = 4, 3.0  # the same, against their median, beyond which lies a flaw
_HEADROOM, _MOST_OVER_USUAL = 1.2, 2.2  # over the highest left-out score, and over their median
_MOST_CHANGING = 0.25  # of the print: where more differs, the cause is not variable data
_PLACE = 4  # squares: differences this near to each other are in one place


class Outlier(NamedTuple):
    """A sheet against the usual one: its worst score, where that is, and the share over 1."""

    score: float
    place: tuple[int, int]
    share: float


def spread_sample(numbers: Sequence[int]) -> list[int]:
    picks = np.linspace(0, len(numbers) - 1, min(len(numbers), SAMPLE))
    return [numbers[round(pick)] for pick in picks]


class Variation:
    """`limits` are (4, H, W), and `sheets` yields each good's shape sums.

    A spot that differs by `changed` grey levels shows other content.
    """

    def __init__(
        self, limits: np.ndarray, compared: np.ndarray, sheets: Iterable[np.ndarray], changed: float
    ) -> None:
        self._limits, self._inside = limits, pooled(compared, SQUARE)
        self._least = np.ascontiguousarray(
            pooled(limits, SQUARE, np.minimum) * np.float32(LIMIT_STEP)
        )
        ordinary = np.empty_like(limits)
        for k, per_step in enumerate(SUMS_PER_STEP.ravel()):
            ordinary[k] = np.minimum(limits[k] * (per_step * _ORDINARY), 0xFFFF)
        ordinary[:, ~compared] = 0xFFFF
        per_level = np.array(SHAPE_SUMS, np.float32)[:, None, None]

        def overshoot(sums: np.ndarray) -> np.ndarray:
            sums = np.maximum(sums[..., : limits.shape[2]], ordinary)
            levels = pooled(np.subtract(sums, ordinary, out=sums), SQUARE) / per_level
            return np.ceil(levels).clip(0, 255).astype(np.uint8).reshape(-1, levels.shape[2])

        self._overshoots = Goods(map(overshoot, sheets))
        boxes = self._changing_places(changed)
        self.changing = boxes * SQUARE
        # Variable data that nobody marked must neither blame a sheet nor loosen the rest.
        self._fixed = np.ones_like(self._inside)
        for top, left, bottom, right in boxes.tolist():
            self._fixed[top:bottom, left:right] = False

    def _overshoot(self, number: int) -> np.ndarray:
        return self._overshoots[number].reshape(self._least.shape)

    def _scores(self, number: int, extra: np.ndarray | float) -> np.ndarray:
        """In each square, a bound on a sheet's excess over limits with so many more grey levels."""
        reached = self._overshoot(number) + _ORDINARY * self._least
        return (reached / (self._least + extra)).max(axis=0) * self._fixed

    def outliers(self) -> list[Outlier]:
        """Each sheet against what most of them show, which no minority can change."""
        count = len(self._overshoots)
        stack = Stack(min(count, SAMPLE), self._least.shape)
        for number in (sample := spread_sample(range(count))):
            stack.add(dilated(self._overshoot(number), _USUAL_REACH))
        extra = stack.ranked((len(sample) - 1) // 2, 1) * np.float32(_USUAL_TIMES)
        outliers = []
        for number in range(count):
            scores = self._scores(number, extra)
            row, column = np.unravel_index(scores.argmax(), scores.shape)
            share = (
                np.count_nonzero(dilated(scores > 1, _PLACE) & self._inside) / self._inside.sum()
            )
            place = int(row) * SQUARE, int(column) * SQUARE
            outliers.append(Outlier(float(scores.max()), place, float(share)))
        return outliers

    def _changing_places(self, contrast: float) -> np.ndarray:
        """(N, 4) boxes of squares in which most sheets show other content, if the rest is quiet."""
        count = len(self._overshoots)
        anywhere = np.zeros_like(self._inside)
        for number in range(count):
            anywhere |= self._overshoot(number)[0] > contrast
        places = Components(dilated(anywhere, _PLACE))
        numbers, sheets = places.painted(), np.zeros(places.count + 1)
        for number in range(count):
            sheets[np.unique(numbers[self._overshoot(number)[0] > contrast])] += 1
        changing = sheets[1:] > count / 2
        boxes = places.table["bbox"]
        covered = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum()
        return boxes[changing & (covered < _MOST_CHANGING * self._inside.sum())]

    def widened(
        self, kept: Sequence[int], plain: Sequence[float], looseness: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Limits for the `kept` sheets, and the score of each by the limits that the others give.

        `plain` holds every sheet's score by the limits as they were, which `looseness` multiplies.
        """
        trials = []
        for reach, times in _MARGINS:
            extra, scores = self._left_out(kept, plain, looseness, reach, times)
            # One sheet's oddity is learnt where it lies, and is no reason to loosen the rest.
            most = max(_MOST_OVER_USUAL * float(np.median(scores)), 1)
            scale = min(limit_above(scores, 1.0, _HEADROOM), most)
            width = np.log(scale * (looseness * self._least + extra)[:, self._inside]).mean()
            trials.append((width, scale, extra, scores))
            if scale == 1:
                break
        _, scale, extra, scores = min(trials, key=lambda trial: trial[0])
        limits = np.empty_like(self._limits)
        for k, more in enumerate(extra * np.float32(scale / LIMIT_STEP) + np.float32(0.5)):
            wider = enlarged(more, SQUARE, limits.shape[1:])
            wider += self._limits[k] * np.float32(scale * looseness)
            limits[k] = np.minimum(wider, 0xFFFF, out=wider)
        return limits, np.divide(scores, scale)

    def _left_out(
        self,
        kept: Sequence[int],
        plain: Sequence[float],
        looseness: float,
        reach: int,
        times: float,
    ) -> tuple[np.ndarray, list[float]]:
        """The grey levels that the sheets add to the limits, and each one's score by the others."""

        def squares(number: int) -> np.ndarray:
            return np.square(dilated(self._overshoot(number), reach), dtype=np.float32)

        count, total, scores = len(kept), sum(map(squares, kept)), []
        # A golden image lies nearer to the sheets that it was made from than to a new one.
        weight = np.float32(times**2 / (count - 1))
        for number in kept:
            extra = np.sqrt((total - squares(number)) * weight) + (looseness - 1) * self._least
            scores.append(min(float(self._scores(number, extra).max()), plain[number] / looseness))
        return np.sqrt(total * weight), scores
