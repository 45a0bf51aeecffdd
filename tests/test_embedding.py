"""The whole of fastseg inside someone else's process."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_equal

import fastseg
from fastseg.core import workers
from tests.support import linux_only, python
from tests.test_interfaces import result


@pytest.mark.usefixtures("eager_threads")
def test_one_model_serves_many_threads(cases):
    for model, image in cases.values():
        frames = [image, image[::-1]] * 6
        expected = [result(model, frame) for frame in frames[:2]] * 6
        with ThreadPoolExecutor(4) as pool:
            assert_equal(
                list(pool.map(lambda frame, m=model: result(m, frame, workers=3), frames)), expected
            )


def test_no_process_wide_setting_changes():
    code = """
        import gc, logging, multiprocessing, os, signal, sys
        import numba, numpy as np, PIL.Image, PIL.ImageFile
        def settings():
            return (
                dict(os.environ), np.geterr(), sys.getswitchinterval(), gc.isenabled(),
                list(logging.root.handlers), signal.getsignal(signal.SIGINT),
                multiprocessing.get_start_method(True),
                PIL.Image.MAX_IMAGE_PIXELS, PIL.ImageFile.LOAD_TRUNCATED_IMAGES,
            )
        before = settings()
        import fastseg
        fastseg.classify(np.tile(fastseg.read_image("tests/saved_models/good.png"), (9, 9, 1)))
        from numba.np.ufunc import parallel
        print(settings() == before, parallel._is_initialized)
    """
    assert python(code) == "True False"


@linux_only
def test_limits_refuse_under_a_memory_cap(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2**31)
    bomb = {"dtype": "|u1", "shape": [50_000, 50_000], "zlib": ""}
    header = {"format": "fastseg", "version": 1, "kind": "area-classifier"}
    (tmp_path / "bomb.json").write_text(json.dumps(header | {"v": bomb, "e": 0, "scale": 1}))
    code = """
        import os, resource, sys, numpy as np, pytest, fastseg as f
        os.chdir(sys.argv[1])
        huge = np.broadcast_to(np.uint8(0), (60_000, 60_000))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**27,) * 2)
        for call in (
            lambda: f.read_image("huge.pgm"), lambda: f.load("huge.json"),
            lambda: f.load("bomb.json"),
            lambda: f.segment(huge, 256), lambda: f.cluster(huge, 1001), lambda: f.regions(huge),
            lambda: f.window_features(huge, window=103), lambda: f.ring_features(huge, scale=5),
            lambda: f.fit_print_inspector(huge), lambda: f.fit_part_inspector(huge),
            lambda: f.fit_surface_inspector(huge), lambda: f.fit_locator(huge),
        ):
            pytest.raises(ValueError, call).match("limit|must be from")
        print("refused")
    """
    assert python(code, tmp_path) == "refused"


def test_one_worker_never_calls_a_helper(monkeypatch, eager_threads, good_sheets, good_pack):
    offers, sheet = [], good_sheets[0]
    monkeypatch.setattr(workers._pool, "offer", lambda *offer: offers.append(offer))
    labels = fastseg.classify(sheet, workers=1)
    fastseg.tune_classifier(sheet, labels, workers=1)
    fastseg.segment(sheet, workers=1)
    fastseg.overlay(sheet, labels, workers=1)
    fastseg.fit_print_inspector(good_sheets, workers=1).inspect(sheet, workers=1)
    fastseg.fit_part_inspector([good_pack] * 2, workers=1).inspect(good_pack, workers=1)
    assert not offers
    fastseg.classify(sheet, workers=2)
    assert offers
