import numpy as np
import pytest

import fastseg
from benchmarks import packs
from fastseg.core import workers
from fastseg.display import samples
from tests.support import patchy


@pytest.fixture
def eager_threads(monkeypatch):
    """Share out even the smallest job, so that small tests cross band seams."""
    monkeypatch.setattr(workers, "MIN_SHARE_NS", 1)


@pytest.fixture(scope="session")
def sheet():
    return samples.printed_sheet()


@pytest.fixture(scope="session")
def good_sheets(sheet):
    return [samples.photograph(sheet, seed) for seed in range(5)]


@pytest.fixture(scope="session")
def print_inspector(good_sheets):
    return fastseg.fit_print_inspector(good_sheets)


@pytest.fixture(scope="session")
def pack():
    centres = (np.argwhere(np.ones((3, 2))) - (1, 0.5)) * (44, 66)
    colours = np.full((2, 3), (225, 222, 215))
    return packs.Product((260, 230), centres, 10, 13, colours, 120, 70, 25, False)


@pytest.fixture(scope="session")
def good_pack(pack):
    return packs.shoot(pack, np.random.default_rng(0), steady=True).image


@pytest.fixture(scope="session")
def part_inspector(good_pack):
    return fastseg.fit_part_inspector(good_pack)


@pytest.fixture(scope="session")
def surface_inspector():
    return fastseg.fit_surface_inspector(samples.cloth(seed) for seed in range(5))


@pytest.fixture(scope="session")
def cases(sheet, print_inspector, pack, part_inspector, surface_inspector):
    """One model of every kind, some with unusual options, each with an image for it."""
    grey, colour = patchy(131, 157), patchy(131, 157, 3)
    unusual = {"window": 5, "statistic": "mean", "reject": True, "weighted": False}
    return {
        "paper": (fastseg.AreaClassifier((20, 60.5, 3000, 9000), (60, 120)), colour),
        "wide": (fastseg.AreaClassifier((300, 700, 1500, 2500), (10, 80), scale=2), grey),
        "widest": (fastseg.AreaClassifier((300, 700, 1500, 2500), (10, 80), scale=4), colour),
        "grey": (fastseg.fit_segmenter(grey), grey),
        "colour": (fastseg.fit_segmenter(colour[:60], 4, **unusual), colour),
        "print": (print_inspector, samples.photograph(samples.with_flaws(sheet), 9)),
        "part": (part_inspector, packs.shoot(pack, np.random.default_rng(1), "stained").image),
        "surface": (surface_inspector, samples.cloth(9, flawed=True)),
    }
