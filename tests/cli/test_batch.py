"""Every file is judged or reported, and no result is lost."""

import hashlib
import io
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import fastseg
from fastseg.cli import classify, main, records
from tests.cli.files import json_lines, save, table
from tests.support import ROOT, linux_only, patchy

IMAGE = patchy(20, 20)


def names(out):
    return [Path(record["file"]).name for record in json_lines(out)]


def test_a_bad_file_is_reported_and_the_rest_go_on(run):
    for name in ("in/=1+1.png", "in/z.PNG"):
        save(name, IMAGE)
    Path("in/bad.png").write_text("no")
    os.chdir("in")
    out, err = run("classify . gone.png --json --csv ../r.csv --jsonl ../r.jsonl", 2)
    assert [line.split(": ")[2] for line in err] == ["bad.png", "gone.png"]
    assert ["error" in record for record in json_lines(out)] == [False, True, False, True]
    assert Path("../r.jsonl").read_text() == out
    assert [row["file"] for row in table("../r.csv")] == [
        "'=1+1.png",
        "bad.png",
        "z.PNG",
        "gone.png",
    ]


def test_every_file_in_a_folder_is_judged_or_reported(run):
    for name in ("in/a.jfif", "in/no_suffix", "in/deeper/b.png", "in/.hidden.png"):
        save(name, IMAGE, "PNG")
    for name in ("notes.txt", "Thumbs.db", "desktop.ini", ".DS_Store"):
        Path("in", name).write_text("text")
    Path("in/empty").mkdir()
    out, _ = run("classify in --json", 2)
    failed = ["error" in record for record in json_lines(out)]
    assert dict(zip(names(out), failed, strict=True)) == {
        "a.jfif": False,
        "deeper": True,
        "no_suffix": False,
        "notes.txt": True,
    }
    Path("in/notes.txt").unlink()
    assert names(run("classify in in/deeper --json")[0]) == ["a.jfif", "no_suffix", "b.png"]
    assert "no images" in run("classify in/empty", 2)[1][0]


@linux_only
def test_pipes_and_broken_links_are_reported(run):
    save("in/a.png", IMAGE)
    os.mkfifo("in/pipe.png")
    Path("in/link.png").symlink_to("gone.png")
    assert len(run("classify in", 2)[1]) == 2


@pytest.mark.parametrize("folder", ["in", "in/out"])
def test_a_run_never_reads_its_own_outputs(run, folder):
    save("in/a.png", IMAGE)
    save("in/camera_overlay.png", IMAGE)
    line = f"segment in -o {folder} --json --csv in/r.csv --jsonl in/r.jsonl --save in/m.json"
    for _ in range(2):
        assert names(run(line)[0]) == ["a.png", "camera_overlay.png"]
    globbed = " ".join(map(str, sorted(Path("in").rglob("*.png"))))
    assert names(run(f"classify {globbed} -o {folder} --json")[0]) == [
        "a.png",
        "camera_overlay.png",
    ]
    assert names(run(f"classify {folder}/a_overlay.png --json")[0]) == ["a_overlay.png"]


def test_no_input_or_sibling_is_overwritten(run):
    files = ["x/a.png", "y/a.png", "y/A.bmp", "out/a_labels.png"]
    images = [save(name, patchy(20, 20 + k)) for k, name in enumerate(files)]
    run(f"classify {' '.join(files)} -o out")
    assert_array_equal(Image.open(files[3]), images[3])
    widths = [Image.open(path).width for path in Path("out").glob("*_overlay.png")]
    assert sorted(widths) == [20, 21, 22, 23]
    for line in (
        "classify x --csv x/a.png",
        "classify x --csv r --jsonl r",
        "segment x --save x/../x/a.png",
        "segment x --save r --csv r",
        "teach print x -o x/a.png",
        "teach print x -o m.json --picture x/a.png",
    ):
        assert "already an input" in run(line, 2)[1][0]
    assert_array_equal(Image.open(files[0]), images[0])
    assert "ordinary file" in run("classify x --csv y", 2)[1][0]


@pytest.mark.parametrize("option", ["-o a.png/out", "--csv a.png/r.csv", f"--jsonl {'n' * 300}"])
def test_unwritable_outputs_are_found_before_the_first_image(run, option):
    save("a.png", IMAGE)
    out, err = run(f"classify a.png {option}", 2)
    assert (out, len(err)) == ("", 1)


def test_a_picture_that_fails_costs_no_result(run):
    save("a.png", IMAGE)
    Path("out/a_overlay.png").mkdir(parents=True)
    out, err = run("classify a.png -o out --json", 2)
    assert "Edge" in json_lines(out)[0]
    assert "a_overlay.png" in err[0]


def test_a_name_that_the_console_lacks_costs_no_result(run, monkeypatch):
    save("検査.png", IMAGE)
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["classify", ".", "--csv", "r.csv"]) == 0
    assert console.buffer.getvalue().startswith(rb"\u691c\u67fb.png")
    assert table("r.csv")[0]["file"] == "検査.png"


def test_a_crash_on_one_file_spares_the_rest(run, monkeypatch):
    save("a.png", IMAGE[1:])
    save("b.png", IMAGE)
    real = classify.classified
    monkeypatch.setattr(
        classify, "classified", lambda a, *rest: 1 / (len(a) - 19) and real(a, *rest)
    )
    assert ["error" in record for record in json_lines(run("classify . --json", 2)[0])] == [
        True,
        False,
    ]


def test_an_interrupted_run_leaves_nothing_of_the_one_before(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    save("a.png", IMAGE)
    run(line := "classify a.png -o out --csv out/r.csv --jsonl out/r.jsonl")
    monkeypatch.setattr(classify, "classified", interrupt)
    run(line, 130)
    assert {p.name: p.stat().st_size for p in Path("out").iterdir()} == {"r.csv": 0, "r.jsonl": 0}


def test_the_table_gains_columns_without_losing_rows(run):
    Path('0,"x".png').write_text("no")
    for count in (2, 3):
        save(f"{count}.png", np.tile(np.arange(60) // (60 // count) * 90, (40, 1)).astype(np.uint8))
    written = json_lines(run("segment . --json --csv r.csv", 2)[0])
    rows = table("r.csv")
    assert [bool(row["class 3"]) for row in rows] == [False, False, True]
    filled = [{name: cell for name, cell in row.items() if cell} for row in rows]
    assert filled == [{name: str(value) for name, value in r.items()} for r in written]


def test_a_full_disk_leaves_whole_records(tmp_path):
    class Full(io.FileIO):
        def write(self, content):
            return super().write(content[: 15 - self.tell()])

    sink = records.RecordFile(tmp_path / "r.jsonl")
    sink.close()
    sink._file = Full(tmp_path / "r.jsonl", "w")
    sink.add({"a": 1})
    with pytest.raises(OSError, match=r"r\.jsonl"):
        sink.add({"a": 2})
    sink.close()
    assert (tmp_path / "r.jsonl").read_text() == '{"a": 1}\n'


def test_records_carry_the_time_and_the_models_hash(run):
    fastseg.fit_segmenter(save("a.png", IMAGE), 2).save("m.json")
    (record,) = json_lines(run("segment a.png --model m.json --json")[0])
    assert record["model"] == hashlib.sha256(Path("m.json").read_bytes()).hexdigest()[:16]
    assert abs(datetime.now(UTC) - datetime.fromisoformat(record["time"])) < timedelta(minutes=5)


@linux_only
def test_a_batch_killed_at_its_900th_file_keeps_all_that_it_printed(tmp_path):
    save(first := tmp_path / "in/0000.png", IMAGE)
    for k in range(1, 3000):
        os.link(first, tmp_path / f"in/{k:04}.png")
    words = "classify", "in", "--json", "--csv", "r.csv", "--jsonl", "r.jsonl"
    settings = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(ROOT)}, "text": True}
    command = [sys.executable, "-m", "fastseg", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **settings) as batch:
        lines = [batch.stdout.readline() for _ in range(900)]
        batch.kill()
        printed = json_lines("".join(lines) + batch.stdout.read())
    assert 900 <= len(printed) < 3000
    assert json_lines((tmp_path / "r.jsonl").read_text())[: len(printed)] == printed
    rows = table(tmp_path / "r.csv")
    assert [row["time"] for row in rows[: len(printed)]] == [record["time"] for record in printed]
    assert all(None not in row.values() for row in rows)


@linux_only
def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    for name in ("a.png", "b\x1b.png"):
        save(name, patchy(9, 9))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    out, err = run("classify .")
    assert "0/2" in "".join(err)
    assert "\x1b" not in out
