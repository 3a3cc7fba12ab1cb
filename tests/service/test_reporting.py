"""From arrived files to the queue, a step at a time and with no network."""

import logging
import os
import secrets
import shutil
import time
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid

import fetometry
from fetometry.export import publishing
from fetometry.pipeline import file_job
from fetometry.pipeline.refreshing import links_to_publish
from fetometry.service import reporter
from fetometry.service.peers import Destination
from fetometry.service.reporter import Reporter
from fetometry.store import layout
from fetometry.store.store import Store
from fetometry.workers.pool import Workers
from tests.clinic import SMALL_AT, decide, files_holding, image, pictures, rows_in, study, visit
from tests.helpers import csv_rows, dicom, save_dicom
from tests.service.network import settings


class Service:
    def __init__(self, out):
        self.out = out
        (out / layout.ARRIVALS).mkdir(parents=True, exist_ok=True)

    def arrive(self, *paths, seconds_ago=100):
        for path in paths:
            copy = self.out / layout.ARRIVALS / f"{time.time_ns()}.{secrets.token_hex(4)}.dcm"
            shutil.copy(path, copy)
            os.utime(copy, (time.time() - seconds_ago,) * 2)

    def work(self, *paths, seconds_ago=100, **changes):
        """Start afresh, as after a kill, and do all that is due."""
        self.arrive(*paths, seconds_ago=seconds_ago)
        chosen = {"quiet_s": 60, "destination": Destination("PACS", "127.0.0.1", 1)} | changes
        with Store(self.out) as store:
            publishing.mark_if_another_edition(store)
            working = Reporter(store, settings(**chosen), Workers(in_process=True), lambda: None)
            while working.step():
                pass
            working.finish()

    def queue(self, *, send=False):
        with Store(self.out) as store:
            due = store.outbox.due(time.time(), 100)
            contents = [store.outbox.content(each) for each in due]
            store.outbox.note_sent(due if send else [])
        return [pydicom.dcmread(pydicom.filebase.DicomBytesIO(each)) for each in contents]

    def counts(self):
        with Store(self.out) as store:
            return store.inbox.counts()

    def records(self):
        with Store(self.out) as store:
            return [store.images.get(number).records[0] for number in (1, 2, 3)]

    def received(self):
        return sorted(self.out.glob("received*/*/*"))


@pytest.fixture
def service(out):
    return Service(out)


def modalities(datasets):
    return [each.Modality for each in datasets]


def predecessor(report):
    series = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    return series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID


def test_a_study_is_measured_ahead_but_reported_only_once_it_is_quiet(service, files, out):
    service.work(*files, seconds_ago=10)
    assert (service.counts(), service.queue(), rows_in(out)) == ({"measured": 3}, [], [])
    with Store(out) as store:  # Nor would `review` publish it.
        assert (len(store.changes.stale_links()), links_to_publish(store)) == (1, [])
    service.work(quiet_s=5)
    assert modalities(service.queue()) == ["SR", "OT", "SEG", "SEG", "SEG"]
    assert "below-3rd" in rows_in(out)[0]["flags"]
    for each in service.queue():
        assert "unverified" in each.SeriesDescription
        assert (each.PatientID, each.StudyInstanceUID) == ("P1", "1.2.3.154.999")


def test_a_late_object_sends_only_what_is_new(service, files):
    service.work(*files[1:])
    first, picture, *_ = service.queue(send=True)
    service.work(files[0])
    second, revised, _ = queue = service.queue()
    assert modalities(queue) == ["SR", "OT", "SEG"]
    assert predecessor(second) == first.SOPInstanceUID
    assert revised.SeriesInstanceUID != picture.SeriesInstanceUID
    assert "revision 2" in revised.SeriesDescription


def test_an_unsent_picture_gives_way_to_its_revision_and_the_reports_stay_a_chain(service, files):
    service.work(*files[1:])
    service.work(files[0])
    queue = service.queue()
    assert modalities(queue) == ["SR", "SEG", "SEG", "SR", "OT", "SEG"]
    assert predecessor(queue[3]) == queue[0].SOPInstanceUID


def test_the_same_objects_again_or_our_own_change_nothing(service, files, out, tmp_path):
    service.work(*files, files[0])
    service.queue(send=True)
    before = {path: path.stat().st_mtime_ns for path in [*service.received(), out / "exams.csv"]}
    service.work(*files, *out.glob("reports/*/*.dcm"))
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert (service.counts(), service.queue()) == ({"measured": 3, "own": 5}, [])
    # A PACS may forward it with more in its header.
    forwarded = pydicom.dcmread(files[0])
    forwarded.InstitutionName = "Forwarded"
    service.work(save_dicom(tmp_path / "forwarded.dcm", forwarded))
    assert (len(csv_rows(out / "results.csv")), service.queue()) == (3, [])
    assert {path.read_bytes() for path in files} <= set(map(Path.read_bytes, service.received()))


def test_a_corrected_patient_id_moves_the_exam_and_its_queue(service, files, out, tmp_path, caplog):
    service.work(*files[1:])
    service.queue(send=True)
    service.work(files[0])
    service.work(*visit(tmp_path / "again", patient="P2").iterdir())
    (row,) = rows_in(out)
    assert (row["images"], {each.PatientID for each in service.queue()}) == ("3", {"P2"})
    assert "exam-0001 has lost its images" in caplog.text
    service.work(*files)  # The scanner's uncorrected copies.
    assert rows_in(out) == [row]
    fetometry.forget(out, patient="P2")
    assert (service.received(), files_holding(out, "PLANTED")) == ([], [])


def test_a_decision_is_queued_by_whoever_publishes_it(service, files, out):
    service.work(*files)
    first, picture, *_ = service.queue(send=True)
    decide(out, service.records()[0])
    fetometry.report(output=out)
    second, revised = service.queue()[:2]
    assert predecessor(second) == first.SOPInstanceUID
    assert not np.array_equal(revised.pixel_array[60:], picture.pixel_array[60:])


def test_an_upgrade_sends_no_old_exam_again_until_it_changes(service, files, out, monkeypatch):
    service.work(*files)
    first, *_ = service.queue(send=True)
    for module in ("publishing", "patient_job", "dicom_common"):
        monkeypatch.setattr(f"fetometry.export.{module}.__version__", "99")
    service.work()
    assert service.queue() == []
    decide(out, service.records()[0])
    service.work()
    assert predecessor(service.queue()[0]) == first.SOPInstanceUID


def test_nothing_is_queued_without_a_pacs_or_for_another_kind_of_scan(service, files, tmp_path):
    service.work(*files, destination=None)
    liver = study(10, "P2", BodyPartExamined="LIVER")
    service.work(image(tmp_path / "liver.dcm", "other", liver))
    service.work(image(tmp_path / "unnamed.dcm", "other", study(20, "P3")))
    assert (len(rows_in(service.out)), service.queue()) == (3, [])
    service.work(image(tmp_path / "ob.dcm", "other", study(30, "P4", StudyDescription="OB growth")))
    assert modalities(service.queue()) == ["SR", "OT"]


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_odd_objects_are_kept_counted_and_listed(service, files, out, tmp_path, caplog):
    pixels = np.zeros((8, 8), np.uint8)
    path_like = {"PatientID": "../PLANTED", "StudyInstanceUID": "../..", "SOPInstanceUID": "/x"}
    other = save_dicom(tmp_path / "a", dicom(pixels, SOPClassUID=uid.CTImageStorage, **path_like))
    deflated = pydicom.dcmread(files[2])
    deflated.decompress(generate_instance_uid=False)
    deflated.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    files[0].write_bytes(files[0].read_bytes()[:-9000])
    (tmp_path / "b").write_bytes(b"PLANTED")
    service.work(other, tmp_path / "b", *files[:2], save_dicom(tmp_path / "c", deflated))
    assert service.counts() == {"measured": 2, "failed": 2, "other": 1}
    assert len(service.received()) == 5
    assert not any("PLANTED" in str(path) for path in out.rglob("*"))
    index = (out / "index.html").read_text("utf-8")
    assert (index.count('<td class="file">received'), "PLANTED" in index) == (2, False)
    assert "Its header cannot be read" in index
    assert "PLANTED" not in caplog.text
    assert rows_in(out)[0]["fl_mm"]


@pytest.mark.parametrize("by", ["patient", "exam"])
def test_forget_removes_received_files_and_queued_objects(service, files, out, tmp_path, by):
    hers = study(SMALL_AT)
    other = dicom(np.zeros((8, 8), np.uint8), SOPClassUID=uid.CTImageStorage, **hers)
    files[0].write_bytes(files[0].read_bytes()[:-9000])
    service.work(*files, save_dicom(tmp_path / "other.dcm", other))
    service.work(image(tmp_path / "kept.dcm", "head", study(100, "P2"), seed=1))
    service.arrive(image(tmp_path / "late.dcm", "other", hers))
    assert len(files_holding(out, "PLANTED^P1")) > 5
    fetometry.forget(out, **{by: "P1" if by == "patient" else rows_in(out)[1]["exam_code"]})
    service.work()
    assert files_holding(out, "PLANTED^P1", hers["StudyInstanceUID"]) == []
    assert {each.PatientID for each in service.queue()} == {"P2"}
    assert (service.counts(), len(csv_rows(out / "results.csv"))) == ({"measured": 1}, 1)


def test_a_patient_who_is_not_yet_measured_can_be_forgotten(service, files, out):
    service.work()
    service.arrive(*files)
    assert len(fetometry.forget(out, patient="P1").files) == 3
    assert files_holding(out, "PLANTED", "1.2.3.154") == []


def test_one_forgotten_while_she_is_measured_does_not_come_back(service, files, out, monkeypatch):
    measure = file_job.FileJob.__call__

    def then_forget(job, task):
        result = measure(job, task)
        fetometry.forget(out, patient="P1")
        return result

    monkeypatch.setattr(file_job.FileJob, "__call__", then_forget)
    service.work(files[0])
    assert (files_holding(out, "PLANTED", "1.2.3.154"), rows_in(out)) == ([], [])


def test_expiry_keeps_results_pictures_and_whatever_waits(service, files, out, tmp_path):
    service.work(*files[1:], keep_days=1)
    assert len(service.received()) == 2
    waiting = image(tmp_path / "waiting.dcm", "head", study(100, "P2"), seed=1)
    service.work(waiting, seconds_ago=10, keep_days=0)
    assert [pydicom.dcmread(path).PatientID for path in service.received()] == ["P2"]
    service.work(files[0], keep_days=0)
    (row,) = rows_in(out)
    assert (len(pictures(out, row)), row["dicom_files"], bool(row["efw_g"])) == (3, "5", True)


def test_a_study_that_meets_a_bug_holds_up_no_other(service, files, tmp_path, monkeypatch, caplog):
    measure_into = reporter.measure_into

    def failing(store, inputs, *others, **options):
        assert len(inputs) == 1, "PLANTED"
        return measure_into(store, inputs, *others, **options)

    with monkeypatch.context() as patch:
        patch.setattr(reporter, "measure_into", failing)
        service.work(*files, image(tmp_path / "b.dcm", "head", study(100, "P2"), seed=1))
    assert {each.PatientID for each in service.queue(send=True)} == {"P2"}
    assert [each.levelno for each in caplog.records] == [logging.ERROR]
    assert "PLANTED" not in caplog.text
    service.work()
    assert {each.PatientID for each in service.queue()} == {"P1"}


def test_an_exam_whose_objects_cannot_be_made_is_listed(service, files, out, monkeypatch):
    service.work(*files[1:])
    monkeypatch.setattr("fetometry.export.dicom_files.summary_picture", None)
    service.work(files[0])
    assert modalities(service.queue()) == ["SR"]
    assert "A bug in fetometry" in (out / "index.html").read_text("utf-8")
