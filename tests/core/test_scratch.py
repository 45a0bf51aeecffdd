import numpy as np

from fastseg.core.scratch import Pool, scratch


def test_memory_is_reused_only_once_every_view_is_gone():
    view = scratch((1001, 999), np.int16)[:, ::2].T
    address = view.ctypes.data
    other = scratch((1001, 999), np.int16)
    assert not np.shares_memory(view, other)
    del view
    assert scratch((999, 1001), np.uint16).ctypes.data == address


def test_a_pool_lends_each_buffer_to_one_user_at_a_time_and_in_the_form_asked():
    pool = Pool(np.zeros)
    with pool.lent(3) as first, pool.lent(3) as second:
        assert first is not second
    with pool.lent(3) as again:
        assert again is first
    with pool.lent(4) as longer:
        assert longer.shape == (4,)
