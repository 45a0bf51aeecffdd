"""Learning what may lie around the objects."""

import dataclasses

import numpy as np

from fastseg.imaging.morphology import grown
from fastseg.imaging.pyramid import planes_of
from fastseg.inspection.goods import Goods
from fastseg.inspection.parts import layout_judging, loose_judging, ranges
from fastseg.inspection.parts.discovery import Discovery
from fastseg.inspection.parts.inspector import PartInspector
from fastseg.inspection.parts.limits import Sample
from fastseg.inspection.self_check import limit_above, suspects_among
from fastseg.locating.pose import Pose

_SURROUND_FLOORS = 30.0, 25.0  # grey levels of brightness and of hue


def with_scatter(
    draft: PartInspector,
    goods: Goods,
    samples: list[Sample],
    max_angle: float | None,
    workers: int | None,
) -> PartInspector:
    """Allow the dust and the turns that loose goods showed."""
    strays, turns = [], [loose_judging.turn_of(draft, sample.exam) for sample in samples]
    for number, *_ in samples:
        scatter = loose_judging.scatter_of(draft, planes_of(goods[number]), workers)
        if exam := scatter.examine(
            scatter.pieces() if draft.n_objects > 1 else scatter.likeliest(1)
        ):
            strays.append(scatter.strays(exam, 1, None)[1])
    if max_angle is None:
        max_angle = 180 if max(turns) > 60 else round(max(turns)) + draft.pose_limits.max_angle
    return dataclasses.replace(
        draft,
        stray_size=limit_above(strays, draft.stray_size, 1.2),
        pose_limits=dataclasses.replace(draft.pose_limits, max_angle=max_angle),
    )


def with_surround(
    draft: PartInspector,
    goods: Goods,
    poses: list[Pose | None],
    samples: list[Sample],
    found: Discovery,
    area: np.ndarray | None,
    workers: int | None,
) -> tuple[PartInspector, list[Sample]]:
    """Learn what lies between the objects, from the goods that have nothing foreign there."""
    shapes = draft.shapes
    margin = round(4 * shapes.blur + 2)
    region = ~grown(found.others, margin + round(0.4 * shapes.thicknesses.max())) & (
        True if area is None else area
    )
    if found.card is not None:
        margin += round(0.01 * np.count_nonzero(found.card) ** 0.5)
        region &= grown(found.card, -margin)
    if not region.any():
        return draft, samples
    blank = ranges.blank_surround(region, 2 * margin, shapes, _SURROUND_FLOORS)
    (top, left), (rows, columns) = blank.origin, blank.lowest.shape[1:]
    on_card = (
        None
        if found.card is None
        else found.card[top :: blank.step, left :: blank.step][:rows, :columns]
    )
    objects = shapes.laid(draft.kinds, np.column_stack([draft.places, np.ones(draft.n_objects)]))

    def taught_on(chosen: list[Sample]) -> PartInspector:
        ends = None
        for number, exam, _ in chosen:
            frame = goods[number]
            hidden = exam.outlines.filled(frame.shape, 2 * shapes.blur) > 0
            seen = ranges.surround_range(
                blank, frame, poses[number] or Pose(), hidden, exam.exposure
            )
            ends = (np.minimum(ends[0], seen[0]), np.maximum(ends[1], seen[1])) if ends else seen
        assert ends
        surround = ranges.filled_surround(blank, *ends, objects, shapes, on_card)
        return dataclasses.replace(draft, surround=surround)

    peaks = np.zeros(len(samples))
    for fold in range(min(len(samples), 3) * (len(samples) > 1)):
        others = taught_on([sample for k, sample in enumerate(samples) if k % 3 != fold])
        for k in range(fold, len(samples), 3):
            number, exam, sound = samples[k]
            pose = poses[number] or Pose()
            peaks[k] = layout_judging.surround_scores(
                others, planes_of(goods[number]), pose, exam, sound, workers
            )[1]
    kept = np.setdiff1d(np.arange(len(samples)), suspects_among(peaks, 2.0, 3.0))
    samples = [samples[k] for k in kept]
    inspector = taught_on(samples)
    assert inspector.surround
    limits = blank.limits * limit_above(peaks[kept], 1.0, 1.1)
    return dataclasses.replace(
        inspector, surround=dataclasses.replace(inspector.surround, limits=limits)
    ), samples
