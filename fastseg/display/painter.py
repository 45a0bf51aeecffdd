"""The paper's painting program, on napari, which supplies the pencil, rubber and fill."""

from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.utils.colormaps import DirectLabelColormap
from qtpy import QtCore, QtWidgets

from fastseg.areas.classifier import DEFAULT_CLASSIFIER, Area, AreaClassifier
from fastseg.areas.references import outline_pixels, read_reference
from fastseg.areas.tuning import tune_classifier
from fastseg.files.images import write_png
from fastseg.files.models import load_as
from fastseg.imaging.tints import AREA_COLOURS

_QUIET_MS = 150  # after the last change, before the preview is retuned
_Button = QtWidgets.QMessageBox.StandardButton


class Painter(QtWidgets.QWidget):
    """A napari window for painting a reference, with this panel docked in it."""

    def __init__(self, image: np.ndarray, reference_path: Path, model_path: Path) -> None:
        # Read first, so that a bad file is an error message and not a window.
        self._saved: np.ndarray = np.zeros(image.shape[:2], np.uint8)
        stray = 0
        if reference_path.exists():
            self._saved, stray = read_reference(reference_path, image, may_be_blank=True)
        self.classifier = (
            load_as(model_path, AreaClassifier) if model_path.exists() else DEFAULT_CLASSIFIER
        )
        self.viewer = napari.Viewer(title=f"fastseg: {reference_path.name}")
        super().__init__()
        self._image, self._paths, self._stray = image, (reference_path, model_path), stray
        self._tuned_to = self._saved if model_path.exists() else None

        colours = {int(area): AREA_COLOURS[area] / 255 for area in Area} | {None: np.zeros(4)}
        colormap = DirectLabelColormap(color_dict=colours)
        self.viewer.add_image(image, name="print")
        labels = self.classifier.predict(image)
        self.preview = self.viewer.add_labels(
            labels, name="preview", opacity=0.3, colormap=colormap
        )
        self.preview.editable = False
        self.strokes = self.viewer.add_labels(
            self._saved.copy(), name="strokes", opacity=0.8, colormap=colormap
        )
        self.strokes.mode = "paint"
        self._build_panel()

        self._timer = QtCore.QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._timer.timeout.connect(self.retune)
        for event in (
            self.strokes.events.paint,
            self.strokes.events.set_data,
        ):  # the second is undo
            event.connect(lambda _: self._timer.start())
        self.viewer.layers.events.removed.connect(self._restore_layer)
        self.window().installEventFilter(self)
        self.retune()

    def _build_panel(self) -> None:
        layout = QtWidgets.QVBoxLayout(self)
        self.buttons: dict[str, Any] = {}
        for area in Area:
            self.buttons[area.name.title()] = button = QtWidgets.QRadioButton(area.name.title())
            button.setStyleSheet(f"border-left: 12px solid #{bytes(AREA_COLOURS[area]).hex()}")
            button.clicked.connect(lambda _, area=area: self._choose(area))
        self.buttons["Homogeneous"].setChecked(True)
        for name, action in (("Mark edges", self.mark_edges), ("Save", self.save)):
            self.buttons[name] = QtWidgets.QPushButton(name)
            self.buttons[name].clicked.connect(lambda _, action=action: action())
        self.buttons["Save"].setShortcut("Ctrl+Return")
        self.status = QtWidgets.QLabel(wordWrap=True, textFormat=QtCore.Qt.TextFormat.PlainText)
        for widget in (*self.buttons.values(), self.status):
            layout.addWidget(widget)
        layout.addStretch()
        self.viewer.window.add_dock_widget(self, name="Areas", area="right")

    def _choose(self, area: Area) -> None:
        self.viewer.layers.selection.active = self.strokes
        self.strokes.selected_label = int(area)

    def _restore_layer(self, event: Any) -> None:
        if event.value is self.strokes and self.isVisible():
            QtCore.QTimer.singleShot(0, lambda: self.viewer.add_layer(self.strokes))

    @property
    def reference(self) -> np.ndarray:
        """The strokes. Napari lets other labels be painted, which count as unpainted."""
        return np.where(self.strokes.data <= max(Area), self.strokes.data, 0).astype(np.uint8)

    def mark_edges(self) -> None:
        """Paint the strongest outlines as Edge, as one stroke that can be undone."""
        marked = outline_pixels(self._image, self.classifier.scale) & (self.strokes.data == 0)
        self.strokes.data_setitem(np.nonzero(marked), int(Area.EDGE))

    def retune(self) -> None:
        reference = self.reference
        if not reference.any():
            self.status.setText("Choose an area and paint a few strokes.")
        elif self._tuned_to is None or (reference != self._tuned_to).any():
            tuning = tune_classifier(self._image, reference)
            self.classifier, self._tuned_to = tuning.classifier, reference
            self.preview.data = self.classifier.predict(self._image)
            self.preview.editable = False
            unpainted = "".join(f"\n{area.name.title()} is unpainted." for area in tuning.unpainted)
            self.status.setText(
                f"Match {tuning.match:.1f}% at scale {self.classifier.scale}.{unpainted}"
            )

    def save(self) -> bool:
        """Write the reference and the model, and tell whether that worked."""
        question = (
            f"{self._paths[0]} has {self._stray} pixels in other colours, which saving drops. Save?"
        )
        if self._stray and self._ask(question, _Button.Save | _Button.Cancel) != _Button.Save:
            return False
        self.retune()
        try:
            write_png(self._paths[0], self.reference, AREA_COLOURS)
            self.classifier.save(self._paths[1])
        except OSError as error:
            self.status.setText(f"Not saved: {error}")
            return False
        self._saved, self._stray = self.reference, 0
        self.status.setText("Saved {} and {}.".format(*self._paths))
        return True

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() != QtCore.QEvent.Type.Close or (self.reference == self._saved).all():
            return False
        answer = self._ask("Save your strokes?", _Button.Save | _Button.Discard | _Button.Cancel)
        if answer == _Button.Discard or (answer == _Button.Save and self.save()):
            self._saved = self.reference
            return False
        event.ignore()
        return True

    def _ask(self, question: str, buttons: Any) -> Any:
        box = QtWidgets.QMessageBox(
            QtWidgets.QMessageBox.Icon.Question, "fastseg", question, buttons, self
        )
        box.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        return box.exec()


def paint(image: np.ndarray, reference_path: Path, model_path: Path) -> None:
    painter = Painter(image, reference_path, model_path)
    napari.run()
    del painter  # held until the window has closed
