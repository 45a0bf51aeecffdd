"""Choosing a command's input files, and keeping its outputs from overwriting any of them."""

import argparse
import contextlib
import errno
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from fastseg.cli.output import complain, describe
from fastseg.files.atomic import check_replaceable
from fastseg.files.datasets import entries, named_like_an_image
from fastseg.files.images import SOFTWARE, opened, read_image

_PICTURE_ENDINGS = "_labels.png", "_overlay.png"


def _identity(path: Path) -> object:
    """What makes two paths one file, links and case-blind file systems included."""
    with contextlib.suppress(OSError):
        if (status := path.stat()).st_ino:  # some network drives give every file 0
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def _drawn_by_fastseg(path: Path) -> bool:
    with contextlib.suppress(OSError, ValueError), opened(path) as picture:
        return picture.info.get("Software") == SOFTWARE
    return False


def is_own_picture(path: Path) -> bool:
    """Whether a batch drew this file. A name alone could hide a camera's frame."""
    return path.name.endswith(_PICTURE_ENDINGS) and path.is_file() and _drawn_by_fastseg(path)


def is_aid(path: Path, inputs: Iterable[Path | None], picture: Path | None) -> bool:
    """Whether a file among the goods is another input, such as a mask, or last time's picture."""
    if _identity(path) in map(_identity, filter(None, inputs)):
        return True
    return bool(picture and _identity(path) == _identity(picture) and _drawn_by_fastseg(path))


def _holds_inputs(folder: Path, own: set[object]) -> bool:
    try:
        return any(_identity(p) not in own and not is_own_picture(p) for p in entries(folder))
    except OSError:
        return True


def input_files(
    named: Sequence[Path], own: Iterable[Path | None] = (), pictures: Path | None = None
) -> list[Path]:
    """The files named, and all that is in the folders named. Reading refuses what is no image.

    Left out are earlier runs' pictures, the folder for `pictures`, and the command's `own` models
    and result files. An image is never left out, so that no output can replace it.
    """
    skipped = {_identity(path) for path in own if path and not named_like_an_image(path)}
    skipped |= {_identity(path) for path in (*named, pictures) if path and path.is_dir()}
    files = []
    for path in named:
        if path.is_dir():
            inside = [p for p in entries(path) if _identity(p) not in skipped]
            inside = [p for p in inside if not p.is_dir() or _holds_inputs(p, skipped)]
            files += [p for p in inside if not is_own_picture(p)] or [path]
        elif not (
            pictures and is_own_picture(path) and _identity(path.parent) == _identity(pictures)
        ):
            files.append(path)
    if not files:
        raise ValueError("the only images named are this command's own pictures: name the frames")
    return files


def read(path: Path, options: argparse.Namespace) -> np.ndarray:
    if path.is_dir():
        if _holds_inputs(path, set()):
            raise ValueError(f"{path}: a folder inside a folder isn't read: name it too")
        raise ValueError(f"{path}: no images in this folder")
    if path.exists() and not path.is_file():  # opening a pipe would wait for ever
        raise ValueError(f"{path}: a pipe or device: name an ordinary file")
    return read_image(path, bit_depth=options.bit_depth)


def read_each(
    files: Iterable[Path], named: Sequence[Path], options: argparse.Namespace, used: list[Path]
) -> Iterator[np.ndarray]:
    """Images to learn from, one at a time, noting their files in `used`.

    Notes and the like that weren't `named` are passed over with a warning, but not damaged images.
    """
    for file in files:
        try:
            image = read(file, options)
        except ValueError as error:
            if file in named or named_like_an_image(file):
                raise
            complain(describe(error), "warning")
        else:
            used.append(file)
            yield image
    if not used:
        raise ValueError("there are no images to learn from: name image files, or their folder")


def check_folder(folder: Path) -> None:
    """Make a folder for outputs, and prove that it takes files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(f"can't write in {folder}: {error.strerror}: choose another") from error


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Fail before any work if an output can't be written, or would replace another file in use."""
    taken = {_identity(path) for path in inputs if path}
    for path in filter(None, outputs):
        if _identity(path) in taken:
            raise ValueError(
                f"{path} is already an input or output of this command: choose another"
            )
        check_replaceable(path)
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
        check_folder(path.resolve().parent)
        taken.add(_identity(path))


def picture_paths(
    files: Sequence[Path], folder: Path, kinds: Sequence[str], kept: Iterable[Path | None]
) -> list[dict[str, Path]]:
    """Where each file's pictures go: under its own stem, numbered if that would clash."""
    protected = {_identity(path) for path in (*files, *kept) if path}
    chosen, numbers, used = [], dict[str, int](), set()
    for file in files:
        while True:
            number = numbers[file.stem.casefold()] = numbers.get(file.stem.casefold(), 0) + 1
            stem = file.stem if number == 1 else f"{file.stem}-{number}"
            targets = {kind: folder / f"{stem}_{kind}.png" for kind in kinds}
            if stem.casefold() not in used and protected.isdisjoint(
                map(_identity, targets.values())
            ):
                break
        used.add(stem.casefold())
        chosen.append(targets)
    return chosen
