"""The first guesses of where a product lies, from a small copy of the frame."""

import functools
import math

import numpy as np

from fastseg.core.workers import over_rows, parallel_map, split, useful_workers
from fastseg.imaging.pyramid import Pyramid
from fastseg.locating.edges import Edges
from fastseg.locating.kernels.edges import COLUMN, NORMAL_COLUMN, NORMAL_ROW, ROW, STRENGTH, WEIGHT
from fastseg.locating.kernels.search import (
    DIRECTIONS,
    GROUP,
    LANES,
    UNIT,
    find_peaks,
    respond,
    score_templates,
)

SCALE_RANGE = 0.16  # each way
_STEP = 1.5  # pixels by which a typical point moves from one template to the next
_GROUPS, _SECTORS = 6, 12
_LEAST_COSINE = 0.25  # the mean, at a guess
_GOLDEN = 0.6180339887
_BAND = 2**16  # positions that are searched at once, so that their cosines stay in the cache


class Search:
    """One level's edges, at every scale, and every turn up to `max_angle` degrees."""

    def __init__(self, edges: Edges, max_angle: float) -> None:
        self._level, self._radius = edges.level, 1 / edges.pixel
        # Any run of these covers the product, so the first group already tells something.
        groups = min(_GROUPS, -(-edges.count // GROUP))
        shares = np.cumsum(edges.table[WEIGHT, : edges.count]) / edges.count
        order = np.searchsorted(shares[:-1], np.arange(groups * GROUP) * _GOLDEN % 1)
        table = edges.table[:, order]
        points = (table[ROW] + 1j * table[COLUMN]) * self._radius
        step = _STEP / max(float(np.sqrt(np.mean(np.abs(points) ** 2))), 2)
        angles = _SECTORS * min(math.ceil(2 * math.pi / step / _SECTORS), 40)
        sizes = min(math.ceil(SCALE_RANGE / step - 0.5), 8)
        scales = 1 + np.arange(-sizes, sizes + 1) * SCALE_RANGE / (sizes + 0.5)
        steps = np.arange(angles)
        steps = steps[np.minimum(steps, angles - steps) <= math.ceil(max_angle / 360 * angles)]
        turns = np.exp(2j * np.pi * steps / angles)
        sectors = (steps * _SECTORS + angles // 2) // angles % _SECTORS
        sectors = np.unique(sectors, return_inverse=True)[1]
        # Among equals the first wins, so the least changed come first.
        self._turns = np.outer(turns, scales).ravel()
        first = np.argsort(np.abs(self._turns - 1), kind="stable")
        self._turns, self._sectors = self._turns[first], sectors.repeat(len(scales))[first]
        places = self._turns[:, None] * points
        normals = (
            np.arctan2(table[NORMAL_COLUMN], table[NORMAL_ROW]) + np.angle(self._turns)[:, None]
        )
        self._points = np.rint([normals * DIRECTIONS / (2 * np.pi), places.real, places.imag])
        self._points = self._points.astype(np.int32)
        self._points[0] %= DIRECTIONS
        self._margin = int(np.abs(self._points[1:]).max())
        self._floor = max(0.25 * float(np.median(table[STRENGTH])), 1.5)
        # After a few points, a true match may still lag by a couple of standard deviations.
        counts = GROUP * np.arange(1, groups + 1)
        lag = 0.9 * np.sqrt(counts * (1 - counts / counts[-1]))
        self._needed = np.maximum(UNIT * (_LEAST_COSINE * counts - lag), 1).astype(np.int16)
        self._offsets: tuple[tuple[int, int], np.ndarray] = (0, 0), self._points

    def guesses(self, pyramid: Pyramid, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3, 3) placings that top their neighbours, and the mean cosine at each."""
        planes, (height, width) = pyramid.levels[self._level], pyramid.sizes[self._level]
        # One margin serves two neighbouring rows, and vectors overhang the last.
        pitch = width + self._margin + 16
        bands = split(height, -(-height // max(_BAND // pitch, 4 * self._margin)))
        rows = -(-height // len(bands)) + 2 * self._margin + 2 + LANES // pitch
        offsets = self._offsets_for(rows, pitch)
        threads = useful_workers(workers, height * pitch * (2 + offsets.size * 0.08 / LANES))

        def peaks_in(band: tuple[int, int]) -> np.ndarray:
            top, bottom = band
            responses = np.zeros((DIRECTIONS, rows, pitch), np.int8)
            respond(planes, width, self._floor, self._margin, top - self._margin, responses)
            starts = _starts(bottom - top, width, pitch)
            best = np.zeros((self._sectors.max() + 1, starts[-1] + LANES), np.int32)
            scoring = responses.ravel(), offsets, self._sectors, self._needed, starts, best
            over_rows(score_templates, scoring, len(starts), max(threads // len(bands), 1))
            peaks = np.empty((best.size // 4 + pitch * len(best), 2), np.int64)
            found = find_peaks(best, pitch, self._needed[-1], peaks)
            return peaks[:found] + np.array([top * pitch, 0])

        places, codes = np.concatenate(parallel_map(peaks_in, bands, threads)).T
        turns = self._turns[0xFFFF - (codes & 0xFFFF)] * self._radius
        placings = np.zeros((len(codes), 3, 3))
        placings[:, 0, 0] = placings[:, 1, 1] = turns.real
        placings[:, 0, 1], placings[:, 1, 0] = -turns.imag, turns.imag
        placings[:, 0, 2], placings[:, 1, 2] = np.add(np.divmod(places, pitch), 0.5)
        placings *= 2**self._level
        placings[:, :, 2] -= 0.5
        placings[:, 2, 2] = 1
        return placings, (codes >> 16) / (UNIT * offsets.shape[1])

    def _offsets_for(self, rows: int, pitch: int) -> np.ndarray:
        size, offsets = self._offsets
        if size != (rows, pitch):
            if DIRECTIONS * rows * pitch >= 2**31:
                raise ValueError("the frame is too wide to search for so small a product")
            direction, y, x = self._points
            offsets = (direction * rows + y + self._margin) * pitch + x + self._margin
            self._offsets = (rows, pitch), offsets
        return offsets


@functools.lru_cache(32)
def _starts(rows: int, width: int, pitch: int) -> np.ndarray:
    """Where vectors start that cover every position. None starts in the margin between two rows."""
    starts, place = [], 0
    while place < rows * pitch:
        starts.append(place)
        row, column = divmod(place + LANES, pitch)
        place = row * pitch + (column if column < width else pitch)
    return np.array(starts)
