"""Yardstick for `classify`: the features of `scale="auto"` and the rules, hand-scheduled in Halide.

It keeps to bytes, uses the processor's byte dot product, fuses the full-size stages into strips and
runs each stage in parallel. Clamping columns would break its vectors, so the image has `MARGIN`
more columns on each side than the labels.
"""

import functools

import halide as hl
import numpy as np

from benchmarks.halide_areas import label, memberships
from fastseg.areas.kernels.scores import FINE_UNITS, UNITS
from fastseg.areas.network import fitted_network

MARGIN = 256  # a multiple of 16; only the columns within reach are computed
X, Y, C, K = (hl.Var(name) for name in "xyck")


def _average(a, b):
    narrow = hl.max(a, b).type()
    wide = hl.UInt(2 * narrow.bits())
    return hl.cast(narrow, (hl.cast(wide, a) + hl.cast(wide, b) + 1) >> 1)


def _least(*terms):
    return functools.reduce(hl.min, terms)


def _most(*terms):
    return functools.reduce(hl.max, terms)


def _binomial(a, b, c, d):
    return _average(_average(_average(a, d), _average(b, c)), _average(b, c))


def _plus(a, b):
    return hl.saturating_cast(hl.UInt(8), hl.u16(a) + b)


def _compressed(x):
    multiples = [x]
    for _ in range(4):
        multiples.append(_plus(multiples[-1], hl.u16(multiples[-1])))
    lines = multiples[4], _plus(multiples[2], 48), _plus(x, 112), (x >> 2) + 190
    return _least(*lines)


def _range(values):
    return _most(*values) - _least(*values)


class _Stack:
    """Planes at one level. A call reads one, with rows clamped to the image."""

    def __init__(self, image, level, value, planes=None, stored=True):
        listed = isinstance(value, list)
        self.image, self.level, self.planes = image, level, len(value) if listed else planes
        self.func = hl.Func()
        self.func[X, Y, C] = (
            hl.mux(C, value) if listed and len(value) > 1 else value[0] if listed else value
        )
        self.strip, self.vector = hl.Var(), hl.Var()
        if stored:
            self.func.compute_root().align_storage(X, 64).bound(C, 0, self.planes)
            self.func.split(Y, self.strip, Y, 32 >> level // 2, hl.TailStrategy.GuardWithIf)
            self.func.split(
                X, X, self.vector, 64 // self.func.type().bytes(), hl.TailStrategy.RoundUp
            )
            self.func.vectorize(self.vector).parallel(self.strip)
            if listed:
                self.func.reorder(self.vector, C, X, Y, self.strip).unroll(C)
            else:
                self.func.reorder(self.vector, X, C, Y, self.strip)

    def __call__(self, x=X, y=Y, c=C):
        return self.func[x, hl.clamp(y, 0, (self.image.dim(2).extent() - 1) >> self.level), c]

    def then(self, step, value, planes=None, stored=True):
        return _Stack(self.image, self.level + step, value, planes or self.planes, stored)

    def shrunk(self, combine, c, offsets=(-1, 0, 1, 2)):
        return combine(
            *(combine(*(self(2 * X + i, 2 * Y + j, c) for j in offsets)) for i in offsets)
        )

    def pooled(self, combine, c):
        return self.shrunk(combine, c, (0, 1))

    def halved(self):
        """In two passes, of which the first is kept for a row."""
        down = hl.Func()
        down[X, Y, C] = _binomial(*(self(X, 2 * Y + j) for j in (-1, 0, 1, 2)))
        half = self.then(1, _binomial(*(down[2 * X + i, Y, C] for i in (-1, 0, 1, 2))))
        down.compute_at(half.func, C).vectorize(X, 64, hl.TailStrategy.ShiftInwards)
        return half

    def blurred(self):
        def weigh(a, b, c):
            return _average(_average(a, c), b)

        return self.then(
            0, weigh(*(weigh(*(self(X + i, Y + j) for j in (-1, 0, 1))) for i in (-1, 0, 1)))
        )

    def doubled(self, c):
        def between(near, far):
            return _average(near, _average(near, far))

        left, right = (
            between(self(x, Y // 2, c), self(x, Y // 2 + Y % 2 * 2 - 1, c))
            for x in ((X - 1) // 2, (X + 1) // 2)
        )
        return hl.select(X % 2 == 0, between(right, left), between(left, right))

    def around(self, c):
        return [self(X + i, Y + j, c) for j in (-1, 0, 1) for i in (-1, 0, 1)]

    def contrast(self, combine=_most):
        return _compressed(combine(*(_range(self.around(c)) for c in range(self.planes))))

    def detail(self):
        def least_change(around):
            changes = [hl.absd(value, around[4]) for value in around]
            return _least(*(hl.max(changes[k], changes[8 - k]) for k in range(4)))

        return _compressed(_most(*(least_change(self.around(c)) for c in range(self.planes))))


def _measures(image, channels):
    """The slope, and the stacks of measures at levels 2, 3 and 4."""
    planar = [_Stack(image, 0, image[C, X + MARGIN, Y], channels, stored=False) for _ in range(2)]
    levels = [planar[0]]
    for _ in range(4):
        levels.append(levels[-1].halved())
    crosses = ([planar[1].around(c)[k] for k in (1, 3, 4, 5, 7)] for c in range(channels))
    slope = planar[1].then(0, [_compressed(_most(*map(_range, crosses)))])
    if channels > 1:
        for source, user in zip(planar, (levels[1], slope), strict=True):
            source.func.compute_at(user.func, user.strip).reorder(C, X, Y).bound(C, 0, channels)
            source.func.unroll(C).vectorize(X, 64, hl.TailStrategy.ShiftInwards)

    ends = 0, channels - 1, channels // 2
    first, last, middle = (levels[1](c=c) for c in ends)
    grey = _average(_average(first, last), middle)
    least, most = slope.pooled(_least, 0), slope.pooled(_most, 0)
    pairs = slope.then(1, [slope.pooled(_average, 0), levels[1].contrast(), least, most, grey])
    grounds = {2: pairs.then(1, [pairs.pooled(_most, 4), pairs.pooled(_least, 4)])}
    for k in (2, 3):
        ground = grounds[k]
        grounds[k + 1] = ground.then(1, [ground.pooled(_most, 0), ground.pooled(_least, 1)])
    colours = levels[3].then(0, [hl.absd(levels[3](c=c), levels[3](c=ends[2])) for c in ends[:2]])

    planes = [pairs.pooled(_average, c) for c in (0, 1)] + [
        levels[2].contrast(),
        levels[2].detail(),
    ]
    planes += [pairs.pooled(_least, 1), pairs.pooled(_least, 2), pairs.pooled(_most, 3)]
    cells = pairs.then(1, planes)
    planes = [levels[3].contrast(), levels[3].detail(), colours.contrast()]
    planes += [grounds[3].contrast(_least), _compressed(grounds[3](c=0))]
    planes += [cells.shrunk(f, c) for f, n in ((_least, 3), (_most, 2)) for c in range(n)]
    near = [cells.halved(), cells.then(1, planes)]
    far = [stack.halved() for stack in near]
    planes = [levels[4].contrast(), levels[4].detail(), levels[4].blurred().detail()]
    planes += [grounds[4].contrast(_least), near[1].shrunk(_most, 0)]
    far.append(levels[4].then(0, planes + [_range(far[0].around(c)) for c in (1, 2)]))
    return slope, [cells], near, far + [stack.blurred().blurred() for stack in far]


def _sums(stacks, weights, starts, rest):
    """Each unit's weighted sum of a level's measures, plus `rest`."""
    values = [stack(c=c) for stack in stacks for c in range(stack.planes)]
    values += values[: -len(values) % 4]
    table = np.pad(weights, ((0, 0), (0, len(values) - weights.shape[1]))).astype(np.int8)
    table, starts = hl.Buffer(table).copy(), hl.Buffer(starts.astype(np.int32)).copy()
    quads, total, r = hl.Func(), hl.Func(), hl.RDom([(0, 4), (0, len(values) // 4)])
    quads[K, X, Y, C] = hl.mux(4 * C + K, values)
    total[X, Y, C] = starts[C]
    total[X, Y, C] += hl.i32(quads[r.x, X, Y, r.y]) * hl.i32(table[4 * r.y + r.x, C])
    sums = stacks[0].then(0, hl.u16(total[X, Y, C] >> 4) + rest, len(weights))
    quads.compute_at(sums.func, Y).unroll(K).unroll(C).vectorize(X, 64, hl.TailStrategy.RoundUp)
    total.compute_at(sums.func, X).vectorize(X)
    total.update().reorder(r.x, X, r.y).atomic().vectorize(r.x).vectorize(X).unroll(r.y)
    return sums


def _scores(sums, units, scores, network):
    thresholds = hl.Buffer(network.thresholds.astype(np.uint16)).copy()
    outputs = hl.Buffer(network.outputs.astype(np.int16)).copy()
    total, r = hl.Func(), hl.RDom([(units.start, len(units))])
    excess = hl.i16(hl.max(sums.func[X, Y, r.x], thresholds[r.x]) - thresholds[r.x])
    total[X, Y, C] = hl.mux(C, [hl.i16(int(network.offsets[k])) for k in scores] + [hl.i16(0)])
    total[X, Y, C] += hl.i16(hl.i32(excess) * hl.i32(outputs[C + scores[0], r.x]) >> 16)
    result = sums.then(
        0, [hl.saturating_cast(hl.UInt(8), total[X, Y, k]) for k in range(len(scores))]
    )
    total.compute_at(result.func, X).unroll(C).vectorize(X)
    total.update().reorder(X, C, r.x).unroll(C).vectorize(X)
    return result


def build(model, channels):
    """`run(image, out)` for a classifier of scale "auto". `out` lacks `MARGIN` columns a side."""
    image, network = hl.ImageParam(hl.UInt(8), 3), fitted_network()
    image.dim(0).set_bounds(0, channels).set_stride(1)
    image.dim(1).set_stride(channels)
    slope, cells, near, far = _measures(image, channels)
    cuts = np.cumsum([sum(stack.planes for stack in stacks) for stacks in (cells, near)])
    fine, middle, coarse = np.split(network.weights, cuts, axis=1)
    far_sums = _sums(far, coarse, network.starts, 0)
    near_sums = _sums(near, middle, np.zeros(UNITS), far_sums.doubled(C))
    cell_sums = _sums(cells, fine[:FINE_UNITS], np.zeros(UNITS), near_sums.doubled(C))
    picture = _scores(near_sums, range(FINE_UNITS, UNITS), [3], network)
    scores = _scores(cell_sums, range(FINE_UNITS), [0, 1, 2], network)
    cell_sums.func.compute_at(scores.func, Y).serial(cell_sums.strip)
    picture_cells = picture.then(-1, picture.doubled(C))
    half = scores.then(-1, [*(scores.doubled(k) for k in range(3)), picture_cells.doubled(0)])
    full = half.then(-1, half.doubled(C))

    grain, outline, allowance, picture = (full.func[X, Y, k] for k in range(4))
    steep = hl.saturating_cast(hl.UInt(8), hl.i16(slope.func[X, Y, 0]) + 128 - hl.i16(allowance))
    e = hl.max(outline, steep)
    v = hl.select(
        (grain > hl.u8(64)) & (picture > hl.u8(192)),
        picture,
        hl.min(grain, hl.max(picture, hl.u8(128))),
    )
    features = full.then(0, [hl.max(v, hl.max(e, hl.u8(64)) - 64), e])
    out, strip = hl.Func(), hl.Var()
    out[X, Y] = label(memberships(*(features.func[X, Y, k] for k in (0, 1)), model.v, model.e))
    out.split(Y, strip, Y, 32, hl.TailStrategy.GuardWithIf).parallel(strip).vectorize(X, 32)
    out.output_buffer().dim(0).set_min(0)
    out.output_buffer().dim(1).set_min(0)
    for stack in (near_sums, cell_sums, picture_cells, scores, half, full):
        stack.func.align_bounds(X, 2)
    for stack, level in ((features, Y), (full, Y), (half, strip)):
        stack.func.compute_at(out, level).serial(stack.strip)
    return out.compile_to_callable([image])
