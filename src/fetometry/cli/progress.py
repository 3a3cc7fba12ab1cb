"""Progress and messages on standard error, and results on standard output."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from fetometry.text import printable
from fetometry.workers.observer import Observer

TERMINAL_INTERVAL_S = 0.1
LOG_INTERVAL_S = 10.0
BAR_WIDTH = 24
_ERASE_LINE = "\r\x1b[K"
_FAILURES = "failed", "not reported"


def _erase_progress() -> None:
    if sys.stderr.isatty():
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def say(message: str) -> None:
    _erase_progress()
    print(message, file=sys.stderr, flush=True)


def make_way_for_a_result() -> None:
    if sys.stdout.isatty():
        _erase_progress()


class MessageHandler(logging.Handler):
    """Messages hold users' file names, so only a traceback keeps its line breaks."""

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        lines = text.splitlines() if record.levelno == logging.DEBUG else [text]
        say("\n".join(map(printable, lines)))


class Progress(Observer):
    """Counts outcomes, and shows the time left: in place on a terminal, otherwise now and then."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._reused_note = ""
        self._is_terminal = sys.stderr.isatty()
        self.begin(0)

    def begin(self, total: int, *, passed_over: int = 0) -> None:
        self._counts["passed over"] += passed_over
        self._total = total
        self._done = 0
        self._reused = 0
        self._started = time.monotonic()
        self._shown = self._started

    def advance(self, statuses: Iterable[str], *, reused: bool = False) -> None:
        self._counts.update(statuses)
        self._done += 1
        if reused:
            self._reused += 1
            self._reused_note = f"; {self._reused} of {self._total} files were done already"
            return
        interval = TERMINAL_INTERVAL_S if self._is_terminal else LOG_INTERVAL_S
        if time.monotonic() - self._shown > interval:
            self._show()

    def _show(self) -> None:
        self._shown = time.monotonic()
        seconds_each = (self._shown - self._started) / (self._done - self._reused)
        left = timedelta(seconds=round(seconds_each * (self._total - self._done)))
        line = self._line(left)
        if self._is_terminal:
            print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)
        else:
            say(line)

    def _line(self, left: timedelta) -> str:
        return f"{self._done} of {self._total}, {left} left"

    def finish(self, *always: str) -> None:
        """Print the counts of `always` and any other that is not zero, and exit."""
        names = dict.fromkeys([*always, *(name for name, count in self._counts.items() if count)])
        sys.stdout.flush()
        say(", ".join(f"{self._counts[name]} {name}" for name in names) + self._reused_note)
        sys.exit(1 if any(self._counts[name] for name in _FAILURES) else 0)


class ProgressBar(Progress):
    """For stages whose steps mean nothing to the user. Each has one of the `titles`."""

    def __init__(self, *titles: str) -> None:
        self._titles = iter(("", *titles))
        super().__init__()

    def begin(self, total: int, *, passed_over: int = 0) -> None:
        super().begin(total, passed_over=passed_over)
        self._title = next(self._titles)

    def _line(self, left: timedelta) -> str:
        bar = "#" * (BAR_WIDTH * self._done // self._total)
        return f"{self._title} [{bar:-<{BAR_WIDTH}}] {left} left"

    def erase(self) -> None:
        _erase_progress()
