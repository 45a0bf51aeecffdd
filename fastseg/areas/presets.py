"""Breakpoints (v, e) for each scale. scripts/fit_presets.py fits those of the numbered ones."""

PRESETS: dict[int | str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "auto": ((32, 96, 160, 224), (96, 160)),  # two logits to each side of the network's choices
    1: ((193, 482, 482, 11063), (47, 451)),
    2: ((379, 753, 1498, 2510), (8, 86)),
    3: ((354, 840, 1088, 3339), (25, 137)),
    4: ((326, 1003, 1192, 3360), (34, 122)),
}
