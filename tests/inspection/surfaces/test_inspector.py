import dataclasses
import io
import json
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

import fastseg
from benchmarks.gross_flaws import gross_flaws
from benchmarks.products import figures, product
from fastseg import Cause, fit_surface_inspector
from fastseg.cli import main
from fastseg.inspection import goods as goods_module
from tests.support import ROOT, needs_data


def grain(seed, shape=(128, 160)):
    """A surface of which no two pieces match."""
    rng = np.random.default_rng(seed)
    field = ndimage.uniform_filter(rng.standard_normal(shape, np.float32), (3, 5))
    return (130 + 30 * field + 2 * rng.standard_normal(shape, np.float32)).astype(np.uint8)


def marked(image, place, change=-70):
    image = image.copy()
    image[place] = (image[place].astype(int) + change).clip(0, 255)
    return image


def holds(defect, row, column):
    top, left, bottom, right = defect.bbox
    return top <= row < bottom and left <= column < right


def badge(seed, angle=0, shift=(0, 0), missing=None):
    """A plate with many short strokes, any of which would look right in another place."""
    strokes, picture = np.random.default_rng(0), Image.new("L", (224, 224), 20)
    pen = ImageDraw.Draw(picture)
    pen.polygon([(62, 56), (166, 56), (166, 140), (140, 168), (62, 168)], 190)
    for k in range(30):
        y, x = 68 + 16 * (k // 6), 72 + 15 * (k % 6)
        dy, dx = [(0, 8), (8, 0), (7, 7), (0, 0)][strokes.integers(4) if k != 14 else 0]
        if k != missing and (dy or dx):
            pen.line((x, y, x + dx, y + dy), 60, 2)
    moved = picture.rotate(angle, Image.Resampling.BICUBIC, translate=shift, fillcolor=20)
    return (
        ndimage.gaussian_filter(np.asarray(moved), 0.8) * (grain(seed, (224, 224)) / 520 + 0.75)
    ).astype(np.uint8)


@pytest.fixture(scope="module")
def inspector():
    return fit_surface_inspector((grain(seed) for seed in range(12)), pixel_size=0.5)


@pytest.fixture(scope="module")
def badges():
    poses = np.random.default_rng(0).uniform(-1, 1, (8, 3)) * (170, 15, 15)
    goods = [badge(k, angle, tuple(shift)) for k, (angle, *shift) in enumerate(poses)]
    return fit_surface_inspector([badge(9), *goods])


def test_goods_pass_at_any_exposure_and_size(inspector):
    frames = [grain(seed) for seed in range(50, 70)]
    assert sum(not inspector.inspect(frame) for frame in frames) <= 1
    for frame in (grain(1) * 0.7).astype(np.uint8), grain(1)[:-2], grain(2)[:61, :99]:
        assert inspector.inspect(frame)


@pytest.mark.parametrize(
    ("place", "change"),
    [
        (np.s_[60:64, 80:84], -60),
        (np.s_[58:66, 78:86], 40),
        (np.s_[62, 50:110], -30),
        (np.s_[40:90, 55:110], -30),
    ],
    ids=["spot", "light spot", "crack", "stain"],
)
def test_flaws_of_every_size_are_boxed(inspector, place, change):
    report = inspector.inspect(marked(grain(50), place, change), heat_map=True)
    assert report.reasons[0].code == fastseg.DefectKind.ANOMALOUS
    assert holds(report.defects[0], 62, 82)
    assert report.heat_map.shape == (128, 160)
    assert report.heat_map.max() == report.score == report.defects[0].severity
    assert report.defects[0].size_mm2 == report.defects[0].size / 4
    assert json.loads(report.to_json())["codes"] == ["anomalous"]


def test_a_stain_of_the_same_brightness_is_seen():
    def tinted(seed):
        return (grain(seed, (96, 96))[..., None] * [1.1, 1, 0.8]).astype(np.uint8)

    inspector = fit_surface_inspector(map(tinted, range(8)))
    assert inspector.inspect(tinted(9))
    assert not inspector.inspect(marked(tinted(9), np.s_[40:52, 40:52], [-15, 15, 0]))


def test_a_strong_flaw_is_boxed_without_the_heat_round_it(inspector):
    worst = inspector.inspect(marked(grain(50), np.s_[48:78, 64:94], -90)).defects[0]
    assert np.abs(np.subtract(worst.bbox, (48, 64, 78, 94))).max() <= 12


def shaded(seed, colour=(1.1, 1, 0.8)):
    """Grain under light and shade that differ from piece to piece."""
    shade = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(128, 160)), 6)
    lit = grain(seed) * (1 + 0.4 * np.tanh(3 * shade / shade.std()))
    return (lit[..., None] * colour).clip(0, 255).astype(np.uint8)


def test_a_plain_patch_and_another_colour_are_rejected_until_accepted():
    inspector, plain = fit_surface_inspector(map(shaded, range(8))), shaded(50)
    assert inspector.inspect(plain)
    fade = ndimage.gaussian_filter(np.pad(np.ones((56, 56)), ((36, 36), (52, 52))), 4)[..., None]
    plain = (plain + fade * (ndimage.gaussian_filter(plain, (3, 3, 0)) * 1.0 - plain)).astype("u1")
    assert holds(inspector.inspect(plain).defects[0], 64, 80)
    for frame in plain, shaded(50, (1.2, 1, 0.7)):
        assert not inspector.inspect(frame) and inspector.accept(frame).inspect(frame)


def test_the_tint_of_the_whole_frame_has_a_limit(inspector):
    report = dataclasses.replace(inspector, tint=(20, 0)).inspect(grain(50))
    assert report.reasons == ("not the goods' colour",)


def test_no_gross_flaw_passes(inspector):
    flaws = [*gross_flaws([grain(50), grain(51)], 6)]
    assert len(flaws) > 15 and not any(inspector.inspect(frame) for _, frame in flaws)


def test_the_border_is_judged_as_closely_as_the_middle(inspector):
    def score(row, column):
        spot = np.s_[row : row + 4, column : column + 4]
        return np.mean([inspector.inspect(marked(grain(k), spot)).score for k in range(50, 54)])

    for places, share in (
        ([(3, 77), (121, 77), (61, 3), (61, 153)], 0.8),
        ([(0, 77), (124, 77), (61, 0), (61, 156)], 0.85),
        ([(0, 0), (0, 156), (124, 0), (124, 156)], 0.8),
    ):
        scores = [score(*place) for place in places]
        assert min(scores) > 1 and np.mean(scores) > share * score(61, 77)


def test_a_hairline_in_a_large_frame_is_not_lost(inspector):
    frame = marked(grain(0, (1500, 2000)), np.s_[700:760, 1203], -45)
    first, second = (inspector.inspect(frame, heat_map=True, workers=n) for n in (1, 3))
    assert holds(first.defects[0], 730, 1203)
    assert first == second
    assert (first.heat_map == second.heat_map).all()


def test_frames_that_cannot_be_judged_never_pass(inspector):
    lax = dataclasses.replace(inspector, sensitivity=0.05)
    frames = np.full((128, 160), 130, np.uint8), grain(0) // 4, grain(0)[:1, :1]
    codes = [lax.inspect(frame).reasons[0].code for frame in frames]
    assert codes == [Cause.BLANK, Cause.EXPOSURE, Cause.BLANK]
    assert lax.inspect(grain(0)).score == pytest.approx(inspector.inspect(grain(0)).score / 20)


def test_a_frame_that_differs_a_little_all_over_is_rejected(inspector):
    turned = grain(0, (160, 128)).T
    assert inspector.inspect(turned).reasons[0].code == Cause.WRONG_PRODUCT
    assert inspector.accept(turned).inspect(turned)
    Image.fromarray(grain(50)).save(file := io.BytesIO(), "JPEG", quality=95)
    assert inspector.inspect(Image.open(file))


def test_in_a_frame_that_is_all_over_the_limit_the_worst_place_is_boxed(inspector):
    keen = dataclasses.replace(inspector, sensitivity=10)
    worst = keen.inspect(marked(grain(50), np.s_[60:64, 80:84])).defects[0]
    assert holds(worst, 62, 82) and worst.size < 1000


def test_teaching_is_the_same_for_any_workers_and_a_reused_buffer(tmp_path, eager_threads):
    def camera():
        buffer = np.empty((64, 80), np.uint8)
        for seed in range(3):
            buffer[...] = grain(seed, buffer.shape)
            yield buffer

    fit_surface_inspector(camera(), workers=3).save(tmp_path / "a")
    fit_surface_inspector([grain(k, (64, 80)) for k in range(3)], workers=1).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    "shapes", [[(256, 256)], [(128, 160)] * 2, [(90, 200), (150, 97), (128, 128)] * 2]
)
def test_few_goods_and_goods_of_differing_sizes(shapes):
    inspector = fit_surface_inspector([grain(k, shape) for k, shape in enumerate(shapes)])
    assert sum(not inspector.inspect(grain(seed, shapes[0])) for seed in range(50, 60)) <= 1
    assert not inspector.inspect(marked(grain(50), np.s_[60:66, 80:86]))


def test_memory_does_not_grow_with_the_goods(monkeypatch):
    monkeypatch.setattr(goods_module, "_HELD_BYTES", 0)
    peaks = []
    for count in (40, 200):
        tracemalloc.start()
        fit_surface_inspector((grain(seed, (40, 400)) for seed in range(count)), workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 160 * 40 * 400 / 2


def test_a_flawed_good_is_left_out():
    goods = [grain(seed, (64, 80)) for seed in range(10)]
    goods[0] = marked(goods[0], np.s_[30:38, 20:60])
    inspector = fit_surface_inspector(goods)
    assert inspector.suspects == (0,)
    assert not inspector.inspect(goods[0])
    assert inspector.inspect(inspector.good_image)


@pytest.mark.parametrize("level", [0, 130])
def test_a_dropped_frame_among_the_goods_is_left_out(level):
    blank = np.full((64, 80), level, np.uint8)
    inspector = fit_surface_inspector([blank, *(grain(seed, blank.shape) for seed in range(3))])
    assert inspector.suspects == (0,) and not inspector.inspect(blank)


def test_the_released_model_keeps_its_verdicts():
    folder = ROOT / "tests" / "saved_models"
    inspector = fastseg.load(folder / "surface-inspector-2.json")
    good, flawed = (fastseg.read_image(folder / f"{name}.png") for name in ("good", "flawed"))
    assert inspector.inspect(good) and not inspector.inspect(flawed)


def test_what_lies_outside_the_mask_has_no_say():
    mask = np.ones((128, 160), bool)
    mask[:, :20] = mask[40:80, 60:100] = False

    def cluttered(seed):
        return np.where(
            mask,
            grain(seed),
            np.random.default_rng(seed).integers(256, size=mask.shape, dtype=np.uint8),
        )

    inspector = fit_surface_inspector(map(cluttered, range(10)), mask=mask)
    report = inspector.inspect(cluttered(52), heat_map=True)
    assert report and not report.heat_map[~mask].any()
    assert (report.judged_pixels(mask.shape) == mask).all()
    assert inspector.inspect(grain(52) * mask).score == report.score
    flawed = marked(cluttered(50), np.s_[82:88, 78:84])
    for frame in flawed, flawed[:-2]:
        assert holds(inspector.inspect(frame).defects[0], 85, 81)
    assert (
        inspector.heat_map(da.from_array(flawed, 50)).max().compute()
        == inspector.inspect(flawed).score
    )
    web = marked(grain(0, (400, 160)), np.s_[200:206, [*range(4, 10), *range(78, 84)]])
    (defect,) = (defect for report in inspector.stream([web]) for defect in report.defects)
    assert holds(defect, 203, 81)


def test_an_object_is_located_and_compared_place_by_place(badges):
    assert badges.locator and badges.pose_limits.max_angle == 180
    assert badges.inspect(badge(50, 77, (9, -12)))
    report = badges.inspect(badge(50, 180, (9, 0), missing=14), heat_map=True)
    assert holds(report.defects[0], 123, 126)
    assert report.heat_map[123, 126] > 1
    assert badges.inspect(grain(0, (224, 224)) // 6).score >= 100


def test_a_turn_is_a_reject_unless_the_object_also_passes_unturned(badges, monkeypatch):
    fixtured = dataclasses.replace(badges, pose_limits=fastseg.PoseLimits(max_angle=15))
    assert fixtured.inspect(badge(50, 40)).reasons[0].code == Cause.TURNED
    (turned,) = badges.locator.locate(badge(50, 40))
    matrix = turned.matrix + np.outer([*np.subtract((0, 9), turned.shift), 0], turned.matrix[2])
    mistaken = badges.locator.pose_of(matrix)  # in the right place, but at the wrong angle
    monkeypatch.setattr(fastseg.Locator, "search", lambda *_: (mistaken,))
    assert fixtured.inspect(badge(50, 0, (9, 0))).pose.angle == pytest.approx(0, abs=0.1)


def test_several_objects_and_a_belt_of_them(badges):
    frames = [badge(50, 20), badge(51, -70, missing=14), badge(52, 130)]
    assert [*map(bool, badges.inspect_each(np.hstack(frames)))] == [True, False, True]
    assert [*map(bool, badges.stream(frames))] == [True, False, True]


@pytest.mark.parametrize("height", [1, 97, 5000])
def test_a_stream_joins_a_crack_across_its_sections(inspector, height):
    web = marked(grain(3, (1001, 160)), np.s_[150:600, 70], -60)
    reports = [*inspector.stream(web[top : top + height] for top in range(0, len(web), height))]
    ends = [row for report in reports for row in report.rows]
    assert (ends[0], ends[1:-1:2], ends[-1]) == (0, ends[2::2], 1001)
    (defect,) = (defect for report in reports for defect in report.defects)
    assert np.allclose(defect.bbox[::2], inspector.inspect(web).defects[0].bbox[::2], atol=4)
    assert [bool(r) for r in reports] == [r.rows[0] > 610 or r.rows[1] < 140 for r in reports]


def test_a_stream_keeps_no_rows_that_it_has_judged(inspector):
    strip = grain(0, (100, 160))
    tracemalloc.start()
    count = sum(1 for _ in inspector.stream(strip for _ in range(400)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count > 100 and peak < 400 * strip.size / 2


def test_a_dask_array_gives_a_lazy_seamless_heat_map(inspector):
    frame = marked(grain(0, (701, 530)), np.s_[200:250, 222:226])
    reads = []
    image = da.from_array(frame, (100, 233)).map_blocks(
        lambda a: reads.append(1) or a, meta=frame[:0, :0]
    )
    lazy, whole = inspector.heat_map(image), inspector.inspect(frame, heat_map=True)
    assert lazy.chunks == image.chunks and not reads
    assert (lazy.compute() == whole.heat_map).all()
    report = inspector.inspect(image, heat_map=True)
    assert isinstance(report.heat_map, da.Array)
    assert (report.score, report.defects) == (whole.score, whole.defects)


def test_accepting_a_mark_leaves_other_flaws_found(inspector):
    knot = marked(grain(50), np.s_[60:66, 80:86], 45)
    wider = inspector.accept(knot)
    assert wider.inspect(knot) and not inspector.inspect(knot)
    assert len(wider.widenings) == 1
    for place in np.s_[20, 30:90], np.s_[90:96, 30:36]:
        assert not wider.inspect(marked(knot, place, -50))
    dim = grain(0) // 3
    assert inspector.accept(dim).inspect(dim)
    with pytest.raises(ValueError, match="blank"):
        inspector.accept(np.full((64, 64), 130, np.uint8))


def test_accepting_a_change_on_an_object_leaves_other_places_judged(badges):
    wider = badges.accept(badge(50, missing=14))
    assert wider.inspect(badge(50, missing=14))
    assert sum(not wider.inspect(badge(50, missing=k)) for k in range(30)) > 15


def blotchy(seed):
    """Black and white blotches of every size."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(96, 96)), 0.5 + seed)
    return np.where(field > rng.normal() * field.std(), 250, 60 * (seed % 2)).astype(np.uint8)


@pytest.mark.parametrize(
    ("goods", "options", "message"),
    [
        ([grain(0) // 16], {}, "bit depth"),
        ([grain(0), grain(1)[:8]], {}, "good image 1 is 160×8"),
        ([grain(0)], {"mask": np.zeros((128, 160), bool)}, "mask leaves too little"),
        ([grain(0)], {"max_angle": 200}, "max_angle"),
        ([*map(blotchy, range(5))], {}, "blind.*fit_part_inspector"),
    ],
)
def test_refusals_give_the_cause(goods, options, message):
    with pytest.raises(ValueError, match=message):
        fit_surface_inspector(goods, **options)


def test_saved_models_judge_alike_and_edits_are_refused(badges, tmp_path):
    badges.save(path := tmp_path / "m.json")
    frame = badge(50, 30, missing=14)
    assert fastseg.load(path).inspect(frame) == badges.inspect(frame)
    document = json.loads(path.read_text())
    for part, name in (
        ("codebook", "radii"),
        ("codebook", "words"),
        ("flaw_filter", "votes"),
        ("template", "spread"),
    ):
        first = document["levels"][0]
        path.write_text(
            json.dumps(document | {"levels": [first | {part: first[part] | {name: [1]}}]})
        )
        with pytest.raises(ValueError, match=name):
            fastseg.load(path)


def test_the_command_teaches_a_surface(tmp_path):
    for seed in range(4):
        Image.fromarray(grain(seed, (64, 64))).save(tmp_path / f"{seed}.png")
    model, picture = tmp_path / "m.json", tmp_path / "learnt.png"
    assert main([*map(str, ["teach", "surface", tmp_path, "-o", model, "--picture", picture])]) == 0
    assert isinstance(fastseg.load(model), fastseg.SurfaceInspector) and picture.exists()


@needs_data
@pytest.mark.parametrize("name", ["castings", "cookies", "magnets"])
def test_gross_flaws_on_the_products_that_vary_most(name):
    _, taught, good, *_ = product(name)
    inspector = fit_surface_inspector(taught)
    passed = {kind for kind, frame in gross_flaws(good, 6) if inspector.inspect(frame)}
    assert not passed & {"grey disc", "hole", "wrong colour"}


@needs_data
@pytest.mark.parametrize(("name", "least"), [("fabric", 0.97), ("commutators", 0.95)])
def test_real_products(name, least):
    _, taught, good, bad, _ = product(name)
    inspector = fit_surface_inspector(taught)
    auroc, rejected, found = figures(
        *([inspector.inspect(x).score for x in each] for each in (good, bad))
    )
    assert auroc > least and rejected < 0.15 and found > 0.7
