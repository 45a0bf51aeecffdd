from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from fastseg.inspection.surfaces import codebook, level
from fastseg.inspection.surfaces.cells import Cells, Planes
from fastseg.inspection.surfaces.framing import Filler, cut_out
from fastseg.inspection.surfaces.kernels import blocks, filters
from fastseg.inspection.surfaces.projection import Projection
from tests.inspection.surfaces import oracles
from tests.support import noise, patchy


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 130, 3), (9, 5, 3), (32, 64, 1), (45, 67, 3)])
@pytest.mark.parametrize("draw", [patchy, lambda *shape: noise(*shape, high=2) * 255])
def test_cells_match_the_oracle_in_any_band(shape, draw):
    image = draw(*shape)
    expected, cracks = oracles.features(image, 0.7)
    rows, columns = cracks.shape
    for top, bottom in (0, rows), (rows // 2, rows // 2 + 1):
        cells = Cells(Planes.of(image), 0.7, top, bottom)
        assert np.allclose(cells.cracks, cracks[top:bottom], atol=1e-4)
        for dy, dx in (0, 0), (-2, 0), (2, 2), (0, -2):
            found = cells.descriptors(((dy, dx),), np.arange(len(cells.places)))
            y, x = np.arange(top, bottom) + dy, np.arange(columns) + dx
            moved = expected[oracles.mirrored(y, rows)][:, oracles.mirrored(x, columns)]
            assert np.abs(found - moved.reshape(-1, 32)).max() < 0.6


@pytest.mark.parametrize(("count", "length", "outputs"), [(1, 32, 32), (37, 160, 64)])
def test_projection_is_the_linear_map(count, length, outputs):
    rng, rows = np.random.default_rng(count), noise(count, length, high=128)
    axes, offsets = rng.integers(-127, 128, (length, outputs)) / 1024, rng.uniform(0, 127, outputs)
    axes[0, 0], mean = 127 / 1024, rng.uniform(50, 70, length)
    expected = ((rows - mean) @ axes + offsets).clip(0, 127)
    assert np.abs(Projection(axes, offsets, mean).of_rows(rows) - expected).max() < 0.51


@pytest.mark.parametrize("count", [1, 33, 1024])
@pytest.mark.parametrize("step", [1, 127])
def test_the_nearest_word_is_found(count, step):
    points, words = (noise(n, 32, seed=n, high=127 // step + 1) * step for n in (101, count))
    squares, labels = codebook.Search(words)(points)
    expected = oracles.squared_distances(points, words)
    assert np.abs(squares - expected.min(axis=1)).max() <= 1
    assert (expected[np.arange(101), labels] - expected.min(axis=1)).max() <= 1


def test_each_word_is_the_point_farthest_from_those_before():
    points = noise(203, 32, high=128)
    chosen = codebook.farthest_points(points, 20)
    for k in range(1, 20):
        gaps = oracles.squared_distances(points, points[chosen[:k]]).min(axis=1)
        assert gaps[chosen[k]] == gaps.max()
    assert len(codebook.farthest_points(points[[0, 1, 0, 1, 0]], 4)) == 2


def test_a_codebook_forgets_the_group_that_is_left_out():
    features, groups = noise(3000, 32, high=20), np.arange(3000) % 3
    features[groups == 2] += 40
    books = codebook.fit_codebooks(features, groups, 3)
    points = books[0]._projection.of_rows(features[groups == 2])
    gaps = [oracles.squared_distances(points[:50], book.words).min(axis=1).mean() for book in books]
    assert gaps[2] > 2 * max(gaps[0], gaps[1], gaps[3])


def test_training_and_voting_match_the_oracle():
    rng = np.random.default_rng(0)
    points, start = (rng.normal(size=shape).astype(np.float32) for shape in ((90, 7), (7, 64)))
    flawed, folds = (points[:, 0] > 0).astype(np.float32), np.arange(90, dtype=np.int32) % 4
    arguments, weights = (
        (points, flawed, folds, rng.integers(90, size=(12, 30)), 0.02, 1e-3),
        start.copy(),
    )
    filters.train(*arguments, np.zeros((44, 64), np.float32), weights)
    assert np.allclose(weights, oracles.trained(*arguments, start), atol=1e-3)
    responses, votes, out = (
        noise(9, 64, high=128),
        rng.integers(-1, 2, 64, np.int16),
        np.empty(9, "f4"),
    )
    filters.vote(responses, votes, out)
    assert (out == responses.astype(int) @ votes).all()


@pytest.mark.parametrize("grid", [(1, 1), (2, 37), (19, 16)])
def test_evidence_matches_the_oracle(grid, eager_threads):
    rng = np.random.default_rng(0)

    def random(*shape):
        return rng.uniform(0.5, 2, shape).astype(np.float32)

    values, weights, coarse = random(4, *grid), random(*grid), random(*((n + 1) // 2 for n in grid))
    own = SimpleNamespace(allowances=random(4, 7, 7), baselines=random(4) / 4, limits=random(4))
    wider = (0, 0), (0, 16)
    cues = level.Cues(np.pad(values, ((0, 0), (3, 3), (3, 19))), np.pad(weights, wider), grid)
    pooled = np.array([*map(oracles.smoothed, values[:3]), oracles.along_paths(values[3])])
    rings = ([min(k, 3) if k < n - 1 - k else max(7 - n + k, 3) for k in range(n)] for n in grid)
    excess = (
        pooled / own.allowances[:, next(rings)][..., next(rings)] - own.baselines[:, None, None]
    )
    expected = ((excess.clip(0) / own.limits[:, None, None]) ** 2).sum(axis=0) * weights
    found = level.evidence(own, cues, np.pad(coarse, wider), 3)[:, : grid[1]]
    assert np.allclose(found, expected + oracles.enlarged(coarse, grid), rtol=1e-4)


@pytest.mark.parametrize("shape", [(1, 2, 1), (37, 70, 3), (32, 64, 1)])
@pytest.mark.parametrize("side", [4, 16])
def test_blocks_match_the_oracle(shape, side):
    image = noise(*shape)
    expected = oracles.block_means(image, side)
    means, sums = np.empty(expected.shape, np.float32), np.empty((4, shape[1] + 96), np.int16)
    blocks.block_means(*Planes.of(image), side, sums, means)
    assert np.allclose(means, expected)
    heat, out = image[..., 0].astype(np.float32), np.empty_like(means[0])
    blocks.block_heat(heat, side, out)
    assert np.allclose(out**2, oracles.by_block(heat[::2, ::2] ** 2, side // 2, side // 2))
    raised = np.full_like(heat, 120)
    blocks.raise_to_mean(heat, raised)
    assert np.allclose(raised, ndimage.uniform_filter(heat, 3, mode="nearest").clip(120))


def test_masked_pixels_are_replaced_and_have_no_part_in_the_brightness():
    image, inside = noise(21, 70, 3), noise(21, 70, seed=1) > 100
    cutout = cut_out(image, 1, 1, inside, Filler(np.full_like(image, 40), inside))
    levels = image[inside].astype(int)
    assert cutout.brightness == (levels**2).sum() / levels.sum()
    filler = round(40 * (cutout.brightness + 1) / 41)
    assert (cutout.levels[0].pixels == np.where(inside, image.transpose(2, 0, 1), filler)).all()
    assert cut_out(np.full((1, 70_000, 1), 255, np.uint8), 1, 1).brightness == 255
