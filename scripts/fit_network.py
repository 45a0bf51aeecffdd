"""Regenerate fastseg/areas/network.json from rendered prints and the labelled scans.

python -m scripts.fit_network
"""

import dataclasses
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage, special

from benchmarks import scans
from benchmarks.rendered_prints import AQUARELLE, EDGE, HOMOGENEOUS, RASTER, render
from fastseg.areas import network
from fastseg.areas.kernels import scores
from fastseg.display import samples as demo_print
from tests.areas import oracles

SHEETS = 400  # their seeds count from 0, and the trial's from 1000
PIXELS = 500  # of each area in each image
SCANS_SHARE = 0.15  # of the weight; the rest is the rendered prints'
NAMES = [name for level in oracles.measures(np.zeros((1, 1), np.uint8))[1] for name in level]
DRAWS, BATCH, DECAY = 300_000, 512, 0.03
JITTER = 0.04, 0.1  # octaves of noise for rendered prints and for scans, which are few
MIDDLE_SLOPE = 160
OCTAVE, STEPS_A_LOGIT = 32, 16  # in bytes: twice the contrast, and e times the odds


class Samples(NamedTuple):
    """Pixels of one image. `scan` is empty for a rendered print."""

    scan: str
    measures: np.ndarray
    slopes: np.ndarray
    truth: np.ndarray
    ground: np.ndarray


class Head(NamedTuple):
    """Some of the units, with the measures that they see."""

    names: list[str]
    units: int
    steps: int


# Grain and picture are each the mean of two heads. One that sees all the measures is the sharper,
# and one that sees few does better on a scan that is left out.
LOCAL_GRAIN = [
    *("slope", "least slope", "contrast 1", "least contrast 1", "floor 0", "floor 1", "contrast 3"),
    *("ground 3", "peak 3", "wide unevenness 1", "wide unevenness 2", "wide ground 4"),
]
PLAIN_PICTURE = [
    *("floor 0", "near contrast 2", "detail 3", "colour 3", "light", "detail 4"),
    *("far contrast 1", "far detail 2", "far contrast 3", "far ground 3"),
    *("wide slope", "wide peak 0", "wide floor 1", "wide contrast 2", "wide detail 2"),
    *("wide detail 3", "wide colour 3", "wide detail 4", "wide ground 4", "wide detail 5"),
]
GRAIN = Head(LOCAL_GRAIN, 6, 4000), Head([n for n in NAMES if "light" not in n], 10, 6000)
OUTLINE = Head(NAMES, 24, 10_000)
PICTURE = Head(PLAIN_PICTURE, 14, 4000), Head(NAMES[scores.COUNTS[2] :], 18, 5000)


class Layer(NamedTuple):
    """A fitted head, from bytes to logits. `centre` is the mean of the measures."""

    weights: np.ndarray
    thresholds: np.ndarray
    outputs: np.ndarray
    offsets: np.ndarray
    centre: np.ndarray


def sample(scan, image, truth, ground, rng):
    groups = [(truth == area, PIXELS) for area in (HOMOGENEOUS, EDGE, RASTER, AQUARELLE)]
    groups.append(((truth == 0) & (ground > 0), PIXELS))
    if not scan:
        beside_pictures = ndimage.maximum_filter(ground == AQUARELLE, 31) & (truth == RASTER)
        groups.append((beside_pictures, PIXELS // 3))
    places = [rng.choice(np.flatnonzero(mask), n) for mask, n in groups if mask.any()]
    y, x = np.unravel_index(np.concatenate(places), truth.shape)
    slopes, levels = oracles.measures(image)
    stacks = [np.array(list(level.values())) for level in levels]
    measures = np.vstack([_at(stacks[: k + 1], y // 4, x // 4) for k in range(len(stacks))])
    return Samples(scan, measures.T.astype(np.float16), slopes[y, x], truth[y, x], ground[y, x])


def _at(stacks, y, x):
    """The last stack, interpolated at these places in the first."""
    if len(stacks) == 1:
        return stacks[0][:, y, x]
    rows, columns = (
        [(k // 2, 0.75), (np.clip(k // 2 + k % 2 * 2 - 1, 0, length - 1), 0.25)]
        for k, length in zip((y, x), stacks[1].shape[1:], strict=True)
    )
    return sum(a * b * _at(stacks[1:], i, j) for i, a in rows for j, b in columns)


def rendered_samples():
    rng = np.random.default_rng(0)
    periods = np.geomspace(2, 17, SHEETS // 2), np.linspace(2, 17, SHEETS // 2)
    return [sample("", *render(p, seed), rng) for seed, p in enumerate(np.concatenate(periods))]


def scan_samples():
    """The scans, and the demo's print, through other cameras."""
    demo = demo_print.photograph(demo_print.printed_sheet()), demo_print.painted_reference()
    demo[1][180:420, 50:350] = AQUARELLE
    rng, samples = np.random.default_rng(0), []
    views = [(factor, 1, False) for factor in (0.75, 1, 2, 3)]
    views += [(1.1, 1, True), (1.4, 0.9, True), (1.7, 1.15, False), (2.4, 0.75, False)]
    painted = [(name, scans.with_more_strokes(name, s)) for name, s in scans.all_scans().items()]
    lettered = [(f"{name} text", scans.lettering(name)) for name in scans.LETTERING]
    for name, scan in (*painted, ("demo", demo), *lettered):
        for factor, gain, grey in views:
            image, labels = scans.enlarged(scan, factor, Image.Resampling.LANCZOS)
            image = (np.arange(256) * gain).clip(0, 255).astype(np.uint8).take(image)
            if grey:  # the darkest channel shows every ink
                image = np.minimum(np.minimum(image[..., 0], image[..., 1]), image[..., 2])
            truth = ground = labels
            if name.endswith("text"):
                beside = ndimage.maximum_filter(labels, round(7 * factor)) > labels
                truth, ground = labels * ~beside, np.minimum(labels, HOMOGENEOUS)
            samples.append(sample(name, image, truth, ground, rng))
    return samples


def _weights(samples):
    """Each area weighs the same, and within it each image."""
    weights = np.concatenate([1 / np.bincount(s.truth)[s.truth] for s in samples])
    real = np.concatenate([np.full(len(s.truth), bool(s.scan)) for s in samples])
    groups = 5 * real + np.concatenate([s.truth for s in samples])
    shares = np.outer([1 - SCANS_SHARE, SCANS_SHARE], np.ones(5)).ravel()
    shares[[0, 5]] *= 0.4, 0.15  # the pixels beside outlines, of which few scans have any
    return weights * shares[groups] / np.bincount(groups, weights)[groups], real


def _descend(x, wanted, units, steps, slopes, rng):
    """Adam on the logistic loss. With `slopes`, the logit is the larger of two, as e is."""
    outputs = 1 if slopes is None else 2
    sizes = (x.shape[1], units), (units,), (units, outputs), (outputs,)
    model = [(len(size) - 1) * rng.standard_normal(size, "f4") / size[0] ** 0.5 for size in sizes]
    means, squares = ([0 * part for part in model] for _ in range(2))
    for step in range(steps):
        rows = slice(start := rng.integers(len(x) - BATCH), start + BATCH)
        hidden = np.maximum(x[rows] @ model[0] + model[1], 0)
        logits = hidden @ model[2] + model[3]
        if slopes is not None:
            logits[:, 1] += slopes[rows]
        errors = (special.expit(logits.max(axis=1)) - wanted[rows])[:, None] / BATCH
        errors = errors * special.softmax(2 * logits, axis=1)
        inner = errors @ model[2].T * (hidden > 0)
        slants = x[rows].T @ inner, inner.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)
        rate = 0.012 * min(1, (step + 1) / 50, 2 * (1 - step / steps))
        for part, mean, square, slant in zip(model, means, squares, slants, strict=True):
            mean += 0.1 * (slant - mean)
            square += 0.01 * (slant**2 - square)
            spread = np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-8
            part -= rate * (mean / spread + DECAY * part * (part.ndim - 1))
    return model


def _fit_head(head, data, real, weights, wanted):
    rng, columns = np.random.default_rng(0), [NAMES.index(name) for name in head.names]
    rows = rng.choice(len(weights), DRAWS, p=weights / weights.sum())
    x = data.measures[rows][:, columns].astype(np.float32) / OCTAVE
    x += np.float32(JITTER)[real[rows].astype(int), None] * rng.standard_normal(x.shape, "f4")
    mean = x.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(x[:50_000].T))
    whitening = (axes / np.sqrt(variances + 0.15) @ axes.T).astype(np.float32)
    slopes = (
        (data.slopes[rows] - np.float32(MIDDLE_SLOPE)) / STEPS_A_LOGIT if head is OUTLINE else None
    )
    first, bias, outputs, offsets = _descend(
        (x - mean) @ whitening, wanted[rows], head.units, head.steps, slopes, rng
    )
    by_byte, centre = np.zeros((head.units, len(NAMES)), np.float32), np.zeros(len(NAMES))
    by_byte[:, columns], centre[columns] = (whitening @ first).T / OCTAVE, mean * OCTAVE
    return Layer(by_byte, mean @ whitening @ first - bias, outputs, offsets, centre)


def _mean(heads, *task):
    weights, thresholds, outputs, offsets, centres = zip(
        *(_fit_head(head, *task) for head in heads), strict=True
    )
    shared = np.vstack(outputs) / len(heads), np.mean(offsets, axis=0), np.max(centres, axis=0)
    return Layer(np.vstack(weights), np.concatenate(thresholds), *shared)


def fit(samples):
    weights, real = _weights(samples)
    data = Samples("", *(np.concatenate(field) for field in list(zip(*samples, strict=True))[1:]))
    flat, outline, judged = data.ground == HOMOGENEOUS, data.truth == EDGE, data.truth > 0
    grain = _mean(GRAIN, data, real, weights * ~outline * np.where(flat, 1.3, 1), ~flat)
    # Where the gaps in small text look grainy, Edge is the better of the answers left.
    gaps = flat & ~judged
    hidden = np.maximum(data.measures[gaps] @ grain.weights.T - grain.thresholds, 0)
    gaps[gaps] = (hidden @ grain.outputs + grain.offsets)[:, 0] > 0
    outlines = _fit_head(
        OUTLINE, data, real, weights * (judged | gaps) * np.where(outline, 1.3, 1), outline | gaps
    )
    # Only the scans show real embossing, so their tints weigh more.
    shares = np.array([[0, 0, 0, 1.2, 1], [0, 0, 0, 2.6, 1.3]])[real.astype(int), data.ground]
    picture = _mean(PICTURE, data, real, weights * shares, data.ground == AQUARELLE)
    return _rounded([grain, outlines, picture])


def _rounded(layers):
    """Scale each unit to fill int8 without overflowing its sum, and the scores to their bytes."""
    signs = np.array([1, 1, -1, 1])  # a larger allowance is a weaker outline
    weights, thresholds, outputs, offsets = [], [], np.zeros((scores.UNITS, 4)), []
    for by_byte, threshold, output, offset, centre in layers:
        sizes = np.abs(by_byte)
        gains = np.minimum(127 / sizes.max(axis=1), 2000 / sizes.sum(axis=1))
        whole = np.rint(by_byte * gains[:, None])
        rounding = (whole - by_byte * gains[:, None]) @ centre
        place = np.s_[
            len(weights) : len(weights) + len(gains), len(offsets) : len(offsets) + len(offset)
        ]
        outputs[place] = output / gains[:, None] * (STEPS_A_LOGIT << 16 + scores.SUM_SHIFT)
        weights += list(whole)
        thresholds += list(threshold * gains + rounding)
        offsets += list(offset * STEPS_A_LOGIT)
    outputs = np.rint(outputs * signs)
    zeros = np.array([scores.MEDIUM, 128, MIDDLE_SLOPE, scores.HIGH])
    offsets = zeros + signs * offsets + np.count_nonzero(outputs, axis=0) / 4  # products round down
    thresholds = (network.starts_of(np.array(weights)) + thresholds) / 2**scores.SUM_SHIFT
    thresholds = np.rint(thresholds).clip(0, 2**15 - 1)
    return network.Network(weights, thresholds, outputs, np.rint(offsets))


def save(fitted):
    fields = {name: values.tolist() for name, values in dataclasses.asdict(fitted).items()}
    text = json.dumps(fields, separators=(",", ":")).replace("],", "],\n")
    Path(network.__file__).with_suffix(".json").write_text(f"{text}\n")


if __name__ == "__main__":
    save(fit(rendered_samples() + scan_samples()))
