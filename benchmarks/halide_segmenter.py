"""`Segmenter.predict`, hand-scheduled in Halide.

It labels only the interior, has its centres compiled in, and scores in integers with the label in
the low bits of a minimum.
"""

import functools
import operator

import halide as hl
import numpy as np

X, Y, C = hl.Var("x"), hl.Var("y"), hl.Var("c")


def _middle(a, b, c):
    return hl.max(hl.min(a, b), hl.min(hl.max(a, b), c))


def _whole_scores(model, bits):
    """Each centre's int16 factors, and its constants without DMGL and with it."""
    weights = np.array([1 / model.channels] * model.channels + [model.dmgl_weight**2])
    factors = -2 * weights * model.centers
    factors -= factors.mean(axis=0)
    scale = (32_000 >> bits) / np.abs(factors).max()
    whole = np.rint(factors * scale)
    terms = scale * weights * model.centers**2 + (scale * factors - whole) * model.centers
    constants = np.rint([terms[:, :-1].sum(axis=1), terms.sum(axis=1)]).T
    labels = np.arange(1, model.n_classes + 1)[:, None]
    return (whole.astype(int) << bits).tolist(), ((constants.astype(int) << bits) + labels).tolist()


def build(model, rows=32):
    """`run(image, out)` for a default segmenter, where `out` lacks a pixel on each side."""
    image, planar = hl.ImageParam(hl.UInt(8), 3), hl.Func()
    image.dim(0).set_bounds(0, model.channels).set_stride(1)
    image.dim(1).set_stride(model.channels)
    planar[X, Y, C] = image[C, X, Y]
    own, levels, rises = [], [], []
    for c in range(model.channels):
        window = [[planar[X + dx, Y + dy, c] for dx in range(3)] for dy in range(3)]
        lows, middles, highs = ([f(*row) for row in window] for f in (hl.min, _middle, hl.max))
        own.append(window[1][1])
        levels.append(_middle(hl.max(*lows), _middle(*middles), hl.min(*highs)))
        rises.append(hl.max(*highs) - levels[-1])
    gap, limit = functools.reduce(hl.max, map(hl.absd, own, levels)), int(model.detail_limit)
    detail = gap > min(limit, 255)
    kept = hl.Func()
    kept[X, Y] = (
        *(hl.select(detail, a, b) for a, b in zip(own, levels, strict=True)),
        hl.select(detail, hl.u8(0), functools.reduce(hl.max, rises)),
        gap,
    )

    *features, gap = (kept[X, Y][k] for k in range(model.channels + 2))
    bits, scores = model.n_classes.bit_length(), []
    for factors, (plain, full) in zip(*_whole_scores(model, bits), strict=True):
        terms = [
            hl.i32(hl.i16(feature)) * hl.i32(hl.i16(factor))
            for feature, factor in zip(features, factors, strict=True)
        ]
        pairs = map(operator.add, terms[::2], terms[1::2])
        scores.append(sum(pairs, hl.select(gap > min(limit, 255), plain, full)))
    out, band, row = hl.Func(), hl.Var(), hl.Var()
    out[X, Y] = hl.u8(functools.reduce(hl.min, scores)) & hl.u8(2**bits - 1)

    out.split(Y, band, row, rows, hl.TailStrategy.GuardWithIf).vectorize(X, 64).parallel(band)
    kept.compute_at(out, row).vectorize(X, 64)
    if model.channels > 1:
        planar.store_at(out, band).compute_at(out, row).vectorize(X, 64)
        planar.bound(C, 0, model.channels).reorder(C, X, Y).unroll(C)
    return out.compile_to_callable([image])
