"""`fastseg evaluate`: measure an inspector on good and flawed images."""

import argparse
import json
from pathlib import Path

import numpy as np

from fastseg.cli import arguments, batch, records, verdicts
from fastseg.cli.arguments import Commands
from fastseg.cli.output import ERROR, PASS, complain
from fastseg.cli.paths import is_own_picture
from fastseg.evaluation.results import RATES
from fastseg.evaluation.trial import Trial
from fastseg.files.datasets import find_dataset
from fastseg.files.masks import read_mask


def share(text: str) -> float:
    value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    if not 0 <= value < 1:  # a bare 1 is more likely meant as 1%
        raise argparse.ArgumentTypeError(f"give a share such as 0.02 or 2%, not {text}")
    return value


def declare(commands: Commands) -> None:
    summary = "measure an inspector on good and flawed images"
    parser = arguments.command(commands, "evaluate", run, summary)
    verdicts.add_model(parser)
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="with good/ and bad/, or in MVTec's layout")
    add("--false-rejects", type=share, metavar="SHARE", help="find the sensitivity for, say, 2%%")
    verdicts.add_judging(parser)
    arguments.add_results(parser, "print the figures as JSON")


def run(options: argparse.Namespace) -> int:
    inspector, dataset = verdicts.load_inspector(options), find_dataset(options.folder)
    good, bad = (
        [f for f in files if not is_own_picture(f)] for files in (dataset.good, dataset.bad)
    )
    masks = dict(zip(dataset.bad, dataset.masks, strict=True))
    images = batch.Batch(
        good + bad,
        options,
        verdicts.PICTURES,
        model=options.model,
        page=options.html,
        kept=dataset.masks,
    )
    trial = Trial(inspector, pictures=bool(options.html), workers=options.workers)
    errors = []

    def job(file: Path, image: np.ndarray) -> batch.Outcome:
        mask = read_mask(path) if (path := masks.get(file)) else None
        name, flawed = str(file.relative_to(options.folder)), file in masks
        return verdicts.judged(
            image, *trial.add(name, image, flawed=flawed, mask=mask), flawed=flawed
        )

    def on_error(file: Path, message: str) -> None:
        errors.append(file)
        if trial.gallery:
            trial.gallery.add_error(str(file), message)

    images.run(job, on_error=on_error, quiet=True)
    about = [verdicts.provenance(options.model, images.stamp), f"Images from {options.folder}"]
    if errors:
        about.append(f"the figures leave out {len(errors)} of the files, which gave errors")
        complain(about[-1], "warning")
    evaluation = trial.evaluation(about)
    rates = RATES if options.false_rejects is None else (options.false_rejects,)
    if options.json:
        figures = evaluation.to_dict(rates) | {"n_errors": len(errors), "time": records.now()}
        print(json.dumps(figures | images.stamp))
    else:
        print(evaluation.describe(rates))
    if options.html:
        evaluation.save_html(options.html, rates)
    return ERROR if images.status == ERROR else PASS
