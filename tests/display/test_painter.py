import os
import sys

import numpy as np
import pytest

import fastseg
from fastseg import Area
from fastseg.display import samples

pytest.importorskip("napari", reason="needs the paint extra")
if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    pytest.skip("needs a display: try xvfb-run", allow_module_level=True)

from qtpy.QtTest import QTest
from qtpy.QtWidgets import QMessageBox

from fastseg.display.painter import Painter


def test_paint_preview_save_and_reopen(sheet, tmp_path, monkeypatch):
    image, paths = samples.photograph(sheet), (tmp_path / "r.png", tmp_path / "m.json")
    painter = Painter(image, *paths)
    before = painter.preview.data.copy()
    for area, place in (
        ("Homogeneous", (510, 480)),
        ("Raster", (200, 480)),
        ("Aquarelle", (300, 200)),
    ):
        painter.buttons[area].click()
        painter.strokes.brush_size = 30
        painter.strokes.paint(place, painter.strokes.selected_label)
    painter.buttons["Mark edges"].click()
    QTest.qWait(400)
    assert set(np.unique(painter.reference)) == {0, *Area}
    assert painter.classifier == fastseg.tune_classifier(image, painter.reference).classifier
    assert (painter.preview.data != before).any()

    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.Cancel)
    assert not painter.window().close()
    assert not paths[0].exists()
    painter.buttons["Save"].click()
    reference = painter.reference
    assert fastseg.load(paths[1]) == painter.classifier
    painter.viewer.close()

    reopened = Painter(image, *paths)
    assert (reopened.reference == reference).all()
    assert reopened.classifier == fastseg.load(paths[1])
    reopened.viewer.close()
