"""Workers that stay between jobs, so that a service pays for their imports once."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from dataclasses import dataclass, field

from fetometry.workers.pool import Workers, process_pool


@dataclass(frozen=True)
class StandingWorkers(Workers):
    """They start at first use, and again after a crash. One thread makes every call."""

    _pools: list[Executor] = field(default_factory=list, compare=False)

    @contextmanager
    def started(self, tasks: int) -> Iterator[tuple[Executor, int]]:
        count = self.jobs or 1
        if not self._is_running():
            self.close()
            self._pools.append(process_pool(count, self.background))
        yield self._pools[0], count

    def close(self) -> None:
        while self._pools:
            self._pools.pop().shutdown()

    def _is_running(self) -> bool:
        try:
            return any(pool.submit(bool, 1).result() for pool in self._pools)
        except BrokenExecutor:
            return False
