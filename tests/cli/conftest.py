import pytest

from fastseg.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. Gives its output, and its lines of complaint."""
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        actual = main(line.split())
        out, err = capsys.readouterr()
        assert actual == status, err
        return out, [line for line in err.splitlines() if "compiling" not in line.lower()]

    return command
