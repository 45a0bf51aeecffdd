"""Widening the levels so that a rejected image passes, for patches like its own and no others."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from fastseg.imaging.filters import pooled
from fastseg.imaging.morphology import grown
from fastseg.inspection.surfaces.cells import Cells
from fastseg.inspection.surfaces.framing import Cutout
from fastseg.inspection.surfaces.level import Level, cues_of, evidence, heat_of

_AIM = 0.85  # of the limit, which leaves room for the next frame of the same piece
_ROUNDS = 8


def accepting(
    levels: Sequence[Level], cutout: Cutout, sensitivity: float, workers: int | None
) -> list[Level]:
    """The cells over the limit become words, and these are weighted down as far as is needed."""
    levels = list(levels)
    for attempt in range(_ROUNDS):
        cues = cues_of(levels, cutout, workers)
        heat = heat_of(levels, cues, workers) * sensitivity
        if heat.max() <= (1 + _AIM) / 2:
            break
        # New words lower the novelty by themselves, so the weights wait for the next round.
        share, over = (_AIM / heat.max()) ** 2 if attempt else 1, heat > _AIM
        for number, (level, own, planes) in enumerate(
            zip(levels, cues, cutout.levels, strict=True)
        ):
            strength = evidence(level, own, None, workers)[:, : own.grid[1]] * sensitivity**2
            chosen = grown(over, 1) & (strength > _AIM**2 / 2 / len(levels))
            over = pooled(over, 2)
            if chosen.any():
                points = [
                    level.codebook.points(Cells(planes, cutout.gain, top, bottom))[
                        chosen[top:bottom].ravel()
                    ]
                    for top, bottom in planes.bands()
                ]
                codebook = (
                    level.codebook.weighted(np.concatenate(points), share)
                    if attempt
                    else level.codebook.extended(np.concatenate(points))
                )
                levels[number] = dataclasses.replace(level, codebook=codebook)
    return levels
