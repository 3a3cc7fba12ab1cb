"""Several classes, small structures, and their sizes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fetometry
from benchmarks import tasks
from fetometry.learning.priors import Extent
from fetometry.learning.region_properties import region_properties
from fetometry.scans.scan import Panel, Scale, Scan
from fetometry.segmentation.scores import dice
from tests.helpers import cli, csv_rows, save, simulated, two_classes
from training.data import load_rows

PIXELS, LABELS = two_classes(2)


@pytest.fixture(scope="module")
def model():
    return fetometry.train(
        *zip(two_classes(0), two_classes(1), strict=True), names=["head", "cyst"]
    )


def test_a_small_structure_is_found_beside_a_large_one(model):
    result = fetometry.segment(PIXELS, model=model)
    assert dice(result.labels == 1, LABELS == 1) > 0.92
    assert dice(result.labels == 2, LABELS == 2) > 0.7
    assert (result.labels[result.class_marginals[1] > 0.5] == 2).all()
    assert [size.pieces for size in result.sizes] == [1, 1]


def test_what_is_absent_is_not_forced(model):
    without_cyst = fetometry.segment(simulated("head", 2).pixels, model=model)
    assert [size.pieces for size in without_cyst.sizes] == [1, 0]
    assert not fetometry.segment(np.zeros((300, 400), np.uint8), model=model).mask.any()


def test_no_h_makes_a_structure_of_nothing(model):
    pushing_apart = replace(model, h=np.array([[0.0, -100.0]] * 3))
    assert not (fetometry.segment(simulated("other").pixels, model=pushing_apart).labels == 2).any()


def test_a_large_structure_is_not_forced_on_speckle(learned_model):
    speckle = cv2.resize(np.random.default_rng(0).rayleigh(45, (180, 200)), (800, 540))
    scan = Scan.from_array(speckle.clip(0, 255).astype(np.uint8))
    assert not learned_model.segment(scan).mask.any()
    assert learned_model.segment(scan, insist=True).mask.any()


def test_a_thin_wall_may_be_found_in_parts_and_a_disc_may_not():
    from_middle = np.hypot(*(np.indices((96, 144)) - 48))
    assert Extent.of(from_middle < 30).max_pieces == 1
    assert Extent.of(abs(from_middle - 30) < 2).max_pieces > 2


def test_a_stroke_names_its_class(model):
    strokes = np.zeros(LABELS.shape, np.int8)
    strokes[LABELS == 2] = 1
    assert (fetometry.segment(PIXELS, model=model, strokes=strokes).labels[LABELS == 2] == 1).all()
    with pytest.raises(fetometry.FetometryError, match="class 3"):
        fetometry.segment(PIXELS, model=model, strokes=3 * strokes)


def test_the_papers_features_take_several_classes_too():
    pair = zip(two_classes(0), two_classes(1), strict=True)
    model = fetometry.train(*pair, features="wavelet")
    assert model.h.shape == (3, 2)
    assert dice(fetometry.segment(PIXELS, model=model).labels == 1, LABELS == 1) > 0.5


def test_sizes_reach_the_table_and_follow_a_corrected_mask(model, tmp_path):
    fetometry.save_model(model, tmp_path / "m")
    save(tmp_path / "in/=a.png", PIXELS)
    save(tmp_path / "in/blank.png", 0 * PIXELS)
    (tmp_path / "scales.csv").write_text("file,mm_per_px\n=a.png,0.2\n")
    arguments = "segment in -o out --model m --scale-table scales.csv".split()
    assert "1 outlined, 1 empty" in cli(*arguments, cwd=tmp_path).stderr
    rows = csv_rows(tmp_path / "out/structures.csv")
    assert [(row["class"], row["pieces"], row["unit"]) for row in rows] == [
        ("head", "1", "mm"),
        ("cyst", "1", "mm"),
        ("head", "0", "px"),
        ("cyst", "0", "px"),
    ]
    result = fetometry.segment(PIXELS, model=model, mm_per_px=0.2)
    assert [float(row["area"]) for row in rows[:2]] == [size.area for size in result.sizes]
    assert np.array_equal(Image.open(tmp_path / "out/masks/=a.png"), result.labels)

    save(tmp_path / "out/masks/=a.png", LABELS)
    cli(*arguments, cwd=tmp_path)
    corrected = csv_rows(tmp_path / "out/structures.csv")[1]
    assert float(corrected["area"]) == pytest.approx(0.04 * (LABELS == 2).sum())
    cli("measure", "in", "--model", "m", "--view", "head", cwd=tmp_path, status=2)


@given(st.integers(25, 120), st.floats(0.6, 1.6))
def test_a_disc_has_its_sizes_on_oblong_pixels_too(radius, aspect):
    mask = np.zeros((500, 300), np.uint8)
    y, x = np.indices(mask.shape)
    mask[np.hypot(x - 150.3, (y - 250.2) * aspect) < radius] = 1
    panel = Panel((0, 0, 300, 500), Scale((0.1, 0.1 * aspect)), aspect)
    (size,) = region_properties(mask, ["disc"], [panel])
    expected = np.pi * (radius / 10) ** 2, 2 * np.pi * radius / 10, 2 * radius / 10
    assert (size.area, size.perimeter, size.longest_diameter) == pytest.approx(expected, rel=0.02)
    assert size.short_axis == pytest.approx(2 * radius / 10, rel=0.03)
    assert region_properties(cv2.circle(mask, (5, 5), 3, 1, -1), ["disc"], [panel])[0].pieces == 2


def test_context_finds_real_small_structures(data):
    model = fetometry.train(*next(tasks.draws("brain")))
    scores = [
        [tasks.class_scores("brain", result.with_crf(on).labels, truth) for on in (False, True)]
        for grey, truth in tasks.scoring_set("brain")
        for result in [fetometry.segment(grey, model=model)]
    ]
    alone, in_context = np.mean(scores, (0, 2))
    assert in_context > max(alone + 0.03, 0.35)


def test_a_head_may_face_the_other_way_than_in_training(data):
    def facing(row, way):
        grey, labels = row.grey(), tasks.labels_in(row.classes)
        cavum, ventricle = (np.nonzero(labels == number)[1].mean() for number in (1, 2))
        step = way if cavum < ventricle else -way
        return grey[:, ::step].copy(), labels[:, ::step].copy()

    rows = tasks.task_rows("brain", "train")[::10]
    model = fetometry.train(*zip(*(facing(row, 1) for row in rows[:2]), strict=True))
    same, other = (
        np.mean(
            [
                tasks.class_scores("brain", fetometry.segment(grey, model=model).labels, truth)
                for grey, truth in (facing(row, way) for row in rows[2:])
            ]
        )
        for way in (1, -1)
    )
    assert other > max(same - 0.06, 0.45)


def test_a_real_abdomen_is_seldom_outlined_on_other_organs(data):
    model = fetometry.train(*next(tasks.draws("abdomen")))
    strangers = [row for row in load_rows("train") if row.kind == "non-fetal"][::20]
    outlined = [fetometry.segment(row.grey(), model=model).mask.any() for row in strangers]
    assert np.mean(outlined) < 0.2
