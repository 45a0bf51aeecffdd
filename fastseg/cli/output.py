"""What the commands print, and their result files."""

import csv
import io
import json
import sys
from pathlib import Path
from typing import Any

from fastseg.files.atomic import replacing

PASS, REJECT, ERROR = range(3)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def one_line(text: object) -> str:
    """Escape what a file name could otherwise do to a terminal or a log."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def describe(error: object) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    expected = not isinstance(error, Exception) or isinstance(error, OSError | ValueError | Warning)
    return str(error) if expected else f"{type(error).__name__}: {error}"


def complain(error: object, level: str = "error") -> None:
    print(f"fastseg: {level}: {one_line(describe(error))}", file=sys.stderr)


def write_json_lines(path: Path, records: list[dict[str, Any]]) -> None:
    with replacing(path) as file:
        file.writelines(json.dumps(record).encode() + b"\n" for record in records)


def write_csv(path: Path, records: list[dict[str, Any]]) -> None:
    columns = list(dict.fromkeys(name for record in records for name in record))
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted(columns, key=lambda name: name == "error"))
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in record.items()} for record in records)
    with replacing(path) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value)
    # A spreadsheet would run a file name such as "=cmd|..." as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
