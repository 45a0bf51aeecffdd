"""One self-contained HTML page of totals, scores and pictures."""

import html
import math
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastseg.display.gallery import Card, Gallery
from fastseg.display.panels import HEAT_COLOURS
from fastseg.files.atomic import PathLike, replacing

_CARD_BYTES = 19_500_000  # of a page's 20 MB
_CARD_MARKUP_BYTES = 160
_MOST_LETTERS = 160  # of a name or a reason
_BINS, _LOWEST, _HIGHEST = 64, -4, 7  # the score axis ends at 2⁻⁴ and 2⁷ at most


class Figure(NamedTuple):
    name: str
    value: str
    note: str = ""


class _Histogram(NamedTuple):
    """Counts for each set of scores, and the marks of the axis as (share of its length, score)."""

    counts: dict[str, list[int]]
    marks: list[tuple[float, float]]


def _histogram(scores: Mapping[str, ArrayLike]) -> _Histogram:
    """On a scale of octaves. A bin includes its upper end, so none mixes passes and rejects."""
    octaves = {
        name: np.log2(np.clip(np.asarray(values, float), 2.0**_LOWEST, 2.0**_HIGHEST))
        for name, values in scores.items()
    }
    every = np.concatenate([[-1, 1], *octaves.values()])
    low, high = math.floor(every.min()), math.ceil(every.max())
    fine = _BINS // (high - low)
    counts = {
        name: np.bincount(
            (np.ceil(values * fine).astype(int) - low * fine - 1).clip(0),
            minlength=fine * (high - low),
        ).tolist()
        for name, values in octaves.items()
    }
    return _Histogram(counts, [((k - low) / (high - low), 2.0**k) for k in range(low, high + 1)])


def _shortened(text: str) -> str:
    half = _MOST_LETTERS // 2
    return text if len(text) <= _MOST_LETTERS else f"{text[:half]}…{text[-half:]}"


def _fitting(cards: Sequence[Card]) -> Sequence[Card]:
    """As many cards as the page has room for, which is all unless their texts are very long."""
    room = _CARD_BYTES
    for count, card in enumerate(cards):
        text = html.escape(_shortened(card.name) + _shortened(card.text))
        room -= len(text.encode(errors="backslashreplace")) + _CARD_MARKUP_BYTES
        room -= len(card.large_picture or card.picture)
        if room < 0:
            return cards[:count]
    return cards


def save_page(
    path: PathLike,
    title: str,
    about: Sequence[str],
    figures: Sequence[Figure],
    scores: Mapping[str, ArrayLike],
    gallery: Gallery | None,
    table: Sequence[Sequence[str]] = (),
) -> None:
    """Write atomically. `scores` holds two named sets, and `table` starts with its header."""
    import jinja2  # only here, as it would slow the start of every program

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["shortened"] = _shortened
    source = resources.files("fastseg.display").joinpath("page.html").read_text("utf-8")
    cards = _fitting(gallery.cards) if gallery else []
    pieces = environment.from_string(source).generate(
        title=title,
        about=about,
        figures=figures,
        histogram=_histogram(scores),
        table=table,
        cards=cards,
        left_out=gallery.count - len(cards) if gallery else 0,
        heat_colours=HEAT_COLOURS,
    )
    with replacing(path) as file:
        file.writelines(piece.encode(errors="backslashreplace") for piece in pieces)
