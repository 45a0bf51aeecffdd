"""The command lines that are timed."""

import os
import subprocess
import sys

import cv2

from benchmarks.inputs import FOLDER, pack, picture, saved
from benchmarks.scans import DATA, painted_scans

_OTHER_SIZES = "79×81", "12 MP", "100 MP"


def command_lines():
    """Each command by name. Later ones use the models that earlier ones write."""
    image, reference = painted_scans()[0]
    scan, part, folder = (
        saved(image, "scan.png"),
        saved(pack("0.5 MP RGB"), "pack.png"),
        str(FOLDER),
    )
    cv2.imwrite(strokes := f"{folder}/strokes.png", reference)
    cloth = sorted(map(str, (DATA / "products/twill/train/good").iterdir()))
    sized = {size: saved(picture(f"{size} RGB"), f"{k}.png") for k, size in enumerate(_OTHER_SIZES)}
    return {
        "classify": ["classify", scan, "-o", folder],
        "segment": ["segment", scan, "-o", folder],
        "tune": ["tune", scan, strokes, "-o", f"{folder}/areas.json"],
        "teach print": ["teach", "print", scan, "-o", f"{folder}/print.json"],
        "inspect (print)": ["inspect", f"{folder}/print.json", scan, "-o", folder],
        "teach parts": ["teach", "parts", part, "-o", f"{folder}/parts.json"],
        "inspect (parts)": ["inspect", f"{folder}/parts.json", part, "-o", folder],
        "teach surface": ["teach", "surface", *cloth, "-o", f"{folder}/surface.json"],
        "inspect (surface)": ["inspect", f"{folder}/surface.json", cloth[0], "-o", folder],
        "demo": ["demo", "-o", folder],
        "bench": ["bench", scan, "--frames", "100"],
        "info": ["info"],
        "warmup": ["warmup"],
        "warmup --workers 1": ["warmup", "--workers", "1"],
    } | {
        f"{name} ({size})": [name, path, "-o", folder]
        for name in ("classify", "segment")
        for size, path in sized.items()
    }


def run_command(arguments, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    subprocess.run(
        [sys.executable, "-m", "fastseg", *arguments],
        check=True,
        capture_output=True,
        env=environment,
    )
