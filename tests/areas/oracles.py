"""The features of `scale="auto"`, on whole planes. Nothing here imports fastseg."""

import functools
import itertools

import numpy as np


def average(a, b):
    return (a | b) - ((a ^ b) >> 1)  # rounded up, without overflow


def compressed(x):
    levels = np.arange(256)
    table = np.min([16 * levels, 4 * levels + 48, levels + 112, levels // 4 + 190], axis=0)
    return table.astype(np.uint8).take(x)


def _taps(planes, axis, offsets, step=1):
    """Every `step`th row (axis −2) or column (−1) at each offset, with borders replicated."""
    length, widths = planes.shape[axis], [(0, 0)] * planes.ndim
    widths[axis] = 2, 2
    padded = np.moveaxis(np.pad(planes, widths, "edge"), axis, 0)
    return [np.moveaxis(padded[2 + d : 2 + d + length : step], 0, axis) for d in offsets]


def _separable(offsets, step, combine, planes):
    for axis in (-2, -1):
        planes = combine(*_taps(planes, axis, offsets, step))
    return planes


def _least(*terms):
    return functools.reduce(np.minimum, terms)


def _most(*terms):
    return functools.reduce(np.maximum, terms)


def _apart(a, b):
    return np.maximum(a, b) - np.minimum(a, b)


def _binomial(a, b, c, d):
    return average(average(average(a, d), average(b, c)), average(b, c))


pooled = functools.partial(_separable, (0, 1), 2)
shrunk = functools.partial(_separable, (-1, 0, 1, 2), 2)
halved = functools.partial(shrunk, _binomial)
blurred = functools.partial(_separable, (-1, 0, 1), 1, lambda a, b, c: average(average(a, c), b))


def doubled(planes, shape, mean=average):
    for axis, length in zip((-2, -1), shape, strict=True):
        near = np.arange(length) // 2
        far = planes.take(near + np.arange(length) % 2 * 2 - 1, axis, mode="clip")
        planes = planes.take(near, axis)
        planes = mean(planes, mean(planes, far))
    return planes


def _neighbours(planes):
    rows = _taps(planes, -2, (-1, 0, 1))
    return list(itertools.chain(*(_taps(row, -1, (-1, 0, 1)) for row in rows)))


def spread(planes):
    return _separable((-1, 0, 1), 1, _most, planes) - _separable((-1, 0, 1), 1, _least, planes)


def contrast(planes):
    return compressed(spread(planes).max(axis=0))


def detail(planes):
    around = _neighbours(planes)
    lines = [_most(_apart(around[k], planes), _apart(around[8 - k], planes)) for k in range(4)]
    return compressed(_least(*lines).max(axis=0))


def slope(planes):
    cross = planes, *_taps(planes, -2, (-1, 1)), *_taps(planes, -1, (-1, 1))
    return compressed((_most(*cross) - _least(*cross)).max(axis=0))


def measures(image):
    """The slope of each pixel, and the measures at levels 2, 3 and 4 by name."""
    levels = [np.atleast_3d(image)[..., :3].transpose(2, 0, 1).copy()]
    for _ in range(4):
        levels.append(halved(levels[-1]))
    steep, fine = slope(levels[0]), contrast(levels[1])
    first, middle, last = (levels[1][k] for k in (0, len(levels[1]) // 2, -1))
    lightest = darkest = average(average(first, last), middle)
    grounds = []
    for _ in range(3):
        lightest, darkest = pooled(_most, lightest), pooled(_least, darkest)
        grounds.append(
            (compressed(lightest), compressed(_least(spread(lightest), spread(darkest))))
        )
    middle = levels[3][len(levels[3]) // 2]

    cells = {
        "slope": pooled(average, pooled(average, steep)),
        "contrast 1": pooled(average, fine),
        "contrast 2": contrast(levels[2]),
        "detail 2": detail(levels[2]),
        "least contrast 1": pooled(_least, fine),
        "least slope": pooled(_least, pooled(_least, steep)),
        "most slope": pooled(_most, pooled(_most, steep)),
    }
    contrasts = list(cells.values())[:3]
    near = {f"near {name}": halved(plane) for name, plane in cells.items()} | {
        "contrast 3": contrast(levels[3]),
        "detail 3": detail(levels[3]),
        "colour 3": contrast(_apart(levels[3], middle)),
        "ground 3": grounds[1][1],
        "light": grounds[1][0],
    }
    near |= {f"floor {k}": shrunk(_least, contrasts[k]) for k in range(3)}
    near |= {f"peak {k}": shrunk(_most, contrasts[k]) for k in range(2)}
    far = {f"far {name.removeprefix('near ')}": halved(plane) for name, plane in near.items()}
    far |= {
        "contrast 4": contrast(levels[4]),
        "detail 4": detail(levels[4]),
        "detail 5": detail(blurred(levels[4])),
        "ground 4": grounds[2][1],
        "peak 3": shrunk(_most, near["contrast 3"]),
        "unevenness 1": spread(far["far contrast 1"]),
        "unevenness 2": spread(far["far contrast 2"]),
    }
    far |= {f"wide {n.removeprefix('far ')}": blurred(blurred(plane)) for n, plane in far.items()}
    return steep, (cells, near, far)


def features(image, network):
    """v and e, given the network's `weights`, `thresholds`, `outputs` and `offsets`."""
    steep, levels = measures(image)
    cells, near, far = (np.array(list(level.values()), np.int64) for level in levels)
    parts = np.split(network.weights, np.cumsum([len(cells), len(near)]), axis=1)
    fine, middle, coarse = (
        np.einsum("um,myx->uyx", w, m) for w, m in zip(parts, (cells, near, far), strict=True)
    )
    sums = (coarse + network.starts[:, None, None]) >> 4
    near_sums = doubled(sums, near.shape[1:]) + (middle >> 4)
    cell_sums = doubled(near_sums, cells.shape[1:]) + (fine >> 4)

    def score(k, sums):
        excess = np.maximum(sums - network.thresholds[:, None, None], 0)
        total = network.offsets[k] + (excess * network.outputs[:, k, None, None] >> 16).sum(axis=0)
        return np.clip(total, 0, 255)

    scores = [
        *(score(k, cell_sums) for k in range(3)),
        doubled(score(3, near_sums), cells.shape[1:]),
    ]
    half = doubled(np.array(scores), [-(-n // 2) for n in steep.shape])
    grain, outline, allowance, picture = doubled(half, steep.shape)
    e = np.maximum(outline, np.clip(128 + steep.astype(int) - allowance, 0, 255))
    v = np.where(
        (grain > 64) & (picture > 192), picture, np.minimum(grain, np.maximum(picture, 128))
    )
    return np.maximum(v, e - 64), e
