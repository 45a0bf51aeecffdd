"""Examining one object of a part, pixel by pixel. `kernels.objects` explains the maps.

`planes` and `kinds` are padded on the right. `box` is (top, left, bottom, right), clear of the
frame's outermost pixels. `motion` takes an offset from the object's place to the taught image:
its rows are the place, the taught centre, and the (cosine, sine) of the turn over the scale.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastseg.inspection.parts.kernels.objects import EDGE, HEM, OUTER, RIM, ZONES
from fastseg.jit.compiler import INT, kernel, reads, writes
from fastseg.jit.tracing import Memory, Span, Variable, count, index, lanes_of, sweep, traced, when
from fastseg.jit.vectors import Vec, clip, constant, maximum, minimum, where

LANES = lanes_of(np.float32)
SAME_COLOUR = 25  # grey levels, in every channel
# What `survey` sums. After MOMENTS (1, y, x, y², yx, x²) come a count and a colour for each kind.
SPILL, ROUGHNESS, MOMENTS = range(3)
COLOURS = MOMENTS + 6
_MAPS = (
    reads("uint8", 3),
    reads("uint8", 2),
    reads("int32", 2),
    INT,
    reads("float32", 2),
    reads("int64"),
)


def _filled(value: Any, dtype: Any = np.float32) -> Vec:
    return constant(value, dtype).spread(LANES)


def _real(value: Vec) -> Vec:
    return value.to(np.int32).to(np.float32)


def _any(condition: Vec) -> Any:
    return when(condition.bits() != 0)


def _zones(
    zones: Memory, number: Vec, motion: Memory, box: Memory
) -> Iterator[tuple[Vec, Span, Vec]]:
    """Sweep the box, giving each pixel's zone in this object, or −1."""
    cos, sin = motion[2, 0], motion[2, 1]
    for y in count(box[0], box[2]):
        for x in sweep(box[1], box[3], LANES):
            dy, dx = _real(y) - motion[0, 0], x.positions(np.float32) - motion[0, 1]
            taught = motion[1, 0] + cos * dy + sin * dx, motion[1, 1] - sin * dy + cos * dx
            zone = zones.nearest(*taught) - ((number + 1) * ZONES).to(np.int32)
            mine = (zone < ZONES) & (x.positions(np.int32) < box[3].to(np.int32))
            yield y, x, where(mine, zone, -1)


def _coverage(planes: Memory, y: Vec, x: Span, colour: Memory, surround: Memory) -> Vec:
    """How much of an outline's pixel is covered, from where its colour lies between the two."""
    along, whole = Variable(_filled(0)), Variable(constant(1, np.float32))
    for c in count(0, planes.shape[0]):
        contrast = colour[c] - surround[c]
        along.value += (_real(planes[c, y, x]) - surround[c]) * contrast
        whole.value += contrast * contrast
    return clip(along.value * (1 / (0.7 * whole.value)) - 0.15 / 0.7, 0, 1)


@traced()
def _survey(
    planes: Memory,
    kinds: Memory,
    zones: Memory,
    number: Vec,
    motion: Memory,
    box: Memory,
    colours: Memory,
    sums: Memory,
    bounds: Memory,
) -> None:
    channels, lanes = planes.shape[0], Span(index(0), LANES)
    ends = [Variable(_filled(-(2**30), np.int32)) for _ in range(4)]

    def add(slot: Any, condition: Vec, term: Any = 1) -> None:
        sums[slot, lanes] += where(condition, constant(term, np.float32), 0)

    for y, x, zone in _zones(zones, number, motion, box):
        own = kinds[y, x]
        cover = Variable(where((own > 0) & (zone >= HEM), _filled(1), 0))
        near, everywhere = own, own > 0
        for neighbour in (kinds[y - 1, x], kinds[y + 1, x], kinds[y, x - 1], kinds[y, x + 1]):
            near, everywhere = where(near > 0, near, neighbour), everywhere & (neighbour > 0)
        for kind in count(1, colours.shape[0]):
            outline = (zone >= HEM) & (zone <= EDGE) & (near == kind.to(np.uint8)) & ~everywhere
            with _any(outline):
                covered = _coverage(planes, y, x, colours[kind], colours[0])
                cover.value = where(outline, covered, cover.value)
            alike = (own == kind.to(np.uint8)) & (zone >= OUTER)
            inside, outside = alike & (zone >= RIM), alike & (zone <= HEM)
            with _any(inside | outside):
                slot, gap = COLOURS + (kind - 1) * (channels + 1), Variable(_filled(0))
                add(slot, inside)
                for c in count(0, channels):
                    add(slot + 1 + c, inside, level := _real(planes[c, y, x]))
                    gap.value = maximum(gap.value, abs(level - colours[kind, c]))
                add(SPILL, outside & (gap.value < SAME_COLOUR))
                step = abs(_real(planes[0, y, x]) - _real(planes[0, y, x + 1]))
                add(ROUGHNESS, inside, minimum(step, 30))
        dy, dx = _real(y) - motion[0, 0], x.positions(np.float32) - motion[0, 1]
        for k, factor in enumerate((1, dy, dx, dy * dy, dy * dx, dx * dx)):
            sums[MOMENTS + k, lanes] += cover.value * factor
        row, column = y.to(np.int32), x.positions(np.int32)
        for end, place in zip(ends, (-row, -column, row + 1, column + 1), strict=True):
            end.value = where(cover.value > 0.5, maximum(end.value, place), end.value)
    for k, end in enumerate(ends):
        bounds[k] = abs(end.value.fold(maximum))


@kernel(*_MAPS, reads("float32", 2), writes("float32", 2), writes("int32"))
def survey(
    planes: Any,
    kinds: Any,
    zones: Any,
    number: int,
    motion: Any,
    box: Any,
    colours: Any,
    sums: Any,
    bounds: Any,
) -> None:
    """Add to `sums`, lane by lane, and find the `bounds`. `colours` starts with the surround's."""
    _survey(planes, kinds, zones, number, motion, box, colours, sums, bounds)


def _is_like(planes: Memory, y: Vec, x: Span, colour: Memory, limits: Memory) -> Vec:
    """Whether a pixel is a colour, shaded or lit within the (darker, lighter, hue) limits."""
    share = 1 / _real(planes.shape[0])
    change, level = Variable(_filled(0)), Variable(constant(1e-3, np.float32))
    for c in count(0, planes.shape[0]):
        change.value += (_real(planes[c, y, x]) - colour[c]) * share
        level.value += colour[c] * share
    darker, lighter = minimum(change.value, 0), maximum(change.value, 0)
    off = Variable(_filled(0))
    for c in count(0, planes.shape[0]):
        # Shade scales a colour, but a highlight adds white.
        expected = colour[c] + darker * (colour[c] / level.value) + lighter
        off.value = maximum(off.value, abs(_real(planes[c, y, x]) - expected))
    return (
        (-darker <= limits[0]) & (lighter <= limits[1]) & (off.value <= limits[2] + lighter * 0.5)
    )


@traced(INT)
def _mark(
    planes: Memory,
    zones: Memory,
    number: Vec,
    motion: Memory,
    box: Memory,
    palette: Memory,
    marks: Memory,
) -> Vec:
    found = Variable(_filled(0, np.int32))
    for y, x, zone in _zones(zones, number, motion, box):
        foreign = Variable(zone >= RIM)
        for kind in count(0, palette.shape[0]):
            with _any(foreign.value):
                foreign.value &= ~_is_like(planes, y, x, palette[kind, 0], palette[kind, 1])
        marks[y - box[0], x - box[1]] = where(foreign.value, zone, 0).to(np.uint8)
        found.value += foreign.value.to(np.int32)
    return found.value.fold().to(np.int64)


@kernel(*_MAPS, reads("float32", 3), writes("uint8", 2))
def mark_foreign(
    planes: Any,
    kinds: Any,
    zones: Any,
    number: int,
    motion: Any,
    box: Any,
    palette: Any,
    marks: Any,
) -> int:
    """Mark, with its zone, each inner pixel that is like no (colour, limits) pair. Count them."""
    return _mark(planes, zones, number, motion, box, palette, marks)
