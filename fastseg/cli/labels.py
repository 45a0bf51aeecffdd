"""What `classify` and `segment` record and draw for a label image."""

import numpy as np

from fastseg import overlay
from fastseg.cli import batch
from fastseg.files.images import write_png
from fastseg.imaging.tints import PALETTE

PICTURES = "labels", "overlay"


def labelled(
    image: np.ndarray, labels: np.ndarray, names: dict[int, str], ms: float
) -> batch.Outcome:
    shares = {
        name: np.count_nonzero(labels == label) / labels.size for label, name in names.items()
    }
    summary = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    pictures = {
        "labels": lambda path: write_png(path, labels, PALETTE),
        "overlay": lambda path: write_png(path, overlay(image, labels)),
    }
    return batch.Outcome([batch.Result(shares | {"ms": ms}, f"{summary} in {ms:.2f} ms")], pictures)
