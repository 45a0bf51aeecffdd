"""Pictures of labels and reports."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from fastseg.core.frames import as_frame
from fastseg.imaging.tints import tinted

_PASS_COLOUR, _REJECT_COLOUR = (0, 170, 0), (255, 0, 0)


def overlay(image: Any, labels_or_report: Any, *, workers: int | None = None) -> np.ndarray:
    """An (H, W, 3) uint8 picture: labels tint a grey copy of the image; a report boxes defects.

    >>> overlay(np.zeros((1, 2), np.uint8), np.array([[0, 2]])).tolist()
    [[[0, 0, 0], [127, 0, 0]]]
    """
    frame = as_frame(image)
    if hasattr(labels_or_report, "defects"):
        picture = Image.fromarray(frame[..., 0] if frame.shape[2] == 1 else frame[..., :3])
        return np.array(_draw_report(picture.convert("RGB"), labels_or_report))
    return tinted(frame, labels_or_report, workers=workers)


def _draw_report(picture: Image.Image, report: Any) -> Image.Image:
    pen, line = ImageDraw.Draw(picture), max(2, min(picture.size) // 300)

    def write(x: float, y: float, text: str, colour: tuple[int, int, int]) -> None:
        size = 6 * line
        x = max(0, min(x, picture.width - pen.textlength(text, font_size=size) - line))
        pen.text((x, y), text, colour, font_size=size, stroke_width=line // 2, stroke_fill="white")

    boxes = [(item.bbox, "", _PASS_COLOUR) for item in report.objects if item.passed]
    boxes += [(defect.bbox, defect.kind, _REJECT_COLOUR) for defect in report.defects]
    for (top, left, bottom, right), text, colour in boxes:
        margin = 2 * line
        corners = left - margin, top - margin, right + margin - 1, bottom + margin - 1
        pen.rectangle(corners, outline=colour, width=line)
        write(corners[0], max(0, corners[1] - 7 * line), text, colour)
    colour = _PASS_COLOUR if report.passed else _REJECT_COLOUR
    pen.rectangle((0, 0, picture.width - 1, picture.height - 1), outline=colour, width=line)
    caption = "PASS" if report.passed else f"REJECT: {'; '.join(report.reasons)}"
    write(2 * line, 2 * line, caption, colour)
    return picture
