"""`fastseg inspect`: pass or reject images."""

import argparse
from pathlib import Path

import numpy as np

from fastseg import Inspector, Report, overlay
from fastseg.cli import arguments, batch, verdicts
from fastseg.cli.arguments import Commands
from fastseg.cli.batch import Outcome, Result
from fastseg.core.frames import as_frame
from fastseg.display.gallery import Gallery
from fastseg.display.page import Figure, save_page
from fastseg.evaluation.results import time_figure
from fastseg.evaluation.timing import timed
from fastseg.evaluation.trial import heading
from fastseg.files.images import write_png
from fastseg.inspection.reasons import Cause, Reason
from fastseg.inspection.report import unjudged

_EMPTY_FRAME = unjudged(Reason(Cause.NOT_FOUND, "no product was found"))


def declare(commands: Commands) -> None:
    parser = arguments.command(commands, "inspect", run, "pass or reject images")
    verdicts.add_model(parser)
    arguments.add_batch(parser)
    verdicts.add_judging(parser)
    parser.add_argument("--each", action="store_true", help="give every product in view a verdict")


class _Page:
    """Gathers what `--html` shows."""

    def __init__(self, inspector: Inspector) -> None:
        self._inspector, self._gallery = inspector, Gallery(inspector.good_image)
        self._scores: list[float] = []
        self._milliseconds: list[float] = []
        self._errors = 0

    def add(self, image: np.ndarray, reports: dict[str, Report], ms: float) -> None:
        self._scores += [report.score for report in reports.values()]
        self._milliseconds.append(ms)
        for name, report in reports.items():
            if not report.passed:
                self._gallery.add((-report.score,), name, "reject", as_frame(image), report)

    def add_error(self, file: Path, message: str) -> None:
        self._errors += 1
        self._gallery.add_error(str(file), message)

    def save(self, path: Path, provenance: str, n_files: int) -> None:
        every = np.array(self._scores)
        scores = {"Passed": every[every <= 1], "Rejected": every[every > 1]}
        seen = len(self._milliseconds) + self._errors
        figures = [
            Figure("Files", f"{seen:,}", f"of {n_files:,}: stopped early" * (seen < n_files))
        ]
        for name, some in scores.items():
            figures.append(Figure(name, f"{len(some):,}", f"{len(some) / max(len(every), 1):.1%}"))
        figures.append(Figure("Errors", f"{self._errors:,}"))
        figures += [time_figure(np.array(self._milliseconds))] if self._milliseconds else []
        about = provenance, heading(self._inspector)
        save_page(path, "Inspection", about, figures, scores, self._gallery)


def _each_judged(image: np.ndarray, reports: tuple[Report, ...], ms: float) -> Outcome:
    """A record for each product, counting from 1. An empty frame is a reject, as product 0."""
    results = []
    for number, report in enumerate(reports or [_EMPTY_FRAME], bool(reports)):
        fields = {"product": number, "products": len(reports)} | report.to_dict() | {"ms": ms}
        which = f"product {number} of {len(reports)}: " if reports else ""
        results.append(Result(fields, which + verdicts.summary(report)))
    return Outcome(results, {"overlay": lambda path: write_png(path, overlay(image, reports))})


def run(options: argparse.Namespace) -> int:
    inspector = verdicts.load_inspector(options)
    files = batch.files_of(options, options.model, options.html)
    images = batch.Batch(files, options, verdicts.PICTURES, model=options.model, page=options.html)
    page = _Page(inspector) if options.html else None
    heat_map, workers = bool(page), options.workers

    def job(file: Path, image: np.ndarray) -> Outcome:
        if options.each:
            reports, ms = timed(
                lambda: inspector.inspect_each(image, heat_map=heat_map, workers=workers)
            )
            outcome = _each_judged(image, reports, ms)
            named = {f"{file}, product {k}": report for k, report in enumerate(reports, 1)}
        else:
            report, ms = timed(lambda: inspector.inspect(image, heat_map=heat_map, workers=workers))
            outcome, named = verdicts.judged(image, report, ms), {str(file): report}
        if page is None:
            return outcome
        shown = named or {str(file): _EMPTY_FRAME}
        return outcome._replace(afterwards=lambda: page.add(image, shown, ms))

    try:
        return images.run(job, on_error=page.add_error if page else None)
    finally:  # after Ctrl-C too, what was done is shown
        if page:
            page.save(options.html, verdicts.provenance(options.model, images.stamp), len(files))
