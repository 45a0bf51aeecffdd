"""One result, however a model is applied."""

import pickle

import dask.array as da
import numpy as np
import pytest
import zarr
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_array_equal, assert_equal

import fastseg
from fastseg.core import bands
from tests.support import LAYOUTS, patchy

LABELLERS = ["paper", "wide", "widest", "grey", "colour"]


def result(model, image, **options):
    return (
        model.inspect(image, **options).to_dict()
        if isinstance(model, fastseg.Inspector)
        else model.predict(image, **options)
    )


def strips(image, heights):
    """Strips from one reused buffer, as a frame grabber gives them."""
    buffer, top = np.empty_like(image), 0
    for height in np.resize(heights, 2 * len(image)):
        part = image[top : top + height]
        buffer[: len(part)] = part
        yield buffer[: len(part)]
        buffer[:] = 77
        top += height


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("name", [*LABELLERS, "print", "part", "surface"])
def test_whole_frame_equals_workers_strips_dask_and_reloaded(name, cases, tmp_path, monkeypatch):
    model, image = cases[name]
    whole = result(model, image, workers=1)
    model.save(tmp_path / "model.json")
    for twin in (fastseg.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert_equal(result(twin, image), whole)
    for workers in (2, 3, 7):
        assert_equal(result(model, image, workers=workers), whole)
    for layout in LAYOUTS.values():
        view = layout(image)
        before = view.copy()
        assert_equal(result(model, view), whole)
        assert_array_equal(view, before)
    if name not in LABELLERS:
        return
    for heights, workers in (([1], 1), ([64], 3), ([0, 2, 50, 1, 7], 2), ([999], 1)):
        assert_array_equal(
            np.vstack(list(model.stream(strips(image, heights), workers=workers))), whole
        )
    for chunks in ((50, 64, 1), (-1, 33, 3), (9, -1, 3)):
        lazy = model.predict(da.from_array(image, chunks[: image.ndim]))
        assert lazy.chunks == da.from_array(image, chunks[: image.ndim]).chunks[:2]
        assert_array_equal(lazy.compute(), whole)
    monkeypatch.setattr(bands, "TILE_WIDTH", 37)
    assert_array_equal(model.predict(image), whole)


def test_short_streams_and_changing_strips(cases):
    model, image = cases["wide"]
    assert list(model.stream([])) == []
    assert_array_equal(np.vstack(list(model.stream([image[:1]]))), model.predict(image[:1]))
    with pytest.raises(ValueError, match="width"):
        list(model.stream([image, image[:, 1:]]))


def test_dask_stays_lazy(cases):
    def explode(block):
        raise AssertionError("computed")

    model, image = cases["paper"]
    lazy = da.from_array(image, 50).map_blocks(explode, meta=image[:0, :0, :0])
    assert fastseg.classify(lazy).shape == image.shape[:2]
    assert model.memberships(lazy).shape == (*image.shape[:2], 4)


def test_zarr_to_zarr_on_a_cluster_of_processes(tmp_path, cases):
    image, (model, _) = patchy(300, 260, 3), cases["paper"]
    mask, expected = image[..., 0] > 40, fastseg.classify(image)
    fitted, degrees = fastseg.fit_segmenter(image, 4, mask=mask), model.memberships(image)
    da.from_array(image, (100, 128, 3)).to_zarr(tmp_path / "scan.zarr")
    settings = {
        "n_workers": 2,
        "processes": True,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**settings) as cluster, Client(cluster):
        scan = da.from_zarr(tmp_path / "scan.zarr")
        fastseg.classify(scan).to_zarr(tmp_path / "areas.zarr")
        assert_array_equal(fastseg.fit_segmenter(scan, 4, mask=mask).centers, fitted.centers)
        assert_array_equal(fitted.predict(scan).compute(), fitted.predict(image))
        assert_array_equal(model.memberships(scan).compute(), degrees)
    assert_array_equal(zarr.open(tmp_path / "areas.zarr")[:], expected)
