"""The part inspector's verdicts on generated packs and discs.

python -m scripts.part_accuracy
"""

import multiprocessing
from collections import defaultdict

import numpy as np

import fastseg
from benchmarks import packs
from scripts.pages import publish, table

SEED, PRODUCTS, GOODS, FLAWS_OF_A_KIND = 4054, 150, 8, 2


def product_run(number):
    rng = np.random.default_rng([SEED, number])
    item, outcomes = packs.product(rng), []
    inspector = fastseg.fit_part_inspector(packs.shoot(item, rng, steady=True).image)
    for flaw in (None,) * GOODS + packs.flaws_of(item) * FLAWS_OF_A_KIND:
        shot = packs.shoot(item, rng, flaw)
        report = inspector.inspect(shot.image, workers=1)
        kinds = [d.kind for d in packs.located(item, shot, report)] if flaw else report.reasons
        outcomes.append((flaw, bool(kinds), flaw in kinds))
    return outcomes


def main():
    groups = defaultdict(list)
    with multiprocessing.Pool() as pool:
        for flaw, *outcome in (
            outcome for run in pool.map(product_run, range(PRODUCTS), 1) for outcome in run
        ):
            for group in (flaw.title(), "All flaws") if flaw else ("Good",):
                groups[group].append(outcome)
    rows = []
    for name in (*map(str.title, packs.FLAWS), "All flaws", "Good"):
        found, named = np.mean(groups[name], axis=0)
        rows.append(
            [name, len(groups[name]), f"{found:.1%}", "" if name == "Good" else f"{named:.1%}"]
        )
    publish(
        "docs/parts.md",
        "generated",
        table(["Parts", "Count", "Rejected, at the flaw if any", "Rightly named"], rows),
    )


if __name__ == "__main__":
    main()
