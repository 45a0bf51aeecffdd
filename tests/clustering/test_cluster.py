import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastseg
from benchmarks.scans import DATA
from fastseg.clustering.search import METHODS
from tests import oracles
from tests.support import needs_data, python


def blobs(classes, each, dims, seed=0):
    rng = np.random.default_rng(seed)
    return np.repeat(rng.uniform(0, 100, (classes, dims)), each, 0) + rng.normal(
        0, 2, (classes * each, dims)
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_default_finds_the_true_optimum_of_small_sets(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(7, 1 + seed % 3)), rng.uniform(0.1, 5, 7)
    assert fastseg.cluster(points, 3, weights=weights).sse == pytest.approx(
        oracles.least_sse(points, weights, 3)
    )


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dims", [1, 2, 9])
def test_results_are_consistent_and_the_same_for_any_workers(method, dims):
    points = blobs(6, 150, dims)
    weights = np.random.default_rng(1).integers(0, 4, len(points))
    first, *others = (
        fastseg.cluster(points, 6, weights=weights, method=method, rng=3, workers=n)
        for n in (1, 2, 3)
    )
    distances = ((points[:, None] - first.centers) ** 2).sum(axis=2)
    assert_array_equal(first.labels, distances.argmin(axis=1))
    assert_allclose([first.sse, first.history[-1]], weights @ distances.min(axis=1))
    assert (np.diff(first.history) <= 1e-9 * first.sse).all()
    assert all(other.centers.tobytes() == first.centers.tobytes() for other in others)


def test_the_printed_method_follows_figure_2():
    points = blobs(3, 40, 2)
    centres = np.random.default_rng(4).uniform(points.min(axis=0), points.max(axis=0), (3, 2))
    members = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1) == np.arange(3)[:, None]
    updated = (centres + members @ points) / (1 + members.sum(axis=1, keepdims=True))
    alone = fastseg.cluster(points, 3, method="ekm-paper", rng=4, population=1, generations=7)
    assert_allclose(
        alone.centers, updated[updated.sum(axis=1).argsort()]
    )  # the elite never mutates
    assert len(alone.history) == 8
    assert fastseg.cluster(points, 3, method="ekm-paper", rng=4).sse < alone.sse


def test_large_sets_with_outliers_keep_their_structure():
    points = np.vstack([blobs(4, 20_000, 2), [[1e7, 1e7]]])
    assert sorted(np.bincount(fastseg.cluster(points, 5).labels)) == [1, *[20_000] * 4]
    assert np.bincount(fastseg.cluster(points[:-1] + 1e9, 4).labels).tolist() == [20_000] * 4


@pytest.mark.parametrize("dims", [1, 3, 6])
def test_very_large_sets_end_on_their_class_means(dims):
    rng = np.random.default_rng(dims)
    points, weights = rng.normal(size=(100_777, dims)), rng.uniform(0.5, 2, 100_777)
    found = fastseg.cluster(points, 4, weights=weights)
    means = [np.average(points[m], 0, weights[m]) for m in found.labels == np.arange(4)[:, None]]
    assert_allclose(found.centers, means, atol=3e-3)
    assert found.history[-1] == pytest.approx(found.sse, rel=1e-9)


@pytest.mark.parametrize(("classes", "dims"), [(400, 2), (60, 128)])
def test_many_classes_and_dimensions_are_all_found(classes, dims):
    lattice = np.argwhere(np.ones((20, 20))) * 30.0
    points = blobs(classes, 12, dims)
    if dims == 2:
        points = lattice.repeat(12, 0) + np.random.default_rng(0).normal(0, 2, points.shape)
    assert np.bincount(fastseg.cluster(points, classes).labels).tolist() == [12] * classes


def test_fresh_processes_agree_and_leave_numpys_generator_alone():
    code = """
        import sys, numpy as np, fastseg
        from tests.support import patchy
        before = np.random.get_state()[1].copy()
        model = fastseg.fit_segmenter(patchy(300, 300), 7, workers=int(sys.argv[1]))
        assert (np.random.get_state()[1] == before).all()
        print(model.centers.tobytes().hex())
    """
    assert python(code, 1) == python(code, 2) == python(code, 3)


@pytest.mark.parametrize("method", METHODS)
def test_impossible_requests_are_explained(method):
    with pytest.raises(ValueError, match="3 classes from 2 distinct"):
        fastseg.cluster([[0.1], [0.1], [0.1], [0.7]], 3, method=method)
    for bad in (np.nan, np.inf):
        with pytest.raises(ValueError, match="NaN"):
            fastseg.cluster([[0], [bad]], 1, method=method)
    with pytest.raises(ValueError, match="weights"):
        fastseg.cluster([[0], [1]], 1, weights=[1, -1], method=method)


@needs_data
@pytest.mark.parametrize(
    ("name", "classes", "bound"),
    [
        ("s1", 15, 8.91765e12),
        ("s3", 15, 1.68896e13),
        ("a1", 20, 1.214626e10),
        ("unbalance", 8, 2.144921e11),
        ("birch1", 100, 9.277286e13),
    ],
)
def test_benchmark_sets_reach_the_best_known_error(name, classes, bound):
    points = np.loadtxt(DATA / "clustering" / f"{name}.data.gz")
    assert all(
        fastseg.cluster(points, classes, rng=seed).sse <= bound * 1.0001 for seed in range(2)
    )
