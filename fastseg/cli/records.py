"""Result files that take each record as it is made, so that a killed run keeps what it did."""

import csv
import errno
import hashlib
import io
import json
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from fastseg.files.atomic import replacing

Record = dict[str, Any]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


def model_hash(path: Path) -> str:
    """The first 16 digits of what `sha256sum` prints for a model's file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


class RecordFile:
    """JSON Lines, with one unbuffered write for each record."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("wb", buffering=0)

    def add(self, record: Record) -> None:
        self._append(json.dumps(record).encode() + b"\n")

    def close(self) -> None:
        self._file.close()

    def _append(self, lines: bytes) -> None:
        end = self._file.tell()
        try:
            if self._file.write(lines) != len(lines):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            self._file.truncate(end)  # half a record would spoil the file
            raise OSError(error.errno, error.strerror, os.fspath(self._path)) from error


class CsvFile(RecordFile):
    """A table whose columns are all the fields seen so far, and last `error`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._columns: list[str] = []

    def add(self, record: Record) -> None:
        columns = [*dict.fromkeys(n for n in (*self._columns, *record) if n != "error"), "error"]
        if not self._columns:
            self._append(_row(columns))
        elif columns != self._columns:
            self._widen(columns)
        self._columns = columns
        self._append(_row(_cell(record.get(name)) for name in columns))

    def _widen(self, columns: list[str]) -> None:
        self._file.close()
        csv.field_size_limit(2**31 - 1)
        with replacing(self._path) as new, self._path.open(encoding="utf-8", newline="") as old:
            new.write(_row(columns))
            new.writelines(_row(map(row.get, columns)) for row in csv.DictReader(old))
        self._file = self._path.open("ab", buffering=0)


def _row(cells: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: object) -> object:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value)
    # A spreadsheet would run a file name such as "=cmd|..." as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
