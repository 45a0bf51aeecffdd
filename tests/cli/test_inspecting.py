"""The commands that use an inspector, on one whose scores are known."""

import html
import json
import time
from pathlib import Path

import numpy as np
import pytest

import fastseg
from tests.cli.files import json_lines, save, table
from tests.evaluation.plain import PlainInspector, frame
from tests.support import linux_only, patchy


@pytest.fixture(autouse=True)
def folder(run):
    PlainInspector().save("m.json")
    for name, level in {"good/a": 50, "good/b": 125, "bad/c": 200, "bad/d": 80}.items():
        save(f"set/{name}.png", frame(level))


def test_the_status_is_the_worst_outcome(run):
    assert "a.png: pass, score 0.50" in run("inspect m.json set/good/a.png")[0]
    assert "b.png: REJECT (1 too light), score 1.25" in run("inspect m.json set/good", 1)[0]
    run("inspect m.json set/good --sensitivity 0.5")
    run("inspect m.json set/good gone.png", 2)


@linux_only
def test_the_page_shows_rejects_and_errors_by_name(run):
    save("set/good/<b>x.png", frame(250))
    Path("set/good/torn.png").write_text("no")
    for _ in range(2):
        out, err = run("inspect m.json set/good --html set/good/page.html", 2)
        assert (out.count("\n"), len(err)) == (3, 1)
    page = Path("set/good/page.html").read_text("utf-8")
    assert "<b>" not in page and "a.png" not in page and page.count("<img") == 2
    places = [html.unescape(page).index(name) for name in ("torn.png", "<b>x.png", "/b.png")]
    assert places == sorted(places)


def test_each_product_gets_a_record_and_an_empty_frame_is_a_reject(run):
    tile = patchy(90, 110).clip(1, 90)
    PlainInspector(locator=fastseg.fit_locator(np.pad(tile, 8))).save("m.json")
    save("two.png", np.pad(np.hstack([np.pad(tile, 20)] * 2), 10))
    save("empty.png", frame(0))
    out, _ = run("inspect m.json two.png --each --csv r.csv -o out")
    assert "two.png: product 2 of 2: pass" in out
    assert [(row["product"], row["products"]) for row in table("r.csv")] == [("1", "2"), ("2", "2")]
    (record,) = json_lines(run("inspect m.json empty.png --each --json --html p.html -o out", 1)[0])
    assert (record["passed"], record["products"], record["codes"]) == (False, 0, ["not found"])


def test_evaluate_prints_figures_and_writes_records_and_a_page(run):
    save("set/ground_truth/bad/c_mask.png", frame(255))
    out, _ = run("evaluate m.json set --csv r.csv --html p.html")
    assert out.split()[:2] == ["AUROC", "0.750"]
    assert [row["flawed"] for row in table("r.csv")] == ["False", "False", "True", "True"]
    assert Path("p.html").read_text("utf-8").count("<img") == 3
    figures = json.loads(run("evaluate m.json set --json --false-rejects 50%")[0])
    assert [figures[name] for name in ("false_rejects", "misses", "on_mask")] == [0.5, 0.5, 1]
    assert figures["sensitivities"] == [
        {"allowed": 0.5, "sensitivity": 1.99, "false_rejects": 0.5, "misses": 0}
    ]


def test_evaluate_says_what_it_left_out(run):
    Path("set/bad/torn.png").write_text("no")
    out, err = run("evaluate m.json set --json", 2)
    assert json.loads(out)["n_errors"] == 1
    assert "torn.png" in err[0] and "leave out 1" in err[1]


def test_accept_says_what_it_widened(run):
    out, _ = run("accept m.json set/good -o m.json")
    assert "a.png: passes already" in out and "b.png: widened the limit, to 126.25" in out
    run("inspect m.json set/good")
    run("inspect m.json set/bad/c.png", 1)


def test_accept_saves_nothing_unless_every_image_can_pass(run):
    save("set/good/z.png", frame(0))
    before = Path("m.json").read_bytes()
    assert "z.png can't be accepted" in run("accept m.json set/good -o m.json", 2)[1][0]
    assert Path("m.json").read_bytes() == before
    assert "already an input" in run("accept m.json set/good -o set/good/a.png", 2)[1][0]


def test_bench_holds_the_budget_to_the_hard_frames(run, monkeypatch):
    clock, judge = [0.0], PlainInspector._judge

    def slow_when_blank(self, view, *rest):
        clock[0] += 0.001 if view.frame.any() else 0.01
        return judge(self, view, *rest)

    monkeypatch.setattr(PlainInspector, "_judge", slow_when_blank)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    line = "bench set/good/a.png --model m.json --frames 4 --budget-ms"
    assert run(f"{line} 5", 1)[0].endswith("missed by 3 blank frames\n")
    assert json.loads(run(f"{line} 11 --json")[0])["hard_frames_ms"]["blank"]["worst"] == 10


def test_bench_times_a_locator(run):
    fastseg.fit_locator(save("a.png", patchy(90, 110))).save("l.json")
    assert run("bench a.png --model l.json --frames 1")[0].startswith("locator on 1 frames")
    assert "give an IMAGE" in run("bench --model l.json", 2)[1][0]
