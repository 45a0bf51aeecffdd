"""Packs and layouts."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import fastseg
from benchmarks import levels, packs
from tests.inspection.parts.drawing import ROW, discs
from tests.support import noise


@pytest.fixture(scope="module")
def row_inspector():
    return fastseg.fit_part_inspector(discs(*ROW))


def test_objects_are_learnt_and_measured(part_inspector, pack, good_pack):
    report = part_inspector.inspect(good_pack)
    assert report.passed
    assert_allclose(
        [item.centroid for item in report.objects], pack.centres + np.divide(pack.shape, 2), atol=2
    )
    assert_allclose([item.size for item in report.objects], np.pi * 13**2 + 20 * 26, rtol=0.03)
    assert_allclose(
        [(item.length, item.width) for item in report.objects], [(46, 26)] * 6, atol=0.6
    )
    assert_allclose([item.colour for item in report.objects], pack.colours[[0] * 6], rtol=0.05)
    assert len(json.loads(report.to_json())["objects"]) == part_inspector.n_objects == 6
    assert (part_inspector.draw(good_pack) != good_pack).any(axis=2).sum() > 6 * 700
    assert part_inspector.describe().startswith("6 objects, on a card")


@pytest.mark.parametrize("flaw", [None, *packs.FLAWS])
def test_each_flaw_is_named_located_and_hot(part_inspector, pack, flaw):
    rng, keen = np.random.default_rng(2), dataclasses.replace(part_inspector, sensitivity=1.7)
    for _ in range(3):
        shot = packs.shoot(pack, rng, flaw)
        report = part_inspector.inspect(shot.image, heat_map=True)
        assert [defect.kind for defect in report.defects] == [flaw] * bool(flaw)
        assert report.passed == (report.score <= 1) == (flaw is None)
        assert flaw is None or packs.located(pack, shot, report)
        assert report.heat_map.max() == pytest.approx(report.score, rel=1e-4)
        assert keen.inspect(shot.image).score == pytest.approx(1.7 * report.score)


def test_workers_change_nothing(eager_threads, part_inspector, pack):
    image = packs.shoot(pack, np.random.default_rng(3), "damaged").image
    assert part_inspector.inspect(image, workers=1) == part_inspector.inspect(image, workers=3)


def test_objects_of_the_wrong_size_or_colour(part_inspector, pack):
    rng = np.random.default_rng(0)
    for change in ({"radius": 16}, {"radius": 10.5}, {"colours": pack.colours * (1, 0.85, 0.7)}):
        assert not part_inspector.inspect(packs.shoot(pack._replace(**change), rng).image).passed


def test_empty_frames_and_other_products_are_rejects(part_inspector, good_pack, good_sheets):
    lone = fastseg.fit_part_inspector(discs(ROW[0]))
    for image in (
        good_pack * 0,
        good_pack * 0 + 220,
        noise(*good_pack.shape),
        good_sheets[0],
        good_pack[:1, :1],
    ):
        assert not part_inspector.inspect(image)
        assert not lone.inspect(image)
        assert not any(lone.inspect_each(image))
    with pytest.raises(ValueError, match="no objects"):
        fastseg.fit_part_inspector(good_pack * 0)


@pytest.mark.parametrize(
    "stray", [(200, 200, 20, 220, 20, 20), (200, 200, 60), (130, 300, 2.5, 0, 90, 0)]
)
def test_foreign_matter_of_any_colour_or_size(row_inspector, stray):
    (defect,) = row_inspector.inspect(discs(*ROW, stray)).defects
    assert defect.kind == "extra"
    assert_allclose(defect.centroid, stray[:2], atol=3)


def test_a_pink_tablet_among_white_ones(row_inspector):
    assert row_inspector.inspect(discs(*ROW[1:], (*ROW[0], 200, 180, 180))).reasons == (
        "1 stained",
    )


def test_two_tablets_in_one_place(row_inspector):
    assert row_inspector.inspect(discs(*ROW, (75, 135, 20))).reasons == ("1 extra",)


def test_small_objects_beside_large_ones_count():
    large, small = ([(y, 80 + 110 * k, r) for k in range(4)] for y, r in ((80, 36), (210, 17)))
    inspector = fastseg.fit_part_inspector(discs(*large, *small))
    assert inspector.inspect(discs(*large, *small[1:])).reasons == ("1 missing",)


def test_a_second_pack_is_not_ignored(part_inspector, pack, good_pack):
    flawed = packs.shoot(pack, np.random.default_rng(1), "missing", steady=True).image
    assert not part_inspector.inspect(np.hstack([good_pack, good_pack]))
    assert [*map(bool, part_inspector.inspect_each(np.hstack([good_pack, flawed])))] == [
        True,
        False,
    ]


def test_any_turn_within_the_limit(part_inspector, good_pack):
    turned = ndimage.rotate(good_pack, 70, order=1, mode="nearest")
    assert part_inspector.inspect(turned).reasons[0].code == "turned"
    assert fastseg.fit_part_inspector(good_pack, max_angle=180).inspect(turned)


def test_a_large_tray_may_turn_a_little():
    def tray(degrees):
        places = (np.add.outer(np.arange(16) - 7.5, 1j * (np.arange(24) - 11.5)) * 30).ravel()
        places = places * np.exp(1j * np.radians(degrees)) + 300 + 420j
        return discs(*((p.real, p.imag, 10) for p in places), shape=(600, 840))

    assert fastseg.fit_part_inspector(tray(0)).inspect(tray(1.5)).passed


def test_the_papers_tiny_blister():
    sample, rng = levels.blister(), np.random.default_rng(0)

    def shot(labels):
        blurred = ndimage.gaussian_filter(sample.levels[labels] * 1.0, 0.6)
        return (blurred + rng.normal(0, 3, labels.shape)).astype(np.uint8)

    whole = np.where(sample.detail, 2, sample.labels)
    inspector = fastseg.fit_part_inspector(shot(whole))
    assert inspector.n_objects == 10
    assert inspector.inspect(shot(whole)).passed
    assert inspector.inspect(shot(sample.labels)).reasons == ("1 damaged",)


def test_glare_around_a_pocket_is_no_object():
    y, x = np.mgrid[:70, :70] - 35
    radius = np.hypot(y, x)
    rings = [radius < 12, radius < 22, (radius < 31) & (np.abs(x) > np.abs(y))]
    pack = np.tile(np.select(rings, [220, 50, 225], 120).astype(np.uint8), (2, 3))
    assert_allclose(fastseg.fit_part_inspector(pack).sizes, [rings[0].sum()] * 6, rtol=0.05)


def test_named_classes_and_masks(pack, good_pack):
    segmenter = fastseg.fit_segmenter(good_pack, 4)
    assert (
        fastseg.fit_part_inspector(good_pack, segmenter=segmenter, object_classes=[4]).n_objects
        == 6
    )
    left = np.broadcast_to(np.arange(pack.shape[1]) < pack.shape[1] / 2, pack.shape)
    half = fastseg.fit_part_inspector(good_pack, mask=left)
    assert half.n_objects == 3
    assert half.inspect(good_pack).passed
    dabs = discs((60, 60, 3), (60, 200, 3))[..., 0] > 100
    assert fastseg.fit_part_inspector(discs(*ROW), mask=dabs).n_objects == 2


@pytest.mark.parametrize("flaw", ["missing", "cracked", "extra"])
def test_a_flawed_good_is_left_out(pack, good_pack, flaw):
    rng = np.random.default_rng(0)
    goods = [good_pack, packs.shoot(pack, rng).image, packs.shoot(pack, rng, flaw).image]
    with pytest.warns(UserWarning, match="image 2 looks flawed"):
        inspector = fastseg.fit_part_inspector(goods)
    assert inspector.suspects == (2,)
    assert not inspector.inspect(packs.shoot(pack, rng, flaw).image).passed


def test_a_flawed_object_in_the_first_good_is_not_learnt(pack):
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="one object in good image 0"):
        inspector = fastseg.fit_part_inspector(packs.shoot(pack, rng, "cracked", steady=True).image)
    assert not inspector.inspect(packs.shoot(pack, rng, "cracked").image).passed


@pytest.mark.parametrize(
    ("accepted", "elsewhere"),
    [
        ((50, 130, 3, 90, 90, 90), (72, 130, 3, 90, 90, 90)),  # specks
        ((41, 130, 4, 40, 40, 40), (79, 130, 4, 40, 40, 40)),  # nicks
        ((200, 100, 6, 0, 90, 0), (200, 300, 6, 0, 90, 0)),  # foreign matter
    ],
)
def test_accept_widens_only_one_place(row_inspector, accepted, elsewhere):
    assert not row_inspector.inspect(discs(*ROW, accepted))
    wider = row_inspector.accept(discs(*ROW, accepted))
    assert wider.widenings
    assert wider.inspect(discs(*ROW, accepted))
    assert wider.inspect(discs(*ROW))
    assert not wider.inspect(discs(*ROW, accepted, elsewhere))


def test_a_missing_object_is_never_accepted(row_inspector):
    with pytest.raises(ValueError, match="missing"):
        row_inspector.accept(discs(*ROW[:2], *ROW[3:]))


@pytest.mark.parametrize("version", [1, 2])
def test_saved_models_give_their_answers(version):
    folder = Path(__file__).parents[2] / "saved_models"
    inspector = fastseg.load(folder / f"part-inspector-{version}.json")
    good, flawed = (fastseg.read_image(folder / f"{name}.png") for name in ("good", "flawed"))
    assert inspector.n_objects == 4
    assert inspector.inspect(good)
    assert inspector.inspect(flawed).reasons == ("1 missing",)


def test_goods_that_mostly_disagree_are_refused(pack, good_pack):
    rng = np.random.default_rng(0)
    others = [packs.shoot(pack, rng, "missing").image for _ in range(3)]
    with pytest.raises(ValueError, match="3 of the 4 good images"):
        fastseg.fit_part_inspector([good_pack, *others])
