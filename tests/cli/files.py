"""Writing a command's inputs and reading its outputs."""

import csv
import json
from pathlib import Path

from PIL import Image


def save(name, image, *kind):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(name, *kind)
    return image


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def table(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, strict=True))
