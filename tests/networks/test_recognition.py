from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.network import Network, bundled_network
from fetometry.networks.recognition import recognise
from tests.helpers import simulated


@pytest.mark.parametrize(("off_plane", "passes"), [(0.4, 4), (0.85, 1)])
def test_only_a_plane_in_doubt_gets_more_passes(monkeypatch, off_plane, passes):
    predict = Network.predict
    canvases = []

    def with_this_plane(network, canvas):
        canvases.append(canvas)
        prediction = predict(network, canvas)
        return replace(prediction, logits=np.append(prediction.logits[:-1], logit(off_plane)))

    monkeypatch.setattr(Network, "predict", with_this_plane)
    found = recognise(AugmentedPredictions(bundled_network(), simulated("head").pixels))
    assert found.off_plane_probability == pytest.approx(off_plane)
    assert len(canvases) == passes
