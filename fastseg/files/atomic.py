"""Writes that leave either the old file or the whole new one."""

import contextlib
import os
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]
_PAUSES_S = 0.01, 0.03, 0.1, 0.3, 1.0


def check_replaceable(path: PathLike) -> None:
    if Path(path).exists() and not Path(path).is_file():
        raise OSError(f"{path} is a folder, pipe or device: name an ordinary file")


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(path).resolve()
    draft = target.with_name(f".fastseg-{uuid.uuid4().hex[:12]}.tmp")
    check_replaceable(path)
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        _move(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            draft.chmod(stat.S_IWRITE)  # Windows deletes no read-only file
        with contextlib.suppress(OSError):
            draft.unlink()


def _move(draft: Path, target: Path) -> None:
    """Windows replaces no file while a reader or a virus scanner has it open, so wait a little."""
    for pause in _PAUSES_S if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)
