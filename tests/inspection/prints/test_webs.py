import itertools

import numpy as np
import pytest
from scipy import ndimage

import fastseg
from tests.support import noise

REPEAT = ndimage.gaussian_filter(
    noise(15, 20).clip(110, 240).repeat(8, 0).repeat(8, 1), 1, mode="wrap"
)


def web_of(repeats, phase, rate=1.0):
    y, x = np.indices((round((repeats * len(REPEAT) - phase) * rate), REPEAT.shape[1]))
    places = y / rate + phase, x + 2 * np.sin(y / 700)
    return ndimage.map_coordinates(REPEAT, places, mode="grid-wrap")


def streamed(inspector, web, height):
    reports = list(inspector.stream(web[row : row + height] for row in range(0, len(web), height)))
    assert (reports[0].rows[0], reports[-1].rows[1]) == (0, len(web))
    assert all(a.rows[1] == b.rows[0] for a, b in itertools.pairwise(reports))
    return reports


@pytest.fixture(scope="module")
def inspector():
    return fastseg.fit_print_inspector(REPEAT)


@pytest.mark.parametrize(("phase", "height"), [(0, 1), (3, 77), (60, 5000), (117, 120)])
def test_a_good_web_passes_at_any_phase_and_in_any_strips(inspector, phase, height):
    reports = streamed(inspector, web_of(6, phase, 1.004)[:-35], height)
    assert (len(reports), all(reports)) == (6, True)


@pytest.mark.parametrize("rows", [120, 135, 190])
def test_a_flaw_at_every_phase_is_found_once(rows):
    inspector = fastseg.fit_print_inspector(np.tile(REPEAT, (2, 1))[:rows])
    web, tops = web_of(43, 50, 0.997), 4 + 123 * np.arange(41)
    for top in tops:
        web[top : top + 4, 70:74] = 20
    found = [d.centroid for report in streamed(inspector, web, 97) for d in report.defects]
    assert np.array(found) == pytest.approx(
        np.add.outer(tops, (1.5, 0)) * (1, 0) + (0, 71.5), abs=2
    )


def test_a_streak_is_joined_across_seams(inspector):
    web = web_of(6, 30)
    web[150:400, 80:82] = 30
    reports = streamed(inspector, web, 64)
    (defect,) = (defect for report in reports for defect in report.defects)
    assert defect.bbox == pytest.approx((150, 80, 400, 82), abs=3)
    assert [report.passed for report in reports] == [True, False, False, False, True, True]


@pytest.mark.parametrize("rows", [25, 120, 530])
def test_bare_web_is_rejected_and_the_print_is_found_again(inspector, rows):
    web = np.vstack([web_of(3, 0), np.full((rows, 160), 200, np.uint8), web_of(5, 0)])
    reports = streamed(inspector, web, 200)
    for row in (361, 360 + rows // 2, 358 + rows):
        assert not next(report for report in reports if report.rows[1] > row)
    assert all(reports[:2] + reports[-4:])


@pytest.mark.parametrize("turns", [1, 2])
def test_a_print_that_does_not_run_along_the_web_is_rejected(inspector, turns):
    assert not any(streamed(inspector, np.tile(np.rot90(REPEAT, turns), (4, 1)), 100))


@pytest.mark.parametrize("rows", [12, 30, 55])
def test_a_gap_after_the_first_repeat_hides_no_later_flaw(inspector, rows):
    web = np.vstack([REPEAT, np.full((rows, 160), 200, np.uint8), *[REPEAT] * 6])
    tops = rows + 120 * np.arange(2, 7) + 4
    for top in tops:
        web[top : top + 4, 70:74] = 20
    reports = streamed(inspector, web, 200)
    boxes = [defect.bbox for report in reports for defect in report.defects]
    assert all(box[0] <= top < box[2] for box, top in zip(boxes, tops, strict=True))
    assert reports[-1].judged == pytest.approx(1, abs=0.02)
