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
from fastseg.imaging.kernels.planes import PAD
from fastseg.imaging.pyramid import Pyramid
from fastseg.inspection.prints.comparison import Residual, padded
from fastseg.inspection.prints.kernels import variation
from fastseg.inspection.prints.kernels.residual import SHAPE_SUMS
from fastseg.inspection.prints.lighting import Lighting
from fastseg.locating.kernels.landmarks import steepest_pixels
from fastseg.locating.kernels.old_warp import UNIT, UNSEEN, warp
from tests import oracles
from tests.support import needs_data, noise

PER_LEVEL = np.array(SHAPE_SUMS)[:, None, None]


@pytest.fixture(scope="module")
def frame(sheet):
    return samples.photograph(sheet, 8)


def changed(frame, box, change):
    result = frame.astype(int)
    result[box] += change
    return result.clip(0, 255).astype(np.uint8)


def test_the_warp_agrees_with_the_oracle():
    plane = ndimage.gaussian_filter(noise(70, 90), 1)

    def shift(y, x):
        return np.array([3.3 + 0.03 * x - 0.01 * y, -6.6 - 0.03 * y + 0.02 * x])

    out, at = padded(np.zeros((1, 70, 90), np.int16)), np.mgrid[:70, :90]
    warp(
        padded(plane[None]),
        90,
        np.float32(shift(*(np.mgrid[:5, :5] - 0.5) * 32))[None],
        32,
        out,
        0,
        70,
    )
    y, x = at + shift(*at)
    inside = (y >= 1) & (y <= 68) & (x >= 1) & (x <= 88)
    assert_allclose(out[0, :, :90][inside] / UNIT, oracles.cubic(plane, y, x)[inside], atol=0.6)
    assert (out[0, :, :90][(y > 68.2) | (x < 0.8)] == UNSEEN).all()


def test_the_pyramid_and_the_shapes_agree_with_their_oracles():
    image, taps = noise(41, 67, 3), np.array([1, 3, 3, 1]) / 8
    smooth = np.tensordot(
        np.outer(taps, taps).ravel(), oracles.window(image.mean(axis=2), range(-1, 3)), 1
    )
    assert_allclose(Pyramid(3, 41, 67).fill(image, 1).image(1)[0], smooth[::2, ::2], atol=0.51)
    residual = Residual(3, 41, 67)
    residual.values[...] = (image.transpose(2, 0, 1) * 2.0 - 255) * UNIT
    shapes = residual.sums(residual.blank_maps(np.uint16), 1)[..., :67] / PER_LEVEL
    for found, size in zip(shapes, ((3, 3), (15, 1), (1, 15), (9, 9)), strict=True):
        means = ndimage.uniform_filter(residual.values / UNIT, (1, *size), mode="constant")
        assert_allclose(found, np.abs(means).max(axis=0), atol=0.1)


@pytest.mark.parametrize(("reach", "width"), [(0, 16), (1, 67), (8, 5), (8, 64)])
def test_the_variation_kernels_agree_with_their_oracles(reach, width):
    rng, shape = np.random.default_rng(reach), (4, 21, width + PAD)
    own, other = rng.integers(0, 3000, (2, *shape), np.uint16)
    limits, squares = rng.uniform(4, 20, shape).astype(np.float32), np.zeros(shape, np.float32)
    out, peaks = np.empty_like(squares), np.empty(21, np.float32)
    for sums in (own, other):
        variation.add_squares(sums, squares, 0, 21)
    variation.widen(limits, squares, own, 2.5, reach, out, peaks, 0, 21)
    spread = np.empty((4, 21, width), np.float32)
    variation.spread_out(other, reach, spread, 0, 21)

    pooled = ndimage.maximum_filter(other[..., :width] / PER_LEVEL, 2 * reach + 1, axes=(1, 2))
    expected = np.sqrt(limits[..., :width] ** 2 + 2.5 * pooled**2)
    assert_allclose(spread, pooled, rtol=1e-6)
    assert_allclose(out[..., :width], expected, rtol=1e-4)
    assert_allclose(peaks, (own[..., :width] / PER_LEVEL / expected).max(axis=(0, 2)), rtol=1e-4)


def test_landmarks_are_the_steepest_judged_pixels():
    plane, mask = noise(32, 64), noise(32, 64, seed=1) > 60
    mask[:8, :8] = False
    marks = np.zeros((2, 6, 32), np.float32)
    tried = (np.arange(n).reshape(-1, 8) for n in plane.shape)
    steepest_pixels(plane.ravel(), 64, mask, *tried, marks)
    usable, stencil = mask & np.pad(np.ones((28, 60), bool), 2), np.array([1, -6, 0, 6, -1]) / 8
    slopes = np.array([ndimage.correlate1d(plane * 1.0, stencil, axis) for axis in (0, 1)])
    for cell, i, j, axis in np.ndindex(2, 4, 4, 2):
        corner = np.array([8 * i, 32 * cell + 8 * j])
        part = np.where(usable, np.abs(slopes[axis]), -1)[corner[0] :, corner[1] :][:8, :8]
        y, x = corner + divmod(part.argmax(), 8)
        expected = np.array([y, x, plane[y, x], *slopes[:, y, x], 1]) * usable[y, x]
        assert_allclose(marks[cell, :, 8 * i + 2 * j + axis], expected)


@pytest.mark.parametrize("blocks", [(19, 19), (7, 40), (40, 4)])
def test_lighting_is_found_beside_a_flaw(blocks):
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in blocks), indexing="ij")
    gains = np.array([0.88, 0.9, 0.91])[:, None, None] * (1 + 0.05 * y**2 - 0.03 * x * y)
    seen = np.full(blocks, 1024.0)
    expected = np.random.default_rng(0).uniform(80, 220, (3, *blocks)) * UNIT * seen
    found = expected * gains
    found[:, 2, 2] *= 0.5
    assert_allclose(Lighting(blocks).correction(found, expected, seen), gains, atol=0.004)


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
    report = fastseg.fit_print_inspector(good).inspect(
        np.dstack(moved).clip(0, 255).round().astype(np.uint8)
    )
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
    inspector = fastseg.fit_print_inspector(tower[104:696, 104:696])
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
    with pytest.raises(ValueError, match="568×567 but the inspector was taught on 568×568"):
        print_inspector.inspect(frame[1:])
    with pytest.raises(ValueError, match="grey"):
        print_inspector.inspect(frame[..., 0])
    for goods, message in (
        ([frame, frame[1:]], "one size"),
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
    scan, rng = fastseg.read_image(DATA / "print" / "madrid_600.png"), np.random.default_rng(0)
    inspector = fastseg.fit_print_inspector([press.frame(scan, rng).image for _ in range(5)])
    for flaw in press.DEFECTS:
        assert inspector.inspect(press.frame(scan, rng).image).passed
        image, where = press.frame(scan, rng, flaw)
        assert press.found(where, [defect.bbox for defect in inspector.inspect(image).defects])
