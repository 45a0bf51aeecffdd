"""Reading mask files."""

import numpy as np

from fastseg.core.pictures import marked
from fastseg.files.atomic import PathLike
from fastseg.files.images import is_negative, opened, samples, upright


def read_mask(path: PathLike) -> np.ndarray:
    """An upright (H, W) bool array: true where the file is neither black nor transparent.

    As in an array, any level but 0 counts, so region numbers and 0/1 files of any depth work.
    """
    with opened(path) as picture:
        values = samples(path, picture)
        return upright(marked(picture, ~values if is_negative(picture) else values), picture)
