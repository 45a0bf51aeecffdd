"""Running a command over many files, without ever overwriting one of them."""

import argparse
import contextlib
import json
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastseg.cli import output
from fastseg.files.atomic import check_replaceable
from fastseg.files.images import SUFFIXES, read_image
from fastseg.jit.compiler import Kernel

_AHEAD = 2  # files being decoded, and files being written, while one is computed


class Outcome(NamedTuple):
    """One image's fields for the result files, its line of text, and a writer for each picture."""

    fields: dict[str, Any]
    summary: str
    pictures: dict[str, Callable[[Path], None]]


def image_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the images directly inside the folders named."""
    files = []
    for path in paths:
        inside = sorted(path.iterdir()) if path.is_dir() else []
        images = [p for p in inside if p.suffix.lower() in SUFFIXES and not p.name.startswith(".")]
        files += images or [path]  # an empty folder then fails like any unreadable file
    return files


def read(path: Path, options: argparse.Namespace) -> np.ndarray:
    if path.is_dir():
        raise ValueError(f"{path}: no images in this folder")
    return read_image(path, bit_depth=options.bit_depth)


def _identity(path: Path) -> object:
    """What makes two paths one file, links and case-blind file systems included."""
    with contextlib.suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return os.path.realpath(path)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Fail before any work if an output would replace an input or another output."""
    taken = {_identity(path) for path in inputs if path}
    for path in filter(None, outputs):
        if _identity(path) in taken:
            raise ValueError(
                f"{path} is already an input or output of this command: choose another"
            )
        check_replaceable(path)
        taken.add(_identity(path))
        path.parent.mkdir(parents=True, exist_ok=True)


def _picture_stems(
    files: Sequence[Path], folder: Path, kinds: Sequence[str], kept: list[Any]
) -> list[str]:
    """A stem for each file's pictures: its own, numbered if that would clash."""
    protected = {_identity(path) for path in (*files, *kept) if path}
    stems, numbers, used = [], dict[str, int](), set()
    for file in files:
        while True:
            number = numbers[file.stem.casefold()] = numbers.get(file.stem.casefold(), 0) + 1
            stem = file.stem if number == 1 else f"{file.stem}-{number}"
            targets = {_identity(folder / f"{stem}_{kind}.png") for kind in kinds}
            if stem.casefold() not in used and not targets & protected:
                break
        used.add(stem.casefold())
        stems.append(stem)
    return stems


def _decoded(
    files: Sequence[Path], options: argparse.Namespace, pool: ThreadPoolExecutor
) -> Iterator[Future[np.ndarray]]:
    waiting: deque[Future[np.ndarray]] = deque()
    for file in files:
        waiting.append(pool.submit(read, file, options))
        if len(waiting) > _AHEAD:
            yield waiting.popleft()
    yield from waiting


class _Results:
    """Prints each file's result in order, once its pictures are safely written."""

    def __init__(self, total: int, as_json: bool) -> None:
        self.records: list[dict[str, Any]] = []
        self.status, self._as_json, self._bar = output.PASS, as_json, None
        if total > 1 and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(total=total, unit="image", leave=False)

    def add(self, file: Path, outcome: Outcome | Exception, writes: list[Future[None]]) -> None:
        failure = next(filter(None, (write.exception() for write in writes)), outcome)
        with self._bar.external_write_mode() if self._bar else contextlib.nullcontext():
            if isinstance(failure, Outcome):
                record = {"file": str(file)} | failure.fields
                self.status = max(
                    self.status, output.PASS if record.get("passed", True) else output.REJECT
                )
                line = output.one_line(f"{file}: {failure.summary}")
            else:
                message, line = output.describe(failure), ""
                record, self.status = {"file": str(file), "error": message}, output.ERROR
                output.complain(message if str(file) in message else f"{file}: {message}")
            if self._as_json or line:
                print(json.dumps(record) if self._as_json else line, flush=True)
        self.records.append(record)
        if self._bar:
            self._bar.update()

    def close(self) -> None:
        if self._bar:
            self._bar.close()


def run(
    options: argparse.Namespace,
    job: Callable[[np.ndarray], Outcome],
    kinds: Sequence[str],
    others: Sequence[Path | None] = (),
) -> int:
    """Apply `job` to every image. `kinds` names its pictures; `others` are files to keep safe."""
    files, folder = image_files(options.images), options.output
    check_outputs([options.jsonl, options.csv], [*files, *others])
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    stems = _picture_stems(files, folder or Path(), kinds, [*others, options.jsonl, options.csv])
    results, unreported = _Results(len(files), options.json), deque[Any]()
    try:
        with ThreadPoolExecutor(_AHEAD) as pool:
            for file, stem, image in zip(files, stems, _decoded(files, options, pool), strict=True):
                try:
                    outcome = job(image.result())
                    pictures = outcome.pictures.items() if folder else ()
                    writes = [
                        pool.submit(write, folder / f"{stem}_{kind}.png")
                        for kind, write in pictures
                    ]
                    unreported.append((file, outcome, writes))
                except (OSError, ValueError, MemoryError) as error:
                    unreported.append((file, error, []))
                if len(unreported) > _AHEAD:
                    results.add(*unreported.popleft())
            while unreported:
                results.add(*unreported.popleft())
    finally:  # after Ctrl-C too, what was done is kept
        results.close()
        for path, save in (
            (options.jsonl, output.write_json_lines),
            (options.csv, output.write_csv),
        ):
            if path and results.records:
                save(path, results.records)
    return results.status


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    """A result, and the milliseconds that it took, not counting the loading of kernels."""
    loading, start = Kernel.loading_seconds, time.perf_counter()
    result = function()
    return result, round(
        1e3 * (time.perf_counter() - start - (Kernel.loading_seconds - loading)), 3
    )
