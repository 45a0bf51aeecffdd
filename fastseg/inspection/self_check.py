"""Teaching that checks itself: how the goods score when left out, and which planted flaws show."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.arguments import real_array, whole_number
from fastseg.files.models import Model

BLIND = 0xFFFF  # in `SelfCheck.smallest`, where no planted flaw was found
MOST_BLIND = 1 / 3  # of the product
_CELLS, _NARROWEST_CELL = 80, 24  # more spots at once would be a flood
_DIAMETERS = (2, 3, 5, 8, 13, 21, 34, 55, 89)
_DARK = 48  # grey levels: highlights below this leave too few levels to judge by


@dataclass(frozen=True, eq=False)
class SelfCheck(Model, kind="self-check"):
    """What teaching measured about its own model, at a sensitivity of 1.

    Attributes
    ----------
    left_out : (N,) ndarray
        Each good's score by a model of the others. It is empty for a single good.
    smallest : 2-D uint16 ndarray
        For each cell of the first good image, the diameter in pixels of the smallest planted spot
        that was found there: 0 where nothing is judged, and 65,535 where none was found.
    cell : int
        The side of those cells, in pixels.
    contrast : int
        The grey levels by which the spots differed from what they covered.
    """

    left_out: np.ndarray
    smallest: np.ndarray
    cell: int
    contrast: int

    def __post_init__(self) -> None:
        self._set(
            left_out=real_array("left_out", self.left_out, np.float64, (None,), 0, math.inf),
            smallest=real_array("smallest", self.smallest, np.uint16, (None, None), 0, BLIND),
            cell=whole_number("cell", self.cell, 1, 2**31),
            contrast=whole_number("contrast", self.contrast, 0, 255),
        )
        if not self.smallest.any():
            raise ValueError("smallest must cover some of the product")

    @property
    def blind(self) -> float:
        """The share of the product in which no planted flaw was found."""
        return float(np.mean(self.smallest[self.smallest > 0] == BLIND))

    def __repr__(self) -> str:
        return f"<SelfCheck: {'; '.join(self.lines())}>"

    def lines(self) -> list[str]:
        lines = []
        if len(self.left_out):
            median, worst = np.median(self.left_out), self.left_out.max()
            lines.append(f"each good, left out, scores {median:.2f} typically, {worst:.2f} at most")
        found = np.sort(self.smallest[(self.smallest > 0) & (self.smallest < BLIND)])
        if len(found):
            lines.append(
                f"planted spots of {self.contrast} grey levels are found from"
                f" {found[len(found) // 2]} pixels typically, {found[-1]} at worst"
            )
        if self.blind:
            lines.append(f"no planted spot was found on {self.blind:.0%} of the product")
        return lines


def limit_above(left_out: ArrayLike, floor: float, headroom: float) -> float:
    """A limit that goods with these left-out scores clear.

    The highest of N scores is passed by 1 good frame in N + 1, so few goods get more `headroom`.
    Frames of one piece understate the spread, hence the `floor`.
    """
    scores = np.asarray(left_out, np.float64)
    if not scores.size:
        return floor
    return max(floor, float(scores.max()) * (1 + (headroom - 1) * math.sqrt(20 / scores.size)))


def suspects_among(left_out: ArrayLike, floor: float, times: float) -> list[int]:
    """The minority of goods that score above the `floor`, and so many `times` the usual."""
    scores = np.asarray(left_out, np.float64)
    usual = np.sort(scores)[(len(scores) - 1) // 2]
    return np.flatnonzero(scores > max(floor, times * usual)).tolist()


def plant_flaws(
    heat_of: Callable[[np.ndarray], np.ndarray | None],
    good: np.ndarray,
    region: np.ndarray | None,
    left_out: ArrayLike,
    share: float,
) -> SelfCheck:
    """Draw ever larger spots, one in each cell of the `region`, until the heat map shows them.

    Their contrast is a `share` of the good image's highlights.
    """
    region = np.ones(good.shape[:2], bool) if region is None else region
    cell = max(_NARROWEST_CELL, round(math.sqrt(np.count_nonzero(region) / _CELLS)))
    contrast = round(share * _highlights(good))
    smallest = np.zeros([-(-side // cell) for side in region.shape], np.uint16)
    places = _places(region, cell)
    for key in places:
        smallest[key] = BLIND
    for diameter in _DIAMETERS:
        if not places or (diameter > cell / 2 and diameter > 8):
            break
        frame = good.copy()
        boxes = {key: _plant(frame, place, diameter, contrast) for key, place in places.items()}
        if (heat := heat_of(frame)) is not None:
            for key, box in boxes.items():
                if heat[box].max() > 1:
                    smallest[key] = diameter
                    del places[key]
    return SelfCheck(np.asarray(left_out, np.float64), smallest, cell, contrast)


def refuse_if_blind(check: SelfCheck, good: np.ndarray, cause: str) -> None:
    """`cause` says why this inspector would be blind on a well-lit image, and what to do."""
    if check.blind <= MOST_BLIND:
        return
    if (highlights := _highlights(good)) < _DARK:
        cause = (
            f"the good images are too dark, with highlights of {highlights:.0f} in 255:"
            " add light, or check their bit depth"
        )
    raise ValueError(f"the model would be blind on {check.blind:.0%} of the product, as {cause}")


def _highlights(good: np.ndarray) -> float:
    step = max(1, round(math.sqrt(good.shape[0] * good.shape[1] / 40_000)))
    return float(np.quantile(np.maximum.reduce([*good[::step, ::step].T]), 0.995))


def _places(region: np.ndarray, cell: int) -> dict[tuple[int, int], tuple[int, int]]:
    """In each cell that the region reaches, its pixel nearest to the middle of its part there."""
    places, step = {}, max(1, cell // 24)
    for top in range(0, region.shape[0], cell):
        for left in range(0, region.shape[1], cell):
            pixels = np.argwhere(region[top : top + cell : step, left : left + cell : step]) * step
            if len(pixels):
                row, column = pixels[((pixels - pixels.mean(axis=0)) ** 2).sum(axis=1).argmin()]
                places[top // cell, left // cell] = top + row, left + column, len(pixels)
    # A sliver of a cell lies at the outline, where a spot would be mostly outside.
    fullest = max(size for *_, size in places.values())
    return {key: (y, x) for key, (y, x, size) in places.items() if size > fullest / 4}


def _plant(
    frame: np.ndarray, place: tuple[int, int], diameter: int, contrast: int
) -> tuple[slice, ...]:
    """Darken a disc, or lighten it where the image is dark. Return a box around it."""
    box = tuple(slice(max(k - diameter // 2 - 2, 0), k + diameter // 2 + 3) for k in place)
    patch = frame[box]
    y, x = (
        np.arange(side.start, side.start + n) - k + (diameter % 2 == 0) / 2
        for side, n, k in zip(box, patch.shape, place, strict=False)
    )
    disc = np.hypot(y[:, None], x) <= diameter / 2
    levels = patch[disc].astype(np.int16)
    patch[disc] = (levels + (-contrast if levels.mean() > contrast else contrast)).clip(0, 255)
    return box
