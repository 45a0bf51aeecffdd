"""Comparing frames with a golden image: alignment, levelling and the residual."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.scratch import Pool, scratch
from fastseg.core.workers import over_rows, split, useful_workers
from fastseg.imaging.filters import softened
from fastseg.imaging.morphology import bounding_box
from fastseg.inspection.inspector import View
from fastseg.inspection.prints.alignment import Aligner, Alignment
from fastseg.inspection.prints.artwork import is_thresholded
from fastseg.inspection.prints.kernels.defects import SQUARE
from fastseg.inspection.prints.kernels.levelling import FIRST_ROW, ROW_STEP, SEEN, TERMS, survey
from fastseg.inspection.prints.kernels.residual import LEFT, TOP, subtract
from fastseg.inspection.prints.levelling import Leveller, Levelling, Levels
from fastseg.inspection.prints.outlines import Outlines
from fastseg.inspection.prints.planes import Residual, as_planes, blank_planes, with_margins
from fastseg.locating.kernels.warp import UNIT, warp
from fastseg.locating.warping import steps_over

RIM = 2  # pixels at an image's border, into which what lies outside it may slip
_CACHED_BYTES = 300_000


def compared_box(mask: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns around a mask, with room for the kernels' stencils."""
    return bounding_box(mask, 2 * RIM)


class Workspace:
    """The buffers of one comparison."""

    def __init__(self, channels: int, height: int, width: int, weights: ArrayLike) -> None:
        self._form = channels, height, width, weights
        self.aligned = blank_planes(channels, height, width, np.int16)
        self.residual = Residual(*self._form)
        self.excess = blank_planes(1, height + -height % SQUARE, width, np.uint16)

    @cached_property
    def unforgiven(self) -> Residual:
        return Residual(*self._form)


class Comparison(NamedTuple):
    """It is valid until its `with` block ends."""

    work: Workspace
    alignment: Alignment
    levels: Levels
    residual: Residual  # that of `work`, less what ragged outlines explain
    ragged: bool  # whether the frame and the golden image are both thresholded
    share: float  # of the compared pixels, that the frame shows


class Comparer:
    """The `box` of an (H, W, channels) golden image, ready for frames from any number of threads.

    Only the `compared` pixels get a residual, and only those in its `own` rows are aligned by.
    Everything here counts from the box's corner.
    """

    def __init__(
        self,
        golden: np.ndarray,
        compared: np.ndarray,
        box: tuple[slice, slice],
        *,
        rendered: bool,
        thresholded: bool,
        spot_weights: tuple[float, ...] = (1,),
        own: slice = np.s_[:],
    ) -> None:
        self.box, self.golden, self.compared = box, golden[box], compared[box]
        self.corner = box[0].start, box[1].start
        self.shape, self._spot_weights = self.compared.shape, spot_weights
        anchors = np.zeros_like(compared)
        anchors[own] = compared[own]
        self.aligner = Aligner(softened(self.golden) if rendered else self.golden, anchors[box])
        self.outlines = Outlines(self.golden, self.compared) if thresholded else None
        self.planes, self._mask = with_margins(self.golden), as_planes(self.compared[None])[0]
        self._surveyed = int(self.compared[FIRST_ROW::ROW_STEP].sum()) or 1
        self._leveller = Leveller(self.shape)
        self._workspaces = Pool(Workspace)

    @contextmanager
    def compare(self, view: View, matrix: np.ndarray, limits: Levelling) -> Iterator[Comparison]:
        """`matrix` takes the whole golden image to the frame."""
        with self._workspaces.lent(len(self.planes), *self.shape, self._spot_weights) as work:
            yield self._compare(view, matrix, limits, work)

    def levelled(self, comparison: Comparison) -> np.ndarray:
        """The frame as planes, aligned and levelled. What wasn't compared is the golden image's."""
        change = np.add(
            comparison.work.residual.planes, UNIT // 2, out=scratch(self.planes.shape, np.int16)
        )
        change //= UNIT
        change += self.planes
        return self._inside(change.clip(0, 255, out=change))

    @property
    def golden_planes(self) -> np.ndarray:
        return self._inside(self.planes)

    def _inside(self, planes: np.ndarray) -> np.ndarray:
        return planes[:, TOP:-TOP, LEFT : LEFT + self.shape[1]]

    def _compare(
        self, view: View, matrix: np.ndarray, limits: Levelling, work: Workspace
    ) -> Comparison:
        assert view.pyramid
        matrix = matrix.copy()
        matrix[:, 2] += matrix[:, 0] * self.corner[0] + matrix[:, 1] * self.corner[1]
        alignment = self.aligner.align(view.pyramid, matrix)
        (bands, across), channels = steps_over(self.shape), len(self.planes)
        warping = view.pyramid.levels[0], view.pyramid.sizes[0][1], alignment.field(self.shape)
        images = work.aligned, self.planes, self._mask.view(np.uint8)
        sums = (
            np.zeros((channels, SEEN + 1, bands, across)),
            np.empty((bands, channels, TERMS, TERMS)),
        )

        def warp_and_survey(first: int, stop: int) -> None:
            # A few rows at a time, while they are in this thread's cache.
            for part in split(
                stop - first, work.aligned.nbytes * (stop - first) // bands // _CACHED_BYTES
            ):
                warp(*warping, work.aligned, first + part[0], first + part[1])
                survey(*images, *sums, first + part[0], first + part[1])

        over_rows(warp_and_survey, (), bands, useful_workers(view.workers, work.aligned.size * 0.3))
        levels = self._leveller.levels(*sums, limits)
        if ragged := self.outlines is not None and is_thresholded(view.frame[..., :3]):
            levels = levels.unlevelled()
        arguments = *images, levels.light, levels.terms, work.residual.planes
        over_rows(
            subtract, arguments, bands, useful_workers(view.workers, work.aligned.size * 0.15)
        )

        residual = work.unforgiven if self.outlines else work.residual
        if self.outlines:
            self.outlines.forgive(work.residual, ragged, residual, view.workers)
        return Comparison(work, alignment, levels, residual, ragged, levels.seen / self._surveyed)
