import re

import numpy as np
from PIL import Image

from tests.helpers import cli, dicom, save, save_dicom, simulated


def test_train_segment_evaluate(labelled, tmp_path):
    images, masks = labelled
    model, out = tmp_path / "fetus.model", tmp_path / "out"
    printed = cli("train", images, masks, "-o", model, "--names", "fetus").stdout
    assert re.search(r"Class 1, fetus: value 255, \d+\.\d% of the picture", printed)
    with Image.open(tmp_path / "fetus.model.labels.png") as preview:
        assert preview.width > 1500
    save(images / "deeper/extra.jpg", simulated("sagittal", 3).pixels[:500])
    cli("segment", images, "--model", model, "-o", out, "--marginals")
    with (
        Image.open(out / "masks/deeper/extra.png") as mask,
        Image.open(out / "marginals/deeper/extra.png") as marginals,
    ):
        assert (mask.size, set(np.unique(mask))) == ((800, 500), {0, 255})
        assert len(np.unique(marginals)) > 50
    done = cli("evaluate", out / "masks", masks)
    assert float(done.stdout.splitlines()[-1].split()[0]) > 0.93
    assert "extra.png has no true mask" in done.stderr


def test_a_mask_of_the_wrong_size_is_named(labelled, tmp_path):
    images, masks = labelled
    save(masks / "1.png", simulated("sagittal").mask[:100])
    done = cli("train", images, masks, "-o", tmp_path / "a.model", status=1)
    assert (
        done.stderr
        == f"{masks / '1.png'} is 800x100 but its scan is 800x540; save masks at the scan's size.\n"
    )
    assert not (tmp_path / "a.model").exists()


def test_every_frame_of_a_cine_gets_a_mask_that_can_train(tmp_path):
    save_dicom(
        tmp_path / "in/loop.dcm",
        dicom(np.stack([simulated("head", seed).pixels for seed in range(2)])),
    )
    (tmp_path / "in/bad.jpg").write_text("no picture")
    cli("segment", tmp_path / "in", "-o", tmp_path / "out", status=1)
    assert sorted(path.name for path in tmp_path.glob("out/masks/loop.frames/*")) == [
        "0000.png",
        "0001.png",
    ]
    assert (
        "Trained on 2 images"
        in cli("train", tmp_path / "in", tmp_path / "out/masks", "-o", tmp_path / "m").stdout
    )


def test_the_demo_says_that_it_is_simulated(tmp_path):
    printed = cli("demo", "-o", tmp_path).stdout
    assert "simulated" in printed.splitlines()[0]
    sizes = [line.split() for line in printed.splitlines() if " true " in line]
    assert [words[0] for words in sizes] == ["HC", "BPD", "OFD", "AC", "FL"]
    assert all(abs(float(words[5]) / float(words[2]) - 1) < 0.03 for words in sizes)
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.width > 1500
