import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import measure

import fastseg
from fastseg.imaging.regions import Components
from tests.support import noise


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (9, 64), (23, 65), (30, 131)])
def test_regions_agree_with_scikit_image(shape, connectivity):
    for labels in (
        noise(*shape) > 90,
        noise(*shape, high=3),
        noise(*shape, high=3).astype(np.int32).T * 70_000,
    ):
        numbers = measure.label(labels, connectivity=connectivity // 4)
        assert_array_equal(Components(labels, connectivity).painted(), numbers)
        table = fastseg.regions(labels, connectivity=connectivity)
        assert len(table["size"]) == numbers.max()
        for k, region in enumerate(measure.regionprops(numbers)):
            assert table["label"][k] == labels[tuple(region.coords[0])]
            assert (table["size"][k], *table["bbox"][k]) == (region.area, *region.bbox)
            assert_allclose(table["centroid"][k], region.centroid)
            assert_allclose(
                table["moments"][k],
                region.moments_central[[2, 1, 0], [0, 1, 2]] / region.area,
                atol=1e-9,
            )
            assert table["holes"][k] == 1 - measure.euler_number(region.image, connectivity // 4)


def test_ninety_thousand_dots():
    dots = np.zeros((600, 600), bool)
    dots[::2, ::2] = True
    assert fastseg.regions(dots)["size"].tolist() == [1] * 90_000


def test_nothing_gives_empty_columns():
    for shape in ((5, 5), (0, 5), (5, 0)):
        assert fastseg.regions(np.zeros(shape, int))["bbox"].shape == (0, 4)
