"""Zones of variable data, such as a lot number or a barcode: any content, but soundly printed."""

import math
from typing import NamedTuple

import numpy as np

from fastseg.imaging.regions import Components
from fastseg.inspection.prints.comparison import Comparison
from fastseg.inspection.prints.kernels.residual import BLACK, BLOCK, GAIN
from fastseg.inspection.reasons import DefectKind
from fastseg.inspection.report import Box
from fastseg.locating.kernels.warp import UNIT

MOST_ZONES = 256
_PARTS, _PART_WIDTH = 10, 20  # the most, and their least inked columns: a fault may lie in one
_LEAST_CONTRAST = 24  # grey levels
_SEEN = 0.9  # the share of a zone that the frame must show


class Measure(NamedTuple):
    """The factors by which a measure may fall below the taught and rise above it."""

    fall: float
    low: DefectKind
    rise: float = 1000
    high: DefectKind = DefectKind.EXTRA


# One fault moves several, and is named after the first that is over its limit.
MEASURES = (
    Measure(1.25, DefectKind.MISSING),  # how far the print reaches along the zone, in pixels
    Measure(1.25, DefectKind.MISSING),  # and across it
    Measure(1.35, DefectKind.SMEARED),  # its edges' steepness along, over its contrast
    Measure(1.35, DefectKind.SMEARED),  # and across
    Measure(1.25, DefectKind.FAINT),  # its contrast, in grey levels
    Measure(1000, DefectKind.EXTRA, 1.5, DefectKind.MISSING),  # its widest gap, in pixels
    Measure(1.4, DefectKind.MISSING, 1.4, DefectKind.TOO_DARK),  # the pixels that ink covers
)


class Zone:
    """One connected part of the mask, and the ground that its print lies on."""

    def __init__(self, patch: np.ndarray, box: Box, inside: np.ndarray) -> None:
        self.box, self.inside = box, inside
        self.size = int(np.count_nonzero(inside))
        self._channel = c = int(patch[inside].std(axis=0).argmax())
        dark, light = np.quantile(patch[inside][:, c], (0.01, 0.99))
        # Codes have a quiet zone, so the ground is what most of the border shows.
        wider = np.pad(inside, 1)
        border = inside & ~(wider[:-2, 1:-1] & wider[2:, 1:-1] & wider[1:-1, :-2] & wider[1:-1, 2:])
        self._sense = 1 if np.median(patch[border][:, c]) >= (dark + light) / 2 else -1
        levels = patch[inside][:, c]
        self._ground = float(np.median(levels[(levels - (dark + light) / 2) * self._sense >= 0]))
        self.has_print = bool(light - dark >= _LEAST_CONTRAST)

    def __str__(self) -> str:
        return "rows {} to {}, columns {} to {}".format(*self.box[::2], *self.box[1::2])

    def slices(self, corner: tuple[int, int]) -> tuple[slice, slice]:
        """The zone's box, counted from a corner."""
        top, left, bottom, right = (end - corner[k % 2] for k, end in enumerate(self.box))
        return slice(top, bottom), slice(left, right)

    def measure(self, comparison: Comparison, corner: tuple[int, int]) -> np.ndarray | None:
        """The zone's MEASURES, or None if it is out of view. The comparer's box is at `corner`."""
        box = self.slices(corner)
        raw = comparison.work.aligned[self._channel][box]
        seen = (raw >= 0) & self.inside
        if np.count_nonzero(seen) < _SEEN * self.size:
            return None
        terms = comparison.levels.terms[self._channel]
        gain = (
            terms[GAIN]
            * comparison.levels.light[
                tuple((side.start + side.stop) // (2 * BLOCK) for side in box)
            ]
        )
        ground = self._ground + terms[BLACK] * (1 - self._ground / 255)
        ink = raw * np.float32(-self._sense / (UNIT * gain))
        ink += np.float32(self._sense * ground)
        ink *= seen
        return _measures(ink if ink.shape[1] >= len(ink) else ink.T)


def _measures(ink: np.ndarray) -> np.ndarray:
    """Of a zone that is wider than high, in grey levels from its ground. Each is positive."""
    peaks = ink.max(axis=0)
    darkest = max(float(np.sort(peaks)[-1 - len(peaks) // 20]), _LEAST_CONTRAST)
    covered = ink > darkest / 2
    columns, rows = np.flatnonzero(peaks > darkest / 3), np.flatnonzero(covered.any(axis=1))
    if len(columns) < 2 or len(rows) < 2:
        return np.ones(len(MEASURES))
    ink = ink[max(rows[0] - 2, 0) : rows[-1] + 3]
    parts = min(max(len(columns) // _PART_WIDTH, 1), _PARTS)
    starts = columns[np.arange(parts) * len(columns) // parts]
    contrasts = np.maximum.reduceat(peaks, starts)
    steepness = []
    for steps in (ink[:, 1:] - ink[:, :-1], ink[1:] - ink[:-1]):
        squares = steps * steps
        second, fourth = (
            np.add.reduceat(each.sum(axis=0), starts.clip(0, steps.shape[1] - 1))
            for each in (squares, squares * squares)
        )
        steepness.append(float((np.sqrt((fourth + 1) / (second + 1)) / contrasts).min()))
    # A gap is judged against the print's height, so that a space more or less makes no odds.
    height, length = rows[-1] - rows[0] + 1, columns[-1] - columns[0] + 1
    gap = np.diff(columns).max() + min(height, length / 10)
    return np.array([length, height, *steepness, contrasts.min(), gap, np.count_nonzero(covered)])


def zones_of(golden: np.ndarray, variable: np.ndarray | None, down: int = 0) -> list[Zone]:
    """In reading order, with their boxes moved `down`."""
    if variable is None:
        return []
    parts = Components(variable)
    if parts.count > MOST_ZONES:
        raise ValueError(
            f"variable has {parts.count} separate zones, over the limit of {MOST_ZONES}"
        )
    numbers = parts.painted()
    return [
        Zone(
            golden[top:bottom, left:right],
            (top + down, left, bottom + down, right),
            numbers[top:bottom, left:right] == number,
        )
        for number, (top, left, bottom, right) in enumerate(parts.table["bbox"].tolist(), start=1)
    ]


def worst_of(measures: np.ndarray, taught: np.ndarray) -> tuple[float, DefectKind]:
    """How far a zone is outside the `taught` lows and highs, with 1 at the limit, and in what."""
    findings = []
    for measure, value, low, high in zip(
        MEASURES, measures.tolist(), *taught.tolist(), strict=True
    ):
        findings.append((math.log(low / value, measure.fall), measure.low))
        findings.append((math.log(value / high, measure.rise), measure.high))
    worst = max(findings)
    return max(worst[0], 0.0), next((kind for score, kind in findings if score > 1), worst[1])
