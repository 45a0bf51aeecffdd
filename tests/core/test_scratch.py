import numpy as np

from fastseg.core.scratch import scratch


def test_memory_is_reused_only_once_every_view_is_gone():
    view = scratch((1001, 999), np.int16)[:, ::2].T
    address = view.ctypes.data
    other = scratch((1001, 999), np.int16)
    assert not np.shares_memory(view, other)
    del view
    assert scratch((999, 1001), np.uint16).ctypes.data == address
