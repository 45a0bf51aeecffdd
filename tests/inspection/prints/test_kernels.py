import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.color import deltaE_ciede2000, rgb2lab

from fastseg.imaging import filters
from fastseg.imaging.pyramid import Pyramid
from fastseg.inspection.prints import limits, planes
from fastseg.inspection.prints.alignment import Aligner
from fastseg.inspection.prints.kernels import levelling
from fastseg.inspection.prints.kernels.criteria import read_swatches
from fastseg.inspection.prints.kernels.landmarks import steepest_pixels
from fastseg.inspection.prints.kernels.outlines import forgive
from fastseg.inspection.prints.kernels.residual import SHAPE_SUMS, subtract
from fastseg.inspection.prints.levelling import Leveller, Levelling
from fastseg.inspection.prints.outlines import _STEPS
from fastseg.inspection.prints.planes import Residual, as_planes, with_margins
from fastseg.locating.kernels.warp import UNIT, UNSEEN
from tests import oracles
from tests.support import noise

pytestmark = pytest.mark.usefixtures("eager_threads")
PER_LEVEL = np.array(SHAPE_SUMS)[:, None, None]
SHAPES = (3, 3), (15, 1), (1, 15), (9, 9)


def shape_means(values):
    means = [ndimage.uniform_filter(values * 1.0, (1, *size), mode="constant") for size in SHAPES]
    return np.abs(means).max(axis=1)


def photographed(golden, gain, black, down, across):
    """(channels, H, W) levels."""
    sharp = golden.transpose(2, 0, 1) * 1.0
    bends = [ndimage.correlate1d(sharp, [1, -2, 1], axis, mode="nearest") for axis in (1, 2)]
    blurred = (sharp + down * bends[0] + across * bends[1]).clip(0, 255)
    return gain * (black + blurred * (1 - black / 255))


def in_units(levels):
    return as_planes(np.rint(levels.clip(0, 255) * UNIT).astype(np.int16))


def test_the_pyramid_agrees_with_its_oracle():
    image, taps = noise(41, 67, 3), np.array([1, 3, 3, 1]) / 8
    window = oracles.window(image.mean(axis=2), range(-1, 3))
    smooth = np.tensordot(np.outer(taps, taps).ravel(), window, 1)
    assert_allclose(Pyramid(3, 41, 67, 2).fill(image, 1).image(1)[0], smooth[::2, ::2], atol=0.51)


@pytest.mark.parametrize(("workers", "width"), [(1, 67), (3, 64), (9, 33)])
def test_shape_sums_and_their_excess_agree_with_the_oracle(workers, width):
    residual, rng = Residual(3, 41, width, (0.5, 1, 0.75)), np.random.default_rng(width)
    residual.values[..., 1:-1] = rng.integers(-255, 256, (3, 41, width - 2)) * UNIT
    means = shape_means(residual.values / UNIT)
    means[0] = shape_means(residual.values / UNIT * np.reshape((0.5, 1, 0.75), (3, 1, 1)))[0]
    assert_allclose(residual.sums(workers)[..., :width] / PER_LEVEL, means, atol=0.1)
    allowed, compared = rng.integers(8, 200, means.shape, np.uint16), noise(41, width) > 40
    excess = planes.blank_planes(1, 41, width, np.uint16)
    residual.weigh(limits.factors_of(allowed, compared), excess, workers)
    expected = (means / (allowed * limits.LIMIT_STEP)).max(axis=0) * compared
    assert_allclose(excess[0, :, :width] / limits.AT_LIMIT, expected, rtol=0.02, atol=0.02)
    assert_array_equal(residual.peaks, excess[0].max(axis=1))


def test_the_residual_agrees_with_the_oracle():
    golden, frame = noise(40, 70, 3).clip(0, 250), noise(3, 40, 70, seed=1).clip(0, 250) * 1.0
    aligned, judged, residual = in_units(frame), noise(40, 70, seed=2) > 30, Residual(3, 40, 70)
    aligned[:, 5] = UNSEEN
    light, terms = np.float32([[1, 0.9, 1.1], [1.05, 1, 0.95]]), [1.1, 20, 0.2, -0.1]
    images = aligned, with_margins(golden), as_planes(judged[None])[0].view(np.uint8)
    subtract(*images, light, np.array([terms] * 3), residual.planes, 0, 2)
    gains = terms[0] * light.repeat(32, 0).repeat(32, 1)[:40, :70]
    expected = (frame / gains - photographed(golden, 1, *terms[1:])) * judged
    expected[:, 5] = 0
    assert_allclose(residual.values / UNIT, expected.clip(-255, 255), atol=0.3)


@pytest.mark.parametrize(
    ("shape", "gain", "black"), [((300, 300), 0.9, 0), ((100, 700), 1.2, 0), ((700, 70), 0.8, 30)]
)
def test_lighting_focus_and_black_are_found_beside_a_flaw(shape, gain, black):
    golden = noise(100, 100, 3).clip(0, 225).repeat(7, 0).repeat(7, 1)[: shape[0], : shape[1]]
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    gains = gain * np.array([0.99, 1, 1.01])[:, None, None] * (1 + 0.07 * y - 0.04 * x * y)
    frame = photographed(golden, gains, black, 0.2, 0.1)
    frame[:, 40:56, 40:56] *= 0.5
    grid = [-(-side // 32) for side in shape]
    sums = np.zeros((3, levelling.SEEN + 1, *grid)), np.zeros((grid[0], 3, 5, 5))
    judged = as_planes(np.ones((1, *shape), np.uint8))[0]
    levelling.survey(in_units(frame), with_margins(golden), judged, *sums, 0, grid[0])
    levels = Leveller(shape).levels(*sums, Levelling(black=2 * black))
    middles = np.ix_(
        range(3),
        *(np.minimum(np.arange(n) * 32 + 16, m - 1) for n, m in zip(grid, shape, strict=True)),
    )
    assert_allclose(levels.terms[:, :1, None] * levels.light, gains[middles], atol=0.01)
    assert_allclose(levels.terms[:, 1], black, atol=2)
    assert_allclose(levels.terms[:, 2:], [[0.2, 0.1]] * 3, atol=0.03)
    assert levels.likeness > 0.95


def test_limits_follow_the_area_and_the_change_from_moving():
    golden = np.rint(ndimage.gaussian_filter(noise(60, 70) * 1.0, 1.5)).astype(np.uint8)
    areas, spots = noise(60, 70, seed=1) % 4 + 1, [10, 20, 30, 40]
    found = limits.area_limits(golden[..., None], areas, spots, False, 2) * limits.LIMIT_STEP
    changes = oracles.window(golden * 1.0, range(-1, 2)) - golden
    _, lines, patches, slips = np.array([*limits.TOLERANCES.values()]).T[:, areas - 1]
    shares = np.array([lines * 0 + 1, lines, lines, patches])
    expected = np.take(spots, areas - 1) * shares + slips * shape_means(changes) + 0.008 * golden
    assert_allclose(found[:, 9:-9, 9:-9], expected[:, 9:-9, 9:-9], atol=0.3)


def test_forgiving_agrees_with_the_oracle():
    golden, frame = (noise(30, 70, seed=k) // 128 * 255 for k in (0, 1))
    golden[8:22, 5:60], bold = 0, np.zeros((30, 70), bool)
    bold[:, 20:45] = True
    residual, out = Residual(1, 30, 70), Residual(1, 30, 70)
    residual.values[0] = (frame * 1.0 - golden) * UNIT
    images = residual.planes, with_margins(golden[..., None]), as_planes(bold[None])[0].view("u1")
    forgive(*images, _STEPS, 0.4, out.planes, 0, 30)

    def room(low, high, reach):
        disc = np.hypot(*np.mgrid[-3:4, -3:4]) <= reach
        up = ndimage.maximum_filter(low, footprint=disc) - low * 1.0
        return up, high * 1.0 - ndimage.minimum_filter(high, footprint=disc)

    rise, fall = (
        np.where(bold, np.minimum(*room(*pair, 3)), 0.4 * sum(room(*pair, 1))).clip(16)
        for pair in ((golden, frame), (frame, golden))
    )
    change = frame * 1.0 - golden
    expected = change - change.clip(-fall, rise)
    assert_allclose(out.values[0, 3:-3, 3:-3] / UNIT, expected[3:-3, 3:-3], atol=0.3)


def test_landmarks_are_the_steepest_judged_pixels():
    plane, mask = noise(32, 64), noise(32, 64, seed=1) > 60
    mask[:8, :8] = False
    marks = np.zeros((2, 6, 32), np.float32)
    tried = (np.arange(n).reshape(-1, 8) for n in plane.shape)
    usable, stencil = mask & np.pad(np.ones((28, 60), bool), 2), np.array([1, -6, 0, 6, -1]) / 8
    steepest_pixels(*(np.pad(each, ((0, 0), (0, 96))) for each in (plane, usable)), *tried, marks)
    slopes = np.array([ndimage.correlate1d(plane * 1.0, stencil, axis) for axis in (0, 1)])
    for cell, i, j, axis in np.ndindex(2, 4, 4, 2):
        corner = np.array([8 * i, 32 * cell + 8 * j])
        part = np.where(usable, np.abs(slopes[axis]), -1)[corner[0] :, corner[1] :][:8, :8]
        y, x = corner + divmod(part.argmax(), 8)
        expected = np.array([y, x, plane[y, x], *slopes[:, y, x], 1]) * usable[y, x]
        assert_allclose(marks[cell, :, 8 * i + 2 * j + axis], expected)


def test_stretch_and_register_are_followed():
    golden = ndimage.gaussian_filter(noise(32, 32, 3).repeat(8, 0).repeat(8, 1), (1, 1, 0))
    y, x = np.indices((256, 256))

    def source(y, x, c):
        return np.array([y + 2 * np.sin(x / 90) + 0.3 * (c - 1), x + 1.5 * np.cos(y / 80)])

    frame = np.dstack([ndimage.map_coordinates(golden[..., c], source(y, x, c)) for c in range(3)])
    pyramid = Pyramid(3, 256, 256, 3).fill(frame, 1)
    field = Aligner(golden, y >= 0).align(pyramid, np.eye(3)).field((256, 256))
    for c in range(3):
        assert_allclose(source(*field[c], c)[:, 1:-1, 1:-1], np.mgrid[1:8, 1:8] * 32, atol=0.25)


def test_delta_e_agrees_with_scikit_image():
    first = noise(300, 3) * 1.0
    second = (first + np.random.default_rng(0).integers(-60, 60, first.shape)).clip(0, 255)
    first[:3], residual, out = (
        [[0] * 3, [90] * 3, [255] * 3],
        Residual(3, 1, 300),
        np.zeros((300, 5)),
    )
    residual.values[:, 0] = (second - first).T * UNIT
    squares = np.array([(k, 0, k, 1) for k in range(300)])
    read_swatches(residual.planes, np.zeros((3, 1, 300), np.int16), squares, first, 0, out)
    expected = deltaE_ciede2000(rgb2lab(first / 255), rgb2lab(second / 255))
    assert_allclose(out[:, 4], expected, atol=0.02)


@pytest.mark.parametrize("count", [1, 4, 9])
def test_ranks_pools_and_dilations_agree_with_numpy_and_scipy(count):
    images, stack = noise(count, 13, 22, seed=count), planes.Stack(9, (13, 22))
    for image in images:
        stack.add(image)
    assert_array_equal(stack.ranked(count // 2, 2), np.sort(images, axis=0)[count // 2])
    widest = ndimage.maximum_filter(images, 2 * count + 1, axes=(1, 2))
    assert_array_equal(filters.dilated(images, count), widest)
    squares = np.pad(images, ((0, 0), (0, 3), (0, 2))).reshape(count, 4, 4, 6, 4)
    assert_array_equal(filters.pooled(images, 4), squares.max(axis=(2, 4)))
