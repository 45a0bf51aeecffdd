"""The default classifier and `Segmenter.predict`, hand-scheduled in Halide.

Like `halide_areas`, these label only the interior, keep to narrow integers where they can, roll
planar rows through bands, and have their settings compiled in.
"""

import functools

import halide as hl

from benchmarks.halide_areas import RING

X, Y, C = hl.Var("x"), hl.Var("y"), hl.Var("c")


def _planar(channels):
    image = hl.ImageParam(hl.UInt(8), 3)
    image.dim(0).set_bounds(0, channels).set_stride(1)
    image.dim(1).set_stride(channels)
    return image, _func(image[C, X, Y], planes=True)


def _func(value, planes=False):
    func = hl.Func()
    func[(X, Y, C) if planes else (X, Y)] = value
    return func


def _sum(terms):
    return functools.reduce(lambda a, b: a + b, terms)


def _compile(image, label, halo, stages, channels, rows):
    inner, out, band, row = _func(hl.u8(label)), hl.Func(), hl.Var(), hl.Var()
    out[X, Y] = inner[X + halo, Y + halo]
    out.split(Y, band, row, rows, hl.TailStrategy.GuardWithIf).vectorize(X, 32 if halo > 1 else 64)
    out.parallel(band)
    for stage in stages:
        stage.store_at(out, band).compute_at(out, row).vectorize(
            X, 64 if stage is stages[0] else 32
        )
        if halo > 1:
            stage.fold_storage(Y, 64)  # Halide would otherwise keep whole bands
        if stage.dimensions() == 3:
            stage.bound(C, 0, channels).reorder(C, X, Y).unroll(C)
    return out.compile_to_callable([image])


def wide_areas(model, channels, rows):
    """`run(image, out)` for a classifier of scale 2, where `out` lacks 16 pixels on each side."""
    image, planar = _planar(channels)
    near, weight = range(-2, 3), 3 // channels
    squares = _func(
        _sum(hl.i32(hl.u16(planar[X, Y, c]) * planar[X, Y, c]) for c in range(channels))
    )
    totals = [_sum(hl.i16(planar[X + dx, Y + dy, c]) for dy, dx in RING) for c in range(channels)]
    v8 = 8 * _sum(squares[X + dx, Y + dy] for dy, dx in RING) - _sum(hl.i32(t) * t for t in totals)
    steps = _func(hl.u16(hl.min(v8 * weight >> 7, 511)))
    grain_down = _func(_sum(steps[X, Y + d] for d in range(-3, 4)))
    down = _func(_sum(hl.u16(planar[X, Y + d, C]) for d in near), planes=True)
    mean = _func(hl.i16((_sum(down[X + d, Y, C] for d in near) + 12) // 25), planes=True)
    e8 = hl.i16(0)
    for c in range(channels):
        ring = [mean[X + 2 * dx, Y + 2 * dy, c] for dy, dx in RING]
        total, partial, low, high = _sum(ring), hl.i16(0), hl.i16(0), hl.i16(0)
        for level in ring[:7]:
            partial = partial + level * 8 - total
            low, high = hl.min(low, partial), hl.max(high, partial)
        e8 = e8 + high - low
    edge = _func(e8 * weight)
    five = _func(_sum(hl.min(edge[X, Y + d] >> 3, 128) for d in near))
    tall = _func(_sum(five[X, Y + 5 * d] for d in near))
    busy = hl.f32(_sum(tall[X + 4 * d, Y] for d in range(-3, 4))) * hl.f32(1 / 175)
    grain = hl.f32(_sum(grain_down[X + d, Y] for d in range(-3, 4))) * hl.f32(16 / 49)
    v, crowding = hl.min(grain, 800 + 20 * busy), hl.min(busy, 90)
    e = hl.max(hl.f32(edge[X, Y]) * hl.f32(1 / 8) - crowding * crowding * hl.f32(1 / 34), 0)

    def ramp(value, start, stop):
        return hl.clamp((value - hl.f32(start)) * hl.f32(1 / (stop - start)), 0, 1)

    a, b, h = ramp(v, *model.v[:2]), ramp(v, *model.v[2:]), ramp(e, *model.e)
    label = _least(-degree for degree in (1 - a, a * h, (a - b) * (1 - h), b * (1 - h)))
    stages = [planar, squares, steps, grain_down, down, mean, edge, five, tall]
    return _compile(image, label, 16, stages, channels, rows)


def _least(scores):
    scores = iter(scores)
    label, best = hl.u8(1), next(scores)
    for number, score in enumerate(scores, start=2):
        label, best = hl.select(score < best, hl.u8(number), label), hl.min(best, score)
    return label


def _middle(a, b, c):
    return hl.max(hl.min(a, b), hl.min(hl.max(a, b), c))


def segments(model):
    """`run(image, out)` for a default segmenter, where `out` lacks a pixel on each side."""
    image, planar = _planar(model.channels)
    own, levels, rises = [], [], []
    for c in range(model.channels):
        rows = [[planar[X + dx, Y + dy, c] for dx in (-1, 0, 1)] for dy in (-1, 0, 1)]
        lows, middles, highs = ([f(*row) for row in rows] for f in (hl.min, _middle, hl.max))
        own.append(rows[1][1])
        levels.append(_middle(hl.max(*lows), _middle(*middles), hl.min(*highs)))
        rises.append(hl.max(*highs) - levels[-1])
    detail = functools.reduce(hl.max, map(hl.absd, own, levels)) > min(int(model.detail_limit), 255)
    levels = [hl.f32(hl.select(detail, a, b)) for a, b in zip(own, levels, strict=True)]
    dmgl = hl.f32(hl.select(detail, hl.u8(0), functools.reduce(hl.max, rises)))
    scores = []
    for *centre, rise in model.centers.tolist():
        plain, pull = sum(g * g for g in centre) / len(centre), model.dmgl_weight**2 * rise
        score = hl.select(detail, hl.f32(plain), hl.f32(plain + pull * rise)) + dmgl * hl.f32(
            -2 * pull
        )
        scores.append(
            score
            + _sum(x * hl.f32(-2 * g / len(centre)) for x, g in zip(levels, centre, strict=True))
        )
    return _compile(image, _least(scores), 1, [planar] * (model.channels > 1), model.channels, 32)
