"""The measuring network's recipe, for a few steps on simulated scans."""

import numpy as np
import pytest

from fetometry.anatomy.calipers import calipers_through
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.border import border_strip
from fetometry.networks.network import Network, bundled_network
from fetometry.networks.recognition import recognise
from fetometry.networks.runtime import run
from tests.helpers import save, simulated
from training.data import Row

torch = pytest.importorskip("torch", reason="needs the training extra")
pytest.importorskip("onnx", reason="needs the training extra")
# PyTorch's exporter and ONNX Runtime's quantiser warn of their own plans.
pytestmark = pytest.mark.filterwarnings("ignore")
PLANES = {"head": "Trans-thalamic", "other": "Other"}


def simulated_row(folder, view):
    scan = simulated(view)
    is_measured = view in ("head", "abdomen", "femur")
    return Row(
        image=save(folder / f"{view}.png", scan.pixels),
        mask=save(folder / f"{view}-mask.png", scan.mask) if view != "other" else None,
        classes=None,
        view=view,
        plane=PLANES.get(view, view),
        source="simulated",
        scanner="",
        group="simulated",
        mm_per_px=scan.mm_per_px,
        circumference_px=calipers_through(scan.calipers).length if is_measured else None,
        calipers=scan.calipers if is_measured else None,
    )


def test_a_few_steps_give_weights_that_the_product_loads(tmp_path, monkeypatch):
    from training import calibrate, items, mixture, recipe, shipping
    from training.checkpoint import Models
    from training.network import TEACHER_CHANNELS

    monkeypatch.setattr(mixture, "SIMULATED_SCANS", 5)
    monkeypatch.setattr(items, "SIMULATED_SECTIONS", 1)
    monkeypatch.setattr(mixture, "SMALL_SECTION_PX", 1000)
    # An untrained network outlines nothing for a CRF to learn from.
    monkeypatch.setattr(calibrate, "crf_weights", lambda *_: {})
    rows = [simulated_row(tmp_path, view) for view in (*PLANES, "abdomen", "femur", "sagittal")]
    features = {row.image: torch.ones(TEACHER_CHANNELS, 4, 6) for row in rows}
    encoder = save(tmp_path / "weights/earlier/encoder.png", np.eye(2, dtype=np.uint8))

    models = Models()
    recipe.train_round(
        models, rows, features, tmp_path, effort=3 / recipe.ALL_LABELS.steps, batch=8
    )
    network = Network.load(shipping.ship(models, rows, rows, tmp_path / "weights"))

    assert torch.load(tmp_path / "network-1.pt")["step"] == 3
    assert network.limits == shipping.LIMITS
    probabilities = recognise(AugmentedPredictions(network, simulated("head").pixels)).probabilities
    assert sum(probabilities.values()) == pytest.approx(1)
    assert encoder.exists()


def test_workers_and_resuming_do_not_change_what_is_learnt(tmp_path, monkeypatch):
    from training import loop

    def learnt(name, *, workers, stop_at=None):
        monkeypatch.setattr(loop, "DRAWING_WORKERS", workers)
        torch.manual_seed(0)
        model = torch.nn.Linear(32, 32)
        steps = iter(range(stop_at or 6))

        def losses(batch):
            next(steps)
            return {"error": (model(batch) - batch).square().mean()}

        def draw(rng):
            return torch.from_numpy(rng.standard_normal((4, 32), np.float32))

        loop.fit(model, draw, losses, loop.Schedule(6, 0.5, tmp_path / name, seed=1))
        return model.weight

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 2)
    with pytest.raises(StopIteration):
        learnt("resumed.pt", workers=0, stop_at=3)
    assert torch.equal(learnt("resumed.pt", workers=2), learnt("whole.pt", workers=0))


def test_intervals_widen_until_they_hold_experts_who_draw_otherwise():
    from training.calibrate import interval_line

    rng = np.random.default_rng(0)
    uncertainties = rng.uniform(0.01, 0.03, 400)
    is_ours = np.arange(400) < 250
    errors = rng.normal(np.where(is_ours, 0, -0.025), uncertainties / 2)
    line = interval_line(uncertainties, errors, is_ours)
    held = np.abs(errors) <= line["floor"] + line["slope"] * uncertainties
    assert held.mean() == pytest.approx(0.95, abs=0.005)


def test_the_checkpoint_is_the_bundled_network_in_float(tmp_path):
    from training.checkpoint import CHECKPOINT, Models
    from training.loop import as_batch

    Models.load(CHECKPOINT).save(tmp_path / "again.pt")
    models = Models.load(tmp_path / "again.pt")
    network = bundled_network()
    scan = simulated("abdomen")
    prediction = AugmentedPredictions(network, scan.pixels).whole.plain
    strip = border_strip(scan.pixels, calipers_through(scan.calipers).enlarged(1.05).upright())
    with torch.no_grad():
        logits = models.network(as_batch([prediction.canvas.pixels])).logits[0].numpy()
        offsets = models.border(as_batch([strip]))[0][0].numpy()
    assert logits == pytest.approx(prediction.logits, abs=0.3)
    assert offsets == pytest.approx(run(network.border_file, strip)[0], abs=0.004)
