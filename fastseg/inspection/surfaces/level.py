"""What is learnt at one size of the image, and the evidence that it gives."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastseg.core.arguments import real_array
from fastseg.core.scratch import scratch
from fastseg.core.workers import over_rows, parallel_map, useful_workers
from fastseg.files.models import Model
from fastseg.inspection.surfaces.cells import Cells
from fastseg.inspection.surfaces.codebook import Codebook
from fastseg.inspection.surfaces.flaw_filter import FlawFilter
from fastseg.inspection.surfaces.framing import Cutout
from fastseg.inspection.surfaces.kernels import heat as kernels
from fastseg.inspection.surfaces.kernels.cells import SLACK
from fastseg.inspection.surfaces.kernels.heat import CRACK, CUES, FILTER, NOVELTY, PATH, TEMPLATE
from fastseg.inspection.surfaces.template import Template

RINGS = 3  # of cells round the border, each side of which has an allowance of its own
SIDES = 2 * RINGS + 1
_CELL_NS, _POOLING_NS = 100, 5


@dataclass(frozen=True, eq=False, repr=False)
class Level(Model, kind="surface-level"):
    """A cue's evidence is the square of (cue / allowance − baseline) / limit, where positive.

    The cues are the filter's odds, novelty, departure from the template, and the depth of a crack.
    `allowances` has a row and a column for each ring of border cells, and one for all the rest.
    """

    flaw_filter: FlawFilter
    codebook: Codebook
    template: Template | None
    allowances: np.ndarray
    baselines: np.ndarray
    limits: np.ndarray

    def __post_init__(self) -> None:
        kinds = {"flaw_filter": FlawFilter, "codebook": Codebook, "template": Template | None}
        for name, kind in kinds.items():
            if not isinstance(value := getattr(self, name), kind):
                raise TypeError(f"{name} can't be a {type(value).__name__}")
        shape = CUES, SIDES, SIDES
        self._set(
            allowances=real_array("allowances", self.allowances, np.float32, shape, 0.1, 1e3),
            baselines=real_array("baselines", self.baselines, np.float32, (CUES,), 0, 1e6),
            limits=real_array("limits", self.limits, np.float32, (CUES,), 1e-6, 1e15),
        )


class Cues(NamedTuple):
    """A level's cues, with a border of zeros, and the weight of each cell's evidence."""

    values: np.ndarray
    weights: np.ndarray
    grid: tuple[int, int]

    def pooled(self, top: int, bottom: int) -> np.ndarray:
        out = np.empty((CUES, bottom - top, self.grid[1] + SLACK), np.float32)
        kernels.pool(self.values, self.grid[1], top, out)
        return out


@functools.lru_cache(64)
def sides(length: int) -> np.ndarray:
    """For each cell along an axis, its row or column among the allowances."""
    steps = np.arange(length)
    return np.where(
        steps < steps[::-1], np.minimum(steps, RINGS), np.maximum(SIDES - 1 - steps[::-1], RINGS)
    )


def cues_of(levels: Sequence[Level], cutout: Cutout, workers: int | None) -> list[Cues]:
    found = []
    for number, (level, planes) in enumerate(zip(levels, cutout.levels, strict=True)):
        rows, columns = planes.grid
        weighted = cutout.inside is not None or level.codebook.weights.min() < 1
        weights = np.ones((rows if weighted else 1, columns + SLACK), np.float32)
        if cutout.inside is not None:
            weights[:, :columns] = cutout.cells_inside(number)
        values = scratch((CUES, rows + 2 * PATH, columns + 2 * PATH + SLACK), np.float32)
        values[...] = 0
        found.append(Cues(values, weights, planes.grid))

    def measure(job: tuple[int, tuple[int, int]]) -> None:
        number, (top, bottom) = job
        level, (values, weights, grid) = levels[number], found[number]
        cells = Cells(cutout.levels[number], cutout.gain, top, bottom)
        out = values[:, PATH + top : PATH + bottom, PATH : PATH + grid[1]]
        out[FILTER], out[CRACK] = level.flaw_filter.odds(cells), cells.cracks
        out[NOVELTY], words = level.codebook.novelty(cells)
        if level.template is not None:
            out[TEMPLATE] = level.template.departures(cells.tones, top, grid)
        if len(weights) == grid[0]:
            weights[top:bottom, : grid[1]] *= level.codebook.weights.take(words)

    jobs = [(k, band) for k, planes in enumerate(cutout.levels) for band in planes.bands()]
    parallel_map(measure, jobs, useful_workers(workers, math.prod(found[0].grid) * _CELL_NS))
    return found


def evidence(
    level: Level, cues: Cues, coarser: np.ndarray | None, workers: int | None
) -> np.ndarray:
    """This level's evidence, added to that of the coarser ones. Its rows are padded."""
    rows, columns = cues.grid
    out = scratch((rows, columns + SLACK), np.float32)
    factors = (1 / (level.allowances * level.limits[:, None, None])).take(_padded_sides(columns), 2)
    offsets = level.baselines / level.limits
    coarse = np.zeros((1, columns + SLACK), np.float32) if coarser is None else coarser

    def add(top: int, bottom: int) -> None:
        weights = cues.weights[min(top, len(cues.weights) - 1) :]
        line = np.empty(columns + 2 * SLACK, np.float32)
        scales = sides(rows)[top:], factors, offsets, weights
        kernels.add_evidence(
            cues.pooled(top, bottom), columns, top, *scales, coarse, line, out[top:bottom]
        )

    over_rows(add, (), rows, useful_workers(workers, rows * columns * _POOLING_NS))
    return out


def heat_of(levels: Sequence[Level], cues: Sequence[Cues], workers: int | None) -> np.ndarray:
    """The root of all the evidence, for each of the finest cells."""
    total = None
    for level, own in zip(levels[::-1], cues[::-1], strict=True):
        total = evidence(level, own, total, workers)
    assert total is not None
    return np.sqrt(total[:, : cues[0].grid[1]])


def overall_heat(heat: np.ndarray) -> float:
    """The root mean square, which rises if a frame is a little unlike the goods all over."""
    return math.sqrt(np.einsum("ij,ij->i", heat, heat).sum(dtype=float) / heat.size)


def judge(levels: Sequence[Level], cutout: Cutout, workers: int | None) -> np.ndarray:
    """The heat of each of a cutout's finest cells: 1 at the limit."""
    return heat_of(levels, cues_of(levels, cutout, workers), workers)


@functools.lru_cache(64)
def _padded_sides(length: int) -> np.ndarray:
    return np.pad(sides(length), (0, SLACK))
