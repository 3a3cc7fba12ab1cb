"""The files of labelling tools. ITK writes the volumes, as it does for ITK-SNAP and 3D Slicer."""

import base64
import json
from itertools import product

import cv2
import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK

import fetometry
from fetometry.export.pictures import mask_png, png_bytes
from fetometry.labels.legend import read_labels
from fetometry.labels.polygons import entries_in
from fetometry.pipeline.pairing import pair_with_masks
from tests.helpers import cli, save, two_classes

pytestmark = pytest.mark.filterwarnings("ignore:builtin type")
CLASSES = two_classes(0)[1]


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd"])
@pytest.mark.parametrize("slices", [CLASSES, CLASSES[None]], ids=["2D", "3D"])
def test_a_volume_is_read_the_right_way_round(tmp_path, name, slices):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(slices), tmp_path / name)
    assert np.array_equal(read_labels(tmp_path / name), CLASSES)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd"])
@pytest.mark.parametrize("orientation", ["RAS", "PLS", "ALS"])
def test_so_is_one_that_was_reoriented(tmp_path, name, orientation):
    turned = SimpleITK.DICOMOrient(SimpleITK.GetImageFromArray(CLASSES[None]), orientation)
    SimpleITK.WriteImage(turned, tmp_path / name)
    assert np.array_equal(read_labels(tmp_path / name), CLASSES)


def test_a_plain_affine_says_nothing_and_many_slices_are_refused(tmp_path):
    nibabel.save(nibabel.Nifti1Image(CLASSES.T[..., None], np.eye(4)), tmp_path / "a.nii")
    assert np.array_equal(read_labels(tmp_path / "a.nii"), CLASSES)
    nibabel.save(nibabel.Nifti1Image(np.dstack([CLASSES] * 3), np.eye(4)), tmp_path / "b.nii")
    with pytest.raises(fetometry.FetometryError, match="more than one slice"):
        read_labels(tmp_path / "b.nii")


def scores(tmp_path, truth, **options):
    save(tmp_path / "predicted/0.png", CLASSES)
    found = fetometry.evaluate(tmp_path / "predicted", truth, **options)
    return {row["class"]: round(row["dice"], 1) for row in found.rows}


def test_slicers_segments_are_cropped_layered_and_named(tmp_path):
    left, top, width, height = cv2.boundingRect(CLASSES)
    cropped = CLASSES[top : top + height, left : left + width].T[..., None]
    header = {"Segmentation_ReferenceImageExtentOffset": f"{left} {top} 0"}
    for number, name in enumerate(["skull", "cyst"]):
        header |= {
            f"Segment{number}_{key}": value
            for key, value in (("Name", name), ("Layer", number), ("LabelValue", 1))
        }
    (tmp_path / "true").mkdir()
    layers = np.uint8([cropped > 0, cropped == 2])
    nrrd.write(str(tmp_path / "true/0.seg.nrrd"), layers, header)
    assert scores(tmp_path, tmp_path / "true") == {"skull": 1, "cyst": 1}


def slicer_file(path, segments, offset):
    """pynrrd writes only ASCII, so the names go in afterwards."""
    header = {"Segmentation_ReferenceImageExtentOffset": offset}
    for number in range(len(segments)):
        header |= {f"Segment{number}_Name": f"@{number}", f"Segment{number}_Layer": number}
    nrrd.write(str(path), np.uint8([mask.T for mask in segments.values()]), header)
    for number, name in enumerate(segments):
        path.write_bytes(path.read_bytes().replace(b":=@%d" % number, f":={name}".encode(), 1))
    return path


@pytest.mark.parametrize("slices", [0, 1])
def test_slicers_segments_may_overlap_overhang_and_have_any_name(tmp_path, slices):
    wider = np.pad(CLASSES[None], [(slices, slices), (20, 3), (30, 4)])
    segments = {"嚢胞": wider == 2, "Schädel": wider > 0}
    truth = slicer_file(tmp_path / "0.seg.nrrd", segments, f"-30 -20 {-slices}")
    save(tmp_path / "0.png", CLASSES)
    rows = fetometry.evaluate(tmp_path / "0.png", truth, names="Schädel,嚢胞").rows
    assert {row["class"]: row["dice"] for row in rows} == {"Schädel": 1, "嚢胞": 1}


def test_segments_of_a_larger_scan_are_refused(tmp_path):
    truth = slicer_file(tmp_path / "0.seg.nrrd", {"a": CLASSES[None] > 0}, "200 0 0")
    assert fetometry.evaluate(save(tmp_path / "0.png", CLASSES > 0), truth).unscored


def test_roboflows_masks_lie_beside_their_images(tmp_path):
    for name in ("a_png.rf.1", "b_png.rf.2", "unlabelled"):
        save(tmp_path / f"{name}.jpg", two_classes(0)[0])
    for name in ("a_png.rf.1", "b_png.rf.2"):
        save(tmp_path / f"{name}_mask.png", CLASSES)
    pairing = pair_with_masks(tmp_path, tmp_path)
    assert [pair.mask.name.removeprefix(pair.image.stem) for pair in pairing.pairs] == [
        "_mask.png"
    ] * 2
    assert pairing.lone_images == [str(tmp_path / "unlabelled.jpg")]


def test_an_image_may_be_called_mask(tmp_path):
    for folder, name in product(("images", "masks"), ("a.png", "face_mask.png")):
        save(tmp_path / folder / name, CLASSES)
    assert len(pair_with_masks(tmp_path / "images", tmp_path / "masks").pairs) == 2


def polygon(mask):
    contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return contours[0][:, 0].tolist()


def labelme(labels):
    cyst = {"label": "cyst", "points": polygon(labels == 2), "shape_type": "polygon"}
    skull = base64.b64encode(png_bytes(labels > 0)).decode()
    whole = {"label": "Skull", "points": [[0, 0], [799, 539]], "shape_type": "mask", "mask": skull}
    return json.dumps({"shapes": [cyst, whole], "imageHeight": 540, "imageWidth": 800})


def test_labelme_files_lie_beside_their_images(tmp_path):
    for seed in range(2):
        pixels, labels = two_classes(seed)
        save(tmp_path / f"in/{seed}.png", pixels)
        (tmp_path / f"in/{seed}.json").write_text(labelme(labels))
    (tmp_path / "in/notes.json").write_text("{}")
    assert scores(tmp_path, tmp_path / "in", names="skull,cyst") == {"skull": 1, "cyst": 1}
    done = cli(
        "train", tmp_path / "in", tmp_path / "in", "-o", tmp_path / "m", "--features", "wavelet"
    )
    assert "Class 1, cyst: 'cyst', 0.4% of the picture\nClass 2, Skull" in done.stdout


def runs_of(mask):
    edges = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False, append=~mask[-1, -1]))
    return np.diff(edges, prepend=0).tolist()


def packed(runs):
    text = ""
    for place, run in enumerate(runs):
        value, has_more = run - (runs[place - 2] if place > 2 else 0), True
        while has_more:
            bits, value = value & 31, value >> 5
            has_more = value != (-1 if bits & 16 else 0)
            text += chr(48 + bits + 32 * has_more)
    return text


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: [np.ravel(polygon(mask)).tolist()],
        lambda mask: {"counts": runs_of(mask), "size": mask.shape},
        lambda mask: {"counts": packed(runs_of(mask)), "size": mask.shape},
    ],
    ids=["polygons", "runs", "packed runs"],
)
def test_coco_holds_every_image(tmp_path, form):
    content = {
        "images": [
            {"id": number, "file_name": f"images\\{number}.jpg", "height": 540, "width": 800}
            for number in range(2)
        ],
        "categories": [{"id": 9, "name": "cyst"}, {"id": 4, "name": "skull"}],
        "annotations": [
            {"image_id": 0, "category_id": 9, "segmentation": form(CLASSES == 2)},
            {"image_id": 0, "category_id": 4, "segmentation": form(CLASSES > 0)},
        ],
    }
    (tmp_path / "coco.json").write_text(json.dumps(content))
    assert scores(tmp_path, tmp_path / "coco.json") == {"skull": 1, "cyst": 1}


def test_a_class_that_was_never_predicted_scores_nothing(tmp_path):
    save(tmp_path / "true/0.png", np.uint8([0, 128, 255])[CLASSES])
    save(tmp_path / "found/0.png", CLASSES * (CLASSES == 2))
    found = fetometry.evaluate(tmp_path / "found", tmp_path / "true").by_class
    assert [each.means["dice"] for each in found.values()] == [0, 1]


@pytest.mark.parametrize(
    ("corners", "rows", "columns"),
    [
        ([5, 3, 15, 3, 15, 13, 5, 13], slice(3, 13), slice(5, 15)),
        ([-9, -9, 4.6, -9, 4.6, 99, -9, 99], slice(None), slice(5)),
    ],
)
def test_a_coco_polygon_holds_the_pixels_within_it_and_no_more(tmp_path, corners, rows, columns):
    content = {
        "images": [{"id": 0, "file_name": "0.png", "height": 20, "width": 30}],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [{"image_id": 0, "category_id": 1, "segmentation": [corners]}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(content))
    expected = np.zeros((20, 30))
    expected[rows, columns] = 1
    assert np.array_equal(read_labels(*entries_in(tmp_path / "coco.json")), expected)


def dice_by_name(tmp_path, predicted, **options):
    (tmp_path / "true.json").write_text(labelme(CLASSES))
    found = fetometry.evaluate(predicted, tmp_path / "true.json", **options)
    return {row["class"]: round(row["dice"], 1) for row in found.rows}


def named_mask(tmp_path, *names):
    (tmp_path / "0.png").write_bytes(mask_png(CLASSES, names))
    return tmp_path / "0.png"


def test_names_that_match_in_part_are_refused(tmp_path):
    with pytest.raises(fetometry.FetometryError, match="no class 'head'"):
        dice_by_name(tmp_path, save(tmp_path / "0.png", CLASSES), names="head,cyst")
    with pytest.raises(fetometry.FetometryError, match="'head' and the true masks 'Skull'"):
        dice_by_name(tmp_path, named_mask(tmp_path, "head", "cyst"))


def test_classes_pair_by_name_whatever_their_order(tmp_path):
    right = {"cyst": 1, "Skull": 1}
    assert dice_by_name(tmp_path, named_mask(tmp_path, "skull", "cyst")) == right
    segments = {"SKULL": CLASSES[None] > 0, "Cyst": CLASSES[None] == 2}
    assert dice_by_name(tmp_path, slicer_file(tmp_path / "0.seg.nrrd", segments, "0 0 0")) == right


def test_classes_with_no_name_in_common_pair_in_order_and_that_is_said(tmp_path, caplog):
    assert dice_by_name(tmp_path, named_mask(tmp_path, "a", "b"), names="skull,cyst")["cyst"] == 1
    assert "share no name" in caplog.text
