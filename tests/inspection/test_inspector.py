"""What every inspector inherits, tried on the plainest judging that there could be."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import fastseg
from fastseg import Cause, DefectKind
from fastseg.inspection import goods as goods_module
from fastseg.inspection.goods import Goods
from fastseg.inspection.placement import find_product
from fastseg.inspection.report import Defect, boxes_around, verdict
from fastseg.inspection.self_check import BLIND, limit_above, plant_flaws, suspects_among
from fastseg.inspection.webs import Web, joined, on_web
from tests.support import noise

TILE = np.kron(noise(6, 9, high=100) + 120, np.ones((12, 12), np.uint8))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class DarkSpots(fastseg.Inspector):
    """Rejects whatever lies on the product and is more than `limit` below 120."""

    limit: float = 40
    channels = 1
    good_image = property(lambda self: self.locator.image[..., None])
    region = property(lambda self: ndimage.binary_erosion(self.locator.mask, iterations=4))

    def _learnt(self):
        return [f"limit {self.limit}"]

    def _judge(self, view, pose, heat_map):
        judged = verdict(0, pose=pose, _region=self.region).judged_pixels(view.frame.shape)
        heat = (120.0 - view.frame[..., 0]).clip(0) * judged * self.sensitivity / self.limit
        y, x = np.nonzero(heat > 1)
        boxes = boxes_around(np.c_[y, x][None], heat.shape) if len(y) else []
        defects = [Defect(b, b[:2], len(y), DefectKind.TOO_DARK, heat.max()) for b in boxes]
        return verdict(heat.max(), defects, heat_map=heat if heat_map else None)

    def _widened(self, view, pose):
        return {"limit": 1.1 * self.limit * self._judge(view, pose, False).score}, ["the limit"]


def belt(*places, shape=(200, 260), spot=None):
    """A tile at each (row, column, degrees). The one numbered `spot` has a flaw."""
    frame = np.full(shape, 30, np.uint8)
    for number, (row, column, degrees) in enumerate(places):
        tile = TILE.copy()
        tile[30:36, 40:46] = 60 if number == spot else tile[30:36, 40:46]
        layer = np.pad(tile, ((44, 44), (26, 26)), constant_values=30)
        layer = ndimage.rotate(layer, degrees, reshape=False, order=1, cval=30)
        wider = np.pad(frame, 160)
        window = wider[row + 80 : row + 240, column + 80 : column + 240]
        frame = np.maximum(window, layer, out=window).base[160:-160, 160:-160]
    return frame


def taught(*angles, max_angle=None, **fields):
    goods = Goods([belt((100, 130, angle)) for angle in angles])
    placement = find_product(goods, None, max_angle, fastseg.PoseLimits(), 1)
    return DarkSpots(locator=placement.locator, pose_limits=placement.limits, **fields)


@pytest.fixture(scope="module")
def inspector():
    return taught(0, pixel_size=0.5)


def codes(report):
    return [reason.code for reason in report.reasons]


def test_a_report_is_true_for_a_pass_and_scales_with_sensitivity(inspector):
    assert inspector.inspect(belt((90, 150, 2)))
    frame = belt((90, 150, 0), spot=0)
    report = inspector.inspect(frame)
    assert not report and report.reasons == ("1 too dark",) and codes(report) == ["too dark"]
    assert (report.defects[0].size_mm2, report.defects[0].length_mm) == (9, 3)
    lenient = dataclasses.replace(inspector, sensitivity=0.5).inspect(frame)
    assert lenient and lenient.score == pytest.approx(report.score / 2)


def test_a_report_pickles_and_is_plain_json(inspector):
    report = inspector.inspect(belt((90, 150, 0), spot=0), heat_map=True)
    assert codes(pickle.loads(pickle.dumps(report))) == [DefectKind.TOO_DARK]
    record = json.loads(report.to_json())
    assert record["codes"] == ["too dark"] and np.shape(record["pose"]["matrix"]) == (3, 3)
    assert repr(report) == "<Report: reject (1 too dark), score 1.50>"


@pytest.mark.parametrize(
    ("frame", "code", "text"),
    [
        (belt((100, 130, 31)), Cause.TURNED, "turned 31°, limit 3°"),
        (belt((100, 130, 180)), Cause.TURNED, "turned 180°, limit 3°"),
        (belt((100, 40, 0)), Cause.CUT_OFF, "cut off by the frame"),
        (belt((50, 70, 0), (150, 190, 0)), Cause.TOO_MANY, "2 products in view"),
        (belt(), Cause.BLANK, "blank"),
        (noise(200, 260), Cause.NOT_FOUND, "not found"),
    ],
    ids=lambda value: value if isinstance(value, Cause) else "",
)
def test_a_frame_that_cannot_be_judged_fails_at_any_sensitivity(inspector, frame, code, text):
    report = dataclasses.replace(inspector, sensitivity=0.05).inspect(frame, heat_map=True)
    assert codes(report) == [code] and text in report.reasons[0] and not report.defects
    assert not report and report.score >= 100 and report.heat_map.shape == frame.shape


def test_a_score_that_is_not_a_number_never_passes():
    assert not verdict(float("nan")) and not verdict(1.01) and verdict(1)


def test_pose_limits_follow_the_goods():
    assert taught(0, 0.5, -1).pose_limits.max_angle == pytest.approx(4, abs=0.1)
    assert 25 < taught(0, 5, -12).pose_limits.max_angle < 35
    assert taught(0, 100).pose_limits.max_angle == 180
    assert taught(0, max_angle=180).inspect(belt((100, 130, -140)))


def test_print_on_light_paper_is_not_taken_for_the_product():
    logo = 255 - belt((100, 130, 0))
    assert find_product(Goods(logo), None, None, fastseg.PoseLimits(), 1).mask.all()
    assert not find_product(Goods(logo), None, 180, fastseg.PoseLimits(), 1).mask.all()


def test_each_product_gets_a_report_in_reading_order(inspector):
    frame = belt((66, 70, 0), (58, 200, 0), (160, 135, 0), spot=1, shape=(220, 270))
    assert [bool(report) for report in inspector.inspect_each(frame)] == [True, False, True]
    assert inspector.inspect_each(belt()) == ()
    first, *others = inspector.inspect_each(frame, heat_map=True)
    assert first.heat_map.max() > 1 and all(each.heat_map is first.heat_map for each in others)


@pytest.mark.parametrize("height", [1, 37, 5000])
def test_a_belt_gives_one_report_for_each_product(inspector, height):
    rows = 50 + 101 * np.arange(12)
    frame = belt(*((row, 80, 0) for row in rows), spot=7, shape=(1220, 160))
    reports = list(inspector.stream(frame[k : k + height] for k in range(0, len(frame), height)))
    assert np.abs([sum(report.rows) / 2 for report in reports] - rows).max() < 2
    assert [k for k, report in enumerate(reports) if not report] == [7]
    assert reports[7].defects[0].bbox[0] == rows[7] - 6


def test_accept_widens_what_the_image_needs(inspector):
    turned, spotted = belt((100, 130, 9)), belt((100, 130, 0), spot=0)
    wider = inspector.accept(turned)
    assert wider.inspect(turned) and not wider.inspect(spotted) and not inspector.inspect(turned)
    assert not wider.inspect(belt((100, 130, 12)))
    widest = wider.accept([turned, spotted])
    assert widest.inspect(spotted) and widest.widenings[1:] == ("the limit",)
    with pytest.raises(ValueError, match="image 1 can't be accepted: the frame is blank"):
        inspector.accept([turned, belt()])


def test_a_blind_model_is_refused_and_a_seeing_one_is_drawn():
    good = belt((100, 130, 0))[..., None]
    with pytest.raises(ValueError, match=r"blind on 100% of the product, as it is lax"):
        taught(0, limit=500)._checked(good, [], "it is lax", 1)
    with pytest.raises(ValueError, match="too dark"):
        taught(0, limit=500)._checked(good // 8, [], "it is lax", 1)
    keen = taught(0, limit=1)._checked(good, [0.2, 0.4], "", 1)
    assert "found from 2 pixels" in keen.describe() and "0.40 at most" in keen.describe()
    picture = keen.draw(belt((120, 100, 0)))
    assert np.ptp(picture[120, 100]) > 50 and np.ptp(picture[120, 175]) == 0


def test_planted_flaws_map_the_smallest_that_shows():
    good = np.full((240, 240, 1), 200, np.uint8)

    def heat_of(frame):  # needs 3×3 pixels on the left, and sees nothing on the right
        return (
            2.0
            * ndimage.binary_erosion(frame[..., 0] < 150, np.ones((3, 3)))
            * (np.arange(240) < 108)
        )

    smallest = plant_flaws(heat_of, good, None, [], 0.4).smallest
    assert (smallest[:, :4] == 3).all() and (smallest[:, 4:] == BLIND).all()


def test_limits_clear_the_goods_but_not_a_flawed_minority():
    scores = [1.0, 1.2, 0.9, 7.0, 1.1]
    assert suspects_among(scores, 2, 3) == [3] and suspects_among(scores, 8, 3) == []
    assert limit_above([], 2, 1.1) == limit_above([0.1], 2, 1.1) == 2
    assert limit_above([3] * 5, 2, 1.1) > limit_above([3] * 20, 2, 1.1) == pytest.approx(3.3)


def test_goods_are_copied_as_they_arrive_and_spill_to_disk(monkeypatch):
    monkeypatch.setattr(goods_module, "_HELD_BYTES", 1000)
    buffer = np.empty((10, 12, 4), np.uint8)
    goods = Goods(np.add(noise(10, 12, 4, seed=k), 0, out=buffer) for k in range(7))
    for _ in range(2):
        assert_array_equal(list(goods), [noise(10, 12, 4, seed=k)[..., :3] for k in range(7)])


def test_a_web_keeps_only_the_rows_that_are_needed():
    image = noise(3000, 5, 1)
    web = Web(np.array_split(image, np.random.default_rng(0).integers(0, 20, 280).cumsum()), 1)
    for start in range(0, 2500, 50):
        assert_array_equal(web.rows(start, start + 80), image[start : start + 80])
        web.forget(start + 50)
    assert len(web._buffer) < 1200
    assert_array_equal(web.rows(2900, 4000), image[2900:])
    with pytest.raises(ValueError, match="6 pixels wide, after 5"):
        Web([noise(2, 5), noise(2, 6)], 1).rows(0, 4)


def test_a_defect_across_seams_is_listed_once():
    def section(k, *boxes):
        defects = [Defect(box, box[:2], 10, DefectKind.CRACKED, 2.0 + k) for box in boxes]
        return on_web(verdict(0, defects), 100 * k, (100 * k, 100 * k + 100))

    sections = [
        section(0, (90, 20, 100, 24), (95, 70, 100, 74)),
        section(1, (0, 21, 100, 25)),
        section(2, (0, 22, 9, 26)),
        section(3),
    ]
    reports = list(joined(sections))
    boxes = [[defect.bbox for defect in report.defects] for report in reports]
    assert boxes == [[(95, 70, 100, 74)], [], [(90, 20, 209, 26)], []]
    assert [bool(report) for report in reports] == [False, False, False, True]
    assert codes(reports[1]) == [Cause.CONTINUED] and reports[2].defects[0].size == 30
