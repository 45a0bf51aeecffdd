import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import fastseg
from benchmarks import levels, packs
from benchmarks.scans import DATA
from tests.support import needs_data, noise


def test_objects_are_learnt_and_measured(part_inspector, pack, good_pack):
    report = part_inspector.inspect(good_pack)
    assert report.passed
    assert_allclose(
        [item.centroid for item in report.objects], pack.centres + np.divide(pack.shape, 2), atol=2
    )
    assert_allclose([item.size for item in report.objects], np.pi * 13**2 + 20 * 26, rtol=0.03)
    assert_allclose([item.colour for item in report.objects], pack.colours[[0] * 6], rtol=0.05)
    assert len(json.loads(report.to_json())["objects"]) == part_inspector.n_objects == 6
    assert (part_inspector.draw(good_pack) != good_pack).any(axis=2).sum() > 6 * 700


def test_measurements_agree_with_plain_counting():
    y, x = np.mgrid[:90, :120]
    body = ((y - 44) / 20) ** 2 + ((x - 0.3 * y - 45) / 35) ** 2 < 1
    image = np.where(body, 200, 30).astype(np.uint8)
    (item,), pixels = fastseg.fit_part_inspector(image).inspect(image).objects, np.argwhere(body)
    assert (item.size, item.bbox) == (len(pixels), (*pixels.min(axis=0), *pixels.max(axis=0) + 1))
    assert_allclose(item.centroid, pixels.mean(axis=0), atol=1e-3)
    assert_allclose(
        [item.width, item.length], 4 * np.linalg.eigvalsh(np.cov(pixels.T)) ** 0.5, rtol=0.01
    )


@pytest.mark.parametrize("flaw", [None, *packs.FLAWS])
def test_each_flaw_is_named_and_located(part_inspector, pack, flaw):
    rng = np.random.default_rng(2)
    for _ in range(4):
        shot = packs.shoot(pack, rng, flaw)
        report = part_inspector.inspect(shot.image)
        assert [defect.kind for defect in report.defects] == [flaw] * bool(flaw)
        assert report.passed == (report.score <= 1) == (flaw is None)
        assert flaw is None or packs.located(pack, shot, report)


def test_objects_of_the_wrong_size_or_colour(part_inspector, pack):
    rng = np.random.default_rng(0)
    for change in ({"radius": 16}, {"radius": 10.5}, {"colours": pack.colours * (1, 0.85, 0.7)}):
        assert not part_inspector.inspect(packs.shoot(pack._replace(**change), rng).image).passed


def test_empty_frames_and_other_products_are_rejects(part_inspector, good_pack, good_sheets):
    for image in (
        good_pack * 0,
        good_pack * 0 + 220,
        noise(*good_pack.shape),
        good_sheets[0],
        good_pack[:1, :1],
    ):
        report = part_inspector.inspect(image)
        assert not report.passed
        assert "another product" in report.reasons[0]
    with pytest.raises(ValueError, match="no objects"):
        fastseg.fit_part_inspector(good_pack * 0)


@pytest.mark.parametrize("blur", [0, 0.7])
def test_a_one_pixel_crack_in_a_disc(blur):
    inspector = fastseg.fit_part_inspector(levels.cracked_disc(0, blur=blur).image)
    assert inspector.inspect(levels.cracked_disc(0, blur=blur, seed=1).image).passed
    assert inspector.inspect(levels.cracked_disc(1, blur=blur, seed=1).image).reasons == (
        "1 cracked",
    )


def test_the_papers_tiny_blister():
    sample, rng = levels.blister(), np.random.default_rng(0)

    def shot(labels):
        return (
            ndimage.gaussian_filter(sample.levels[labels] * 1.0, 0.6)
            + rng.normal(0, 3, labels.shape)
        ).astype(np.uint8)

    whole = np.where(sample.detail, 2, sample.labels)
    inspector = fastseg.fit_part_inspector(shot(whole))
    assert inspector.n_objects == 10
    assert inspector.inspect(shot(whole)).passed
    assert inspector.inspect(shot(sample.labels)).reasons == ("1 damaged",)


def test_a_washer_is_an_object_but_glare_around_a_pocket_is_not():
    y, x = np.mgrid[:70, :70] - 35
    radius = np.hypot(y, x)
    washer = np.where((radius > 19) & (radius < 28), 200, 30).astype(np.uint8)
    assert fastseg.fit_part_inspector(washer).sizes[0] == (washer == 200).sum()
    rings = [radius < 12, radius < 22, (radius < 31) & (np.abs(x) > np.abs(y))]
    pack = np.tile(np.select(rings, [220, 50, 225], 120).astype(np.uint8), (2, 3))
    assert_allclose(fastseg.fit_part_inspector(pack).sizes, [rings[0].sum()] * 6, rtol=0.05)


@needs_data
def test_a_high_sensitivity_changes_nothing_that_is_learnt():
    good = fastseg.read_image(DATA / "blister" / "capsules_intact.jpg")
    keen, usual = (fastseg.fit_part_inspector(good, sensitivity=s) for s in (10, 1))
    assert keen.sensitivity == 10
    assert_allclose(keen.colour_limits, usual.colour_limits)


def test_named_classes_masks_and_several_goods(pack, good_pack):
    segmenter, rng = fastseg.fit_segmenter(good_pack, 4), np.random.default_rng(0)
    assert (
        fastseg.fit_part_inspector(good_pack, segmenter=segmenter, object_classes=[4]).n_objects
        == 6
    )
    left = np.broadcast_to(np.arange(pack.shape[1]) < pack.shape[1] / 2, pack.shape)
    half = fastseg.fit_part_inspector(good_pack, mask=left)
    assert half.n_objects == 3
    assert half.inspect(good_pack).passed
    goods = [good_pack, packs.shoot(pack, rng).image]
    for flaw in ("missing", "cracked"):
        with pytest.warns(UserWarning, match="image 2 looks flawed"):
            inspector = fastseg.fit_part_inspector([*goods, packs.shoot(pack, rng, flaw).image])
        assert not inspector.inspect(packs.shoot(pack, rng, flaw).image).passed
    with pytest.warns(UserWarning, match="one object in good image 0"):
        inspector = fastseg.fit_part_inspector(packs.shoot(pack, rng, "cracked", steady=True).image)
    assert not inspector.inspect(packs.shoot(pack, rng, "cracked").image).passed


@needs_data
@pytest.mark.parametrize(
    ("good", "other", "columns", "kind", "pockets"),
    [
        (
            "oblong_intact.png",
            "oblong_missing.png",
            2,
            "missing",
            {(3, 2), (4, 1), (4, 2), (5, 1), (5, 2)},
        ),
        ("oblong_intact.png", "oblong_broken.png", 2, "damaged", {(5, 1)}),
        ("oblong_intact.png", "oblong_stained.png", 2, "stained", {(1, 2)}),
        ("capsules_intact.jpg", "capsules_missing_1.jpg", 3, "missing", {(4, 1)}),
        ("capsules_intact.jpg", "capsules_missing_2.jpg", 3, "missing", {(4, 1), (4, 3)}),
    ],
)
def test_real_packs(good, other, columns, kind, pockets):
    good, other = (fastseg.read_image(DATA / "blister" / name) for name in (good, other))
    inspector = fastseg.fit_part_inspector(good)
    report = inspector.inspect(other)
    faulty = set(range(inspector.n_objects)) - {
        item.index for item in report.objects if item.passed
    }
    assert {(k // columns + 1, k % columns + 1) for k in faulty} == pockets
    assert [defect.kind for defect in report.defects] == [kind] * len(pockets)
    turned = ndimage.rotate(good * 0.87, 10, order=1, mode="nearest")
    assert inspector.inspect((turned + noise(*turned.shape, high=9)).astype(np.uint8)).passed
