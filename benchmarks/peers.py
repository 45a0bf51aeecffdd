"""What users would write without fastseg, on NumPy, plain Numba, OpenCV, faiss and DEAP."""

import random

import cv2
import faiss
import numba
import numpy as np
from deap import algorithms, base, creator, tools

from benchmarks.halide_areas import RING
from fastseg.imaging.tints import PALETTE
from tests.oracles import match, memberships

_SQUARE = np.ones((3, 3), np.uint8)


def tight(image):
    """Packed grey or RGB, by the quickest route."""
    if image.ndim == 3 and image.shape[2] == 4:
        return cv2.cvtColor(image, cv2.COLOR_RGBA2RGB)
    if image.ndim == 3 and image.shape[2] == 3 and not image[0].flags.c_contiguous:
        return _packed(image)  # NumPy would copy three bytes at a time, with a call for each
    return np.ascontiguousarray(image)


@numba.njit(parallel=True)
def _packed(image):
    out = np.empty(image.shape, np.uint8)
    for y in numba.prange(len(image)):
        source, target = image[y], out[y].ravel()
        for x in range(len(source)):
            target[3 * x], target[3 * x + 1] = source[x, 0], source[x, 1]
            target[3 * x + 2] = source[x, 2]
    return out


def tight_rgb(image):
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else tight(image)


def _rings(image):
    padded, (height, width) = (
        cv2.copyMakeBorder(tight_rgb(image), 1, 1, 1, 1, cv2.BORDER_REPLICATE),
        image.shape[:2],
    )
    padded = padded.astype(np.float32)
    return [padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width] for dy, dx in RING]


def numpy_areas(image, model):
    ring = np.array(_rings(image))
    ring -= ring.mean(axis=0)
    v, e = (ring**2).sum(axis=(0, 3)), np.ptp(ring.cumsum(axis=0), axis=0).sum(axis=2)
    return memberships(v, e, model.v, model.e).argmax(axis=2) + 1


def opencv_features(image):
    ring, weights = _rings(image), np.full((3, 3), 1 / 8, np.float32)
    weights[1, 1] = 0
    mean = cv2.filter2D(tight_rgb(image), cv2.CV_32F, weights, borderType=cv2.BORDER_REPLICATE)
    v, partial, low, high = (np.zeros_like(mean) for _ in range(4))
    for level in ring:
        deviation = cv2.subtract(level, mean)
        cv2.accumulateSquare(deviation, v)
        cv2.accumulate(deviation, partial)
        cv2.min(low, partial, low)
        cv2.max(high, partial, high)
    return tuple(cv2.transform(x, np.ones((1, 3))) for x in (v, cv2.subtract(high, low)))


def opencv_memberships(image, model):
    return memberships(*opencv_features(image), model.v, model.e)


def numba_areas(image, v, e):
    padded = cv2.copyMakeBorder(tight_rgb(image), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    ramps = np.float32([[start, 1 / (stop - start)] for start, stop in (v[:2], v[2:], e)])
    out = np.empty(image.shape[:2], np.uint8)
    _label_rows(padded.reshape(len(padded), -1), ramps, out, numba.get_num_threads())
    return out


@numba.njit(fastmath=True, parallel=True, error_model="numpy")
def _label_rows(padded, ramps, out, bands):
    """float32 loops along flat rows, which LLVM vectorises."""
    height, width = out.shape
    for band in numba.prange(bands):
        spreads, edges = np.empty(3 * width, np.float32), np.empty(3 * width, np.float32)
        for y in range(band * height // bands, (band + 1) * height // bands):
            _ring_row(padded[y], padded[y + 1], padded[y + 2], spreads, edges)
            _label_row(spreads, edges, ramps, out[y])


@numba.njit(fastmath=True, error_model="numpy")
def _ring_row(top, middle, bottom, spreads, edges):
    f = np.float32
    for i in range(len(spreads)):
        upper, lower = (
            (f(top[i]), f(top[i + 3]), f(top[i + 6])),
            (f(bottom[i + 6]), f(bottom[i + 3]), f(bottom[i])),
        )
        ring = (*upper, f(middle[i + 6]), *lower, f(middle[i]))
        mean = spread = partial = low = high = f(0)
        for k in range(8):
            mean += ring[k] * f(0.125)
        for k in range(8):
            spread += (ring[k] - mean) * (ring[k] - mean)
            partial += ring[k] - mean
            low, high = min(low, partial), max(high, partial)
        spreads[i], edges[i] = spread, high - low


@numba.njit(fastmath=True, error_model="numpy")
def _label_row(spreads, edges, ramps, out):
    zero, one = np.float32(0), np.float32(1)
    (a0, a1), (b0, b1), (h0, h1) = ramps
    for x in range(len(out)):
        v = spreads[3 * x] + spreads[3 * x + 1] + spreads[3 * x + 2]
        e = edges[3 * x] + edges[3 * x + 1] + edges[3 * x + 2]
        a, b = min(max((v - a0) * a1, zero), one), min(max((v - b0) * b1, zero), one)
        h = min(max((e - h0) * h1, zero), one)
        best, label = one - a, 1
        best, label = max(best, a * h), 2 if a * h > best else label
        best, label = max(best, (a - b) * (one - h)), 3 if (a - b) * (one - h) > best else label
        out[x] = 4 if b * (one - h) > best else label


def opencv_overlay(image, labels):
    grey = image if image.ndim == 2 else cv2.transform(tight(image), np.full((1, 3), 1 / 3))
    colours = cv2.LUT(cv2.merge([labels] * 3), PALETTE[:, None])
    return cv2.addWeighted(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), 0.5, colours, 0.5, 0)


def opencv_mean_features(image):
    image = tight(image)
    mean = cv2.boxFilter(image, cv2.CV_32F, (3, 3), borderType=cv2.BORDER_REPLICATE)
    return mean, cv2.subtract(cv2.dilate(image, _SQUARE), mean, dtype=cv2.CV_32F)


def opencv_points(image):
    """The default segmenter's weighted features, as (pixels, channels + 1) float32."""
    image = tight(image)
    median = cv2.medianBlur(image, 3)
    rises = cv2.split(cv2.subtract(cv2.dilate(image, _SQUARE), median))
    rise = rises[0] if len(rises) == 1 else cv2.max(cv2.max(*rises[:2]), rises[2])
    points = (
        cv2.merge([*cv2.split(median), rise]).reshape(len(image), -1).astype(np.float32)
    )  # bytes till here
    points *= np.tile(np.float32([len(rises) ** -0.5] * len(rises) + [0.25]), image.shape[1])
    return points.reshape(-1, len(rises) + 1)


def weighted_centres(segmenter):
    return segmenter.centers * ([segmenter.channels**-0.5] * segmenter.channels + [0.25])


def faiss_sse(image, classes):
    points = opencv_points(image)
    kmeans = faiss.Kmeans(points.shape[1], classes)
    kmeans.train(points)
    return kmeans.assign(points)[0].sum(dtype=np.float64)


def opencv_objects(image, inspector):
    """Features, nearest centre, components and measurements: (size, moments, colour) each."""
    points = opencv_points(image).reshape(*image.shape[:2], -1)
    nearest = {}
    for label, centre in enumerate(weighted_centres(inspector.segmenter), start=1):
        score = cv2.transform(points, np.append(-2 * centre, centre @ centre)[None])
        side = label in inspector.object_classes
        nearest[side] = cv2.min(nearest[side], score) if side in nearest else score
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(
        cv2.compare(nearest[True], nearest[False], cv2.CMP_LT)
    )
    found = []
    for k in np.flatnonzero(stats[1:, 4] > 0.3 * inspector.sizes.min()) + 1:
        x, y, width, height, size = stats[k]
        box = np.s_[y : y + height, x : x + width]
        mask = (numbers[box] == k).view(np.uint8)
        found.append((size, cv2.moments(mask, True), cv2.meanStdDev(image[box], mask=mask)))
    return found


creator.create("Match", base.Fitness, weights=(1.0,))
creator.create("Chromosome", list, fitness=creator.Match)


def deap_match(problem, evaluations):
    """The best match of a DEAP genetic algorithm that is allowed so many evaluations."""
    found = []

    def evaluate(bits):
        points, place = [], 0
        for gene, step in enumerate(np.packbits(bits).tolist()):
            table, place = problem.v_table if gene < 4 else problem.e_table, place * (gene != 4)
            place += step * min(256, len(table) - place) >> 8
            points.append(table[place])
        found.append(match(problem.bins, points))
        return (found[-1],)

    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxOnePoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=1 / 48)
    toolbox.register("select", tools.selRoulette)
    toolbox.register("evaluate", evaluate)
    population = [creator.Chromosome(random.choices((0, 1), k=48)) for _ in range(20)]
    algorithms.eaSimple(population, toolbox, 0.8, 1, evaluations // 20 - 1, verbose=False)
    return max(found)
