"""Teach's masks, classes and sizes, below the page."""

import os
from dataclasses import asdict, replace

import numpy as np
import pytest

import fetometry
from fetometry.biometry.measurer import Measurer
from fetometry.labels.legend import read_mask_png
from fetometry.learning.model_file import load_model
from fetometry.pipeline.attaching import Wanted
from fetometry.pipeline.inputs import Inputs
from fetometry.pipeline.take_in import measure_into
from fetometry.review.checking import Checking
from fetometry.review.drafts import Draft
from fetometry.review.exams import Exams
from fetometry.review.patients import Patients
from fetometry.review.scans import Scans
from fetometry.review.taught_masks import as_text
from fetometry.review.teaching import Teaching
from fetometry.store.history import History, picture_key
from fetometry.workers.pool import Workers
from tests.helpers import csv_rows, save

BOX = [(300, 200), (400, 200), (400, 250), (300, 250), (300, 200)]
OTHER_BOX = [(x, y + 100) for x, y in BOX]


class Session:
    """One run of the server."""

    def __init__(self, store, folder):
        self.folder = store.folder
        self.scans = Scans(Inputs([folder]))
        workers = Workers(in_process=True)
        for outcome in measure_into(store, self.scans.found, Measurer(), workers, wanted=Wanted()):
            self.scans.add(outcome)
        exams = Exams(self.scans, store, Patients(store, identify=False))
        self.checking = Checking(self.scans, store, exams)
        self.teaching = Teaching(self.scans, store, None)
        self.teaching.state()

    def view(self, number=0, start="blank"):
        return self.teaching.view(number, 0, {"start": start})

    def act(self, action, number=0, version=None, **more):
        request = {"action": action, "start": "blank"} | more
        request["version"] = version or self.view(number)["version"]
        return self.teaching.act(number, 0, request)

    def outline(self, number, *rings):
        """Each ring is a class's number and its points."""
        for label, points in rings:
            self.act("stroke", number, label=label, points=points, width=9)
        self.act("accept", number)

    def change(self, call, **request):
        return call(request | {"before": self.teaching.state()["names"]})

    def file(self, number=0):
        return self.folder / f"taught/masks/{number}.png"

    def table(self, *columns):
        self.teaching.sizes.catch_up()
        rows = csv_rows(self.folder / "structures.csv")
        return [tuple(row[column] for column in columns) for row in rows]


@pytest.fixture
def session(store, labelled):
    return Session(store, labelled[0])


def test_names_and_removals_reach_the_masks_the_model_and_the_table(session, store, labelled):
    teaching = session.teaching
    session.change(teaching.rename, names=["slip", "cyst", "unused"])
    for number in range(2):
        session.outline(number, (1, BOX), (2, OTHER_BOX))
    session.act("accept", 2)
    with pytest.raises(fetometry.FetometryError, match="unused; brush it on one, or remove it"):
        teaching.train()
    session.change(teaching.remove, place=2)
    teaching.train()
    assert session.change(teaching.remove, place=0)["held_by"] == 2
    state = session.change(teaching.remove, place=0, is_confirmed=True)
    assert state["problem"] == "The model still finds slip; train again."
    session.change(teaching.rename, names=["follicle"])

    assert load_model(store.folder / "taught/taught.model").names == ("slip", "follicle")
    assert read_mask_png(session.file(), 1)[[225, 325], 350].tolist() == [0, 1]
    from_files = fetometry.train(labelled[0], session.file().parent, features="wavelet")
    assert from_files.names == ("follicle",)
    assert session.table("class", "pieces") == [("follicle", "1")] * 2 + [("follicle", "0")]

    later = Session(store, labelled[0])
    later.act("undo")
    (size,) = later.view()["sizes"]
    assert (size["name"], size["area"]) == ("follicle", 101 * 51)
    later.act("withdraw")
    later.act("restart", start="model")
    assert later.act("accept")["sizes"][0]["area"] == pytest.approx(101 * 51, rel=0.5)


def test_sizes_follow_the_ruler_and_go_with_their_mask_or_patient(session, store):
    for number in range(3):
        session.outline(number, (1, BOX), (1, [(x / 2, y / 2) for x, y in BOX]))
    assert session.table("unit", "source") == [("px", "teach")] * 3
    draft = replace(Draft.of(session.scans.record(0), None), ruler_mm_per_px=0.2)
    request = {"action": "edit", "draft": asdict(draft), "version": "0.0"}
    session.checking.act(0, 0, request)
    session.act("withdraw", 1)
    assert session.table("unit", "short_axis", "piece_short_axes") == [
        ("mm", "10.2", "10.2 5.2"),
        ("px", "51.0", "51.0 26.0"),
    ]
    fetometry.forget(store.folder, exam="exam-0001")
    assert not store.database.rows("SELECT * FROM structures")


@pytest.mark.parametrize("is_copied_in_later", [False, True])
def test_an_older_edit_goes_behind_the_accepted_mask(session, store, labelled, is_copied_in_later):
    edit = np.zeros((540, 800), bool)
    edit[:10, :10] = True
    session.outline(0, (1, BOX))
    version = session.act("stroke", label=1, points=OTHER_BOX, width=9)["version"]
    if not is_copied_in_later:
        save(session.file(), edit)
    session.act("accept", version=version)
    if is_copied_in_later:
        save(session.file(), edit)
        os.utime(session.file(), (1e9, 1e9))

    later = Session(store, labelled[0])
    assert later.view()["sizes"][0]["pieces"] == 2
    assert read_mask_png(later.file(), 1).sum() == 2 * 101 * 51
    assert later.act("undo")["sizes"][0]["area"] == 100


def test_masks_from_before_classes_could_go_show_as_they_did(session, store, labelled):
    accepted = np.arange(540 * 800, dtype=np.uint32).reshape(540, 800) // 7000 % 3
    state = {"accepted": as_text(accepted), "file": "taught/masks/0.png"}
    with store.database.writing():
        store.database.set_fact("taught classes", "organ\ncyst")
        for each in (state, state | {"draft": as_text(accepted[::-1])}):
            History(store.database, "mask").add(picture_key(session.scans.record(0)), 0, each)
    later = Session(store, labelled[0])
    assert later.view()["labels"] == as_text(accepted[::-1])
    assert later.act("undo")["labels"] == as_text(accepted)
    assert later.table("class") == [("organ",), ("cyst",)]


def test_a_newer_edit_shows_as_soon_as_its_scan_does(session):
    session.outline(0, (1, BOX))
    save(session.file(), np.eye(540, 800, dtype=bool))
    later = session.file().stat().st_mtime + 1
    os.utime(session.file(), (later, later))
    assert session.view()["sizes"][0]["area"] == 540
