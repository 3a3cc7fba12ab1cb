"""What index.html says of `serve`: what was received, what waits and what failed."""

from dataclasses import dataclass
from datetime import datetime

from fetometry.exams.facts import exam_code
from fetometry.store.inbox import State
from fetometry.store.store import Store

MAX_LISTED = 50


@dataclass(frozen=True)
class ServiceStatus:
    """`failures` and `backlog` are rows of a table, and hold only the first `MAX_LISTED`."""

    written: str
    counts: dict[str, int]
    open_studies: int
    sent: int
    unsent: int
    pacs_problem: str | None
    failures: list[tuple[str, str, str | None]]
    backlog: list[tuple[str, int, str | None]]
    exams_behind: int


def service_status(store: Store) -> ServiceStatus | None:
    """Return None for a folder that has received nothing."""
    with store.database.reading():
        counts = store.inbox.counts()
        if not counts:
            return None
        backlog = sorted(store.outbox.backlog(), key=lambda each: not each.problem)
        return ServiceStatus(
            written=_minute(datetime.now()),
            counts={state.value: counts.get(state, 0) for state in State},
            open_studies=len(store.inbox.open_studies()),
            sent=store.outbox.sent_count(),
            unsent=sum(each.objects for each in backlog),
            pacs_problem=store.outbox.pacs_problem,
            failures=[
                (_minute(datetime.fromtimestamp(each.arrived_s)), each.name, each.problem)
                for each in store.inbox.latest_failures(MAX_LISTED)
            ],
            backlog=[
                (exam_code(each.exam), each.objects, each.problem) for each in backlog[:MAX_LISTED]
            ],
            exams_behind=len(backlog),
        )


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
