"""The vector layer: what it computes, and what it refuses to compile."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_equal

from fastseg.jit import tracing as t
from fastseg.jit import vectors as v
from fastseg.jit.compiler import INT, reads, writes
from fastseg.jit.tracing import Span, Variable, count, index, when
from tests.support import noise

X = Span(0, 16)


def compiled(body, source_type, out_type, *result):
    step = t.traced(*result)(body)
    return numba.njit((source_type, out_type))(lambda source, out: step(source, out))


def total_in_a_plain_name(a, out):
    total = a[0]
    for i in count(1, 9):
        total = total + a[i]
    out[0] = total


def running_total_from_a_number(a, out):
    total = 0
    for x in t.sweep(0, 64, 16):
        total += a[x]
        out[x] = total


def total_in_a_list(a, out):
    totals = [a[0]]
    for i in count(1, 9):
        totals[0] += a[i]
    out[0] = totals[0]


def value_from_a_branch(a, out):
    value = a[0]
    with when(a[1] > 0):
        value = a[2]
    out[0] = value


def row_from_a_loop(a, out):
    for i in count(0, 9):
        rest = a.flat(np.uint8, 9, i)
    out[0] = rest[0]


def variable_of_another_dtype(a, out):
    Variable(v.constant(0, np.int8)).value = a[0]


def branch_on_lanes(a, out):
    with when(a[X] > 0):
        out[0] = 1


MISTAKES = {
    "can't hold 0.5": lambda a, out: a[X] * 0.5,
    "can't hold 300": lambda a, out: a[X] > 300,
    "can't hold -1": lambda a, out: out.__setitem__(X, -1),
    "can't hold 1e": lambda a, out: a[X].to(np.float32) * 1e300,
    "can't hold 256": lambda a, out: v.where(a[X] > 0, a[X], [256] * 16),
    "`total` changes": total_in_a_plain_name,
    "from round to round": running_total_from_a_number,
    "used after it": total_in_a_list,
    "made inside": value_from_a_branch,
    "keep it in a Variable": row_from_a_loop,
    "int8 is needed, not uint8": variable_of_another_dtype,
    "uint8 is needed, not int8": lambda a, out: out.__setitem__(X, a[X].view(np.int8)),
    "read-only": lambda a, out: a.__setitem__(X, 0),
    "declare it with `writes`": lambda a, out: a.flat(np.int32, 4).store_clipped(index(0), a[X]),
    "shifted by 8": lambda a, out: a[X] << 8,
    "bool has no add": lambda a, out: (a[X] > 0) + (a[X] > 1),
    "uint8 has no fdiv": lambda a, out: a[X] / 2,
    "share one dtype": lambda a, out: a[X] + a[X].to(np.int16),
    "16 lanes meets one of 32": lambda a, out: a[X] + a[Span(0, 32)],
    "don't reach": lambda a, out: a[X].pick(range(32)),
    "no lane 16": lambda a, out: a[X].lane(16),
    "16-bit integers": lambda a, out: a[X].high_product(3),
    "int16 is needed": lambda a, out: v.pair_products(a[X], a[X]),
    "from the end": lambda a, out: a[-1],
    "2 indices": lambda a, out: a[0, 1],
    "use gather": lambda a, out: a[a[X]],
    "one comparison": branch_on_lanes,
    "positive step": lambda a, out: count(9, 0, -1),
    "declared to return": lambda a, out: a[0],
    "unknown while compiling": lambda a, out: bool(a[0] > 0),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_refused_while_compiling(message):
    with pytest.raises(TypeError, match=message):
        compiled(MISTAKES[message], reads("uint8"), writes("uint8"))


@pytest.mark.parametrize(("layout", "key"), [("A", (0, X)), ("F", (0, X)), ("C", (X, 0))])
def test_a_span_across_gaps_is_refused(layout, key):
    with pytest.raises(TypeError, match="without gaps"):
        compiled(lambda a, out: a[key], reads("uint8", 2, layout), writes("uint8"))


def test_adjacent_checks_the_strides_when_it_runs():
    def copy(a, out):
        out[X] = a.adjacent()[1, X]

    run = compiled(copy, reads("uint8", 2, "A"), writes("uint8"))
    run((source := noise(2, 40))[:, 3:], out := np.empty(16, np.uint8))
    assert_equal(out, source[1, 3:19])
    with pytest.raises(ValueError, match="no gaps"):
        run(source[:, ::2], out)


def test_loops_branches_and_variables():
    def bright_total(a, out):
        total = Variable(index(0))
        for x in t.sweep(0, a.shape[0], 16):
            level = a[x]
            level = level >> 1  # assigned before it is read, so no round needs the last
            out.store_clipped(x.start, level > 50)
            for lane in t.true_lanes(level > 50):
                with when(lane != 3):
                    total.value += a[x.start + lane].to(np.int64)
        return total.value

    source, out = noise(64), np.zeros(64, bool)
    total = compiled(bright_total, reads("uint8"), writes("bool"), INT)(source, out[:59])
    assert total == source[(source > 101) & (np.arange(64) % 16 != 3)].sum()
    assert_equal(out, (source > 101) & (np.arange(64) < 59))


def _dot(a, b, size):
    return (a.astype(np.int32) * b).reshape(-1, size).sum(1)


def _quads(a, b):
    return v.add_quad_products(v.constant([7] * (a.lanes // 4), np.int32), a, b.view(np.int8))


def _nan_if_odd(a):
    return v.where(a & 1 == 1, np.nan, a.to(np.float32))


FORMULAS = [
    (lambda a, b: a - b, lambda a, b: a - b),
    (lambda a, b: abs(a), lambda a, b: a),
    (lambda a, b: a.view(np.int8) >> 2, lambda a, b: a.view(np.int8) >> 2),
    (lambda a, b: a.view(np.int8).to(np.int32) // 7, lambda a, b: np.trunc(a.view(np.int8) / 7)),
    (lambda a, b: v.clip(a, 9, b), lambda a, b: np.minimum(np.maximum(a, 9), b)),
    (lambda a, b: (a & 6).to(bool), lambda a, b: a & 6 > 0),
    (lambda a, b: (a.to(np.float32) + 0.5).to(np.uint8), lambda a, b: a),
    (lambda a, b: _nan_if_odd(a) != _nan_if_odd(a), lambda a, b: a & 1),
    (lambda a, b: a.to(np.int32).fold(), lambda a, b: [a.sum()]),
    (lambda a, b: v.interleave([a, b]), lambda a, b: np.c_[a, b].ravel()),
    (lambda a, b: v.weave([a, b, a])[1], lambda a, b: np.c_[a, b, a].reshape(3, -1)[1]),
    (lambda a, b: v.joined(v.weave([a, b] * 2)[2:]), lambda a, b: np.c_[a, b, a, b][len(a) // 2 :]),
    (lambda a, b: v.average(a, b), lambda a, b: (a.astype(int) + b + 1) // 2),
    (lambda a, b: (a > b).packed(), lambda a, b: np.packbits(a > b, bitorder="little")),
    (lambda a, b: (a > b).packed().unpacked(), lambda a, b: a > b),
    (
        lambda a, b: (a.to(np.int16) * -99).high_product(b.to(np.int16) * 127),
        lambda a, b: a.astype(int) * -99 * b * 127 >> 16,
    ),
    (lambda a, b: v.pair_products(a.to(np.int16), b.to(np.int16)), lambda a, b: _dot(a, b, 2)),
    (_quads, lambda a, b: 7 + _dot(a, b.view(np.int8), 4)),
]


@pytest.mark.parametrize("lanes", [8, v.REGISTER_BYTES])
def test_formulas_match_numpy(lanes):
    def evaluate(source, out):
        a, b = (source[row, Span(0, lanes)] for row in (0, 1))
        for row, (formula, _) in enumerate(FORMULAS):
            result = formula(a, b).to(np.int32)
            out[row, Span(0, result.lanes)] = result

    source, out = noise(2, lanes), np.zeros((len(FORMULAS), 2 * lanes), np.int32)
    source[:, :4] = [[255], [128]]
    compiled(evaluate, reads("uint8", 2), writes("int32", 2))(source, out)
    for row, (_, oracle) in zip(out, FORMULAS, strict=True):
        assert_equal(row[: len(expected := np.ravel(oracle(*source)))], expected)


def test_every_byte_is_widened_exactly_at_every_shift():
    lanes = v.REGISTER_BYTES

    def widen(source, out):
        for x in t.sweep(0, 256, lanes):
            for shift in range(8):
                out[shift, x] = v.widened(source[x], source[x], range(lanes), shift)

    out = np.zeros((8, 256), np.uint16)
    compiled(widen, reads("uint8"), writes("uint16", 2))(np.arange(256, dtype=np.uint8), out)
    assert_equal(out, np.arange(256) << np.arange(8)[:, None])
