import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageDraw

import fastseg
from benchmarks import label
from benchmarks.scans import DATA
from fastseg.locating.foreground import foreground
from fastseg.locating.projection import projected
from scripts.locator_accuracy import corner_errors
from tests.support import LAYOUTS, needs_data, noise, patchy


@pytest.fixture(scope="module")
def sheet():
    sheet = label.printed(label.plates()).mean(axis=2)
    return sheet.reshape(200, 3, 300, 3).mean(axis=(1, 3))


@pytest.fixture(scope="module")
def locator(sheet):
    return fastseg.fit_locator(sheet.astype(np.uint8))


def on_belt(sheet, **pose):
    return label.photograph(sheet, 1, belt=(480, 520), **{"shift": (0, 0)} | pose)


def polygons(shape, sides, *places):
    """Each place is (row, column, radius, degrees)."""
    picture = Image.new("L", (4 * shape[1], 4 * shape[0]), 40)
    for row, column, radius, degrees in places:
        circle = 4 * column + 2, 4 * row + 2, 4 * radius
        ImageDraw.Draw(picture).regular_polygon(circle, sides, degrees, 200)
    return np.asarray(picture.reduce(4))


def test_corners_are_within_a_quarter_pixel_at_any_pose(sheet):
    assert max(corner_errors(sheet, range(8), (480, 480))) < 0.25


@pytest.mark.parametrize(("angle", "scale"), [(0, 1), (31, 0.85), (-100, 1.15), (179, 1)])
def test_a_pose_is_the_movement_of_the_middle(sheet, locator, angle, scale):
    (pose,) = locator.locate(on_belt(sheet, angle=angle, scale=scale, shift=(12, -20)))
    assert_allclose(pose.shift, (140 + 12, 110 - 20), atol=0.2)
    assert_allclose((pose.angle, pose.scale, pose.tilt), (angle, scale, 0), atol=0.03)
    assert_allclose(pose.to_frame(locator.middle), np.add(locator.middle, pose.shift))


def test_clutter_shade_and_a_hidden_third_do_not_matter(sheet, locator):
    frame, cover = on_belt(sheet, angle=70), on_belt(0 * sheet + 250, angle=70) > 150
    cover[:190] = False
    frame = np.where(cover, frame * np.linspace(0.4, 1, 520), patchy(480, 520)).astype(np.uint8)
    (pose,) = locator.locate(frame)
    assert_allclose((*pose.shift, pose.angle), (140, 110, 70), atol=0.4)


@pytest.mark.parametrize(
    "frame",
    [noise(400, 500), patchy(400, 500), noise(1, 1), noise(2, 900), np.zeros((300, 300), bool)],
    ids=lambda frame: str(frame.shape),
)
def test_an_absent_product_gives_no_pose(locator, frame):
    assert locator.locate(frame) == ()
    assert (
        fastseg.fit_locator(polygons((80, 80), 99, (40, 40, 22, 0))).locate(noise(*frame.shape))
        == ()
    )


def test_a_mirror_image_is_another_product(sheet, locator):
    assert locator.locate(on_belt(sheet[::-1])) == ()


def test_labels_that_abut_are_all_found(sheet, locator):
    poses = locator.locate(np.tile(sheet.astype(np.uint8), (3, 2)))
    shifts = sorted(tuple(np.rint(pose.shift).tolist()) for pose in poses)
    assert shifts == [(row, column) for row in (0, 200, 400) for column in (0, 300)]


@pytest.mark.parametrize(("sides", "least"), [(3, -20), (4, 10), (6, -20), (99, 0)])
def test_symmetric_outlines_get_the_least_turn(sides, least):
    locator = fastseg.fit_locator(polygons((100, 100), sides, (50, 50, 30, 0)))
    places = [(50 + 75 * i, 45 + 70 * j, 30, 100) for i in range(9) for j in range(12)]
    poses = locator.locate(polygons((700, 870), sides, *places))
    assert len(poses) == len(places)
    assert_allclose([pose.angle for pose in poses], least, atol=1)


def test_a_long_narrow_print_is_found():
    strip = patchy(70, 2100)
    (pose,) = fastseg.fit_locator(strip[3:63, 10:2010]).locate(strip[:60, 30:2030])
    assert_allclose(pose.shift, (3, -20), atol=0.1)


def test_results_are_the_same_for_any_layout_workers_and_after_loading(
    sheet, locator, eager_threads, tmp_path
):
    frame = on_belt(sheet, angle=-48)
    (expected,) = locator.locate(frame, workers=1)
    locator.save(tmp_path / "locator.json")
    results = [fastseg.load(tmp_path / "locator.json").locate(frame, workers=3)]
    results += [locator.locate(layout(frame)) for layout in LAYOUTS.values()]
    assert all((pose.matrix == expected.matrix).all() for (pose,) in results)


def test_a_good_without_edges_is_refused():
    with pytest.raises(ValueError, match="blank"):
        fastseg.fit_locator(np.full((90, 90), 7, np.uint8))
    with pytest.raises(ValueError, match="mask"):
        fastseg.fit_locator(patchy(90, 90), mask=np.zeros((90, 90), bool))


def test_the_foreground_is_the_label_and_never_just_its_print(sheet):
    truth = on_belt(0 * sheet + 250, angle=25) > 150
    thing = foreground(on_belt(sheet, angle=25)[..., None])
    assert thing.on_dark and (thing.mask != truth).mean() < 0.01
    assert foreground(sheet.astype(np.uint8)[..., None]) is None


def test_a_mask_is_carried_into_the_frame(sheet, locator):
    frame = on_belt(sheet, angle=25, keystone=0.03)
    truth = on_belt(0 * sheet + 250, angle=25, keystone=0.03) > 150
    carried = projected(np.ones(sheet.shape, np.uint8), locator.locate(frame)[0], frame.shape)
    assert (carried != truth).sum() < 150


@needs_data
def test_real_packs_are_found():
    frames = [*map(fastseg.read_image, sorted((DATA / "parts/silver_pack").iterdir()))]
    for good in frames[0], frames[2]:
        locator = fastseg.fit_locator(good)
        assert [len(locator.locate(frame)) for frame in frames] == [1] * len(frames)
    both = fastseg.read_image(DATA / "parts/two_packs.png")
    assert len(fastseg.fit_locator(both[:, 380:]).locate(both)) == 2


@needs_data
@pytest.mark.parametrize("shift", [(25, 57), (-28, 40), (13, -60)])
def test_lines_of_text_are_found_although_the_smallest_copy_shows_only_stripes(shift):
    page, (y, x) = fastseg.read_image(DATA / "print/bilevel_page.png"), shift
    locator = fastseg.fit_locator(page[123:418, 342:995])
    (pose,) = locator.locate(page[123 - y : 418 - y, 342 - x : 995 - x])
    assert_allclose(pose.shift, shift, atol=0.1)


def test_huge_images_are_refused_before_any_work(locator):
    for call in fastseg.fit_locator, locator.locate:
        with pytest.raises(ValueError, match="over the limit"):
            call(np.broadcast_to(np.uint8(0), (60_000, 60_000)))
