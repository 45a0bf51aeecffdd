import dataclasses

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import fastseg
from benchmarks import label

LOT, BARS = np.s_[70:115, 20:300], np.s_[130:200, 20:300]


def coded(seed):
    rng, image = np.random.default_rng(seed), Image.new("L", (320, 220), 225)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(28)
    pen.text((30, 20), "Batch record 32", 30, font)
    pen.rectangle((260, 15, 300, 55), 110)
    pen.text((30, 76), f"LOT {rng.integers(10**9, 10**10)}", 30, font)
    for left, right in (30 + 3 * rng.integers(1, 4, 60).cumsum()).reshape(-1, 2):
        pen.rectangle((left, 140, right - 1, 190), 30 if right < 290 else 225)
    return np.float32(image)


@pytest.fixture(scope="module")
def inspector(shoot):
    variable = np.zeros((220, 320), bool)
    variable[LOT] = variable[BARS] = True
    return fastseg.fit_print_inspector([shoot(coded(k), k) for k in range(3)], variable=variable)


def test_content_may_change_inside_the_zones_alone(inspector, shoot, tmp_path):
    inspector.save(tmp_path / "m.json")
    loaded = fastseg.load(tmp_path / "m.json")
    for seed in range(10, 14):
        frame = shoot(coded(seed), seed)
        assert inspector.inspect(frame).passed
        assert loaded.inspect(frame) == inspector.inspect(frame)
    frame[30:36, 275:281] = 225
    assert inspector.inspect(frame).reasons == ("1 too light",)


@pytest.mark.parametrize("zone", [LOT, BARS])
@pytest.mark.parametrize("columns", [np.s_[:], np.s_[90:180]])
@pytest.mark.parametrize(
    ("spoil", "kinds"),
    [
        (lambda a: a * 0 + 225, {"missing"}),
        (lambda a: 225 - (225 - a) / 2, {"faint", "smeared"}),
        (lambda a: ndimage.uniform_filter1d(a, 7, axis=1), {"smeared"}),
    ],
)
def test_unsound_print_is_a_reject(inspector, shoot, zone, columns, spoil, kinds):
    sheet = coded(20)
    sheet[zone][:, columns] = spoil(sheet[zone][:, columns])
    report = inspector.inspect(frame := shoot(sheet, 0), heat_map=True)
    (defect,) = report.defects
    assert defect.kind in kinds
    assert defect.bbox == pytest.approx((zone[0].start, 20, zone[0].stop, 300), abs=3)
    assert np.median(report.heat_map[zone]) == pytest.approx(report.score)
    if "faint" in kinds:
        assert inspector.accept(frame).inspect(frame)


def test_teaching_suggests_what_differs_in_every_good(shoot):
    def sheet(seed):
        wide = np.pad(coded(0), ((0, 0), (0, 100)), constant_values=225)
        wide[LOT] = coded(seed)[LOT]
        return shoot(wide, seed)

    with pytest.warns(UserWarning, match="mark them as variable"):
        inspector = fastseg.fit_print_inspector(map(sheet, range(5)))
    (box,) = inspector.suggested_variable
    assert box == pytest.approx((70, 80, 120, 260), abs=16)
    assert "may be variable" in inspector.describe()
    assert inspector.suspects == ()
    assert not inspector.inspect(label.blotted(sheet(0), 100, 360, 2, 200))


def test_a_blank_or_boundless_zone_is_refused(shoot):
    frame, variable = shoot(coded(0), 0), np.zeros((220, 320), bool)
    variable[204:216, 50:200] = True
    for mask, cause in ((variable, "is blank"), (variable | True, "nothing")):
        with pytest.raises(ValueError, match=cause):
            fastseg.fit_print_inspector(frame, variable=mask)


def test_a_zone_that_is_cut_off_does_not_pass(inspector, shoot):
    loose = dataclasses.replace(inspector, pose_limits=fastseg.PoseLimits(max_cut=0.3))
    assert loose.inspect(shoot(coded(7), 0)[:208])
    assert loose.inspect(shoot(coded(7), 0)[:185]).reasons[0].code == "cut off"
