"""What lighting and focus explain of the difference between a frame and the golden image."""

import itertools
from typing import Any

import numpy as np

from fastseg.core.kernels.linear import solve
from fastseg.inspection.prints.kernels.residual import (
    BLACK,
    BLOCK,
    BLUR_ACROSS,
    BLUR_DOWN,
    GAIN,
    LANES,
    WHITE,
    bends,
)
from fastseg.jit.compiler import FLOAT, INT, helper, kernel, reads, writes
from fastseg.jit.tracing import Memory, Variable, count, sweep, traced
from fastseg.jit.vectors import Vec, constant, minimum, pair_products, where
from fastseg.locating.kernels.warp import UNIT

FIRST_ROW, ROW_STEP = 2, 4  # the rows that are surveyed
# A pixel's terms are 1, the golden level, its two bends and the level found.
TERMS = 5
FOUND, EXPECTED, BENT_DOWN, BENT_ACROSS, EXPECTED_CLIPPED, CLIPPED, SEEN = range(
    7
)  # a block's sums


@traced()
def _survey(
    aligned: Memory, golden: Memory, judged: Memory, blocks: Memory, products: Memory, band: Vec
) -> None:
    pairs = list(itertools.combinations_with_replacement(range(TERMS), 2))
    sums = [Variable(constant([0] * (LANES // 2), np.float32)) for _ in pairs]
    for x in sweep(0, aligned.shape[1], LANES):
        totals = [Variable(constant([0] * LANES, np.int16)) for _ in range(SEEN + 1)]
        for y in count(
            band * BLOCK + FIRST_ROW, minimum((band + 1) * BLOCK, aligned.shape[0]), ROW_STEP
        ):
            found, (level, *bent) = aligned[y, x], bends(golden, y, x)
            seen = (found >= 0) & (judged[y, x] != 0)
            clipped = seen & (found > WHITE - UNIT)
            used = seen & (~clipped | (level >= 254))  # clipping hides a gain
            terms = [used.to(np.int16), *(where(used, term, 0) for term in (level, *bent, found))]
            for running, (i, j) in zip(sums, pairs, strict=True):
                running.value += pair_products(terms[i], terms[j]).to(np.float32)
            own = [where(seen, term, 0) for term in (found, level, *bent)]
            own += [where(clipped, level, 0), clipped, seen]
            for running, term in zip(totals, own, strict=True):
                running.value += term.to(np.int16)
        for k, running in enumerate(totals):
            blocks[k, band, x.start >> 5] += running.value.to(np.int32).fold().to(np.float64)
    for running, (i, j) in zip(sums, pairs, strict=True):
        products[i, j] = products[j, i] = running.value.to(np.float64).fold()


@kernel(
    *(reads("int16", 3), reads("uint8", 3), reads("uint8", 2)),
    *(writes("float64", 4), writes("float64", 4), INT, INT),
)
def survey(
    aligned: Any, golden: Any, judged: Any, blocks: Any, products: Any, first: int, stop: int
) -> None:
    """Add up each block's sums, and for each row of blocks the products of every two terms."""
    for band in range(first, stop):
        for c in range(len(aligned)):
            _survey(aligned[c], golden[c], judged, blocks[c], products[band, c], band)


@helper
def _fit_light(down: Any, across: Any, weights: Any, found: Any, base: Any, light: Any) -> None:
    """The polynomial that, times `base`, comes nearest to `found` by weighted least squares."""
    m, n = down.shape[1], across.shape[1]
    system = np.zeros((m * n, m * n + 1))
    for y in range(len(down)):
        row = np.zeros((n, n + 1))
        for x in range(len(across)):
            for i in range(n):
                pull = weights[y, x] * base[y, x] * across[x, i]
                row[i, n] += pull * (found[y, x] - base[y, x])
                for j in range(n):
                    row[i, j] += pull * base[y, x] * across[x, j]
        for a in range(m):
            for i in range(n):
                system[a * n + i, m * n] += down[y, a] * row[i, n]
                for b in range(m):
                    for j in range(n):
                        system[a * n + i, b * n + j] += down[y, a] * down[y, b] * row[i, j]
    for i in range(m * n):
        system[i, i] += 30 * BLOCK**2 / ROW_STEP
    solve(system)
    for y in range(len(down)):
        for x in range(len(across)):
            value = 1.0
            for a in range(m):
                for i in range(n):
                    value += system[a * n + i, m * n] * down[y, a] * across[x, i]
            light[y, x] = value


@helper
def _block_levels(
    blocks: Any, terms: Any, light: Any, c: int, y: int, x: int
) -> tuple[float, float]:
    """The mean levels found and expected. Clipped pixels count as bright as the fit expects."""
    black, clipped = terms[c, BLACK], blocks[c, CLIPPED, y, x]
    hidden = blocks[c, EXPECTED_CLIPPED, y, x] * (1 - black / 255) + black * clipped
    hidden = max(hidden * terms[c, GAIN] * light[y, x] - 255 * clipped, 0.0)
    share = 1 / max(blocks[c, SEEN, y, x], 1.0)
    found = (blocks[c, FOUND, y, x] / UNIT + hidden) * share
    expected = blocks[c, EXPECTED, y, x] + terms[c, BLUR_DOWN] * blocks[c, BENT_DOWN, y, x]
    expected += terms[c, BLUR_ACROSS] * blocks[c, BENT_ACROSS, y, x]
    return found + 1, max(expected, 0.0) * share * (1 - black / 255) + black + 1


@kernel(
    *(reads("float64", 4), reads("float64", 2), reads("float64", 2), FLOAT),
    *(writes("float32", 2), writes("float64", 2)),
)
def fit_lighting(blocks: Any, down: Any, across: Any, most: float, light: Any, terms: Any) -> None:
    """Fit one smooth `light` of mean 1, within 1 ± `most`, and improve each channel's gain.

    `down` and `across` hold polynomials at the blocks. Flaws count for little.
    """
    channels, _, rows, columns = blocks.shape
    seen, grids = blocks[0, SEEN], np.ones((3, rows, columns))
    found, base, weights = grids[0], grids[1], grids[2]
    fitted = np.ones((rows, columns))
    for scale in (6.0, 2.0, 0.7, 0.5):  # grey levels
        for y in range(rows):
            for x in range(columns):
                found[y, x] = base[y, x] = 0
                for c in range(channels):
                    level, expected = _block_levels(blocks, terms, fitted, c, y, x)
                    found[y, x] += level / channels
                    base[y, x] += expected * terms[c, GAIN] / channels
                miss = (found[y, x] - base[y, x] * fitted[y, x]) / scale
                weights[y, x] = seen[y, x] / (1 + miss * miss)
        _fit_light(down, across, weights, found, base, fitted)
    for c in range(channels):
        for _ in range(2):
            above = below = 1e-9
            for y in range(rows):
                for x in range(columns):
                    level, expected = _block_levels(blocks, terms, fitted, c, y, x)
                    lit = expected * fitted[y, x]
                    miss = level - terms[c, GAIN] * lit
                    pull = weights[y, x] * lit / (1 + miss * miss)
                    above, below = above + pull * level, below + pull * lit
            terms[c, GAIN] = above / below
    mean, pixels = 1e-9, 1e-9
    for y in range(rows):
        for x in range(columns):
            mean, pixels = mean + fitted[y, x] * seen[y, x], pixels + seen[y, x]
    mean = max(mean / pixels, 0.1)
    for c in range(channels):
        terms[c, GAIN] *= mean
    for y in range(rows):
        for x in range(columns):
            light[y, x] = min(max(fitted[y, x] / mean, 1 - most), 1 + most)


@kernel(reads("float64", 3), FLOAT, writes("float64", 2))
def fit_terms(products: Any, most_black: float, terms: Any) -> None:
    """Each channel's first gain, its black level up to `most_black`, and its blur."""
    system = np.empty((TERMS - 1, TERMS))
    for c in range(len(terms)):
        for i in range(TERMS - 1):
            for j in range(TERMS):
                # The ridge settles what the print can't show, such as blur along parallel lines.
                system[i, j] = products[c, i, j] + (i == j) * (1 + (i > 1) * products[c, 0, 0])
        solve(system)
        offset, slope = system[0, TERMS - 1] / UNIT, max(system[1, TERMS - 1] / UNIT, 0.01)
        black = min(max(offset / max(slope + offset / 255, 0.01), 0.0), most_black)
        expected = products[c, 0, 1] * (1 - black / 255) + black * products[c, 0, 0]
        terms[c, GAIN], terms[c, BLACK] = (products[c, 0, 4] / UNIT + 1) / (expected + 1), black
        for k in (BLUR_DOWN, BLUR_ACROSS):
            terms[c, k] = system[k, TERMS - 1] / (UNIT * slope)
