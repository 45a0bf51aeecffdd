"""Fitting a segmenter to images."""

from typing import Any

import numpy as np

from fastseg.clustering import class_count
from fastseg.clustering.features import Tally, Window, merge, tally
from fastseg.clustering.points import Points
from fastseg.clustering.search import Search
from fastseg.clustering.segmenter import MAX_CLASSES, Segmenter
from fastseg.core.arguments import one_of, whole_number
from fastseg.core.frames import as_frame, as_mask, check_one_kind, each_array, is_lazy

_DMGL_WEIGHT = 0.25  # at full weight, the outlines between classes take a class of their own
_DETAIL_NOISES = 4


def fit_segmenter(
    images: Any,
    n_classes: int | str = "auto",
    *,
    mask: Any = None,
    method: str = "ekm",
    rng: Any = 0,
    window: int = 3,
    statistic: str = "median",
    weighted: bool = True,
    reject: bool = False,
    max_classes: int = 8,
    population: int | None = None,
    generations: int | None = None,
    workers: int | None = None,
) -> Segmenter:
    """Cluster the pixels of one image or several by their window features.

    `n_classes` is a number, "auto", or "entropy" for the paper's criterion; both try counts up to
    `max_classes`. `mask` is one (H, W) array, or one for each image. `weighted=False` takes the
    paper's features as they are. With `reject`, the model labels foreign colours 0. `method`,
    `rng`, `population` and `generations` are as in `cluster`.
    """
    search = Search(method, np.random.default_rng(rng), population, generations, workers)
    shape, most = Window.checked(window, statistic), whole_number("max_classes", max_classes, 2, 64)
    if isinstance(n_classes, str):
        one_of("n_classes", n_classes, ("auto", "entropy"))
    else:
        whole_number("n_classes", n_classes, 1, MAX_CLASSES)
    pixels = _tally_images(images, mask, shape, workers)
    channels, dmgl_weight = pixels.points.shape[1] - 1, _DMGL_WEIGHT if weighted else 1.0
    # Channels share one unit of weight, so a grey image clusters alike with one channel or three.
    scales = np.array([channels**-0.5] * channels + [dmgl_weight])
    points = Points(pixels.points.T, pixels.counts, scales)

    spread = class_count.Spread.of(pixels)
    scores: dict[int, float] = {}
    if n_classes == "entropy":
        counts = range(min(2, points.size), min(most, points.size) + 1)
        fits = {count: search.run(points, count) for count in counts}
        scores = {count: class_count.paper_entropy(points, fit) for count, fit in fits.items()}
        found = fits[max(scores, key=scores.__getitem__)]
    else:
        if n_classes == "auto":
            scores = class_count.negentropy_scores(pixels, spread, most)
            n_classes = max(scores, key=scores.__getitem__)
        found = search.run(points, int(n_classes))

    centres = (found.centres / scales).clip(0, 255)
    centres = centres[np.lexsort([centres[:, -1], centres[:, :-1].sum(axis=1)])]
    return Segmenter(
        centres,
        window,
        statistic,
        dmgl_weight,
        detail_limit=_DETAIL_NOISES * spread.noise if weighted else None,
        reject_distance=_reject_distance(pixels, centres, spread.noise) if reject else None,
        scores=scores,
        history=found.errors,
    )


def segment(image: Any, n_classes: int | str = "auto", *, rng: Any = 0, **options: Any) -> Any:
    """Fit a segmenter to an image and label it: (H, W) uint8, from 1 for the darkest class.

    The options are those of `fit_segmenter`. Pixels outside a `mask` are labelled 0.

    >>> segment(np.array([[10, 10, 10, 200, 200, 200]], np.uint8)).tolist()
    [[1, 1, 1, 2, 2, 2]]
    """
    image = image if is_lazy(image) else as_frame(image)
    segmenter = fit_segmenter([image], n_classes, rng=rng, **options)
    labels = segmenter.predict(image, workers=options.get("workers"))
    mask = options.get("mask")
    return (
        labels
        if mask is None
        else labels * _copied_mask(next(each_array("mask", mask))).astype(bool)
    )


def _copied_mask(mask: Any) -> Any:
    return mask if is_lazy(mask) else as_mask(mask)


def _tally_images(images: Any, mask: Any, window: Window, workers: int | None) -> Tally:
    """One image at a time, so that a generator of many needs the memory of one."""
    masks = [None] if mask is None else [_copied_mask(m) for m in each_array("mask", mask)]
    tallies: list[Tally] = []
    count = 0
    for count, image in enumerate(each_array("images", images), start=1):
        tallies.append(tally(image, masks[(count - 1) % len(masks)], window, workers))
        check_one_kind(each.points.shape[1] for each in tallies)
        tallies = [merge(tallies)] if len(tallies) == 8 else tallies
    if len(masks) not in (1, count):
        raise ValueError(f"give one mask, or one for each of the {count} images")
    pixels = merge(tallies)
    if not len(pixels.counts):  # an empty mask: nothing to tell apart
        return Tally(np.zeros((1, pixels.points.shape[1]), np.uint8), np.ones(1, np.int64))
    return pixels


def _reject_distance(pixels: Tally, centres: np.ndarray, noise: float) -> float:
    """Comfortably beyond all but the rarest of the fitted colours, as `predict` measures them."""
    levels = Points(pixels.points.T[:-1], pixels.counts)
    distances = np.sqrt(levels.descend(centres[:, :-1], 1).gaps[0] / levels.dims)
    excess = np.maximum(distances - pixels.points[:, -1], 0)
    rare = np.quantile(excess, 0.9999, weights=pixels.counts, method="inverted_cdf")
    return float(1.25 * rare + 2 * noise + 2)
