import lzma
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import fetometry
from tests.helpers import cli, simulated


def test_a_saved_model_gives_the_same_marginals(tmp_path, learned_model):
    fetometry.save_model(learned_model, tmp_path / "a.model")
    pixels = simulated("sagittal", 2).pixels
    before, after = (
        fetometry.segment(pixels, model=model).marginals
        for model in (learned_model, tmp_path / "a.model")
    )
    assert np.array_equal(before, after)


def test_the_same_input_gives_the_same_file(tmp_path, labelled):
    for name in "ab":
        cli("train", *labelled, "-o", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    "content", [b"", b"[1]", b'{"format": "fetometry-model", "vers', pickle.dumps({})]
)
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(fetometry.FetometryError, match="bad is not a whole fetometry model"):
        fetometry.load_model(tmp_path / "bad")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("version", "4", "newer"),
        ("encoder", '"abc"', "needs encoder abc"),
        ("encoder", '"../weights"', "needs encoder"),
        ("working_side_px", "400000", "not a whole"),
        ("smoothing_sigma", "true", "not a whole"),
        ("area_factor", "0}", "not a whole"),
        ("depths", '"not base 64"', "not a whole"),
        ("cell", "4.5", "not a whole"),
    ],
)
def test_a_model_from_elsewhere_says_what_it_needs(tmp_path, learned_model, key, value, message):
    path = tmp_path / "a.model"
    fetometry.save_model(learned_model, path)
    path.write_text(re.sub(f'"{key}": [^,]+', f'"{key}": {value}', path.read_text()))
    with pytest.raises(fetometry.FetometryError, match=message):
        fetometry.load_model(path)


def test_a_model_of_version_2_gives_the_marginals_that_it_gave(tmp_path):
    """Both files are as that release wrote them, from three simulated scans. Never regenerate them."""
    stored = Path(__file__).parent.parent / "stored/version-2-model"
    (tmp_path / "old").write_bytes(lzma.decompress((stored / "learned.model.xz").read_bytes()))
    model = fetometry.load_model(tmp_path / "old")
    # Real scans show what simulated ones do not: that every template is fitted, on both sides.
    assert model.settings.max_poses >= 2 * len(model.context.templates)
    fetometry.save_model(model, tmp_path / "new")
    pixels = simulated("sagittal", 2).pixels
    old, new = (
        fetometry.segment(pixels, model=tmp_path / name).marginals for name in ("old", "new")
    )
    assert np.array_equal(old, new)
    with np.load(stored / "marginals.npz") as given:
        # Processors round 8-bit networks a little differently.
        assert np.abs(255 * old[::4, ::4] - given["learned"]).mean() < 0.4
