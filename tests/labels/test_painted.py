import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fetometry import FetometryError
from fetometry.labels.legend import legend_of, read_labels, survey
from fetometry.labels.sources import read_drawing
from fetometry.labels.values import UNLABELLED
from fetometry.segmentation.scores import dice
from tests.helpers import save, simulated, two_classes

MASK = simulated("sagittal").mask
CLASSES = two_classes(0)[1]
RED_AND_GREEN = np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0]])


def outline(mask):
    return mask & (cv2.erode(mask.view(np.uint8), np.ones((5, 5), np.uint8)) == 0)


def read_together(*sources, names=(), reading=None):
    drawings = list(map(read_drawing, sources))
    legend = legend_of([survey(each, reading) for each in drawings], names=names, reading=reading)
    return legend, list(map(legend.labels, drawings))


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("ones.png", MASK.astype(np.uint8)),
        ("deep ones.png", MASK.astype(np.uint16)),
        ("full.png", MASK),
        ("soft.jpg", cv2.blur(MASK * np.uint8(255), (5, 5))),
        ("smoothed.png", cv2.blur(MASK * np.uint8(255), (2, 2))),
        ("red.png", MASK[..., None] * np.uint8([128, 0, 0])),
        ("outline.png", outline(MASK)),
        ("outline.jpg", outline(MASK)),
        ("black on white.png", ~MASK),
        ("black on white.jpg", ~MASK),
        ("black outline on white.png", ~outline(MASK)),
        ("black on a clear layer.png", MASK[..., None] * np.uint8([0, 0, 0, 255])),
    ],
)
def test_every_form_gives_the_same_mask(tmp_path, name, pixels):
    labels = read_labels(save(tmp_path / name, pixels))
    assert set(np.unique(labels)) == {0, 1}
    assert dice(labels > 0, MASK) > 0.99


def in_palette(*colours):
    image = Image.fromarray(CLASSES).convert("P")
    image.putpalette(np.uint8(colours).tobytes())
    return image


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("numbers.png", Image.fromarray(CLASSES)),
        ("deep numbers.tif", Image.fromarray(np.uint16([0, 300, 1000])[CLASSES])),
        ("greys.png", Image.fromarray(np.uint8([0, 128, 255])[CLASSES])),
        ("greys.jpg", Image.fromarray(np.uint8([0, 128, 255])[CLASSES])),
        ("palette.png", in_palette((0, 0, 0), (128, 0, 0), (0, 128, 0))),
        ("palette in its own order.png", in_palette((68, 1, 84), (0, 0, 200), (200, 0, 0))),
        ("all black palette.png", in_palette((0, 0, 0), (0, 0, 0), (0, 0, 0))),
        ("colours.png", Image.fromarray(RED_AND_GREEN[CLASSES])),
        ("on white.jpg", Image.fromarray(np.uint8([[255] * 3, [255, 0, 0], [0, 0, 255]])[CLASSES])),
    ],
)
def test_every_form_gives_the_same_classes(tmp_path, name, image):
    image.save(tmp_path / name)
    labels = read_labels(tmp_path / name)
    assert labels.max() == 2
    assert min(dice(labels == number, number == CLASSES) for number in (1, 2)) > 0.95


@given(st.lists(st.integers(1, 255), min_size=1, max_size=5, unique=True))
def test_classes_come_in_the_order_of_their_values(values):
    picture = np.zeros((90, 40 * len(values) + 20), np.uint8)
    for place, value in enumerate(values):
        picture[30:60, 40 * place + 10 : 40 * place + 40] = value
    labels = read_labels(picture)
    assert labels[45, 25::40].tolist() == [sorted(values).index(value) + 1 for value in values]


def test_a_class_keeps_its_number_where_another_is_missing():
    _, (_, second) = read_together(CLASSES, CLASSES * (CLASSES == 2))
    assert set(np.unique(second)) == {0, 2}
    legend, _ = read_together(MASK.astype(np.uint8), MASK)
    assert [each.name for each in legend.classes] == ["structure"]
    assert legend.classes[0].share == pytest.approx(MASK.mean(), abs=1e-4)
    _, (_, blank) = read_together(~MASK, np.ones_like(MASK))
    assert not blank.any()


def dots():
    picture = np.zeros((540, 800, 3), np.uint8)
    cv2.circle(picture, (300, 200), 12, (0, 255, 0), -1)
    return cv2.circle(picture, (100, 400), 12, (255, 0, 0), -1)


def trimap():
    return np.uint8(128) * cv2.dilate(MASK.view(np.uint8), np.ones((21, 21))) + np.uint8(127) * MASK


def mostly_white():
    picture = np.full((100, 100), 255, np.uint8)
    picture[40:, 10:90] = 0
    return picture


@pytest.mark.parametrize(
    ("picture", "other", "as_classes", "as_other"),
    [
        (dots(), "strokes", {0, 1, 2}, {UNLABELLED, 0, 1}),
        (trimap(), "strokes", {0, 1, 2}, {UNLABELLED, 0, 1}),
        (mostly_white(), "inverted", {0, 1}, {0, 1}),
    ],
)
def test_what_reads_two_ways_is_refused_until_told(picture, other, as_classes, as_other):
    with pytest.raises(FetometryError, match=f"--labels classes or --labels {other}"):
        read_labels(picture)
    first, second = (read_together(picture, reading=each)[1][0] for each in ("classes", other))
    assert (set(np.unique(first)), set(np.unique(second))) == (as_classes, as_other)
    assert not np.array_equal(first, second)


def test_one_colour_in_each_file_needs_names():
    red, green = (MASK[..., None] * colour for colour in RED_AND_GREEN[1:])
    with pytest.raises(FetometryError, match="--names"):
        read_together(red, green)
    assert [each.max() for each in read_together(red, green, names=["a", "b"])[1]] == [1, 2]
    with pytest.raises(FetometryError, match="3 names"):
        read_together(red, green, names=["a", "b", "c"])


@pytest.mark.parametrize("crop", [np.s_[:, 330:], np.s_[220:380], np.s_[:360, :500]])
def test_an_outline_that_leaves_the_picture_is_filled(crop):
    head = simulated("head").mask
    assert dice(read_labels(outline(head)[crop]) > 0, head[crop]) > 0.99


def test_a_thin_bone_stays_as_it_is():
    line = cv2.line(np.zeros((540, 800), np.uint8), (100, 200), (500, 260), 255, 5) > 0
    assert np.array_equal(read_labels(line), line)


def test_an_open_outline_and_a_scan_are_refused():
    ring = outline(MASK)
    ring[:300, 400:420] = False
    with pytest.raises(FetometryError, match="not closed"):
        read_labels(ring)
    with pytest.raises(FetometryError, match="looks like a scan"):
        read_labels(simulated("head").pixels)


def test_strokes_leave_the_rest_unlabelled():
    signed = np.zeros((100, 100), np.int8)
    signed[20:25], signed[70:75] = 1, -1
    greys = np.uint8([128, 255, 0])[signed]
    on_black, on_grey = (
        np.uint8([[grey] * 3, [0, 255, 0], [255, 0, 0]])[signed] for grey in (0, 90)
    )
    for form in (signed, greys, on_black, on_grey):
        assert np.array_equal(read_labels(form), np.int8([UNLABELLED, 1, 0])[signed])
