"""Learning every level from the goods' cutouts, and the limits that they call for."""

import math
from collections.abc import Callable

import numpy as np

from fastseg.core.workers import parallel_map, useful_workers
from fastseg.inspection.self_check import limit_above
from fastseg.inspection.surfaces.calibration import NO_SCALES, calibrate
from fastseg.inspection.surfaces.cells import Cells
from fastseg.inspection.surfaces.framing import Cutout
from fastseg.inspection.surfaces.kernels.filters import FOLDS
from fastseg.inspection.surfaces.level import Level, judge
from fastseg.inspection.surfaces.patches import Patches, fit_patches
from fastseg.inspection.surfaces.sampling import GROUPS, Samples
from fastseg.inspection.surfaces.template import ALIKE, TemplateSums

_MOST_TEMPLATE_CELLS = 2**18
_LEARNING_NS = 50_000_000  # for a level
_HEADROOM = 1.04  # over the highest good
_USUAL_TIMES = 1.3  # goods that happen to be alike must not draw the limit closer than this
_PIECES_TIMES = 1.5  # pieces differ this much more than the quarters of one do


class Learnt:
    """The models of all the goods and of all but some, and the goods' left-out `scores`.

    Only `comparable` cutouts can show the same thing in the same place.
    """

    def __init__(
        self, cutout_of: Callable[[int], Cutout], count: int, comparable: bool, workers: int | None
    ) -> None:
        self._cutout_of, self._workers = cutout_of, workers
        self._pieces = count if comparable else 1
        grids = [planes.grid for planes in cutout_of(0).levels]
        samples = [Samples(level, count) for level in range(len(grids))]
        sums = {
            level: TemplateSums(grid)
            for level, grid in enumerate(grids)
            if comparable and math.prod(grid) <= _MOST_TEMPLATE_CELLS
        }
        for number, cutout in enumerate(map(cutout_of, range(count))):
            for each in samples:
                each.add(cutout, number)
            for level, total in sums.items():
                total.add(_tones(cutout, level))
        self._sums = {level: total for level, total in sums.items() if total.likeness() >= ALIKE}
        threads = useful_workers(workers, len(grids) * _LEARNING_NS)
        self._models = parallel_map(Samples.learn, samples, threads)
        calibration = calibrate(self._left_out, count, workers)
        self._scales, *figures = calibration
        stretch = 1 if comparable else _PIECES_TIMES
        self.scores, self._patch_heats, self.overall = (each * stretch for each in figures)

    def limit(self) -> float:
        # The whole model seldom scores a good higher than the model of the others did, but it may.
        levels, cutouts = self.levels(1), map(self._cutout_of, range(len(self.scores)))
        highest = max(float(judge(levels, cutout, self._workers).max()) for cutout in cutouts)
        usual = np.full(len(self.scores), np.median(self.scores))
        floor = limit_above(usual, max(1, _HEADROOM * highest), _USUAL_TIMES)
        return limit_above(self.scores, floor, _HEADROOM)

    def levels(self, limit: float) -> tuple[Level, ...]:
        levels = []
        for level, (filters, codebooks) in enumerate(self._models):
            template = self._sums[level].template() if level in self._sums else None
            allowances, baselines, limits = self._scales[level]
            levels.append(
                Level(filters[-1], codebooks[-1], template, allowances, baselines, limits * limit)
            )
        return tuple(levels)

    def patches(self, limit: float) -> Patches:
        return fit_patches(self._cutout_of, self._patch_heats / limit, self._pieces)

    def _left_out(self, number: int) -> tuple[Cutout, list[Level]]:
        cutout, levels = self._cutout_of(number), []
        for level, (filters, codebooks) in enumerate(self._models):
            sums = self._sums.get(level)
            template = sums.template(without=_tones(cutout, level)) if sums else None
            levels.append(
                Level(filters[number % FOLDS], codebooks[number % GROUPS], template, *NO_SCALES)
            )
        return cutout, levels


def _tones(cutout: Cutout, level: int) -> np.ndarray:
    return Cells(cutout.levels[level], cutout.gain).tones
