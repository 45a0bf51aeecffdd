"""Telling loose objects from a plain background, however unevenly it is lit."""

import numpy as np

from fastseg.core.workers import over_rows, useful_workers
from fastseg.imaging.kernels.planes import PAD
from fastseg.imaging.morphology import clear_of_border, grown
from fastseg.imaging.regions import Components
from fastseg.inspection.parts.kernels.background import fit_background, mark_foreground

SMALLEST_OBJECT = 30  # pixels
_CELLS = 3000  # at which the background is sampled
_SMOOTH = 0.07  # the most contrast between neighbouring cells of a background
_CONTRASTS = 0.04 * 1.4 ** np.arange(12)
_NOISY = 0.03  # the unrest from which a contrast is down in the noise
_STEADY = 0.5  # pixels by which a real outline moves from one of those contrasts to the next


def foreground(planes: np.ndarray, contrast: float, workers: int | None) -> np.ndarray:
    """True where a pixel differs from the background by over `contrast` times its brightness."""
    channels, height, width = len(planes), planes.shape[1], planes.shape[2] - PAD
    step = max(3, round((height * width / _CELLS) ** 0.5))
    field = np.empty((channels, (height - 1) // step + 2, (width - 1) // step + 2), np.float32)
    fit_background(planes, width, step, min(_SMOOTH, 0.6 * contrast), field)
    out = np.empty((height, width), np.uint8)
    threads = useful_workers(workers, planes.size * 0.1)
    over_rows(mark_foreground, (planes, field, step, contrast, out), height, threads)
    return out.view(bool)


def unrest(mask: np.ndarray) -> float:
    """The changes from pixel to pixel along a mask's border. A plain background has hardly any."""
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return np.count_nonzero(border[1:] != border[:-1]) / len(border)


def steady_contrast(planes: np.ndarray, workers: int | None) -> float:
    """A contrast above the noise and the shadows, and below the objects' faintest parts.

    There the outlines hardly move as the contrast rises, so it is in the first such stretch.
    """
    moves, last = [], None
    for contrast in _CONTRASTS:
        mask = foreground(planes, contrast, workers)
        blobs = Components(mask)
        sizes = blobs.table["size"]
        inner = clear_of_border(blobs.table, mask.shape) & (sizes >= SMALLEST_OBJECT)
        large = sizes >= max(SMALLEST_OBJECT, 0.05 * sizes[inner].max(initial=0))
        if last is not None:
            outline = np.count_nonzero(mask & last & ~grown(mask, -1))
            moves.append(np.count_nonzero(last & ~mask) / outline if outline else np.inf)
        noisy = unrest(mask) > _NOISY
        last = blobs.painted((large & inner if inner.any() else large) & (not noisy)) > 0
    shifts = np.array(moves)
    steady = shifts <= max(_STEADY, 1.6 * shifts.min())
    first = int(steady.argmax())
    stop = first + int(np.append(steady[first:], False).argmin())
    return float(max(np.sqrt(_CONTRASTS[first] * _CONTRASTS[stop]), _CONTRASTS[stop] / 3))
