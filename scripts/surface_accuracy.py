"""Measure surface inspection on the real products, against PatchCore, for docs/validation.md.

    python -m scripts.surface_accuracy [--patchcore SCORES.json]

PatchCore needs the `deep` extra and some minutes. Its scores are kept in the file, if one is named,
and are read from there the next time.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np

import fastseg
from benchmarks.gross_flaws import FLAWS, gross_flaws
from benchmarks.products import figures, products
from benchmarks.scans import DATA
from scripts.pages import publish, table

KEPT_ASIDE = "cookies", "solar_cells", "twill"
GROSS = 12  # flaws of each kind to draw on each product
ONE_PIECE = "tablets"  # taught on one piece, and tested on another


def tiles(folder):
    return [fastseg.read_image(path) for path in sorted((DATA / "tile" / folder).glob("*.jpg"))]


def scores_of(score, each):
    """By product. The tiles are judged by the magnets' model."""
    sets = {each.name: (each.good, each.bad)}
    if each.name == "magnets":
        sets["tile"] = tiles("Free"), tiles("Crack")
    return {
        name: {"good": [*map(score, good)], "bad": [*map(score, bad)]}
        for name, (good, bad) in sets.items()
    }


def patchcore_scores(path):
    if path and path.exists():
        return json.loads(path.read_text())
    from benchmarks.patchcore import PatchCore

    scores = {}
    for each in products():
        scores |= scores_of(PatchCore(each.taught).score, each)
    if path:
        path.write_text(json.dumps(scores))
    return scores


def touches(report, mask):
    """Whether the worst defect's box holds any of the flaw."""
    return any(
        mask[top:bottom, left:right].any()
        for top, left, bottom, right in (d.bbox for d in report.defects[:1])
    )


def own_scores():
    scores, touched, gross = {}, {}, {kind: [] for kind in FLAWS}
    for each in products():
        inspect = fastseg.fit_surface_inspector(each.taught).inspect
        scores |= scores_of(lambda image, inspect=inspect: inspect(image).score, each)
        reports = (
            (inspect(image), mask)
            for image, mask in zip(each.bad, each.masks, strict=True)
            if mask is not None
        )
        touched[each.name] = [touches(report, mask) for report, mask in reports if not report]
        for kind, frame in gross_flaws(each.good, GROSS):
            gross[kind].append((each.name, bool(inspect(frame))))
    return scores, touched, gross


def gross_row(kind, verdicts):
    passed = Counter(name for name, passes in verdicts if passes)
    where = ", ".join(f"{name} {count}" for name, count in passed.items())
    return [kind.capitalize(), f"{len(verdicts) - passed.total()} of {len(verdicts)}", where]


def row(title, names, own, peer, touched):
    cells = [title]
    for scores in own, peer:
        aurocs, rejected, found = np.array([figures(**scores[name]) for name in names]).T
        rejected = rejected[[name != ONE_PIECE or len(names) == 1 for name in names]]
        cells += [f"{aurocs.mean():.3f}", f"{rejected.mean():.1%}", f"{found.mean():.0%}"]
    hits = [hit for name in names for hit in touched[name]]
    cells.insert(4, f"{np.mean(hits):.0%}" if hits else "")
    return cells


def cracks_above(scores, name, taught):
    good = scores[name]["good"] + (scores[taught]["good"] if name != taught else [])
    above = np.greater(scores[name]["bad"], np.quantile(good, 0.9))
    return f"{above.sum()} of {len(above)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patchcore", type=Path, metavar="SCORES.json")
    peer, (own, touched, gross) = patchcore_scores(parser.parse_args().patchcore), own_scores()
    designed = [name for name in touched if name not in KEPT_ASIDE]
    groups = [
        *((name, [name]) for name in designed),
        ("**These seven**", designed),
        *((name, [name]) for name in KEPT_ASIDE),
        ("**These three, first kept aside**", KEPT_ASIDE),
        ("**All ten**", [*touched]),
    ]
    each = ["AUROC", "Good rejected", "Flawed rejected"]
    header = ["Product", *each, "Worst defect on the flaw", f"PatchCore: {each[0]}", *each[1:]]
    rows = [row(title, names, own, peer, touched) for title, names in groups]
    publish("docs/validation.md", "products", table(header, rows))
    cracks = (
        ("Magnetic tiles, taught on the magnets", "tile", "magnets"),
        ("Commutators", "commutators", "commutators"),
    )
    rows = [
        [title, *(cracks_above(scores, *names) for scores in (own, peer))]
        for title, *names in cracks
    ]
    publish("docs/validation.md", "cracks", table(["Cracks", "fastseg", "PatchCore"], rows))
    rows = [gross_row(*each) for each in gross.items()]
    publish("docs/validation.md", "gross", table(["Drawn flaw", "Rejected", "Passed on"], rows))


if __name__ == "__main__":
    main()
