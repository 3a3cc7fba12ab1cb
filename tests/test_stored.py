"""What version 1 of each format stored must open in every later release. Never regenerate these."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fetometry
from fetometry.export.results import export_results
from fetometry.store.store import Store
from tests.helpers import cli, csv_rows, save, simulated

STORED = Path(__file__).parent / "stored/version-1"
MODELS = ["wavelet", "learned", "wavelet-fcm-tree", "wavelet-hybrid"]
RAMP = np.arange(10_000, dtype=np.uint16).astype(np.uint8).reshape(100, 100)
DECISIONS = (STORED / "decisions.jsonl").read_bytes()


@pytest.fixture
def folder(tmp_path):
    return STORED.copy(tmp_path / "out")


def exported(folder):
    with Store(folder) as store:
        export_results(store)
    return csv_rows(folder / "results.csv")


def assert_as_in_version_1(rows):
    for row, expected in zip(rows, csv_rows(STORED / "results.csv"), strict=True):
        assert row.items() >= expected.items()


def assert_marginals_as_stored(name, marginals):
    """marginals.npz has every fourth pixel's, in 255ths, as release 0.1.0 gave them."""
    with np.load(STORED / "marginals.npz") as stored:
        gaps = np.abs(255 * marginals[::4, ::4] - stored[name])
    # Processors round 8-bit networks a little differently.
    assert gaps.mean() < 0.6


@pytest.mark.parametrize("name", MODELS)
def test_models_give_the_marginals_that_they_gave(name):
    result = fetometry.segment(simulated("sagittal", 2).pixels, model=STORED / f"{name}.model")
    assert_marginals_as_stored(name, result.marginals)


def test_that_comparison_would_notice_other_features():
    model = fetometry.load_model(STORED / "learned.model")
    model = replace(model, settings=replace(model.settings, brightness_weight=3.0))
    marginals = fetometry.segment(simulated("sagittal", 2).pixels, model=model).marginals
    with pytest.raises(AssertionError):
        assert_marginals_as_stored("learned", marginals)


def test_a_model_outlasts_new_defaults(tmp_path):
    package = Path(fetometry.__file__).parent.copy(tmp_path / "fetometry")
    for settings in package.glob("*/settings.py"):
        changed = settings.read_text().replace("g(1.5,", "g(3.0,").replace("g(4,", "g(5,")
        settings.write_text(changed)
    defaults = package / "weights/defaults.json"
    defaults.write_text(json.dumps(json.loads(defaults.read_text()) | {"encoder": "a-later-one"}))
    script = f"""
import numpy, fetometry
from fetometry.scans.simulate import simulate
from fetometry.learning.settings import Settings
assert (Settings().brightness_weight, Settings().cell) == (3, 5)
result = fetometry.segment(simulate(seed=2).pixels, model={str(STORED / "learned.model")!r})
numpy.save("marginals", result.marginals)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert_marginals_as_stored("learned", np.load(tmp_path / "marginals.npy"))


def test_results_and_decisions_migrate_whole_and_the_files_are_kept(folder):
    assert_as_in_version_1(exported(folder))
    for name in ("results.jsonl", "results.csv", "decisions.jsonl"):
        assert (folder / "version-1" / name).read_bytes() == (STORED / name).read_bytes()
    before = (STORED / "results.jsonl").read_text().splitlines()
    after = (folder / "results.jsonl").read_text().splitlines()
    for old, new in zip(map(json.loads, before), map(json.loads, after), strict=True):
        assert (old["measurements"], old["input"]["path"]) == (
            new["measurements"],
            new["input"]["path"],
        )
        assert (new["reason_code"] is None) == (old["reason"] is None)


def test_a_migrated_image_keeps_its_row_and_its_decision_when_measured_again(folder, tmp_path):
    fetometry.measure(save(tmp_path / "moved/ramp.png", RAMP), output=folder)
    rows = csv_rows(folder / "results.csv")
    assert len(rows) == 4
    assert (rows[3]["image_code"], rows[3]["review"]) == ("image-0004", "reviewed: rejected")


@pytest.mark.parametrize(
    "content",
    [
        DECISIONS.replace(b"\n", b"\r\n"),
        DECISIONS.rstrip(),
        b"\xef\xbb\xbf" + DECISIONS.replace(b"\n", b"\n\n"),
        DECISIONS.replace(b"T12", b"T\xff2"),
        DECISIONS.replace(b"\n", b"\xff"),
    ],
    ids=["windows", "no last newline", "mark and blank lines", "bad time", "bad line ends"],
)
def test_decisions_survive_how_the_file_was_saved(folder, content, caplog):
    (folder / "decisions.jsonl").write_bytes(content)
    assert_as_in_version_1(exported(folder))
    assert not caplog.text


def test_no_bad_byte_lets_a_rejected_image_count_again(tmp_path, caplog):
    rejection = DECISIONS.splitlines()[1]
    for place in range(0, rejection.index(b'"automatic"'), 7):
        folder = Path(
            shutil.copytree(STORED, tmp_path / str(place), ignore=shutil.ignore_patterns("*.model"))
        )
        damaged = rejection[:place] + b"\xff" + rejection[place + 1 :]
        (folder / "decisions.jsonl").write_bytes(damaged)
        caplog.clear()
        abdomen = exported(folder)[1]
        assert (abdomen["status"], abdomen["AC"]) == ("declined", "")
        assert abdomen["reason_code"] == "rejected" or "line 1 cannot be read" in caplog.text
        assert (folder / "decisions.jsonl").read_bytes() == damaged


def test_a_damaged_decision_is_named_until_it_is_mended(folder, exam):
    (folder / "decisions.jsonl").write_bytes(DECISIONS.replace(b'"corrected"', b'"corr\xffcted"'))
    for _ in range(2):
        assert (
            "decisions.jsonl: line 4 cannot be read" in cli("measure", exam[0], "-o", folder).stderr
        )
    assert exported(folder)[2]["reason_code"] == "decision-unreadable"
    (folder / "decisions.jsonl").write_bytes(DECISIONS)
    assert exported(folder)[2]["review"] == "reviewed: corrected"


def test_a_torn_record_is_named_and_the_rest_migrate(folder, caplog):
    (folder / "results.jsonl").write_bytes((STORED / "results.jsonl").read_bytes()[:-50])
    assert len(exported(folder)) == 3
    assert "line 4 cannot be read" in caplog.text
