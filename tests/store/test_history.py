"""However the facts came, a results folder says what one fresh run over the same facts says."""

import tempfile
from datetime import timedelta
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import fetometry
from fetometry.biometry.record import Verdict
from tests.clinic import DUE, VIEWS, decide, image, own_report, pictures, report_file, study
from tests.helpers import csv_rows

# An object is its study's day, and what it holds.
OBJECTS = [(87, "CRL"), (154, "HC"), *((day, view) for day in (140, 154) for view in VIEWS)]
PATIENTS = st.sampled_from(["P1", "P2"])
DUE_DATES = st.sampled_from([DUE, DUE + timedelta(14)])
CODED = "exam_code", "pregnancy_code", "report", "folder", "outliers"


def write(path, thing, patient):
    day, content = thing
    if content in VIEWS:
        return image(path, content, study(day, patient))
    return report_file(path, {content: 60 if content == "CRL" else 175}, study(day, patient))


def results(out):
    """By study and patient: all but the codes, with the pictures and the DICOM report's numbers."""
    rows = csv_rows(out / "exams.csv") if (out / "exams.csv").exists() else []
    found = {}
    for row in rows:
        page = (out / row["report"]).read_text("utf-8")
        patient = "P1" if "patient ID P1" in page else "P2"
        mates = {
            each["study_uid"] for each in rows if each["pregnancy_code"] == row["pregnancy_code"]
        }
        tree = own_report(out, row).iterall() if int(row["dicom_files"]) else []
        numbers = [each.value for each in tree if each.keyword == "NumericValue"]
        values = {name: value for name, value in row.items() if name not in CODED}
        found[row["study_uid"], patient] = values, mates, pictures(out, row), numbers
    files = [path for path in out.glob("reports/**/*") if path.is_file()]
    assert len(files) == sum(1 + int(row["dicom_files"]) for row in rows) and len(found) == len(
        rows
    )
    return found


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.out = self.folder / "out"
        self.names = count()
        self.files = {}  # By path: the object, and the patient that the file names.
        self.owners = {}  # The facts: each object's patient, its verdict, and the dates in order.
        self.verdicts = {}
        self.dates = []

    def teardown(self):
        self.scratch.cleanup()

    def report(self, inputs=None, out=None, **options):
        return fetometry.report(
            inputs, out or self.out, identify=True, dicom=True, jobs=1, **options
        )

    def new_path(self):
        return self.folder / f"in/{next(self.names)}/IM1"

    @property
    def exams(self):
        return sorted({(day, patient) for (day, _), patient in self.owners.items()})

    @initialize(things=st.sets(st.sampled_from(OBJECTS), min_size=4))
    def start(self, things):
        self.files = {write(self.new_path(), each, "P1"): (each, "P1") for each in sorted(things)}
        self.owners = dict.fromkeys(things, "P1")
        self.report(list(self.files))

    @rule(thing=st.sampled_from(OBJECTS), patient=PATIENTS, to_inbox=st.booleans())
    def send(self, thing, patient, to_inbox):
        """For the first time, again, or under a corrected ID."""
        path = write(self.folder / "inbox/IM1" if to_inbox else self.new_path(), thing, patient)
        self.files[path] = thing, patient
        before = thing[0], self.owners.get(thing, patient)
        self.owners[thing] = patient
        if before not in self.exams:
            self.dates = [
                ((thing[0], patient) if of == before else of, due) for of, due in self.dates
            ]
        self.report(path)

    @precondition(lambda self: self.files)
    @rule(data=st.data(), action=st.sampled_from(["repeat", "move", "delete"]))
    def handle_a_file(self, data, action):
        path = data.draw(st.sampled_from(sorted(self.files)))
        if action == "delete":
            path.unlink()
            del self.files[path]
            return
        if action == "move":
            moved = self.new_path()
            moved.parent.mkdir()
            self.files[moved] = self.files.pop(path)
            path = path.move(moved)
        self.report(path)

    @precondition(lambda self: self.files)
    @rule(data=st.data(), due=DUE_DATES)
    def type_a_date(self, data, due):
        path = data.draw(st.sampled_from(sorted(self.files)))
        thing, _ = self.files[path]
        self.dates.append(((thing[0], self.owners[thing]), due))
        self.report(path, edd=due)

    @rule(patient=PATIENTS, due=DUE_DATES)
    def give_a_patients_row(self, patient, due):
        self.dates.append((patient, due))
        self.report(dates=self.table(patient, due))

    def table(self, patient, due):
        (self.folder / "dates.csv").write_text(f"patient_id,edd\n{patient},{due}")
        return self.folder / "dates.csv"

    @precondition(lambda self: any(content in VIEWS for _, content in self.owners))
    @rule(data=st.data(), verdict=st.sampled_from([Verdict.ACCEPTED, Verdict.REJECTED]))
    def review(self, data, verdict):
        thing = data.draw(st.sampled_from(sorted(each for each in self.owners if each[1] in VIEWS)))
        self.verdicts[thing] = verdict
        self.decide(self.out, thing)
        self.report()

    def decide(self, out, thing):
        (record,) = fetometry.measure(write(self.folder / "shown", thing, "P1"))
        decide(out, record, self.verdicts[thing])

    @precondition(lambda self: self.owners)
    @rule(data=st.data(), whole_patient=st.booleans())
    def forget(self, data, whole_patient):
        day, patient = data.draw(st.sampled_from(self.exams))
        gone = (
            [each for each in self.exams if each[1] == patient]
            if whole_patient
            else [(day, patient)]
        )
        if whole_patient:
            fetometry.forget(self.out, patient=patient)
        else:
            (code,) = (
                row["exam_code"]
                for row in csv_rows(self.out / "exams.csv")
                if row["accession"] == f"ACC{day}"
                and f"patient ID {patient}" in (self.out / row["report"]).read_text("utf-8")
            )
            fetometry.forget(self.out, exam=code)
        self.owners = {each: of for each, of in self.owners.items() if (each[0], of) not in gone}
        self.verdicts = {each: said for each, said in self.verdicts.items() if each in self.owners}
        self.files = {path: held for path, held in self.files.items() if held[0] in self.owners}
        gone += [] if patient in self.owners.values() else [patient]
        self.dates = [(of, due) for of, due in self.dates if of not in gone]

    @invariant()
    def equals_one_fresh_run(self):
        fresh = self.folder / f"fresh{next(self.names)}"
        paths = {}
        for (day, content), patient in self.owners.items():
            paths[day, patient] = write(fresh / f"in/{day}{content}", (day, content), patient)
        for thing in self.verdicts:
            self.decide(fresh / "out", thing)
        if paths:
            self.report(fresh / "in", fresh / "out")
        for of, due in self.dates if paths else ():
            given = {"edd": due} if of in paths else {"dates": self.table(of, due)}
            self.report(paths.get(of), fresh / "out", **given)
        assert results(self.out) == results(fresh / "out")


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=6, stateful_step_count=10)
