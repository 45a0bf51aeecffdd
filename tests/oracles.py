"""Slow, literal versions of each definition. Nothing here imports fastseg."""

import itertools

import numpy as np

RING = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]


def discrepancy(x):
    """Definition 2, along the first axis."""
    spans = itertools.combinations(range(len(x) + 1), 2)
    return np.max([np.abs(np.sum(x[a:b], axis=0)) for a, b in spans], axis=0)


def three_channels(image):
    image = np.atleast_3d(image * 255 if image.dtype == bool else image)[..., :3].astype(float)
    return np.broadcast_to(image, (*image.shape[:2], 3))


def moved(array, dy, dx):
    """Each pixel's neighbour, with borders replicated."""
    rows, columns = (
        np.clip(np.arange(n) + d, 0, n - 1) for n, d in zip(array.shape, (dy, dx), strict=False)
    )
    return array[rows][:, columns]


def window(array, rows, columns=None):
    return np.array([moved(array, dy, dx) for dy in rows for dx in columns or rows])


def _ring(levels, radius):
    ring = np.array([moved(levels, dy * radius, dx * radius) for dy, dx in RING])
    ring -= ring.mean(axis=0)
    return (ring**2).sum(axis=(0, 3)), discrepancy(ring).sum(axis=2)


def ring_features(image, scale=1):
    if scale == 1:
        return _ring(three_channels(image), 1)
    radius, spacing, margin = 2 * (scale - 1), 4 * (scale - 1), 16 * (scale - 1)
    levels = np.pad(three_channels(image), ((margin, margin), (margin, margin), (0, 0)), "edge")
    grain = window(
        np.minimum(_ring(levels, 1)[0] // 16, 511) * 16, range(-scale - 1, scale + 2)
    ).mean(axis=0)
    e = _ring(np.floor(window(levels, range(-radius, radius + 1)).mean(axis=0) + 0.5), radius)[1]
    tall = window(np.minimum(np.floor(e), 128), range(-3 * spacing, 3 * spacing + 1), [0]).mean(
        axis=0
    )
    busy = window(tall, [0], range(-3 * spacing, 3 * spacing + 1, spacing)).mean(axis=0)
    v, e = np.minimum(grain, 800 + 20 * busy), np.maximum(e - np.minimum(busy, 90) ** 2 / 34, 0)
    return v[margin:-margin, margin:-margin], e[margin:-margin, margin:-margin]


def ramp(x, start, stop):
    return (x > start) * 1 if start == stop else np.clip((x - start) / (stop - start), 0, 1)


def memberships(v, e, v_points, e_points):
    a, b, h = ramp(v, *v_points[:2]), ramp(v, *v_points[2:]), ramp(e, *e_points)
    return np.stack([1 - a, a * h, (a - b) * (1 - h), b * (1 - h)], axis=-1)


def match(bins, points):
    """Equation 9."""
    v, e, weights, *targets = bins
    misses = memberships(v, e, points[:4], points[4:]) - np.transpose(targets)
    return 50 * (2 - weights @ (misses**2).sum(axis=1))


def window_features(image, size, statistic):
    stack = window(image.astype(float), range(-(size // 2), size // 2 + 1))
    level = getattr(np, statistic)(stack, axis=0)
    return level, stack.max(axis=0) - level


def class_distances(image, model):
    """(H, W, classes) squared distances, as the segmenter's docstring defines them."""
    own = np.atleast_3d(image)[..., :3]
    level, dmgl = window_features(own, model.window, model.statistic)
    limit = np.inf if model.detail_limit is None else model.detail_limit
    detail = np.abs(own - level).max(axis=2, keepdims=True) > limit
    colour = ((np.where(detail, own, level)[:, :, None] - model.centers[:, :-1]) ** 2).mean(axis=3)
    return (
        colour
        + ~detail
        * (model.dmgl_weight * (dmgl.max(axis=2, keepdims=True) - model.centers[:, -1])) ** 2
    )


def least_sse(points, weights, classes):
    """Over every possible labelling."""
    best = np.inf
    for labels in map(np.array, itertools.product(range(classes), repeat=len(points))):
        groups = [labels == k for k in set(labels)]
        errors = [
            weights[g] @ (points[g] - np.average(points[g], 0, weights[g])) ** 2 for g in groups
        ]
        best = min(best, np.sum(errors))
    return best


def cubic(plane, y, x):
    """Keys's interpolation with a = −0.75."""

    def weight(distance):
        d = np.abs(distance)
        return np.where(
            d <= 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d**3 - 5 * d**2 + 8 * d - 4)
        )

    top, left = np.floor(y).astype(int), np.floor(x).astype(int)
    return sum(
        weight(y - top - dy)
        * weight(x - left - dx)
        * plane.take((top + dy) * plane.shape[1] + left + dx, mode="clip")
        for dy, dx in itertools.product(range(-1, 3), repeat=2)
    )
