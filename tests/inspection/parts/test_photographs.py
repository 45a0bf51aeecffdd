"""Real photographs, under default settings."""

import numpy as np
import pytest
from scipy import ndimage

import fastseg
from benchmarks import real_parts
from benchmarks.real_parts import boxed, read, read_all
from tests.support import needs_data, noise

pytestmark = needs_data


@pytest.mark.parametrize("good", ["oblong_intact.png", "capsules_intact.jpg"])
def test_faulty_pockets_are_named_exactly(good):
    inspector = fastseg.fit_part_inspector(image := read(f"blister/{good}"))
    for _, other, columns, kind, pockets in (case for case in real_parts.PACKS if case[0] == good):
        report = inspector.inspect(read(f"blister/{other}"))
        assert real_parts.faulty_pockets(inspector, report, columns) == pockets
        assert report.reasons == (f"{len(pockets)} {kind}",)
    turned = ndimage.rotate(image * 0.87, 10, order=1, mode="nearest")
    assert inspector.inspect((turned + noise(*turned.shape, high=9)).astype(np.uint8)).passed


def test_a_chipped_bevel():
    inspector = fastseg.fit_part_inspector(read("products/tablets/train/good/00.png"))
    assert inspector.inspect(read("products/tablets/test/good/30.png"))
    chipped = read("products/tablets/test/bad/20.png")
    assert boxed(inspector.inspect(chipped), real_parts.chip_of(chipped), 20)


def test_misshapen_capsules():
    inspector = fastseg.fit_part_inspector(read("parts/capsules/good.png"))
    assert not any(map(inspector.inspect, read_all("parts/capsules/flaw*")))


@pytest.mark.parametrize(("good", "flawed", "place"), real_parts.RINGS)
def test_breaks_and_tears_in_rings(good, flawed, place):
    inspector = fastseg.fit_part_inspector(read(f"parts/rings/{good}.jpg"))
    assert boxed(inspector.inspect(read(f"parts/rings/{flawed}.jpg")), place)


def test_backlit_rods_are_counted():
    inspector = fastseg.fit_part_inspector(read("parts/rods/00.png"))
    assert inspector.n_objects == 3
    for name, count in real_parts.RODS.items():
        assert len(inspector.inspect_each(read(f"parts/rods/{name}.png"))) == count


@pytest.mark.parametrize(("taught", "other"), [("round_6", "round_7"), ("square_2", "square_3")])
def test_whole_and_broken_biscuits(taught, other):
    assert all(real_parts.biscuit_verdicts(real_parts.biscuit_inspector(taught), other))


def test_a_glinting_pack_at_any_angle():
    frames = read_all("parts/silver_pack/*")
    inspector = fastseg.fit_part_inspector(frames[2:5], max_angle=180)
    for frame in (frames[0], frames[1], frames[6]):
        assert [item.passed for item in inspector.inspect(frame).objects] == [True] * 8


def test_two_packs_get_a_verdict_each():
    both = read("parts/two_packs.png")
    inspector = fastseg.fit_part_inspector(both[40:340, 440:710])
    assert [*map(bool, inspector.inspect_each(both))] == [False, True]
    assert not inspector.inspect(both)
