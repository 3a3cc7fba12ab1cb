"""Reading the unlabelled scans for `train`, and learning from them on several threads."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice

from fetometry.errors import FetometryError, UnreadableError
from fetometry.learning.model import Model
from fetometry.learning.self_training import MAX_STEPS, SelfTraining, Unlabelled
from fetometry.learning.training import Fitted
from fetometry.scans.reader import Source, read_frames
from fetometry.scans.scan import Scan
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers

# More would cost time and memory, and the rounds outline far fewer.
MAX_FRAMES = 500
# A cine loop's frames are much alike.
MAX_FRAMES_OF_A_FILE = 8

logger = logging.getLogger(__name__)


def evenly_chosen[Item](items: Sequence[Item], most: int = MAX_FRAMES) -> list[Item]:
    """All of the items, or `most` of them spread from the first to the last.

    >>> evenly_chosen(range(10), 4)
    [0, 2, 5, 7]
    """
    count = min(len(items), most)
    return [items[number * len(items) // count] for number in range(count)]


def learn_from_unlabelled(fitted: Fitted, sources: Sequence[Source], observer: Observer) -> Model:
    """The model after self-training. Reading and learning are the `observer`'s two stages."""
    training = SelfTraining(fitted)
    chosen = evenly_chosen(sources)
    frames_each = min(MAX_FRAMES // len(chosen), MAX_FRAMES_OF_A_FILE)
    threads = ThreadPoolExecutor(Workers().threads_for(1))
    try:
        observer.begin(len(chosen))
        screened: list[list[Unlabelled]] = []
        errors = []
        for result in threads.map(partial(_screened, training, frames_each), chosen):
            if isinstance(result, UnreadableError):
                errors.append(result)
            else:
                screened += result
            observer.advance(())
        _report(errors, len(chosen))
        observer.begin(MAX_STEPS)
        for _ in training.learn((panel for frame in screened for panel in frame), threads.map):
            observer.advance(())
    finally:
        threads.shutdown(cancel_futures=True)
    return replace(training.model, unlabelled_count=len(screened))


def _screened(
    training: SelfTraining, most: int, source: Source
) -> list[list[Unlabelled]] | UnreadableError:
    """For each frame that is read, the panels that pass."""
    try:
        return [training.screen(scan) for scan in _spread_frames(source, most)]
    except UnreadableError as error:
        return error


def _spread_frames(source: Source, most: int) -> Iterator[Scan]:
    with closing(read_frames(source)) as frames:
        for first in islice(frames, 1):
            yield first
            step = -(-first.frame_count // most)
            yield from islice(frames, step - 1, step * (most - 1), step) if most > 1 else ()


def _report(errors: list[UnreadableError], total: int) -> None:
    if len(errors) == total:
        raise FetometryError(f"None of the unlabelled scans can be read. {errors[0]}")
    if errors:
        message = "Unlabelled files that cannot be read are left out (%d here). %s"
        logger.warning(message, len(errors), errors[0])
