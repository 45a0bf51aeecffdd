"""The weights of `scale="auto"`, as a part of the classifier and of its file."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastseg
from fastseg import AreaClassifier
from fastseg.areas.classifier import DEFAULT_CLASSIFIER
from fastseg.areas.kernels.scores import COUNTS, FINE_UNITS, PICTURE
from fastseg.areas.network import Network, fitted_network
from tests import oracles
from tests.areas import oracles as auto_oracles
from tests.support import noise, patchy

SAVED = Path(__file__).parents[1] / "saved_models"


def with_network(**fields):
    network = dataclasses.replace(fitted_network(), **fields)
    return dataclasses.replace(DEFAULT_CLASSIFIER, network=network)


def test_a_version_2_file_keeps_its_labels_whatever_the_defaults_weights():
    model = fastseg.load(SAVED / "area-classifier-2.json")
    image, labels = (fastseg.read_image(SAVED / n) for n in ("areas.png", "area-classifier-2.png"))
    assert model.network != fitted_network()
    assert set(labels.ravel()) == set(fastseg.Area)
    assert_array_equal(model.predict(image), labels)


def test_a_version_1_file_gains_no_network():
    model = fastseg.load(SAVED / "area-classifier-1.json")
    assert model == AreaClassifier((379, 753, 1498, 2510), (7, 86), 2)
    assert model.network is None


def test_a_classifier_carries_its_own_weights(tmp_path):
    image, model = patchy(90, 120, 3), with_network(offsets=fitted_network().offsets + 40)
    assert model != DEFAULT_CLASSIFIER
    assert (model.predict(image) != fastseg.classify(image)).any()
    model.save(tmp_path / "areas.json")
    for twin in (fastseg.load(tmp_path / "areas.json"), pickle.loads(pickle.dumps(model))):
        assert (twin, hash(twin)) == (model, hash(model))
        assert_array_equal(twin.predict(image), model.predict(image))
        assert len(repr(twin)) < 100
        assert len(repr(twin.network)) < 30


def test_only_the_auto_scale_has_weights():
    image, reference = noise(20, 20), np.ones((20, 20), np.uint8)
    assert fastseg.tune_classifier(image, reference).classifier.network == fitted_network()
    assert fastseg.tune_classifier(image, reference, scale=2).classifier.network is None
    assert dataclasses.replace(DEFAULT_CLASSIFIER, scale=2).network is None


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("weights", (0, 0), 128, "weights must be finite and from -127"),
        ("weights", (0, 0), 0.5, "whole numbers"),
        ("weights", 3, 100, "unit 3 are too large"),
        ("weights", (FINE_UNITS, 0), 1, "must be 0"),
        ("thresholds", 0, -1, "thresholds must be"),
        ("outputs", (0, 0), 2**15, "outputs must be"),
        ("outputs", (0, PICTURE), 1, "last score"),
        ("outputs", (FINE_UNITS, 0), 1, "last score"),
        ("offsets", 0, np.nan, "offsets must be"),
    ],
)
def test_edited_weights_are_refused(name, place, value, message, tmp_path):
    DEFAULT_CLASSIFIER.save(path := tmp_path / "areas.json")
    document, values = json.loads(path.read_text()), getattr(fitted_network(), name).astype(float)
    values[place] = value
    for edited, problem in ((values, message), (values[1:], "must be shaped")):
        document["network"][name] = edited.tolist()
        path.write_text(json.dumps(document))
        with pytest.raises(ValueError, match=rf"areas\.json: .*{problem}"):
            fastseg.load(path)


def test_any_weights_that_are_accepted_agree_with_the_oracle():
    rng, fitted = np.random.default_rng(0), fitted_network()
    weights = rng.choice([-127, 127], fitted.weights.shape)
    weights *= rng.permuted(np.indices(weights.shape)[1], axis=1) < 16  # as many as a sum can hold
    weights[FINE_UNITS:, : COUNTS[2]] = 0
    outputs = rng.integers(-300, 300, fitted.outputs.shape) * (fitted.outputs != 0)
    network = Network(weights, rng.integers(2**15, size=len(weights)), outputs, [128] * 4)
    model = dataclasses.replace(DEFAULT_CLASSIFIER, network=network)
    for image in (patchy(70, 90, 3), noise(70, 90, high=2) * 255):
        degrees = oracles.memberships(*auto_oracles.features(image, network), model.v, model.e)
        np.testing.assert_allclose(model.memberships(image), degrees, atol=1e-6)
