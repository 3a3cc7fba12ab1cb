"""Progress and messages on standard error, and results on standard output."""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from fetometry.biometry.record import Record
from fetometry.export.table import printable
from fetometry.pipeline.measuring import Outcome

TERMINAL_INTERVAL_S, LOG_INTERVAL_S = 0.1, 10.0


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


class Progress:
    """Counts outcomes, and shows the time left: in place on a terminal, otherwise now and then."""

    def __init__(self, total: int, *, passed_over: int = 0) -> None:
        self.counts = Counter({"passed over": passed_over})
        self._total, self._done, self._reused = total, 0, 0
        self._started = self._shown = time.monotonic()
        self._terminal, self._drawn = sys.stderr.isatty(), False

    def advance(self, statuses: Iterable[str], *, reused: bool = False) -> None:
        self.counts.update(statuses)
        self._done += 1
        self._reused += reused
        now = time.monotonic()
        if (
            now - self._shown > (TERMINAL_INTERVAL_S if self._terminal else LOG_INTERVAL_S)
            and not reused
        ):
            left = (now - self._started) * (self._total - self._done) / (self._done - self._reused)
            line = f"{self._done} of {self._total}, {timedelta(seconds=round(left))} left"
            print(
                f"\r\x1b[K{line}" if self._terminal else f"{line}\n",
                end="",
                file=sys.stderr,
                flush=True,
            )
            self._shown, self._drawn = now, self._terminal

    def measured(self, outcome: Outcome, records: list[Record]) -> None:
        for record in records:
            if record.status == "failed":
                self.message(f"{record.file}: {record.reason}")
        self.advance(
            [record.status for record in records] or ["passed over"], reused=outcome.reused
        )

    def result(self, line: str) -> None:
        if self._drawn and sys.stdout.isatty():
            self._erase()
        print(line)

    def message(self, text: str) -> None:
        self._erase()
        say(text)

    def finish(self, *always: str) -> None:
        """Print the counts: those of `always`, and any other that is not zero."""
        names = dict.fromkeys([*always, *(name for name, count in self.counts.items() if count)])
        reused = (
            f"; {self._reused} of {self._total} files were done already" if self._reused else ""
        )
        sys.stdout.flush()
        self.message(", ".join(f"{self.counts[name]} {name}" for name in names) + reused)

    @property
    def exit_status(self) -> int:
        return 1 if self.counts["failed"] else 0

    def _erase(self) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._drawn = False
