"""Real products in MVTec's folder layout, and the figures that compare inspectors on them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.scans import DATA
from fastseg import read_image
from fastseg.evaluation.statistics import auroc

FOLDER = DATA / "products"


class Product(NamedTuple):
    """`masks` has an entry for each of `bad`: where its flaws lie, or None if that isn't known."""

    name: str
    taught: list[np.ndarray]
    good: list[np.ndarray]
    bad: list[np.ndarray]
    masks: list[np.ndarray | None]


def product(name: str, folder: Path = FOLDER) -> Product:
    """Every folder of `test` but `good` holds flawed images."""
    root = folder / name
    tests = sorted(root.glob("test/*/*"))
    good, bad = ([f for f in tests if (f.parent.name == "good") == kind] for kind in (True, False))
    masks = (root / "ground_truth" / f.parent.name / f"{f.stem}_mask.png" for f in bad)
    images = ([*map(read_image, files)] for files in (sorted(root.glob("train/good/*")), good, bad))
    return Product(name, *images, [flaw_mask(f) if f.exists() else None for f in masks])


def products(names: Sequence[str] = (), folder: Path = FOLDER) -> Iterator[Product]:
    """The named products, or all. Each is read only when its turn comes."""
    for name in names or sorted(f.name for f in folder.iterdir() if f.is_dir()):
        yield product(name, folder)


def flaw_mask(path: Path) -> np.ndarray:
    levels = np.atleast_3d(read_image(path)).max(axis=2)
    return levels > levels.max() // 2


def figures(good: Sequence[float], bad: Sequence[float]) -> tuple[float, float, float]:
    """AUROC, and the shares of good and of flawed images whose score is above 1."""
    return auroc(good, bad), float(np.mean(np.greater(good, 1))), float(np.mean(np.greater(bad, 1)))
