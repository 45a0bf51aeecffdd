import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastseg


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_to_uint8_keeps_the_top_bits(bits):
    values = np.arange(2**bits).astype(np.uint16)
    assert_array_equal(fastseg.to_uint8(values, bits), values // 2 ** (bits - 8))
    with pytest.raises(ValueError, match=f"more than {bits - 1} bits"):
        fastseg.to_uint8(values, bits - 1)


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("dtype", ["u2", ">u2", "i2", "i8"])
def test_to_uint8_checks_every_sample_of_any_layout(dtype):
    values = np.random.default_rng(0).integers(0, 4096, (7, 150, 3)).astype(dtype)
    unaligned = np.frombuffer(b" " + values.tobytes(), dtype, offset=1)
    views = values, values[:, 3:], values[::-1, :, 0], values.T, values[0, 0], values[0, 0, 0, ...]
    for view in (*views, unaligned, values[:0]):
        assert_array_equal(fastseg.to_uint8(view, 12, workers=2), view // 16)
    for view in views:
        view.flat[-1], kept = 4096, view.flat[-1]
        with pytest.raises(ValueError, match="holds 4096"):
            fastseg.to_uint8(view, 12, workers=2)
        view.flat[-1] = kept
    with pytest.raises(ValueError, match="negative"):
        fastseg.to_uint8([3, -1], 12)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_bytes_are_no_deeper_than_8_bits(wrap, dtype):
    values = wrap(np.arange(100, dtype=dtype))
    assert_array_equal(fastseg.to_uint8(values, 8), np.arange(100))
    with pytest.raises(ValueError, match="can't hold 12 bits"):
        fastseg.to_uint8(values, 12)


def test_dask_arrays_are_converted_and_checked_lazily():
    values = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    lazy, too_shallow = (fastseg.to_uint8(da.from_array(values, 20), bits) for bits in (12, 10))
    assert (lazy.dtype, lazy.chunksize) == (np.uint8, (20, 20))
    assert_array_equal(lazy.compute(), values >> 4)
    with pytest.raises(ValueError, match="more than 10 bits"):
        too_shallow.compute()
