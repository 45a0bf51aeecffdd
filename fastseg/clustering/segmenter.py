"""The fitted segmenter."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastseg.clustering.features import Window
from fastseg.clustering.kernels.nearest import settings_for
from fastseg.core import bands
from fastseg.core.arguments import real_array, real_number, whole_number
from fastseg.core.frames import check_channels
from fastseg.files.models import Model

MAX_CLASSES = 255


@dataclass(frozen=True, eq=False, repr=False)
class Segmenter(Model, kind="segmenter"):
    """Labels each pixel by the centre nearest to its window features. See `fit_segmenter`.

    Attributes
    ----------
    centers : numpy.ndarray
        A row for each class, dark to bright: the MGL of each channel, then DMGL.
    window, statistic
        How the features are taken, as in `fit_segmenter`.
    dmgl_weight : float
        What a difference in DMGL counts for, against one in MGL.
    detail_limit : float or None
        A pixel further than this many grey levels from its MGL is labelled by its own level.
    reject_distance : float or None
        A colour further than this many grey levels from every centre is labelled 0.
    scores : dict of int to float
        The rating of each class count that was tried. The highest won.
    history : numpy.ndarray
        The fit's squared error, by generation.

    Examples
    --------
    >>> Segmenter([[20, 0], [200, 0]])
    <Segmenter: 2 grey classes, 3×3 median>
    """

    centers: np.ndarray
    window: int = 3
    statistic: str = "median"
    dmgl_weight: float = 0.25
    detail_limit: float | None = None
    reject_distance: float | None = None
    scores: dict[int, float] | None = None
    history: np.ndarray | tuple[float, ...] = ()
    _plan: ClassVar[bands.Plan]

    def __post_init__(self) -> None:
        centers = real_array("centers", self.centers, np.float64, (None, None), -1e-6, 255.001)
        if centers.shape[1] not in (2, 4):
            raise ValueError(f"centers needs 2 columns for grey or 4 for colour: {centers.shape}")
        whole_number("the number of centers", len(centers), 1, MAX_CLASSES)
        scores = {} if self.scores is None else dict(self.scores)
        self._set(
            centers=centers,
            window=Window.checked(self.window, self.statistic).size,
            dmgl_weight=real_number("dmgl_weight", self.dmgl_weight, 0, 100),
            scores={int(k): real_number("scores", x, -np.inf) for k, x in scores.items()},
            history=real_array("history", self.history, np.float64, (None,), 0, np.inf),
        )
        for name in ("detail_limit", "reject_distance"):
            if getattr(self, name) is not None:
                self._set(**{name: real_number(name, getattr(self, name), 0)})
        self._set(_plan=self._make_plan())

    def __repr__(self) -> str:
        classes = f"{'grey' if self.channels == 1 else 'colour'} class{'es' * (self.n_classes > 1)}"
        window = f"{self.window}×{self.window} {self.statistic}"
        return f"<Segmenter: {self.n_classes} {classes}, {window}>"

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.centers)

    @property
    def channels(self) -> int:
        """1 if it was fitted on grey images, and 3 on colour."""
        return self.centers.shape[1] - 1

    @property
    def sse(self) -> float:
        """The fit's final squared error, or NaN if the model was not fitted."""
        return float(self.history[-1]) if len(self.history) else np.nan

    def predict(
        self, image: ArrayLike, *, out: np.ndarray | None = None, workers: int | None = None
    ) -> np.ndarray:
        """Label each pixel of an image.

        Parameters
        ----------
        image : array_like
            uint8 or bool, and grey or colour as in the fit. A Dask array gives lazy labels.
        out : numpy.ndarray, optional
            A writable (H, W) uint8 array to fill.
        workers : int, optional
            The most threads to use. By default, as many as there are processors.

        Returns
        -------
        numpy.ndarray
            (H, W) uint8 classes, from 1. A rejected colour is 0.

        Examples
        --------
        >>> Segmenter([[20, 0], [200, 0]]).predict(np.array([[9, 9, 250, 250]], np.uint8)).tolist()
        [[1, 1, 2, 2]]
        """
        return bands.apply(self._planner, image, out, workers)

    def stream(
        self, strips: Iterable[ArrayLike], *, workers: int | None = None
    ) -> Iterator[np.ndarray]:
        """Label an endless image strip by strip.

        Parameters
        ----------
        strips : iterable of array_like
            Images of one width and any heights, top first. They may share one buffer.
        workers : int, optional
            The most threads to use. By default, as many as there are processors.

        Returns
        -------
        iterator of numpy.ndarray
            Pieces that lag by half a window, and join to give exactly `predict`'s labels.

        Examples
        --------
        >>> strips = (np.full((4, 8), level, np.uint8) for level in (9, 250))
        >>> [piece.shape for piece in Segmenter([[20, 0], [200, 0]]).stream(strips)]
        [(3, 8), (4, 8), (1, 8)]
        """
        return bands.stream(self._planner, strips, workers)

    def _planner(self, image: Any) -> bands.Plan:
        check_channels(image, self.channels)
        return self._plan

    def _make_plan(self) -> bands.Plan:
        detail = 255 if self.detail_limit is None else self.detail_limit
        reject = -1 if self.reject_distance is None else self.reject_distance
        median = self.statistic == "median"
        settings = settings_for(self.centers, self.dmgl_weight, median, detail, reject)
        pixel_ns = 0.005 * self.n_classes * (self.channels + 3)
        return Window(self.window, self.statistic).plan("labels", settings, pixel_ns, self.channels)
