"""What a black-and-white golden image leaves unknown about its outlines."""

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.filters import enlarged, pooled, softened
from fastseg.inspection.prints.kernels.outlines import forgive
from fastseg.inspection.prints.limits import AT_LIMIT
from fastseg.inspection.prints.planes import Residual, as_planes, with_margins
from fastseg.locating.kernels.warp import UNIT

_SQUARE = 16
_BOLD = 5.0  # pixels: strokes and gaps this wide survive a threshold, though their outlines wander
_WANDER = 3  # pixels
DUST = 16  # pixels: among bold shapes, smaller specks are faint dust that a threshold made solid
# The share of a pixel by which the true outline of a fine stroke may lie from a thresholded one:
# against a grey frame, and in each of two thresholded images.
_ROUNDING, _MUTUAL_ROUNDING = 0.36, 0.4
_RUN = 3  # pixels each way: a straight outline is rounded alike all along, by up to half a pixel
# A thresholded frame may go so many times as far as its own fine print does, leaving out the worst
# squares, which one flaw may reach.
_RAGGED_TIMES, _MOST_RAGGED, _FLAW_SQUARES = 2.5, 4.0, 6
_STEPS = np.array(
    sorted(
        (step for step in np.mgrid[-3:4, -3:4].reshape(2, -1).T if 0 < np.hypot(*step) <= _WANDER),
        key=lambda step: np.hypot(*step),
    )
)


class Outlines:
    """Of an (H, W, channels) golden image, of which the `compared` pixels count."""

    def __init__(self, golden: np.ndarray, compared: np.ndarray) -> None:
        widths, lengths = _strokes(golden.min(axis=2) < 128)
        self._bold = widths >= _BOLD
        self._fine = ~self._bold & (lengths >= _SQUARE) & pooled(compared, _SQUARE)
        self._bold_pixels = as_planes(enlarged(self._bold, _SQUARE, golden.shape)[None])[0]
        self._planes = with_margins(golden)
        self._least, self._most = -_room(golden), _room(255 - golden)

    def is_bold(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._bold[rows // _SQUARE, columns // _SQUARE]

    def forgive(self, residual: Residual, ragged: bool, out: Residual, workers: int | None) -> None:
        """Fill `out` with what no true outline explains. A `ragged` frame is thresholded too."""
        if ragged:
            images = residual.planes, self._planes, self._bold_pixels.view(np.uint8)
            threads = useful_workers(workers, residual.values.size * 0.5)
            over_rows(
                forgive, (*images, _STEPS, _MUTUAL_ROUNDING, out.planes), len(out.peaks), threads
            )
        else:
            np.minimum(residual.values, self._most, out=out.values)
            np.maximum(out.values, self._least, out=out.values)
            np.subtract(residual.values, out.values, out=out.values)

    def discount(self, excess: np.ndarray, peaks: np.ndarray) -> None:
        """Scale a ragged frame's excess down as far as its fine strokes are broken all over."""
        if self._fine.any():
            squares = pooled(excess, _SQUARE)[: len(self._fine), : self._fine.shape[1]]
            ranked = np.sort(squares[self._fine])[::-1]
            usual = ranked[min(max(_FLAW_SQUARES, len(ranked) // 25), len(ranked) - 1)] / AT_LIMIT
            share = np.float32(1 / np.clip(_RAGGED_TIMES * usual, 1, _MOST_RAGGED))
            for values in (excess, peaks):
                np.multiply(values, share, out=values, casting="unsafe")


def _room(image: np.ndarray) -> np.ndarray:
    """As planes in UNITs: how much darker the image may be, its outlines being rounded."""
    height, width, _ = image.shape

    def around(values: np.ndarray, *steps: tuple[int, int]) -> list[np.ndarray]:
        wide = np.pad(values, ((_RUN, _RUN), (_RUN, _RUN), (0, 0)), mode="edge")
        return [wide[_RUN + dy :, _RUN + dx :][:height, :width] for dy, dx in steps]

    room = np.zeros_like(image)
    for dy, dx in ((0, 1), (1, 0)):
        step = image - np.min(around(image, (dy, dx), (0, 0), (-dy, -dx)), axis=0)
        along = [(k * dx, k * dy) for k in range(-_RUN, _RUN + 1)]
        straight = np.max(around(np.min(around(step, *along), axis=0), *along), axis=0)
        np.maximum(
            room,
            np.maximum(straight // 2, (step * np.float32(_ROUNDING)).astype(np.uint8)),
            out=room,
        )
    return np.multiply(softened(room).transpose(2, 0, 1), UNIT, dtype=np.int16, order="C")


def _strokes(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each square, how wide the strokes or the gaps around it are, and its length of outline.

    The width is twice their area over their outline. Where there is little outline, it tends to the
    width that is typical of the whole image.
    """
    outline = np.zeros(ink.shape, np.uint16)
    outline[1:] += ink[1:] != ink[:-1]
    outline[:, 1:] += ink[:, 1:] != ink[:, :-1]
    sums = [pooled(each.astype(np.uint16), _SQUARE, np.add) for each in (ink, ~ink, outline)]
    dark, light, length = map(_around, sums)
    area = 2 * np.minimum(dark, light)
    widths = (area / np.maximum(length, 1)).ravel()
    order = np.argsort(widths)
    shares = length.ravel()[order].cumsum()
    typical = widths[order[np.searchsorted(shares, shares[-1] / 2)]]
    prior = 3 * _SQUARE  # pixels of outline
    return (area + typical * prior) / (length + prior), sums[-1]


def _around(sums: np.ndarray) -> np.ndarray:
    wide = np.pad(sums.astype(np.float32), 1)
    wide = wide[:-2] + wide[1:-1] + wide[2:]
    return wide[:, :-2] + wide[:, 1:-1] + wide[:, 2:]
