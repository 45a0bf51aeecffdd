"""The surface kernels, written plainly."""

import itertools

import numpy as np


def _cells(values, combine):
    rows, columns = (n // 4 for n in values.shape)
    return combine(values.reshape(rows, 4, columns, 4), axis=(1, 3))


def _smooth(values):
    for _ in range(2):
        padded = np.pad(values, ((1, 1), (0, 0)), mode="reflect")
        values = ((padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4).T
    return values


def _log2(values):
    power = np.floor(np.log2(values))
    return power + values / 2**power - 1


def features(image, gain):
    """(Rows, columns, 32) features, and each cell's depth of crack."""
    height, width, _ = image.shape
    colour = np.broadcast_to(image * float(gain), (height, width, 3))
    rows, columns = height + -height % 4, width + -width % 4
    grey = np.pad(colour.mean(axis=2), 12, mode="edge")

    def at(dy, dx):
        return grey[12 + dy :, 12 + dx :][:rows, :columns]

    def peaks(middle, around):
        gaps = np.min(around, axis=0) - middle, middle - np.max(around, axis=0)
        return [_cells(gap.clip(0), np.max) for gap in gaps]

    edges, ridges, lines = [], [], []
    for (dy, dx), (ny, nx) in zip(
        ((0, 1), (1, 1), (1, 0), (1, -1)), ((2, 0), (1, -1), (0, 2), (1, 1)), strict=True
    ):
        ahead, behind = at(dy, dx), at(-dy, -dx)
        for found, response in (edges, ahead - behind), (ridges, ahead + behind - 2 * at(0, 0)):
            found += [_cells((sign * response).clip(0), np.mean) for sign in (1, -1)]
        line, *flanks = (
            np.mean([at(n * ny + k * dy, n * nx + k * dx) for k in range(-3, 4)], axis=0)
            for n in (0, 1, -1)
        )
        lines += peaks(line, flanks)
    ring = [at(*step) for step in itertools.product((-2, 0, 2), repeat=2) if any(step)]
    energies = [
        16.6 * _log2(_smooth(e) + 1) for e in edges + ridges + lines + peaks(at(0, 0), ring)
    ]
    level = _smooth(_cells(at(0, 0), np.mean))
    darkest, lightest = _cells(at(0, 0), np.min), _cells(at(0, 0), np.max)
    crack = np.minimum(np.max(lines[::2], axis=0), level - darkest).clip(0) / (level + 10)
    taller = np.pad(colour, ((0, rows - height), (0, 0), (0, 0)), mode="edge")
    first, second, third = np.pad(
        taller, ((0, 0), (0, columns - width), (0, 0)), constant_values=np.nan
    ).transpose(2, 0, 1)
    chroma = first - third, (2 * second - first - third) / 3**0.5
    every = [
        *energies,
        6 * np.sqrt(level + 4),
        150 * crack,
        *(0.84 * _smooth(_cells(each, np.nanmean)) + 64 for each in chroma),
        48 * (_log2(level + 10) - _log2(darkest + 10)) + 10,
        48 * (_log2(lightest + 10) - _log2(level + 10)) + 10,
    ]
    return np.dstack(every).clip(0, 127), crack


def by_block(values, height, width):
    rows, columns = range(0, len(values), height), range(0, values.shape[1], width)
    return np.array([[values[y : y + height, x : x + width].mean() for x in columns] for y in rows])


def block_means(image, side):
    planes = np.broadcast_to(image.astype(int), (*image.shape[:2], 3)).transpose(2, 0, 1)
    green = np.pad(planes[1], ((0, 1), (0, 0)), mode="edge")
    steps = np.abs(2 * green[:-1, :-1] - green[:-1, 1:] - green[1:, :-1])
    steps = np.pad(steps, ((0, 0), (0, 1)), mode="edge")
    return np.array([by_block(each[::2], side // 2, side) for each in (*planes, steps)])


def mirrored(places, length):
    inward = (-k if k < 0 else min(k, 2 * length - 2 - k) for k in places)
    return np.clip([*inward], 0, length - 1)


def along_paths(values):
    """The best mean over seven cells in a row or a column, swerving, with the middle twice."""
    padded, totals = np.pad(values, 3), []
    for turned in (False, True):
        plane, total = padded.T if turned else padded, 0
        for way in (1, -1):
            paths = np.cumsum([*itertools.product((-1, 0, 1), repeat=3)], axis=1)
            total += np.max(
                [
                    sum(np.roll(plane, (way * (k + 1), s), (0, 1)) for k, s in enumerate(path))
                    for path in paths
                ],
                axis=0,
            )
        totals.append(total.T if turned else total)
    return (np.maximum(*totals)[3:-3, 3:-3] + 2 * values) / 8


def smoothed(values):
    for _ in range(2):
        padded = np.pad(values, ((1, 1), (0, 0)))
        values = (0.107 * (padded[:-2] + padded[2:]) + 0.786 * values).T
    return values


def enlarged(values, shape):
    for length in shape:
        places = (np.arange(length) - 0.5) / 2
        values = np.array([np.interp(places, np.arange(len(values)), line) for line in values.T])
    return values


def squared_distances(points, words):
    return ((points[:, None].astype(int) - words) ** 2).sum(axis=2)


def trained(points, flawed, folds, batches, rate, decay, filters):
    """Adam, on four folds of eight filters for a flaw and eight against."""
    votes, fold_of = np.tile(np.repeat([0.5, -0.5], 8), 4), np.arange(64) // 16
    mean = square = 0
    for step, batch in enumerate(batches):
        responses = points[batch] @ filters
        odds = (responses.clip(0) * votes).reshape(-1, 4, 16).sum(axis=2)[:, fold_of]
        power = (1 + odds.clip(-16, 16) / 16) ** 16
        errors = (power / (1 + power) - flawed[batch, None]) * votes
        errors *= (responses > 0) & (fold_of != folds[batch, None])
        slope = points[batch].T @ errors / len(batch) + decay * filters
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        spread = np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-6
        filters = filters - rate * (1 - step / len(batches)) * mean / spread
    return filters
