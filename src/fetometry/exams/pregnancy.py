"""Following a patient across her visits, and telling one pregnancy from the next."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

from fetometry.exams.dating import date_pregnancy
from fetometry.exams.exam import Exam
from fetometry.exams.growth import summarise
from fetometry.exams.notes import Note, Notes, Why
from fetometry.exams.visit import Visit
from fetometry.formulas.age import MAX_PREGNANCY_DAYS
from fetometry.formulas.charts import ChartSet

# No fetus lags this far behind its age, so a start that seems later than this is another's.
MAX_LAG_DAYS = 56
# Nobody has this many in one pregnancy, so the ID is one that an anonymiser gave to everyone.
MAX_VISITS = 40


def follow(visits: Iterable[Visit], chart_set: ChartSet = "intergrowth") -> list[Exam]:
    """Summarise one patient's visits, each within its pregnancy.

    Parameters
    ----------
    visits : In any order. Those that the user labelled as one pregnancy stay together.
    chart_set : The growth charts.
    """
    exams = []
    for pregnancy in _pregnancies(visits):
        if len(pregnancy) <= MAX_VISITS:
            exams += _followed(pregnancy, chart_set, Notes())
            continue
        for visit in pregnancy:
            exams += _followed([visit], chart_set, Notes([Note.of(Why.TOO_MANY_VISITS)]))
    return exams


def _pregnancies(visits: Iterable[Visit]) -> Iterator[list[Visit]]:
    by_label: dict[str | None, list[list[Visit]]] = defaultdict(list)
    for visit in sorted(visits, key=lambda visit: (visit.scan_date or date.max, visit.number)):
        label = visit.supplied.pregnancy
        if not visit.is_obstetric or not (visit.scan_date or label):
            yield [visit]
        elif by_label[label] and _continues(by_label[label][-1], visit):
            by_label[label][-1].append(visit)
        else:
            by_label[label].append([visit])
    for pregnancies in by_label.values():
        yield from pregnancies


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
    if start is None:
        return visit.apparent_start < last_scan
    return (visit.apparent_start - start).days <= max((last_scan - start).days, MAX_LAG_DAYS)


def _followed(visits: list[Visit], chart_set: ChartSet, notes: Notes) -> list[Exam]:
    is_pregnancy = visits[0].is_obstetric
    dating = date_pregnancy(visits, notes) if is_pregnancy else None
    number = min(visit.number for visit in visits) if is_pregnancy else None
    is_multiple = any(visit.is_multiple for visit in visits)
    exams: list[Exam] = []
    for visit in visits:
        earlier = tuple(exam.ranks for exam in exams)
        bare = Exam(visit, {}, chart_set, number, earlier, dating, notes=tuple(notes))
        exams.append(summarise(bare, is_multiple=is_multiple))
    return exams
