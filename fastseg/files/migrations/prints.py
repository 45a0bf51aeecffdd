"""Print inspectors."""

from typing import Any

import numpy as np

_UNLIMITED = 1000.0


def to_version_2(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had a search of its own, fixed levelling, and no criteria beyond its pixels'."""
    golden, areas = np.asarray(fields["golden"]), np.asarray(fields["areas"])
    if golden.ndim != 3 or not golden.size:
        raise ValueError("golden must be shaped (H, W, channels)")
    poses = {"max_angle": 3.0, "min_scale": 0.94, "max_scale": 1.06, "max_tilt": 0.08}
    light = {"darkest": 0.7, "brightest": 1.35, "unevenness": 0.15, "cast": 0.025, "black": 0.0}
    criteria = dict.fromkeys(("colour", "tone", "register", "blur"), _UNLIMITED)
    return fields | {
        "locator": {
            "kind": "locator",
            "search_radius": 16,
            "image": np.rint(golden.mean(axis=2)),
            "mask": areas != 0,
        },
        "pose_limits": {"kind": "pose-limits", "max_cut": 0.12, "max_count": 1} | poses,
        "levelling": {"kind": "levelling"} | light,
        "criterion_limits": {"kind": "criterion-limits"} | criteria,
        "spot_weights": [1.0, 1.0, 1.0],
        "thresholded": False,  # its limits and minimum sizes allow for ragged outlines already
        "channel_order": "RGB",
        "variable": None,
        "zone_ranges": [],
        "suggested_variable": [],
        "pixel_size": None,
        "self_check": None,
        "widenings": [],
    }
