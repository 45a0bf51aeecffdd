"""The good images of one teaching."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from fastseg.core.frames import check_one_kind, each_array, teaching_frame

_HELD_BYTES = 2**24  # further frames wait in a temporary file


class Goods:
    """Copies of the frames, made as each arrives, since a camera reuses its buffer.

    Each is a read-only (H, W, 1 or 3) array. Memory stays flat however many there are, and they
    can be read any number of times, from one thread.
    """

    def __init__(self, images: ArrayLike | Iterable[ArrayLike]) -> None:
        self.shapes: list[tuple[int, ...]] = []
        self._held: list[np.ndarray] = []
        self._offsets: list[int] = []
        total = 0
        for image in each_array("goods", images):
            frame = teaching_frame(image)
            self.shapes.append(frame.shape)
            check_one_kind([self.channels, frame.shape[2]])
            total += frame.size
            if total <= _HELD_BYTES or not self._held:
                self._held.append(frame.copy())
                self._held[-1].flags.writeable = False
            else:
                self._spill(frame)

    def _spill(self, frame: np.ndarray) -> None:
        if not self._offsets:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the goods)
            weakref.finalize(self, self._file.close)
        self._offsets.append(self._file.tell())
        self._file.write(np.ascontiguousarray(frame).data)

    @property
    def channels(self) -> int:
        return self.shapes[0][2]

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, number: int) -> np.ndarray:
        number = range(len(self))[number]
        if number < len(self._held):
            return self._held[number]
        self._file.seek(self._offsets[number - len(self._held)])
        shape = self.shapes[number]
        return np.frombuffer(self._file.read(int(np.prod(shape))), np.uint8).reshape(shape)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[number] for number in range(len(self)))
