import dataclasses
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import fastseg
from benchmarks import press
from benchmarks.scans import DATA
from fastseg import Area
from fastseg.display import samples
from tests.support import ROOT, needs_data, noise


@pytest.fixture(scope="module")
def frame(sheet):
    return samples.photograph(sheet, 8)


def loosely_held(good):
    inspector = fastseg.fit_print_inspector(good)
    limits = dataclasses.replace(inspector.pose_limits, max_cut=0.15)
    return dataclasses.replace(inspector, pose_limits=limits)


def changed(frame, box, change):
    result = frame.astype(int)
    result[box] += change
    return result.clip(0, 255).astype(np.uint8)


def test_a_good_frame_passes(print_inspector, frame):
    report = print_inspector.inspect(frame, heat_map=True)
    assert (report.passed, report.defects, report.reasons) == (True, (), ())
    assert 0 < report.heat_map.max() <= report.score < 0.7


@pytest.mark.parametrize(
    ("box", "change", "kind", "area"),
    [
        (np.s_[490:496, 450:456], 60, "too light", Area.HOMOGENEOUS),
        (np.s_[180:196, 450:466], -16, "too dark", Area.RASTER),
        (np.s_[250:290, 150:190], (0, 0, 24), "off colour", Area.AQUARELLE),
    ],
)
def test_defects_are_measured_in_the_frames_coordinates(
    print_inspector, frame, box, change, kind, area
):
    report = print_inspector.inspect(changed(frame, box, change), heat_map=True)
    (defect,), (rows, columns) = report.defects, box
    assert (report.passed, defect.kind, defect.area) == (False, kind, area)
    assert_allclose(defect.bbox, (rows.start, columns.start, rows.stop, columns.stop), atol=4)
    assert_allclose(
        defect.centroid,
        ((rows.start + rows.stop - 1) / 2, (columns.start + columns.stop - 1) / 2),
        atol=2,
    )
    assert defect.size == pytest.approx(frame[box].size / 3, rel=0.5)
    assert report.score == defect.severity > 1
    assert report.heat_map[box].max() > 1
    assert json.loads(report.to_json())["defects"][0]["area"] == area.name.lower()
    assert (fastseg.overlay(frame, report) != frame).any()


@pytest.mark.parametrize(
    ("shift", "angle", "scale"), [((55, -55), 0, 1), ((-20.3, 7.6), 2, 1), ((0, 40.5), -2, 1.01)]
)
def test_the_pose_is_found_to_a_fraction_of_a_pixel(good_sheets, shift, angle, scale):
    good, turn = good_sheets[0], np.exp(1j * np.radians(angle)) * scale
    y, x = np.mgrid[: len(good), : len(good)] - (len(good) - 1) / 2
    source = (y + 1j * x - complex(*shift)) / turn + complex(1, 1) * (len(good) - 1) / 2
    moved = [
        ndimage.map_coordinates(c * 1.0, [source.real, source.imag], mode="nearest")
        for c in good.transpose(2, 0, 1)
    ]
    report = loosely_held(good).inspect(np.dstack(moved).clip(0, 255).round().astype(np.uint8))
    assert report.passed
    assert_allclose(report.pose.shift, shift, atol=0.15)
    assert (report.pose.angle, report.pose.scale) == (
        pytest.approx(angle, abs=0.03),
        pytest.approx(scale, abs=1e-3),
    )


@needs_data
@pytest.mark.parametrize("down", [0, 59])
def test_a_turn_is_not_taken_for_a_shift_along_a_tall_figure(down):
    tower = fastseg.read_image(DATA / "print" / "seattle.jpg")[500:1300, 200:1000]
    inspector = loosely_held(tower[104:696, 104:696])
    turned = ndimage.rotate(tower * 1.0, 2, reshape=False).clip(0, 255).round().astype(np.uint8)
    assert inspector.inspect(turned[104 - down : 696 - down, 45:637]).passed


def test_lighting_is_levelled(print_inspector, frame):
    ramp = np.linspace(0.93, 1.07, len(frame))[:, None]
    for lit in (frame * 0.8, frame * 1.2, frame * ramp * 0.9):
        assert print_inspector.inspect(lit.clip(0, 255).round().astype(np.uint8)).passed


@pytest.mark.parametrize(
    "spoil",
    [
        np.zeros_like,
        lambda a: np.full_like(a, 230),
        lambda a: noise(*a.shape),
        lambda a: a[::-1],
        lambda a: np.roll(a, 150, axis=1),
        lambda a: a * 0.5,
        lambda a: 240 - (240.0 - a) * 0.8,
        lambda a: a * (1, 0.85, 1),
        lambda a: np.where(noise(*a.shape[:2], 1) < 2, 0, a),
    ],
    ids=["black", "blank", "noise", "wrong", "far", "dark", "faded", "miscoloured", "flood"],
)
def test_what_cannot_be_judged_or_is_wholly_wrong_never_passes(print_inspector, frame, spoil):
    report = print_inspector.inspect(spoil(frame).astype(np.uint8))
    assert not report.passed
    assert report.reasons
    assert json.loads(report.to_json())["score"] > 1


def test_wrong_frames_and_lessons_are_errors(print_inspector, frame):
    with pytest.raises(ValueError, match="grey"):
        print_inspector.inspect(frame[..., 0])
    for goods, message in (
        (frame * 0, "blank"),
        ([frame, frame * 0], "image 1"),
    ):
        with pytest.raises(ValueError, match=message):
            fastseg.fit_print_inspector(goods)


def test_masks_tolerances_sizes_and_sensitivity(good_sheets):
    good = good_sheets[0]
    flawed, mask = changed(good, np.s_[490:494, 450:454], 30), np.ones(good.shape[:2], bool)
    mask[480:505, 440:465] = False
    inspector = fastseg.fit_print_inspector(good)
    assert not inspector.inspect(flawed).passed
    assert dataclasses.replace(inspector, sensitivity=0.3).inspect(flawed).passed
    for option, value in (("tolerances", 40), ("min_sizes", 30)):
        for area, passed in ((Area.HOMOGENEOUS, True), (Area.RASTER, False)):
            assert (
                fastseg.fit_print_inspector(good, **{option: {area: value}}).inspect(flawed).passed
                == passed
            )
    assert fastseg.fit_print_inspector(good, mask=mask).inspect(changed(good, ~mask, 200)).passed


@pytest.mark.parametrize(("count", "bad"), [(2, 1), (3, 0), (5, 2)])
def test_a_flawed_teaching_sheet_is_reported_and_not_learnt(sheet, good_sheets, count, bad):
    goods, flawed = good_sheets[:count], samples.with_flaws(sheet)
    goods[bad] = samples.photograph(flawed, 20)
    with pytest.warns(UserWarning, match=f"image {bad} looks flawed"):
        inspector = fastseg.fit_print_inspector(goods)
    assert inspector.suspects == (bad,)
    assert len(inspector.inspect(samples.photograph(flawed, 21)).defects) == 3
    assert inspector.inspect(samples.photograph(sheet, 21)).passed


@pytest.mark.parametrize("view", [np.s_[10:42, 20:52], np.s_[10:60, :, 1], np.s_[:, 20:90, 0]])
def test_small_narrow_and_grey_prints(good_sheets, view):
    good = good_sheets[0][view]
    inspector = fastseg.fit_print_inspector(good)
    assert inspector.inspect(good).passed
    assert not inspector.inspect(
        changed(good, np.s_[6:10, 6:10], np.where(good[6:10, 6:10] > 127, -90, 90))
    ).passed


@needs_data
def test_a_simulated_run_of_a_real_scan():
    scan, rng = (
        fastseg.read_image(DATA / "print" / "madrid_600.png")[:300, :300],
        np.random.default_rng(0),
    )
    inspector = fastseg.fit_print_inspector([press.frame(scan, rng).image for _ in range(5)])
    for flaw in press.DEFECTS:
        assert inspector.inspect(press.frame(scan, rng).image).passed
        image, where = press.frame(scan, rng, flaw)
        assert press.found(where, [defect.bbox for defect in inspector.inspect(image).defects])


def test_accept_widens_only_what_the_image_needs(print_inspector, sheet, frame):
    spot = np.s_[490:496, 450:456]
    wider = print_inspector.accept(changed(frame, spot, 40))
    assert "near row 486, column 453" in wider.widenings[0]
    assert wider.inspect(changed(frame, spot, 40)).score < 0.85
    assert (wider.limits != print_inspector.limits).any(axis=0).sum() < 1000
    assert not wider.inspect(changed(frame, spot, 90))
    assert not wider.inspect(changed(frame, np.s_[520:526, 450:456], 40))
    for odd in (frame * 0.6, frame * (1, 0.93, 1)):
        odd = odd.astype(np.uint8)
        assert not print_inspector.inspect(odd)
        wider = print_inspector.accept(odd)
        assert wider.inspect(odd)
        assert len(wider.inspect(samples.photograph(samples.with_flaws(sheet), 9)).defects) == 3


@pytest.mark.usefixtures("eager_threads")
def test_results_are_the_same_for_any_workers(good_sheets, sheet):
    flawed = samples.photograph(samples.with_flaws(sheet), 9)
    one, many = (fastseg.fit_print_inspector(good_sheets[:3], workers=n) for n in (1, 5))
    assert (one.limits == many.limits).all()
    assert one.inspect(flawed, workers=1) == many.inspect(flawed, workers=5)


@pytest.mark.parametrize("version", [1, 2])
def test_saved_models_keep_their_answers(version):
    folder = ROOT / "tests" / "saved_models"
    inspector = fastseg.load(folder / f"print-inspector-{version}.json")
    good, flawed = (fastseg.read_image(folder / f"{name}.png") for name in ("good", "flawed"))
    assert inspector.inspect(good).score < 0.1
    report = inspector.inspect(flawed)
    assert report.defects[0].kind == "off colour"
    if version == 1:
        assert report.reasons == ("a flood of defects", "1 off colour")
        assert report.defects[0].bbox == pytest.approx((27, 18, 69, 63), abs=3)


def test_a_frame_that_fails_as_a_whole_has_one_reason(print_inspector, frame):
    assert print_inspector.inspect(frame // 2).reasons == (
        "the frame's brightness is 52% of the taught",
    )


def test_allowances_for_sharp_colour_do_not_add_up_to_blindness():
    resampled = ndimage.shift(noise(96, 96, 3) * 1.0, (0.3, 0.3, 0), mode="mirror")
    good = resampled.clip(0, 255).astype(np.uint8)
    inspector, flawed = fastseg.fit_print_inspector(good), good.copy()
    flawed[36:42, 36:42] ^= 128
    assert not inspector.inspect(flawed)
