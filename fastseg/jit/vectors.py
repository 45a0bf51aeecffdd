"""Numbers and vectors whose operators emit LLVM instructions.

Numba widens small integers to 64 bits, which wastes most of a vector register. A `Vec` keeps its
dtype until told otherwise, and wraps around on overflow. These are generic LLVM vectors, so
the same source compiles for AVX-512, AVX2 and NEON. What can't mean what it says is refused with a
TypeError while the kernel compiles.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from llvmlite import ir

from fastseg.jit.internals import CPU_FEATURES, get_or_insert_function

REGISTER_BYTES = 64 if "+avx512bw" in CPU_FEATURES else 32 if "+avx2" in CPU_FEATURES else 16
PERMUTES_BYTES = "+avx512vbmi" in CPU_FEATURES  # any byte of two registers, in one instruction
_DOTS_BYTES = ("+avx512vnni" if REGISTER_BYTES == 64 else "+avxvnni") in CPU_FEATURES
# LLVM finds these 16-bit multiplications by itself, but not once it has hoisted their widening
# from a loop.
_PRODUCTS = {
    64: {"pair": "avx512.pmaddw.d.512", "i": "avx512.pmulh.w.512", "u": "avx512.pmulhu.w.512"},
    32: {"pair": "avx2.pmadd.wd", "i": "avx2.pmulh.w", "u": "avx2.pmulhu.w"},
}.get(REGISTER_BYTES)


class Trace:
    """The function being emitted. Numba's compiler lock makes one shared slot safe."""

    context: Any = None
    builder: Any = None
    closed: ClassVar[set[Any]] = set()  # the blocks of the loops and branches that have ended


def in_scope(value: Any) -> Any:
    """An LLVM value, checked to exist on every path that reaches this point."""
    if getattr(value, "parent", None) in Trace.closed:
        raise TypeError(
            "a value made inside a run-time loop or branch is used after it: keep it in a Variable"
        )
    return value


def llvm_type(dtype: Any, lanes: int = 1) -> Any:
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        scalar = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    else:
        scalar = ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)
    return scalar if lanes == 1 else ir.VectorType(scalar, lanes)


def call(name: str, result: Any, *values: Any) -> Any:
    """Call an LLVM intrinsic."""
    signature = ir.FunctionType(result, [value.type for value in values])
    function = get_or_insert_function(Trace.builder.module, signature, name)
    return Trace.builder.call(function, values)


def _arithmetic(signed: str, unsigned: str, real: str = "", swap: bool = False) -> Any:
    def operator(self: "Vec", other: Any) -> "Vec":
        a, b = _match(other, self) if swap else _match(self, other)
        logical = unsigned if unsigned in ("and_", "or_", "xor") else ""
        name = {"i": signed, "u": unsigned, "f": real, "b": logical}[a.dtype.kind]
        if not name:
            raise TypeError(f"{a.dtype} has no {signed or real}: convert it with .to(dtype)")
        shifts = name in ("shl", "ashr", "lshr") and not isinstance(other, Vec)
        if shifts and not 0 <= np.min(other) <= np.max(other) < 8 * a.dtype.itemsize:
            raise TypeError(f"{a.dtype} can't be shifted by {other} bits")
        return Vec(getattr(Trace.builder, name)(a.value, b.value), a.dtype)

    return operator


def _comparison(symbol: str) -> Any:
    def operator(self: "Vec", other: Any) -> "Vec":
        a, b = _match(self, other)
        real = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"  # NaN differs from all
        name = {"i": "icmp_signed", "f": real}.get(a.dtype.kind, "icmp_unsigned")
        return Vec(getattr(Trace.builder, name)(symbol, a.value, b.value), bool)

    return operator


class Vec:
    """One or more lanes of one dtype. Scalars broadcast; `//` and `%` truncate, as in C."""

    def __init__(self, value: Any, dtype: Any) -> None:
        self._value, self.dtype = value, np.dtype(dtype)
        self.lanes: int = value.type.count if isinstance(value.type, ir.VectorType) else 1

    @property
    def value(self) -> Any:
        return in_scope(self._value)

    __add__ = __radd__ = _arithmetic("add", "add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "mul", "fmul")
    __sub__, __rsub__ = (_arithmetic("sub", "sub", "fsub", swap) for swap in (False, True))
    __truediv__, __rtruediv__ = (_arithmetic("", "", "fdiv", swap) for swap in (False, True))
    __floordiv__, __mod__ = _arithmetic("sdiv", "udiv"), _arithmetic("srem", "urem")
    __lshift__, __rshift__ = _arithmetic("shl", "shl"), _arithmetic("ashr", "lshr")
    __and__, __or__ = _arithmetic("and_", "and_"), _arithmetic("or_", "or_")
    __xor__ = _arithmetic("xor", "xor")
    __lt__, __le__, __gt__, __ge__ = (_comparison(symbol) for symbol in ("<", "<=", ">", ">="))
    __eq__, __ne__ = _comparison("=="), _comparison("!=")

    def __bool__(self) -> bool:
        raise TypeError("a traced value is unknown while compiling: use `when` or `where`")

    def __invert__(self) -> "Vec":
        return Vec(Trace.builder.not_(self.value), self.dtype)

    def __neg__(self) -> "Vec":
        return 0 - self

    def __abs__(self) -> "Vec":
        if self.dtype.kind in "bu":
            return self
        return self.intrinsic("fabs") if self.dtype.kind == "f" else maximum(self, -self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> "Vec":
        """Lets one formula serve NumPy arrays, Numba scalars and vectors."""
        functions: dict[str, Callable[..., Vec]] = {"minimum": minimum, "maximum": maximum}
        return functions[ufunc.__name__](*inputs)

    def intrinsic(self, name: str, *others: Any) -> "Vec":
        """Apply `llvm.<name>`, lane by lane."""
        operands = _match(self, *others)
        first = operands[0]
        suffix = f"{'f' if self.dtype.kind == 'f' else 'i'}{8 * self.dtype.itemsize}"
        suffix = f"v{first.lanes}{suffix}" if first.lanes > 1 else suffix
        values = (operand.value for operand in operands)
        return Vec(call(f"llvm.{name}.{suffix}", first.value.type, *values), self.dtype)

    def to(self, dtype: Any) -> "Vec":
        """Convert, truncating where the new dtype is narrower."""
        old, new = self.dtype, np.dtype(dtype)
        wider = new.itemsize > old.itemsize or old.kind == "b"
        if new.kind == "b":
            return self if old.kind == "b" else self != 0
        if old.kind == "f" and new.kind == "u" and new.itemsize < 4:
            return self.to(np.int32).to(new)
        if old.kind == "f":
            name = {"i": "fptosi", "u": "fptoui"}.get(new.kind, "fpext" if wider else "fptrunc")
        elif new.kind == "f":
            name = "sitofp" if old.kind == "i" else "uitofp"
        else:
            name = "trunc" if not wider else "sext" if old.kind == "i" else "zext"
        target = llvm_type(new, self.lanes)
        if target == self.value.type:
            return Vec(self.value, new)
        return Vec(getattr(Trace.builder, name)(self.value, target), new)

    def high_product(self, other: Any) -> "Vec":
        """The upper half of a 16-bit product."""
        if self.dtype not in (np.int16, np.uint16):
            raise TypeError(f"high_product takes 16-bit integers, not {self.dtype}")
        wide = np.int32 if self.dtype.kind == "i" else np.uint32
        a, b = _match(self, other)
        if _PRODUCTS and a.lanes % (REGISTER_BYTES // 2) == 0:
            return _by_register(_PRODUCTS[self.dtype.kind], a, b, self.dtype)
        return (a.to(wide) * b.to(wide) >> 16).to(self.dtype)

    def view(self, dtype: Any) -> "Vec":
        """The same bits as another dtype."""
        lanes = self.lanes * self.dtype.itemsize // np.dtype(dtype).itemsize
        return Vec(Trace.builder.bitcast(self.value, llvm_type(dtype, lanes)), dtype)

    def pick(self, lanes: Iterable[int], other: "Vec | None" = None) -> "Vec":
        """The given lanes of this vector followed by `other`."""
        order = list(lanes)
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
        second = self if other is None else typed(other, self.dtype)
        if not 0 <= min(order) <= max(order) < self.lanes * (1 if other is None else 2):
            raise TypeError(f"{self.lanes} lanes don't reach from {min(order)} to {max(order)}")
        return Vec(Trace.builder.shuffle_vector(self.value, second.value, mask), self.dtype)

    def lane(self, index: "int | Vec") -> "Vec":
        if not isinstance(index, Vec) and not 0 <= index < self.lanes:
            raise TypeError(f"a vector of {self.lanes} lanes has no lane {index}")
        place = constant(index, np.int32).value
        return Vec(Trace.builder.extract_element(self.value, place), self.dtype)

    def spread(self, lanes: int) -> "Vec":
        if self.lanes == lanes:
            return self
        if self.lanes > 1:
            raise TypeError(f"a vector of {self.lanes} lanes meets one of {lanes}")
        blank = ir.Constant(llvm_type(self.dtype, lanes), None)
        first = Trace.builder.insert_element(blank, self.value, ir.IntType(32)(0))
        return Vec(first, self.dtype).pick([0] * lanes)

    def fold(self, combine: Callable[["Vec", "Vec"], "Vec"] = lambda a, b: a + b) -> "Vec":
        """Reduce the lanes to one number, by default their sum."""
        if self.lanes == 2:
            return combine(self.lane(0), self.lane(1))
        half = self.lanes // 2
        return combine(self.pick(range(half)), self.pick(range(half, self.lanes))).fold(combine)

    def packed(self) -> "Vec":
        """A comparison's lanes as bytes of eight each."""
        return Vec(
            Trace.builder.bitcast(self.value, llvm_type(np.uint8, self.lanes // 8)), np.uint8
        )

    def unpacked(self) -> "Vec":
        return Vec(Trace.builder.bitcast(self.value, llvm_type(bool, 8 * self.lanes)), bool)

    def bits(self) -> "Vec":
        """A comparison's lanes as the low bits of one uint64."""
        packed = Trace.builder.bitcast(self.value, ir.IntType(self.lanes))
        return Vec(Trace.builder.zext(packed, ir.IntType(64)), np.uint64)


def constant(value: Any, dtype: Any) -> Vec:
    """A number, or a vector if `value` is a sequence. A `Vec` passes through."""
    if isinstance(value, Vec):
        return value
    dtype = np.dtype(dtype)
    if isinstance(value, Sequence):
        numbers = [_number(item, dtype) for item in value]
        return Vec(ir.Constant(llvm_type(dtype, len(value)), numbers), dtype)
    return Vec(ir.Constant(llvm_type(dtype), _number(value, dtype)), dtype)


def _number(value: Any, dtype: np.dtype) -> float:
    if dtype.kind == "f":
        fits = not float(np.finfo(dtype).max) < abs(float(value)) < np.inf
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        fits = low <= value <= high and value == int(value)
    if not fits:
        raise TypeError(f"{dtype} can't hold {value}: convert the other operand with .to(dtype)")
    return float(value) if dtype.kind == "f" else int(value)


def typed(value: Any, dtype: Any) -> Vec:
    """A number as `dtype`, or a `Vec` that has that dtype already."""
    vector = constant(value, dtype)
    if vector.dtype != dtype:
        raise TypeError(f"{np.dtype(dtype)} is needed, not {vector.dtype}: use .to or .view")
    return vector


def _match(*operands: Any) -> list[Vec]:
    dtypes = {operand.dtype for operand in operands if isinstance(operand, Vec)}
    if len(dtypes) != 1:
        raise TypeError(f"operands must share one dtype, not {dtypes}")
    vectors = [constant(operand, *dtypes) for operand in operands]
    lanes = max(vector.lanes for vector in vectors)
    return [vector.spread(lanes) for vector in vectors]


def where(condition: Vec, yes: Any, no: Any) -> Vec:
    a, b = _match(yes, no)
    lanes = max(a.lanes, condition.lanes)
    chosen = Trace.builder.select(condition.value, a.spread(lanes).value, b.spread(lanes).value)
    return Vec(chosen, a.dtype)


def minimum(a: Any, b: Any) -> Vec:
    return where(a < b, a, b)


def maximum(a: Any, b: Any) -> Vec:
    return where(a > b, a, b)


def clip(value: Vec, low: Any, high: Any) -> Vec:
    return minimum(maximum(value, low), high)


def average(a: Vec, b: Vec) -> Vec:
    """Of whole numbers that aren't negative. Rounded up, which is one instruction."""
    own, wide = (np.dtype(f"u{k * a.dtype.itemsize}") for k in (1, 2))
    return (a.view(own).to(wide) + b.view(own).to(wide) + 1 >> 1).to(a.dtype)


def multiply_add(a: Vec, b: Any, c: Any) -> Vec:
    """a·b + c, in one instruction where the processor has it."""
    return a.intrinsic("fmuladd", b, c)


def total(terms: Iterable[Vec]) -> Vec:
    """Add as a tree, so that the additions overlap in the pipeline."""
    first, *rest = terms
    if not rest:
        return first
    half = len(rest) // 2
    return total([first, *rest[:half]]) + total(rest[half:])


def joined(vectors: Sequence[Vec]) -> Vec:
    """Vectors of equal length, end to end. The count is a power of two."""
    if len(vectors) == 1:
        return vectors[0]
    first, second = joined(vectors[: len(vectors) // 2]), joined(vectors[len(vectors) // 2 :])
    return first.pick(range(2 * first.lanes), second)


def interleave(vectors: Sequence[Vec]) -> Vec:
    """Lane 0 of each vector, then lane 1 of each, and so on."""
    lanes = vectors[0].lanes
    return joined(vectors).pick(k * lanes + i for i in range(lanes) for k in range(len(vectors)))


def weave(vectors: Sequence[Vec]) -> list[Vec]:
    """`interleave`, cut into as many vectors. LLVM shuffles three vectors well only this way."""
    if len(vectors) > 2 and len(vectors) % 2 == 0:
        # Each pair then moves as one value, which halves the shuffles.
        dtype = vectors[0].dtype
        pairs = (weave(vectors[k : k + 2]) for k in range(0, len(vectors), 2))
        halves = (
            weave([pair.view(f"i{2 * dtype.itemsize}") for pair in half])
            for half in zip(*pairs, strict=True)
        )
        return [piece.view(dtype) for half in halves for piece in half]
    lanes, count, pieces = vectors[0].lanes, len(vectors), []
    for start in range(0, lanes * count, lanes):
        places = [divmod(start + lane, count) for lane in range(lanes)]
        piece = vectors[0].pick(i for i, _ in places)
        for number, vector in enumerate(vectors[1:], start=1):
            order = (lanes + i if k == number else lane for lane, (i, k) in enumerate(places))
            piece = piece.pick(order, vector)
        pieces.append(piece)
    return pieces


def widened(first: Vec, second: Vec, places: Iterable[int], shift: Any) -> Vec:
    """Some bytes of two vectors as uint16, shifted left by up to 7 bits, in two instructions."""
    doubled = first.pick((place for place in places for _ in range(2)), second).view(np.uint16)
    # A doubled byte is 257 times itself, so one product both divides and shifts.
    return doubled.high_product((constant(255, np.uint16) << shift) + 1)


def look_up(table: Sequence[Vec], places: Vec) -> Vec:
    """The bytes at `places` in a table of three or four registers. It needs PERMUTES_BYTES."""
    low, high = (
        call("llvm.x86.avx512.vpermi2var.qi.512", a.value.type, a.value, places.value, b.value)
        for a, b in ((table[0], table[1]), (table[2], table[-1]))
    )
    return where(places < 128, Vec(low, np.uint8), Vec(high, np.uint8))


def pair_products(a: Vec, b: Vec) -> Vec:
    """a·b for int16 vectors, with neighbouring lanes added, in int32."""
    a, b = _match(typed(a, np.int16), b)
    if _PRODUCTS is None or a.lanes % (REGISTER_BYTES // 2):
        products = a.to(np.int32) * b.to(np.int32)
        return total(products.pick(range(k, a.lanes, 2)) for k in (0, 1))
    return _by_register(_PRODUCTS["pair"], a, b, np.int32)


def _by_register(instruction: str, a: Vec, b: Vec, dtype: Any) -> Vec:
    lanes, result = (
        REGISTER_BYTES // 2,
        llvm_type(dtype, REGISTER_BYTES // np.dtype(dtype).itemsize),
    )
    pairs = ([x.pick(range(k, k + lanes)).value for x in (a, b)] for k in range(0, a.lanes, lanes))
    return joined([Vec(call(f"llvm.x86.{instruction}", result, *pair), dtype) for pair in pairs])


def add_quad_products(sums: Vec, a: Vec, b: Vec) -> Vec:
    """int32 `sums`, each plus four neighbouring lanes of a·b, for uint8 `a` and int8 `b`. Exact."""
    sums, a, b = typed(sums, np.int32), typed(a, np.uint8), typed(b, np.int8)
    if not a.lanes == b.lanes == 4 * sums.lanes:
        raise TypeError(f"{sums.lanes} sums take {4 * sums.lanes} lanes of bytes")
    if _DOTS_BYTES and a.lanes == REGISTER_BYTES:
        name = f"llvm.x86.avx512.vpdpbusd.{8 * REGISTER_BYTES}"
        return Vec(call(name, sums.value.type, sums.value, a.value, b.value), np.int32)
    wide_a, wide_b = a.view(np.uint16), b.view(np.int16)
    even = pair_products((wide_a & 0xFF).view(np.int16), wide_b << 8 >> 8)
    return sums + even + pair_products((wide_a >> 8).view(np.int16), wide_b >> 8)


def sum_of_squares(terms: Sequence[Vec]) -> Vec:
    """Σ t² in int32, of int16 terms."""
    padded = [*terms, terms[0] * 0]
    pairs = (interleave(padded[k : k + 2]) for k in range(0, len(terms), 2))
    return total(pair_products(pair, pair) for pair in pairs)
