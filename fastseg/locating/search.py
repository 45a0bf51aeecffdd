"""The first guesses of where a product lies, from a small copy of the frame."""

import math

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.pyramid import Pyramid
from fastseg.locating.edges import Edges
from fastseg.locating.kernels.edges import COLUMN, NORMAL_COLUMN, NORMAL_ROW, ROW, STRENGTH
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
_LEAST_COSINE = 0.3  # the mean, at a guess
_GOLDEN = 0.6180339887


class Search:
    """One level's edges, at every turn and scale."""

    def __init__(self, edges: Edges) -> None:
        self._level, self._radius = edges.level, 1 / edges.pixel
        # Any run of these covers the product, so the first group already tells something.
        groups = min(_GROUPS, -(-edges.count // GROUP))
        order = np.argsort(np.arange(edges.count) * _GOLDEN % 1)
        table = edges.table[:, np.resize(order, groups * GROUP)]
        points = (table[ROW] + 1j * table[COLUMN]) * self._radius
        step = _STEP / max(float(np.sqrt(np.mean(np.abs(points) ** 2))), 2)
        angles = _SECTORS * min(math.ceil(2 * math.pi / step / _SECTORS), 40)
        sizes = min(math.ceil(SCALE_RANGE / step - 0.5), 8)
        scales = 1 + np.arange(-sizes, sizes + 1) * SCALE_RANGE / (sizes + 0.5)
        turns = np.exp(2j * np.pi * np.arange(angles) / angles)
        sectors = (np.arange(angles) * _SECTORS + angles // 2) // angles % _SECTORS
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

    def guesses(
        self, pyramid: Pyramid, most: int, workers: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best (N, 3, 3) placings, and the mean cosine at each."""
        planes, (height, width) = pyramid.levels[self._level], pyramid.sizes[self._level]
        # One margin serves two neighbouring rows, and vectors overhang the last.
        margin = self._margin
        pitch = width + margin + 16
        rows = height + 2 * margin + 2 + LANES // pitch
        responses = np.zeros((DIRECTIONS, rows, pitch), np.int8)
        arguments = planes, width, self._floor, margin, responses
        over_rows(respond, arguments, height, useful_workers(workers, height * width * 2))

        offsets, vectors = self._offsets_for(rows, pitch), -(-height * pitch // LANES)
        best = np.zeros((_SECTORS, vectors * LANES), np.int32)
        threads = useful_workers(workers, vectors * offsets.size * 0.15)
        scoring = responses.ravel(), offsets, self._sectors, self._needed, best
        over_rows(score_templates, scoring, vectors, threads)

        peaks = np.empty((64 * most, 2), np.int64)
        if (found := find_peaks(best, pitch, self._needed[-1], peaks)) > len(peaks):
            find_peaks(best, pitch, self._needed[-1], peaks := np.empty((found, 2), np.int64))
        places, codes = peaks[np.argsort(-peaks[:found, 1], kind="stable")].T
        turns = self._turns[0xFFFF - (codes & 0xFFFF)] * self._radius
        placings = np.zeros((found, 3, 3))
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
                raise ValueError("the frame is too large to search for so small a product")
            direction, y, x = self._points
            offsets = (direction * rows + y + self._margin) * pitch + x + self._margin
            self._offsets = (rows, pitch), offsets
        return offsets
