"""Breakpoints (v, e) for each scale, fitted to real scans by scripts/fit_presets.py."""

DEFAULT_SCALE = 2
PRESETS = {
    1: ((100, 400, 3000, 9000), (300, 500)),
    2: ((400, 700, 1400, 2200), (40, 80)),
    3: ((400, 700, 1400, 2200), (40, 80)),
    4: ((400, 700, 1400, 2200), (40, 80)),
}
