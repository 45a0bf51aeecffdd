"""Breakpoints (v, e) for each scale, fitted to real scans by scripts/fit_presets.py."""

DEFAULT_SCALE = 2
PRESETS = {
    1: ((193, 482, 482, 11063), (47, 451)),
    2: ((379, 753, 1498, 2510), (8, 86)),
    3: ((354, 840, 1088, 3339), (25, 137)),
    4: ((326, 1003, 1192, 3360), (34, 122)),
}
