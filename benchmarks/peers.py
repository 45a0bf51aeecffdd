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
    return np.ascontiguousarray(image)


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


@numba.njit(fastmath=True, parallel=True)
def numba_areas(image, v, e):
    height, width, _ = image.shape
    out = np.empty((height, width), np.uint8)
    for y in numba.prange(height):
        ring = np.empty(8, np.float32)
        for x in range(width):
            spread = edge = 0.0
            for c in range(3):
                for k, (dy, dx) in enumerate(_RING):
                    ring[k] = image[
                        min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1), c
                    ]
                mean, partial, low, high = ring.sum() / 8, 0.0, 0.0, 0.0
                for level in ring:
                    spread += (level - mean) ** 2
                    partial += level - mean
                    low, high = min(low, partial), max(high, partial)
                edge += high - low
            a = min(max((spread - v[0]) / (v[1] - v[0]), 0), 1)
            b = min(max((spread - v[2]) / (v[3] - v[2]), 0), 1)
            h = min(max((edge - e[0]) / (e[1] - e[0]), 0), 1)
            best, out[y, x] = 1 - a, 1
            for k, degree in enumerate((a * h, (a - b) * (1 - h), b * (1 - h))):
                if degree > best:
                    best, out[y, x] = degree, k + 2
    return out


_RING = tuple(RING)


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
    planes = [cv2.multiply(p, len(rises) ** -0.5, dtype=cv2.CV_32F) for p in cv2.split(median)]
    return cv2.merge([*planes, cv2.multiply(rise, 0.25, dtype=cv2.CV_32F)]).reshape(
        -1, len(rises) + 1
    )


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
