"""A close look at one verdict: a crop of the frame, the good product there, and the heat map."""

import numpy as np
from PIL import Image, ImageDraw

from fastseg.display.overlays import REJECT_COLOUR, as_picture, draw_box
from fastseg.inspection.report import Box, Report
from fastseg.locating.pose import Pose
from fastseg.locating.projection import projected

# In multiples of the limit. The jump at 1 sets what is over it apart.
HEAT_COLOURS = {
    0: (16, 20, 44),
    0.6: (36, 70, 150),
    0.99: (70, 180, 200),
    1: (255, 225, 40),
    2: (225, 30, 30),
}
_STEPS = 100  # colours for each multiple of the limit
_HEAT_PALETTE = np.stack(
    [
        np.interp(np.arange(256) / _STEPS, [*HEAT_COLOURS], c)
        for c in np.array([*HEAT_COLOURS.values()]).T
    ],
    axis=1,
).astype(np.uint8)
_LEAST_WINDOW = 96  # pixels of the frame
_MASK_COLOUR, _WINDOW_COLOUR, _PAPER = (0, 114, 255), (255, 225, 40), (236, 238, 241)


def _window(focus: Box | None, shape: tuple[int, ...]) -> Box:
    """A square with room round `focus`, as far as the frame allows. No focus is the whole frame."""
    if focus is None:
        return 0, 0, shape[0], shape[1]
    side = max(2 * (focus[2] - focus[0]), 2 * (focus[3] - focus[1]), _LEAST_WINDOW)
    height, width = min(side, shape[0]), min(side, shape[1])
    top = min(max((focus[0] + focus[2] - height) // 2, 0), shape[0] - height)
    left = min(max((focus[1] + focus[3] - width) // 2, 0), shape[1] - width)
    return top, left, top + height, left + width


def _focus(report: Report, flaw: Box | None) -> Box | None:
    """The worst defect, or else the known flaw, or else what came nearest to its limit."""
    if report.defects:
        return report.defects[0].bbox
    if not report.passed:
        return None
    if flaw or report.heat_map is None or not report.heat_map.any():
        return flaw
    row, column = divmod(int(report.heat_map.argmax()), report.heat_map.shape[1])
    return row, column, row + 1, column + 1


class _Crop:
    """A window of the frame, to be shown in a square of `side` pixels."""

    def __init__(self, window: Box, side: int) -> None:
        self._top, self._left, bottom, right = window
        height, width = bottom - self._top, right - self._left
        self._zoom = side / max(height, width)
        self._size = max(round(width * self._zoom), 1), max(round(height * self._zoom), 1)
        self._step = max(int(0.5 / self._zoom), 1)  # finer sampling would not show
        self._slices = np.s_[self._top : bottom : self._step, self._left : right : self._step]

    def of_frame(
        self, frame: np.ndarray, boxes: list[tuple[Box, tuple[int, int, int]]]
    ) -> Image.Image:
        picture = as_picture(frame[self._slices]).resize(self._size)
        pen, origin = ImageDraw.Draw(picture), (self._top, self._left) * 2
        for box, colour in boxes:
            top, left, bottom, right = np.rint(np.subtract(box, origin) * self._zoom).astype(int)
            draw_box(pen, (top - 2, left - 2, bottom + 2, right + 2), colour, 2)
        return picture

    def of_good(self, good: np.ndarray, pose: Pose | None, frame: np.ndarray) -> Image.Image:
        stretch = np.diag([*np.divide(frame.shape[:2], good.shape[:2]), 1])
        rows, columns, depths = pose.matrix if pose else stretch
        moved = rows - self._top * depths, columns - self._left * depths, self._step * depths
        pixels = good[..., 0] if good.shape[2] == 1 else good
        shape, smooth = frame[self._slices].shape, Image.Resampling.BILINEAR
        seen = projected(pixels, Pose(matrix=np.array(moved)), shape, resample=smooth)
        return as_picture(np.atleast_3d(seen)).resize(self._size)

    def of_heat(self, heat: np.ndarray) -> Image.Image:
        levels = np.nan_to_num(heat[self._slices] * _STEPS).clip(0, 255).astype(np.uint8)
        sized = Image.fromarray(levels).resize(self._size, Image.Resampling.BOX)
        return Image.fromarray(_HEAT_PALETTE[np.asarray(sized)])


def panels(
    frame: np.ndarray, report: Report, good: np.ndarray, flaw: Box | None, side: int, *, full: bool
) -> Image.Image:
    """Squares in a row. A `full` row starts with the whole frame, and boxes defects and `flaw`."""
    window = _window(_focus(report, flaw), frame.shape)
    crop, known = _Crop(window, side), [(flaw, _MASK_COLOUR)] if flaw else []
    boxes = known + [(defect.bbox, REJECT_COLOUR) for defect in report.defects]
    heat = np.zeros(frame.shape[:2], np.uint8) if report.heat_map is None else report.heat_map
    pictures = [
        crop.of_frame(frame, boxes if full else []),
        crop.of_good(good, report.pose if report.judged else None, frame),
        crop.of_heat(heat),
    ]
    if full and not report.judged:
        middle = pictures[2].width / 2, pictures[2].height / 2
        ImageDraw.Draw(pictures[2]).text(middle, "not judged", "white", anchor="mm", font_size=16)
    if full:
        whole = _Crop(_window(None, frame.shape), side)
        pictures.insert(0, whole.of_frame(frame, [*boxes, (window, _WINDOW_COLOUR)]))
    pitch = side + side // 24
    row = Image.new("RGB", (pitch * (len(pictures) - 1) + side, side), _PAPER)
    for k, picture in enumerate(pictures):
        row.paste(picture, (k * pitch + (side - picture.width) // 2, (side - picture.height) // 2))
    return row
