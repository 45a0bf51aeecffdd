"""How often the class count and the optimum are found, and how well real cracks separate.

python -m scripts.clustering_accuracy [counts] [optima] [cracks]
"""

import sys

import numpy as np
from skimage.filters import threshold_multiotsu
from sklearn.cluster import KMeans

import fastseg
from benchmarks import levels
from benchmarks.scans import DATA
from scripts.pages import publish, table

SEED, SEEDS = 2027, 100
POINT_SETS = {"s1": 15, "s3": 15, "a1": 20, "unbalance": 8, "birch1": 100}
IMAGES = (
    "print/seattle.jpg",
    "print/carton_2.bmp",
    "blister/oblong_missing.png",
    "blister/round_5mp.png",
    "tile/Crack/exp2_num_3211.jpg",
    "bottle/test/good/001.png",
)


def counts():
    rows = []
    for name, options in (
        ("As generated", {}),
        *((light, {}) for light in levels.LIGHTS),
        ("64×64 pixels", {"size": 64}),
        ("Levels only 15 apart", {"min_gap": 15}),
    ):
        right = []
        for classes, _, _, sample in levels.suite(SEED, 10, **options):
            light = levels.LIGHTS.get(name)
            image = levels.shaded(sample.image, light) if light else sample.image
            right.append(
                [
                    fastseg.fit_segmenter(image, how).n_classes == classes
                    for how in ("auto", "entropy")
                ]
            )
        rows.append([name, *(f"{share:.1%}" for share in np.mean(right, axis=0))])
    publish("docs/validation.md", "counts", table(["480 images", '`"auto"`', '`"entropy"`'], rows))


def gaussian_set(classes, overlap, rng):
    centres = []
    while len(centres) < classes:
        centre = rng.random(2) * classes**0.5
        if all(np.hypot(*(centre - other)) > 0.6 for other in centres):
            centres.append(centre)
    return np.repeat(centres, 150, axis=0) + rng.normal(0, overlap, (150 * classes, 2))


def optima():
    def hits(fit):
        errors = np.array([fit(seed).sse for seed in range(SEEDS)])
        return errors <= errors.min() * 1.0001

    rng, groups = np.random.default_rng(SEED), {}
    for name, classes in POINT_SETS.items():
        points = np.loadtxt(DATA / "clustering" / f"{name}.data.gz")
        groups[name] = [hits(lambda seed, p=points, k=classes: fastseg.cluster(p, k, rng=seed))]
    sets = [
        (gaussian_set(classes, overlap, rng), classes)
        for classes in (15, 35, 50)
        for overlap in (0.12, 0.25)
    ]
    groups["Six Gaussian sets, 15 to 50 classes"] = [
        hits(lambda seed, s=s: fastseg.cluster(*s, rng=seed)) for s in sets
    ]
    images = [fastseg.read_image(DATA / name)[:900, :1400] for name in IMAGES]
    for kind, chosen in (
        ("Six grey", [np.atleast_3d(i)[..., 0] for i in images]),
        ("Three colour", [i for i in images if i.ndim == 3]),
    ):
        cases = [(image, classes) for image in chosen for classes in range(3, 9)]
        groups[f"{kind} real images, 3 to 8 classes"] = [
            hits(lambda seed, c=c: fastseg.fit_segmenter(*c, rng=seed)) for c in cases
        ]
    corners = [
        image[len(image) // 2 :, image.shape[1] // 2 :][:81, :79]
        for image in images
        if image.ndim == 3
    ]
    groups["Their middles, 79×81 pixels"] = [
        hits(lambda seed, c=(corner, classes): fastseg.fit_segmenter(*c, rng=seed))
        for corner in corners
        for classes in range(3, 9)
    ]
    rows = [
        [name, f"{np.mean(found):.1%}", f"{np.mean(found, axis=1).min():.0%}"]
        for name, found in groups.items()
    ]
    publish(
        "docs/validation.md",
        "optima",
        table(["Data", "Seeds within 0.01%", "In the worst case"], rows),
    )


def cracks():
    methods = {
        "`segment`": lambda image, k: fastseg.segment(image, k),
        "Multi-Otsu": lambda image, k: np.digitize(
            image, threshold_multiotsu(image, k), right=True
        ),
        "k-means on grey levels": lambda image, k: (
            KMeans(k, random_state=0).fit_predict(image.reshape(-1, 1)).reshape(image.shape)
        ),
    }
    paths, rows = sorted((DATA / "tile" / "Crack").glob("*.jpg")), []
    for name, classes in [("`segment`", "auto"), *((name, k) for k in (3, 5) for name in methods)]:
        figures = []
        for path in paths:
            image, crack = (
                np.atleast_3d(fastseg.read_image(p))[..., 0]
                for p in (path, path.with_suffix(".png"))
            )
            labels, crack = methods[name](image, classes), crack >= 128
            darkest = labels == min(np.unique(labels), key=lambda k: image[labels == k].mean())
            figures.append([darkest[crack].mean(), crack[darkest].mean(), darkest.mean()])
        rows.append([name, classes, *(f"{x:.1%}" for x in np.mean(figures, axis=0))])
    header = [
        "Method",
        "Classes",
        "Crack in the darkest class",
        "Of that class, crack",
        "Its share of the tile",
    ]
    publish("docs/validation.md", "tiles", table(header, rows))


if __name__ == "__main__":
    for trial in (counts, optima, cracks):
        if trial.__name__ in sys.argv or len(sys.argv) == 1:
            trial()
