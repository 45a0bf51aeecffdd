"""Inputs and helpers that several test files share."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from benchmarks.scans import DATA

ROOT = Path(__file__).parents[1]
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the real images: set FASTSEG_DATA")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux system calls")


def noise(*shape, seed=0, high=256):
    return np.random.default_rng(seed).integers(0, high, shape, np.uint8)


def patchy(*shape, seed=0):
    """Patches of differing tone and grain, so that every area and class appears."""
    rng = np.random.default_rng(seed)
    cells = np.ix_(np.arange(shape[0]) // 19, np.arange(shape[1]) // 23)
    tone, grain = rng.uniform(0, 255, shape)[cells], rng.choice([0, 3, 12, 60], shape)[cells]
    return np.clip(tone + grain * rng.normal(size=shape), 0, 255).astype(np.uint8)


def _read_only(image):
    return np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape)


LAYOUTS = {
    "padded rows": lambda a: np.concatenate([a, a[:, :5]], axis=1)[:, :-5],
    "read-only": _read_only,
    "upside down": lambda a: a[::-1].copy()[::-1],
    "last axis reversed": lambda a: a[..., ::-1].copy()[..., ::-1],
    "every other pixel": lambda a: a.repeat(2, 0).repeat(2, 1)[::2, ::2],
    "fortran": np.asfortranarray,
    "extra channel": lambda a: np.dstack([a, noise(*a.shape[:2])]) if a.ndim == 3 else a[..., None],
    "hidden channel": lambda a: (
        np.dstack([a, a[:, ::-1]])[..., :4].copy()[..., :3] if a.ndim == 3 else a
    ),
}


def run_examples(page):
    """Run a page's Python blocks in turn, and return the names that they set."""
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    return names


def python(code, *arguments, timeout=240, **environment):
    """Run code in a fresh process, and return what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=timeout,
        cwd=ROOT,
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout.strip()
