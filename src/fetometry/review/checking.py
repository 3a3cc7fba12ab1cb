"""Check. Every edit is kept as a draft, and only accepting or rejecting makes a decision."""

from dataclasses import asdict, replace
from typing import Any

from fetometry.anatomy.catalogue import STRUCTURES
from fetometry.anatomy.views import View
from fetometry.biometry.decision import Decision
from fetometry.biometry.locate import LOCATORS, located_in
from fetometry.biometry.record import Record, Status, Verdict
from fetometry.biometry.suggestion import suggest
from fetometry.errors import FetometryError
from fetometry.exams.facts import exam_number
from fetometry.pipeline.attaching import Wanted
from fetometry.review.drafts import Draft
from fetometry.review.exams import Exams
from fetometry.review.requests import Json, StaleError, choice, parsing
from fetometry.review.scans import Key, Scans
from fetometry.scans.blanking import blank_outside_field
from fetometry.store.attachments import Attached, CropKey
from fetometry.store.history import History, State, calipers_part, picture_key
from fetometry.store.images import image_id
from fetometry.store.store import Store


def catalogue_for_the_page() -> Json:
    structures = [
        {
            "name": structure.name,
            "view": structure.view,
            "is_ellipse": structure.shape.IS_CLOSED,
            "is_automatic": structure in LOCATORS,
            "hint": structure.hint,
        }
        for structure in STRUCTURES.values()
    ]
    return {"views": list(View), "structures": structures}


class Checking:
    def __init__(self, scans: Scans, store: Store, exams: Exams) -> None:
        self._scans = scans
        self._store = store
        self._exams = exams
        self._history = History(store.database, "calipers")

    def row(self, key: Key) -> Json:
        """A scan as the list shows it. One with a draft is open, whatever was decided before."""
        automatic = self._scans.records[key]
        record = self._store.in_force(automatic)
        is_edited = self._stored_draft(automatic) is not None
        values = (f"{name} {m.value:.1f} {m.unit}" for name, m in record.measurements.items())
        # The tables call a rejected scan declined, but it is not the program that declined it.
        status = Verdict.REJECTED if record.review == Verdict.REJECTED else record.status
        return {
            "number": key.number,
            "place": key.place,
            "panel": automatic.panel,
            "plane": automatic.plane,
            "name": self._scans.inputs[key.number].relative,
            "exam": record.exam_code,
            "status": status,
            "fetus": self._store.assignments.get(automatic),
            "summary": " · ".join(filter(None, (record.view, next(values, status)))),
            "measures": list(record.measurements),
            "review": None if is_edited else record.review,
            "is_edited": is_edited,
            "doubt": _doubt(automatic),
        }

    def detail(self, number: int, place: int, unsaved: Json | None = None) -> Json:
        """The scan with its draft, or with an `unsaved` one, as if that were accepted."""
        key = Key(number, place)
        automatic = self._scans.record(number, place)
        problem = self._scans.problem(number)
        with self._store.database.reading():
            record = self._store.in_force(automatic)
            decision = self._store.decisions.get(automatic)
            draft = self._stored_draft(automatic) if unsaved is None else _sent_draft(unsaved)
            detail = {
                "row": self.row(key),
                "version": self._version(automatic),
                "problem": problem,
                "has_decision": decision is not None,
                "is_reopened": decision is not None and record.review is None,
            }
        objection = None
        if draft:
            record = self._store.site.apply(draft.decision(automatic).as_placed(automatic))
            objection = draft.objection(automatic)
        detail |= {
            "record": record.to_json(),
            "draft": asdict(draft or Draft.of(automatic, decision)),
            "objection": objection,
            "exam": self._exams.sheet(automatic, record if draft and not objection else None),
        }
        if problem:
            return detail
        scan = self._scans.scan(number, record.frame)
        return detail | {
            "size": scan.pixels.shape[::-1],
            "frames": scan.frame_count,
            "panels": [each.box for each in scan.panels],
            "ruler": self._scans.ticks(number, record.frame, record.panel),
        }

    def act(self, number: int, place: int, request: Json) -> Json:
        """Edit, accept, reject, withdraw, undo or redo, on the `version` that the page shows."""
        key = Key(number, place)
        automatic = self._scans.record(number, place)
        action = choice(request, "action", "edit", "accept", "reject", "withdraw", "undo", "redo")
        draft = None
        if action in ("edit", "accept", "reject"):
            draft = _sent_draft(request.get("draft"))
            scan = self._scans.scan(number, draft.frame)
            draft.require_within(scan.panels[automatic.panel].box, automatic)
        picture = picture_key(automatic)
        part = calipers_part(automatic)
        with self._store.database.writing():
            if request.get("version") != self._version(automatic):
                raise StaleError
            if self._store.images.path(image_id(str(automatic.image_code))) is None:
                raise FetometryError("This scan has since been removed from the results folder.")
            before = self._store.decisions.get(automatic)
            if before and not self._history.latest(picture, part).id:
                self._history.add(picture, part, _state(before, None), undoable=False)
            if action in ("undo", "redo"):
                current = self._history.latest(picture, part)
                step = self._history.travelled(current, back=action == "undo")
                if step is None:
                    raise FetometryError(f"There is nothing to {action} here.")
                self._history.put(picture, part, step)
                state = step.state
            else:
                state = _after(action, automatic, before, draft)
                self._history.add(picture, part, state)
            after = state.get("decision") and Decision.from_json(state["decision"])
            if after != before or action in ("accept", "reject"):
                self._store.decisions.save(automatic, after or None)
                self._keep_crop(number, automatic)
                self._exams.mark_edited(exam_number(str(automatic.exam_code)))
        self._scans.changes.append(key)
        return self.detail(number, place)

    def _keep_crop(self, number: int, automatic: Record) -> None:
        """Store the picture of the calipers that are now in force, if it is a new one."""
        record = self._store.in_force(automatic)
        identify = self._store.exams.identifies(exam_number(str(record.exam_code)))
        is_kept = self._store.attachments.has_crop(CropKey.of(record, whole_field=False))
        if record.measurements and not is_kept and not self._scans.problem(number):
            scan = self._scans.scan(number, record.frame)
            crops = Wanted(identify=identify).crops_of(scan, blank_outside_field(scan), [record])
            self._store.attachments.put(image_id(str(record.image_code)), Attached(crops))

    def _version(self, automatic: Record) -> str:
        step = self._history.latest(picture_key(automatic), calipers_part(automatic))
        return f"{step.id}.{self._store.decisions.latest_id(automatic)}"

    def _stored_draft(self, automatic: Record) -> Draft | None:
        stored = self._history.latest(picture_key(automatic), calipers_part(automatic)).state.get(
            "draft"
        )
        return Draft.from_json(stored) if stored else None

    def suggest(self, number: int, place: int, request: Json) -> Json:
        """Calipers for a view, or for the likeliest. Where the checks fail, a guess and the `doubt`."""
        with parsing():
            frame = int(request["frame"])
            view = None if request["view"] is None else View(request["view"])
        scan = self._scans.scan(number, frame)
        panel = scan.panels[self._scans.record(number, place).panel]
        found = suggest(scan, panel, view)
        draft = Draft(found.view, scan.frame, found.points)
        points = draft.within(panel.box).points if found.warning else found.points
        return {"view": found.view, "points": points, "doubt": found.warning}


def _sent_draft(sent: Any) -> Draft:
    with parsing():
        return Draft.from_json(sent)


def _after(action: str, automatic: Record, before: Decision | None, draft: Draft | None) -> State:
    if draft is None:  # It is withdrawn.
        return _state(None, None)
    if action == "edit":
        return _state(before, None if draft == Draft.of(automatic, before) else draft)
    if action == "reject":
        return _state(replace(draft.decision(automatic), verdict=Verdict.REJECTED), None)
    if objection := draft.objection(automatic):
        raise FetometryError(objection)
    return _state(draft.decision(automatic), None)


def _state(decision: Decision | None, draft: Draft | None) -> State:
    return {"decision": decision and asdict(decision), "draft": draft and asdict(draft)}


def _doubt(record: Record) -> float:
    """Standard planes that were declined come first, then the widest intervals, then other views."""
    if record.measurements:
        return record.relative_half_width
    if record.status == Status.FAILED:
        return -1.0
    return 1.0 if located_in(record.view) else 0.0
