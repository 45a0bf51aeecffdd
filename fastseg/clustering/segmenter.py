"""The fitted segmenter."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fastseg.clustering.features import Window
from fastseg.clustering.kernels.nearest import settings_for
from fastseg.core import bands
from fastseg.core.arguments import real_array, real_number, whole_number
from fastseg.core.frames import check_channels
from fastseg.files.models import Model

MAX_CLASSES = 255


@dataclass(frozen=True, eq=False)
class Segmenter(Model, kind="segmenter"):
    """Labels each pixel by the centre nearest to its window features. See `fit_segmenter`.

    `centers` has a row for each class, dark to bright: the MGL of each channel, then DMGL. A pixel
    further than `detail_limit` from its own MGL is labelled by its own level. A colour further than
    `reject_distance` from every centre is labelled 0. `scores` rates each class count tried, and
    `sse` and `history` are the fit's squared error, at the end and by generation.
    """

    centers: np.ndarray
    window: int = 3
    statistic: str = "median"
    dmgl_weight: float = 0.25
    detail_limit: float | None = None
    reject_distance: float | None = None
    scores: dict[int, float] | None = None
    history: Any = ()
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

    @property
    def n_classes(self) -> int:
        return len(self.centers)

    @property
    def channels(self) -> int:
        return self.centers.shape[1] - 1

    @property
    def sse(self) -> float:
        return float(self.history[-1]) if len(self.history) else np.nan

    def predict(self, image: Any, *, out: Any = None, workers: int | None = None) -> Any:
        """Each pixel's class, from 1, as (H, W) uint8. 0 is a rejected colour."""
        return bands.apply(self._planner, image, out, workers)

    def stream(self, strips: Iterable[Any], *, workers: int | None = None) -> Iterator[np.ndarray]:
        """Label an endless image strip by strip. The pieces join to give `predict`'s labels."""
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
