from pathlib import Path

import pytest

from fastseg.files.datasets import find_dataset


@pytest.fixture
def found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def find(files, folder="."):
        for file in map(Path, files.split()):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        return [[file and file.name for file in part] for part in find_dataset(Path(folder))]

    return find


def test_good_and_bad_folders(found):
    files = "good/b.png good/a good/.c good/Thumbs.db bad/dents/d.jpg bad/e.png out/f.png"
    assert found(files) == [["a", "b.png"], ["d.jpg", "e.png"], [None, None]]
    assert found("ground_truth/bad/e.bmp")[2] == [None, "e.bmp"]


@pytest.mark.parametrize("folder", [".", "test"])
def test_mvtec_layout(found, folder):
    files = "train/good/t.png test/good/1.png test/cut/1.2.jpg test/hole/1.2.png test/hole/3.png"
    masks = " ground_truth/hole/1.2_mask.png ground_truth/hole/3_mask.png"
    assert found(files + masks, folder) == [
        ["1.png"],
        ["1.2.jpg", "1.2.png", "3.png"],
        [None, "1.2_mask.png", "3_mask.png"],
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [("a.png", "no good/"), ("good/a.png", "bad holds no"), ("good/.a bad/a.png", "good holds no")],
)
def test_an_incomplete_set_is_refused(found, files, cause):
    with pytest.raises(ValueError, match=cause):
        found(files)
