"""The print inspector's verdicts on simulated press runs, circuit boards and bottles.

python -m scripts.print_accuracy
"""

import multiprocessing
from unittest import mock

import numpy as np
from PIL import Image

import fastseg
from benchmarks import press
from benchmarks.scans import DATA
from fastseg.inspection.prints.limits import CRITERIA
from scripts.pages import publish, table

SEED, GOODS, FLAWS_OF_A_KIND = 2027, 150, 15
SCANS = {
    "canada_600.png": (0, 0),
    "madrid_600.png": (0, 0),
    "boston_600.png": (0, 0),
    "seattle.jpg": (1100, 600),
    "canada_front.png": (100, 1300),
    "carton_2.bmp": (450, 400),
    "bilevel_page.png": (1800, 900),
}
ALLOWED = 0.005


def press_run(name):
    """For each way of teaching: the good frames' verdicts and peaks, then the flawed ones'."""
    top, left = SCANS[name]
    scan = np.array(Image.open(DATA / "print" / name).convert("RGB"))[
        top : top + 600, left : left + 600
    ]
    rng = np.random.default_rng([SEED, list(SCANS).index(name)])
    lesson = [press.frame(scan, rng).image for _ in range(5)]
    inspectors = {
        "five": fastseg.fit_print_inspector(lesson),
        "one": fastseg.fit_print_inspector(lesson[0]),
    }
    for area, criterion in list(CRITERIA.items()):
        with mock.patch.dict(CRITERIA, dict.fromkeys(CRITERIA, criterion)):
            inspectors[area.name.title()] = fastseg.fit_print_inspector(lesson)
    results = {way: ([], []) for way in inspectors}
    for kind in [None] * GOODS + [*press.DEFECTS] * FLAWS_OF_A_KIND:
        image, flaw = press.frame(scan, rng, kind)
        for way, inspector in inspectors.items():
            report = inspector.inspect(image, heat_map=True, workers=1)
            if kind is None:
                results[way][0].append((not report.passed, report.heat_map.max()))
            else:
                found = press.found(flaw, [defect.bbox for defect in report.defects])
                results[way][1].append((found, report.heat_map[flaw].max()))
    return results


def press_tables():
    with multiprocessing.Pool() as pool:
        runs = pool.map(press_run, SCANS, 1)
    results = {way: [np.vstack([run[way][k] for run in runs]) for k in (0, 1)] for way in runs[0]}
    rows = [
        [
            way.title(),
            *(f"{x[:, 0].sum():.0f} of {len(x)} ({x[:, 0].mean():.1%})" for x in results[way]),
        ]
        for way in ("five", "one")
    ]
    publish(
        "docs/prints.md",
        "press",
        table(["Frames taught", "Good frames rejected", "Flaws found and located"], rows),
    )
    rows = []
    for way, (good, flawed) in results.items():
        if way != "one":
            margins = flawed[:, 1] / np.quantile(good[:, 1], 1 - ALLOWED)
            name = "Each area its own" if way == "five" else f"{way}'s everywhere"
            rows.append(
                [
                    name,
                    f"{(margins > 1).mean():.1%}",
                    *(f"{x:.2f}" for x in np.quantile(margins, [0.05, 0.5])),
                ]
            )
    publish(
        "docs/prints.md",
        "criteria",
        table(
            ["Criterion", "Flaws over the limit", "Faintest 5%, × limit", "Median, × limit"], rows
        ),
    )


def boards():
    hits = defects = truths = 0
    for path in sorted((DATA / "pcb").glob("[0-9]*.txt")):
        good, test = (
            np.array(Image.open(path.with_name(f"{path.stem}_{end}.jpg")).convert("L"))
            for end in ("temp", "test")
        )
        boxes, found = np.loadtxt(path), fastseg.fit_print_inspector(good).inspect(test).defects
        hits += sum(
            any(x1 <= d.centroid[1] <= x2 and y1 <= d.centroid[0] <= y2 for d in found)
            for x1, y1, x2, y2, _ in boxes
        )
        defects, truths = defects + len(found), truths + len(boxes)
    f1 = 2 * hits / (defects + truths)
    return f"F1 {f1:.3f}: {hits} of {truths} flaws found, {defects - hits} false"


def bottles():
    def images(pattern):
        return list(map(fastseg.read_image, sorted((DATA / "bottle").glob(pattern))))

    inspector = fastseg.fit_print_inspector(images("train/good/*"))
    good, bad = (
        np.array([inspector.inspect(i).score for i in images(p)])
        for p in ("test/good/*", "test/[bc]*/*")
    )
    flawed, fine = (f"{(scores > 1).sum()} of {len(scores)}" for scores in (bad, good))
    return f"AUROC {(bad[:, None] > good).mean():.3f}: {flawed} flawed and {fine} good rejected"


if __name__ == "__main__":
    rows = [
        ["Circuit boards, taught on each template alone", boards()],
        ["Bottles, taught on ten", bottles()],
    ]
    publish("docs/prints.md", "real", table(["Data", "Result"], rows))
    press_tables()
