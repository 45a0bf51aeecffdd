"""What was learnt of each kind of object."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fastseg.core.arguments import real_array, real_number
from fastseg.files.models import Model
from fastseg.imaging.kernels.outlines import AREA, FEWEST_POINTS, LENGTH, PERIMETER, WIDTH
from fastseg.imaging.outlines import Outlines
from fastseg.inspection.parts.edges import MAX_BLUR
from fastseg.inspection.parts.kernels import columns
from fastseg.inspection.parts.kernels.calipers import GREY_DISCOUNT
from fastseg.inspection.parts.kernels.judging import INSET, LIMITS
from fastseg.inspection.parts.kernels.sampling import NY, WEIGHTS

ORDERS = 33  # of the harmonics that describe an outline
_ROUND_TURNS = 90  # that are tried on a round object with a pattern
# The grey levels by which a round object may change as it turns, and have no pattern: loose, and in
# a pocket, whose shading turns with the card.
_PLAIN = 24, 48
_MIRRORED = 0.08  # of its thickness, by which a pocket's wall may seem to extend an object
_EDGE_ERROR = np.array([0.6, 0.6, 0.3])  # blurs by which focus and noise may change each size
_BEND = 0.02  # of its length, by which a good outline may bend


@dataclass(frozen=True, eq=False, repr=False)
class Shapes(Model, kind="part-shapes"):
    """The kinds of object, each in its own coordinates: rows and columns from its centroid.

    Attributes
    ----------
    points : (P, 2) ndarray
        All outlines, loop after loop, anticlockwise around the objects.
    loops, owners : (L,) ndarray
        Each loop's count of points, and its shape.
    inside, outside : (P, channels) ndarray
        The colours on the two sides of each point.
    slack : (P, 2) ndarray
        The pixels by which `accept` lets each point move inwards and outwards.
    typical, darkest, lightest : (S, H, W, channels) uint8 ndarray
        Each shape's picture, about its middle pixel, and the range that the goods showed.
    limits : (S, 9) ndarray
        For nicks, burrs and bends, in pixels; for specks that are darker, lighter or off in hue,
        and for patches, in grey levels beyond that range; for size, as a share of the length or
        width; and for the colour as a whole, in grey levels.
    blur : float
        The width of an edge, in pixels. It is 1 for a sharp image.
    pocketed : bool
        Whether the objects lie on a card, whose pockets mirror them and cast glare on them.
    """

    points: np.ndarray
    loops: np.ndarray
    owners: np.ndarray
    inside: np.ndarray
    outside: np.ndarray
    slack: np.ndarray
    typical: np.ndarray
    darkest: np.ndarray
    lightest: np.ndarray
    limits: np.ndarray
    blur: float
    pocketed: bool
    outlines: ClassVar[Outlines]
    gauges: ClassVar[np.ndarray]
    harmonics: ClassVar[np.ndarray]
    symmetries: ClassVar[np.ndarray]  # 0 for a round outline
    rim_colours: ClassVar[np.ndarray]
    levels: ClassVar[np.ndarray]  # the mean grey level of the probes
    sizes: ClassVar[np.ndarray]  # the length, the width and the root of the area
    size_noise: ClassVar[np.ndarray]  # the shares of those that are no change
    # What the kernels read.
    rims: ClassVar[np.ndarray]
    table: ClassVar[np.ndarray]
    probes: ClassVar[np.ndarray]
    envelopes: ClassVar[np.ndarray]

    def __post_init__(self) -> None:
        typical = real_array("typical", self.typical, np.uint8, (None,) * 4, 0, 255)
        count, height, width, channels = typical.shape
        if not typical.size or channels not in (1, 3) or height * width > 2**27:
            raise ValueError(f"typical must hold grey or colour pictures, not {typical.shape}")
        reach = max(height, width)
        points = real_array("points", self.points, np.float64, (None, 2), -reach, reach)
        loops = real_array("loops", self.loops, np.int32, (None,), FEWEST_POINTS, len(points))
        owners = real_array("owners", self.owners, np.int32, loops.shape, 0, count - 1)
        if loops.sum() != len(points) or (np.diff(owners) < 0).any() or len({*owners}) < count:
            raise ValueError("loops and owners must share out the points among all the shapes")
        self._set(typical=typical, points=points, loops=loops, owners=owners)
        for name, dtype, shape, low, high in (
            ("inside", np.uint8, (len(points), channels), 0, 255),
            ("outside", np.uint8, (len(points), channels), 0, 255),
            ("slack", np.float64, (len(points), 2), 0, 4 * reach),
            ("darkest", np.uint8, typical.shape, 0, 255),
            ("lightest", np.uint8, typical.shape, 0, 255),
            ("limits", np.float64, (count, LIMITS), 1e-4, 1e6),
        ):
            self._set(**{name: real_array(name, getattr(self, name), dtype, shape, low, high)})
        outlines = Outlines.of(points, loops, owners)
        gauges, harmonics = outlines.gauged(ORDERS)
        if gauges[:, [AREA, WIDTH]].min() < 2:
            raise ValueError("an object is too thin to inspect")
        envelopes = np.zeros((count, height, width, 8), np.uint8)
        envelopes[..., :channels], envelopes[..., 4 : 4 + channels] = self.darkest, self.lightest
        self._set(
            blur=real_number("blur", self.blur, 1, MAX_BLUR),
            pocketed=bool(real_array("pocketed", self.pocketed, bool, (), 0, 1)),
            outlines=outlines,
            gauges=gauges,
            harmonics=harmonics,
            symmetries=np.array(
                [
                    _symmetry(*pair)
                    for pair in zip(gauges, harmonics / (1 + bool(self.pocketed)), strict=True)
                ]
            ),
            rim_colours=means_of(self.inside, outlines.starts),
            envelopes=envelopes,
        )
        self._set(rims=self._rims(), probes=np.array([self._probes(k) for k in range(count)]))
        self._set(table=self._table(), sizes=sizes_of(gauges))
        noise = _EDGE_ERROR * self.blur / np.column_stack([self.sizes[:, :2], self.thicknesses])
        noise[self.symmetries == 0, :2] = np.inf  # a round outline has no one length
        levels = self.probes[..., WEIGHTS:].sum(axis=2).mean(axis=1) / channels
        self._set(size_noise=noise, levels=levels)

    def __len__(self) -> int:
        return len(self.typical)

    def __repr__(self) -> str:
        return f"<Shapes: {len(self)}>"

    @property
    def channels(self) -> int:
        return self.typical.shape[3]

    @property
    def middle(self) -> np.ndarray:
        """The row and column of the pictures at which a shape's centroid lies."""
        return np.floor_divide(self.typical.shape[1:3], 2)

    @property
    def thicknesses(self) -> np.ndarray:
        return self.table[:, columns.THICKNESS]

    def body(self, kind: int, growth: float = 0) -> np.ndarray:
        """A shape's pixels in its picture."""
        matrix = np.eye(3)
        matrix[:2, 2] = self.middle
        outline = self.outlines.taken(np.array([kind]))
        return outline.filled(self.typical.shape[1:3], growth, matrix) > 0

    def laid(self, kinds: np.ndarray, poses: np.ndarray) -> Outlines:
        """The outlines at these rows, columns, angles and scales."""
        outlines = self.outlines.taken(kinds)
        counts = np.diff(outlines.starts)
        turns = np.repeat(poses[:, 3] * np.exp(1j * poses[:, 2]), counts)
        points = outlines.points.view(np.complex64)[:, 0] * turns
        points += np.repeat(poses[:, 0] + 1j * poses[:, 1], counts)
        return outlines._replace(points=points.astype(np.complex64)[:, None].view(np.float32))

    def _rims(self) -> np.ndarray:
        rims = np.zeros((len(self.points), columns.RIM_COLUMNS), np.float32)
        steps = self.inside.astype(float) - self.outside
        squares = np.maximum((steps**2).sum(axis=1), 8.0**2)
        weights = steps - GREY_DISCOUNT * steps.mean(axis=1, keepdims=True)
        weights /= np.maximum((weights * steps).sum(axis=1, keepdims=True), 10)
        rims[:, :NY], rims[:, NY:WEIGHTS] = self.points, self.outlines.normals()
        rims[:, WEIGHTS : WEIGHTS + self.channels] = weights
        rims[:, columns.OUTSIDE] = (weights * self.outside).sum(axis=1)
        rims[:, columns.CONTRAST], rims[:, columns.SLACK :] = np.sqrt(squares), self.slack
        if self.pocketed:
            mirrored = np.maximum(_MIRRORED * thickness_of(self.gauges), 2.5 * self.blur)
            rims[:, columns.SLACK + 1] += mirrored[self.outlines.owners]
        return rims

    def _probes(self, kind: int) -> np.ndarray:
        """Pixels spread over a shape, with their colours, laid out as calipers are."""
        bodies = (self.body(kind, -share * INSET * self.blur) for share in (1, 0.5, 0))
        pixels = next((np.argwhere(body) for body in bodies if body.any()), self.middle[None])
        pixels = pixels[(np.arange(columns.PROBES) * 0.6180339887 % 1 * len(pixels)).astype(int)]
        probes = np.zeros((columns.PROBES, WEIGHTS + 3), np.float32)
        probes[:, :NY] = pixels - self.middle
        probes[:, WEIGHTS : WEIGHTS + self.channels] = self.typical[kind, *pixels.T]
        return probes

    def _table(self) -> np.ndarray:
        table, gauges = np.zeros((len(self), columns.SHAPE_COLUMNS)), self.gauges
        table[:, columns.THICKNESS] = thickness_of(gauges)
        table[:, columns.LENGTH] = gauges[:, LENGTH]
        table[:, columns.TURNS] = [
            turns or (_ROUND_TURNS if self._has_pattern(kind) else 1)
            for kind, turns in enumerate(self.symmetries)
        ]
        table[:, columns.BEND] = np.maximum(_BEND * gauges[:, LENGTH], 1.5 * self.blur)
        table[:, columns.AROUND :][:, : self.channels] = means_of(
            self.outside, self.outlines.starts
        )
        return table

    def _has_pattern(self, kind: int) -> bool:
        """Whether a round shape's colours change with the angle, and not only with the radius."""
        pixels = np.argwhere(self.body(kind, -2 * INSET * self.blur))
        pixels = pixels[:: len(pixels) // 5000 + 1]
        rings = np.hypot(*(pixels - self.middle).T).astype(int)
        counts, changes = np.maximum(np.bincount(rings), 1), np.zeros(len(rings))
        for levels in self.typical[kind, *pixels.T].T:
            changes = np.maximum(
                changes, np.abs(levels - (np.bincount(rings, levels) / counts)[rings])
            )
        return bool(np.count_nonzero(changes > _PLAIN[self.pocketed]) > 0.01 * len(changes))


def sizes_of(gauges: np.ndarray) -> np.ndarray:
    """The length, the width and the root of the area."""
    return np.maximum(gauges.take([LENGTH, WIDTH, AREA], axis=1), 0) ** (1, 1, 0.5)


def thickness_of(gauges: np.ndarray) -> np.ndarray:
    """4 × area over perimeter: a disc's diameter, twice a ring's wall, and at most the width."""
    return np.minimum(4 * gauges[:, AREA] / gauges[:, PERIMETER], gauges[:, WIDTH]).clip(2)


def means_of(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of the points of each outline."""
    return np.add.reduceat(values, starts[:-1], dtype=float) / np.diff(starts)[:, None]


def _symmetry(gauge: np.ndarray, harmonics: np.ndarray) -> int:
    """The turns that leave an outline alone. Slow waves may be bends; quick ones are teeth."""
    radius, orders = gauge[LENGTH] / 2, np.arange(ORDERS)
    least = np.where(orders <= 3, 0.025 * radius, min(0.015 * radius, 1.5)).clip(0.4)
    waves = np.abs(harmonics) * radius * (orders > 0) * (orders < radius)
    return math.gcd(*np.flatnonzero(waves > np.maximum(least, 0.15 * waves[2])).tolist())
