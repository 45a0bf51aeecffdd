import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import fastseg
from benchmarks import levels, packs
from fastseg.cli import main
from fastseg.display import samples
from fastseg.jit.compiler import KERNELS
from tests.cli.files import save
from tests.support import ROOT, patchy, run_examples


def test_classify_writes_labels_an_overlay_and_shares(run):
    image = save("a.png", patchy(60, 70, 3))
    out, _ = run("classify a.png -o out")
    labels = Image.open("out/a_labels.png")
    assert labels.mode == "P"
    assert_array_equal(labels, fastseg.classify(image))
    assert_array_equal(Image.open("out/a_overlay.png"), fastseg.overlay(image, np.array(labels)))
    assert f"Edge {(np.array(labels) == 2).mean():.1%}" in out


def test_segment_saves_and_reuses_a_model(run):
    sample = levels.synth1()
    save("a.png", sample.image)
    save("b.png", np.maximum(sample.image, 60))
    run("segment a.png --classes 3 --save m.json")
    run("segment b.png --model m.json -o out")
    assert_array_equal(Image.open("out/b_labels.png"), np.maximum(sample.labels, 1) + 1)
    assert "area-classifier is needed" in run("classify a.png --model m.json", 2)[1][0]


def test_tune_then_classify(run):
    image = save("a.png", patchy(60, 70, 3))
    reference = save("r.png", fastseg.classify(image) % 4)
    assert "Aquarelle           unpainted" in run("tune a.png r.png -o m.json")[0]
    assert fastseg.load("m.json") == fastseg.tune_classifier(image, reference).classifier
    run("classify a.png --model m.json")
    save("r.png", reference[1:])
    assert "70×59 but its image is 70×60" in run("tune a.png r.png -o m.json", 2)[1][0]


def test_teach_and_inspect_prints(run, sheet, good_sheets):
    for k, good in enumerate(good_sheets[:3]):
        save(f"good/{k}.bmp", good)
    save("bad.bmp", samples.photograph(samples.with_flaws(sheet), 9))
    run("teach print good -o m.json --tolerance edge=20 --picture areas.png")
    assert run("inspect m.json good")[0].count("pass") == 3
    out, _ = run("inspect m.json bad.bmp --json -o out", 1)
    assert len(json.loads(out)["defects"]) == 3
    assert Path("out/bad_overlay.png").exists()
    run("inspect m.json bad.bmp gone.bmp", 2)


def test_teaching_passes_over_what_is_no_good_and_names_suspects(run, sheet, good_sheets):
    for k, good in enumerate(good_sheets):
        save(f"in/{k}.bmp", good)
    save("in/flawed.bmp", samples.photograph(samples.with_flaws(sheet), 9))
    save("in/mask.png", np.full(good.shape[:2], 255, np.uint8))
    Path("in/about.txt").write_text("notes")
    for _ in range(2):
        out, err = run("teach print in -o in/m.json --mask in/mask.png --picture in/learnt.png")
        assert "taught on 5 of 6" in out and f"others: {Path('in/flawed.bmp')}" in out
        assert "about.txt" in err[0]
    Path("in/0.bmp").write_text("damaged")
    assert "0.bmp" in run("teach print in -o m.json", 2)[1][-1]


def test_teach_and_inspect_parts(run, pack, good_pack):
    save("good.png", good_pack)
    save("bad.png", packs.shoot(pack, np.random.default_rng(0), "missing").image)
    assert "6 objects" in run("teach parts good.png -o m.json --picture learnt.png")[0]
    assert "1 missing" in run("inspect m.json good.png bad.png", 1)[0]


def test_the_demo_passes_each_good_product_and_rejects_each_flawed_one(run):
    out, _ = run("demo")
    for product in samples.PRODUCTS:
        assert f"good {product}: pass" in out
        assert f"flawed {product}: REJECT" in out
    assert len(list(Path("fastseg-demo").glob("*.png"))) == 8


def test_the_tutorials_commands_do_what_it_says(run):
    lines = re.findall(r"^fastseg (.*)", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.M)
    assert {line.split()[0] for line in lines} >= {"samples", "teach", "evaluate", "accept"}
    for line in lines:
        line += " --frames 1 --budget-ms 1e9" * line.startswith("bench")
        run(line, int(line.startswith("inspect")))
    figures = json.loads(run("evaluate cloth.json cloth --json")[0])
    assert (figures["n_good"], figures["n_bad"]) == (30, 15)
    assert (figures["misses"], figures["on_mask"]) == (0, 1)
    run("inspect lenient.json cloth/test/bad/51.png")
    run("inspect lenient.json cloth/test/bad/52.png", 1)
    assert "not empty" in run("samples cloth", 2)[1][0]
    assert run_examples(ROOT / "docs/tutorial.md")["report"].reasons == ("1 anomalous",)


def test_bench_tells_whether_the_budget_held(run):
    save("a.png", patchy(40, 40))
    figures = json.loads(run("bench a.png --frames 20 --budget-ms 1e6 --json")[0])
    assert figures["ms"]["median"] <= figures["ms"]["99th percentile"] <= figures["ms"]["worst"]
    assert {*figures["stages_ms"]} & {kernel.name for kernel in KERNELS}
    assert "missed by 20 frames" in run("bench a.png --frames 20 --budget-ms 1e-9", 1)[0]


def test_warmup_fills_the_cache_that_info_reports(run):
    count = run("warmup")[0].split()[0]
    assert f"{count} of {count} kernels" in run("info")[0]


@pytest.mark.parametrize("workers", [1, 2])
def test_warmup_compiles_what_is_missing_in_any_number_of_processes(run, workers, monkeypatch):
    fastseg.warmup()
    lost = [kernel for kernel in KERNELS if kernel.name in ("vote", "select")]
    for kernel in lost:
        monkeypatch.setattr(kernel, "_compiled", None)
        for path in kernel._entry._paths():
            path.unlink(missing_ok=True)
    run(f"warmup --workers {workers}")
    assert [kernel.cached for kernel in lost] == [True, True]


def test_paint_says_how_to_get_napari(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "napari", None)
    assert '".[paint]"' in run("paint a.png", 2)[1][0]


def test_usage_errors_are_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["segment", "a.png", "--classes", "0"])
    assert capsys.readouterr().err.count("\n") == 1
