"""Telling one pregnancy from the next, and following each across its visits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from fetometry.exams.dating import date_pregnancy
from fetometry.exams.exam import Exam, Pregnancy
from fetometry.exams.growth import with_fetuses
from fetometry.exams.multiples import with_fetus_counts
from fetometry.exams.notes import Note, Notes, Why
from fetometry.exams.obstacles import obstacle
from fetometry.exams.visit import Visit
from fetometry.formulas.age import MAX_PREGNANCY_DAYS
from fetometry.formulas.charts import ChartSet

# No fetus lags this far behind its age, so a start that seems later than this is another's.
MAX_LAG_DAYS = 56
# A crown-rump length dates to within a week, so no living embryo falls this far behind its own.
MAX_CRL_LAG_DAYS = 20
# Nobody has this many in one pregnancy, so the ID is one that an anonymiser gave to everyone.
MAX_VISITS = 40


def split_into_pregnancies(visits: Iterable[Visit]) -> list[list[Visit]]:
    """Return one woman's visits by pregnancy, each in order of time.

    Those that the user labelled as one pregnancy stay together.
    """
    alone = []
    by_label: dict[str | None, list[list[Visit]]] = defaultdict(list)
    for visit in sorted(visits, key=lambda visit: (visit.scan_date or date.max, visit.tie_break)):
        label = visit.supplied.pregnancy
        if not visit.is_obstetric or not (visit.scan_date or label):
            alone.append([visit])
        elif by_label[label] and _continues(by_label[label][-1], visit):
            by_label[label][-1].append(visit)
        else:
            by_label[label].append([visit])
    return alone + [pregnancy for labelled in by_label.values() for pregnancy in labelled]


def _continues(earlier: list[Visit], visit: Visit) -> bool:
    """A next pregnancy starts after the last scan of this one."""
    first_scan = earlier[0].scan_date
    last_scan = earlier[-1].scan_date
    if visit.scan_date is None or first_scan is None or last_scan is None:
        return True
    start = next(filter(None, (each.apparent_start for each in earlier)), None)
    # A large fetus seems to have started earlier than it did.
    longest = MAX_PREGNANCY_DAYS + (MAX_LAG_DAYS // 2 if start else 0)
    if (visit.scan_date - (start or first_scan)).days > longest:
        return False
    if visit.supplied.pregnancy or visit.apparent_start is None:
        return True
    if _follows_a_loss(earlier, visit):
        return False
    if start is None:
        return visit.apparent_start < last_scan
    return (visit.apparent_start - start).days <= max((last_scan - start).days, MAX_LAG_DAYS)


def _follows_a_loss(earlier: list[Visit], visit: Visit) -> bool:
    before = next(filter(None, map(_start_by_crl, earlier)), None)
    now = _start_by_crl(visit)
    return before is not None and now is not None and (now - before).days > MAX_CRL_LAG_DAYS


def _start_by_crl(visit: Visit) -> date | None:
    """None too for a length that the visit's other sizes belie, as one copied from an earlier scan."""
    sizes = visit.rough_sizes
    if "CRL" not in sizes or obstacle(visit, sizes):
        return None
    return visit.start_implied_by("CRL")


def followed(visits: list[Visit], chart_set: ChartSet, notes: Sequence[Note]) -> list[Pregnancy]:
    """Return the pregnancy of these visits, or one for each where they are too many to be one's."""
    if len(visits) <= MAX_VISITS:
        return [_pregnancy(visits, chart_set, Notes(notes))]
    notes = [*notes, Note.of(Why.TOO_MANY_VISITS)]
    return [_pregnancy([visit], chart_set, Notes(notes)) for visit in visits]


def _pregnancy(visits: list[Visit], chart_set: ChartSet, notes: Notes) -> Pregnancy:
    visits = with_fetus_counts(visits)
    is_obstetric = visits[0].is_obstetric
    dating = date_pregnancy(visits, notes) if is_obstetric else None
    code = f"pregnancy-{min(visit.number for visit in visits):04d}" if is_obstetric else None
    exams: list[Exam] = []
    for place, visit in enumerate(visits, 1):
        exam = Exam(visit, chart_set, code, place, dating)
        exams.append(with_fetuses(exam, exams, notes))
    return Pregnancy(code, dating, tuple(exams))
