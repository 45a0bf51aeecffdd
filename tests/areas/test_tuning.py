import itertools
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw

import fastseg
from fastseg import Area
from fastseg.areas import search, strokes
from fastseg.areas.kernels.optimisers import decode
from fastseg.areas.problem import Problem, build_problem
from fastseg.areas.references import read_reference
from fastseg.areas.strokes import painted_strokes
from fastseg.display import samples
from fastseg.imaging.tints import AREA_COLOURS
from tests import oracles
from tests.support import noise, patchy


@pytest.fixture(scope="module")
def painting(sheet):
    return samples.photograph(sheet), samples.painted_reference()


@pytest.mark.parametrize("seed", range(12))
def test_exact_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    v_table, e_table = (np.sort(rng.choice(12, n, replace=False)).astype(float) for n in (6, 4))
    # Half-integers put some bins exactly on candidates.
    features = [np.sort(rng.integers(0, 26, 32)) / 2, rng.integers(0, 26, 32) / 2]
    bins = np.vstack([*features, rng.dirichlet(np.ones(32)), rng.dirichlet([0.2] * 4, 32).T])
    choices = itertools.product(
        *(itertools.combinations_with_replacement(t, n) for t, n in ((v_table, 4), (e_table, 2)))
    )
    best = max(oracles.match(bins, v + e) for v, e in choices)
    solution = search.solve(Problem(bins.copy(), v_table, e_table), "exact", rng, None)
    assert solution.match == pytest.approx(best, abs=1e-9)
    assert oracles.match(bins, solution.points) == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("method", search.METHODS[1:])
def test_optimisers_report_true_matches_and_never_beat_exact(painting, method):
    problem = build_problem(painted_strokes(*painting, 2), 2)
    best = search.solve(problem, "exact", None, None).match
    for seed in range(3):
        solution = search.solve(problem, method, np.random.default_rng(seed), None)
        assert solution.match == pytest.approx(oracles.match(problem.bins, solution.points))
        assert (np.diff(solution.history) >= 0).all()
        assert solution.history[0] < solution.match <= best + 1e-9
    first, again = (
        fastseg.tune_classifier(*painting, method=method, scale=2, rng=5) for _ in range(2)
    )
    assert (first.classifier, first.evaluations) == (again.classifier, len(again.history))


def test_the_papers_coding_is_six_increments(painting):
    problem = build_problem(painted_strokes(*painting, 1, whole=True), 1, paper=True)
    points = np.empty((6, 1))
    decode(
        int.from_bytes(bytes([255, 1, 255, 30, 200, 255]), "little"),
        problem.v_table,
        problem.e_table,
        points,
        0,
    )
    assert points.ravel().tolist() == [255, 256, 511, 541, 200, 455]
    assert np.count_nonzero(problem.bins[2]) <= 64 * 32


@pytest.mark.usefixtures("eager_threads")
def test_default_tuning_learns_the_strokes(painting):
    image, reference = painting
    tuning = fastseg.tune_classifier(image, reference)
    assert tuning.classifier.scale == "auto"
    assert tuning.match > 97
    assert_array_equal(tuning.confusion.sum(axis=1), np.bincount(reference.ravel())[1:])
    assert (tuning.confusion.diagonal() > 0.8 * tuning.confusion.sum(axis=1)).all()
    as_memberships = np.eye(5)[reference][..., 1:]
    assert (
        fastseg.tune_classifier([image], [as_memberships], workers=3).classifier
        == tuning.classifier
    )


@pytest.mark.parametrize("area", Area)
def test_an_unpainted_area_is_named_and_still_found(painting, area):
    image, reference = painting
    tuning = fastseg.tune_classifier(image, reference * (reference != area))
    assert tuning.unpainted == (area,)
    assert (tuning.classifier.predict(image)[reference == area] == area).mean() > 0.7


@pytest.mark.parametrize("scale", [1, 4, "auto"])
def test_features_from_blocks_are_those_of_the_whole_image(scale):
    image, reference = patchy(300, 420), (noise(300, 420) < 3).view(np.uint8)
    found = painted_strokes(image, reference, scale).features
    expected = np.array(fastseg.ring_features(image, scale=scale))[:, reference > 0]
    assert sorted(zip(*found, strict=True)) == sorted(zip(*expected, strict=True))


def test_frames_may_share_a_buffer_or_be_pillow_images(painting):
    images, references = ([each, each[::-1]] for each in painting)
    images[1] = 255 - images[1]

    def reused(arrays):
        buffer = np.empty_like(arrays[0])
        for array in arrays:
            buffer[:] = array
            yield buffer

    expected = fastseg.tune_classifier(images, references)
    for source in (reused, lambda arrays: map(Image.fromarray, arrays)):
        tuning = fastseg.tune_classifier(source(images), source(references))
        assert (tuning.classifier, tuning.match) == (expected.classifier, expected.match)


def test_a_large_painting_is_sampled_and_still_counted():
    image, reference = np.tile(patchy(200, 200), (15, 15)), np.full((3000, 3000), 3, np.uint8)
    reference[:9, :11] = 1
    tracemalloc.start()
    sample = painted_strokes([image] * 4, [reference] * 4, "auto")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(sample.counts) < 3 * strokes.MOST_PIXELS
    assert peak < 6 * image.size
    assert (sample.targets * sample.counts).sum(axis=1) == pytest.approx([396, 0, 36e6 - 396, 0])


def test_strokes_move_the_default_as_far_as_they_demand_and_no_further(painting):
    rough = np.random.default_rng(0).normal(200, 4.5, (200, 200, 3)).astype(np.uint8)
    assert (fastseg.classify(rough) == Area.RASTER).mean() > 0.5
    tuned = fastseg.tune_classifier(rough, np.ones((200, 200), np.uint8)).classifier
    assert (tuned.predict(rough) == Area.HOMOGENEOUS).mean() > 0.9
    image, reference = painting
    assert (tuned.predict(image) == fastseg.classify(image))[reference > 0].mean() > 0.97


def test_unequal_numbers_of_images_and_references_are_explained():
    for images, references in ((3, 1), (1, 2)):
        with pytest.raises(ValueError, match=f"{images} images need as many .* not {references}"):
            fastseg.tune_classifier([noise(8, 8)] * images, [noise(8, 8, high=3)] * references)


def test_bad_references_are_explained():
    for reference, message in (
        (np.ones((8, 9), int), "9×8 but its image is 10×8"),
        (np.zeros((8, 10), int), "nothing is painted"),
        (np.full((8, 10), 5), "from 1 to 4"),
        (np.full((8, 10, 4), np.nan), "between 0 and 1"),
    ):
        with pytest.raises(ValueError, match=message):
            fastseg.tune_classifier(noise(8, 10), reference)


@pytest.mark.parametrize(
    "form",
    [
        "grey",
        "grey as RGB",
        "palette",
        "foreign palette",
        "reordered",
        "RGB",
        "RGBA",
        "on the print",
    ],
)
def test_references_from_any_paint_program(tmp_path, form):
    image, labels = noise(20, 30, 3), noise(20, 30, high=5) * (noise(20, 30, seed=1) < 99)
    colours = AREA_COLOURS[labels]
    pixels = {"grey as RGB": np.dstack([labels] * 3), "RGB": colours, "reordered": 4 - labels}
    pixels |= {
        "RGBA": np.dstack([colours, np.uint8(255) * (labels > 0)]),
        "on the print": np.where(labels[..., None], colours, image),
    }
    picture = Image.fromarray(pixels.get(form, labels))
    palettes = {
        "palette": AREA_COLOURS,
        "foreign palette": noise(5, 3),
        "reordered": AREA_COLOURS[::-1],
    }
    if form in palettes:
        picture.putpalette(palettes[form].tobytes())
    picture.save(tmp_path / "r.png")
    assert_array_equal(read_reference(tmp_path / "r.png", image)[0], labels)


def test_indices_survive_a_palette_that_shares_one_colour(tmp_path):
    labels = np.arange(5, dtype=np.uint8).repeat(6)[:, None].repeat(20, axis=1)
    picture = Image.fromarray(labels)
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255])
    picture.save(tmp_path / "r.png")
    assert_array_equal(read_reference(tmp_path / "r.png", noise(30, 20))[0], labels)


@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_soft_stroke_edges_are_unpainted_and_counted(tmp_path, mode):
    picture = Image.new("RGB", (160, 160), "white")
    ImageDraw.Draw(picture).line((0, 20, 160, 130), tuple(AREA_COLOURS[Area.RASTER]), 30)
    picture.reduce(4).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / "r.png")
    labels, stray = read_reference(tmp_path / "r.png", noise(40, 40))
    assert set(np.unique(labels)) == {0, Area.RASTER}
    assert 40 < stray < np.count_nonzero(labels)
