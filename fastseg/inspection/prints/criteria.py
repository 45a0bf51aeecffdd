"""What a printer measures on every sheet: colour, tone, register and sharpness."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

from fastseg.core.arguments import real_number
from fastseg.files.models import Model
from fastseg.inspection.prints.comparison import Comparer, Comparison
from fastseg.inspection.prints.register import Plates
from fastseg.inspection.prints.swatches import Swatches
from fastseg.inspection.reasons import DefectKind, Reason
from fastseg.inspection.report import Criterion

# By name: the unit, and the kind of flaw with its sentence.
_MEANINGS = {
    "colour": ("ΔE00", DefectKind.OFF_COLOUR, "{} is off colour by {:.1f}"),
    "tone": ("points", DefectKind.OFF_TONE, "{} is off tone by {:+.1f}"),
    "register": ("pixels", DefectKind.OUT_OF_REGISTER, "{} is out of register by {:.2f}"),
    "blur": ("pixels", DefectKind.BLURRED, "{} is blurred by {:.2f}"),
}


class Reading(NamedTuple):
    name: str
    subject: str
    value: float


@dataclass(frozen=True)
class CriterionLimits(Model, kind="criterion-limits"):
    """The most by which a sheet may depart from the golden print, at a sensitivity of 1.

    Attributes
    ----------
    colour : float
        ΔE00, for each solid ink and the paper.
    tone : float
        Percentage points, for each tint.
    register : float
        Pixels, between each plate and the key plate.
    blur : float
        Pixels: the standard deviation of the blur that has been added, down or across.
    """

    colour: float = 3.0
    tone: float = 3.0
    register: float = 1.25
    blur: float = 0.9

    def __post_init__(self) -> None:
        self._set(
            **{
                name: real_number(f"the {name} limit", getattr(self, name), 0.01)
                for name in _MEANINGS
            }
        )

    def __str__(self) -> str:
        return ", ".join(
            f"{f.name} {getattr(self, f.name):.3g} {_MEANINGS[f.name][0]}" for f in fields(self)
        )

    def share(self, reading: Reading) -> float:
        """A reading, over its limit."""
        return abs(reading.value) / getattr(self, reading.name)

    def around(self, readings: Iterable[Reading], margin: float) -> Self:
        """These limits, widened to `margin` times the readings."""
        limits = {name: getattr(self, name) for name in _MEANINGS}
        for name, _, value in readings:
            limits[name] = max(limits[name], margin * abs(value))
        return replace(self, **limits)

    def applied(self, readings: Iterable[Reading], sensitivity: float) -> list[Criterion]:
        return [
            Criterion(name, subject, value, getattr(self, name) / sensitivity, _MEANINGS[name][0])
            for name, subject, value in readings
        ]


def reason_for(criterion: Criterion) -> Reason:
    unit, kind, sentence = _MEANINGS[criterion.name]
    text = sentence.format(criterion.subject, criterion.value)
    return Reason(kind, f"{text} {unit}, limit {criterion.limit:.3g}")


class Gauge:
    """The places of a golden image at which its criteria are measured."""

    def __init__(self, comparer: Comparer, areas: np.ndarray, channel_order: str) -> None:
        red = channel_order.index("R") if len(comparer.planes) > 1 else 0
        areas = areas[comparer.box] * comparer.compared
        self.swatches = Swatches(comparer.golden, areas, red)
        self._plates = Plates(comparer, areas, red)

    def read(self, comparison: Comparison) -> list[Reading]:
        swatches = self.swatches
        readings = [
            Reading("colour" if k < swatches.solids else "tone", swatches.names[k], value)
            for k, value in swatches.read(comparison)
        ]
        readings += [Reading("register", *each) for each in self._plates.read(comparison)]
        return [*readings, Reading("blur", "the print", comparison.levels.blur)]
