"""Taking in the dates that a call gives. A row whose exam has not come yet waits for it."""

import logging
from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.exams.assessment import assessed_exams, exams_by_woman
from fetometry.exams.facts import exam_code
from fetometry.exams.identity import links_visits
from fetometry.exams.supplied import Statement, Supplied
from fetometry.pipeline.dates_table import DatedExam, DatesRow, DatesTable, contradict
from fetometry.store.statements import Said, WaitingRow
from fetometry.store.store import Store
from fetometry.tables.matching import RowKey, anchored, keys_above, own_keys
from fetometry.tables.reading import name_unused_rows

logger = logging.getLogger(__name__)


def take_in_dates(
    store: Store,
    exams: list[int],
    root: str | None,
    *,
    typed: Supplied,
    table: DatesTable | None,
    clear: bool = False,
) -> None:
    """Remember all that a call says of its exams or, if any of it is refused, none.

    Parameters
    ----------
    store : Where they are kept.
    exams : The ids of the call's exams.
    root : The folder of the call's inputs, or None for a call on the whole store.
    typed : What was given for one exam.
    table : What was given for many.
    clear : Whether to remove first what was given for them before.
    """
    if len(exams) != 1 and typed != Supplied() and (exams or root is None):
        raise UsageError(
            f"Dates and --crl-mm apply to one exam, and there are {len(exams)}; "
            "name one, or use --dates FILE."
        )
    with store.database.writing():
        give_waiting_rows(store, exams)
        for exam in exams if clear else ():
            store.statements.clear(exam)
        if clear and root is None:
            store.statements.clear_unused()
        # The table comes second, so that its rows stand over the options.
        said: list[Said] = [(exam, typed.given) for exam in exams]
        if table:
            _take_in_table(store, table, exams, said, Path(root or table.path).absolute())
        elif typed != Supplied():
            store.statements.add(said, store.statements.next_turn())


def give_waiting_rows(store: Store, exams: list[int]) -> set[int]:
    """Give the rows that wait to these exams or to any stale one, and return the exams that got some."""
    if not store.statements.are_any_waiting():
        return set()
    with store.database.writing():
        stale = (exam for link in store.changes.stale_links() for exam in store.exams.linked(link))
        given, doubts = _give(store, store.exams.with_results({*exams, *stale}))
    for doubt in dict.fromkeys(doubts.values()):
        logger.warning("A row of an earlier table is not used: %s", doubt)
    return set(given.values())


def _take_in_table(
    store: Store, table: DatesTable, exams: list[int], said: list[Said], root: Path
) -> None:
    dated = [DatedExam(store.exams.key(exam), store.exams.patient_id(exam)) for exam in exams]
    matched = table.match(dated, store.pseudonyms.of_id)
    rows_of = dict(zip(exams, matched.of_exams, strict=True))
    subjects: list[tuple[int | str, list[DatesRow]]] = [
        *rows_of.items(),
        *matched.of_patients.items(),
    ]
    said = said + [(each, row.supplied.given) for each, rows in subjects for row in rows]
    turn = store.statements.next_turn()
    store.statements.add(said, turn)
    waiting = {}
    for row in matched.others:
        assert row.key is not None
        keys = _hashed(store, anchored(row.key, [root, table.path.absolute().parent]))
        statement = Statement(turn, row.supplied.given)
        waiting[store.statements.keep_waiting(keys, statement)] = row.number
    given, doubts = _give(store, store.exams.with_results() if waiting else [])
    if doubted := waiting.keys() & doubts:
        raise table.refusal(waiting[min(doubted)], doubts[min(doubted)])
    unused = {waiting[each] for each in waiting.keys() - given}
    for patient, rows in matched.of_patients.items():
        unused |= _checked_against_her_visits(store, table, patient, rows, rows_of)
    name_unused_rows(table.path, unused, fate="wait for theirs")


def _checked_against_her_visits(
    store: Store,
    table: DatesTable,
    patient: str,
    rows: list[DatesRow],
    rows_of: dict[int, list[DatesRow]],
) -> set[int]:
    """Refuse a patient's row that is not clearly one woman's, and return those that fit no visit."""
    facts = store.patients.load(patient).facts
    is_shared = not links_visits(patient) and any(each.identity.patient_id for each in facts.exams)
    if is_shared or len(exams_by_woman(facts.exams)) > 1:
        raise table.refusal(
            rows[0].number,
            "two women have this patient ID; name their exams by accession number or study UID.",
        )
    visits = [exam.visit for exam in assessed_exams(facts, store.chart_set).values()]
    unused = set()
    for row in rows:
        covered = [visit.number for visit in visits if row.supplied.covers(visit.stated_scan_date)]
        # A crown-rump length is one visit's, where a due date is every visit's.
        if row.supplied.crl_mm and len(covered) > 1:
            raise table.fits_several(row.number)
        for exam in filter(rows_of.get, covered):
            table.check_agreement([*rows_of[exam], row], DatedExam(store.exams.key(exam)))
        if not covered:
            unused.add(row.number)
    return unused


def _give(store: Store, exams: list[int]) -> tuple[dict[int, int], dict[int, str]]:
    """Give each waiting row to the one of `exams` that it names.

    Returns, by row, the exam that got it; and why each that is in doubt goes on waiting.
    """
    rows_of = _waiting_rows_of(store, exams)
    counts = Counter(row.id for rows in rows_of.values() for row in rows)
    given: dict[int, int] = {}
    doubts: dict[int, str] = {}
    for exam, rows in rows_of.items():
        if doubt := _doubt(rows, store.exams.patient_id(exam), counts):
            doubts |= {row.id: f"it cannot date {exam_code(exam)}, as {doubt}." for row in rows}
        else:
            store.statements.give(rows, exam)
            given |= {row.id: exam for row in rows}
    return given, doubts


def _waiting_rows_of(store: Store, exams: list[int]) -> dict[int, list[WaitingRow]]:
    keys = {exam: store.exams.key(exam) for exam in exams}
    found = {
        exam: store.statements.waiting_for(_hashed(store, own_keys(key)))
        for exam, key in keys.items()
    }
    outright = {row.id for rows in found.values() for row in rows}
    for exam, key in keys.items():
        above = store.statements.waiting_for(_hashed(store, keys_above(key)))
        found[exam] += [row for row in above if row.id not in outright]
    return {exam: rows for exam, rows in found.items() if rows}


def _doubt(rows: list[WaitingRow], patient: str | None, counts: Counter[int]) -> str | None:
    if any(counts[row.id] > 1 for row in rows):
        return "a row fits several exams"
    if patient and any(row.statement.supplied.patient not in (None, patient) for row in rows):
        return "a row has another patient ID than its files"
    for one, other in combinations((row.statement for row in rows), 2):
        if one.turn == other.turn and contradict(one.supplied, other.supplied):
            return "two rows fit it, and they differ"
    return None


def _hashed(store: Store, keys: Iterable[RowKey]) -> list[str]:
    """A waiting row may be of a woman who never comes, so its key is not kept readable."""
    return [store.pseudonyms.hashed(" ".join(key)) for key in keys]
