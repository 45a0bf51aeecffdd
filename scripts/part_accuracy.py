"""The part inspector's verdicts on generated packs, rendered shapes and real photographs.

python -m scripts.part_accuracy [generated] [rendered] [real]
"""

import itertools
import sys
from collections import defaultdict
from functools import partial

import numpy as np

import fastseg
from benchmarks import packs, real_parts, shapes
from benchmarks.real_parts import read, read_all
from scripts.pages import publish, table

SEED, PRODUCTS, GOODS, FLAWS_OF_A_KIND, SHAPES = 4054, 150, 8, 2, 100
SPECKS = (0, 255, (200, 60, 60), (60, 160, 60), (70, 90, 220), (200, 200, 130), 120)

fit = partial(fastseg.fit_part_inspector, workers=1)


def product_run(number):
    rng = np.random.default_rng([SEED, number])
    item = packs.product(rng)
    inspector = fit(packs.shoot(item, rng, steady=True).image)
    for flaw in (None,) * GOODS + packs.flaws_of(item) * FLAWS_OF_A_KIND:
        shot = packs.shoot(item, rng, flaw)
        report = inspector.inspect(shot.image, workers=1)
        kinds = [d.kind for d in packs.located(item, shot, report)] if flaw else report.reasons
        yield flaw, bool(kinds), flaw in kinds


def generated():
    groups = defaultdict(list)
    for flaw, *outcome in itertools.chain.from_iterable(map(product_run, range(PRODUCTS))):
        for group in (flaw.title(), "All flaws") if flaw else ("Good",):
            groups[group].append(outcome)
    rows = []
    for name in (*map(str.title, packs.FLAWS), "All flaws", "Good"):
        found, named = np.mean(groups[name], axis=0)
        rows.append([name, len(groups[name]), f"{found:.1%}", f"{named:.1%}" * (name != "Good")])
    return table(["Parts", "Count", "Rejected, at the flaw if any", "Rightly named"], rows)


def shape_run(outline, number):
    rng = np.random.default_rng([SEED, shapes.OUTLINES.index(outline), number])
    size, colours = shapes.dimensions(outline, rng), [(180, 40), (50, 190)][number % 2]
    shoot = partial(shapes.render, outline, *size, rng, blur=rng.uniform(0.5, 1.5), colours=colours)
    inspector = fit(shoot()[0], max_angle=180)
    report = inspector.inspect(shoot(angle=rng.uniform(0, 360))[0], workers=1)
    found = []
    for flaw in ({"nick": 5}, {"speck": SPECKS[number % len(SPECKS)]}):
        image, place = shoot(angle=rng.uniform(0, 360), **flaw)
        found.append(real_parts.boxed(inspector.inspect(image, workers=1), place, 4))
    (item,) = report.objects
    return *np.abs(np.subtract(size, (item.length, item.width))), report.passed, *found


def rendered():
    rows, each = [], SHAPES // len(shapes.OUTLINES)
    for outline in shapes.OUTLINES:
        runs = np.array([shape_run(outline, number) for number in range(each)])
        errors = (f"{error:.2f}" for error in runs[:, :2].max(axis=0))
        rows.append(
            [outline.title(), *errors, *(f"{n:.0f} of {each}" for n in runs[:, 2:].sum(axis=0))]
        )
    header = [
        "Shape",
        "Worst length error",
        "Worst width error",
        "Good passed",
        "Nicks boxed",
        "Specks boxed",
    ]
    return table(header, rows)


def real_trials():
    """Each trial's name, and whether each of its cases is right."""
    taught, good, bad = (
        read_all(f"products/tablets/{k}/*") for k in ("train/good", "test/good", "test/bad")
    )
    for count in (1, 20):
        inspect = partial(fit(taught[:count]).inspect, workers=1)
        yield f"Tablets, {count} taught: good ones pass", [inspect(x).passed for x in good]
        chips = [real_parts.boxed(inspect(x), real_parts.chip_of(x), 20) for x in bad]
        yield f"Tablets, {count} taught: chips are boxed", chips
    inspector = fit(read("parts/capsules/good.png"))
    flawed = read_all("parts/capsules/flaw*")
    yield (
        "Capsules: flawed ones are rejected",
        [not inspector.inspect(x, workers=1) for x in flawed],
    )
    rings = [fit(x).inspect(x, workers=1).objects for x in read_all("parts/rings/good*")]
    yield "Rings: each teaches as one ring", [[item.holes for item in x] == [1] for x in rings]
    yield (
        "Rings: breaks and tears are boxed",
        [
            real_parts.boxed(
                fit(read(f"parts/rings/{a}.jpg")).inspect(read(f"parts/rings/{b}.jpg")), place
            )
            for a, b, place in real_parts.RINGS
        ],
    )
    rods = {name: read(f"parts/rods/{name}.png") for name in real_parts.RODS}
    inspector = fit(rods["00"])
    yield (
        "Rods: teaching and `inspect_each` count them",
        [
            fit(rods[name]).n_objects == len(inspector.inspect_each(rods[name])) == count
            for name, count in real_parts.RODS.items()
        ],
    )
    for name in real_parts.BISCUITS:
        inspector = real_parts.biscuit_inspector(name)
        others = [other for other in real_parts.BISCUITS if other != name and other[0] == name[0]]
        verdicts = [x for other in others for x in real_parts.biscuit_verdicts(inspector, other)]
        yield f"Biscuits, taught on `{name}`: right verdicts", verdicts
    silver, sound = read_all("parts/silver_pack/*"), []
    for chosen in itertools.combinations(range(len(silver)), 3):
        inspector = fit([silver[k] for k in chosen], max_angle=180)
        reports = (inspector.inspect(x, workers=1) for k, x in enumerate(silver) if k not in chosen)
        sound += [sum(item.passed for item in report.objects) == 8 for report in reports]
    yield "Silver pack, every choice of 3 taught: the eight sound pockets pass", sound
    named = []
    for intact, faulty, columns, kind, pockets in real_parts.PACKS:
        inspector = fit(read(f"blister/{intact}"))
        report = inspector.inspect(read(f"blister/{faulty}"), workers=1)
        right = real_parts.faulty_pockets(inspector, report, columns) == pockets
        named.append(right and report.reasons == (f"{len(pockets)} {kind}",))
    yield "Blister packs: faulty pockets are named exactly", named


def real():
    rows = [[name, f"{sum(cases)} of {len(cases)}"] for name, cases in real_trials()]
    return table(["Trial", "Right"], rows)


def main():
    for trial in (generated, rendered, real):
        if trial.__name__ in sys.argv or len(sys.argv) < 2:
            publish("docs/validation.md", trial.__name__, trial())


if __name__ == "__main__":
    main()
