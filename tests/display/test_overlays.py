import dataclasses

import numpy as np
import pytest

from fastseg import Cause, Defect, DefectKind, Pose, Reason, overlay
from fastseg.inspection.report import unjudged, verdict

REJECT = verdict(2, [Defect((100, 100, 120, 130), (110, 115), 600, DefectKind.STAINED, 2)])


def placed(report, top, left):
    pose = Pose.of([[1, 0, top], [0, 1, left], [0, 0, 1]])
    return dataclasses.replace(report, pose=pose, _region=np.ones((80, 80), bool))


@pytest.mark.parametrize("colour", [(255, 0, 0), (0, 0, 0), (255, 255, 255), (0, 170, 0)])
def test_a_box_shows_on_any_colour_and_leaves_the_defect_bare(colour):
    image = np.full((200, 240, 3), colour, np.uint8)
    change = np.abs(overlay(image, REJECT).astype(int) - image).mean(axis=2)
    assert min(change[110, 90:100].max(), change[120:130, 115].max()) > 150
    assert not change[100:120, 100:130].any()


@pytest.mark.parametrize("level", [0, 128, 255])
def test_what_went_unjudged_is_hatched(level):
    image = np.full((200, 240), level, np.uint8)
    changed = np.abs(overlay(image, placed(verdict(0.5), 60, 40))[..., 0] - image.astype(int)) > 40
    assert not changed[60:140, 40:120].any()
    assert changed[60:140, 130:220].mean() > 0.1
    lost = overlay(image, unjudged(Reason(Cause.BLANK, "the frame is blank")))
    assert (lost[60:140, 40:120, 0] != level).mean() > 0.1


def test_each_product_is_outlined_by_its_verdict():
    turned = unjudged(Reason(Cause.TURNED, "turned"))
    reports = [placed(verdict(0.5), top, left) for top in (40, 140) for left in (20, 140)]
    picture = overlay(np.full((240, 240), 99, np.uint8), (*reports[:3], placed(turned, 140, 140)))
    assert [0, 170, 0] in picture[100, 10:22].tolist()
    assert [255, 0, 0] in picture[200, 130:142].tolist()
    assert (picture[70:115, 25:95] == 99).all()
    assert (picture[170:215, 145:215] != 99).any()


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3, 4)])
@pytest.mark.parametrize("reports", [REJECT, (), [REJECT] * 5])
def test_any_shape_can_be_drawn_on(shape, reports):
    assert overlay(np.zeros(shape, np.uint8), reports).shape == (*shape[:2], 3)


def test_a_product_without_a_region_is_outlined_where_it_was_found():
    picture = overlay(np.full((200, 240), 99, np.uint8), [REJECT])
    assert picture[110, 98].tolist() == [255, 0, 0]
