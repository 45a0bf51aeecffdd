"""Fitting a segmenter to images."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastseg.clustering import class_count
from fastseg.clustering.features import Spread, Statistic, Tally, Window, merge, tally
from fastseg.clustering.flats import Sites, flat_levels
from fastseg.clustering.points import Points
from fastseg.clustering.search import Method, Search, Seed
from fastseg.clustering.segmenter import MAX_CLASSES, Segmenter
from fastseg.core.arguments import one_of, whole_number
from fastseg.core.frames import (
    as_frame,
    as_mask,
    check_mask_shape,
    check_one_kind,
    each_array,
    is_lazy,
)

ClassCount = int | Literal["auto", "entropy"]
_DMGL_WEIGHT = 0.25  # at full weight, the outlines between classes take a class of their own
_DETAIL_NOISES = 4


def fit_segmenter(
    images: ArrayLike | Iterable[ArrayLike],
    n_classes: ClassCount = "auto",
    *,
    mask: ArrayLike | Iterable[ArrayLike] | None = None,
    method: Method = "ekm",
    rng: Seed = 0,
    window: int = 3,
    statistic: Statistic = "median",
    weighted: bool = True,
    reject: bool = False,
    max_classes: int = 8,
    population: int | None = None,
    generations: int | None = None,
    workers: int | None = None,
) -> Segmenter:
    """Cluster the pixels of one image or several by their window features.

    Parameters
    ----------
    images : array_like, or an iterable of them
        uint8 or bool, all grey or all colour, of any sizes. Dask arrays are read chunk by chunk.
    n_classes : int, "auto" or "entropy"
        The number of classes, up to 255, or how to choose it. "entropy" is the paper's criterion.
    mask : array_like, or one for each image, optional
        Shaped (H, W), and not zero where pixels count.
    method : {"ekm", "ekm-paper", "kmeans"}
        The search, as in `cluster`.
    rng : int or numpy.random.Generator, optional
        The seed. One seed gives the same bits for any number of workers.
    window : int
        The side of the window around each pixel: odd, and at most 101.
    statistic : {"median", "mean"}
        How a window's level is taken. The paper takes the mean.
    weighted : bool
        False takes the paper's features as they are, which gives outlines a class of their own.
    reject : bool
        Make the model label colours that these images lack as 0.
    max_classes : int
        The most classes that "auto" and "entropy" try, up to 64.
    population, generations : int, optional
        The size of the search, as in `cluster`.
    workers : int, optional
        The most threads to use. By default, as many as there are processors.

    Returns
    -------
    Segmenter
        A model whose classes count from 1, dark to bright, and keep their numbers on every frame.

    Examples
    --------
    >>> segmenter = fit_segmenter(np.array([[10, 10, 10, 200, 200, 200]], np.uint8))
    >>> segmenter.predict(np.array([[190, 190, 30, 30]], np.uint8)).tolist()
    [[2, 2, 1, 1]]
    """
    search = Search(method, np.random.default_rng(rng), population, generations, workers)
    shape, most = Window.checked(window, statistic), whole_number("max_classes", max_classes, 2, 64)
    if isinstance(n_classes, str):
        one_of("n_classes", n_classes, ("auto", "entropy"))
    else:
        whole_number("n_classes", n_classes, 1, MAX_CLASSES)
    pixels, flats = _tally_images(images, mask, shape, n_classes == "auto", workers)
    channels, dmgl_weight = pixels.points.shape[1] - 1, _DMGL_WEIGHT if weighted else 1.0
    # Channels share one unit of weight, so a grey image clusters alike with one channel or three.
    scales = np.array([channels**-0.5] * channels + [dmgl_weight])
    points = Points(pixels.points.T, pixels.counts, scales)

    spread = Spread.of(pixels)
    scores: dict[int, float] = {}
    if n_classes == "entropy":
        counts = range(min(2, points.size), min(most, points.size) + 1)
        fits = {count: search.run(points, count) for count in counts}
        scores = {
            count: class_count.paper_entropy(points, fit.centres) for count, fit in fits.items()
        }
        found = fits[max(scores, key=scores.__getitem__)]
    else:
        if n_classes == "auto":
            scores = class_count.negentropy_scores(flats, spread, most)
            n_classes = max(scores, key=scores.__getitem__)
        found = search.run(points, int(n_classes), int(pixels.counts.sum()))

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


def segment(
    image: ArrayLike,
    n_classes: ClassCount = "auto",
    *,
    mask: ArrayLike | None = None,
    method: Method = "ekm",
    rng: Seed = 0,
    window: int = 3,
    statistic: Statistic = "median",
    weighted: bool = True,
    reject: bool = False,
    max_classes: int = 8,
    population: int | None = None,
    generations: int | None = None,
    workers: int | None = None,
) -> np.ndarray:
    """Fit a segmenter to one image, and label that image with it.

    Parameters
    ----------
    image : array_like
        uint8 or bool, grey or colour. A Dask array gives lazy labels.
    n_classes : int, "auto" or "entropy"
        The number of classes, up to 255, or how to choose it.
    mask : array_like, optional
        Shaped (H, W). Pixels where it is zero don't count, and are labelled 0.
    method, rng, window, statistic, weighted, reject, max_classes, population, generations, workers
        As in `fit_segmenter`.

    Returns
    -------
    numpy.ndarray
        (H, W) uint8 labels, from 1 for the darkest class.

    Examples
    --------
    >>> segment(np.array([[10, 10, 10, 200, 200, 200]], np.uint8)).tolist()
    [[1, 1, 1, 2, 2, 2]]
    """
    image = image if is_lazy(image) else as_frame(image)
    masks = None if mask is None else [_copied_mask(each) for each in each_array("mask", mask)]
    segmenter = fit_segmenter(
        [image],
        n_classes,
        mask=masks,
        method=method,
        rng=rng,
        window=window,
        statistic=statistic,
        weighted=weighted,
        reject=reject,
        max_classes=max_classes,
        population=population,
        generations=generations,
        workers=workers,
    )
    labels = segmenter.predict(image, workers=workers)
    return labels if masks is None else labels * masks[0]


def _copied_mask(mask: Any) -> Any:
    return mask != 0 if is_lazy(mask) else as_mask(mask)


def _tally_images(
    images: Any, mask: Any, window: Window, with_flats: bool, workers: int | None
) -> tuple[Tally, Tally]:
    """All the pixels, and the flat levels if wanted. Many images need the memory of a few."""
    masks = [None] if mask is None else [_copied_mask(m) for m in each_array("mask", mask)]
    tallies: list[Tally] = []
    flats: list[Tally] = []
    count = 0
    for count, image in enumerate(each_array("images", images), start=1):
        features, chosen = window.apply("points", image, workers), masks[(count - 1) % len(masks)]
        if chosen is not None:
            check_mask_shape(chosen, features.shape)
        sites = Sites.of(features, chosen) if with_flats else None
        pixels = tally(features, chosen)
        if is_lazy(features) or is_lazy(chosen):
            import dask

            pixels, sites = dask.compute(pixels, sites)
        tallies.append(pixels)
        check_one_kind(each.points.shape[1] for each in tallies)
        flats += [flat_levels(sites, pixels)] if sites else []
        tallies, flats = ([merge(some)] if len(some) == 8 else some for some in (tallies, flats))
    if len(masks) not in (1, count):
        raise ValueError(f"give one mask, or one for each of the {count} images")
    pixels = merge(tallies)
    if not len(pixels.counts):  # an empty mask: nothing to tell apart
        pixels = Tally(np.zeros((1, pixels.points.shape[1]), np.uint8), np.ones(1, np.int64))
        return pixels, pixels
    return pixels, merge(flats) if flats else pixels


def _reject_distance(pixels: Tally, centres: np.ndarray, noise: float) -> float:
    """Comfortably beyond all but the rarest of the fitted colours, as `predict` measures them."""
    levels = Points(pixels.points.T[:-1], pixels.counts)
    distances = np.sqrt(levels.descend(centres[:, :-1], 1).gaps[0] / levels.dims)
    excess = np.maximum(distances - pixels.points[:, -1], 0)
    rare = np.quantile(excess, 0.9999, weights=pixels.counts, method="inverted_cdf")
    return float(1.25 * rare + 2 * noise + 2)
