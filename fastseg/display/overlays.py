"""Pictures of labels and reports."""

import dataclasses
import math
import textwrap
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from fastseg.core.frames import as_frame
from fastseg.imaging.filters import enlarged
from fastseg.imaging.tints import tinted
from fastseg.inspection.report import Box, Report
from fastseg.locating.pose import Pose

Colour = tuple[int, int, int]
PASS_COLOUR, REJECT_COLOUR = (0, 170, 0), (255, 0, 0)
_NAMED_DEFECTS = 5  # the worst: more tags would hide the product
_NOT_IN_THE_FONT = str.maketrans({"Δ": "d", "×": "x", "−": "-"})


def overlay(
    image: ArrayLike,
    labels_or_report: ArrayLike | Report | Sequence[Report],
    *,
    workers: int | None = None,
) -> np.ndarray:
    """Draw labels or a report on an image.

    Parameters
    ----------
    image : array_like
        The image that was labelled or inspected.
    labels_or_report : (H, W) array_like, Report or sequence of Report
        Labels tint a grey copy of the image, and 0 leaves it as it is. A report boxes each defect
        and hatches what went unjudged. The reports of `inspect_each` also number each product.
    workers : int, optional
        The most threads.

    Returns
    -------
    (H, W, 3) uint8 ndarray

    Examples
    --------
    >>> overlay(np.zeros((1, 2), np.uint8), np.array([[0, 2]])).tolist()
    [[[0, 0, 0], [127, 0, 0]]]
    """
    frame, given = as_frame(image), labels_or_report
    if isinstance(given, Report):
        return _with_reports(frame, [given], _verdict(given), numbered=False)
    if isinstance(given, Sequence) and all(isinstance(each, Report) for each in given):
        reports = [each for each in given if isinstance(each, Report)]
        rejects = sum(not report.passed for report in reports)
        count = f"REJECT: {rejects} of {len(reports)}" if rejects else f"PASS: all {len(reports)}"
        caption = count if reports else "REJECT: no product was found"
        return _with_reports(frame, reports, caption, numbered=True)
    return tinted(frame, np.asarray(given), workers=workers)


def as_picture(frame: np.ndarray) -> Image.Image:
    return Image.fromarray(frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]).convert("RGB")


def box_of(mask: np.ndarray) -> Box | None:
    corners = Image.fromarray(mask).getbbox()
    return corners and (corners[1], corners[0], corners[3], corners[2])


def draw_box(pen: ImageDraw.ImageDraw, box: Box, colour: Colour, width: int) -> None:
    """A line just outside `box`, between a white and a black one, so it shows on any colour."""
    top, left, bottom, right = box
    reach, edge = 0, max(width // 2, 1)
    for ink, thickness in (("black", edge), (colour, width), ("white", edge)):
        reach += thickness
        corners = left - reach, top - reach, right + reach - 1, bottom + reach - 1
        pen.rectangle(corners, outline=ink, width=thickness)


def _verdict(report: Report) -> str:
    return "PASS" if report.passed else f"REJECT: {'; '.join(report.reasons)}"


def _coarsely_judged(report: Report, shape: tuple[int, ...], step: int) -> np.ndarray:
    """`judged_pixels` for every `step`th row and column."""
    pose = report.pose and Pose.of(report.pose.matrix / [[step], [step], [1]])
    coarse = -(-shape[0] // step), -(-shape[1] // step)
    return dataclasses.replace(report, pose=pose).judged_pixels(coarse)


def _outline(report: Report, region: np.ndarray, step: int) -> Box | None:
    """Where a product lies. A loose object is judged in the whole frame, so has its own box."""
    boxes = [item.bbox for item in report.objects] or [defect.bbox for defect in report.defects]
    if boxes and region.all():
        tops, lefts, bottoms, rights = zip(*boxes, strict=True)
        return min(tops), min(lefts), max(bottoms), max(rights)
    box = box_of(region)
    return box and (step * box[0], step * box[1], step * box[2], step * box[3])


def _hatch(picture: Image.Image, unjudged: np.ndarray, line: int) -> None:
    """Dark and light stripes, one of which shows on any ground."""
    stripes = np.zeros((8 * line, 2), np.uint8)  # grey and opacity
    stripes[:line], stripes[line : 2 * line] = (0, 110), (255, 110)
    diagonal = np.resize(stripes, (picture.height + picture.width, 2))
    grey, opacity = (
        np.lib.stride_tricks.sliding_window_view(plane.copy(), picture.width)[: picture.height]
        for plane in diagonal.T
    )
    picture.paste(Image.fromarray(grey.copy()), mask=Image.fromarray(opacity * unjudged))


class _Pen:
    """Boxes and text, in proportion to the picture."""

    def __init__(self, picture: Image.Image) -> None:
        self._draw, self._size = ImageDraw.Draw(picture), picture.size
        self.line = max(2, min(picture.size) // 250)
        self._font = ImageFont.load_default(6 * self.line)

    def write(self, top: float, left: float, text: str, colour: Colour) -> None:
        """White on a tag of `colour`, wrapped and moved to fit the picture."""
        line, (width, height) = self.line, self._size
        lines = textwrap.fill(text.translate(_NOT_IN_THE_FONT), max(int(0.3 * width / line), 16))
        *_, right, bottom = self._draw.textbbox((2 * line, 0), lines, self._font)
        wide, high = right + 2 * line, max(bottom + line, 8 * line)
        left, top = max(0, min(left, width - wide)), max(0, min(top, height - high))
        self._draw.rectangle((left, top, left + wide, top + high), colour, "white")
        self._draw.text((left + 2 * line, top + line // 2), lines, "white", self._font)

    def box(self, box: Box, colour: Colour, gap: int = 0) -> None:
        top, left, bottom, right = box
        draw_box(self._draw, (top - gap, left - gap, bottom + gap, right + gap), colour, self.line)


def _with_reports(
    frame: np.ndarray, reports: Sequence[Report], caption: str, *, numbered: bool
) -> np.ndarray:
    picture, (height, width) = as_picture(frame), frame.shape[:2]
    pen = _Pen(picture)
    step = math.isqrt(len(reports)) or 1  # so that many products cost no more than one
    judged, outlines = np.zeros((-(-height // step), -(-width // step)), bool), []
    for report in reports:
        # A product that its pose rejects was not judged, but still has a place to be numbered.
        lying = dataclasses.replace(report, judged=1.0)
        region = _coarsely_judged(lying, frame.shape, step)
        judged |= region & (report.judged > 0)
        outlines.append(_outline(report, region, step))
    if not judged.all():
        _hatch(picture, ~enlarged(judged, step, frame.shape), pen.line)

    for number, (report, outline) in enumerate(zip(reports, outlines, strict=True), 1):
        if numbered and outline:
            colour = PASS_COLOUR if report.passed else REJECT_COLOUR
            pen.box(outline, colour)
            tag = f"{number}" if report.passed else f"{number}: {'; '.join(report.reasons)}"
            pen.write(outline[0] - 4 * pen.line, outline[1], tag, colour)
        for item in report.objects:
            if item.passed:
                pen.box(item.bbox, PASS_COLOUR)
        for defect in reversed(report.defects[: 0 if numbered else _NAMED_DEFECTS]):
            place = defect.bbox[0] - 11 * pen.line, defect.bbox[1] - 3 * pen.line
            pen.write(*place, defect.kind, REJECT_COLOUR)
        for defect in reversed(report.defects):  # the worst on top
            pen.box(defect.bbox, REJECT_COLOUR, pen.line)
    colour = PASS_COLOUR if reports and all(reports) else REJECT_COLOUR
    inset = pen.line + max(pen.line // 2, 1)
    pen.box((inset, inset, max(height - inset, inset), max(width - inset, inset)), colour)
    pen.write(3 * pen.line, 3 * pen.line, caption, colour)
    return np.array(picture)
