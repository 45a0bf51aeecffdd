import dataclasses

import numpy as np
import pytest
from scipy import ndimage
from skimage.color import deltaE_ciede2000, rgb2lab

import fastseg
from benchmarks import label
from fastseg.display import samples


def readings(report, name):
    return {each.subject: each.value for each in report.criteria if each.name == name}


def test_an_inks_colour_is_measured_and_limited(printed, shoot, labels, label_inspector):
    sheet = printed(densities=(1.6, 1, 1, 1))
    truth = deltaE_ciede2000(*(rgb2lab(each[40, 500] / 255) for each in (printed(), sheet)))
    report = label_inspector.inspect(frame := shoot(sheet, 9))
    paper, tint = readings(report, "colour").items()
    assert paper[0].startswith("paper #")
    assert (paper[1], tint[1]) == pytest.approx((0, truth), abs=0.5)
    strict = fastseg.fit_print_inspector(labels[:3], criterion_limits={"colour": truth - 0.5})
    assert "is off colour by" in strict.inspect(frame).reasons[0]
    swapped = fastseg.fit_print_inspector([a[..., ::-1] for a in labels[:5]], channel_order="BGR")
    assert readings(swapped.inspect(frame[..., ::-1]), "colour") == pytest.approx(
        readings(report, "colour"), abs=0.05
    )


def test_colour_is_levelled_only_as_far_as_the_goods_varied(printed, shoot, label_inspector):
    tinted = shoot(printed(paper=(1.02, 0.98, 1.02)), 9)
    assert label_inspector.inspect(tinted).reasons[0].code == "off colour"
    goods = [shoot(printed() * (1 + k, 1 - k, 1 + k), 1) for k in (0, 0.015, -0.015)]
    report = fastseg.fit_print_inspector(goods).inspect(tinted)
    assert report.passed
    assert report.gain[0] / report.gain[1] == pytest.approx(1.02 / 0.98, abs=0.005)


@pytest.mark.parametrize("shift", [(0, 0), (2 / 3, -1 / 3), (-1, 4 / 3)])
def test_register_is_measured(printed, shoot, label_inspector, shift):
    sheet = printed(register=((0, 0), shift, (0, 0), (0, 0)))
    report = label_inspector.inspect(shoot(sheet, 9))
    expected = {"cyan to black": 0, "magenta to black": np.hypot(*shift)}
    assert readings(report, "register") == pytest.approx(expected, abs=0.25)
    assert ("out of register" in [r.code for r in report.reasons]) == (np.hypot(*shift) > 1.25)


def test_a_tint_is_judged_by_its_tone(print_inspector, sheet):
    frame = samples.photograph(sheet, 8)
    before = readings(print_inspector.inspect(frame), "tone")
    frame[140:245, 375:560, 0] -= 10  # the cyan tint, which red shows
    report = print_inspector.inspect(frame)
    assert max(map(abs, before.values())) < 0.5
    assert max(readings(report, "tone").values()) == pytest.approx(4.3, abs=0.6)
    assert "off tone" in [reason.code for reason in report.reasons]


@pytest.mark.parametrize(("sigma", "passed"), [((0.6, 0), True), ((0, 2), False)])
def test_slur_is_measured_along_either_axis(labels, label_inspector, sigma, passed):
    report = label_inspector.inspect(ndimage.gaussian_filter(labels[6], (*sigma, 0)))
    assert (report.passed, "blurred" in [r.code for r in report.reasons]) == (passed, not passed)
    assert readings(report, "blur")["the print"] > 0.45


def test_scores_and_limits_follow_the_sensitivity(printed, shoot, labels, label_inspector):
    frames = (
        labels[7],
        shoot(label.blotted(printed(), 130, 200, 6), 9),
        shoot(printed(paper=(1, 1, 0.9)), 9),
    )
    speckled = dataclasses.replace(label_inspector, min_sizes=(30,) * 4)
    for inspector in (label_inspector, speckled):
        for sensitivity in (0.07, 3.3):
            other = dataclasses.replace(inspector, sensitivity=sensitivity)
            for frame in frames:
                report = other.inspect(frame)
                assert report.score == pytest.approx(inspector.inspect(frame).score * sensitivity)
                assert report.criteria[0].limit == pytest.approx(3 / sensitivity)


def test_wrong_settings_are_errors(labels):
    for setting in (
        {"criterion_limits": {"gloss": 1}},
        {"criterion_limits": {"tone": 0}},
        {"channel_order": "GRB"},
    ):
        with pytest.raises(ValueError, match=r"limit|channel_order"):
            fastseg.fit_print_inspector(labels[0], **setting)
