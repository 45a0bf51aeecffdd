"""From a frame to its examined objects: exposure, labels and layout."""

import dataclasses

import numpy as np

from fastseg.clustering.points import Points
from fastseg.clustering.segmenter import Segmenter
from fastseg.imaging.kernels.planes import PAD, split_planes
from fastseg.inspection.parts.examination import Examination
from fastseg.inspection.parts.kernels.objects import keep_objects
from fastseg.inspection.parts.layout import Layout

_DARKEST, _BRIGHTEST = 0.65, 1.45  # exposures
_CLIPPED = 245  # a level this high says little of the exposure


def sample_pixels(frame: np.ndarray) -> np.ndarray:
    step = max(1, int((frame.shape[0] * frame.shape[1] / 1500) ** 0.5))
    return frame[::step, ::step, :3].reshape(-1, min(frame.shape[2], 3))


class Finder:
    """`colours` holds the surround's colour, then that of each of the object `classes`."""

    def __init__(
        self,
        segmenter: Segmenter,
        classes: tuple[int, ...],
        layout: Layout,
        colours: np.ndarray,
        brightness: float,
    ) -> None:
        order = [*classes, *(k for k in range(1, segmenter.n_classes + 1) if k not in classes)]
        self._centres, self._kinds = segmenter.centers[np.subtract(order, 1)], len(classes)
        self._segmenter = dataclasses.replace(segmenter, scores=None, history=())
        self._layout, self._colours, self._brightness = layout, colours, brightness
        self.backgrounds = np.vstack([self._centres[len(classes) :, :-1], colours[:1]])

    def colours_at(self, exposure: float) -> np.ndarray:
        return np.minimum(self._colours * exposure, 255)

    def examine(
        self, frame: np.ndarray, workers: int | None, exposure: float | None = None
    ) -> Examination | None:
        """None if the frame shows no object. The `exposure` is measured unless it is given."""
        height, width, _ = frame.shape
        if min(height, width) < self._layout.shapes[:, 1].min() + 2:
            return None
        planes = np.empty((self._segmenter.channels, height, width + PAD), np.uint8)
        split_planes(frame, planes, 0, height)
        kinds, gain = (
            np.zeros((height, width + PAD), np.uint8),
            exposure or self._guess_exposure(frame),
        )
        for _ in range(4):
            exposed = dataclasses.replace(
                self._segmenter, centers=np.minimum(self._centres * gain, 255)
            )
            exposed.predict(frame, out=kinds[:, :width], workers=workers)
            keep_objects(kinds.ravel(), self._kinds)
            if (placement := self._layout.place(frame, kinds, gain)) is None:
                return None
            exam = Examination(
                planes, kinds, frame.shape, self._layout, placement, self.colours_at(gain), gain
            )
            # The background may have changed, so the objects themselves have the last word.
            gain = exposure or self._objects_exposure(exam)
            if abs(gain / exam.exposure - 1) < 0.025:
                break
        return exam

    def _guess_exposure(self, frame: np.ndarray) -> float:
        """The gain that takes the class colours to the frame's, starting from its brightness."""
        pixels, centres = sample_pixels(frame), self._centres[:, :-1]
        points, gain = Points(pixels.T, np.ones(len(pixels))), pixels.mean() / self._brightness
        say = np.where(np.arange(len(centres)) < self._kinds, 1, 0.02)[:, None]
        for _ in range(3):
            gain = min(max(gain, _DARKEST), _BRIGHTEST)
            sums = points.descend(np.minimum(centres * gain, 255), 1).sums
            weights = say * centres * (centres * gain < _CLIPPED)
            gain = ((sums[:, :-2] * weights).sum() + gain) / (
                sums[:, -1] @ (centres * weights).sum(axis=1) + 1
            )
        return float(min(max(gain, _DARKEST), _BRIGHTEST))

    def _objects_exposure(self, exam: Examination) -> float:
        taught = self._colours[1:]
        # A dark object shows the gain poorly, so the present guess keeps some weight.
        weights = exam.shares[..., None] * taught * (exam.colours < _CLIPPED)
        found, expected = ((weights * x).sum(axis=(1, 2)) for x in (exam.colours, taught))
        gains = np.sort(
            ((found + 400 * exam.exposure) / (expected + 400))[
                exam.sizes > 0.3 * self._layout.sizes
            ]
        )
        gain = gains[len(gains) // 2] if len(gains) else exam.exposure
        return float(min(max(gain, _DARKEST), _BRIGHTEST))
