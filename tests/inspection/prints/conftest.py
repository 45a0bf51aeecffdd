import functools

import numpy as np
import pytest

import fastseg
from benchmarks import label


@pytest.fixture(scope="session")
def printed():
    """A part of the medicine label with small black text, magenta text and a cyan tint."""

    @functools.cache
    def plates(**content):
        return label.plates(**content)[:, 160 * label.FINE : 376 * label.FINE, : 656 * label.FINE]

    def sheet(*, limit="8", **press):
        covers = plates(limit=limit)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(label, "HEIGHT", 216)
            patch.setattr(label, "WIDTH", 656)
            return label.printed(covers, **press)

    return functools.cache(sheet)


@pytest.fixture(scope="session")
def shoot():
    def photograph(sheet, seed, **pose):
        return label.photograph(sheet, seed, **{"shift": np.sin([seed, 2 * seed]) * 2} | pose)

    return photograph


@pytest.fixture(scope="session")
def labels(printed, shoot):
    return [shoot(printed(), seed) for seed in range(8)]


@pytest.fixture(scope="session")
def label_inspector(labels):
    return fastseg.fit_print_inspector(labels[:5])
