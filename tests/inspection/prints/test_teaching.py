import io
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import fastseg
from benchmarks import label, press
from benchmarks.products import product
from benchmarks.scans import DATA
from fastseg.inspection import goods
from tests.support import needs_data


def page(dose):
    image = Image.new("1", (400, 200), 1)
    for row, line in enumerate(["Warfarin sodium tablets", dose, "LOT 48213"]):
        ImageDraw.Draw(image).text((30, 30 + 55 * row), line, 0, ImageFont.load_default(24))
    return np.array(image)


def mosaic(frame):
    y, x = np.indices(frame.shape[:2]) % 2
    return np.take_along_axis(frame, (y + x)[..., None], 2)[..., 0]


@pytest.mark.parametrize("golden", ["photographs", "artwork", "1-bit artwork"])
def test_one_wrong_character_of_five_points_is_found(printed, shoot, labels, golden):
    def seen(sheet):
        return sheet[:, :430, 1] if golden == "1-bit artwork" else sheet

    sharp = np.rint(seen(printed())).astype(np.uint8)
    taught = {"photographs": labels[:3], "artwork": sharp, "1-bit artwork": sharp > 126}[golden]
    inspector = fastseg.fit_print_inspector(taught)
    assert all(inspector.inspect(seen(frame)) for frame in labels[5:])
    (defect,) = inspector.inspect(seen(shoot(printed(limit="6"), 9))).defects
    assert defect.centroid == pytest.approx((86, 214), abs=9)


@pytest.mark.parametrize("text", ["Dose 8.5 mg", "Dose 3 5 mg", "Dose 3.6 mg", ""])
def test_black_and_white_forgives_no_changed_stroke(text):
    assert not fastseg.fit_print_inspector(page("Dose 3.5 mg")).inspect(page(text))


def test_black_and_white_forgives_ragged_outlines_and_dust(shoot):
    bold = np.ones((200, 260), bool)
    bold[30:170, 30:50] = bold[30:48, 30:230] = bold[90:160, 100:200] = False
    ragged = np.where(np.random.default_rng(0).random(bold.shape) < 0.5, bold, np.roll(bold, 2, 1))
    ragged[70:73, 150:153] = False
    inspector = fastseg.fit_print_inspector(bold)
    assert inspector.inspect(ragged)
    ragged[100:104, 28:52] = True
    assert inspector.inspect(ragged).reasons == ("1 too light",)
    text = page("Dose 3.5 mg")
    frames = [shoot(np.where(text, 225.0, 27), seed) > 150 for seed in range(5)]
    assert all(map(fastseg.fit_print_inspector(frames[0]).inspect, frames))


def test_jpeg_and_demosaiced_frames_pass_and_a_mosaic_is_refused(labels, label_inspector):
    Image.fromarray(labels[6]).save(file := io.BytesIO(), "JPEG", quality=90)
    assert label_inspector.inspect(np.array(Image.open(file)))
    assert label_inspector.inspect(press.demosaiced(labels[7]))
    with pytest.raises(ValueError, match="demosaic it"):
        fastseg.fit_print_inspector(map(mosaic, labels))


def test_a_minoritys_flaw_is_left_out(printed, shoot, labels):
    blotted = [shoot(label.blotted(printed(), 130, 200, 12), seed) for seed in (20, 21, 22)]
    with pytest.warns(UserWarning, match="looks flawed near row 1[1-4]") as caught:
        inspector = fastseg.fit_print_inspector([blotted[0], *labels[:5], blotted[1]])
    assert (inspector.suspects, caught[0].filename) == ((0, 6), __file__)
    assert (inspector.inspect(blotted[2]).passed, inspector.inspect(labels[7]).passed) == (
        False,
        True,
    )


@pytest.mark.parametrize(
    ("spoil", "why"), [(np.zeros_like, "match"), (lambda a: a * (1, 0.9, 1), "colour|flawed")]
)
def test_a_good_that_is_wholly_wrong_is_left_out(labels, spoil, why):
    with pytest.warns(UserWarning, match=f"good image 3 .*({why})"):
        inspector = fastseg.fit_print_inspector([*labels[:3], spoil(labels[3]).astype(np.uint8)])
    assert inspector.suspects == (3,)
    assert inspector.levelling.cast < 0.01


@pytest.mark.parametrize("densities", [(1, 1, 1, 0.5), (0.5, 0.5, 0.5, 0.5)])
def test_weak_ink_on_the_first_good_is_not_learnt(printed, shoot, labels, densities):
    weak = shoot(printed(densities=densities), 30)
    with pytest.warns(UserWarning, match="good image 0"):
        inspector = fastseg.fit_print_inspector([weak, *labels[:4]])
    assert (inspector.inspect(weak).passed, inspector.inspect(labels[7]).passed) == (False, True)


def test_variation_that_most_goods_share_is_learnt(labels):
    def glinting(number):
        frame = labels[number].copy()
        frame[120:130, 300:310] -= 40 + 15 * (number * 3 % 8)
        return frame

    with pytest.warns(UserWarning, match="mark them as variable"):
        inspector = fastseg.fit_print_inspector(map(glinting, range(7)))
    assert inspector.inspect(glinting(7))
    assert inspector.suspects == ()
    assert not inspector.inspect(label.blotted(glinting(7), 125, 200, 2, 160))


def test_goods_that_would_give_a_blind_model_are_refused(labels):
    rng = np.random.default_rng(0)
    weaves = (ndimage.gaussian_filter(rng.uniform(0, 255, (3, 120, 120)), (0, 1, 1))).astype("u1")
    for taught, cause in (
        ([a >> 4 for a in labels[:3]], "too dark"),
        (list(weaves), "surface inspector"),
        ([labels[0], labels[1] >> 1, labels[2] // 7 * 3], "times as bright"),
    ):
        with pytest.raises(ValueError, match=cause):
            fastseg.fit_print_inspector(taught)


def test_dim_goods_are_read_as_closely_as_bright_ones(printed, shoot, labels):
    inspector = fastseg.fit_print_inspector([frame // 3 for frame in labels[:3]])
    assert inspector.inspect(labels[7] // 3)
    assert not inspector.inspect(shoot(printed(limit="6"), 9) // 3)


def test_faded_print_does_not_pass_as_a_photograph_of_artwork(printed, shoot):
    sheet = printed()[:110, :430, 1]
    for artwork in (np.rint(sheet).astype(np.uint8), sheet > 126):
        assert not fastseg.fit_print_inspector(artwork).inspect(shoot(225 - (225 - sheet) * 0.6, 9))


def test_a_label_may_lie_at_any_angle(printed, shoot):
    def on_belt(sheet, seed, **pose):
        return shoot(sheet[:120, :300, 1], seed, belt=(380, 380), **pose)

    inspector = fastseg.fit_print_inspector([on_belt(printed(), k, angle=70 * k) for k in range(3)])
    for seed, angle in enumerate((-131, 3.5, 90)):
        pose = {"angle": angle, "scale": 0.92 + 0.08 * seed, "keystone": 0.02}
        assert inspector.inspect(on_belt(printed(), seed, **pose))
        assert len(inspector.inspect(on_belt(printed(limit="3"), seed, **pose)).defects) == 1


def test_memory_does_not_grow_with_the_goods(labels, monkeypatch):
    monkeypatch.setattr(goods, "_HELD_BYTES", 0)
    peaks = []
    for count in (10, 30):
        tracemalloc.start()
        fastseg.fit_print_inspector(labels[k % 8] for k in range(count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@needs_data
def test_a_second_piece_that_differs_all_over_is_learnt():
    tablets = product("tablets")
    inspector = fastseg.fit_print_inspector(tablets.good[-2:] + tablets.taught[:7])
    assert inspector.suspects == ()
    assert inspector.inspect(tablets.good[20])
    assert not inspector.inspect(tablets.bad[0])


@needs_data
def test_real_labels_on_a_box():
    folder = DATA / "box_label"
    whole = [fastseg.read_image(folder / f"whole_{k:02}.jpg") for k in (0, 1, 2, 3, 4, 7, 10)]
    mask = np.atleast_3d(fastseg.read_image(folder / "mask_00.png"))[..., 0] > 127
    inspector = fastseg.fit_print_inspector(whole[:5], mask=mask)
    assert all(map(inspector.inspect, whole[5:]))
    assert not inspector.inspect(fastseg.read_image(folder / "torn_25.jpg"))


@needs_data
@pytest.mark.filterwarnings("ignore:good image")
def test_a_product_in_several_colours_is_refused():
    with pytest.raises(ValueError, match="differ in colour"):
        fastseg.fit_print_inspector(product("toothbrushes").taught[::3])
