import dataclasses
import html

import numpy as np
import pytest

from fastseg import Defect, DefectKind, Pose
from fastseg.display import gallery, page
from fastseg.display.panels import panels
from fastseg.inspection.report import verdict
from tests.support import noise, patchy

FRAME = noise(300, 400, 3)
DEFECT = Defect((140, 190, 150, 200), (145, 195), 100, DefectKind.STAINED, 2)
REPORT = verdict(2, [DEFECT], heat_map=FRAME[..., 0] / np.float32(128))


def saved(cards, folder):
    scores = {"Passed": [], "Rejected": [1.5, 1e9]}
    page.save_page(folder / "a.html", "Title", [], [], scores, cards)
    return (folder / "a.html").read_bytes()


def test_the_good_product_is_shown_as_the_frame_has_it():
    good, pose = patchy(400, 300, 3), Pose.of([[0, -1, 299], [1, 0, 0], [0, 0, 1]])
    heat = np.zeros((300, 400), np.float32)
    heat[140:150, 190:200] = 2
    report = dataclasses.replace(REPORT, pose=pose, heat_map=heat)
    row = np.asarray(panels(np.rot90(good), report, good, None, 96, full=False))
    crop, expected, hot = (row[:, left : left + 96] for left in (0, 100, 200))
    assert (crop == np.rot90(good)[97:193, 147:243]).all()
    assert (crop == expected).all()
    assert ((hot[..., 0] > 200) == (heat[97:193, 147:243] > 1)).all()


def test_names_stay_text(tmp_path):
    cards, name = gallery.Gallery(FRAME), '<b>x".png'
    cards.add((0,), name, "reject", FRAME, REPORT)
    cards.add_error("\udcff.png", "<script>")
    text = saved(cards, tmp_path).decode()
    assert "<b>" not in text and "<script" not in text
    assert name in html.unescape(text)


def test_only_the_worst_are_kept_and_only_the_very_worst_large(monkeypatch):
    monkeypatch.setattr(gallery, "MAX_CARDS", 6)
    monkeypatch.setattr(gallery, "LARGE_CARDS", 2)
    cards = gallery.Gallery(FRAME)
    for rank in np.random.default_rng(0).permutation(12):
        cards.add((rank,), str(rank), "reject", FRAME[:160, :210], REPORT)
    assert [card.name for card in cards.cards] == [*"012345"]
    assert [bool(card.large_picture) for card in cards.cards] == [True] * 2 + [False] * 4
    assert all(card.picture for card in cards.cards) and cards.count == 12


@pytest.mark.parametrize(
    ("name", "complete"), [("line 3/" * 15, True), ('"' * 999, False)], ids=["usual", "long"]
)
def test_ten_thousand_noisy_rejects_stay_under_20_mb(name, complete, tmp_path):
    cards = gallery.Gallery(FRAME)
    cards.add((0,), name, "false reject", FRAME, REPORT)
    (card,) = cards.cards
    assert len(card.picture) <= 1023 and len(card.large_picture) <= 40_023
    large = dataclasses.replace(card, picture="x" * 1023, large_picture="x" * 40_023)
    small = dataclasses.replace(large, large_picture="")
    cards.cards = [large] * gallery.LARGE_CARDS + [small] * (10_000 - gallery.LARGE_CARDS)
    cards.count = 10_000
    content = saved(cards, tmp_path)
    assert len(content) < 20_000_000
    assert (content.count(b"<img") == 10_000) == (b"not shown" not in content) == complete


def test_no_bar_mixes_passes_and_rejects():
    counts, marks = page._histogram({"pass": [0, 0.99, 1], "reject": [1.0001, 500]})
    limit = round(len(counts["pass"]) * {score: share for share, score in marks}[1])
    assert (sum(counts["pass"][:limit]), sum(counts["reject"][limit:])) == (3, 2)
