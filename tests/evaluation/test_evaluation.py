import dataclasses
import pickle
import re

import numpy as np
import pytest
from scipy import stats

from fastseg import evaluate
from fastseg.evaluation import statistics
from fastseg.evaluation.hard_frames import hard_frames
from tests.evaluation.plain import PlainInspector, frame
from tests.support import patchy

INSPECTOR = PlainInspector()


def frames(*levels):
    """In one reused buffer, as a camera gives them."""
    buffer = frame(0)
    for level in levels:
        buffer[:] = frame(level)
        yield buffer


def test_the_figures_of_a_known_set():
    result = evaluate(INSPECTOR, frames(20, 50, 100, 125), frames(50, 200))
    assert (result.auroc, result.false_rejects, result.misses) == (5.5 / 8, 0.25, 0.5)
    assert result.good_scores == pytest.approx([0.2, 0.5, 1, 1.25])
    assert result.on_mask is None
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.parametrize("seed", range(5))
def test_auroc_counts_pairs(seed):
    rng = np.random.default_rng(seed)
    good, bad = rng.integers(0, 9, 23), rng.integers(3, 12, 17)
    wins = sum((b > g) + (b == g) / 2 for g in good for b in bad)
    assert statistics.auroc(good, bad) == pytest.approx(wins / 23 / 17)


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 40), (3, 40), (40, 40), (7, 10_000)])
def test_a_shares_interval_is_wilsons(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert statistics.share_interval(hits / count, count) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("gap", "n_good", "n_bad"), [(0, 20, 20), (1.5, 40, 12), (3.5, 15, 30)])
def test_the_aurocs_interval_covers_the_truth(gap, n_good, n_bad):
    rng, truth, covered = np.random.default_rng(0), stats.norm.cdf(gap / 2**0.5), []
    for _ in range(400):
        area = statistics.auroc(rng.normal(size=n_good), rng.normal(gap, size=n_bad))
        low, high = statistics.auroc_interval(area, n_good, n_bad)
        covered.append(low <= truth <= high and high - low < 0.4)
    assert np.mean(covered) > 0.92


@pytest.mark.parametrize("rate", [0, 0.05, 0.1, 0.29, 0.5])
def test_the_sensitivity_for_a_rate_is_the_highest_that_keeps_it(rate):
    levels, inspector = range(31, 231, 2), PlainInspector(sensitivity=1.3)
    result = evaluate(inspector, frames(*levels), frames(150, 250), pictures=False)
    chosen = result.sensitivity_for(rate)
    for sensitivity, expected in ((chosen, rate), (chosen * 1.001, rate + 0.01)):
        retuned = dataclasses.replace(inspector, sensitivity=sensitivity)
        again = evaluate(retuned, frames(*levels), frames(150, 250), pictures=False)
        assert (again.false_rejects, again.misses) == result.rates_at(sensitivity)
        assert again.false_rejects == pytest.approx(expected)


def test_no_sensitivity_passes_a_frame_that_cannot_be_judged():
    result = evaluate(PlainInspector(sensitivity=20), frames(0, 50), frames(0))
    with pytest.raises(ValueError, match=r"50\.0% of the good"):
        result.sensitivity_for(0.1)
    assert result.sensitivity_for(0.5) == pytest.approx(2, 1e-3)
    assert result.rates_at(0.05) == (0.5, 0)
    assert "none" in result.describe()


def test_a_severe_defect_is_not_a_frame_that_cannot_be_judged():
    result = evaluate(PlainInspector(20, sensitivity=20), frames(200), frames(250))
    assert result.sensitivity_for(0) == pytest.approx(0.1, 1e-3)


def test_defects_are_compared_with_the_masks_of_rejects():
    masks = [frame(1), frame(1, (30, 5)), None, frame(1), frame(0)]
    result = evaluate(INSPECTOR, frame(9), frames(200, 200, 200, 50, 200), masks=masks)
    assert (result.on_mask, result.n_masked) == (0.5, 2)


@pytest.mark.parametrize(
    ("good", "masks", "cause"),
    [
        ([], None, "good is empty"),
        ([frame(9), patchy(9, 9, 3)], None, "good image 1: .* colour"),
        (frame(9), [None], "too few masks"),
        (frame(9), [None] * 3, "too many masks"),
        (frame(9), [None, frame(1).T], "bad image 1: the mask"),
    ],
)
def test_bad_arguments_are_named(good, masks, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(INSPECTOR, good, frames(200, 200), masks=masks)


def test_the_page_leads_with_the_mistakes(tmp_path):
    evaluate(INSPECTOR, frames(9, 120), frames(150, 90, 250, 30)).save_html(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert re.findall(r">([\w ]+)</mark> (\w+ image \d)", page) == [
        ("miss", "bad image 3"),
        ("miss", "bad image 1"),
        ("false reject", "good image 1"),
        ("caught", "bad image 2"),
        ("caught", "bad image 0"),
    ]
    assert page.count('src="data:image/') == page.count("src=") == 5


@pytest.mark.parametrize("shape", [(1, 1), (31, 47), (31, 47, 3)])
def test_hard_frames_are_like_their_image(shape):
    kinds, hard = zip(*hard_frames(patchy(*shape)), strict=True)
    assert {*kinds} == {"blank", "wrong", "flooded"}
    assert all(f.shape == shape and f.dtype == np.uint8 and f.flags.c_contiguous for f in hard)
