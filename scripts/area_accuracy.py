"""Recall of the default classifier and of tuning, on real scans and on rendered prints.

python -m scripts.area_accuracy
"""

import contextlib
from unittest import mock

import numpy as np
from skimage import feature
from sklearn.ensemble import RandomForestClassifier

import fastseg
from benchmarks import rendered_prints
from benchmarks.scans import PAINTED, all_scans, card_of, enlarged, recalls
from fastseg.areas import features
from fastseg.areas.presets import PRESETS
from scripts import fit_network
from scripts.pages import publish, table

FACTORS, SEEDS = (1, 2, 3), range(1000, 1016)
HEADER = [*(area.name.title() for area in fastseg.Area), "Mean"]
FIXED_SCALE = fastseg.AreaClassifier(*PRESETS[2], 2)


@contextlib.contextmanager
def default_fitted_to(samples):
    """The default classifier as it would be. Tuning starts from it too, inside the block."""
    network = fit_network.fit(samples)
    with (
        mock.patch.object(features, "fitted_network", lambda: network),
        mock.patch.object(features, "_feature_planner", features._feature_planner.__wrapped__),
    ):
        yield fastseg.AreaClassifier(*PRESETS["auto"], "auto")


def measured(predict, scans):
    return recalls([predict(image) for image, *_ in scans], [scan[1] for scan in scans])


def cells(each):
    return [*(f"{recall:.2f}" for recall in each), f"{np.mean(each):.3f}"]


def on_scans(scans, samples):
    unseen = {}
    for card in set(map(card_of, scans)):
        with default_fitted_to([s for s in samples if card_of(s.scan) != card]) as unseen[card]:
            pass
    rows = []
    for factor in FACTORS:
        large = [enlarged(scan, factor) for scan in scans.values()]
        labels = [unseen[card_of(n)].predict(s[0]) for n, s in zip(scans, large, strict=True)]
        others = (np.mean(measured(f, large)) for f in (fastseg.classify, FIXED_SCALE.predict))
        left_out = cells(recalls(labels, [scan[1] for scan in large]))
        rows.append([factor, *left_out, *(f"{mean:.3f}" for mean in others)])
    header = ["Enlarged by", *HEADER, "Mean, as shipped", "Mean at `scale=2`"]
    publish("docs/validation.md", "recall", table(header, rows))


def on_rendered_prints():
    rows = []
    for period in rendered_prints.PERIODS:
        sheets = [rendered_prints.render(period, seed) for seed in SEEDS]
        fixed = np.mean(measured(FIXED_SCALE.predict, sheets))
        rows.append([period, *cells(measured(fastseg.classify, sheets)), f"{fixed:.3f}"])
    publish(
        "docs/validation.md",
        "rendered-prints",
        table(["Period", *HEADER, "Mean at `scale=2`"], rows),
    )


def forest(painted, others):
    """scikit-image's trainable segmenter, with the settings of its own example."""

    def strokes(image, labels):
        planes = feature.multiscale_basic_features(
            image, sigma_min=1, sigma_max=16, channel_axis=-1
        )
        return planes[labels > 0], labels[labels > 0]

    trees = RandomForestClassifier(50, max_depth=10, max_samples=0.05, random_state=0)
    trees.fit(*map(np.concatenate, zip(*(strokes(*scan) for scan in painted), strict=True)))
    return measured(trees.predict, [strokes(*enlarged(scan, 1)) for scan in others])


def tuned(scans):
    return fastseg.tune_classifier(*zip(*scans, strict=True)).classifier.predict


def on_tuning(scans, samples):
    painted = [scans[name] for name in PAINTED]
    others = [scan for name, scan in scans.items() if name not in PAINTED]
    rows = {"`tune_classifier`": measured(tuned(painted), others)}
    with default_fitted_to([s for s in samples if s.scan in ("", "demo", *PAINTED)]):
        rows["The same, from a default that never saw the five"] = measured(tuned(painted), others)
    rows["scikit-image's random forest"] = forest(painted, others)
    text = table(["", *HEADER], [[name, *cells(each)] for name, each in rows.items()])

    losses = []
    for name, scan in scans.items():
        rest = [other for n, other in scans.items() if card_of(n) != card_of(name)]
        before, after = (np.mean(measured(f, rest)) for f in (fastseg.classify, tuned([scan])))
        losses.append(before - after)
    worst = (
        f"Tuning on any one scan lowers the mean on the other cards by at most {max(losses):.3f}."
    )
    publish("docs/validation.md", "forest", f"{text}\n\n{worst}")


def main():
    scans, samples = all_scans(), fit_network.rendered_samples() + fit_network.scan_samples()
    on_scans(scans, samples)
    on_rendered_prints()
    on_tuning(scans, samples)


if __name__ == "__main__":
    main()
