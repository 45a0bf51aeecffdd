"""The print inspector's verdicts on simulated labels, press runs and webs, and on real products.

python -m scripts.print_accuracy [TRIAL...]
"""

import functools
import io
import itertools
import sys
import tracemalloc
import warnings

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.color import deltaE_ciede2000, rgb2lab

import fastseg
from benchmarks import label, press
from benchmarks.products import product, products
from benchmarks.scans import DATA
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
BELT = 1250, 1250
# The label's "8" is of 5 points, and its "2.5" of 8.
MISPRINTS = [{"limit": text} for text in [*"012345679B", " "]] + [
    {"dose": text} for text in ("3.5", "7.5", "2.6", "2 5", "2,5")
]
teach = functools.partial(fastseg.fit_print_inspector, workers=1)


def rejected(inspector, frames):
    verdicts = [not inspector.inspect(frame, workers=1) for frame in frames]
    return f"{sum(verdicts)} of {len(verdicts)}"


def scan_of(name):
    top, left = SCANS[name]
    whole = np.array(Image.open(DATA / "print" / name).convert("RGB"))
    return whole[top : top + 600, left : left + 600]


def photographs(sheet, seeds, **pose):
    return [label.photograph(sheet, seed, **pose) for seed in seeds]


def characters():
    inks = [label.plates(**change) for change in [{}, *MISPRINTS]]
    sheets = [label.printed(covers) for covers in inks]
    blacks = [np.float32(225 - 198 * _reduced(covers[3])) for covers in inks]

    def frames(sheets):
        flawed = [label.photograph(sheet, 50 + k) for k, sheet in enumerate(sheets[1:])]
        return photographs(sheets[0], range(5)), photographs(sheets[0], range(5, 25)), flawed

    colour, black = frames(sheets), frames(blacks)
    grey = [[np.rint(a.mean(axis=2)).astype(np.uint8) for a in part] for part in colour]
    bits, artwork = [[a > 140 for a in part] for part in black], blacks[0] > 126
    cases = {
        "Five colour photographs": colour,
        "One colour photograph": (colour[0][0], *colour[1:]),
        "One grey photograph": (grey[0][0], *grey[1:]),
        "Sharp colour artwork": (np.rint(sheets[0]).astype(np.uint8), *colour[1:]),
        "1-bit artwork of the black plate; grey frames": (artwork, *black[1:]),
        "1-bit artwork of the black plate; thresholded frames": (artwork, *bits[1:]),
        "One thresholded photograph of it; thresholded frames": (bits[0][0], *bits[1:]),
        "Five thresholded photographs of it; thresholded frames": bits,
        "Five colour photographs; frames as JPEG of quality 90": _changed(colour, _jpeg),
        "Five colour photographs; frames demosaiced bilinearly": _changed(colour, press.demosaiced),
    }
    rows = []
    for name, (goods, *parts) in cases.items():
        inspector = teach(goods)
        rows.append([name, *(rejected(inspector, part) for part in parts)])
    return table(["Taught on", "Good rejected", "One wrong or lost character found"], rows)


def _reduced(cover):
    return cover.reshape(label.HEIGHT, label.FINE, label.WIDTH, label.FINE).mean(axis=(1, 3))


def _changed(case, change):
    return case[0], *([change(frame) for frame in part] for part in case[1:])


def _jpeg(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "JPEG", quality=90)
    return np.array(Image.open(file))


def poses(count=100):
    rng = np.random.default_rng(SEED)

    def anywhere(sheet, seeds):
        for seed in seeds:
            angle, scale, keystone = rng.uniform((-180, 0.9, -0.03), (180, 1.1, 0.03))
            yield label.photograph(
                sheet, seed, angle=angle, scale=scale, keystone=keystone, belt=BELT
            )

    good, wrong = (label.printed(label.plates(limit=digit)) for digit in "86")
    inspector = teach(photographs(good, range(5), belt=BELT), max_angle=180)
    found = rejected(inspector, anywhere(wrong, range(count // 4)))
    rows = [["Label, with a 6 for its 8", rejected(inspector, anywhere(good, range(count))), found]]
    goods = flaws = 0
    for name in SCANS:
        scan = scan_of(name).astype(np.float32)
        inspector = teach(photographs(scan, range(3), belt=BELT), max_angle=180)
        level = 20 if scan[298:303, 298:303].mean() > 128 else 235
        goods += sum(not inspector.inspect(a) for a in anywhere(scan, range(count // 10)))
        flaws += sum(
            not inspector.inspect(a)
            for a in anywhere(label.blotted(scan, 300, 300, 3, level), range(2))
        )
    counts = f"{goods} of {count // 10 * len(SCANS)}", f"{flaws} of {2 * len(SCANS)}"
    rows.append(["Seven scans, with a spot of 7 pixels", *counts])
    return table(["Print", "Good rejected", "Flawed rejected"], rows)


def variable_data():
    rng, variable = np.random.default_rng(SEED), np.zeros((label.HEIGHT, label.WIDTH), bool)
    for zone in label.CODE_ZONES:
        variable[zone] = True

    def sheet(**change):
        lot = "LOT {:06}  EXP {:02}/{}".format(*rng.integers((0, 1, 26), (10**6, 13, 36)))
        return label.printed(label.plates(**{"lot": lot, "barcode": rng.integers(999)} | change))

    def spoilt(spoil):
        for zone in label.CODE_ZONES:
            copy = sheet()
            copy[zone] = spoil(copy[zone])
            yield copy

    def in_part(spoil):
        return lambda a: np.hstack([a[:, :90], spoil(a[:, 90:190]), a[:, 190:]])

    spoils = {
        "blank": lambda a: a * 0 + 225,
        "faint": lambda a: 225 - (225 - a) * 0.55,
        "smeared": lambda a: ndimage.uniform_filter1d(a, 7, axis=1),
    }
    spoils |= {f"partly {name}": in_part(spoil) for name, spoil in spoils.items()}
    goods = [label.photograph(sheet(), seed, shift=(0, 0)) for seed in range(5)]
    inspectors = [teach(each, variable=variable) for each in (goods, goods[0])]
    cases = {"Good": [sheet() for _ in range(20)]}
    cases |= {f"A zone {name}": list(spoilt(spoil)) for name, spoil in spoils.items()}
    rows = []
    for name, sheets in cases.items():
        frames = [label.photograph(each, 10 + k) for k, each in enumerate(sheets)]
        rows.append([name, *(rejected(inspector, frames) for inspector in inspectors)])
    return table(["Labels", "Rejected, taught on five", "Taught on one"], rows)


def criteria():
    rng, covers = np.random.default_rng(SEED), label.plates()
    good = label.printed(covers)
    inspector = teach(photographs(good, range(5)))
    places = (100, 800), (280, 750), (520, 350), (200, 500), (380, 500)
    places += ((500, int(ndimage.uniform_filter1d(good[500, 550:, 1], 7).argmin()) + 550),)  # a bar
    colours, registers = [], []
    for seed in range(10, 22):
        sheet = label.printed(covers, densities=rng.uniform(0.8, 1.2, 4))
        found = inspector.inspect(label.photograph(sheet, seed)).criteria
        inks = {tuple(bytes.fromhex(c.subject[-6:])): c.value for c in found if c.name == "colour"}
        for place in places:
            truth = deltaE_ciede2000(*(rgb2lab(each[place] / 255) for each in (good, sheet)))
            colours.append(inks[min(inks, key=lambda ink: np.abs(ink - good[place]).max())] - truth)
        shifts = rng.integers(-3, 4, (4, 2)) / label.FINE
        found = inspector.inspect(label.photograph(label.printed(covers, register=shifts), seed))
        plates = {c.subject: c.value for c in found.criteria}
        for shift, name in zip(shifts, ("cyan", "magenta", "yellow"), strict=False):
            registers.append(plates[f"{name} to black"] - np.hypot(*shift - shifts[3]))
    rows = [
        [name, len(errors), *(f"{x:.2f}" for x in np.quantile(np.abs(errors), (0.5, 1)))]
        for name, errors in (
            ("ΔE00, against scikit-image's, with densities within ±20%", colours),
            ("Register in pixels, with each plate within ±1 each way", registers),
        )
    ]
    return table(["Criterion", "Readings", "Median error", "Worst"], rows)


def web(repeats=1000):
    """A spot on every repeat, each a little further down, on a web that weaves and creeps."""
    rng, repeat = np.random.default_rng(SEED), scan_of("madrid_600.png")[100:350, 100:420]
    height, rate = len(repeat), 1.002
    spots = np.arange(repeats) * (height + height / repeats)
    columns = np.where(np.arange(repeats) % 2, 90, 230)

    def strips():
        row = 0
        while row < (end := int((repeats + 1) * height * rate) - 100):
            rows = np.arange(row, min(row := row + rng.integers(1, 400), end))[:, None]
            y, x = rows / rate - 100, np.arange(320) + 3 * np.sin(rows / 2000)
            places = np.broadcast_arrays(y % height + height, x)
            strip = np.dstack(
                [
                    ndimage.map_coordinates(p, places, prefilter=False, mode="nearest")
                    for p in planes
                ]
            )
            for k in np.flatnonzero((spots > y[0] - 4) & (spots < y[-1] + 4)):
                spot = np.hypot(y - spots[k], x - columns[k]) <= 3
                strip[spot] = 20 if strip[spot].sum() > 128 * strip[spot].size else 235
            yield (strip + rng.normal(0.5, 2, strip.shape)).clip(0, 255).astype(np.uint8)

    planes = [ndimage.spline_filter(np.tile(p, (3, 1))) for p in repeat.transpose(2, 0, 1)]
    reports = list(teach(repeat).stream(strips(), workers=1))
    assert all(a.rows[1] == b.rows[0] for a, b in itertools.pairwise(reports))
    found = np.array([defect.centroid for report in reports for defect in report.defects])
    near = (np.abs(found[:, :1] - (spots + 100) * rate) < 8) & (np.abs(found[:, 1:] - columns) < 10)
    hits = near.sum(axis=0)
    row = repeats, np.sum(hits == 0), np.sum(hits > 1), np.sum(~near.any(axis=1))
    return table(["Flaws", "Lost", "Doubled", "False"], [row])


def press_runs():
    counts = np.zeros((2, 2), int)
    for number, name in enumerate(SCANS):
        scan, rng = scan_of(name), np.random.default_rng([SEED, number])
        goods = [press.frame(scan, rng).image for _ in range(5)]
        inspectors = teach(goods), teach(goods[0])
        for kind in [None] * GOODS + [*press.DEFECTS] * FLAWS_OF_A_KIND:
            image, flaw = press.frame(scan, rng, kind)
            for count, inspector in zip(counts, inspectors, strict=True):
                report = inspector.inspect(image, workers=1)
                boxes = [defect.bbox for defect in report.defects]
                count += (0, press.found(flaw, boxes)) if kind else (not report, 0)
    totals = np.multiply(len(SCANS), (GOODS, FLAWS_OF_A_KIND * len(press.DEFECTS)))
    rows = [
        [
            way,
            *(f"{n} of {total} ({n / total:.1%})" for n, total in zip(count, totals, strict=True)),
        ]
        for way, count in zip(("Five", "One"), counts, strict=True)
    ]
    return table(["Frames taught", "Good frames rejected", "Flaws found and located"], rows)


def boards():
    hits = defects = truths = 0
    for path in sorted((DATA / "pcb").glob("[0-9]*.txt")):
        good, test = (
            np.array(Image.open(path.with_name(f"{path.stem}_{end}.jpg")).convert("L"))
            for end in ("temp", "test")
        )
        boxes, found = np.loadtxt(path), teach(good).inspect(test).defects
        hits += sum(
            any(x1 <= d.centroid[1] <= x2 and y1 <= d.centroid[0] <= y2 for d in found)
            for x1, y1, x2, y2, _ in boxes
        )
        defects, truths = defects + len(found), truths + len(boxes)
    f1 = 2 * hits / (defects + truths)
    return f"F1 {f1:.3f}: {hits} of {truths} flaws found, and {defects - hits} false."


def real_products():
    def images(pattern):
        return list(map(fastseg.read_image, sorted((DATA / "box_label").glob(pattern))))

    cases = {name: (taught, good, bad, None) for name, taught, good, bad, _ in products()}
    taught, good, bad, _ = cases["tablets"]
    cases["tablets, with five goods of the second tablet"] = (
        taught + good[-5:],
        good[:-5],
        bad,
        None,
    )
    cases["bottles"] = *product("bottle", DATA)[1:4], None
    whole, mask = images("whole_*"), np.atleast_3d(images("mask_*")[0])[..., 0] > 127
    cases["box labels, taught on five"] = whole[:5], whole[5:], images("[ta]*"), mask
    rows = []
    for name, (taught, good, bad, mask) in cases.items():
        try:
            inspector = teach(taught, mask=mask)
        except ValueError as error:
            cause = str(error).split(". ")[0].split(", so ")[0].split(", as ")[0]
            rows.append([name.replace("_", " ").capitalize(), f"Refused: {cause}", ""])
        else:
            rows.append([name.capitalize(), rejected(inspector, good), rejected(inspector, bad)])
    return table(["Product", "Good rejected", "Flawed rejected"], rows)


def memory():
    scan = fastseg.read_image(DATA / "print" / "canada_front.png")
    sheet = np.pad(
        scan, [(0, n - m) for n, m in zip((3030, 4030, 3), scan.shape, strict=True)], "symmetric"
    )

    def good(k):
        frame = sheet[k : k + 3000, k : k + 4000].copy()
        frame[900:910, 900:910] ^= 128 * (k == 3)  # steady goods would skip a pass
        return frame

    rows = []
    for count in (10, 30):
        tracemalloc.start()
        teach(map(good, range(count)))
        rows.append([count, f"{tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB"])
        tracemalloc.stop()
    return table(["Colour sheets of 12 MP", "Most memory allocated while teaching"], rows)


TRIALS = characters, poses, variable_data, criteria, web, press_runs, boards, real_products, memory

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for trial in TRIALS:
        if trial.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            publish("docs/validation.md", trial.__name__, trial())
