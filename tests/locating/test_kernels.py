import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, special

from fastseg.imaging.pyramid import Pyramid
from fastseg.locating.footprint import convex_hull
from fastseg.locating.kernels import edges, search
from fastseg.locating.search import _starts
from tests.support import patchy


@pytest.mark.parametrize("shape", [(1, 1, 1), (9, 17, 1), (23, 70, 3)])
def test_responses_are_cosines_of_the_gradient(shape):
    image, margin, floor = patchy(*shape), 5, 3.0
    height, width, channels = shape
    out = np.zeros((16, height + 2 * margin, width + margin + 16), np.int8)
    planes = Pyramid(channels, height, width, 1).fill(image, 1).levels[0]
    search.respond(planes, width, floor, margin, -margin, out)

    gy, gx = (ndimage.sobel(image.mean(axis=2), axis, mode="nearest") / 4 for axis in (0, 1))
    angles = np.arange(16)[:, None, None] * np.pi / 8
    cosines = (gy * np.cos(angles) + gx * np.sin(angles)) / np.sqrt(gy**2 + gx**2 + floor**2)
    expected = np.pad(7 * cosines, ((0, 0), (margin, margin), (margin, 16)))
    assert_allclose(out, expected, atol=0.501)


@pytest.mark.parametrize("needed", [(-999, -999, -999), (30, 30, 40)])
def test_each_sector_keeps_its_best_template_of_those_that_keep_up(needed):
    rng, lanes = np.random.default_rng(0), search.LANES
    responses = rng.integers(-7, 8, 4200).astype(np.int8)
    offsets, sectors = rng.integers(0, 1500, (9, 48)).astype(np.int32), np.arange(9) % 3
    best, starts = np.zeros((3, 40 * lanes), np.int32), np.arange(40) * lanes
    search.score_templates(responses, offsets, sectors, np.int16(needed), starts, best, 0, 40)

    running = responses[offsets[..., None] + np.arange(40 * lanes)].cumsum(axis=1)[:, 15::16]
    kept = (running.reshape(9, 3, 40, lanes).max(axis=3) >= np.c_[list(needed)]).all(axis=1)
    assert kept.any() and kept.all() == (needed[0] < 0)
    sums = np.where(kept.repeat(lanes, axis=1), running[:, -1], -1).reshape(3, 3, -1)
    assert not best[sums.max(axis=0) < 0].any()
    positive = sums.max(axis=0) > 0
    assert_array_equal((best >> 16)[positive], sums.max(axis=0)[positive])
    winners = 3 * sums.argmax(axis=0) + np.arange(3)[:, None]
    assert_array_equal((0xFFFF - (best & 0xFFFF))[positive], winners[positive])


def test_peaks_top_their_neighbours():
    scores = np.pad(np.random.default_rng(1).permutation(600).reshape(20, 30), 1)
    out = np.empty((scores.size, 2), np.int64)
    found = search.find_peaks((scores.reshape(1, -1) << 16).astype(np.int32), 32, 300, out)
    expected = (scores == ndimage.maximum_filter(scores, 3)) & (scores >= 300)
    assert out[:found, 0].tolist() == np.flatnonzero(expected).tolist()


def test_of_overlapping_placings_the_best_is_kept():
    rng = np.random.default_rng(2)
    placings = np.tile(np.diag([10.0, 10, 1]), (300, 1, 1))
    placings[:, :2, 2] = rng.uniform(-5, 200, (300, 2))
    kept = np.empty(300, np.int64)
    count = search.keep_rivals(placings, np.ones(300), np.eye(2) / 1.5, 20.0, 0.1, 0.5, 1, kept)

    expected = []
    for k, place in enumerate(placings[:, :2, 2]):
        if all(np.hypot(*(place - placings[j, :2, 2])) >= 15 for j in expected):
            expected.append(k)
    assert kept[:count].tolist() == expected


@pytest.mark.parametrize("offset", [-1.2, -0.3, 0, 0.45, 1])
def test_an_edge_is_measured_along_its_normal(offset):
    y, x = np.indices((60, 60)) - 30.0
    image = 120 + 80 * special.erf((0.6 * y + 0.8 * x - offset) / 1.6)
    planes = Pyramid(1, 60, 60, 1).fill(image.round().astype(np.uint8)[..., None], 1).levels[0]
    along = np.linspace(-1, 1, edges.LANES)
    table = np.float32(np.broadcast_arrays(0.8 * along, -0.6 * along, 0.6, 0.8, 90, 1))
    placing, agreeing = np.array([[[20.0, 0, 30], [0, 20, 30], [0, 0, 1]]]), np.zeros(1)
    found = np.zeros((3, edges.LANES), np.float32)
    edges.fit_edges(planes, 60, 1.0, table, 20.0, 0, placing, agreeing, found, 0, 1)
    assert_allclose(found[edges.OFFSET], offset, atol=0.08)
    assert_allclose(found[edges.TRUST], 1)


def test_the_hull_of_an_l_cuts_its_corner():
    mask = np.zeros((9, 9), bool)
    mask[1:8, 1:3] = mask[6:8, 1:8] = True
    corners = {(1, 1), (7, 1), (7, 7), (6, 7), (1, 2)}
    assert set(map(tuple, convex_hull(mask).tolist())) == corners


@pytest.mark.parametrize("width", [1, 35, 64, 65, 200])
def test_vectors_cover_each_position_once(width):
    pitch = width + 49
    covered = np.bincount((_starts(9, width, pitch)[:, None] + np.arange(search.LANES)).ravel())
    assert covered.max() == 1
    assert covered[np.arange(9)[:, None] * pitch + np.arange(width)].all()
