import stat
from pathlib import Path
from types import SimpleNamespace

import pytest

from fastseg.files import atomic


@pytest.fixture
def target(tmp_path):
    (path := tmp_path / "model.json").write_bytes(b"old")
    yield path
    assert list(tmp_path.iterdir()) == [path]


def write(path):
    with atomic.replacing(path) as file:
        file.write(b"new")


def imitate_windows(monkeypatch, busy_for):
    """There, an open file can't be replaced, and a read-only one can't be replaced or deleted."""
    pauses, replace, unlink = [], Path.replace, Path.unlink

    def check(path, busy=False):
        if busy or not path.stat().st_mode & stat.S_IWRITE:
            raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(atomic, "time", SimpleNamespace(sleep=pauses.append))
    monkeypatch.setattr(
        Path, "replace", lambda a, b: check(b, sum(pauses) < busy_for) or replace(a, b)
    )
    monkeypatch.setattr(Path, "unlink", lambda path: check(path) or unlink(path))


def test_an_interrupted_write_leaves_the_old_file(target):
    with pytest.raises(KeyboardInterrupt), atomic.replacing(target) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert target.read_bytes() == b"old"


def test_a_reader_on_windows_only_delays_the_write(target, monkeypatch):
    imitate_windows(monkeypatch, busy_for=1)
    write(target)
    assert target.read_bytes() == b"new"


@pytest.mark.parametrize(("busy_for", "mode"), [(99, 0o644), (0, 0o444)])
def test_a_refusal_on_windows_names_the_file_and_leaves_no_draft(
    target, monkeypatch, busy_for, mode
):
    imitate_windows(monkeypatch, busy_for)
    target.chmod(mode)
    with pytest.raises(PermissionError, match=r"model\.json"):
        write(target)
    assert target.read_bytes() == b"old"
