"""Working out, from one good image, what the objects are."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastseg.clustering.fitting import fit_segmenter
from fastseg.clustering.segmenter import Segmenter
from fastseg.core.arguments import real_array
from fastseg.imaging.morphology import (
    axes,
    bounding_box,
    clear_of_border,
    filled,
    grown,
    solidity,
    thickness,
)
from fastseg.imaging.pyramid import planes_of
from fastseg.imaging.regions import Components
from fastseg.inspection.parts.background import SMALLEST_OBJECT, foreground, steady_contrast

MAX_OBJECTS = 1000
_CLASS_COUNTS = range(2, 8)
_MANY = 12  # like blobs: a foil's hundreds of dots are no more convincing
_SOLID = 0.9  # an object on a card fills this much of the ellipse of its moments
_NARROWEST = 5  # pixels
_CRUMB = 0.03  # of the largest object's size: anything smaller is no object
_CARD_SHARE = 0.025  # of a card that its objects cover, at least
_CLEAR = 25  # grey levels between a card's objects and what surrounds them, at least


class Discovery(NamedTuple):
    """Masks of the `objects`, of `others` that the user's mask left out, and of their `card`.

    Without a card, the objects differ from a plain background by `contrast`.
    """

    objects: np.ndarray
    others: np.ndarray
    card: np.ndarray | None
    contrast: float
    segmenter: Segmenter
    classes: tuple[int, ...]


class _Family(NamedTuple):
    """The compact blobs of one class. `step` is the change of colour at their outlines."""

    label: int
    blobs: int
    own: np.ndarray
    body: np.ndarray  # with the holes filled
    step: float
    regularity: float  # 1 if each blob has several others of its size

    @property
    def merit(self) -> float:
        size = np.count_nonzero(self.own) / self.blobs
        return self.regularity * (self.step * size) ** 0.5 * min(self.blobs, _MANY)


def discover(
    frame: np.ndarray,
    mask: np.ndarray | None,
    segmenter: Segmenter | None,
    classes: Sequence[int] | None,
    workers: int | None,
) -> Discovery:
    """What stands out from the background is the objects, unless it is a card that holds some."""
    planes = planes_of(frame)
    contrast = steady_contrast(planes, workers)
    front = foreground(planes, contrast, workers)
    loose = _without_crumbs(front, clear=False)
    hosts = filled(loose)
    loose = _without_crumbs(front)
    if classes is not None:
        segmenter = segmenter or fit_segmenter(frame, mask=mask, workers=workers)
        named = real_array("object_classes", classes, int, (None,), 1, segmenter.n_classes)
        held = _joined(np.isin(segmenter.predict(frame, workers=workers), named))
        classes, on_card = (
            tuple(named.tolist()),
            not _coincide(held, loose) or _in_pockets(frame, held),
        )
    else:
        segmenter, families = _best_families(frame, hosts, mask, segmenter, workers)
        held = _joined(np.any([family.own for family in families] or [hosts & False], axis=0))
        classes = tuple(sorted(family.label for family in families))
        on_card = _are_held(frame, held, loose, hosts, front)
    everything = held if on_card else loose
    objects = everything if mask is None else _pointed_at(everything, mask)
    if not objects.any():
        raise ValueError(
            "no objects found in the good image: they must lie clear of its border, and inside any"
            " mask. If they do, name their object_classes"
        )
    if not on_card:
        labels = segmenter.predict(frame, workers=workers)
        inside, total = (np.bincount(x, minlength=256) for x in (labels[objects], labels.ravel()))
        likely = (inside > 0.05 * inside.sum()) & (2 * inside > total)
        classes = tuple((np.flatnonzero(likely[1:]) + 1).tolist()) or (
            int(inside[1:].argmax()) + 1,
        )
    card = _card(objects, hosts) if on_card else None
    return Discovery(objects, everything & ~objects, card, contrast, segmenter, classes)


def _without_crumbs(mask: np.ndarray, clear: bool = True) -> np.ndarray:
    blobs = Components(mask)
    sizes = blobs.table["size"] * (clear_of_border(blobs.table, mask.shape) if clear else 1)
    return blobs.painted(sizes >= max(SMALLEST_OBJECT, _CRUMB * sizes.max(initial=0))) > 0


def _joined(mask: np.ndarray) -> np.ndarray:
    """Objects made of their classes' blobs, with the seams between colours closed."""
    return _without_crumbs(grown(grown(_without_crumbs(grown(grown(mask, -1), 1)), 2), -2))


def _coincide(held: np.ndarray, loose: np.ndarray) -> bool:
    """Whether objects found by colour are the very blobs that stand out from the background."""
    blobs = Components(filled(loose))
    covered = np.bincount(blobs.painted()[filled(held)], minlength=blobs.count + 1)
    whole = covered[1:] > 0.7 * blobs.table["size"]
    return bool(covered[1:][whole].sum() > 0.5 * covered.sum())


def _step(frame: np.ndarray, body: np.ndarray) -> float:
    """The grey levels between the inside of some outlines and the outside, in the best channel."""
    gap = min(max(round(thickness(body) / 40), 1), 4)  # larger objects have wider edges
    inner, outer = grown(body, -gap), grown(body, gap)
    inside, outside = frame[inner & ~grown(inner, -2)], frame[grown(outer, 1) & ~outer]
    if not (len(inside) and len(outside)):
        return 0.0
    # Pixel by pixel, since a capsule's halves may differ from the pocket in opposite ways.
    return float(np.median(np.abs(inside - np.median(outside, axis=0)).max(axis=1)))


def _family(
    frame: np.ndarray, labels: np.ndarray, label: int, mask: np.ndarray | None
) -> _Family | None:
    own = grown(grown(labels == label, -1), 1)
    pieces = Components(own)
    blobs = Components(filled(pieces.painted(clear_of_border(pieces.table, own.shape)) > 0))
    sizes, numbers = blobs.table["size"], blobs.painted()
    good = (solidity(blobs.table) >= _SOLID) & (sizes >= SMALLEST_OBJECT)
    good &= axes(blobs.table["moments"])[:, 1] >= _NARROWEST
    if mask is not None:
        good &= np.bincount(numbers[mask], minlength=blobs.count + 1)[1:] > 0
    # Products come in sets, unlike glints and blotches. A mask may vouch for a single one.
    peers = _peers(sizes, good, 1.25)
    if not (good & (peers > 1)).any() and (mask is None or not good.any()):
        return None
    usual = sizes[np.argmax(good * peers**1.5 * sizes)]
    good &= ((peers > 1) & (sizes > 0.1 * usual)) | (np.abs(np.log(sizes / usual)) < 0.8)
    # Objects that lie on one another are no pattern to learn.
    fullness = solidity(blobs.table)
    good &= (peers > 1) | (sizes <= usual) | (fullness > np.median(fullness[good]) - 0.02)
    body = blobs.painted(good) > 0
    holes, around = body & ~own, grown(body, 3) & ~grown(body, 2)
    # The hole of a washer shows what surrounds it. Any other is a mark, or an object in a pocket.
    if (
        not holes.any()
        or np.bincount(labels[holes]).argmax() != np.bincount(labels[around]).argmax()
    ):
        if np.count_nonzero(holes) > 0.2 * np.count_nonzero(body):
            return None
        own = body
    count = int(good.sum())
    regularity = float(np.minimum(_peers(sizes, good, 1.12)[good] / min(count, 4), 1).mean())
    return _Family(label, count, own & body, body, _step(frame, body), regularity)


def _peers(sizes: np.ndarray, among: np.ndarray, ratio: float) -> np.ndarray:
    """For each size, how many of those `among` them are within a ratio of it."""
    ranked = np.sort(sizes[among])
    return np.searchsorted(ranked, ratio * sizes) - np.searchsorted(ranked, sizes / ratio)


def _segmenters(frame: np.ndarray, workers: int | None) -> Iterator[Segmenter]:
    # Objects may be a rare colour, which only a further class sets apart.
    with contextlib.suppress(ValueError):  # there may be no more distinct colours
        for count in _CLASS_COUNTS:
            yield fit_segmenter(frame, count, workers=workers)


def _best_families(
    frame: np.ndarray,
    hosts: np.ndarray,
    mask: np.ndarray | None,
    given: Segmenter | None,
    workers: int | None,
) -> tuple[Segmenter, list[_Family]]:
    """The classes whose blobs are many, alike and crisp, by the segmenter that shows them best."""
    window = bounding_box(hosts, 8)
    crop, trials = frame[window], []
    for segmenter in [given] if given else _segmenters(crop, workers):
        labels, pointed = (
            segmenter.predict(crop, workers=workers),
            None if mask is None else mask[window],
        )
        found = (_family(crop, labels, k + 1, pointed) for k in range(segmenter.n_classes))
        trials.append((segmenter, _side_by_side([f for f in found if f and f.step >= _CLEAR])))
    if not trials:
        return fit_segmenter(frame, workers=workers), []
    # A pocket is larger than its object but less crisp, so the crispest blobs say what is sought.
    if leaders := [families[0] for _, families in trials if families]:
        sought = max(leaders, key=lambda family: family.merit * family.step).body
        trials = [
            trial for trial in trials if any(_overlap(f.body, sought) > 0.5 for f in trial[1])
        ]
    segmenter, families = max(trials, key=lambda trial: sum(f.merit for f in trial[1]))

    def whole(part: np.ndarray) -> np.ndarray:
        out = np.zeros(hosts.shape, bool)
        out[window] = part
        return out

    return segmenter, [f._replace(own=whole(f.own), body=whole(f.body)) for f in families]


def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.count_nonzero(a & b) / np.count_nonzero(a | b))


def _side_by_side(families: list[_Family]) -> list[_Family]:
    """The best family, and those like it that neither hold it nor lie in it."""
    kept: list[_Family] = []
    for family in sorted(families, key=lambda family: -family.merit * family.step):
        area = np.count_nonzero(family.body)
        apart = all(
            np.count_nonzero(family.body & other.body)
            < 0.2 * min(area, np.count_nonzero(other.body))
            for other in kept
        )
        best = kept[0] if kept else family
        share = area / np.count_nonzero(best.body)
        substantial = share > 0.3 or 0.5 < share * best.blobs / family.blobs < 2
        alike = family.step > 0.3 * best.step and family.regularity > 0.75 * best.regularity
        if apart and substantial and alike:
            kept.append(family)
    return kept


def _are_held(
    frame: np.ndarray, held: np.ndarray, loose: np.ndarray, hosts: np.ndarray, front: np.ndarray
) -> bool:
    """Whether blobs found by colour are objects on a card, or only features of loose objects."""
    if not held.any():
        return False
    if _coincide(held, loose):
        return _in_pockets(frame, held)
    if np.count_nonzero(held & front) < 0.15 * np.count_nonzero(held):
        return False  # holes and gaps
    cards = Components(hosts)
    numbers, pieces = cards.painted(), Components(held)
    inside = np.bincount(numbers[held], minlength=cards.count + 1)[1:] > 0
    card = cards.painted(inside) > 0
    if np.count_nonzero(held & filled(loose)) < 0.75 * np.count_nonzero(held):
        return bool(np.count_nonzero(held) > 0.3 * np.count_nonzero(loose))
    if np.count_nonzero(held) < _CARD_SHARE * np.count_nonzero(card):
        return False  # marks
    if np.count_nonzero(grown(held, 1) & ~card) > 0.02 * np.count_nonzero(held):
        return False  # parts that reach the outline
    several = pieces.count >= 2 * np.count_nonzero(inside)
    return _step(frame, held) > (0.5 if several else 1) * _step(frame, card)


def _in_pockets(frame: np.ndarray, objects: np.ndarray) -> bool:
    """Whether light objects have a dark ring all round. A shadow lies to one side."""
    near = grown(objects, 1)
    if (beyond := ~grown(near, 3)).any():
        ring, inside, ground = (
            frame[x].mean(axis=1) for x in (grown(near, 1) & ~near, objects, beyond)
        )
        rise = np.median(inside) - np.median(ground)
        return bool(rise > 0 and np.quantile(ring, 0.85) < np.median(ground) - max(0.2 * rise, 15))
    return False


def _pointed_at(objects: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The objects that lie mostly in the mask, or on which a dab of it mostly lies."""
    blobs, dabs = Components(objects), Components(mask)
    on = np.bincount(dabs.painted()[filled(objects)], minlength=dabs.count + 1)[1:]
    numbers, dabbed = blobs.painted(), dabs.painted(on > 0.6 * dabs.table["size"]) > 0
    covered, touched = (
        np.bincount(numbers[m], minlength=blobs.count + 1)[1:] for m in (mask, dabbed)
    )
    return blobs.painted((2 * covered > blobs.table["size"]) | (touched > 0)) > 0


def _card(objects: np.ndarray, hosts: np.ndarray) -> np.ndarray:
    """The blobs that hold the objects, or the whole image if the card is its background."""
    cards = Components(hosts)
    counts = np.bincount(cards.painted()[objects], minlength=cards.count + 1)
    if (
        counts[0] > 0.02 * counts.sum()
        or 2 * np.count_nonzero(counts[1:]) > Components(objects).count > 1
    ):
        return np.ones_like(hosts)
    return cards.painted(counts[1:] > 0) > 0
