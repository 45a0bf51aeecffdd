import contextlib
import json
import os
from pathlib import Path

import numpy as np
import pytest

import fastseg
from fastseg.files import models
from tests.support import python

RELEASED = Path(__file__).parents[1] / "saved_models"
JUNK = [
    None,
    True,
    -1,
    0,
    2.5,
    1e300,
    10**40,
    "",
    "x",
    [],
    [[]],
    [1, [2]],
    {},
    {"kind": 1},
    {"zlib": 1},
]


def apply(model, image):
    if isinstance(model, fastseg.Locator):
        return model.locate(image)
    return model.inspect(image) if isinstance(model, fastseg.Inspector) else model.predict(image)


@pytest.mark.parametrize(
    "kind", ["area-classifier", "segmenter", "print-inspector", "part-inspector"]
)
def test_version_1_files_keep_opening(kind):
    model = fastseg.load(RELEASED / f"{kind}-1.json")
    assert model.kind == kind
    good, flawed = (fastseg.read_image(RELEASED / name) for name in ("good.png", "flawed.png"))
    if isinstance(model, fastseg.Inspector):
        assert (model.inspect(good).passed, model.inspect(flawed).passed) == (True, False)
    else:
        assert (model.predict(good) == fastseg.read_image(RELEASED / f"{kind}.png")).mean() > 0.999


def test_a_saved_locator_keeps_its_answers():
    good = fastseg.read_image(RELEASED / "good.png")
    (pose,) = fastseg.load(RELEASED / "locator-2.json").locate(
        np.pad(good, ((9, 0), (4, 0), (0, 0)), "edge")
    )
    assert pose.shift == pytest.approx((9, 4), abs=0.1)


def test_a_new_process_gives_identical_results(cases, tmp_path):
    model, image = cases["colour"]
    model.save(tmp_path / "m.json")
    np.save(tmp_path / "a.npy", image)
    code = """
        import sys, fastseg, numpy
        print(fastseg.load(sys.argv[1]).predict(numpy.load(sys.argv[2])).tolist())
    """
    assert python(code, tmp_path / "m.json", tmp_path / "a.npy") == str(
        model.predict(image).tolist()
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "upgrade fastseg"),
        ('"fastseg"', '"other"', "not a fastseg model"),
        ("area-classifier", "os.system", "kind must be one of"),
        ('"scale"', '"scales"', "unknown field 'scales'"),
        ('"scale": 1', '"scale": 1, "scale": 2', "twice"),
        ('"scale": 1', '"scale": "1"', "scale must be"),
        ("60.5", "NaN", "finite"),
        ("60.5", "6000", "must not fall"),
        ("}", "", "truncated"),
    ],
)
def test_edits_are_explained(cases, tmp_path, old, new, message):
    cases["paper"][0].save(path := tmp_path / "m.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=rf"m\.json: .*{message}"):
        fastseg.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_by_windows_editors_load(cases, tmp_path, encoding):
    cases["paper"][0].save(path := tmp_path / "m.json")
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert fastseg.load(path) == cases["paper"][0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("source", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_fuzzed_files_are_refused_or_work(source, tmp_path):
    content, path, rng = source.read_bytes(), tmp_path / "m.json", np.random.default_rng(0)
    document, image = json.loads(content), fastseg.read_image(RELEASED / "flawed.png")
    variants = [json.dumps(document | {name: junk}).encode() for name in document for junk in JUNK]
    for place in rng.integers(len(content), size=150):
        variants += [
            content[:place],
            content[:place] + rng.choice([b"9", b"-", b"e", b"]"]) + content[place + 1 :],
        ]
    refused = 0
    for variant in variants:
        path.write_bytes(variant)
        try:
            model = fastseg.load(path)
        except ValueError as error:
            assert "m.json" in str(error)
            refused += 1
        else:
            apply(model, image)
    assert refused > len(variants) / 2


def test_a_failed_save_keeps_the_old_file(cases, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "m.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with contextlib.suppress(OSError):
        cases["paper"][0].save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("m.json", "old")]


def test_a_model_too_large_to_load_is_not_saved(cases, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "MAX_MODEL_BYTES", 10_000)
    with pytest.raises(ValueError, match="limit"):
        cases["print"][0].save(tmp_path / "m.json")
