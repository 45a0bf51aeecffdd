"""The pictures for a page. However many frames come, they take a bounded amount of memory."""

import base64
import bisect
import dataclasses
import io
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from fastseg.display.panels import panels
from fastseg.inspection.report import Box, Report

MAX_CARDS, LARGE_CARDS = 10_000, 120
Rank = tuple[float, ...]


class _Style(NamedTuple):
    side: int
    most_bytes: int
    format: str


# 120 × 30 kB and 9,880 × 750 bytes are 14.7 MB as text. JPEG is quicker, but has a long header.
_LARGE, _SMALL = _Style(216, 30_000, "jpeg"), _Style(56, 750, "webp")


@dataclass(frozen=True, slots=True)
class Card:
    """One frame on the page. `label` says what became of it, and the lowest `rank` comes first."""

    rank: Rank
    name: str
    label: str
    text: str
    score: float | None = None
    picture: str = ""
    large_picture: str = ""


def _address(picture: Image.Image, style: _Style) -> str:
    """A data URL. Quality, and then size, give way until the picture fits."""
    for quality, shrink in ((80, 1), (50, 1), (20, 1), (30, 2), (10, 4)):
        picture.reduce(shrink).save(file := io.BytesIO(), style.format, quality=quality, method=2)
        if file.tell() <= style.most_bytes:
            break
    return f"data:image/{style.format};base64,{base64.b64encode(file.getvalue()).decode()}"


class Gallery:
    """The first `MAX_CARDS` cards by rank, of which the first `LARGE_CARDS` have large pictures."""

    def __init__(self, good: np.ndarray) -> None:
        self.cards: list[Card] = []
        self.count = 0
        self._good = good

    def add(
        self,
        rank: Rank,
        name: str,
        label: str,
        frame: np.ndarray,
        report: Report,
        flaw: Box | None = None,
    ) -> None:
        """`flaw` is where the product is known to be flawed."""
        card = Card(rank, name, label, "; ".join(report.reasons), report.score)
        place, scene = self._place(rank), (frame, report, self._good, flaw)
        if place < MAX_CARDS:
            small = _address(panels(*scene, _SMALL.side, full=False), _SMALL)
            card = dataclasses.replace(card, picture=small)
        if place < LARGE_CARDS:
            large = _address(panels(*scene, _LARGE.side, full=True), _LARGE)
            card = dataclasses.replace(card, large_picture=large)
        self._insert(card)

    def add_error(self, name: str, message: str) -> None:
        self._insert(Card((-np.inf,), name, "error", message))

    def _place(self, rank: Rank) -> int:
        return bisect.bisect(self.cards, rank, key=lambda card: card.rank)

    def _insert(self, card: Card) -> None:
        self.count += 1
        self.cards.insert(self._place(card.rank), card)
        del self.cards[MAX_CARDS:]
        if len(self.cards) > LARGE_CARDS:
            self.cards[LARGE_CARDS] = dataclasses.replace(self.cards[LARGE_CARDS], large_picture="")
