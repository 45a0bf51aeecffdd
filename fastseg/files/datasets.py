"""Folders of images, and sets of good and flawed ones for evaluating an inspector."""

import stat
from pathlib import Path
from typing import NamedTuple

from PIL import Image

# What Windows, macOS, Linux and network drives leave in folders without hiding it everywhere.
_SYSTEM_NAMES = {
    "$recycle.bin",
    "@eadir",
    "__macosx",
    "desktop.ini",
    "ehthumbs.db",
    "icon\r",
    "lost+found",
    "system volume information",
    "thumbs.db",
}
_HIDDEN_ON_WINDOWS = stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM


class Dataset(NamedTuple):
    """The files of good and of flawed products, and for each flawed one its mask, if any."""

    good: list[Path]
    bad: list[Path]
    masks: list[Path | None]


def _is_hidden(path: Path) -> bool:
    if path.name.startswith(".") or path.name.casefold() in _SYSTEM_NAMES:
        return True
    try:
        return bool(getattr(path.lstat(), "st_file_attributes", 0) & _HIDDEN_ON_WINDOWS)
    except OSError:  # reading it will say why
        return False


def entries(folder: Path) -> list[Path]:
    """All that lies directly in a folder, by name, apart from hidden and system files."""
    return sorted(path for path in folder.iterdir() if not _is_hidden(path))


def named_like_an_image(path: Path) -> bool:
    return path.suffix.lower() in Image.registered_extensions()


def _files_below(folder: Path) -> list[Path]:
    files = []
    for path in entries(folder):
        files += _files_below(path) if path.is_dir() and not path.is_symlink() else [path]
    return files


def find_dataset(folder: Path) -> Dataset:
    """List `good/` and the folders of flawed images beside it, in `folder` or in its `test/`.

    As in MVTec AD, the mask of `KIND/NAME.EXT` is `ground_truth/KIND/NAME_mask.EXT`.
    """
    tests = folder / "test" if (folder / "test/good").is_dir() else folder
    kinds = {path.name: path for path in entries(tests) if path.is_dir()}
    if "good" not in kinds:
        raise ValueError(f"{folder} has no good/ or test/good/: sort images into good/ and bad/")
    # Only under test/ is every other folder sure to hold flawed images.
    in_test = tests.resolve().name == "test"
    flawed = [path for name, path in kinds.items() if name == "bad" or in_test]
    flawed = [path for path in flawed if path.name not in ("good", "ground_truth")]
    good, bad = _files_below(kinds["good"]), [f for path in flawed for f in _files_below(path)]
    if not good or not bad:
        empty = tests / ("bad" if good else "good")
        raise ValueError(f"{empty} holds no images: both good and flawed ones are needed")
    truth = kinds.get("ground_truth", tests.resolve().parent / "ground_truth" if in_test else None)
    masks = _masks(truth) if truth and truth.is_dir() else {}
    return Dataset(good, bad, [masks.get(file.relative_to(tests).with_suffix("")) for file in bad])


def _masks(truth: Path) -> dict[Path, Path]:
    """Each mask, by the KIND/NAME of its image."""
    return {
        file.relative_to(truth).with_name(file.stem.removesuffix("_mask")): file
        for file in _files_below(truth)
    }
