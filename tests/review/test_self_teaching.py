"""Teach learns from its folder's other scans after Train has answered."""

import pytest

import fetometry
from fetometry.store.layout import TAUGHT_MASKS, TAUGHT_MODEL
from tests.helpers import save, simulated
from tests.review.test_teaching import Session


@pytest.fixture
def session(store, tmp_path):
    """Two masks have been trained on. Each scan is an exam of its own, and the last is of a femur."""
    for seed in range(6):
        save(
            tmp_path / f"in/{seed}/a.png",
            simulated("sagittal" if seed < 5 else "femur", seed).pixels,
        )
    for seed in range(2):
        save(store.folder / TAUGHT_MASKS / f"{seed}/a.png", simulated("sagittal", seed).mask)
    opened = Session(store, tmp_path / "in")
    assert "now learning from the other scans" in opened.teaching.train()["model"]
    return opened


def finish(teaching):
    while teaching.learn_a_little():
        pass


def test_the_better_model_leaves_a_shown_outline_as_it_is(session, store):
    teaching = session.teaching
    shown = session.view(2, "model")
    revision = teaching.revision
    finish(teaching)
    assert teaching.revision != revision
    assert teaching.state()["model"] == fetometry.load_model(store.folder / TAUGHT_MODEL).outlook
    assert "its own masks of 2 of 4 unlabelled" in teaching.state()["model"]
    teaching._proposal.cache_clear()
    accepted = session.act("accept", 2, shown["version"], start="model")
    assert accepted["labels"] == shown["labels"]


def test_training_again_starts_the_learning_again(session):
    teaching = session.teaching
    teaching.learn_a_little()
    session.act("accept", 2, session.view(2, "model")["version"], start="model")
    teaching.train()
    finish(teaching)
    assert "Trained on 3 images, and on its own masks of 1 of 3" in teaching.state()["model"]


def test_the_model_is_forgotten_with_a_patient_whom_it_learnt_from(session, store):
    finish(session.teaching)
    model = store.folder / TAUGHT_MODEL
    assert model not in fetometry.forget(store.folder, exam="exam-0006").files
    removed = [fetometry.forget(store.folder, exam=f"exam-000{n}").files for n in (3, 4, 5)]
    assert sum(model in files for files in removed) == 1
    assert not model.exists()
