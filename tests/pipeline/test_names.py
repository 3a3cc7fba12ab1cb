import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.errors import UsageError
from fetometry.pipeline.inputs import Input
from fetometry.pipeline.names import claim_names
from fetometry.pipeline.pairing import pair_with_masks

NAMES = ["a", "a.png", "A.PNG", "a.jpg", "a.png.png", "a.png~2", "x/a.png", "1.2.3", "1.2.4"]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [Input(name, str(folder / name), name) for name in names]


@given(names=st.lists(st.sampled_from(NAMES), unique=True))
def test_no_two_inputs_share_an_output(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    inputs = touch(folder, *names)
    claimed = claim_names(inputs, folder / "out", [])
    assert len({name.stem.casefold() for name in claimed}) == len(names)
    assert claim_names(inputs, folder / "out", []) == claimed


def test_a_later_run_keeps_clear_of_an_earlier_ones_outputs(tmp_path):
    stems = [
        claim_names(touch(tmp_path / exam, "a.png"), tmp_path / "out", [])[0].stem for exam in "xyx"
    ]
    assert stems == ["a", "a.png", "a"]


def test_masks_that_were_there_before_are_never_overwritten(tmp_path):
    touch(tmp_path, "masks/a.png")
    with pytest.raises(UsageError, match="would be lost"):
        claim_names(touch(tmp_path / "images", "a.jpg"), tmp_path, ["masks"])


def test_pairing_by_name_folder_and_frame(tmp_path):
    touch(tmp_path / "i", "One.JPG", "x/a.png", "y/a.png", "loop.mp4", "lone.png")
    touch(tmp_path / "m", "one.png", "y/a.png", "z/a.png", "loop.frames/0007.png")
    pairing = pair_with_masks(tmp_path / "i", tmp_path / "m")
    found = [
        (pair.image.relative_to(tmp_path / "i").as_posix(), pair.frame) for pair in pairing.pairs
    ]
    assert found == [("loop.mp4", 7), ("One.JPG", 0), ("y/a.png", 0)]
    assert (len(pairing.lone_images), len(pairing.lone_masks)) == (2, 1)


def test_hc18_annotations_beside_their_images(tmp_path):
    touch(tmp_path, "000_HC.png", "000_HC_Annotation.png")
    (pair,) = pair_with_masks(tmp_path, tmp_path).pairs
    assert (pair.image.name, pair.mask.name) == ("000_HC.png", "000_HC_Annotation.png")
