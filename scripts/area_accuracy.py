"""Recall on real scans: the default, a tuned classifier and a random forest.

python -m scripts.area_accuracy
"""

import timeit

import numpy as np
from skimage import feature, future
from sklearn.ensemble import RandomForestClassifier

import fastseg
from benchmarks.scans import other_scans, painted_scans, recalls
from fastseg.areas.presets import DEFAULT_SCALE
from scripts.fit_presets import fit
from scripts.pages import publish, table


def forest_features(image):
    return feature.multiscale_basic_features(image, sigma_min=1, sigma_max=16, channel_axis=-1)


def forest(images, references):
    """scikit-image's trainable segmenter, with the settings of its own example."""
    trees = RandomForestClassifier(50, max_depth=10, max_samples=0.05, n_jobs=-1, random_state=0)
    future.fit_segmenter(
        np.vstack(references), np.vstack(list(map(forest_features, images))), trees
    )
    return lambda image: future.predict_segmenter(forest_features(image), trees)


def tuned(images, references):
    return fastseg.tune_classifier(images, references).classifier.predict


def rated(labels, scans):
    each = recalls(labels, [reference for _, reference in scans])
    return [f"{recall:.2f}" for recall in (*each, np.mean(each))]


def main():
    painted, others = painted_scans(), list(other_scans().values())
    scans, header = painted + others, [*(area.name.title() for area in fastseg.Area), "Mean"]
    unseen = [
        fit(scans[:k] + scans[k + 1 :], DEFAULT_SCALE).predict(scans[k][0])
        for k in range(len(scans))
    ]
    rows = [
        [
            "The seven scans it was fitted to",
            *rated([fastseg.classify(image) for image, _ in scans], scans),
        ],
        ["Each scan, by a fit to the other six", *rated(unseen, scans)],
    ]
    publish("docs/areas.md", "recall", table(["Recall on", *header], rows))

    rows, lesson = [], list(zip(*painted, strict=True))
    for name, learn in (("`tune_classifier`", tuned), ("scikit-image's random forest", forest)):
        predict = learn(*lesson)
        calls = lambda learn=learn: learn(*lesson), lambda predict=predict: predict(lesson[0][0])
        times = [
            f"{1e3 * np.median(timeit.repeat(call, number=1, repeat=3)):.1f}" for call in calls
        ]
        rows.append([name, *rated([predict(image) for image, _ in others], others), *times])
    publish("docs/tuning.md", "forest", table(["", *header, "Fit, ms", "Label 1 MB, ms"], rows))


if __name__ == "__main__":
    main()
