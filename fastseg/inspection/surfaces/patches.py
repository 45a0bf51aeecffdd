"""Wide flaws, which may be unremarkable in any one cell: judged in patches of 3×3 blocks."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from fastseg.core.arguments import real_array, real_number
from fastseg.files.models import Model
from fastseg.imaging.filters import enlarged
from fastseg.imaging.kernels.planes import PAD
from fastseg.inspection.self_check import limit_above
from fastseg.inspection.surfaces.codebook import MAX_WORDS, Search, farthest_points
from fastseg.inspection.surfaces.framing import Cutout
from fastseg.inspection.surfaces.kernels import blocks as kernels
from fastseg.inspection.surfaces.kernels.cells import CELL
from fastseg.inspection.surfaces.kernels.words import TOP
from fastseg.inspection.surfaces.sampling import GROUPS

# A look is the level, two colour differences and the grain. Repeats weight them, and fill 16 bytes.
_REPEATS = np.repeat(np.arange(4), [1, 7, 7, 1])
_MIXTURE = np.array([[1 / 6, 1 / 6, 1 / 6], [0.6, 0, -0.6], [-0.35, 0.7, -0.35]], np.float32)
_GRAIN, _LEAST_GRAIN = 18, 0.12  # steps of a byte for a factor of e; levelled grey levels
_LOOKS, _ACCEPTED_LOOKS, _SAMPLED, _MOST_GOODS = 768, 32, 12_000, 40
_HEADROOM, _USUAL_TIMES, _LEAST_GAP, _LEAST_HEAT = 1.1, 1.4, 5.0, 0.3
_FEW, _GROSS_GAP = 4, 20.0  # so few goods can't show that a wider gap is natural
_MOST_SAY = 1.5  # limits: one strong block must not condemn its neighbours
_AIM = 0.9  # of the limit, for an accepted frame


@dataclass(frozen=True, eq=False, repr=False)
class Patches(Model, kind="surface-patches"):
    """The `looks` of good blocks, and limits on a patch's mean gap from them and mean heat."""

    looks: np.ndarray
    most_gap: float
    most_heat: float
    _search: ClassVar[Search]

    def __post_init__(self) -> None:
        looks = real_array("looks", self.looks, np.uint8, (None, 4), 0, TOP)
        if not 0 < len(looks) <= MAX_WORDS:
            raise ValueError(f"there must be from 1 to {MAX_WORDS} looks, not {len(looks)}")
        self._set(
            looks=looks,
            most_gap=real_number("most_gap", self.most_gap, 1e-3, 1e6),
            most_heat=real_number("most_heat", self.most_heat, 1e-3, 1e6),
            _search=Search(_points(looks)),
        )

    def raise_heat(self, heat: np.ndarray, cutout: Cutout) -> None:
        """Raise each cell's heat to its patch's."""
        shares = (
            _gaps(self._search, _looks(cutout), _inside(cutout)) / np.float32(self.most_gap),
            _block_heat(heat, cutout) / np.float32(self.most_heat),
        )
        # Squared, the share seldom outweighs the cells' own heat until it nears the limit.
        wide = _patch_means(*(np.minimum(share, _MOST_SAY) for share in shares)) ** 2
        wide = enlarged(wide, 1 << _level(cutout), heat.shape)
        np.maximum(heat, wide if cutout.inside is None else wide * cutout.cells_inside(0), out=heat)

    def accepting(self, heat: np.ndarray, cutout: Cutout, sensitivity: float) -> Self:
        """Widened for a cutout whose cells have this heat. New looks come before a new limit."""
        looks, inside, aim = _looks(cutout), _inside(cutout), _AIM / sensitivity**0.5
        gaps, wider = _gaps(self._search, looks, inside), self
        if _patch_means(gaps).max() > aim * self.most_gap:
            odd = looks[gaps.ravel() > aim * self.most_gap]
            room = min(_ACCEPTED_LOOKS, MAX_WORDS - len(self.looks))
            added = odd[farthest_points(_points(odd), room)]
            wider = dataclasses.replace(self, looks=np.concatenate([self.looks, added]))
        gap = float(_patch_means(_gaps(wider._search, looks, inside)).max())
        return dataclasses.replace(
            wider,
            most_gap=max(self.most_gap, gap / aim),
            most_heat=max(self.most_heat, patch_heat(heat, cutout) / aim),
        )


def fit_patches(cutout_of: Callable[[int], Cutout], heats: np.ndarray, pieces: int) -> Patches:
    """`heats` has each cutout's left-out `patch_heat`. The cutouts show so many `pieces`."""
    numbers = np.unique(np.linspace(0, len(heats) - 1, _MOST_GOODS).round().astype(int)).tolist()
    goods = [(_looks(cutout), _inside(cutout)) for cutout in map(cutout_of, numbers)]
    rng, each = np.random.default_rng(0), _SAMPLED // len(goods)
    samples = [rng.permutation(looks[inside.ravel()])[:each] for looks, inside in goods]
    looks = np.concatenate(samples)
    groups = np.repeat(np.arange(len(goods)) % GROUPS, [*map(len, samples)])
    chosen, gaps = farthest_points(_points(looks), _LOOKS), []
    for number, good in enumerate(goods):
        others = chosen[groups[chosen] != number % GROUPS]
        search = Search(_points(looks[others if len(others) else chosen]))
        gaps.append(_patch_means(_gaps(search, *good)).max())
    most_gap = _limit(np.array(gaps), _LEAST_GAP * max(20 / pieces, 1) ** 0.5)
    if pieces <= _FEW:
        most_gap = min(most_gap, _GROSS_GAP)
    return Patches(looks[chosen], most_gap, _limit(heats, _LEAST_HEAT))


def patch_heat(heat: np.ndarray, cutout: Cutout) -> float:
    """The highest mean heat of any patch."""
    return float(_patch_means(_block_heat(heat, cutout)).max())


def _limit(left_out: np.ndarray, least: float) -> float:
    usual = np.full(len(left_out), np.median(left_out))
    return limit_above(left_out, limit_above(usual, least, _USUAL_TIMES), _HEADROOM)


def _level(cutout: Cutout) -> int:
    """The level whose cells are the blocks. There are 24 to 48 of them across a good."""
    depth = len(cutout.levels)
    return max(depth - 3, min(depth - 1, 1))


def _inside(cutout: Cutout) -> np.ndarray:
    return cutout.cells_inside(_level(cutout))


def _looks(cutout: Cutout) -> np.ndarray:
    """A row of four bytes for each block."""
    level = _level(cutout)
    source = max(level - 2, 0)  # the grain is that of at most 16×16 pixels
    planes = cutout.levels[source]
    means = np.empty((kernels.MEANS, *cutout.levels[level].grid), np.float32)
    sums = np.empty((kernels.MEANS, planes.width + PAD), np.int16)
    kernels.block_means(*planes, CELL << level - source, sums, means)
    means = means.reshape(kernels.MEANS, -1) * np.float32(cutout.gain)
    means[:3] = np.einsum("ij,jk->ik", _MIXTURE, means[:3])
    means[1:3] += (TOP + 1) / 2
    means[3] = np.log1p(means[3] / _LEAST_GRAIN) * _GRAIN
    return means.clip(0, TOP).astype(np.uint8).T


def _points(looks: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(looks[:, _REPEATS])


def _gaps(search: Search, looks: np.ndarray, inside: np.ndarray) -> np.ndarray:
    return np.sqrt(search(_points(looks))[0]).reshape(inside.shape) * inside


def _block_heat(heat: np.ndarray, cutout: Cutout) -> np.ndarray:
    out = np.empty(cutout.levels[_level(cutout)].grid, np.float32)
    kernels.block_heat(heat, 1 << _level(cutout), out)
    return out


def _patch_means(*maps: np.ndarray) -> np.ndarray:
    """For each block, the highest of the maps' means over its patch."""
    out = np.zeros_like(maps[0])
    for values in maps:
        kernels.raise_to_mean(values, out)
    return out
