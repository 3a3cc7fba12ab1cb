from hypothesis import given
from hypothesis import strategies as st

from fetometry.pipeline.inputs import find_inputs
from fetometry.pipeline.output_names import OutputNames
from fetometry.pipeline.pairing import pair_with_masks
from fetometry.store.store import Store

NAMES = ["a", "a.png", "A.PNG", "a.jpg", "a.png.png", "a.png~2", "x/a.png", "1.2.3", "1.2.4"]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return find_inputs([folder / name for name in names])


def claim(inputs, store):
    names = OutputNames(inputs, store, [])
    return [names.of(item).stem for item in inputs]


@given(names=st.lists(st.sampled_from(NAMES), unique=True, min_size=1))
def test_no_two_inputs_share_an_output(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    inputs = touch(folder, *names)
    with Store(folder / "out") as store:
        claimed = claim(inputs, store)
        assert len({stem.casefold() for stem in claimed}) == len(names)
        assert claim(inputs, store) == claimed


def test_a_later_run_keeps_clear_of_an_earlier_ones_outputs(tmp_path, store):
    stems = [claim(touch(tmp_path / exam, "a.png"), store)[0] for exam in "xyx"]
    assert stems == ["a", "a.png", "a"]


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
