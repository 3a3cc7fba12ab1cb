"""Learning from unlabelled scans."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fetometry
from benchmarks import tasks
from fetometry.cli import progress
from fetometry.learning import self_training
from fetometry.learning.model_file import model_id
from fetometry.learning.self_training import MAX_STEPS, SelfTraining
from fetometry.pipeline import unlabelled
from fetometry.pipeline.labelled import Labelled, TrainingSet
from fetometry.scans.scan import Scan
from fetometry.segmentation.scores import dice
from tests.helpers import cli, save, save_sweep, simulated

PAIR = [simulated("sagittal", seed) for seed in (0, 1)]
IMAGES = [each.pixels for each in PAIR]
MASKS = [each.mask for each in PAIR]
UNSEEN = simulated("sagittal", 2)
OTHERS = [simulated("sagittal", seed).pixels for seed in range(3, 7)]


@pytest.fixture(scope="module")
def fitted():
    return TrainingSet(list(map(Labelled, IMAGES, MASKS, strict=True))).fit(
        "learned", "grid", "loopy"
    )


@pytest.fixture(scope="module")
def model():
    return fetometry.train(IMAGES, MASKS, unlabelled=OTHERS)


def learnt(fitted, pictures):
    training = SelfTraining(fitted)
    panels = [
        panel
        for number, pixels in enumerate(pictures)
        for panel in training.screen(Scan.from_array(pixels), number)
    ]
    assert len(list(training.learn(panels))) <= MAX_STEPS
    return training


def test_the_surer_half_teaches_and_the_model_comes_back_from_its_file(model, tmp_path):
    assert "Trained on 2 images, and on its own masks of 2 of 4 unlabelled." in model.outlook
    assert len(model.context.templates) == 4
    extent = model.context.structures[0].extent
    assert (len(extent.areas), len(extent.pieces)) == (4, 2)
    fetometry.save_model(model, tmp_path / "m")
    before, after = (
        fetometry.segment(UNSEEN.pixels, model=each) for each in (model, tmp_path / "m")
    )
    assert dice(before.mask, UNSEEN.mask) > 0.93
    assert np.array_equal(before.marginals, after.marginals)
    stored = json.loads((tmp_path / "m").read_bytes())["model"]["context"]["templates"]
    assert set(stored[-1]) == {"points", "features", "depths", "area_factor"}


def test_order_repeats_and_the_labelled_scans_themselves_change_nothing(model, fitted):
    again = learnt(fitted, [*IMAGES, *OTHERS[::-1], OTHERS[0]]).model
    assert model_id(replace(again, unlabelled_count=4)) == model_id(model)


def test_other_views_blanks_and_masks_teach_nothing(fitted):
    wrong = [simulated(view).pixels for view in ("head", "abdomen", "femur", "other")]
    wrong += [0 * IMAGES[0], IMAGES[0][:3, :2], *(255 * each.astype(np.uint8) for each in MASKS)]
    sources = learnt(fitted, OTHERS + wrong).sources
    assert sources
    assert max(sources) < len(OTHERS)


def test_a_mask_that_the_check_does_not_bear_out_is_not_learnt(fitted, monkeypatch):
    monkeypatch.setattr(self_training, "moved_back", lambda values, *_: np.roll(values, 48, 0))
    assert learnt(fitted, OTHERS).model is fitted.model


def test_the_command_reads_folders_and_cines_past_a_bad_file(labelled, tmp_path):
    save(tmp_path / "more/a.png", OTHERS[0])
    (tmp_path / "more/torn.png").write_bytes(b"\x89PNG\r\n")
    save_sweep(tmp_path / "loop.dcm", ["sagittal"] * 2)
    more = "--unlabelled", tmp_path / "more", "--unlabelled", tmp_path / "loop.dcm"
    done = cli("train", *labelled, *more, "-o", tmp_path / "m")
    assert "of 3 unlabelled" in done.stdout
    assert "cannot be read are left out (1 here)" in done.stderr


def test_the_bar_names_its_stage(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LOG_INTERVAL_S", -1)
    bar = progress.ProgressBar("Reading", "Learning")
    for total in (1, 4):
        bar.begin(total)
        bar.advance(())
    assert capsys.readouterr().err.splitlines()[1].startswith(f"Learning [{6 * '#'}{18 * '-'}]")


def test_what_cannot_work_is_refused(labelled, tmp_path):
    torn = tmp_path / "torn.png"
    torn.write_bytes(b"\x89PNG\r\n")
    lines = (np.indices(MASKS[0].shape) % 90 < 4).any(0)
    strokes = [lines * np.where(mask, 1, -1) for mask in MASKS]
    for masks, options, message in [
        (MASKS, {"unlabelled": OTHERS, "features": "wavelet"}, "need the learned features"),
        (MASKS, {"unlabelled": [OTHERS[0], tmp_path / "gone"]}, "gone cannot be opened"),
        (MASKS, {"unlabelled": []}, "No input"),
        (MASKS, {"unlabelled": torn, "output": torn}, "one of the inputs"),
        (MASKS, {"unlabelled": torn}, "None of the unlabelled scans can be read"),
        (strokes, {"unlabelled": OTHERS}, "not strokes alone"),
    ]:
        with pytest.raises(fetometry.FetometryError, match=message):
            fetometry.train(IMAGES, masks, **options)


@given(st.integers(1, 3000), st.integers(1, 600))
def test_too_many_files_are_thinned_evenly(count, most):
    chosen = unlabelled.evenly_chosen(range(count), most)
    gaps = np.diff([*chosen, count])
    assert (len(set(chosen)), chosen[0]) == (min(count, most), 0)
    assert np.ptp(gaps) <= 1


def test_real_unlabelled_scans_help_though_half_are_of_other_views(data):
    rows = tasks.task_rows("head", "train")
    pair = tasks.random_draw("head", 2, seed=0)
    right = tasks.unlabelled_rows("head")[:16]
    fitted = TrainingSet(list(map(Labelled, *pair, strict=True))).fit("learned", "grid", "loopy")
    training = learnt(
        fitted, [row.grey() for row in right + tasks.other_views("head", "train", 16)]
    )
    assert len(training.sources) > 0
    assert max(training.sources) < len(right)
    seen = {row.image for row in right}
    before, after = (
        np.mean(
            [
                dice(fetometry.segment(row.image, model=each).mask, row.outline())
                for row in rows[::25]
                if row.image not in seen
            ]
        )
        for each in (fitted.model, training.model)
    )
    assert after > before + 0.005


def test_a_real_head_is_seldom_outlined_on_other_fetal_views(data):
    model = fetometry.train(*next(tasks.draws("head")))
    views = tasks.other_views("head", "train", 30)
    assert np.mean([fetometry.segment(row.image, model=model).mask.any() for row in views]) < 0.1


def test_a_small_structure_needs_a_closer_match_on_an_unexpected_view(model):
    scan = Scan.from_array(UNSEEN.pixels)
    (cues,) = model.decision_values(scan, scan.panels[0]).evidence.cues
    barely = cues.registration.similarity - 0.1
    settings = replace(model.settings, small_area=100_000, min_similarity=barely)
    assert cues.suffice(settings)
    assert not replace(cues, log_view_probability=np.log(0.01)).suffice(settings)
