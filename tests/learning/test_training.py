import re

import cv2
import numpy as np
import pytest

import fetometry
from fetometry.networks import encoder
from fetometry.segmentation.scores import dice
from tests.helpers import simulated

IMAGES, MASKS = zip(
    *((simulated("sagittal", seed).pixels, simulated("sagittal", seed).mask) for seed in (0, 1)),
    strict=True,
)
UNSEEN = simulated("sagittal", 2)


@pytest.mark.parametrize("features", ["wavelet", "learned"])
@pytest.mark.parametrize(
    ("partition", "graph"),
    [("grid", "loopy"), ("grid", "tree"), ("fcm", "loopy"), ("hybrid", "loopy")],
)
def test_two_images_teach_the_fetus(features, partition, graph):
    model = fetometry.train(IMAGES, MASKS, features=features, partition=partition, graph=graph)
    score = dice(fetometry.segment(UNSEEN.pixels, model=model).mask, UNSEEN.mask)
    assert score > (0.9 if features == "learned" else 0.75)
    assert np.mean(model.left_out_scores) == pytest.approx(score, abs=0.15)


def test_strokes_alone_teach_it_too():
    def strokes(mask):
        lines = np.zeros(mask.shape, bool)
        lines[100::100] = lines[:, 100::100] = True
        return np.where(mask, 1, -1) * cv2.dilate(lines.view(np.uint8), np.ones((5, 5), np.uint8))

    model = fetometry.train(IMAGES, [strokes(mask) for mask in MASKS])
    assert dice(fetometry.segment(UNSEEN.pixels, model=model).mask, UNSEEN.mask) > 0.88
    assert "Strokes cannot tell" in model.outlook


def test_only_four_images_promise_a_range(learned_model):
    assert fetometry.train(IMAGES[0], MASKS[0]).left_out_scores == ((),)
    assert "too few to tell" in learned_model.outlook
    four = [simulated("sagittal", seed) for seed in (0, 1, 3, 4)]
    model = fetometry.train([each.pixels for each in four], [each.mask for each in four])
    low, high = map(float, re.findall(r"\d\.\d\d", model.outlook))
    assert low < dice(fetometry.segment(UNSEEN.pixels, model=model).mask, UNSEEN.mask) < high


def test_a_stroke_spreads_without_new_features(learned_model, monkeypatch):
    result = fetometry.segment(UNSEEN.pixels, model=learned_model)
    monkeypatch.setattr(encoder, "run", None)
    rows, columns = np.nonzero(UNSEEN.mask)
    strokes = np.zeros(UNSEEN.mask.shape, np.int8)
    strokes[
        int(np.median(rows[columns < columns.min() + 80])), columns.min() + 20 : columns.min() + 110
    ] = -1
    corrected = result.with_strokes(strokes)
    assert not corrected.mask[strokes < 0].any()
    assert (result.mask & ~corrected.mask).sum() > 20 * np.count_nonzero(strokes)
    assert (
        corrected.mask[:, columns.max() - 120 :].sum()
        > 0.8 * result.mask[:, columns.max() - 120 :].sum()
    )
    assert np.array_equal(corrected.mask, corrected.marginals > 0.5)


def test_one_class_and_a_wrong_size_are_refused():
    with pytest.raises(fetometry.FetometryError, match="only one class"):
        fetometry.train(IMAGES, [mask & False for mask in MASKS])
    with pytest.raises(fetometry.FetometryError, match="mask 2 is 800x500 but its scan is 800x540"):
        fetometry.train(IMAGES, [MASKS[0], MASKS[1][:500]])


def test_the_crf_helps_the_paper_model_on_real_scans(data):
    scores = []
    for mask in sorted(data.glob("scans/test/sagittal/masks/*")):
        image, truth = (
            mask.parent.parent / "images" / f"{mask.stem}.jpg",
            fetometry.read(mask).pixels > 0,
        )
        scores.append(
            [
                dice(fetometry.segment(image, model="paper", crf=crf).mask, truth)
                for crf in (False, True)
            ]
        )
    svm, crf = np.mean(scores, 0)
    assert crf > svm > 0.55
