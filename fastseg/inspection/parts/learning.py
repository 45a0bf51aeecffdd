"""Learning from the sound objects of the goods, and leaving out the others."""

import dataclasses

import numpy as np

from fastseg.imaging.pyramid import planes_of
from fastseg.inspection.goods import Goods
from fastseg.inspection.parts import layout_judging, limits, loose_judging
from fastseg.inspection.parts.inspector import PartInspector
from fastseg.inspection.parts.limits import Sample
from fastseg.inspection.parts.patterns import averaged
from fastseg.locating.pose import Pose


def _samples(
    draft: PartInspector,
    goods: Goods,
    poses: list[Pose | None],
    left_out: dict[int, np.ndarray],
    workers: int | None,
) -> list[Sample]:
    """The goods that show all their objects. Of the first, whose layout is kept, any will do."""
    samples = []
    for number, frame in enumerate(goods):
        planes, exam = planes_of(frame), None
        if not draft.locator and (number or draft.n_objects == 1):
            scatter = loose_judging.scatter_of(draft, planes, workers)
            exam = scatter.examine(
                scatter.likeliest(1) if draft.n_objects == 1 else scatter.pieces()
            )
            exam = None if scatter.cut_off.any() else exam
        elif pose := poses[number] if number else Pose():
            exam = layout_judging.examine(draft, planes, pose, workers)
        if exam is not None:
            sound = exam.present & ~left_out.get(number, np.False_)
            if sound.all() or (sound.any() and not number):
                samples.append(Sample(number, exam, sound))
    if not samples:
        raise ValueError(
            "the goods don't show the objects clearly: give a mask, or name their object_classes"
        )
    return samples


def learnt(
    draft: PartInspector, goods: Goods, poses: list[Pose | None], workers: int | None
) -> tuple[PartInspector, list[Sample], dict[int, float]]:
    """With the shapes of the sound objects, those objects, and each good's score when left out."""
    scaled, left_out = draft.contrast is None or draft.n_objects > 1, dict[int, np.ndarray]()
    samples = _samples(draft, goods, poses, left_out, workers)
    # The first round averages the shapes over the sound objects, and later ones drop the others,
    # unless those are so many that they are ordinary.
    for turn in range(4):
        shapes, errors, flaws = limits.with_ranges(draft.shapes, goods, samples, scaled, workers)
        dropped = {
            s.number: bad | ~s.sound for s, bad in zip(samples, flaws, strict=True) if bad.any()
        }
        single = len(samples) == 1 and len(shapes) == draft.n_objects
        if (
            single
            or turn == 3
            or (turn and (not dropped or len(dropped) > max(len(samples) / 3, 1)))
        ):
            break
        if turn:
            left_out |= dropped
        else:
            # Twice, since the first pattern's own quirks mislead some calipers.
            for again in (False, True):
                kept = _samples(draft, goods, poses, {}, workers) if again else samples
                kept = [s._replace(sound=s.sound & ~dropped.get(s.number, np.False_)) for s in kept]
                draft = dataclasses.replace(draft, shapes=averaged(draft.shapes, goods, kept))
        samples = _samples(draft, goods, poses, left_out, workers)
    shapes = limits.with_limits(shapes, samples, errors, scaled)
    scores = {
        sample.number: float((error / shapes.limits[sample.exam.kinds]).max())
        for sample, error in zip(samples, errors, strict=True)
    }
    return dataclasses.replace(draft, shapes=shapes), samples, scores
