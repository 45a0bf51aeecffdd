"""Objects on a plain background: outlines, gauges and counts."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastseg
from benchmarks import levels, shapes
from benchmarks.real_parts import boxed
from tests.inspection.parts.drawing import discs

DISC = 150, 150, 50


@pytest.fixture(scope="module")
def inspector():
    return fastseg.fit_part_inspector(discs(DISC))


@pytest.mark.parametrize("outline", shapes.OUTLINES)
def test_gauges_nicks_and_specks_at_any_angle(outline):
    rng, size = np.random.default_rng(5), (70.3, 70.3 if outline in ("disc", "ring") else 41.6)
    inspector = fastseg.fit_part_inspector(shapes.render(outline, *size, rng)[0], max_angle=180)
    for angle, speck in ((37, 0), (120, 255), (255, (200, 200, 120))):
        report = inspector.inspect(shapes.render(outline, *size, rng, angle=angle)[0])
        (item,) = report.objects
        assert report.passed
        assert_allclose((item.length, item.width), size, atol=0.3)
        assert item.holes == (outline == "ring")
        for flaw in ({"nick": 5}, {"speck": speck}):
            image, place = shapes.render(outline, *size, rng, angle=angle, **flaw)
            assert boxed(inspector.inspect(image), place, 4)


def test_sizes_are_true_and_judged_at_the_taught_scale(inspector):
    assert inspector.inspect(discs((150, 150, 55))).reasons == ("1 damaged",)
    (item,) = inspector.inspect(discs((150, 200, 100))).objects
    assert_allclose([item.length, item.width], 200, atol=1)
    assert_allclose([item.area, item.roundness], [np.pi * 100**2, 1], rtol=0.02)
    varied = fastseg.fit_part_inspector([discs((150, 150, radius)) for radius in (50, 46, 55)])
    assert varied.inspect(discs((150, 150, 54)))


def test_tolerances_in_millimetres():
    ends = (9.5, 11.5)
    inspector = fastseg.fit_part_inspector(
        discs(DISC), pixel_size=0.1, tolerances={"length": ends, "width": ends, "area": (70, None)}
    )
    report = inspector.inspect(discs((150, 150, 55)))
    assert report.passed
    assert report.objects[0].length_mm == pytest.approx(11, abs=0.1)
    assert inspector.inspect(discs((150, 150, 59))).reasons == ("1 off size",)
    for wrong in ({"girth": (1, 2)}, {"length": (2, 1)}, {"length": 3}):
        with pytest.raises(ValueError, match="tolerance"):
            dataclasses.replace(inspector, tolerances=wrong)


@pytest.mark.parametrize(
    ("setting", "flawed"),
    [
        ({"size_limit": 0.2}, [(150, 150, 55)]),
        ({"outline_limit": 8}, [DISC, (150, 199, 5)]),
        ({"colour_limit": 50, "speck_limit": 80}, [DISC, (150, 150, 9, 150, 150, 150)]),
    ],
)
def test_each_limit_can_be_set(inspector, setting, flawed):
    assert not inspector.inspect(discs(*flawed))
    assert dataclasses.replace(inspector, **setting).inspect(discs(*flawed))
    assert inspector.accept(discs(*flawed)).inspect(discs(*flawed))


@pytest.mark.parametrize("blur", [0, 0.7])
def test_a_one_pixel_crack_in_a_disc(blur):
    inspector = fastseg.fit_part_inspector(levels.cracked_disc(0, blur=blur).image)
    assert inspector.inspect(levels.cracked_disc(0, blur=blur, seed=1).image).passed
    assert inspector.inspect(levels.cracked_disc(1, blur=blur, seed=1).image).reasons == (
        "1 cracked",
    )


def test_a_crack_in_the_rim(inspector):
    image = discs(DISC)
    image[149:152, 192:] = 40
    assert boxed(inspector.inspect(image), (150, 196), 0)


def test_a_stray_or_a_cut_off_object(inspector):
    assert inspector.inspect(discs(DISC, (100, 400, 8, 0, 120, 0))).reasons == ("1 extra",)
    assert inspector.inspect(discs((150, 48, 50))).reasons[0].code == "cut off"


def test_each_object_under_uneven_light(inspector):
    whole, broken = [(70, 70, 50), (230, 420, 50)], [(70, 250, 50), (70, 300, 60, 40, 40, 40)]
    frame = discs(*broken, *whole, (225, 100, 50), (225, 195, 50))
    light = np.linspace(0.75, 1.2, frame.shape[1])[:, None]
    reports = inspector.inspect_each((frame * light).astype(np.uint8))
    assert [report.passed for report in reports] == [True, False, False, True]


def test_a_belt_gives_each_object_once(inspector):
    rows = [70 + 113 * k for k in range(14)]
    belt = discs(
        *((row, 70 + row % 50, 50 - 8 * (row == rows[5])) for row in rows), shape=(1650, 200)
    )
    reports = list(inspector.stream(np.array_split(belt, 23)))
    assert_allclose([report.objects[0].centroid[0] for report in reports], rows, atol=0.3)
    assert [k for k, report in enumerate(reports) if not report] == [5]


def test_goods_that_share_no_layout():
    scenes = [
        [(70, 70), (200, 150), (90, 400)],
        [(150, 250), (60, 160), (230, 60)],
        [(220, 420), (60, 300), (60, 420)],
    ]
    frames = [discs(*((*place, 35) for place in scene)) for scene in scenes]
    inspector = fastseg.fit_part_inspector(frames[:2])
    assert inspector.inspect(frames[2])
    assert inspector.inspect(discs((70, 70, 35), (200, 300, 35))).reasons == ("1 missing",)
