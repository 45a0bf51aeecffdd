"""Running a command over many files. Each is judged or reported, and no result is ever lost."""

import argparse
import contextlib
import json
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastseg.cli import output, paths, records
from fastseg.cli.records import Record

_AHEAD = 2  # files being decoded, and files being drawn, while one is computed


class Result(NamedTuple):
    """The fields of one record, and its line of text."""

    fields: Record
    summary: str


class Outcome(NamedTuple):
    """An image's results, a writer for each picture, and what else to draw once they are safe."""

    results: list[Result]
    pictures: dict[str, Callable[[Path], None]]
    afterwards: Callable[[], None] = lambda: None


Job = Callable[[Path, np.ndarray], Outcome]


class Batch:
    """One run over some files. Making it checks every output and clears an earlier run's.

    `kinds` names the job's pictures. `model` is the file that records carry a hash of, and `page`
    a further output, which the caller writes.
    """

    def __init__(
        self,
        files: Sequence[Path],
        options: argparse.Namespace,
        kinds: Sequence[str],
        *,
        model: Path | None = None,
        page: Path | None = None,
        kept: Sequence[Path | None] = (),
    ) -> None:
        self.status = output.PASS
        self._files, self._options = files, options
        self.stamp = {"model": records.model_hash(model)} if model else {}
        outputs = options.jsonl, options.csv, page
        paths.check_outputs(outputs, [*files, model, *kept])
        self._pictures: list[dict[str, Path]] = [{}] * len(files)
        if options.output:
            paths.check_folder(options.output)
            others = *outputs, model, *kept
            self._pictures = paths.picture_paths(files, options.output, kinds, others)
        for table in filter(None, (options.jsonl, options.csv)):
            table.write_bytes(b"")
        for stale in filter(None, (page, *(p for each in self._pictures for p in each.values()))):
            with contextlib.suppress(OSError):  # writing it will say what is wrong
                stale.unlink()
        self._unprinted: deque[tuple[list[str], list[Future[None]]]] = deque()
        self._sinks: list[records.RecordFile] = []
        self._bar = None

    def run(
        self, job: Job, *, on_error: Callable[[Path, str], None] | None = None, quiet: bool = False
    ) -> int:
        """Apply `job` to every image, and return the exit status. `quiet` prints only errors."""
        with contextlib.ExitStack() as stack:
            options = self._options
            for path, kind in ((options.jsonl, records.RecordFile), (options.csv, records.CsvFile)):
                if path:
                    self._sinks.append(stack.enter_context(contextlib.closing(kind(path))))
            if len(self._files) > 1 and sys.stderr.isatty():
                from tqdm import tqdm

                bar = tqdm(total=len(self._files), unit="image", leave=False)
                self._bar = stack.enter_context(bar)
            pool = stack.enter_context(ThreadPoolExecutor(_AHEAD))
            images = self._decoded(pool)
            for file, targets, image in zip(self._files, self._pictures, images, strict=True):
                try:
                    outcome = job(file, image.result())
                except Exception as error:  # whatever one file does, the rest are still judged
                    outcome = self._failure(file, error)
                    if on_error:
                        on_error(file, output.describe(error))
                lines = [self._record(file, result) for result in outcome.results]
                writes = [
                    pool.submit(outcome.pictures[k], targets[k])
                    for k in outcome.pictures
                    if targets
                ]
                self._unprinted.append(([] if quiet else lines, writes))
                self._print(waiting=_AHEAD if writes else 0)
                try:
                    outcome.afterwards()
                except Exception as error:
                    self._complain(f"{file}: {output.describe(error)}")
            self._print(waiting=0)
        return self.status

    def _decoded(self, pool: ThreadPoolExecutor) -> Iterator[Future[np.ndarray]]:
        waiting: deque[Future[np.ndarray]] = deque()
        for file in self._files:
            waiting.append(pool.submit(paths.read, file, self._options))
            if len(waiting) > _AHEAD:
                yield waiting.popleft()
        yield from waiting

    def _failure(self, file: Path, error: Exception) -> Outcome:
        message = output.describe(error)
        self._print(waiting=0)
        self._complain(message if str(file) in message else f"{file}: {message}")
        return Outcome([Result({"error": message}, "")], {})

    def _record(self, file: Path, result: Result) -> str:
        """Write a result to the record files, and return its line for the console."""
        record = {"file": str(file)} | result.fields | {"time": records.now()} | self.stamp
        for sink in self._sinks:
            sink.add(record)
        if not record.get("passed", True):
            self.status = max(self.status, output.REJECT)
        if self._options.json:
            return json.dumps(record)
        return result.summary and output.one_line(f"{file}: {result.summary}")

    def _print(self, waiting: int) -> None:
        """A line waits for its pictures, so that a program that reads it can open them."""
        while len(self._unprinted) > waiting:
            lines, writes = self._unprinted.popleft()
            failures = [error for write in writes if (error := write.exception())]
            with self._console():
                for line in filter(None, lines):
                    print(line, flush=True)
            for failure in failures:
                self._complain(failure)
            if self._bar:
                self._bar.update()

    def _complain(self, error: object) -> None:
        self.status = output.ERROR
        with self._console():
            output.complain(error)

    def _console(self) -> contextlib.AbstractContextManager[None]:
        return self._bar.external_write_mode() if self._bar else contextlib.nullcontext()


def files_of(options: argparse.Namespace, *own: Path | None) -> list[Path]:
    """The inputs of a command with the batch arguments. `own` are its other files."""
    return paths.input_files(options.images, (options.jsonl, options.csv, *own), options.output)
