"""Writes that leave either the old file or the whole new one."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


def check_replaceable(path: PathLike) -> None:
    if Path(path).exists() and not Path(path).is_file():
        raise OSError(f"{path} is a folder, pipe or device: name an ordinary file")


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(path).resolve()
    draft = target.with_name(f".fastseg-{uuid.uuid4().hex}.tmp")
    check_replaceable(path)
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
