"""Part inspectors of format 1, which held a map of zones and a few colours, but no picture.

A picture is drawn from those, and each object becomes a shape of its own.
"""

from typing import Any

import numpy as np

from fastseg.core.arguments import real_array, real_number
from fastseg.imaging.kernels.outlines import AREA, CENTROID, LENGTH, PERIMETER
from fastseg.imaging.morphology import axes, filled, grown
from fastseg.imaging.outlines import Outlines
from fastseg.imaging.regions import Components

_ZONES, _EDGE = 5, 2  # a zone was 5 × its object + its depth, and the body began at the edge
_SCENE_SIDE = 24  # of the grid on which the brightness was sampled
_MOST_OBJECTS, _MOST_PIXELS = 1000, 2**26
_UNJUDGED = 1000
_POCKET = 0.17  # of the objects' thickness: how far the colour around them is drawn
_PLAIN = (
    25  # the limit for dark marks was under this many grey levels, unless the goods were shaded
)
_STEP = 2  # of the surround's grid


def to_version_2(fields: dict[str, Any]) -> dict[str, Any]:
    zones = real_array(
        "zones", fields["zones"], np.int32, (None, None), -1, _ZONES * (_MOST_OBJECTS + 1) - 1
    )
    colours = real_array("colours", fields["colours"], np.float64, (None, None), 0, 255)
    count, (classes, channels) = int(zones.max(initial=0)) // _ZONES, colours[1:].shape
    shares = real_array("shares", fields["shares"], np.float64, (count, classes), 0, 1)
    limits = real_array("colour_limits", fields["colour_limits"], np.float64, (classes, 3), 0, 1e4)
    scene = real_array("scene", fields["scene"], np.float64, (_SCENE_SIDE**2,), 0, 255)
    numbers = np.where((zones > 0) & (zones % _ZONES >= _EDGE), zones // _ZONES, 0)
    blobs = Components(numbers)
    if not (count and classes) or sorted(blobs.table["label"]) != list(range(1, count + 1)):
        raise ValueError("zones must hold each object once, and colours at least one class")
    order = np.argsort(blobs.table["label"])
    outlines = Outlines.traced(numbers > 0, blobs, np.ones(count, bool), 1.5, 12).taken(order)
    gauges = outlines.gauged()[0]
    places = gauges[:, CENTROID : CENTROID + 2]
    points = outlines.points - places[outlines.owners]
    size = tuple(2 * (np.abs(points).max(axis=0) + 4).astype(int) + 1)
    if count * size[0] * size[1] > _MOST_PIXELS:
        raise ValueError(f"the objects are over the limit of {_MOST_PIXELS:,} pixels")

    thickness = float(np.median(4 * gauges[:, AREA] / gauges[:, PERIMETER]))
    ground, card, level = _card(zones, scene)
    pockets = grown(numbers > 0, max(2, round(_POCKET * thickness)))
    ground = np.where(grown(pockets, 8 + max(zones.shape) // _SCENE_SIDE), level, ground)
    picture = np.rint(np.where(pockets[..., None], colours[0], ground[..., None])).astype(np.uint8)
    pixels, moments = (
        np.argwhere(np.ones(size)) - np.floor_divide(size, 2),
        blobs.table["moments"][order],
    )
    typical, darkest, lightest = np.stack(
        [_colours(pixels, moments[k], shares[k], colours[1:]) for k in range(count)], axis=1
    ).reshape(3, count, *size, channels)

    def colour_at(objects: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        at = np.rint(offsets + np.floor_divide(size, 2)).astype(int).clip(0, np.subtract(size, 1))
        return typical[objects, *at.T]

    body = np.argwhere(numbers)
    owners = numbers[*body.T] - 1
    picture[*body.T] = colour_at(owners, body - places[owners])
    lone = (
        count == 1
        and not (zones < 0).any()
        and np.ptp(scene[zones[*_scene_points(zones.shape)] == 0]) < 40
    )
    # The rim was not judged, so nothing is known of its colours.
    rim = np.argwhere((numbers > 0) & (zones % _ZONES <= _EDGE + 1) & (limits[:, 0].max() > _PLAIN))
    for way in np.argwhere(np.ones((3, 3))) - 1:
        at = np.rint(rim + way - places[numbers[*rim.T] - 1] + np.floor_divide(size, 2)).astype(int)
        darkest[numbers[*rim.T] - 1, *at.T], lightest[numbers[*rim.T] - 1, *at.T] = 0, 255
    # Where two colours met was not kept, so the outline near there may not be found.
    inside, slack = colour_at(outlines.owners, points), np.zeros_like(points)
    near = np.arange(len(points)) + outlines.links.T
    seams = (inside != inside[near[0]]).any(axis=1)
    for _ in range(4):
        seams = seams | seams[near].any(axis=0)
    slack[seams, 0] = min(thickness, max(size))
    loops, loop_owners = outlines.loops()
    shapes = {
        "kind": "part-shapes",
        "points": points,
        "loops": loops,
        "owners": loop_owners,
        "inside": inside,
        "outside": np.tile(np.rint(colours[0]), (len(points), 1)),
        "slack": slack,
        "typical": typical,
        "darkest": darkest,
        "lightest": lightest,
        "limits": _limits(
            gauges, thickness, limits, real_number("size_limit", fields["size_limit"], 1e-3, 1)
        ),
        "blur": 1.0,
        "pocketed": not lone,
    }
    gaps = np.abs(colours[1:] - colours[0]).max(axis=1)
    # A capsule may lie either way round, so the locator is not shown its halves.
    grey = np.where(numbers > 0, picture[numbers > 0].mean(), picture.mean(axis=2)).astype(np.uint8)
    # Those halves are most of what a very small copy shows.
    locator = {
        "image": grey,
        "mask": grown(pockets, 4),
        "search_radius": 16 if classes == 1 else 32,
    }
    return {
        "picture": picture,
        "shapes": shapes,
        "kinds": np.arange(count),
        "places": np.column_stack([places, np.zeros(count)]),
        "surround": None
        if lone
        else _surround(card & (zones >= 0), numbers > 0, thickness, level, colours[1:]),
        "contrast": max(0.4 * gaps.min() / (colours[0].mean() + 40), 0.05) if lone else None,
        "stray_size": max(0.3 * gauges[:, AREA].min(), 1),
        "segmenter": fields["segmenter"],
        "object_classes": fields["object_classes"],
        **dict.fromkeys(["size_limit", "outline_limit", "colour_limit", "speck_limit"]),
        "tolerances": {},
        "sensitivity": fields["sensitivity"],
        "pixel_size": None,
        "suspects": [],
        "locator": None if lone else {"kind": "locator", **locator},
        "pose_limits": {
            "kind": "pose-limits",
            "max_angle": 24,
            "min_scale": 0.91,
            "max_scale": 1.09,
            "max_tilt": 0.1,
            "max_cut": 0.05,
            "max_count": 1,
        },
        "self_check": None,
        "widenings": [],
    }


def _scene_points(shape: tuple[int, ...]) -> np.ndarray:
    grid = np.argwhere(np.ones((_SCENE_SIDE, _SCENE_SIDE)))
    return ((grid + 0.5) * shape / _SCENE_SIDE).astype(int).T


def _card(zones: np.ndarray, scene: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The scene's brightness at full size, where that is the card's, and the card's own."""
    cell = max(zones.shape) // _SCENE_SIDE + 1
    rows, columns = (np.arange(side) * _SCENE_SIDE // side for side in zones.shape)
    grey = scene.reshape(_SCENE_SIDE, _SCENE_SIDE)[rows[:, None], columns]
    between = (grown(zones > 0, 2 * cell) & (zones <= 0))[*_scene_points(zones.shape)]
    level = float(np.median(scene[between] if between.any() else scene))
    card = filled((np.abs(grey - level) < 0.4 * level + 10) | grown(zones > 0, cell))
    return grey, grown(card, -cell // 2 - 4), level


def _colours(
    pixels: np.ndarray, moments: np.ndarray, shares: np.ndarray, colours: np.ndarray
) -> np.ndarray:
    """An object's typical, darkest and lightest colours at some offsets from its centroid.

    Only the shares of its colours were kept. Two of them on a long object are a capsule's halves,
    and otherwise any may lie anywhere.
    """
    shown, (length, width) = colours[shares > min(0.05, shares.max() / 2)], axes(moments)
    if not len(shown):
        raise ValueError("shares must give each object a colour")
    ends = np.array([np.average(shown, axis=0), shown.min(axis=0), shown.max(axis=0)])
    out = np.repeat(ends[:, None], len(pixels), axis=1)
    if len(shown) == 2 and np.sort(shares)[-2] > 0.3 and length > 1.5 * width:
        angle = 0.5 * np.arctan2(2 * moments[1], moments[0] - moments[2])
        along = pixels[:, 0] * np.cos(angle) + pixels[:, 1] * np.sin(angle)
        out[0] = shown[(along > 0).astype(int)]
        clear = np.abs(along) > 0.08 * length + 3
        out[1:, clear] = out[0, clear]
        out[1, ~clear] *= 0.6  # the seam casts a shadow
    return np.rint(out).astype(np.uint8)


def _limits(
    gauges: np.ndarray, thickness: float, colour_limits: np.ndarray, size_limit: float
) -> np.ndarray:
    """The outline was judged only beyond 7% of the width, and the size by area."""
    (dark, light, hue), rim = colour_limits.max(axis=0).clip(20), max(1.5, 0.07 * thickness)
    rim *= 1 if dark <= _PLAIN else 2.5
    limits = np.tile(
        [
            rim,
            2 * rim,
            rim,
            dark,
            light,
            max(hue, light / 2),
            light,
            max(size_limit / 2, 0.05 if dark <= _PLAIN else 0.08),
            16,
        ],
        (len(gauges), 1),
    )
    limits[:, 2] = np.maximum(rim, 0.03 * gauges[:, LENGTH])
    return limits


def _surround(
    judged: np.ndarray, body: np.ndarray, thickness: float, level: float, colours: np.ndarray
) -> dict[str, Any]:
    """Only blobs of the objects' colours were extra, so the ranges end short of those."""
    cells, channels = (slice(None, None, _STEP),) * 2, colours.shape[1]
    lowest = np.full((channels, *judged[cells].shape), -_UNJUDGED, np.int16)
    highest = np.full_like(lowest, _UNJUDGED - 1)
    hues = np.abs(colours[:, ::2] - colours[:, channels // 2, None]).max(axis=1)
    # The limits, and the room for a card's gloss, lie on top of these ranges.
    if hues.max() > 50:
        lowest[1:], highest[1:] = 25 - 0.6 * hues.max(), 0.6 * hues.max() - 25
    elif (colour := colours.mean()) > level:
        highest[0] = (level + 0.85 * (colour - level) - 30) / 1.15
    else:
        lowest[0] = (level + 0.85 * (colour - level) + 30) / 0.85
    judged = judged & ~grown(body, round(0.25 * thickness + 4))
    highest[0, ~judged[cells]] = _UNJUDGED
    grid = {"origin": [0, 0], "step": _STEP, "lowest": lowest, "highest": highest}
    return {"kind": "part-surround", **grid, "limits": [30, 25]}
