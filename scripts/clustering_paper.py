"""The experiments of Merzougui et al., on look-alike images.

python -m scripts.clustering_paper
"""

import matplotlib.pyplot as plt
import numpy as np

import fastseg
from benchmarks import levels
from scripts.pages import ROOT, publish, table

SAMPLES = {"SYNTH1": levels.synth1(), "Blister": levels.blister(), "Disc": levels.cracked_disc()}
AS_PRINTED = {"weighted": False, "statistic": "mean"}
METHODS = {
    "KM": AS_PRINTED | {"method": "kmeans"},
    "EKM as printed": AS_PRINTED | {"method": "ekm-paper"},
    "Default": {},
}


def main():
    figure, axes = plt.subplots(3, 3, figsize=(12, 8), layout="constrained")
    entropies, trials = [], []
    for (name, sample), (fitness, paper, ours) in zip(SAMPLES.items(), axes.T, strict=True):
        image, classes = sample.image, len(sample.levels)
        printed = fastseg.fit_segmenter(
            image, "entropy", max_classes=6, **METHODS["EKM as printed"]
        )
        default = fastseg.fit_segmenter(image)
        entropies.append(
            [
                name,
                *(f"{x:.3f}" for x in printed.scores.values()),
                printed.n_classes,
                default.n_classes,
                classes,
            ]
        )
        for axis, model, title in (
            (paper, printed, "the paper's entropy"),
            (ours, default, "the default's score"),
        ):
            axis.plot(model.scores.keys(), model.scores.values(), "o-")
            axis.set(title=f"{name}: {title}", xlabel="classes")
        truth = " / ".join(map(str, np.bincount(sample.labels.ravel())))
        for method, options in METHODS.items():
            models = [
                fastseg.fit_segmenter(image, classes, rng=seed, **options) for seed in range(3)
            ]
            sizes = (
                np.bincount(model.predict(image).ravel(), minlength=classes + 1)[1:]
                for model in models
            )
            trials.append([name, method, *(" / ".join(map(str, size)) for size in sizes), truth])
            fitness.plot(models[0].history / image.size, ".-", label=method)
        fitness.set(title=f"{name}: fitness F", xlabel="generation", yscale="log")
        fitness.legend()
    header = ["Image", *(f"C = {c}" for c in range(2, 7)), "Entropy picks", "Default picks", "True"]
    publish("docs/clustering-paper.md", "entropy", table(header, entropies))
    publish(
        "docs/clustering-paper.md",
        "trials",
        table(["Image", "Method", "Trial 1", "Trial 2", "Trial 3", "True"], trials),
    )
    figure.savefig(ROOT / "docs" / "pictures" / "clustering.png", dpi=80)


if __name__ == "__main__":
    main()
