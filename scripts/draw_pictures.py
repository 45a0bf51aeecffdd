"""Draw the pictures of the README and the guides.

python -m scripts.draw_pictures
"""

import numpy as np
from PIL import Image

import fastseg
from benchmarks import levels, packs
from fastseg.display import samples
from scripts.pages import ROOT


def save(name, *pictures, zoom=1):
    height = min(map(len, pictures))
    padded = [
        np.pad(
            np.atleast_3d(p)[:height] * np.ones(3, np.uint8),
            ((0, 0), (0, 8), (0, 0)),
            constant_values=255,
        )
        for p in pictures
    ]
    picture = Image.fromarray(np.hstack(padded)[:, :-8].repeat(zoom, 0).repeat(zoom, 1))
    picture.save(ROOT / "docs" / "pictures" / name, quality=88, subsampling=0)


def part_pictures(good, *flawed):
    inspector = fastseg.fit_part_inspector(good)
    return inspector.draw(good), *(
        fastseg.overlay(image, inspector.inspect(image)) for image in flawed
    )


def caught(fit, photograph, seed=9, height=330):
    """A flawed product's overlay, from an inspector taught on five goods."""
    flawed = photograph(seed, True)
    report = fit(photograph(k) for k in range(5)).inspect(flawed)
    picture = Image.fromarray(fastseg.overlay(flawed, report))
    size = round(picture.width * height / picture.height), height
    return np.asarray(picture.resize(size, Image.Resampling.LANCZOS))


def main():
    fits = fastseg.fit_print_inspector, fastseg.fit_part_inspector, fastseg.fit_surface_inspector
    save("inspectors.jpg", *map(caught, fits, samples.PRODUCTS.values()))

    sheet, rng = samples.printed_sheet(), np.random.default_rng(3)
    goods = [samples.photograph(sheet, seed) for seed in range(5)]
    flawed = samples.photograph(samples.with_flaws(sheet), 5)
    report = fastseg.fit_print_inspector(goods).inspect(flawed)
    save(
        "print.jpg",
        goods[0],
        fastseg.overlay(goods[0], fastseg.classify(goods[0])),
        fastseg.overlay(flawed, report),
    )

    centres = (np.argwhere(np.ones((4, 2))) - (1.5, 0.5)) * (50, 86)
    item = packs.Product(
        (330, 270), centres, 18, 15, np.array([(190, 45, 50), (230, 200, 70)]), 125, 70, 25, False
    )
    shots = (
        packs.shoot(item, rng, flaw, steady=not flaw).image
        for flaw in (None, "missing", "damaged", "stained")
    )
    save("blister.jpg", *part_pictures(*shots))
    discs = (
        levels.cracked_disc(width, seed=width).image.repeat(3, 0).repeat(3, 1) for width in (0, 1)
    )
    save("disc.jpg", *part_pictures(*discs))


if __name__ == "__main__":
    main()
