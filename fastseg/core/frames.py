"""Checking images, masks and labels."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from fastseg.core.pictures import colours, marked

MAX_TAUGHT_PIXELS = 80_000_000  # a larger print's model would pass the limit for model files


def is_lazy(image: Any) -> bool:
    """Whether it is a Dask array. An xarray has `__dask_graph__` too, whatever it holds."""
    return hasattr(image, "__dask_graph__") and hasattr(image, "rechunk")


def as_array(image: Any) -> np.ndarray:
    """Any array-like's values, or a Pillow image's colours."""
    return colours(image) if isinstance(image, Image.Image) else np.asarray(image)


def check_image(image: Any) -> None:
    """Refuse all but uint8 or bool, shaped (H, W) or (H, W, 1, 3 or 4)."""
    if image.dtype != np.uint8 and image.dtype != bool:
        remedy = (
            "scale it to 0..255 and use .astype(numpy.uint8)"
            if image.dtype.kind not in "iu"
            else "use fastseg.to_uint8(image, bit_depth)"
        )
        raise TypeError(f"an image must be uint8 or bool, not {image.dtype}: {remedy}")
    shape = image.shape
    if len(shape) != 2 and (len(shape) != 3 or shape[2] not in (1, 3, 4)):
        raise ValueError(
            f"an image must be shaped (H, W), (H, W, 1), (H, W, 3) or (H, W, 4), not {shape}"
        )


def as_frame(image: Any, *, allow_empty: bool = False) -> np.ndarray:
    """A checked uint8 view with three axes. True is white."""
    frame = as_array(image)
    check_image(frame)
    if not frame.size and not allow_empty:
        raise ValueError(f"the image has no pixels: its shape is {frame.shape}")
    if frame.dtype != np.uint8:
        frame = np.where(frame, np.uint8(255), np.uint8(0))
    return frame[..., None] if frame.ndim == 2 else frame


def teaching_frame(good: Any) -> np.ndarray:
    """A good image as a frame of 1 or 3 channels."""
    frame = as_frame(good)[..., :3]
    if frame.shape[0] * frame.shape[1] > MAX_TAUGHT_PIXELS:
        raise ValueError(f"a good image is over the limit of {MAX_TAUGHT_PIXELS:,} pixels")
    return frame


def channels_of(frame: Any) -> int:
    """1 or 3, since a fourth channel is ignored."""
    return 1 if frame.ndim == 2 or frame.shape[2] == 1 else 3


def each_array(name: str, arrays: Any) -> Iterator[Any]:
    """One array, or each of a sequence of them. Each may be overwritten by the next."""
    if isinstance(arrays, str | bytes) or hasattr(arrays, "__fspath__"):
        raise TypeError(f"{name} must be arrays: open files with fastseg.read_image")
    array_like = hasattr(arrays, "__array__") or hasattr(type(arrays), "__array_interface__")
    single = (array_like or isinstance(arrays, memoryview)) and getattr(arrays, "ndim", 0) != 4
    empty = True
    for array in [arrays] if single else arrays:
        empty = False
        yield array
    if empty:
        raise ValueError(f"{name} is empty: give at least one array")


def check_one_kind(channel_counts: Iterable[int]) -> None:
    if len(set(channel_counts)) > 1:
        raise ValueError("the images mix grey and colour: convert them to one kind")


def check_channels(frame: Any, expected: int) -> None:
    if channels_of(frame) != expected:
        kinds = ("grey", "colour") if expected == 1 else ("colour", "grey")
        raise ValueError("the model was fitted on {} images, but this one is {}".format(*kinds))


def size_text(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}×{shape[0]}"


def as_mask(mask: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """A new bool array of the image's size, true where `mask` is not zero."""
    mask = marked(mask, colours(mask)) if isinstance(mask, Image.Image) else np.asarray(mask)
    if mask.dtype.kind not in "biu":
        raise TypeError(f"a mask must be bool or integer, not {mask.dtype}")
    if shape is not None:
        check_mask_shape(mask, shape)
    return mask != 0


def check_mask_shape(mask: Any, shape: tuple[int, ...]) -> None:
    if mask.shape != shape[:2]:
        raise ValueError(f"the mask is shaped {mask.shape}, but the image {shape[:2]}")


def as_labels(labels: Any) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.dtype.kind not in "biu":
        raise TypeError(f"labels must be bool or integer, not {labels.dtype}")
    if labels.ndim != 2:
        raise ValueError(f"labels must be shaped (H, W), not {labels.shape}")
    return labels


def check_out(out: Any, frame: np.ndarray) -> None:
    if not isinstance(out, np.ndarray) or out.dtype != np.uint8:
        raise TypeError(f"out must be a uint8 array, not {getattr(out, 'dtype', type(out))}")
    if out.shape != frame.shape[:2]:
        raise ValueError(f"out must be shaped {frame.shape[:2]}, not {out.shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only: pass a writable array")
    if np.may_share_memory(out, frame) and np.shares_memory(out, frame):
        raise ValueError("out overlaps the image: pass a separate array")
