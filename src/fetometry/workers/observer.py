"""How a long call tells of its progress. Messages go to `logging` instead."""

from collections.abc import Iterable


class Observer:
    """This one ignores all that it is told. The command line's shows the time left."""

    def begin(self, total: int, *, passed_over: int = 0) -> None:
        """A stage with `total` files or exams starts."""

    def advance(self, statuses: Iterable[str], *, reused: bool = False) -> None:
        """One is done, with a status for each of its results. `reused`: it was done already."""
