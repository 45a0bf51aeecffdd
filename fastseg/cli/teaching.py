"""The commands that make a model: tune, paint and teach."""

import argparse
import importlib.util
from typing import Any

import numpy as np

from fastseg import (
    Area,
    AreaClassifier,
    Segmenter,
    fit_part_inspector,
    fit_print_inspector,
    overlay,
    tune_classifier,
)
from fastseg.areas.references import read_reference
from fastseg.cli import batch
from fastseg.cli.output import PASS, complain, one_line
from fastseg.files.images import read_image, write_png
from fastseg.files.models import load_as


def tune(options: argparse.Namespace) -> int:
    if len(options.pairs) % 2:
        raise ValueError("give the files in pairs: IMAGE REFERENCE [IMAGE REFERENCE ...]")
    batch.check_outputs([options.output], options.pairs)
    images, references = [batch.read(path, options) for path in options.pairs[::2]], []
    for image, path in zip(images, options.pairs[1::2], strict=True):
        labels, stray = read_reference(path, image)
        references.append(labels)
        if stray:
            complain(f"{path}: {stray} pixels of stray colours count as unpainted", "warning")
    settings = {
        "method": options.method,
        "scale": options.scale,
        "rng": options.seed,
        "paper": options.paper,
    }
    tuning = tune_classifier(images, references, workers=options.workers, **settings)
    tuning.classifier.save(options.output)
    print(one_line(f"{options.output}: match {tuning.match:.2f}%, {tuning.classifier}"))
    print(f"{'held-out strokes':<18}" + "".join(f"{area.name.title():>13}" for area in Area))
    for area, counts in zip(Area, tuning.confusion, strict=True):
        row = (
            "  unpainted: its breakpoints stay near the preset"
            if area in tuning.unpainted
            else "".join(f"{n:13}" for n in counts)
        )
        print(f"{area.name.title():<18}{row}")
    return PASS


def paint(options: argparse.Namespace) -> int:
    if importlib.util.find_spec("napari") is None:
        raise ValueError(
            'the painter needs napari: run pip install ".[paint]" in the fastseg folder'
        )
    from fastseg.display import painter

    reference = options.reference or options.image.with_name(f"{options.image.stem}_areas.png")
    model = options.output or options.image.with_name(f"{options.image.stem}_areas.json")
    batch.check_outputs([reference, model], [options.image])
    painter.paint(batch.read(options.image, options), reference, model)
    return PASS


def _lesson(options: argparse.Namespace) -> tuple[list[np.ndarray], dict[str, Any]]:
    """The good images, and the settings that both inspectors take."""
    files = batch.image_files(options.goods)
    batch.check_outputs([options.output, options.picture], [*files, options.mask, options.model])
    goods = [batch.read(file, options) for file in files]
    for number, file in enumerate(files):
        print(one_line(f"good image {number}: {file}"))
    mask = (
        np.atleast_3d(read_image(options.mask, bit_depth=16)).max(axis=2) if options.mask else None
    )
    # Half the brightest value, so that 0/1 masks and JPEG's ringing both come out right.
    return goods, {
        "mask": None if mask is None else mask > mask.max() // 2,
        "sensitivity": options.sensitivity,
    }


def teach_print(options: argparse.Namespace) -> int:
    goods, settings = _lesson(options)
    classifier = load_as(options.model, AreaClassifier) if options.model else None
    by_area: dict[str, Any] = {
        "tolerances": dict(options.tolerance),
        "min_sizes": dict(options.min_size),
    }
    inspector = fit_print_inspector(goods, classifier=classifier, **by_area, **settings)
    inspector.save(options.output)
    if options.picture:
        write_png(options.picture, overlay(inspector.golden, inspector.areas))
    used = len(goods) - len(inspector.suspects)
    print(one_line(f"{options.output}: taught on {used} of {len(goods)} images"))
    return PASS


def teach_parts(options: argparse.Namespace) -> int:
    goods, settings = _lesson(options)
    segmenter = load_as(options.model, Segmenter) if options.model else None
    inspector = fit_part_inspector(
        goods, segmenter=segmenter, object_classes=options.objects, **settings
    )
    inspector.save(options.output)
    if options.picture:
        write_png(options.picture, inspector.draw(goods[0]))
    classes = f"classes {list(inspector.object_classes)} of {inspector.segmenter.n_classes}"
    print(one_line(f"{options.output}: {inspector.n_objects} objects, in {classes}"))
    return PASS
