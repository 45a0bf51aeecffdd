"""Table 1 and Figures 4 to 7 of Bauer et al., on the demo's print.

python -m scripts.tuning_paper
"""

import time

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage

import fastseg
from fastseg.areas.kernels.rules import ramp
from fastseg.areas.problem import build_problem
from fastseg.areas.search import METHODS, solve
from fastseg.areas.strokes import painted_strokes
from fastseg.display import samples
from scripts.pages import ROOT, publish, table
from tests.oracles import match

RUNS = 20


def table_1(problem):
    rows, matches = [], {}
    for method in (*METHODS[1:], "exact"):
        seeds = range(1 if method == "exact" else RUNS)
        start = time.perf_counter()
        runs = [solve(problem, method, np.random.default_rng(seed), None) for seed in seeds]
        ms = 1e3 * (time.perf_counter() - start) / len(runs)
        matches[method] = found = np.array([run.match for run in runs])
        figures = (f"{x:.4f}" for x in (found.max(), found.min(), found.mean(), found.std()))
        rows.append(
            [
                f"`{method}`",
                *figures,
                round(np.mean([len(run.history) for run in runs])),
                f"{ms:.1f}",
            ]
        )
    publish(
        "docs/tuning.md",
        "table-1",
        table(["Method", "Best", "Worst", "Mean", "σ", "Evaluations", "ms"], rows),
    )
    return matches, runs[0].points


def figures(image, problem, matches, points):
    figure, axes = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
    (edge, hat, section), (v_sets, e_sets, ranking) = axes
    crop = image[100:300, 300:500]
    edge.imshow(fastseg.ring_features(crop)[1], "gray_r")
    hat.imshow(np.abs(ndimage.laplace(crop.sum(axis=2, dtype=float))), "gray_r")
    edge.set(title="Figure 4: e", xticks=[], yticks=[])
    hat.set(title="Figure 4: a 3×3 Mexican hat", xticks=[], yticks=[])

    v, e = np.linspace(0, 1020, 1021), np.linspace(0, 510, 511)
    ramps = (v, *points[:2]), (v, *points[2:4]), (e, *points[4:])
    a, b, h = (ramp(x, start, stop + 1e-9) for x, start, stop in ramps)
    for axis, x, name, sets in (
        (v_sets, v, "v", {"low": 1 - a, "medium": a - b, "high": b}),
        (e_sets, e, "e", {"low": 1 - h, "high": h}),
    ):
        axis.plot(x, np.transpose(list(sets.values())), label=list(sets))
        axis.set(title=f"Figure 5: the partition of {name}", xlabel=name)
        axis.legend()
    v1 = np.arange(points[1] + 1)
    section.plot(v1, [match(problem.bins, [x, *points[1:]]) for x in v1])
    section.set(title="Figure 6: the match along v1", xlabel="v1", ylabel="per cent")
    for method in METHODS[1:]:
        ranking.step(
            np.sort(matches["exact"] - matches[method]),
            np.arange(1, RUNS + 1),
            where="post",
            label=method,
        )
    ranking.set_xscale("symlog", linthresh=1e-3)
    ranking.set(title="Figure 7: runs this close to the optimum", xlabel="points of match", xlim=0)
    ranking.legend(fontsize="small")
    figure.savefig(ROOT / "docs" / "pictures" / "tuning.png", dpi=80)


def main():
    fastseg.warmup()
    image = samples.photograph(samples.printed_sheet())
    # The paper's ranges suit a camera of far lower contrast than this one.
    faint = image // 3
    strokes = painted_strokes(faint, samples.painted_reference(), 1, whole=True)
    problem = build_problem(strokes, 1, paper=True)
    figures(image, problem, *table_1(problem))


if __name__ == "__main__":
    main()
